//! Heaps to test in, and values that report their own death.

use perigord::heap::{HeapOptions, HeapState, Mutable};
use perigord::stack::{scanned, unscanned};
use perigord::{Gc, Trace};
use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;

pub fn in_heap<R>(body: impl FnOnce(&HeapState) -> R) -> R {
    in_heap_with(HeapOptions::default(), body)
}

pub fn in_heap_with<R>(options: HeapOptions, body: impl FnOnce(&HeapState) -> R) -> R {
    let heap = HeapState::standalone(&options);
    heap.enter(|| body(&heap))
}

/// Runs `body` in a region of its own, so that no later frame shows the collector what it left there.
#[inline(never)]
#[allow(unsafe_code)]
pub fn out_of_sight<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: nothing collects between the two regions.
    unsafe { unscanned(|| scanned(body)) }
}

/// What a poll does for the heap.
pub fn poll(heap: &HeapState) {
    heap.acknowledge_poll();
    heap.collect_if_due();
    heap.run_finalizers();
}

/// Allocates and fills enough to reuse whatever small cells are free.
pub fn churn() {
    out_of_sight(|| {
        for words in (0..16).cycle().take(20_000) {
            black_box(perigord::Array::filled((), words, u64::MAX));
        }
    });
}

/// Counts the [`Witness`]es made from it that have not been dropped.
#[derive(Clone, Default, Trace)]
pub struct Census(#[trace(skip)] Rc<Cell<usize>>);

impl Census {
    pub fn witness(&self) -> Witness {
        self.0.update(|count| count + 1);
        Witness(self.clone())
    }

    pub fn node(&self, number: u64) -> Gc<Node> {
        Gc::new(Node {
            number,
            next: Mutable::new(None),
            _witness: self.witness(),
        })
    }

    pub fn alive(&self) -> usize {
        self.0.get()
    }
}

#[derive(Trace)]
pub struct Witness(Census);

impl Drop for Witness {
    fn drop(&mut self) {
        self.0.0.update(|count| count - 1);
    }
}

#[derive(Trace)]
pub struct Node {
    pub number: u64,
    next: Mutable<Option<Gc<Node>>>,
    _witness: Witness,
}

impl Node {
    pub fn next(&self) -> Option<Gc<Node>> {
        *self.next.borrow()
    }

    pub fn link(&self, next: Gc<Node>) {
        *self.next.borrow_mut() = Some(next);
    }
}

/// A size from `/proc/self/status`, in MiB.
pub fn process_mebibytes(key: &str) -> usize {
    perigord_test_support::process_status(key) >> 20
}
