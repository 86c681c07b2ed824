//! Fragments: runs of instructions without jumps, which are put in order only at the end.
//!
//! A compiler that makes one pass learns that a path only leaves the function after it has emitted
//! that path. So jumps are left open, and the layout then moves such paths out of line.
//!
//! Invariant: a fragment ends before any that it leads to, except along a loop's back edge.

use super::operands::Condition;
use std::ops::Range;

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
enum End<C> {
    /// It returns, or has yet to be ended.
    Return,
    /// It leaves for the interpreter.
    Exit,
    Jump(Fragment),
    /// The targets are for when the condition fails, and for when it holds.
    Branch(C, [Fragment; 2]),
}

#[derive(Clone, Copy)]
struct Data<C> {
    start: u32,
    length: u32,
    end: End<C>,
    predecessors: u32,
    is_cold: bool,
    is_placed: bool,
    /// Where it starts in the finished code.
    address: u32,
}

/// The fragments of one function. Its assembler keeps their bytes, in the order of emission.
pub struct Fragments<C> {
    all: Vec<Data<C>>,
    /// In the order in which they were ended.
    ended: Vec<Fragment>,
    /// The one that instructions go to.
    current: Fragment,
}

/// How many bytes the jumps at the end of a fragment take, whatever their distance.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct JumpBytes {
    pub conditional: u32,
    pub plain: u32,
}

/// Where the fragments have gone.
pub struct Layout<C> {
    fragments: Fragments<C>,
    order: Vec<Fragment>,
}

/// A fragment in the finished code: its body, and then up to two jumps to offsets in that code.
pub struct Piece<C> {
    /// Its part of the bytes that were emitted.
    pub body: Range<usize>,
    /// A jump that is taken if the condition holds.
    pub branch: Option<(C, u32)>,
    /// A jump that is always taken.
    pub jump: Option<u32>,
}

impl<C: Condition> Layout<C> {
    /// The offset of `mark` in the finished code, which leaves out what nothing leads to.
    pub fn offset(&self, mark: Mark) -> Option<u32> {
        let data = self.fragments.data(mark.fragment);
        (data.predecessors > 0).then_some(data.address + mark.offset)
    }

    /// What the finished code has after its prologue, in order.
    pub fn pieces(&self) -> impl ExactSizeIterator<Item = Piece<C>> {
        let address = |target| self.fragments.data(target).address;
        self.order
            .iter()
            .enumerate()
            .map(move |(index, &fragment)| {
                let data = self.fragments.data(fragment);
                let (branch, jump) = data.end.jumps(self.order.get(index + 1).copied());
                Piece {
                    body: data.start as usize..(data.start + data.length) as usize,
                    branch: branch.map(|(condition, target)| (condition, address(target))),
                    jump: jump.map(address),
                }
            })
    }
}

impl<C: Condition> End<C> {
    /// The conditional and the plain jump that it takes when `next` follows it.
    fn jumps(self, next: Option<Fragment>) -> (Option<(C, Fragment)>, Option<Fragment>) {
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

impl<C: Condition> Fragments<C> {
    /// Just [`Fragment::FIRST`], with room for code of so many bytes.
    pub fn new(expected_bytes: usize) -> Fragments<C> {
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

    fn data(&self, fragment: Fragment) -> &Data<C> {
        &self.all[fragment.0 as usize]
    }

    fn data_mut(&mut self, fragment: Fragment) -> &mut Data<C> {
        &mut self.all[fragment.0 as usize]
    }

    pub(super) fn add(&mut self) -> Fragment {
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

    fn end(&mut self, fragment: Fragment, end: End<C>) {
        self.data_mut(fragment).end = end;
        self.ended.push(fragment);
    }

    pub(super) fn current(&self) -> Fragment {
        self.current
    }

    /// `offset` is how many bytes have been emitted, here and below.
    pub(super) fn mark(&self, offset: u32) -> Mark {
        Mark {
            fragment: self.current,
            offset: offset - self.data(self.current).start,
        }
    }

    #[inline]
    pub(super) fn resume(&mut self, mut fragment: Fragment, offset: u32) {
        if fragment == self.current {
            return;
        }
        let left = self.data_mut(self.current);
        left.length = offset - left.start;
        let resumed = *self.data(fragment);
        if resumed.length > 0 {
            let rest = self.add();
            self.data_mut(rest).is_cold = resumed.is_cold;
            self.end(fragment, End::Jump(rest));
            fragment = rest;
        }
        self.data_mut(fragment).start = offset;
        self.current = fragment;
    }

    pub(super) fn resume_rarely(&mut self, fragment: Fragment, offset: u32) {
        self.resume(fragment, offset);
        if self.mark(offset).offset > 0 {
            let rest = self.add();
            self.end_with_jump(rest);
            self.resume(rest, offset);
        }
        self.data_mut(self.current).is_cold = true;
    }

    pub(super) fn end_with_jump(&mut self, target: Fragment) {
        self.end(self.current, End::Jump(target));
    }

    pub(super) fn end_with_branch(&mut self, condition: C) -> [Fragment; 2] {
        let is_cold = self.data(self.current).is_cold;
        let targets = [self.add(), self.add()];
        for target in targets {
            self.data_mut(target).is_cold = is_cold;
        }
        self.end(self.current, End::Branch(condition, targets));
        targets
    }

    pub(super) fn end_with_exit(&mut self) {
        self.end(self.current, End::Exit);
    }

    /// Ends the current fragment, whose last instruction returns.
    pub fn end_with_return(&mut self) {
        self.end(self.current, End::Return);
    }

    /// Puts the fragments in order after a prologue. Their bodies have `emitted_bytes` in all.
    pub fn lay_out(
        mut self,
        emitted_bytes: u32,
        prologue_bytes: u32,
        jump_bytes: JumpBytes,
    ) -> Layout<C> {
        let nowhere = self.add();
        self.resume(nowhere, emitted_bytes);
        self.find_cold_and_skip_empty();
        let order = self.order();
        let mut address = prologue_bytes;
        for (index, &fragment) in order.iter().enumerate() {
            let data = self.data_mut(fragment);
            data.address = address;
            let (branch, jump) = data.end.jumps(order.get(index + 1).copied());
            address += data.length
                + branch.map_or(0, |_| jump_bytes.conditional)
                + jump.map_or(0, |_| jump_bytes.plain);
        }
        Layout {
            fragments: self,
            order,
        }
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
                let is_due = |data: &Data<C>| data.is_cold == is_cold && !data.is_placed;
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
