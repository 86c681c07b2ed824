//! Turns a branch that only chooses between cheap values into `Select`s.

use super::edit;
use crate::cfg::Cfg;
use crate::graph::*;
use perigord::lifted::{Kind, Unary};

/// The most instructions in both arms together, and the most values chosen.
const INSTRUCTIONS: usize = 3;
const CHOICES: usize = 2;

/// A branch whose rarer arm is less likely than this is well predicted, and cheaper than a `Select`.
const UNPREDICTABLE: f32 = 0.15;

pub fn convert_branches(graph: &mut Graph, cfg: &mut Cfg) -> bool {
    let mut changed = false;
    for &block in &cfg.order {
        if let Terminator::Branch {
            condition,
            if_true,
            if_false,
            probability,
        } = graph.blocks[block].terminator
            && pays(graph, [if_true, if_false], probability)
        {
            convert(graph, block, condition, [if_true, if_false]);
            changed = true;
        }
    }
    if changed {
        *cfg = Cfg::new(graph);
    }
    changed
}

fn pays(graph: &Graph, arms: [Block; 2], probability: f32) -> bool {
    let [first, second] = arms.map(|arm| &graph.blocks[arm]);
    let (Terminator::Jump(target, if_true), Terminator::Jump(other, if_false)) =
        (&first.terminator, &second.terminator)
    else {
        return false;
    };
    let size = first.insts.len() + second.insts.len();
    let is_float = |value| {
        graph.kind(value) == Kind::Float
            || matches!(graph.unary(value), Some((Unary::FloatToBits, _)))
    };
    let is_cheap = |&inst: &Inst| {
        let inst = &graph.insts[inst];
        edit::is_speculatable(inst.op) && !is_float(inst.results[0])
    };
    let choices = if_true.iter().zip(if_false).filter(|pair| pair.0 != pair.1);
    let chosen = || choices.clone().flat_map(|pair| [*pair.0, *pair.1]);
    let is_flag = size == 0
        && chosen()
            .all(|value| graph.values[value].stamp.is_bool() && graph.constant(value).is_some());
    target == other
        && size <= INSTRUCTIONS
        && choices.clone().count() <= CHOICES
        && (is_flag || probability.min(1.0 - probability) >= UNPREDICTABLE)
        && first.insts.iter().chain(&second.insts).all(is_cheap)
        && !chosen().any(is_float)
}

fn convert(graph: &mut Graph, block: Block, condition: Value, arms: [Block; 2]) {
    let [mut jump, other] = arms.map(|arm| {
        let BlockData {
            insts, terminator, ..
        } = std::mem::take(&mut graph.blocks[arm]);
        insts
            .into_iter()
            .for_each(|inst| edit::move_up(graph, inst, block));
        terminator
    });
    for (arg, &if_false) in jump
        .args_mut()
        .iter_mut()
        .zip(other.args())
        .filter(|pair| pair.0 != pair.1)
    {
        let stamp = graph.values[*arg].stamp.meet(graph.values[if_false].stamp);
        let select = graph.create(
            block,
            Op::Select,
            &[condition, *arg, if_false],
            &[stamp],
            None,
        );
        graph.blocks[block].insts.push(select);
        *arg = graph.insts[select].results[0];
    }
    graph.blocks[block].terminator = jump;
}
