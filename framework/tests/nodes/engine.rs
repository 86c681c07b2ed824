//! Errors, termination, limits and output.

use crate::loops::repeat;
use crate::toy::*;
use perigord::{Array, CapturedOutput, Engine, EngineBuilder, Error, Gc, Termination};
use perigord::{catch, heap::Heap, language, poll, read_input, terminate, write_output};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

fn engine(builder: EngineBuilder<Toy>) -> Engine<Toy> {
    builder.stack_size(24 << 20).build(Toy::default)
}

fn spin(_: &Toy) -> Outcome {
    function("spin", 1, repeat(0, i64::MAX, native(|_| Ok(Value::Nil)))).call(&[])
}

#[track_caller]
fn termination<T>(outcome: Result<T, Error>) -> Termination {
    match outcome.err() {
        Some(Error::Terminated(reason)) => reason,
        other => panic!("not terminated: {other:?}"),
    }
}

#[test]
fn an_error_is_caught_or_else_reported() {
    let outcome = engine(Engine::builder()).enter(|_| {
        fail("first");
        Heap::current().collect();
        assert_eq!(catch::<Toy>()?, "first");
        Err::<(), _>(fail("second"))
    });
    assert_eq!(outcome.unwrap_err().to_string(), "second");
}

#[test]
fn a_termination_cannot_be_caught_or_ignored_and_ends_with_its_run() {
    let engine = engine(Engine::builder());
    let outcome = engine.enter(|_| {
        let inner = engine.enter(|_| Err::<(), _>(terminate(Termination::Exit(3))));
        assert_eq!(termination(inner), Termination::Exit(3));
        fail("too late");
        assert!(catch::<Toy>().is_err() && poll().is_err() && poll().is_err());
        Ok(())
    });
    assert_eq!(termination(outcome), Termination::Exit(3));
    engine.enter(|_| poll()).unwrap();
}

#[test]
fn a_stack_overflow_is_an_error_with_room_for_a_handler() {
    let engine = engine(Engine::builder());
    let overflow_with = |handler: fn() -> Target| {
        let outcome = engine.enter(|toy| {
            toy.handler.set(Some(handler()));
            endless().call(&[])
        });
        outcome.unwrap_err().to_string()
    };
    for _ in 0..2 {
        let handler = || function("handler", 0, native(|_| Ok(Value::Int(1))));
        assert_eq!(overflow_with(handler), "overflow Int(1)");
        assert_eq!(overflow_with(endless), "overflow in the handler");
    }
}

#[test]
fn another_thread_interrupts_a_loop() {
    let engine = engine(Engine::builder());
    let handle = engine.interrupt_handle();
    let thread = std::thread::spawn(move || handle.interrupt());
    assert_eq!(termination(engine.enter(spin)), Termination::Interrupted);
    thread.join().unwrap();
    engine.enter(|_| poll()).unwrap();

    let late = engine.interrupt_handle();
    drop(engine);
    late.interrupt();
}

#[test]
fn the_time_limit_holds_for_each_run() {
    let engine = engine(Engine::builder().max_time(Duration::from_millis(5)));
    for _ in 0..2 {
        assert_eq!(termination(engine.enter(spin)), Termination::TimeLimit);
    }
}

#[test]
fn the_heap_limit_counts_only_what_is_alive() {
    let engine = engine(Engine::builder().max_heap(4 << 20));
    let allocate = |keep: bool| {
        let mut chain = Gc::erase(Gc::new(0u8));
        for _ in 0..500 {
            let block = Array::<u8>::zeroed((), 64 << 10);
            chain = Gc::erase(Gc::new((block, keep.then_some(chain))));
            poll()?;
        }
        Ok(())
    };
    assert_eq!(
        termination(engine.enter(|_| allocate(true))),
        Termination::HeapLimit
    );
    engine.enter(|_| allocate(false)).unwrap();
    assert!(engine.statistic("gc_collections") > 0.0);
}

#[test]
fn output_is_flushed_on_every_way_out() {
    let output = CapturedOutput::default();
    let engine = engine(Engine::builder().output(output.clone()));
    let endings: [fn() -> Outcome<()>; 4] = [
        || Ok(()),
        || Err(fail("error")),
        || Err(terminate(Termination::Exit(0))),
        || {
            function("bug", 0, native(|_| panic!("a bug")))
                .call(&[])
                .map(drop)
        },
    ];
    for ending in endings {
        let run = || engine.enter(|_| write_output(b"kept").and_then(|()| ending()));
        drop(catch_unwind(AssertUnwindSafe(run)));
        assert_eq!(output.take_text(), "kept");
    }
    let calls = engine.enter(|_| Ok(perigord::traceback::<Toy>()));
    assert!(calls.unwrap().is_empty());
}

#[test]
fn a_prompt_is_flushed_before_input_is_read() {
    let output = CapturedOutput::default();
    let engine = engine(Engine::builder().output(output.clone()).input(&b"yes"[..]));
    let outcome = engine.enter(|_| {
        write_output(b"ready? ")?;
        read_input(|input| output.take_text() + &io::read_to_string(input).unwrap())
    });
    assert_eq!(outcome.unwrap(), "ready? yes");
}

struct Failing(io::ErrorKind);

impl Write for Failing {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(self.0.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn output_that_cannot_be_written_ends_the_run() {
    let closed = engine(Engine::builder().output(Failing(io::ErrorKind::BrokenPipe)));
    let outcome = closed.enter(|_| std::iter::repeat(&b"y\n"[..]).try_for_each(write_output));
    assert_eq!(termination(outcome), Termination::OutputClosed);

    let full = io::ErrorKind::StorageFull;
    let outcome = engine(Engine::builder().output(Failing(full))).enter(|_| write_output(b"y"));
    assert_eq!(termination(outcome), Termination::OutputFailed(full));
}

#[test]
fn nested_engines_each_have_their_own_language_and_drop_it() {
    let [outer, inner] = [1, 2].map(|seed| engine(Engine::builder().seed(seed)));
    let witness = outer.enter(|toy| {
        let inside = inner.enter(|_| Ok((perigord::seed(), language::<Toy>().witness.clone())));
        let (seed, other) = inside.unwrap();
        assert!(seed == 2 && perigord::seed() == 1 && !Rc::ptr_eq(&other, &toy.witness));
        Ok(toy.witness.clone())
    });
    drop(outer);
    assert_eq!(Rc::strong_count(&witness.unwrap()), 1);
}

#[test]
#[should_panic(expected = "no engine for this language")]
fn there_is_no_language_outside_an_engine() {
    language::<Toy>();
}
