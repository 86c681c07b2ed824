//! Merging paths: agreeing on one place for each live word, and moving the words there.

use super::Compiler;
use super::path::Path;
use super::registers::UsedSpills;
use super::walk::Group;
use super::words::{CONVENTION, GENERAL, Region, Word};
use perigord_backend::direct::{Assembler, Register, Registers};
use perigord_pe::plan::{SlotSet, slots_in};
use smallvec::SmallVec;

/// How many paths may go through the same steps side by side. Each emits its own code for them.
const MOST_APART: usize = 4;

/// Where words are to go, each with its position in a path.
pub(super) type Targets = SmallVec<[(usize, Word); 8]>;

/// Whether merging the two would lose no constant that the code ahead could use.
fn are_alike(first: &Path, second: &Path, live: SlotSet) -> bool {
    first.knowledge.signal() == second.knowledge.signal()
        && slots_in(live).all(|slot| match (first.slots[slot], second.slots[slot]) {
            (Word::Pending(_), _) | (_, Word::Pending(_)) => false,
            (first, second) => first == second || !first.is_static() && !second.is_static(),
        })
}

/// Whether `word` can be read from `target` on `path` without moving anything.
fn is_also_at(path: &Path, word: Word, target: Word) -> bool {
    match (word, target) {
        _ if word == target => true,
        (Word::Number(bits), Word::Memory(place)) => path.knowledge.constant(place) == Some(bits),
        (Word::Register(it), Word::Memory(place)) => {
            path.knowledge.mirrored_by(it as Register) == Some(place)
        }
        _ => false,
    }
}

/// The registers and the spill slots that merged words have been given.
#[derive(Default)]
pub(super) struct Taken {
    registers: Registers,
    spills: UsedSpills,
}

impl Taken {
    pub fn add(&mut self, word: Word) {
        self.registers |= word.registers();
        self.spills.add(word);
    }

    /// Takes the register that `word` is in, if that is still to be had.
    pub fn try_keep(&mut self, word: Word) -> bool {
        let is_free = word.registers() & !self.registers != 0;
        self.registers |= word.registers();
        is_free
    }
}

impl Compiler<'_> {
    /// Merges paths that have come to the same step: `all` of them, or else those that are alike.
    pub(super) fn thin_out(&mut self, mut arrived: Group, live: SlotSet, all: bool) -> Group {
        let mut apart = Group::new();
        while !all
            && apart.len() < MOST_APART
            && let Some(first) = arrived.pop()
        {
            let mut alike = Group::new();
            for index in (0..arrived.len()).rev() {
                if are_alike(&first, &arrived[index], live) {
                    alike.push(arrived.swap_remove(index));
                }
            }
            alike.push(first);
            apart.push(self.merge(alike, live));
        }
        if !arrived.is_empty() {
            apart.push(self.merge(arrived, live));
        }
        apart
    }

    fn merge(&mut self, mut paths: Group, live: SlotSet) -> Box<Path> {
        // The others move their words to where the leader has its own.
        let leader = paths.iter().rposition(|path| !path.is_rare).unwrap_or(0);
        paths.swap(0, leader);
        if paths.len() == 1 {
            return paths.remove(0);
        }
        self.live = live;
        let all_owe = (paths.iter()).fold(u64::MAX, |all, it| all & it.knowledge.owed_zeros);
        for path in &mut paths {
            if path.comparison.is_some() || path.knowledge.owed_zeros != all_owe {
                self.on_path(path, |this| {
                    this.settle_comparison();
                    this.pay_zeros(!all_owe);
                });
            }
        }
        let (shared, moved) = self.choose_targets(&paths);
        let merged = self.code.fragment();
        // What an address is written through is not followed, so it must not be zeroed later.
        let is_address = |path: &Path, position| matches!(path.word(position), Word::Address(_));
        let exposes = (paths.iter()).any(|path| moved.iter().any(|it| is_address(path, it.0)));
        for path in paths.iter_mut().rev() {
            self.on_path(path, |this| {
                this.pay_zeros(if exposes { u64::MAX } else { 0 });
                this.move_to(&moved);
                this.code.jump(merged);
            });
        }
        let mut leader = paths.swap_remove(0);
        for path in paths {
            leader.knowledge.intersect(&path.knowledge);
            self.spare.push(path);
        }
        for &(position, word) in shared.iter().chain(&moved) {
            leader.set_word(position, word);
        }
        (leader.fragment, leader.equality) = (merged, None);
        if leader.is_rare {
            self.code.resume_rarely(merged);
        }
        leader
    }

    /// Emits code for a path that is not the current one.
    fn on_path(&mut self, path: &mut Box<Path>, emit: impl FnOnce(&mut Self)) {
        std::mem::swap(&mut self.path, path);
        self.code.resume(self.path.fragment);
        emit(self);
        self.path.fragment = self.code.current();
        std::mem::swap(&mut self.path, path);
    }

    /// For the words that differ: where all paths have some already, and where the rest are to go.
    fn choose_targets(&mut self, paths: &[Box<Path>]) -> (Targets, Targets) {
        let (mut shared, mut moved, mut taken) = (Targets::new(), Targets::new(), Taken::default());
        for position in paths[0].positions(self.live) {
            let own = paths[0].word(position);
            let mut words = paths.iter().map(|path| path.word(position));
            if words.clone().all(|word| word == own) {
                taken.add(own);
                continue;
            }
            let in_memory = words
                .find(|it| matches!(it, Word::Memory(place) if place.region() != Region::Spills));
            let suits = |&target: &Word| {
                paths
                    .iter()
                    .all(|it| is_also_at(it, it.word(position), target))
            };
            match in_memory.filter(suits) {
                Some(target) => shared.push((position, target)),
                None => moved.push((position, own)),
            }
        }
        self.place_targets(&mut moved, taken);
        (shared, moved)
    }

    /// Gives each target a place of its own that is not `taken`: its register, if it has one.
    pub(super) fn place_targets(&mut self, targets: &mut Targets, mut taken: Taken) {
        for (_, word) in targets.iter_mut() {
            if !taken.try_keep(*word) {
                *word = Word::ZERO;
            }
        }
        for (_, word) in targets.iter_mut().filter(|it| it.1 == Word::ZERO) {
            *word = match GENERAL & self.allocatable & !taken.registers {
                0 => Word::Memory(self.take_spill(&mut taken.spills)),
                free => Word::in_register(free.trailing_zeros() as Register),
            };
            taken.add(*word);
        }
    }

    /// Copies the current path's words to their targets, all at once. The comparison must be settled.
    pub(super) fn move_to(&mut self, targets: &[(usize, Word)]) {
        let mut moves = SmallVec::<[(Word, Word); 8]>::new();
        for &(position, to) in targets {
            let from = self.path.word(position);
            if from != to && moves.iter().all(|&(other, _)| other != to) {
                moves.push((to, from));
            }
        }
        while let Some(&(blocked, _)) = moves.first() {
            let is_read = |to: Word| moves.iter().any(|&(_, from)| from == to);
            let Some(index) = moves.iter().position(|&(to, _)| !is_read(to)) else {
                self.read(CONVENTION.spare, blocked);
                for (_, from) in moves.iter_mut().filter(|it| it.1 == blocked) {
                    *from = Word::in_register(CONVENTION.spare);
                }
                continue;
            };
            match moves.swap_remove(index) {
                (Word::Register(register), from) => {
                    self.read(register as Register, from);
                    self.path.knowledge.forget_registers(1 << register);
                }
                (Word::Memory(place), from) => self.write(place, from),
                (to, _) => unreachable!("nothing can be moved to {to:?}"),
            }
        }
    }
}
