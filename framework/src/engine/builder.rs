//! Making an engine.
#![allow(unsafe_code)]

use super::context::{Context, Instance};
use super::{Engine, as_host};
use crate::compilation::hook::Compiler;
use crate::guest::error::BuildError;
use crate::guest::language::Language;
use crate::heap::{Gc, HeapOptions, HeapState};
use crate::instrument::{Instrument, attach};
use crate::stdio::{Input, Output};
use std::any::TypeId;
use std::io::{BufRead, Write};
use std::marker::PhantomData;
use std::rc::Rc;
use std::time::Duration;

/// Keeps sums of stack sizes far from overflowing.
const LARGEST_STACK: usize = 64 << 30;

/// What [`EngineBuilder::compiler`] takes, such as `perigord_osr::Jit`. Only Perigord's own crates
/// implement it.
pub trait IntoCompiler {
    /// Called once, inside the new engine.
    #[doc(hidden)]
    fn start(self: Box<Self>) -> Box<dyn Compiler>;
}

/// The options of an [`Engine`].
#[must_use]
pub struct EngineBuilder<L> {
    compiler: Option<Box<dyn IntoCompiler>>,
    heap: HeapOptions,
    max_time: Option<Duration>,
    seed: u64,
    output: Option<Box<dyn Write>>,
    input: Option<Box<dyn BufRead>>,
    /// Each attaches an instrument.
    instruments: Vec<Box<dyn FnOnce()>>,
    language: PhantomData<L>,
}

impl<L> Default for EngineBuilder<L> {
    fn default() -> Self {
        EngineBuilder {
            compiler: None,
            heap: HeapOptions::default(),
            max_time: None,
            seed: 0,
            output: None,
            input: None,
            instruments: Vec::new(),
            language: PhantomData,
        }
    }
}

impl<L: Language> EngineBuilder<L> {
    /// Turns the JIT on.
    pub fn compiler(mut self, compiler: impl IntoCompiler + 'static) -> Self {
        self.compiler = Some(Box::new(compiler));
        self
    }

    /// Terminates a run whose live objects take more than this many bytes.
    ///
    /// Without it, or if the process cannot hold that much, a lack of memory is
    /// [the language's own error](Language::out_of_memory).
    pub fn max_heap(mut self, bytes: usize) -> Self {
        self.heap.limit = Some(bytes);
        self
    }

    /// Terminates an outermost [`Engine::enter`] that takes longer than this. That may come a
    /// thirty-second of the limit late, or 5 ms if that is less.
    pub fn max_time(mut self, limit: Duration) -> Self {
        self.max_time = Some(limit);
        self
    }

    /// Sets the size of the engine's stack and of each coroutine's, which bounds recursion. It is
    /// address space, which engines and coroutines share, and takes memory only as deep as it is
    /// used. More than 64 GiB counts as that.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.heap.stack_bytes = bytes.min(LARGEST_STACK);
        self
    }

    /// Collects very often and poisons dead cells, to find references that the collector cannot see.
    pub fn gc_stress(mut self, stress: bool) -> Self {
        self.heap.stress = stress;
        self
    }

    /// Sets what [`seed`](crate::seed) returns, from which the stress modes draw their choices.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Sends the guest's output to `writer`.
    pub fn output(mut self, writer: impl Write + 'static) -> Self {
        self.output = Some(Box::new(writer));
        self
    }

    /// Takes the guest's input from `reader`.
    pub fn input(mut self, reader: impl BufRead + 'static) -> Self {
        self.input = Some(Box::new(reader));
        self
    }

    /// Attaches an instrument from the start, so that every tree has the probes that it asks for.
    pub fn instrument(mut self, instrument: Rc<dyn Instrument<L>>) -> Self {
        self.instruments.push(Box::new(|| _ = attach(instrument)));
        self
    }

    /// Makes the engine. `create` runs inside it, and may allocate but not call guest functions.
    ///
    /// # Panics
    /// If [`EngineBuilder::try_build`] would fail.
    pub fn build(self, create: impl FnOnce() -> L) -> Engine<L> {
        self.try_build(create)
            .unwrap_or_else(|error| panic!("{error}"))
    }

    /// Like [`EngineBuilder::build`], but fails if the system has no room for another engine.
    pub fn try_build(self, create: impl FnOnce() -> L) -> Result<Engine<L>, BuildError> {
        let options = HeapOptions {
            may_recycle: L::IS_SEALED,
            ..self.heap
        };
        // SAFETY: the heap is pinned below, before it is entered.
        let heap = unsafe { HeapState::new(&options) }.map_err(BuildError::NoAddressSpace)?;
        let context = Box::pin(Context {
            heap,
            compiler: Default::default(),
            language: TypeId::of::<L>(),
            instance: Default::default(),
            termination: Default::default(),
            is_running: Default::default(),
            max_time: self.max_time,
            time_spent: Default::default(),
            interrupts: Default::default(),
            output: Output::new(self.output),
            input: Input::new(self.input),
            seed: self.seed,
            counters: Default::default(),
            instruments: Default::default(),
            memo_table: Default::default(),
        });
        context.heap.machine.context.set(&*context);
        let engine = Engine {
            context,
            language: PhantomData,
        };
        let context = &*engine.context;
        // SAFETY: the context is pinned, and the engine disconnects it when dropped.
        unsafe { context.interrupts.connect(&context.heap.machine) };
        context.heap.enter(|| {
            if let Some(compiler) = self.compiler {
                context.compiler.get_or_init(|| compiler.start());
            }
            self.instruments.into_iter().for_each(|attach| attach());
            let instance = Instance::new(Gc::new(as_host::<L, _>(create)));
            context.instance.get_or_init(|| instance);
        });
        Ok(engine)
    }
}
