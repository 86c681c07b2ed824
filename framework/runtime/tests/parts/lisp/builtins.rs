//! The builtins. Each has a fast path, which declines what it does not cover.

use super::nodes::{Expr, Frame, Outcome, Root};
use super::{Lisp, Value};
use perigord::{CallTarget, FrameDescriptor, FunctionInfo, Gc, Lift, Node, Trace, boundary};
use perigord::{coerce, language, lift, walk_stack, write_output};
use perigord_runtime::call::{Closure, HasBuiltins, HasResults, Inline};
use std::ops::ControlFlow;

#[derive(Clone, Copy, PartialEq, Eq, Lift, Node, Trace)]
#[repr(u8)]
pub enum Builtin {
    Add,
    Less,
    Equal,
    Values,
    Print,
    /// How many calls are in progress, its own included. Its fast path takes an integer.
    Depth,
}

pub fn define(lisp: &Lisp) {
    use Builtin::{Add, Depth, Equal, Less, Print, Values};
    let names = ["+", "<", "=", "values", "print", "depth"];
    let builtins = [Add, Less, Equal, Values, Print, Depth];
    for (name, builtin) in names.into_iter().zip(builtins) {
        let root = Root {
            body: coerce!(Gc::new(builtin)),
            parameter_count: 0,
            builtin: Some(builtin),
            tail_callees: None,
        };
        let info = FunctionInfo::new(name, None, FrameDescriptor::default());
        let closure = Closure::from_fn(CallTarget::new(info, root), 0, |_| Value::Nil);
        let global = lisp.globals.global(lisp.strings.intern(name));
        global.define(Value::Function(closure));
    }
}

impl HasBuiltins for Lisp {
    fn inline(root: &Root) -> Option<Gc<dyn Inline<Lisp>>> {
        Some(coerce!(Gc::new(root.builtin?) => dyn Inline<Lisp>))
    }
}

#[lift]
fn truth(holds: bool) -> Value {
    if holds { Value::Int(1) } else { Value::Nil }
}

#[lift]
impl Builtin {
    fn fast(&self, call: &[Value]) -> Outcome<Option<Value>> {
        Ok(Some(match (*self, &call[1..]) {
            (Builtin::Add, [Value::Int(a), Value::Int(b)]) => Value::Int(*a + *b),
            (Builtin::Add, [Value::Text(a), Value::Text(b)]) => {
                Value::Text(language::<Lisp>().strings.join(*a, *b)?)
            }
            (Builtin::Less, [Value::Int(a), Value::Int(b)]) => truth(*a < *b),
            (Builtin::Equal, [Value::Int(a), Value::Int(b)]) => truth(*a == *b),
            (Builtin::Equal, [Value::Text(a), Value::Text(b)]) => truth(a.equals(*b)),
            (Builtin::Values, values) => Value::many(values),
            (Builtin::Depth, [Value::Int(_)]) => depth(),
            (Builtin::Depth | Builtin::Print, _) => return Ok(None),
            _ => panic!("a test's program passes the right types"),
        }))
    }
}

#[lift]
impl Inline<Lisp> for Builtin {
    fn call(&self, call: &[Value]) -> Outcome<Option<Value>> {
        self.fast(call)
    }
}

#[lift]
impl Expr for Builtin {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        match self.fast(frame.arguments())? {
            Some(result) => Ok(result),
            None if *self == Builtin::Depth => Ok(depth()),
            None => print(frame.arguments_from(1)),
        }
    }
}

#[boundary]
fn depth() -> Value {
    let mut count = 0;
    walk_stack::<Lisp, ()>(|_| {
        count += 1;
        ControlFlow::Continue(())
    });
    Value::Int(count)
}

#[boundary]
fn print(values: &[Value]) -> Outcome {
    let show = |value: &Value| match value {
        Value::Nil => "nil".to_owned(),
        Value::Int(number) => number.to_string(),
        Value::Text(text) => text.to_string(),
        _ => "?".to_owned(),
    };
    let words: Vec<_> = values.iter().map(show).collect();
    write_output((words.join(" ") + "\n").as_bytes())?;
    Ok(Value::Nil)
}
