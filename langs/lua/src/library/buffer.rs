//! A growing byte string that respects the heap limit, and reports a lack of memory as a Lua error.

use crate::runtime::{lua, out_of_memory};
use crate::text::number;
use crate::value::{Res, Str, Value};
use perigord::heap::{ExternalBytes, Heap};
use std::ops::Deref;

/// More than any one number takes, however it is formatted.
const NUMBER_BYTES: usize = 512;

/// Up to this size a buffer is kept for the next builtin, and not counted against the heap.
const SMALL_BYTES: usize = 64 * 1024;

pub(super) struct Buffer {
    bytes: Vec<u8>,
    charge: Option<ExternalBytes>,
}

impl Buffer {
    #[inline]
    pub fn new() -> Buffer {
        Buffer {
            bytes: lua().library.spare_buffer.take(),
            charge: None,
        }
    }

    /// The bytes, with room for `additional` more.
    #[inline]
    pub fn with_room(&mut self, additional: usize) -> Res<&mut Vec<u8>> {
        if self.bytes.capacity() - self.bytes.len() < additional {
            self.grow(additional)?;
        }
        Ok(&mut self.bytes)
    }

    /// The bytes, with room for a formatted number.
    #[inline]
    pub fn with_room_for_number(&mut self) -> Res<&mut Vec<u8>> {
        self.with_room(NUMBER_BYTES)
    }

    #[cold]
    fn grow(&mut self, additional: usize) -> Res<()> {
        let needed = self.bytes.len().saturating_add(additional);
        if Heap::current().check_room(needed).is_err()
            || self.bytes.try_reserve(additional).is_err()
        {
            return Err(out_of_memory());
        }
        if needed > SMALL_BYTES {
            self.charge
                .get_or_insert_with(|| ExternalBytes::new(0))
                .set(needed);
        }
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Res<()> {
        match bytes {
            [] => {}
            [byte] => self.with_room(1)?.push(*byte),
            _ => self.with_room(bytes.len())?.extend_from_slice(bytes),
        }
        Ok(())
    }

    /// Appends a string or the text of a number. Gives false for any other value.
    #[inline]
    pub fn push_value(&mut self, value: Value) -> Res<bool> {
        match value {
            Value::Str(text) => self.push(&text)?,
            Value::Int(int) => number::write_integer(self.with_room_for_number()?, int),
            Value::Float(float) => number::write_float(self.with_room_for_number()?, float.get()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline]
    pub fn finish(self) -> Res {
        Str::try_new(&self.bytes).map(Value::Str)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        // A suspended coroutine is never inside a builtin that has a buffer, so the engine is running.
        if self.bytes.capacity() <= SMALL_BYTES {
            self.bytes.clear();
            lua()
                .library
                .spare_buffer
                .set(std::mem::take(&mut self.bytes));
        }
    }
}
