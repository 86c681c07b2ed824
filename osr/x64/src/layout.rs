//! The order of blocks in memory.
//!
//! Blocks that allocation left empty are skipped, cold ones go last, and each loop is turned so
//! that its test comes at the bottom, leaving one taken branch per iteration.

use crate::ir::{Block, BlockData, Instruction};
use std::ops::Range;

pub(crate) struct Layout {
    /// The blocks to emit.
    pub(crate) order: Vec<Block>,
    /// For each block, where a jump to it really goes.
    pub(crate) destinations: Vec<Block>,
    /// For each block, whether it is the top of an innermost loop.
    pub(crate) aligned: Vec<bool>,
}

impl Layout {
    pub(crate) fn new(blocks: &[BlockData]) -> Layout {
        let mut layout = Layout {
            order: Vec::with_capacity(blocks.len()),
            destinations: destinations(blocks),
            aligned: vec![false; blocks.len()],
        };
        let mut open: Vec<OpenLoop> = Vec::new();
        for (block, data) in (0..).zip(blocks) {
            if let Some(end) = data.loop_end {
                open.last_mut()
                    .into_iter()
                    .for_each(|outer| outer.innermost = false);
                open.push(OpenLoop {
                    blocks: block..end,
                    start: layout.order.len(),
                    exits: Vec::new(),
                    innermost: true,
                });
            }
            if layout.is_emitted(block) && !data.cold {
                layout.order.push(block);
                if let Some(inner) = open.last_mut() {
                    inner.note_exits(blocks, data, layout.order.len());
                }
            }
            while let Some(finished) = open.pop_if(|inner| inner.blocks.end == block + 1) {
                layout.rotate(blocks, &finished);
            }
        }
        for (block, data) in (0..).zip(blocks) {
            if layout.is_emitted(block) && data.cold {
                layout.order.push(block);
            }
        }
        layout
    }

    fn is_emitted(&self, block: Block) -> bool {
        self.destinations[block as usize] == block
    }

    /// Moves the blocks up to an exit test behind the rest, if the loop ends in a plain jump.
    fn rotate(&mut self, blocks: &[BlockData], finished: &OpenLoop) {
        let body = &mut self.order[finished.start..];
        let Some(&last) = body.last() else { return };
        let ends_in_jump = matches!(blocks[last as usize].successors(), [target] if self.destinations[*target as usize] == body[0]);
        let falls_out = finished
            .exits
            .iter()
            .find(|(_, target)| *target == finished.blocks.end);
        if ends_in_jump && let Some((position, _)) = falls_out.or(finished.exits.first()) {
            body.rotate_left(position - finished.start);
        }
        self.aligned[body[0] as usize] |= finished.innermost;
    }
}

struct OpenLoop {
    blocks: Range<Block>,
    /// Where it starts in the order.
    start: usize,
    /// For each hot way out, the position after the block that tests for it, and its target.
    exits: Vec<(usize, Block)>,
    innermost: bool,
}

impl OpenLoop {
    fn note_exits(&mut self, blocks: &[BlockData], data: &BlockData, position: usize) {
        for &target in data.successors() {
            if target >= self.blocks.end && !blocks[target as usize].cold {
                self.exits.push((position, target));
            }
        }
    }
}

/// A loop head is never skipped, so every chain of skipped blocks ends.
fn destinations(blocks: &[BlockData]) -> Vec<Block> {
    let mut destinations: Vec<Block> = (0..blocks.len() as Block).collect();
    for (block, data) in blocks.iter().enumerate().skip(1).rev() {
        if let ([Instruction::Jump { target, .. }], None) = (&data.instructions[..], data.loop_end)
        {
            destinations[block] = destinations[*target as usize];
        }
    }
    destinations
}
