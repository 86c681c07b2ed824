//! Setting the flags, and acting on them.

use super::arithmetic::small_constant;
use super::assembler::{
    Assembler, Label, Memory, Operand, asm, immediate, number, with_condition, with_memory,
    with_operand,
};
use crate::convention::SCRATCH;
use crate::ir::{Condition, Flags, Input, Reg, Source, Test};
use perigord::lifted::Width;
use perigord_backend::Size;

macro_rules! move_if {
    ($assembler:expr, $condition:expr, $operands:tt) => {
        with_condition!($assembler, $condition, [
            Equal cmove NotEqual cmovne Less cmovl GreaterOrEqual cmovge LessOrEqual cmovle
            Greater cmovg Below cmovb AboveOrEqual cmovae BelowOrEqual cmovbe Above cmova
            Overflow cmovo NoOverflow cmovno Parity cmovp NoParity cmovnp
        ], $operands)
    };
}

/// Whether the answer also depends on the parity flag, which tells of a NaN.
fn needs_parity(test: Test) -> bool {
    matches!(test.flags, Flags::CompareFloats { .. })
        && matches!(test.condition, Condition::Equal | Condition::NotEqual)
}

impl Assembler {
    pub(super) fn set_flags(&mut self, flags: Flags) {
        match flags {
            Flags::Compare { size, left, right } => self.compare(size, left, right),
            Flags::CompareMemory {
                width,
                address,
                right,
            } => self.compare_memory(width, Memory::of(address), right),
            Flags::Bits {
                left,
                mask: Input::Constant(mask),
            } if let Some(mask) = immediate(mask) => {
                asm!(self; test Rq(number(left)), mask);
            }
            Flags::Bits { left, mask } => {
                let mask = self.in_register(mask);
                asm!(self; test Rq(number(left)), Rq(mask));
            }
            Flags::CompareFloats { left, right } => {
                let right = self.operand(right);
                with_operand!(self, [ucomisd Rx(number(left)),], Rx QWORD right, []);
            }
            Flags::Arithmetic {
                operation,
                left,
                right,
            } => {
                self.copy(Reg::General(SCRATCH), left);
                self.in_place(operation, SCRATCH, right);
            }
        }
    }

    fn compare(&mut self, size: Size, left: Reg, right: Source) {
        let left = match (Operand::of(left), right) {
            (Operand::Register(left), _) => left,
            (Operand::Memory(memory), Source::Constant(bits)) => {
                return self.compare_memory(Width::Word, memory, Input::Constant(bits));
            }
            _ => unreachable!("only a comparison with a constant may be spilled"),
        };
        match (small_constant(right), size) {
            (Some(0), _) => asm!(self; test Rq(left), Rq(left)),
            (Some(value), _) => asm!(self; cmp Rq(left), value),
            (None, Size::Half) => {
                let right = self.operand(right);
                with_operand!(self, [cmp Rd(left),], Rd DWORD right, []);
            }
            (None, Size::Full) => {
                let right = self.operand(right);
                with_operand!(self, [cmp Rq(left),], Rq QWORD right, []);
            }
        }
    }

    fn compare_memory(&mut self, width: Width, memory: Memory, right: Input) {
        let constant = match right {
            Input::Constant(bits) if width == Width::Word => immediate(bits),
            Input::Constant(bits) => Some(bits as i32),
            Input::Register(_) => None,
        };
        match (width, constant) {
            (Width::U8 | Width::I8, Some(value)) => {
                with_memory!(self, [cmp BYTE], memory, [, value as i8])
            }
            (Width::U16 | Width::I16, Some(value)) => {
                with_memory!(self, [cmp WORD], memory, [, value as i16])
            }
            (Width::U32 | Width::I32, Some(value)) => {
                with_memory!(self, [cmp DWORD], memory, [, value])
            }
            (Width::Word, Some(value)) => with_memory!(self, [cmp QWORD], memory, [, value]),
            (_, None) => {
                let right = self.in_register(right);
                match width {
                    Width::U8 | Width::I8 => with_memory!(self, [cmp BYTE], memory, [, Rb(right)]),
                    Width::U16 | Width::I16 => {
                        with_memory!(self, [cmp WORD], memory, [, Rw(right)])
                    }
                    Width::U32 | Width::I32 => {
                        with_memory!(self, [cmp DWORD], memory, [, Rd(right)])
                    }
                    Width::Word => with_memory!(self, [cmp QWORD], memory, [, Rq(right)]),
                }
            }
        }
    }

    /// Jumps if the test holds.
    pub(super) fn branch(&mut self, test: Test, target: Label) {
        self.set_flags(test.flags);
        if !needs_parity(test) {
            self.jump_if(test.condition, target);
        } else if test.condition == Condition::NotEqual {
            self.jump_if(Condition::NotEqual, target);
            self.jump_if(Condition::Parity, target);
        } else {
            let unordered = self.label();
            self.jump_if(Condition::Parity, unordered);
            self.jump_if(Condition::Equal, target);
            self.place(unordered);
        }
    }

    pub(super) fn set(&mut self, to: u8, test: Test) {
        self.set_flags(test.flags);
        self.set_byte(SCRATCH, test.condition);
        if needs_parity(test) && test.condition == Condition::Equal {
            asm!(self; setnp Rb(to); and r11b, Rb(to));
        } else if needs_parity(test) {
            asm!(self; setp Rb(to); or r11b, Rb(to));
        }
        asm!(self; movzx Rd(to), r11b);
    }

    pub(super) fn set_byte(&mut self, to: u8, condition: Condition) {
        with_condition!(self, condition, [
            Equal sete NotEqual setne Less setl GreaterOrEqual setge LessOrEqual setle Greater setg
            Below setb AboveOrEqual setae BelowOrEqual setbe Above seta Overflow seto
            NoOverflow setno Parity setp NoParity setnp
        ], [Rb(to)]);
    }

    pub(super) fn copy_if(&mut self, condition: Condition, size: Size, to: u8, from: u8) {
        match size {
            Size::Half => move_if!(self, condition, [Rd(to), Rd(from)]),
            Size::Full => move_if!(self, condition, [Rq(to), Rq(from)]),
        }
    }

    /// Copies `from` if the test holds.
    pub(super) fn select(&mut self, to: Reg, size: Size, test: Test, from: Reg) {
        match (to, from) {
            (Reg::General(to), Reg::General(from)) if !needs_parity(test) => {
                self.set_flags(test.flags);
                self.copy_if(test.condition, size, to, from);
            }
            _ => {
                let done = self.label();
                self.branch(test.inverted(), done);
                self.copy(to, from);
                self.place(done);
            }
        }
    }
}
