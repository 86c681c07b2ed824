//! What lifted code keeps alive while it runs natively: all that it will use again, and no more.
//!
//! Each function here is called with no conservative scanning at all. `census` gives the number of
//! nodes that survive a collection, and reading a node's `number` afterwards shows that it did.
#![allow(unsafe_code)]
#![allow(
    clippy::never_loop,
    clippy::needless_late_init,
    reason = "these forms are under test"
)]

use crate::support::*;
use perigord::heap::HeapState;
use perigord::stack::unscanned;
use perigord::{Array, Gc, Lift, State, Trace, boundary, lift};
use std::cell::Cell;

#[boundary(allocates)]
fn make(all: &Census, number: u64) -> Gc<Node> {
    all.node(number)
}

#[boundary(unsafe(unscanned))]
fn census(all: &Census) -> u64 {
    HeapState::current().collect();
    all.alive() as u64
}

macro_rules! check {
    ($($name:ident($all:ident) == $expected:literal $body:block)*) => {$(
        #[test]
        fn $name() {
            #[lift]
            fn run($all: &Census) -> u64 $body
            // SAFETY: lifted code holds what it needs by itself.
            let result = in_heap(|_| unsafe { unscanned(|| run(&Census::default())) });
            assert_eq!(result, $expected);
        }
    )*};
}

#[lift]
fn number_after_census(node: Gc<Node>, all: &Census) -> u64 {
    census(all) + node.number
}

#[lift]
fn only_census(_node: Gc<Node>, all: &Census) -> u64 {
    census(all)
}

#[lift]
fn borrowed_number(node: &Node, all: &Census) -> u64 {
    census(all) + node.number
}

#[lift]
fn sum(first: Gc<Node>, second: u64) -> u64 {
    first.number + second
}

#[lift]
fn twice(mut step: impl FnMut() -> u64, all: &Census) -> u64 {
    step() + 10 * census(all) + step() + 100 * census(all)
}

#[lift]
fn in_turn<F>(first: F, second: &impl Fn() -> u64) -> u64
where
    F: FnOnce() -> u64,
{
    first() + second()
}

#[lift]
fn give_up() -> ! {
    panic!("not reached")
}

#[derive(Lift)]
struct Pair {
    left: Gc<Node>,
    right: Gc<Node>,
}

#[derive(Lift)]
struct Changing(Cell<Gc<Node>>);

#[derive(Trace)]
struct Parent {
    child: State<Option<Gc<Node>>>,
}

#[boundary(allocates)]
fn parent_of(child: Gc<Node>) -> Gc<Parent> {
    let child = State::new(Some(child));
    Gc::new(Parent { child })
}

#[lift]
impl Pair {
    fn total(&self, all: &Census) -> u64 {
        census(all) + self.left.number + self.right.number
    }
}

#[lift]
impl Changing {
    fn renew(&self, all: &Census) -> u64 {
        self.0.set(make(all, 20));
        census(all)
    }
}

#[lift]
impl Node {
    fn replace_itself(&self, parent: &Parent, all: &Census) -> u64 {
        parent.child.set(None);
        census(all) + self.number
    }
}

#[lift]
impl Parent {
    fn run(&self, all: &Census) -> u64 {
        match self.child.get() {
            Some(child) => child.replace_itself(self, all) + 100 * census(all),
            None => 0,
        }
    }
}

check! {
    a_variable_lives_until_its_last_use(all) == 11 {
        let node = make(all, 10);
        census(all) + node.number + 100 * census(all)
    }

    an_assignment_ends_the_old_value(all) == 31 {
        let mut node = make(all, 10);
        let first = node.number + 100 * census(all);
        node = make(all, 20);
        first + census(all) + node.number
    }

    only_the_branch_that_uses_a_value_holds_it(all) == 0 {
        let node = make(all, 10);
        if node.number == 10 { census(all) } else { census(all) + node.number }
    }

    a_later_iteration_is_a_use(all) == 33 {
        let (node, mut total) = (make(all, 10), 0);
        for _ in 0..3 {
            total += node.number;
            total += census(all);
        }
        total + 100 * census(all)
    }

    a_break_leads_to_what_follows_the_loop(all) == 11 {
        let node = make(all, 10);
        let seen = 'outer: loop {
            loop {
                let seen = census(all);
                if seen < 5 {
                    break 'outer seen;
                }
            }
        };
        seen + node.number
    }

    an_operand_waits_for_the_next(all) == 11 {
        sum(make(all, 10), census(all))
    }

    so_does_a_part_of_a_tuple_or_a_struct(all) == 42 {
        let (node, seen) = (make(all, 10), census(all));
        let number = node.number;
        let pair = Pair { left: make(all, 30), right: make(all, census(all)) };
        number + seen + pair.left.number + pair.right.number
    }

    an_operand_keeps_the_value_that_it_had(all) == 32 {
        let mut node = make(all, 10);
        sum(node, { node = make(all, 20); census(all) }) + node.number
    }

    the_callee_holds_what_it_is_given(all) == 11 {
        number_after_census(make(all, 10), all) + 100 * only_census(make(all, 20), all)
    }

    the_caller_holds_what_it_lends(all) == 32 {
        let node = make(all, 10);
        borrowed_number(&node, all) + borrowed_number(&make(all, 20), all)
    }

    a_borrow_outlasts_the_last_use_of_its_owner(all) == 11 {
        let node = make(all, 10);
        let number = &node.number;
        census(all) + *number
    }

    a_borrowed_local_is_held_whole(all) == 64 {
        let pair = Pair { left: make(all, 10), right: make(all, 20) };
        let first = pair.total(all);
        let borrowed = &pair;
        first + census(all) + borrowed.left.number + borrowed.right.number
    }

    a_borrow_of_a_borrow_is_followed(all) == 11 {
        let node = make(all, 10);
        let inner = (&node, 0);
        let outer = &inner;
        census(all) + outer.0.number
    }

    a_local_cell_is_read_where_it_is(all) == 21 {
        let changing = Changing(Cell::new(make(all, 10)));
        changing.renew(all) + changing.0.get().number
    }

    a_hidden_variable_is_still_held(all) == 32 {
        let node = make(all, 10);
        let inner = {
            let node = make(all, 20);
            census(all) + node.number
        };
        inner + node.number
    }

    a_variable_without_a_value_is_left_alone(all) == 11 {
        let node;
        if census(all) == 0 {
            node = make(all, 10);
        } else {
            give_up();
        }
        census(all) + node.number
    }

    a_failed_guard_leaves_the_scrutinee(all) == 10 {
        match Some(make(all, 10)) {
            Some(_) if census(all) != 1 => 0,
            Some(node) => node.number,
            None => 0,
        }
    }

    a_loop_holds_its_source(all) == 34 {
        let mut total = 0;
        for node in Array::from_slice((), &[make(all, 10), make(all, 20)]).iter() {
            total += census(all) + node.number;
        }
        total + 100 * census(all)
    }

    an_array_is_held_while_it_is_filled(all) == 3 {
        let nodes = Array::from_fn((), 3, |_| make(all, census(all)));
        nodes[0].number + nodes[1].number + nodes[2].number
    }

    a_closure_holds_its_captures_until_its_last_call(all) == 12 {
        let node = make(all, 1);
        twice(|| node.number, all)
    }

    a_closure_lets_go_once_it_has_been_called(all) == 33 {
        let (first, second) = (make(all, 10), make(all, 20));
        in_turn(|| census(all) + first.number, &|| census(all) + second.number)
    }

    a_closure_may_assign_what_it_captures(all) == 112 {
        let mut node = make(all, 0);
        let step = || {
            node = make(all, node.number + 1);
            0
        };
        twice(step, all) + node.number
    }

    a_library_method_holds_its_receiver(all) == 10 {
        Some(make(all, 10)).filter(|_| census(all) == 1).map_or(0, |node| node.number)
    }

    a_replaced_child_lives_while_it_runs(all) == 11 {
        parent_of(make(all, 10)).run(all)
    }
}

#[boundary]
fn in_plain_rust(all: &Census) -> u64 {
    let node = all.node(10);
    census(all) + node.number
}

check! {
    a_boundary_keeps_its_locals_and_no_more(all) == 11 {
        only_census(make(all, 20), all);
        make(all, 30);
        in_plain_rust(all)
    }
}
