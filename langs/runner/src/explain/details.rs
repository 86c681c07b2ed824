//! The report of `--details`: the summary with every finding and its Rust source, and then the history
//! of each function and loop. Nothing that names Rust source is cut short.

use super::Report;
use super::history::History;
use super::summary::{self, INDENT};
use crate::output::one_line;
use std::collections::HashSet;
use std::fmt::Write;

/// How many other lines of a finding, how many leftovers of one compilation, and how many histories of the first tier alone, are shown.
const SHOWN: usize = 10;

pub(super) fn text(report: &Report) -> String {
    let mut lines = summary::opening(report);
    lines.add("");
    lines.add(summary::findings_heading(!report.findings.is_empty()));
    let mut advised = HashSet::new();
    for finding in &report.findings {
        summary::add_finding(&mut lines, report, finding);
        for (spot, cost) in finding.elsewhere.iter().take(SHOWN) {
            let (share, name) = (report.spending.share(*cost), one_line(&spot.function));
            _ = writeln!(
                lines.0,
                "{INDENT}{share:>4} in {name} ({})",
                one_line(&spot.position)
            );
        }
        for evidence in &finding.evidence {
            _ = writeln!(lines.0, "{INDENT}{}", one_line(evidence));
        }
        if advised.insert(finding.problem) {
            let advice = finding.problem.advice();
            lines.wrap(INDENT, advice.program, usize::MAX);
            if let Some(remedy) = advice.language {
                lines.wrap(INDENT, &format!("In the language: {remedy}"), usize::MAX);
            }
        }
    }
    let mut text = lines.0;
    let (warm, hot): (Vec<_>, Vec<_>) = hottest_first(report).partition(|it| it.is_only_warm());
    text.extend((!report.histories.is_empty()).then_some('\n'));
    for history in hot {
        write_history(&mut text, history);
    }
    write_warm(&mut text, warm);
    text
}

/// In the order of their functions, and then those of builtins.
fn hottest_first<'a>(report: &'a Report) -> impl Iterator<Item = &'a History> {
    let indexes = report.functions.iter().flat_map(|it| &it.histories);
    let builtins = (report.histories.iter()).filter(|it| it.function.is_builtin());
    indexes.map(|&it| &report.histories[it]).chain(builtins)
}

/// A real program has hundreds of these, so each gets one line. Those compiled most often come first.
fn write_warm(text: &mut String, mut warm: Vec<&History>) {
    if warm.is_empty() {
        return;
    }
    text.push_str("Only the first tier took these\n");
    warm.sort_by_key(|history| std::cmp::Reverse(history.first_tier_compilations()));
    let lines = warm.iter().map(|history| {
        let events = history.lines().join("; ").replace("first tier: ", "");
        format!("{}: {events}", history.title)
    });
    write_some(text, lines);
}

fn write_history(text: &mut String, history: &History) {
    let (title, stage) = (one_line(&history.title), history.stage().phrase());
    _ = writeln!(text, "{title} ended {stage}");
    for line in history.lines() {
        _ = writeln!(text, "    {}", one_line(line));
    }
    let leftovers = history.code.as_ref().map(|code| &code.leftovers[..]);
    let leftovers = leftovers.unwrap_or_default().iter();
    write_some(text, leftovers.map(|it| format!("left: {it}")));
}

fn write_some(text: &mut String, lines: impl ExactSizeIterator<Item = String>) {
    let hidden = lines.len().saturating_sub(SHOWN);
    for line in lines.take(SHOWN) {
        _ = writeln!(text, "    {}", one_line(line));
    }
    if hidden > 0 {
        _ = writeln!(text, "    and {hidden} more");
    }
}
