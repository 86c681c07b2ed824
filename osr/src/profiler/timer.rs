//! The clock of the profiler: a signal that interrupts the engine's thread as it uses CPU time.
//!
//! Invariant: the handler follows no pointer but the machine's newest link and its `exit_sp`, which
//! are null or lie in a stack of the engine. It only copies words, which may be stale, and asks for a
//! poll; whoever takes them checks them.
#![allow(unsafe_code)]

use perigord::heap::HeapState;
use perigord::hook::{FrameHeader, Machine, running_builtin};
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

/// The kernel rounds this up to its tick.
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
    heap: AtomicPtr<HeapState>,
    /// Zero, or a [`Task`].
    task: AtomicUsize,
    /// Covers all generated code.
    code: [AtomicUsize; 2],
    /// Zero, or the sort of [`Interrupted`] that waits to be taken.
    sort: AtomicUsize,
    words: [AtomicUsize; 2],
    builtin: AtomicUsize,
    signals: AtomicU32,
    /// The CPU time of the latest signal, in nanoseconds.
    clock: AtomicU64,
    /// How much of that time no sample has been taken for.
    untaken: AtomicU64,
}

pub(super) struct Timer {
    id: libc::timer_t,
    /// Never freed, since a blocked signal could outlive the timer.
    shared: &'static Shared,
}

impl Timer {
    /// Starts to interrupt this thread, on behalf of its running engine.
    pub(super) fn start() -> io::Result<Timer> {
        let shared: &Shared = Box::leak(Box::default());
        shared
            .heap
            .store(std::ptr::from_ref(HeapState::current()).cast_mut(), SeqCst);
        shared.code[0].store(usize::MAX, SeqCst);
        let check = |status| {
            (status == 0)
                .then_some(())
                .ok_or_else(io::Error::last_os_error)
        };
        let period = libc::timespec {
            tv_sec: 0,
            tv_nsec: INTERVAL.as_nanos() as _,
        };
        let schedule = libc::itimerspec {
            it_interval: period,
            it_value: period,
        };
        // SAFETY: zeros are valid for these C structures, and each pointer is to a live local.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            check(libc::sigaction(
                libc::SIGPROF,
                &action,
                std::ptr::null_mut(),
            ))?;
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = libc::gettid();
            event.sigev_signo = libc::SIGPROF;
            event.sigev_value.sival_ptr = std::ptr::from_ref(shared).cast_mut().cast();
            let mut id = std::ptr::null_mut();
            check(libc::timer_create(
                libc::CLOCK_THREAD_CPUTIME_ID,
                &mut event,
                &mut id,
            ))?;
            let timer = Timer { id, shared };
            shared.clock.store(cpu_time(), SeqCst);
            check(libc::timer_settime(id, 0, &schedule, std::ptr::null_mut()))?;
            Ok(timer)
        }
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

impl Drop for Timer {
    fn drop(&mut self) {
        self.shared.heap.store(std::ptr::null_mut(), SeqCst);
        // SAFETY: the timer is ours, and is deleted once.
        unsafe { libc::timer_delete(self.id) };
    }
}

const COMPILER: usize = 1;
const COLLECTOR: usize = 2;
const COMPILED: usize = 3;
const NATIVE: usize = 4;
const INTERPRETER: usize = 5;
const REPORTS: usize = 6;

fn cpu_time() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a local. The call is safe in a signal handler.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

extern "C" fn handle(_signal: i32, info: *mut libc::siginfo_t, context: *mut libc::c_void) {
    // SAFETY: the kernel passes both. A timer's signal carries the `Shared` that `start` gave it,
    // whose heap lives until the timer, which its engine owns, clears the pointer.
    let (shared, heap, registers) = unsafe {
        if (*info).si_code != libc::SI_TIMER {
            return;
        }
        let shared = &*(*info).si_value().sival_ptr.cast::<Shared>();
        let Some(heap) = shared.heap.load(SeqCst).as_ref() else {
            return;
        };
        (
            shared,
            heap,
            &(*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs,
        )
    };
    let now = cpu_time();
    let elapsed = now.saturating_sub(shared.clock.swap(now, SeqCst));
    if shared.task.load(SeqCst) == REPORTS {
        return;
    }
    shared.untaken.fetch_add(elapsed, SeqCst);
    shared.signals.fetch_add(1, SeqCst);
    if shared.sort.load(SeqCst) == 0 {
        let [counter, stack] =
            [libc::REG_RIP, libc::REG_RSP].map(|it| registers[it as usize] as usize);
        let (sort, words) = observe(shared, heap, counter, stack);
        shared.words[0].store(words[0], SeqCst);
        shared.words[1].store(words[1], SeqCst);
        shared.sort.store(sort, SeqCst);
    }
    heap.machine.stack_limit.store(usize::MAX, SeqCst);
}

fn observe(shared: &Shared, heap: &HeapState, counter: usize, stack: usize) -> (usize, [usize; 2]) {
    let code = shared.code[0].load(SeqCst)..shared.code[1].load(SeqCst);
    // SAFETY: the cell is read as a word, which the interrupted code writes whole.
    let top = unsafe { heap.machine.top.as_ptr().read_volatile() };
    shared.builtin.store(running_builtin(top.addr()), SeqCst);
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
    let slot = exit.wrapping_sub(size_of::<usize>());
    // While stacks switch, `exit` may lie on another one. It is then far away, since each stack keeps
    // much more than this free below its limit.
    match slot.wrapping_sub(stack) <= NATIVE_STACK_BYTES {
        // SAFETY: it lies above the stack pointer, where generated code has once had its own.
        true => unsafe { (slot as *const usize).read_volatile() },
        false => 0,
    }
}
