//! A generated program, as the tree of rules that made it, and how one is made smaller.

use super::grammar::{Grammar, Part};

/// A program, or a part of one.
#[derive(Clone, PartialEq, Eq)]
pub struct Program {
    pub(super) rule: usize,
    pub(super) children: Vec<Program>,
}

impl Program {
    /// How many rules it applies.
    pub fn size(&self) -> usize {
        1 + self.children.iter().map(Program::size).sum::<usize>()
    }

    /// Its source text.
    pub fn text(&self, grammar: &Grammar) -> String {
        let mut text = String::new();
        self.write(grammar, 0, &mut text);
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    fn write(&self, grammar: &Grammar, indent: usize, text: &mut String) {
        for part in &grammar.rules[self.rule].parts {
            match part {
                Part::Text(piece) => *text += &piece.replace('\n', &format!("\n{:indent$}", "")),
                Part::Hole(hole) => {
                    let line = text.rsplit('\n').next().unwrap_or_default();
                    let indent = line.len() - line.trim_start().len();
                    self.children[*hole].write(grammar, indent, text);
                }
            }
        }
    }

    /// Simplifies it for as long as its text `still_fails`.
    pub fn shrink(&mut self, grammar: &Grammar, still_fails: &mut dyn FnMut(&str) -> bool) {
        loop {
            let before = self.size();
            self.shrink_at(&mut Vec::new(), grammar, still_fails);
            if self.size() == before {
                return;
            }
        }
    }

    fn shrink_at(
        &mut self,
        path: &mut Vec<usize>,
        grammar: &Grammar,
        still_fails: &mut dyn FnMut(&str) -> bool,
    ) {
        while self.replace_at(path, grammar, still_fails) {}
        for child in 0..self.at(path).children.len() {
            path.push(child);
            self.shrink_at(path, grammar, still_fails);
            path.pop();
        }
    }

    /// Tries the simplest text for the part at `path`, and then its own parts of the same symbol.
    fn replace_at(
        &mut self,
        path: &[usize],
        grammar: &Grammar,
        still_fails: &mut dyn FnMut(&str) -> bool,
    ) -> bool {
        let original = self.at(path).clone();
        let symbol = grammar.rules[original.rule].symbol;
        let mut candidates = vec![grammar.simplest(symbol)];
        if candidates[0] == original {
            return false;
        }
        original.collect_outermost(symbol, grammar, &mut candidates);
        for candidate in candidates {
            *self.at(path) = candidate;
            if still_fails(&self.text(grammar)) {
                return true;
            }
        }
        *self.at(path) = original;
        false
    }

    fn collect_outermost(&self, symbol: usize, grammar: &Grammar, found: &mut Vec<Program>) {
        for child in &self.children {
            match grammar.rules[child.rule].symbol == symbol {
                true => found.push(child.clone()),
                false => child.collect_outermost(symbol, grammar, found),
            }
        }
    }

    fn at(&mut self, path: &[usize]) -> &mut Program {
        (path.iter()).fold(self, |part, &child| &mut part.children[child])
    }
}
