//! Conversions through serde.
//!
//! | serde | Guest |
//! |---|---|
//! | `None`, `()` | Nil. As an element or as a value of a map, the language's [null](crate::Embed::null) |
//! | Bytes, `char`, string | A string |
//! | Sequence, tuple | A list. An empty one is remembered, so that it does not come back as a map |
//! | Map, struct | An object |
//! | A variant without data | Its name |
//! | Any other variant | An object with its name as the one key |
#![allow(unsafe_code)]

mod from_value;
mod reading;
mod to_value;
mod write;

use crate::error::{Error, Result};
use crate::guest::Guest;
use crate::language::Embed;
use crate::object::Object;
use crate::value::Value;
use perigord::heap::WeakSet;
use perigord::{Gc, GuestValue, Root};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cell::OnceCell;
use std::fmt::Display;

impl<L: Embed> Guest<L> {
    /// A copy of `value`, as the guest's objects.
    pub fn to_value<T: Serialize + ?Sized>(&self, value: &T) -> Result<Value<L>> {
        value.serialize(to_value::Serializer::new(self))
    }

    /// A `T` made from `value`. An error gives the path to the value at fault.
    ///
    /// It fails for objects that are nested more than 128 deep, as those in a cycle are. It also fails
    /// if shared objects would make the copy over 64 MiB larger than 16 times the guest's heap.
    pub fn from_value<T: DeserializeOwned>(&self, value: Value<L>) -> Result<T> {
        T::deserialize(from_value::Deserializer::new(
            value,
            &reading::Reading::new(self),
        ))
    }

    /// What stands for `None` in lists and maps.
    pub fn null(&self) -> Value<L> {
        // SAFETY: the promise of `Embed`, and the value is converted at once.
        let null = unsafe { crate::FromGuest::from_raw(self.access(L::null), self) };
        null.unwrap_or_default()
    }
}

/// The objects that were made for empty sequences.
#[derive(Default)]
pub(crate) struct EmptyLists(OnceCell<Root<WeakSet<()>>>);

fn hash_of(cell: &()) -> u64 {
    (std::ptr::from_ref(cell) as u64 >> 3).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl<L: Embed> Guest<L> {
    /// Runs `body` with the heap open, on the set of empty lists and the cell of `object`.
    fn with_empty_lists<R>(
        &self,
        object: &Object<L>,
        body: fn(&WeakSet<()>, Gc<()>) -> R,
    ) -> Result<R> {
        // SAFETY: an object's payload is its cell, and each `body` only uses the set.
        unsafe {
            let object = object.handle.raw(self)?;
            assert!(
                L::Value::REFERENCE_TAGS >> object.tag() & 1 != 0,
                "an object is a `Gc`"
            );
            let create = || Root::new(WeakSet::new(hash_of));
            Ok(self.access(|| {
                let lists = self.shared.empty_lists.0.get_or_init(create);
                body(lists.get(), Gc::from_address(object.payload() as usize))
            }))
        }
    }

    fn note_empty_list(&self, list: &Object<L>) -> Result<()> {
        self.with_empty_lists(list, WeakSet::insert)
    }

    fn was_empty_list(&self, object: &Object<L>) -> Result<bool> {
        self.with_empty_lists(object, |lists, cell| {
            (lists.find(hash_of(&cell), |it| std::ptr::eq(it, &*cell))).is_some()
        })
    }
}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        Error::external(message.to_string())
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        Error::external(message.to_string())
    }
}
