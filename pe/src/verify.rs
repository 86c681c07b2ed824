//! Checks the invariants of a [`Graph`], in time linear in its size.

use crate::cfg::Cfg;
use crate::graph::*;
use cranelift_entity::SecondaryMap;
use perigord::lifted::{Binary, Effects, Kind, Unary, Width};

/// A broken invariant. It names entities by their index, as [`Graph::raw`] prints them.
#[derive(Debug, thiserror::Error)]
#[error("invalid graph: in {block}, {problem}")]
pub struct Invalid {
    /// Where it was found.
    pub block: Block,
    /// What is wrong.
    pub problem: String,
}

type Check = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($problem:tt)*) => {
        if $condition { Ok(()) } else { Err(format!($($problem)*)) }
    };
}

/// Checks the reachable part of `graph`.
pub fn verify(graph: &Graph) -> Result<(), Invalid> {
    let cfg = Cfg::new(graph);
    let mut verifier = Verifier {
        graph,
        cfg: &cfg,
        block: Graph::ENTRY,
        defined: SecondaryMap::new(),
        checked_in: SecondaryMap::new(),
    };
    for &block in &cfg.order {
        verifier.block = block;
        verifier
            .check_block()
            .map_err(|problem| Invalid { block, problem })?;
    }
    Ok(())
}

struct Verifier<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    block: Block,
    defined: SecondaryMap<Value, bool>,
    /// A frame state is sound in all that this block dominates.
    checked_in: SecondaryMap<FrameState, Option<Block>>,
}

impl Verifier<'_> {
    fn check_block(&mut self) -> Check {
        let data = &self.graph.blocks[self.block];
        for &param in &data.params {
            self.define(param, Def::Param(self.block))?;
        }
        for &inst in &data.insts {
            self.check_inst(inst)
                .map_err(|problem| format!("{:?}: {problem}", self.graph.insts[inst].op))?;
        }
        self.check_uses(data.terminator.args(), data.terminator.snapshot())?;
        self.check_terminator(&data.terminator)
    }

    fn define(&mut self, value: Value, def: Def) -> Check {
        let is_new = !std::mem::replace(&mut self.defined[value], true);
        require!(
            is_new && self.graph.values[value].def == def,
            "{value} is defined elsewhere"
        )
    }

    fn check_inst(&mut self, inst: Inst) -> Check {
        let data = &self.graph.insts[inst];
        require!(
            data.block == self.block,
            "it claims to be in {}",
            data.block
        )?;
        self.check_uses(&data.args, data.snapshot)?;
        self.check_signature(data)?;
        data.results
            .iter()
            .try_for_each(|&result| self.define(result, Def::Result(inst)))
    }

    fn check_uses(&mut self, args: &[Value], snapshot: Option<Snapshot>) -> Check {
        for &arg in args {
            self.check_available(arg)?;
            require!(
                !matches!(self.graph.values[arg].def, Def::Virtual(..)),
                "{arg} is virtual"
            )?;
        }
        snapshot.map_or(Ok(()), |snapshot| self.check_snapshot(snapshot))
    }

    fn check_available(&self, value: Value) -> Check {
        require!(self.graph.values.is_valid(value), "{value} does not exist")?;
        let dominates = |block| self.defined[value] && self.cfg.dominates(block, self.block);
        require!(
            self.graph.block_of(value).is_none_or(dominates),
            "{value} does not dominate its use"
        )
    }

    fn check_snapshot(&mut self, snapshot: Snapshot) -> Check {
        let graph = self.graph;
        let data = &graph.snapshots[snapshot];
        let mut next = Some(data.frame_state);
        while let Some(state) = next
            && !self.checked_in[state].is_some_and(|block| self.cfg.dominates(block, self.block))
        {
            for &(_, value) in &graph.frame_states[state].registers {
                self.check_available(value)
                    .map_err(|problem| format!("in {state}, {problem}"))?;
            }
            self.checked_in[state] = Some(self.block);
            next = graph.frame_states[state].caller;
        }
        for &state in &data.objects {
            for value in graph.object_states[state].values() {
                self.check_available(value)
                    .map_err(|problem| format!("in {state}, {problem}"))?;
                if let Def::Virtual(object, _) = graph.values[value].def {
                    let is_listed = data
                        .objects
                        .iter()
                        .any(|&other| graph.object_states[other].object == object);
                    require!(is_listed, "{snapshot} lacks {object}")?;
                }
            }
        }
        Ok(())
    }

    /// Each character stands for a value: `f` for a float, `w` for any other word, `?` for either.
    fn check_signature(&self, data: &InstData) -> Check {
        use Binary::*;
        let is_float = |value: &Value| self.graph.kind(*value) == Kind::Float;
        let needs_snapshot = match data.op {
            Op::Guard { .. } | Op::Poll(_) | Op::CallGuest => true,
            Op::CallNative(function) => function.effects >= Effects::Writes,
            _ => false,
        };
        require!(
            data.snapshot.is_some() || !needs_snapshot,
            "it has no snapshot"
        )?;
        let (args, results) = match data.op {
            Op::Unary(Unary::Extend(_)) | Op::Offset(_) | Op::Allocate(_) => ("w", "w"),
            Op::Unary(Unary::IntToFloat | Unary::BitsToFloat) => ("w", "f"),
            Op::Unary(Unary::FloatToInt | Unary::FloatToBits) => ("f", "w"),
            Op::Unary(_) => ("f", "f"),
            Op::Binary(FAdd | FSub | FMul | FDiv) => ("ff", "f"),
            Op::Binary(FEq | FNe | FLt | FLe) => ("ff", "w"),
            Op::Binary(_) | Op::Index(_) => ("ww", "w"),
            Op::Select if data.results.iter().any(is_float) => ("wff", "f"),
            Op::Select => ("www", "w"),
            Op::Load(field) => ("w", if field.width == Width::Word { "?" } else { "w" }),
            Op::Store(field) => (
                if field.width == Width::Word {
                    "w?"
                } else {
                    "ww"
                },
                "",
            ),
            Op::Barrier { .. } => (if data.args.len() == 1 { "w" } else { "ww" }, ""),
            Op::Reserve(_) => ("", "w"),
            Op::Guard { .. } => ("w", ""),
            Op::Poll(_) => ("", ""),
            Op::CallGuest => {
                let fits = (3..=3 + 2 * REGISTER_ARGUMENTS).contains(&data.args.len());
                return require!(
                    fits && data.results.len() == 2,
                    "it has the wrong number of values"
                );
            }
            Op::CallNative(_) | Op::Deferred(_) => return Ok(()),
        };
        let fits = |values: &[Value], pattern: &str| {
            let agrees = |(value, sort)| sort == '?' || (sort == 'f') == is_float(value);
            values.len() == pattern.len() && values.iter().zip(pattern.chars()).all(agrees)
        };
        require!(
            fits(&data.args, args) && fits(&data.results, results),
            "{:?} = {:?} has the wrong number or kinds of values",
            data.results,
            data.args
        )
    }

    fn check_terminator(&self, terminator: &Terminator) -> Check {
        let is_float = |&value: &Value| self.graph.kind(value) == Kind::Float;
        for target in terminator.successors() {
            require!(target != Graph::ENTRY, "an edge leads to the entry")?;
            let is_reducible = !self.cfg.is_back_edge(self.block, target)
                || self.cfg.dominates(target, self.block);
            require!(is_reducible, "the loop at {target} has another entry")?;
            let params = &self.graph.blocks[target].params;
            match terminator {
                Terminator::Jump(_, args) => require!(
                    args.iter().map(is_float).eq(params.iter().map(is_float)),
                    "{args:?} do not fit the parameters of {target}"
                ),
                _ => require!(
                    params.is_empty() && self.cfg.predecessors(target).len() == 1,
                    "the branch target {target} has parameters or another predecessor"
                ),
            }?;
        }
        match terminator {
            Terminator::Branch { condition, .. } => {
                require!(!is_float(condition), "{condition} is a float")
            }
            Terminator::Switch(index, table) => {
                let is_target = |&entry: &u32| (entry as usize) < table.targets.len();
                require!(
                    !is_float(index) && table.entries.iter().all(is_target),
                    "{index} is a float, or an entry of its table names no target"
                )
            }
            _ => Ok(()),
        }
    }
}
