//! Rust values in registers.
//!
//! Invariant: each register's [`Scalar`] holds for every value that it is ever given. A variant's
//! fields are therefore moved into registers of their own types only once the tag is known.

use super::emitter::{ADDRESS, BOOLEAN, FLOAT, INTEGER, LENGTH, integers};
use super::roles::add_roles;
use super::script::Node;
use super::{Builder, Flow, refuse};
use crate::lifted::{
    EnumLayout, Kind, Lift, Member, PointerSort, Reg, Scalar, Shape, Type, Variant, Width,
};
use hashbrown::HashMap;
use parking_lot::Mutex;
use std::sync::LazyLock;

/// A value in consecutive registers.
#[derive(Clone, Copy)]
pub struct Value {
    pub of: &'static Type,
    pub first: Reg,
}

impl Value {
    pub const UNIT: Value = Value {
        of: <()>::TYPE,
        first: 0,
    };

    pub(super) fn registers(self) -> std::ops::Range<Reg> {
        self.first..self.first + self.of.words as Reg
    }

    /// The part that starts `skip` registers in.
    pub(super) fn part(self, skip: usize, of: &'static Type) -> Value {
        Value {
            of,
            first: self.first + skip as Reg,
        }
    }
}

pub(super) fn range_of(width: Width) -> Scalar {
    match width {
        Width::U8 => integers(0, u8::MAX.into()),
        Width::U16 => integers(0, u16::MAX.into()),
        Width::U32 => integers(0, u32::MAX.into()),
        Width::I8 => integers(i8::MIN.into(), i8::MAX.into()),
        Width::I16 => integers(i16::MIN.into(), i16::MAX.into()),
        Width::I32 => integers(i32::MIN.into(), i32::MAX.into()),
        Width::Word => INTEGER,
    }
}

pub(super) fn tags_of(variants: &[Variant]) -> Scalar {
    let tags = || variants.iter().map(|variant| variant.tag);
    integers(tags().min().unwrap_or(0), tags().max().unwrap_or(0))
}

/// What each register of a type can hold.
pub(super) fn scalars(of: &'static Type) -> &'static [Scalar] {
    type Known = HashMap<usize, &'static [Scalar]>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let address = std::ptr::from_ref(of) as usize;
    if let Some(known) = KNOWN.lock().get(&address) {
        return known;
    }
    // The members' types take the lock meanwhile.
    let found = find_scalars(of);
    KNOWN.lock().entry(address).or_insert_with(|| found.leak())
}

fn find_scalars(of: &Type) -> Vec<Scalar> {
    match of.shape {
        Shape::Integer { width, .. } => vec![range_of(width)],
        Shape::Bool => vec![BOOLEAN],
        Shape::Char => vec![integers(0, char::MAX as i64)],
        Shape::Float => vec![FLOAT],
        Shape::Pointer { sort, target, .. } => {
            let non_null = |kind| Scalar {
                kind,
                min: 1,
                max: i64::MAX,
            };
            let address = match sort {
                PointerSort::Reference => non_null(Kind::Ptr),
                PointerSort::Gc => non_null(Kind::Ref),
                PointerSort::Raw => ADDRESS,
            };
            // The name only sharpens the kind: `Ptr` would be right for a length too.
            let is_slice = target.name().starts_with('[') || target.name() == "str";
            [address, if is_slice { LENGTH } else { ADDRESS }][..of.words].to_vec()
        }
        Shape::Record(members) => scalars_of_members(members),
        Shape::Array { element, length } => scalars(element).repeat(length),
        Shape::Cell { content, .. } => scalars(content).to_vec(),
        Shape::Enum { variants, layout } => {
            let payloads: Vec<_> = variants
                .iter()
                .map(|variant| scalars_of_members(variant.members))
                .collect();
            let is_guest_value = matches!(layout, EnumLayout::Tagged(8)) && of.size == 16;
            let payload = (0..of.words - 1).map(|index| {
                let word = union(
                    payloads
                        .iter()
                        .filter_map(|payload| payload.get(index).copied()),
                );
                match is_guest_value {
                    // Native code leaves anything in the payload of a variant without one.
                    true => Scalar::any(if word.kind == Kind::Int {
                        Kind::Int
                    } else {
                        Kind::Word
                    }),
                    false => word,
                }
            });
            std::iter::once(tags_of(variants)).chain(payload).collect()
        }
    }
}

fn scalars_of_members(members: &[Member]) -> Vec<Scalar> {
    members
        .iter()
        .flat_map(|member| scalars(member.of))
        .copied()
        .collect()
}

/// A payload register that holds any of these, floats as their bits, or else zero.
fn union(words: impl Iterator<Item = Scalar>) -> Scalar {
    let words = words.map(|word| {
        if word.kind == Kind::Float {
            INTEGER
        } else {
            word
        }
    });
    let union = words.reduce(|all, word| Scalar {
        kind: all.kind.meet(word.kind).unwrap_or(Kind::Ptr),
        min: all.min.min(word.min),
        max: all.max.max(word.max),
    });
    union.map_or(INTEGER, |word| Scalar {
        min: word.min.min(0),
        max: word.max.max(0),
        ..word
    })
}

/// Each member, with the number of registers before it.
pub(super) fn positions(
    members: &'static [Member],
) -> impl Iterator<Item = (usize, &'static Member)> {
    members.iter().scan(0, |skip, member| {
        *skip += member.of.words;
        Some((*skip - member.of.words, member))
    })
}

/// Finds a member by its name, by its index, or by `(last n)`, its distance from the end.
pub(super) fn member_index(members: &[Member], name: Node) -> Flow<usize> {
    let found = match name {
        Node::Word(name) => members.iter().position(|member| member.name == name),
        Node::Number(index) => Some(index).filter(|index| *index < members.len()),
        Node::List([_, Node::Number(distance)]) => members.len().checked_sub(*distance),
        Node::List(_) => None,
    };
    found.map_or_else(|| refuse(format!("there is no field {name:?}")), Ok)
}

/// The primitive that a reference of this type refers to, if it does.
pub(super) fn primitive_behind(of: &Type) -> Option<&'static Type> {
    const PRIMITIVES: [&Type; 13] = [
        i64::TYPE,
        u8::TYPE,
        f64::TYPE,
        usize::TYPE,
        u64::TYPE,
        u32::TYPE,
        i32::TYPE,
        u16::TYPE,
        i16::TYPE,
        i8::TYPE,
        isize::TYPE,
        bool::TYPE,
        char::TYPE,
    ];
    match of.shape {
        Shape::Pointer {
            sort: PointerSort::Reference,
            target,
            ..
        } => PRIMITIVES.into_iter().find(|it| it.identity == target),
        _ => None,
    }
}

fn variant_named(of: &Type, name: Node) -> Flow<&'static Variant> {
    if let Shape::Enum { variants, .. } = of.shape
        && let Some(variant) = variants
            .iter()
            .find(|variant| Node::Word(variant.name) == name)
    {
        return Ok(variant);
    }
    refuse(format!("`{}` has no variant {name:?}", of.identity.name()))
}

pub(super) fn variant_tagged(variants: &'static [Variant], tag: u64) -> &'static Variant {
    let found = variants.iter().find(|variant| variant.tag == tag as i64);
    found.expect("a flattened enum has one of its tags")
}

/// The kind of each word of a constant. It depends on the variant: a number must not pass for an address.
fn constant_kinds(of: &'static Type, words: &[u64], kinds: &mut [Kind]) {
    let (members, start) = match of.shape {
        Shape::Record(members) => (members, 0),
        Shape::Enum { variants, .. } => (variant_tagged(variants, words[0]).members, 1),
        Shape::Cell { content, .. } => return constant_kinds(content, words, kinds),
        Shape::Array { element, length } => {
            let starts = (0..length).map(|index| index * element.words);
            return starts
                .for_each(|skip| constant_kinds(element, &words[skip..], &mut kinds[skip..]));
        }
        _ => {
            return kinds
                .iter_mut()
                .zip(scalars(of))
                .for_each(|(kind, scalar)| *kind = scalar.kind);
        }
    };
    for (skip, member) in positions(members) {
        constant_kinds(
            member.of,
            &words[start + skip..],
            &mut kinds[start + skip..],
        );
    }
}

impl Builder {
    /// The variant that a script names, by a word or by a fact.
    pub(super) fn variant(&self, of: &Type, name: Node) -> Flow<&'static Variant> {
        match name {
            Node::Number(fact) => variant_named(of, Node::Word(self.text(fact))),
            _ => variant_named(of, name),
        }
    }

    /// The registers of a field of a struct or a tuple.
    pub(super) fn member(owner: Value, name: Node) -> Flow<Value> {
        let Shape::Record(members) = owner.of.shape else {
            return refuse(format!("the fields of `{:?}` are hidden", owner.of));
        };
        let found = positions(members).nth(member_index(members, name)?);
        let (skip, member) = found.expect("the index is that of a member");
        Ok(owner.part(skip, member.of))
    }

    /// New registers for a value.
    pub(super) fn fresh(&mut self, of: &'static Type) -> Value {
        let first = self.code.registers.len() as Reg;
        self.code.registers.extend(scalars(of));
        add_roles(of, first, &mut self.code.roles);
        Value { of, first }
    }

    pub(super) fn assign(&mut self, to: Value, from: Value) {
        for (dst, src) in to.registers().zip(from.registers()) {
            self.code.copy(dst, src);
        }
    }

    /// A copy in new registers, which have the exact kinds of its type.
    pub(super) fn duplicate(&mut self, value: Value) -> Value {
        self.gather(value.of, value.registers())
    }

    /// A value made of these words.
    pub(super) fn gather(
        &mut self,
        of: &'static Type,
        words: impl IntoIterator<Item = Reg>,
    ) -> Value {
        let value = self.fresh(of);
        for (dst, src) in value.registers().zip(words) {
            self.code.copy(dst, src);
        }
        value
    }

    pub(super) fn constant(&mut self, of: &'static Type, words: &[u64]) -> Value {
        let value = self.fresh(of);
        let mut kinds = vec![Kind::Int; of.words];
        constant_kinds(of, words, &mut kinds);
        for ((dst, &bits), kind) in value.registers().zip(words).zip(kinds) {
            let holds_floats = self.code.registers[dst as usize].kind == Kind::Float;
            match kind {
                Kind::Float if holds_floats => self.code.set_constant(dst, bits, kind),
                _ if bits == 0 && !of.is_scalar() => self.code.zero(dst),
                Kind::Ptr if bits != 0 => self.code.set_constant(dst, bits, kind),
                _ => self.code.set_constant(dst, bits, Kind::Int),
            }
        }
        value
    }

    /// Writes a variant into an enum's registers.
    pub(super) fn set_variant(&mut self, to: Value, tag: i64, fields: &[Value]) {
        let tag = self.code.integer(tag);
        let mut words =
            std::iter::once(tag).chain(fields.iter().flat_map(|field| field.registers()));
        for dst in to.registers() {
            match words.next() {
                Some(src) => self.code.copy(dst, src),
                None => self.code.zero(dst),
            }
        }
    }
}
