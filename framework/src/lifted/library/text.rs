//! The methods of `u8` and `char`.

use super::instructions::{convert, select};
use crate::lifted::Lift;
use crate::lifted::operators::Primitive;
use perigord_macros::lift;

macro_rules! ascii {
    ($($test:ident: $pattern:pat,)*) => {
        /// `u8` or `char`.
        #[allow(missing_docs)]
        pub trait Ascii: Lift + Primitive {
            $(fn $test(&self) -> bool;)*
            fn to_ascii_uppercase(&self) -> Self;
            fn to_ascii_lowercase(&self) -> Self;
            fn eq_ignore_ascii_case(&self, other: &Self) -> bool;
        }

        ascii!(@implement u8: $($test)*);
        ascii!(@implement char: $($test)*);

        #[lift(library = AsciiTwins)]
        impl<T: Ascii> T {
            $(fn $test(&self) -> bool {
                matches!(convert::<T, u32>(*self), $pattern)
            })*

            fn to_ascii_uppercase(&self) -> T {
                convert(convert::<T, u32>(*self) ^ select(self.is_ascii_lowercase(), CASE_BIT, 0))
            }

            fn to_ascii_lowercase(&self) -> T {
                convert(convert::<T, u32>(*self) ^ select(self.is_ascii_uppercase(), CASE_BIT, 0))
            }

            fn eq_ignore_ascii_case(&self, other: &T) -> bool {
                convert::<T, u32>(self.to_ascii_lowercase()) == convert::<T, u32>(other.to_ascii_lowercase())
            }
        }
    };
    (@implement $type:ty: $($test:ident)*) => {
        impl Ascii for $type {
            $(#[inline(always)]
            fn $test(&self) -> bool {
                Self::$test(self)
            })*

            #[inline(always)]
            fn to_ascii_uppercase(&self) -> Self {
                Self::to_ascii_uppercase(self)
            }

            #[inline(always)]
            fn to_ascii_lowercase(&self) -> Self {
                Self::to_ascii_lowercase(self)
            }

            #[inline(always)]
            fn eq_ignore_ascii_case(&self, other: &Self) -> bool {
                Self::eq_ignore_ascii_case(self, other)
            }
        }
    };
}

/// The bit in which an ASCII letter differs from its other case.
const CASE_BIT: u32 = 0x20;

ascii! {
    is_ascii: 0..=0x7f,
    is_ascii_digit: 0x30..=0x39,
    is_ascii_hexdigit: 0x30..=0x39 | 0x41..=0x46 | 0x61..=0x66,
    is_ascii_uppercase: 0x41..=0x5a,
    is_ascii_lowercase: 0x61..=0x7a,
    is_ascii_alphabetic: 0x41..=0x5a | 0x61..=0x7a,
    is_ascii_alphanumeric: 0x30..=0x39 | 0x41..=0x5a | 0x61..=0x7a,
    is_ascii_punctuation: 0x21..=0x2f | 0x3a..=0x40 | 0x5b..=0x60 | 0x7b..=0x7e,
    is_ascii_graphic: 0x21..=0x7e,
    is_ascii_whitespace: 0x09 | 0x0a | 0x0c | 0x0d | 0x20,
    is_ascii_control: 0..=0x1f | 0x7f,
}

#[lift(library = CharTwins)]
impl char {
    fn from_u32(code: u32) -> Option<char> {
        match code {
            0..0xd800 | 0xe000..0x11_0000 => Some(convert(code)),
            _ => None,
        }
    }

    fn from_digit(digit: u32, radix: u32) -> Option<char> {
        assert!(radix <= 36, "the radix is too high");
        let first = select(digit < 10, '0' as u32, 'a' as u32 - 10);
        if digit < radix {
            Some(convert(first + digit))
        } else {
            None
        }
    }

    fn to_digit(self, radix: u32) -> Option<u32> {
        assert!((2..=36).contains(&radix), "the radix must be from 2 to 36");
        let digit = match self.to_ascii_lowercase() {
            digit @ '0'..='9' => digit as u32 - '0' as u32,
            letter @ 'a'..='z' => letter as u32 - 'a' as u32 + 10,
            _ => return None,
        };
        (digit < radix).then_some(digit)
    }

    fn is_digit(self, radix: u32) -> bool {
        self.to_digit(radix).is_some()
    }

    fn len_utf8(self) -> usize {
        match self as u32 {
            0..0x80 => 1,
            0x80..0x800 => 2,
            0x800..0x1_0000 => 3,
            _ => 4,
        }
    }

    #[boundary(pure)]
    fn is_alphabetic(self) -> bool;

    #[boundary(pure)]
    fn is_alphanumeric(self) -> bool;

    #[boundary(pure)]
    fn is_numeric(self) -> bool;

    #[boundary(pure)]
    fn is_whitespace(self) -> bool;

    #[boundary(pure)]
    fn is_uppercase(self) -> bool;

    #[boundary(pure)]
    fn is_lowercase(self) -> bool;

    #[boundary(pure)]
    fn is_control(self) -> bool;
}
