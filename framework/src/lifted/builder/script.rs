//! A twin's syntax, as nested lists.
//!
//! The macro writes it as text, which costs rustc nothing. Numbers name facts, locals and labels.
//! Each part of the builder documents the forms that it reads by matching on them.

use hashbrown::HashMap;
use parking_lot::Mutex;
use std::str::SplitAsciiWhitespace;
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
    *PARSED.lock().entry(script).or_insert_with(|| {
        let tokens = script.split_ascii_whitespace();
        let members = tokens.clone().filter(|token| *token != ")").count();
        let mut parser = Parser {
            tokens,
            pending: Vec::new(),
            unused: vec![ABSENT; members].leak(),
        };
        parser.list()
    })
}

struct Parser {
    tokens: SplitAsciiWhitespace<'static>,
    /// The members so far of each open list.
    pending: Vec<Node>,
    /// Room for the lists that have yet to be closed. One block for all saves much of `malloc`'s cost.
    unused: &'static mut [Node],
}

impl Parser {
    fn list(&mut self) -> Node {
        let start = self.pending.len();
        while let Some(token) = self.tokens.next().filter(|token| *token != ")") {
            let member = match token {
                "(" => self.list(),
                _ => token.parse().map_or(Node::Word(token), Node::Number),
            };
            self.pending.push(member);
        }
        let members = self.unused.split_off_mut(..self.pending.len() - start);
        let members = members.expect("the members have been counted");
        members.copy_from_slice(&self.pending[start..]);
        self.pending.truncate(start);
        Node::List(members)
    }
}
