//! Random structured programs, with more variables than registers, against the reference.
//!
//! Every poll is due and every guest call walks the stack, so each location is read as it is used.

use super::bench::{self, free_all, install_with, options, set_stack_limit, thunk, with_machine};
use super::operations::*;
use super::reference::{Reference, scramble};
use super::sketch::{FLOAT, INT, POINTER, Sketch, native, overflow_test};
use perigord::lifted::{Binary, Effects, Kind, PollSite, Unary, Width};
use perigord_backend::{Entry, Options};
use perigord_pe::graph::{Block, Graph, Op, Value};
use proptest::prelude::*;

const MEMORY_BYTES: usize = 1024;

thunk!(scramble_thunk, scramble);

struct Generator {
    sketch: Sketch,
    state: u64,
    /// The integers, then the floats.
    variables: Vec<Value>,
    integers: usize,
    /// The same memory, as an argument and as a constant.
    bases: [Value; 2],
    unit: usize,
    /// The exits of the loops around.
    exits: Vec<Block>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self
            .state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn integer(&mut self) -> Value {
        let (variable, constant, width) = (
            self.below(self.integers),
            self.pick(&INTEGERS),
            self.pick(&WIDTHS),
        );
        match self.below(8) {
            0 | 1 => self.sketch.int(constant),
            2 => self.load(width),
            3 => self.load(Width::Word),
            _ => self.variables[variable],
        }
    }

    fn float(&mut self) -> Value {
        let variable = self.integers + self.below(self.variables.len() - self.integers);
        let constant = self.pick(&FLOATS);
        match self.below(6) {
            0 => self.sketch.float(constant),
            1 => {
                let bits = self.load(Width::Word);
                self.sketch.unary(Unary::BitsToFloat, bits)
            }
            _ => self.variables[variable],
        }
    }

    fn address(&mut self) -> (Value, i32) {
        let mut address = self.pick(&self.bases.clone());
        if self.below(2) == 0 {
            address = self.sketch.value(Op::Offset(16), &[address], POINTER);
        }
        if self.below(2) == 0 {
            let variable = self.below(self.integers);
            let mut index = self
                .sketch
                .with_int(Binary::And, self.variables[variable], 7);
            if self.below(2) == 0 {
                index = self.sketch.with_int(Binary::Add, index, 2);
            }
            let stride = self.pick(&[1, 2, 3, 4, 8, 12, 16, 24, 32, 56]);
            address = self
                .sketch
                .value(Op::Index(stride), &[address, index], POINTER);
        }
        (address, self.pick(&[0, 8, 13, 200]))
    }

    fn load(&mut self, width: Width) -> Value {
        let (base, offset) = self.address();
        self.sketch.load(base, offset, width)
    }

    fn condition(&mut self) -> Value {
        let (op, left, right) = match self.below(6) {
            0 => (self.pick(&FLOAT_TESTS), self.float(), self.float()),
            1 => {
                let (value, mask) = (self.integer(), self.integer());
                (
                    self.pick(&[Binary::Eq, Binary::Ne]),
                    self.sketch.binary(Binary::And, value, mask),
                    self.sketch.int(0),
                )
            }
            2 => {
                let constant = self.pick(&[0, 1]);
                (
                    self.pick(&[Binary::Xor, Binary::Eq, Binary::Ne]),
                    self.condition(),
                    self.sketch.int(constant),
                )
            }
            _ => (self.pick(&TESTS), self.integer(), self.integer()),
        };
        self.sketch.binary(op, left, right)
    }

    fn live(&mut self) -> Vec<Value> {
        let mut live = self.variables.clone();
        live.retain(|_| self.below(4) > 0);
        live.push(self.address().0);
        live
    }

    fn integer_expression(&mut self) -> Value {
        let (left, right) = (self.integer(), self.integer());
        let (op, division, width) = (self.pick(&TOTAL), self.pick(&DIVISIONS), self.pick(&WIDTHS));
        match self.below(12) {
            0 => {
                let positive = self.sketch.with_int(Binary::Shr, right, 1);
                let divisor = self.sketch.with_int(Binary::Or, positive, 1);
                self.sketch.binary(division, left, divisor)
            }
            1 => self.sketch.unary(Unary::Extend(width), left),
            2 => self.condition(),
            3 => {
                let condition = self.condition();
                self.sketch.select(condition, left, right)
            }
            4 => {
                let (op, float) = (
                    self.pick(&[Unary::FloatToInt, Unary::FloatToBits]),
                    self.float(),
                );
                self.sketch.unary(op, float)
            }
            5 => self.checked(left, right),
            6 => left,
            _ => self.sketch.binary(op, left, right),
        }
    }

    /// The operation comes after its guard or before it, and seldom overflows.
    fn checked(&mut self, mut left: Value, mut right: Value) -> Value {
        if self.below(8) > 0 {
            (left, right) = (
                self.sketch.with_int(Binary::Sar, left, 32),
                self.sketch.unary(Unary::Extend(Width::I32), right),
            );
        }
        let (op, mut live) = (
            self.pick(&[Binary::Add, Binary::Sub, Binary::Mul]),
            self.live(),
        );
        live.extend([left, right]);
        if self.below(2) == 0 {
            return self.sketch.checked(op, left, right, &live);
        }
        let (result, overflows) = (
            self.sketch.binary(op, left, right),
            self.sketch.binary(overflow_test(op), left, right),
        );
        live.extend([result, overflows]);
        self.sketch.guard(overflows, false, &live);
        result
    }

    /// Never a NaN, whose bits depend on the order of operands.
    fn float_expression(&mut self) -> Value {
        let (left, right, integer) = (self.float(), self.float(), self.integer());
        let (binary, unary) = (self.pick(&FLOAT_ARITHMETIC), self.pick(&FLOAT_UNARY));
        let result = match self.below(5) {
            0 => return self.sketch.unary(Unary::IntToFloat, integer),
            1 => self.sketch.unary(unary, left),
            _ => self.sketch.binary(binary, left, right),
        };
        let (is_number, otherwise) = (
            self.sketch.binary(Binary::FEq, result, result),
            self.sketch.float(1.25),
        );
        self.sketch.select(is_number, result, otherwise)
    }

    fn assign(&mut self, integer: Value) {
        let variable = self.below(self.integers);
        self.variables[variable] = integer;
    }

    fn merge_block(&mut self) -> Block {
        let block = self.sketch.new_block();
        for index in 0..self.variables.len() {
            self.sketch
                .graph
                .add_param(block, if index < self.integers { INT } else { FLOAT });
        }
        block
    }

    fn enter(&mut self, block: Block) {
        self.sketch.block = block;
        self.variables = self.sketch.graph.blocks[block].params[..self.variables.len()].to_vec();
    }

    fn branch(&mut self) -> Block {
        let (condition, probability) = (self.condition(), self.pick(&[0.01, 0.3, 0.5, 0.99]));
        self.sketch.branch(condition, probability)
    }

    fn conditional(&mut self, depth: usize) {
        let (otherwise, before, merge) =
            (self.branch(), self.variables.clone(), self.merge_block());
        self.statements(depth);
        let target = if self.exits.is_empty() || self.below(4) > 0 {
            merge
        } else {
            self.pick(&self.exits.clone())
        };
        self.sketch.jump(target, &self.variables);
        (self.sketch.block, self.variables) = (otherwise, before);
        self.statements(depth);
        self.sketch.jump(merge, &self.variables);
        self.enter(merge);
    }

    fn counted_loop(&mut self, depth: usize) {
        let (head, exit, start) = (self.merge_block(), self.merge_block(), self.sketch.int(0));
        let counter = self.sketch.graph.add_param(head, INT);
        self.sketch
            .jump(head, &[&self.variables[..], &[start]].concat());
        self.enter(head);
        self.exits.push(exit);
        self.statements(depth);
        let goes_on = self.sketch.with_int(Binary::Lt, counter, 2);
        let (done, at_test) = (self.sketch.branch(goes_on, 0.95), self.variables.clone());
        self.statements(depth);
        let next = self.sketch.with_int(Binary::Add, counter, 1);
        self.sketch
            .jump(head, &[&self.variables[..], &[next]].concat());
        self.exits.pop();
        self.sketch.block = done;
        self.sketch.jump(exit, &at_test);
        self.enter(exit);
    }

    fn call(&mut self) {
        let live = self.live();
        let results = if self.below(2) == 0 {
            let words: Vec<Value> = (0..self.below(11)).map(|_| self.integer()).collect();
            self.sketch.call_guest(self.unit, &words, &live)
        } else {
            let effects = self.pick(&[
                Effects::Pure,
                Effects::Allocates,
                Effects::Writes,
                Effects::All,
            ]);
            let (operands, live) = (
                [self.integer(), self.float()],
                (effects >= Effects::Writes).then_some(&live[..]),
            );
            self.sketch.emit(
                native("scramble", scramble_thunk, effects),
                &operands,
                &[INT, INT],
                live,
            )
        };
        for result in results {
            self.assign(result);
        }
    }

    fn store(&mut self) {
        let (value, width) = match self.below(4) {
            0 => (self.float(), Width::Word),
            _ => (self.integer(), self.pick(&WIDTHS)),
        };
        // A load that is made now must not see the store, however late it is used.
        let ((base, offset), addend) = (self.address(), self.integer());
        let old = self.sketch.load(base, offset, Width::Word);
        self.sketch.store(base, offset, width, value);
        let sum = self.sketch.binary(Binary::Add, addend, old);
        self.assign(sum);
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.below(3 + 2 * depth) {
            match self.below(20) {
                0..=2 if depth > 0 => self.conditional(depth - 1),
                3 | 4 if depth > 0 => self.counted_loop(depth - 1),
                5 | 6 => self.call(),
                7 | 8 => self.store(),
                9 => {
                    let live = self.live();
                    self.sketch
                        .emit(Op::Poll(PollSite::Loop), &[], &[], Some(&live));
                }
                10 if self.below(4) == 0 => {
                    let (condition, expected, live) =
                        (self.condition(), self.below(2) == 0, self.live());
                    self.sketch.guard(condition, expected, &live);
                }
                11..=13 => {
                    let variable = self.integers + self.below(self.variables.len() - self.integers);
                    self.variables[variable] = self.float_expression();
                }
                _ => {
                    let value = self.integer_expression();
                    self.assign(value);
                }
            }
        }
    }
}

fn generate(seed: u64, memory: u64, unit: usize) -> Graph {
    let (mut sketch, [base, first, second]) = Sketch::new([POINTER, INT, INT]);
    let bases = [base, sketch.constant(memory, Kind::Ptr)];
    let mut generator = Generator {
        sketch,
        state: seed,
        variables: Vec::new(),
        integers: 0,
        bases,
        unit,
        exits: Vec::new(),
    };
    let (integers, floats) = (generator.pick(&[2, 6, 16]), generator.pick(&[1, 3, 18]));
    generator.integers = integers;
    for index in 0..integers + floats {
        let integer =
            generator
                .sketch
                .with_int(Binary::Xor, [first, second][index % 2], index as i64);
        let value = if index < integers {
            integer
        } else {
            generator.sketch.unary(Unary::IntToFloat, integer)
        };
        generator.variables.push(value);
    }
    generator.statements(3);
    generator.counted_loop(2);
    let otherwise = generator.branch();
    generator.sketch.leave(&generator.variables);
    generator.sketch.block = otherwise;
    generator.sketch.give(generator.variables[0]);
    generator.sketch.graph
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn random_graphs_run_as_the_reference_does(seed: u64, baseline: bool, arguments: [[i64; 2]; 3]) {
        with_machine(|| {
            set_stack_limit(usize::MAX);
            let mut memory: Vec<u8> = (0..MEMORY_BYTES).map(|index| (index * index / 7) as u8).collect();
            let (base, unit) = (memory.as_mut_ptr() as u64, bench::interpreter_entry());
            let graph = generate(seed, base, &raw const unit as usize);
            let entry = install_with(&graph, &Options { baseline, ..options(Entry::Loop) });
            for [first, second] in arguments.into_iter().chain([[0, 1], [-3, 70]]) {
                let (arguments, mut copy) = ([base, first as u64, second as u64], memory.clone());
                assert_eq!(bench::run(entry, &arguments), Reference::run(&graph, &arguments, &mut copy, base));
                assert_eq!(memory, copy);
            }
            free_all();
        });
    }
}
