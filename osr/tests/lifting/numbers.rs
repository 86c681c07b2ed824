//! Conversions, and the rarer methods of numbers and characters.

use crate::harness::{below, input, opaque, see};
use perigord::Float;
use std::cmp::Ordering;

macro_rules! integers {
    ($($module:ident: $signed:ident $unsigned:ident),*) => {$(
        mod $module {
            use super::*;

            integers!(@each $signed);
            integers!(@each $unsigned);

            case!(with_a_sign, {
                let (a, b) = (input::<$signed>(), input::<$unsigned>());
                see((a.checked_abs(), a.saturating_abs(), a.saturating_neg(), a.cast_unsigned()));
                see((a.overflowing_abs(), b.checked_next_multiple_of(a as $unsigned), a.checked_ilog(b as $signed)));
                see((a.is_positive(), a.is_negative(), a.wrapping_add_unsigned(b), a.checked_add_unsigned(b)));
                see((b.wrapping_add_signed(a), b.checked_add_signed(a), b.saturating_add_signed(a)));
                see((b.cast_signed(), b.is_power_of_two(), b.checked_next_power_of_two()));
                see((b.next_power_of_two(), b.is_multiple_of(a as $unsigned)));
                see((b.div_ceil(a as $unsigned), b.next_multiple_of(a as $unsigned)));
            });
        }
    )*};
    (@each $type:ident) => {
        case!($type, {
            let (a, b, count) = (input::<$type>(), input::<$type>(), input::<u32>());
            see([a.count_zeros(), a.leading_ones(), a.trailing_ones()]);
            see([a.swap_bytes(), a.reverse_bits(), a.midpoint(b), a.unbounded_shl(count), a.unbounded_shr(count)]);
            see([$type::from_le_bytes(a.to_be_bytes()), $type::from_be_bytes(a.to_le_bytes())]);
            see([a.overflowing_neg(), a.overflowing_shl(count), a.overflowing_shr(count)]);
            see([a.checked_div_euclid(b), a.checked_rem_euclid(b), a.checked_pow(count), a.checked_pow(3)]);
            see((a.pow(2), a.wrapping_pow(count), a.saturating_pow(count), a.overflowing_pow(count)));
            see((a.abs_diff(b), a.checked_ilog2(), a.checked_ilog10(), a.cmp(&b), a.partial_cmp(&b)));
            see((u8::try_from(a), i8::try_from(a), u32::try_from(a), i32::try_from(a).ok()));
            see((u64::try_from(a), i64::try_from(a), usize::try_from(a), $type::default()));
            match below(4) {
                0 => see((a.overflowing_div(b), a.overflowing_rem(b), a.saturating_div(b))),
                1 => see((a.wrapping_div_euclid(b), a.wrapping_rem_euclid(b))),
                2 => see(a.isqrt()),
                _ => see((a.ilog2(), a.ilog10(), a.ilog(b))),
            }
        });
    };
}

integers!(bytes: i8 u8, halves: i32 u32, words: i64 u64);

rust_case!(powers_that_fit, {
    let (base, exponent) = (input::<i8>() as i64, below(8) as u32);
    see((
        base.pow(exponent),
        base.abs(),
        (base.unsigned_abs() + 1).next_power_of_two(),
    ));
    see(base.unsigned_abs().next_multiple_of(7));
});

case!(floats, {
    let (a, b) = (input::<f64>(), input::<f64>());
    see([
        a.signum(),
        a.recip(),
        a.rem_euclid(b),
        a.div_euclid(b),
        a.mul_add(b, 1.0),
    ]);
    see((
        a.is_sign_positive(),
        a.is_normal(),
        a.total_cmp(&b),
        a.partial_cmp(&b),
    ));
    see([
        a.powi(input()),
        a.log(b),
        a.log2(),
        a.log10(),
        a.exp2(),
        a.exp_m1(),
        a.ln_1p(),
        a.cbrt(),
    ]);
    see([
        a.asin(),
        a.acos(),
        a.atan(),
        a.atan2(b),
        a.hypot(b),
        a.sinh(),
        a.cosh(),
        a.tanh(),
    ]);
    see([
        a.asinh(),
        a.acosh(),
        a.atanh(),
        a.to_degrees(),
        a.to_radians(),
        a.round_ties_even(),
    ]);
    see((a.sin_cos(), a.next_up(), a.next_down()));
    see((
        a.is_subnormal(),
        f64::from_le_bytes(a.to_be_bytes()),
        f64::from_be_bytes(b.to_le_bytes()),
    ));
    see(a.clamp(b, 10.0));
});

rust_case!(conversions, {
    let (byte, word, float) = (input::<u8>(), input::<i32>(), input::<f64>());
    let wide: (i64, f64, char, u8) = (word.into(), word.into(), byte.into(), (word > 0).into());
    see(wide);
    see((
        f64::from(word > 0),
        char::from(byte),
        u64::from(byte as char),
        i64::from(word),
    ));
    let wrapped: [Float; 2] = [float.into(), Float::from(float)];
    let unwrapped: [f64; 2] = [wrapped[0].into(), f64::from(wrapped[1])];
    see((wrapped, unwrapped, Float::default()));
    let narrow: Result<u16, _> = word.try_into();
    see((narrow, usize::try_from(word).map_or(0, |index| index / 2)));
    see((
        char::try_from(word as u32),
        char::from_u32(word as u32 >> 8),
    ));
    see(char::from_u32(word as u32).map(u8::try_from));
    let (from, into): (i64, Option<i64>) = (From::from(byte), Some(word).map(Into::into));
    see((from, into));
});

case!(characters, {
    let byte = input::<u8>().wrapping_add(input::<u8>().wrapping_mul(37));
    see([
        byte.is_ascii(),
        byte.is_ascii_digit(),
        byte.is_ascii_hexdigit(),
        byte.is_ascii_control(),
    ]);
    see([
        byte.is_ascii_uppercase(),
        byte.is_ascii_lowercase(),
        byte.is_ascii_alphabetic(),
    ]);
    see([
        byte.is_ascii_alphanumeric(),
        byte.is_ascii_punctuation(),
        byte.is_ascii_graphic(),
    ]);
    see((
        byte.is_ascii_whitespace(),
        byte.to_ascii_uppercase(),
        byte.to_ascii_lowercase(),
    ));
    see(byte.eq_ignore_ascii_case(&(byte ^ 0x20)));
    see((
        [byte, 1].is_ascii(),
        [byte, b'a'].eq_ignore_ascii_case(&[byte ^ 0x20, b'A']),
    ));
    let letter = char::from_u32((byte as u32) << below(14)).unwrap_or('x');
    see((
        letter.is_ascii_alphabetic(),
        letter.to_ascii_uppercase(),
        letter.len_utf8(),
    ));
    see([
        letter.is_alphabetic(),
        letter.is_alphanumeric(),
        letter.is_numeric(),
        letter.is_control(),
    ]);
    see([
        letter.is_whitespace(),
        letter.is_uppercase(),
        letter.is_lowercase(),
    ]);
    let radix = below(39) as u32;
    see(char::from_digit(byte as u32 / 4, radix));
    see(((byte as char).to_digit(radix), letter.is_digit(radix)));
});

case!(every_byte_is_classified, {
    let mut hash = 0_u64;
    for byte in (0..=opaque(u8::MAX)).skip(below(8) * 32).take(32) {
        let classes = [
            byte.is_ascii_hexdigit(),
            byte.is_ascii_alphanumeric(),
            byte.is_ascii_punctuation(),
            byte.is_ascii_whitespace(),
            byte.is_ascii_control(),
            byte.is_ascii_graphic(),
        ];
        hash = classes
            .iter()
            .fold(hash, |hash, is_in| hash * 3 + u64::from(*is_in));
        hash += u64::from(byte.to_ascii_uppercase()) * u64::from(byte.to_ascii_lowercase());
    }
    see(hash);
});

rust_case!(orderings, {
    let (a, b) = (input::<i64>(), input::<i64>());
    let order = opaque(a.cmp(&b));
    see([
        order.is_eq(),
        order.is_ne(),
        order.is_lt(),
        order.is_le(),
        order.is_gt(),
        order.is_ge(),
    ]);
    see([
        order.reverse(),
        order.then(Ordering::Less),
        order.then_with(|| 1_u8.cmp(&input::<u8>())),
    ]);
    see((
        order == Ordering::Less,
        order as i32,
        std::cmp::min(a, b),
        core::cmp::max(a, b),
    ));
    see(match (a as f64).partial_cmp(&input::<f64>()) {
        Some(Ordering::Less) => -1,
        Some(Ordering::Equal | Ordering::Greater) => 1,
        None => 0,
    });
    see(*opaque(&Some(order)));
});

rust_case!(operands_behind_references, {
    let (a, b, float, truth) = (
        input::<i8>() as i64,
        below(9) as i64 + 1,
        input::<f64>(),
        input::<bool>(),
    );
    let (x, y) = (opaque(&a), &b);
    see([
        x + y,
        x - b,
        a * y,
        x / y,
        x % 7,
        3 & x,
        x | y,
        x ^ 1,
        x << y,
        a >> y,
        -x,
        !x,
    ]);
    see([x < y, x >= y, x == y, x != &3, !&truth, &truth & true]);
    see([&float * 2.0, 1.0 - &float, -&float, &float % &float]);
    let mut total = 0;
    total += x;
    total *= y;
    total -= x;
    total <<= y;
    total /= y;
    total ^= x;
    see(if !&truth { total } else { x.abs() + y.pow(2) });
});

case!(division_by_constants, {
    let a = input::<i64>();
    see([
        a / 2,
        a / 3,
        a / 7,
        a / 64,
        a / 100_003,
        a / (1 << 62),
        a / i64::MAX,
    ]);
    see([
        a % 2,
        a % 3,
        a % 7,
        a % 64,
        a % 100_003,
        a % 5_000_000_029,
        a % i64::MAX,
    ]);
    see((a / -5, a % -5, a as i32 / 10, a as i8 % 3, a as u64 / 7, a));
});

case!(a_match_of_many_numbers, {
    match input::<i8>() % 12 {
        -3 => see("a"),
        -2 | 5 => see("b"),
        0 => see("c"),
        1 => see("d"),
        2 => see("e"),
        3 => see("f"),
        7 => see("g"),
        other => see(other),
    }
});
