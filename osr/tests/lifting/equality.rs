//! `==` means what the type's `PartialEq` does, whether that is derived or written by hand.

use crate::harness::{below, input, opaque, see};
use perigord::{Float, Gc, Lift, Trace, assert_constant, lift};
use std::ptr;

#[derive(Clone, Copy, PartialEq, Lift, Trace)]
#[repr(u64)]
enum Value {
    Nil,
    False,
    Integer(i64),
    Number(Float),
    Object(Gc<i64>),
}

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq)]
#[derive(Lift)]
#[repr(u8)]
enum Shape {
    Point,
    Circle(f64),
    Box { corner: [i8; 2], label: Option<Value> },
}

/// Not `Copy`.
#[derive(Lift, PartialEq)]
struct Pair<T>(T, T);

#[lift]
fn value(objects: [Gc<i64>; 2]) -> Value {
    opaque(match below(5) {
        0 => Value::Nil,
        1 => Value::False,
        2 => Value::Integer(below(2) as i64),
        3 => Value::Number(Float::new(float())),
        _ => Value::Object(objects[below(2)]),
    })
}

#[lift]
fn float() -> f64 {
    [0.0, -0.0, f64::NAN, 1.0][below(4)]
}

#[lift]
fn shape(objects: [Gc<i64>; 2]) -> Shape {
    match below(3) {
        0 => Shape::Point,
        1 => Shape::Circle(float()),
        _ => Shape::Box {
            corner: [1, below(2) as i8],
            label: input::<bool>().then(|| value(objects)),
        },
    }
}

rust_case!(derived, {
    let objects = [Gc::new(1), Gc::new(1)];
    let (a, b) = (value(objects), value(objects));
    see([
        a == b,
        a != b,
        a == a,
        a == Value::Nil,
        Value::Integer(1) != b,
        &a == &b,
    ]);
    see([
        a == Value::Number(Float::new(0.0)),
        b == Value::Object(objects[0]),
    ]);
    see([
        [a, b].contains(&a),
        Some(a) == Some(b),
        (a, 1) == (b, 1),
        [a, b] == [b, a],
    ]);
    let (c, d) = (shape(objects), shape(objects));
    see([c == d, c != d, c == c, opaque(&c) == opaque(&d)]);
    let (e, f) = (Pair(float(), 1.0), Pair(float(), 1.0));
    see([e == f, e != f, e == e]);
    let result: Result<Value, u8> = if input() { Ok(a) } else { Err(below(2) as u8) };
    see([result == Ok(b), result == Err(1), () == ()]);
    see([
        Some(&1.0) == Some(&float()),
        Float::new(float()) == Float::new(float()),
    ]);
});

// A comparison that the builder does itself folds, and a call of `eq` would not.
case!(derived_comparisons_are_compiled => "true", {
    assert_constant(Value::Integer(input()) == Value::Nil);
    assert_constant(&Shape::Circle(input()) != &Shape::Point);
    assert_constant(Pair(1, input::<i64>()) == Pair(2, 2));
    assert_constant("text" == "other");
    see(true);
});

/// Equal to any other of the same parity.
#[derive(Clone, Copy, Lift)]
struct Parity(i64);

impl PartialEq for Parity {
    fn eq(&self, other: &Parity) -> bool {
        (self.0 ^ other.0) & 1 == 0
    }
}

impl PartialEq<i64> for Parity {
    fn eq(&self, other: &i64) -> bool {
        *self == Parity(*other)
    }
}

// #[derive(PartialEq)]
#[derive(Clone, Copy, /* PartialEq, */ Lift)]
enum Sign {
    Minus,
    Zero,
    Plus,
}

impl PartialEq for Sign {
    fn eq(&self, other: &Sign) -> bool {
        matches!(self, Sign::Zero) || *self as u8 == *other as u8
    }

    /// Not the opposite of `eq`, which Rust allows.
    fn ne(&self, other: &Sign) -> bool {
        matches!(other, Sign::Plus)
    }
}

#[derive(Clone, Copy, Lift, PartialEq)]
struct Wrapped(Parity, u8);

rust_case!(written_by_hand, {
    let (a, b) = (Parity(input()), Parity(input()));
    see([
        a == b,
        a != b,
        a == 3,
        &a == &b,
        Some(a) == Some(b),
        Wrapped(a, 1) == Wrapped(b, 1),
    ]);
    let signs = [Sign::Minus, Sign::Zero, Sign::Plus];
    let (c, d) = (signs[below(3)], signs[below(3)]);
    see([
        c == d,
        c != d,
        signs[1..].contains(&c),
        [a, a].starts_with(&[b]),
    ]);
});

rust_case!(slices_and_strings, {
    let bytes = [below(2) as u8, below(2) as u8, below(2) as u8];
    let (a, b) = (&bytes[below(4)..], &bytes[..below(4)]);
    see([a == b, a != b, a == b"\x01\x00", a == [1]]);
    let text = ["if", "else"][below(2)];
    see([text == "if", opaque(text) != "else"]);
    let floats = [float()];
    see(&floats[..] == &floats[..]);
});

rust_case!(addresses, {
    let object = opaque(Gc::new([1_i64, 1]));
    let (a, b) = (&object[below(2)], &object[below(2)]);
    see([
        a == b,
        ptr::eq(a, b),
        std::ptr::eq(&object[0], a),
        ptr::eq(a, ptr::null()),
    ]);
    let (c, d) = (&object[..below(3)], &object[below(2)..]);
    see([
        core::ptr::eq(c, d),
        ptr::addr_eq(c, d),
        ptr::from_ref(a) == b,
    ]);
});
