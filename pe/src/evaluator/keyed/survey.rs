//! Finding out where a keyed loop can go, before any of it is emitted.
//!
//! Each key gets one round in which nothing is known of the frame, and the output is rolled back.
//! Knowing more can only take edges away. If an edge is missed all the same, it leaves the loop's
//! code, which is slower and still right.

use super::KeyedLoop;
use super::nesting::{Keys, Part, Round, Rounds};
use crate::evaluator::objects::Existence;
use crate::evaluator::{Bailout, Evaluator, Path, Result, frames};
use crate::graph::Storage;
use std::rc::Rc;

/// The work after which a survey stops. The keys that it has not come to are left to other
/// compilations. With copies and repeated passes, what it has found then fits the evaluator's budget.
const SURVEY_WORK: u32 = 120_000;

/// Code that would be left for more keys than this, for lack of room, is not made. It would spend
/// longer in leaving and entering than the first tier does in running.
const MOST_KEYS_LEFT_OUT: usize = 32;

impl Evaluator<'_> {
    /// The parts of the loop that `entry` enters with the key `start`.
    pub(super) fn parts_of(
        &mut self,
        this: KeyedLoop,
        entry: &Path,
        start: u64,
    ) -> Result<Rc<[Part]>> {
        if let Some(parts) = self.keyed.parts.get(&(this.unit, start)) {
            return Ok(parts.clone());
        }
        let (mut rounds, unseen) = self.survey(this, entry, start)?;
        // What follows a running loop has often never run, and compiled, it would only deoptimise.
        if this.unit == self.root_unit {
            rounds.keep_cycles_through(start);
        }
        let reached: Keys = (rounds.0.values())
            .flat_map(|it| &it.successors)
            .copied()
            .collect();
        if reached.intersection(&unseen).count() > MOST_KEYS_LEFT_OUT {
            return Err(Bailout::Tangled);
        }
        let parts: Rc<[Part]> = rounds.nest(start).into();
        self.keyed.parts.insert((this.unit, start), parts.clone());
        Ok(parts)
    }

    /// Gives the rounds that it has had room for, and the keys that it has not.
    fn survey(&mut self, this: KeyedLoop, entry: &Path, start: u64) -> Result<(Rounds, Keys)> {
        self.builder.switch_to(entry.block);
        let (before, touched_slots) = (self.pass_start(), self.touched_slots.clone());
        let (first_work, pure_calls_folded) = (self.work, self.pure_calls_folded);
        let was_surveying = std::mem::replace(&mut self.keyed.is_surveying, true);
        let blank = self.knowing_nothing(entry.clone());
        let (mut rounds, mut pending) = (Rounds::default(), Keys::from([start]));
        // Going up from the start, it has seen all of the innermost loop before any other.
        while self.work - first_work < SURVEY_WORK
            && let Some(&key) = pending.range(start..).next().or(pending.first())
        {
            let (mut path, mut paths, work) = (blank.clone(), Vec::new(), self.work);
            path.block = self.builder.new_block(blank.block);
            self.round(this, path, Some(key), &mut paths)?;
            let successors = paths.iter().filter_map(|path| this.key_of(path));
            let round = Round {
                successors: successors.collect(),
                work: self.work - work,
            };
            let is_new = |successor: &u64| !rounds.0.contains_key(successor);
            pending.extend(round.successors.iter().copied().filter(is_new));
            pending.remove(&key);
            rounds.0.insert(key, round);
        }
        self.keyed.is_surveying = was_surveying;
        (self.touched_slots, self.pure_calls_folded) = (touched_slots, pure_calls_folded);
        self.forget_loops_since(&before);
        self.repeat_pass(before);
        Ok((rounds, pending))
    }

    /// `path` without what it knows of anything that the loop might change.
    fn knowing_nothing(&mut self, mut path: Path) -> Path {
        path.block = self.builder.new_block(path.block);
        self.builder.switch_to(path.block);
        let frame = self.activation().frame;
        for (object, existence) in path.objects.clone().iter() {
            let Existence::Virtual(content) = existence else {
                continue;
            };
            if let (Some(slots), true) = (content.slots, Some(*object) == frame) {
                for (field, stamp) in frames::variable_fields(slots, self.inlining.tags()) {
                    let unknown = self.builder.add_param(path.block, stamp);
                    let cell = self.cell(field, unknown, true);
                    path.objects.content_mut(*object).map(|it| it.put(cell));
                }
            } else if let Storage::Heap { .. } = content.storage {
                let address = self.builder.virtual_address(*object, 0);
                self.real(&mut path.objects, address);
            }
        }
        path
    }
}
