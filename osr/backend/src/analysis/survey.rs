//! One forward pass that learns what instruction selection, which runs backward, needs to know.

use super::order::Order;
use crate::compiled::Extent;
use crate::error::Error;
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use perigord::lifted::{Binary, Unary, Width};
use perigord_pe::graph::{Block, Graph, Inst, InstData, Op, Terminator, Value};

/// The most stack memory that a function may reserve.
const MAXIMUM_STACK_BYTES: u64 = 1 << 28;

/// How instructions and terminators use a value. Snapshots do not count.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    /// In any way.
    pub all: u32,
    /// As the bits of a float.
    pub as_float: u32,
    /// As a word to store, which a register of either class can do.
    pub stored: u32,
    /// A phi that it is passed to.
    pub feeds: Option<Value>,
}

/// The uses of values, the epochs of memory and the layout of the stack.
#[derive(Default)]
pub struct Survey {
    /// How each value is used.
    pub uses: SecondaryMap<Value, Uses>,
    /// Two instructions have the same epoch if they are in one block with no write between them.
    pub epochs: SecondaryMap<Inst, u32>,
    /// The epoch of each terminator.
    pub final_epochs: SecondaryMap<Block, u32>,
    /// For a guard against overflow, the result of the same operation, if the guard can define it.
    pub checked_results: HashMap<Inst, Value>,
    /// For such a result that comes after its guard: it needs no code of its own.
    pub defined_by_guard: SecondaryMap<Value, bool>,
    /// Where the memory of each `Reserve` is, above the stack pointer.
    pub areas: HashMap<Inst, i32>,
    /// The same, for the collector.
    pub extents: Vec<Extent>,
    /// The arguments of native calls, the lent area, and then the other areas.
    pub stack_bytes: u32,
}

/// An operation that can overflow, with its operands in a fixed order.
type Operation = (Binary, Value, Value);

impl Survey {
    /// Fails if the graph reserves too much stack.
    pub fn new(graph: &Graph, order: &Order) -> Result<Survey, Error> {
        let mut survey = Survey::default();
        survey.uses.resize(graph.values.len());
        survey.epochs.resize(graph.insts.len());
        let mut epoch = 0;
        for &block in &order.blocks {
            epoch += 1;
            for &inst in &graph.blocks[block].insts {
                let data = &graph.insts[inst];
                survey.count_uses(data);
                survey.epochs[inst] = epoch;
                epoch += u32::from(matches!(
                    data.op,
                    Op::Store(_)
                        | Op::CallNative(_)
                        | Op::CallGuest
                        | Op::Poll(_)
                        | Op::Allocate(_)
                ));
            }
            survey.final_epochs[block] = epoch;
            survey.count_final_uses(graph, &graph.blocks[block].terminator);
        }
        survey.pair_overflow_guards(graph, order);
        survey.lay_out_stack(graph, order)?;
        Ok(survey)
    }

    fn count_uses(&mut self, data: &InstData) {
        for &value in &data.args {
            self.uses[value].all += 1;
        }
        match data.op {
            Op::Unary(Unary::BitsToFloat) => self.uses[data.args[0]].as_float += 1,
            Op::Store(field) if field.width == Width::Word => self.uses[data.args[1]].stored += 1,
            _ => {}
        }
    }

    fn count_final_uses(&mut self, graph: &Graph, terminator: &Terminator) {
        for &value in terminator.args() {
            self.uses[value].all += 1;
        }
        if let Terminator::Jump(target, values) = terminator {
            for (&value, &phi) in values.iter().zip(&graph.blocks[*target].params) {
                self.uses[value].feeds = Some(phi);
            }
        }
    }

    fn pair_overflow_guards(&mut self, graph: &Graph, order: &Order) {
        let mut guards: HashMap<Operation, Inst> = HashMap::new();
        let mut results: HashMap<Operation, Inst> = HashMap::new();
        for (inst, data) in instructions(graph, order) {
            if let Some(operation) = guarded_operation(graph, data) {
                match results
                    .remove(&operation)
                    .map(|earlier| &graph.insts[earlier])
                {
                    Some(earlier) if earlier.block == data.block => self.pair(inst, earlier),
                    _ => _ = guards.insert(operation, inst),
                }
            } else if let Op::Binary(binary @ (Binary::Add | Binary::Sub | Binary::Mul)) = data.op {
                let operation = normalised(binary, data.args[0], data.args[1]);
                match guards.remove(&operation) {
                    Some(guard) if order.dominates(graph.insts[guard].block, data.block) => {
                        self.pair(guard, data);
                        self.defined_by_guard[data.results[0]] = true;
                    }
                    _ => _ = results.insert(operation, inst),
                }
            }
        }
    }

    /// The test and the operation become one instruction, and so one use.
    fn pair(&mut self, guard: Inst, operation: &InstData) {
        self.checked_results.insert(guard, operation.results[0]);
        for &operand in &operation.args {
            self.uses[operand].all -= 1;
        }
    }

    fn lay_out_stack(&mut self, graph: &Graph, order: &Order) -> Result<(), Error> {
        let (mut call_bytes, mut lent_bytes) = (0, 0);
        let mut areas = Vec::new();
        let mut next_call = HashMap::new();
        for (inst, data) in instructions(graph, order) {
            if let Op::CallNative(_) | Op::CallGuest = data.op {
                let since_last = areas[next_call.len()..].iter();
                next_call.extend(since_last.map(|&(area, _)| (area, inst)));
            }
            match data.op {
                Op::CallNative(_) => {
                    call_bytes = call_bytes.max(8 * data.args.len().max(data.results.len()) as u64)
                }
                Op::Reserve(area) => {
                    lent_bytes = lent_bytes.max(
                        area.lent_at
                            .map_or(0, |at| u64::from(at) + u64::from(area.bytes)),
                    );
                    areas.push((inst, area));
                }
                _ => {}
            }
        }
        let mut end = call_bytes + lent_bytes;
        for (inst, area) in areas {
            let offset = area.lent_at.map_or(end, |at| call_bytes + u64::from(at));
            self.areas.insert(inst, offset as i32);
            self.extents.push(Extent {
                // What is lent to a call that has been removed is never pointed to.
                lent_to: area.lent_at.map(|_| *next_call.get(&inst).unwrap_or(&inst)),
                offset: offset as u32,
                bytes: area.bytes,
            });
            end += if area.lent_at.is_none() {
                u64::from(area.bytes)
            } else {
                0
            };
        }
        if end > MAXIMUM_STACK_BYTES {
            return Err(Error::Malformed(format!(
                "it reserves {end} bytes of stack"
            )));
        }
        self.extents.sort_unstable();
        self.stack_bytes = end as u32;
        Ok(())
    }
}

fn instructions<'a>(
    graph: &'a Graph,
    order: &'a Order,
) -> impl Iterator<Item = (Inst, &'a InstData)> {
    let insts = order
        .blocks
        .iter()
        .flat_map(|&block| &graph.blocks[block].insts);
    insts.map(|&inst| (inst, &graph.insts[inst]))
}

/// The operation that `data` guards against overflow, if it does.
#[inline]
pub fn guarded_operation(graph: &Graph, data: &InstData) -> Option<Operation> {
    let Op::Guard {
        expected: false, ..
    } = data.op
    else {
        return None;
    };
    let (test, left, right) = graph.binary(data.args[0])?;
    Some(normalised(overflowing(test)?, left, right))
}

/// The operation whose overflow `test` asks about.
#[inline]
pub fn overflowing(test: Binary) -> Option<Binary> {
    match test {
        Binary::AddOverflows => Some(Binary::Add),
        Binary::SubOverflows => Some(Binary::Sub),
        Binary::MulOverflows => Some(Binary::Mul),
        _ => None,
    }
}

fn normalised(binary: Binary, left: Value, right: Value) -> Operation {
    if binary == Binary::Sub || left <= right {
        (binary, left, right)
    } else {
        (binary, right, left)
    }
}
