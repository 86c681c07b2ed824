//! The clock of the profiler: what it notes when the engine's thread is interrupted.
//!
//! Invariant: the handler follows no pointer but the machine's newest link and its `exit_sp`, which
//! are null or lie in a stack of the engine. It only copies words, which may be stale, and asks for a
//! poll; whoever takes them checks them.
#![allow(unsafe_code)]

use crate::backend::Target;
use perigord::heap::HeapState;
use perigord::hook::timer::{Handler, Interruption, ThreadTimer};
use perigord::hook::{BuiltinWatch, FrameHeader, Machine};
use perigord_backend::Backend;
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

/// The system may round this up to its tick.
const INTERVAL: Duration = Duration::from_millis(1);

/// How much stack a native call can use, and still be traced to the compiled code that made it.
const NATIVE_STACK_BYTES: usize = 64 << 10;

/// What the engine was doing when it was interrupted.
#[derive(Clone, Copy)]
pub(super) enum Interrupted {
    Compiler,
    Collector,
    /// Generated code, which is running the instruction at this address.
    Compiled(usize),
    /// Rust code that generated code has called, and perhaps the address that it returns to.
    Native(usize),
    /// What the newest frame held, or zeros.
    Interpreter {
        unit: usize,
        site: u64,
    },
}

/// One interruption.
pub(super) struct Tick {
    pub(super) interrupted: Interrupted,
    /// Perhaps the address of a builtin whose fast path native code was running.
    pub(super) builtin: usize,
    /// The CPU time that it stands for.
    pub(super) time: Duration,
    /// How many signals have come in that time.
    pub(super) signals: u32,
}

/// What the thread has said that it is doing.
#[derive(Clone, Copy)]
pub(super) enum Task {
    Compiler = COMPILER as isize,
    /// Work that an unobserved run would not do. It gets no sample, and its time goes to no other.
    Reports = REPORTS as isize,
}

/// What the handler shares with the thread that it interrupts.
#[derive(Default)]
struct Shared {
    /// Zero, or a [`Task`].
    task: AtomicUsize,
    /// Covers all generated code.
    code: [AtomicUsize; 2],
    /// Zero, or the sort of [`Interrupted`] that waits to be taken.
    sort: AtomicUsize,
    words: [AtomicUsize; 2],
    builtin: AtomicUsize,
    signals: AtomicU32,
    /// The nanoseconds of CPU time that no sample has been taken for.
    untaken: AtomicU64,
}

pub(super) struct Timer {
    _timer: ThreadTimer,
    shared: &'static Shared,
}

impl Timer {
    /// Starts to interrupt this thread, on behalf of its running engine.
    pub(super) fn start() -> io::Result<Timer> {
        let handler: &Observer = Box::leak(Box::new(Observer {
            heap: HeapState::current(),
            builtins: BuiltinWatch::of_this_thread(),
            shared: Shared::default(),
        }));
        let shared = &handler.shared;
        shared.code[0].store(usize::MAX, SeqCst);
        ThreadTimer::start(INTERVAL, handler).map(|_timer| Timer { _timer, shared })
    }

    /// Counts what `work` takes as the time of `task`.
    pub(super) fn during<R>(&self, task: Task, work: impl FnOnce() -> R) -> R {
        let outer = self.shared.task.swap(task as usize, SeqCst);
        let result = work();
        self.shared.task.store(outer, SeqCst);
        result
    }

    pub(super) fn add_code(&self, code: Range<usize>) {
        self.shared.code[0].fetch_min(code.start, SeqCst);
        self.shared.code[1].fetch_max(code.end, SeqCst);
    }

    /// The first interruption since the last was taken.
    pub(super) fn take(&self) -> Option<Tick> {
        let sort = self.shared.sort.load(SeqCst);
        let [first, second] = self.shared.words.each_ref().map(|word| word.load(SeqCst));
        let interrupted = match sort {
            0 => return None,
            COMPILER => Interrupted::Compiler,
            COLLECTOR => Interrupted::Collector,
            COMPILED => Interrupted::Compiled(first),
            NATIVE => Interrupted::Native(first),
            _ => Interrupted::Interpreter {
                unit: first,
                site: second as u64,
            },
        };
        let elapsed = self.shared.untaken.swap(0, SeqCst);
        let builtin = self.shared.builtin.load(SeqCst);
        let signals = self.shared.signals.swap(0, SeqCst);
        self.shared.sort.store(0, SeqCst);
        Some(Tick {
            interrupted,
            builtin,
            time: Duration::from_nanos(elapsed),
            signals,
        })
    }
}

const COMPILER: usize = 1;
const COLLECTOR: usize = 2;
const COMPILED: usize = 3;
const NATIVE: usize = 4;
const INTERPRETER: usize = 5;
const REPORTS: usize = 6;

/// The handler. Its engine owns the timer, so the heap and the thread are alive whenever it is called.
struct Observer {
    heap: *const HeapState,
    builtins: BuiltinWatch,
    shared: Shared,
}

// SAFETY: the pointers are followed only while their thread stands still.
unsafe impl Sync for Observer {}

// SAFETY: the module's invariant.
unsafe impl Handler for Observer {
    fn interrupted(&self, at: Interruption) {
        // SAFETY: the heap is alive whenever this is called.
        let (shared, heap) = (&self.shared, unsafe { &*self.heap });
        if shared.task.load(SeqCst) == REPORTS {
            return;
        }
        (shared.untaken).fetch_add(at.elapsed.as_nanos() as u64, SeqCst);
        shared.signals.fetch_add(1, SeqCst);
        if shared.sort.load(SeqCst) == 0 {
            let (sort, words) = observe(self, heap, at);
            shared.words[0].store(words[0], SeqCst);
            shared.words[1].store(words[1], SeqCst);
            shared.sort.store(sort, SeqCst);
        }
        heap.machine.stack_limit.store(usize::MAX, SeqCst);
    }
}

fn observe(observer: &Observer, heap: &HeapState, at: Interruption) -> (usize, [usize; 2]) {
    let (shared, counter, stack) = (&observer.shared, at.instruction, at.stack_pointer);
    let code = shared.code[0].load(SeqCst)..shared.code[1].load(SeqCst);
    // SAFETY: the cell is read as a word, which the interrupted code writes whole.
    let top = unsafe { heap.machine.top.as_ptr().read_volatile() };
    // SAFETY: the thread is interrupted.
    let builtin = unsafe { observer.builtins.running(top.addr()) };
    shared.builtin.store(builtin, SeqCst);
    if shared.task.load(SeqCst) == COMPILER {
        return (COMPILER, [0; 2]);
    } else if heap.is_collecting() {
        return (COLLECTOR, [0; 2]);
    } else if top.is_null() {
        return (INTERPRETER, [0; 2]);
    }
    // SAFETY: the module's invariant. A link with a unit starts a frame header.
    unsafe {
        let unit = (&raw const (*top).unit).read_volatile().addr();
        if unit != 0 {
            let site = (&raw const (*top.cast::<FrameHeader>()).site).cast::<usize>();
            return (INTERPRETER, [unit, site.read_volatile()]);
        }
    }
    if code.contains(&counter) {
        return (COMPILED, [counter, 0]);
    }
    (NATIVE, [return_address(&heap.machine, stack), 0])
}

/// Where the Rust code that runs at this stack pointer returns into generated code, or zero. The stack
/// cannot be searched for that, since it holds the return addresses of finished calls too.
pub(super) fn return_address(machine: &Machine, stack: usize) -> usize {
    // SAFETY: the cell is read as a word, which the interrupted code writes whole.
    let exit = unsafe { machine.exit_sp.as_ptr().read_volatile() };
    let slot = Target::return_address_slot(exit);
    // While stacks switch, `exit` may lie on another one. It is then far away, since each stack keeps
    // much more than this free below its limit.
    match slot.wrapping_sub(stack) <= NATIVE_STACK_BYTES {
        // SAFETY: it lies above the stack pointer, where generated code has once had its own.
        true => unsafe { (slot as *const usize).read_volatile() },
        false => 0,
    }
}
