//! The registers and context offsets that generated code and its stubs agree on.
//!
//! Invariant: in generated code `r15` holds the engine's context, `rbp` the frame base, and `rsp`
//! is a multiple of 16 at every call. No register survives a call to generated code but those.

use perigord::hook::Machine;
use perigord_backend::ARGUMENT_WORDS;
use std::mem::offset_of;

/// Where the context keeps the stack limit.
pub(crate) const STACK_LIMIT: i32 = offset_of!(Machine, stack_limit) as i32;
/// Where the context keeps the stack pointer of the newest generated frame.
pub(crate) const EXIT_SP: i32 = offset_of!(Machine, exit_sp) as i32;
/// Where the context keeps the addresses that [`stubs`](crate::runtime::stubs) gives.
pub(crate) const STUBS: i32 = offset_of!(Machine, reserved) as i32;

/// Where a frame that [`enter`](crate::runtime::enter) has called finds the count it was given, from its base.
pub(crate) const ENTRY_COUNT: i32 = 16;

/// What follows a call that can invalidate its caller: `nop dword [rax]`.
pub(crate) const PATCH_POINT: [u8; 4] = [0x0f, 0x1f, 0x40, 0x00];
/// `call [r15 + STUBS]`, which enters [`Handlers::trap`](perigord_backend::Handlers::trap).
pub(crate) const TRAP: [u8; 4] = [0x41, 0xff, 0x57, STUBS as u8];

/// Takes the left operand of a division.
pub(crate) const RAX: u8 = 0;
/// Takes the count of a shift.
pub(crate) const RCX: u8 = 1;
/// Takes a remainder, or the high word of a product.
pub(crate) const RDX: u8 = 2;
pub(crate) const RBX: u8 = 3;
pub(crate) const RSP: u8 = 4;
/// The frame base.
pub(crate) const RBP: u8 = 5;
pub(crate) const RSI: u8 = 6;
pub(crate) const RDI: u8 = 7;
/// Free for use within one instruction of the low-level IR.
pub(crate) const SCRATCH: u8 = 11;
pub(crate) const CONTEXT: u8 = 15;
/// The XMM register that is free within one instruction.
pub(crate) const FLOAT_SCRATCH: u8 = 15;

/// The unit, the count and the words of a call. These are all the allocatable general registers.
pub(crate) const ARGUMENTS: [u8; 2 + ARGUMENT_WORDS] =
    [RDI, RSI, RAX, RDX, RCX, 8, 9, 10, RBX, 12, 13, 14];
/// The tag and the payload that a call gives.
pub(crate) const RESULTS: [u8; 2] = [RAX, RDX];
/// The allocatable registers that a System V function preserves.
pub(crate) const PRESERVED: [u8; 4] = [RBX, 12, 13, 14];

/// Where the context keeps the address of the allocation stub.
pub(crate) const ALLOCATION_STUB: i32 = STUBS + 8;
/// Where the context keeps the interpreter entry.
pub(crate) const INTERPRETER_STUB: i32 = STUBS + 16;

// Code reaches each of these cells with a one-byte displacement.
const _: () = assert!(INTERPRETER_STUB <= i8::MAX as i32);
