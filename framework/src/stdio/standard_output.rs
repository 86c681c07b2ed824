//! The standard output of the process, with one buffer for all engines.
//!
//! A thread empties the buffer once bytes have waited there, so they arrive even while the engine
//! is in a long collection or in a builtin that blocks. It is not the clock's thread, because a full
//! pipe would then hold up every time limit.

use super::buffer::{Destination, LONGEST_WAIT, OutputBuffer};
use perigord_platform::standard_files::StandardFile;
use perigord_platform::threads::{PerProcess, start_helper};
use std::io::{self, IsTerminal, Seek, SeekFrom, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

static STANDARD_OUTPUT: PerProcess<Shared> = PerProcess::new();

struct Shared {
    state: Mutex<State>,
    flush_wanted: Condvar,
}

struct State {
    buffer: OutputBuffer<StandardFile>,
    flusher: Flusher,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flusher {
    NotStarted,
    Refused,
    Idle,
    /// It will flush within [`LONGEST_WAIT`].
    Due,
}

impl Default for Shared {
    fn default() -> Shared {
        Shared {
            state: Mutex::new(State {
                buffer: OutputBuffer::new(StandardFile::Output, io::stdout().is_terminal()),
                flusher: Flusher::NotStarted,
            }),
            flush_wanted: Condvar::new(),
        }
    }
}

/// Lends the buffer to `write`. Also returns whether bytes are left that no thread will flush.
#[inline]
pub(super) fn with_buffer<R>(write: impl FnOnce(&mut OutputBuffer) -> R) -> (R, bool) {
    let shared = STANDARD_OUTPUT.get();
    let mut state = shared.lock();
    let result = write(state.buffer());
    let is_cared_for =
        state.flusher == Flusher::Due || state.buffer().is_empty() || shared.wake(&mut state);
    (result, !is_cared_for)
}

impl State {
    fn buffer(&mut self) -> &mut OutputBuffer {
        &mut self.buffer
    }
}

impl Shared {
    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns false if there is no thread to wake.
    #[cold]
    fn wake(&'static self, state: &mut State) -> bool {
        let start = || start_helper("perigord-output", 64 << 10, || self.flush_when_wanted());
        state.flusher = match state.flusher {
            Flusher::NotStarted if start().is_err() => Flusher::Refused,
            Flusher::Refused => return false,
            _ => Flusher::Due,
        };
        self.flush_wanted.notify_one();
        state.flusher == Flusher::Due
    }

    fn flush_when_wanted(&self) {
        loop {
            let is_idle = |state: &mut State| state.flusher == Flusher::Idle;
            drop(self.flush_wanted.wait_while(self.lock(), is_idle));
            std::thread::sleep(LONGEST_WAIT);
            let mut state = self.lock();
            state.buffer().flush_quietly();
            state.flusher = Flusher::Idle;
        }
    }
}

/// Bypasses `io::stdout`, whose own buffer would split each write in two and hold back failures.
impl Destination for StandardFile {
    fn deliver(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)
    }

    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        Seek::seek(self, target)
    }
}
