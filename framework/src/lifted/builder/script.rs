//! A twin's syntax, as nested lists.
//!
//! The macro writes it as text, which costs rustc nothing. Numbers name facts, locals and labels.
//! Each part of the builder documents the forms that it reads by matching on them.

use hashbrown::HashMap;
use parking_lot::Mutex;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    Word(&'static str),
    Number(usize),
    List(&'static [Node]),
}

/// Stands where something optional is left out.
pub const ABSENT: Node = Node::Word("_");

impl Node {
    /// The members of a list, and otherwise nothing.
    pub(super) fn list(self) -> &'static [Node] {
        match self {
            Node::List(members) => members,
            _ => &[],
        }
    }
}

/// Parses a script, once per process.
pub(super) fn parse(script: &'static str) -> Node {
    static PARSED: LazyLock<Mutex<HashMap<&'static str, Node>>> = LazyLock::new(Mutex::default);
    *PARSED
        .lock()
        .entry(script)
        .or_insert_with(|| list(&mut script.split_ascii_whitespace(), &mut Vec::new()))
}

/// `pending` holds the members so far of each open list.
fn list(tokens: &mut impl Iterator<Item = &'static str>, pending: &mut Vec<Node>) -> Node {
    let start = pending.len();
    while let Some(token) = tokens.next().filter(|token| *token != ")") {
        let member = match token {
            "(" => list(tokens, pending),
            _ => token.parse().map_or(Node::Word(token), Node::Number),
        };
        pending.push(member);
    }
    let members = pending[start..].to_vec();
    pending.truncate(start);
    Node::List(members.leak())
}
