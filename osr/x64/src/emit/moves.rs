//! Moving values between registers, memory and constants.

use super::assembler::{
    Assembler, Memory, Operand, asm, immediate, number, with_memory, with_operand,
};
use crate::convention::{RBP, SCRATCH};
use crate::ir::{Input, Reg};
use perigord::lifted::Width;

impl Assembler {
    /// Leaves the flags alone.
    pub(super) fn copy(&mut self, to: Reg, from: Reg) {
        match (to, from) {
            _ if to == from => {}
            (Reg::General(to), Reg::General(from)) => asm!(self; mov Rq(to), Rq(from)),
            (Reg::Float(to), Reg::Float(from)) => asm!(self; movaps Rx(to), Rx(from)),
            (Reg::General(to), Reg::Float(from)) => asm!(self; movq Rq(to), Rx(from)),
            (Reg::Float(to), Reg::General(from)) => asm!(self; movq Rx(to), Rq(from)),
            (Reg::Spilled(offset), _) => {
                self.store(Width::Word, Memory::at(RBP, offset), Input::Register(from))
            }
            (_, Reg::Spilled(offset)) => self.load(to, Width::Word, Memory::at(RBP, offset)),
            _ => unreachable!("{to:?} or {from:?} is not allocated"),
        }
    }

    /// May change the flags.
    pub(super) fn constant(&mut self, to: Reg, bits: u64) {
        match (to, u32::try_from(bits), immediate(bits)) {
            (Reg::Float(to), Ok(0), _) => asm!(self; xorps Rx(to), Rx(to)),
            (Reg::Float(_), ..) => {
                let memory = self.pooled(bits);
                self.load(to, Width::Word, memory);
            }
            (_, Ok(0), _) => asm!(self; xor Rd(number(to)), Rd(number(to))),
            (_, Ok(half), _) => asm!(self; mov Rd(number(to)), half as i32),
            (_, _, Some(negative)) => asm!(self; mov Rq(number(to)), negative),
            _ => asm!(self; mov Rq(number(to)), QWORD bits as i64),
        }
    }

    /// The register that holds `input`: for a constant, the scratch register.
    pub(super) fn in_register(&mut self, input: Input) -> u8 {
        match input {
            Input::Register(register) => number(register),
            Input::Constant(bits) => {
                self.constant(Reg::General(SCRATCH), bits);
                SCRATCH
            }
        }
    }

    pub(super) fn load_address(&mut self, to: u8, memory: Memory) {
        with_memory!(self, [lea Rq(to),], memory, []);
    }

    pub(super) fn load(&mut self, to: Reg, width: Width, memory: Memory) {
        match to {
            Reg::Float(to) => with_memory!(self, [movsd Rx(to), QWORD], memory, []),
            _ => self.extend(number(to), width, Operand::Memory(memory)),
        }
    }

    pub(super) fn extend(&mut self, to: u8, width: Width, from: Operand) {
        match width {
            Width::U8 => with_operand!(self, [movzx Rd(to),], Rb BYTE from, []),
            Width::I8 => with_operand!(self, [movsx Rq(to),], Rb BYTE from, []),
            Width::U16 => with_operand!(self, [movzx Rd(to),], Rw WORD from, []),
            Width::I16 => with_operand!(self, [movsx Rq(to),], Rw WORD from, []),
            Width::U32 => with_operand!(self, [mov Rd(to),], Rd DWORD from, []),
            Width::I32 => with_operand!(self, [movsxd Rq(to),], Rd DWORD from, []),
            Width::Word => with_operand!(self, [mov Rq(to),], Rq QWORD from, []),
        }
    }

    pub(super) fn store(&mut self, width: Width, memory: Memory, value: Input) {
        match value {
            Input::Register(Reg::Float(from)) => {
                with_memory!(self, [movsd QWORD], memory, [, Rx(from)])
            }
            Input::Constant(bits) if width != Width::Word || immediate(bits).is_some() => {
                self.store_immediate(width, memory, bits as i32);
            }
            _ => {
                let from = self.in_register(value);
                match width {
                    Width::U8 | Width::I8 => with_memory!(self, [mov BYTE], memory, [, Rb(from)]),
                    Width::U16 | Width::I16 => with_memory!(self, [mov WORD], memory, [, Rw(from)]),
                    Width::U32 | Width::I32 => {
                        with_memory!(self, [mov DWORD], memory, [, Rd(from)])
                    }
                    Width::Word => with_memory!(self, [mov QWORD], memory, [, Rq(from)]),
                }
            }
        }
    }

    fn store_immediate(&mut self, width: Width, memory: Memory, value: i32) {
        match width {
            Width::U8 | Width::I8 => with_memory!(self, [mov BYTE], memory, [, value as i8]),
            Width::U16 | Width::I16 => with_memory!(self, [mov WORD], memory, [, value as i16]),
            Width::U32 | Width::I32 => with_memory!(self, [mov DWORD], memory, [, value]),
            Width::Word => with_memory!(self, [mov QWORD], memory, [, value]),
        }
    }
}
