//! Fragments: runs of instructions without jumps, which are put in order only at the end.
//!
//! A compiler that makes one pass learns that a path only leaves the function after it has emitted
//! that path. So jumps are left open, and the layout then moves such paths out of line.
//!
//! Invariant: a fragment ends before any that it leads to, except along a loop's back edge.

use super::super::assembler::{Assembler, asm, jump_if, with_condition};
use super::{Direct, Prologue};
use crate::ir::Condition;

const JUMP_BYTES: u32 = 5;
const BRANCH_BYTES: u32 = 6;

/// A run of instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment(u32);

impl Fragment {
    /// The one that follows the prologue.
    pub const FIRST: Fragment = Fragment(0);
}

/// A place in a fragment.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    fragment: Fragment,
    offset: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    /// It returns, or has yet to be ended.
    Return,
    /// It leaves for the interpreter.
    Exit,
    Jump(Fragment),
    /// The targets are for when the condition fails, and for when it holds.
    Branch(Condition, [Fragment; 2]),
}

#[derive(Clone, Copy)]
struct Data {
    start: u32,
    length: u32,
    end: End,
    predecessors: u32,
    is_cold: bool,
    is_placed: bool,
    /// Where it starts in the finished code.
    address: u32,
}

pub(super) struct Fragments {
    all: Vec<Data>,
    /// In the order in which they were ended.
    ended: Vec<Fragment>,
    /// The one that instructions go to.
    current: Fragment,
}

/// Where the fragments have gone.
pub struct Placement(Fragments);

impl Placement {
    /// The offset of `mark` in the finished code, which leaves out what nothing leads to.
    pub fn offset(&self, mark: Mark) -> Option<u32> {
        let data = self.0.data(mark.fragment);
        (data.predecessors > 0).then_some(data.address + mark.offset)
    }
}

impl Direct {
    /// A fragment that nothing leads to yet.
    pub fn fragment(&mut self) -> Fragment {
        self.fragments.add()
    }

    /// The fragment that instructions go to.
    pub fn current(&self) -> Fragment {
        self.fragments.current
    }

    /// The place of the next instruction.
    pub fn mark(&self) -> Mark {
        let fragment = self.current();
        let offset = self.assembler.offset() - self.fragments.data(fragment).start;
        Mark { fragment, offset }
    }

    /// Sends instructions to what follows `fragment`, which has not been ended.
    #[inline]
    pub fn resume(&mut self, mut fragment: Fragment) {
        if fragment == self.current() {
            return;
        }
        let (offset, fragments) = (self.assembler.offset(), &mut self.fragments);
        let left = fragments.data_mut(fragments.current);
        left.length = offset - left.start;
        let resumed = *fragments.data(fragment);
        if resumed.length > 0 {
            let rest = fragments.add();
            fragments.data_mut(rest).is_cold = resumed.is_cold;
            fragments.end(fragment, End::Jump(rest));
            fragment = rest;
        }
        fragments.data_mut(fragment).start = offset;
        fragments.current = fragment;
    }

    /// Like [`Direct::resume`], for code that goes out of line.
    pub fn resume_rarely(&mut self, fragment: Fragment) {
        self.resume(fragment);
        if self.mark().offset > 0 {
            let rest = self.fragment();
            self.jump(rest);
            self.resume(rest);
        }
        self.fragments.data_mut(self.current()).is_cold = true;
    }

    /// Ends the current fragment.
    pub fn jump(&mut self, target: Fragment) {
        self.fragments.end(self.current(), End::Jump(target));
    }

    /// Ends the current fragment. Gives new ones for when the flags fail `condition`, and meet it.
    pub fn branch(&mut self, condition: Condition) -> [Fragment; 2] {
        let is_cold = self.fragments.data(self.current()).is_cold;
        let targets = [self.fragment(), self.fragment()];
        for target in targets {
            self.fragments.data_mut(target).is_cold = is_cold;
        }
        (self.fragments).end(self.current(), End::Branch(condition, targets));
        targets
    }

    /// Ends the current fragment, whose last instruction never goes on. Whatever leads only to such
    /// fragments goes out of line.
    pub fn exit(&mut self) {
        self.fragments.end(self.current(), End::Exit);
    }

    pub(super) fn end_with_return(&mut self) {
        self.fragments.end(self.current(), End::Return);
    }

    /// Lays the fragments out after a prologue. The code is position independent.
    pub fn finish(mut self, prologue: &Prologue) -> (Vec<u8>, Placement) {
        let nowhere = self.fragment();
        self.resume(nowhere);
        let mut fragments = self.fragments;
        let bodies = self.assembler.finish();
        fragments.find_cold_and_skip_empty();
        let order = fragments.order();
        let mut code = Assembler::first_pass();
        code.code
            .reserve_ops(bodies.len() + order.len() * BRANCH_BYTES as usize + 128);
        let refuse = code.first_tier_prologue(prologue);
        let next_of = |index: usize| order.get(index + 1).copied();
        let mut address = code.offset();
        for (index, &fragment) in order.iter().enumerate() {
            let data = fragments.data_mut(fragment);
            data.address = address;
            let (branch, jump) = data.end.jumps(next_of(index));
            address +=
                data.length + branch.map_or(0, |_| BRANCH_BYTES) + jump.map_or(0, |_| JUMP_BYTES);
        }
        for (index, &fragment) in order.iter().enumerate() {
            let data = fragments.data(fragment);
            code.code
                .extend(&bodies[data.start as usize..][..data.length as usize]);
            let distance = |code: &Assembler, bytes, target| {
                fragments.data(target).address as i32 - (code.offset() + bytes) as i32
            };
            let (branch, jump) = data.end.jumps(next_of(index));
            if let Some((condition, target)) = branch {
                let distance = distance(&code, BRANCH_BYTES, target);
                jump_if!(code, condition, [DWORD distance]);
            }
            if let Some(target) = jump {
                let distance = distance(&code, JUMP_BYTES, target);
                asm!(code; jmp DWORD distance);
            }
        }
        code.place(refuse);
        code.jump_to_interpreter();
        (code.finish(), Placement(fragments))
    }
}

impl End {
    /// The conditional and the plain jump that it takes when `next` follows it.
    fn jumps(self, next: Option<Fragment>) -> (Option<(Condition, Fragment)>, Option<Fragment>) {
        let unless_next = |target| Some(target).filter(|&it| Some(it) != next);
        match self {
            End::Return | End::Exit => (None, None),
            End::Jump(target) => (None, unless_next(target)),
            End::Branch(condition, [fails, holds]) if Some(holds) == next => {
                (Some((condition.inverted(), fails)), None)
            }
            End::Branch(condition, [fails, holds]) => {
                (Some((condition, holds)), unless_next(fails))
            }
        }
    }

    fn targets(&mut self) -> &mut [Fragment] {
        match self {
            End::Return | End::Exit => &mut [],
            End::Jump(target) => std::slice::from_mut(target),
            End::Branch(_, targets) => targets,
        }
    }
}

impl Fragments {
    pub(super) fn new(expected_bytes: usize) -> Fragments {
        /// A typical length, from Lua programs.
        const FRAGMENT_BYTES: usize = 12;
        let mut fragments = Fragments {
            all: Vec::with_capacity(expected_bytes / FRAGMENT_BYTES),
            ended: Vec::with_capacity(expected_bytes / FRAGMENT_BYTES),
            current: Fragment::FIRST,
        };
        fragments.add();
        fragments
    }

    fn data(&self, fragment: Fragment) -> &Data {
        &self.all[fragment.0 as usize]
    }

    fn data_mut(&mut self, fragment: Fragment) -> &mut Data {
        &mut self.all[fragment.0 as usize]
    }

    fn add(&mut self) -> Fragment {
        self.all.push(Data {
            start: 0,
            length: 0,
            end: End::Return,
            predecessors: 0,
            is_cold: false,
            is_placed: false,
            address: 0,
        });
        Fragment(self.all.len() as u32 - 1)
    }

    fn end(&mut self, fragment: Fragment, end: End) {
        self.data_mut(fragment).end = end;
        self.ended.push(fragment);
    }

    /// Goes backwards, so that a fragment's targets are settled before it is. Those that have not
    /// been visited count as placed meanwhile, which marks the targets of back edges.
    fn find_cold_and_skip_empty(&mut self) {
        self.all.iter_mut().for_each(|data| data.is_placed = true);
        for index in (0..self.ended.len()).rev() {
            let fragment = self.ended[index];
            let mut data = *self.data(fragment);
            let mut leads_to_cold = data.end != End::Return;
            for target in data.end.targets() {
                let next = self.data(*target);
                leads_to_cold &= next.is_cold && !next.is_placed;
                if let (0, End::Jump(further), false) = (next.length, next.end, next.is_placed) {
                    *target = further;
                }
            }
            data.is_cold |= leads_to_cold;
            data.is_placed = false;
            *self.data_mut(fragment) = data;
        }
        self.all[0].is_cold = false;
        self.count_predecessors();
    }

    /// Counts the jumps to each fragment from those that can be reached.
    fn count_predecessors(&mut self) {
        self.all[0].predecessors = 1;
        let mut reached = vec![Fragment::FIRST];
        while let Some(fragment) = reached.pop() {
            let mut end = self.data(fragment).end;
            for &mut target in end.targets() {
                let data = self.data_mut(target);
                data.predecessors += 1;
                if data.predecessors == 1 {
                    reached.push(target);
                }
            }
        }
    }

    /// The hot fragments and then the cold ones. One that has a single way in follows that.
    fn order(&mut self) -> Vec<Fragment> {
        let mut order = Vec::with_capacity(self.ended.len());
        for is_cold in [false, true] {
            for index in 0..self.ended.len() {
                let is_due = |data: &Data| data.is_cold == is_cold && !data.is_placed;
                let first = self.ended[index];
                let mut next = Some(first)
                    .filter(|&it| is_due(self.data(it)) && self.data(it).predecessors > 0);
                while let Some(fragment) = next {
                    order.push(fragment);
                    self.data_mut(fragment).is_placed = true;
                    let mut end = self.data(fragment).end;
                    let follows =
                        |&it: &Fragment| is_due(self.data(it)) && self.data(it).predecessors == 1;
                    let targets = end.targets().iter().copied().filter(follows);
                    // The one that was emitted first comes first in the source too.
                    next = targets.min_by_key(|&it| self.data(it).start);
                }
            }
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::convention::PATCH_POINT;
    use crate::ir::Reg;
    use crate::{Annotations, Features, disassemble};

    const PROLOGUE: Prologue = Prologue {
        frame_size: 0,
        arity: None,
        counter: None,
    };

    /// What `emit` gives after the prologue, an instruction to each part.
    fn listing(emit: impl FnOnce(&mut Direct)) -> String {
        let mut code = Direct::new(Features::default(), 0);
        emit(&mut code);
        let (bytes, _) = code.finish(&PROLOGUE);
        let annotations = Annotations {
            text_bytes: bytes.len() as u32,
            ..Annotations::default()
        };
        let text = disassemble(&bytes, &annotations, false);
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        lines[3..lines.len() - 1].join("; ")
    }

    fn note(code: &mut Direct, number: u64) {
        code.constant(Reg::General(0), number);
    }

    #[test]
    fn what_only_leads_to_an_exit_goes_last() {
        let text = listing(|code| {
            let [fails, holds] = code.branch(Condition::Equal);
            code.resume(fails);
            note(code, 1);
            let later = code.fragment();
            code.jump(later);
            code.resume(later);
            code.unreachable();
            code.resume(holds);
            note(code, 2);
            code.leave();
        });
        assert_eq!(text, "jne L0; mov eax, 2; leave; ret; L0:; mov eax, 1; ud2");
    }

    #[test]
    fn a_path_that_was_interrupted_is_put_together_again() {
        let text = listing(|code| {
            let [fails, holds] = code.branch(Condition::Less);
            for (fragment, number) in [(fails, 1), (holds, 2), (fails, 3)] {
                code.resume(fragment);
                note(code, number);
            }
            code.leave();
            code.resume(holds);
            code.leave();
        });
        assert_eq!(
            text,
            "jl L0; mov eax, 1; mov eax, 3; leave; ret; L0:; mov eax, 2; leave; ret"
        );
    }

    #[test]
    fn a_mark_that_nothing_leads_to_has_no_offset() {
        let mut code = Direct::new(Features::default(), 0);
        let reached = code.patch_point();
        code.leave();
        let island = code.fragment();
        code.resume(island);
        let unreached = code.patch_point();
        code.jump(island);
        let (bytes, placement) = code.finish(&PROLOGUE);
        let offset = placement.offset(reached).unwrap() as usize;
        assert!(bytes[offset..].starts_with(&PATCH_POINT));
        assert_eq!(placement.offset(unreached), None);
    }

    #[test]
    fn a_loop_that_never_ends_stays_in_line() {
        let text = listing(|code| {
            let top = code.fragment();
            code.jump(top);
            code.resume(top);
            let [again, stops] = code.branch(Condition::Below);
            code.resume(stops);
            code.unreachable();
            code.resume(again);
            note(code, 1);
            code.jump(top);
        });
        assert_eq!(text, "L0:; jb L1; mov eax, 1; jmp L0; L1:; ud2");
    }
}
