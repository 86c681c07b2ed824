//! Patterns: chains of tests that fall through on a match.
//!
//! Invariant: a variant's fields are read only after its tag has been tested, or where rustc has
//! proved that the pattern cannot fail.

use super::emitter::{BOOLEAN, LENGTH, Label};
use super::layout::{member_offsets, option_layout};
use super::memory::Address;
use super::place::{Place, pointee};
use super::script::ABSENT;
use super::script::Node::{self, List, Number, Word};
use super::value::{member_index, positions, variant_tagged};
use super::{Builder, Flow, refuse};
use crate::lifted::route::Step;
use crate::lifted::{Binary, Identity, Member, Never, Reg, Shape, Type, Variant};

/// How a pattern is being matched.
#[derive(Clone, Copy)]
pub struct Matching {
    /// Where to go if it fails. `None` if it cannot.
    otherwise: Option<Label>,
    /// Whether a reference was looked through, so that names bind references.
    by_reference: bool,
}

impl Matching {
    pub const IRREFUTABLE: Matching = Matching {
        otherwise: None,
        by_reference: false,
    };

    pub(super) fn or_else(otherwise: Label) -> Matching {
        Matching {
            otherwise: Some(otherwise),
            by_reference: false,
        }
    }
}

/// The patterns without `|` that a pattern stands for, in order. A guard is tried for each.
pub(super) fn alternatives(pattern: Node) -> Vec<Node> {
    match pattern {
        List([Word("or"), choices @ ..]) => choices
            .iter()
            .flat_map(|choice| alternatives(*choice))
            .collect(),
        List(members) if has_choice(pattern) => {
            let mut products = vec![Vec::new()];
            for choices in members.iter().map(|member| alternatives(*member)) {
                let extend = |start: &Vec<Node>| {
                    choices
                        .iter()
                        .map(|choice| [&start[..], &[*choice]].concat())
                        .collect::<Vec<_>>()
                };
                products = products.iter().flat_map(extend).collect();
            }
            products
                .into_iter()
                .map(|product| List(product.leak()))
                .collect()
        }
        _ => vec![pattern],
    }
}

fn has_choice(pattern: Node) -> bool {
    matches!(pattern.list(), [Word("or"), ..])
        || pattern.list().iter().any(|member| has_choice(*member))
}

impl Builder {
    pub(super) fn pattern(&mut self, pattern: Node, place: Place, matching: Matching) -> Flow<()> {
        match *pattern.list() {
            [] => Ok(()),
            [
                Word(mode @ ("bind" | "mut" | "ref")),
                Number(local),
                Number(fact),
                inner,
            ] => {
                self.pattern(inner, place, matching)?;
                let value = match mode == "ref" || mode == "bind" && matching.by_reference {
                    true => self.borrow(place, self.type_fact(fact))?,
                    false => self.read(place, self.type_fact(fact))?,
                };
                let variable = self.variable(local, value.of);
                self.assign(variable, value);
                self.name_variable(local, None);
                Ok(())
            }
            [Word("or"), ref choices @ .., last] => {
                let matched = self.code.label();
                for choice in choices {
                    let next = self.code.label();
                    self.pattern(
                        *choice,
                        place,
                        Matching {
                            otherwise: Some(next),
                            ..matching
                        },
                    )?;
                    self.code.jump(matched);
                    self.code.bind(next);
                }
                self.pattern(last, place, matching)?;
                self.code.bind(matched);
                Ok(())
            }
            [Word("behind"), Number(fact), inner] => {
                let place = self.step(place, self.step_fact(fact))?;
                self.pattern(
                    inner,
                    place,
                    Matching {
                        by_reference: false,
                        ..matching
                    },
                )
            }
            [Word("slice"), Number(fact), List(before), rest, List(after)] => {
                self.slice_pattern(fact, place, [before, after], rest, matching)
            }
            [Word("option"), Number(fact), ref details @ ..] => {
                self.option_pattern(fact, details, place, matching)
            }
            [Word(form), Number(fact), ref details @ ..] => {
                let route = self.route(fact);
                let by_reference = matching.by_reference || route.next.is_some();
                let (place, of) = (self.follow(place, route, None)?, self.type_fact(fact + 1));
                if let (Place::Memory(address, _), [_, fields @ ..]) = (place, details)
                    && of.identity == Identity::of::<Never>()
                {
                    let matching = Matching {
                        by_reference,
                        ..matching
                    };
                    return self.undescribed_pattern(fact, address, fields, matching);
                }
                self.value_pattern(
                    form,
                    details,
                    place,
                    of,
                    Matching {
                        by_reference,
                        ..matching
                    },
                )
            }
            _ => unreachable!("malformed pattern {pattern:?}"),
        }
    }

    fn value_pattern(
        &mut self,
        form: &str,
        details: &[Node],
        place: Place,
        of: &'static Type,
        matching: Matching,
    ) -> Flow<()> {
        match (form, details) {
            ("constant", &[Number(fact)]) => {
                self.constant_pattern(place, of, &self.constant_fact(fact).1, matching)
            }
            ("range", &[start, end, Word(limit)]) => {
                let value = self.read(place, of)?;
                if start != ABSENT {
                    let start = self.value(start)?;
                    let holds = self.binary("<=", start, value)?;
                    self.test(holds.first, matching);
                }
                if end != ABSENT {
                    let end = self.value(end)?;
                    let holds =
                        self.binary(if limit == "inclusive" { "<=" } else { "<" }, value, end)?;
                    self.test(holds.first, matching);
                }
                Ok(())
            }
            ("fields" | "record", &[variant, ref fields @ ..]) => {
                let (members, places) = match of.shape {
                    Shape::Record(members) => (members, record_places(place, members)),
                    _ => {
                        let variant = self.variant(of, variant)?;
                        (
                            variant.members,
                            self.variant_places(place, of, variant, matching)?,
                        )
                    }
                };
                fields.iter().try_for_each(|field| match *field.list() {
                    [Word("field"), name, inner] => {
                        self.pattern(inner, places[member_index(members, name)?], matching)
                    }
                    _ => unreachable!("malformed field {field:?}"),
                })
            }
            _ => unreachable!("malformed pattern {form}"),
        }
    }

    /// A struct that lifted code cannot hold. The offsets of its fields are the facts from the fourth.
    fn undescribed_pattern(
        &mut self,
        fact: usize,
        at: Address,
        fields: &[Node],
        matching: Matching,
    ) -> Flow<()> {
        if self.text(fact + 2).is_empty() {
            let of = self.route(fact).end().name();
            return refuse(format!(
                "a pattern takes apart a `{of}`: derive `Lift` for that, or use its own name"
            ));
        }
        for (index, field) in fields.iter().enumerate() {
            let place = Place::Memory(at.plus(self.size(fact + 3 + index)), None);
            self.pattern(field.list()[2], place, matching)?;
        }
        Ok(())
    }

    fn option_pattern(
        &mut self,
        fact: usize,
        details: &[Node],
        place: Place,
        matching: Matching,
    ) -> Flow<()> {
        let (route, of) = (self.route(fact), self.type_fact(fact + 1));
        let matching = Matching {
            by_reference: matching.by_reference || route.next.is_some(),
            ..matching
        };
        let place = match self.follow(place, route, None)? {
            place @ Place::Registers(value) => {
                return self.value_pattern("fields", details, place, value.of, matching);
            }
            place if option_layout(of).is_some() => {
                return self.value_pattern("fields", details, place, of, matching);
            }
            place => place,
        };
        let content = self.target(fact + 2);
        let option = self.borrow(place, content.parameters[0].expect("it takes a reference"))?;
        let found = self.call_function(&content, &[option])?;
        let variant = self.variant(found.of, details[0])?;
        match (
            &self.variant_places(Place::Registers(found), found.of, variant, matching)?[..],
            details,
        ) {
            (&[Place::Registers(pointer)], &[_, List(&[_, _, inner])]) => {
                self.pattern(inner, pointee(pointer), matching)
            }
            _ => Ok(()),
        }
    }

    fn test(&mut self, holds: Reg, matching: Matching) {
        if let Some(otherwise) = matching.otherwise {
            self.code.require(holds, otherwise);
        }
    }

    /// Tests for a variant, and gives the places of its fields.
    fn variant_places(
        &mut self,
        place: Place,
        of: &'static Type,
        variant: &'static Variant,
        matching: Matching,
    ) -> Flow<Vec<Place>> {
        if matching.otherwise.is_some() {
            let tag = match place {
                Place::Registers(value) => value.first,
                Place::Memory(address, _) => self.load_tag(of, address)?,
            };
            let is_this = self
                .code
                .with_integer(BOOLEAN, Binary::Eq, tag, variant.tag);
            self.test(is_this, matching);
        }
        Ok(match place {
            Place::Registers(value) => positions(variant.members)
                .map(|(skip, member)| {
                    Place::Registers(self.duplicate(value.part(1 + skip, member.of)))
                })
                .collect(),
            Place::Memory(address, _) => {
                let offsets = member_offsets(of, variant)?.into_iter();
                offsets
                    .map(|offset| Place::Memory(address.plus(offset), None))
                    .collect()
            }
        })
    }

    fn constant_pattern(
        &mut self,
        place: Place,
        of: &'static Type,
        words: &[u64],
        matching: Matching,
    ) -> Flow<()> {
        let (members, places, words) = match of.shape {
            Shape::Record(members) => (members, record_places(place, members), words),
            Shape::Enum { variants, .. } => {
                let variant = variant_tagged(variants, words[0]);
                (
                    variant.members,
                    self.variant_places(place, of, variant, matching)?,
                    &words[1..],
                )
            }
            Shape::Array { element, length } => {
                return (0..length).try_for_each(|index| {
                    let skip = index * element.words;
                    let place = part_of(place, skip, index * element.size, element);
                    self.constant_pattern(place, element, &words[skip..], matching)
                });
            }
            _ if of.is_scalar() => {
                let (value, constant) = (self.read(place, of)?, self.constant(of, words));
                let holds = self.binary("==", value, constant)?;
                self.test(holds.first, matching);
                return Ok(());
            }
            _ => {
                return refuse(format!(
                    "a constant `{}` cannot be a pattern: compare with `==`",
                    of.identity.name()
                ));
            }
        };
        positions(members)
            .zip(places)
            .try_for_each(|((skip, member), place)| {
                self.constant_pattern(place, member.of, &words[skip..], matching)
            })
    }

    fn slice_pattern(
        &mut self,
        fact: usize,
        place: Place,
        [before, after]: [&[Node]; 2],
        rest: Node,
        matching: Matching,
    ) -> Flow<()> {
        let is_behind_pointer = matches!(self.route(fact).next, Some((Step::Pointer(_), _)));
        let matching = Matching {
            by_reference: matching.by_reference || is_behind_pointer,
            ..matching
        };
        let elements = self.elements(place, fact)?;
        let least = self.code.integer((before.len() + after.len()) as i64);
        let comparison = if rest == Word("exact") {
            Binary::Eq
        } else {
            Binary::ULe
        };
        let fits = self
            .code
            .binary(BOOLEAN, comparison, least, elements.length);
        self.test(fits, matching);
        let start = self.code.integer(before.len() as i64);
        let end = self
            .code
            .with_integer(LENGTH, Binary::Sub, elements.length, after.len() as i64);
        let zero = self.code.integer(0);
        for (first, patterns) in [(zero, before), (end, after)] {
            for (position, pattern) in patterns.iter().enumerate() {
                let index = self
                    .code
                    .with_integer(LENGTH, Binary::Add, first, position as i64);
                let element = Place::Memory(self.element(elements, index), None);
                self.pattern(*pattern, element, matching)?;
            }
        }
        let middle = self.between(elements, start, end);
        self.pattern(rest, middle, matching)
    }
}

fn record_places(place: Place, members: &'static [Member]) -> Vec<Place> {
    positions(members)
        .map(|(skip, member)| part_of(place, skip, member.offset, member.of))
        .collect()
}

/// What lies `skip` registers or `offset` bytes into a place.
fn part_of(place: Place, skip: usize, offset: usize, of: &'static Type) -> Place {
    match place {
        Place::Registers(value) => Place::Registers(value.part(skip, of)),
        Place::Memory(address, _) => Place::Memory(address.plus(offset), None),
    }
}
