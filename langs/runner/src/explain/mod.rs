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
use crate::output;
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
    pub(crate) has_compiler: bool,
    /// Whether both tiers were on, with their usual thresholds.
    pub(crate) has_default_tiers: bool,
}

impl Run<'_> {
    fn samples(&self) -> &[Sample] {
        self.samples.as_deref().unwrap_or_default()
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
        let mut report = Report {
            run,
            duration: histories.now(),
            histories: &histories.all,
            spending: Spending::of(run.samples()),
            functions: functions::gather(run.samples(), &histories.all),
            findings: Vec::new(),
        };
        report.findings = findings::find(&report);
        diagnostics::print(match self.has_details {
            true => details::text(&report),
            false => summary::text(&report),
        });
        self.page()
            .map_or(Ok(()), |file| output::write(file, &page::html(&report)))
    }
}
