//! The instructions of expressions.
//!
//! Stock Lua emits the last instruction of an expression, such as the read of a field, only when it
//! knows what the value is for. That may be lines later, so each use brings its line.

use super::Marker;
use crate::syntax::records::{Head, Kind, Tag, table_summary};
use crate::syntax::tree::{BinaryOperator, ExprId, FunctionId, Line, UnaryOperator};

/// What a value is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// An instruction takes it where it is, also from a local or the constants.
    Operand,
    /// It goes to the next free register.
    Pushed,
    /// It goes to the register of this existing local.
    Assigned(ExprId),
    /// A jump depends on it.
    Tested,
}

fn is_comparison(operator: BinaryOperator) -> bool {
    use BinaryOperator::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    matches!(
        operator,
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual
    )
}

impl Marker<'_> {
    pub(super) fn expression_at(&self, operand: usize) -> ExprId {
        ExprId(self.tree.words[operand])
    }

    /// The record of an operand, and what that is.
    fn record_at(&self, operand: usize) -> Option<(usize, Head)> {
        let index = self.expression_at(operand).record()?;
        Some((index, Head::of(self.tree.words[index])))
    }

    /// Follows an operand that is put to its use on `line`.
    pub(super) fn operand(&mut self, operand: usize, usage: Use, line: Line) {
        self.compute(operand, line);
        self.consume(operand, usage, line);
    }

    /// Like [`Marker::operand`], for one that is used as soon as it ends.
    fn prompt_operand(&mut self, operand: usize, usage: Use, otherwise: Line) {
        self.operand(operand, usage, self.end_of(operand, otherwise));
    }

    /// The line on which an operand ends, if the tree tells that, and else `otherwise`.
    fn end_of(&self, operand: usize, otherwise: Line) -> Line {
        match self.record_at(operand) {
            Some((index, Head::Plain(Kind::Index))) => self.line_of(index),
            _ => otherwise,
        }
    }

    /// Follows the instructions that every use needs. Those that wait for the use are on `line`.
    fn compute(&mut self, operand: usize, line: Line) {
        let Some((index, head)) = self.record_at(operand) else {
            if let Tag::Capture | Tag::Varargs = self.expression_at(operand).tag() {
                self.after(operand, line);
            }
            return;
        };
        match head {
            Head::Unary(UnaryOperator::Not) => {
                self.compute(index + 1, self.end_of(index + 1, line))
            }
            Head::Unary(_) => {
                self.prompt_operand(index + 1, Use::Operand, self.line_of(index));
                self.operation(index, index + 1, self.line_of(index));
            }
            Head::Binary(operator) => self.binary(index, operator),
            Head::Plain(Kind::Index) => {
                let last = self.prefix(index);
                self.operation(index, last, line);
            }
            Head::Plain(Kind::Call) => self.call(index),
            Head::Plain(Kind::First) => self.compute(index + 1, line),
            Head::Plain(Kind::Concat) => {
                let operands = self.list(index + 1);
                self.push_all(operands.clone(), index);
                self.operation(index, operands.end - 1, self.line_of(index));
            }
            Head::Plain(Kind::Chain) => {
                for step in self.list(index + 2) {
                    self.prompt_operand(step, Use::Operand, self.line.unwrap_or(line));
                }
            }
            Head::Plain(Kind::Table) => self.constructor(operand, index),
            Head::Plain(Kind::Function) => {
                let line = self.closure(FunctionId(index as u32));
                self.after(operand, line);
            }
            Head::Plain(_) => {}
        }
    }

    /// Follows what it takes to get a computed value to its use.
    fn consume(&mut self, operand: usize, usage: Use, line: Line) {
        use BinaryOperator::{And, Or};
        let takes_instruction = match (self.record_at(operand), usage) {
            (Some((index, Head::Binary(And | Or))), _) => {
                // Both outcomes have to end up in one register.
                let usage = match usage {
                    Use::Operand => Use::Pushed,
                    _ => usage,
                };
                self.conditionally(|this| this.consume(index + 2, usage, line));
                usage != Use::Tested && self.compares(operand)
            }
            (Some((index, Head::Unary(UnaryOperator::Not))), Use::Tested) => {
                return self.consume(index + 1, usage, line);
            }
            (Some((_, Head::Unary(UnaryOperator::Not))), _) => true,
            (Some((_, Head::Binary(operator))), _) if is_comparison(operator) => {
                usage != Use::Tested
            }
            (_, Use::Operand) => false,
            (_, Use::Tested) => true,
            (None, Use::Assigned(local)) if local == self.expression_at(operand) => false,
            (None, _) => !matches!(
                self.expression_at(operand).tag(),
                Tag::Capture | Tag::Varargs
            ),
            (Some((_, Head::Plain(Kind::Integer | Kind::Float))), _) => true,
            (Some((_, Head::Plain(Kind::Index) | Head::Unary(_) | Head::Binary(_))), _) => false,
            (Some(_), _) => matches!(usage, Use::Assigned(_)),
        };
        if takes_instruction {
            self.after(operand, line);
        }
    }

    /// Whether testing an operand takes no instruction, since it ends with a comparison.
    fn ends_in_jump(&self, operand: usize) -> bool {
        match self.record_at(operand) {
            Some((index, Head::Binary(BinaryOperator::And | BinaryOperator::Or))) => {
                self.ends_in_jump(index + 2)
            }
            Some((_, Head::Binary(operator))) => is_comparison(operator),
            _ => false,
        }
    }

    /// Whether the value of an operand may be the outcome of a comparison, which has to be loaded.
    fn compares(&self, operand: usize) -> bool {
        match self.record_at(operand) {
            Some((index, Head::Binary(BinaryOperator::And))) => {
                self.compares(index + 1) || self.compares(index + 2)
            }
            Some((index, Head::Binary(BinaryOperator::Or))) => {
                self.ends_in_jump(index + 1) || self.compares(index + 2)
            }
            Some((_, Head::Binary(operator))) => is_comparison(operator),
            _ => false,
        }
    }

    /// Follows instructions that may be skipped.
    fn conditionally(&mut self, follow: impl FnOnce(&mut Self)) {
        let before = self.line;
        follow(self);
        self.line = self.line.filter(|_| self.line == before);
    }

    fn binary(&mut self, index: usize, operator: BinaryOperator) {
        let (left, right) = (index + 1, index + 2);
        let &[operator_line, last_line] = self.log.lines(index) else {
            unreachable!("an operator has two lines")
        };
        if let BinaryOperator::And | BinaryOperator::Or = operator {
            self.operand(left, Use::Tested, operator_line);
            return self.conditionally(|this| this.compute(right, last_line));
        }
        self.operand(left, Use::Operand, operator_line);
        self.operand(right, Use::Operand, last_line);
        let line = if is_comparison(operator) {
            last_line
        } else {
            operator_line
        };
        self.operation(index, right, line);
    }

    /// Follows the object and the key of an `Index` or a `Store`. Gives the one to put a mark after:
    /// a key that is a name has to stay one.
    pub(super) fn prefix(&mut self, index: usize) -> usize {
        let (object, key) = (index + 1, index + 2);
        let is_name = self.expression_at(key).as_string().is_some();
        // One instruction reads a named field of an upvalue. For another key, it is loaded last.
        let is_upvalue = self.expression_at(object).tag() == Tag::Capture;
        let line = match Head::of(self.tree.words[index]) {
            Head::Plain(Kind::Store) => self.line_of(self.position as usize),
            _ => self.line_of(index),
        };
        if !is_upvalue {
            self.prompt_operand(object, Use::Operand, line);
        }
        self.prompt_operand(key, Use::Operand, self.line.unwrap_or(line));
        if is_upvalue && !is_name {
            self.after(key, line);
        }
        if is_name { object } else { key }
    }

    /// Follows operands that are pushed on the lines which the log has for `record`.
    pub(super) fn push_all(&mut self, operands: std::ops::Range<usize>, record: usize) {
        for (operand, line) in operands.zip(self.log.lines(record)) {
            self.operand(operand, Use::Pushed, *line);
        }
    }

    pub(super) fn call(&mut self, index: usize) {
        let (mut callee, line) = (index + 1, self.line_of(index));
        if let Some((method, Head::Plain(Kind::Method))) = self.record_at(callee) {
            callee = method + 1;
            self.operand(callee, Use::Operand, self.line_of(method));
            self.operation(method, callee, self.line_of(method));
        } else {
            self.prompt_operand(callee, Use::Pushed, line);
        }
        let arguments = self.list(index + 2);
        self.push_all(arguments.clone(), index);
        self.operation(index, arguments.last().unwrap_or(callee), line);
    }

    /// Gives the line on which a closure is made.
    pub(super) fn closure(&mut self, function: FunctionId) -> Line {
        self.waiting.push(function);
        self.tree.function(function).last_line
    }

    fn constructor(&mut self, operand: usize, index: usize) {
        let (&first_line, lines) = (self.log.lines(index).split_first()).expect("it has a start");
        let creation = self.instruction(first_line);
        let (size, last_line) = (self.words.len(), self.line_of(index));
        let (mut fields, mut has_elements) = (self.list(index + 3), false);
        for &line in lines {
            let field = fields.next().expect("each field has a line");
            if self.expression_at(field).tag() == Tag::FieldName {
                let value = fields.next().expect("a value follows a name");
                self.operand(value, Use::Operand, line);
                self.after(value, line);
            } else if let Some((keyed, Head::Plain(Kind::Keyed))) = self.record_at(field) {
                self.prompt_operand(keyed + 1, Use::Operand, line);
                self.operand(keyed + 2, Use::Operand, line);
                self.after(keyed + 2, line);
            } else {
                // Only the closing brace tells that an element is the last.
                has_elements = true;
                self.operand(
                    field,
                    Use::Pushed,
                    if fields.is_empty() { last_line } else { line },
                );
            }
        }
        if self.words.len() != size {
            // Data is built from the plain tree, which has no marks.
            self.words[index + 2] &= !(table_summary::IS_DATA | table_summary::IS_CONSTANT);
        }
        self.wrap(operand, Kind::MarkBefore, creation);
        if has_elements {
            self.after(operand, last_line);
        }
    }
}
