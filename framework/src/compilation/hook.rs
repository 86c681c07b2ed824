//! What the framework and a compiler know of each other. Version-locked; no part of the API.
//!
//! Everything here is free of the language's types: a guest value is two words, tag and payload.

use crate::guest::source::Location;
use crate::guest::value::Unwind;
use crate::lifted::Function;
use crate::node::Node;
use crate::stack::{StackTracer, View};
use perigord_macros::lift;
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;

pub use crate::call::{BuiltinWatch, builtin_named_at};
pub use crate::cell::CellWrite;
pub use crate::engine::{compiler, poll_for_collection};
pub use crate::execution::instructions::instruction_at;
pub use crate::execution::loops::with_enclosing_loop;
pub use crate::execution::walk::walk_units;
pub use crate::heap::raw::*;
pub use crate::instrument::attachment::is_tool_at_work;
pub use perigord_platform::memory::{USUAL_ADDRESSES, affordable_stack_bytes};
pub use perigord_platform::threads::{PerProcess, Process, start_helper, without_fork};
pub use perigord_platform::timer;

/// Whether `file`, as `file!()` gave it, is one of the framework's or of its parts. Those crates lie
/// inside this one in the repository, and beside it when they come from a registry.
pub fn is_framework_file(file: &str) -> bool {
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        // This file is `src/compilation/hook.rs`.
        let root = Path::new(file!()).ancestors().nth(3).unwrap_or("".as_ref());
        let of_part = |name| match root.ends_with(format!("perigord-{VERSION}")) {
            true => root.with_file_name(format!("perigord-{name}-{VERSION}")),
            false => root.join(name),
        };
        let crates = [root.into(), of_part("runtime"), of_part("embed")];
        crates.map(|it: PathBuf| it.join("src")).into()
    });
    FOLDERS.iter().any(|it| Path::new(file).starts_with(it))
}

/// A guest value: tag and payload.
pub type Words = [u64; 2];

/// The tag that stands for `Err(Unwind)` where a call's result is two words.
pub const UNWINDING: u64 = u64::MAX;

/// The start of an engine's context. Compiled code keeps its address in a register, and reaches the
/// heap's allocation cursors relative to it.
#[repr(C)]
pub struct Machine {
    /// A poll takes its slow path when the stack pointer is below this. Asking for a collection or
    /// an interrupt raises it to `usize::MAX`.
    pub stack_limit: AtomicUsize,
    /// The stack pointer of the newest compiled frame, as of its last call out to Rust code that
    /// may walk the stack, or while a profile is taken to any. Switches with the stack.
    pub exit_sp: Cell<usize>,
    /// The newest activation. Switches with the stack.
    pub top: Cell<*const Link>,
    /// For the compiler's own use, such as the addresses of its handlers.
    pub reserved: [Cell<usize>; 5],
    /// The rest of the engine, or null for a heap that has none.
    pub(crate) context: Cell<*const crate::engine::Context>,
}

/// An entry in the chain of activations: the start of a [`FrameHeader`] or of a [`Segment`].
#[repr(C)]
pub struct Link {
    /// The next older entry, or null.
    pub previous: *const Link,
    /// The function that runs in this frame, or null for a segment.
    pub unit: *const Unit,
}

/// The start of a frame. Its slots follow at once, one [`Words`] each.
#[repr(C)]
pub struct FrameHeader {
    /// `previous` is unset in a frame of compiled code, which is not on the chain.
    pub link: Link,
    /// The caller's values.
    pub arguments: *const Words,
    /// How many there are.
    pub argument_count: usize,
    /// How many slots follow.
    pub slot_count: usize,
    /// Which `break`, `return` or the like is unwinding this frame. Zero when none is, so an
    /// `Unwind` with a zero signal is an error or a termination, which the context holds.
    pub signal: Cell<u64>,
    /// Where this activation is, as the language last recorded it.
    pub site: Cell<u64>,
    /// A bit for each argument that the frame has let go of. The highest stands for all the rest.
    pub taken: Cell<u64>,
}

impl FrameHeader {
    /// Whether the argument at `index` is among those that `taken` lists.
    #[inline(always)]
    pub fn is_taken(taken: u64, index: usize) -> bool {
        taken >> index.min(63) & 1 != 0
    }
}

/// Stands on the chain for a run of compiled frames.
#[repr(C)]
pub struct Segment {
    /// `unit` is null.
    pub link: Link,
    /// `Machine::exit_sp` of the next older segment.
    pub older_exit_sp: usize,
}

/// What the interpreter has seen of the number of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// No call yet.
    Unseen,
    /// Always this many.
    Fixed(u32),
    /// Different numbers.
    Varying,
}

/// Something that can be compiled: the start of a call target, or of a loop node. It lies in a
/// collector cell.
#[repr(C)]
pub struct Unit {
    /// Where compiled callers jump: at first [`Compiler::interpreter_entry`].
    pub entry: Cell<usize>,
    /// Interpreted calls and iterations count this down. At zero, where it stays, the interpreter
    /// asks the compiler, which sets it anew.
    pub countdown: Cell<u32>,
    /// The calls of a function outside optimised code, or the interpreter's entries to a loop.
    pub runs: Cell<u32>,
    /// The iterations of a loop outside optimised code.
    pub iterations: Cell<u32>,
    /// First-tier code asks the compiler once a function's runs, or a loop's iterations, have
    /// reached this. The iterations of the loops inside a unit bring it nearer, as they do `countdown`.
    pub review_at: Cell<u32>,
    /// How many slots a function's frame has.
    pub slot_count: u32,
    /// Recorded before the compiler is asked.
    pub arity: Cell<Arity>,
    /// The compiler's record of this unit: a collector cell that the unit keeps alive, or zero.
    /// Whoever writes it runs the write barrier.
    pub attachment: Cell<usize>,
    /// What only the language's types know.
    pub class: &'static UnitClass,
}

impl Unit {
    /// Counts so many iterations of a loop inside it towards its own compilation.
    #[inline]
    pub(crate) fn warm(&self, iterations: u32) {
        self.countdown
            .update(|left| left.saturating_sub(iterations));
        self.review_at.update(|at| at.saturating_sub(iterations));
    }

    /// Where it starts, as `file:line`.
    pub fn position(&self) -> String {
        (self.class.locate)(self, 0).map_or_else(|| "builtin".into(), |at| at.to_string())
    }
}

/// The type-erased behaviour of a [`Unit`].
pub struct UnitClass {
    /// The lifted function to compile. Its native half interprets, without asking the compiler.
    ///
    /// For a function it takes the unit and the address and length of the arguments, and returns 1
    /// for an error, a tag and a payload. For a loop it takes the unit and the frame, iterates for as
    /// long as it is in compiled code, and returns a [`LoopOutcome`].
    pub body: fn() -> Function,
    /// For a function: a whole call as the interpreter makes it, with counting.
    pub call: fn(&Unit, &[Words]) -> Words,
    /// The number of nodes in its tree.
    pub size: fn(&Unit) -> u32,
    /// The name of a function, or "loop", or "region".
    pub name: fn(&Unit) -> String,
    /// Where a [`FrameHeader::site`] of a function's frame is; for zero, where the unit starts.
    pub locate: fn(&Unit, u64) -> Option<Location>,
    /// The root of a function, or the loop node.
    pub tree: fn(&Unit) -> &dyn Node,
    /// For a [keyed loop](crate::lifted::Inst::LoopKey), the keys at which first-tier code needs a
    /// way in: where the loop starts, and where backward and computed jumps go.
    pub keys: fn(&Unit) -> Vec<u64>,
    /// Whether it is a loop that never repeats, and that the code around it does not take in.
    pub is_region: bool,
    /// The first tier takes it so many times as early as an ordinary function or loop.
    pub haste: u32,
    /// How many variants the guest value type has.
    pub tag_count: u64,
    /// A bit for each tag whose payload is a heap reference.
    pub reference_tags: u64,
}

/// How an attempt to run the rest of a loop in compiled code ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, crate::lifted::Lift)]
#[repr(u8)]
pub enum LoopOutcome {
    /// The loop ran to its end.
    Finished,
    /// A signal or an error left the loop.
    Unwinding,
    /// Carry on interpreting, from the start of an iteration.
    Interpret,
}

#[lift]
impl LoopOutcome {
    /// For a loop that has ended.
    #[inline(always)]
    pub(crate) fn into_result(self) -> Result<(), Unwind> {
        match self {
            LoopOutcome::Unwinding => Err(Unwind),
            _ => Ok(()),
        }
    }
}

/// A guest activation inside a compiled frame, which may exist in registers and spill slots alone.
pub trait CompiledActivation {
    /// The function.
    fn unit(&self) -> *const Unit;
    /// For a loop entered by on-stack replacement, the interpreter's frame. That is also the next
    /// link on the chain, where its contents are stale: this activation stands in for it.
    fn replaces(&self) -> Option<*const FrameHeader>;
    /// See [`FrameHeader::site`].
    fn site(&self) -> u64;
    /// `unit`, `site` and `replaces`, which a walk needs of every activation, in one dynamic call.
    fn summary(&self) -> (*const Unit, u64, Option<*const FrameHeader>) {
        (self.unit(), self.site(), self.replaces())
    }
    /// How many arguments it was given.
    fn argument_count(&self) -> usize;
    /// Reads an argument, or zeros if it has been taken. This may allocate, but never collects.
    fn argument(&self, index: usize) -> Words;
    /// Reads a slot. This may allocate, but never collects.
    fn slot(&self, index: usize) -> Words;
    /// Writes a slot; the activation goes on in the interpreter.
    fn set_slot(&self, index: usize, value: Words);
}

/// An optimising runtime, owned by one engine and called on its thread while it is entered.
///
/// # Safety
/// The framework takes the words that it returns for guest values, jumps to its addresses, and
/// frees whatever it does not trace. So it must do just what each method says.
#[allow(unsafe_code)]
pub unsafe trait Compiler {
    /// The first value of [`Unit::entry`].
    fn interpreter_entry(&self) -> usize;

    /// The first value of [`Unit::countdown`], for a [`UnitClass::haste`] of one.
    fn first_countdown(&self, is_loop: bool) -> u32;

    /// The first value of [`Unit::review_at`].
    fn first_review(&self, _is_loop: bool) -> u32 {
        u32::MAX
    }

    /// How many calls a site must have made before it may get its own copy of `callee`. `u32::MAX`
    /// stands for never.
    fn splitting_threshold(&self, _callee: &Unit) -> u32 {
        0
    }

    /// A function's countdown is at zero: runs the call in compiled code, or declines.
    fn call(&self, unit: &Unit, arguments: &[Words]) -> Option<Words>;

    /// A loop's countdown is at zero, between two iterations on `frame`.
    fn enter_loop(&self, unit: &Unit, frame: &FrameHeader) -> LoopOutcome;

    /// A loop in first-tier code has reached its [`Unit::review_at`], between two iterations on
    /// `frame`. [`LoopOutcome::Interpret`] lets that code go on.
    fn review_loop(&self, _unit: &Unit, _frame: &FrameHeader) -> LoopOutcome {
        LoopOutcome::Interpret
    }

    /// The `State` or `Stable` at `address` has changed.
    fn invalidate(&self, address: usize, write: CellWrite);

    /// Whether it samples the engine, so that builtins should go by their names.
    fn is_profiling(&self) -> bool {
        false
    }

    /// Visits the activations of one segment, newest first, until `visit` returns false. Returns
    /// whether it reached the end. The segment may belong to a suspended stack.
    fn walk_segment(
        &self,
        exit_sp: usize,
        view: View,
        visit: &mut dyn FnMut(&dyn CompiledActivation) -> bool,
    ) -> bool;

    /// Reports the references in the frames of one segment, newest first.
    fn trace_segment(&self, exit_sp: usize, stack: &mut StackTracer);

    /// A collection has found what is dead, and has yet to free any of it.
    fn after_marking(&self) {}

    /// A poll has taken its slow path, and has yet to collect. The stack can be walked.
    fn at_poll(&self) {}

    /// Reports each counter by its `--stats` key.
    fn statistics(&self, report: &mut dyn FnMut(&'static str, f64));
}
