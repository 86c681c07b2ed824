//! One compilation as four panes: source, tree, IR and machine code.
//!
//! A line links to what it was made from, and to the first line made from it. Those that come from
//! one line of source share a class, which a style rule marks when one of them is pointed at.
//!
//! Where a compilation is too large for its room, each pane keeps what comes from the hottest source.

use super::markup::{MAX_COLUMNS, Text};
use crate::explain::fit;
use crate::explain::history::History;
use crate::explain::spending::Cost;
use perigord::{Location, Source};
use perigord_osr::Compilation;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;

/// How many lines of source are shown around each that has a node.
const CONTEXT: usize = 2;

/// A pane of fewer lines would tell nothing, so a listing that has no room for these is left out.
const LEAST_LINES: usize = 50;

/// About the least that a line takes, with its anchor and its links.
const LINE_BYTES: usize = 100;

/// The time of each line, by the name of its source and its number.
pub(super) type Heat<'a> = HashMap<(&'a str, usize), Cost>;

/// The heading of each pane, and the letter in the anchors of its lines.
const PANES: [(&str, char); 4] = [
    ("Source", 's'),
    ("Specialised tree", 'n'),
    ("IR", 'i'),
    ("Machine code", 'm'),
];

struct Line {
    text: String,
    /// An index into the pane before.
    made_from: Option<usize>,
}

/// The last code of the history with this index, in at most so many bytes.
pub(super) fn html(
    index: usize,
    history: &History,
    heat: &Heat,
    most_bytes: usize,
) -> Option<String> {
    let mut most_lines = most_bytes / LINE_BYTES / 2;
    let mut code = history.code.clone().filter(|_| most_lines >= LEAST_LINES)?;
    code.fill_listings();
    if code.tree.is_empty() {
        return None;
    }
    let listing = Listing::new(index, &code, heat);
    while most_lines >= LEAST_LINES {
        let html = format!(
            "<details><summary>Code of {}</summary>{}</details>\n",
            Text(&history.title),
            listing.html(most_lines)
        );
        if html.len() <= most_bytes {
            return Some(html);
        }
        most_lines = most_lines * 3 / 4;
    }
    None
}

struct Listing {
    /// The index of its history.
    index: usize,
    panes: [Vec<Line>; 4],
    /// The index in the first pane of each line of each source.
    source_lines: HashMap<(usize, usize), usize>,
    /// The time of those that were sampled, by that index.
    costs: HashMap<usize, Cost>,
}

/// Sources may share a name, but not their text.
fn key_of(location: &Location) -> (usize, usize) {
    (location.source.bytes().as_ptr().addr(), location.line())
}

impl Listing {
    fn new(index: usize, code: &Compilation, heat: &Heat) -> Listing {
        let mut listing = Listing {
            index,
            panes: Default::default(),
            source_lines: HashMap::new(),
            costs: HashMap::new(),
        };
        let locations = code.tree.iter().filter_map(|node| node.location.as_ref());
        listing.add_sources(locations, heat);
        let nodes = code.tree.iter().map(|node| Line {
            text: node.text.clone(),
            made_from: node
                .location
                .as_ref()
                .and_then(|it| listing.source_line(it)),
        });
        listing.panes[1] = nodes.collect();
        for (pane, lines) in [(2, &code.ir), (3, &code.assembly)] {
            listing.panes[pane].extend(lines.iter().map(|line| Line {
                text: line.text.clone(),
                made_from: line.made_from,
            }));
        }
        listing
    }

    fn add_sources<'a>(&mut self, locations: impl Iterator<Item = &'a Location>, heat: &Heat) {
        let mut sources = BTreeMap::<(&str, usize), (&Source, BTreeSet<usize>)>::new();
        for location in locations {
            let (source, (text, line)) = (&location.source, key_of(location));
            let (_, lines) = sources
                .entry((source.name(), text))
                .or_insert((source, BTreeSet::new()));
            lines.extend(line.saturating_sub(CONTEXT).max(1)..=line + CONTEXT);
        }
        let pane = &mut self.panes[0];
        let plain = |text| Line {
            text,
            made_from: None,
        };
        if sources.is_empty() {
            pane.push(plain("(no source)".into()));
        }
        for ((name, text), (source, lines)) in sources {
            pane.push(plain(name.into()));
            let mut previous = 0;
            for number in lines {
                let range = source.line_span(number as u32).range();
                if range.start == source.bytes().len() {
                    break;
                }
                if std::mem::replace(&mut previous, number) + 1 != number {
                    pane.push(plain("   ⋮".into()));
                }
                let shown = fit::source(&source.bytes()[range], MAX_COLUMNS);
                self.source_lines.insert((text, number), pane.len());
                let cost = heat.get(&(name, number));
                self.costs.extend(cost.map(|&cost| (pane.len(), cost)));
                pane.push(plain(format!("{number:>4}  {shown}")));
            }
        }
    }

    fn source_line(&self, location: &Location) -> Option<usize> {
        self.source_lines.get(&key_of(location)).copied()
    }

    fn id(&self, pane: usize, line: usize) -> String {
        format!("c{}{}{line}", self.index, PANES[pane].1)
    }

    /// The index of the line of source that a line of this pane comes from.
    fn root(&self, pane: usize, line: usize) -> Option<usize> {
        let step_back = |line: usize, pane: usize| self.panes[pane][line].made_from;
        (1..=pane).rev().try_fold(line, step_back)
    }

    /// Whether each line of a pane is among the `most_lines` that come from the hottest source. One
    /// that comes from none, such as a label, goes with the line after it.
    fn kept(&self, pane: usize, most_lines: usize) -> Vec<bool> {
        let mut cost = Cost::default();
        let mut ranked = Vec::from_iter((0..self.panes[pane].len()).rev().map(|line| {
            if let Some(root) = self.root(pane, line) {
                cost = self.costs.get(&root).copied().unwrap_or_default();
            }
            (Reverse(cost), line)
        }));
        ranked.sort_unstable();
        let mut kept = vec![false; ranked.len()];
        for &(_, line) in ranked.iter().take(most_lines) {
            kept[line] = true;
        }
        kept
    }

    fn html(&self, most_lines: usize) -> String {
        let kept: [_; 4] = std::array::from_fn(|pane| self.kept(pane, most_lines));
        let nodes = self.panes[1].iter().zip(&kept[1]);
        let roots = nodes.filter_map(|(node, &is_kept)| node.made_from.filter(|_| is_kept));
        let (mut html, index) = (String::from("<style>"), self.index);
        for line in BTreeSet::from_iter(roots) {
            _ = write!(
                html,
                "#c{index}:has(.l{line}:is(:hover,:target)) .l{line}{{background:var(--related)}}"
            );
        }
        _ = writeln!(html, "</style><div class=\"panes\" id=\"c{index}\">");
        (0..PANES.len()).for_each(|pane| self.write_pane(&mut html, pane, &kept));
        html + "</div>"
    }

    fn write_pane(&self, html: &mut String, pane: usize, kept: &[Vec<bool>; 4]) {
        let mut first_made = HashMap::new();
        for (index, line) in self.panes.get(pane + 1).into_iter().flatten().enumerate() {
            if let Some(made_from) = line.made_from.filter(|_| kept[pane + 1][index]) {
                first_made.entry(made_from).or_insert(index);
            }
        }
        _ = writeln!(html, "<div><h4>{}</h4><div class=\"pane\">", PANES[pane].0);
        let indexes = Vec::from_iter(0..self.panes[pane].len());
        for run in indexes.chunk_by(|&line, &next| !kept[pane][line] && !kept[pane][next]) {
            let (index, line) = (run[0], &self.panes[pane][run[0]]);
            if !kept[pane][index] {
                _ = writeln!(html, "<p class=\"gap\">⋮ {} not shown</p>", run.len());
                continue;
            }
            _ = write!(html, "<p id=\"{}\"", self.id(pane, index));
            if let Some(root) = self.root(pane, index) {
                let hot = if self.costs.contains_key(&root) {
                    " hot"
                } else {
                    ""
                };
                _ = write!(html, " class=\"l{root}{hot}\"");
            }
            html.push('>');
            let back = line.made_from.filter(|&line| kept[pane - 1][line]);
            let back = back.map(|line| self.id(pane - 1, line));
            let forward = first_made.get(&index).map(|&line| self.id(pane + 1, line));
            for (target, arrow) in [(back, '‹'), (forward, '›')] {
                _ = match target {
                    Some(target) => write!(html, "<a href=\"#{target}\">{arrow}</a>"),
                    None => html.write_str("<b></b>"),
                };
            }
            _ = writeln!(html, "{}</p>", Text(&line.text));
        }
        html.push_str("</div></div>\n");
    }
}
