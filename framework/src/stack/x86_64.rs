//! What stacks need from the processor. This is x86-64 with the System V convention.
#![allow(unsafe_code)]

use crate::heap::Tracer;
use std::arch::{asm, naked_asm};

/// The stack pointer of the calling function.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Where a stack's callers keep their values: in these registers, or at and above this address.
#[derive(Clone, Copy, Default)]
pub(super) struct Registers {
    pub unsaved: [usize; 2],
    pub stack_pointer: usize,
}

impl Registers {
    /// Covers the values of the function's callers and not its own, so the function that this is
    /// inlined into must itself never be inlined.
    #[inline(always)]
    pub fn capture() -> Registers {
        let (rbx, rbp, stack_pointer);
        // SAFETY: it only reads registers. Declaring the other callee-saved registers as clobbered
        // makes the function push them first; these two cannot be declared.
        unsafe {
            asm!(
                "mov rax, rbx", "mov rcx, rbp", "mov rdx, rsp",
                out("rax") rbx, out("rcx") rbp, out("rdx") stack_pointer,
                out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                options(preserves_flags),
            );
        }
        Registers {
            unsaved: [rbx, rbp],
            stack_pointer,
        }
    }

    /// # Safety
    /// The function that captured these has not returned, and `base` is that of its stack.
    pub unsafe fn trace(self, base: usize, tracer: &mut Tracer) {
        self.unsaved
            .into_iter()
            .for_each(|word| tracer.visit_word(word));
        // SAFETY: the caller's promise.
        unsafe { tracer.visit_memory(self.stack_pointer..base) };
    }
}

/// Calls `body` with the address of `bytes` bytes of stack.
///
/// # Safety
/// `bytes` is a multiple of 16, and the stack has that much room.
#[inline(always)]
pub(super) unsafe fn with_stack_space<R>(bytes: usize, body: impl FnOnce(usize) -> R) -> R {
    let mut result = std::mem::MaybeUninit::uninit();
    let mut call = Some(|address| _ = result.write(body(address)));
    // SAFETY: the caller's promise. If the call returns, it has written the result.
    unsafe {
        reserve_and_call(&mut call, bytes);
        std::mem::forget(call);
        result.assume_init()
    }
}

#[unsafe(naked)]
unsafe extern "sysv64-unwind" fn reserve_and_call<F: FnOnce(usize)>(
    body: &mut Option<F>,
    bytes: usize,
) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, rsi",
        "mov rsi, rsp",
        "call {call}",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        call = sym call_once::<F>,
    )
}

extern "sysv64-unwind" fn call_once<F: FnOnce(usize)>(body: &mut Option<F>, address: usize) {
    // SAFETY: the one caller passes `Some`.
    unsafe { body.take().unwrap_unchecked()(address) }
}

/// Zeroes `bytes` bytes of the stack below the caller's frame.
///
/// # Safety
/// The stack has that much room, and `bytes` is a positive multiple of 32.
#[unsafe(naked)]
pub(super) unsafe extern "sysv64" fn zero_dead_stack(bytes: usize) {
    naked_asm!(
        // Signal handlers run below the stack pointer, so it moves past the bytes first.
        "sub rsp, rdi",
        "lea rdx, [rsp + rdi]",
        "xorps xmm0, xmm0",
        // Allocation comes here often for a few hundred bytes, and `rep stosb` is slow to start.
        "2:",
        "movups [rsp + rdi - 16], xmm0",
        "movups [rsp + rdi - 32], xmm0",
        "sub rdi, 32",
        "jnz 2b",
        "mov rsp, rdx",
        "ret",
    )
}
