//! What both ways of reading the guest's values share: limits, and telling a list from a map.

use crate::error::{Error, Result};
use crate::guest::Guest;
use crate::language::Embed;
use crate::object::Object;
use crate::value::Value;
use std::cell::Cell;

/// As in `serde_json`. It keeps the host's stack from overflowing.
const DEEPEST: usize = 128;

/// What one value counts as, in bytes, besides the text of a string.
const VALUE_BYTES: usize = 16;

/// A few objects that refer to each other twice over stand for a huge tree. So a copy may be only so
/// many times as large as the heap, and so much more.
const GROWTH: usize = 16;
const SPARE_BYTES: usize = 64 << 20;

/// The state of one conversion.
pub(super) struct Reading<'a, L: Embed> {
    pub guest: &'a Guest<L>,
    depth: Cell<usize>,
    bytes_left: Cell<usize>,
}

/// Which keys an object has.
pub(super) enum Keys {
    None,
    /// Only indices, of which `length` cover all.
    Indices {
        count: usize,
        length: usize,
    },
    Other,
}

impl<'a, L: Embed> Reading<'a, L> {
    pub fn new(guest: &'a Guest<L>) -> Self {
        Reading {
            guest,
            depth: Cell::new(0),
            bytes_left: Cell::new(SPARE_BYTES + GROWTH * guest.used_memory()),
        }
    }

    /// Counts a value that has been read from an object.
    #[inline]
    pub fn count(&self, value: &Value<L>) -> Result<()> {
        let bytes = VALUE_BYTES + value.as_string().map_or(0, |it| it.as_bytes().len());
        let left = self.bytes_left.get().checked_sub(bytes);
        let refuse = || Error::external("shared values make the copy too large");
        self.bytes_left.set(left.ok_or_else(refuse)?);
        Ok(())
    }

    /// Runs `read` one level further down.
    pub fn nested<R>(&self, read: impl FnOnce() -> R) -> Result<R> {
        let depth = self.depth.get();
        if depth == DEEPEST {
            return Err(Error::external(
                "the value has a cycle, or is nested too deeply",
            ));
        }
        self.depth.set(depth + 1);
        let result = read();
        self.depth.set(depth);
        Ok(result)
    }

    pub fn is_null(&self, value: &Value<L>) -> bool {
        match value {
            Value::Nil => true,
            Value::Other(..) => *value == self.guest.null(),
            _ => false,
        }
    }

    pub fn keys(&self, object: &Object<L>) -> Result<Keys> {
        let (mut count, mut length) = (0, 0);
        for entry in object.entries::<Value<L>, bool>() {
            let offset = |(key, first): (i64, i64)| usize::try_from(key.checked_sub(first)?).ok();
            match entry?.0.as_integer().zip(L::FIRST_INDEX).and_then(offset) {
                Some(offset) => (count, length) = (count + 1, length.max(offset + 1)),
                None => return Ok(Keys::Other),
            }
        }
        Ok(match count {
            0 => Keys::None,
            _ => Keys::Indices { count, length },
        })
    }

    /// The length of an object that is a list without holes, where no type says what it should be.
    pub fn list_length(&self, object: &Object<L>) -> Result<Option<usize>> {
        Ok(match self.keys(object)? {
            Keys::None => self.guest.was_empty_list(object)?.then_some(0),
            Keys::Indices { count, length } => (count == length).then_some(length),
            Keys::Other => None,
        })
    }

    /// The element of a list with so many before it.
    pub fn element(&self, list: &Object<L>, offset: usize) -> Result<Value<L>> {
        let element = list.raw_get(index_at::<L>(offset))?;
        self.count(&element)?;
        Ok(element)
    }
}

/// The key of the element with so many before it.
pub(super) fn index_at<L: Embed>(offset: usize) -> i64 {
    L::FIRST_INDEX.unwrap_or(0) + offset as i64
}
