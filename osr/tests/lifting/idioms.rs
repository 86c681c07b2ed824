//! Everyday Rust that `#[lift]` rewrites, or that needs more than a type's description.

use crate::harness::{Host, Object, Value, below, input, object, opaque, see, step};
use perigord::{Array, Float, Gc, Lift, Unwind, catch, is_terminating, lift, throw};
use std::mem;

#[derive(Clone, Copy, Debug, Lift)]
struct Meters(i64);

#[derive(Clone, Copy, Debug, Lift, perigord::Trace)]
struct Point {
    x: i64,
    y: i64,
}

#[derive(Clone, Copy, Debug, Lift)]
#[repr(u8)]
enum Token {
    End,
    Number(i64),
    Pair(u8, u8),
    Name { length: u8 },
}

#[lift]
fn zero() -> i64 {
    step(0)
}

rust_case!(functions_as_closures, {
    let number = input::<bool>().then(input::<i64>);
    see((
        number.map(Value::Integer),
        number.map(Meters),
        number.map(Some),
        number.map(step),
    ));
    see((
        number.map_or(Token::End, Token::Number),
        number.and_then(i64::checked_neg),
    ));
    see([
        number.unwrap_or_else(zero),
        number.map_or_else(zero, i64::signum),
    ]);
    see((
        number.ok_or_else(zero).map_err(Meters),
        number.is_some_and(i64::is_positive),
    ));
    see(number.map(Meters).ok_or(3).unwrap_or_else(Meters));
    see(Some(input::<f64>()).map(Float::new).map(Float::get));
    let make = Token::Pair;
    see(make(input(), 2));
    see(Array::from_fn((), 2, Some).as_slice());
});

rust_case!(clones, {
    let (value, point) = (Value::Boxed(object()), Point { x: input(), y: 2 });
    see((
        value.clone(),
        opaque(&point).clone(),
        point.x.clone(),
        Some(1.5).clone(),
    ));
    let object = Gc::new(point);
    see((
        object.clone() == object,
        Gc::clone(&object).x,
        Point::clone(&object),
    ));
});

#[derive(Clone, Copy, Debug, Lift)]
struct Start(i64);

impl Default for Start {
    fn default() -> Start {
        Start(step(7))
    }
}

rust_case!(defaults_and_calls_through_traits, {
    let (mut number, start) = (input::<i64>(), input::<bool>().then_some(Start(1)));
    see((
        start.unwrap_or_default(),
        Start::default(),
        <Option<u8> as Default>::default(),
    ));
    let pair: (f64, Start) = (Default::default(), Clone::clone(&Start(number)));
    see((
        pair,
        <i64 as From<u8>>::from(input()),
        number.eq(&3),
        Some(number).ne(&None),
    ));
    see(start.map(move |Start(first)| first ^ number));
    see((mem::take(&mut number), number));
});

rust_case!(several_assignments_at_once, {
    let (mut a, mut b, mut point) = (input::<i64>(), input::<i64>(), Point { x: 0, y: 0 });
    (a, b) = (b, a);
    see((a, b));
    (point.x, _, (a, ..)) = (a, step(1), (step(2), 3, 4));
    [b, point.y] = [point.y, b];
    see((a, b, point));
    Point { x: a, y: b } = point;
    Meters(point.x) = Meters(b);
    _ = step(5);
    let (c, d);
    (c, d) = a.overflowing_add(b);
    see((a, b, c, d, point));
    mem::swap(&mut a, &mut point.y);
    see((std::mem::replace(&mut b, a), b, point));
    see((size_of::<Point>(), mem::align_of::<u16>()));
});

rust_case!(elements_of_local_arrays, {
    let mut stack = [0_i64; 4];
    stack[step(below(4) as i64) as usize] = step(1);
    stack[3] += 2;
    stack[step(below(4) as i64) as usize] -= step(3);
    let (i, j) = (below(4), below(4));
    (stack[i], stack[j]) = (stack[j], stack[i]);
    see(stack);
    let mut grid = [[Point { x: 0, y: 0 }; 2]; 2];
    grid[i % 2][j % 2].y = 7;
    let mut objects = [None; 2];
    for index in 0..below(4) {
        objects[index] = Some(object());
    }
    see((grid, objects));
});

/// Lifted code cannot hold these, but may look into them.
struct Table {
    name: String,
    rows: Vec<i64>,
    limit: Limit,
}

struct Limit(u8, Vec<u8>);

#[lift]
impl Table {
    fn describe(&self) -> (&str, usize, u8) {
        let Self {
            name,
            rows,
            limit: Limit(limit, _),
        } = self;
        (name.as_str(), rows.len(), *limit)
    }
}

#[lift]
fn tags(Limit(_, tags): &Limit) -> &[u8] {
    tags.as_slice()
}

#[perigord::boundary]
fn table() -> &'static Table {
    static TABLE: std::sync::LazyLock<Table> = std::sync::LazyLock::new(|| Table {
        name: "primes".into(),
        rows: vec![2, 3, 5],
        limit: Limit(9, vec![1]),
    });
    &TABLE
}

rust_case!(vectors_and_strings_in_fields, {
    let table = table();
    see((table.describe(), tags(&table.limit), table.name.len()));
    for row in &table.rows {
        see(row);
    }
    see((
        table.rows.iter().sum::<i64>(),
        table.rows.first(),
        &table.rows[1..],
    ));
    let &Table {
        limit: Limit(limit, ..),
        ref rows,
        ..
    } = table;
    see(match (&table.limit, input::<bool>()) {
        (Limit(9, tags), true) if let [tag] = &tags[..] => *tag,
        (Limit(0..9, _), _) => 0,
        (Limit(limit, _), _) => *limit,
    });
    see((limit, rows[below(4)]));
});

#[lift]
impl Meters {
    fn length(self, Meters(extra): Meters) -> i64 {
        let Self(count) = self;
        count ^ extra
    }
}

rust_case!(patterns_of_structs, {
    let length = Meters(input());
    let (Meters(mut count), Meters(ref same)) = (length, length);
    count ^= 1;
    see((count, same, length.length(Meters(3))));
    see(match opaque(&(length, Object(Gc::new(1)))) {
        (Meters(0), _) => 0,
        (Meters(small @ 1..5), Object(one)) => small + **one,
        (Meters(other), ..) => *other,
    });
    if let Some(Meters(count)) = Some(length) {
        see(Some(length).map(|Meters(again)| again == count));
    }
});

rust_case!(imported_variants, {
    use Token::{Number as Pair, Pair as Number, *};
    let token = match below(4) {
        0 => End,
        1 => Pair(input()),
        2 => Number(input(), 1),
        _ => Name { length: input() },
    };
    see(token);
    see(match opaque(token) {
        Number(first, ..) | Name { length: first } => first as i64,
        Pair(number) => number,
        End => -1,
    });
    see(matches!(&token, Pair(..)));
});

#[lift]
fn fail(value: Value) -> Result<i64, Unwind> {
    match value {
        Value::Integer(number) => Ok(number),
        other => Err(throw::<Host>(other)),
    }
}

/// `L::Error` may be any type, because the error is not looked at.
#[lift]
fn recovers<L: perigord::Language>() -> bool {
    match catch::<L>() {
        Ok(_) => catch::<L>().is_err(),
        Err(_) => false,
    }
}

rust_case!(errors_are_thrown_and_caught, {
    let value = if input() {
        Value::Boxed(object())
    } else {
        Value::Integer(input())
    };
    see(fail(value).map_err(|_| catch::<Host>()));
    see((
        fail(value).is_ok(),
        recovers::<Host>(),
        recovers::<Host>(),
        is_terminating(),
    ));
});

rust_case!(macros_that_panic, {
    see(match below(4) {
        0 => todo!(),
        1 => unimplemented!("not {}", "yet"),
        other => other,
    });
});
