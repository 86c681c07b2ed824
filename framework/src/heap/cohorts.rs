//! A list of cells that need attention when they die, kept so that a minor collection looks only at
//! the new ones, and so that any collection can go through them in several pauses.

use super::effort::Effort;
use std::collections::VecDeque;

/// Dealing with a dead member, as by running its destructor, counts as so many units of work.
const DEATH_UNITS: usize = 16;

#[derive(Default)]
pub(crate) struct Cohorts {
    /// These have survived a collection.
    old: Vec<usize>,
    /// The collection in progress has yet to look at the marks of these. They are oldest first.
    doubtful: VecDeque<usize>,
    young: Vec<usize>,
}

impl Cohorts {
    #[inline]
    pub fn push(&mut self, cell: usize) {
        self.young.push(cell);
    }

    /// Call this when marking ends. Members that come later are left for the next collection.
    pub(super) fn doubt(&mut self, major: bool) {
        if major {
            self.old.extend(self.doubtful.drain(..));
            self.doubtful = std::mem::take(&mut self.old).into();
        }
        self.doubtful.extend(self.young.drain(..));
    }

    pub(super) fn has_doubts(&self) -> bool {
        !self.doubtful.is_empty()
    }

    /// Takes out the next doubtful member that is not to be kept, unless the effort is spent first.
    pub(super) fn next_dead(
        &mut self,
        effort: &mut Effort,
        is_kept: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        while !effort.is_spent() {
            let cell = self.doubtful.pop_front()?;
            if !is_kept(cell) {
                effort.spend(DEATH_UNITS);
                return Some(cell);
            }
            effort.spend(1);
            self.old.push(cell);
        }
        None
    }
}
