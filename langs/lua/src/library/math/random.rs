//! `math.random` and `math.randomseed`. A seed gives the sequence that it gives in stock Lua.

use crate::library::library_state;
use crate::nodes::Inline;
use crate::runtime::{Arguments, error};
use crate::state::Lua;
use crate::value::{HasResults, Res, Value};
use perigord::{Node, Trace, boundary, lift};
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

/// Blackman and Vigna's xoshiro256**.
#[derive(Default)]
pub(in crate::library) struct Generator(Cell<[u64; 4]>);

impl Generator {
    fn seed(&self, first: i64, second: i64) {
        // The constant keeps the state from being all zero; the first outputs still show the seed.
        self.0.set([first as u64, 0xFF, second as u64, 0]);
        for _ in 0..16 {
            self.next();
        }
    }

    #[inline]
    fn next(&self) -> u64 {
        let [a, b, c, d] = self.0.get();
        self.0.set([
            a ^ b ^ d,
            a ^ b ^ c,
            a ^ c ^ b << 17,
            (b ^ d).rotate_left(45),
        ]);
        b.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }
}

/// Uniform in `[0, 1)`.
#[boundary(writes)]
fn next_fraction() -> f64 {
    (library_state().generator.next() >> 11) as f64 / (1_u64 << 53) as f64
}

/// Uniform in `low..=high`, which is not empty.
#[boundary(writes)]
fn next_between(low: i64, high: i64) -> i64 {
    let span = high.abs_diff(low);
    let mask = u64::MAX.unbounded_shr(span.leading_zeros());
    loop {
        let offset = library_state().generator.next() & mask;
        if offset <= span {
            return low.wrapping_add_unsigned(offset);
        }
    }
}

pub(super) fn random(arguments: Arguments) -> Res {
    let (low, high) = match arguments.count() {
        0 => return Ok(next_fraction().into()),
        1 => match arguments.check_integer(1)? {
            0 => return Ok(Value::Int(library_state().generator.next() as i64)),
            high => (1, high),
        },
        2 => (arguments.check_integer(1)?, arguments.check_integer(2)?),
        _ => return Err(error("wrong number of arguments")),
    };
    arguments.ensure(low <= high, 1, "interval is empty")?;
    Ok(next_between(low, high).into())
}

#[derive(Default, Node, Trace)]
pub(super) struct Random;

#[lift]
impl Inline<Lua> for Random {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        let (low, high) = match call.len() {
            1 => return Ok(Some(Value::float(next_fraction()))),
            2 => (Value::Int(1), call[1]),
            3 => (call[1], call[2]),
            _ => return Ok(None),
        };
        Ok(match (low, high) {
            (Value::Int(low), Value::Int(high)) if low <= high => {
                Some(Value::Int(next_between(low, high)))
            }
            _ => None,
        })
    }
}

/// Seeds from the system's entropy, and gives the seed.
pub(super) fn seed_unpredictably() -> Value {
    let entropy = RandomState::new();
    seed(entropy.hash_one(0) as i64, entropy.hash_one(1) as i64)
}

fn seed(first: i64, second: i64) -> Value {
    library_state().generator.seed(first, second);
    Value::pair(first.into(), second.into())
}

pub(super) fn randomseed(arguments: Arguments) -> Res {
    if arguments.count() == 0 {
        return Ok(seed_unpredictably());
    }
    let first = arguments.check_integer(1)?;
    Ok(seed(first, arguments.optional_integer(2, 0)?))
}
