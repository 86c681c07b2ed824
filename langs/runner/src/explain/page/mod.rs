//! The report as one HTML page, with no script and nothing to fetch.
//!
//! Invariants: whatever is not written here as a literal or a number goes through [`Text`]. And the page
//! is smaller than [`MAX_BYTES`], whatever the program: each part that can grow has a [`Room`], and
//! spends it on the hottest functions first.

mod listing;
mod markup;
mod sections;
mod timeline;

use super::findings::Finding;
use super::functions::RUNNING;
use super::{Report, fit, summary};
use markup::{MAX_COLUMNS, Room, Text, omission};
use sections::Sections;
use std::fmt::Write;

const MAX_BYTES: usize = 2_600_000;

/// For the head, the headings and the few rows of where the time went.
const FIXED_BYTES: usize = 50_000;
const FINDINGS_BYTES: usize = 200_000;
const TABLE_BYTES: usize = 50_000;

const _: () = assert!(
    FIXED_BYTES + FINDINGS_BYTES + TABLE_BYTES + timeline::BYTES + sections::BYTES <= MAX_BYTES
);

/// How many findings are open at first, how many other lines each has, and how many functions the
/// table has.
const OPEN_FINDINGS: usize = 5;
const OTHER_LINES: usize = 10;
const TABLE_ROWS: usize = 20;

const HEAD: &str = concat!(
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<title>Where the time went</title>\n<style>\n",
    include_str!("page.css"),
    "</style>\n",
);

pub(super) fn html(report: &Report) -> String {
    let sections = Sections::new(report);
    let mut page = String::from(HEAD);
    write_time(&mut page, report);
    write_functions(&mut page, report, &sections);
    write_findings(&mut page, report, &sections);
    timeline::write(&mut page, report, &sections);
    page + &sections.html
}

fn write_time(page: &mut String, report: &Report) {
    let (heading, spending) = (Text(summary::time_heading(report)), &report.spending);
    _ = writeln!(page, "<h1>{heading}</h1><table class=\"time\">");
    for (what, remark) in summary::uses(report) {
        let cost = spending.all.of(&[what]);
        _ = writeln!(
            page,
            "<tr><th>{}<td class=\"share\">{}<td class=\"bar\"><i style=\"width:{:.1}%\"></i><td>{}",
            what.name(),
            Text(spending.share(cost)),
            cost.percent_of(spending.total),
            Text(remark)
        );
    }
    page.push_str("</table>\n");
}

fn write_functions(page: &mut String, report: &Report, sections: &Sections) {
    page.push_str("<h2>The hottest functions</h2>\n");
    for sentence in summary::endings(report).into_iter().flatten() {
        _ = writeln!(page, "<p>{}</p>", Text(sentence));
    }
    if report.functions.is_empty() {
        return;
    }
    page.push_str("<table class=\"functions\"><tr><th class=\"share\">time");
    page.extend(RUNNING.map(|it| format!("<th class=\"share\">{}", it.name())));
    page.push_str("<th>ended<th>function\n");
    let functions = report.functions.iter().enumerate().take(TABLE_ROWS);
    let rows = functions.map(|(index, function)| {
        let costs = RUNNING.map(|it| function.costs.of(&[it]));
        let shares = std::iter::once(function.running()).chain(costs);
        let cell = |cost| format!("<td class=\"share\">{}", Text(report.spending.share(cost)));
        let name = fit::named(function.name, function.position, MAX_COLUMNS / 2);
        format!(
            "<tr>{}<td>{}<td>{}\n",
            shares.map(cell).collect::<String>(),
            function.ending(report.histories),
            sections.link(index, &name)
        )
    });
    _ = writeln!(page, "{}</table>", Room(TABLE_BYTES).fill(rows).0);
}

fn write_findings(page: &mut String, report: &Report, sections: &Sections) {
    let matters = |(_, it): &(_, &Finding)| it.matters(report.spending.total);
    let (mut chief, mut lesser): (Vec<_>, Vec<_>) =
        report.findings.iter().enumerate().partition(matters);
    lesser.splice(..0, chief.drain(chief.len().min(OPEN_FINDINGS)..));
    _ = writeln!(
        page,
        "<h2>{}</h2>",
        summary::findings_heading(!chief.is_empty())
    );
    let fill = |findings: &[(usize, &Finding)]| {
        let pieces = findings
            .iter()
            .map(|&(index, _)| finding(report, index, sections));
        let (html, shown) = Room(FINDINGS_BYTES / 2).fill(pieces);
        html + &omission(shown, findings.len(), "Findings")
    };
    page.push_str(&fill(&chief));
    if !lesser.is_empty() {
        let (count, html) = (lesser.len(), fill(&lesser));
        _ = writeln!(
            page,
            "<details><summary>Lesser findings: {count}</summary>{html}</details>"
        );
    }
}

fn finding(report: &Report, index: usize, sections: &Sections) -> String {
    let finding = &report.findings[index];
    let (share, advice) = (
        report.spending.share(finding.cost),
        finding.problem.advice(),
    );
    let mut html = format!(
        "<div class=\"finding\"><h3><span>{}</span>{}</h3>",
        Text(share),
        Text(finding.title())
    );
    if let Some(spot) = &finding.spot {
        let name = fit::named(&spot.function, &spot.position, MAX_COLUMNS / 2);
        _ = write!(html, "<p>in {}", sections.link_from_finding(index, &name));
        if let Some(location) = &spot.location {
            if location.to_string() != spot.position {
                _ = write!(
                    html,
                    ", at {}",
                    Text(fit::end(&location.to_string(), MAX_COLUMNS / 2))
                );
            }
            _ = write!(
                html,
                "{}<code>{}</code>",
                Text(finding.spread(report.spending.total)),
                Text(fit::excerpt(location, MAX_COLUMNS))
            );
        }
        html.push_str("</p>");
    }
    _ = write!(html, "<p class=\"note\">{}</p>", Text(advice.program));
    if !finding.elsewhere.is_empty() {
        let others = finding
            .elsewhere
            .iter()
            .take(OTHER_LINES)
            .map(|(spot, cost)| {
                let name = fit::named(&spot.function, &spot.position, MAX_COLUMNS / 2);
                format!(
                    "<li>{} in {}",
                    Text(report.spending.share(*cost)),
                    Text(name)
                )
            });
        let others = String::from_iter(others);
        _ = write!(
            html,
            "<details><summary>The costliest other lines</summary><ul>{others}</ul></details>"
        );
    }
    let rust = finding
        .evidence
        .iter()
        .map(String::as_str)
        .chain(advice.language);
    let rust: String = rust.map(|line| format!("<li>{}", Text(line))).collect();
    if !rust.is_empty() {
        _ = write!(
            html,
            "<details><summary>In the language</summary><ul>{rust}</ul></details>"
        );
    }
    html + "</div>\n"
}
