//! `--coverage`: an instrument that counts the runs of each statement and function.
//!
//! Each has one counter, however often its file is loaded and its nodes are copied. Every tier runs
//! the same increment, so the counts do not depend on what was compiled.

mod report;

use crate::diagnostics::{self, CommandError};
use crate::files::SourceFiles;
use crate::output;
use perigord::instrument::{Instrument, Listener, Probe, Tag};
use perigord::{Frame, Gc, Language, Span, Trace, Unwind, coerce, lift};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

/// Counters are never freed: compiled code holds their addresses, and the report may be written after
/// the engine is gone.
type Count = &'static Cell<u64>;

/// Tells a statement or a function from the others in its file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    line: usize,
    offset: u32,
    site: u64,
}

#[derive(Default)]
struct FileCounts {
    statements: BTreeMap<Position, Count>,
    functions: BTreeMap<Position, (String, Count)>,
}

/// The counts of all files that a program has loaded.
#[derive(Default)]
pub(crate) struct Coverage {
    files: SourceFiles,
    counts: RefCell<BTreeMap<Rc<Path>, FileCounts>>,
}

impl Coverage {
    /// Writes LCOV to `file`, or without one a summary to standard error.
    pub(crate) fn write(&self, file: Option<&Path>) -> Result<(), CommandError> {
        let counts = self.counts.borrow();
        match file {
            Some(file) => output::write(file, &report::lcov(&counts))?,
            None => diagnostics::print(report::summary(&counts)),
        }
        Ok(())
    }
}

// SAFETY: it keeps no reference into the heap.
#[allow(unsafe_code)]
unsafe impl<L: Language> Instrument<L> for Coverage {
    fn tags(&self) -> &[Tag] {
        &[Tag::Statement, Tag::Function]
    }

    fn listener(&self, probe: &Probe<L>) -> Option<Gc<dyn Listener<L>>> {
        let (location, mut counts) = (probe.location.as_ref()?, self.counts.borrow_mut());
        let file = counts.entry(self.files.of(&location.source)?).or_default();
        let position = Position {
            line: location.line(),
            offset: location.span.start,
            site: probe.site,
        };
        let new_count = || -> Count { Box::leak(Box::default()) };
        let count = match probe.tag {
            // The top level of a file is no function.
            Tag::Function if location.span == Span::default() => return None,
            Tag::Function => {
                let new_function = || (probe.name.clone(), new_count());
                file.functions
                    .entry(position)
                    .or_insert_with(new_function)
                    .1
            }
            _ => file.statements.entry(position).or_insert_with(new_count),
        };
        Some(coerce!(Gc::new(Counter(count)) => dyn Listener<L>))
    }
}

#[derive(Trace)]
struct Counter(Count);

#[lift]
impl<L: Language> Listener<L> for Counter {
    fn enter(&self, _: &Probe<L>, _: &Frame<L>) -> Result<(), Unwind> {
        self.0.set(self.0.get() + 1);
        Ok(())
    }
}
