//! The terminal on standard input and output.

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use std::io::{self, IsTerminal, stdin, stdout};

/// Whether the line can be drawn again as it is edited.
pub(super) fn can_redraw() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb" || name == "emacs");
    stdout().is_terminal() && !is_dumb
}

/// Its width. One that has not been told its size is taken for the usual.
pub(super) fn columns() -> usize {
    match termios::tcgetwinsize(stdout()).map(|size| size.ws_col) {
        Ok(columns @ 1..) => columns.into(),
        _ => 80,
    }
}

pub(super) fn has_keys_waiting() -> bool {
    rustix::io::ioctl_fionread(stdin()).is_ok_and(|count| count > 0)
}

/// While it exists, each key arrives at once, is not echoed and sends no signal.
///
/// Return still becomes a line feed, because the guest may be the one to read what is typed now.
pub(super) struct RawMode {
    usual: Termios,
    raw: Termios,
}

impl RawMode {
    pub fn enter() -> io::Result<RawMode> {
        let usual = termios::tcgetattr(stdin())?;
        let mut raw = usual.clone();
        raw.local_modes -= LocalModes::ECHO | LocalModes::ICANON;
        raw.local_modes -= LocalModes::IEXTEN | LocalModes::ISIG;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        apply(&raw)?;
        Ok(RawMode { usual, raw })
    }

    /// Does what Ctrl-Z usually does, and returns when the process is continued.
    pub fn suspend_process(&self) -> io::Result<()> {
        apply(&self.usual)?;
        signal_hook::low_level::raise(signal_hook::consts::SIGTSTP)?;
        apply(&self.raw)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        _ = apply(&self.usual);
    }
}

/// Keeps what has been typed and not yet read.
fn apply(settings: &Termios) -> io::Result<()> {
    Ok(termios::tcsetattr(stdin(), OptionalActions::Now, settings)?)
}
