//! The likeliest mistakes under `#[lift]`, apart from the calls in `callees.rs`.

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
fn uses_an_iterator(node: &Node) -> i64 {
    node.children.iter().flat_map(|child| 0..*child).sum()
}

#[lift]
fn keeps_an_iterator(node: &Node) {
    let _children = node.children.iter().rev();
}

#[lift]
fn widens(left: i64, right: i64) -> i64 {
    ((left as i128 * right as i128) >> 64) as i64
}

#[lift]
fn mixes_numbers(left: i64, right: u8) -> i64 {
    left + right
}

#[lift]
fn calls_a_pointer(callback: &(fn(i64) -> i64,)) -> i64 {
    (callback.0)(1)
}

#[lift]
fn uses_a_string(text: String) -> usize {
    text.len()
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
