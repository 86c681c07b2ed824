//! Loads and stores of lifted fields.

use perigord::lifted::{Field, Width};

/// Reads `field` of `base` and extends it to a word.
///
/// # Safety
/// The field must be readable.
#[inline]
pub(crate) unsafe fn load(base: u64, field: Field) -> u64 {
    let address = base.wrapping_add_signed(field.offset.into());
    // SAFETY: the caller's promise.
    let word = unsafe {
        match field.width {
            Width::U8 | Width::I8 => (address as *const u8).read().into(),
            Width::U16 | Width::I16 => (address as *const u16).read_unaligned().into(),
            Width::U32 | Width::I32 => (address as *const u32).read_unaligned().into(),
            Width::Word => (address as *const u64).read_unaligned(),
        }
    };
    field.width.extend(word)
}

/// Truncates `word` and writes it to `field` of `base`, without a barrier.
///
/// # Safety
/// The field must be writable, and `word` a valid value of its type.
pub(crate) unsafe fn store(base: u64, field: Field, word: u64) {
    let address = base.wrapping_add_signed(field.offset.into());
    // SAFETY: the caller's promise.
    unsafe {
        match field.width {
            Width::U8 | Width::I8 => (address as *mut u8).write(word as u8),
            Width::U16 | Width::I16 => (address as *mut u16).write_unaligned(word as u16),
            Width::U32 | Width::I32 => (address as *mut u32).write_unaligned(word as u32),
            Width::Word => (address as *mut u64).write_unaligned(word),
        }
    }
}

/// Adds one to a saturating counter.
///
/// # Safety
/// `address` must be that of a live `u32` cell.
pub(crate) unsafe fn count(address: u64) {
    let counter = address as *mut u32;
    // SAFETY: the caller's promise.
    unsafe { counter.write(counter.read().saturating_add(1)) }
}
