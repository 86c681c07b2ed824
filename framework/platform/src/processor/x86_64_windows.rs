//! The stubs of x86-64 under the convention of Windows.
//!
//! A call preserves `rbx`, `rbp`, `rdi`, `rsi`, `r12` to `r15` and `xmm6` to `xmm15`, and may use the 32
//! bytes above its return address.
//!
//! Invariant: the thread's environment block, at `gs`, has the [`Bounds`] of the stack that is in use, and
//! that stack is touched from the top down, a page at a time. Only then does the system grow it.

use super::{Call, Interlude};
use crate::stack::Stack;
use crate::system::stack::Bounds;
use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::null_mut;

/// Copies the thread's bounds to where a register points, through `r10`.
#[rustfmt::skip]
macro_rules! save_bounds {
    ($to:literal) => {
        concat!(
            "mov r10, gs:[0]; mov [", $to, "], r10\n",
            "mov r10, gs:[8]; mov [", $to, " + 8], r10\n",
            "mov r10, gs:[16]; mov [", $to, " + 16], r10\n",
            "mov r10, gs:[0x1478]; mov [", $to, " + 24], r10",
        )
    };
}

#[rustfmt::skip]
macro_rules! install_bounds {
    ($from:literal) => {
        concat!(
            "mov r10, [", $from, "]; mov gs:[0], r10\n",
            "mov r10, [", $from, " + 8]; mov gs:[8], r10\n",
            "mov r10, [", $from, " + 16]; mov gs:[16], r10\n",
            "mov r10, [", $from, " + 24]; mov gs:[0x1478], r10",
        )
    };
}

/// Zeroes as many bytes below the stack pointer as `r8` says.
macro_rules! zero_below {
    () => {
        "xorps xmm0, xmm0; mov r10, rsp; neg r8; jz 5f; add r8, rsp
        4: sub r10, 32; movaps [r10 + 16], xmm0; movaps [r10], xmm0; cmp r10, r8; ja 4b
        5:"
    };
}

/// The bounds of the stack that is in use.
pub fn running_bounds() -> Bounds {
    let mut bounds = Bounds::default();
    // SAFETY: every thread has an environment block, and the pointer is to a live local.
    unsafe {
        asm!(save_bounds!("rax"), in("rax") &raw mut bounds, out("r10") _, options(nostack));
    }
    bounds
}

#[inline(always)]
pub unsafe fn reserve_and_call<F: FnOnce(usize) -> R, R>(call: *mut Call<F, R>, bytes: usize) {
    // SAFETY: the promise made to `with_stack_space`.
    unsafe { reserve(call.cast(), bytes, Call::entry(call)) }
}

#[unsafe(naked)]
unsafe extern "C-unwind" fn reserve(call: *mut (), bytes: usize, enter: *const ()) {
    naked_asm!(
        ".seh_proc {this}",
        "push rbp; .seh_pushreg rbp",
        "mov rbp, rsp; .seh_setframe rbp, 0",
        ".seh_endprologue",
        "neg rdx; add rdx, rsp; mov rax, rsp",
        "2: sub rax, 2048; test [rax], al; cmp rax, rdx; ja 2b",
        "lea rsp, [rdx - 32]",
        // The unwinder would take a return address at an epilogue for a frame that is being left.
        "call r8; nop",
        "lea rsp, [rbp]; pop rbp; ret",
        ".seh_endproc",
        this = sym reserve,
    )
}

/// What [`draw_line`] does besides.
#[repr(C)]
struct Crossing {
    zeroed_before: usize,
    zeroed_after: usize,
    /// The base of another stack, or else zero, and then the rest is unused.
    base: usize,
    left: *mut Bounds,
    entered: *mut Bounds,
}

#[inline(always)]
pub unsafe fn beyond_line<const BEFORE: usize, const AFTER: usize>(
    call: *mut (),
    enter: *const (),
    line: &Cell<usize>,
) {
    let crossing = const {
        &Crossing {
            zeroed_before: BEFORE,
            zeroed_after: AFTER,
            base: 0,
            left: null_mut(),
            entered: null_mut(),
        }
    };
    // SAFETY: the promise made to `call_beyond_line`.
    unsafe { draw_line(call, enter, line.as_ptr(), crossing) }
}

#[inline(always)]
pub unsafe fn on_stack(
    call: *mut (),
    enter: *const (),
    line: &Cell<usize>,
    running: Option<&Stack>,
    stack: &Stack,
) {
    let of_thread = Cell::default();
    let crossing = Crossing {
        zeroed_before: 0,
        zeroed_after: 0,
        base: stack.base(),
        left: running.map_or(&of_thread, |it| &it.memory.bounds).as_ptr(),
        entered: stack.memory.bounds.as_ptr(),
    };
    // SAFETY: the promise made to `call_on_stack`, whose `body` does not unwind.
    unsafe { draw_line(call, enter, line.as_ptr(), &crossing) }
}

#[unsafe(naked)]
unsafe extern "C-unwind" fn draw_line(
    call: *mut (),
    enter: *const (),
    line: *mut usize,
    crossing: *const Crossing,
) {
    naked_asm!(
        ".seh_proc {this}",
        ".irp register, rbp, rbx, rdi, rsi, r12, r13, r14, r15",
        "push \\register; .seh_pushreg \\register",
        ".endr",
        "sub rsp, 168; .seh_stackalloc 168",
        "mov rbp, rsp; .seh_setframe rbp, 0",
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rbp + 16 * (\\number - 6)], xmm\\number",
        ".seh_savexmm xmm\\number, 16 * (\\number - 6)",
        ".endr",
        ".seh_endprologue",
        "mov [rbp + 160], r9; mov [r8], rsp",
        "mov rax, [r9 + {base}]; test rax, rax; jz 2f",
        "mov r8, [r9 + {left}]",
        save_bounds!("r8"),
        "mov r8, [r9 + {entered}]",
        install_bounds!("r8"),
        "mov rsp, rax",
        "2: mov r8, [r9 + {before}]",
        zero_below!(),
        // Functions push a scratch register to align their frames, so those are cleared too.
        ".irp register, ebx, edi, esi, r12d, r13d, r14d, r15d, eax, r8d, r9d",
        "xor \\register, \\register",
        ".endr",
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "xorps xmm\\number, xmm\\number",
        ".endr",
        "sub rsp, 32; call rdx",
        "mov r9, [rbp + 160]; cmp qword ptr [r9 + {base}], 0; jz 3f",
        "mov r8, [r9 + {entered}]",
        save_bounds!("r8"),
        "mov r8, [r9 + {left}]",
        install_bounds!("r8"),
        "3: mov rsp, rbp; mov r8, [r9 + {after}]",
        zero_below!(),
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\number, [rbp + 16 * (\\number - 6)]",
        ".endr",
        "lea rsp, [rbp + 168]",
        ".irp register, r15, r14, r13, r12, rsi, rdi, rbx, rbp",
        "pop \\register",
        ".endr",
        "ret",
        ".seh_endproc",
        this = sym draw_line,
        before = const offset_of!(Crossing, zeroed_before),
        after = const offset_of!(Crossing, zeroed_after),
        base = const offset_of!(Crossing, base),
        left = const offset_of!(Crossing, left),
        entered = const offset_of!(Crossing, entered),
    )
}

#[inline(always)]
pub unsafe fn switch(
    paused: *mut usize,
    next: usize,
    [from, to]: [&Stack; 2],
    interlude: *const Interlude,
) {
    // SAFETY: the caller's promise. Every register is saved here or declared as clobbered: System V's
    // convention preserves fewest. The interlude may grow the first stack, so its bounds are saved last.
    unsafe {
        asm!(
            "push rbp; push rbx; lea rax, [rip + 3f]; push rax",
            "mov [rcx], rsp",
            "test rdx, rdx; jz 2f",
            "cmp rsp, [rdx + {below}]; cmova rsp, [rdx + {below}]; and rsp, -16; sub rsp, 32",
            "mov rcx, [rdx + {argument}]; call [rdx + {run}]",
            "2:",
            save_bounds!("r13"),
            install_bounds!("r14"),
            "mov rsp, r12; pop rax; jmp rax",
            "3:",
            "pop rbx; pop rbp",
            below = const offset_of!(Interlude, below),
            run = const offset_of!(Interlude, run),
            argument = const offset_of!(Interlude, argument),
            in("rcx") paused,
            in("rdx") interlude,
            inout("r12") next => _,
            inout("r13") from.memory.bounds.as_ptr() => _,
            inout("r14") to.memory.bounds.as_ptr() => _,
            out("r15") _,
            clobber_abi("sysv64"),
        );
    }
}

#[unsafe(naked)]
pub unsafe extern "C" fn start() {
    // Backtraces end at a return address of zero.
    naked_asm!("pop rax; xor ebp, ebp; sub rsp, 32; push 0; jmp rax")
}
