//! The routines of AArch64, under the procedure call standard that Linux and macOS follow.
//!
//! A call preserves `x19` to `x29` and `d8` to `d15`. Nothing here touches `x18`, which is the system's on
//! macOS. Each instruction has a line to itself, since Apple's assembler takes `;` for a comment.

use crate::processor::{Call, Interlude};
use crate::stack::Stack;
use std::arch::{asm, naked_asm};

macro_rules! open_frame {
    () => {
        ".cfi_startproc
        stp x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x30, -8
        .cfi_offset x29, -16
        mov x29, sp
        .cfi_def_cfa x29, 16"
    };
}

macro_rules! close_frame {
    () => {
        "mov sp, x29
        ldp x29, x30, [sp], #16
        .cfi_def_cfa sp, 0
        .cfi_restore x30
        .cfi_restore x29
        ret
        .cfi_endproc"
    };
}

/// Saves pairs of registers, each so many bytes below the frame pointer.
macro_rules! save {
    ($($low:ident $high:ident $bytes:literal),*) => {
        concat!($(
            "stp ", stringify!($low), ", ", stringify!($high), ", [x29, #-", $bytes, "]\n",
            ".cfi_offset ", stringify!($high), ", -", $bytes, " - 8\n",
            ".cfi_offset ", stringify!($low), ", -", $bytes, " - 16\n",
        )*)
    };
}

macro_rules! restore {
    ($($low:ident $high:ident $bytes:literal),*) => {
        concat!($("ldp ", stringify!($low), ", ", stringify!($high), ", [x29, #-", $bytes, "]\n",)*)
    };
}

/// Gives a macro all the registers that a call preserves, but for the frame pointer.
macro_rules! preserved {
    ($action:ident) => {
        $action!(
            x20 x19 16, x22 x21 32, x24 x23 48, x26 x25 64, x28 x27 80,
            d9 d8 96, d11 d10 112, d13 d12 128, d15 d14 144
        )
    };
}

/// Zeroes `{$bytes}` bytes below the stack pointer.
macro_rules! zero_below {
    ($bytes:literal) => {
        concat!(
            "movi v0.16b, #0\nmov x9, sp\n.rept {",
            $bytes,
            "} / 32\nstp q0, q0, [x9, #-32]!\n.endr"
        )
    };
}

#[unsafe(naked)]
pub unsafe extern "C-unwind" fn reserve_and_call<F: FnOnce(usize) -> R, R>(
    call: *mut Call<F, R>,
    bytes: usize,
) {
    naked_asm!(
        open_frame!(),
        "sub sp, sp, x1",
        "mov x1, sp",
        "bl {enter}",
        close_frame!(),
        enter = sym Call::<F, R>::enter,
    )
}

/// `new_stack` is zero, or else the base of another stack.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn draw_line<const BEFORE: usize, const AFTER: usize>(
    call: *mut (),
    enter: *const (),
    line: *mut usize,
    new_stack: usize,
) {
    naked_asm!(
        open_frame!(),
        "sub sp, sp, #144",
        preserved!(save),
        "mov x9, sp",
        "str x9, [x2]",
        "cmp x3, #0",
        "csel x9, x9, x3, eq",
        "mov sp, x9",
        zero_below!("before"),
        ".irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28\nmov x\\number, #0\n.endr",
        ".irp number, 8, 9, 10, 11, 12, 13, 14, 15\nmovi d\\number, #0\n.endr",
        "blr x1",
        zero_below!("after"),
        preserved!(restore),
        close_frame!(),
        before = const BEFORE,
        after = const AFTER,
    )
}

#[inline(always)]
pub unsafe fn switch(paused: *mut usize, next: usize, _: [&Stack; 2], interlude: *const Interlude) {
    // SAFETY: the caller's promise. Every register is saved here or declared as clobbered.
    unsafe {
        asm!(
            "stp x19, x29, [sp, #-16]!",
            "adr x9, 3f",
            "stp x9, xzr, [sp, #-16]!",
            "mov x9, sp",
            "str x9, [x0]",
            "cbz x2, 2f",
            "ldr x10, [x2, #{below}]",
            "cmp x9, x10",
            "csel x9, x10, x9, hi",
            "and sp, x9, #-16",
            "ldr x0, [x2, #{argument}]",
            "ldr x9, [x2, #{run}]",
            "blr x9",
            "2:",
            "mov sp, x20",
            "ldp x9, x10, [sp], #16",
            "br x9",
            "3:",
            "ldp x19, x29, [sp], #16",
            below = const std::mem::offset_of!(Interlude, below),
            run = const std::mem::offset_of!(Interlude, run),
            argument = const std::mem::offset_of!(Interlude, argument),
            in("x0") paused,
            in("x2") interlude,
            inout("x20") next => _,
            out("x21") _, out("x22") _, out("x23") _, out("x24") _,
            out("x25") _, out("x26") _, out("x27") _, out("x28") _,
            clobber_abi("C"),
        );
    }
}

/// The switch has put the second of the first words in `x10`.
#[unsafe(naked)]
pub unsafe extern "C" fn start() {
    naked_asm!(
        ".cfi_startproc",
        // Backtraces end here.
        ".cfi_undefined x30",
        "mov x29, #0",
        "blr x10",
        "brk #1",
        ".cfi_endproc",
    )
}
