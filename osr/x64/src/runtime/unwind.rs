//! Unwind information for generated code.
//!
//! Invariant: at every call, a generated frame has its caller's `rbp` at `[rbp]` and its return
//! address above that. So one description serves a whole chunk of the code cache.
#![allow(unsafe_code)]

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
}

/// DWARF's common information entry.
#[rustfmt::skip]
const COMMON: [u8; 24] = [
    20, 0, 0, 0,    // length
    0, 0, 0, 0,     // this is a common entry
    1, 0,           // version 1, no augmentation
    1, 0x78, 16,    // code alignment 1, data alignment -8, return address in column 16
    0x0c, 6, 16,    // the frame's address is rbp + 16
    0x80 | 16, 1,   // the return address is 8 below it
    0x80 | 6, 2,    // rbp is 16 below it
    0, 0, 0, 0,     // padding
];

/// Tells the system's unwinder about a range of generated code, until it is dropped.
pub(super) struct Registration {
    table: Vec<u64>,
}

impl Registration {
    pub(super) fn new(address: usize, bytes: usize) -> Registration {
        let mut table: Vec<u64> = COMMON
            .as_chunks()
            .0
            .iter()
            .map(|word| u64::from_le_bytes(*word))
            .collect();
        let (length, distance_to_common) = (20, COMMON.len() as u64 + 4);
        table.extend([
            length | distance_to_common << 32,
            address as u64,
            bytes as u64,
            0,
        ]);
        // SAFETY: the table is a well-formed, zero-terminated `.eh_frame`, and does not move or
        // change until `drop` withdraws it.
        unsafe { __register_frame(table.as_ptr().cast()) };
        Registration { table }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: `new` registered this table.
        unsafe { __deregister_frame(self.table.as_ptr().cast()) };
    }
}
