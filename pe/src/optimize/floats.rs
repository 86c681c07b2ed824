//! Keeps floats in floating-point registers.
//!
//! A guest value's payload holds a float as its bits. This pass makes floats of the phis and loads
//! that carry nothing else, and lets stores and snapshots take floats directly. Converting loses no
//! bit, so a wrong choice costs time and nothing more.

use super::edit;
use crate::cfg::Cfg;
use crate::graph::*;
use crate::stamp::Stamp;
use cranelift_entity::SecondaryMap;
use perigord::lifted::{Kind, Unary, Width};

/// What its definition and uses say of a value that is not a float.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Evidence {
    #[default]
    None,
    Float,
    Integer,
}

pub fn retype(graph: &mut Graph, cfg: &Cfg) {
    let converts =
        |inst: &InstData| matches!(inst.op, Op::Unary(Unary::FloatToBits | Unary::BitsToFloat));
    if !graph.insts.values().any(converts) {
        return;
    }
    let mut evidence = gather_evidence(graph, cfg);
    spread_evidence(graph, cfg, &mut evidence);
    let mut is_retyped = SecondaryMap::<Value, bool>::new();
    for (value, _) in evidence.iter().filter(|found| *found.1 == Evidence::Float) {
        if is_retypable(graph, value) {
            graph.values[value].stamp = Stamp::any(Kind::Float);
            is_retyped[value] = true;
        }
    }
    let mut floats = SecondaryMap::<Value, Option<Value>>::new();
    let mut replacements = SecondaryMap::<Value, Option<Value>>::new();
    for inst in cfg
        .order
        .iter()
        .flat_map(|&block| &graph.blocks[block].insts)
        .map(|&inst| &graph.insts[inst])
    {
        match inst.op {
            Op::Unary(Unary::BitsToFloat) if is_retyped[inst.args[0]] => {
                replacements[inst.results[0]] = Some(inst.args[0]);
                floats[inst.results[0]] = Some(inst.args[0]);
            }
            Op::Unary(Unary::FloatToBits) => {
                floats[inst.results[0]] = replacements[inst.args[0]].or(Some(inst.args[0]))
            }
            _ => {}
        }
    }
    edit::replace_in_states(graph, |value| floats[value].unwrap_or(value));
    for &block in &cfg.order {
        Conversions {
            graph,
            block,
            is_retyped: &is_retyped,
            replacements: &replacements,
        }
        .insert();
    }
}

fn is_retypable(graph: &Graph, value: Value) -> bool {
    let ValueData { def, stamp } = graph.values[value];
    matches!(stamp.kind, Kind::Int | Kind::Word)
        && match def {
            Def::Param(block) => block != Graph::ENTRY,
            Def::Result(inst) => {
                matches!(graph.insts[inst].op, Op::Load(field) if field.width == Width::Word)
            }
            Def::Const(_) | Def::Virtual(..) => false,
        }
}

fn gather_evidence(graph: &Graph, cfg: &Cfg) -> SecondaryMap<Value, Evidence> {
    let mut evidence = SecondaryMap::<Value, Evidence>::new();
    let mut note = |value: Value, found: Evidence| {
        if graph.constant(value).is_none()
            && graph.kind(value) != Kind::Float
            && evidence[value] < found
        {
            evidence[value] = found;
        }
    };
    for inst in cfg
        .order
        .iter()
        .flat_map(|&block| &graph.blocks[block].insts)
        .map(|&inst| &graph.insts[inst])
    {
        match inst.op {
            Op::Unary(Unary::BitsToFloat) => note(inst.args[0], Evidence::Float),
            Op::Unary(Unary::FloatToBits) => note(inst.results[0], Evidence::Float),
            Op::CallNative(_) | Op::CallGuest | Op::Deferred(_) => {}
            Op::Load(_) | Op::Store(_) => note(inst.args[0], Evidence::Integer),
            _ => inst
                .args
                .iter()
                .chain(&inst.results)
                .for_each(|&value| note(value, Evidence::Integer)),
        }
    }
    for (value, data) in graph.values.iter() {
        if matches!(data.stamp.kind, Kind::Ref | Kind::Ptr) {
            note(value, Evidence::Integer);
        }
    }
    evidence
}

/// A phi that can receive an integer is one, unless that comes from before its loop. Among the
/// rest, being a float spreads along edges both ways.
fn spread_evidence(graph: &Graph, cfg: &Cfg, evidence: &mut SecondaryMap<Value, Evidence>) {
    let mut edges = Vec::new();
    for &from in &cfg.order {
        if let Terminator::Jump(target, args) = &graph.blocks[from].terminator {
            let enters_loop = cfg.loop_at(*target).is_some() && !cfg.is_back_edge(from, *target);
            let pairs = args.iter().zip(&graph.blocks[*target].params);
            let variable = pairs.filter(|pair| graph.constant(*pair.0).is_none());
            edges.extend(variable.map(|(&input, &phi)| (input, phi, enters_loop)));
        }
    }
    for spreading in [Evidence::Integer, Evidence::Float] {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(input, phi, enters_loop) in &edges {
                let reached = match spreading {
                    Evidence::Integer if enters_loop => continue,
                    _ if evidence[input] == spreading => phi,
                    Evidence::Float if evidence[phi] == spreading && is_retypable(graph, input) => {
                        input
                    }
                    _ => continue,
                };
                if evidence[reached] < spreading {
                    (evidence[reached], changed) = (spreading, true);
                }
            }
        }
    }
}

/// Gives each use in one block the sort of value that it needs.
struct Conversions<'a> {
    graph: &'a mut Graph,
    block: Block,
    is_retyped: &'a SecondaryMap<Value, bool>,
    /// For each `BitsToFloat` of a retyped value, that value.
    replacements: &'a SecondaryMap<Value, Option<Value>>,
}

impl Conversions<'_> {
    fn insert(mut self) {
        for inst in std::mem::take(&mut self.graph.blocks[self.block].insts) {
            let mut args = std::mem::take(&mut self.graph.insts[inst].args);
            match self.graph.insts[inst].op {
                Op::Unary(Unary::BitsToFloat) if self.is_retyped[args[0]] => {
                    self.graph.insts[inst].args = args;
                    continue;
                }
                Op::Store(field) if field.width == Width::Word => args[1] = self.as_either(args[1]),
                _ => args.iter_mut().for_each(|arg| *arg = self.restore(*arg)),
            }
            self.graph.insts[inst].args = args;
            self.graph.blocks[self.block].insts.push(inst);
        }
        let mut terminator = std::mem::take(&mut self.graph.blocks[self.block].terminator);
        if let Terminator::Jump(target, args) = &mut terminator {
            for (position, arg) in args.iter_mut().enumerate() {
                let param = self.graph.blocks[*target].params[position];
                let input = self.replacements[*arg].unwrap_or(*arg);
                *arg = self.convert(input, self.graph.kind(param) == Kind::Float);
            }
        } else {
            terminator
                .args_mut()
                .iter_mut()
                .for_each(|arg| *arg = self.restore(*arg));
        }
        self.graph.blocks[self.block].terminator = terminator;
    }

    /// The value in the sort that it had before this pass.
    fn restore(&mut self, value: Value) -> Value {
        if self.is_retyped[value] {
            self.convert(value, false)
        } else {
            self.replacements[value].unwrap_or(value)
        }
    }

    /// For a use that takes a float as well as its bits.
    fn as_either(&self, value: Value) -> Value {
        self.replacements[value]
            .or(self.float_behind(value))
            .unwrap_or(value)
    }

    fn float_behind(&self, value: Value) -> Option<Value> {
        self.graph
            .unary(value)
            .filter(|unary| unary.0 == Unary::FloatToBits)
            .map(|unary| unary.1)
    }

    fn convert(&mut self, value: Value, to_float: bool) -> Value {
        if (self.graph.kind(value) == Kind::Float) == to_float {
            return value;
        }
        let op = if to_float {
            Unary::BitsToFloat
        } else {
            Unary::FloatToBits
        };
        let stamp = Stamp::unary(op, self.graph.values[value].stamp);
        if let Some(bits) = stamp.as_constant() {
            return self.graph.values.push(ValueData {
                def: Def::Const(bits),
                stamp,
            });
        }
        self.float_behind(value).unwrap_or_else(|| {
            let inst = self
                .graph
                .create(self.block, Op::Unary(op), &[value], &[stamp], None);
            self.graph.blocks[self.block].insts.push(inst);
            self.graph.insts[inst].results[0]
        })
    }
}
