//! Finding all the values of a type.
#![allow(unsafe_code)]

use super::class::BLOCK_BYTES;
use super::{Gc, HeapState};

impl HeapState {
    pub fn for_each<T: 'static>(&self, visit: impl FnMut(Gc<T>)) {
        self.collect_young();
        // SAFETY: a marked cell is allocated, and so is all that it refers to.
        let erased = |cell| unsafe { Gc::<()>::from_address(cell) };
        let cells = self.marked_cells().map(erased);
        cells.filter_map(Gc::downcast).for_each(visit);
    }

    /// The address of each value that has survived a collection.
    pub(super) fn marked_cells(&self) -> impl Iterator<Item = usize> + use<> {
        let space = self.space.borrow();
        let marks = space.marks;
        let starts = space.leading_blocks().map(|index| space.block_start(index));
        starts
            .collect::<Vec<_>>()
            .into_iter()
            .flat_map(move |start| {
                let next = move |from| marks.next(from, start + BLOCK_BYTES);
                std::iter::successors(next(start), move |cell| next(cell + 8))
            })
    }
}
