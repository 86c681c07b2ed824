//! A coroutine that is suspended in the middle of the engine's own work, and unwound much later,
//! changes nothing for the other stacks.

use crate::toy::*;
use perigord::heap::HeapState;
use perigord::stack::{Coroutine, CoroutineStatus};
use perigord::{Engine, Error, Gc, Termination, is_terminating, terminate};
use std::cell::Cell;
use std::rc::Rc;

fn suspended<T>(state: Gc<T>, body: fn(Gc<T>)) -> Gc<Coroutine> {
    let coroutine = Coroutine::new(state, body);
    assert_eq!(coroutine.resume(), Ok(CoroutineStatus::Suspended));
    coroutine
}

#[derive(perigord::Trace)]
struct Host(#[trace(skip)] std::rc::Weak<Engine<Toy>>);

#[test]
fn one_inside_a_nested_run_neither_prolongs_nor_ends_a_termination() {
    let engine = Rc::new(Engine::builder().build(Toy::default));
    let coroutine = engine.enter(|_| {
        let coroutine = suspended(Gc::new(Host(Rc::downgrade(&engine))), |host| {
            let engine = host.0.upgrade().unwrap();
            _ = engine.enter(|_| Ok(Coroutine::suspend()));
        });
        Ok(perigord::Root::new(coroutine))
    });
    let coroutine = coroutine.unwrap();
    assert!(
        engine
            .enter(|_| Err::<(), _>(terminate(Termination::Exit(1))))
            .is_err()
    );
    engine.enter(|_| Ok(())).unwrap();

    let outcome = engine.enter(|_| {
        _ = terminate(Termination::Exit(2));
        coroutine.get().abandon();
        assert!(is_terminating());
        Ok(())
    });
    assert!(matches!(
        outcome,
        Err(Error::Terminated(Termination::Exit(2)))
    ));
}

#[test]
fn one_inside_a_finaliser_neither_blocks_nor_ends_another() {
    thread_local!(static HAS_RUN: Cell<bool> = const { Cell::new(false) });
    run(|| {
        let heap = HeapState::current();
        let coroutine = suspended(Gc::new(0), |value| {
            let heap = HeapState::current();
            heap.after_full_collection(value, |_| _ = Coroutine::suspend());
            heap.collect();
            heap.run_finalizers();
        });
        assert!(!heap.is_finalizing());
        heap.after_full_collection(coroutine, |coroutine| {
            coroutine.abandon();
            assert!(HeapState::current().is_finalizing());
            HAS_RUN.set(true);
        });
        heap.collect_young();
        heap.run_finalizers();
        assert!(!HAS_RUN.get());
        heap.collect();
        heap.run_finalizers();
        assert!(HAS_RUN.get() && !heap.is_finalizing());
        Ok(())
    });
}
