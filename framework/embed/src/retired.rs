//! The host's values inside the guest's heap.
//!
//! Invariant: the collector drops no value of the host's, whose `Drop` could panic or call the guest
//! in the middle of a collection. It retires them, and they are dropped where the host's code may run.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

/// The host's values that the guest no longer refers to.
#[derive(Clone, Default)]
pub(crate) struct Retired(Rc<RefCell<Vec<Rc<dyn Any>>>>);

impl Retired {
    #[inline(always)]
    pub fn drop_all(&self) {
        if !self.0.borrow().is_empty() {
            self.drop_some();
        }
    }

    #[cold]
    #[inline(never)]
    fn drop_some(&self) {
        drop(self.0.take());
    }

    /// What a cell holds so that `value` is retired when the cell dies.
    #[inline]
    pub fn keep(&self, value: Rc<dyn Any>) -> Kept {
        Kept {
            value,
            retired: self.clone(),
        }
    }
}

/// A value of the host's, inside a cell.
pub(crate) struct Kept {
    pub value: Rc<dyn Any>,
    retired: Retired,
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.retired.0.borrow_mut().push(self.value.clone());
    }
}
