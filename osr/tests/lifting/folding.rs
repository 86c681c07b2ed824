//! What is constant in compiled code. Each `assert_constant` fails the compilation if it is not.

use crate::harness::{Host, see};
use perigord::{Array, Gc, Lift, Trace, assert_constant, boundary, language, lift};

pub struct Builtin {
    name: &'static str,
    arity: usize,
    weights: &'static [i64],
    limit: Option<u8>,
    next: Option<&'static Builtin>,
}

static LENGTH: Builtin = Builtin {
    name: "length",
    arity: 1,
    weights: &[3, 4],
    limit: Some(9),
    next: None,
};

static CLOCK: Builtin = Builtin {
    name: "clock",
    arity: 0,
    weights: &[],
    limit: None,
    next: Some(&LENGTH),
};

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
pub enum Callable {
    Nothing,
    Builtin(#[trace(skip)] &'static Builtin),
    Object(Gc<i64>),
}

/// A part of the language's instance.
#[derive(Trace)]
pub struct Library {
    #[trace(skip)]
    builtin: &'static Builtin,
    value: Callable,
    values: Gc<Array<Callable>>,
    state: perigord::State<Callable>,
    #[trace(skip)]
    names: Vec<String>,
}

impl Default for Library {
    fn default() -> Library {
        let value = Callable::Builtin(&LENGTH);
        Library {
            builtin: &CLOCK,
            value,
            values: Array::from_slice(
                (),
                &[Callable::Nothing, Callable::Object(Gc::new(1)), value],
            ),
            state: perigord::State::new(value),
            names: vec!["first".into()],
        }
    }
}

#[lift]
fn constant<T: Lift + Copy>(value: T) -> T {
    assert_constant(value);
    value
}

#[lift]
fn fields(builtin: &Builtin) -> (usize, u8, i64, Option<u8>) {
    let (initial, weight) = (builtin.name.as_bytes()[0], builtin.weights[1]);
    constant((builtin.arity, initial, weight, builtin.limit))
}

#[lift]
fn fields_of(value: Callable) -> Option<(usize, u8, i64, Option<u8>)> {
    match value {
        Callable::Builtin(builtin) => Some(fields(builtin)),
        _ => None,
    }
}

#[boundary(pure)]
fn look_up(length: usize) -> Option<Callable> {
    (length == LENGTH.name.len()).then_some(Callable::Builtin(&LENGTH))
}

case!(fields_behind_a_static => "(1, 108, 4, Some(9)) (1, 108, 4, Some(9)) 0 5", {
    let library = &language::<Host>().library;
    see(fields(&LENGTH));
    see(fields(library.builtin.next.unwrap()));
    see(constant(CLOCK.arity));
    see(constant(library.names[0].len()));
});

case!(fields_behind_a_static_in_a_guest_value => "[true, true, true, true, true]", {
    const VALUE: Callable = Callable::Builtin(&LENGTH);
    let (library, expected) = (&language::<Host>().library, Some((1, 108, 4, Some(9))));
    see([
        fields_of(library.value) == expected,
        fields_of(library.values[2]) == expected,
        fields_of(library.state.get()) == expected,
        fields_of(look_up(6).unwrap()) == expected,
        fields_of(VALUE) == expected,
    ]);
});
