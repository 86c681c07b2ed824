//! The order of blocks, and what follows from it: loops, dominators and cold paths.
//!
//! Invariant: only back edges go backward, each loop is contiguous, and where there is a choice the
//! likelier successor comes first. Unreachable blocks have no position.

use crate::error::Error;
use cranelift_entity::{EntityRef, SecondaryMap};
use perigord_pe::graph::{Block, Graph, Terminator};
use smallvec::{SmallVec, smallvec};

/// An edge taken at most this often is cold, unless it leaves a loop.
const COLD_PROBABILITY: f32 = 0.1;

/// What is known of a reachable block.
#[derive(Clone, Default)]
pub struct Placement {
    /// Its index in [`Order::blocks`].
    pub position: u32,
    /// The blocks that lead to it.
    pub predecessors: SmallVec<[Block; 2]>,
    /// The head of the innermost loop that holds it, which may be itself.
    pub head: Option<Block>,
    /// For a loop head, the position past its loop.
    pub loop_end: Option<u32>,
    /// Whether it runs rarely, compared with the loop or function around it.
    pub cold: bool,
    /// For a loop head, the head of the loop around.
    outer: Option<Block>,
    /// The sources of its back edges.
    latches: SmallVec<[Block; 2]>,
    /// Whether some way to it is not cold.
    warm: bool,
    dominator: Option<Block>,
    placed_predecessors: usize,
}

/// The order of the blocks of a graph.
pub struct Order {
    /// The reachable blocks, in order.
    pub blocks: Vec<Block>,
    /// What is known of each.
    pub placements: SecondaryMap<Block, Placement>,
}

/// The blocks of one loop that are ready to be placed, the next one last.
struct Level {
    head: Option<Block>,
    ready: Vec<(Block, f32)>,
}

impl Order {
    /// Fails if control flow is irreducible.
    pub fn new(graph: &Graph) -> Result<Order, Error> {
        let entry = Block::new(0);
        let mut order = Order {
            blocks: Vec::with_capacity(graph.blocks.len()),
            placements: SecondaryMap::new(),
        };
        order.placements.resize(graph.blocks.len());
        let postorder = order.find_edges(graph, entry);
        if !order.placements[entry].predecessors.is_empty() {
            return Err(Error::Malformed("the entry block has a predecessor".into()));
        }
        for &block in &postorder {
            order.find_loop(block);
        }
        order.place_all(graph, entry);
        if order.blocks.len() != postorder.len() {
            return Err(Error::Malformed("control flow is irreducible".into()));
        }
        Ok(order)
    }

    /// Whether every path to `block` passes through `dominator`.
    pub fn dominates(&self, dominator: Block, mut block: Block) -> bool {
        while self.position(block) > self.position(dominator) {
            block = self.placements[block]
                .dominator
                .expect("only the entry has none");
        }
        block == dominator
    }

    /// The index of `block` in the order.
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.placements[block].position
    }

    /// Notes predecessors and back edges, and returns the reachable blocks in postorder.
    fn find_edges(&mut self, graph: &Graph, entry: Block) -> Vec<Block> {
        let mut open: SecondaryMap<Block, Option<bool>> = SecondaryMap::new();
        let mut postorder = Vec::with_capacity(graph.blocks.len());
        let mut path = vec![(entry, edges(graph, entry))];
        open[entry] = Some(true);
        while let Some((block, remaining)) = path.last_mut() {
            let block = *block;
            let Some((successor, _)) = remaining.pop() else {
                open[block] = Some(false);
                postorder.push(block);
                path.pop();
                continue;
            };
            self.placements[successor].predecessors.push(block);
            match open[successor] {
                Some(true) => self.placements[successor].latches.push(block),
                Some(false) => {}
                None => {
                    open[successor] = Some(true);
                    path.push((successor, edges(graph, successor)));
                }
            }
        }
        postorder
    }

    /// Inner loops must have been found already.
    fn find_loop(&mut self, head: Block) {
        let mut pending = self.placements[head].latches.to_vec();
        if !pending.is_empty() {
            self.placements[head].head = Some(head);
        }
        while let Some(mut block) = pending.pop() {
            if let Some(inner) = self.placements[block].head {
                block = self.outermost(inner);
                if block == head {
                    continue;
                }
                self.placements[block].outer = Some(head);
            } else {
                self.placements[block].head = Some(head);
            }
            pending.extend(&self.placements[block].predecessors);
        }
    }

    fn outermost(&self, mut head: Block) -> Block {
        while let Some(outer) = self.placements[head].outer {
            head = outer;
        }
        head
    }

    fn place_all(&mut self, graph: &Graph, entry: Block) {
        self.placements[entry].warm = true;
        let mut levels = vec![Level {
            head: None,
            ready: vec![(entry, 1.0)],
        }];
        while let Some(level) = levels.last_mut() {
            let Some((block, _)) = level.ready.pop() else {
                if let Some(Level {
                    head: Some(head), ..
                }) = levels.pop()
                {
                    self.placements[head].loop_end = Some(self.blocks.len() as u32);
                }
                continue;
            };
            let placement = &mut self.placements[block];
            placement.position = self.blocks.len() as u32;
            self.blocks.push(block);
            let leaves = matches!(
                graph.blocks[block].terminator,
                Terminator::Deoptimize(..) | Terminator::Unreachable
            );
            // However rarely a loop is entered, it may run for long.
            placement.cold =
                block != entry && placement.head != Some(block) && (leaves || !placement.warm);
            if placement.head == Some(block) {
                levels.push(Level {
                    head: Some(block),
                    ready: Vec::new(),
                });
            }
            for (successor, probability) in edges(graph, block) {
                self.follow(block, successor, probability, &mut levels);
            }
        }
    }

    fn follow(&mut self, from: Block, to: Block, probability: f32, levels: &mut [Level]) {
        let target = &self.placements[to];
        if target.latches.contains(&from) {
            return;
        }
        let around = if target.head == Some(to) {
            target.outer
        } else {
            target.head
        };
        let Some(depth) = levels.iter().rposition(|level| level.head == around) else {
            return;
        };
        let warm = match levels.get(depth + 1).and_then(|left| left.head) {
            Some(left) => self.placements[left].warm && !self.placements[from].cold,
            None => !self.placements[from].cold && probability > COLD_PROBABILITY,
        };
        let dominator = target
            .dominator
            .map_or(from, |other| self.common_dominator(from, other));
        let target = &mut self.placements[to];
        target.warm |= warm;
        target.dominator = Some(dominator);
        target.placed_predecessors += 1;
        if target.placed_predecessors + target.latches.len() == target.predecessors.len() {
            let is_exit = depth + 1 < levels.len();
            let ready = &mut levels[depth].ready;
            let weight = if warm { probability } else { 0.0 };
            // The likeliest way out of a loop is the one to fall into.
            let yields = is_exit && ready.last().is_some_and(|&(_, other)| other >= weight);
            ready.insert(
                ready.len() - usize::from(yields),
                (to, if is_exit { weight } else { -1.0 }),
            );
        }
    }

    fn common_dominator(&self, mut one: Block, mut other: Block) -> Block {
        while one != other {
            let later = if self.position(one) > self.position(other) {
                &mut one
            } else {
                &mut other
            };
            *later = self.placements[*later]
                .dominator
                .expect("only the entry has none");
        }
        one
    }
}

/// The successors with their probabilities, the likelier one last.
fn edges(graph: &Graph, block: Block) -> SmallVec<[(Block, f32); 2]> {
    match graph.blocks[block].terminator {
        Terminator::Jump(target, _) => smallvec![(target, 1.0)],
        Terminator::Branch {
            if_true,
            if_false,
            probability,
            ..
        } => {
            let (taken, other) = ((if_true, probability), (if_false, 1.0 - probability));
            if probability < 0.5 {
                smallvec![taken, other]
            } else {
                smallvec![other, taken]
            }
        }
        // However many there are, none is to count as cold.
        Terminator::Switch(_, ref table) => {
            table.targets.iter().rev().map(|&it| (it, 0.5)).collect()
        }
        _ => SmallVec::new(),
    }
}
