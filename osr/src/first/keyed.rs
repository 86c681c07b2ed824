//! [Keyed loops](perigord::lifted::Inst::LoopKey): one *round* of the body for each value of the key.
//!
//! Rounds are compiled by ascending [`rank`], so all paths that jump forward to one have arrived by then,
//! and what they know of the frame carries on. The keys that the unit lists have *labels*, where
//! nothing is assumed. Those serve backward jumps, and a search finds them for a key that is no
//! constant. Any other jump leaves the loop's code, and the interpreter then lists its key.

use super::merge::Targets;
use super::path::Path;
use super::sites::{Exit, Why};
use super::walk::{Group, Walk};
use super::words::Word;
use super::{Compiler, Result};
use crate::backend::Direct;
use perigord_backend::direct::{Assembler, Fragment, Relation};
use perigord_pe::graph::Extent;
use perigord_pe::plan::{Action, Loop, State, StepIndex};
use std::collections::BTreeMap;

/// A search tries so many labels one after the other, and halves a longer list.
const MOST_TRIED: usize = 3;

struct KeyedLoop {
    /// Its [`Action::LoopKey`] and its [`Action::LoopEnd`].
    first: StepIndex,
    end: StepIndex,
    /// The slot of the key.
    key: usize,
    /// Where the words are at each label, and with the key in a register, at `search` and `leave`.
    blank: Box<Path>,
    targets: Targets,
    labels: BTreeMap<u64, Fragment>,
    /// These two are made when something jumps to them.
    search: Option<Fragment>,
    leave: Option<Fragment>,
    /// By [`rank`], the keys that have yet to be compiled, with the paths that have come to those
    /// without a label.
    pending: BTreeMap<u64, Group>,
}

/// Where a key's round stands in the code, or the key that stands there. The way back to a key comes
/// just before it and falls through, so an iteration takes one jump and not three.
fn rank(key: u64) -> u64 {
    key ^ 1
}

impl Compiler<'_> {
    /// Compiles the keyed loop whose head the current path has just passed. The paths that have left
    /// it then wait.
    pub(super) fn keyed_loop(
        &mut self,
        walk: &mut Walk,
        first: StepIndex,
        head: Loop,
    ) -> Result<()> {
        let (steps, live) = (&walk.plan.steps[first as usize..], self.live);
        let is_end = |step: &_| matches!(step, &Action::LoopEnd(head) if head + 1 == first);
        let length = steps.iter().position(|step| is_end(&step.action));
        let [key, unit, _] = steps[0].operands;
        let (start, keys) = (self.operand(walk.plan, key), self.operand(walk.plan, unit));
        let keys = Self::keys_of(keys);
        let targets = self.prepare_loop_head(head);
        let mut this = KeyedLoop {
            first,
            end: first + length.expect("a loop has an end") as StepIndex,
            key: key.into(),
            blank: self.copy_of_path(live),
            targets,
            labels: keys
                .iter()
                .map(|&key| (key, self.code.fragment()))
                .collect(),
            search: None,
            leave: None,
            pending: keys.iter().map(|&key| (rank(key), Group::new())).collect(),
        };
        if start.is_static() {
            self.path.slots[this.key] = start;
        }
        self.go_to_key(&mut this, None);
        let outer_key = self.key;
        while let Some((position, arrived)) = this.pending.pop_first() {
            let key = rank(position);
            self.live = live;
            match this.labels.get(&key) {
                Some(&label) => self.start_blank(&this, label),
                None => {
                    let path = self.thin_out(arrived, live, true).pop();
                    self.switch_to(path.expect("a path has come to it"));
                }
            }
            (self.path.slots[this.key], self.key) = (Word::Number(key), key);
            if self.path.is_rare || !self.may_do_more() {
                self.leave_keyed_loop(&mut this);
                continue;
            }
            let origin = self.originate(walk.plan.method, Extent::Round(key), None);
            let paths = self.round(walk, this.first, this.end)?;
            self.restore_origin(origin);
            for path in paths {
                self.switch_to(path);
                self.live = live;
                self.go_to_key(&mut this, Some(key));
            }
        }
        self.key = outer_key;
        self.live = live;
        if let Some(search) = this.search {
            let leave = *this.leave.get_or_insert_with(|| self.code.fragment());
            self.start_blank(&this, search);
            let labels = Vec::from_iter(this.labels.iter().map(|(&key, &label)| (key, label)));
            self.search(this.blank.slots[this.key], &labels, leave);
        }
        if let Some(leave) = this.leave {
            self.start_blank(&this, leave);
            self.mark_rare();
            let repeats = self.round(walk, this.first, this.end)?;
            assert!(repeats.is_empty(), "a keyed loop goes on without a key");
        }
        Ok(())
    }

    /// Ends the current path, or lets it wait for a later round. It comes from the round for `origin`.
    fn go_to_key(&mut self, this: &mut KeyedLoop, origin: Option<u64>) {
        let Some(key) = self.path.slots[this.key].bits() else {
            let search = *this.search.get_or_insert_with(|| self.code.fragment());
            return self.jump_to_head(&this.targets, search);
        };
        if let Some(&label) = this.labels.get(&key) {
            let mut others = this.targets.clone();
            others.retain(|&mut (position, _)| position != this.key);
            self.jump_to_head(&others, label);
        } else if origin.map(rank) < Some(rank(key)) {
            let arrived = this.pending.entry(rank(key)).or_default();
            arrived.push(self.take_path());
        } else {
            self.leave_keyed_loop(this);
        }
    }

    fn leave_keyed_loop(&mut self, this: &mut KeyedLoop) {
        let leave = *this.leave.get_or_insert_with(|| self.code.fragment());
        self.jump_to_head(&this.targets, leave);
    }

    fn start_blank(&mut self, this: &KeyedLoop, fragment: Fragment) {
        self.path.copy_from(&this.blank, self.live);
        self.code.resume(fragment);
    }

    /// Jumps to the one of `labels` that `key` has, or else to `missing`.
    fn search(&mut self, key: Word, labels: &[(u64, Fragment)], missing: Fragment) {
        let branch = |this: &mut Self, relation, bits| {
            this.lock(&[key]);
            let condition = Direct::compare(this, relation, key, Word::Number(bits));
            this.code.branch(condition)
        };
        if labels.len() > MOST_TRIED {
            let (lower, higher) = labels.split_at(labels.len() / 2);
            let halves = branch(self, Relation::Below, higher[0].0);
            for (fragment, half) in halves.into_iter().zip([higher, lower]) {
                self.code.resume(fragment);
                self.search(key, half, missing);
            }
            return;
        }
        for &(bits, label) in labels {
            let [differs, equals] = branch(self, Relation::Equal, bits);
            self.code.resume(equals);
            self.code.jump(label);
            self.code.resume(differs);
        }
        self.code.jump(missing);
    }

    /// Whether this round has a key. Leaving the loop's code counts as a native call on a rare path
    /// does, so that in the end it is compiled again with the labels that it lacks.
    pub(super) fn test_key(&mut self, key: Word, state: &'static State) -> Word {
        if !key.is_static() {
            let is_spent = self.count_down(self.options.allowance, Relation::Less);
            let record = self.record(state);
            self.exit_if(is_spent, record, Why::Exit(Exit::Outgrown));
        }
        Word::Number(key.is_static().into())
    }
}
