//! The ways between Rust and generated code.
//!
//! Invariant: each stub has an `rbp` frame and unwind information, so a panic passes through it.
#![allow(unsafe_code)]

use super::Frame;
use crate::convention::EXIT_SP;
use perigord_backend::{ARGUMENT_WORDS, Handlers, STUB_COUNT};
use std::arch::naked_asm;

/// The size of the save area: 16 general registers by encoding, then the low halves of 16 XMM.
pub(super) const SAVED_BYTES: usize = 256;
/// Where the XMM registers start in it.
pub(super) const FLOAT_REGISTERS: usize = 128;

/// What a context must hold at [`STUBS`](crate::convention::STUBS) before it is entered.
pub fn stubs<H: Handlers<Frame>>() -> [usize; STUB_COUNT] {
    [
        trap_stub::<H> as *const () as usize,
        allocation_stub::<H> as *const () as usize,
        interpreter_entry::<H>(),
    ]
}

/// Code that can be called like a generated function, and calls [`Handlers::interpret`].
pub fn interpreter_entry<H: Handlers<Frame>>() -> usize {
    interpreter_stub::<H> as *const () as usize
}

/// Calls generated code. A loop takes its frame in place of `count`, and no words.
///
/// # Safety
/// `entry` is installed code that was generated for `context`, which holds [`stubs`], and the
/// arguments are what it expects.
#[inline]
pub unsafe fn enter(
    context: usize,
    entry: usize,
    unit: usize,
    count: usize,
    words: &[u64; ARGUMENT_WORDS],
) -> [u64; 2] {
    // SAFETY: the caller's promise.
    let Pair(tag, payload) = unsafe { entry_stub(unit, count, words, entry, context) };
    [tag, payload]
}

/// Returned in `rax` and `rdx`.
#[repr(C)]
struct Pair(u64, u64);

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
    ($return:literal) => {
        concat!("leave\n.cfi_def_cfa rsp, 8\n", $return, "\n.cfi_endproc")
    };
}

/// Applies one template to each allocatable general register and another to each XMM register.
macro_rules! each_register {
    ($general:literal, $float:literal) => {
        concat!(
            ".set .Lslot, 0\n",
            ".irp name, rax, rcx, rdx, rbx, r11, r11, rsi, rdi, r8, r9, r10, r11, r12, r13, r14\n",
            ".ifnc \\name, r11\n",
            $general,
            "\n.endif\n",
            ".set .Lslot, .Lslot + 8\n",
            ".endr\n",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n",
            $float,
            "\n.endr"
        )
    };
}

macro_rules! save_registers {
    () => {
        each_register!(
            "mov [rsp + .Lslot], \\name",
            "movsd qword ptr [rsp + 128 + 8 * \\number], xmm\\number"
        )
    };
}

macro_rules! restore_registers {
    () => {
        each_register!(
            "mov \\name, [rsp + .Lslot]",
            "movsd xmm\\number, qword ptr [rsp + 128 + 8 * \\number]"
        )
    };
}

#[unsafe(naked)]
unsafe extern "sysv64-unwind" fn entry_stub(
    unit: usize,
    count: usize,
    words: &[u64; ARGUMENT_WORDS],
    entry: usize,
    context: usize,
) -> Pair {
    naked_asm!(
        open_frame!(),
        "push rbx; push r12; push r13; push r14; push r15; push rsi",
        ".cfi_offset rbx, -24; .cfi_offset r12, -32; .cfi_offset r13, -40",
        ".cfi_offset r14, -48; .cfi_offset r15, -56",
        "mov r11, rcx; mov r15, r8",
        "mov rax, [rdx]; mov rcx, [rdx + 16]; mov r8, [rdx + 24]; mov r9, [rdx + 32]",
        "mov r10, [rdx + 40]; mov rbx, [rdx + 48]; mov r12, [rdx + 56]; mov r13, [rdx + 64]",
        "mov r14, [rdx + 72]; mov rdx, [rdx + 8]",
        "call r11",
        "pop r15; pop r15; pop r14; pop r13; pop r12; pop rbx",
        close_frame!("ret"),
    )
}

#[unsafe(naked)]
unsafe extern "sysv64-unwind" fn interpreter_stub<H: Handlers<Frame>>() {
    naked_asm!(
        open_frame!(),
        "lea r11, [rbp + 16]; mov [r15 + {exit_sp}], r11",
        "push r14; push r13; push r12; push rbx; push r10; push r9; push r8; push rcx",
        "push rdx; push rax",
        "mov rdx, rsp; mov rcx, r15",
        "call {handler}",
        close_frame!("ret"),
        exit_sp = const EXIT_SP,
        handler = sym interpret::<H>,
    )
}

extern "sysv64-unwind" fn interpret<H: Handlers<Frame>>(
    unit: usize,
    count: usize,
    words: &[u64; ARGUMENT_WORDS],
    context: usize,
) -> Pair {
    let [tag, payload] = H::interpret(context, unit, count, words);
    Pair(tag, payload)
}

/// The slots of `rsp` and `rbp` in the save area take the words to return.
#[unsafe(naked)]
unsafe extern "sysv64-unwind" fn trap_stub<H: Handlers<Frame>>() {
    naked_asm!(
        open_frame!(),
        "sub rsp, {saved}",
        save_registers!(),
        "mov rdi, r15; lea rsi, [rbp + 16]; mov rdx, [rbp]; mov rcx, [rbp + 8]; lea r8, [rsp + 32]",
        "mov [r15 + {exit_sp}], rsi",
        "call {handler}",
        "test al, al; jz 2f",
        "mov rax, [rsp + 32]; mov rdx, [rsp + 40]; mov rbp, [rbp]; jmp 3f",
        "2:",
        restore_registers!(),
        "3:",
        close_frame!("ret"),
        saved = const SAVED_BYTES,
        exit_sp = const EXIT_SP,
        handler = sym trap::<H>,
    )
}

extern "sysv64-unwind" fn trap<H: Handlers<Frame>>(
    context: usize,
    stack_pointer: usize,
    base: usize,
    return_address: usize,
    results: *mut [u64; 2],
) -> bool {
    let outcome = H::trap(
        context,
        Frame {
            stack_pointer,
            base,
            return_address,
            shift: 0,
        },
    );
    // SAFETY: `trap_stub` passes two words of its own frame.
    outcome
        .map(|words| unsafe { results.write(words) })
        .is_some()
}

/// Takes the header and the size, pushed in that order, and answers in `r11`. It sets `exit_sp` only
/// so that a profiler finds its return address.
#[unsafe(naked)]
unsafe extern "sysv64-unwind" fn allocation_stub<H: Handlers<Frame>>() {
    naked_asm!(
        open_frame!(),
        "sub rsp, {saved}",
        save_registers!(),
        "lea r11, [rbp + 16]; mov [r15 + {exit_sp}], r11",
        "mov rdi, r15; mov rsi, [rbp + 24]; mov rdx, [rbp + 16]",
        "call {handler}",
        "mov r11, rax",
        restore_registers!(),
        close_frame!("ret 16"),
        saved = const SAVED_BYTES,
        exit_sp = const EXIT_SP,
        handler = sym allocate::<H>,
    )
}

extern "sysv64-unwind" fn allocate<H: Handlers<Frame>>(
    context: usize,
    header: usize,
    bytes: usize,
) -> usize {
    H::allocate(context, header, bytes)
}
