//! The routines of x86-64 under the System V convention, which Linux and macOS follow.

use crate::processor::{Call, Interlude};
use crate::stack::Stack;
use std::arch::{asm, naked_asm};

macro_rules! open_frame {
    () => {
        ".cfi_startproc
        push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp"
    };
}

macro_rules! close_frame {
    () => {
        "leave
        .cfi_def_cfa rsp, 8
        ret
        .cfi_endproc"
    };
}

/// Zeroes `{$bytes}` bytes below the stack pointer.
macro_rules! zero_below {
    ($bytes:literal) => {
        concat!(
            "xorps xmm0, xmm0\n.set .Loffset, 0\n.rept {",
            $bytes,
            "} / 16\n.set .Loffset, .Loffset + 16\nmovaps [rsp - .Loffset], xmm0\n.endr"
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
        "sub rsp, rsi",
        "mov rsi, rsp",
        "call {enter}",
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
        // The last word keeps the stack aligned.
        "push rbx; push r12; push r13; push r14; push r15; push 0",
        ".cfi_offset rbx, -24; .cfi_offset r12, -32; .cfi_offset r13, -40",
        ".cfi_offset r14, -48; .cfi_offset r15, -56",
        "mov [rdx], rsp",
        "test rcx, rcx; cmovnz rsp, rcx",
        zero_below!("before"),
        // Functions push a scratch register to align their frames, so those are cleared too.
        "xor ebx, ebx; xor r12d, r12d; xor r13d, r13d; xor r14d, r14d; xor r15d, r15d",
        "xor eax, eax; xor r8d, r8d; xor r9d, r9d",
        "call rsi",
        zero_below!("after"),
        "mov rbx, [rbp - 8]; mov r12, [rbp - 16]; mov r13, [rbp - 24]",
        "mov r14, [rbp - 32]; mov r15, [rbp - 40]",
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
            "push rbp; push rbx; lea rax, [rip + 3f]; push rax",
            "mov [rdi], rsp",
            "test rdx, rdx; jz 2f",
            "cmp rsp, [rdx + {below}]; cmova rsp, [rdx + {below}]; and rsp, -16",
            "mov rdi, [rdx + {argument}]; call [rdx + {run}]",
            "2:",
            "mov rsp, r12; pop rax; jmp rax",
            "3:",
            "pop rbx; pop rbp",
            below = const std::mem::offset_of!(Interlude, below),
            run = const std::mem::offset_of!(Interlude, run),
            argument = const std::mem::offset_of!(Interlude, argument),
            in("rdi") paused,
            in("rdx") interlude,
            inout("r12") next => _,
            out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("C"),
        );
    }
}

#[unsafe(naked)]
pub unsafe extern "C" fn start() {
    naked_asm!(
        // Backtraces end here.
        ".cfi_startproc; .cfi_undefined rip",
        "pop rax; xor ebp, ebp; call rax",
        ".cfi_endproc",
    )
}
