//! The look-ups in a hash part that compiled code makes by itself.
//!
//! Each takes an integer outside the array, a short string or a table, and may decline.

use super::Table;
use super::hash::{position, scatter};
use crate::value::Value;
use perigord::lift;

#[lift]
#[inline(always)]
fn code_of(key: Value) -> u32 {
    match key {
        Value::Str(name) => name.short_hash(),
        _ => scatter(key.payload()),
    }
}

#[lift]
impl Table {
    /// Whether it has a hash part that is not weak.
    #[inline(always)]
    pub fn is_hashed(self) -> bool {
        self.0.head.hash.get().is_some()
    }

    /// The value of a key, if its hash part tells.
    #[inline(always)]
    pub fn probe(self, key: Value) -> Option<Value> {
        let hash = self.0.head.hash.get()?;
        let index = position(hash, key, code_of(key));
        if index < hash.len() {
            match (key, hash[index].value.get()) {
                (Value::Str(_), Value::Boxed(_)) => return None,
                (Value::Str(_), Value::Nil) => {}
                (_, value) => return Some(value),
            }
        }
        match key {
            Value::Str(name) if self.shape().may_list(name) => None,
            _ => Some(Value::Nil),
        }
    }

    /// Replaces a value in its hash part that is not `nil`. Returns whether it did.
    #[inline(always)]
    pub fn overwrite(self, key: Value, value: Value) -> bool {
        let Some(hash) = self.0.head.hash.get() else {
            return false;
        };
        let index = position(hash, key, code_of(key));
        if index >= hash.len() || matches!(hash[index].value.get(), Value::Nil | Value::Boxed(_)) {
            return false;
        }
        hash[index].value.set(value);
        true
    }
}
