//! The traits of `std` that plain values have: `Clone`, `Default`, `PartialEq`, `Ord` and the conversions.
//!
//! A model here is right only for types whose implementation it knows, so each demands such a type.

use super::instructions::{convert, reinterpret, select};
use crate::guest::value::Float;
use crate::lifted::operators::Primitive;
use crate::lifted::{EnumLayout, Lift, Shape};
use perigord_macros::{boundary, lift};
use std::cmp::Ordering;

/// A type whose `clone` is a copy.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot clone a `{Self}`",
    note = "it clones only types that are `Copy` and `Lift`: move this into a `#[boundary]` function"
)]
pub trait Copied: Lift {}

#[diagnostic::do_not_recommend]
impl<T: Lift + Copy> Copied for T {}

#[lift(library = CloneTwins)]
impl<T: Clone> T {
    #[demands(T: Copied)]
    fn clone(&self) -> T {
        *self
    }
}

/// The default of a type for which that is known to be a constant. Any other runs its author's code.
fn constant_default<T: Lift + Default>() -> Option<T> {
    let is_option = matches!(
        T::TYPE.shape,
        Shape::Enum {
            layout: EnumLayout::Optional(_),
            ..
        }
    );
    let is_float = T::TYPE.identity == Float::TYPE.identity;
    (T::TYPE.is_scalar() || is_option || is_float).then(T::default)
}

#[boundary(writes)]
fn computed_default<T: Lift + Default>() -> T {
    T::default()
}

#[lift(library = DefaultTwins)]
impl<T: Lift + Default> T {
    fn default() -> T {
        match build_time!(constant_default::<T>()) {
            Some(constant) => constant,
            None => computed_default(),
        }
    }
}

/// What `#[lift]` makes of `Default::default()`.
#[lift]
#[inline(always)]
pub fn default<T: Lift + Default>() -> T {
    T::default()
}

#[lift(library = EqualityTwins)]
impl<T: Lift + PartialEq> T {
    fn eq(&self, other: &T) -> bool {
        self == other
    }

    fn ne(&self, other: &T) -> bool {
        self != other
    }
}

/// A type that converts to others of its kind as `as` does.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot convert to or from a `{Self}` like this",
    note = "`from`, `into`, `try_from` and `try_into` work between primitives and `Float`: call a `#[lift]` function instead"
)]
pub trait Number: Lift + Copy {}

#[diagnostic::do_not_recommend]
impl<T: Lift + Primitive> Number for T {}
impl Number for Float {}

/// A type that a checked conversion can start from or give: an integer or a `char`.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot convert to or from a `{Self}` like this",
    note = "`try_from` and `try_into` work between integers and `char`: call a `#[lift]` function instead"
)]
pub trait Whole: Number + Primitive + PartialOrd + Default {
    /// Whether it is `char`, which lacks some values below its greatest.
    const IS_CHAR: bool = false;
}

macro_rules! whole {
    ($($type:ty),*) => {$(impl Whole for $type {})*};
}

whole!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl Whole for char {
    const IS_CHAR: bool = true;
}

#[lift(library = ConversionTwins)]
impl<T: Number> T {
    #[demands(U: Number)]
    fn from<U>(value: U) -> T
    where
        T: From<U>,
    {
        convert(value)
    }

    #[demands(U: Number)]
    fn into<U>(self) -> U
    where
        T: Into<U>,
    {
        convert(self)
    }
}

#[lift(library = CheckedConversionTwins)]
impl<T: Whole> T {
    #[demands(U: Whole)]
    #[demands(<T as TryFrom<U>>::Error: Lift)]
    fn try_from<U>(value: U) -> Result<T, <T as TryFrom<U>>::Error>
    where
        T: TryFrom<U>,
    {
        let fits = if T::IS_CHAR {
            char::from_u32(convert(value)).is_some()
        } else {
            let converted: T = convert(value);
            let keeps_sign = (converted < T::default()) == (value < U::default());
            keeps_sign & (convert::<T, u64>(converted) == convert::<U, u64>(value))
        };
        if fits {
            Ok(convert(value))
        } else {
            Err(reinterpret(()))
        }
    }

    #[demands(U: Whole)]
    #[demands(<U as TryFrom<T>>::Error: Lift)]
    fn try_into<U>(self) -> Result<U, <U as TryFrom<T>>::Error>
    where
        U: TryFrom<T>,
    {
        U::try_from(self)
    }
}

#[lift(library = OrderedTwins)]
impl<T: Lift + Primitive + Ord> T {
    fn cmp(&self, other: &T) -> Ordering {
        reinterpret((*self > *other) as i8 - (*self < *other) as i8)
    }
}

#[lift(library = PartlyOrderedTwins)]
impl<T: Lift + Primitive + PartialOrd> T {
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        match (*self <= *other, *self >= *other) {
            (true, true) => Some(Ordering::Equal),
            (true, false) => Some(Ordering::Less),
            (false, true) => Some(Ordering::Greater),
            (false, false) => None,
        }
    }
}

#[lift(library = OrderingTwins)]
impl Ordering {
    fn is_eq(self) -> bool {
        self as i8 == 0
    }

    fn is_ne(self) -> bool {
        self as i8 != 0
    }

    fn is_lt(self) -> bool {
        (self as i8) < 0
    }

    fn is_le(self) -> bool {
        self as i8 <= 0
    }

    fn is_gt(self) -> bool {
        self as i8 > 0
    }

    fn is_ge(self) -> bool {
        self as i8 >= 0
    }

    fn reverse(self) -> Ordering {
        reinterpret(-(self as i8))
    }

    fn then(self, other: Ordering) -> Ordering {
        select(self.is_eq(), other, self)
    }

    fn then_with(self, other: impl FnOnce() -> Ordering) -> Ordering {
        if self.is_eq() { other() } else { self }
    }
}
