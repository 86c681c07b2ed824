//! Places: what a field, an index, a dereference or a borrow refers to.
//!
//! Invariant: a borrowed local cannot change, so borrowing one copies it to reserved memory. That
//! would be wrong for a cell, which is refused.

use super::emitter::{ADDRESS, BOOLEAN, LENGTH};
use super::memory::{Address, Transfer};
use super::script::ABSENT;
use super::script::Node::{self, Number, Word};
use super::value::Value;
use super::{Builder, Flow, Local, refuse};
use crate::lifted::route::{Route, Step};
use crate::lifted::{Access, Binary, Field, Identity, Inst, Lift, Reg, Shape, Type, Width};

#[derive(Clone, Copy)]
pub enum Place {
    Registers(Value),
    /// With the length or the vtable, if what lies there is unsized.
    Memory(Address, Option<Reg>),
}

/// The elements of a slice.
#[derive(Clone, Copy)]
pub struct Elements {
    first: Address,
    pub length: Reg,
    stride: u32,
}

pub(super) fn pointee(pointer: Value) -> Place {
    let metadata = (pointer.of.words == 2).then_some(pointer.first + 1);
    Place::Memory(Address::new(pointer.first), metadata)
}

fn holds_cell(of: &Type) -> bool {
    match of.shape {
        Shape::Cell { .. } => true,
        Shape::Array { element, .. } => holds_cell(element),
        Shape::Record(members) => members.iter().any(|member| holds_cell(member.of)),
        Shape::Enum { variants, .. } => variants
            .iter()
            .flat_map(|variant| variant.members)
            .any(|member| holds_cell(member.of)),
        _ => false,
    }
}

impl Builder {
    pub(super) fn place(&mut self, node: Node) -> Flow<Place> {
        match *node.list() {
            [Word("local"), Number(local)] => match self.local(local) {
                Local::Value(value) => Ok(Place::Registers(value)),
                Local::Borrowed(of, value) => self
                    .borrow(Place::Registers(value), of)
                    .map(Place::Registers),
                Local::Closure(_) => refuse("a closure is used as a value".into()),
            },
            [Word("pointee"), pointer] => match self.borrowed_local(pointer) {
                Some(place) => Ok(place),
                None => self.value(pointer).map(pointee),
            },
            [Word("dereference"), Number(fact), pointer] => match self.borrowed_local(pointer) {
                Some(place) => Ok(place),
                None => {
                    let place = self.place(pointer)?;
                    self.step(place, self.step_fact(fact))
                }
            },
            [Word("follow"), Number(fact), from] => {
                let place = self.place(from)?;
                self.follow(place, self.route(fact), None)
            }
            [Word("field"), offset, name, owner] => {
                let owner = self.place(owner)?;
                self.field(owner, name, offset)
            }
            [Word("index"), Number(fact), sequence, index] => {
                let sequence = self.place(sequence)?;
                let index = self.value(index)?.first;
                let elements = self.elements(sequence, fact)?;
                let is_inside = self
                    .code
                    .binary(BOOLEAN, Binary::ULt, index, elements.length);
                self.code.trap_unless(is_inside, "index out of bounds");
                Ok(Place::Memory(self.element(elements, index), None))
            }
            [
                Word("subslice"),
                Number(fact),
                sequence,
                start,
                end,
                Word(limit),
            ] => self.subslice(fact, sequence, [start, end], limit == "inclusive"),
            _ => self.value(node).map(Place::Registers),
        }
    }

    /// What a receiver that was never put in memory refers to.
    fn borrowed_local(&self, pointer: Node) -> Option<Place> {
        match *pointer.list() {
            [Word("local"), Number(local)] => match self.local(local) {
                Local::Borrowed(_, value) => Some(Place::Registers(value)),
                _ => None,
            },
            _ => None,
        }
    }

    fn field(&mut self, owner: Place, name: Node, offset: Node) -> Flow<Place> {
        match (owner, offset) {
            (Place::Memory(address, _), Number(fact)) => {
                Ok(Place::Memory(address.plus(self.size(fact)), None))
            }
            (Place::Memory(..), _) => unreachable!("only locals are assigned to"),
            (Place::Registers(value), _) => Self::member(value, name).map(Place::Registers),
        }
    }

    fn subslice(
        &mut self,
        fact: usize,
        sequence: Node,
        bounds: [Node; 2],
        inclusive: bool,
    ) -> Flow<Place> {
        let sequence = self.place(sequence)?;
        let mut bound = |node| (node != ABSENT).then(|| self.value(node)).transpose();
        let (start, end) = (bound(bounds[0])?, bound(bounds[1])?);
        let elements = self.elements(sequence, fact)?;
        let mut end = end.map_or(elements.length, |end| end.first);
        let comparison = if inclusive { Binary::ULt } else { Binary::ULe };
        let is_inside = self.code.binary(BOOLEAN, comparison, end, elements.length);
        self.code.trap_unless(is_inside, "range end out of bounds");
        if inclusive {
            end = self.code.with_integer(LENGTH, Binary::Add, end, 1);
        }
        let start = start.map_or_else(|| self.code.integer(0), |start| start.first);
        let is_ordered = self.code.binary(BOOLEAN, Binary::ULe, start, end);
        self.code
            .trap_unless(is_ordered, "range starts after its end");
        Ok(self.between(elements, start, end))
    }

    /// The primitives of `perigord::lifted::iteration`. A source is a slice, which is wrapped in a
    /// tuple if its items are the elements themselves and not borrows of them.
    pub(super) fn iteration(&mut self, node: Node) -> Flow<Value> {
        match *node.list() {
            [Word("elements"), Number(fact), Number(of), sequence] => {
                let sequence = self.place(sequence)?;
                let Elements { first, length, .. } = self.elements(sequence, fact)?;
                self.borrow(Place::Memory(first, Some(length)), self.type_fact(of))
            }
            [Word("length"), source] => {
                let length = self.value(source)?.first + 1;
                Ok(self.gather(usize::TYPE, [length]))
            }
            [Word("item"), Number(fact), source, index] => {
                let (source, index) = (self.value(source)?, self.value(index)?);
                let elements = Elements {
                    first: Address::new(source.first),
                    length: source.first + 1,
                    stride: self.size(fact) as u32,
                };
                let element = Place::Memory(self.element(elements, index.first), None);
                match source.of.shape {
                    Shape::Record(_) => self.read(element, self.type_fact(fact + 1)),
                    _ => self.borrow(element, self.type_fact(fact + 1)),
                }
            }
            _ => unreachable!("malformed primitive {node:?}"),
        }
    }

    /// Follows the route in this fact to a slice, whose stride is the next fact.
    pub(super) fn elements(&mut self, sequence: Place, fact: usize) -> Flow<Elements> {
        match self.follow(sequence, self.route(fact), None)? {
            Place::Memory(first, Some(length)) => Ok(Elements {
                first,
                length,
                stride: self.size(fact + 1) as u32,
            }),
            _ => unreachable!("the route ends at a slice"),
        }
    }

    pub(super) fn element(&mut self, elements: Elements, index: Reg) -> Address {
        let (base, stride) = (self.pointer_to(elements.first), elements.stride);
        Address::new(self.code.define(ADDRESS, |dst| Inst::Index {
            dst,
            base,
            index,
            stride,
        }))
    }

    pub(super) fn between(&mut self, elements: Elements, start: Reg, end: Reg) -> Place {
        let length = self.code.binary(LENGTH, Binary::Sub, end, start);
        Place::Memory(self.element(elements, start), Some(length))
    }

    /// Follows a route to its end, or to the type `until`.
    pub(super) fn follow(
        &mut self,
        mut place: Place,
        mut route: &Route,
        until: Option<Identity>,
    ) -> Flow<Place> {
        while let Some((step, rest)) = route.next.filter(|_| Some(route.here) != until) {
            (place, route) = (self.step(place, step)?, rest);
        }
        match until {
            Some(goal) if goal != route.here => super::cannot_coerce(route.here, goal),
            _ => Ok(place),
        }
    }

    pub(super) fn step(&mut self, place: Place, step: Step) -> Flow<Place> {
        Ok(match step {
            Step::Pointer(of) => pointee(self.read(place, of)?),
            Step::Call(target) => {
                let target = target();
                let owner = self.borrow(place, target.parameters[0].expect("it is no closure"))?;
                pointee(self.call_function(&target, &[owner])?)
            }
            Step::Array(length) => {
                let first = self.address(place)?;
                Place::Memory(first, Some(self.code.integer(length as i64)))
            }
            Step::Tailed { length, elements } => {
                let start = self.address(place)?;
                let offset = (start.offset + length) as i32;
                let field = Field {
                    offset,
                    width: Width::Word,
                    access: Access::Immutable,
                };
                let length = self.code.define(LENGTH, |dst| Inst::Load {
                    dst,
                    base: start.base,
                    field,
                });
                Place::Memory(start.plus(elements), Some(length))
            }
        })
    }

    /// The value in a place, in registers that nothing will assign to.
    pub(super) fn read(&mut self, place: Place, of: &'static Type) -> Flow<Value> {
        match place {
            Place::Registers(value) => Ok(self.duplicate(value)),
            Place::Memory(address, _) => self.load(of, address),
        }
    }

    /// A pointer of type `of` to a place.
    pub(super) fn borrow(&mut self, place: Place, of: &'static Type) -> Flow<Value> {
        let address = self.address(place)?;
        let metadata = match place {
            Place::Memory(_, metadata) => metadata,
            Place::Registers(_) => None,
        };
        let pointer = self.pointer_to(address);
        Ok(self.gather(of, std::iter::once(pointer).chain(metadata)))
    }

    fn address(&mut self, place: Place) -> Flow<Address> {
        match place {
            Place::Memory(address, _) => Ok(address),
            Place::Registers(value) if holds_cell(value.of) => refuse(format!(
                "a local `{}` holds a cell, so it cannot be borrowed: move it into a `Gc` first",
                value.of.identity.name()
            )),
            Place::Registers(value) => {
                let bytes = self.code.integer(value.of.size as i64);
                let room = self.fresh(<&u8>::TYPE).first;
                self.code.emit(Inst::Reserve { dst: room, bytes });
                self.transfer(Transfer::Initialize, value, Address::new(room))?;
                Ok(Address::new(room))
            }
        }
    }
}
