//! The assembler: `dynasm`, with general operands, a constant pool and short jumps.
//!
//! A function is assembled twice. The first pass makes every jump long and every padding as large
//! as it can be. Distances can then only shrink, so a jump that was near in the first pass is made
//! short in the second.

use crate::convention::{CONTEXT, RBP, RSP, SCRATCH};
use crate::ir::{Address, Base, Condition, Reg, Source};
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};
use std::collections::BTreeMap;

pub(super) type Label = DynamicLabel;

/// A memory operand, in the forms that `dynasm` tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Memory {
    Frame(i8),
    Near(u8, i8),
    Far(u8, i32),
    Indexed {
        base: u8,
        index: u8,
        scale: u8,
        offset: i32,
    },
    Pool(Label),
}

impl Memory {
    pub(super) fn at(base: u8, offset: i32) -> Memory {
        match i8::try_from(offset) {
            Ok(offset) if base == RBP => Memory::Frame(offset),
            Ok(offset) => Memory::Near(base, offset),
            Err(_) => Memory::Far(base, offset),
        }
    }

    pub(super) fn of(address: Address) -> Memory {
        let base = match address.base {
            Base::Register(register) => number(register),
            Base::Stack => RSP,
            Base::Context => CONTEXT,
        };
        match address.index {
            Some((index, scale)) => Memory::Indexed {
                base,
                index: number(index),
                scale,
                offset: address.offset,
            },
            None => Memory::at(base, address.offset),
        }
    }
}

/// A register of either class, or memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(u8),
    Memory(Memory),
}

impl Operand {
    pub(super) fn of(register: Reg) -> Operand {
        match register {
            Reg::Spilled(offset) => Operand::Memory(Memory::at(RBP, offset)),
            _ => Operand::Register(number(register)),
        }
    }
}

/// The encoding of a register that had to be allocated to one.
pub(super) fn number(register: Reg) -> u8 {
    match register {
        Reg::General(number) | Reg::Float(number) => number,
        _ => unreachable!("{register:?} is not a machine register"),
    }
}

/// `bits`, if an instruction can hold them.
pub(super) fn immediate(bits: u64) -> Option<i32> {
    i32::try_from(bits as i64).ok()
}

/// Assembles instructions.
macro_rules! asm {
    ($assembler:expr; $($code:tt)*) => {{
        #[allow(unused_imports)]
        use dynasmrt::{DynasmApi, DynasmLabelApi};
        // `dynasm` converts every register number, even one that is a `u8` already.
        #[allow(clippy::useless_conversion)]
        let () = dynasm::dynasm!($assembler.code; .arch x64; $($code)*);
    }};
}

/// Assembles one instruction: the tokens before, a [`Memory`], and the tokens after.
macro_rules! with_memory {
    ($assembler:expr, [$($before:tt)*], $memory:expr, [$($after:tt)*]) => {{
        use $crate::emit::assembler::{Memory, asm};
        match $memory {
            Memory::Frame(offset) => asm!($assembler; $($before)* [BYTE rbp + offset] $($after)*),
            Memory::Near(base, offset) => asm!($assembler; $($before)* [BYTE Rq(base) + offset] $($after)*),
            Memory::Far(base, offset) => asm!($assembler; $($before)* [Rq(base) + offset] $($after)*),
            Memory::Indexed { base, index, scale: 1, offset: offset @ -128..=127 } => {
                asm!($assembler; $($before)* [BYTE Rq(base) + Rq(index) * 1 + offset as i8] $($after)*)
            }
            Memory::Indexed { base, index, scale: 8, offset: offset @ -128..=127 } => {
                asm!($assembler; $($before)* [BYTE Rq(base) + Rq(index) * 8 + offset as i8] $($after)*)
            }
            Memory::Indexed { base, index, scale, offset } => match scale {
                1 => asm!($assembler; $($before)* [Rq(base) + Rq(index) * 1 + offset] $($after)*),
                2 => asm!($assembler; $($before)* [NOSPLIT Rq(base) + Rq(index) * 2 + offset] $($after)*),
                4 => asm!($assembler; $($before)* [Rq(base) + Rq(index) * 4 + offset] $($after)*),
                _ => asm!($assembler; $($before)* [Rq(base) + Rq(index) * 8 + offset] $($after)*),
            },
            Memory::Pool(label) => asm!($assembler; $($before)* [=>label] $($after)*),
        }
    }};
}

/// Like `with_memory`, for an [`Operand`] of this register family and memory size.
macro_rules! with_operand {
    ($assembler:expr, [$($before:tt)*], $family:ident $size:ident $operand:expr, [$($after:tt)*]) => {{
        use $crate::emit::assembler::{Operand, asm, with_memory};
        match $operand {
            Operand::Register(register) => asm!($assembler; $($before)* $family(register) $($after)*),
            Operand::Memory(memory) => with_memory!($assembler, [$($before)* $size], memory, [$($after)*]),
        }
    }};
}

/// Assembles the one of these mnemonics, in the order of [`Condition`], that `condition` selects.
macro_rules! with_condition {
    ($assembler:expr, $condition:expr, [$($variant:ident $mnemonic:ident)*], $operands:tt) => {
        match $condition {
            $($crate::ir::Condition::$variant => $crate::emit::assembler::with_condition!(@one $assembler, $mnemonic $operands),)*
        }
    };
    (@one $assembler:expr, $mnemonic:ident [$($operands:tt)*]) => {
        $crate::emit::assembler::asm!($assembler; $mnemonic $($operands)*)
    };
}

macro_rules! jump_if {
    ($assembler:expr, $condition:expr, $operands:tt) => {
        with_condition!($assembler, $condition, [
            Equal je NotEqual jne Less jl GreaterOrEqual jge LessOrEqual jle Greater jg Below jb
            AboveOrEqual jae BelowOrEqual jbe Above ja Overflow jo NoOverflow jno Parity jp NoParity jnp
        ], $operands)
    };
}

pub(super) use {asm, jump_if, with_condition, with_memory, with_operand};

/// Loop tops start at a multiple of this.
const LOOP_ALIGNMENT: usize = 32;

/// The no-operation instruction of each length that the processor manuals recommend.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

pub(super) struct Assembler {
    pub(super) code: VecAssembler<X64Relocation>,
    pool: BTreeMap<u64, Label>,
    /// Each jump table, with its targets.
    tables: Vec<(Label, Vec<Label>)>,
    /// Where each jump so far ends, and its target.
    jumps: Vec<(usize, Label)>,
    /// In the second pass, whether each jump is short.
    short: Option<Vec<bool>>,
}

impl Assembler {
    pub(super) fn first_pass() -> Assembler {
        Assembler {
            code: VecAssembler::new(0),
            pool: BTreeMap::new(),
            tables: Vec::new(),
            jumps: Vec::new(),
            short: None,
        }
    }

    /// An assembler for the same instructions again.
    pub(super) fn second_pass(self) -> Assembler {
        let is_near = |&(end, label): &(usize, Label)| {
            i8::try_from(self.offset_of(label) as isize - end as isize).is_ok()
        };
        let mut next = Assembler::first_pass();
        next.short = Some(self.jumps.iter().map(is_near).collect());
        next.code.reserve_ops(self.offset() as usize);
        next
    }

    /// Appends the constant pool and the jump tables.
    pub(super) fn finish(mut self) -> Vec<u8> {
        if !self.pool.is_empty() || !self.tables.is_empty() {
            self.code.align(8, 0xcc);
        }
        for (table, targets) in std::mem::take(&mut self.tables) {
            let start = self.offset() as i64;
            self.place(table);
            for target in targets {
                self.code.push_i64(self.offset_of(target) as i64 - start);
            }
        }
        for (bits, label) in self.pool {
            self.code.dynamic_label(label);
            self.code.push_u64(bits);
        }
        self.code
            .finalize()
            .expect("every label is placed and in range")
    }

    #[inline]
    pub(super) fn offset(&self) -> u32 {
        self.code.offset().0 as u32
    }

    fn offset_of(&self, label: Label) -> usize {
        let offset = self.code.labels().resolve_dynamic(label);
        offset.expect("every target is placed").0
    }

    pub(super) fn label(&mut self) -> Label {
        self.code.new_dynamic_label()
    }

    pub(super) fn place(&mut self, label: Label) {
        self.code.dynamic_label(label);
    }

    pub(super) fn align_loop(&mut self) {
        let offset = self.code.offset().0;
        let mut padding = match self.short {
            Some(_) => offset.next_multiple_of(LOOP_ALIGNMENT) - offset,
            None => LOOP_ALIGNMENT - 1,
        };
        while padding > 0 {
            let nop = NOPS[padding.min(NOPS.len()) - 1];
            self.code.extend(nop);
            padding -= nop.len();
        }
    }

    pub(super) fn pooled(&mut self, bits: u64) -> Memory {
        Memory::Pool(
            *self
                .pool
                .entry(bits)
                .or_insert_with(|| self.code.new_dynamic_label()),
        )
    }

    /// A constant goes to the pool.
    pub(super) fn operand(&mut self, source: Source) -> Operand {
        match source {
            Source::Register(register) => Operand::of(register),
            Source::Constant(bits) => Operand::Memory(self.pooled(bits)),
            Source::Memory(address) => Operand::Memory(Memory::of(address)),
        }
    }

    fn next_is_short(&self) -> bool {
        self.short
            .as_ref()
            .is_some_and(|short| short[self.jumps.len()])
    }

    pub(super) fn jump(&mut self, target: Label) {
        if self.next_is_short() {
            asm!(self; jmp BYTE =>target);
        } else {
            asm!(self; jmp =>target);
        }
        self.jumps.push((self.code.offset().0, target));
    }

    /// Jumps to the one of `targets` that the register `index` names. The table holds their distances
    /// from its own start, so the code stays position independent.
    pub(super) fn jump_through_table(&mut self, index: u8, targets: Vec<Label>) {
        let table = self.label();
        self.tables.push((table, targets));
        asm!(self; lea Rq(SCRATCH), [=>table]; add Rq(SCRATCH), [Rq(SCRATCH) + Rq(index) * 8]; jmp Rq(SCRATCH));
    }

    pub(super) fn jump_if(&mut self, condition: Condition, target: Label) {
        if self.next_is_short() {
            jump_if!(self, condition, [BYTE =>target]);
        } else {
            jump_if!(self, condition, [=>target]);
        }
        self.jumps.push((self.code.offset().0, target));
    }
}
