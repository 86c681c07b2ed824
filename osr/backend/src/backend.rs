//! The interface between the runtime and a back end.
//!
//! The *context* of generated code is its engine's [`Machine`](perigord::hook::Machine). A call of
//! generated code passes a unit, a count and [`ARGUMENT_WORDS`] words, and gives two words back.
#![allow(unsafe_code)]

use crate::cache::{CodeCache, InstalledCode};
use crate::compiled::{Annotations, Compiled};
use crate::direct::Assembler;
use crate::error::Error;
use crate::frame::StoppedFrame;
use crate::options::Options;
use perigord_pe::graph::{Graph, REGISTER_ARGUMENTS};

/// How many words a call passes after the unit and the count: the tag and the payload of each
/// argument. With more arguments than fit, the first word is their address.
pub const ARGUMENT_WORDS: usize = 2 * REGISTER_ARGUMENTS;

/// A function checks a frame of more bytes than this against the stack limit before it makes it.
pub const LARGE_FRAME: u32 = 2048;

/// How many of the context's reserved cells, from the first on, belong to the back end.
pub const STUB_COUNT: usize = 3;

/// Generates and runs machine code for one processor and system.
///
/// # Safety
/// The runtime runs the code that it gives, and the collector trusts its frames and locations. So
/// it and its associated types must do just what their traits say.
pub unsafe trait Backend {
    /// What the first tier emits its code with.
    type Assembler: Assembler;
    /// Executable memory.
    type Cache: CodeCache<Code = Self::Installed>;
    /// Code in that memory.
    type Installed: InstalledCode;
    /// A frame of either tier that waits for a call or a trap to return.
    type Frame: StoppedFrame;

    /// Whether it generates code at all. Only [`Absent`](crate::Absent) does not.
    const EXISTS: bool = true;

    /// How far the return address of a [patched](CodeCache::patch) call's trap lies beyond that of
    /// the call.
    const PATCH_BYTES: u32;

    /// Generates the code of an optimised graph. It must read no heap, since any thread may call it.
    fn compile(graph: &Graph, options: &Options) -> Result<Compiled, Error>;

    /// Code as text, with a line for each instruction and label. An instruction's line starts with
    /// two spaces, and with `offsets` then has its offset in hexadecimal.
    fn disassemble(bytes: &[u8], annotations: &Annotations, offsets: bool) -> String;

    /// What the first reserved cells of a context must hold before code runs with it.
    fn stubs<H: Handlers<Self::Frame>>() -> [usize; STUB_COUNT];

    /// Code that can be called like a generated function, and calls [`Handlers::interpret`].
    fn interpreter_entry<H: Handlers<Self::Frame>>() -> usize;

    /// Calls generated code. A loop takes its guest frame in place of `count`, and no words. A panic
    /// of a handler or of a native function must come out here.
    ///
    /// # Safety
    /// `code` was generated for `context`, which holds the [stubs](Backend::stubs), and the
    /// arguments are what it expects.
    unsafe fn enter(
        context: usize,
        code: &Self::Installed,
        unit: usize,
        count: usize,
        words: &[u64; ARGUMENT_WORDS],
    ) -> [u64; 2];

    /// The address of the word on the stack that holds the return address of the call which set this
    /// `exit_sp`. A profiler asks from a signal handler, with a stale value too, so it only computes.
    fn return_address_slot(exit_sp: usize) -> usize;

    /// The frames of one run of generated code, newest first. `frame_size` gives that of the code
    /// which holds a return address, with anything that is to come with its frame. It gives `None`
    /// if no generated code does: there the run ends.
    ///
    /// # Safety
    /// `exit_sp` is what the context held when this run last called out, and that call has not
    /// returned. The stack's memory has since been moved by `shift` bytes, wrapping. `frame_size` is
    /// right.
    unsafe fn frames<C>(
        exit_sp: usize,
        shift: usize,
        frame_size: impl FnMut(usize) -> Option<(u32, C)>,
    ) -> impl Iterator<Item = (Self::Frame, C)>;
}

/// The Rust code that generated code calls. `context` is what [`Backend::enter`] was given. All may
/// panic.
pub trait Handlers<Frame> {
    /// A guard has failed, a poll is due or a patched call has returned; the frame's return address
    /// says which. `Some` makes the frame return those words. `None`, for a poll alone, resumes it
    /// with all its registers. The context's `exit_sp` is the frame's stack pointer.
    fn trap(context: usize, frame: Frame) -> Option<[u64; 2]>;

    /// Generated code has called [`Backend::interpreter_entry`]. The context's `exit_sp` is the
    /// caller's stack pointer. Words that the caller left out hold anything.
    fn interpret(
        context: usize,
        unit: usize,
        count: usize,
        words: &[u64; ARGUMENT_WORDS],
    ) -> [u64; 2];

    /// An inline allocation has found no room. Gives the address of a zeroed value of `bytes`
    /// bytes with this header before it. Must not collect or walk the stack.
    fn allocate(context: usize, header: usize, bytes: usize) -> usize;
}
