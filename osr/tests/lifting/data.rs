//! Values in memory: what a twin stores, native code must read back, and the reverse.

use crate::harness::{Object, Value, below, input, object, opaque, see};
use perigord::{Gc, Lift, Stored, Trace, Var, boundary, coerce, lift};
use std::fmt::Debug;
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, Lift, PartialEq, Trace)]
enum Sign {
    Minus = -1,
    Plus = 200,
}

#[derive(Clone, Copy, Debug, Lift, Trace)]
enum Only {
    One = 5,
}

#[derive(Clone, Copy, Debug, Lift, Trace)]
#[repr(u16)]
enum Mixed {
    Nothing,
    Small(u8),
    Padded(u8, f64, i16),
    Object { number: Object },
}

#[derive(Clone, Copy, Debug, Lift, Trace)]
struct Padded {
    small: i8,
    large: u64,
    middle: (u16, f64),
}

#[derive(Clone, Copy, Debug, Lift)]
struct Generic<'a, T>(&'a T, Option<T>, PhantomData<T>);

#[boundary]
fn read_natively<T: Stored + Debug>(cell: &Var<T>) {
    see(cell.get());
}

#[boundary]
fn store_natively<T: Stored + Trace + 'static>(value: T) -> Gc<Var<T>> {
    Gc::new(Var::new(value))
}

#[lift]
fn round_trip<T: Stored + Debug + Trace + 'static>(value: T, other: T) {
    let cell = store_natively(value);
    see(cell.replace(other));
    read_natively(&cell);
    read_natively(&Gc::new(Var::new(value)));
    see(&value);
}

/// Both `T` and `Option<T>`.
#[lift]
fn round_trips<T: Stored + Debug + Trace + 'static>(mut make: impl FnMut() -> T) {
    let (value, other) = (make(), make());
    round_trip(value, other);
    round_trip(
        input::<bool>().then_some(value),
        input::<bool>().then_some(other),
    );
}

case!(scalars, {
    round_trips(|| input::<i8>());
    round_trips(|| input::<u16>());
    round_trips(|| input::<i32>());
    round_trips(|| input::<u64>());
    round_trips(|| input::<f64>());
    round_trips(|| input::<bool>());
    round_trips(|| input::<u8>() as char);
    round_trips(|| ());
});

case!(enums, {
    round_trips(|| if input() { Sign::Minus } else { Sign::Plus });
    round_trips(|| Only::One);
    round_trips(|| match below(4) {
        0 => Mixed::Nothing,
        1 => Mixed::Small(input()),
        2 => Mixed::Padded(input(), input(), input()),
        _ => Mixed::Object { number: object() },
    });
    round_trips(|| match below(3) {
        0 => Value::Nil,
        1 => Value::Integer(input()),
        _ => Value::Boxed(object()),
    });
    let sign = opaque(if input() { Sign::Minus } else { Sign::Plus });
    see((
        sign as u8,
        sign as i64,
        sign == Sign::Plus,
        opaque(Only::One) as u8,
    ));
});

case!(aggregates, {
    round_trips(|| Padded {
        small: input(),
        large: input(),
        middle: (input(), input()),
    });
    round_trips(|| [input::<i16>(), input(), input()]);
    round_trips(|| object());
});

case!(options_that_use_a_niche_inside, {
    round_trips(|| (input::<u32>(), object()));
    round_trips(|| (input::<u32>(), input::<u8>(), input::<bool>()));
    round_trips(|| input::<bool>().then(|| input::<u8>()));
    round_trips(|| input::<bool>().then(|| object()));
    round_trips(|| (input::<i64>(), Value::Integer(input())));
});

case!(updates, {
    let mut padded = Padded {
        small: input(),
        large: input(),
        middle: (input(), input()),
    };
    let before = padded;
    padded.middle.1 *= 2.0;
    padded.small = padded.middle.0 as i8;
    see((before, Padded { large: 1, ..padded }));
    let generic = Generic(&padded.large, Some(3), PhantomData);
    see((opaque(generic), *generic.0));
});

#[lift]
trait Area {
    fn area(&self) -> i64;
}

#[lift]
impl Area for i64 {
    fn area(&self) -> i64 {
        *self * *self
    }
}

#[derive(Trace)]
struct Holder {
    boxed: Box<(u8, i64)>,
    list: Box<[u16]>,
    text: Option<String>,
    child: Var<Option<Gc<dyn Shaped>>>,
    next: Option<Gc<Holder>>,
}

#[lift]
trait Shaped: Area + Trace {}

#[lift]
impl Shaped for i64 {}

#[boundary]
fn holder(number: i64) -> Gc<Holder> {
    let odd = number & 1 == 1;
    Gc::new(Holder {
        boxed: Box::new((1, number)),
        list: Box::new([4, 5, 6]),
        text: odd.then(|| number.to_string()),
        child: Var::new(odd.then(|| coerce!(Gc::new(number) => dyn Shaped))),
        next: odd.then(|| holder(number ^ 1)),
    })
}

case!(places_behind_pointers, {
    let holder = holder(input());
    see((holder.boxed.1, holder.boxed.1.area(), *holder.boxed));
    see((
        holder.list[below(3)],
        holder.list.len(),
        holder.text.is_some(),
    ));
    if let Some(text) = &holder.text {
        see(text);
    }
    let child = holder.child.get();
    see(child.map(|child| child.area()));
    if let Some(next) = &holder.next {
        next.child.set(child);
        holder.child.set(None);
        see(next.child.get().map(|child| child.area() + next.boxed.1));
    }
    see(holder.child.get().is_none());
});

static TABLE: [(u8, i32); 3] = [(1, -1), (2, -2), (3, -3)];
const NAMES: [&str; 2] = ["zero", "one"];
const SQUARE: &dyn Area = &7_i64;

case!(constants => "(-2, \"zero\") (49, 3, 8) [98, 99] true", {
    const TWO: usize = 2;
    see((TABLE[below(3)].1, NAMES[below(TWO)]));
    see((SQUARE.area(), TABLE.len(), const { size_of::<i64>() }));
    see(&b"abc"[1..]);
    see(&TABLE as *const _ == opaque(&TABLE) as *const [(u8, i32); 3]);
});
