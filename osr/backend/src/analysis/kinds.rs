//! Exact kinds: the width, register class and contents of each value.
//!
//! Invariant: a phi's kind is the merge of its inputs' kinds, and agrees with the phi's own stamp.
//! An input that has no location yet takes its kind from its stamp. That is so for a back edge,
//! and for a constant that is no machine literal, such as the address of a node: going by its bits
//! would make a reference a number.

use super::order::Order;
use super::survey::Survey;
use crate::error::Error;
use crate::kind::{Contents, Kind};
use cranelift_entity::SecondaryMap;
use perigord::lifted::{self, Width};
use perigord_pe::graph::{Block, Graph, Op, Value};
use perigord_pe::stamp::Stamp;

/// The kind of each value of a graph.
pub struct Kinds<'a> {
    graph: &'a Graph,
    /// The kinds that do not come straight from a stamp.
    assigned: SecondaryMap<Value, Option<Kind>>,
    /// The phis, in block order.
    pub phis: Vec<Value>,
}

impl<'a> Kinds<'a> {
    /// Fails if the inputs of a phi contradict its stamp.
    pub fn new(graph: &'a Graph, order: &Order, survey: &Survey) -> Result<Kinds<'a>, Error> {
        let mut kinds = Kinds {
            graph,
            assigned: SecondaryMap::new(),
            phis: Vec::new(),
        };
        for &block in &order.blocks[1..] {
            for (index, &phi) in graph.blocks[block].params.iter().enumerate() {
                kinds.assigned[phi] = Some(kinds.merge_inputs(order, block, index)?);
                kinds.phis.push(phi);
            }
        }
        for &block in &order.blocks {
            kinds.load_floats_directly(block, survey);
        }
        if !kinds.phis.is_empty() {
            log::debug!(target: "compile", "phi kinds: {}", kinds.describe_phis());
        }
        Ok(kinds)
    }

    /// The kind of `value`.
    #[inline]
    pub fn of(&self, value: Value) -> Kind {
        self.assigned[value].unwrap_or_else(|| of_stamp(self.graph.values[value].stamp))
    }

    /// Each phi with its kind.
    fn describe_phis(&self) -> String {
        let phis: Vec<String> = self
            .phis
            .iter()
            .map(|&phi| format!("{phi}: {}", self.of(phi)))
            .collect();
        phis.join(", ")
    }

    fn merge_inputs(&self, order: &Order, block: Block, index: usize) -> Result<Kind, Error> {
        let phi = self.graph.blocks[block].params[index];
        let expected = of_stamp(self.graph.values[phi].stamp);
        let fault = |found: Kind| Error::PhiKind {
            phi,
            found,
            expected,
        };
        let mut merged: Option<Kind> = None;
        for &predecessor in &order.placements[block].predecessors {
            let Some(&input) = self.graph.blocks[predecessor].terminator.args().get(index) else {
                return Err(Error::Malformed(format!(
                    "{predecessor} passes nothing for {phi}"
                )));
            };
            let is_back_edge = order.position(predecessor) >= order.position(block);
            let kind = match self.graph.constant(input) {
                // Zero is null, and `0.0`, as well as a number.
                Some(0) if expected.contents != Contents::Unknown && expected != Kind::INTEGER => {
                    expected
                }
                Some(bits) if self.graph.kind(input) == lifted::Kind::Int => of_literal(bits),
                _ if is_back_edge => of_stamp(self.graph.values[input].stamp),
                _ => self.of(input),
            };
            merged = Some(
                merged
                    .unwrap_or(kind)
                    .merge(kind)
                    .filter(|_| kind.class == expected.class)
                    .ok_or_else(|| fault(kind))?,
            );
        }
        merged
            .filter(|&merged| agrees(merged, expected))
            .ok_or_else(|| fault(merged.unwrap_or(expected)))
    }

    /// A word that is loaded only to be read as a float goes straight to a float register.
    fn load_floats_directly(&mut self, block: Block, survey: &Survey) {
        for &inst in &self.graph.blocks[block].insts {
            let data = &self.graph.insts[inst];
            if let Op::Load(field) = data.op
                && field.width == Width::Word
                && let uses = survey.uses[data.results[0]]
                && uses.as_float > 0
                && uses.as_float + uses.stored == uses.all
            {
                self.assigned[data.results[0]] = Some(Kind::FLOAT);
            }
        }
    }
}

/// A stamp may know more than the inputs say, as tests lead up to them, but never the opposite.
fn agrees(merged: Kind, expected: Kind) -> bool {
    expected.covers(merged) || merged.covers(expected)
}

fn of_literal(bits: u64) -> Kind {
    if u32::try_from(bits).is_ok() {
        Kind::HALF
    } else {
        Kind::INTEGER
    }
}

#[inline]
fn of_stamp(stamp: Stamp) -> Kind {
    match stamp.kind {
        lifted::Kind::Int if stamp.min >= 0 && stamp.max <= u32::MAX.into() => Kind::HALF,
        lifted::Kind::Int => Kind::INTEGER,
        lifted::Kind::Float => Kind::FLOAT,
        lifted::Kind::Ref => Kind::REFERENCE,
        lifted::Kind::Word | lifted::Kind::Ptr => Kind::UNKNOWN,
    }
}
