//! The lines that a tree leaves out, which only hooks and debuggers need. A second parse logs them.
//!
//! Stock Lua gives an instruction the line of the last token that it had read when it emitted that.
//! For each operand, the log has the line on which it would be loaded:
//!
//! | Record | Its lines |
//! |---|---|
//! | An infix operator | The operator's, and the last of the right operand |
//! | `Concat`, `Call`, `Local`, `Return` | One for each operand, argument or value |
//! | `Table` | That of the token before it, and one for each field |
//! | `Assign` | One for each value, and that of the stores |
//! | `If` | For each arm, those of its keyword and of `then` |
//! | `While`, `Repeat` | Those of `while` or `until`, and of the end of the condition |
//! | `Counting` | One for each of the three values |
//! | `Iteration` | One for each value, and that of `do` |
//! | `Block` | That of its last token |

use super::parser::{Parser, log_lines};
use super::reader::Tree;
use super::tree::{Line, StatementId};
use hashbrown::HashMap;
use smallvec::SmallVec;

type Lines = SmallVec<[Line; 4]>;

/// The lines of one tree's records.
#[derive(Default)]
pub struct LineLog {
    by_record: HashMap<u32, Lines>,
    /// Those of records that are still being parsed.
    pending: Vec<Line>,
}

impl LineLog {
    /// Parses the text of `tree` again.
    pub fn of(tree: &Tree) -> LineLog {
        log_lines(tree)
    }

    /// The line of the keyword before a condition of an `if`, a `while` or a `repeat`.
    pub fn line_of_condition(&self, statement: StatementId, arm: usize) -> Line {
        self.lines(statement.0 as usize)[2 * arm]
    }

    pub(super) fn lines(&self, record: usize) -> &[Line] {
        &self.by_record[&(record as u32)]
    }

    #[cold]
    fn file(&mut self, record: u32, count: usize) {
        let lines = self.pending.drain(self.pending.len() - count..).collect();
        self.by_record.insert(record, lines);
    }

    #[cold]
    fn note(&mut self, lines: &[Line]) {
        self.pending.extend(lines);
    }

    /// Files the lines of a call. Its last argument is loaded on `last_line`, after any parenthesis.
    #[cold]
    pub(super) fn file_arguments(
        &mut self,
        call: u32,
        count: usize,
        is_parenthesized: bool,
        last_line: Line,
    ) {
        if count > 0 {
            self.pending.pop_if(|_| is_parenthesized);
            self.pending.push(last_line);
        }
        self.file(call, count);
    }

    /// Files the lines of a concatenation, which may have taken over the operands of another.
    #[cold]
    pub(super) fn concatenate(
        &mut self,
        record: u32,
        joined: Option<usize>,
        [left, right]: [Line; 2],
    ) {
        let joined = joined.and_then(|it| self.by_record.remove(&(it as u32)));
        let mut lines = joined.unwrap_or_else(|| Lines::from_elem(right, 1));
        lines.insert(0, left);
        self.by_record.insert(record, lines);
    }
}

impl Parser<'_> {
    /// Notes a line of a record that is yet to be written.
    #[inline(always)]
    pub fn note_line(&mut self, line: Line) {
        if let Some(log) = &mut self.line_log {
            log.note(&[line]);
        }
    }

    /// Gives a record the last `count` lines that were noted.
    #[inline(always)]
    pub fn file_lines(&mut self, record: u32, count: usize) {
        if let Some(log) = &mut self.line_log {
            log.file(record, count);
        }
    }

    /// Gives a record these lines.
    #[inline(always)]
    pub fn log_lines<const N: usize>(&mut self, record: u32, lines: [Line; N]) {
        if let Some(log) = &mut self.line_log {
            log.note(&lines);
            log.file(record, N);
        }
    }
}
