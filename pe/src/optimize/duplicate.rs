//! Copies blocks, and restores SSA form afterwards.
//!
//! Until `finish`, copies use the original values, as does everything downstream. `finish` then
//! finds for each use the definition that reaches it, and adds phis where several do.
//!
//! Invariant: each path through the new graph mirrors one through the old, so that walking back
//! from a use always meets a definition or one of its copies.

use crate::cfg::Cfg;
use crate::graph::*;
use crate::stamp::Stamp;
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Untouched,
    /// Has been copied. Blocks with the same number form a region that is entered at its top alone.
    Original(Option<u32>),
    /// Belongs to this set of copies.
    Copy(u32),
    /// Paths from different definitions may meet here.
    Frontier,
}

#[derive(Default)]
pub struct Duplicator {
    sets: u32,
    roles: SecondaryMap<Block, Role>,
    is_copied: SecondaryMap<Value, bool>,
    copies: HashMap<(u32, Value), Value>,
}

impl Duplicator {
    /// Copies `blocks`, and returns the copies in the same order. Edges among them lead to the
    /// copies, except those to the first. `is_region` promises that nothing else enters in between.
    pub fn copy(&mut self, graph: &mut Graph, blocks: &[Block], is_region: bool) -> Vec<Block> {
        self.sets += 1;
        let copies: Vec<Block> = blocks
            .iter()
            .map(|&block| self.copy_block(graph, block))
            .collect();
        let inner: HashMap<Block, Block> = blocks
            .iter()
            .copied()
            .zip(copies.iter().copied())
            .skip(1)
            .collect();
        for (&block, &copy) in blocks.iter().zip(&copies) {
            self.roles[block] = Role::Original(is_region.then_some(self.sets));
            self.roles[copy] = Role::Copy(self.sets);
            for target in graph.blocks[copy].terminator.successors_mut() {
                *target = *inner.get(target).unwrap_or(target);
            }
        }
        copies
    }

    fn copy_block(&mut self, graph: &mut Graph, block: Block) -> Block {
        let BlockData {
            params,
            insts,
            terminator,
        } = graph.blocks[block].clone();
        let copy = graph.blocks.push(BlockData {
            terminator,
            ..BlockData::default()
        });
        for param in params {
            self.pair(param, graph.add_param(copy, graph.values[param].stamp));
        }
        for inst in insts {
            let InstData {
                op,
                args,
                results,
                snapshot,
                origin,
                ..
            } = graph.insts[inst].clone();
            graph.origin = origin;
            let stamps: SmallVec<[Stamp; 2]> = results
                .iter()
                .map(|&result| graph.values[result].stamp)
                .collect();
            let new = graph.create(copy, op, &args, &stamps, snapshot);
            graph.blocks[copy].insts.push(new);
            for (&result, &new_result) in results.iter().zip(&graph.insts[new].results) {
                self.pair(result, new_result);
            }
        }
        copy
    }

    fn pair(&mut self, original: Value, copy: Value) {
        self.is_copied[original] = true;
        self.copies.insert((self.sets, original), copy);
    }

    /// Makes the graph valid again once the copies are wired in, and brings `cfg` up to date.
    pub fn finish(mut self, graph: &mut Graph, cfg: &mut Cfg) {
        split_shared_targets(graph);
        *cfg = Cfg::new(graph);
        let is_frontier = self.find_frontier(cfg);
        let mut anchors = SecondaryMap::<Block, Option<Block>>::new();
        for &block in &cfg.order {
            let inherited = cfg
                .dominator(block)
                .and_then(|dominator| anchors[dominator]);
            anchors[block] = (self.roles[block] != Role::Untouched)
                .then_some(block)
                .or(inherited);
        }
        let frame_states = table(graph.frame_states.len());
        let object_states = table(graph.object_states.len());
        let mut repair = Repair {
            graph,
            cfg,
            duplicator: self,
            is_frontier,
            anchors,
            phis: HashMap::new(),
            unfilled: Vec::new(),
            frame_states,
            object_states,
        };
        for &block in &cfg.order {
            repair.rewrite_block(block);
        }
        repair.fill_phis();
    }

    /// The iterated dominance frontier of all originals and copies together.
    fn find_frontier(&mut self, cfg: &Cfg) -> SecondaryMap<Block, bool> {
        let mut is_frontier = SecondaryMap::<Block, bool>::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let passes_definition = |&from: &Block| {
                    std::iter::successors(Some(from), |&above| cfg.dominator(above))
                        .take_while(|&above| Some(above) != cfg.dominator(block))
                        .any(|above| self.roles[above] != Role::Untouched)
                };
                if !is_frontier[block] && cfg.predecessors(block).iter().any(passes_definition) {
                    is_frontier[block] = true;
                    if self.roles[block] == Role::Untouched {
                        self.roles[block] = Role::Frontier;
                        changed = !cfg.loops.is_empty();
                    }
                }
            }
        }
        is_frontier
    }
}

/// Gives each arm of a branch a block of its own where its target has gained predecessors.
fn split_shared_targets(graph: &mut Graph) {
    let order = crate::cfg::reverse_postorder(graph);
    let mut edges = SecondaryMap::<Block, u32>::new();
    for target in order
        .iter()
        .flat_map(|&block| graph.blocks[block].terminator.successors())
    {
        edges[target] += 1;
    }
    for block in order {
        let mut terminator = std::mem::take(&mut graph.blocks[block].terminator);
        if matches!(terminator, Terminator::Branch { .. }) {
            for target in terminator
                .successors_mut()
                .filter(|target| edges[**target] > 1)
            {
                let terminator = Terminator::Jump(*target, Values::new());
                *target = graph.blocks.push(BlockData {
                    terminator,
                    ..BlockData::default()
                });
            }
        }
        graph.blocks[block].terminator = terminator;
    }
}

/// What is known of the rewriting of a frame state or an object state.
#[derive(Clone, Copy, Default)]
enum Rewritten<State> {
    #[default]
    Unseen,
    /// It mentions no copied value.
    Never,
    /// What it became under this anchor.
    Last(Block, State),
}

struct Repair<'a> {
    graph: &'a mut Graph,
    cfg: &'a Cfg,
    duplicator: Duplicator,
    is_frontier: SecondaryMap<Block, bool>,
    /// For each block, the nearest dominator that may define a copied value, or a phi of one.
    anchors: SecondaryMap<Block, Option<Block>>,
    phis: HashMap<(Value, Block), Value>,
    /// The new phis, in the order of their creation.
    unfilled: Vec<(Value, Block)>,
    frame_states: SecondaryMap<FrameState, Rewritten<FrameState>>,
    object_states: SecondaryMap<ObjectState, Rewritten<ObjectState>>,
}

impl Repair<'_> {
    /// The definition of `value` that reaches `block`.
    fn reaching(&mut self, value: Value, block: Block) -> Value {
        if !self.duplicator.is_copied[value] {
            return value;
        }
        let home = self.graph.block_of(value).expect("only blocks are copied");
        let mut next = self.anchors[block];
        while let Some(anchor) = next.filter(|&anchor| anchor != home) {
            match self.duplicator.roles[anchor] {
                role @ Role::Original(Some(_)) if role == self.duplicator.roles[home] => break,
                Role::Copy(set) if let Some(&copy) = self.duplicator.copies.get(&(set, value)) => {
                    return copy;
                }
                _ if self.is_frontier[anchor] => return self.phi(value, anchor),
                _ => {
                    next = self
                        .cfg
                        .dominator(anchor)
                        .and_then(|above| self.anchors[above])
                }
            }
        }
        value
    }

    fn phi(&mut self, value: Value, block: Block) -> Value {
        *self.phis.entry((value, block)).or_insert_with(|| {
            self.unfilled.push((value, block));
            self.graph.add_param(block, self.graph.values[value].stamp)
        })
    }

    fn fill_phis(&mut self) {
        let mut filled = 0;
        while let Some(&(value, block)) = self.unfilled.get(filled) {
            for &from in self.cfg.predecessors(block) {
                let input = self.reaching(value, from);
                if let Terminator::Jump(_, args) = &mut self.graph.blocks[from].terminator {
                    args.push(input);
                }
            }
            filled += 1;
        }
    }

    fn rewrite_block(&mut self, block: Block) {
        let Some(anchor) = self.anchors[block] else {
            return;
        };
        for position in 0..self.graph.blocks[block].insts.len() {
            let inst = self.graph.blocks[block].insts[position];
            let mut args = std::mem::take(&mut self.graph.insts[inst].args);
            args.iter_mut()
                .for_each(|arg| *arg = self.reaching(*arg, anchor));
            let snapshot = self.graph.insts[inst]
                .snapshot
                .map(|snapshot| self.snapshot(snapshot, anchor));
            (self.graph.insts[inst].args, self.graph.insts[inst].snapshot) = (args, snapshot);
        }
        let mut terminator = std::mem::take(&mut self.graph.blocks[block].terminator);
        terminator
            .args_mut()
            .iter_mut()
            .for_each(|arg| *arg = self.reaching(*arg, anchor));
        if let Terminator::Deoptimize(_, snapshot) = &mut terminator {
            *snapshot = self.snapshot(*snapshot, anchor);
        }
        self.graph.blocks[block].terminator = terminator;
    }

    fn snapshot(&mut self, snapshot: Snapshot, anchor: Block) -> Snapshot {
        let old = &self.graph.snapshots[snapshot];
        let mut data = SnapshotData {
            frame_state: old.frame_state,
            objects: SmallVec::from_slice(&old.objects),
        };
        data.frame_state = self.frame_state(data.frame_state, anchor);
        data.objects
            .iter_mut()
            .for_each(|state| *state = self.object_state(*state, anchor));
        let old = &self.graph.snapshots[snapshot];
        let is_same = data.frame_state == old.frame_state && data.objects == old.objects;
        if is_same {
            snapshot
        } else {
            self.graph.snapshots.push(data)
        }
    }

    fn frame_state(&mut self, innermost: FrameState, anchor: Block) -> FrameState {
        let mut stale = SmallVec::<[FrameState; 16]>::new();
        let (mut next, mut is_affected) = (Some(innermost), false);
        let mut rewritten = loop {
            match next.map(|state| (state, self.frame_states[state])) {
                None | Some((_, Rewritten::Never)) => break next,
                Some((_, Rewritten::Last(last, new))) if last == anchor => {
                    is_affected = true;
                    break Some(new);
                }
                Some((state, _)) => {
                    stale.push(state);
                    next = self.graph.frame_states[state].caller;
                }
            }
        };
        for state in stale.into_iter().rev() {
            let registers = &self.graph.frame_states[state].registers;
            is_affected |= registers
                .iter()
                .any(|register| self.duplicator.is_copied[register.1]);
            let new = if is_affected {
                self.rewrite_frame_state(state, rewritten, anchor)
            } else {
                state
            };
            self.frame_states[state] = if is_affected {
                Rewritten::Last(anchor, new)
            } else {
                Rewritten::Never
            };
            rewritten = Some(new);
        }
        rewritten.unwrap_or(innermost)
    }

    fn rewrite_frame_state(
        &mut self,
        state: FrameState,
        caller: Option<FrameState>,
        anchor: Block,
    ) -> FrameState {
        let mut data = FrameStateData {
            caller,
            ..self.graph.frame_states[state].clone()
        };
        data.registers
            .iter_mut()
            .for_each(|register| register.1 = self.reaching(register.1, anchor));
        let last = if let Rewritten::Last(_, last) = self.frame_states[state] {
            last
        } else {
            state
        };
        let states = &mut self.graph.frame_states;
        let is_equal = |&known: &FrameState| {
            states[known].caller == caller && states[known].registers == data.registers
        };
        [last, state]
            .into_iter()
            .find(is_equal)
            .unwrap_or_else(|| states.push(data))
    }

    fn object_state(&mut self, state: ObjectState, anchor: Block) -> ObjectState {
        let last = match self.object_states[state] {
            Rewritten::Never => return state,
            Rewritten::Last(last, new) if last == anchor => return new,
            Rewritten::Last(_, last) => last,
            Rewritten::Unseen => state,
        };
        if !self.graph.object_states[state]
            .values()
            .any(|value| self.duplicator.is_copied[value])
        {
            self.object_states[state] = Rewritten::Never;
            return state;
        }
        let mut data = self.graph.object_states[state].clone();
        data.values_mut()
            .for_each(|value| *value = self.reaching(*value, anchor));
        let states = &mut self.graph.object_states;
        let is_equal = |&known: &ObjectState| states[known].values().eq(data.values());
        let new = [last, state]
            .into_iter()
            .find(is_equal)
            .unwrap_or_else(|| states.push(data));
        self.object_states[state] = Rewritten::Last(anchor, new);
        new
    }
}
