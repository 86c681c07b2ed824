//! `#[explode]` loops: unrolled for as long as their own test is constant.

use super::loops::Loop;
use super::words::Word;
use super::{Bailout, Evaluator, Path, Result, mix};
use crate::graph::{Block, Value};
use hashbrown::HashSet;
use perigord::lifted::Method;

/// An exploded loop whose own test was open this often goes on as a real loop.
const MAX_OPEN_TESTS: u32 = 2;

/// A loop never ends if so many of its rounds start with the same constants as an earlier one. It is
/// not just one, since what counts the rounds may lie in a virtual object.
const MAX_REPEATS: u32 = 64;

/// A variable that has stopped being a constant.
struct Lost {
    value: Value,
    /// Where the round started in which that happened.
    first: Block,
    /// How many assignments there had been by its end.
    assignments: usize,
}

impl Evaluator<'_> {
    /// Unrolls the loop whose head `entries` are at, and adds the paths that leave it to `exits`. Gives
    /// those that are back at the head if it has to go on as a real loop.
    pub(super) fn unroll(
        &mut self,
        this: Loop,
        method: &'static Method,
        mut entries: Vec<Path>,
        exits: &mut Vec<Path>,
    ) -> Result<Vec<Path>> {
        let (cached, head, first) = (this.cached, this.head, exits.len());
        let segment = &cached.segments[head as usize];
        let (mut open_tests, mut rounds, mut repeats) = (0, 0, 0);
        let (mut states, mut lost, mut previous) = (HashSet::new(), None, None);
        while open_tests < MAX_OPEN_TESTS && !entries.is_empty() {
            let entry = self.merge(entries, this.live);
            lost =
                lost.or_else(|| Self::find_lost(this, &entry, previous?, self.assignments.len()));
            previous = Some((Self::constant_variables(this, &entry), entry.block));
            rounds += 1;
            // Nearly every loop has ended by then, and is spared the set.
            if rounds > MAX_REPEATS && !states.insert(Self::digest(this, &entry)) {
                repeats += 1;
                if repeats == MAX_REPEATS {
                    return Err(self.endless(method, lost));
                }
            }
            let before = exits.len();
            self.segments(cached, entry, head, exits)?;
            open_tests += u32::from(!segment.calls && exits.len() > before + 1);
            self.region(cached, exits, before, head + 1..=this.end)?;
            entries = exits.extract_if(first.., |path| path.at == head).collect();
        }
        Ok(entries)
    }

    /// A bit for each of the first live values that is a constant.
    fn constant_variables(this: Loop, path: &Path) -> u64 {
        let is_constant = |slot| matches!(path.env[slot as usize], Word::Constant(..));
        let bits = (0..u64::BITS).zip(this.live);
        bits.fold(0, |set, (bit, &slot)| {
            set | u64::from(is_constant(slot)) << bit
        })
    }

    fn find_lost(
        this: Loop,
        path: &Path,
        (were, first): (u64, Block),
        assignments: usize,
    ) -> Option<Lost> {
        let lost = were & !Self::constant_variables(this, path);
        let slot = this
            .live
            .get(lost.trailing_zeros() as usize)
            .filter(|_| lost != 0)?;
        match path.env[*slot as usize] {
            Word::Value(value) => Some(Lost {
                value,
                first,
                assignments,
            }),
            _ => None,
        }
    }

    fn digest(this: Loop, path: &Path) -> u64 {
        (this.live.iter()).fold(0, |digest, &slot| match path.env[slot as usize] {
            Word::Constant(bits, _) => mix(digest, bits),
            Word::Address(_, offset) => mix(digest, offset as u64),
            Word::Value(_) => mix(digest, u64::MAX),
        })
    }

    fn endless(&self, method: &'static Method, lost: Option<Lost>) -> Bailout {
        let cause = match lost {
            Some(lost) => {
                let blame = self.blame(lost.value, lost.first, lost.assignments);
                format!("a variable of it is no longer constant: {blame}")
            }
            None => "its variables take the same values again and again".into(),
        };
        Bailout::Endless { method, cause }
    }
}
