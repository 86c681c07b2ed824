//! Values as operands.
//!
//! Invariant: constants and stack addresses are made anew at each use, so they never occupy a
//! register for long and are never spilled.

use super::Selector;
use crate::ir::{self, Input, Instruction, Reg, Source};
use perigord::lifted::{Field, Unary, Width};
use perigord_backend::{Class, Kind, Size};
use perigord_pe::graph::{Def, Op, Value};

impl Selector<'_> {
    /// The register that the definition of `value` is to fill.
    pub(super) fn demand(&mut self, value: Value) -> Reg {
        *self.registers[value].get_or_insert_with(|| self.function.register(self.kinds.of(value)))
    }

    pub(super) fn temporary(&mut self, class: Class) -> Reg {
        self.function.register(match class {
            Class::Integer => Kind::UNKNOWN,
            Class::Float => Kind::FLOAT,
        })
    }

    /// The earliest value that has the same bits.
    pub(super) fn original(&self, mut value: Value) -> Value {
        while let Some(data) = self.graph.producer(value) {
            match data.op {
                Op::Unary(Unary::FloatToBits | Unary::BitsToFloat | Unary::Extend(Width::Word))
                | Op::Offset(0) => {}
                Op::Unary(Unary::Extend(Width::U32)) if self.is_half(data.args[0]) => {}
                _ => break,
            }
            value = data.args[0];
        }
        value
    }

    pub(super) fn constant(&self, value: Value) -> Option<u64> {
        self.graph.constant(self.original(value))
    }

    pub(super) fn is_half(&self, value: Value) -> bool {
        self.kinds.of(value).size == Size::Half
    }

    pub(super) fn size_of_both(&self, left: Value, right: Value) -> Size {
        self.kinds.of(left).size.max(self.kinds.of(right).size)
    }

    pub(super) fn register(&mut self, value: Value) -> Reg {
        self.register_in(value, Class::Integer)
    }

    pub(super) fn register_in(&mut self, value: Value, class: Class) -> Reg {
        let original = self.original(value);
        if let Some(bits) = self.graph.constant(original) {
            return self.materialise(bits, class);
        }
        let from = if self.stack_offset(original).is_some() {
            let to = self.temporary(Class::Integer);
            self.materialise_address(to, original);
            to
        } else if self.kinds.of(original).class != class && self.kinds.of(value).class == class {
            return self.demand(value);
        } else {
            self.demand(original)
        };
        if self.kinds.of(original).class == class {
            return from;
        }
        let to = self.temporary(class);
        self.emit(Instruction::Unary {
            operation: ir::Unary::Copy,
            to,
            from,
        });
        to
    }

    pub(super) fn materialise(&mut self, bits: u64, class: Class) -> Reg {
        let to = self.temporary(class);
        self.emit(Instruction::Constant { to, bits });
        to
    }

    pub(super) fn input(&mut self, value: Value) -> Input {
        self.constant(value)
            .map_or_else(|| Input::Register(self.register(value)), Input::Constant)
    }

    /// A word to store, in whichever class of register it is.
    pub(super) fn stored_word(&mut self, value: Value) -> Input {
        let class = self.kinds.of(self.original(value)).class;
        self.constant(value).map_or_else(
            || Input::Register(self.register_in(value, class)),
            Input::Constant,
        )
    }

    pub(super) fn source(&mut self, value: Value, class: Class) -> Source {
        match (self.constant(value), self.foldable_word(value)) {
            (Some(bits), _) => Source::Constant(bits),
            (_, Some((base, field))) => Source::Memory(self.address(base, field.offset)),
            _ => Source::Register(self.register_in(value, class)),
        }
    }

    /// The base and field of the load that gives `value`, if the instruction being visited can do
    /// it instead: no write comes between, and nothing else is known to need it in a register.
    pub(super) fn foldable_load(&self, value: Value) -> Option<(Value, Field)> {
        let loaded = self.original(value);
        let Def::Result(inst) = self.graph.values[loaded].def else {
            return None;
        };
        let Op::Load(field) = self.graph.insts[inst].op else {
            return None;
        };
        let used_once = |value| self.survey.uses[value].all == 1 && self.registers[value].is_none();
        let foldable =
            self.survey.epochs[inst] == self.epoch && used_once(loaded) && used_once(value);
        foldable.then(|| (self.graph.insts[inst].args[0], field))
    }

    fn foldable_word(&self, value: Value) -> Option<(Value, Field)> {
        self.foldable_load(value)
            .filter(|(_, field)| field.width == Width::Word)
    }

    /// Whether `value` is made in the loop being visited, or both are in none.
    pub(super) fn is_in_this_loop(&self, value: Value) -> bool {
        let head = |block| self.order.placements[block].head;
        self.graph
            .block_of(value)
            .is_some_and(|block| head(block) == head(self.block))
    }

    /// Whether the result being computed is passed on to `phi`, perhaps through other phis.
    fn leads_to(&self, phi: Value) -> bool {
        const MERGES: usize = 4;
        let phis = std::iter::successors(self.result, |&value| self.survey.uses[value].feeds);
        phis.skip(1).take(MERGES).any(|fed| fed == phi)
    }

    /// The operands of a commutative operation, so that the one it overwrites is cheapest to lose.
    pub(super) fn commuted(&self, left: Value, right: Value) -> (Value, Value) {
        let cost = |value: Value| match self.original(value) {
            original if self.graph.constant(original).is_some() => 3,
            _ if self.foldable_word(value).is_some() => 2,
            // This leaves the result where the next iteration wants it.
            original if self.leads_to(original) => -1,
            original => {
                i8::from(self.registers[original].is_some() || !self.is_in_this_loop(original))
            }
        };
        if cost(left) > cost(right) {
            (right, left)
        } else {
            (left, right)
        }
    }
}
