//! Each call of something that is neither marked nor in the library is one error, at its name.

#![allow(unused)]

use perigord::{Gc, Lift, Trace, lift};
use std::collections::HashMap;

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
enum Value {
    Nil,
    Integer(i64),
}

impl Value {
    fn zero() -> Value {
        Value::Integer(0)
    }

    fn is_true(self) -> bool {
        true
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Value {
        Value::Integer(number)
    }
}

#[derive(Clone)]
struct Holder {
    names: HashMap<u8, u8>,
    callback: fn(i64) -> i64,
}

impl Holder {
    fn size(&self, _: bool) -> usize {
        0
    }
}

fn helper<T>(value: T) -> T {
    value
}

#[lift]
fn function(number: i64) -> i64 {
    helper::<i64>(number).abs() + 1
}

#[lift]
fn function_of_std(number: i64) -> i64 {
    std::hint::black_box(number)
}

#[lift]
fn associated_function() -> Value {
    Value::zero()
}

#[lift]
fn method(value: Value) -> bool {
    !value.is_true()
}

#[lift]
fn method_behind_a_pointer(value: Gc<Value>) -> bool {
    value
        .is_true()
        .then_some(1)
        .is_some()
}

#[lift]
fn method_of_a_plain_struct(holder: &Holder) -> usize {
    holder
        .size(true)
}

#[lift]
fn method_of_a_collection(holder: &Holder) -> bool {
    holder.names.contains_key(&1)
}

#[lift]
fn method_of_a_number(number: i64) -> i64 {
    number.strict_neg()
}

#[lift]
fn method_with_a_closure(numbers: &[i64]) -> usize {
    numbers.partition_point(|number| number.abs() < 1)
}

#[lift]
trait Provided {
    fn body(&self, value: Value) -> bool {
        value.is_true()
    }
}

#[lift]
fn clone_that_is_no_copy(holder: &Holder) {
    holder.clone();
}

#[lift]
fn conversion_by_hand(number: i64) -> Value {
    number.into()
}

#[lift]
fn iterates_over_a_map(holder: &Holder) -> bool {
    holder.names.iter().any(|(key, _)| *key == 0)
}

#[lift]
fn loops_over_a_map(holder: &Holder) {
    for _ in &holder.names {}
}

#[lift]
fn loops_over_characters(text: &str) {
    for _ in text.chars() {}
}

fn main() {}
