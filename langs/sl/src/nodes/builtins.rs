//! The builtins. Each is an ordinary function whose body is one node. The simple ones also run
//! at the call site, without a frame.

use super::{Body, Expression, Frame, Outcome};
use crate::Sl;
use crate::runtime::errors::{argument_error, fail, granted, undefined_function};
use crate::runtime::strings::{new_string, to_text};
use crate::runtime::{Object, Value};
use perigord::heap::Heap;
use perigord::{Gc, coerce, read_input, terminate, walk_stack, write_output};
use perigord::{Lift, Node, Source, Termination, Trace, Unwind, deoptimize, language, lift};
use perigord_runtime::call::{HasBuiltins, Inline};
use std::io::{BufRead, Read};
use std::ops::ControlFlow;

#[derive(Clone, Copy, PartialEq, Eq, Lift, Node, Trace)]
#[repr(u8)]
pub enum Builtin {
    Println,
    Readln,
    NanoTime,
    New,
    DefineFunction,
    Eval,
    TypeOf,
    IsInstance,
    IsNull,
    IsExecutable,
    HasSize,
    GetSize,
    Stacktrace,
    HelloEqualsWorld,
    Exit,
    RegisterShutdownHook,
    InNativeImage,
    Import,
    NeedsJava,
}

/// The name and the number of parameters of each builtin.
pub const BUILTINS: [(&str, u32, Builtin); 21] = [
    ("println", 1, Builtin::Println),
    ("readln", 0, Builtin::Readln),
    ("nanoTime", 0, Builtin::NanoTime),
    ("new", 1, Builtin::New),
    ("defineFunction", 1, Builtin::DefineFunction),
    ("eval", 2, Builtin::Eval),
    ("typeOf", 1, Builtin::TypeOf),
    ("isInstance", 2, Builtin::IsInstance),
    ("isNull", 1, Builtin::IsNull),
    ("isExecutable", 1, Builtin::IsExecutable),
    ("hasSize", 1, Builtin::HasSize),
    ("getSize", 1, Builtin::GetSize),
    ("stacktrace", 0, Builtin::Stacktrace),
    ("helloEqualsWorld", 0, Builtin::HelloEqualsWorld),
    ("exit", 1, Builtin::Exit),
    ("registerShutdownHook", 1, Builtin::RegisterShutdownHook),
    ("inNativeImage", 0, Builtin::InNativeImage),
    ("import", 1, Builtin::Import),
    ("java", 1, Builtin::NeedsJava),
    ("addToHostClassPath", 1, Builtin::NeedsJava),
    ("wrapPrimitive", 1, Builtin::NeedsJava),
];

#[lift]
impl Expression for Builtin {
    fn evaluate(&self, frame: &Frame) -> Outcome {
        let (first, second) = (frame.get(0), frame.get(1));
        match self.simple_result(first, second) {
            Some(result) => Ok(result),
            None => self.call_native(first, second),
        }
    }
}

#[lift]
impl Inline<Sl> for Builtin {
    fn call(&self, arguments: &[Value]) -> Outcome<Option<Value>> {
        let first = arguments.first().copied().unwrap_or(Value::Null);
        let second = arguments.get(1).copied().unwrap_or(Value::Null);
        Ok(self.simple_result(first, second))
    }
}

impl HasBuiltins for Sl {
    fn inline(root: &Body) -> Option<Gc<dyn Inline<Sl>>> {
        Some(coerce!(Gc::new(root.inline?) => dyn Inline<Sl>))
    }
}

#[lift]
impl Builtin {
    /// The result of a builtin that [is simple](Builtin::is_simple), unless it fails.
    #[inline(always)]
    fn simple_result(&self, first: Value, second: Value) -> Option<Value> {
        Some(match (*self, first) {
            (Builtin::New, Value::Null) => Value::Object(Object::new(language::<Sl>().empty_shape)),
            (Builtin::TypeOf, _) => first.type_of().map_or(Value::Null, |of| Value::Type(of)),
            (Builtin::IsInstance, Value::Type(wanted)) => {
                Value::boolean(second.type_of().is_some_and(|of| of.index == wanted.index))
            }
            (Builtin::IsNull, _) => Value::boolean(matches!(first, Value::Null)),
            (Builtin::IsExecutable, _) => Value::boolean(matches!(first, Value::Function(_))),
            (Builtin::HasSize | Builtin::InNativeImage, _) => Value::False,
            (Builtin::New | Builtin::IsInstance, _) => {
                deoptimize();
                return None;
            }
            _ => return None,
        })
    }

    #[boundary]
    fn call_native(&self, first: Value, second: Value) -> Outcome {
        let sl = language::<Sl>();
        let is_string = |value| matches!(value, Value::String(_));
        match (*self, first) {
            (Builtin::Println, _) => print_line(first).map(|()| first),
            (Builtin::Readln, _) => read_line(),
            (Builtin::NanoTime, _) => Ok(Value::Integer(sl.started.elapsed().as_nanos() as i64)),
            (Builtin::New, _) => Err(undefined_function(first)),
            (Builtin::DefineFunction, _) if is_string(first) => {
                sl.define(&Source::new("[defineFunction]", first.to_string()))?;
                Ok(first)
            }
            (Builtin::Eval, _) if is_string(first) && is_string(second) => {
                sl.eval(&first.to_string(), second.to_string())
            }
            (Builtin::GetSize, _) => Err(fail("Element is not a valid array.")),
            (Builtin::Stacktrace, _) => Ok(new_string(&stack_trace())),
            (Builtin::HelloEqualsWorld, _) => Ok(hello_equals_world()),
            (Builtin::Exit, Value::Integer(status)) => {
                sl.run_shutdown_hooks()?;
                Err(terminate(Termination::Exit(status as i32)))
            }
            (Builtin::RegisterShutdownHook, Value::Function(hook)) => {
                sl.shutdown_hooks.borrow_mut().push_back(hook);
                Ok(Value::Null)
            }
            // There are no other languages to have exported anything.
            (Builtin::Import, _) if is_string(first) => Ok(Value::Null),
            _ => Err(self.refuse([first, second])),
        }
    }
}

impl Builtin {
    /// Whether it only looks at its arguments or makes an object, and so can run at the call site.
    pub fn is_simple(self) -> bool {
        use Builtin::{HasSize, InNativeImage, IsExecutable, IsInstance, IsNull, New, TypeOf};
        matches!(
            self,
            New | TypeOf | IsInstance | IsNull | IsExecutable | HasSize | InNativeImage
        )
    }

    fn refuse(self, arguments: [Value; 2]) -> Unwind {
        let running = walk_stack::<Sl, _>(|call| ControlFlow::Break(call.target()));
        let running = running.expect("this builtin is running");
        let (name, parameters) = (&running.info().name, running.root().parameters as usize);
        match self {
            Builtin::NeedsJava => fail(format!("{name}() needs a Java host, and there is none")),
            _ => argument_error(name, &arguments[..parameters]),
        }
    }
}

pub fn print_line(value: Value) -> Outcome<()> {
    match value {
        Value::Object(_) | Value::Type(_) => write_output(value.to_string().as_bytes())?,
        Value::Big(_) => {
            let digits = to_text(value);
            perigord::check_limits()?;
            write_output(&digits)?;
        }
        Value::String(rope) => {
            let text = rope.flat();
            if text.len() < rope.length() {
                // There was no room for the text, which the poll reports.
                perigord::poll()?;
            }
            write_output(&text)?;
        }
        _ => write_output(&to_text(value))?,
    }
    write_output(b"\n")
}

/// How much of a line is read before asking whether there is room for more.
const LINE_PIECE_BYTES: u64 = 64 * 1024;

fn read_line() -> Outcome {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') {
        // The line doubles as it grows, and is then copied.
        let room = Heap::current().make_room(3 * line.len());
        if granted(room).is_none() {
            perigord::poll()?;
        }
        let read = read_input(|input| input.take(LINE_PIECE_BYTES).read_until(b'\n', &mut line))?;
        if read.map_err(|error| fail(format!("Cannot read the input: {error}")))? == 0 {
            break;
        }
    }
    let line = String::from_utf8_lossy(&line);
    Ok(new_string(line.lines().next().unwrap_or_default()))
}

fn stack_trace() -> String {
    let mut lines = Vec::new();
    walk_stack::<Sl, ()>(|call| {
        let target = call.target();
        let info = target.info();
        if info.location.is_none() && info.name == "eval" {
            return ControlFlow::Break(());
        }
        if info.location.is_some() {
            let slots = info.frame.named_slots();
            let locals = slots.map(|(slot, name)| match call.slot(slot) {
                Value::Unset => String::new(),
                value => format!(", {name}={value}"),
            });
            let locals: String = locals.collect();
            lines.push(format!("Frame: root {}{locals}", info.name));
        }
        ControlFlow::Continue(())
    });
    lines.join("\n")
}

fn hello_equals_world() -> Value {
    let world = new_string("world");
    walk_stack::<Sl, ()>(|call| {
        let target = call.target();
        if target.info().location.is_none() {
            return ControlFlow::Continue(());
        }
        let mut slots = target.info().frame.named_slots();
        if let Some((slot, _)) = slots.find(|(_, name)| *name == "hello") {
            call.set_slot(slot, world);
        }
        ControlFlow::Break(())
    });
    world
}
