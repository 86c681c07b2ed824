//! Each operation against its definition, on edge values, with each form of operand.

use super::bench::{Event, free_all, install, install_with, options, payload, run, with_machine};
use super::sketch::{FLOAT, INT, POINTER, Sketch, overflow_test};
use perigord::lifted::{Binary, Binary::*, Kind, Unary, Width};
use perigord_backend::{Entry, Options};
use perigord_pe::graph::Value;
use perigord_pe::stamp::Stamp;

#[rustfmt::skip]
pub const INTEGERS: [i64; 26] = [
    0, 1, -1, 2, 3, 5, 9, 63, 64, 127, 128, -128, -129, 255, 0xffff, 0x7fff_ffff, 0x8000_0000,
    -0x8000_0000, -0x8000_0001, 0xffff_fff0, 0xffff_ffff, 1 << 32, 0x1234_5678_9abc_def0,
    i64::MAX, i64::MIN, i64::MIN + 1,
];

#[rustfmt::skip]
pub const FLOATS: [f64; 14] = [
    0.0, -0.0, 1.0, -1.5, 0.5, 2.5, 5e-324, 9007199254740993.0, 9.223372036854776e18,
    -9.223372036854776e18, f64::MAX, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

pub const WIDTHS: [Width; 7] = [
    Width::U8,
    Width::I8,
    Width::U16,
    Width::I16,
    Width::U32,
    Width::I32,
    Width::Word,
];
pub const TOTAL: [Binary; 11] = [
    Add, Sub, Mul, MulHigh, UMulHigh, And, Or, Xor, Shl, Shr, Sar,
];
pub const DIVISIONS: [Binary; 4] = [Div, Rem, UDiv, URem];
pub const TESTS: [Binary; 9] = [
    Eq,
    Ne,
    Lt,
    Le,
    ULt,
    ULe,
    AddOverflows,
    SubOverflows,
    MulOverflows,
];
pub const FLOAT_ARITHMETIC: [Binary; 4] = [FAdd, FSub, FMul, FDiv];
pub const FLOAT_TESTS: [Binary; 4] = [FEq, FNe, FLt, FLe];
pub const FLOAT_UNARY: [Unary; 6] = [
    Unary::FNeg,
    Unary::FAbs,
    Unary::FSqrt,
    Unary::FFloor,
    Unary::FCeil,
    Unary::FTrunc,
];

/// Where an operand comes from.
#[derive(Clone, Copy, Debug)]
enum Form {
    Register,
    /// In a register, and known to fit 32 bits.
    Half,
    Memory(Width),
    Constant(u64),
}

impl Form {
    fn admits(self, word: u64) -> bool {
        match self {
            Form::Register => true,
            Form::Half => Width::U32.extend(word) == word,
            Form::Memory(width) => width.extend(word) == word,
            Form::Constant(bits) => bits == word,
        }
    }

    fn stamp(self) -> Stamp {
        if let Form::Half = self {
            Stamp::of_width(Width::U32)
        } else {
            INT
        }
    }

    fn build(
        self,
        sketch: &mut Sketch,
        argument: Value,
        (base, offset): (Value, i32),
        float: bool,
    ) -> Value {
        let word = match self {
            Form::Register | Form::Half => argument,
            Form::Memory(width) => sketch.load(base, offset, width),
            Form::Constant(bits) => {
                return sketch.constant(bits, if float { Kind::Float } else { Kind::Int });
            }
        };
        if float {
            sketch.unary(Unary::BitsToFloat, word)
        } else {
            word
        }
    }
}

/// What is done with the result.
#[derive(Clone, Copy, Debug, PartialEq)]
enum User {
    Return,
    Branch,
    Select,
    Guard(bool),
}

fn words(float: bool) -> Vec<u64> {
    if float {
        FLOATS.map(f64::to_bits).to_vec()
    } else {
        INTEGERS.map(|integer| integer as u64).to_vec()
    }
}

fn forms(float: bool) -> Vec<[Form; 2]> {
    let word = Form::Memory(Width::Word);
    let mut forms = vec![
        [Form::Register; 2],
        [Form::Register, word],
        [word, Form::Register],
        [word; 2],
    ];
    for constant in words(float).into_iter().map(Form::Constant) {
        forms.extend([[Form::Register, constant], [constant, Form::Register]]);
    }
    if !float {
        forms.extend([
            [Form::Half; 2],
            [Form::Half, Form::Memory(Width::U32)],
            [Form::Memory(Width::U32), Form::Half],
        ]);
    }
    forms
}

fn same(float: bool, one: u64, other: u64) -> bool {
    one == other || (float && f64::from_bits(one).is_nan() && f64::from_bits(other).is_nan())
}

fn finish(sketch: &mut Sketch, result: Value, user: User) {
    let (one, zero) = (sketch.int(1), sketch.int(0));
    match user {
        User::Return => sketch.give(result),
        User::Branch => {
            let otherwise = sketch.branch(result, 0.5);
            sketch.give(one);
            sketch.block = otherwise;
            sketch.give(zero);
        }
        User::Select => {
            let chosen = sketch.select(result, one, zero);
            sketch.give(chosen);
        }
        User::Guard(expected) => {
            sketch.guard(result, expected, &[result]);
            sketch.give(if expected { one } else { zero });
        }
    }
}

fn check(op: Binary, forms: [Form; 2], user: User, baseline: bool) {
    let float = FLOAT_ARITHMETIC.contains(&op) || FLOAT_TESTS.contains(&op);
    let (mut sketch, [left, right, memory]) =
        Sketch::new([forms[0].stamp(), forms[1].stamp(), POINTER]);
    let left = forms[0].build(&mut sketch, left, (memory, 0), float);
    let right = forms[1].build(&mut sketch, right, (memory, 8), float);
    let result = sketch.binary(op, left, right);
    finish(&mut sketch, result, user);
    let entry = install_with(
        &sketch.graph,
        &Options {
            baseline,
            check: false,
            ..options(Entry::Loop)
        },
    );

    let [lefts, rights] = forms.map(|form| {
        words(float)
            .into_iter()
            .filter(|&word| form.admits(word))
            .collect::<Vec<_>>()
    });
    for pair in lefts
        .iter()
        .flat_map(|&left| rights.iter().map(move |&right| [left, right]))
    {
        let Some(expected) = op.evaluate(pair[0], pair[1]) else {
            continue;
        };
        let actual = match run(entry, &[pair[0], pair[1], pair.as_ptr() as u64]) {
            (_, ref events) if let [Event::Exit(values)] = &events[..] => values[0],
            ([_, payload], _) => payload,
        };
        assert!(
            same(float, actual, expected),
            "{op:?} of {pair:x?} as {forms:?} for {user:?} gave {actual:#x}"
        );
    }
    free_all();
}

#[test]
fn integer_arithmetic_matches_its_definition() {
    with_machine(|| {
        for op in TOTAL.into_iter().chain(DIVISIONS) {
            for forms in forms(false) {
                check(op, forms, User::Return, false);
                if matches!(op, Shl | Shr | Sar) {
                    check(op, forms, User::Return, true);
                }
            }
        }
    });
}

#[test]
fn float_arithmetic_matches_its_definition_with_and_without_avx() {
    with_machine(|| {
        for (op, baseline) in FLOAT_ARITHMETIC
            .into_iter()
            .flat_map(|op| [(op, false), (op, true)])
        {
            forms(true)
                .into_iter()
                .for_each(|forms| check(op, forms, User::Return, baseline));
        }
    });
}

#[test]
fn tests_match_their_definition_for_every_user() {
    with_machine(|| {
        for user in [
            User::Return,
            User::Branch,
            User::Select,
            User::Guard(true),
            User::Guard(false),
        ] {
            for (ops, float) in [(&TESTS[..], false), (&FLOAT_TESTS[..], true)] {
                for &op in ops {
                    forms(float)
                        .into_iter()
                        .for_each(|forms| check(op, forms, user, false));
                }
            }
        }
    });
}

#[test]
fn memory_of_each_width_compares_with_constants() {
    with_machine(|| {
        for op in [Eq, Lt, ULe] {
            for (width, bits) in WIDTHS
                .into_iter()
                .flat_map(|width| words(false).into_iter().map(move |bits| (width, bits)))
            {
                check(
                    op,
                    [Form::Memory(width), Form::Constant(bits)],
                    User::Branch,
                    false,
                );
                check(
                    op,
                    [Form::Constant(bits), Form::Memory(width)],
                    User::Branch,
                    false,
                );
            }
        }
    });
}

#[test]
fn unary_operations_match_their_definition() {
    let from_integers = WIDTHS
        .map(Unary::Extend)
        .into_iter()
        .chain([Unary::IntToFloat, Unary::BitsToFloat]);
    let from_floats = FLOAT_UNARY
        .into_iter()
        .chain([Unary::FloatToInt, Unary::FloatToBits]);
    with_machine(|| {
        for (op, float) in from_integers
            .map(|op| (op, false))
            .chain(from_floats.map(|op| (op, true)))
        {
            let (mut sketch, [word]) = Sketch::new([INT]);
            let operand = Form::Register.build(&mut sketch, word, (word, 0), float);
            let result = sketch.unary(op, operand);
            let gives_float = sketch.stamp(result).kind == FLOAT.kind;
            sketch.give(result);
            let entry = install(&sketch.graph);
            for word in words(float) {
                assert!(
                    same(gives_float, payload(entry, &[word]), op.evaluate(word)),
                    "{op:?} of {word:#x}"
                );
            }
        }
    });
}

#[test]
fn an_overflow_exit_sees_the_operands_as_they_were() {
    with_machine(|| {
        for (op, same_operand) in [Add, Sub, Mul]
            .into_iter()
            .flat_map(|op| [(op, false), (op, true)])
        {
            let (mut sketch, [left, other]) = Sketch::new([INT, INT]);
            let right = if same_operand { left } else { other };
            let result = sketch.checked(op, left, right, &[left, right]);
            sketch.give(result);
            let entry = install(&sketch.graph);
            for (left, other) in words(false)
                .into_iter()
                .flat_map(|left| words(false).into_iter().map(move |other| (left, other)))
            {
                let right = if same_operand { left } else { other };
                match overflow_test(op).evaluate(left, right) {
                    Some(1) => assert_eq!(
                        run(entry, &[left, other]).1,
                        [Event::Exit(vec![left, right])]
                    ),
                    _ => assert_eq!(
                        Some(payload(entry, &[left, other])),
                        op.evaluate(left, right)
                    ),
                }
            }
        }
    });
}

#[test]
fn stores_write_their_width_and_no_more() {
    with_machine(|| {
        for (width, bits) in WIDTHS
            .into_iter()
            .flat_map(|width| words(false).into_iter().map(move |bits| (width, bits)))
        {
            let (mut sketch, [memory, word]) = Sketch::new([POINTER, INT]);
            let constant = sketch.int(bits as i64);
            sketch.store(memory, 0, width, word);
            sketch.store(memory, 8, width, constant);
            sketch.give(word);
            let mut memory = [0xaa_u8; 16];
            payload(install(&sketch.graph), &[memory.as_mut_ptr() as u64, bits]);
            let mut expected = [0xaa; 8];
            let length = width.bytes() as usize;
            expected[..length].copy_from_slice(&bits.to_le_bytes()[..length]);
            assert_eq!(
                memory[..],
                [expected, expected].concat(),
                "{width:?} of {bits:#x}"
            );
        }
    });
}
