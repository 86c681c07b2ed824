//! The first tier's assembler.
//!
//! Invariants: r11 and xmm15 are scratch within one method here. The pending comparison is the flags,
//! so no move changes those. No instruction refers to a constant pool, since the code is moved in
//! pieces when it is laid out. Frames are as all generated frames are, so the same stubs and the same
//! unwind information serve them.

mod instructions;
mod linkage;
mod operands;
mod select;

use super::assembler::{Assembler, Memory, Operand, asm, with_memory};
use crate::convention::{CONTEXT, EXIT_SP, PATCH_POINT, RDI, RSI, SCRATCH, STACK_LIMIT, TRAP};
use crate::features::Features;
use crate::ir::{self, Arithmetic, Condition, Reg, Source};
use operands::{address_of, condition_of, input_of, reg_of};
use perigord::lifted::{Binary, Unary, Width};
use perigord_backend::direct::{
    self, Address, Allocator, Computed, Convention, Fragments, Input, Layout, Mark, Prologue,
    Register, Relation,
};
use perigord_backend::heap::{Bump, CARDS};
use perigord_backend::{Error, Place, Size};
use select::Selector;

/// The code of one function, as it is being emitted.
pub struct Direct {
    assembler: Assembler,
    fragments: Fragments<Condition>,
    features: Features,
}

fn memory(address: Address) -> Memory {
    Memory::of(address_of(address))
}

impl direct::Assembler for Direct {
    type Condition = Condition;

    const CONVENTION: Convention = operands::CONVENTION;

    fn new(expected_bytes: usize) -> Result<Direct, Error> {
        let mut assembler = Assembler::first_pass();
        assembler.code.reserve_ops(expected_bytes);
        Ok(Direct {
            assembler,
            fragments: Fragments::new(expected_bytes),
            features: Features::detect()?,
        })
    }

    fn finish(self, prologue: &Prologue) -> (Vec<u8>, Layout<Condition>) {
        linkage::link(prologue, &self.assembler.finish(), self.fragments)
    }

    fn place_of(register: Register) -> Place {
        match reg_of(register) {
            Reg::Float(number) => Place::FloatRegister(number),
            _ => Place::Register(register),
        }
    }

    fn copy(&mut self, to: Register, from: Register) {
        self.assembler.copy(reg_of(to), reg_of(from));
    }

    fn constant(&mut self, to: Register, bits: u64) {
        self.set_register(reg_of(to), bits);
    }

    fn load(&mut self, to: Register, width: Width, address: Address) {
        self.assembler.load(reg_of(to), width, memory(address));
    }

    fn load_address(&mut self, to: Register, address: Address) {
        self.assembler.load_address(to, memory(address));
    }

    fn store(&mut self, width: Width, address: Address, value: Input) {
        (self.assembler).store(width, memory(address), input_of(value));
    }

    fn zero_words(&mut self, address: Address, words: u32) {
        self.zero(address_of(address), words);
    }

    fn set_if(&mut self, to: Register, condition: Condition) {
        self.assembler.set_byte(to, condition);
        self.assembler.extend(to, Width::U8, Operand::Register(to));
    }

    fn copy_if(&mut self, condition: Condition, to: Register, from: Register) {
        self.assembler.copy_if(condition, Size::Full, to, from);
    }

    #[inline]
    fn unary<A: Allocator<Self>>(allocator: &mut A, op: Unary, operand: A::Value) -> Register {
        Selector(allocator).unary(op, operand)
    }

    #[inline]
    fn binary<A: Allocator<Self>>(
        allocator: &mut A,
        op: Binary,
        left: A::Value,
        right: A::Value,
    ) -> Computed<Condition> {
        Selector(allocator).binary(op, left, right)
    }

    #[inline]
    fn compare<A: Allocator<Self>>(
        allocator: &mut A,
        relation: Relation,
        left: A::Value,
        right: A::Value,
    ) -> Condition {
        Selector(allocator).compare(relation, left, right)
    }

    #[inline]
    fn select<A: Allocator<Self>>(
        allocator: &mut A,
        condition: Condition,
        if_true: A::Value,
        if_false: A::Value,
    ) -> Register {
        Selector(allocator).select(condition, if_true, if_false)
    }

    #[inline]
    fn index<A: Allocator<Self>>(
        allocator: &mut A,
        base: A::Value,
        index: A::Value,
        stride: u32,
    ) -> Register {
        Selector(allocator).index(base, index, stride)
    }

    fn count_up(&mut self, address: Address) {
        with_memory!(self.assembler, [inc DWORD], memory(address), []);
    }

    fn count_down(&mut self, address: Address, relation: Relation) -> Condition {
        with_memory!(self.assembler, [dec QWORD], memory(address), []);
        condition_of(relation)
    }

    fn zero_pairs_in_loop(&mut self, address: Address, pairs: u32, counter: Register) {
        const PAIR_BYTES: u64 = 16;
        self.constant(counter, PAIR_BYTES * u64::from(pairs));
        let top = self.fragment();
        self.jump(top);
        self.resume(top);
        let last = ir::Address {
            index: Some((Reg::General(counter), 1)),
            offset: address.offset - PAIR_BYTES as i32,
            ..address_of(address)
        };
        self.zero(last, 2);
        self.in_place(Arithmetic::Subtract, counter, Source::Constant(PAIR_BYTES));
        let [done, again] = self.branch(Condition::NotEqual);
        self.resume(again);
        self.jump(top);
        self.resume(done);
    }

    fn set_all_bits_if(&mut self, to: Register, truth: Register) {
        self.in_place(Arithmetic::Multiply, truth, Source::Constant(u64::MAX));
        self.in_place(Arithmetic::Or, to, Source::Register(Reg::General(truth)));
    }

    fn mark_card(&mut self, address: Address) {
        self.assembler.mark_card(address_of(address), CARDS);
    }

    fn allocate(&mut self, to: Register, header: u64, bytes: Input, bump: Option<Bump>) {
        let bytes = input_of(bytes);
        let Some(bump) = bump else {
            return self.assembler.call_allocator(to, header, bytes);
        };
        self.assembler.compare_bump(to, bump);
        let [fits, full] = self.branch(Condition::Above);
        let done = self.fragment();
        self.resume(fits);
        self.assembler.take_from_bump(to, header, bump);
        self.jump(done);
        self.resume_rarely(full);
        self.assembler.call_allocator(to, header, bytes);
        self.jump(done);
        self.resume(done);
    }

    fn call_native(&mut self, function: u64, words: Address, sets_exit_sp: bool) {
        if sets_exit_sp {
            with_memory!(self.assembler, [mov], Memory::at(CONTEXT, EXIT_SP), [, rsp]);
        }
        self.load_address(RDI, words);
        self.copy(RSI, RDI);
        self.constant(SCRATCH, function);
        asm!(self.assembler; call r11);
    }

    fn call_guest(&mut self, entry: i32) {
        with_memory!(self.assembler, [call QWORD], Memory::at(RDI, entry), []);
    }

    fn patch_point(&mut self) -> Mark {
        let mark = self.mark();
        self.assembler.code.extend(PATCH_POINT);
        mark
    }

    fn compare_stack_limit(&mut self) -> Condition {
        asm!(self.assembler; cmp rsp, [BYTE r15 + STACK_LIMIT as i8]);
        Condition::Below
    }

    fn trap(&mut self) -> Mark {
        self.assembler.code.extend(TRAP);
        self.mark()
    }

    fn leave(&mut self) {
        asm!(self.assembler; leave; ret);
        self.fragments.end_with_return();
    }

    fn unreachable(&mut self) {
        asm!(self.assembler; ud2);
        self.exit();
    }

    #[inline]
    fn offset(&self) -> u32 {
        self.assembler.offset()
    }

    #[inline]
    fn fragments(&self) -> &Fragments<Condition> {
        &self.fragments
    }

    #[inline]
    fn fragments_mut(&mut self) -> &mut Fragments<Condition> {
        &mut self.fragments
    }
}
