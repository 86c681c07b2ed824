//! The report of `explain`: the compiler's events, gathered by function and loop.

use perigord_osr::{Event, EventKind, Subject};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many different events are kept for one function or loop.
const MAX_LINES: usize = 40;

/// Clones share the events.
#[derive(Clone, Default)]
pub(crate) struct Explanation(Arc<Mutex<HashMap<Subject, History>>>);

#[derive(Default)]
struct History {
    /// How many others had an event before this one had its first.
    rank: usize,
    /// Each different event, and how often it happened.
    lines: Vec<(String, u64)>,
    omitted: u64,
    is_compiled: bool,
}

impl Explanation {
    fn histories(&self) -> MutexGuard<'_, HashMap<Subject, History>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn record(&self, event: &Event) {
        let mut histories = self.histories();
        let rank = histories.len();
        let history = histories.entry(event.subject.clone()).or_insert(History {
            rank,
            ..History::default()
        });
        match event.kind {
            EventKind::Compiled { .. } => history.is_compiled = true,
            EventKind::Discarded { .. } => history.is_compiled = false,
            _ => {}
        }
        let line = event.kind.to_string();
        let is_final = matches!(
            event.kind,
            EventKind::BailedOut { .. } | EventKind::Capped { .. }
        );
        match history.lines.iter().position(|(other, _)| *other == line) {
            Some(index) => history.lines[index].1 += 1,
            None if is_final || history.lines.len() < MAX_LINES => history.lines.push((line, 1)),
            None => history.omitted += 1,
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let histories = self.histories();
        if histories.is_empty() {
            return writeln!(
                formatter,
                "Nothing was compiled: all ran in the interpreter."
            );
        }
        let mut histories: Vec<_> = histories.iter().collect();
        histories.sort_by_key(|(_, history)| history.rank);
        for (subject, history) in histories {
            let state = match history.is_compiled {
                true => "compiled",
                false => "interpreted",
            };
            writeln!(formatter, "{subject} ended {state}")?;
            for (line, count) in &history.lines {
                match count {
                    1 => writeln!(formatter, "    {line}")?,
                    _ => writeln!(formatter, "    {count} times: {line}")?,
                }
            }
            if history.omitted > 0 {
                writeln!(formatter, "    and {} more events", history.omitted)?;
            }
        }
        Ok(())
    }
}
