//! A growing byte string that respects the heap limit, and reports a lack of memory as a Lua error.
//! Growing it may collect, and appending more than [`SMALL_BYTES`] at once polls.

use super::library_state;
use crate::state::{make_room, out_of_memory, poll};
use crate::text::number;
use crate::value::{BYTES_PER_POLL, Res, Str, Value, copy_polling};
use perigord::heap::ExternalBytes;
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
            bytes: library_state().spare_buffer.take(),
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

    /// A large buffer is charged for all its capacity, so that grows by a quarter at a time.
    #[cold]
    fn grow(&mut self, additional: usize) -> Res<()> {
        let (length, capacity) = (self.bytes.len(), self.bytes.capacity());
        let needed = length.saturating_add(additional);
        let wanted = needed.max(capacity + capacity.min(SMALL_BYTES).max(capacity / 4));
        make_room(wanted - capacity)?;
        let reserved = self.bytes.try_reserve_exact(wanted - length);
        reserved.map_err(|_| out_of_memory())?;
        if wanted > SMALL_BYTES {
            self.charge
                .get_or_insert_with(|| ExternalBytes::new(0))
                .set(wanted);
        }
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Res<()> {
        match bytes {
            [] => {}
            [byte] => self.with_room(1)?.push(*byte),
            _ if bytes.len() > SMALL_BYTES => self.push_polling(bytes)?,
            _ => self.with_room(bytes.len())?.extend_from_slice(bytes),
        }
        Ok(())
    }

    #[cold]
    fn push_polling(&mut self, bytes: &[u8]) -> Res<()> {
        let output = self.with_room(bytes.len())?;
        bytes.chunks(BYTES_PER_POLL).try_for_each(|piece| {
            output.extend_from_slice(piece);
            poll()
        })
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
        let text = match self.bytes.len() {
            ..=SMALL_BYTES => Str::try_new(&self.bytes),
            length => Str::try_build(length, |bytes| copy_polling(bytes, &self.bytes)),
        };
        text.map(Value::Str)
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
        // A dead coroutine drops its buffers out of turn. That is harmless: any spare one will do.
        if self.bytes.capacity() <= SMALL_BYTES {
            self.bytes.clear();
            library_state()
                .spare_buffer
                .set(std::mem::take(&mut self.bytes));
        }
    }
}
