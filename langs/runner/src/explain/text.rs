//! The report for a terminal. The findings come last, where they stay in view.

use super::findings::Finding;
use super::history::History;
use crate::output::one_line;
use std::fmt;

/// How many leftovers of one compilation, and how many findings of one sort, are shown.
const SHOWN: usize = 10;

pub(super) struct Report<'a>(pub(super) &'a [History], pub(super) &'a [Finding]);

impl fmt::Display for Report<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report(histories, findings) = self;
        if histories.is_empty() {
            return writeln!(out, "Nothing was compiled: all ran in the interpreter.");
        }
        for history in *histories {
            write_history(out, history)?;
        }
        if findings.is_empty() {
            return writeln!(out, "\nNothing stands out.");
        }
        for group in findings.chunk_by(|first, second| first.problem == second.problem) {
            writeln!(out, "\n{}", group[0].problem.heading())?;
            write_some(out, "", group.iter().map(|finding| &finding.cause))?;
            writeln!(out, "  {}", group[0].problem.advice())?;
        }
        Ok(())
    }
}

fn write_history(out: &mut fmt::Formatter<'_>, history: &History) -> fmt::Result {
    writeln!(
        out,
        "{} ended {}",
        one_line(&history.title),
        history.state()
    )?;
    let events = history.entries.iter().map(|entry| entry.describe());
    for line in events.chain(history.inlining()) {
        writeln!(out, "    {}", one_line(line))?;
    }
    if history.omitted > 0 {
        writeln!(out, "    and {} more events", history.omitted)?;
    }
    let leftovers = history.code.as_ref().map(|code| &code.leftovers[..]);
    write_some(out, "left: ", leftovers.unwrap_or_default().iter())
}

fn write_some(
    out: &mut fmt::Formatter<'_>,
    prefix: &str,
    items: impl ExactSizeIterator<Item: ToString>,
) -> fmt::Result {
    let hidden = items.len().saturating_sub(SHOWN);
    for item in items.take(SHOWN) {
        writeln!(out, "    {prefix}{}", one_line(item))?;
    }
    match hidden {
        0 => Ok(()),
        _ => writeln!(out, "    and {hidden} more, which --html shows"),
    }
}
