//! The terminal on standard input and output, for a line editor.

use crate::system::terminal as system;
use std::io;

/// While it exists, each key arrives at once, is not echoed and sends no signal.
pub struct RawMode(system::RawMode);

impl RawMode {
    /// Gives `None` where editing is left to the terminal: if a line cannot be drawn again there, and on
    /// Windows, whose console has an editor with a history.
    pub fn enter() -> io::Result<Option<RawMode>> {
        Ok(system::RawMode::enter()?.map(RawMode))
    }

    /// The terminal's width. One that has not been told its size is taken for the usual.
    pub fn columns(&self) -> usize {
        self.0.columns().filter(|&it| it > 0).unwrap_or(80)
    }

    /// Whether a read would return at once.
    pub fn has_keys_waiting(&self) -> bool {
        self.0.has_keys_waiting()
    }

    /// Does what Ctrl-Z usually does, and returns when the process is continued.
    pub fn suspend_process(&self) -> io::Result<()> {
        self.0.suspend_process()
    }
}
