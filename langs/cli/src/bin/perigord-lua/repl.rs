//! Interactive mode. On a terminal it has line editing; on a pipe it still shows its prompts.

use crate::{Session, complain, describe, show};
use perigord_lua::embed::{Error, Function, Result, Termination, Value};
use perigord_runner::{Line, LineReader};
use std::io::ErrorKind;

struct Repl<'a> {
    session: &'a Session,
    lines: LineReader<'a>,
}

pub fn run(session: &Session) -> Result<()> {
    let lines = LineReader::new(&session.ctrl_c);
    let mut repl = Repl { session, lines };
    loop {
        match repl.step() {
            Ok(true) => {}
            Ok(false) if repl.lines.is_interactive() => return Ok(()),
            Ok(false) => return show(b"\n"),
            Err(error @ (Error::Terminated(_) | Error::External(_))) => return Err(error),
            Err(error) => complain(&describe(&error)),
        }
    }
}

impl Repl<'_> {
    /// Reads and runs one entry. Gives false at the end of the input.
    fn step(&mut self) -> Result<bool> {
        let first_line = match self.read_line("_PROMPT", "> ")? {
            Line::Text(text) => text,
            Line::Cancelled => return Ok(true),
            Line::End => return Ok(false),
        };
        let Some(entry) = self.read_entry(first_line)? else {
            return Ok(true);
        };
        let results = self.session.call(&entry, Vec::new())?;
        if !results.is_empty() {
            let print = self.session.lua.globals().get("print");
            match print.and_then(|print| self.session.call(&print, results)) {
                Ok(_) => {}
                Err(error @ Error::Terminated(_)) => return Err(error),
                Err(error) => complain(format!("error calling 'print' ({error})").as_bytes()),
            }
        }
        Ok(true)
    }

    fn compile(&self, text: &[u8]) -> Result<Function> {
        self.session
            .lua
            .load(text)
            .set_name("=stdin")
            .into_function()
    }

    /// A line that is an expression, or else as many lines as make a chunk. `None` if Ctrl-C drops it.
    fn read_entry(&mut self, mut text: Vec<u8>) -> Result<Option<Function>> {
        if let Some(expression) = text.strip_prefix(b"=") {
            text = [b"return ", expression].concat();
        }
        if let Ok(expression) = self.compile(&[b"return ", &text[..], b";"].concat()) {
            return Ok(Some(expression));
        }
        loop {
            let chunk = self.compile(&text);
            let Err(Error::Syntax {
                is_incomplete: true,
                ..
            }) = chunk
            else {
                return chunk.map(Some);
            };
            match self.read_line("_PROMPT2", ">> ")? {
                Line::Text(line) => text = [text, line].join(&b'\n'),
                Line::Cancelled => return Ok(None),
                Line::End => return chunk.map(Some),
            }
        }
    }

    /// A prompt that cannot be had is the usual one, lest its error repeat without end.
    fn read_line(&mut self, variable: &str, usual_prompt: &str) -> Result<Line> {
        let lua = &self.session.lua;
        let chosen = lua.globals().get::<Option<Value>>(variable).ok().flatten();
        let chosen = chosen.and_then(|value| lua.to_string(value).ok());
        let prompt = chosen.unwrap_or_else(|| usual_prompt.into());
        let line = self.lines.read(prompt.as_bytes());
        line.map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => Termination::OutputClosed.into(),
            _ => Error::external(error),
        })
    }
}
