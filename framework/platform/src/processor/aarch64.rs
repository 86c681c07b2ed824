//! Single instructions of AArch64.

use std::arch::asm;
use std::sync::atomic::AtomicUsize;

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch never faults.
    unsafe {
        asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}

#[inline(always)]
pub unsafe fn word_before(address: *const usize) -> usize {
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("ldur {}, [{}, #-8]", lateout(reg) word, in(reg) address, options(pure, readonly, nostack, preserves_flags))
    };
    word
}

#[inline(always)]
pub fn store_address_bits(word: &AtomicUsize, address: usize) {
    // SAFETY: both stores lie within the word, which may be written through a shared reference. The
    // processor makes each of them atomic, and they change no other byte.
    unsafe {
        asm!(
            "str {low:w}, [{word}]",
            "strh {high:w}, [{word}, #4]",
            word = in(reg) word.as_ptr(),
            low = in(reg) address,
            high = in(reg) address >> 32,
            options(nostack, preserves_flags),
        );
    }
}
