//! [`Lift`] for the types of `core`, and for [`Gc`].
//!
//! Invariant: a pointer's words in memory are its registers: the address, then the length or the
//! vtable. The tests check that order.
#![allow(unsafe_code)]

use super::Width;
use super::types::*;
use crate::Gc;
use std::cell::Cell;
use std::cmp::Ordering;
use std::mem::offset_of;

macro_rules! scalar {
    ($type:ty, $shape:expr, |$value:ident| $to:expr, |$word:ident| $from:expr) => {
        // SAFETY: it is one word, extended as its shape says.
        unsafe impl Lift for $type {
            const TYPE: &'static Type = &Type::of::<Self>($shape);
            const WORDS: usize = 1;

            #[inline(always)]
            unsafe fn flatten(self, words: *mut u64) {
                let $value = self;
                // SAFETY: the caller's promise.
                unsafe { *words = $to }
            }

            #[inline(always)]
            unsafe fn unflatten(words: *const u64) -> Self {
                // SAFETY: the caller's promise.
                unsafe {
                    let $word = *words;
                    $from
                }
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty: $width:ident),*) => {$(
        scalar!(
            $type,
            Shape::Integer { width: Width::$width, signed: <$type>::MIN != 0 },
            |value| value as u64,
            |word| word as $type
        );
    )*};
}

integers!(u8: U8, u16: U16, u32: U32, u64: Word, usize: Word);
integers!(i8: I8, i16: I16, i32: I32, i64: Word, isize: Word);
scalar!(bool, Shape::Bool, |value| value as u64, |word| word != 0);
scalar!(f64, Shape::Float, |value| value.to_bits(), |word| {
    f64::from_bits(word)
});
scalar!(char, Shape::Char, |value| value as u64, |word| {
    char::from_u32_unchecked(word as u32)
});

/// # Safety
/// `words` holds a live reference to a `T`.
unsafe fn target_bytes<T: ?Sized>(words: *const u64) -> usize {
    // SAFETY: the caller's promise.
    size_of_val(unsafe { *words.cast::<&T>() })
}

macro_rules! pointers {
    ($($type:ty: $sort:ident),*) => {$(
        // SAFETY: the module's invariant.
        unsafe impl<T: ?Sized> Lift for $type {
            const TYPE: &'static Type = &Type::of::<Self>(Shape::Pointer {
                sort: PointerSort::$sort,
                target: Identity::of::<T>(),
                target_bytes: target_bytes::<T>,
            });
            const WORDS: usize = size_of::<Self>() / 8;

            #[inline(always)]
            unsafe fn flatten(self, words: *mut u64) {
                // SAFETY: the caller's promise.
                unsafe { *(words as *mut Self) = self }
            }

            #[inline(always)]
            unsafe fn unflatten(words: *const u64) -> Self {
                // SAFETY: the caller's promise.
                unsafe { *(words as *const Self) }
            }
        }
    )*};
}

pointers!(&T: Reference, *const T: Raw, *mut T: Raw, Gc<T>: Gc);

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        #[allow(unused, clippy::unused_unit)]
        // SAFETY: its registers are those of its members, in order.
        unsafe impl<$($name: Lift),*> Lift for ($($name,)*) {
            const TYPE: &'static Type = &Type::of::<Self>(Shape::Record(const { &[$(Member {
                name: stringify!($index),
                offset: offset_of!(Self, $index),
                of: $name::TYPE,
            }),*] })).compared_by_parts();
            const WORDS: usize = 0 $(+ $name::WORDS)*;

            #[inline(always)]
            unsafe fn flatten(self, mut words: *mut u64) {
                // SAFETY: the caller's promise covers every member.
                unsafe { $(put(self.$index, &mut words);)* }
            }

            #[inline(always)]
            unsafe fn unflatten(mut words: *const u64) -> Self {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(take::<$name>(&mut words),)*) }
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// Flattens `value` and moves past it.
///
/// # Safety
/// As for [`Lift::flatten`].
#[inline(always)]
pub unsafe fn put<T: Lift>(value: T, words: &mut *mut u64) {
    // SAFETY: the caller's promise.
    unsafe {
        value.flatten(*words);
        *words = words.add(T::WORDS);
    }
}

/// [`take`] for an argument that machine code has just stored word by word. One wide load of two
/// such words would stall until both stores have reached the cache.
///
/// # Safety
/// As for [`Lift::unflatten`].
#[inline(always)]
pub unsafe fn take_passed<T: Lift>(words: &mut *const u64) -> T {
    let mut copy = [0; 4];
    // SAFETY: the caller's promise, which holds of a copy of the words too.
    unsafe {
        if T::WORDS > copy.len() {
            return take(words);
        }
        for word in &mut copy[..T::WORDS] {
            *word = words.read_volatile();
            *words = words.add(1);
        }
        T::unflatten(copy.as_ptr())
    }
}

/// Rebuilds a value and moves past it.
///
/// # Safety
/// As for [`Lift::unflatten`].
#[inline(always)]
pub unsafe fn take<T: Lift>(words: &mut *const u64) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        let value = T::unflatten(*words);
        *words = words.add(T::WORDS);
        value
    }
}

// SAFETY: its registers are those of its elements, in order.
unsafe impl<T: Lift, const N: usize> Lift for [T; N] {
    const TYPE: &'static Type = &Type::of::<Self>(Shape::Array {
        element: T::TYPE,
        length: N,
    });
    const WORDS: usize = T::WORDS * N;

    #[inline]
    unsafe fn flatten(self, mut words: *mut u64) {
        for element in self {
            // SAFETY: the caller's promise covers every element.
            unsafe { put(element, &mut words) }
        }
    }

    #[inline]
    unsafe fn unflatten(mut words: *const u64) -> Self {
        // SAFETY: the caller's promise covers every element.
        std::array::from_fn(|_| unsafe { take(&mut words) })
    }
}

const fn only(of: &'static Type) -> [Member; 1] {
    [Member {
        name: "0",
        offset: 0,
        of,
    }]
}

// SAFETY: its registers are a tag and the content, or zeros.
unsafe impl<T: Lift> Lift for Option<T> {
    const TYPE: &'static Type = &Type::of::<Self>(Shape::Enum {
        variants: const {
            &[
                Variant {
                    name: "None",
                    tag: 0,
                    members: &[],
                },
                Variant {
                    name: "Some",
                    tag: 1,
                    members: &only(T::TYPE),
                },
            ]
        },
        // SAFETY: the builder passes room for an `Option<T>`.
        layout: EnumLayout::Optional(|place| unsafe { place.cast::<Self>().write(None) }),
    })
    .compared_by_parts();
    const WORDS: usize = 1 + T::WORDS;

    #[inline(always)]
    unsafe fn flatten(self, words: *mut u64) {
        // SAFETY: the caller's promise.
        unsafe {
            words.write_bytes(0, Self::WORDS);
            if let Some(content) = self {
                *words = 1;
                content.flatten(words.add(1));
            }
        }
    }

    #[inline(always)]
    unsafe fn unflatten(words: *const u64) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            match *words {
                0 => None,
                _ => Some(T::unflatten(words.add(1))),
            }
        }
    }
}

// SAFETY: its registers are a tag and either content, padded with zeros.
unsafe impl<T: Lift, E: Lift> Lift for Result<T, E> {
    const TYPE: &'static Type = &Type::of::<Self>(Shape::Enum {
        variants: const {
            &[
                Variant {
                    name: "Ok",
                    tag: 0,
                    members: &only(T::TYPE),
                },
                Variant {
                    name: "Err",
                    tag: 1,
                    members: &only(E::TYPE),
                },
            ]
        },
        layout: EnumLayout::Private,
    })
    .compared_by_parts();
    const WORDS: usize = 1 + larger(T::WORDS, E::WORDS);

    #[inline(always)]
    unsafe fn flatten(self, words: *mut u64) {
        // SAFETY: the caller's promise.
        unsafe {
            words.write_bytes(0, Self::WORDS);
            match self {
                Ok(content) => content.flatten(words.add(1)),
                Err(error) => {
                    *words = 1;
                    error.flatten(words.add(1));
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn unflatten(words: *const u64) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            match *words {
                0 => Ok(T::unflatten(words.add(1))),
                _ => Err(E::unflatten(words.add(1))),
            }
        }
    }
}

// SAFETY: it is laid out as its content.
unsafe impl<T: Lift> Lift for Cell<T> {
    const TYPE: &'static Type = &Type::of::<Self>(Shape::Cell {
        sort: CellSort::Plain,
        offset: 0,
        content: T::TYPE,
    });
    const WORDS: usize = T::WORDS;

    #[inline(always)]
    unsafe fn flatten(self, words: *mut u64) {
        // SAFETY: the caller's promise.
        unsafe { self.into_inner().flatten(words) }
    }

    #[inline(always)]
    unsafe fn unflatten(words: *const u64) -> Self {
        // SAFETY: the caller's promise.
        Cell::new(unsafe { T::unflatten(words) })
    }
}

macro_rules! without_registers {
    ($([$($generics:tt)*] $type:ty = $value:expr;)*) => {$(
        // SAFETY: it has no registers, because all its values are alike.
        unsafe impl<$($generics)*> Lift for $type {
            const TYPE: &'static Type = &Type::of::<Self>(Shape::Record(&[])).compared_by_parts();
            const WORDS: usize = 0;

            #[inline(always)]
            unsafe fn flatten(self, _: *mut u64) {}

            #[inline(always)]
            unsafe fn unflatten(_: *const u64) -> Self {
                $value
            }
        }
    )*};
}

without_registers! {
    [T: ?Sized] std::marker::PhantomData<T> = Self;
    [] std::num::TryFromIntError = u8::try_from(u16::MAX).unwrap_err();
    [] std::char::CharTryFromError = char::try_from(u32::MAX).unwrap_err();
    [] std::char::TryFromCharError = u8::try_from(char::MAX).unwrap_err();
    [] std::convert::Infallible = unreachable!("there is no such value");
}

const fn ordering(name: &'static str, value: Ordering) -> Variant {
    Variant {
        name,
        tag: value as i64,
        members: &[],
    }
}

// SAFETY: it is its discriminant, in a byte.
unsafe impl Lift for Ordering {
    const TYPE: &'static Type = &Type::of::<Self>(Shape::Enum {
        variants: &[
            ordering("Less", Ordering::Less),
            ordering("Equal", Ordering::Equal),
            ordering("Greater", Ordering::Greater),
        ],
        layout: EnumLayout::Discriminant,
    })
    .compared_by_parts();
    const WORDS: usize = 1;

    #[inline(always)]
    unsafe fn flatten(self, words: *mut u64) {
        // SAFETY: the caller's promise.
        unsafe { *words = self as i64 as u64 }
    }

    #[inline(always)]
    unsafe fn unflatten(words: *const u64) -> Self {
        // SAFETY: the caller's promise.
        (unsafe { *words } as i64).cmp(&0)
    }
}
