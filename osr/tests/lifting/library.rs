//! Every operator, cast and library function. The native half of each is Rust's own.

use crate::harness::{Value, below, input, object, opaque, see, step};
use perigord::{Array, Float, Gc, Stable, State, Tailed, Unwind, Var};
use perigord::{deoptimize, in_compiled_code, is_constant, with_values};
use std::cell::Cell;

macro_rules! integers {
    ($($type:ident $($signed:ident)*),*) => {$(
        mod $type {
            use super::*;

            case!(operations, {
                let (a, b, count) = (input::<$type>(), input::<$type>(), input::<u32>());
                see([a + b, a - b, a * b, a & b, a | b, a ^ b, !a, a << b, a >> b, a.min(b), a.max(b)]);
                see([a == b, a != b, a < b, a <= b, a > b, a >= b]);
                see([a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg()]);
                see([a.wrapping_shl(count), a.wrapping_shr(count)]);
                see([a.rotate_left(count), a.rotate_right(count)]);
                see([a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b)]);
                see([a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b)]);
                see([a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_neg()]);
                see([a.checked_div(b), a.checked_rem(b), a.checked_shl(count), a.checked_shr(count)]);
                see([a.count_ones(), a.leading_zeros(), a.trailing_zeros()]);
                $(see(a.$signed());)*
                see((a as u8, a as i8, a as u16, a as i16, a as u32, a as i32));
                see((a as u64, a as i64, a as f64, input::<f64>() as $type, $type::from(a < b)));
                // Wider operands show whether a result was extended as its type says.
                see([(a + b) as i64, (a * b) as i64, (a << b) as i64, a.rotate_left(count) as i64]);
                see(match below(7) {
                    0 => a / b,
                    1 => a % b,
                    2 => a.wrapping_div(b),
                    3 => a.wrapping_rem(b),
                    4 => a.div_euclid(b),
                    5 => a.rem_euclid(b),
                    _ => a.clamp(b, count as $type),
                });
            });
        }
    )*};
}

integers! {
    u8, u16, u32, u64, usize,
    i8 abs wrapping_abs unsigned_abs signum,
    i16 abs wrapping_abs unsigned_abs signum,
    i32 abs wrapping_abs unsigned_abs signum,
    i64 abs wrapping_abs unsigned_abs signum,
    isize abs wrapping_abs unsigned_abs signum
}

case!(assignment_operators, {
    let (mut a, b) = (input::<i16>(), input::<i16>());
    a += b;
    a *= 3;
    a -= 7;
    a ^= b;
    a <<= b;
    a |= 5;
    a >>= 1_u8;
    a &= b;
    see(-a);
    a /= b;
    a %= 5;
    see(a);
});

case!(floats, {
    let (a, b) = (input::<f64>(), input::<f64>());
    see([a + b, a - b, a * b, a / b, a % b, -a, a.min(b), a.max(b)]);
    see([a == b, a != b, a < b, a <= b, a > b, a >= b]);
    see([a.abs(), a.sqrt(), a.floor(), a.ceil(), a.trunc()]);
    see([a.fract(), a.round(), a.copysign(b), a as f64]);
    see([a.powf(b), a.exp(), a.ln(), a.sin(), a.cos(), a.tan()]);
    see([a.is_nan(), a.is_finite(), a.is_infinite()]);
    see((a.is_sign_negative(), a.to_bits(), Float::new(a).get()));
    see(f64::from_bits(input()));
    see([f64::from(input::<u32>()), f64::from(input::<i8>())]);
});

case!(booleans_and_characters, {
    let (a, b, c) = (input::<bool>(), input::<bool>(), input::<u8>() as char);
    see([!a, a & b, a | b, a ^ b, a == b, a != b, a < b, a >= b]);
    see((a as i8, c as u32, c < 'a', c == '\u{1}', u32::from(c)));
    see((a.then(|| step(1)), b.then_some(step(2))));
    see((i64::from(input::<i8>()), i32::from(input::<u16>())));
});

case!(options, {
    let (a, b) = (input::<i64>(), input::<i64>());
    let (x, y) = (input::<bool>().then_some(a), (b > 0).then_some(b));
    see([x.is_some(), x.is_none(), x == y, x != y, Some(x) == Some(y)]);
    see([x.is_some_and(|a| a > b), x.is_none_or(|a| a > b)]);
    see([x.unwrap_or(b), x.unwrap_or_else(|| step(b))]);
    see([x.map_or(b, |a| -a), x.map_or_else(|| step(b), |a| -a)]);
    see([x.map(|a| a + b), x.and_then(|a| a.checked_add(b))]);
    see([x.filter(|a| *a > b), x.or(y), x.or_else(|| Some(step(b)))]);
    see((x.ok_or(1.5), x.ok_or_else(|| step(b)), x.map(Some)));
    see(x.as_ref().copied());
    let (p, q) = (x.map(|a| a as f64), y.map(|_| input::<f64>()));
    see([p == q, q == q, q != q]);
    see(x.unwrap() + y.expect("a value"));
});

case!(results, {
    let a = input::<i64>();
    let x: Result<i64, f64> = if input() { Ok(a) } else { Err(input()) };
    see((x.is_ok(), x.is_err(), x.ok(), x.unwrap_or(7)));
    see((x.map(|a| a as u8), x.map_err(|error| error < 1.0)));
    see(x.and_then(|a| if a < 0 { Err(0.5) } else { Ok((a, a)) }));
});

rust_case!(more_of_options, {
    let (x, y) = (
        input::<bool>().then_some(input::<i64>()),
        input::<i8>().checked_add(100),
    );
    see((
        x.and(y),
        x.zip(y),
        x.xor(y.map(i64::from)),
        x.unwrap_or_default(),
    ));
    see((
        x.inspect(|a| see(*a)),
        Some(x).flatten(),
        x.as_ref().cloned(),
    ));
    see((
        x.map(|a| y.ok_or(a)).transpose(),
        y.ok_or(1.5).map(|_| x).transpose(),
    ));
    see((
        Some(x).unwrap_or_default(),
        x.zip(y).unzip(),
        x.ok_or(1).map(|_| y.ok_or(2)).flatten(),
    ));
});

rust_case!(more_of_results, {
    let x: Result<i64, u8> = if input() { Ok(input()) } else { Err(input()) };
    let y: Result<i64, bool> = if input() { Ok(7) } else { Err(true) };
    see((
        x.err(),
        x.is_ok_and(|a| a > 0),
        x.is_err_and(|e| e > 3),
        x.unwrap_or_default(),
    ));
    see([
        x.unwrap_or_else(|e| e as i64),
        x.map_or(1, |a| a / 2),
        x.map_or_else(|e| e as i64, step),
    ]);
    see((
        x.or(y),
        y.and(y.map(Some)),
        x.or_else(|e| if e > 3 { Ok(0) } else { Err(0.5) }),
    ));
    see((x.inspect(|a| see(*a)), x.inspect_err(|e| see(*e))));
    match below(4) {
        0 => see(x.unwrap()),
        1 => see(x.expect("a number")),
        2 => see(x.unwrap_err()),
        _ => see(x.expect_err("an error")),
    }
});

rust_case!(searches_in_slices, {
    let array = [below(3), below(3), below(3), below(3)];
    let (slice, other) = (&array[..below(5)], &array[below(5)..]);
    see([
        slice.contains(&1),
        slice.starts_with(other),
        slice.ends_with(other),
    ]);
    let (from, to) = (below(6), input::<usize>());
    see([
        slice.get(from..),
        slice.get(..to),
        slice.get(from..to),
        slice.get(from..=to),
        slice.get(..),
    ]);
    see(slice.split_at_checked(from));
    let text = opaque("héllo");
    see((text.len(), text.is_empty(), text.as_bytes()[from]));
});

rust_case!(cells_that_are_taken_and_updated, {
    let cells = opaque(Gc::new((Cell::new(input::<u8>()), Cell::new(Some(1.5)))));
    cells.0.update(|old| old / 2);
    see((cells.0.take(), cells.0.get(), cells.1.take(), cells.1.get()));
});

case!(
    #[allow(unsafe_code)]
    slices,
    {
        let array = [input::<i16>(), input(), input(), input()];
        let slice = &array[..below(5)];
        let (at, to) = (below(6), below(6));
        see((slice.len(), slice.is_empty(), slice.get(at)));
        see((slice.first(), slice.last()));
        see((slice.split_first(), slice.split_last()));
        if at < slice.len() {
            // SAFETY: the index was just checked.
            see(unsafe { (*slice.get_unchecked(at), *slice.as_ptr().add(at)) });
        }
        match input::<u8>() % 6 {
            0 => see(slice[at]),
            1 => see(&slice[at..]),
            2 => see(&slice[at..to]),
            3 => see(&slice[at..=to]),
            4 => see(&slice[..=input::<usize>()]),
            _ => see(slice.split_at(at)),
        }
    }
);

case!(
    #[allow(unsafe_code)]
    pointers,
    {
        let object = opaque(Gc::new([input::<u32>(), input()]));
        let first = Gc::as_ptr(object).cast::<u32>();
        // SAFETY: both addresses lie in the object, which is live.
        unsafe {
            see((*first.add(1), *first.byte_add(4), first.is_null()));
            see(*Gc::from_raw(Gc::as_ptr(object)));
            see(*Gc::<[u32; 2]>::from_address(Gc::address(object)));
        }
        see((first as *mut u32).cast::<u8>().is_null());
        see(opaque(0_usize) as *const u8 == first.cast());
        let other = if input() { object } else { Gc::new(*object) };
        see([object == other, Gc::ptr_eq(object, other)]);
        see([Gc::erase(object) != Gc::erase(other), Some(other) == None]);
    }
);

case!(arrays_on_the_heap, {
    let (length, seed) = (below(40), input::<i64>());
    see(Array::<i64>::zeroed((), length).as_slice());
    see(Array::filled((), length, seed as u8).as_slice());
    let small = Tailed::from_fn(seed as u16, 3, |index| step(seed + index as i64));
    see((small.head, small.len(), small.is_empty(), small[2]));
    let copy = Array::from_slice((), &small[below(4)..]);
    see((copy.as_slice(), copy.last()));
    see(Array::<u8>::zeroed((), 65_530 + length).len());
});

case!(cells, {
    let (a, b) = (input::<i32>(), input::<i32>());
    let cells = Gc::new((Cell::new(a), Var::new(a), State::new(a), Stable::new(a)));
    let cells = if input() { opaque(cells) } else { cells };
    see([cells.0.replace(b), cells.1.replace(b)]);
    cells.3.initialize(b);
    see([cells.0.get(), cells.1.get(), cells.2.get(), cells.3.get()]);
    cells.0.set(a + 1);
    cells.1.set(a + 2);
    cells.3.set(a + 3);
    cells.2.set(a + 4);
    see([cells.0.get(), cells.1.get(), cells.2.get(), cells.3.get()]);
});

case!(guest_values, {
    let value = match below(3) {
        0 => Value::Nil,
        1 => Value::Integer(input()),
        _ => Value::Boxed(object()),
    };
    let stored = opaque(Gc::new(Var::new(value))).get();
    see((stored.tag(), stored.payload() == value.payload()));
    see(value.tag() == 0 && stored.payload() == 0);
});

case!(intrinsics, {
    let (length, fails_at) = (below(20), below(40));
    let element = |index: usize| match index == fails_at {
        true => Err(Unwind),
        false => Ok(Value::Integer(step(index as i64))),
    };
    see(with_values(3, &element, |values| Ok(see(values))));
    see(with_values(length, &element, |values| Ok(see(values))));
    see(!is_constant(length) && is_constant(3) == in_compiled_code());
    if input() {
        deoptimize();
        see(in_compiled_code());
    }
});
