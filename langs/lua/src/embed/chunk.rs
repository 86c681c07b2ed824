//! Source text on its way to being run.
#![allow(unsafe_code)]

use super::convert::Via;
use super::{Error, FromLua, FromLuaMulti, Function, IntoLuaMulti, Lua, Result, Table, Value};
use crate::state::lua;
use crate::translate::{Loaded, load, load_file};
use crate::value::{Res, Value as Raw};
use std::path::Path;

/// Source text that has not been compiled yet. See [`Lua::load`].
#[must_use = "a chunk does nothing until it is run"]
pub struct Chunk<'lua> {
    lua: &'lua Lua,
    source: Vec<u8>,
    name: Option<Vec<u8>>,
    environment: Option<Table>,
}

impl Lua {
    /// Prepares to run `source`. A byte-order mark and a `#!` line are skipped.
    pub fn load(&self, source: impl AsRef<[u8]>) -> Chunk<'_> {
        let source = source.as_ref();
        let is_file = source.starts_with(b"#!") || source.starts_with("\u{FEFF}".as_bytes());
        let text = if is_file {
            crate::syntax::skip_file_prefix(source)
        } else {
            source
        };
        Chunk {
            lua: self,
            source: text.to_vec(),
            name: None,
            environment: None,
        }
    }

    /// Compiles a file, as `loadfile` does.
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Function> {
        let path = path.as_ref().as_os_str().as_encoded_bytes();
        self.compile(None, |globals| load_file(Some(path), b"bt", globals))
    }

    /// Compiles all of the standard input.
    pub fn load_standard_input(&self) -> Result<Function> {
        self.compile(None, |globals| load_file(None, b"bt", globals))
    }

    fn compile(
        &self,
        environment: Option<&Table>,
        load: impl FnOnce(Raw) -> Res<Loaded>,
    ) -> Result<Function> {
        let compile = |environment: &[Raw]| {
            let globals = Some(environment[0]).filter(|it| !it.is_nil());
            match load(globals.unwrap_or_else(|| lua().globals.into()))? {
                Ok(function) => Ok(function.into()),
                Err(message) => Ok(Raw::string(message)),
            }
        };
        // SAFETY: it is the language's own code.
        match unsafe { self.0.run(Via(environment), compile) }.map(Via::get)? {
            Value::String(message) => Err(Error::Syntax {
                is_incomplete: message.as_bytes().ends_with(b"<eof>"),
                message,
            }),
            function => Function::from_lua(function, self),
        }
    }
}

impl Chunk<'_> {
    /// Names it in messages, as `load` does: `@` starts a file name, and `=` any other name.
    pub fn set_name(self, name: impl Into<Vec<u8>>) -> Self {
        Chunk {
            name: Some(name.into()),
            ..self
        }
    }

    /// Gives it other global variables.
    pub fn set_environment(self, environment: Table) -> Self {
        Chunk {
            environment: Some(environment),
            ..self
        }
    }

    fn compile(&self, text: &[u8]) -> Result<Function> {
        let name = self.name.as_ref().unwrap_or(&self.source);
        self.lua.compile(self.environment.as_ref(), |globals| {
            load(text, name, b"bt", globals)
        })
    }

    /// Compiles it.
    pub fn into_function(self) -> Result<Function> {
        self.compile(&self.source)
    }

    /// Runs it.
    pub fn exec(self) -> Result<()> {
        self.call(())
    }

    /// Runs it with arguments, and gives what it returns.
    pub fn call<R: FromLuaMulti>(self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.into_function()?.call(arguments)
    }

    /// Evaluates it if it is a list of expressions, and otherwise runs it and gives what it returns.
    pub fn eval<R: FromLuaMulti>(self) -> Result<R> {
        self.into_expression()?.call(())
    }

    fn into_expression(self) -> Result<Function> {
        match self.compile(&[b"return ", &self.source[..]].concat()) {
            Err(Error::Syntax { .. }) => self.into_function(),
            expression => expression,
        }
    }
}

#[cfg(feature = "async")]
impl Chunk<'_> {
    /// Like [`Chunk::exec`], and it may await.
    pub async fn exec_async(self) -> Result<()> {
        self.call_async(()).await
    }

    /// Like [`Chunk::call`], and it may await.
    pub async fn call_async<R: FromLuaMulti>(self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.into_function()?.call_async(arguments).await
    }

    /// Like [`Chunk::eval`], and it may await.
    pub async fn eval_async<R: FromLuaMulti>(self) -> Result<R> {
        self.into_expression()?.call_async(()).await
    }
}
