//! Turns a long chain of tests of one integer against constants into jump tables.
//!
//! A `match` and a guest's `if`/`else if` both come here as such a chain, in which the cases that have
//! never run are guards. Constants that lie far apart are searched by halving.

use super::edit;
use crate::cfg::Cfg;
use crate::graph::*;
use crate::stamp::Stamp;
use perigord::lifted::{Binary, Kind};

/// A shorter chain stays. Its few tests cost no more than a table's bounds check and indirect jump.
const FEWEST_TESTS: usize = 6;
/// So many cases are tested one after the other, when a search has narrowed them down.
const MOST_TRIED: usize = 3;
/// A table has at most this many entries, of 8 bytes, for each of its cases.
const ENTRIES_PER_CASE: u64 = 8;
/// A test that holds more often than this stays ahead of the table.
const DOMINANT: f32 = 0.6;
/// How likely a value is taken to lie within a table. The other way is not yet cold.
const WITHIN_TABLE: f32 = 0.85;

/// A point between the instructions of a block.
#[derive(Clone, Copy)]
struct Cursor {
    block: Block,
    position: usize,
}

/// What happens if the value equals a case's constant.
#[derive(Clone, Copy)]
enum Outcome {
    Arm(Block),
    Exit(Reason, Snapshot),
}

struct Chain {
    tested: Value,
    cases: Vec<(i64, Outcome)>,
    /// The comparisons, which a snapshot may still need.
    comparisons: Vec<Inst>,
    /// The blocks that it passes after its first.
    later_blocks: Vec<Block>,
    /// Where control goes on if no case fits.
    end: Cursor,
}

pub fn make_tables(graph: &mut Graph, cfg: &mut Cfg) -> bool {
    let mut pending: Vec<_> = cfg.order.iter().rev().copied().collect();
    let mut changed = false;
    while let Some(block) = pending.pop() {
        let found = (0..=graph.blocks[block].insts.len()).find_map(|position| {
            let chain = Chain::at(graph, Cursor { block, position })?;
            (chain.cases.len() >= FEWEST_TESTS).then_some((chain, position))
        });
        if let Some((chain, position)) = found {
            pending.push(chain.replace(graph, Cursor { block, position }));
            changed = true;
        }
    }
    if changed {
        *cfg = Cfg::new(graph);
        super::dead_code::remove(graph, cfg);
    }
    changed
}

/// The value and the constant that `condition` compares, and whether it holds if they are equal.
fn comparison(graph: &Graph, condition: Value) -> Option<(Value, i64, bool)> {
    let (op @ (Binary::Eq | Binary::Ne), value, constant) = graph.binary(condition)? else {
        return None;
    };
    let is_integer = graph.kind(constant) == Kind::Int;
    let bits = graph.constant(constant).filter(|_| is_integer)?;
    Some((value, bits as i64, op == Binary::Eq))
}

impl Chain {
    /// The chain whose first test is the guard or the branch at `start`.
    fn at(graph: &Graph, start: Cursor) -> Option<Chain> {
        let data = &graph.blocks[start.block];
        let first = match data.insts.get(start.position).map(|&it| &graph.insts[it]) {
            Some(inst) => *inst
                .args
                .first()
                .filter(|_| matches!(inst.op, Op::Guard { .. }))?,
            None => *data.terminator.args().first()?,
        };
        let mut chain = Chain {
            tested: comparison(graph, first)?.0,
            cases: Vec::new(),
            comparisons: Vec::new(),
            later_blocks: Vec::new(),
            end: start,
        };
        while chain.advance(graph).is_some() {}
        Some(chain)
    }

    /// Takes in what stands at the end, if that belongs to the chain.
    fn advance(&mut self, graph: &Graph) -> Option<()> {
        let data = &graph.blocks[self.end.block];
        let test = |condition| comparison(graph, condition).filter(|it| it.0 == self.tested);
        if let Some(&inst) = data.insts.get(self.end.position) {
            let data = &graph.insts[inst];
            if let Op::Guard { expected, reason } = data.op {
                let (_, constant, _) = test(data.args[0]).filter(|it| it.2 != expected)?;
                self.cases
                    .push((constant, Outcome::Exit(reason, data.snapshot?)));
            } else {
                test(*data.results.first()?)?;
                self.comparisons.push(inst);
            }
            self.end.position += 1;
            return Some(());
        }
        let Terminator::Branch {
            condition,
            if_true,
            if_false,
            probability,
        } = data.terminator
        else {
            return None;
        };
        let (_, constant, holds_if_equal) = test(condition)?;
        let (arm, block, probability) = match holds_if_equal {
            true => (if_true, if_false, probability),
            false => (if_false, if_true, 1.0 - probability),
        };
        if self.cases.is_empty() && probability > DOMINANT {
            return None;
        }
        self.cases.push((constant, Outcome::Arm(arm)));
        self.later_blocks.push(block);
        self.end = Cursor { block, position: 0 };
        Some(())
    }

    /// Puts a search in its place. Gives the block in which control goes on if no case fits.
    fn replace(mut self, graph: &mut Graph, start: Cursor) -> Block {
        let last = &mut graph.blocks[self.end.block];
        let rest = BlockData {
            params: Values::new(),
            insts: last.insts.split_off(self.end.position),
            terminator: std::mem::take(&mut last.terminator),
        };
        let otherwise = graph.blocks.push(rest);
        for &inst in &graph.blocks[otherwise].insts {
            graph.insts[inst].block = otherwise;
        }
        // These can no longer be reached, and must not start chains of their own.
        for &block in &self.later_blocks {
            graph.blocks[block] = BlockData::default();
        }
        graph.blocks[start.block].insts.truncate(start.position);
        for inst in self.comparisons {
            edit::move_up(graph, inst, start.block);
        }
        // Of two equal constants the first counts, and this sort keeps their order.
        self.cases.sort_by_key(|case| case.0);
        self.cases.dedup_by_key(|case| case.0);
        let cases = self.cases.iter().map(|&(constant, outcome)| match outcome {
            Outcome::Arm(arm) => (constant, arm),
            Outcome::Exit(reason, at) => {
                (constant, ending(graph, Terminator::Deoptimize(reason, at)))
            }
        });
        let cases: Vec<_> = cases.collect();
        let mut search = Search {
            graph,
            tested: self.tested,
            otherwise,
        };
        search.end_block(start.block, &cases);
        otherwise
    }
}

/// A new block that has only `terminator`.
fn ending(graph: &mut Graph, terminator: Terminator) -> Block {
    graph.blocks.push(BlockData {
        terminator,
        ..BlockData::default()
    })
}

struct Search<'a> {
    graph: &'a mut Graph,
    tested: Value,
    otherwise: Block,
}

impl Search<'_> {
    /// Ends `block` by choosing among `cases`, which ascend.
    fn end_block(&mut self, block: Block, cases: &[(i64, Block)]) {
        let terminator = match *cases {
            [] => Terminator::Jump(self.otherwise, Values::new()),
            [(constant, arm), ref rest @ ..] if cases.len() <= MOST_TRIED => Terminator::Branch {
                condition: self.compute(block, Binary::Eq, self.tested, constant),
                if_true: arm,
                if_false: self.choosing(rest),
                probability: 0.5,
            },
            _ => {
                let range = cases[cases.len() - 1].0.abs_diff(cases[0].0);
                match range < ENTRIES_PER_CASE * cases.len() as u64 {
                    true => self.table(block, cases, range as usize + 1),
                    false => self.halves(block, cases, range),
                }
            }
        };
        self.graph.blocks[block].terminator = terminator;
    }

    /// A new block that chooses among `cases`.
    fn choosing(&mut self, cases: &[(i64, Block)]) -> Block {
        let block = ending(self.graph, Terminator::Unreachable);
        self.end_block(block, cases);
        block
    }

    /// Parts the cases at a gap that is most of their `range`, or else in the middle.
    fn halves(&mut self, block: Block, cases: &[(i64, Block)], range: u64) -> Terminator {
        let gap = (cases.windows(2)).position(|pair| pair[1].0.abs_diff(pair[0].0) > range / 2);
        let (lower, higher) = cases.split_at(gap.map_or(cases.len() / 2, |it| it + 1));
        Terminator::Branch {
            condition: self.compute(block, Binary::Lt, self.tested, higher[0].0),
            if_true: self.choosing(lower),
            if_false: self.choosing(higher),
            probability: 0.5,
        }
    }

    fn table(&mut self, block: Block, cases: &[(i64, Block)], length: usize) -> Terminator {
        let lowest = cases[0].0;
        let mut blocks = vec![self.choosing(&[]); length];
        for &(constant, arm) in cases {
            blocks[constant.abs_diff(lowest) as usize] = arm;
        }
        let table = JumpTable::new(blocks);
        let index = match lowest {
            0 => self.tested,
            _ => self.compute(block, Binary::Sub, self.tested, lowest),
        };
        Terminator::Branch {
            condition: self.compute(block, Binary::ULt, index, length as i64),
            if_true: ending(self.graph, Terminator::Switch(index, Box::new(table))),
            if_false: self.choosing(&[]),
            probability: WITHIN_TABLE,
        }
    }

    /// Appends `left <op> constant` to `block`.
    fn compute(&mut self, block: Block, op: Binary, left: Value, constant: i64) -> Value {
        let (bits, graph) = (constant as u64, &mut *self.graph);
        let (def, stamp) = (Def::Const(bits), Stamp::constant(bits, Kind::Int));
        let right = graph.values.push(ValueData { def, stamp });
        let stamp = Stamp::binary(op, graph.values[left].stamp, stamp);
        let inst = graph.create(block, Op::Binary(op), &[left, right], &[stamp], None);
        graph.blocks[block].insts.push(inst);
        graph.insts[inst].results[0]
    }
}
