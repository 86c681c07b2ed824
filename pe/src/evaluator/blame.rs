//! Saying where a program counter has stopped being a constant.
//!
//! Methods know no names. So once an evaluation has failed for that reason, it is repeated with
//! methods that tell each value which they give to a variable.

use super::keyed::cases::jumps_to;
use super::{Evaluator, Map};
use crate::graph::{Block, Def, Op, Value};
use hashbrown::HashSet;
use perigord::lifted::Method;
use std::fmt;

/// Of the variables that a value has passed through, a message names the first and so many last ones.
const LAST_NAMED: usize = 2;

/// A variable of lifted code has been given a value.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub method: &'static Method,
    pub name: &'static str,
    pub line: u32,
    pub value: Value,
}

impl Assignment {
    fn variable(&self) -> (*const Method, &'static str) {
        (self.method, self.name)
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Assignment {
            method, name, line, ..
        } = self;
        write!(
            formatter,
            "`{name}` in {} ({}:{line})",
            method.name, method.file
        )
    }
}

impl Evaluator<'_> {
    /// Why `value` is no constant, by the first `count` assignments and the blocks from `first` on.
    pub(super) fn blame(&self, value: Value, first: Block, count: usize) -> String {
        let (varying, merged) = self.sources(value, first);
        let assignments = self.assignments[..count].iter();
        let assignments = assignments.filter(|it| it.0 >= first).map(|it| it.1);
        let mut seen = HashSet::new();
        let mut way: Vec<_> = (assignments.clone())
            .filter(|it| varying.contains(&it.value) && seen.insert(it.variable()))
            .map(|it| it.to_string())
            .collect();
        if !way.is_empty() {
            way.drain(1..way.len().saturating_sub(LAST_NAMED).max(1));
            return format!("it depends on data from {}", way.join(", by way of "));
        }
        let choices: Vec<_> = assignments
            .filter(|it| merged.contains(&it.value))
            .collect();
        let mut counts = Map::<_, usize>::new();
        choices
            .iter()
            .for_each(|it| *counts.entry(it.variable()).or_default() += 1);
        let Some(last) = choices.iter().max_by_key(|it| counts[&it.variable()]) else {
            return "it is computed from data, without passing through a variable".into();
        };
        let is_other = |it: &&Assignment| it.variable() == last.variable() && it.line != last.line;
        match choices.iter().rfind(is_other) {
            Some(other) => format!("a branch chooses between {other} and {last}"),
            None => format!("a branch chooses the value of {last}"),
        }
    }

    /// What `value` is made of: the values that are no constants, and the constants that merges choose.
    fn sources(&self, value: Value, first: Block) -> (HashSet<Value>, HashSet<Value>) {
        let graph = self.builder.graph();
        let (mut varying, mut merged, mut pending) = (HashSet::new(), HashSet::new(), vec![value]);
        while let Some(value) = pending.pop() {
            if graph.constant(value).is_some() || !varying.insert(value) {
                continue;
            }
            match graph.values[value].def {
                Def::Param(block) if block > first => {
                    let position = graph.blocks[block]
                        .params
                        .iter()
                        .position(|&it| it == value);
                    let inputs = jumps_to(graph, block, first).filter_map(|it| it.1.get(position?));
                    let inputs: Vec<_> = inputs.copied().collect();
                    merged.extend(inputs.iter().filter(|&&it| graph.constant(it).is_some()));
                    pending.extend(inputs);
                }
                Def::Result(inst) => {
                    let inst = &graph.insts[inst];
                    if matches!(inst.op, Op::Unary(_) | Op::Binary(_) | Op::Select) {
                        pending.extend(&inst.args);
                    }
                }
                _ => {}
            }
        }
        (varying, merged)
    }
}
