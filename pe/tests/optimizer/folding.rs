//! Short chains of every scalar operation, on edge values, give the same words when folded.
//!
//! A chain is drawn together with its arguments. So it never faults, and it can have guards that hold,
//! which gives the optimiser facts to use.

use crate::machine;
use crate::stamps::{FLOAT_OPERATIONS, INTEGER_OPERATIONS, UNARY_OPERATIONS, word_or_float};
use perigord::lifted::{Binary, Kind, Unary};
use perigord_pe::{optimize::optimize, stamp::Stamp, text::parse, verify::verify};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::fmt::{Debug, Write};

const ARGUMENTS: usize = 2;

#[derive(Clone, Copy, Debug)]
enum Operand {
    Latest,
    Earlier(Index),
    Constant(u64),
    /// A constant at this distance from an earlier value.
    Near(Index, i64),
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
    Select(Binary, [Operand; 4]),
    Guard(Binary, Operand, Operand),
}

fn operand() -> impl Strategy<Value = Operand> {
    prop_oneof![
        3 => Just(Operand::Latest),
        3 => any::<Index>().prop_map(Operand::Earlier),
        2 => word_or_float().prop_map(Operand::Constant),
        1 => (any::<Index>(), -1..=1_i64).prop_map(|(index, step)| Operand::Near(index, step)),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let binary = [&INTEGER_OPERATIONS[..], &FLOAT_OPERATIONS].concat();
    let is_test = |op: &Binary| {
        let any = Stamp::any(Kind::Int);
        Stamp::binary(*op, any, any).is_bool()
    };
    let tests: Vec<_> = binary.iter().copied().filter(is_test).collect();
    let operands = || std::array::from_fn::<_, 4, _>(|_| operand());
    prop_oneof![
        2 => (select(&UNARY_OPERATIONS[..]), operand()).prop_map(|(op, a)| Step::Unary(op, a)),
        6 => (select(binary), operand(), operand()).prop_map(|(op, a, b)| Step::Binary(op, a, b)),
        1 => (select(tests.clone()), operands()).prop_map(|(op, all)| Step::Select(op, all)),
        2 => (select(tests), operand(), operand()).prop_map(|(op, a, b)| Step::Guard(op, a, b)),
    ]
}

/// `UMulHigh` is `umul_high`.
fn name(op: impl Debug) -> String {
    let mut name = String::new();
    let mut is_in_word = false;
    for letter in format!("{op:?}").chars() {
        name.extend((is_in_word && letter.is_uppercase()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
        is_in_word = letter.is_lowercase();
    }
    name
}

/// A value as the graph writes it, and its word in this run. Floats are held as their bits.
type Known = (String, u64);

struct Chain {
    text: String,
    names: usize,
    values: Vec<Known>,
}

impl Chain {
    fn get(&self, operand: Operand) -> Known {
        let constant = |word: u64| ((word as i64).to_string(), word);
        match operand {
            Operand::Latest => self.values[self.values.len() - 1].clone(),
            Operand::Earlier(index) => index.get(&self.values).clone(),
            Operand::Constant(word) => constant(word),
            Operand::Near(index, step) => {
                constant(index.get(&self.values).1.wrapping_add_signed(step))
            }
        }
    }

    fn define(&mut self, definition: String) -> String {
        self.names += 1;
        writeln!(self.text, "v{} = {definition}", self.names).unwrap();
        format!("v{}", self.names)
    }

    fn convert(&mut self, is_needed: bool, conversion: &str, value: String) -> String {
        match is_needed {
            true => self.define(format!("{conversion} {value}")),
            false => value,
        }
    }

    fn unary(&mut self, op: Unary, operand: Operand) -> Known {
        let (operand, word) = self.get(operand);
        let (name, takes_float) = match op {
            Unary::Extend(width) => (name(width), false),
            _ => (
                name(op),
                !matches!(op, Unary::IntToFloat | Unary::BitsToFloat),
            ),
        };
        let operand = self.convert(takes_float, "bits_to_float", operand);
        let result = self.define(format!("{name} {operand}"));
        let gives_float = Stamp::unary(op, Stamp::any(Kind::Int)).kind == Kind::Float;
        let result = self.convert(gives_float, "float_to_bits", result);
        (result, op.evaluate(word))
    }

    /// `None` if it would fault.
    fn binary(&mut self, op: Binary, left: Operand, right: Operand) -> Option<Known> {
        let [left, right] = [left, right].map(|operand| self.get(operand));
        let word = op.evaluate(left.1, right.1)?;
        let takes_floats = FLOAT_OPERATIONS.contains(&op);
        let [left, right] =
            [left, right].map(|it| self.convert(takes_floats, "bits_to_float", it.0));
        let result = self.define(format!("{} {left}, {right}", name(op)));
        let any = Stamp::any(Kind::Int);
        let gives_float = Stamp::binary(op, any, any).kind == Kind::Float;
        Some((self.convert(gives_float, "float_to_bits", result), word))
    }

    fn add(&mut self, step: Step) -> Option<Known> {
        match step {
            Step::Unary(op, operand) => Some(self.unary(op, operand)),
            Step::Binary(op, left, right) => self.binary(op, left, right),
            Step::Select(op, [left, right, if_true, if_false]) => {
                let (condition, holds) = self.binary(op, left, right)?;
                let [if_true, if_false] = [if_true, if_false].map(|operand| self.get(operand));
                let result = format!("select {condition}, {}, {}", if_true.0, if_false.0);
                let word = if holds == 1 { if_true.1 } else { if_false.1 };
                Some((self.define(result), word))
            }
            Step::Guard(op, left, right) => {
                let (condition, holds) = self.binary(op, left, right)?;
                let sign = if holds == 1 { "" } else { "!" };
                writeln!(self.text, "guard {sign}{condition}").unwrap();
                None
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(4000))]

    #[test]
    fn folded_chains_give_the_words_of_their_definitions(
        arguments in prop::collection::vec(word_or_float(), ARGUMENTS),
        steps in prop::collection::vec(step(), 1..12),
    ) {
        let mut chain = Chain {
            text: "b0(v0: int, v1: int):\n".into(),
            names: ARGUMENTS,
            values: (0..).map(|index| format!("v{index}")).zip(arguments.clone()).collect(),
        };
        for step in steps {
            let value = chain.add(step);
            chain.values.extend(value);
        }
        let (names, words): (Vec<_>, Vec<_>) = chain.values.into_iter().unzip();
        let words: Vec<_> = words.iter().map(|&word| (word as i64).to_string()).collect();
        let expected = parse(&format!("b0:\nreturn {}", words.join(", "))).unwrap();
        let expected = machine::run(&expected, &[]);

        let text = format!("{}return {}", chain.text, names.join(", "));
        let mut graph = parse(&text).unwrap();
        prop_assert_eq!(&machine::run(&graph, &arguments), &expected, "{}", text);
        optimize(&mut graph, &mut |_, graph| verify(graph).unwrap());
        prop_assert_eq!(&machine::run(&graph, &arguments), &expected, "{}\nbecame\n{}", text, graph);
    }
}
