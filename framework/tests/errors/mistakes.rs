//! The ten likeliest mistakes under `#[lift]`.

use perigord::{Gc, Lift, Var, lift};

#[derive(Clone, Copy, PartialEq, Lift)]
#[repr(u8)]
enum Value {
    Nil,
    Integer(i64),
}

#[derive(Clone, Copy)]
struct Position(u32);

struct Node {
    count: Var<i64>,
    position: Position,
    children: Gc<perigord::Array<i64>>,
}

// rustc hides unresolved names in a module where a macro has failed.
mod apart {
    fn helper(number: i64) -> i64 {
        number
    }

    #[perigord::lift]
    fn calls_an_unmarked_function(number: i64) -> i64 {
        helper(number)
    }
}

#[lift]
fn calls_a_method_outside_the_library(number: i64) -> i64 {
    number.to_string();
    number
}

#[lift]
fn formats(number: i64) {
    println!("{number}");
}

#[lift]
impl Node {
    fn changes_itself(&mut self) {}

    fn counts(&self) -> i64 {
        self.count.get()
    }
}

#[lift]
fn calls_its_neighbour(node: &Node) -> i64 {
    node.counts()
}

#[lift]
fn holds_a_type_without_the_derive(node: &Node) -> u32 {
    let position = node.position;
    position.0
}

#[lift]
fn takes_a_string(_text: String) -> bool {
    true
}

#[lift]
fn uses_an_iterator(node: &Node) -> i64 {
    node.children.iter().flat_map(|child| 0..*child).sum()
}

#[lift]
trait Expression {
    fn execute(&self) -> i64;
}

impl Expression for Node {
    fn execute(&self) -> i64 {
        1
    }
}

fn main() {}
