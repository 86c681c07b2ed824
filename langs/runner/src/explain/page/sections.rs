//! A section for each of the hottest functions: its hot lines, its histories and its code.

use super::listing::{self, Heat};
use super::markup::{MAX_COLUMNS, Room, Text, omission};
use crate::explain::functions::Function;
use crate::explain::history::History;
use crate::explain::spending::Cost;
use crate::explain::{Report, fit};
use perigord::Location;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

const TEXT_BYTES: usize = 450_000;
const LISTINGS_BYTES: usize = 1_600_000;
pub(super) const BYTES: usize = TEXT_BYTES + LISTINGS_BYTES;

/// The most that one listing takes, so that at least the five hottest are shown.
const LISTING_BYTES: usize = LISTINGS_BYTES / 5;

/// How much is shown: functions, and for each its hot lines, its histories and the lines of those.
const FUNCTIONS: usize = 60;
const HOT_LINES: usize = 8;
const HISTORIES: usize = 3;
const HISTORY_LINES: usize = 25;

/// The functions of so many findings get a section however cold they are.
const CITING_FINDINGS: usize = 10;

pub(super) struct Sections {
    pub(super) html: String,
    /// Whether each function has one.
    is_shown: Vec<bool>,
    /// The function of each finding.
    functions_of_findings: Vec<Option<usize>>,
}

impl Sections {
    pub(super) fn new(report: &Report) -> Sections {
        let functions_of_findings = functions_of_findings(report);
        let mut cited = functions_of_findings.clone();
        cited.truncate(CITING_FINDINGS);
        let is_cited = |index: &usize| cited.contains(&Some(*index));
        let chosen = (0..report.functions.len()).filter(|it| *it < FUNCTIONS || is_cited(it));
        let (mut text_room, mut listings_room) = (Room(TEXT_BYTES), Room(LISTINGS_BYTES));
        let (mut html, mut is_shown) = (String::new(), vec![false; report.functions.len()]);
        let heat = heat(report);
        for index in chosen {
            let (function, mut listings) = (&report.functions[index], String::new());
            let text = text(report, index, function);
            is_shown[index] = text_room.admits(&text);
            if !is_shown[index] {
                continue;
            }
            for &history in function.histories.iter().take(HISTORIES) {
                let most_bytes = listings_room.0.min(LISTING_BYTES);
                let listing = listing::html(history, &report.histories[history], &heat, most_bytes);
                listings.extend(listing.filter(|it| listings_room.admits(it)));
            }
            _ = writeln!(html, "{text}{listings}</section>");
        }
        if !report.functions.is_empty() {
            let shown = is_shown.iter().filter(|it| **it).count();
            html = format!(
                "<h2>Functions</h2><p class=\"note\">The hottest show their last optimised code. There, \
                 point at a line to mark all that comes from the same line of source; ‹ and › go to its \
                 counterpart in the next pane.</p>\n{html}{}",
                omission(shown, is_shown.len(), "Colder functions")
            );
        }
        Sections {
            html,
            is_shown,
            functions_of_findings,
        }
    }

    /// `text`, which leads to the section of the function with this index if there is one.
    pub(super) fn link(&self, function: usize, text: &str) -> String {
        match self.is_shown[function] {
            true => format!("<a href=\"#f{function}\">{}</a>", Text(text)),
            false => Text(text).to_string(),
        }
    }

    pub(super) fn link_from_finding(&self, finding: usize, text: &str) -> String {
        let function = self.functions_of_findings[finding];
        function.map_or_else(|| Text(text).to_string(), |it| self.link(it, text))
    }
}

/// A finding has its function's name and a line. Many functions may have that name, and its own is the
/// one that starts last before that line.
fn functions_of_findings(report: &Report) -> Vec<Option<usize>> {
    fn split(position: &str) -> Option<(&str, usize)> {
        let (file, line) = position.rsplit_once(':')?;
        Some((file, line.parse().ok()?))
    }
    let functions = report.functions.iter().enumerate();
    let starts: BTreeMap<_, _> = functions
        .filter_map(|(index, it)| Some(((it.name, split(it.position)?), index)))
        .collect();
    let spots = report.findings.iter().map(|it| it.spot.as_ref());
    let functions = spots.map(|spot| {
        let (name, (file, line)) = (&*spot?.function, split(&spot?.position)?);
        let mut before = starts.range((name, (file, 0))..=(name, (file, line)));
        before.next_back().map(|(_, index)| *index)
    });
    functions.collect()
}

fn heat<'a>(report: &Report<'a>) -> Heat<'a> {
    let lines = report.functions.iter().flat_map(|it| it.lines.iter());
    let mut heat = HashMap::new();
    for (&number, &(location, cost)) in lines {
        *heat.entry((location.source.name(), number)).or_default() += cost;
    }
    heat
}

/// All of a section but its listings and its end.
fn text(report: &Report, index: usize, function: &Function) -> String {
    let mut html = format!(
        "<section id=\"f{index}\"><h3><span>{}</span>{} <small>{}</small></h3>\n",
        Text(report.spending.share(function.running())),
        Text(fit::named(function.name, function.position, MAX_COLUMNS)),
        function.ending(report.histories)
    );
    let mut lines: Vec<(&Location, Cost)> = function.lines.values().copied().collect();
    lines.sort_by_key(|(_, cost)| Reverse(*cost));
    lines.truncate(HOT_LINES);
    lines.sort_by_key(|(location, _)| location.line());
    html.push_str("<table class=\"source\">");
    for (location, cost) in lines {
        _ = writeln!(
            html,
            "<tr><td class=\"share\">{}<th>{}<td>{}",
            Text(report.spending.share(cost)),
            location.line(),
            Text(fit::excerpt(location, MAX_COLUMNS / 2))
        );
    }
    html.push_str("</table>");
    let histories = function.histories.iter().take(HISTORIES);
    html.extend(histories.map(|&it| history(&report.histories[it])));
    let all = function.histories.len();
    html + &omission(all.min(HISTORIES), all, "Copies and loops")
}

fn history(history: &History) -> String {
    let leftovers = history.code.iter().flat_map(|code| &code.leftovers);
    let mut lines = history.lines();
    lines.extend(leftovers.map(|it| format!("left: {it}")));
    let shown = &lines[..lines.len().min(HISTORY_LINES)];
    format!(
        "<details><summary>History of {}, which ended {}</summary><ul>{}</ul>{}</details>\n",
        Text(&history.title),
        history.stage().phrase(),
        String::from_iter(shown.iter().map(|line| format!("<li>{}", Text(line)))),
        omission(shown.len(), lines.len(), "Lines")
    )
}
