//! Functions, methods, traits, closures and coercions.

use crate::harness::{below, input, opaque, see, step};
use perigord::{Gc, Lift, boundary, lift};

#[derive(Clone, Copy, Debug, Lift)]
struct Meters(i64);

#[lift]
impl Meters {
    const ZERO: Meters = Meters(0);

    fn new(count: i64) -> Self {
        Self(count)
    }

    fn by_reference(&self) -> i64 {
        self.0
    }

    fn by_value(mut self, (extra, _): (i64, u8)) -> Meters {
        self.0 += extra;
        self
    }

    fn scaled<const BY: i64>(&self) -> i64 {
        self.0 * BY
    }

    fn with(&self, body: impl Fn(i64) -> i64) -> i64 {
        body(self.0) + body(self.by_reference())
    }

    #[boundary(pure)]
    fn digits(self) -> usize {
        self.0.to_string().len()
    }
}

case!(methods => "(1, 1, 1) (Meters(3), Meters(1)) (3, 1, 0) 6", {
    let length = Meters::new(input());
    see((length.by_reference(), (&&length).by_reference(), Meters::by_reference(&length)));
    see((length.by_value((input(), 0)), length));
    see((length.scaled::<3>(), length.digits(), Meters::ZERO.by_reference()));
    see(length.with(|count| count + 2));
});

#[lift]
trait Animal {
    fn legs(&self) -> i64;

    fn pairs(&self) -> i64 {
        self.legs() / 2
    }

    fn born() -> Self
    where
        Self: Sized + Lift;
}

#[lift]
trait Pet: Animal {
    fn name(&self) -> &'static str;
}

#[derive(Lift)]
struct Bird;

#[derive(Lift)]
struct Spider(i64);

#[lift]
impl Animal for Bird {
    fn legs(&self) -> i64 {
        2
    }

    fn born() -> Bird {
        Bird
    }
}

#[lift]
impl Animal for Spider {
    #[boundary]
    fn legs(&self) -> i64 {
        self.0
    }

    fn pairs(&self) -> i64 {
        -self.legs()
    }

    fn born() -> Spider {
        Spider(8)
    }
}

#[lift]
impl Pet for Bird {
    fn name(&self) -> &'static str {
        "bird"
    }
}

const ANIMALS: [&dyn Animal; 2] = [&Bird, &Spider(8)];
const PET: &dyn Pet = &Bird;

#[lift]
fn count<A: Animal + ?Sized>(animal: &A) -> i64 {
    animal.legs() * 10 + animal.pairs()
}

case!(traits => "(8, -8, 72) (21, 72) (\"bird\", 1, 1) 2", {
    let animal = ANIMALS[below(2)];
    see((animal.legs(), animal.pairs(), count(animal)));
    see((count(&Bird::born()), count(&<Spider as Animal>::born())));
    see((PET.name(), PET.pairs(), opaque(PET).pairs()));
    see((&Bird as &dyn Animal).legs());
});

#[lift]
fn twice<F>(mut body: F)
where
    F: FnMut(i64) -> bool,
{
    if body(1) {
        body(2);
    }
}

#[lift]
fn four_times(mut body: impl FnMut(i64) -> bool) {
    twice(&mut body);
    twice(|count| body(count + 2));
}

case!(closures, {
    let (stop, mut total) = (below(6) as i64, 0);
    four_times(|count| {
        if count == stop {
            return false;
        }
        for _ in 0..count {
            total += count;
        }
        true
    });
    let offset = total;
    let shift = |(a, b): (i64, i64)| a + b + offset;
    let offset = step(100);
    see(shift((shift((1, 2)), offset)));
});

#[lift]
fn triangle(number: u64) -> u64 {
    if number == 0 {
        0
    } else {
        number + triangle(number - 1)
    }
}

#[boundary]
fn fail(code: i64) -> ! {
    panic!("{code}")
}

case!(recursion_and_divergence, {
    see(triangle(3) + triangle(below(9) as u64));
    let code: i64 = if input() { fail(step(1)) } else { 2 };
    see(code);
});

#[lift]
fn total(numbers: &[i64]) -> i64 {
    let mut sum = 0;
    for number in numbers {
        sum += *number;
    }
    sum
}

#[lift]
fn first_two(numbers: &[i64; 2]) -> &[i64] {
    if numbers[0] > 1 {
        &numbers[1..]
    } else {
        &*numbers
    }
}

case!(coercions => "(3, 3, 3, 0) (3, 1)", {
    let numbers = [input::<i64>(), input()];
    let object = Gc::new(numbers);
    let slice: &[i64] = &numbers;
    see((total(&numbers), total(&*object), total(slice), total(&[])));
    see((total(first_two(&object)), Meters::by_reference(&&Meters(numbers[0]))));
});
