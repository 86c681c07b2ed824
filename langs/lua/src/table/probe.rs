//! The look-ups in a hash part that compiled code makes by itself.
//!
//! Each takes an integer outside the array, a short string or a table, and may decline.

use super::Table;
use super::model::hash_of_table;
use crate::value::Value;
use perigord::lift;
use perigord_runtime::map::scatter;

#[lift]
#[inline(always)]
fn code_of(key: Value) -> u32 {
    match key {
        Value::Str(name) => name.short_hash(),
        Value::Table(_) => hash_of_table(key),
        _ => scatter(key.payload()),
    }
}

#[lift]
impl Table {
    /// Whether it has a hash part that is not weak.
    #[inline(always)]
    pub fn is_hashed(self) -> bool {
        self.own_hash().is_some()
    }

    /// The value of a key, if its hash part tells.
    #[inline(always)]
    pub fn probe(self, key: Value) -> Option<Value> {
        let hash = self.own_hash()?;
        if let Some(entry) = hash.probe(key, code_of(key)) {
            match (key, entry.value()) {
                (Value::Str(_), Value::Boxed(_)) => return None,
                (Value::Str(_), Value::Nil) => {}
                (_, value) => return Some(value),
            }
        }
        match key {
            Value::Str(name) if self.0.shape().may_list(name.short_hash()) => None,
            _ => Some(Value::Nil),
        }
    }

    /// Replaces a value in its hash part that is not `nil`. Returns whether it did.
    #[inline(always)]
    pub fn overwrite(self, key: Value, value: Value) -> bool {
        let Some(hash) = self.own_hash() else {
            return false;
        };
        match hash.probe(key, code_of(key)) {
            Some(entry) => !matches!(entry.value(), Value::Boxed(_)) && entry.overwrite(value),
            None => false,
        }
    }
}
