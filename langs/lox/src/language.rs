//! What Perigord needs to know of Lox, and how its programs start and fail.

use crate::nodes::calls::Body;
use crate::syntax::{self, Input, tree::SCRIPT};
use crate::{builder, embed::HostInstances, tools::Inspector, value::Value};
use perigord::{ExitStatuses, GuestError, Language, Launch, Source, Trace, Unwind};
use perigord::{instrument::Inspect, shape::ObjectModel, throw};
use perigord_runtime::string::{Str, Strings, Text};
use perigord_runtime::{class::Classes, variable::Globals};

/// The language. Each engine has one, which [`Launch::create`] makes.
#[derive(Trace)]
pub struct Lox {
    pub(crate) strings: Strings,
    pub(crate) globals: Globals<Value>,
    pub(crate) classes: Classes<Lox>,
    pub(crate) host: HostInstances,
}

// SAFETY: only the builder keeps references in a `Vec`, and it never polls. The API hands out none.
#[allow(unsafe_code)]
unsafe impl Language for Lox {
    type Value = Value;
    type Error = GuestError;
    type Root = Body;

    const IS_SEALED: bool = true;
    const INSPECT: &dyn Inspect<Lox> = &Inspector;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        throw::<Lox>(GuestError::traced_from_caller::<Lox>("Stack overflow."))
    }

    fn out_of_memory(&self) -> Unwind {
        throw::<Lox>(GuestError::traced::<Lox>("Out of memory.", None))
    }
}

impl ObjectModel for Lox {
    type Key = Text;
    type Value = Value;
    /// The name of the class.
    type Class = Str;
    /// A site compares this many shapes, before it goes on in the shared table.
    const CACHE_LIMIT: usize = 8;
}

impl Launch for Lox {
    const NAME: &'static str = "lox";
    const EXTENSIONS: &'static [&'static str] = &["lox"];
    const EXIT_STATUSES: ExitStatuses = ExitStatuses::SYSEXITS;
    const TAKES_ARGUMENTS: bool = false;

    #[allow(unsafe_code)]
    fn create() -> Lox {
        // SAFETY: a host can reach none of the language's fields.
        unsafe { perigord::heap::unsealed(Lox::with_clock) }
    }

    fn run_program(&self, source: &Source, _: &[std::ffi::OsString]) -> Result<(), Unwind> {
        self.run(&source.without_bom(), Input::Program)
    }

    fn is_incomplete(input: &str) -> bool {
        syntax::is_incomplete(input)
    }

    fn run_interactive(&self, source: &Source) -> Result<(), Unwind> {
        self.run(&source.without_bom(), Input::Entry)
    }

    fn format_error(error: &GuestError) -> Option<String> {
        let calls = error.traceback.iter().map(|entry| match entry.located() {
            Some((SCRIPT, at)) => format!("[line {}] in script\n", at.end_line()),
            Some((function, at)) => format!("[line {}] in {function}()\n", at.end_line()),
            None => format!("{entry}\n"),
        });
        Some(format!("{}\n{}", error.message, String::from_iter(calls)))
    }
}

impl Lox {
    fn with_clock() -> Lox {
        let (strings, globals) = (Strings::new(), Globals::default());
        (globals.global(strings.intern("clock"))).define(builder::clock());
        let (classes, host) = Default::default();
        Lox {
            strings,
            globals,
            classes,
            host,
        }
    }

    #[allow(unsafe_code)]
    fn run(&self, source: &Source, input: Input) -> Result<(), Unwind> {
        let run = || {
            let script = syntax::parse(source, input)?.map_err(throw::<Lox>)?;
            builder::script(source, script)
                .call(&[Value::Nil, Value::Nil])
                .map(drop)
        };
        // SAFETY: it is the language's own code, and gives no value.
        unsafe { self.unseal(run) }
    }
}
