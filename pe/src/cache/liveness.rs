//! Which registers of an unsimplified method are live, wherever a merge or a frame state asks.

use super::bits::Bits;
use hashbrown::HashMap;
use perigord::lifted::{Inst, Method, Position, Reg};
use smallvec::{SmallVec, smallvec};
use std::slice;

/// The registers that `inst` reads, in the order in which a deferred instruction takes them.
pub fn reads(inst: &Inst) -> SmallVec<[Reg; 8]> {
    match *inst {
        Inst::Move { src, .. } | Inst::Unary { src, .. } | Inst::IsConstant { src, .. } => {
            smallvec![src]
        }
        Inst::Binary { left, right, .. } => smallvec![left, right],
        Inst::Select {
            condition,
            if_true,
            if_false,
            ..
        } => smallvec![condition, if_true, if_false],
        Inst::Offset { base, .. } | Inst::Load { base, .. } => smallvec![base],
        Inst::Index { base, index, .. } => smallvec![base, index],
        Inst::Store { base, src, .. } => smallvec![base, src],
        Inst::Barrier { base, tag, .. } => match tag {
            Some((tag, _)) => smallvec![base, tag],
            None => smallvec![base],
        },
        Inst::Allocate { bytes, .. } | Inst::Reserve { bytes, .. } => smallvec![bytes],
        Inst::Call { ref arguments, .. } => SmallVec::from_slice(arguments),
        Inst::CallGuest {
            site,
            arguments: [unit, values, count],
            ..
        } => smallvec![unit, values, count, site],
        Inst::EnterFrame { ref arguments, .. } => SmallVec::from_slice(arguments),
        Inst::LeaveFrame { frame } => smallvec![frame],
        Inst::Profile { src, counts, .. } => smallvec![src, counts],
        Inst::Branch { condition, .. } => smallvec![condition],
        Inst::Return { ref values } => SmallVec::from_slice(values),
        Inst::Const { .. }
        | Inst::Machine { .. }
        | Inst::InTier { .. }
        | Inst::Poll { .. }
        | Inst::Rarely
        | Inst::Deoptimize { .. }
        | Inst::LoopHead { .. }
        | Inst::Jump { .. }
        | Inst::Trap { .. } => SmallVec::new(),
    }
}

/// The registers that `inst` writes.
pub fn writes(inst: &Inst) -> &[Reg] {
    match inst {
        Inst::Const { dst, .. }
        | Inst::Move { dst, .. }
        | Inst::Unary { dst, .. }
        | Inst::Binary { dst, .. }
        | Inst::Select { dst, .. }
        | Inst::Offset { dst, .. }
        | Inst::Index { dst, .. }
        | Inst::Load { dst, .. }
        | Inst::Allocate { dst, .. }
        | Inst::Reserve { dst, .. }
        | Inst::EnterFrame { dst, .. }
        | Inst::Machine { dst }
        | Inst::InTier { dst, .. }
        | Inst::IsConstant { dst, .. }
        | Inst::Poll { dst, .. }
        | Inst::Profile { dst, .. } => slice::from_ref(dst),
        Inst::Call { results, .. } => results,
        Inst::CallGuest { results, .. } => results,
        Inst::Store { .. }
        | Inst::Barrier { .. }
        | Inst::LeaveFrame { .. }
        | Inst::Rarely
        | Inst::Deoptimize { .. }
        | Inst::LoopHead { .. }
        | Inst::Jump { .. }
        | Inst::Branch { .. }
        | Inst::Return { .. }
        | Inst::Trap { .. } => &[],
    }
}

fn targets(inst: &Inst) -> SmallVec<[Position; 2]> {
    match *inst {
        Inst::Jump { to } => smallvec![to],
        Inst::Branch {
            if_true, if_false, ..
        } => smallvec![if_true, if_false],
        _ => SmallVec::new(),
    }
}

/// The live registers of one method.
pub struct Liveness {
    before: HashMap<Position, Box<[Reg]>>,
    /// For each loop head, the position of its last backward jump.
    loop_ends: HashMap<Position, Position>,
    /// How many instructions do any work.
    pub weight: usize,
}

impl Liveness {
    /// Works them out.
    pub fn of(method: &Method) -> Liveness {
        let empty = Bits::new(method.registers.len());
        let mut at_targets = HashMap::new();
        let mut loop_ends = HashMap::new();
        for (position, inst) in (0..).zip(&method.code) {
            for target in targets(inst) {
                at_targets.entry(target).or_insert_with(|| empty.clone());
                if target <= position {
                    loop_ends.insert(target, position);
                }
            }
        }
        if !loop_ends.is_empty() {
            while sweep(method, &mut at_targets, |_, _, _| {}) {}
        }
        let mut before = HashMap::new();
        sweep(method, &mut at_targets, |position, is_target, live| {
            if is_target || is_asked(method, position as usize) {
                before.insert(position, live.iter().collect());
            }
        });
        let is_free = |inst: &&Inst| {
            matches!(
                inst,
                Inst::Move { .. } | Inst::Const { .. } | Inst::Jump { .. }
            )
        };
        Liveness {
            before,
            loop_ends,
            weight: method.code.len() - method.code.iter().filter(is_free).count(),
        }
    }

    /// For the entry, a jump's target, a way out to the interpreter, or just after a call.
    pub fn before(&self, position: Position) -> &[Reg] {
        self.before.get(&position).map_or(&[], |live| live)
    }

    /// The position of the last backward jump to `head`, if there is any.
    pub fn loop_end(&self, head: Position) -> Option<Position> {
        self.loop_ends.get(&head).copied()
    }
}

fn is_asked(method: &Method, position: usize) -> bool {
    position == 0
        || matches!(
            method.code[position],
            Inst::Poll { .. } | Inst::Deoptimize { .. }
        )
        || matches!(
            method.code[position - 1],
            Inst::Call { .. } | Inst::CallGuest { .. }
        )
}

/// One backward pass. Returns whether the set at any target grew.
fn sweep(
    method: &Method,
    at_targets: &mut HashMap<Position, Bits>,
    mut visit: impl FnMut(Position, bool, &Bits),
) -> bool {
    let mut changed = false;
    let mut live = Bits::new(method.registers.len());
    for (position, inst) in method.code.iter().enumerate().rev() {
        if matches!(
            inst,
            Inst::Jump { .. } | Inst::Branch { .. } | Inst::Return { .. } | Inst::Trap { .. }
        ) {
            live.clear();
            for target in targets(inst) {
                live.add_all(&at_targets[&target]);
            }
        }
        for &register in writes(inst) {
            live.remove(register);
        }
        for register in reads(inst) {
            live.insert(register);
        }
        let position = position as Position;
        let known = at_targets.get_mut(&position);
        visit(position, known.is_some(), &live);
        if let Some(known) = known.filter(|known| **known != live) {
            known.clone_from(&live);
            changed = true;
        }
    }
    changed
}
