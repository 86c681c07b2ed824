//! Terminals, through termios.

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use std::io::{self, IsTerminal, stdin, stdout};

fn can_redraw() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb" || name == "emacs");
    stdout().is_terminal() && !is_dumb
}

/// Return still becomes a line feed, because the guest may be the one to read what is typed now.
pub struct RawMode {
    usual: Termios,
    raw: Termios,
}

impl RawMode {
    pub fn enter() -> io::Result<Option<RawMode>> {
        if !can_redraw() {
            return Ok(None);
        }
        let usual = termios::tcgetattr(stdin())?;
        let mut raw = usual.clone();
        raw.local_modes -= LocalModes::ECHO | LocalModes::ICANON;
        raw.local_modes -= LocalModes::IEXTEN | LocalModes::ISIG;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        apply(&raw)?;
        Ok(Some(RawMode { usual, raw }))
    }

    pub fn columns(&self) -> Option<usize> {
        Some(termios::tcgetwinsize(stdout()).ok()?.ws_col.into())
    }

    pub fn has_keys_waiting(&self) -> bool {
        rustix::io::ioctl_fionread(stdin()).is_ok_and(|count| count > 0)
    }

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
