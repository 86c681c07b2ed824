//! The instructions that name variables, for the compiler's error messages.

use super::script::Node::{self, Number, Word};
use super::{Builder, Local};
use crate::lifted::Inst;

impl Builder {
    /// Says that a local has been given a value on `line`, or else where it is declared.
    pub(super) fn name_variable(&mut self, local: usize, line: Option<usize>) {
        if self.variables.is_empty() || self.current != 0 {
            return;
        }
        let words: Vec<_> = self.variables.split(' ').collect();
        let found = (words.as_chunks().0.iter()).find(|[number, _, _]| number.parse() == Ok(local));
        // The macro's own variables start with two underscores.
        if let Some(&[_, name, declared]) = found.filter(|[_, name, _]| !name.starts_with("__"))
            && let Local::Value(variable) = self.local(local)
        {
            let line = line.or(declared.parse().ok()).unwrap_or(0) as u32;
            for src in variable.registers() {
                self.code.emit(Inst::Variable { src, name, line });
            }
        }
    }

    /// The same for the local of which an assignment's `target` is a part.
    pub(super) fn name_target(&mut self, target: Node, line: usize) {
        match *target.list() {
            [Word("local"), Number(local)] => self.name_variable(local, Some(line)),
            [Word("field"), _, _, whole] | [Word("element"), whole, _] => {
                self.name_target(whole, line)
            }
            _ => {}
        }
    }
}
