//! One site of first-tier code, unpacked for the collector, the stack walker and deoptimisation.

use super::sites::Why;
use crate::code::{Located, MethodState};
use perigord::lifted::{self, Method, Position, Reg};
use perigord_pe::graph::Value;
use std::ops::Range;

/// A method, its position, and its live registers.
pub(super) type InProgress = (&'static Method, Position, Vec<(Reg, Value)>);

/// All that is needed to read a first-tier frame at one site, and to go on in the interpreter.
pub(crate) struct Snapshot {
    pub(crate) why: Why,
    /// The stack memory that may be in use, as offsets from the stack pointer.
    pub(crate) areas: Vec<Range<u32>>,
    /// The results of the call, once it has returned.
    pub(crate) results: Option<Vec<Value>>,
    /// The guest frame, unless it is a loop's parent's.
    pub(crate) own_frame: Option<Value>,
    /// The constants that may be addresses, each once.
    pub(crate) constants: Vec<usize>,
    /// The indexes of the methods that have other words which may be references.
    holders: Vec<usize>,
    /// Innermost first.
    methods: Vec<InProgress>,
    values: Vec<Located>,
}

impl Snapshot {
    pub(super) fn new(
        why: Why,
        methods: Vec<InProgress>,
        values: Vec<Located>,
        own_frame: Option<Value>,
        results: Option<Vec<Value>>,
        areas: Vec<Range<u32>>,
    ) -> Snapshot {
        let (constants, holders) = sort_references(&methods, &values, own_frame);
        Snapshot {
            why,
            areas,
            results,
            own_frame,
            constants,
            holders,
            methods,
            values,
        }
    }

    /// The methods in progress, innermost first.
    pub(crate) fn methods(&self) -> impl Iterator<Item = MethodState<'_>> {
        (0..self.methods.len()).map(|index| self.method(index))
    }

    fn method(&self, index: usize) -> MethodState<'_> {
        let (method, position, ref registers) = self.methods[index];
        // It is the outermost that has entered the frame.
        let is_outermost = index + 1 == self.methods.len();
        MethodState {
            method,
            position,
            registers,
            frames: if is_outermost {
                self.own_frame.as_slice()
            } else {
                &[]
            },
        }
    }

    /// The methods that may have references besides [`Snapshot::constants`] and the frame.
    pub(crate) fn holders(&self) -> impl Iterator<Item = MethodState<'_>> {
        self.holders.iter().map(|&index| self.method(index))
    }

    pub(crate) fn locate(&self, value: Value) -> Located {
        self.values[value.as_u32() as usize]
    }
}

/// The constant addresses of some methods, and which of them hold any other but the `frame`'s.
/// Most hold only their node and the frame, and a collection need not look at those one by one.
fn sort_references(
    methods: &[InProgress],
    values: &[Located],
    frame: Option<Value>,
) -> (Vec<usize>, Vec<usize>) {
    let located = |value: Value| values[value.as_u32() as usize];
    let (mut constants, mut holders) = (Vec::new(), Vec::new());
    for (index, (method, _, registers)) in methods.iter().enumerate() {
        for &(register, value) in registers {
            let kind = method.registers[register as usize].kind;
            match located(value) {
                _ if matches!(kind, lifted::Kind::Int | lifted::Kind::Float) => {}
                Located::Constant(0) => {}
                Located::Constant(bits) if method.role_of(register).is_none() => {
                    constants.push(bits as usize)
                }
                place if Some(place) == frame.map(located) => {}
                _ => holders.push(index),
            }
        }
    }
    constants.sort_unstable();
    constants.dedup();
    holders.dedup();
    (constants, holders)
}
