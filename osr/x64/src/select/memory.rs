//! Selecting addresses, loads, stores, barriers and allocations.

use super::Selector;
use crate::ir::{Address, Arithmetic, Base, Input, Instruction, Reg, Shift, Source};
use perigord::lifted::{Binary, Field, Width};
use perigord_backend::Class;
use perigord_backend::heap;
use perigord_pe::graph::{Def, Op, Value};

/// The largest x86 scale that divides `stride`.
fn scale(stride: u32) -> u32 {
    1 << stride.trailing_zeros().min(3)
}

impl Selector<'_> {
    pub(super) fn load(&mut self, to: Reg, base: Value, field: Field) {
        let address = self.address(base, field.offset);
        self.emit(Instruction::Load {
            to,
            width: field.width,
            address,
        });
    }

    pub(super) fn store(&mut self, base: Value, field: Field, value: Value) {
        let value = if field.width == Width::Word {
            self.stored_word(value)
        } else {
            self.input(value)
        };
        let address = self.address(base, field.offset);
        self.emit(Instruction::Store {
            width: field.width,
            address,
            value,
        });
    }

    pub(super) fn barrier(&mut self, operands: &[Value], offset: i32, reference_tags: u64) {
        let tags = operands
            .get(1)
            .and_then(|&tag| self.graph.values[tag].stamp.tags());
        if tags.is_none_or(|tags| tags & reference_tags != 0) {
            let address = self.address(operands[0], offset);
            self.emit(Instruction::MarkCard {
                address,
                cards: heap::CARDS,
            });
        }
    }

    pub(super) fn allocate(&mut self, to: Reg, header: usize, bytes: Value) {
        let (bump, bytes) = (self.constant(bytes).and_then(heap::bump), self.input(bytes));
        self.emit(Instruction::Allocate {
            to,
            header: header as u64,
            bytes,
            bump,
        });
    }

    /// `value` as a base and a constant, with `offset` added to that.
    pub(super) fn without_offsets(&self, value: Value, mut offset: i32) -> (Value, i32) {
        let mut base = self.original(value);
        while let Some(data) = self.graph.producer(base)
            && let Op::Offset(more) = data.op
            && let Some(sum) = offset.checked_add(more)
        {
            (base, offset) = (self.original(data.args[0]), sum);
        }
        (base, offset)
    }

    /// How far above the stack pointer `value` points, if it is into a `Reserve`.
    pub(super) fn stack_offset(&self, value: Value) -> Option<i32> {
        let (base, offset) = self.without_offsets(value, 0);
        let Def::Result(inst) = self.graph.values[base].def else {
            return None;
        };
        let Op::Reserve(_) = self.graph.insts[inst].op else {
            return None;
        };
        // An offset this far out of bounds is never used, but must not wrap.
        self.survey.areas[&inst]
            .checked_add(offset)
            .filter(|offset| offset.unsigned_abs() < 1 << 30)
    }

    /// Defines the result of an `Offset`, `Index` or `Reserve`.
    pub(super) fn materialise_address(&mut self, to: Reg, value: Value) {
        let data = self.graph.producer(value).expect("an address is computed");
        let address = match data.op {
            Op::Offset(offset) => self.address(data.args[0], offset),
            Op::Index(_) => self.indexed(value, 0),
            _ => self.based(value, 0),
        };
        self.emit(Instruction::LoadAddress { to, address });
    }

    /// An index that was worked out before the loop stays worked out.
    pub(super) fn address(&mut self, value: Value, offset: i32) -> Address {
        let (base, offset) = self.without_offsets(value, offset);
        match self.graph.producer(base) {
            Some(data) if matches!(data.op, Op::Index(_)) && self.is_in_this_loop(base) => {
                self.indexed(base, offset)
            }
            _ => self.based(base, offset),
        }
    }

    fn indexed(&mut self, element: Value, offset: i32) -> Address {
        let data = self
            .graph
            .producer(element)
            .expect("an element has an `Index`");
        let Op::Index(stride) = data.op else {
            unreachable!("an element has an `Index`")
        };
        let (index, displacement) = self.split_index(data.args[1], stride);
        let Some(offset) = offset.checked_add(displacement) else {
            return Address::new(Base::Register(self.demand(element)), offset);
        };
        let index = if scale(stride) == stride {
            self.register(index)
        } else if let Some(scaled) = self.scaled_indexes[element] {
            scaled
        } else {
            let scaled = self.temporary(Class::Integer);
            *self.scaled_indexes[element].insert(scaled)
        };
        let (base, offset) = self.without_offsets(data.args[0], offset);
        Address {
            index: Some((index, scale(stride) as u8)),
            ..self.based(base, offset)
        }
    }

    /// `index` as a value and a displacement in bytes, which saves an addition made for it alone.
    fn split_index(&self, index: Value, stride: u32) -> (Value, i32) {
        let split = || {
            let (binary, value, constant) = self.graph.binary(index)?;
            let bytes =
                i32::try_from((self.constant(constant)? as i64).checked_mul(stride.into())?)
                    .ok()?;
            match binary {
                _ if self.survey.uses[index].all > 1 => None,
                Binary::Add => Some((value, bytes)),
                Binary::Sub => Some((value, bytes.checked_neg()?)),
                _ => None,
            }
        };
        split().unwrap_or((index, 0))
    }

    /// Goes before the other code of the `Index`, which may use it.
    pub(super) fn scale_index(&mut self, element: Value, index: Value, stride: u32) {
        let Some(to) = self.scaled_indexes[element] else {
            return;
        };
        let later = std::mem::take(&mut self.pending);
        let left = self.register(self.split_index(index, stride).0);
        let factor = stride / scale(stride);
        self.emit(if factor > 2 && factor.is_power_of_two() {
            Instruction::Shift {
                operation: Shift::Left,
                to,
                left,
                count: Input::Constant(factor.ilog2().into()),
            }
        } else {
            Instruction::Arithmetic {
                operation: Arithmetic::Multiply,
                to,
                left,
                right: Source::Constant(factor.into()),
            }
        });
        self.pending.extend(later);
    }

    /// A constant address within reach of the context needs no register.
    fn based(&mut self, base: Value, offset: i32) -> Address {
        if let Some(offset) = self
            .stack_offset(base)
            .and_then(|area| area.checked_add(offset))
        {
            return Address::new(Base::Stack, offset);
        }
        let Some(address) = self
            .constant(base)
            .map(|bits| bits.wrapping_add_signed(offset.into()))
        else {
            return Address::new(Base::Register(self.register(base)), offset);
        };
        match i32::try_from(address.wrapping_sub(self.options.machine as u64) as i64) {
            Ok(offset) => Address::new(Base::Context, offset),
            Err(_) => Address::new(Base::Register(self.register(base)), offset),
        }
    }
}
