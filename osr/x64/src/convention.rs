//! The registers and context offsets that generated code and its stubs agree on.
//!
//! Invariant: in generated code `r15` holds the engine's context, `rbp` the frame base, and `rsp`
//! is a multiple of 16 at every call. No register survives a call to generated code but those.

/// Where the context keeps the stack limit.
pub const STACK_LIMIT: i32 = 0;
/// Where the context keeps the stack pointer of the newest generated frame.
pub const EXIT_SP: i32 = 8;
/// Where the context keeps the addresses that [`stubs`](crate::stubs) gives.
pub const STUBS: i32 = 24;

/// How many words a call between generated functions passes after the unit and the count.
pub const ARGUMENT_WORDS: usize = 10;

/// Where a frame that [`enter`](crate::enter) has called finds the count it was given, from its base.
pub const ENTRY_COUNT: i32 = 16;

/// A frame of more bytes than this is checked against the stack limit before it is made.
pub const LARGE_FRAME: u32 = 2048;

/// What follows a call that can invalidate its caller: `nop dword [rax]`.
pub(crate) const PATCH_POINT: [u8; 4] = [0x0f, 0x1f, 0x40, 0x00];
/// `call [r15 + STUBS]`, which enters [`Handlers::trap`](crate::Handlers::trap).
pub(crate) const TRAP: [u8; 4] = [0x41, 0xff, 0x57, STUBS as u8];
/// How far the return address of a patched call's trap lies beyond that of the call.
pub const PATCH_BYTES: u32 = TRAP.len() as u32;

/// Takes the left operand of a division.
pub const RAX: u8 = 0;
/// Takes the count of a shift.
pub const RCX: u8 = 1;
/// Takes a remainder, or the high word of a product.
pub const RDX: u8 = 2;
pub(crate) const RBX: u8 = 3;
pub(crate) const RSP: u8 = 4;
/// The frame base.
pub const RBP: u8 = 5;
pub(crate) const RSI: u8 = 6;
pub(crate) const RDI: u8 = 7;
/// Free for use within one instruction of the low-level IR.
pub const SCRATCH: u8 = 11;
pub(crate) const CONTEXT: u8 = 15;
/// The XMM register that is free within one instruction.
pub const FLOAT_SCRATCH: u8 = 15;

/// The unit, the count and the words of a call. These are all the allocatable general registers.
pub const ARGUMENTS: [u8; 2 + ARGUMENT_WORDS] =
    [RDI, RSI, RAX, RDX, RCX, 8, 9, 10, RBX, 12, 13, 14];
/// The tag and the payload that a call gives.
pub const RESULTS: [u8; 2] = [RAX, RDX];
/// The allocatable registers that a System V function preserves.
pub const PRESERVED: [u8; 4] = [RBX, 12, 13, 14];

/// Where the context keeps the address of the allocation stub.
pub(crate) const ALLOCATION_STUB: i32 = STUBS + 8;
/// Where the context keeps the interpreter entry.
pub(crate) const INTERPRETER_STUB: i32 = STUBS + 16;
