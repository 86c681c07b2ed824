//! The report of `explain`: what the compiler did to each function and loop, and what to change.

mod findings;
mod history;
mod listing;
mod page;
mod text;

use crate::diagnostics::{self, CommandError};
use crate::output;
use history::Histories;
use perigord_osr::Jit;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) struct Explanation {
    histories: Arc<Mutex<Histories>>,
    page: Option<PathBuf>,
}

fn lock(histories: &Mutex<Histories>) -> MutexGuard<'_, Histories> {
    histories.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Explanation {
    pub(crate) fn new(page: Option<PathBuf>) -> Explanation {
        Explanation {
            histories: Arc::new(Mutex::new(Histories::new(page.is_some()))),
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
    }

    pub(crate) fn write(&self) -> Result<(), CommandError> {
        let histories = lock(&self.histories);
        let (duration, findings) = (histories.now(), findings::find(&histories.all));
        diagnostics::print(text::Report(&histories.all, &findings));
        let page = page::Page {
            histories: &histories.all,
            findings: &findings,
            duration,
        };
        self.page()
            .map_or(Ok(()), |file| output::write(file, &page.to_string()))
    }
}
