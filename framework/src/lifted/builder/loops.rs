//! `loop` and `for`. The macro writes `while` as a `loop`.
//!
//! Invariant: a `for` advances before its body, so `continue` is a jump to the head.

use super::control::Exit;
use super::emitter::{BOOLEAN, LENGTH, Label};
use super::pattern::Matching;
use super::place::{Elements, Place};
use super::script::Node::{self, List, Number, Word};
use super::value::Value;
use super::{Builder, Flow, settle};
use crate::lifted::route::Step;
use crate::lifted::{Binary, Inst, Lift, Reg, Shape, Type};

/// The integers that a `for` has yet to visit.
struct Counter {
    low: Value,
    high: Value,
    /// For `..=`, whether any are left.
    has_more: Option<Value>,
    is_reversed: bool,
}

impl Builder {
    pub(super) fn repetition(&mut self, node: Node, exit: Exit) -> Flow<()> {
        match *node.list() {
            [Word("loop"), Number(label), List(flags), body] => {
                let head = self.loop_head(label, flags, exit);
                self.loop_body(body, head)
            }
            [
                Word("for"),
                Number(label),
                List(flags),
                Number(item),
                source,
                pattern,
                body,
            ] => {
                let has = |flag| flags.contains(&Word(flag));
                let (counter, elements) = self.source(source, has("rev"))?;
                let zero = self.code.integer(0);
                let count = self.code.copied(LENGTH, zero);
                let (head, finished) = (self.loop_head(label, flags, exit), self.code.label());
                let position = self.advance(&counter, finished)?;
                let count = has("enumerate").then_some(count);
                let elements =
                    elements.map(|(elements, by_value)| (elements, by_value || has("copied")));
                let item = self.item(self.type_fact(item), position, elements, count)?;
                self.pattern(pattern, Place::Registers(item), Matching::IRREFUTABLE)?;
                self.loop_body(body, head)?;
                self.arrive(finished)?;
                self.leave(exit, Value::UNIT)
            }
            _ => unreachable!("malformed loop {node:?}"),
        }
    }

    fn loop_head(&mut self, label: usize, flags: &[Node], exit: Exit) -> Label {
        let head = self.code.label();
        self.code.bind(head);
        self.code.emit(Inst::LoopHead {
            explode: flags.contains(&Word("explode")),
        });
        self.scope_mut().breaks.insert(label, exit);
        self.scope_mut().continues.insert(label, head);
        head
    }

    fn loop_body(&mut self, body: Node, head: Label) -> Flow<()> {
        settle(self.value(body).map(|_| self.code.jump(head)))
    }

    /// A range, or the indices of a slice along with it and whether its items are values.
    fn source(
        &mut self,
        source: Node,
        is_reversed: bool,
    ) -> Flow<(Counter, Option<(Elements, bool)>)> {
        let (low, high, is_inclusive, elements) = match *source.list() {
            [Word("range"), low, high, Word(limit)] => (
                self.value(low)?,
                self.value(high)?,
                limit == "inclusive",
                None,
            ),
            [Word(form), Number(fact), sequence] => {
                let by_value =
                    form == "into" && matches!(self.route(fact).next, Some((Step::Array(_), _)));
                let sequence = self.place(sequence)?;
                let elements = self.elements(sequence, fact)?;
                let high = self.gather(isize::TYPE, [elements.length]);
                (
                    self.constant(isize::TYPE, &[0]),
                    high,
                    false,
                    Some((elements, by_value)),
                )
            }
            _ => unreachable!("malformed source {source:?}"),
        };
        let has_more = is_inclusive
            .then(|| self.binary("<=", low, high))
            .transpose()?;
        let (low, high) = (self.duplicate(low), self.duplicate(high));
        Ok((
            Counter {
                low,
                high,
                has_more,
                is_reversed,
            },
            elements,
        ))
    }

    /// Takes the next integer, or goes to `finished`.
    fn advance(&mut self, counter: &Counter, finished: Label) -> Flow<Value> {
        let Counter {
            low,
            high,
            has_more,
            is_reversed,
        } = *counter;
        match has_more {
            Some(has_more) => {
                self.code.require(has_more.first, finished);
                let is_not_last = self.code.binary(BOOLEAN, Binary::Ne, low.first, high.first);
                self.code.copy(has_more.first, is_not_last);
            }
            None => {
                let has_more = self.binary("<", low, high)?;
                self.code.require(has_more.first, finished);
            }
        }
        let (end, operator) = if is_reversed { (high, "-") } else { (low, "+") };
        let (before, one) = (self.duplicate(end), self.constant(end.of, &[1]));
        let after = self.binary(operator, end, one)?;
        self.assign(end, after);
        Ok(if is_reversed && has_more.is_none() {
            after
        } else {
            before
        })
    }

    fn item(
        &mut self,
        of: &'static Type,
        position: Value,
        elements: Option<(Elements, bool)>,
        count: Option<Reg>,
    ) -> Flow<Value> {
        if let (Some(count), Shape::Record([_, inner])) = (count, of.shape) {
            let inner = self.item(inner.of, position, elements, None)?;
            let item = self.gather(of, std::iter::once(count).chain(inner.registers()));
            let next = self.code.with_integer(LENGTH, Binary::Add, count, 1);
            self.code.copy(count, next);
            return Ok(item);
        }
        let Some((elements, by_value)) = elements else {
            return Ok(position);
        };
        let element = Place::Memory(self.element(elements, position.first), None);
        if by_value {
            self.read(element, of)
        } else {
            self.borrow(element, of)
        }
    }
}
