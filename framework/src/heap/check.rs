//! The heap checker, which stress mode runs as it goes.
//!
//! When marking ends, every reference in a marked cell leads to a marked cell. One that does not was
//! stored without a barrier, or was hidden from an earlier collection.
#![allow(unsafe_code)]

use super::record::TypeRecord;
use super::tracer::{Purpose, Worklists};
use super::{HeapState, Tracer};

/// A live value refers to a cell that the collector has freed.
#[derive(Debug, thiserror::Error)]
#[error(
    "a `{holder}` at {holder_address:#x} refers to the freed cell at {target_address:#x}: a write \
     barrier is missing, or the reference was kept where the collector does not look"
)]
#[non_exhaustive]
pub struct HeapFault {
    /// The type of the value that holds the reference.
    pub holder: &'static str,
    /// The address of that value.
    pub holder_address: usize,
    /// The reference.
    pub target_address: usize,
}

impl HeapState {
    pub fn check(&self) -> Result<(), HeapFault> {
        self.collect_young();
        self.check_old_bytes();
        self.check_references()
    }

    pub(super) fn check_references(&self) -> Result<(), HeapFault> {
        let mut tracer = Tracer::new(self, Purpose::Check, Worklists::default());
        let space = self.space.borrow();
        for cell in self.marked_cells() {
            assert_eq!(
                space.cell_containing(cell),
                Some(cell),
                "a mark is on no value"
            );
            // SAFETY: a marked cell is allocated.
            let record = unsafe {
                tracer.trace_cell(cell);
                TypeRecord::of(cell)
            };
            if let Some(&target_address) = tracer.queue.first() {
                return Err(HeapFault {
                    holder: (record.name)(),
                    holder_address: cell,
                    target_address,
                });
            }
        }
        Ok(())
    }

    /// Call this once all blocks have been sorted.
    pub(super) fn check_old_bytes(&self) {
        let space = self.space.borrow();
        let size_of_cell = |cell| space.block_at(cell).map_or(0, |block| block.cell_bytes);
        let marked_bytes: usize = self.marked_cells().map(size_of_cell).sum();
        assert_eq!(
            marked_bytes, space.old_bytes,
            "the count of old bytes is off"
        );
    }
}
