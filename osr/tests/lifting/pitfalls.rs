//! The ways in which a twin could come to differ from Rust, as far as they compile. Each expected
//! result is plain Rust's. Those that are compile errors are in the framework's `tests/errors`.

use crate::harness::{Host, Value, below, input, object, opaque, see, step};
use perigord::{Gc, Lift, Trace, Var, boundary, language, lift};
use std::cell::Cell;

// Callees are resolved by rustc, and never by name.

#[derive(Lift)]
struct Rank;

mod first {
    #[perigord::lift]
    pub trait Cost {
        fn cost(&self) -> i64 {
            1
        }
    }

    #[perigord::lift]
    pub fn scale(number: i64) -> i64 {
        number * 10
    }
}

mod second {
    #[perigord::lift]
    pub trait Cost {
        fn cost(&self) -> i64 {
            2
        }
    }

    #[perigord::lift]
    pub fn scale(number: i64) -> i64 {
        number * 100
    }
}

#[lift]
impl first::Cost for Rank {}

#[lift]
impl second::Cost for Rank {}

#[lift]
fn size<T: ?Sized>(_: &T) -> usize {
    const { size_of::<&T>() }
}

case!(callees_with_one_name => "(1, 2) (100, 10) (16, 8)", {
    use second::scale;
    use first::scale as renamed;
    see((first_cost(&Rank), second_cost(&Rank)));
    see((scale(1), renamed(1)));
    see((size::<[i64]>(&[1, 2]), size(&[1, 2])));
});

#[lift]
fn first_cost(rank: &Rank) -> i64 {
    use first::Cost;
    rank.cost()
}

#[lift]
fn second_cost(rank: &Rank) -> i64 {
    use second::Cost;
    rank.cost()
}

// Memory that is reached in two ways.

#[derive(Lift, Trace)]
struct Pair {
    x: Var<i64>,
    y: Var<i64>,
    plain: Cell<i64>,
}

#[lift]
fn pair() -> Gc<Pair> {
    Gc::new(Pair {
        x: Var::new(10),
        y: Var::new(10),
        plain: Cell::new(0),
    })
}

#[boundary]
fn plain_of(pair: &Pair) -> &Cell<i64> {
    &pair.plain
}

case!(a_pointer_that_changes_in_a_loop => "30 31", {
    let pair = pair();
    pair.x.set(20);
    pair.y.set(30);
    let mut best = &pair.x;
    for _ in 0..below(3) {
        if pair.y.get() > best.get() {
            best = &pair.y;
        }
    }
    see(best.get());
    best.set(31);
    see(pair.y.get());
});

case!(a_pointer_that_escapes => "5 6", {
    let pair = pair();
    let alias = plain_of(&pair);
    pair.plain.set(5);
    see(alias.get());
    alias.set(6);
    see(pair.plain.get());
});

// Folding.

case!(a_tag_and_its_payload_change_together => "1", {
    let mut value = Value::Nil;
    for round in 0..below(4) {
        value = if round == 2 { Value::Boxed(object()) } else { Value::Integer(8) };
    }
    see(if let Value::Boxed(number) = value { *number.0 } else { 1 });
});

#[boundary]
fn set_natively(settings: &Host, value: i64) {
    settings.state.set(value);
    settings.stable.set(value);
}

case!(folded_cells_that_change, {
    let settings = language::<Host>();
    see((settings.state.get(), settings.stable.get()));
    match input::<u8>() {
        5 => set_natively(&settings, input()),
        6 => settings.state.set(input()),
        7 => settings.stable.set(input()),
        _ => {}
    }
    see((settings.state.get(), settings.stable.get()));
});

case!(a_write_before_a_panic_is_kept, {
    let host = language::<Host>();
    let cell = &host.plain;
    let divisor = input::<i64>();
    see(cell.get());
    cell.set(7);
    cell.set(10 / divisor);
});

// Writes and locals that come from macros.

macro_rules! written_by_a_macro {
    ($local:ident, $place:expr, $operand:expr) => {
        case!(macro_fragments => "(7, 1) 9", {
            let mut $local = (input::<i64>(), 0);
            let mut other = 0;
            $place += 5;
            $place = $place + 1;
            other += 1;
            see(($place, other));
            see($operand * 3);
        });
    };
}

written_by_a_macro!(local, local.0, 1 + 2);

case!(shadowed_locals => "2 11 1", {
    let number = input::<i64>();
    {
        let mut number = number + 1;
        see(number);
        let add = |number: i64| number + 9;
        number = add(number);
        see(number);
    }
    see(number);
});

// Desugaring.

case!(a_guard_is_tried_for_each_alternative => "2 9 9", {
    see(match (input::<i64>() + 1, 9) {
        (x, _) | (_, x) if step(x) > 5 => x,
        _ => 0,
    });
});

case!(a_loop_copies_its_array => "6", {
    let mut array = [input::<i64>(), 2, 3];
    let mut sum = 0;
    for item in array {
        array = [100; 3];
        sum += item;
    }
    see(sum);
});

case!(
    #[allow(overflowing_literals)]
    literals_take_their_type_from_a_cast => "(4294967295, 255, -1)",
    { see(((0xFFFF_FFFF) as i64, !0 as u8, 0xFF as i8)) }
);

case!(an_assertion_takes_part_in_inference => "4294967296", {
    let mut count = 1;
    debug_assert!(count != 0_u64);
    count <<= 32;
    see(count);
});

#[lift]
impl Direction {
    const FAVOURITE: (Direction, i64) = (Direction::Up, 11);

    fn promoted_receiver() -> Option<&'static (Direction, i64)> {
        Some(Direction::FAVOURITE).as_ref()
    }
}

#[lift]
fn promoted(choice: usize) -> &'static [&'static i64] {
    const CHOICES: [&[&i64]; 2] = [&[&1, &2], &[&3]];
    if choice < 2 {
        CHOICES[choice]
    } else {
        &[&4, &5]
    }
}

#[lift]
fn promoted_parts() -> (&'static i64, &'static i64, &'static Option<&'static u8>) {
    const PAIR: Option<(i64, i64)> = Some((6, 7));
    const BOTH: (i64, i64) = (8, 9);
    match PAIR {
        Some((ref first, _)) => (first, &BOTH.1, &Some(&10)),
        None => unreachable!(),
    }
}

case!(borrowed_constants_outlive_their_function => "[3] [4, 5] (6, 9, Some(10)) Some((Up, 11))", {
    let (a, b, c) = (promoted(below(3)), promoted(below(3)), promoted_parts());
    let d = Direction::promoted_receiver();
    see(a);
    see(b);
    see(c);
    see(d);
});

// Variants are resolved by rustc, too.

#[derive(Clone, Copy, Debug, Lift, PartialEq)]
enum Direction {
    Up,
    Down,
}

case!(a_variant_under_another_name => "(true, false)", {
    use Direction::Down as Up;
    see((matches!(opaque(Direction::Down), Up), opaque(Direction::Up) == Up));
});

mod own_macros {
    use super::*;

    #[allow(unused_macros)]
    macro_rules! unreachable {
        () => {
            see(0)
        };
    }

    case!(a_macro_of_the_library_is_that_in_both_halves => "panic", {
        if input() {
            unreachable!();
        }
    });
}

// Overflow does not depend on the profile.

case!(overflow_wraps => "(1, -9223372036854775808, 18446744073709551615)", {
    let (one, least) = (input::<i64>(), opaque(i64::MIN));
    see((one << opaque(64), -least, input::<usize>() - 3));
});
