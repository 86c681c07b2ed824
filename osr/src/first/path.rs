//! One way through the code that has been compiled so far, and where its values are.

use super::knowledge::Knowledge;
use super::words::{Region, Word};
use crate::backend::Condition;
use perigord_backend::direct::{Condition as _, Fragment, Register, Registers};
use perigord_pe::plan::{MOST_SLOTS, SlotSet, StepIndex, slots_in};

/// Where a path is once its method has returned. Its first slots then hold the results.
pub(super) const RETURNED: StepIndex = StepIndex::MAX;

/// What a path learns if the last comparison, which was with a constant, has found the two equal.
#[derive(Clone, Copy)]
pub(super) struct Equality {
    pub word: Word,
    pub constant: Word,
    /// Holds just if they are equal.
    pub condition: Condition,
}

pub(super) struct Path {
    /// Its next step, while it waits.
    pub at: StepIndex,
    /// Where its code goes on, while it waits.
    pub fragment: Fragment,
    /// Whether it has seldom or never been taken.
    pub is_rare: bool,
    /// The condition of the last comparison, if a live word may be [`Word::Pending`].
    pub comparison: Option<Condition>,
    pub equality: Option<Equality>,
    pub knowledge: Knowledge,
    /// The words of the waiting callers that may yet move.
    pub carried: Vec<Word>,
    /// The values of the innermost method. Those that are not live hold anything.
    pub slots: [Word; MOST_SLOTS],
}

impl Path {
    pub fn new() -> Box<Path> {
        Box::new(Path {
            at: 0,
            fragment: Fragment::FIRST,
            is_rare: false,
            comparison: None,
            equality: None,
            knowledge: Knowledge::NONE,
            carried: Vec::new(),
            slots: [Word::ZERO; _],
        })
    }

    /// Becomes a copy of what is live in `other`.
    pub fn copy_from(&mut self, other: &Path, live: SlotSet) {
        (self.is_rare, self.comparison) = (other.is_rare, other.comparison);
        self.equality = other.equality;
        self.knowledge.clone_from(&other.knowledge);
        self.carried.clone_from(&other.carried);
        for slot in slots_in(live) {
            self.slots[slot] = other.slots[slot];
        }
    }

    /// The live words.
    #[inline(always)]
    pub fn words(&self, live: SlotSet) -> impl Iterator<Item = Word> {
        let slots = slots_in(live).map(|slot| self.slots[slot]);
        slots.chain(self.carried.iter().copied())
    }

    #[inline(always)]
    pub fn update(&mut self, live: SlotSet, mut change: impl FnMut(&mut Word)) {
        for slot in slots_in(live) {
            change(&mut self.slots[slot]);
        }
        self.carried.iter_mut().for_each(change);
    }

    /// The positions of the live words, for [`Path::word`].
    pub fn positions(&self, live: SlotSet) -> impl Iterator<Item = usize> + use<> {
        slots_in(live).chain(MOST_SLOTS..MOST_SLOTS + self.carried.len())
    }

    /// A slot, or beyond those a carried word.
    #[inline(always)]
    pub fn word(&self, position: usize) -> Word {
        match self.slots.get(position) {
            Some(&word) => word,
            None => self.carried[position - MOST_SLOTS],
        }
    }

    #[inline(always)]
    pub fn set_word(&mut self, position: usize, word: Word) {
        match self.slots.get_mut(position) {
            Some(slot) => *slot = word,
            None => self.carried[position - MOST_SLOTS] = word,
        }
    }

    #[inline]
    pub fn replace(&mut self, live: SlotSet, old: Word, new: Word) {
        self.update(live, |word| {
            if *word == old {
                *word = new;
            }
        });
    }

    #[inline]
    pub fn used_registers(&self, live: SlotSet) -> Registers {
        self.words(live).fold(0, |set, word| set | word.registers())
    }

    /// The condition under which `Word::Pending(outcome)` is 1.
    pub fn condition(&self, outcome: u64) -> Condition {
        let compared = self
            .comparison
            .expect("the comparison has not been settled");
        if outcome == 1 {
            compared
        } else {
            compared.inverted()
        }
    }

    /// Takes in that `condition` holds.
    pub fn assume(&mut self, live: SlotSet, condition: Condition) {
        if let Some(compared) = self.comparison.take() {
            self.update(live, |word| {
                if let Word::Pending(outcome) = *word {
                    *word = Word::Number(outcome ^ u64::from(compared != condition));
                }
            });
        }
        if let Some(equality) = self.equality.take()
            && equality.condition == condition
        {
            self.learn(live, equality.word, equality.constant);
        }
    }

    /// Takes in that `word` is `constant`, and so is every copy of it.
    pub fn learn(&mut self, live: SlotSet, word: Word, constant: Word) {
        let place = match word {
            Word::Register(register) => self.knowledge.mirrored_by(register as Register),
            Word::Memory(place) if place.region() != Region::Spills => Some(place),
            _ => None,
        };
        let in_memory = place.map_or(word, Word::Memory);
        self.update(live, |other| {
            if *other == word || *other == in_memory {
                *other = constant;
            }
        });
        if let (Some(place), Word::Number(bits)) = (place, constant) {
            self.knowledge.set_constant(place, Some(bits));
        }
    }
}
