//! Selecting calls.

use super::Selector;
use crate::ir::{Address, Base, Callee, Instruction, Stop};
use perigord::hook::{Arity, Unit};
use perigord::lifted::{Effects, Function, Width};
use perigord_backend::{Class, Entry, SiteKind};
use perigord_pe::graph::{Inst, Op, Value};
use std::mem::offset_of;

impl Selector<'_> {
    /// Arguments and results go through the words at the stack pointer.
    pub(super) fn call_native(&mut self, inst: Inst, function: Function) {
        let data = &self.graph.insts[inst];
        if function.effects == Effects::Pure
            && data
                .results
                .iter()
                .all(|&result| self.registers[result].is_none())
        {
            return;
        }
        let word = |index: usize| Address::new(Base::Stack, 8 * index as i32);
        let stop = self.stop_after(inst);
        for (index, &argument) in data.args.iter().enumerate() {
            let value = self.stored_word(argument);
            self.emit(Instruction::Store {
                width: Width::Word,
                address: word(index),
                value,
            });
        }
        self.emit(Instruction::CallNative {
            name: function.name,
            function: function.native as usize as u64,
            walks: function.effects == Effects::All,
            is_sampled: self.options.is_sampled,
            stop,
        });
        for (index, &result) in data.results.iter().enumerate() {
            if let Some(to) = self.registers[result] {
                self.emit(Instruction::Load {
                    to,
                    width: Width::Word,
                    address: word(index),
                });
            }
        }
    }

    pub(super) fn call_guest(&mut self, inst: Inst) {
        let data = &self.graph.insts[inst];
        let stop = self.stop_after(inst);
        let callee = self.callee(data.args[0], data.args[1], data.args[2]);
        let arguments = (0..)
            .zip(&data.args[1..])
            .map(|(position, &value)| (position, self.input(value)))
            .collect();
        let mut results = [0, 1].map(|_| self.temporary(Class::Integer));
        for (register, &result) in results.iter_mut().zip(&data.results) {
            *register = self.registers[result].unwrap_or(*register);
        }
        self.emit(Instruction::CallGuest {
            callee,
            arguments,
            results,
            stop,
        });
    }

    fn stop_after(&mut self, call: Inst) -> Option<Stop> {
        self.graph.insts[call]
            .snapshot
            .map(|snapshot| self.stop(SiteKind::Call(call), snapshot, None))
    }

    /// Any entry of a unit is right, so it can be read at the last moment, or be known: the code
    /// that is running has not been invalidated.
    fn callee(&mut self, entry: Value, unit: Value, count: Value) -> Callee {
        if let Entry::Function { unit: own, arity } = self.options.entry
            && self.constant(unit) == Some(own as u64)
            && !matches!(arity, Arity::Fixed(expected) if self.constant(count) != Some(expected.into()))
        {
            return Callee::Itself;
        }
        const ENTRY: i32 = offset_of!(Unit, entry) as i32;
        if let Some(data) = self.graph.producer(entry)
            && let Op::Load(field) = data.op
            && self.is_same_address((data.args[0], field.offset), (unit, ENTRY))
        {
            return Callee::InUnit(ENTRY);
        }
        Callee::At(self.input(entry))
    }

    fn is_same_address(&self, one: (Value, i32), other: (Value, i32)) -> bool {
        let [one, other] = [one, other].map(|(base, offset)| self.without_offsets(base, offset));
        let absolute = |(base, offset): (Value, i32)| {
            Some(self.constant(base)?.wrapping_add_signed(offset.into()))
        };
        one == other || absolute(one).is_some_and(|address| absolute(other) == Some(address))
    }
}
