//! What only the builder can find to be outside the subset. Such a function stays native.

use crate::harness::{input, opaque, see};
use perigord::{Var, boundary, lift};
use std::sync::LazyLock;

#[lift]
fn borrows_a_local_cell(number: i64) -> i64 {
    let cell = Var::new(number);
    cell.set(cell.get() + 1);
    cell.get()
}

#[lift]
fn reads_a_result(result: &Result<i64, u8>) -> i64 {
    if let Ok(number) = *result { number } else { 0 }
}

#[lift]
fn count_down(count: i64, body: &impl Fn(i64)) {
    if count > 0 {
        body(count);
        count_down(count - 1, body);
    }
}

#[lift]
fn recurses_with_a_closure() {
    count_down(2, &|count| see(count));
}

#[lift]
fn coerces_a_result_of_a_call() -> &'static [i64] {
    opaque(&[1, 2])
}

#[boundary]
fn was_refused(function: &str, advice: &str) -> bool {
    let is_this = |refusal: &String| refusal.starts_with(function) && refusal.contains(advice);
    REFUSALS.iter().any(is_this)
}

static REFUSALS: LazyLock<Vec<String>> = LazyLock::new(perigord::lifted::refusals);

case!(a_refused_function_is_reported_and_still_right => "(2, 3) 2 1 [1, 2] [true, true, true, true]", {
    see((borrows_a_local_cell(input()), reads_a_result(&Ok(3))));
    recurses_with_a_closure();
    see(coerces_a_result_of_a_call());
    see([
        was_refused("borrows_a_local_cell", "move it into a `Gc`"),
        was_refused("reads_a_result", "take it by value"),
        was_refused("recurses_with_a_closure", "use a loop"),
        was_refused("coerces_a_result_of_a_call", "write the borrow out"),
    ]);
});

#[cfg(debug_assertions)]
#[test]
fn a_method_that_never_ran_is_reported_too() {
    struct Unused;
    #[lift]
    impl crate::harness::Case for Unused {
        fn run(&self) {
            let cell = Var::new(1);
            cell.set(2);
        }
    }
    assert!(was_refused("Unused::run", "move it into a `Gc`"));
}
