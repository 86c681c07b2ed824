//! Removes stores that nothing can see, within a block: those that are overwritten before any read
//! or exit, and zeros written to a cell that is still zeroed.

use super::alias::{Place, Root};
use super::edit;
use crate::cfg::Cfg;
use crate::graph::*;

/// How many places are remembered at once.
const WINDOW: usize = 32;

pub fn remove(graph: &mut Graph, cfg: &Cfg) {
    let mut places = Vec::new();
    for &block in &cfg.order {
        let mut insts = std::mem::take(&mut graph.blocks[block].insts);
        places.clear();
        insts.reverse();
        insts.retain(|&inst| !is_overwritten(graph, &graph.insts[inst], &mut places));
        insts.reverse();
        let mut zeroed = Zeroed::default();
        insts.retain(|&inst| !zeroed.is_redundant(graph, &graph.insts[inst]));
        graph.blocks[block].insts = insts;
    }
}

/// Steps backwards over `inst`. `overwritten` lists the places that are written before they are read.
fn is_overwritten(graph: &Graph, inst: &InstData, overwritten: &mut Vec<Place>) -> bool {
    match inst.op {
        Op::Store(field) if field.access.class().is_some() => {
            let place = Place::new(graph, field, inst.args[0]);
            if overwritten
                .iter()
                .any(|later| later.identity() == place.identity())
            {
                return true;
            }
            if overwritten.len() < WINDOW {
                overwritten.push(place);
            }
        }
        Op::Load(field) if !overwritten.is_empty() => {
            let place = Place::new(graph, field, inst.args[0]);
            overwritten.retain(|later| !later.of_any_age().may_alias(&place.of_any_age()));
        }
        Op::CallNative(_) => overwritten.clear(),
        _ if inst.snapshot.is_some() => overwritten.clear(),
        _ => {}
    }
    false
}

/// The cells allocated in this block, each with a bit for each of its first words that is still zero.
#[derive(Default)]
struct Zeroed(Vec<(Value, u64)>);

impl Zeroed {
    fn is_redundant(&mut self, graph: &Graph, inst: &InstData) -> bool {
        match inst.op {
            Op::Allocate(_) if self.0.len() < WINDOW => self.0.push((inst.results[0], u64::MAX)),
            Op::Store(field) if !self.0.is_empty() => {
                return self.store(
                    Place::new(graph, field, inst.args[0]),
                    graph.constant(inst.args[1]),
                );
            }
            op if edit::writes_anything(op) => self.0.clear(),
            _ => {}
        }
        false
    }

    fn store(&mut self, place: Place, bits: Option<u64>) -> bool {
        let (Root::Fresh(cell), None, 0..512) = (place.root, place.element, place.offset) else {
            self.0.clear();
            return false;
        };
        let Some((_, words)) = self.0.iter_mut().find(|known| known.0 == cell) else {
            return false;
        };
        let word = 1 << (place.offset / 8);
        let is_redundant = bits == Some(0) && *words & word != 0;
        if !is_redundant {
            *words &= !word;
        }
        is_redundant
    }
}
