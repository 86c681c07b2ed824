//! What stacks need from the processor. This is x86-64 with the System V convention.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};

/// The stack pointer of the calling function.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Calls `body` with an address above which the stack holds every value that the callers have, those
/// in callee-saved registers included. The frames of `body` lie below it.
#[inline(always)]
pub(super) fn with_saved_registers<R>(body: impl FnOnce(usize) -> R) -> R {
    let mut result = None;
    let mut call = Some(|address| result = Some(body(address)));
    save_registers_and_call(&mut call);
    result.expect("the body was called")
}

#[unsafe(naked)]
extern "sysv64-unwind" fn save_registers_and_call<F: FnOnce(usize)>(body: &mut Option<F>) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        "push r15",
        "push 0",
        "mov rsi, rsp",
        "call {call}",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        call = sym call_once::<F>,
    )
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
    // SAFETY: both callers pass `Some`.
    unsafe { body.take().unwrap_unchecked()(address) }
}

/// Zeroes `bytes` bytes of the stack below the caller's frame.
///
/// # Safety
/// The stack has that much room.
#[unsafe(naked)]
pub(super) unsafe extern "sysv64" fn zero_dead_stack(bytes: usize) {
    naked_asm!(
        "mov rcx, rdi",
        "mov rdx, rsp",
        // Signal handlers run below the stack pointer, so it moves past the bytes first.
        "sub rsp, rcx",
        "mov rdi, rsp",
        "xor eax, eax",
        "rep stosb",
        "mov rsp, rdx",
        "ret",
    )
}
