//! The report of `explain`: where the time of a run went, and what to change.
//!
//! Samples give the [time](spending), and the compiler's events give the [histories](history). Both
//! are joined [by function](functions) and searched for [findings]. The [summary], the [details] and
//! the [page] show the result.

mod advice;
mod details;
mod findings;
mod fit;
mod functions;
mod history;
mod page;
mod spending;
mod summary;

use crate::diagnostics::{self, CommandError};
use crate::{output, statistics};
use findings::Finding;
use functions::Function;
use history::{Histories, History};
use perigord_osr::{Jit, Sample};
use spending::Spending;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) struct Explanation {
    histories: Arc<Mutex<Histories>>,
    has_details: bool,
    page: Option<PathBuf>,
}

/// What is known of a finished run, besides the compiler's events.
pub(crate) struct Run<'a> {
    /// Or why none were taken.
    pub(crate) samples: Result<&'a [Sample], String>,
    /// Those of `--stats`.
    pub(crate) counters: &'a [(&'static str, f64)],
    /// Whether the options have left the compiler on.
    pub(crate) has_compiler: bool,
    /// Whether both tiers were on, with their usual thresholds.
    pub(crate) has_default_tiers: bool,
}

impl Run<'_> {
    fn samples(&self) -> &[Sample] {
        self.samples.as_deref().unwrap_or_default()
    }

    fn lacks_backend(&self) -> bool {
        statistics::lacks_backend(self.counters)
    }

    /// Whether hot code would have been compiled.
    fn could_compile(&self) -> bool {
        self.has_compiler && !self.lacks_backend()
    }

    fn count(&self, key: &str) -> u64 {
        let found = self.counters.iter().find(|(name, _)| *name == key);
        found.map_or(0, |(_, value)| *value as u64)
    }
}

/// All that the three forms of the report show.
struct Report<'a> {
    run: &'a Run<'a>,
    /// By the clock on the wall.
    duration: Duration,
    histories: &'a [History],
    spending: Spending<'a>,
    /// The hottest first.
    functions: Vec<Function<'a>>,
    /// The costliest first.
    findings: Vec<Finding>,
}

impl<'a> Report<'a> {
    fn new(run: &'a Run, histories: &'a Histories) -> Report<'a> {
        let mut report = Report {
            run,
            duration: histories.now(),
            histories: &histories.all,
            spending: Spending::of(run.samples()),
            functions: functions::gather(run.samples(), &histories.all),
            findings: Vec::new(),
        };
        report.findings = findings::find(&report);
        report
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn lock(histories: &Mutex<Histories>) -> MutexGuard<'_, Histories> {
    histories.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Explanation {
    pub(crate) fn new(has_details: bool, page: Option<PathBuf>) -> Explanation {
        Explanation {
            histories: Arc::new(Mutex::new(Histories::new(page.is_some()))),
            has_details,
            page,
        }
    }

    /// The file of `--html`.
    pub(crate) fn page(&self) -> Option<&Path> {
        self.page.as_deref()
    }

    pub(crate) fn listen(&self, jit: Jit) -> Jit {
        lock(&self.histories).start_clock();
        let (first, second) = (self.histories.clone(), self.histories.clone());
        jit.on_event(move |event| lock(&first).record(event))
            .on_compilation(move |compilation| lock(&second).record_code(compilation))
            .defer_listings(true)
    }

    pub(crate) fn write(&self, run: &Run) -> Result<(), CommandError> {
        let histories = lock(&self.histories);
        let report = Report::new(run, &histories);
        diagnostics::print(match self.has_details {
            true => details::text(&report),
            false => summary::text(&report),
        });
        self.page()
            .map_or(Ok(()), |file| output::write(file, &page::html(&report)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The three forms of the report on a run that has compiled nothing.
    fn reports(backend: f64) -> [String; 3] {
        let run = Run {
            samples: Ok(&[]),
            counters: &[("backend", backend)],
            has_compiler: true,
            has_default_tiers: true,
        };
        let histories = Histories::new(true);
        let report = Report::new(&run, &histories);
        [summary::text, details::text, page::html].map(|form| form(&report))
    }

    #[test]
    fn without_a_back_end_every_form_says_so_and_gives_no_other_reason() {
        for text in reports(0.0) {
            assert!(text.contains(statistics::NO_BACKEND), "{text}");
            assert!(!text.contains("long enough"), "{text}");
            assert!(!text.contains("--sync-compile"), "{text}");
        }
    }

    #[test]
    fn with_a_back_end_the_reason_is_a_short_run() {
        for text in reports(1.0) {
            assert!(!text.contains("back end"), "{text}");
            assert!(text.contains("long enough"), "{text}");
        }
    }
}
