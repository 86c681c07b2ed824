//! Entering, calling and leaving.
//!
//! Invariant: a frame is `push rbp; mov rbp, rsp; sub rsp, size`, and `rsp` does not move again but
//! for a moment around the allocation stub. The unwinder and the frame walker rely on both.

use super::Emitter;
use super::assembler::{Assembler, Memory, Operand, asm, with_memory, with_operand};
use crate::convention::{
    ARGUMENTS, CONTEXT, EXIT_SP, INTERPRETER_STUB, PATCH_POINT, RDI, RESULTS, RSP, STACK_LIMIT,
};
use crate::ir::{Arithmetic, Callee, Condition, Input, Instruction, Reg, Source, Stop};
use perigord_backend::LARGE_FRAME;

impl Assembler {
    /// Hands a call to the interpreter, before any frame has been made for it.
    pub(super) fn jump_to_interpreter(&mut self) {
        asm!(self; jmp QWORD [BYTE r15 + INTERPRETER_STUB as i8]);
    }
}

impl Emitter<'_> {
    pub(super) fn prologue(&mut self) {
        let checks_stack = self.checks_stack();
        let refuse = self.assembler.label();
        if let Some(arity) = self.function.arity {
            asm!(self.assembler; cmp rsi, arity as i32);
            self.assembler.jump_if(Condition::NotEqual, refuse);
        }
        self.assembler.place(self.recursive_entry);
        if checks_stack {
            asm!(self.assembler; lea r11, [rsp - self.frame_size as i32]; cmp r11, [BYTE r15 + STACK_LIMIT as i8]);
            self.assembler.jump_if(Condition::Below, refuse);
        }
        if checks_stack || self.function.arity.is_some() {
            self.deferred.push((refuse, super::Deferred::Interpret));
        }
        asm!(self.assembler; push rbp; mov rbp, rsp);
        if self.frame_size > 0 {
            self.assembler.in_place(
                Arithmetic::Subtract,
                RSP,
                Source::Constant(self.frame_size.into()),
            );
        }
    }

    fn checks_stack(&self) -> bool {
        self.function.callable && self.frame_size > LARGE_FRAME
    }

    /// Whether the code from the recursive entry on may read the argument at `position`.
    fn reads_argument(&self, position: u8) -> bool {
        match &self.function.blocks[0].instructions[0] {
            Instruction::Arguments(used) if !self.checks_stack() => {
                used.iter().any(|(used, _)| *used == position)
            }
            _ => true,
        }
    }

    pub(super) fn interpret(&mut self) {
        self.assembler.jump_to_interpreter();
        self.remark("interpreter");
    }

    pub(super) fn epilogue(&mut self, values: [Input; 2]) {
        for (value, register) in values.into_iter().zip(RESULTS) {
            self.pass(register, value);
        }
        if self.frame_size > 0 {
            self.assembler.in_place(
                Arithmetic::Add,
                RSP,
                Source::Constant(self.frame_size.into()),
            );
        }
        asm!(self.assembler; pop rbp; ret);
    }

    /// Allocation has put any input but a constant in its register already.
    fn pass(&mut self, register: u8, input: Input) {
        if let Input::Constant(bits) = input {
            self.assembler.constant(Reg::General(register), bits);
        }
    }

    pub(super) fn call_native(
        &mut self,
        name: &'static str,
        function: u64,
        sets_exit_sp: bool,
        stop: Option<Stop>,
    ) {
        if sets_exit_sp {
            with_memory!(self.assembler, [mov], Memory::at(CONTEXT, EXIT_SP), [, rsp]);
        }
        asm!(self.assembler; mov rdi, rsp; mov rsi, rsp);
        let function = self.assembler.pooled(function);
        self.call(Operand::Memory(function));
        self.remark(name);
        self.patch_point(stop);
    }

    pub(super) fn call_guest(
        &mut self,
        callee: Callee,
        arguments: &[(u8, Input)],
        stop: Option<Stop>,
    ) {
        for &(position, argument) in arguments {
            if callee != Callee::Itself || self.reads_argument(position) {
                self.pass(ARGUMENTS[usize::from(position)], argument);
            }
        }
        match callee {
            Callee::Itself => asm!(self.assembler; call =>self.recursive_entry),
            Callee::InUnit(offset) => self.call(Operand::Memory(Memory::at(RDI, offset))),
            Callee::At(Input::Register(entry)) => self.call(Operand::of(entry)),
            Callee::At(Input::Constant(entry)) => {
                let entry = self.assembler.pooled(entry);
                self.call(Operand::Memory(entry));
            }
        }
        self.patch_point(stop);
    }

    fn call(&mut self, entry: Operand) {
        with_operand!(self.assembler, [call], Rq QWORD entry, []);
    }

    fn patch_point(&mut self, stop: Option<Stop>) {
        if let Some(stop) = stop {
            self.stops[stop as usize] = self.assembler.offset();
            self.assembler.code.extend(PATCH_POINT);
        }
    }
}
