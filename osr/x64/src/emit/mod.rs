//! Emission: allocated low-level IR becomes position-independent machine code.
//!
//! Invariant: whatever happens rarely (a trap, a poll, a full allocation run) is one forward branch
//! in line, to a few bytes placed after the last block.

mod arithmetic;
mod assembler;
mod calls;
mod conditions;
pub mod direct;
mod heap;
mod moves;

use crate::convention::{SCRATCH, STACK_LIMIT, TRAP};
use crate::features::Features;
use crate::ir::{
    Arithmetic, Block, Condition, Function, Input, Instruction, Reg, Source, Stop, Test,
};
use crate::layout::Layout;
use assembler::{Assembler, Label, Memory, asm, number};
use perigord_backend::Annotations;

/// The bytes of a function, and where each of its stops returns to.
pub(crate) struct Emitted {
    pub(crate) bytes: Vec<u8>,
    pub(crate) stops: Vec<u32>,
    pub(crate) annotations: Annotations,
}

/// Code that goes out of line.
#[derive(Clone, Copy)]
enum Deferred {
    Trap(Stop),
    /// Gives the overwritten operand back, and traps.
    Overflow {
        operation: Arithmetic,
        to: u8,
        right: Source,
        stop: Stop,
    },
    Poll {
        stop: Stop,
        resume: Label,
    },
    Allocate {
        to: u8,
        header: u64,
        bytes: Input,
        resume: Label,
    },
    Interpret,
}

struct Emitter<'a> {
    assembler: Assembler,
    function: &'a Function,
    layout: &'a Layout,
    features: Features,
    frame_size: u32,
    labels: Vec<Label>,
    recursive_entry: Label,
    deferred: Vec<(Label, Deferred)>,
    stops: Vec<u32>,
    annotations: Annotations,
}

pub(crate) fn emit(function: &Function, frame_size: u32, features: Features) -> Emitted {
    let layout = Layout::new(&function.blocks);
    let pass = |mut assembler: Assembler| {
        let mut emitter = Emitter {
            labels: function.blocks.iter().map(|_| assembler.label()).collect(),
            recursive_entry: assembler.label(),
            assembler,
            function,
            layout: &layout,
            features,
            frame_size,
            deferred: Vec::new(),
            stops: vec![0; function.stops.len()],
            annotations: Annotations::default(),
        };
        emitter.function();
        emitter
    };
    let first = pass(Assembler::first_pass());
    let Emitter {
        assembler,
        stops,
        annotations,
        ..
    } = pass(first.assembler.second_pass());
    Emitted {
        bytes: assembler.finish(),
        stops,
        annotations,
    }
}

impl Emitter<'_> {
    fn function(&mut self) {
        self.prologue();
        for (position, &block) in self.layout.order.iter().enumerate() {
            if self.layout.aligned[block as usize] {
                self.assembler.align_loop();
            }
            self.assembler.place(self.labels[block as usize]);
            let next = self.layout.order.get(position + 1).copied();
            let data = &self.function.blocks[block as usize];
            let mut marks = data.marks.iter().peekable();
            for (index, instruction) in (0..).zip(&data.instructions) {
                if let Some(&(_, mark)) = marks.next_if(|mark| mark.0 == index) {
                    self.annotations.marks.push((self.assembler.offset(), mark));
                }
                self.instruction(instruction, next);
            }
        }
        self.annotations.inline_bytes = self.assembler.offset();
        for (label, code) in std::mem::take(&mut self.deferred) {
            self.assembler.place(label);
            self.out_of_line(code);
        }
        self.annotations.text_bytes = self.assembler.offset();
    }

    fn instruction(&mut self, instruction: &Instruction, next: Option<Block>) {
        let assembler = &mut self.assembler;
        match *instruction {
            Instruction::Arguments(_) => {}
            Instruction::Move { to, from } => assembler.copy(to, from),
            Instruction::Constant { to, bits } => assembler.constant(to, bits),
            Instruction::LoadAddress { to, address } => {
                assembler.load_address(number(to), Memory::of(address))
            }
            Instruction::Load { to, width, address } => {
                assembler.load(to, width, Memory::of(address))
            }
            Instruction::Store {
                width,
                address,
                value,
            } => assembler.store(width, Memory::of(address), value),
            Instruction::Unary {
                operation,
                to,
                from,
            } => assembler.unary(operation, to, from),
            Instruction::Arithmetic {
                operation,
                to,
                left,
                right,
            } => assembler.arithmetic(operation, to, left, right),
            Instruction::Checked {
                operation: Arithmetic::Multiply,
                to,
                left,
                right,
                stop,
            } => {
                assembler.multiply(to, left, right);
                let label = self.defer(Deferred::Trap(stop));
                self.assembler.jump_if(Condition::Overflow, label);
            }
            Instruction::Checked {
                operation,
                to,
                right,
                stop,
                ..
            } => self.checked(operation, number(to), right, stop),
            Instruction::Shift {
                operation,
                to,
                left,
                count,
            } => assembler.shift(operation, to, left, count, self.features),
            Instruction::Wide {
                operation,
                signed,
                size,
                right,
                ..
            } => assembler.wide(operation, signed, size, number(right)),
            Instruction::FloatArithmetic {
                operation,
                to,
                left,
                right,
            } => {
                assembler.float_arithmetic(
                    operation,
                    number(to),
                    number(left),
                    right,
                    self.features,
                );
            }
            Instruction::Set { to, test } => assembler.set(number(to), test),
            Instruction::Select {
                to,
                size,
                test,
                if_true,
                ..
            } => assembler.select(to, size, test, if_true),
            Instruction::TrapIf { test, stop } => {
                let label = self.defer(Deferred::Trap(stop));
                self.assembler.branch(test, label);
            }
            Instruction::Poll { stop } => self.poll(stop),
            Instruction::MarkCard { address, cards } => assembler.mark_card(address, cards),
            Instruction::Allocate {
                to,
                header,
                bytes,
                bump,
            } => self.allocate(number(to), header, bytes, bump),
            Instruction::CallNative {
                name,
                function,
                walks,
                is_sampled,
                stop,
            } => self.call_native(name, function, walks || is_sampled, stop),
            Instruction::CallGuest {
                callee,
                ref arguments,
                stop,
                ..
            } => self.call_guest(callee, arguments, stop),
            Instruction::Jump { target, .. } => self.jump(target, next),
            Instruction::Branch { test, targets } => self.branch(test, targets, next),
            Instruction::Switch {
                index,
                ref targets,
                ref entries,
            } => {
                let destination =
                    |&entry: &u32| self.layout.destinations[targets[entry as usize] as usize];
                let labels = entries
                    .iter()
                    .map(|it| self.labels[destination(it) as usize]);
                assembler.jump_through_table(number(index), labels.collect());
                self.remark("jump table");
            }
            Instruction::Return(values) => self.epilogue(values),
            Instruction::Trap { stop } => self.trap(stop, "exit"),
            Instruction::Unreachable => asm!(assembler; ud2),
        }
    }

    fn jump(&mut self, target: Block, next: Option<Block>) {
        let target = self.layout.destinations[target as usize];
        if Some(target) != next {
            self.assembler.jump(self.labels[target as usize]);
        }
    }

    fn branch(&mut self, test: Test, targets: [Block; 2], next: Option<Block>) {
        let [if_true, if_false] = targets.map(|target| self.layout.destinations[target as usize]);
        // Failing a fall-through, the likelier target, which comes first, gets the single jump.
        let invert = Some(if_true) == next || (Some(if_false) != next && if_false < if_true);
        let (test, taken, other) = if invert {
            (test.inverted(), if_false, if_true)
        } else {
            (test, if_true, if_false)
        };
        self.assembler.branch(test, self.labels[taken as usize]);
        self.jump(other, next);
    }

    fn defer(&mut self, code: Deferred) -> Label {
        let label = self.assembler.label();
        self.deferred.push((label, code));
        label
    }

    fn checked(&mut self, operation: Arithmetic, to: u8, right: Source, stop: Stop) {
        if !is_reversible(to, right) {
            self.assembler.copy(Reg::General(SCRATCH), Reg::General(to));
        }
        self.assembler.in_place(operation, to, right);
        let label = self.defer(Deferred::Overflow {
            operation,
            to,
            right,
            stop,
        });
        self.assembler.jump_if(Condition::Overflow, label);
    }

    fn poll(&mut self, stop: Stop) {
        let resume = self.assembler.label();
        let label = self.defer(Deferred::Poll { stop, resume });
        const { assert!(STACK_LIMIT == 0) };
        asm!(self.assembler; cmp rsp, [r15]);
        self.assembler.jump_if(Condition::Below, label);
        self.assembler.place(resume);
    }

    fn trap(&mut self, stop: Stop, remark: &'static str) {
        self.assembler.code.extend(TRAP);
        self.stops[stop as usize] = self.assembler.offset();
        self.remark(remark);
    }

    fn out_of_line(&mut self, code: Deferred) {
        match code {
            Deferred::Trap(stop) => self.trap(stop, "guard"),
            Deferred::Overflow {
                operation,
                to,
                right,
                stop,
            } => {
                match operation {
                    _ if !is_reversible(to, right) => {
                        self.assembler.copy(Reg::General(to), Reg::General(SCRATCH))
                    }
                    Arithmetic::Add => self.assembler.in_place(Arithmetic::Subtract, to, right),
                    _ => self.assembler.in_place(Arithmetic::Add, to, right),
                }
                self.trap(stop, "overflow");
            }
            Deferred::Poll { stop, resume } => {
                self.trap(stop, "poll");
                self.assembler.jump(resume);
            }
            Deferred::Allocate {
                to,
                header,
                bytes,
                resume,
            } => {
                self.allocate_slowly(to, header, bytes);
                self.assembler.jump(resume);
            }
            Deferred::Interpret => self.interpret(),
        }
    }

    fn remark(&mut self, remark: &'static str) {
        self.annotations
            .remarks
            .push((self.assembler.offset(), remark));
    }
}

/// Whether the opposite operation gives `to` back. If not, the scratch register keeps a copy.
fn is_reversible(to: u8, right: Source) -> bool {
    !right.reads(Reg::General(to))
}
