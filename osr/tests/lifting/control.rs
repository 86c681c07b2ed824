//! Branches, loops, patterns and the order of evaluation.

use crate::harness::{below, input, opaque, see, step};
use perigord::{Array, Lift, lift};

#[derive(Clone, Copy, Debug, Lift, PartialEq)]
#[repr(u8)]
enum Shape {
    Empty,
    Circle(f64),
    Block { width: u8, height: i32 },
    Nested(Option<u16>, bool),
}

#[derive(Clone, Copy, Debug, Lift, PartialEq)]
struct Point {
    x: i8,
    y: i64,
}

#[lift]
fn shape() -> Shape {
    match below(4) {
        0 => Shape::Empty,
        1 => Shape::Circle(input()),
        2 => Shape::Block {
            height: input(),
            width: input(),
        },
        _ => Shape::Nested(input::<bool>().then(|| input()), input()),
    }
}

case!(operands_run_in_order => "1 2 3 7 4 5 Point { x: 5, y: 4 } 6 7 (6, 7) 8 [8, 8] 9 11 (1, 2)", {
    see(step(1) + step(2) * step(3));
    see(Point { y: step(4), x: step(5) as i8 });
    see((step(6), step(7)));
    see([step(8); 2]);
    let mut a = input::<i64>();
    see(a + { a = 8; a });
    a += { a = 10; 1 };
    see(a);
    a = 1;
    see((a, { a += 1; a }));
});

case!(conditions_short_circuit, {
    let (a, b, c) = (input::<bool>(), input::<bool>(), input::<bool>());
    see(a && step(1) > 0 || !(b || step(2) < 0) && c);
    if !(a && step(3) > 0) || b && step(4) < 0 {
        see(5);
    } else if let Shape::Nested(Some(n), true) = shape()
        && n > 2
        && let Some(m) = n.checked_mul(n)
    {
        see(m);
    } else {
        see(6);
    }
    let chosen;
    if c {
        chosen = 1.5;
    } else {
        chosen = input();
    }
    let Shape::Block { width, .. } = shape() else {
        return see(chosen);
    };
    see(width);
});

case!(ranges, {
    let low = input::<i8>();
    let high = low.saturating_add(below(5) as i8 - 1);
    for i in low..high {
        see(i);
    }
    for i in low..=high {
        see(i);
    }
    for i in (low..high).rev() {
        see(i);
    }
    for (count, i) in (low..=high).rev().enumerate() {
        see((count, i));
    }
    let mut top = input::<u64>();
    for mut i in top.saturating_sub(2)..=top {
        see(i);
        top = 0;
        i = 0;
    }
});

case!(sequences, {
    let array = [input::<u8>(), input(), input()];
    let slice = &array[below(4)..];
    for item in array {
        see(item);
    }
    for &item in &array {
        see(item);
    }
    for item in slice {
        see(item);
    }
    for (index, item) in slice.iter().rev().copied().enumerate() {
        see((index, item));
    }
    for (a, b) in opaque(Array::filled((), 2, (array[0], 0.5)))
        .iter()
        .cloned()
    {
        see((a, b));
    }
    #[explode]
    for item in [1, 2, 3] {
        if item == array[1] {
            break;
        }
        see(item);
    }
});

case!(jumps, {
    let (skip, stop) = (below(4), below(12));
    let mut total = 0;
    'rows: for row in 0..4 {
        let mut column = 0;
        while column < 3 {
            column += 1;
            if column == skip {
                continue;
            }
            if row == skip {
                continue 'rows;
            }
            total += 1;
            if total == stop {
                break 'rows;
            }
        }
        see(total);
    }
    let found = 'search: {
        let mut left = Some(total);
        while let Some(rest) = left {
            if rest == skip {
                break 'search rest * 100;
            }
            left = rest.checked_sub(2);
        }
        loop {
            total += 5;
            if total > 20 {
                break total;
            }
        }
    };
    see(found);
});

#[lift]
fn halve(number: i64) -> Result<i64, u8> {
    if number % 2 == 0 {
        Ok(number / 2)
    } else {
        Err(number as u8)
    }
}

#[lift]
fn quarter(number: i64) -> Result<(i64, f64), u8> {
    Ok((halve(halve(number)?)?, 0.25))
}

case!(question_marks, {
    see(quarter(input()));
    let sum = |a: u8, b: u8| Some(a.checked_add(b)?.checked_mul(2)? as f64);
    see(sum(input(), input()));
});

const ORIGIN: Point = Point { x: 0, y: 0 };
const UNIT: Shape = Shape::Circle(1.0);
const PAIR: [u8; 2] = [0, 1];
const LIMIT: i32 = 4;

#[lift]
fn classify(shape: &Shape) -> i64 {
    match shape {
        Shape::Empty => 0,
        &UNIT => 1,
        Shape::Circle(radius @ (..0.0 | 2.5..=4.0)) => *radius as i64,
        Shape::Block { width: 0, .. } | Shape::Block { height: LIMIT, .. } => 2,
        &Shape::Block { width, ref height } if *height < 0 => width as i64,
        Shape::Nested(Some(0..3), ..) => 3,
        Shape::Nested(.., true) => 4,
        Shape::Nested(None, _) => 5,
        _ => 6,
    }
}

case!(patterns, {
    let shape = shape();
    see((classify(&shape), classify(opaque(&shape))));
    see(matches!(shape, UNIT | Shape::Empty));
    see(matches!(shape, Shape::Circle(radius) if radius > 1.0));
    let point = Point {
        x: input(),
        y: input(),
    };
    see(match point {
        ORIGIN => 0,
        Point { x: -1, y } | Point { x: i8::MIN, y } => y,
        whole @ Point { x: 1.., .. } => whole.y + 1,
        Point { x, .. } => x as i64,
    });
    let (first, .., last) = (point.x, 1, 2, point.y);
    see((first, last));
    see(match (input::<u8>() as char, input::<bool>()) {
        ('\0', true) => 0,
        ('\u{1}'..='\u{7f}', false) => 1,
        _ => 2,
    });
});

case!(slice_patterns, {
    let array = [input::<u8>(), input(), input(), input()];
    match &array[..below(5)] {
        [] => see(0),
        [only] => see(only),
        [0, rest @ ..] => see(rest),
        &[first, ref middle @ .., last] if first < last => see((first, middle, last)),
        [.., 1 | 2, last] => see(last),
        _ => see(1),
    }
    let [head, tail @ ..] = array;
    let [.., end] = &tail;
    see((head, tail, end));
    see((
        matches!([head, *end], PAIR),
        matches!(*opaque(&[*end, head]), PAIR),
    ));
});

case!(assertions, {
    let (a, b) = (below(6), below(6));
    debug_assert!(a < 6, "{a}");
    assert!(a != 0);
    assert_ne!(a, 1, "a is {a}");
    see(a);
    match b {
        0 => unreachable!(),
        1 => panic!("b is {b}"),
        2 => assert_eq!(a, b),
        _ => see(b),
    }
    see(a + b);
});
