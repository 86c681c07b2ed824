//! The type that a read from a table has always given.
//!
//! Compiled code tests for that type in place of the test for `nil`, and then knows it: whatever uses
//! the value tests nothing, and storing a number takes no write barrier.

use crate::value::Value;
use perigord::{GuestValue, State, Trace, deoptimize, lift};

const UNSEEN: u8 = u8::MAX;
const VARIES: u8 = u8::MAX - 1;

/// A tag other than that of `nil`, or one of the two constants.
#[derive(Trace)]
pub struct UsualType(State<u8>);

#[lift]
impl UsualType {
    /// Whether `value` is not `nil`.
    #[inline(always)]
    pub fn is_present(&self, value: Value) -> bool {
        let usual = self.0.get();
        if value.tag() == usual as u64 {
            return true;
        }
        if usual != VARIES {
            deoptimize();
            self.record(value);
        }
        !value.is_nil()
    }

    /// Whether [`UsualType::is_present`] would say yes, and have nothing to learn.
    #[inline(always)]
    pub fn is_usual(&self, value: Value) -> bool {
        let usual = self.0.get();
        value.tag() == usual as u64 || usual == VARIES && !value.is_nil()
    }

    #[cold]
    #[inline(never)]
    #[boundary(writes)]
    fn record(&self, value: Value) {
        let is_first = self.0.get() == UNSEEN && !value.is_nil();
        self.0
            .set(if is_first { value.tag() as u8 } else { VARIES });
    }
}

impl Default for UsualType {
    fn default() -> Self {
        UsualType(State::new(UNSEEN))
    }
}

impl std::fmt::Debug for UsualType {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.get() {
            UNSEEN => formatter.write_str("-"),
            VARIES => formatter.write_str("varies"),
            tag => write!(formatter, "tag {tag}"),
        }
    }
}
