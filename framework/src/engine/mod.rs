//! Engines: each is one instance of a language, with its own heap, stacks and compiled code.

mod builder;
mod context;
mod hosting;
mod interrupt;
mod limits;
mod polling;
pub(crate) mod unwind;

pub use builder::{EngineBuilder, IntoCompiler};
pub use context::{compiler, language, seed};
pub use interrupt::InterruptHandle;
pub use polling::{check_limits, poll, poll_for_collection};
pub use unwind::{catch, catch_and_drop, is_terminating, terminate, throw};

pub(crate) use context::{Context, context, try_context};
pub(crate) use polling::{overflow_stack, poll_at_entry, poll_in_loop};

#[cfg(panic = "abort")]
compile_error!(
    "Perigord unwinds dead coroutines and failed compilations: build with `panic = \"unwind\"`"
);

use crate::guest::error::{Error, GuestError, Termination};
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use crate::heap::sealed;
use std::marker::PhantomData;
use std::pin::Pin;
use std::time::Duration;

/// One instance of the language `L`. It belongs to the thread that built it; any number of engines
/// can exist, on one thread or on many.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{CapturedOutput, Engine, write_output};
///
/// let output = CapturedOutput::default();
/// let engine = Engine::builder().max_heap(64 << 20).output(output.clone()).build(|| Calc);
/// engine.enter(|_calc| write_output(b"hello")).unwrap();
/// assert_eq!(output.take_text(), "hello");
/// ```
pub struct Engine<L: Language> {
    context: Pin<Box<Context>>,
    language: PhantomData<L>,
}

impl<L: Language> Engine<L> {
    /// Starts to describe an engine. By default it interprets, has no limits, and uses the standard
    /// input and output of the process.
    pub fn builder() -> EngineBuilder<L> {
        EngineBuilder::default()
    }

    /// Runs `body` inside the engine, where it may call the language's methods and, unless the
    /// language is [sealed](Language::IS_SEALED), allocate and call guest functions. The guest's
    /// output has been flushed by the time this returns.
    ///
    /// Calls may nest, as when guest code calls the host and the host calls back. A termination then
    /// goes on until the outermost one has returned; after that the engine can be used again.
    pub fn enter<R>(&self, body: impl FnOnce(&L) -> Result<R, Unwind>) -> Result<R, Error> {
        let body = || {
            let language = language::<L>();
            as_host::<L, _>(|| body(&language))
        };
        let fail = || describe_failure::<L>(&language::<L>());
        (self.context.heap).enter(|| self.run(Duration::ZERO, body, fail))
    }

    /// One run, on the engine's stack. `fail` catches what `body` has thrown, and describes it.
    #[inline(always)]
    fn run<R, E: From<Termination>>(
        &self,
        spent: Duration,
        body: impl FnOnce() -> Result<R, Unwind>,
        fail: impl FnOnce() -> E,
    ) -> Result<R, E> {
        let context = &*self.context;
        let run = context.begin_run(spent);
        let result = body().and_then(|value| context.check_memory().map(|()| value));
        let result = result.map_err(|Unwind| fail());
        let flushed = run.flush_output();
        match (context.termination.get(), flushed) {
            (None, Ok(())) => result,
            (None | Some(Termination::Exit(_)), Err(failure)) if result.is_ok() => {
                Err(failure.into())
            }
            (Some(Termination::Exit(_)), Err(failure @ Termination::OutputFailed(_))) => {
                Err(failure.into())
            }
            (Some(termination), _) => Err(termination.into()),
            (None, _) => result,
        }
    }

    /// A handle with which any thread can interrupt this engine.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.context.interrupts.handle()
    }

    /// Every counter of the collector, the call nodes and the compiler, by name.
    pub fn statistics(&self) -> Vec<(&'static str, f64)> {
        let context = &*self.context;
        let mut counters = Vec::new();
        if let Some(compiler) = context.compiler() {
            let mut report = |key, value| counters.push((key, value));
            context.heap.enter(|| compiler.statistics(&mut report));
        }
        let heap = context.heap.statistics();
        counters.extend([
            ("splits", context.counters.splits.get() as f64),
            ("gc_collections", heap.collections as f64),
            ("gc_major_collections", heap.major_collections as f64),
            ("gc_pauses", heap.pauses as f64),
            ("gc_ms", heap.time.as_secs_f64() * 1e3),
            (
                "gc_longest_pause_ms",
                heap.longest_pause.as_secs_f64() * 1e3,
            ),
            ("allocated_bytes", heap.allocated_bytes as f64),
            ("peak_heap_bytes", heap.peak_bytes as f64),
        ]);
        counters
    }

    /// One counter of [`Engine::statistics`], or zero if nothing keeps it.
    pub fn statistic(&self, key: &str) -> f64 {
        let found = self.statistics().into_iter().find(|(name, _)| *name == key);
        found.map_or(0.0, |(_, value)| value)
    }
}

impl<L: Language> Drop for Engine<L> {
    fn drop(&mut self) {
        self.context.interrupts.disconnect();
    }
}

/// Runs code that a host has passed in.
#[inline(always)]
fn as_host<L: Language, R>(body: impl FnOnce() -> R) -> R {
    if L::IS_SEALED { sealed(body) } else { body() }
}

fn describe_failure<L: Language>(language: &L) -> Error {
    match (catch::<L>(), context().termination.get()) {
        (Ok(error), _) => language.report(error).into(),
        (Err(Unwind), Some(termination)) => termination.into(),
        (Err(Unwind), None) => {
            GuestError::new("internal error: the language unwound without an error").into()
        }
    }
}
