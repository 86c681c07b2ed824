//! Blocks, conditions, loops, `match`, `?` and the jumps out of them.
//!
//! Invariant: a value in tail position goes straight to its exit, so the paths of a function return
//! separately, and `Ok` and `Err` merge no earlier than they must.

use super::emitter::{BOOLEAN, Label};
use super::pattern::{Matching, alternatives};
use super::script::ABSENT;
use super::script::Node::{self, List, Number, Word};
use super::value::Value;
use super::{Builder, Closure, Flow, Local, Stop, settle};
use crate::lifted::{Binary, Inst, Lift, Shape, Type};

/// Where the values of a branching expression go: an index into `Builder::exits`.
#[derive(Clone, Copy)]
pub struct Exit(usize);

#[derive(Clone, Copy)]
pub struct Destination {
    /// `None` returns from the method.
    label: Option<Label>,
    /// The registers of the result, once its type is known.
    result: Option<Value>,
}

impl Builder {
    /// The exit that returns a value of this type from the method.
    pub(super) fn method_exit(&mut self, of: &'static Type) -> Exit {
        self.exits.push(Destination {
            label: None,
            result: Some(Value { of, first: 0 }),
        });
        Exit(self.exits.len() - 1)
    }

    /// Runs `paths`, each of which leaves by the exit, and merges them.
    pub(super) fn merge(
        &mut self,
        of: Option<&'static Type>,
        paths: impl FnOnce(&mut Self, Exit) -> Flow<()>,
    ) -> Flow<Value> {
        let (label, result) = (self.code.label(), of.map(|of| self.fresh(of)));
        let exit = Exit(self.exits.len());
        self.exits.push(Destination {
            label: Some(label),
            result,
        });
        settle(paths(self, exit))?;
        match (self.code.bind(label), self.exits[exit.0].result) {
            (true, Some(result)) => Ok(result),
            _ => Err(Stop::Diverged),
        }
    }

    pub(super) fn leave(&mut self, exit: Exit, value: Value) -> Flow<()> {
        let Destination { label, result } = self.exits[exit.0];
        let result = result.unwrap_or_else(|| self.fresh(value.of));
        self.exits[exit.0].result = Some(result);
        let value = self.coerce(value, result.of)?;
        match label {
            None => self.code.emit(Inst::Return {
                values: value.registers().collect(),
            }),
            Some(label) => {
                self.assign(result, value);
                self.code.jump(label);
            }
        }
        Ok(())
    }

    /// Evaluates an expression and leaves with its value.
    pub(super) fn tail(&mut self, node: Node, exit: Exit) -> Flow<()> {
        settle(match *node.list() {
            [Word("block"), label, ref statements @ .., last] => {
                self.block(label, statements, last, exit)
            }
            [Word("if"), condition, then, otherwise] => {
                self.conditional(condition, [then, otherwise], exit)
            }
            [Word("match"), scrutinee, ref arms @ ..] => self.arms(scrutinee, arms, exit),
            [Word("loop"), Number(label), List(flags), body] => {
                self.repetition(label, flags.contains(&Word("explode")), body, exit)
            }
            _ => match self.exits[exit.0].result {
                Some(result) => self.operand(node, result.of),
                None => self.value(node),
            }
            .and_then(|value| self.leave(exit, value)),
        })
    }

    pub(super) fn control(&mut self, node: Node, of: Option<&'static Type>) -> Flow<Value> {
        match *node.list() {
            [Word("block" | "if" | "match" | "loop"), ..] => {
                return self.merge(of, |builder, exit| builder.tail(node, exit));
            }
            [Word("and" | "or"), ..] => return self.truth(node),
            [Word("question"), operand] => return self.question(operand),
            [Word("return"), operand] => self.tail(operand, self.returns())?,
            [Word("break"), Number(label), operand] => {
                self.tail(operand, self.scope().breaks[&label])?
            }
            [Word("continue"), Number(label)] => self.code.jump(self.scope().continues[&label]),
            _ => unreachable!("malformed expression {node:?}"),
        }
        Err(Stop::Diverged)
    }

    fn block(&mut self, label: Node, statements: &[Node], last: Node, exit: Exit) -> Flow<()> {
        if let Number(label) = label {
            self.scope_mut().breaks.insert(label, exit);
        }
        statements
            .iter()
            .try_for_each(|statement| self.statement(*statement))?;
        self.tail(last, exit)
    }

    /// The macro writes `while`, `for` and iterators as a `loop` too.
    fn repetition(&mut self, label: usize, explode: bool, body: Node, exit: Exit) -> Flow<()> {
        let head = self.code.label();
        self.code.bind(head);
        self.code.emit(Inst::LoopHead { explode });
        self.scope_mut().breaks.insert(label, exit);
        self.scope_mut().continues.insert(label, head);
        self.value(body).map(|_| self.code.jump(head))
    }

    fn statement(&mut self, statement: Node) -> Flow<()> {
        match *statement.list() {
            [Word("let"), pattern, operand, ABSENT] => {
                let place = self.place(operand)?;
                self.pattern(pattern, place, Matching::IRREFUTABLE)
            }
            [Word("let"), pattern, operand, otherwise] => {
                let (failed, matched) = (self.code.label(), self.code.label());
                let place = self.place(operand)?;
                self.pattern(pattern, place, Matching::or_else(failed))?;
                self.code.jump(matched);
                if self.code.bind(failed) {
                    settle(self.value(otherwise).map(drop))?;
                }
                self.arrive(matched)
            }
            [Word("declare"), Number(local), Number(fact)] => {
                self.variable(local, self.type_fact(fact));
                Ok(())
            }
            [Word("name"), Number(local), closure] => {
                let closure: Closure = self.closure(closure);
                self.scope_mut()
                    .locals
                    .insert(local, Local::Closure(closure));
                Ok(())
            }
            _ => self.value(statement).map(drop),
        }
    }

    /// Binds a label, and stops if nothing gets there.
    pub(super) fn arrive(&mut self, label: Label) -> Flow<()> {
        if self.code.bind(label) {
            Ok(())
        } else {
            Err(Stop::Diverged)
        }
    }

    /// Goes on if a condition holds, and to `otherwise` if not.
    fn condition(&mut self, node: Node, otherwise: Label) -> Flow<()> {
        let holds = self.code.label();
        self.branch(node, holds, otherwise)?;
        self.arrive(holds)
    }

    fn branch(&mut self, node: Node, if_true: Label, if_false: Label) -> Flow<()> {
        settle(match *node.list() {
            [Word("and"), left, right] => self
                .condition(left, if_false)
                .and_then(|()| self.branch(right, if_true, if_false)),
            [Word("or"), left, right] => {
                let next = self.code.label();
                self.branch(left, if_true, next)?;
                self.arrive(next)
                    .and_then(|()| self.branch(right, if_true, if_false))
            }
            [Word("unary"), Word("!"), operand] => self.branch(operand, if_false, if_true),
            [Word("is"), pattern, operand] => self.place(operand).and_then(|place| {
                self.pattern(pattern, place, Matching::or_else(if_false))?;
                self.code.jump(if_true);
                Ok(())
            }),
            _ => self
                .primitive_value(node)
                .map(|value| self.code.branch(value.first, if_true, if_false)),
        })
    }

    /// The value of `&&` or `||`.
    fn truth(&mut self, node: Node) -> Flow<Value> {
        self.merge(Some(bool::TYPE), |builder, exit| {
            let labels = [builder.code.label(), builder.code.label()];
            builder.branch(node, labels[1], labels[0])?;
            for (truth, label) in labels.into_iter().enumerate() {
                builder.code.bind(label);
                let truth = builder.constant(bool::TYPE, &[truth as u64]);
                builder.leave(exit, truth)?;
            }
            Ok(())
        })
    }

    fn conditional(
        &mut self,
        condition: Node,
        [then, otherwise]: [Node; 2],
        exit: Exit,
    ) -> Flow<()> {
        let failed = self.code.label();
        settle(
            self.condition(condition, failed)
                .and_then(|()| self.tail(then, exit)),
        )?;
        self.arrive(failed)?;
        self.tail(otherwise, exit)
    }

    fn arms(&mut self, scrutinee: Node, arms: &[Node], exit: Exit) -> Flow<()> {
        let place = self.place(scrutinee)?;
        for (index, arm) in arms.iter().enumerate() {
            let [pattern, guard, body] = *arm.list() else {
                unreachable!("malformed arm {arm:?}")
            };
            let (chosen, next) = (self.code.label(), self.code.label());
            if guard == ABSENT {
                // rustc has proved that whatever gets to the last arm matches it.
                let is_last = index + 1 == arms.len();
                let matching = if is_last {
                    Matching::IRREFUTABLE
                } else {
                    Matching::or_else(next)
                };
                self.pattern(pattern, place, matching)?;
            } else {
                for alternative in alternatives(pattern) {
                    let failed = self.code.label();
                    self.pattern(alternative, place, Matching::or_else(failed))?;
                    self.branch(guard, chosen, failed)?;
                    self.code.bind(failed);
                }
                self.code.jump(next);
            }
            if self.code.bind(chosen) {
                self.tail(body, exit)?;
            }
            self.arrive(next)?;
        }
        self.code.emit(Inst::Trap {
            message: "no arm matches",
        });
        Ok(())
    }

    fn question(&mut self, operand: Node) -> Flow<Value> {
        let value = self.value(operand)?;
        let Shape::Enum {
            variants: [first, second],
            ..
        } = value.of.shape
        else {
            unreachable!("`?` applies to options and results");
        };
        let (success, failure) = if first.name == "Ok" {
            (first, second)
        } else {
            (second, first)
        };
        let (succeeded, exit) = (self.code.label(), self.returns());
        let has_failed = self
            .code
            .with_integer(BOOLEAN, Binary::Eq, value.first, failure.tag);
        self.code.require(has_failed, succeeded);
        let result = self.fresh(
            self.exits[exit.0]
                .result
                .expect("a function's result has a type")
                .of,
        );
        let error: Vec<_> = failure
            .members
            .iter()
            .map(|error| self.duplicate(value.part(1, error.of)))
            .collect();
        self.set_variant(result, failure.tag, &error);
        self.leave(exit, result)?;
        self.code.bind(succeeded);
        Ok(self.duplicate(value.part(1, success.members[0].of)))
    }
}
