//! The ways into compiled code and back out to the runtime.
//!
//! Invariant: while compiled code is on a stack, a [`Segment`] stands for it on that stack's chain
//! of activations, and the machine holds the stubs and the address of its runtime.
#![allow(unsafe_code)]

use crate::backend::{Frame, Target};
use crate::code::MachineCode;
use crate::host;
use crate::runtime::Runtime;
use perigord::hook::{FrameHeader, Link, LoopOutcome, Machine, Segment, Unit, Words};
use perigord_backend::{ARGUMENT_WORDS, Backend, Handlers, STUB_COUNT};
use perigord_pe::graph::REGISTER_ARGUMENTS;

/// The index in [`Machine::reserved`] of the runtime's address. The stubs come before it.
const RUNTIME: usize = STUB_COUNT;

pub(crate) fn interpreter_entry() -> usize {
    Target::interpreter_entry::<Runtime>()
}

impl Runtime {
    /// Lets compiled code find this runtime, which its engine keeps in a box for as long as it lives.
    pub(crate) fn attach_to_machine(&self) {
        let reserved = &host::machine().reserved;
        for (cell, stub) in reserved.iter().zip(Target::stubs::<Runtime>()) {
            cell.set(stub);
        }
        reserved[RUNTIME].set(std::ptr::from_ref(self) as usize);
    }
}

/// Makes a call in `code`, which must be valid and compiled from `unit` for this many arguments.
#[inline(always)]
pub(crate) fn call_function(code: &MachineCode, unit: &Unit, arguments: &[Words]) -> Words {
    let mut words = [0; ARGUMENT_WORDS];
    if arguments.len() <= REGISTER_ARGUMENTS {
        for (pair, argument) in words.as_chunks_mut().0.iter_mut().zip(arguments) {
            *pair = *argument;
        }
    } else {
        words[0] = arguments.as_ptr() as u64;
    }
    enter(code, unit, arguments.len(), &words)
}

/// Runs the rest of a loop in `code`, which must be valid and compiled from `unit` for such a frame.
pub(crate) fn continue_loop(code: &MachineCode, unit: &Unit, frame: &FrameHeader) -> LoopOutcome {
    let frame = std::ptr::from_ref(frame) as usize;
    loop_outcome(enter(code, unit, frame, &[0; ARGUMENT_WORDS])[0])
}

/// Decodes what a loop's body returns.
pub(crate) fn loop_outcome(word: u64) -> LoopOutcome {
    const FINISHED: u64 = LoopOutcome::Finished as u64;
    const UNWINDING: u64 = LoopOutcome::Unwinding as u64;
    match word {
        FINISHED => LoopOutcome::Finished,
        UNWINDING => LoopOutcome::Unwinding,
        _ => LoopOutcome::Interpret,
    }
}

#[inline(always)]
fn enter(code: &MachineCode, unit: &Unit, second: usize, words: &[u64; ARGUMENT_WORDS]) -> Words {
    let machine = host::machine();
    let segment = Segment {
        link: Link {
            previous: machine.top.get(),
            unit: std::ptr::null(),
        },
        older_exit_sp: machine.exit_sp.get(),
    };
    let _unlink = Unlink(machine, &segment);
    machine.top.set(std::ptr::from_ref(&segment).cast());
    let context = std::ptr::from_ref(machine) as usize;
    let unit = std::ptr::from_ref(unit) as usize;
    // SAFETY: the code is installed, which attached the runtime, and our callers have checked that
    // it suits the arguments.
    unsafe { Target::enter(context, &code.installed, unit, second, words) }
}

/// Takes a segment off the chain, also when a panic leaves compiled code.
struct Unlink<'a>(&'a Machine, &'a Segment);

impl Drop for Unlink<'_> {
    fn drop(&mut self) {
        let Unlink(machine, segment) = self;
        machine.top.set(segment.link.previous);
        machine.exit_sp.set(segment.older_exit_sp);
    }
}

impl Handlers<Frame> for Runtime {
    fn trap(_context: usize, frame: Frame) -> Option<Words> {
        let runtime = host::machine().reserved[RUNTIME].get() as *const Runtime;
        // SAFETY: code runs only after `attach_to_machine`, and only while its engine lives.
        unsafe { &*runtime }.handle_trap(frame)
    }

    fn interpret(_: usize, unit: usize, count: usize, words: &[u64; ARGUMENT_WORDS]) -> Words {
        // SAFETY: compiled code passes the unit that it calls, and the address of the arguments if
        // they do not fit in registers. Both outlast the call.
        let (unit, arguments) = unsafe {
            let arguments = match words.as_chunks().0.get(..count) {
                Some(in_registers) => in_registers,
                None => std::slice::from_raw_parts(words[0] as *const Words, count),
            };
            (&*(unit as *const Unit), arguments)
        };
        (unit.class.call)(unit, arguments)
    }

    fn allocate(_context: usize, header: usize, bytes: usize) -> usize {
        // SAFETY: the operands are those of a twin's `Allocate`.
        unsafe { host::allocate(header, bytes) as usize }
    }
}
