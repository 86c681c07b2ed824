//! The shape of a graph's control flow: order, predecessors, dominators and loops.
//!
//! Invariant: it describes the reachable blocks of a reducible graph as they were when it was
//! computed. A pass that changes an edge must compute it anew.

use crate::graph::*;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

/// How many times a loop is taken to run.
const ITERATIONS: f32 = 16.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Loop(u32);
entity_impl!(Loop);

pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    pub is_innermost: bool,
    /// In reverse postorder, with those of nested loops.
    pub blocks: Vec<Block>,
}

#[derive(Default)]
struct Node {
    /// One more than the position in `order`; zero if unreachable.
    rank: u32,
    predecessors: SmallVec<[Block; 4]>,
    dominator: Option<Block>,
    /// The blocks that this one dominates are numbered `first..first + size`.
    first: u32,
    size: u32,
    innermost: Option<Loop>,
}

/// Only the default is ever cloned, once for each block, and a derived `clone` is slow at that.
impl Clone for Node {
    #[inline]
    fn clone(&self) -> Node {
        Node {
            predecessors: SmallVec::from_slice(&self.predecessors),
            ..*self
        }
    }
}

pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<Block>,
    /// Each loop comes before the one that holds it.
    pub loops: PrimaryMap<Loop, LoopData>,
    nodes: SecondaryMap<Block, Node>,
}

impl Cfg {
    pub fn new(graph: &Graph) -> Cfg {
        let mut nodes = SecondaryMap::<Block, Node>::new();
        nodes.resize(graph.blocks.len());
        let order = reverse_postorder(graph);
        let mut headers = Vec::new();
        for (&block, rank) in order.iter().zip(1..) {
            nodes[block].rank = rank;
            for &successor in &graph.blocks[block].terminator.successors() {
                let node = &mut nodes[successor];
                node.predecessors.push(block);
                if node.rank != 0 {
                    headers.push(node.rank);
                }
            }
        }
        let mut cfg = Cfg {
            order,
            loops: PrimaryMap::new(),
            nodes,
        };
        cfg.find_dominators();
        cfg.find_loops(headers);
        cfg
    }

    /// One pass is enough: in a reducible graph, back edges have no bearing on dominance.
    fn find_dominators(&mut self) {
        for position in 1..self.order.len() {
            let block = self.order[position];
            self.nodes[block].dominator = self.entries(block).reduce(|mut first, mut second| {
                while first != second {
                    if self.nodes[first].rank < self.nodes[second].rank {
                        (first, second) = (second, first);
                    }
                    first = self.dominator(first).unwrap_or(second);
                }
                first
            });
        }
        for &block in self.order.iter().rev() {
            self.nodes[block].size += 1;
            if let Some(dominator) = self.nodes[block].dominator {
                self.nodes[block].first = self.nodes[dominator].size + 1;
                self.nodes[dominator].size += self.nodes[block].size;
            }
        }
        for &block in &self.order {
            if let Some(dominator) = self.nodes[block].dominator {
                self.nodes[block].first += self.nodes[dominator].first;
            }
        }
    }

    /// `headers` has the rank of the target of each back edge.
    fn find_loops(&mut self, mut headers: Vec<u32>) {
        headers.sort_unstable();
        headers.dedup();
        for &rank in headers.iter().rev() {
            self.collect_loop(self.order[rank as usize - 1]);
        }
        for &block in &self.order {
            let mut enclosing = self.nodes[block].innermost;
            while let Some(current) = enclosing {
                self.loops[current].blocks.push(block);
                enclosing = self.loops[current].parent;
            }
        }
    }

    fn collect_loop(&mut self, header: Block) {
        let new = self.loops.push(LoopData {
            header,
            parent: None,
            is_innermost: true,
            blocks: Vec::new(),
        });
        self.nodes[header].innermost = Some(new);
        let mut work: Vec<Block> = self.latches(header).collect();
        while let Some(block) = work.pop() {
            let outermost =
                std::iter::successors(self.loop_of(block), |&inner| self.loops[inner].parent)
                    .last();
            match outermost {
                None => {
                    self.nodes[block].innermost = Some(new);
                    work.extend(self.predecessors(block));
                }
                Some(nested) if nested != new => {
                    self.loops[nested].parent = Some(new);
                    self.loops[new].is_innermost = false;
                    work.extend(self.entries(self.loops[nested].header));
                }
                Some(_) => {}
            }
        }
    }

    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block].predecessors
    }

    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.nodes[from].rank >= self.nodes[to].rank
    }

    /// The predecessors that come before `block`.
    pub fn entries(&self, block: Block) -> impl Iterator<Item = Block> {
        self.predecessors(block)
            .iter()
            .copied()
            .filter(move |&from| !self.is_back_edge(from, block))
    }

    /// The predecessors that jump back to `block`.
    pub fn latches(&self, block: Block) -> impl Iterator<Item = Block> {
        self.predecessors(block)
            .iter()
            .copied()
            .filter(move |&from| self.is_back_edge(from, block))
    }

    /// The nearest other block that dominates `block`.
    #[inline]
    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block].dominator
    }

    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let above = &self.nodes[dominator];
        self.nodes[block].first.wrapping_sub(above.first) < above.size
    }

    pub fn common_dominator(&self, first: Block, second: Block) -> Block {
        let (earlier, later) = if self.is_back_edge(first, second) {
            (second, first)
        } else {
            (first, second)
        };
        std::iter::successors(Some(earlier), |&block| self.dominator(block))
            .find(|&block| self.dominates(block, later))
            .unwrap_or(Graph::ENTRY)
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        self.nodes[block].innermost
    }

    /// The loop that starts at `block`.
    #[inline]
    pub fn loop_at(&self, block: Block) -> Option<Loop> {
        self.loop_of(block)
            .filter(|&found| self.loops[found].header == block)
    }

    pub fn is_in_loop(&self, block: Block, outer: Loop) -> bool {
        std::iter::successors(self.loop_of(block), |&inner| self.loops[inner].parent)
            .any(|found| found == outer)
    }

    /// Whether every whole iteration of `outer` passes `block`.
    pub fn is_on_every_iteration(&self, block: Block, outer: Loop) -> bool {
        self.latches(self.loops[outer].header)
            .all(|latch| self.dominates(block, latch))
    }

    /// An estimate of how often each block runs for one run of the graph.
    pub fn frequencies(&self, graph: &Graph) -> SecondaryMap<Block, f32> {
        let mut frequencies = SecondaryMap::<Block, f32>::new();
        frequencies[Graph::ENTRY] = 1.0;
        for &block in &self.order {
            if self.loop_at(block).is_some() {
                frequencies[block] *= ITERATIONS;
            }
            let frequency = frequencies[block];
            match graph.blocks[block].terminator {
                Terminator::Jump(target, _) if !self.is_back_edge(block, target) => {
                    frequencies[target] += frequency
                }
                Terminator::Branch {
                    if_true,
                    if_false,
                    probability,
                    ..
                } => {
                    let leaves = |target| {
                        self.loop_of(block)
                            .is_some_and(|own| !self.is_in_loop(target, own))
                    };
                    let probability = match (leaves(if_true), leaves(if_false)) {
                        (true, false) => ITERATIONS.recip(),
                        (false, true) => 1.0 - ITERATIONS.recip(),
                        _ => probability,
                    };
                    frequencies[if_true] = frequency * probability;
                    frequencies[if_false] = frequency * (1.0 - probability);
                }
                Terminator::Switch(_, ref table) => {
                    for &target in &table.targets {
                        frequencies[target] = frequency / table.targets.len() as f32;
                    }
                }
                _ => {}
            }
        }
        frequencies
    }
}

/// The reachable blocks, each after all that reach it without a back edge, true arms first.
pub fn reverse_postorder(graph: &Graph) -> Vec<Block> {
    let mut order = Vec::with_capacity(graph.blocks.len());
    let mut seen = vec![false; graph.blocks.len()];
    // A block comes up once to be entered, and again when all below it is done.
    let mut stack = vec![(Graph::ENTRY, false)];
    while let Some((block, is_done)) = stack.pop() {
        if is_done {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.as_u32() as usize], true) {
            stack.push((block, true));
            match graph.blocks[block].terminator {
                Terminator::Jump(target, _) => stack.push((target, false)),
                Terminator::Branch {
                    if_true, if_false, ..
                } => {
                    stack.push((if_true, false));
                    stack.push((if_false, false));
                }
                Terminator::Switch(_, ref table) => {
                    stack.extend(table.targets.iter().map(|&target| (target, false)))
                }
                _ => {}
            }
        }
    }
    order.reverse();
    order
}
