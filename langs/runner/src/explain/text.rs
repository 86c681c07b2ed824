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
        let (warm, hot): (Vec<_>, Vec<_>) = histories.iter().partition(|it| it.is_only_warm());
        for history in hot {
            write_history(out, history)?;
        }
        write_warm(out, warm)?;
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

/// A real program has hundreds of these, so each gets one line. Those compiled most often come first.
fn write_warm(out: &mut fmt::Formatter<'_>, mut warm: Vec<&History>) -> fmt::Result {
    if warm.is_empty() {
        return Ok(());
    }
    writeln!(out, "Only the first tier took these")?;
    warm.sort_by_key(|history| std::cmp::Reverse(history.first_tier_compilations()));
    let lines = warm.iter().map(|history| {
        let events: Vec<_> = history.entries.iter().map(|it| it.describe()).collect();
        format!(
            "{}: {}",
            history.title,
            events.join("; ").replace("first tier: ", "")
        )
    });
    write_some(out, "", lines)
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
