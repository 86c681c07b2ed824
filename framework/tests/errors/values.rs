//! A variant that does not fit in a guest value is an error there, without any use of the type.

use perigord::{Float, Gc, GuestValue, Lift, Trace};

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
enum Value {
    Nil,
    Integer(i64),
    Number(f64),
    Float(Float),
    Boolean(bool),
    Maybe(Option<Gc<i64>>),
}

/// This is not traced, so it is no guest value.
#[derive(Clone, Copy, Lift)]
#[repr(u64)]
enum Other {
    Nothing,
    Number(f64),
}

/// This is an error only where it is used as a guest value.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
enum Crowded {
    Nil,
    Pair(i64, i64),
}

fn is_guest_value<V: GuestValue>() {}

fn main() {
    is_guest_value::<Crowded>();
}
