//! Jump threading. Where the values that one edge brings to a merge decide a test soon after it,
//! that edge gets its own copy of the blocks up to the test. An edge that leads straight to a
//! deoptimisation gets one too, so that its branch can become a guard.
//!
//! Invariant: no path enters a loop header, so the graph stays reducible.

use super::duplicate::Duplicator;
use crate::cfg::Cfg;
use crate::graph::*;
use crate::stamp::Stamp;
use smallvec::SmallVec;

/// The most that one edge may copy.
const INSTRUCTIONS: usize = 16;
const BLOCKS: usize = 24;

/// How the copy of a block ends.
#[derive(Clone, Copy)]
enum End {
    Unchanged,
    /// Its branch has this outcome.
    Decided(bool),
    /// The guard at this position fails.
    Fails(usize),
}

type Step = (Block, End);

pub fn thread_jumps(graph: &mut Graph, cfg: &mut Cfg) -> bool {
    let mut walk = Walk {
        graph,
        cfg,
        known: Vec::new(),
        steps: Vec::new(),
    };
    let paths: Vec<(Block, Vec<Step>)> = cfg
        .order
        .iter()
        .filter_map(|&from| Some((from, walk.decided_path(from)?)))
        .collect();
    if paths.is_empty() {
        return false;
    }
    let mut duplicator = Duplicator::default();
    let starts: Vec<Block> = paths
        .iter()
        .map(|(_, steps)| copy_path(graph, &mut duplicator, steps))
        .collect();
    for ((from, _), start) in paths.into_iter().zip(starts) {
        graph.blocks[from]
            .terminator
            .successors_mut()
            .for_each(|target| *target = start);
    }
    duplicator.finish(graph, cfg);
    true
}

fn copy_path(graph: &mut Graph, duplicator: &mut Duplicator, steps: &[Step]) -> Block {
    let blocks: Vec<Block> = steps.iter().map(|step| step.0).collect();
    let copies = duplicator.copy(graph, &blocks, false);
    for (&copy, &(_, end)) in copies.iter().zip(steps) {
        let data = &mut graph.blocks[copy];
        match end {
            End::Unchanged => {}
            End::Decided(outcome) => {
                let target = data.terminator.successors()[usize::from(!outcome)];
                data.terminator = Terminator::Jump(target, Values::new());
            }
            End::Fails(position) => {
                let guard = &graph.insts[data.insts[position]];
                if let (Op::Guard { reason, .. }, Some(snapshot)) = (guard.op, guard.snapshot) {
                    data.insts.truncate(position);
                    data.terminator = Terminator::Deoptimize(reason, snapshot);
                }
            }
        }
    }
    copies[0]
}

struct Walk<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    /// What holds on this path alone.
    known: Vec<(Value, Stamp)>,
    steps: Vec<Step>,
}

impl Walk<'_> {
    /// The blocks from the target of `from` to the last decision that can be reached.
    fn decided_path(&mut self, from: Block) -> Option<Vec<Step>> {
        let graph = self.graph;
        let Terminator::Jump(mut block, ref args) = graph.blocks[from].terminator else {
            return None;
        };
        if self.cfg.predecessors(block).len() < 2 {
            return None;
        }
        self.start(from);
        let (mut args, mut size, mut decided) = (&args[..], 0, 0);
        while self.steps.len() < BLOCKS && self.cfg.loop_at(block).is_none() {
            let data = &graph.blocks[block];
            size += data.insts.len();
            if size > INSTRUCTIONS {
                break;
            }
            let passed: SmallVec<[_; 4]> = data
                .params
                .iter()
                .zip(args)
                .map(|(&param, &arg)| (param, self.stamp(arg)))
                .collect();
            self.known.extend(passed);
            let failure = data
                .insts
                .iter()
                .position(|&inst| self.fails(&graph.insts[inst]));
            self.steps
                .push((block, failure.map_or(End::Unchanged, End::Fails)));
            match data.terminator {
                _ if failure.is_some() || data.terminator.snapshot().is_some() => {
                    return Some(self.steps.clone());
                }
                Terminator::Jump(target, ref values) => (block, args) = (target, values),
                Terminator::Branch {
                    condition,
                    if_true,
                    if_false,
                    ..
                } if let Some(bits) = self.stamp(condition).as_constant() => {
                    decided = self.steps.len();
                    self.steps[decided - 1].1 = End::Decided(bits != 0);
                    (block, args) = (if bits != 0 { if_true } else { if_false }, &[]);
                }
                _ => break,
            }
        }
        (decided > 0).then(|| self.steps[..decided].to_vec())
    }

    /// Begins with the outcome of the branch that led to `from`.
    fn start(&mut self, from: Block) {
        self.known.clear();
        self.steps.clear();
        if let [above] = *self.cfg.predecessors(from)
            && let Terminator::Branch {
                condition, if_true, ..
            } = self.graph.blocks[above].terminator
        {
            self.known
                .push((condition, Stamp::of_tags(1 << u64::from(from == if_true))));
        }
    }

    fn stamp(&self, value: Value) -> Stamp {
        self.known
            .iter()
            .rfind(|known| known.0 == value)
            .map_or(self.graph.values[value].stamp, |known| known.1)
    }

    /// Evaluates `inst` on stamps, and tells whether it is a guard that must fail.
    fn fails(&mut self, inst: &InstData) -> bool {
        let operand = |position: usize| self.stamp(inst.args[position]);
        let stamp = match inst.op {
            Op::Unary(op) => Stamp::unary(op, operand(0)),
            Op::Binary(op) => Stamp::binary(op, operand(0), operand(1)),
            Op::Guard { expected, .. } => return !operand(0).contains(expected.into()),
            _ => return false,
        };
        self.known.push((inst.results[0], stamp));
        false
    }
}
