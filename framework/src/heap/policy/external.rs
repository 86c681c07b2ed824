//! Memory outside the heap that counts towards its collections and its limit.

use crate::heap::state::HeapState;
use std::cell::Cell;
use std::rc::Rc;

/// Memory outside the heap that a value owns, such as a big integer's digits or a buffer. Keep this
/// in that value: until it is dropped, the bytes count towards collections and the heap limit.
#[derive(Debug)]
pub struct ExternalBytes {
    bytes: Cell<usize>,
    total: Rc<Cell<usize>>,
}

impl ExternalBytes {
    /// Counts `bytes` against the running engine's heap.
    pub fn new(bytes: usize) -> ExternalBytes {
        let total = HeapState::current().policy.external_bytes.clone();
        let external = ExternalBytes {
            bytes: Cell::new(0),
            total,
        };
        external.set(bytes);
        external
    }

    /// Changes the count.
    #[inline]
    pub fn set(&self, bytes: usize) {
        let before = self.bytes.replace(bytes);
        self.total.update(|total| total - before + bytes);
        if bytes > before
            && let Some(heap) = HeapState::try_current()
        {
            heap.spend(bytes - before);
        }
    }
}

impl Drop for ExternalBytes {
    fn drop(&mut self) {
        self.set(0);
    }
}
