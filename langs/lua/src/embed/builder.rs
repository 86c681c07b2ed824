//! The options of a new state.
#![allow(unsafe_code)]

use super::{Lua, StdLib};
use crate::library;
use crate::state::{Lua as LuaLanguage, lua};
use perigord::{BuildError, EngineBuilder, IntoCompiler};
use perigord_embed::Guest;
use std::io::{BufRead, Write};
use std::time::Duration;

/// Describes a [`Lua`] state. By default it has every library, no limits and no JIT, and uses the
/// standard input and output of the process.
#[must_use]
pub struct LuaBuilder {
    engine: EngineBuilder<LuaLanguage>,
    libraries: StdLib,
    reads_environment: bool,
    has_catchable_interrupts: bool,
    is_standalone: bool,
}

impl Default for LuaBuilder {
    fn default() -> Self {
        EngineBuilder::default().into()
    }
}

/// Starts from an engine's options, for those that [`LuaBuilder`] does not repeat.
impl From<EngineBuilder<LuaLanguage>> for LuaBuilder {
    fn from(engine: EngineBuilder<LuaLanguage>) -> Self {
        LuaBuilder {
            engine,
            libraries: StdLib::ALL,
            reads_environment: true,
            has_catchable_interrupts: false,
            is_standalone: false,
        }
    }
}

impl LuaBuilder {
    fn with_engine(
        self,
        change: impl FnOnce(EngineBuilder<LuaLanguage>) -> EngineBuilder<LuaLanguage>,
    ) -> Self {
        LuaBuilder {
            engine: change(self.engine),
            ..self
        }
    }

    /// Chooses the standard libraries.
    pub fn libraries(self, libraries: StdLib) -> Self {
        LuaBuilder { libraries, ..self }
    }

    /// Turns the JIT on, given `perigord_osr::Jit::new()`.
    pub fn compiler(self, compiler: impl IntoCompiler + 'static) -> Self {
        self.with_engine(|engine| engine.compiler(compiler))
    }

    /// Ends a run whose live objects take more than this many bytes.
    pub fn max_heap(self, bytes: usize) -> Self {
        self.with_engine(|engine| engine.max_heap(bytes))
    }

    /// Ends any one call from the host that takes longer than this. An `async` call is not charged
    /// for its waits.
    pub fn max_time(self, limit: Duration) -> Self {
        self.with_engine(|engine| engine.max_time(limit))
    }

    /// Sets the size of each stack, which bounds recursion.
    pub fn stack_size(self, bytes: usize) -> Self {
        self.with_engine(|engine| engine.stack_size(bytes))
    }

    /// Sends `print` and `io.stdout` to `writer`.
    pub fn output(self, writer: impl Write + 'static) -> Self {
        self.with_engine(|engine| engine.output(writer))
    }

    /// Takes `io.stdin` from `reader`.
    pub fn input(self, reader: impl BufRead + 'static) -> Self {
        self.with_engine(|engine| engine.input(reader))
    }

    /// Whether `package` takes its paths from `LUA_PATH` and `LUA_CPATH`, as it does by default.
    pub fn read_environment(self, reads_environment: bool) -> Self {
        LuaBuilder {
            reads_environment,
            ..self
        }
    }

    /// Makes an interrupt the ordinary error `interrupted!`, which `pcall` can catch, as Ctrl-C is
    /// in stock Lua. By default it ends the run.
    pub fn catchable_interrupts(self, has_catchable_interrupts: bool) -> Self {
        LuaBuilder {
            has_catchable_interrupts,
            ..self
        }
    }

    /// Treats failed writes as the `lua` command does: output that `print` could not write is not
    /// reported to the host, and any pipe without a reader ends the run, one from `io.popen` too.
    pub fn standalone(self, is_standalone: bool) -> Self {
        LuaBuilder {
            is_standalone,
            ..self
        }
    }

    /// Makes the state.
    ///
    /// # Panics
    /// If [`LuaBuilder::try_build`] would fail.
    pub fn build(self) -> Lua {
        self.try_build().unwrap_or_else(|error| panic!("{error}"))
    }

    /// Makes the state, or fails if the system has no room for another.
    pub fn try_build(self) -> Result<Lua, BuildError> {
        let guest = Guest::try_build(self.engine)?;
        let prepare = || {
            if !self.reads_environment {
                lua().registry.set_field(library::IGNORE_ENVIRONMENT, true);
            }
            lua()
                .catchable_interrupts
                .set(self.has_catchable_interrupts);
            lua().is_standalone.set(self.is_standalone);
            library::open(self.libraries);
        };
        // SAFETY: opening the libraries only allocates.
        unsafe { guest.access(prepare) };
        Ok(Lua(guest))
    }
}
