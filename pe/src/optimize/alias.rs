//! Which memory accesses may touch the same bytes.
//!
//! It rests on three things: accesses of different classes never meet; a `Ref` or `Word` used as an
//! address is the start of a cell; and no value can point to memory that is made after it. For the
//! last, values must be numbered in an order that respects dominance, as a `Builder` does.

use super::edit;
use crate::graph::*;
use perigord::lifted::{AliasClass, Binary, Field, Kind, Width};

/// What an address is computed from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root {
    Constant(u64),
    /// The result of an `Allocate` or `Reserve`.
    Fresh(Value),
    Other(Value),
    /// A value that differs between the iterations of a loop.
    Unknown,
}

/// The part of an address that is `index * stride`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Element {
    /// `None` if it differs between the iterations of a loop.
    pub index: Option<Value>,
    pub stride: u32,
    /// The offset of element zero, below which the access cannot lie.
    pub first: i64,
}

/// The bytes at `root + element + offset`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub root: Root,
    /// Whether the root is the first byte of an object.
    pub is_start: bool,
    pub element: Option<Element>,
    pub offset: i64,
    pub width: Width,
    /// `None` for immutable memory.
    pub class: Option<AliasClass>,
}

impl Place {
    pub fn new(graph: &Graph, field: Field, base: Value) -> Place {
        let (root, element, offset) = decompose(graph, base, field.offset.into());
        let is_fresh = edit::is_fresh(graph, root);
        Place {
            root: match graph.constant(root) {
                Some(address) => Root::Constant(address),
                None if is_fresh => Root::Fresh(root),
                None => Root::Other(root),
            },
            is_start: is_fresh || matches!(graph.kind(root), Kind::Ref | Kind::Word),
            element,
            offset,
            width: field.width,
            class: field.access.class(),
        }
    }

    /// The same for all ways of writing one place.
    pub fn identity(mut self) -> Place {
        if let Root::Constant(address) = self.root {
            self.root = Root::Constant(address.wrapping_add_signed(self.offset));
            self.offset = 0;
        }
        self.is_start = false;
        self.element = self.element.map(|element| Element {
            first: 0,
            ..element
        });
        self
    }

    /// The same place in a graph whose blocks have been copied, where the number of a value no
    /// longer tells whether it is older than an allocation.
    pub fn of_any_age(mut self) -> Place {
        if let Root::Fresh(value) = self.root {
            self.root = Root::Other(value);
        }
        self
    }

    /// Whether a write to one may change the other.
    pub fn may_alias(&self, other: &Place) -> bool {
        // A store that initialises a cell has no class, whatever class reads it later.
        if self.class != other.class {
            let initialises = self.class.is_none() || other.class.is_none();
            return initialises
                && self.root == other.root
                && self.root != Root::Unknown
                && self.may_overlap(other, 0);
        }
        let both_start = self.is_start && other.is_start;
        match (self.root, other.root) {
            (Root::Constant(first), Root::Constant(second)) => {
                (first == second || !both_start)
                    && self.may_overlap(other, second.wrapping_sub(first) as i64)
            }
            (first, second) if first == second && first != Root::Unknown => {
                self.may_overlap(other, 0)
            }
            _ if self.class.is_none() => false,
            (Root::Fresh(_), Root::Fresh(_) | Root::Constant(_))
            | (Root::Constant(_), Root::Fresh(_)) => false,
            (Root::Fresh(fresh), Root::Other(older)) | (Root::Other(older), Root::Fresh(fresh))
                if older < fresh =>
            {
                false
            }
            _ => !both_start || self.may_overlap(other, 0),
        }
    }

    /// Whether they can share a byte when the root of `other` lies `distance` bytes further.
    fn may_overlap(&self, other: &Place, distance: i64) -> bool {
        let sizes = [self, other].map(|place| i128::from(place.width.bytes()));
        let (start, other_start) = (
            i128::from(self.offset),
            i128::from(other.offset) + i128::from(distance),
        );
        let gap = other_start - start;
        let in_step = |stride: u32| {
            let gap = gap.rem_euclid(stride.into());
            gap < sizes[0] || gap + sizes[1] > stride.into()
        };
        match (self.element, other.element) {
            (Some(own), None) => other_start + sizes[1] > own.first.into() && in_step(own.stride),
            (None, Some(_)) => other.may_overlap(self, distance.wrapping_neg()),
            (Some(own), Some(theirs)) if own.stride != theirs.stride => true,
            (Some(own), Some(theirs)) if own.index.is_none() || own.index != theirs.index => {
                in_step(own.stride)
            }
            _ => -sizes[1] < gap && gap < sizes[0],
        }
    }
}

/// Splits `address + offset` into a root, at most one element, and an offset.
pub fn decompose(
    graph: &Graph,
    mut address: Value,
    mut offset: i64,
) -> (Value, Option<Element>, i64) {
    let mut indexed = None;
    while let Some(inst) = graph.producer(address) {
        match inst.op {
            Op::Offset(bytes) => offset += i64::from(bytes),
            Op::Index(stride @ 1..) if indexed.is_none() => indexed = Some((inst.args[1], stride)),
            _ => break,
        }
        address = inst.args[0];
    }
    let Some((mut index, stride)) = indexed else {
        return (address, None, offset);
    };
    let first = offset;
    if let Some((Binary::Add, base, step)) = graph.binary(index)
        && let Some(step) = graph
            .constant(step)
            .and_then(|step| i16::try_from(step as i64).ok())
    {
        (index, offset) = (base, offset + i64::from(step) * i64::from(stride));
    }
    (
        address,
        Some(Element {
            index: Some(index),
            stride,
            first,
        }),
        offset,
    )
}
