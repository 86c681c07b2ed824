//! Trees as text.

use super::{Node, class_of};
use std::fmt::{Debug, Write};

/// One line for each node, indented by depth, with the state that it has reached:
///
/// ```text
/// Add cases=[small, big]
///   left: ReadLocal
///   right: Call
/// ```
pub fn print_tree(node: &dyn Node) -> String {
    let mut text = String::new();
    print_node(&mut text, node, 0);
    text
}

fn print_node(text: &mut String, node: &dyn Node, depth: usize) {
    text.push_str(class_of(node).name);
    node.visit_states(&mut |name, state| {
        if let Some(state) = state {
            write!(text, " {name}={state}").expect("a string accepts all writes");
        }
    });
    text.push('\n');
    node.visit_children(&mut |name, child| {
        text.extend(std::iter::repeat_n("  ", depth + 1));
        text.push_str(name);
        text.push_str(": ");
        print_node(text, child, depth + 1);
    });
}

/// Lets `#[derive(Node)]` print the state fields that implement `Debug`, and pass over the rest:
/// method lookup on `&Probe` finds [`Printable`] first.
#[doc(hidden)]
pub struct Probe<'a, T>(pub &'a T);

#[doc(hidden)]
pub trait Printable {
    fn describe(&self) -> Option<String>;
}

impl<T: Debug> Printable for Probe<'_, T> {
    fn describe(&self) -> Option<String> {
        Some(format!("{:?}", self.0))
    }
}

#[doc(hidden)]
pub trait Unprintable {
    fn describe(&self) -> Option<String> {
        None
    }
}

impl<T> Unprintable for &Probe<'_, T> {}
