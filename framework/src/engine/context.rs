//! What an engine holds, and how code that runs inside it finds that.
//!
//! Invariant: a machine's `context` is null, or points to the pinned context that holds it.
#![allow(unsafe_code)]

use super::interrupt::Interrupts;
use crate::compilation::hook::{Compiler, Link, Machine};
use crate::guest::error::Termination;
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use crate::heap::alarm::Alarm;
use crate::heap::{Gc, HeapState, Root};
use crate::instrument::{Instruments, answer_summons};
use crate::lifted::raw::machine;
use crate::shape::MemoTable;
use crate::stdio::{Input, Output};
use perigord_macros::{boundary, lift};
use std::any::TypeId;
use std::cell::{Cell, OnceCell};
use std::time::Duration;

pub(crate) struct Context {
    /// Dropped first: that unwinds coroutines, which may be suspended in the compiler's code.
    pub heap: HeapState,
    pub(super) compiler: OnceCell<Box<dyn Compiler>>,
    pub(super) language: TypeId,
    pub(super) instance: OnceCell<Instance>,
    /// Set until the outermost run ends. Meanwhile every poll fails.
    pub(super) termination: Cell<Option<Termination>>,
    /// Whether a call of `Engine::enter` is in progress.
    pub(super) is_running: Cell<bool>,
    pub(super) max_time: Option<Duration>,
    /// How much of that the outermost run had used before it began, in earlier runs of its task.
    pub(super) time_spent: Cell<Duration>,
    pub(super) interrupts: Interrupts,
    pub output: Output,
    pub input: Input,
    pub(super) seed: u64,
    pub counters: Counters,
    pub instruments: Instruments,
    pub(super) memo_table: OnceCell<(Gc<MemoTable>, Root<Gc<MemoTable>>)>,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub built_nodes: Cell<u64>,
    pub split_nodes: Cell<u64>,
    pub splits: Cell<u64>,
}

/// The engine's language, with its type erased.
pub(super) struct Instance {
    language: Gc<()>,
    _root: Root<Gc<()>>,
    /// A cell that holds the `Language::Error` being thrown.
    pub error: Root<Cell<Option<Gc<()>>>>,
    /// Whether an instrument has been shown that error.
    pub is_error_known: Cell<bool>,
    pub stack_overflow: fn(bool) -> Unwind,
    pub out_of_memory: fn() -> Unwind,
    pub interrupted: fn() -> Result<(), Unwind>,
    pub summoned: fn() -> Result<(), Unwind>,
}

impl Instance {
    pub fn new<L: Language>(instance: Gc<L>) -> Instance {
        Instance {
            language: Gc::erase(instance),
            _root: Root::new(Gc::erase(instance)),
            error: Root::new(Cell::new(None)),
            is_error_known: Cell::new(false),
            stack_overflow: |in_handler| language::<L>().stack_overflow(in_handler),
            out_of_memory: || language::<L>().out_of_memory(),
            interrupted: || language::<L>().interrupted(),
            summoned: answer_summons::<L>,
        }
    }
}

/// One `Engine::enter`. Dropping it leaves the engine usable, after a panic too.
pub(super) struct Run<'a> {
    context: &'a Context,
    /// Only the outermost run changes what the whole engine shares. Any other may lie in a
    /// coroutine, which can be suspended for ever and unwound at any time.
    is_outermost: bool,
    top: *const Link,
    exit_sp: usize,
}

impl Context {
    #[inline(always)]
    pub fn compiler(&self) -> Option<&dyn Compiler> {
        self.compiler.get().map(|compiler| &**compiler)
    }

    #[inline(always)]
    pub(super) fn instance(&self) -> &Instance {
        self.instance.get().expect("the language is being created")
    }

    /// Where its sites have lately found properties.
    #[inline(always)]
    pub fn memo_table(&self) -> Gc<MemoTable> {
        let create = || {
            let table = Gc::new(MemoTable::default());
            (table, Root::new(table))
        };
        self.memo_table.get_or_init(create).0
    }

    /// Whether `language` is this engine's instance.
    pub fn is_instance<L>(&self, language: &L) -> bool {
        Gc::address(self.instance().language) == std::ptr::from_ref(language) as usize
    }

    /// Whether `L` is this engine's language.
    #[inline(always)]
    pub fn runs_language<L: Language>(&self) -> bool {
        self.language == TypeId::of::<L>()
    }

    #[inline(always)]
    pub(super) fn begin_run(&self, spent: Duration) -> Run<'_> {
        let is_outermost = !self.is_running.replace(true);
        self.heap.watch_alarms();
        if is_outermost {
            self.start_timing(spent);
        }
        Run {
            context: self,
            is_outermost,
            top: self.heap.machine.top.get(),
            exit_sp: self.heap.machine.exit_sp.get(),
        }
    }
}

impl Run<'_> {
    /// A nested run leaves a failure to the guest that it returns to, or to the outermost run.
    #[inline(always)]
    pub(super) fn flush_output(&self) -> Result<(), Termination> {
        if self.is_outermost {
            return self.context.finish_output();
        }
        self.context.flush_output_quietly();
        Ok(())
    }
}

impl Drop for Run<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let context = self.context;
        context.heap.machine.top.set(self.top);
        context.heap.machine.exit_sp.set(self.exit_sp);
        if !self.is_outermost {
            return;
        }
        context.is_running.set(false);
        context.heap.cancel_alarm(Alarm::TimeLimit);
        context.termination.set(None);
        context.heap.take_limit_exceeded();
        context.heap.take_shortage();
        if context.output.is_in_use() && std::thread::panicking() {
            // A failure to write is ignored, because the host gets the panic instead.
            let _ = context.finish_output();
        }
    }
}

#[inline(always)]
fn context_of(machine: &Machine) -> Option<&Context> {
    // SAFETY: the module's invariant.
    unsafe { machine.context.get().as_ref() }
}

/// The running engine's context.
#[inline(always)]
pub(crate) fn context<'a>() -> &'a Context {
    context_of(&HeapState::current().machine).expect("this heap has no engine")
}

/// The running engine's context, if one is running.
#[inline(always)]
pub(crate) fn try_context<'a>() -> Option<&'a Context> {
    context_of(&HeapState::try_current()?.machine)
}

/// The running engine's compiler, if it has one.
#[inline]
pub fn compiler<'a>() -> Option<&'a dyn Compiler> {
    try_context()?.compiler()
}

/// The running engine's [`EngineBuilder::seed`](crate::EngineBuilder::seed).
pub fn seed() -> u64 {
    context().seed
}

/// The running engine's instance of its language. In compiled code it is a constant.
///
/// # Panics
/// If no engine for `L` is running on this thread.
#[lift]
#[inline(always)]
pub fn language<L: Language>() -> Gc<L> {
    language_of::<L>(machine())
}

#[inline(always)]
#[boundary(pure)]
fn language_of<L: Language>(machine: *const Machine) -> Gc<L> {
    if L::IS_SEALED {
        HeapState::open();
    }
    // SAFETY: the one caller passes the running engine's machine, or null.
    let context = unsafe { machine.as_ref() }.and_then(context_of);
    let context = context.filter(|context| context.runs_language::<L>());
    let context = context.expect("no engine for this language is running");
    // SAFETY: the cell was allocated as an `L`, and is rooted.
    unsafe { Gc::from_address(Gc::address(context.instance().language)) }
}
