//! Which registers of an unsimplified method are live, wherever a merge or a frame state asks.

use super::bits::{Bits, Rows};
use hashbrown::HashMap;
use perigord::lifted::{Inst, Method, Position, Reg};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;
use std::slice;

/// The registers that `inst` reads, in the order in which a deferred instruction takes them.
#[inline]
pub fn reads(inst: &Inst) -> SmallVec<[Reg; 8]> {
    match *inst {
        Inst::Move { src, .. }
        | Inst::Unary { src, .. }
        | Inst::IsConstant { src, .. }
        | Inst::Variable { src, .. } => {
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
        Inst::LoopKey { key, unit, .. } => smallvec![key, unit],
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
#[inline]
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
        | Inst::LoopKey { dst, .. }
        | Inst::Poll { dst, .. }
        | Inst::Profile { dst, .. } => slice::from_ref(dst),
        Inst::Call { results, .. } => results,
        Inst::CallGuest { results, .. } => results,
        Inst::Store { .. }
        | Inst::Barrier { .. }
        | Inst::LeaveFrame { .. }
        | Inst::Variable { .. }
        | Inst::Rarely
        | Inst::Deoptimize { .. }
        | Inst::LoopHead { .. }
        | Inst::Jump { .. }
        | Inst::Branch { .. }
        | Inst::Return { .. }
        | Inst::Trap { .. } => &[],
    }
}

fn targets(inst: &Inst) -> impl Iterator<Item = Position> {
    let targets = match *inst {
        Inst::Jump { to } => [Some(to), None],
        Inst::Branch {
            if_true, if_false, ..
        } => [Some(if_true), Some(if_false)],
        _ => [None, None],
    };
    targets.into_iter().flatten()
}

/// What is live at each target of a jump.
struct Targets {
    /// By position.
    rows: Vec<Option<u32>>,
    live: Rows,
}

/// The live registers of one method.
pub struct Liveness {
    /// By position: a part of `registers`, which is empty where nothing asks.
    before: Vec<Range<u32>>,
    registers: Vec<Reg>,
    /// For each loop head, the position of its last backward jump.
    loop_ends: HashMap<Position, Position>,
    /// How many instructions do any work.
    pub weight: usize,
}

impl Liveness {
    /// Works them out.
    pub fn of(method: &Method) -> Liveness {
        let (mut rows, mut count) = (vec![None; method.code.len()], 0);
        let mut loop_ends = HashMap::new();
        for (position, inst) in (0..).zip(&method.code) {
            for target in targets(inst) {
                if rows[target as usize].is_none() {
                    rows[target as usize] = Some(count);
                    count += 1;
                }
                if target <= position {
                    loop_ends.insert(target, position);
                }
            }
        }
        let live = Rows::new(count as usize, method.registers.len());
        let mut at_targets = Targets { rows, live };
        if !loop_ends.is_empty() {
            while sweep(method, &mut at_targets, |_, _, _| {}) {}
        }
        let (mut before, mut registers) = (vec![0..0; method.code.len()], Vec::new());
        sweep(method, &mut at_targets, |position, is_target, live| {
            if is_target || is_asked(method, position) {
                let start = registers.len() as u32;
                live.for_each(|register| registers.push(register));
                before[position] = start..registers.len() as u32;
            }
        });
        let is_free = |inst: &&Inst| {
            matches!(
                inst,
                Inst::Move { .. } | Inst::Const { .. } | Inst::Jump { .. } | Inst::Variable { .. }
            )
        };
        Liveness {
            before,
            registers,
            loop_ends,
            weight: method.code.len() - method.code.iter().filter(is_free).count(),
        }
    }

    /// For the entry, a jump's target, a way out to the interpreter, or just after a call.
    pub fn before(&self, position: Position) -> &[Reg] {
        let span = self.before.get(position as usize).unwrap_or(&(0..0));
        &self.registers[span.start as usize..span.end as usize]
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
            Inst::Poll { .. } | Inst::Deoptimize { .. } | Inst::LoopKey { .. }
        )
        || matches!(
            method.code[position - 1],
            Inst::Call { .. } | Inst::CallGuest { .. }
        )
}

/// One backward pass. Returns whether the set at any target grew.
fn sweep(
    method: &Method,
    at_targets: &mut Targets,
    mut visit: impl FnMut(usize, bool, &Bits),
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
                let row = at_targets.rows[target as usize].expect("each target has a row");
                live.add_row(&at_targets.live, row as usize);
            }
        }
        for &register in writes(inst) {
            live.remove(register);
        }
        for &register in &reads(inst) {
            live.insert(register);
        }
        let row = at_targets.rows[position];
        visit(position, row.is_some(), &live);
        changed |= row.is_some_and(|row| at_targets.live.replace(row as usize, &live));
    }
    changed
}
