//! Rust whose twin could mean something else, and which is therefore refused.

#![allow(unused)]

use perigord::{Gc, Lift, boundary, lift};
use std::cell::Cell;
use std::ops::{Add, Deref, DerefMut, Index};

#[derive(Clone, Copy, Lift, PartialEq)]
struct Point {
    x: i64,
}

#[derive(Clone, Copy, Lift)]
struct Wrapper(Point);

impl Deref for Wrapper {
    type Target = Point;
    fn deref(&self) -> &Point {
        &self.0
    }
}

impl DerefMut for Wrapper {
    fn deref_mut(&mut self) -> &mut Point {
        &mut self.0
    }
}

impl Index<usize> for Point {
    type Output = i64;
    fn index(&self, _: usize) -> &i64 {
        &self.x
    }
}

impl Add for Point {
    type Output = Point;
    fn add(self, _: Point) -> Point {
        self
    }
}

#[lift]
trait Cost {
    fn cost(&self) -> i64 {
        1
    }
}

#[lift]
impl Cost for Point {}

#[lift]
impl Cost for Box<Point> {}

#[lift]
impl Cost for &dyn Cost {}

#[boundary]
fn takes_slice(_: &[i64]) {}

#[boundary]
fn takes_point(_: &Point) {}

#[boundary]
fn takes_object(_: &dyn Cost) {}

mod callees {
    use super::*;

    #[lift]
    fn ambiguous_receiver(boxed: &Box<Point>) -> i64 {
        boxed.cost()
    }

    #[lift]
    fn trait_method_by_path(point: &Point) -> i64 {
        Cost::cost(point)
    }

    #[lift]
    fn function_value(function: &fn(i64) -> i64) -> i64 {
        function(1)
    }

    #[boundary]
    fn boundary_with_a_closure(body: impl Fn()) {}
}

mod writes {
    use super::*;

    #[lift]
    fn mutable_borrow(mut a: i64) {
        let _ = &mut a;
    }

    #[lift]
    fn through_deref(mut wrapper: Wrapper) {
        wrapper.x = 1;
    }

    #[lift]
    fn in_an_index<'a>(mut a: &'a [i64], b: &'a [i64]) -> &'a [i64] {
        &a[{
            a = b;
            0
        }..]
    }
}

mod hygiene {
    use super::*;

    macro_rules! same_name {
        ($theirs:ident) => {
            #[lift]
            fn hygiene($theirs: i64) -> i64 {
                let count = 1;
                count + $theirs
            }
        };
    }

    same_name!(count);
}

mod attributes {
    use super::*;

    #[lift]
    fn conditional(mut a: i64) -> i64 {
        #[cfg(false)]
        {
            a += 1;
        }
        a
    }

    #[lift]
    #[track_caller]
    fn tracked() {}
}

mod places {
    use super::*;

    #[lift]
    fn field_through_deref(wrapper: &Wrapper) -> i64 {
        wrapper.x
    }

    #[lift]
    fn star_on_deref(wrapper: Wrapper) -> Point {
        *wrapper
    }

    #[lift]
    fn user_index(point: &Point) -> i64 {
        point[0]
    }

    impl Point {
        const COUNTER: Cell<i64> = Cell::new(0);
    }

    #[lift]
    fn constant_with_a_cell() -> i64 {
        Point::COUNTER.replace(1)
    }
}

mod coercions {
    use super::*;

    struct Holder {
        array: &'static [i64; 2],
    }

    #[lift]
    fn of_a_field(holder: &Holder) {
        takes_slice(holder.array);
    }

    #[lift]
    fn of_a_local(object: &Gc<Point>) {
        takes_point(object);
    }

    #[lift]
    fn through_deref(wrapper: Wrapper) {
        takes_point(&wrapper);
    }

    #[lift]
    fn to_an_object(point: Point) {
        takes_object(&point);
    }
}

mod desugaring {
    use super::*;

    #[lift]
    fn overloaded(point: Point) -> Point {
        point + point
    }

    #[lift]
    fn characters() {
        for _ in 'a'..'z' {}
    }

    #[lift]
    impl Point {
        fn typed_self(self: &Self) {}
    }

    #[lift]
    fn converting_question(result: Result<i64, u8>) -> Result<i64, u64> {
        Ok(result?)
    }

    #[lift]
    fn moving_closure(mut a: i64) -> Option<()> {
        Some(1).map(move |b: i64| a += b)
    }

    #[lift]
    fn moving_adaptor(mut limit: i64) {
        for _ in (0..9).filter(move |it| *it < limit) {
            limit -= 1;
        }
    }

    #[lift]
    fn string_pattern(text: &str) -> bool {
        matches!(text, "text")
    }

    #[derive(Lift)]
    enum PrivateLayout {
        Nothing,
        Something(i64),
    }
}

fn main() {}
