//! Coroutines: switching, what their stacks keep alive, and how they end.

use crate::support::*;
use perigord::heap::{HeapState, Mutable};
use perigord::stack::{Coroutine, CoroutineStatus::*, NotInCoroutine, ResumeError};
use perigord::{Array, Gc, Root};
use perigord_test_support::{in_own_process, linux_test};
use std::cell::Cell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;

#[test]
fn a_generator_runs_to_each_suspension() {
    in_heap(|_| {
        let shared = Gc::new(Cell::new(0));
        let generator = Coroutine::new(shared, |shared| {
            for number in 1..3 {
                shared.set(number);
                Coroutine::suspend().unwrap();
            }
        });
        assert_eq!(generator.status(), Fresh);
        assert_eq!((generator.resume(), shared.get()), (Ok(Suspended), 1));
        assert_eq!((generator.resume(), shared.get()), (Ok(Suspended), 2));
        assert_eq!(generator.resume(), Ok(Finished));
        assert_eq!(generator.resume(), Err(ResumeError::Finished));
        assert_eq!(Coroutine::suspend(), Err(NotInCoroutine));
    });
}

#[test]
fn nested_coroutines_have_their_own_limits_and_activations() {
    in_heap(|heap| {
        heap.machine.exit_sp.set(1);
        let outer = Coroutine::new(Gc::new(()), |_| {
            let machine = &HeapState::current().machine;
            assert_eq!(machine.exit_sp.replace(2), 0);
            let inner = Coroutine::new(Coroutine::current().unwrap(), |outer| {
                let heap = HeapState::current();
                heap.machine.exit_sp.set(3);
                assert_eq!(
                    (outer.status(), outer.resume()),
                    (Waiting, Err(ResumeError::Active))
                );
                let stacks = [None, Some(outer), Coroutine::current()];
                assert_eq!(stacks.map(|it| Coroutine::activations(it).1), [1, 2, 3]);
                assert!(!heap.is_stack_exhausted());
                let room = perigord::stack::stack_pointer() - heap.stack_limit();
                assert!(room < 1 << 16);
                assert_eq!(
                    heap.machine.stack_limit.load(Ordering::SeqCst),
                    heap.stack_limit()
                );
                Coroutine::suspend().unwrap();
            });
            assert_eq!(inner.resume(), Ok(Suspended));
            assert_eq!(
                (Coroutine::activations(Some(inner)).1, machine.exit_sp.get()),
                (3, 2)
            );
            assert_eq!(Coroutine::current().unwrap().status(), Running);
        });
        assert_eq!(outer.resume(), Ok(Finished));
        assert_eq!(
            (heap.machine.exit_sp.get(), Coroutine::current()),
            (1, None)
        );
    });
}

#[test]
fn no_switch_loses_a_request_from_another_thread() {
    in_heap(|heap| {
        let spinner = Coroutine::new(Gc::new(()), |_| {
            loop {
                Coroutine::suspend().unwrap();
            }
        });
        let limit = &heap.machine.stack_limit;
        for _ in 0..200 {
            heap.acknowledge_poll();
            std::thread::scope(|scope| {
                let requester = scope.spawn(|| limit.store(usize::MAX, Ordering::SeqCst));
                while !requester.is_finished() {
                    spinner.resume().unwrap();
                }
            });
            spinner.resume().unwrap();
            assert!(limit.load(Ordering::SeqCst) > isize::MAX as usize);
        }
    });
}

#[test]
fn endless_nesting_is_refused() {
    fn nest(depth: Gc<Cell<u32>>) {
        depth.update(|depth| depth + 1);
        let outcome = Coroutine::new(depth, nest).resume();
        assert!(matches!(outcome, Ok(Finished) | Err(ResumeError::TooDeep)));
    }
    in_heap(|_| {
        let depth = Gc::new(Cell::new(0));
        nest(depth);
        assert_eq!(depth.get(), 201);
    });
}

#[test]
fn suspended_and_waiting_stacks_keep_young_values_alive() {
    fn hold_more(census: Gc<Census>) {
        let node = census.node(7);
        let collect = |_| HeapState::current().collect_young();
        Coroutine::new(census, collect).resume().unwrap();
        let later = census.node(8);
        Coroutine::suspend().unwrap();
        if census.alive() < 100 {
            hold_more(census);
        }
        black_box((node, later));
    }
    in_heap(|heap| {
        let census = Gc::new(Census::default());
        let coroutine = Coroutine::new(census, hold_more);
        for round in 1..5 {
            coroutine.resume().unwrap();
            heap.collect_young();
            assert_eq!(census.alive(), 2 * round);
            heap.collect();
            assert_eq!(census.alive(), 2 * round);
        }
        black_box(coroutine);
    });
}

fn hold_and_suspend(census: Gc<Census>) {
    let _on_stack = census.witness();
    let itself = Gc::new((Mutable::new(Coroutine::current()), census.witness()));
    let _borrowed = itself.0.borrow_mut();
    Coroutine::suspend().unwrap();
    unreachable!("it is never resumed");
}

#[test]
fn a_dead_coroutine_is_unwound_without_running_on() {
    let census = Census::default();
    let suspended = || {
        let coroutine = Coroutine::new(Gc::new(census.clone()), hold_and_suspend);
        coroutine.resume().unwrap();
        Root::new(coroutine)
    };
    in_heap(|heap| {
        let old = out_of_sight(suspended);
        heap.collect();
        drop((old, out_of_sight(suspended)));
        heap.collect_young();
        assert_eq!(census.alive(), 2);
        heap.collect();
        assert_eq!(census.alive(), 0);

        let abandoned = suspended();
        abandoned.get().abandon();
        assert_eq!((abandoned.get().status(), census.alive()), (Finished, 1));
        suspended()
    });
    assert_eq!(census.alive(), 0);
}

#[test]
fn unwinding_can_be_skipped_until_it_is_required() {
    #![allow(unsafe_code)]
    fn require_and_hold(census: Gc<Census>) {
        Coroutine::require_unwinding();
        hold_and_suspend(census);
    }
    in_heap(|_| {
        for (body, leaked) in [(hold_and_suspend as fn(_), 1), (require_and_hold, 0)] {
            let census = Census::default();
            let coroutine = Coroutine::new(Gc::new(census.clone()), body);
            // SAFETY: a witness may be leaked.
            unsafe { coroutine.skip_unwinding() };
            coroutine.resume().unwrap();
            coroutine.abandon();
            // The other witness is in the heap, and waits for a collection.
            assert_eq!((coroutine.status(), census.alive()), (Finished, leaked + 1));
        }
    });
}

#[test]
fn a_panic_passes_to_the_resumer() {
    in_heap(|heap| {
        let coroutine = Coroutine::new(Gc::new(()), |_| panic!("in the coroutine"));
        assert!(catch_unwind(AssertUnwindSafe(|| coroutine.resume())).is_err());
        assert_eq!((coroutine.status(), Coroutine::current()), (Finished, None));
        heap.check().unwrap();
    });
}

#[test]
fn a_hundred_thousand_are_suspended_at_once() {
    in_heap(|heap| {
        let total = Gc::new(Cell::new(0u64));
        let all = Array::from_fn((), 100_000, |_| {
            let coroutine = Coroutine::new(total, |total| {
                let mine = Gc::new(total.get());
                total.set(*mine + 1);
                Coroutine::suspend().unwrap();
                total.update(|total| total + *mine);
            });
            coroutine.resume().unwrap();
            poll(heap);
            coroutine
        });
        total.set(0);
        assert!(
            all.iter()
                .all(|coroutine| coroutine.resume() == Ok(Finished))
        );
        assert_eq!(total.get(), (0..100_000).sum());
    });
}

#[test]
fn one_suspends_from_deep_recursion() {
    fn sum(depth: u64) -> u64 {
        let mine = Gc::new(depth);
        assert!(!HeapState::current().is_stack_exhausted());
        match depth {
            0 => Coroutine::suspend().map(|()| 0).unwrap(),
            _ => black_box(sum(depth - 1)) + *mine,
        }
    }
    in_heap(|heap| {
        let total = Gc::new(Cell::new(0));
        let coroutine = Coroutine::new(total, |total| total.set(sum(200_000)));
        coroutine.resume().unwrap();
        heap.collect();
        let with_stack = heap.used_bytes();
        churn();
        coroutine.resume().unwrap();
        assert_eq!(total.get(), (0..=200_000).sum());
        heap.collect();
        assert!(with_stack > heap.used_bytes() + 200_000 * (16 + 16));
    });
}

#[linux_test]
fn abandoned_generators_do_not_pile_up() {
    in_own_process(|| {
        in_heap(|heap| {
            for _ in 0..20_000 {
                let generator = Coroutine::new(Gc::new(()), |_| Coroutine::suspend().unwrap());
                generator.resume().unwrap();
                poll(heap);
            }
        });
        assert!(process_mebibytes("VmHWM") < 40);
    });
}
