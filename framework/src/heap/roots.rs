//! References from outside the heap and its stacks.

use super::{HeapState, Trace, Tracer};
use std::cell::RefCell;
use std::rc::{Rc, Weak};

#[derive(Default)]
pub(super) struct Roots {
    /// Its address identifies the heap for as long as any handle lives.
    identity: Rc<()>,
    handles: RefCell<Vec<Weak<dyn Trace>>>,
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
        Root::new_in(HeapState::current(), value)
    }

    /// Roots `value` in a heap that need not be entered.
    #[doc(hidden)]
    pub fn new_in(heap: &HeapState, value: T) -> Root<T> {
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
        let heap = HeapState::try_current()?;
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
