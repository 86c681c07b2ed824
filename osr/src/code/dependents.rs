//! Finding the code that has folded a cell.
//!
//! Code folds several cells of each node, and a function's nodes lie close together. So the index
//! has one entry for each stretch of memory, and each code's own sorted list has the exact cells.

use super::Code;
use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

/// A larger stretch makes fewer entries, and more candidates to check at each change of a cell.
const STRETCH_BYTES: usize = 1024;

type CodeKey = *const Code;

#[derive(Default)]
pub(super) struct Dependents(HashMap<usize, Codes>);

/// Nearly every stretch has a few, and some have thousands.
enum Codes {
    Few(SmallVec<[CodeKey; 2]>),
    Many(Box<HashSet<CodeKey>>),
}

impl Codes {
    const FEW: usize = 16;

    fn insert(&mut self, code: CodeKey) {
        match self {
            Codes::Few(few) if few.len() < Self::FEW => few.push(code),
            Codes::Few(few) => {
                *self = Codes::Many(Box::new(few.iter().copied().chain([code]).collect()))
            }
            Codes::Many(many) => _ = many.insert(code),
        }
    }

    /// Returns whether none is left.
    fn remove(&mut self, code: CodeKey) -> bool {
        match self {
            Codes::Few(few) => {
                few.retain(|other| *other != code);
                few.is_empty()
            }
            Codes::Many(many) => {
                many.remove(&code);
                many.is_empty()
            }
        }
    }
}

/// Each stretch that one of these sorted addresses lies in, once.
fn stretches(cells: &[usize]) -> impl Iterator<Item = usize> {
    let together = cells.chunk_by(|first, second| first / STRETCH_BYTES == second / STRETCH_BYTES);
    together.map(|cells| cells[0] / STRETCH_BYTES)
}

impl Dependents {
    /// `cells` is sorted.
    pub(super) fn add(&mut self, code: CodeKey, cells: &[usize]) {
        for stretch in stretches(cells) {
            let none = || Codes::Few(SmallVec::new());
            self.0.entry(stretch).or_insert_with(none).insert(code);
        }
    }

    pub(super) fn remove(&mut self, code: CodeKey, cells: &[usize]) {
        for stretch in stretches(cells) {
            if let Entry::Occupied(mut entry) = self.0.entry(stretch)
                && entry.get_mut().remove(code)
            {
                entry.remove();
            }
        }
    }

    /// Whether any code has folded a cell near `address`.
    pub(super) fn has_candidates(&self, address: usize) -> bool {
        self.0.contains_key(&(address / STRETCH_BYTES))
    }

    /// The code that has folded a cell near `address`.
    pub(super) fn candidates(&self, address: usize) -> impl Iterator<Item = CodeKey> {
        let (few, many) = match self.0.get(&(address / STRETCH_BYTES)) {
            Some(Codes::Few(few)) => (&few[..], None),
            Some(Codes::Many(many)) => (&[][..], Some(many.iter())),
            None => (&[][..], None),
        };
        few.iter().chain(many.into_iter().flatten()).copied()
    }
}
