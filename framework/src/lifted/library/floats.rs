//! The methods of `f64`.

use super::instructions::*;
use perigord_macros::lift;
use std::cmp::Ordering;

#[lift(library = FloatTwins)]
impl f64 {
    fn from_bits(bits: u64) -> f64 {
        reinterpret(bits)
    }

    fn to_bits(self) -> u64 {
        reinterpret(self)
    }

    fn abs(self) -> f64 {
        absolute(self)
    }

    fn sqrt(self) -> f64 {
        square_root(self)
    }

    fn floor(self) -> f64 {
        round_down(self)
    }

    fn ceil(self) -> f64 {
        round_up(self)
    }

    fn trunc(self) -> f64 {
        truncate(self)
    }

    fn fract(self) -> f64 {
        self - truncate(self)
    }

    fn is_nan(self) -> bool {
        self != self
    }

    fn is_finite(self) -> bool {
        absolute(self) < f64::INFINITY
    }

    fn is_infinite(self) -> bool {
        absolute(self) == f64::INFINITY
    }

    fn is_sign_negative(self) -> bool {
        (self.to_bits() as i64) < 0
    }

    fn copysign(self, sign: f64) -> f64 {
        f64::from_bits(absolute(self).to_bits() | sign.to_bits() & 1 << 63)
    }

    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    fn is_normal(self) -> bool {
        (absolute(self) >= f64::MIN_POSITIVE) & self.is_finite()
    }

    fn is_subnormal(self) -> bool {
        (absolute(self) < f64::MIN_POSITIVE) & (self != 0.0)
    }

    fn to_le_bytes(self) -> [u8; 8] {
        self.to_bits().to_le_bytes()
    }

    fn to_be_bytes(self) -> [u8; 8] {
        self.to_bits().to_be_bytes()
    }

    fn from_le_bytes(bytes: [u8; 8]) -> f64 {
        f64::from_bits(u64::from_le_bytes(bytes))
    }

    fn from_be_bytes(bytes: [u8; 8]) -> f64 {
        f64::from_bits(u64::from_be_bytes(bytes))
    }

    fn signum(self) -> f64 {
        if self.is_nan() {
            f64::NAN
        } else {
            1.0_f64.copysign(self)
        }
    }

    fn recip(self) -> f64 {
        1.0 / self
    }

    fn clamp(self, least: f64, greatest: f64) -> f64 {
        assert!(least <= greatest);
        if self < least {
            least
        } else if self > greatest {
            greatest
        } else {
            self
        }
    }

    fn rem_euclid(self, other: f64) -> f64 {
        let remainder = self % other;
        if remainder < 0.0 {
            remainder + absolute(other)
        } else {
            remainder
        }
    }

    fn div_euclid(self, other: f64) -> f64 {
        let quotient = truncate(self / other);
        match self % other < 0.0 {
            true if other > 0.0 => quotient - 1.0,
            true => quotient + 1.0,
            false => quotient,
        }
    }

    fn total_cmp(&self, other: &f64) -> Ordering {
        // With all but the sign inverted, negative numbers are in the order of their bits too.
        let rank = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
        rank(self.to_bits() as i64).cmp(&rank(other.to_bits() as i64))
    }

    // Rust leaves open which zero these two choose, so only the real ones agree with it.
    #[boundary(pure)]
    fn min(self, other: f64) -> f64;

    #[boundary(pure)]
    fn max(self, other: f64) -> f64;

    #[boundary(pure)]
    fn round(self) -> f64;

    #[boundary(pure)]
    fn powf(self, exponent: f64) -> f64;

    #[boundary(pure)]
    fn exp(self) -> f64;

    #[boundary(pure)]
    fn ln(self) -> f64;

    #[boundary(pure)]
    fn sin(self) -> f64;

    #[boundary(pure)]
    fn cos(self) -> f64;

    #[boundary(pure)]
    fn tan(self) -> f64;

    #[boundary(pure)]
    fn round_ties_even(self) -> f64;

    #[boundary(pure)]
    fn exp2(self) -> f64;

    #[boundary(pure)]
    fn exp_m1(self) -> f64;

    #[boundary(pure)]
    fn ln_1p(self) -> f64;

    #[boundary(pure)]
    fn log2(self) -> f64;

    #[boundary(pure)]
    fn log10(self) -> f64;

    #[boundary(pure)]
    fn cbrt(self) -> f64;

    #[boundary(pure)]
    fn asin(self) -> f64;

    #[boundary(pure)]
    fn acos(self) -> f64;

    #[boundary(pure)]
    fn atan(self) -> f64;

    #[boundary(pure)]
    fn sinh(self) -> f64;

    #[boundary(pure)]
    fn cosh(self) -> f64;

    #[boundary(pure)]
    fn tanh(self) -> f64;

    #[boundary(pure)]
    fn asinh(self) -> f64;

    #[boundary(pure)]
    fn acosh(self) -> f64;

    #[boundary(pure)]
    fn atanh(self) -> f64;

    #[boundary(pure)]
    fn to_degrees(self) -> f64;

    #[boundary(pure)]
    fn to_radians(self) -> f64;

    #[boundary(pure)]
    fn next_up(self) -> f64;

    #[boundary(pure)]
    fn next_down(self) -> f64;

    #[boundary(pure)]
    fn powi(self, exponent: i32) -> f64;

    #[boundary(pure)]
    fn log(self, base: f64) -> f64;

    #[boundary(pure)]
    fn atan2(self, other: f64) -> f64;

    #[boundary(pure)]
    fn hypot(self, other: f64) -> f64;

    #[boundary(pure)]
    fn mul_add(self, factor: f64, addend: f64) -> f64;

    #[boundary(pure)]
    fn sin_cos(self) -> (f64, f64);
}
