//! Iterators, which `#[lift]` turns into loops. Plain Rust says what each must give.

use crate::harness::{Object, below, input, object, opaque, see, step};
use perigord::{Array, Gc, assert_constant, boundary, lift};

#[lift]
fn numbers() -> [i64; 5] {
    [small(), small(), small(), small(), small()]
}

#[lift]
fn small() -> i64 {
    input::<i8>() as i64 % 5
}

rust_case!(searches, {
    let (array, wanted) = (numbers(), small());
    let slice = &array[below(6)..];
    see(slice.iter().any(|x| step(*x) == wanted));
    see(slice.iter().all(|&x| step(x) != wanted));
    see((
        slice.iter().position(|x| *x == wanted),
        slice.iter().rposition(|x| x == &wanted),
    ));
    see((
        slice.iter().find(|x| **x > wanted),
        slice.iter().rfind(|&&x| x > wanted),
    ));
    see(slice.iter().find_map(|x| (*x > wanted).then_some(x * 2)));
    see([(0..wanted).any(|i| i == 2), (1..=wanted).all(|i| i < 3)]);
    see((wanted..9).rev().position(|i| i % 4 == 1));
    see(if slice.iter().copied().any(|x| x < 0) {
        1
    } else {
        2
    });
});

rust_case!(totals, {
    let array = numbers();
    let slice = &array[below(6)..];
    let sum: i64 = slice.iter().sum();
    see((
        sum,
        slice.iter().product::<i64>(),
        (0..=below(9)).sum::<usize>() + 1,
    ));
    see(slice.iter().map(|x| *x as f64 / 2.0).sum::<f64>());
    see((
        slice.iter().count(),
        slice.iter().filter(|x| **x > 0).count(),
    ));
    see(slice.iter().fold(step(1), |total, x| total * 3 + x));
    see(slice.iter().rfold((0, 1), |(a, b), x| (b, a + x)));
    see(slice.iter().copied().reduce(|a, b| a.max(b) - b));
    see((slice.iter().min(), slice.iter().copied().max()));
    see(slice.iter().enumerate().min_by_key(|(_, x)| x.abs()));
    see(slice.iter().enumerate().max_by_key(|(_, x)| x.abs()));
    see([
        slice.iter().next(),
        slice.iter().next_back(),
        slice.iter().last(),
        slice.iter().nth(2),
    ]);
    see((
        slice.iter().step_by(2).len(),
        (sum..3).count(),
        (sum..3).is_empty(),
    ));
    see(slice.iter().map(move |x| step(x + sum)).count());
    let mut seen = 0;
    slice.iter().for_each(|x| seen = seen * 2 + x);
    see(seen);
});

rust_case!(adaptors_that_compute_with_indices, {
    let (left, right) = (numbers(), numbers());
    let (slice, other) = (&left[below(6)..], &right[below(6)..]);
    let (skip, take, stride) = (below(4), below(6), below(4));
    for (a, b) in slice.iter().zip(other) {
        see(a * b);
    }
    for item in slice
        .iter()
        .copied()
        .zip(other.iter().rev())
        .enumerate()
        .rev()
    {
        see(item);
    }
    for item in slice.iter().skip(skip).take(take).rev().zip(10..) {
        see(item);
    }
    for item in slice.iter().chain(other).rev().skip(skip) {
        see(item);
    }
    for item in left.into_iter().zip(right).zip(&left).take(take) {
        see(item);
    }
    for item in slice.iter().enumerate().step_by(stride).rev() {
        see(item);
    }
});

rust_case!(ranges_with_adaptors, {
    let (low, high, stride) = (input::<i8>(), input::<i8>(), input::<u8>() as usize);
    for i in (low..high).step_by(stride).take(5) {
        see(i);
    }
    for i in (low..=high).rev().step_by(stride).skip(1).take(5) {
        see(i);
    }
    for item in (low..high).step_by(stride).rev().enumerate().take(5) {
        see(item);
    }
    see((
        (low..high).rev().skip(stride).next(),
        (low..=high).rev().rev().nth(3),
    ));
    see((1_u32..).find(|i| i * i > stride as u32));
    for i in (input::<i64>()..input::<i64>()).step_by(1 << 62) {
        see(i);
    }
    see([
        (low..high).contains(&3),
        (low..=high).contains(&3),
        (..high).contains(&low),
    ]);
    see([
        ('a'..='z').contains(&(stride as u8 as char)),
        (0.5..).contains(&input::<f64>()),
    ]);
});

rust_case!(adaptors_with_closures_have_their_effects_in_order, {
    let array = numbers();
    let (slice, limit, count) = (&array[below(3)..], small(), below(4));
    for item in slice
        .iter()
        .map(|x| step(x + 1))
        .filter(|x| step(*x) > limit)
        .enumerate()
    {
        see(item);
    }
    for item in slice
        .iter()
        .map(|x| step(*x))
        .filter(|x| *x != 0)
        .rev()
        .take(count)
    {
        see(item);
    }
    see(slice
        .iter()
        .filter(|x| **x < limit)
        .skip(count)
        .step_by(2)
        .sum::<i64>());
    see(slice
        .iter()
        .inspect(|x| see(*x))
        .skip_while(|x| **x < limit)
        .copied()
        .last());
    see(slice.iter().take_while(|x| step(**x) != limit).count());
    see(slice
        .iter()
        .filter_map(|x| u8::try_from(*x).ok())
        .map_while(|x| x.checked_sub(1))
        .max());
    for pair in slice
        .iter()
        .filter(|x| **x > 0)
        .zip(array.iter().filter(|x| **x < 1))
    {
        see(pair);
    }
});

rust_case!(parts_of_slices, {
    let array = numbers();
    let (slice, size) = (&array[below(6)..], below(4));
    see(slice.windows(2).all(|pair| pair[0] <= pair[1]));
    for chunk in slice.chunks(size).rev() {
        see(chunk);
    }
    for (chunk, window) in slice.chunks_exact(size).zip(slice.windows(size)) {
        see((chunk, window));
    }
});

#[lift]
fn is_even(number: &i64) -> bool {
    number % 2 == 0
}

#[lift]
fn count_where(numbers: &[i64], test: impl Fn(&i64) -> bool) -> usize {
    numbers.iter().copied().filter(&test).count()
}

rust_case!(what_stands_for_a_closure, {
    let array = numbers();
    let is_big = |x: &i64| *x > 2;
    see([array.iter().any(is_big), array.iter().all(is_even)]);
    see(count_where(&array, |x| *x < 0));
    see(array.into_iter().map(i64::abs).map(Some).last());
    see(array.iter().position(|x| {
        if *x < 0 {
            return true;
        }
        array.iter().any(|y| x + y == 7)
    }));
    see(array.iter().find_map(|x| Some(x.checked_rem(*x - 1)? + 1)));
});

rust_case!(jumps_out_of_adapted_loops, {
    let array = numbers();
    'outer: for (index, x) in array.iter().enumerate().filter(|(_, x)| **x != 0) {
        for y in array.iter().skip(index + 1) {
            match x + y {
                0 => continue 'outer,
                1 => continue,
                2 => break,
                3 => break 'outer,
                sum => see(sum),
            }
        }
        see(index);
    }
});

#[boundary]
fn collect() {
    perigord::heap::Heap::current().collect();
}

#[lift]
fn objects() -> Gc<Array<Object>> {
    opaque(Array::from_fn((), 2, |_| object()))
}

case!(a_loop_keeps_its_objects_alive => "Object(2) Object(5) Object(3) Object(4) Some(Object(7))", {
    let is_thorough = input::<u64>() == 1;
    for (a, b) in objects().iter().zip(objects().iter().rev()) {
        if is_thorough {
            collect();
        }
        see(*a);
        see(*b);
    }
    let last = objects().iter().map(|it| Object(Gc::new(*it.0))).max_by_key(|it| {
        if is_thorough {
            collect();
        }
        *it.0
    });
    see(last);
});

const WEIGHTS: &[i64] = &[3, 1, 4, 1, 5];

#[lift]
fn constant(weight: i64) -> i64 {
    assert_constant(weight);
    weight
}

case!(exploded_chains_have_constant_items => "5 4 3 20 true Some(2) 14", {
    let factor = input::<i64>();
    #[explode]
    for (weight, _) in WEIGHTS.iter().step_by(2).rev().zip(0..) {
        see(constant(*weight) * factor);
    }
    #[explode]
    let total: i64 = (0..5).step_by(4).map(|i| constant(WEIGHTS[i] * i as i64) * factor).sum();
    see(total);
    #[explode]
    let has_it = WEIGHTS.iter().any(|weight| constant(*weight) == factor);
    see(has_it);
    #[explode]
    let place = WEIGHTS.iter().position(|weight| constant(*weight) > factor + 2);
    see(place);
    #[explode]
    let sum = WEIGHTS.iter().filter(|weight| **weight >= factor).fold(0, |sum, weight| sum + constant(*weight));
    see(sum);
});
