//! The few constants that a value may be, where paths that each had one have been merged.

use crate::graph::{Block, Def, Graph, Op, Terminator, Value};

/// A value that has more cases than this counts as unknown.
const MOST_CASES: usize = 1024;

/// Something that decides between cases.
#[derive(Clone, Copy, PartialEq)]
enum Fork {
    /// Which edge has led to this block.
    Merge(Block),
    /// Whether this is 0 or 1.
    Truth(Value),
}

/// Why a value is no constant yet.
enum Open {
    /// It depends on a fork with so many ways.
    Fork(Fork, usize),
    Unknown,
}

struct Cases<'a> {
    graph: &'a Graph,
    /// Only merges in this block and in newer ones count.
    first: Block,
    /// The way that each fork is taken to have gone.
    taken: Vec<(Fork, usize)>,
    found: Vec<u64>,
}

/// Every constant that `value` can be, ascending, if the blocks from `first` on tell.
pub fn possible_values(graph: &Graph, value: Value, first: Block) -> Option<Vec<u64>> {
    let mut cases = Cases {
        graph,
        first,
        taken: Vec::new(),
        found: Vec::new(),
    };
    cases.explore(value)?;
    cases.found.sort_unstable();
    cases.found.dedup();
    Some(cases.found)
}

/// The jumps to `block` from `first` and newer blocks, each with its own block and what it passes.
pub fn jumps_to(
    graph: &Graph,
    block: Block,
    first: Block,
) -> impl Iterator<Item = (Block, &[Value])> {
    let sources = graph.blocks.iter().skip(first.as_u32() as usize);
    sources.filter_map(move |(source, data)| match &data.terminator {
        Terminator::Jump(target, passed) if *target == block => Some((source, &passed[..])),
        _ => None,
    })
}

impl Cases<'_> {
    fn explore(&mut self, value: Value) -> Option<()> {
        match self.bits(value) {
            Ok(bits) => self.found.push(bits),
            Err(Open::Unknown) => return None,
            Err(Open::Fork(fork, ways)) => {
                for way in 0..ways {
                    self.taken.push((fork, way));
                    self.explore(value)?;
                    self.taken.pop();
                }
            }
        }
        (self.found.len() <= MOST_CASES).then_some(())
    }

    fn way(&self, fork: Fork, ways: usize) -> Result<usize, Open> {
        let taken = self.taken.iter().find(|(known, _)| *known == fork);
        taken.map(|&(_, way)| way).ok_or(Open::Fork(fork, ways))
    }

    fn bits(&self, value: Value) -> Result<u64, Open> {
        let stamp = self.graph.values[value].stamp;
        match stamp.as_constant().map_or_else(|| self.derive(value), Ok) {
            Err(Open::Unknown) if stamp.is_bool() => Ok(self.way(Fork::Truth(value), 2)? as u64),
            outcome => outcome,
        }
    }

    fn derive(&self, value: Value) -> Result<u64, Open> {
        match self.graph.values[value].def {
            Def::Param(block) if block > self.first => {
                let params = &self.graph.blocks[block].params;
                let position = params.iter().position(|&it| it == value);
                let jumps: Vec<_> = jumps_to(self.graph, block, self.first).collect();
                let is_loop = jumps.iter().any(|&(source, _)| source >= block);
                let position = position.filter(|_| !is_loop).ok_or(Open::Unknown)?;
                let (_, passed) = jumps[self.way(Fork::Merge(block), jumps.len())?];
                self.bits(passed[position])
            }
            Def::Result(inst) if self.graph.insts[inst].block >= self.first => {
                let inst = &self.graph.insts[inst];
                let operand = |position: usize| self.bits(inst.args[position]);
                match inst.op {
                    Op::Unary(op) => Ok(op.evaluate(operand(0)?)),
                    Op::Binary(op) => op.evaluate(operand(0)?, operand(1)?).ok_or(Open::Unknown),
                    Op::Select => operand(if operand(0)? != 0 { 1 } else { 2 }),
                    _ => Err(Open::Unknown),
                }
            }
            _ => Err(Open::Unknown),
        }
    }
}
