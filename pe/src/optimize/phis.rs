//! Redundant phis, and the kinds of those that stay.

use super::edit;
use crate::cfg::Cfg;
use crate::graph::*;
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use perigord::lifted::Kind;
use smallvec::SmallVec;

/// The search below ends within a few rounds for each level of loops. This is for safety alone.
const ROUNDS: usize = 100;

/// Removes each phi that always equals one value or an earlier phi of its block. Returns whether
/// there was any.
pub fn remove_redundant(graph: &mut Graph, cfg: &Cfg) -> bool {
    let merges: Vec<Block> = cfg.order[1..]
        .iter()
        .copied()
        .filter(|&block| !graph.blocks[block].params.is_empty())
        .collect();
    let mut leaders = Leaders {
        graph,
        cfg,
        of: table(graph.values.len()),
    };
    let has_settled = (0..ROUNDS).any(|_| !leaders.improve(&merges) || cfg.loops.is_empty());
    let leaders = leaders.of;
    let leader = |value| leaders[value].unwrap_or(value);
    let mut params = merges.iter().flat_map(|&block| &graph.blocks[block].params);
    if !has_settled || params.all(|&param| leader(param) == param) {
        return false;
    }
    for block in merges {
        edit::retain_params(graph, cfg, block, |param| leader(param) == param);
    }
    edit::replace_operands(graph, cfg, leader);
    edit::replace_in_states(graph, leader);
    true
}

/// Optimistic value numbering of phis: the first round ignores back edges, and later ones correct it.
struct Leaders<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    /// For each phi seen so far, the value that stands for it.
    of: SecondaryMap<Value, Option<Value>>,
}

impl Leaders<'_> {
    fn improve(&mut self, merges: &[Block]) -> bool {
        let mut changed = false;
        let mut by_inputs = HashMap::new();
        for &block in merges {
            by_inputs.clear();
            let params = self.graph.blocks[block].params.iter().enumerate();
            let leaders: SmallVec<[_; 8]> = params
                .map(|(position, &param)| {
                    let inputs: Values = self.inputs(block, position, param).collect();
                    match inputs.iter().all(|&input| input == inputs[0]) {
                        true => (param, inputs[0]),
                        false => (param, *by_inputs.entry(inputs).or_insert(param)),
                    }
                })
                .collect();
            for (param, leader) in leaders {
                changed |= self.of[param].replace(leader) != Some(leader);
            }
        }
        changed
    }

    fn inputs(&self, block: Block, position: usize, param: Value) -> impl Iterator<Item = Value> {
        let is_first_round = self.of[param].is_none();
        let sources = self.cfg.predecessors(block).iter();
        sources
            .filter(move |&&from| !(is_first_round && self.cfg.is_back_edge(from, block)))
            .map(move |&from| {
                let input = self.graph.blocks[from].terminator.args()[position];
                self.of[input].unwrap_or(input)
            })
    }
}

/// Gives each phi and each `Select` the narrowest kind that covers its inputs.
pub fn settle_kinds(graph: &mut Graph, cfg: &Cfg) {
    let mut choices: Vec<(Value, Values)> = Vec::new();
    for &block in &cfg.order {
        let data = &graph.blocks[block];
        for (position, &param) in data
            .params
            .iter()
            .enumerate()
            .filter(|_| block != Graph::ENTRY)
        {
            choices.push((param, edit::inputs(graph, cfg, block, position).collect()));
        }
        let selects = data
            .insts
            .iter()
            .map(|&inst| &graph.insts[inst])
            .filter(|inst| matches!(inst.op, Op::Select));
        choices.extend(selects.map(|inst| (inst.results[0], Values::from_slice(&inst.args[1..]))));
    }
    let mut is_unknown = SecondaryMap::<Value, bool>::new();
    choices
        .iter()
        .for_each(|choice| is_unknown[choice.0] = true);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (value, inputs) in &choices {
            let kinds = inputs
                .iter()
                .filter(|&&input| !is_unknown[input])
                .map(|&input| graph.kind(input));
            let kind = kinds
                .reduce(|all, kind| all.meet(kind).unwrap_or(all))
                .unwrap_or(Kind::Ptr);
            changed |= std::mem::take(&mut is_unknown[*value]) || kind != graph.kind(*value);
            graph.values[*value].stamp.kind = kind;
        }
    }
}
