//! Writes the [records](super::records) of a tree.

use super::records::{FAR_LINE, Head, Kind, Tag, bits_at, line_at};
use super::tree::{ExprId, Line, Position};
use crate::text::number::Number;

#[derive(Default)]
pub(super) struct Writer {
    pub words: Vec<u32>,
    /// The items of the lists that are being parsed, those of the innermost last.
    pending: Vec<u32>,
}

/// Where a list starts among the pending items.
#[derive(Clone, Copy)]
pub(super) struct OpenList(usize);

impl Writer {
    /// Starts a tree, in the memory of the last one. No record has the index zero.
    pub fn restart(&mut self) {
        self.pending.clear();
        self.words.clear();
        self.words.push(0);
    }

    /// How many words it holds, with those that are pending.
    pub fn size(&self) -> usize {
        self.words.len() + self.pending.len()
    }

    /// Lies after every record so far, and after no later one.
    #[inline(always)]
    pub fn position(&self) -> Position {
        self.words.len() as Position
    }

    /// Writes a record or the start of one, and gives its index.
    #[inline(always)]
    pub fn record<const N: usize>(
        &mut self,
        head: impl Into<Head>,
        line: Line,
        rest: [u32; N],
    ) -> u32 {
        if line >= FAR_LINE {
            self.words.push(line);
        }
        let index = self.position();
        self.words.push(head.into().header(line));
        self.words.extend_from_slice(&rest);
        index
    }

    /// Like [`Writer::record`], for an expression.
    #[inline(always)]
    pub fn expression<const N: usize>(
        &mut self,
        head: impl Into<Head>,
        line: Line,
        rest: [u32; N],
    ) -> ExprId {
        ExprId::new(Tag::Record, self.record(head, line, rest))
    }

    #[inline(always)]
    pub fn open_list(&self) -> OpenList {
        OpenList(self.pending.len())
    }

    /// Adds to the innermost open list.
    #[inline(always)]
    pub fn push(&mut self, item: u32) {
        self.pending.push(item);
    }

    /// Takes back the last item of the innermost open list.
    pub fn pop(&mut self) {
        self.pending.pop();
    }

    /// The items of the innermost open list.
    #[inline(always)]
    pub fn items(&mut self, list: OpenList) -> &mut [u32] {
        &mut self.pending[list.0..]
    }

    /// Adds the innermost open list to the last record.
    #[inline]
    pub fn close_list(&mut self, list: OpenList) {
        let items = &self.pending[list.0..];
        self.words.push(items.len() as u32);
        // Most lists are too short to pay for a call of `memcpy`.
        match *items {
            [] => {}
            [only] => self.words.push(only),
            [first, second] => self.words.extend_from_slice(&[first, second]),
            _ => self.words.extend_from_slice(items),
        }
        self.pending.truncate(list.0);
    }

    #[inline]
    pub fn number(&mut self, number: Number) -> ExprId {
        let (kind, bits) = match number {
            Number::Integer(value) if let Some(small) = ExprId::small_integer(value) => {
                return small;
            }
            Number::Integer(value) => (Kind::Integer, value as u64),
            Number::Float(value) => (Kind::Float, value.to_bits()),
        };
        self.expression(kind, 0, [bits as u32, (bits >> 32) as u32])
    }

    #[inline]
    pub fn as_number(&self, expression: ExprId) -> Option<Number> {
        if expression.tag() == Tag::Integer {
            return Some(Number::Integer(expression.signed_payload()));
        }
        let index = expression.record()?;
        match Head::of(self.words[index]) {
            Head::Plain(Kind::Integer) => Some(Number::Integer(bits_at(&self.words, index) as i64)),
            Head::Plain(Kind::Float) => {
                Some(Number::Float(f64::from_bits(bits_at(&self.words, index))))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn is_literal(&self, expression: ExprId) -> bool {
        matches!(expression.tag(), Tag::Keyword | Tag::String)
            || self.as_number(expression).is_some()
    }

    /// `left .. right`. If `right` is a concatenation itself, this takes over its operands. As in
    /// stock Lua, the whole run is then on the line of its last operator.
    pub fn concatenation(&mut self, left: ExprId, right: ExprId, mut line: Line) -> ExprId {
        let operands = self.open_list();
        self.push(left.0);
        if let Some(index) = right.record_of(Kind::Concat, &self.words) {
            line = line_at(&self.words, index);
            let end = index + 2 + self.words[index + 1] as usize;
            self.pending.extend_from_slice(&self.words[index + 2..end]);
            if end == self.words.len() {
                self.words.truncate(index);
            }
        } else {
            self.push(right.0);
        }
        let concatenation = self.expression(Kind::Concat, line, []);
        self.close_list(operands);
        concatenation
    }

    /// Turns an expression into the target of a store on `line`.
    pub fn store(&mut self, target: ExprId, line: Line) -> ExprId {
        let Some(index) = target.record() else {
            return target;
        };
        if line >= FAR_LINE && line != line_at(&self.words, index) {
            let parts = [self.words[index + 1], self.words[index + 2]];
            return self.expression(Kind::Store, line, parts);
        }
        self.words[index] = Head::from(Kind::Store).header(line);
        target
    }

    /// The index of the word with the operand that the last step of a run applies to.
    pub fn left_operand(&self, step: ExprId) -> usize {
        let index = step.record().expect("a step on a variable does not fold");
        let callee = || ExprId(self.words[index + 1]);
        match Head::of(self.words[index]) {
            Head::Plain(Kind::Concat) => index + 2,
            Head::Plain(Kind::Call) => {
                callee()
                    .record_of(Kind::Method, &self.words)
                    .unwrap_or(index)
                    + 1
            }
            _ => index + 1,
        }
    }
}
