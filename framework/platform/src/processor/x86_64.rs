//! Single instructions of x86-64.

use std::arch::asm;
use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::sync::atomic::AtomicUsize;

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch never faults, and every x86-64 has the instruction.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) }
}

#[inline(always)]
pub unsafe fn word_before(address: *const usize) -> usize {
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("mov {}, [{} - 8]", lateout(reg) word, in(reg) address, options(pure, readonly, nostack, preserves_flags))
    };
    word
}

#[inline(always)]
pub fn store_address_bits(word: &AtomicUsize, address: usize) {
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
