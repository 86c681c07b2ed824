//! Lua as a language of the `perigord` command.

use crate::library::{self, StdLib, flush_files};
use crate::runtime::from_builtin::index;
use crate::runtime::{call, close_state, for_host};
use crate::state::{Lua, Thrown};
use crate::syntax;
use crate::table::Table;
use crate::translate::{Loaded, load};
use crate::value::{HasResults, Res, Value};
use perigord::stack::{scanned, unscanned};
use perigord::{Launch, Source};
use std::ffi::OsString;

impl Lua {
    /// Values can be made only once the engine exists, so the libraries wait for the first run.
    pub(crate) fn open_libraries_once(&self) {
        if self.registry.entries().next().is_none() {
            library::open(StdLib::ALL);
        }
    }

    /// The main chunk, and its arguments as a list of results.
    fn load_program(&self, source: &Source, arguments: &[OsString]) -> Res<(Value, Value)> {
        self.open_libraries_once();
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| Value::string(argument.as_encoded_bytes()))
            .collect();
        let (table, arguments) = (Table::from_values(&arguments), Value::many(&arguments));
        table.set_int(0, source.name().into());
        self.globals.set_field("arg", table);
        let chunk = self.compile_program(source, &format!("@{}", source.name()))?;
        Ok((chunk, arguments))
    }

    /// The main chunk of a whole file. A syntax error is thrown.
    pub(crate) fn compile_program(&self, source: &Source, name: &str) -> Res {
        match self.compile(syntax::skip_file_prefix(source.bytes()), name)? {
            Ok(chunk) => Ok(chunk.into()),
            Err(message) => Err(Thrown::syntax(message).resume()),
        }
    }

    fn compile(&self, text: &[u8], name: &str) -> Res<Loaded> {
        load(text, name.as_bytes(), b"bt", self.globals.into())
    }
}

fn as_expression(entry: &[u8]) -> Vec<u8> {
    [b"return ", entry].concat()
}

impl Launch for Lua {
    const NAME: &'static str = "lua";
    const EXTENSIONS: &'static [&'static str] = &["lua"];

    fn create() -> Lua {
        Lua::default()
    }

    #[allow(unsafe_code)]
    fn run_program(&self, source: &Source, arguments: &[OsString]) -> Res<()> {
        let run = || {
            let (chunk, arguments) = scanned(|| self.load_program(source, arguments))?;
            call(chunk, arguments.results()).map(drop)
        };
        // SAFETY: `run` uses nothing after its call. So what loading leaves on the stack is not
        // scanned for as long as the program runs.
        self.serve(|| for_host(|| unsafe { unscanned(run) }))
    }

    fn is_incomplete(input: &str) -> bool {
        let failure = |text: &[u8]| syntax::parse(text).err();
        match (
            failure(&as_expression(input.as_bytes())),
            failure(input.as_bytes()),
        ) {
            (Some(expression), Some(statements)) => {
                expression.is_incomplete() || statements.is_incomplete()
            }
            _ => false,
        }
    }

    fn run_interactive(&self, source: &Source) -> Res<()> {
        self.serve(|| {
            self.open_libraries_once();
            let name = format!("={}", source.name());
            let chunk = match self.compile(&as_expression(source.bytes()), &name)? {
                Ok(expression) => Ok(expression),
                Err(_) => self.compile(source.bytes(), &name)?,
            };
            let chunk = chunk.map_err(|message| Thrown::syntax(message).resume())?;
            for_host(|| {
                let results = call(chunk.into(), &[])?;
                if results.count() > 0 {
                    let print = index(self.globals.into(), "print".into())?;
                    call(print, results.results())?;
                }
                Ok(())
            })
        })
    }

    fn shut_down(&self) -> Res<()> {
        self.serve(|| {
            for_host(close_state);
            flush_files();
            Ok(())
        })
    }
}
