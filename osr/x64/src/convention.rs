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

/// A frame of more bytes than this is checked against the stack limit before it is made.
pub const LARGE_FRAME: u32 = 2048;

/// What follows a call that can invalidate its caller: `nop dword [rax]`.
pub(crate) const PATCH_POINT: [u8; 4] = [0x0f, 0x1f, 0x40, 0x00];
/// `call [r15 + STUBS]`, which enters [`Handlers::trap`](crate::Handlers::trap).
pub(crate) const TRAP: [u8; 4] = [0x41, 0xff, 0x57, STUBS as u8];
/// How far the return address of a patched call's trap lies beyond that of the call.
pub const PATCH_BYTES: u32 = TRAP.len() as u32;
