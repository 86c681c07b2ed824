//! Questions and edits that several passes share.

use crate::cfg::Cfg;
use crate::graph::*;
use hashbrown::HashSet;
use perigord::lifted::{Binary, Effects};

/// Whether `op` may run where the program would not have run it.
pub fn is_speculatable(op: Op) -> bool {
    match op {
        Op::Binary(op) => !super::division::is_division(op),
        Op::Unary(_) | Op::Select | Op::Offset(_) | Op::Index(_) => true,
        _ => false,
    }
}

/// Whether `op` may change any mutable memory.
pub fn writes_anything(op: Op) -> bool {
    match op {
        Op::CallNative(function) => function.effects >= Effects::Writes,
        Op::CallGuest | Op::Deferred(_) => true,
        _ => false,
    }
}

/// The address that `address` was computed from by offsets and indexes.
pub fn root_of(graph: &Graph, mut address: Value) -> Value {
    while let Some(InstData {
        op: Op::Offset(_) | Op::Index(_),
        args,
        ..
    }) = graph.producer(address)
    {
        address = args[0];
    }
    address
}

/// Whether `value` is the address of memory that its own instruction made.
pub fn is_fresh(graph: &Graph, value: Value) -> bool {
    graph
        .producer(value)
        .is_some_and(|inst| matches!(inst.op, Op::Allocate(_) | Op::Reserve(_)))
}

/// What the predecessors of `block` pass to its parameter at `position`.
pub fn inputs<'a>(
    graph: &'a Graph,
    cfg: &'a Cfg,
    block: Block,
    position: usize,
) -> impl Iterator<Item = Value> + 'a {
    cfg.predecessors(block)
        .iter()
        .map(move |&from| graph.blocks[from].terminator.args()[position])
}

/// Replaces each value that a reachable instruction or terminator uses.
pub fn replace_operands(graph: &mut Graph, cfg: &Cfg, replace: impl Fn(Value) -> Value) {
    for &block in &cfg.order {
        let data = &mut graph.blocks[block];
        for &inst in &data.insts {
            graph.insts[inst]
                .args
                .iter_mut()
                .for_each(|arg| *arg = replace(*arg));
        }
        data.terminator
            .args_mut()
            .iter_mut()
            .for_each(|arg| *arg = replace(*arg));
    }
}

/// Replaces each value of every frame state and object state.
pub fn replace_in_states(graph: &mut Graph, replace: impl Fn(Value) -> Value) {
    let registers = graph
        .frame_states
        .values_mut()
        .flat_map(|state| &mut state.registers);
    let fields = graph
        .object_states
        .values_mut()
        .flat_map(ObjectStateData::values_mut);
    registers
        .map(|register| &mut register.1)
        .chain(fields)
        .for_each(|value| *value = replace(*value));
}

/// Removes the parameters of `block` that `keep` refuses, with their arguments.
pub fn retain_params(graph: &mut Graph, cfg: &Cfg, block: Block, keep: impl Fn(Value) -> bool) {
    if block == Graph::ENTRY || graph.blocks[block].params.iter().all(|&param| keep(param)) {
        return;
    }
    let mut params = std::mem::take(&mut graph.blocks[block].params);
    for &from in cfg.predecessors(block) {
        if let Terminator::Jump(_, args) = &mut graph.blocks[from].terminator {
            let mut params = params.iter();
            args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
    }
    params.retain(|param| keep(*param));
    graph.blocks[block].params = params;
}

/// Appends `inst` to `block`, which runs at least whenever its old block did. Its stamp may have
/// rested on tests in between, and is computed anew. The caller takes it out of its old block.
pub fn move_up(graph: &mut Graph, inst: Inst, block: Block) {
    let data = &graph.insts[inst];
    if let Some(stamp) = graph.implied_stamp(data.op, &data.args) {
        graph.values[data.results[0]].stamp = stamp;
    }
    graph.insts[inst].block = block;
    graph.blocks[block].insts.push(inst);
}

/// Appends each block that only one jump leads to to the block of that jump, since the register
/// allocator pays for every value at every block. Returns whether `cfg` is out of date.
pub fn join_chains(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &block in &cfg.order {
        while let Terminator::Jump(next, args) = &graph.blocks[block].terminator
            && args.is_empty()
            && cfg.predecessors(*next).len() == 1
        {
            let next = *next;
            let next = std::mem::take(&mut graph.blocks[next]);
            (next.insts.iter()).for_each(|&inst| graph.insts[inst].block = block);
            graph.blocks[block].insts.extend(next.insts);
            graph.blocks[block].terminator = next.terminator;
            changed = true;
        }
    }
    changed
}

/// The sums, differences and products that have an overflow check. Such a pair is one machine
/// instruction for as long as both stay where they are.
pub struct CheckedArithmetic(HashSet<(Binary, Value, Value)>);

impl CheckedArithmetic {
    pub fn new(graph: &Graph, cfg: &Cfg) -> CheckedArithmetic {
        let insts = cfg
            .order
            .iter()
            .flat_map(|&block| &graph.blocks[block].insts)
            .map(|&inst| &graph.insts[inst]);
        let checked = insts.filter_map(|inst| {
            let op = match inst.op {
                Op::Binary(Binary::AddOverflows) => Binary::Add,
                Op::Binary(Binary::SubOverflows) => Binary::Sub,
                Op::Binary(Binary::MulOverflows) => Binary::Mul,
                _ => return None,
            };
            Some((op, inst.args[0], inst.args[1]))
        });
        CheckedArithmetic(checked.collect())
    }

    pub fn contains(&self, inst: &InstData) -> bool {
        match inst.op {
            Op::Binary(Binary::AddOverflows | Binary::SubOverflows | Binary::MulOverflows) => true,
            Op::Binary(op) => self.0.contains(&(op, inst.args[0], inst.args[1])),
            _ => false,
        }
    }
}
