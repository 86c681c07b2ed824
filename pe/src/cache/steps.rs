//! A cached graph's instructions and terminators with their operands looked up in advance.
//!
//! The evaluator decides most instructions without emitting anything. Finding their operands in the
//! graph would then take longer than deciding them.

use super::schedule::{CachedGraph, Home, Rank, Segment, Slot};
use crate::graph::{Cause, InstData, Op, Snapshot, Terminator, Value};
use perigord::lifted::{self, Binary, Field, Kind, Unary};

/// An instruction, as [`Op`] describes it. `to` and `kind` are those of its result.
#[derive(Clone, Copy)]
pub enum Step {
    Unary {
        op: Unary,
        operand: Slot,
        to: Slot,
        kind: Kind,
    },
    Binary {
        op: Binary,
        left: Home,
        right: Home,
        to: Slot,
        kind: Kind,
    },
    Offset {
        base: Slot,
        bytes: i32,
        to: Slot,
    },
    Index {
        base: Slot,
        index: Slot,
        stride: u32,
        to: Slot,
    },
    Load {
        base: Slot,
        field: Field,
        to: Slot,
        kind: Kind,
    },
    Store {
        base: Slot,
        field: Field,
        value: Home,
    },
    Barrier {
        base: Slot,
    },
    Profile {
        condition: Home,
        counts: Home,
        to: Slot,
    },
    /// One that has to be read from the graph: it is rare, or has a constant where few have.
    Other,
}

/// How a segment ends.
#[derive(Default)]
pub enum End {
    #[default]
    Unreachable,
    /// The moves fill the target's live parameters, and happen all at once.
    Jump {
        target: Rank,
        moves: Box<[(Slot, Home)]>,
    },
    /// The targets are for false and for true.
    Branch {
        condition: Home,
        targets: [Rank; 2],
    },
    Return(Box<[Home]>),
    Leave(Snapshot, Cause),
}

impl CachedGraph {
    /// The steps for the instructions of `segment`, without the call that may end it.
    pub(super) fn steps_of(&self, segment: &Segment) -> Box<[Step]> {
        let plain = &segment.insts[..segment.insts.len() - usize::from(segment.calls)];
        let step = |&inst| self.step(&self.graph.insts[inst]).unwrap_or(Step::Other);
        plain.iter().map(step).collect()
    }

    fn step(&self, inst: &InstData) -> Option<Step> {
        let home = |position: usize| self.home(inst.args[position]);
        let slot = |position: usize| match home(position) {
            Home::Slot(slot) => Some(slot),
            Home::Constant(..) => None,
        };
        let (to, kind) = match inst.results.first() {
            Some(&result) => (self.slot(result) as Slot, self.graph.kind(result)),
            None => (0, Kind::Int),
        };
        Some(match inst.op {
            Op::Unary(op) => Step::Unary {
                op,
                operand: slot(0)?,
                to,
                kind,
            },
            Op::Binary(op) => Step::Binary {
                op,
                left: home(0),
                right: home(1),
                to,
                kind,
            },
            Op::Offset(bytes) => Step::Offset {
                base: slot(0)?,
                bytes,
                to,
            },
            Op::Index(stride) => Step::Index {
                base: slot(0)?,
                index: slot(1)?,
                stride,
                to,
            },
            Op::Load(field) => Step::Load {
                base: slot(0)?,
                field,
                to,
                kind,
            },
            Op::Store(field) => Step::Store {
                base: slot(0)?,
                field,
                value: home(1),
            },
            Op::Barrier { .. } => Step::Barrier { base: slot(0)? },
            Op::Deferred(lifted::Inst::Profile { .. }) => Step::Profile {
                condition: home(0),
                counts: home(1),
                to,
            },
            _ => return None,
        })
    }

    pub(super) fn end_of(&self, segment: &Segment) -> End {
        match self.graph.blocks[segment.block].terminator {
            Terminator::Unreachable => End::Unreachable,
            Terminator::Switch(..) => unreachable!("a cached graph has no switch"),
            Terminator::Jump(block, ref passed) => {
                let target = self.ranks[block];
                let live = &self.segments[target as usize].live;
                let params = self.graph.blocks[block].params.iter();
                let to_move = |(&param, &value): (&Value, &Value)| {
                    (self.slot(param) as Slot, self.home(value))
                };
                let moves = params.zip(passed).map(to_move);
                let moves = moves.filter(|(slot, _)| live.contains(slot)).collect();
                End::Jump { target, moves }
            }
            Terminator::Branch {
                condition,
                if_true,
                if_false,
                ..
            } => End::Branch {
                condition: self.home(condition),
                targets: [self.ranks[if_false], self.ranks[if_true]],
            },
            Terminator::Return(ref values) => {
                End::Return(values.iter().map(|&it| self.home(it)).collect())
            }
            Terminator::Deoptimize(reason, at) => End::Leave(at, reason.cause),
        }
    }
}
