//! References from outside the heap and its stacks: handles, and address ranges that stand for cells.

use super::{Heap, Trace, Tracer};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::{Rc, Weak};

#[derive(Default)]
pub(super) struct Roots {
    /// Its address identifies the heap for as long as any handle lives.
    identity: Rc<()>,
    handles: RefCell<Vec<Weak<dyn Trace>>>,
    pub aliases: RefCell<Aliases>,
}

impl Roots {
    pub fn trace(&self, tracer: &mut Tracer) {
        self.handles.borrow_mut().retain(|handle| {
            let value = handle.upgrade();
            value.map(|value| tracer.trace_root(&*value)).is_some()
        });
    }
}

/// Keeps a value, and all that it refers to, alive from outside the heap. Clones share the value.
///
/// A handle may be kept anywhere on its thread, and may outlive its engine. The value is traced at
/// every collection, so it may change through a `Cell` or `RefCell`.
pub struct Root<T> {
    value: Rc<T>,
    heap: Rc<()>,
}

impl<T: Trace + 'static> Root<T> {
    /// Roots `value` in the running engine's heap.
    pub fn new(value: T) -> Root<T> {
        Root::new_in(Heap::current(), value)
    }

    /// Roots `value` in a heap that need not be entered.
    #[doc(hidden)]
    pub fn new_in(heap: &Heap, value: T) -> Root<T> {
        let value = Rc::new(value);
        let mut handles = heap.roots.handles.borrow_mut();
        if handles.len() == handles.capacity() {
            handles.retain(|handle| handle.strong_count() > 0);
            let live = handles.len();
            handles.reserve(live);
        }
        handles.push(Rc::<T>::downgrade(&value));
        let heap = heap.roots.identity.clone();
        Root { value, heap }
    }
}

impl<T> Root<T> {
    /// The value, if the engine that it belongs to is the one that is running.
    #[inline]
    pub fn try_get(&self) -> Option<&T> {
        let heap = Heap::try_current()?;
        Rc::ptr_eq(&heap.roots.identity, &self.heap).then_some(&*self.value)
    }

    /// The value.
    ///
    /// # Panics
    /// Unless the engine that it belongs to is the one that is running.
    #[inline]
    pub fn get(&self) -> &T {
        self.try_get()
            .expect("a handle was used outside its own engine")
    }
}

impl<T> Clone for Root<T> {
    fn clone(&self) -> Self {
        Root {
            value: self.value.clone(),
            heap: self.heap.clone(),
        }
    }
}

#[derive(Default)]
pub(super) struct Aliases {
    /// From the start of each range to its end and its cell.
    ranges: BTreeMap<usize, (usize, usize)>,
    /// The starts of those added since the last collection.
    young: Vec<usize>,
    /// Covers every range.
    bounds: Range<usize>,
}

impl Aliases {
    pub fn add(&mut self, range: Range<usize>, cell: usize) {
        if self.ranges.is_empty() {
            self.bounds = range.clone();
        }
        self.bounds = self.bounds.start.min(range.start)..self.bounds.end.max(range.end);
        self.ranges.insert(range.start, (range.end, cell));
        self.young.push(range.start);
    }

    #[inline]
    pub fn cell_for(&self, word: usize) -> Option<usize> {
        if !self.bounds.contains(&word) {
            return None;
        }
        let (_, &(end, cell)) = self.ranges.range(..=word).next_back()?;
        (word < end).then_some(cell)
    }

    pub fn retain(&mut self, major: bool, is_live: impl Fn(usize) -> bool) {
        if major {
            self.ranges.retain(|_, &mut (_, cell)| is_live(cell));
        }
        for start in self.young.drain(..) {
            if self
                .ranges
                .get(&start)
                .is_some_and(|&(_, cell)| !is_live(cell))
            {
                self.ranges.remove(&start);
            }
        }
    }
}
