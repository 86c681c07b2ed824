//! Interactive mode. On a terminal it has line editing; on a pipe it still shows its prompts.

use crate::{Session, complain, describe, show};
use perigord_lua::embed::{Error, Function, Result, Value};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use std::io::{self, BufRead, IsTerminal};

struct Repl<'a> {
    session: &'a Session,
    editor: Option<DefaultEditor>,
}

pub fn run(session: &Session) -> Result<()> {
    let editor = io::stdin()
        .is_terminal()
        .then(DefaultEditor::new)
        .and_then(Result::ok);
    let mut repl = Repl { session, editor };
    loop {
        match repl.step() {
            Ok(true) => {}
            Ok(false) if repl.editor.is_some() => return Ok(()),
            Ok(false) => return show(b"\n"),
            Err(error @ (Error::Terminated(_) | Error::External(_))) => return Err(error),
            Err(error) => complain(&describe(&error)),
        }
    }
}

impl Repl<'_> {
    /// Reads and runs one entry. Gives false at the end of the input.
    fn step(&mut self) -> Result<bool> {
        let Some(entry) = self.read_entry()? else {
            return Ok(false);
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

    /// A line that is an expression, or else as many lines as make a chunk.
    fn read_entry(&mut self) -> Result<Option<Function>> {
        let Some(mut text) = self.read_line("_PROMPT", "> ")? else {
            return Ok(None);
        };
        if let Some(expression) = text.strip_prefix(b"=") {
            text = [b"return ", expression].concat();
        }
        if let Ok(expression) = self.compile(&[b"return ", &text[..], b";"].concat()) {
            return Ok(Some(expression));
        }
        loop {
            let chunk = self.compile(&text);
            if let Err(Error::Syntax {
                is_incomplete: true,
                ..
            }) = chunk
                && let Some(line) = self.read_line("_PROMPT2", ">> ")?
            {
                text.push(b'\n');
                text.extend(line);
            } else {
                return chunk.map(Some);
            }
        }
    }

    /// A prompt that cannot be had is the usual one, lest its error repeat without end.
    fn prompt(&self, variable: &str, usual: &str) -> String {
        let lua = &self.session.lua;
        let chosen = lua.globals().get::<Option<Value>>(variable).ok().flatten();
        chosen
            .and_then(|value| lua.to_string(value).ok())
            .map_or(usual.into(), |text| text.to_string())
    }

    fn read_line(&mut self, variable: &str, usual_prompt: &str) -> Result<Option<Vec<u8>>> {
        let prompt = self.prompt(variable, usual_prompt);
        let Some(editor) = &mut self.editor else {
            show(prompt.as_bytes())?;
            return Ok(io::stdin().lock().split(b'\n').next().transpose()?);
        };
        match editor.readline(&prompt) {
            Ok(line) => {
                editor.add_history_entry(&line).map_err(Error::external)?;
                Ok(Some(line.into_bytes()))
            }
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => Ok(None),
            Err(error) => Err(Error::external(error)),
        }
    }
}
