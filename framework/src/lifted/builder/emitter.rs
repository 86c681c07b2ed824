//! Appends instructions, and keeps track of labels and of what is reachable.
//!
//! Invariant: nothing is emitted after a jump until a label that something jumps to is bound, so a
//! method has no dead code and never runs off its end.

use super::super::{Binary, Inst, Kind, Position, Reg, Role, Scalar, Unary};
use hashbrown::HashMap;

pub const INTEGER: Scalar = Scalar::any(Kind::Int);
pub const FLOAT: Scalar = Scalar::any(Kind::Float);
pub const BOOLEAN: Scalar = integers(0, 1);
pub const LENGTH: Scalar = integers(0, i64::MAX);
pub const ADDRESS: Scalar = Scalar::any(Kind::Ptr);

pub const fn integers(min: i64, max: i64) -> Scalar {
    Scalar {
        kind: Kind::Int,
        min,
        max,
    }
}

#[derive(Clone, Copy)]
pub struct Label(u32);

#[derive(Default)]
pub struct Emitter {
    pub registers: Vec<Scalar>,
    pub roles: Vec<(Reg, Role)>,
    code: Vec<Inst>,
    /// For each label, its position and whether anything jumps to it.
    labels: Vec<(Position, bool)>,
    /// The registers that only a `Const` writes.
    constants: HashMap<Reg, u64>,
    after_jump: bool,
}

impl Emitter {
    pub(super) fn register(&mut self, scalar: Scalar) -> Reg {
        self.registers.push(scalar);
        self.registers.len() as Reg - 1
    }

    pub(super) fn emit(&mut self, inst: Inst) {
        if !self.after_jump {
            self.after_jump = matches!(
                inst,
                Inst::Jump { .. } | Inst::Branch { .. } | Inst::Return { .. } | Inst::Trap { .. }
            );
            self.code.push(inst);
        }
    }

    /// Emits an instruction that writes a new register.
    pub(super) fn define(&mut self, scalar: Scalar, inst: impl FnOnce(Reg) -> Inst) -> Reg {
        let dst = self.register(scalar);
        self.emit(inst(dst));
        dst
    }

    /// Gives a register its only value.
    pub(super) fn set_constant(&mut self, dst: Reg, bits: u64, kind: Kind) {
        self.constants.insert(dst, bits);
        self.emit(Inst::Const { dst, bits, kind });
    }

    pub(super) fn constant_in(&self, register: Reg) -> Option<u64> {
        self.constants.get(&register).copied()
    }

    pub(super) fn integer(&mut self, value: i64) -> Reg {
        let dst = self.register(integers(value, value));
        self.set_constant(dst, value as u64, Kind::Int);
        dst
    }

    pub(super) fn float(&mut self, value: f64) -> Reg {
        let dst = self.register(FLOAT);
        self.set_constant(dst, value.to_bits(), Kind::Float);
        dst
    }

    pub(super) fn zero(&mut self, dst: Reg) {
        let kind = match self.registers[dst as usize].kind {
            Kind::Ref => Kind::Ref,
            _ => Kind::Int,
        };
        self.emit(Inst::Const { dst, bits: 0, kind });
    }

    /// Copies a word, between a float and its bits if just one register holds floats.
    pub(super) fn copy(&mut self, dst: Reg, src: Reg) {
        let is_float = |register: Reg| self.registers[register as usize].kind == Kind::Float;
        self.emit(match (is_float(src), is_float(dst)) {
            (true, false) => Inst::Unary {
                dst,
                op: Unary::FloatToBits,
                src,
            },
            (false, true) => Inst::Unary {
                dst,
                op: Unary::BitsToFloat,
                src,
            },
            _ => Inst::Move { dst, src },
        });
    }

    pub(super) fn copied(&mut self, scalar: Scalar, src: Reg) -> Reg {
        let dst = self.register(scalar);
        self.copy(dst, src);
        dst
    }

    pub(super) fn unary(&mut self, scalar: Scalar, op: Unary, src: Reg) -> Reg {
        self.define(scalar, |dst| Inst::Unary { dst, op, src })
    }

    pub(super) fn binary(&mut self, scalar: Scalar, op: Binary, left: Reg, right: Reg) -> Reg {
        self.define(scalar, |dst| Inst::Binary {
            dst,
            op,
            left,
            right,
        })
    }

    pub(super) fn with_integer(
        &mut self,
        scalar: Scalar,
        op: Binary,
        left: Reg,
        right: i64,
    ) -> Reg {
        let right = self.integer(right);
        self.binary(scalar, op, left, right)
    }

    pub(super) fn select(
        &mut self,
        scalar: Scalar,
        condition: Reg,
        if_true: Reg,
        if_false: Reg,
    ) -> Reg {
        self.define(scalar, |dst| Inst::Select {
            dst,
            condition,
            if_true,
            if_false,
        })
    }

    pub(super) fn label(&mut self) -> Label {
        self.labels.push((0, false));
        Label(self.labels.len() as u32 - 1)
    }

    /// Puts `label` here, and says whether this point is reachable.
    pub(super) fn bind(&mut self, label: Label) -> bool {
        let (position, is_used) = &mut self.labels[label.0 as usize];
        *position = self.code.len() as Position;
        self.after_jump &= !*is_used;
        !self.after_jump
    }

    fn refer(&mut self, label: Label) -> Position {
        self.labels[label.0 as usize].1 |= !self.after_jump;
        label.0
    }

    pub(super) fn jump(&mut self, label: Label) {
        let to = self.refer(label);
        self.emit(Inst::Jump { to });
    }

    pub(super) fn branch(&mut self, condition: Reg, if_true: Label, if_false: Label) {
        if let Some(known) = self.constant_in(condition) {
            return self.jump(if known != 0 { if_true } else { if_false });
        }
        let (if_true, if_false) = (self.refer(if_true), self.refer(if_false));
        self.emit(Inst::Branch {
            condition,
            if_true,
            if_false,
        });
    }

    /// Goes on if `condition` holds, and to `otherwise` if not.
    pub(super) fn require(&mut self, condition: Reg, otherwise: Label) {
        let next = self.label();
        self.branch(condition, next, otherwise);
        self.bind(next);
    }

    pub(super) fn trap_unless(&mut self, condition: Reg, message: &'static str) {
        let (trap, next) = (self.label(), self.label());
        self.branch(condition, next, trap);
        self.bind(trap);
        self.emit(Inst::Trap { message });
        self.bind(next);
    }

    /// The registers, and the code with positions for labels.
    pub(super) fn finish(mut self) -> (Vec<Scalar>, Vec<Inst>) {
        let resolve = |label: &mut Position| *label = self.labels[*label as usize].0;
        for inst in &mut self.code {
            match inst {
                Inst::Jump { to } => resolve(to),
                Inst::Branch {
                    if_true, if_false, ..
                } => {
                    resolve(if_true);
                    resolve(if_false);
                }
                _ => {}
            }
        }
        (self.registers, self.code)
    }
}
