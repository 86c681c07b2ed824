//! The stack walker on interpreted frames.

use crate::toy::*;
use perigord::stack::Coroutine;
use perigord::{Gc, TracebackEntry, Var, heap::Heap, traceback, walk_coroutine, walk_stack};
use std::ops::ControlFlow;

fn describe(stack: Option<Gc<Coroutine>>) -> Vec<String> {
    let mut calls = Vec::new();
    walk_coroutine::<Toy, ()>(stack, |call| {
        let (target, site, count) = (call.target(), call.site(), call.argument_count());
        let (name, argument, slot) = (&target.info().name, call.argument(0), call.slot(0));
        calls.push(format!("{name} at {site}: {count} {argument:?} {slot:?}"));
        ControlFlow::Continue(())
    });
    calls
}

#[test]
fn it_reads_and_writes_the_frames_of_callers() {
    fn inner(_: &Frame) -> Outcome {
        let expected = ["inner at 0: 0 Nil Nil", "outer at 9: 1 Int(1) Int(2)"];
        assert_eq!(describe(None), expected);
        walk_stack::<Toy, ()>(|call| {
            call.set_slot(0, Value::Int(3));
            ControlFlow::Continue(())
        });
        Ok(Value::Nil)
    }
    fn outer(frame: &Frame) -> Outcome {
        frame.set(0, Value::Int(2));
        frame.set_site(9);
        function("inner", 1, native(inner)).call(&[])?;
        Ok(frame.get(0))
    }
    run(|| {
        let result = function("outer", 1, native(outer)).call(&[Value::Int(1)])?;
        assert_eq!((result, describe(None).len()), (Value::Int(3), 0));
        Ok(())
    });
}

#[test]
fn it_reaches_into_a_suspended_coroutine() {
    fn body(frame: &Frame) -> Outcome {
        Coroutine::suspend().unwrap();
        Ok(frame.get(0))
    }
    run(|| {
        let result = Gc::new(Var::new(Value::Nil));
        let coroutine = Coroutine::new(result, |result| {
            result.set(function("paused", 1, native(body)).call(&[]).unwrap());
        });
        coroutine.resume().unwrap();
        Heap::current().collect();
        assert_eq!(describe(Some(coroutine)), ["paused at 0: 0 Nil Nil"]);
        walk_coroutine::<Toy, ()>(Some(coroutine), |call| {
            call.set_slot(0, Value::Boxed(Gc::new(42)));
            ControlFlow::Break(())
        });
        Heap::current().collect_young();
        coroutine.resume().unwrap();
        assert!(matches!(result.get(), Value::Boxed(number) if *number == 42));
        assert!(describe(Some(coroutine)).is_empty());
        Ok(())
    });
}

#[test]
fn a_traceback_keeps_both_ends_of_a_deep_stack() {
    fn descend(frame: &Frame) -> Outcome {
        if let Value::Int(depth @ 2..) = frame.argument(0) {
            return frame.target().call(&[Value::Int(depth - 1)]);
        }
        let entries = traceback::<Toy>();
        assert!(matches!(entries[10], TracebackEntry::Omitted(30)));
        Ok(Value::Int(entries.len() as i64))
    }
    run(|| {
        let length = function("deep", 0, native(descend)).call(&[Value::Int(50)])?;
        assert_eq!(length, Value::Int(21));
        Ok(())
    });
}
