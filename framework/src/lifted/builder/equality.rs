//! `==` and `!=`.
//!
//! Invariant: values are compared here only if their `PartialEq` is known to go part by part. For any
//! other type compiled code calls the same `eq` as the native half.

use super::emitter::{BOOLEAN, FLOAT, Label};
use super::layout::has_known_layout;
use super::place::pointee;
use super::value::{Value, positions, primitive_behind};
use super::{Builder, Flow};
use crate::guest::value::Float;
use crate::lifted::{Binary, Body, Effects, Identity, Lift, Member, PointerSort, Shape, Type};

fn is_comparable(of: &Type) -> bool {
    let all = |members: &[Member]| members.iter().all(|member| is_comparable(member.of));
    match of.shape {
        Shape::Integer { .. } | Shape::Bool | Shape::Char | Shape::Float => true,
        Shape::Pointer { sort, .. } => {
            sort != PointerSort::Reference || primitive_behind(of).is_some()
        }
        Shape::Record(_) if of.identity == Identity::of::<Float>() => true,
        Shape::Record(members) => of.is_compared_by_parts && all(members),
        Shape::Array { element, .. } => is_comparable(element),
        Shape::Enum { variants, .. } => {
            of.is_compared_by_parts && variants.iter().all(|variant| all(variant.members))
        }
        Shape::Cell { .. } => false,
    }
}

/// Whether it is a borrow of text or bytes, which never change while it lasts.
fn is_text(of: &Type) -> bool {
    [Identity::of::<&str>(), Identity::of::<&[u8]>()].contains(&of.identity)
}

impl Builder {
    /// `fact` is the native comparison. The next is the type behind both operands, or `()`.
    pub(super) fn equality(
        &mut self,
        fact: usize,
        [mut left, mut right]: [Value; 2],
        when_equal: bool,
    ) -> Flow<Value> {
        let behind = self.type_fact(fact + 1);
        if behind.size > 0 && is_comparable(behind) && has_known_layout(behind) {
            left = self.read(pointee(left), behind)?;
            right = self.read(pointee(right), behind)?;
        } else {
            let mut native = self.target(fact);
            // rustc has coerced the right operand to the type that `eq` takes.
            right = self.coerce(right, native.parameters[1].expect("it is no closure"))?;
            if left.of.identity != right.of.identity || !is_comparable(left.of) {
                if let Body::Boundary(thunk, _) = native.body
                    && is_text(left.of)
                    && is_text(right.of)
                {
                    native.body = Body::Boundary(thunk, Effects::Pure);
                }
                return self.call_function(&native, &[left, right]);
            }
        }
        if let Some(result) = self.compare_word(left, right, when_equal) {
            return Ok(result);
        }
        self.merge(Some(bool::TYPE), |builder, exit| {
            let differs = builder.code.label();
            builder.require_equal(left, right, differs)?;
            let if_equal = builder.constant(bool::TYPE, &[when_equal.into()]);
            builder.leave(exit, if_equal)?;
            builder.arrive(differs)?;
            let otherwise = builder.constant(bool::TYPE, &[(!when_equal).into()]);
            builder.leave(exit, otherwise)
        })
    }

    /// The comparison of two values that takes one instruction, if it does.
    pub(super) fn compare_word(
        &mut self,
        left: Value,
        right: Value,
        when_equal: bool,
    ) -> Option<Value> {
        let is_float =
            matches!(left.of.shape, Shape::Float) || left.of.identity == Identity::of::<Float>();
        let is_word = match left.of.shape {
            // The address alone tells which object a `Gc` is, whatever its vtable.
            Shape::Pointer {
                sort: PointerSort::Gc,
                ..
            } => true,
            Shape::Pointer {
                sort: PointerSort::Raw,
                ..
            }
            | Shape::Enum { .. } => left.of.words == 1,
            _ => is_float || left.of.is_scalar(),
        };
        is_word.then_some(())?;
        let operation = match (is_float, when_equal) {
            (true, true) => Binary::FEq,
            (true, false) => Binary::FNe,
            (false, true) => Binary::Eq,
            (false, false) => Binary::Ne,
        };
        let [left, right] = [left, right].map(|operand| match operand.of.shape {
            Shape::Record(_) => self.code.copied(FLOAT, operand.first),
            _ => operand.first,
        });
        let result = self.code.binary(BOOLEAN, operation, left, right);
        Some(self.gather(bool::TYPE, [result]))
    }

    /// Goes on if two comparable values are equal, and to `differs` if not.
    fn require_equal(&mut self, left: Value, right: Value, differs: Label) -> Flow<()> {
        if let Some(is_equal) = self.compare_word(left, right, true) {
            self.code.require(is_equal.first, differs);
            return Ok(());
        }
        let parts = |builder: &mut Self, skip, of| {
            let [left, right] = [left, right].map(|whole| builder.duplicate(whole.part(skip, of)));
            builder.require_equal(left, right, differs)
        };
        let words = |builder: &mut Self, skip| {
            let (left, right) = (left.first + skip, right.first + skip);
            let is_equal = builder.code.binary(BOOLEAN, Binary::Eq, left, right);
            builder.code.require(is_equal, differs);
        };
        match left.of.shape {
            Shape::Pointer {
                sort: PointerSort::Reference,
                ..
            } => {
                let (left, right) = (self.primitive(left)?, self.primitive(right)?);
                self.require_equal(left, right, differs)
            }
            Shape::Pointer { .. } => {
                words(self, 0);
                words(self, 1);
                Ok(())
            }
            Shape::Record(members) => {
                positions(members).try_for_each(|(skip, member)| parts(self, skip, member.of))
            }
            Shape::Array { element, length } => {
                (0..length).try_for_each(|index| parts(self, index * element.words, element))
            }
            Shape::Enum { variants, .. } => {
                words(self, 0);
                let done = self.code.label();
                for variant in variants.iter().filter(|it| !it.members.is_empty()) {
                    // The right operand is the one that is usually a constant.
                    let is_this =
                        (self.code).with_integer(BOOLEAN, Binary::Eq, right.first, variant.tag);
                    let next = self.code.label();
                    self.code.require(is_this, next);
                    for (skip, member) in positions(variant.members) {
                        parts(self, 1 + skip, member.of)?;
                    }
                    self.code.jump(done);
                    self.code.bind(next);
                }
                self.code.bind(done);
                Ok(())
            }
            _ => unreachable!("a `{:?}` is one word, or not comparable", left.of),
        }
    }
}
