//! Lines for a REPL: edited on a terminal, and taken as they come from anything else.
//!
//! Invariant: nothing is read that the line does not need, except into the buffer that the guest
//! reads from too. So what is typed ahead goes to whichever of the two asks next. Lines are bytes,
//! in any encoding. The editors on crates.io keep what they read ahead and insist on UTF-8, which is
//! why this one exists.

mod editor;
mod keys;
mod screen;

use crate::CtrlC;
use editor::{Editor, Step};
use perigord::StandardInput;
use perigord_platform::terminal::RawMode;
use screen::Screen;
use std::io::{self, BufRead, ErrorKind, IsTerminal, Seek, Write};

/// What came of asking for a line.
#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// A line, without its end.
    Text(Vec<u8>),
    /// Ctrl-C was pressed on a terminal.
    Cancelled,
    /// The input has ended.
    End,
}

/// Reads the lines of a REPL from standard input, for a `main` that does not use
/// [`Runner`](crate::Runner).
pub struct LineReader<'a> {
    ctrl_c: &'a CtrlC,
    history: Vec<Vec<u8>>,
}

impl LineReader<'_> {
    /// A reader with no history.
    pub fn new(ctrl_c: &CtrlC) -> LineReader<'_> {
        let history = Vec::new();
        LineReader { ctrl_c, history }
    }

    /// Whether a person types the lines.
    pub fn is_interactive(&self) -> bool {
        io::stdin().is_terminal()
    }

    /// Shows `prompt` on standard output, and reads a line.
    pub fn read(&mut self, prompt: &[u8]) -> io::Result<Line> {
        if !self.is_interactive() {
            return read_unedited(prompt);
        }
        let outcome = self.ctrl_c.during(|| match RawMode::enter()? {
            Some(mode) => edit(prompt, &self.history, &mode),
            None => read_unedited(prompt),
        });
        let line = match outcome {
            Err(error) if error.kind() == ErrorKind::Interrupted => Line::Cancelled,
            outcome => outcome?,
        };
        match &line {
            Line::Text(text) if text.is_empty() || self.history.last() == Some(text) => {}
            Line::Text(text) => self.history.push(text.clone()),
            Line::Cancelled | Line::End => show(b"\n")?,
        }
        Ok(line)
    }
}

impl Drop for LineReader<'_> {
    /// Gives back what has been read ahead of a file.
    fn drop(&mut self) {
        _ = StandardInput::lock(true).stream_position();
    }
}

/// The session goes on without its prompts unless their reader has gone away.
fn show(text: &[u8]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(text).and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

/// Unlike `read_until`, this stops when a signal cuts its wait short.
fn read_unedited(prompt: &[u8]) -> io::Result<Line> {
    show(prompt)?;
    let (mut input, mut line) = (StandardInput::lock(true), Vec::new());
    loop {
        let count = input.fill_buf()?.read_until(b'\n', &mut line)?;
        input.consume(count);
        if line.pop_if(|last| *last == b'\n').is_some() || count == 0 && !line.is_empty() {
            return Ok(Line::Text(line));
        } else if count == 0 {
            return Ok(Line::End);
        }
    }
}

fn edit(prompt: &[u8], history: &[Vec<u8>], mode: &RawMode) -> io::Result<Line> {
    let mut input = StandardInput::lock(false);
    let (mut editor, mut screen) = (Editor::new(history), Screen::default());
    let draw = |screen: &mut Screen, editor: &Editor| {
        let (before, after) = editor.view(prompt);
        show(&screen.update(&before, after, mode.columns()))
    };
    draw(&mut screen, &editor)?;
    loop {
        let Some(key) = keys::read(&mut input)? else {
            return Ok(Line::End);
        };
        match editor.press(key) {
            Step::Continue => {}
            Step::ClearScreen => show(screen.clear())?,
            Step::Suspend => {
                mode.suspend_process()?;
                screen = Screen::default();
            }
            Step::Finish(line) => {
                draw(&mut screen, &editor)?;
                if let Line::Text(_) = line {
                    show(b"\n")?;
                }
                return Ok(line);
            }
        }
        // Pasted text is drawn once, and not after each of its bytes.
        if !mode.has_keys_waiting() {
            draw(&mut screen, &editor)?;
        }
    }
}
