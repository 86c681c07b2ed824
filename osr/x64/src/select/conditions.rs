//! Selecting tests. A comparison is repeated in each branch, guard or select that uses it, which
//! costs no more than testing its stored result.

use super::Selector;
use super::arithmetic::arithmetic;
use crate::ir::{Condition, Flags, Input, Instruction, Reg, Source, Test};
use perigord::lifted::{Binary, Width};
use perigord_backend::analysis::{guarded_operation, overflowing};
use perigord_backend::{Class, Error, SiteKind, Size};
use perigord_pe::graph::{Inst, Reason, Value};

impl Selector<'_> {
    pub(super) fn guard(
        &mut self,
        inst: Inst,
        expected: bool,
        reason: Reason,
    ) -> Result<(), Error> {
        let data = &self.graph.insts[inst];
        let (site, snapshot) = (SiteKind::Exit(reason), self.snapshot_of(inst)?);
        let failing = Some((data.args[0], !expected));
        if let Some(&result) = self.survey.checked_results.get(&inst)
            // Users before the guard, its own snapshot too, get a register of their own.
            && let Some(to) = self.registers[result].take()
            && let Some((binary, left, right)) = guarded_operation(self.graph, data)
            && let Some(operation) = arithmetic(binary)
        {
            self.result = Some(result);
            let (left, right) = self.ordered(operation, left, right);
            let stop = self.stop(site, snapshot, failing);
            let (left, right) = (self.register(left), self.source(right, Class::Integer));
            self.emit(Instruction::Checked {
                operation,
                to,
                left,
                right,
                stop,
            });
        } else {
            let stop = self.stop(site, snapshot, failing);
            let test = self.test(data.args[0]);
            self.emit(Instruction::TrapIf {
                test: if expected { test.inverted() } else { test },
                stop,
            });
        }
        Ok(())
    }

    pub(super) fn select(&mut self, to: Reg, result: Value, operands: &[Value]) {
        let class = self.kinds.of(result).class;
        let (mut test, mut if_true, mut if_false) =
            (self.test(operands[0]), operands[1], operands[2]);
        // The second choice is overwritten, which suits a constant.
        if self.constant(if_true).is_some() {
            (test, if_true, if_false) = (test.inverted(), if_false, if_true);
        }
        let size = self.size_of_both(if_true, if_false);
        let (if_true, if_false) = (
            self.register_in(if_true, class),
            self.register_in(if_false, class),
        );
        self.emit(Instruction::Select {
            to,
            size,
            test,
            if_true,
            if_false,
        });
    }

    /// What holds when `condition`, which is 0 or 1, is 1.
    pub(super) fn test(&mut self, mut condition: Value) -> Test {
        let mut inverted = false;
        while let Some((inner, negated)) = self.restated(condition) {
            (condition, inverted) = (inner, inverted != negated);
        }
        let test = match self.graph.binary(condition) {
            Some((binary, left, right))
                if let Some(test) = self.comparison(binary, left, right) =>
            {
                test
            }
            _ => self.compare_with(Condition::NotEqual, condition, 0),
        };
        if inverted { test.inverted() } else { test }
    }

    /// The truth value that `condition` merely repeats, and whether it negates it.
    fn restated(&self, condition: Value) -> Option<(Value, bool)> {
        let (binary, inner, constant) = self.graph.binary(condition)?;
        let negated = match (binary, self.constant(constant)?) {
            (Binary::Xor | Binary::Ne, 1) | (Binary::Eq, 0) => true,
            (Binary::Ne, 0) | (Binary::Eq, 1) => false,
            _ => return None,
        };
        self.graph.values[inner]
            .stamp
            .is_bool()
            .then_some((inner, negated))
    }

    fn comparison(&mut self, binary: Binary, left: Value, right: Value) -> Option<Test> {
        Some(match binary {
            Binary::Eq => self.compare(Condition::Equal, left, right),
            Binary::Ne => self.compare(Condition::NotEqual, left, right),
            Binary::Lt => self.compare(Condition::Less, left, right),
            Binary::Le => self.compare(Condition::LessOrEqual, left, right),
            Binary::ULt => self.compare(Condition::Below, left, right),
            Binary::ULe => self.compare(Condition::BelowOrEqual, left, right),
            Binary::FEq => self.compare_floats(Condition::Equal, self.commuted(left, right)),
            Binary::FNe => self.compare_floats(Condition::NotEqual, self.commuted(left, right)),
            // Only "above" is false for a NaN.
            Binary::FLt => self.compare_floats(Condition::Above, (right, left)),
            Binary::FLe => self.compare_floats(Condition::AboveOrEqual, (right, left)),
            _ => {
                let operation = arithmetic(overflowing(binary)?)?;
                let (left, right) = self.ordered(operation, left, right);
                let (left, right) = (self.register(left), self.source(right, Class::Integer));
                Test {
                    flags: Flags::Arithmetic {
                        operation,
                        left,
                        right,
                    },
                    condition: Condition::Overflow,
                }
            }
        })
    }

    fn compare_floats(&mut self, condition: Condition, (left, right): (Value, Value)) -> Test {
        let (left, right) = (
            self.register_in(left, Class::Float),
            self.source(right, Class::Float),
        );
        Test {
            flags: Flags::CompareFloats { left, right },
            condition,
        }
    }

    fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        match (self.constant(left), self.constant(right)) {
            (_, Some(bits)) => self.compare_with(condition, left, bits),
            (Some(bits), _) => self.compare_with(condition.swapped(), right, bits),
            _ if self.foldable_load(left).is_some() && self.foldable_load(right).is_none() => {
                self.compare_values(condition.swapped(), right, left)
            }
            _ => self.compare_values(condition, left, right),
        }
    }

    fn compare_values(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        let size = self.size_of_both(left, right);
        let condition = if size == Size::Half {
            unsigned(condition)
        } else {
            condition
        };
        let left = self.register(left);
        match self.foldable_load(right) {
            Some((base, field)) if field.width == Width::U32 && size == Size::Half => {
                let address = self.address(base, field.offset);
                let flags = Flags::CompareMemory {
                    width: field.width,
                    address,
                    right: Input::Register(left),
                };
                Test {
                    flags,
                    condition: condition.swapped(),
                }
            }
            _ => Test {
                flags: Flags::Compare {
                    size,
                    left,
                    right: self.source(right, Class::Integer),
                },
                condition,
            },
        }
    }

    fn compare_with(&mut self, condition: Condition, value: Value, bits: u64) -> Test {
        if let Some((base, field)) = self.foldable_load(value)
            && field.width.extend(bits) == bits
        {
            let address = self.address(base, field.offset);
            let flags = Flags::CompareMemory {
                width: field.width,
                address,
                right: Input::Constant(bits),
            };
            let zero_extended = matches!(field.width, Width::U8 | Width::U16 | Width::U32);
            return Test {
                flags,
                condition: if zero_extended {
                    unsigned(condition)
                } else {
                    condition
                },
            };
        }
        let flags = match self.graph.binary(value) {
            Some((Binary::And, left, right))
                if bits == 0
                    && matches!(condition, Condition::Equal | Condition::NotEqual)
                    && self.registers[value].is_none() =>
            {
                let (left, mask) = self.commuted(left, right);
                Flags::Bits {
                    left: self.register(left),
                    mask: self.input(mask),
                }
            }
            _ => Flags::Compare {
                size: Size::Full,
                left: self.register(value),
                right: Source::Constant(bits),
            },
        };
        Test { flags, condition }
    }
}

/// The same comparison, for operands that are not negative but may have their top bit set when narrowed.
fn unsigned(condition: Condition) -> Condition {
    match condition {
        Condition::Less => Condition::Below,
        Condition::LessOrEqual => Condition::BelowOrEqual,
        Condition::Greater => Condition::Above,
        Condition::GreaterOrEqual => Condition::AboveOrEqual,
        other => other,
    }
}
