//! Calls. A function that takes a closure is expanded in its caller, and so is the closure.
//!
//! Invariant: a closure therefore never exists at run time. It reads and assigns its captures in the
//! registers of the scope that made it.

use super::pattern::Matching;
use super::place::Place;
use super::script;
use super::script::Node::{self, List, Number, Word};
use super::value::Value;
use super::{Builder, Closure, Flow, Local, Scope, Stop, refuse};
use crate::lifted::{Body, Callee, Identity, Inst, Never, Target, Twin, Type};

/// How deep functions that take closures may call each other.
const EXPANSION_LIMIT: usize = 48;

impl Builder {
    pub(super) fn call(&mut self, node: Node) -> Flow<Value> {
        let (target, line, receiver, operands) = match *node.list() {
            [Word("apply"), closure, ref operands @ ..] => {
                return self.apply_to_nodes(self.closure(closure), operands);
            }
            [Word("call"), Number(fact), Number(line), ref operands @ ..] => {
                (self.target(fact), line, None, operands)
            }
            [
                Word("method"),
                Number(fact),
                Number(line),
                receiver,
                ref operands @ ..,
            ] => {
                let target = self.target(fact + 1);
                (
                    target,
                    line,
                    Some(self.receiver(&target, fact, receiver)?),
                    operands,
                )
            }
            _ => unreachable!("malformed call {node:?}"),
        };
        let mut arguments = Vec::from_iter(receiver);
        for (operand, parameter) in operands.iter().zip(&target.parameters[arguments.len()..]) {
            arguments.push(match parameter {
                Some(of) => Local::Value(self.operand(*operand, of)?),
                None => Local::Closure(self.closure(*operand)),
            });
        }
        if self.current == 0 {
            self.line = line as u32;
        }
        let result = match target.body {
            Body::Expanded(twin) => self.merge(Some(target.result), |builder, exit| {
                builder.expand(twin, &arguments, exit)
            }),
            Body::Intrinsic(intrinsic, _) => self.intrinsic(intrinsic, &target, &arguments),
            _ => self.call_function(&target, &values(&arguments)),
        }?;
        if target.result.identity == Identity::of::<Never>() {
            self.code.emit(Inst::Trap {
                message: "a function that never returns did",
            });
            return Err(Stop::Diverged);
        }
        Ok(result)
    }

    fn receiver(&mut self, target: &Target, fact: usize, receiver: Node) -> Flow<Local> {
        let (route, of) = (
            self.route(fact),
            target.parameters[0].expect("a receiver is no closure"),
        );
        let place = self.place(receiver)?;
        Ok(match (self.follow(place, route, None)?, target.body) {
            (place, _) if of.identity == route.end() => Local::Value(self.read(place, of)?),
            (Place::Registers(value), Body::Expanded(_)) => {
                Local::Borrowed(of, self.duplicate(value))
            }
            (place, _) => Local::Value(self.borrow(place, of)?),
        })
    }

    pub(super) fn call_function(&mut self, target: &Target, arguments: &[Value]) -> Flow<Value> {
        let resolve = match target.body {
            Body::Dynamic(_, resolve) if arguments[0].of.words == 2 => Some(resolve),
            _ => None,
        };
        let result = self.fresh(target.result);
        self.code.emit(Inst::Call {
            callee: Box::new(Callee {
                function: target.function(),
                resolve,
                line: self.line,
            }),
            arguments: arguments
                .iter()
                .flat_map(|argument| argument.registers())
                .collect(),
            results: result.registers().collect(),
        });
        Ok(result)
    }

    /// Emits a function's body, in a scope of its own.
    pub(super) fn expand(
        &mut self,
        twin: Twin,
        arguments: &[Local],
        exit: super::Exit,
    ) -> Flow<()> {
        let [List(parameters), body] = *script::parse(twin.script).list() else {
            unreachable!("malformed script {}", twin.script);
        };
        self.scopes.push(Scope::new(twin));
        self.enter(self.scopes.len() - 1, exit, |builder| {
            for (parameter, argument) in parameters.iter().zip(arguments) {
                match (parameter.list(), *argument) {
                    (&[Word("parameter"), Number(local)], Local::Value(value)) => {
                        let variable = builder.variable(local, value.of);
                        builder.assign(variable, value);
                    }
                    (_, Local::Value(value)) => builder.pattern(
                        *parameter,
                        Place::Registers(value),
                        Matching::IRREFUTABLE,
                    )?,
                    (&[_, Number(local), ..], argument) => {
                        builder.scope_mut().locals.insert(local, argument);
                    }
                    _ => {}
                }
            }
            builder.tail(body, exit)
        })
    }

    fn enter(
        &mut self,
        scope: usize,
        exit: super::Exit,
        body: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        if self.activations.len() == EXPANSION_LIMIT {
            return refuse("a function that takes a closure calls itself: use a loop".into());
        }
        let (caller, line) = (std::mem::replace(&mut self.current, scope), self.line);
        self.activations.push(exit);
        let flow = body(self);
        self.activations.pop();
        (self.current, self.line) = (caller, line);
        flow
    }

    /// A closure expression, or a local that names one.
    pub(super) fn closure(&self, node: Node) -> Closure {
        match *node.list() {
            [Word("closure"), Number(result), List(parameters), body] => Closure {
                scope: self.current,
                result,
                parameters,
                body,
            },
            [Word("local"), Number(local)] if let Local::Closure(closure) = self.local(local) => {
                closure
            }
            _ => unreachable!("rustc took {node:?} for a closure"),
        }
    }

    pub(super) fn parameter_type(&self, closure: Closure, index: usize) -> &'static Type {
        let [Number(fact), _] = *closure.parameters[index].list() else {
            unreachable!("malformed closure parameter");
        };
        self.scopes[closure.scope].type_fact(fact)
    }

    fn apply_to_nodes(&mut self, closure: Closure, operands: &[Node]) -> Flow<Value> {
        let mut arguments = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            arguments.push(self.operand(*operand, self.parameter_type(closure, index))?);
        }
        self.apply(closure, &arguments)
    }

    pub(super) fn apply(&mut self, closure: Closure, arguments: &[Value]) -> Flow<Value> {
        let result = self.scopes[closure.scope].type_fact(closure.result);
        self.merge(Some(result), |builder, exit| {
            builder.enter(closure.scope, exit, |builder| {
                for (parameter, argument) in closure.parameters.iter().zip(arguments) {
                    builder.pattern(
                        parameter.list()[1],
                        Place::Registers(*argument),
                        Matching::IRREFUTABLE,
                    )?;
                }
                builder.tail(closure.body, exit)
            })
        })
    }
}

/// The arguments that are not closures.
pub(super) fn values(arguments: &[Local]) -> Vec<Value> {
    let value = |argument: &Local| match argument {
        Local::Value(value) => Some(*value),
        _ => None,
    };
    arguments.iter().filter_map(value).collect()
}
