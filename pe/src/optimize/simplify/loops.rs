//! Loop headers: what memory survives a loop, and the ranges of its phis.
//!
//! A place that the loop writes only by name becomes a phi, so that its loads go. A phi that never
//! falls, or never rises, is bounded by its first value.

use super::Simplifier;
use super::memory::PlaceId;
use crate::cfg::Loop;
use crate::graph::*;
use crate::optimize::alias::{self, Element, Place, Root};
use crate::optimize::edit;
use crate::stamp::Stamp;
use perigord::lifted::{Access, Binary, Field, Kind};

/// How many additions a trend is followed through.
const STEPS: usize = 4;

/// How a value stands to the value that a loop phi had at the start of the iteration.
#[derive(Clone, Copy)]
pub struct Trend {
    phi: Value,
    may_rise: bool,
    may_fall: bool,
}

impl Trend {
    pub fn meet(self, other: Trend) -> Option<Trend> {
        (self.phi == other.phi).then_some(Trend {
            phi: self.phi,
            may_rise: self.may_rise || other.may_rise,
            may_fall: self.may_fall || other.may_fall,
        })
    }
}

/// A loop header of the new graph.
pub struct Header {
    block: Block,
    /// The places that its last parameters stand for, each with a way to load it.
    carried: Vec<(PlaceId, Field, Value)>,
    phis: Vec<Bounds>,
}

/// What the edges seen so far bring to a phi.
struct Bounds {
    first: Stamp,
    all: Stamp,
    trend: Option<Trend>,
}

/// A store in a loop, as seen from before it.
struct Write {
    place: Place,
    stamp: Stamp,
    /// The field and new base, if they are the same in every iteration.
    fixed: Option<(Field, Value)>,
}

impl Simplifier<'_> {
    /// Enters a loop with `args`, and returns the values of its parameters.
    pub(super) fn open_loop(&mut self, entered: Loop, args: &[Value]) -> Values {
        let old_header = self.cfg.loops[entered].header;
        let old_stamps = self.old.blocks[old_header]
            .params
            .iter()
            .map(|&param| self.old.values[param].stamp);
        let mut inputs: Vec<(Value, Stamp)> = args.iter().copied().zip(old_stamps).collect();
        let carried = self.carry_memory(entered, &mut inputs);
        let block = self.builder.new_block(self.builder.current());
        let mut params: Values = inputs
            .iter()
            .map(|input| self.builder.add_param(block, input.1))
            .collect();
        let phis = inputs.iter().zip(&params).map(|(&(input, _), &phi)| {
            let first = self.builder.stamp(input);
            let trend = Trend {
                phi,
                may_rise: false,
                may_fall: false,
            };
            self.trends.insert(phi, trend);
            Bounds {
                first,
                all: first,
                trend: Some(trend),
            }
        });
        let phis = phis.collect();
        let inputs = inputs
            .iter()
            .map(|input| self.builder.resolve(input.0))
            .collect();
        self.builder.terminate(Terminator::Jump(block, inputs));
        self.builder.switch_to(block);
        self.memory.contents.extend(
            carried
                .iter()
                .map(|place| place.0)
                .zip(params.drain(args.len()..)),
        );
        // The phi of a value that the loop only passes round is left for `tidy` to remove.
        for (position, param) in self.old.blocks[old_header].params.iter().enumerate() {
            let passed = |latch| &self.old.blocks[latch].terminator.args()[position];
            if (self.cfg.latches(old_header)).all(|latch| passed(latch) == param) {
                params[position] = args[position];
            }
        }
        self.headers.insert(
            old_header,
            Header {
                block,
                carried,
                phis,
            },
        );
        params
    }

    /// Forgets what the loop may overwrite. Of that, what can be a phi is added to `inputs`.
    fn carry_memory(
        &mut self,
        entered: Loop,
        inputs: &mut Vec<(Value, Stamp)>,
    ) -> Vec<(PlaceId, Field, Value)> {
        let mut carried = Vec::new();
        self.memory.note_collection();
        if self.memory.contents.is_empty() {
            return carried;
        }
        let Some(writes) = self.writes_of(entered) else {
            self.memory.note_call(&self.places);
            return carried;
        };
        self.memory.contents.retain(|&(id, value)| {
            let (place, known) = (self.places.get(id), self.builder.stamp(value));
            let keeps = |write: &Write| {
                let is_alike = write.place.class == place.class && write.place.width == place.width;
                is_alike
                    && known.as_constant().is_some()
                    && write.stamp.as_constant() == known.as_constant()
            };
            let hits = writes.iter().filter(|write| write.place.may_alias(place));
            if hits.clone().all(keeps) {
                return true;
            }
            let stamp = hits.clone().try_fold(known, |all, write| {
                let is_exact = write.fixed.is_some() && write.place.identity() == place.identity();
                (is_exact && all.kind.meet(write.stamp.kind).is_some())
                    .then(|| all.meet(write.stamp))
            });
            if let (Some(stamp), Some((field, base))) =
                (stamp, hits.clone().find_map(|write| write.fixed))
            {
                inputs.push((value, stamp));
                carried.push((id, field, base));
            }
            false
        });
        carried
    }

    /// The stores of a loop to memory older than it, or `None` if it may write anything.
    fn writes_of(&mut self, entered: Loop) -> Option<Vec<Write>> {
        let (old, mut writes) = (self.old, Vec::new());
        for &inst in self.cfg.loops[entered]
            .blocks
            .iter()
            .flat_map(|&block| &old.blocks[block].insts)
        {
            let inst = &old.insts[inst];
            match inst.op {
                Op::Store(field) => {
                    writes.extend(self.write(entered, field, inst.args[0], inst.args[1]))
                }
                op if edit::writes_anything(op) => return None,
                _ => {}
            }
        }
        Some(writes)
    }

    fn write(&mut self, entered: Loop, field: Field, base: Value, value: Value) -> Option<Write> {
        let old = self.old;
        let stamp = match Stamp::of_width(field.width) {
            full if field.width.bytes() < 8 && !full.covers(old.values[value].stamp) => full,
            _ => old.values[value].stamp,
        };
        let (root, element, offset) = alias::decompose(old, base, field.offset.into());
        let varying = element.map(|element| Element {
            index: None,
            ..element
        });
        let is_inside = old
            .block_of(root)
            .is_some_and(|block| self.cfg.is_in_loop(block, entered));
        if is_inside && edit::is_fresh(old, root) {
            return None;
        }
        let mut place = Place {
            root: Root::Unknown,
            element: varying,
            ..Place::new(old, field, base)
        };
        let Some(offset) = i32::try_from(element.map_or(offset, |element| element.first))
            .ok()
            .filter(|_| !is_inside)
        else {
            return Some(Write {
                place,
                stamp,
                fixed: None,
            });
        };
        let field = Field {
            offset,
            access: field
                .access
                .class()
                .map_or(Access::Immutable, Access::Mutable),
            ..field
        };
        let root = self.resolved(root);
        let start = Place::new(self.builder.graph(), field, root);
        match varying {
            None => {
                return Some(Write {
                    place: start,
                    stamp,
                    fixed: Some((field, root)),
                });
            }
            Some(element) if start.element.is_none() => {
                place = Place {
                    element: Some(Element {
                        first: start.offset,
                        ..element
                    }),
                    ..start
                }
            }
            Some(_) => place.is_start = false,
        }
        Some(Write {
            place,
            stamp,
            fixed: None,
        })
    }

    /// Ends the current block with a jump back to the loop at `old_header`.
    pub(super) fn close_loop(&mut self, old_header: Block, mut args: Values) {
        let mut header = self
            .headers
            .remove(&old_header)
            .expect("a header dominates its latches");
        let params = self.builder.graph().blocks[header.block].params.clone();
        for (&(id, field, base), &param) in header.carried.iter().zip(&params[args.len()..]) {
            let stamp = self.builder.graph().values[param].stamp;
            let value = self
                .memory
                .get(id)
                .unwrap_or_else(|| self.builder.load(field, base, stamp));
            args.push(self.reinterpret(value, stamp.kind));
        }
        for ((arg, &param), bounds) in args.iter_mut().zip(&params).zip(&mut header.phis) {
            if *arg != param {
                bounds.all = bounds.all.meet(self.builder.stamp(*arg));
                bounds.trend = bounds
                    .trend
                    .zip(self.trend(*arg))
                    .and_then(|(all, own)| all.meet(own));
                *arg = self.builder.resolve(*arg);
            }
        }
        self.builder.terminate(Terminator::Jump(header.block, args));
        self.headers.insert(old_header, header);
    }

    /// How `value` comes from a loop phi by additions that do not overflow on the way to here.
    pub(super) fn trend(&self, mut value: Value) -> Option<Trend> {
        let (mut may_rise, mut may_fall) = (false, false);
        for _ in 0..STEPS {
            if let Def::Param(_) = self.builder.def(value) {
                let known = self.trends.get(&value)?;
                return known.meet(Trend {
                    phi: known.phi,
                    may_rise,
                    may_fall,
                });
            }
            let (op @ (Binary::Add | Binary::Sub), left, right) =
                self.builder.graph().binary(value)?
            else {
                return None;
            };
            if self.builder.may_overflow(op, left, right) {
                return None;
            }
            // Of the operands of a sum, the older is on the left, and a step is mostly older than its phi.
            let is_swapped = op == Binary::Add && self.trends.contains_key(&right);
            let (base, step) = if is_swapped {
                (right, left)
            } else {
                (left, right)
            };
            let step = self.builder.stamp(step);
            let (adds, subtracts) = (step.max > 0, step.min < 0);
            may_rise |= if op == Binary::Add { adds } else { subtracts };
            may_fall |= if op == Binary::Add { subtracts } else { adds };
            value = base;
        }
        None
    }

    /// Narrows each loop phi to what its edges bring.
    pub(super) fn narrow_loop_phis(&mut self) {
        let graph = self.builder.graph_mut();
        for header in self.headers.values() {
            for (&phi, bounds) in graph.blocks[header.block].params.iter().zip(&header.phis) {
                let trend = bounds.trend.filter(|_| bounds.all.kind != Kind::Float);
                let min = if trend.is_some_and(|trend| !trend.may_fall) {
                    bounds.first.min
                } else {
                    i64::MIN
                };
                let max = if trend.is_some_and(|trend| !trend.may_rise) {
                    bounds.first.max
                } else {
                    i64::MAX
                };
                let stamp = &mut graph.values[phi].stamp;
                *stamp = bounds
                    .all
                    .clamp(min, max)
                    .and_then(|narrow| narrow.join(*stamp))
                    .unwrap_or(*stamp);
            }
        }
    }
}
