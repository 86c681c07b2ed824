//! What a language's value type is made of.
//!
//! Invariant: a guest value is two words, and so is `Result<Value, Unwind>`, which therefore returns
//! in registers. That needs every payload to be an integer or a pointer, and `Unwind` to be empty.
#![allow(unsafe_code)]

use crate::compilation::hook::Words;
use crate::heap::{Trace, Zeroable};
use crate::lifted::{EnumLayout, Lift, PointerSort, Shape, Type, Variant};
use perigord_macros::lift;
use std::fmt;

/// An `f64` held as its bits, for the payload of a guest value. `==` compares the numbers.
#[derive(Clone, Copy, Default, Lift, Trace)]
#[repr(transparent)]
pub struct Float(u64);

#[lift]
impl Float {
    /// Wraps a number.
    #[inline(always)]
    pub fn new(number: f64) -> Float {
        Float(number.to_bits())
    }

    /// The number.
    #[inline(always)]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }

    /// The bits of the number.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0
    }
}

impl From<f64> for Float {
    #[inline(always)]
    fn from(number: f64) -> Float {
        Float::new(number)
    }
}

impl From<Float> for f64 {
    #[inline(always)]
    fn from(number: Float) -> f64 {
        number.get()
    }
}

impl PartialEq for Float {
    #[inline]
    fn eq(&self, other: &Float) -> bool {
        self.get() == other.get()
    }
}

impl fmt::Debug for Float {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(formatter)
    }
}

// SAFETY: every word is the bits of some number.
unsafe impl Zeroable for Float {}

/// The `Err` of guest code: something is unwinding. The frame's signal, or else the engine, says what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift)]
pub struct Unwind;

/// The value type of a language. `derive(Lift)` implements it for a `#[repr(u64)]` enum that is
/// `Copy`, whose first variant has no fields, and whose others have at most one.
///
/// Each field must be one word: an `i64`, a `u64`, a `usize`, a [`Float`], a `Gc` or a `&'static` of
/// a sized type, or a struct around one of these. There may be up to 63 variants. The derive checks
/// that, so an enum of this form that is no guest value needs another `repr`.
///
/// # Safety
/// The type must be such an enum.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the value type of a language",
    note = "that is a `#[repr(u64)]` enum that derives `Clone`, `Copy`, `Lift` and `Trace`, whose first variant has no fields"
)]
pub unsafe trait GuestValue: Lift + Copy + Trace + Zeroable + 'static {
    /// The first variant, which fresh frames and zeroed arrays hold.
    const ZERO: Self;

    /// How many variants there are.
    #[doc(hidden)]
    const TAG_COUNT: u64 = variants(Self::TYPE).len() as u64;

    /// A bit for each variant whose payload is a heap reference.
    #[doc(hidden)]
    const REFERENCE_TAGS: u64 = reference_tags(variants(Self::TYPE));

    /// A bit for each variant that has a field.
    #[doc(hidden)]
    const PAYLOAD_TAGS: u64 = payload_tags(variants(Self::TYPE));

    /// The index of the variant. Lifted code may call this.
    #[inline(always)]
    fn tag(self) -> u64 {
        // SAFETY: a `repr(u64)` enum starts with its tag.
        unsafe { *(&raw const self).cast::<u64>() }
    }

    /// The bits of the variant's field, or zero if it has none. Lifted code may call this.
    #[inline(always)]
    fn payload(self) -> u64 {
        self.to_words()[1]
    }

    /// The tag and the payload.
    #[doc(hidden)]
    #[inline(always)]
    fn to_words(self) -> Words {
        const { _ = Self::REFERENCE_TAGS };
        let mut words = [0; 2];
        // SAFETY: the constant above compiles only for a type of two words.
        unsafe { self.flatten(words.as_mut_ptr()) };
        words
    }

    /// The inverse of `to_words`.
    ///
    /// # Safety
    /// The words are those of a value of this type.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn from_words(words: Words) -> Self {
        // SAFETY: the words of a guest value are its bytes.
        unsafe { std::mem::transmute_copy(&words) }
    }
}

/// Whether two values have the same tag and the same payload.
#[lift]
#[inline(always)]
pub fn is_identical<V: GuestValue>(first: V, second: V) -> bool {
    first.tag() == second.tag() && first.payload() == second.payload()
}

const fn variants(of: &'static Type) -> &'static [Variant] {
    let Shape::Enum {
        variants,
        layout: EnumLayout::Tagged(8),
    } = of.shape
    else {
        panic!("a guest value is a `#[repr(u64)]` enum");
    };
    assert!(variants.len() < 64, "a guest value has at most 63 variants");
    assert!(of.size == 16, "a guest value is two words");
    variants
}

const fn payload_tags(variants: &[Variant]) -> u64 {
    match variants {
        [] => 0,
        [first, rest @ ..] => first.members.len() as u64 | payload_tags(rest) << 1,
    }
}

const fn reference_tags(variants: &[Variant]) -> u64 {
    let (mut tags, mut tag) = (0, 0);
    while tag < variants.len() {
        if let [payload] = variants[tag].members {
            tags |= (is_reference(payload.of) as u64) << tag;
        }
        tag += 1;
    }
    tags
}

/// [`GuestValue::REFERENCE_TAGS`], for any type that is laid out as a guest value is.
pub(crate) const fn reference_tags_of(of: &'static Type) -> Option<u64> {
    if let Shape::Record([only]) = of.shape
        && only.of.size == of.size
    {
        return reference_tags_of(only.of);
    }
    let Shape::Enum {
        variants,
        layout: EnumLayout::Tagged(8),
    } = of.shape
    else {
        return None;
    };
    let mut tag = 0;
    while tag < variants.len() {
        match variants[tag].members {
            [] => {}
            [payload] if is_word(payload.of) => {}
            _ => return None,
        }
        tag += 1;
    }
    match of.size == 16 && variants.len() < 64 {
        true => Some(reference_tags(variants)),
        false => None,
    }
}

/// Whether a field of this type fits in a guest value.
pub const fn is_word(of: &Type) -> bool {
    match of.shape {
        Shape::Integer { .. } | Shape::Pointer { .. } => of.size == 8,
        Shape::Record([only]) => is_word(only.of),
        _ => false,
    }
}

/// Whether a payload is a `Gc`.
const fn is_reference(of: &Type) -> bool {
    assert!(is_word(of), "a guest value's payload is one word");
    match of.shape {
        Shape::Pointer { sort, .. } => matches!(sort, PointerSort::Gc),
        Shape::Record([only]) => is_reference(only.of),
        _ => false,
    }
}

/// Tells the derive whether `T` is `Copy` and traced, as a guest value is.
pub struct Candidate<T>(std::marker::PhantomData<T>);

impl<T: Copy + Trace> Candidate<T> {
    /// It is.
    pub const IS_GUEST_VALUE: bool = true;
}

/// What [`Candidate::IS_GUEST_VALUE`] falls back on.
pub trait OtherEnum {
    /// It is not.
    const IS_GUEST_VALUE: bool = false;
}

impl<T> OtherEnum for Candidate<T> {}

/// Never implemented. An enum with a variant that has several fields needs it to be a guest value.
#[diagnostic::on_unimplemented(
    message = "a variant of a guest value has at most one field, and not `{Self}`",
    note = "put the fields in a struct, and that in a `Gc`"
)]
pub trait SingleField {}
