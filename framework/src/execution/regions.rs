//! Regions: the parts of a function that is too large to compile whole.

use super::frame::Frame;
use super::loops::{Loop, LoopBody};
use crate::guest::language::Language;
use crate::guest::source::Location;
use crate::guest::value::Unwind;
use crate::heap::Trace;
use crate::node::{Children, Node};
use perigord_macros::lift;
use std::ops::Range;

/// Code of up to this many nodes stays whole. Optimising that takes about a tenth of a second, and
/// much more may exceed the evaluator's budget.
const LARGEST_WHOLE: u32 = 6000;

/// A region has about this many nodes. Smaller ones would spend longer on being entered, and in larger
/// ones a node that learns something would discard more code.
const REGION_SIZE: u32 = 1500;

/// What a [`Region`] runs.
#[lift]
pub trait RegionBody: Node + Children {
    /// The language that it belongs to.
    type Language: Language;

    /// Runs it. Any result goes to the frame.
    fn run_region(&self, frame: &Frame<Self::Language>) -> Result<(), Unwind>;
}

/// A part of a function that is counted, compiled and discarded by itself. It runs on the function's
/// frame, and signals pass through it. Implement the language's trait for it, or hold it by value as
/// a `#[child]`, and let [`cut_into_regions`] say where one is needed.
#[derive(Node, Trace)]
pub struct Region<B: RegionBody>(#[child] Loop<Once<B>>);

/// A loop that never repeats, and so is compiled and entered as any other.
#[derive(Node, Trace)]
struct Once<B: RegionBody>(#[child] B);

#[lift]
impl<B: RegionBody> LoopBody for Once<B> {
    type Language = B::Language;

    #[inline(always)]
    fn step(&self, frame: &Frame<B::Language>) -> Result<bool, Unwind> {
        self.0.run_region(frame)?;
        Ok(false)
    }
}

impl<B: RegionBody> Region<B> {
    /// A region that runs `body`. The compiler's reports name it by `location`.
    pub fn new(body: B, location: Option<Location>) -> Self {
        Region(Loop::apart(Once(body), location))
    }
}

#[lift]
impl<B: RegionBody> Region<B> {
    /// Runs the body.
    #[inline(always)]
    pub fn enter(&self, frame: &Frame<B::Language>) -> Result<(), Unwind> {
        self.0.run_once(frame).into_result()
    }
}

/// Cuts the statements of a block into the runs that should each be a [`Region`]. Gives `None` if
/// the block is small enough to stay whole, as nearly all are.
///
/// Call it for inner blocks first: a region counts as one node of the block around it.
pub fn cut_into_regions<S: Children>(statements: &[S]) -> Option<Vec<Range<usize>>> {
    let total = statements.iter().map(size_outside_regions);
    if total.fold(0, u32::saturating_add) <= LARGEST_WHOLE {
        return None;
    }
    let (mut runs, mut start, mut filled) = (Vec::new(), 0, 0u32);
    for (index, size) in statements.iter().map(size_outside_regions).enumerate() {
        if filled > 0 && filled.saturating_add(size) > REGION_SIZE {
            runs.push(start..index);
            (start, filled) = (index, 0);
        }
        filled += size;
    }
    runs.push(start..statements.len());
    Some(runs)
}

fn size_outside_regions<S: Children>(statement: &S) -> u32 {
    fn add(node: &dyn Node, size: &mut u32) {
        *size = size.saturating_add(node.weight());
        if !node.loop_unit().is_some_and(|unit| unit.class.is_region) {
            node.visit_children(&mut |_, child| add(child, size));
        }
    }
    let mut size = 0;
    statement.for_each_node(&mut |node| add(node, &mut size));
    size
}
