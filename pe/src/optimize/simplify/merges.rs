//! Edges, and the phis of values and of memory where they meet.

use super::Simplifier;
use super::memory::Memory;
use crate::graph::*;
use crate::stamp::Stamp;
use perigord::lifted::Kind;

/// An open block of the new graph, on its way to an old block.
#[derive(Clone)]
pub struct Edge {
    pub block: Block,
    pub args: Values,
    pub memory: Memory,
}

/// A phi to be: one input for each edge, and a stamp known to cover them.
struct Phi {
    inputs: Values,
    stamp: Stamp,
}

impl Simplifier<'_> {
    pub(super) fn jump(&mut self, from: Block, target: Block, args: &[Value]) {
        let args = args.iter().map(|&arg| self.value(arg)).collect();
        if self.cfg.is_back_edge(from, target) {
            return self.close_loop(target, args);
        }
        let memory = std::mem::take(&mut self.memory);
        self.edges[target].push(Edge {
            block: self.builder.current(),
            args,
            memory,
        });
    }

    pub(super) fn visit(&mut self, block: Block) {
        let edges = std::mem::take(&mut self.edges[block]);
        let data = &self.old.blocks[block];
        if edges.is_empty() {
            return;
        }
        if self.only_forwards(block) {
            for edge in edges {
                let args = self.resume(edge);
                self.define(&data.params, &args);
                self.copy_body(block);
            }
            return;
        }
        let mut args = match <[Edge; 1]>::try_from(edges) {
            Ok([edge]) => self.resume(edge),
            Err(edges) => self.merge(&data.params, edges),
        };
        if let Some(entered) = self.cfg.loop_at(block) {
            args = self.open_loop(entered, &args);
        }
        self.define(&data.params, &args);
        self.copy_body(block);
    }

    /// Whether `block` just passes its parameters on, so that each edge can skip it.
    fn only_forwards(&self, block: Block) -> bool {
        let data = &self.old.blocks[block];
        data.insts.is_empty()
            && self.cfg.loop_at(block).is_none()
            && matches!(data.terminator, Terminator::Jump(target, _) if self.cfg.dominator(target) != Some(block))
    }

    fn resume(&mut self, edge: Edge) -> Values {
        self.builder.switch_to(edge.block);
        self.memory = edge.memory;
        edge.args
    }

    /// Joins `edges` in a new block, and returns the values of `params` there.
    fn merge(&mut self, params: &[Value], edges: Vec<Edge>) -> Values {
        let mut memory = edges[0].memory.clone();
        edges[1..]
            .iter()
            .for_each(|edge| memory.intersect(&edge.memory));
        let mut phis: Vec<Phi> = (params.iter().enumerate())
            .map(|(position, &param)| Phi {
                inputs: edges.iter().map(|edge| edge.args[position]).collect(),
                stamp: self.old.values[param].stamp,
            })
            .collect();
        let (mut position, mut differing) = (0, Vec::new());
        memory.contents.retain(|&(place, first)| {
            let inputs = edges
                .iter()
                .filter_map(|edge| edge.memory.get_near(place, position));
            let inputs: Values = inputs.collect();
            position += 1;
            if inputs.iter().all(|&input| input == first) {
                return true;
            }
            let mut kinds = inputs.iter().map(|&input| self.builder.graph().kind(input));
            if let Some(kind) = kinds.try_fold(self.builder.graph().kind(first), Kind::meet) {
                phis.push(Phi {
                    inputs,
                    stamp: Stamp::any(kind),
                });
                differing.push(place);
            }
            false
        });
        let blocks: Vec<Block> = edges.iter().map(|edge| edge.block).collect();
        let mut values = self.join_blocks(&blocks, phis);
        memory
            .contents
            .extend(differing.into_iter().zip(values.drain(params.len()..)));
        self.memory = memory;
        values
    }

    /// Ends each of `blocks` with a jump to a new one, and returns the value of each phi there.
    fn join_blocks(&mut self, blocks: &[Block], mut phis: Vec<Phi>) -> Values {
        let is_trivial = |phi: &Phi| phi.inputs.iter().all(|&input| input == phi.inputs[0]);
        let mut summaries: Vec<_> = phis
            .iter()
            .map(|phi| (!is_trivial(phi), None::<Stamp>, None))
            .collect();
        for (position, &block) in blocks.iter().enumerate() {
            self.builder.switch_to(block);
            for (phi, (is_needed, stamp, trend)) in phis.iter_mut().zip(&mut summaries) {
                let input = &mut phi.inputs[position];
                let known = self.builder.stamp(*input);
                *stamp = Some(stamp.map_or(known, |stamp| stamp.meet(known)));
                if *is_needed {
                    let own = self.trend(*input);
                    *trend = if position == 0 {
                        own
                    } else {
                        trend.zip(own).and_then(|(all, own)| own.meet(all))
                    };
                    *input = self.builder.resolve(*input);
                }
            }
        }
        let dominator = blocks[1..].iter().fold(blocks[0], |all, &block| {
            self.builder.common_dominator(all, block)
        });
        let merge = self.builder.new_block(dominator);
        for (position, &block) in blocks.iter().enumerate() {
            let args = phis
                .iter()
                .filter(|phi| !is_trivial(phi))
                .map(|phi| phi.inputs[position])
                .collect();
            self.builder.graph_mut().blocks[block].terminator = Terminator::Jump(merge, args);
        }
        self.builder.switch_to(merge);
        let results = phis.iter().zip(summaries).map(|(phi, (_, stamp, trend))| {
            let stamp = stamp
                .and_then(|stamp| stamp.join(phi.stamp))
                .unwrap_or(phi.stamp);
            if is_trivial(phi) {
                self.builder.refine(phi.inputs[0], stamp);
                return phi.inputs[0];
            }
            let param = self.builder.add_param(merge, stamp);
            self.trends.extend(trend.map(|trend| (param, trend)));
            param
        });
        results.collect()
    }
}
