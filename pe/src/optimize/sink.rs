//! Moves computations down to the colder block that needs them. A guard in a loop whose snapshot
//! alone needs some becomes a branch to a block that computes them and deoptimises.
//!
//! Blocks and instructions are visited backwards, so every use of a value is seen before its
//! definition.

use super::edit::{self, CheckedArithmetic};
use crate::cfg::Cfg;
use crate::graph::*;
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use perigord::lifted::{Access, Kind};

/// A move must save at least this share of the executions.
const SAVING: f32 = 0.1;

/// The latest point that comes before all the uses seen so far.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Site {
    block: Block,
    /// The guard in that block on whose failure alone they are needed.
    exit: Option<Inst>,
}

pub fn sink_to_uses(graph: &mut Graph, cfg: &Cfg, frequencies: &SecondaryMap<Block, f32>) {
    if cfg.order.len() == 1 {
        return;
    }
    let mut planner = Planner {
        graph,
        cfg,
        frequencies,
        checked: CheckedArithmetic::new(graph, cfg),
        values: table(graph.values.len()),
        frame_states: table(graph.frame_states.len()),
        object_states: table(graph.object_states.len()),
        moves: Vec::new(),
    };
    for &block in cfg.order.iter().rev() {
        planner.visit(block);
    }
    let mut arrivals = HashMap::<Site, Vec<Inst>>::new();
    let mut is_moved = SecondaryMap::<Inst, bool>::new();
    for (inst, site) in planner.moves.into_iter().rev() {
        arrivals.entry(site).or_default().push(inst);
        is_moved[inst] = true;
    }
    for &block in cfg.order.iter().filter(|_| !arrivals.is_empty()) {
        let arriving = |exit| {
            arrivals
                .get(&Site { block, exit })
                .map_or(&[][..], Vec::as_slice)
        };
        let staying = std::mem::take(&mut graph.blocks[block].insts)
            .into_iter()
            .filter(|&inst| !is_moved[inst]);
        let mut current = block;
        for inst in arriving(None).iter().copied().chain(staying) {
            match arriving(Some(inst)) {
                [] => append(graph, current, inst),
                needed => current = expand_guard(graph, current, inst, needed),
            }
        }
    }
}

fn append(graph: &mut Graph, block: Block, inst: Inst) {
    graph.insts[inst].block = block;
    graph.blocks[block].insts.push(inst);
}

/// Ends `block` with the test of `guard`, and returns the block that goes on after it.
fn expand_guard(graph: &mut Graph, block: Block, guard: Inst, needed: &[Inst]) -> Block {
    let InstData {
        op: Op::Guard { expected, reason },
        ref args,
        snapshot: Some(snapshot),
        ..
    } = graph.insts[guard]
    else {
        unreachable!("only a guard has an exit");
    };
    let condition = args[0];
    let terminators = [
        std::mem::take(&mut graph.blocks[block].terminator),
        Terminator::Deoptimize(reason, snapshot),
    ];
    let [rest, exit] = terminators.map(|terminator| {
        graph.blocks.push(BlockData {
            terminator,
            ..BlockData::default()
        })
    });
    needed.iter().for_each(|&inst| append(graph, exit, inst));
    let (if_true, if_false, probability) = if expected {
        (rest, exit, 1.0)
    } else {
        (exit, rest, 0.0)
    };
    graph.blocks[block].terminator = Terminator::Branch {
        condition,
        if_true,
        if_false,
        probability,
    };
    rest
}

struct Planner<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    frequencies: &'a SecondaryMap<Block, f32>,
    checked: CheckedArithmetic,
    values: SecondaryMap<Value, Option<Site>>,
    frame_states: SecondaryMap<FrameState, Option<Site>>,
    object_states: SecondaryMap<ObjectState, Option<Site>>,
    moves: Vec<(Inst, Site)>,
}

/// Adds a use at `site` to those that `known` sums up. Returns whether that changed it.
fn add_use(cfg: &Cfg, known: &mut Option<Site>, site: Site) -> bool {
    let merged = match *known {
        Some(known) if known != site => Site {
            block: cfg.common_dominator(known.block, site.block),
            exit: None,
        },
        _ => site,
    };
    known.replace(merged) != Some(merged)
}

impl Planner<'_> {
    fn visit(&mut self, block: Block) {
        let data = &self.graph.blocks[block];
        let here = Site { block, exit: None };
        self.use_values(data.terminator.args().iter().copied(), here);
        self.use_snapshot(data.terminator.snapshot(), here);
        for &inst in data.insts.iter().rev() {
            let data = &self.graph.insts[inst];
            let destination = self.destination(data);
            self.moves.extend(destination.map(|site| (inst, site)));
            self.use_values(data.args.iter().copied(), destination.unwrap_or(here));
            let has_exit = matches!(data.op, Op::Guard { .. }) && self.cfg.loop_of(block).is_some();
            self.use_snapshot(
                data.snapshot,
                Site {
                    block,
                    exit: has_exit.then_some(inst),
                },
            );
        }
    }

    fn destination(&self, inst: &InstData) -> Option<Site> {
        let can_move = match inst.op {
            // Stack memory may be lent to another call in between.
            Op::Load(field) => {
                field.access == Access::Immutable && self.graph.kind(inst.args[0]) != Kind::Ptr
            }
            op => edit::is_speculatable(op),
        };
        let site = self.values[*inst.results.first().filter(|_| can_move)?]?;
        let enters_loop = self
            .cfg
            .loop_of(site.block)
            .is_some_and(|inner| !self.cfg.is_in_loop(inst.block, inner));
        let is_colder =
            self.frequencies[site.block] < (1.0 - SAVING) * self.frequencies[inst.block];
        (!enters_loop && (site.exit.is_some() || is_colder) && !self.checked.contains(inst))
            .then_some(site)
    }

    fn use_values(&mut self, values: impl Iterator<Item = Value>, site: Site) {
        for value in values {
            if matches!(self.graph.values[value].def, Def::Result(_)) {
                add_use(self.cfg, &mut self.values[value], site);
            }
        }
    }

    fn use_snapshot(&mut self, snapshot: Option<Snapshot>, site: Site) {
        let graph = self.graph;
        let Some(snapshot) = snapshot.map(|snapshot| &graph.snapshots[snapshot]) else {
            return;
        };
        let mut next = Some(snapshot.frame_state);
        while let Some(state) =
            next.filter(|&state| add_use(self.cfg, &mut self.frame_states[state], site))
        {
            self.use_values(
                graph.frame_states[state]
                    .registers
                    .iter()
                    .map(|register| register.1),
                site,
            );
            next = graph.frame_states[state].caller;
        }
        for &state in &snapshot.objects {
            if add_use(self.cfg, &mut self.object_states[state], site) {
                self.use_values(graph.object_states[state].values(), site);
            }
        }
    }
}
