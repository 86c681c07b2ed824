//! What stacks need from the processor. This is x86-64 with the System V convention.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::atomic::AtomicUsize;

/// The stack pointer of the calling function.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// The word before `address`. Unoptimised code would leave that word's own address in its frame,
/// where the collector takes it for the end of the value that lies before.
///
/// # Safety
/// The word is readable.
#[inline(always)]
pub(crate) unsafe fn word_before(address: *const usize) -> usize {
    if !cfg!(debug_assertions) {
        // SAFETY: the caller's promise.
        return unsafe { address.sub(1).read() };
    }
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("mov {}, [{} - 8]", lateout(reg) word, in(reg) address, options(pure, readonly, nostack, preserves_flags))
    };
    word
}

/// Returns `address`, and hides how it was computed, so that the optimiser keeps this very word.
#[inline(always)]
pub(crate) fn opaque(mut address: usize) -> usize {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(reg) address, options(nomem, nostack, preserves_flags)) };
    address
}

/// Writes the low 48 bits of `word`, which are all that an address has, and leaves the others alone.
/// So what another thread stores in those is never lost, and that takes no locked instruction, which
/// would cost more than the rest of a switch.
#[inline(always)]
pub(super) fn store_address_bits(word: &AtomicUsize, address: usize) {
    debug_assert!(address >> 48 == 0);
    // SAFETY: both stores lie within the word, which may be written through a shared reference. The
    // processor makes each of them atomic, and they change no other byte.
    unsafe {
        asm!(
            "mov [{word}], {low:e}",
            "mov [{word} + 4], {high:x}",
            word = in(reg) word.as_ptr(),
            low = in(reg) address,
            high = in(reg) address >> 32,
            options(nostack, preserves_flags),
        );
    }
}

/// A closure on its way through assembly code, and room for its result.
struct Call<F, R> {
    body: ManuallyDrop<F>,
    result: MaybeUninit<R>,
}

impl<F: FnOnce(usize) -> R, R> Call<F, R> {
    /// `stub` must pass its pointer to [`Call::enter`] exactly once.
    #[inline(always)]
    unsafe fn through(body: F, stub: impl FnOnce(*mut Self)) -> R {
        let mut call = Call {
            body: ManuallyDrop::new(body),
            result: MaybeUninit::uninit(),
        };
        stub(&raw mut call);
        // SAFETY: the stub has returned, so the closure has too.
        unsafe { call.result.assume_init() }
    }

    unsafe extern "sysv64-unwind" fn enter(call: *mut Self, argument: usize) {
        // SAFETY: the pointer is to a live `Call`, whose closure is taken only here.
        unsafe {
            let result = ManuallyDrop::take(&mut (*call).body)(argument);
            (*call).result.write(result);
        }
    }
}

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

/// Calls `body` with the address of `bytes` bytes of stack.
///
/// # Safety
/// `bytes` is a multiple of 16, and the stack has that much room.
#[inline(always)]
pub(super) unsafe fn with_stack_space<F: FnOnce(usize) -> R, R>(bytes: usize, body: F) -> R {
    // SAFETY: the stub enters the call once; and the caller's promise.
    unsafe { Call::through(body, |call| reserve_and_call(call, bytes)) }
}

#[unsafe(naked)]
unsafe extern "sysv64-unwind" fn reserve_and_call<F: FnOnce(usize) -> R, R>(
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

/// Calls `body` beyond a line across the stack, whose address is first stored in `line`. All that
/// the callers keep, in registers too, lies at or above the line, and `body` starts with none of
/// it in its registers. So many bytes below the line are zeroed `BEFORE` and `AFTER` the call.
///
/// # Safety
/// The stack has room for what is zeroed. `new_stack` is zero, or else the aligned top of another
/// stack, on which `body` then runs.
#[inline(always)]
pub(super) unsafe fn call_beyond_line<const BEFORE: usize, const AFTER: usize, R>(
    line: &Cell<usize>,
    new_stack: usize,
    body: impl FnOnce() -> R,
) -> R {
    #[inline(always)]
    unsafe fn start<const BEFORE: usize, const AFTER: usize, F: FnOnce(usize) -> R, R>(
        call: *mut Call<F, R>,
        line: &Cell<usize>,
        new_stack: usize,
    ) {
        let enter = Call::<F, R>::enter as *const ();
        // SAFETY: the entry is that of the call; and the promise made to `call_beyond_line`.
        unsafe { draw_line::<BEFORE, AFTER>(call.cast(), enter, line.as_ptr(), new_stack) }
    }
    // SAFETY: the stub enters the call once; and the caller's promise.
    unsafe {
        Call::through(
            |_| body(),
            |call| start::<BEFORE, AFTER, _, _>(call, line, new_stack),
        )
    }
}

#[unsafe(naked)]
unsafe extern "sysv64-unwind" fn draw_line<const BEFORE: usize, const AFTER: usize>(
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

/// Work that has to be done between two stacks, since it overwrites the frames of the first.
pub(super) struct Interlude {
    /// It runs below this address, and below the frames of the stack that is left.
    pub below: usize,
    pub run: unsafe extern "sysv64" fn(argument: *const ()),
    pub argument: *const (),
}

/// Pauses the running stack, with its stack pointer in `paused`, and goes on with the one that
/// paused at `next`. Returns when another switch comes back.
///
/// # Safety
/// `next` comes from another `switch`, or points to [`first_words`]. The frames there are in place,
/// or `interlude` puts them in place.
#[inline(always)]
pub(super) unsafe fn switch(paused: &Cell<usize>, next: usize, interlude: Option<&Interlude>) {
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
            in("rdi") paused.as_ptr(),
            in("rdx") interlude.map_or(std::ptr::null(), std::ptr::from_ref),
            inout("r12") next => _,
            out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
        );
    }
}

/// What the top of a stack holds so that a [`switch`] to it calls `main`.
pub(super) fn first_words(main: extern "sysv64" fn() -> !) -> [usize; 2] {
    #[unsafe(naked)]
    unsafe extern "sysv64" fn start() {
        naked_asm!(
            // Backtraces end here.
            ".cfi_startproc; .cfi_undefined rip",
            "pop rax; xor ebp, ebp; call rax",
            ".cfi_endproc",
        )
    }
    [start as *const () as usize, main as usize]
}
