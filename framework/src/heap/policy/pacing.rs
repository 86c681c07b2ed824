//! How long a pause is, and when a collection that needs more of them gets the next.
//!
//! A collection has an *allowance*: how much the program may allocate while it marks. After each
//! pause, what is left of that is shared out over the work that is left. If the work is more than
//! was expected, the pauses come ever closer together, down to one at every poll, and do not get longer.

use crate::heap::alarm::Alarm;
use crate::heap::collect::{Collection, Findings};
use crate::heap::effort::{Effort, UNIT_BYTES};
use crate::heap::state::HeapState;
use std::time::Duration;

/// How long a pause works. A collection that takes less needs only one, and so costs nothing extra.
const PAUSE: Duration = Duration::from_millis(5);

/// A pause does this much however long it takes, so that a small heap is collected at once even on a
/// busy machine. If every cell misses the cache, it takes about as long as [`PAUSE`].
const LEAST_UNITS: usize = 48 * 1024;

/// The work of the smallest step that a program can ask for: some tens of microseconds.
const STEP_UNITS: usize = 2048;

/// A step does a unit of work for every so many bytes that it stands for.
const STEP_BYTES_PER_UNIT: usize = 2;

/// A step also does a unit for every so many bytes that the program owes, so that marking stays four
/// times as fast as allocation when the collector is stopped and steps are all that it gets.
const OWED_BYTES_PER_UNIT: usize = UNIT_BYTES / 4;

/// A major collection begins after one young step for every so many bytes in use, so that its cost is
/// small beside theirs. It waits for at least [`FEWEST_YOUNG_STEPS`].
const BYTES_PER_YOUNG_STEP: usize = 16 * 1024;
const FEWEST_YOUNG_STEPS: usize = 256;

/// A young step with less than this to collect is not worth its fixed cost of about a microsecond.
const SMALLEST_YOUNG_STEP: usize = 8 * 1024;

/// The most that is allocated between two pauses while marking, and what is while sweeping.
const LONGEST_INTERVAL: usize = 2 << 20;
const SWEEPING_INTERVAL: usize = 512 * 1024;

/// The allocator counts whole runs, so a shorter interval means a pause at the next poll.
const SHORTEST_INTERVAL: usize = 2048;

/// At least so many more pauses are always reckoned with.
const FEWEST_PAUSES_LEFT: usize = 8;

/// In stress mode, a collection that is divided takes about so many pauses to mark what it expects.
const STRESS_PAUSES: usize = 4;

pub(in crate::heap) struct Pace {
    /// What is left of the allowance.
    allowance: usize,
    /// The units of marking that are still expected.
    expected: usize,
    /// Large cells can overrun the allowance. With more than this in use, every poll pauses.
    urgent_bytes: usize,
    /// With more than this in use, the collection is finished at once. Set when it becomes urgent.
    intolerable_bytes: Option<usize>,
}

impl HeapState {
    pub(in crate::heap) fn first_pace(&self, major: bool) -> Pace {
        let (policy, used) = (&self.policy, self.used_bytes());
        let (traced, allowance) = match major {
            true => (used, policy.growth.get() / 4),
            false => (self.young_bytes(), policy.wanted_nursery.get() / 4),
        };
        Pace {
            allowance,
            expected: traced / UNIT_BYTES,
            urgent_bytes: used.max(policy.ceiling.get()) + policy.growth.get() / 2,
            intolerable_bytes: None,
        }
    }

    /// What the pause may do that a poll is about to make.
    pub(super) fn next_effort(&self) -> Effort {
        let (collection, used) = (self.collection.borrow(), self.used_bytes());
        let most_bytes = collection.as_ref().and_then(|it| it.pace.intolerable_bytes);
        if most_bytes.is_some_and(|most| used > most) || self.is_overfull() {
            Effort::UNLIMITED
        } else if !self.is_stressed() {
            Effort::timed(LEAST_UNITS, PAUSE)
        } else if let Some(major) = self.stress_schedule().divides {
            let traced = if major { used } else { self.young_bytes() };
            let pauses = collection.as_ref().map_or(0, |it| it.findings.pauses);
            // The work grows, since the program may dirty cards faster than this traces them.
            Effort::of((1 + traced / UNIT_BYTES / STRESS_PAUSES) << (pauses / 2).min(32))
        } else {
            Effort::UNLIMITED
        }
    }

    /// Whether the last pause has asked for another at the next poll.
    pub(in crate::heap) fn pauses_at_every_poll(&self) -> bool {
        self.policy.budget.get() == 0
    }

    /// Sets the budget after a pause that did `done` units in `time`, and left the collection unfinished.
    pub(in crate::heap) fn plan_next_pause(
        &self,
        collection: &mut Collection,
        done: usize,
        time: Duration,
    ) {
        let (policy, used, backlog) = (&self.policy, self.used_bytes(), collection.backlog());
        let (pace, spent) = (&mut collection.pace, policy.spent.take());
        self.plan_forced_pause(time);
        if self.is_stressed() {
            return policy.budget.update(|budget| budget.clamp(1, 1024));
        }
        if collection.findings.pauses > 1 {
            // One large cell must not use up the allowance, and so stop the program for long.
            pace.allowance = pace.allowance.saturating_sub(spent.min(LONGEST_INTERVAL));
        }
        pace.expected = pace.expected.saturating_sub(done);
        let interval = match backlog {
            _ if used > pace.urgent_bytes => {
                (pace.intolerable_bytes).get_or_insert(used + policy.growth.get());
                0
            }
            Some(backlog) => {
                let pauses_left = pace.expected.max(2 * backlog) / done.max(LEAST_UNITS);
                (pace.allowance / pauses_left.max(FEWEST_PAUSES_LEFT)).min(LONGEST_INTERVAL)
            }
            None => SWEEPING_INTERVAL,
        };
        let is_prompt = interval < SHORTEST_INTERVAL;
        policy.budget.set(if is_prompt { 0 } else { interval });
        if is_prompt && self.is_running() {
            self.request_poll();
        }
    }

    pub fn step(&self, bytes: usize) -> bool {
        let policy = &self.policy;
        policy.spent.update(|spent| spent.saturating_add(bytes));
        let is_spent = policy.spent.get() >= policy.budget.get();
        let units = (bytes / STEP_BYTES_PER_UNIT).max(STEP_UNITS);
        (is_spent || self.collection_in_progress().is_some()) && self.advance_by(units)
    }

    pub fn advance(&self) -> bool {
        self.advance_by(STEP_UNITS)
    }

    /// Works on a major collection, and returns whether that has ended.
    fn advance_by(&self, units: usize) -> bool {
        let (spent, budget) = (self.policy.spent.get(), self.policy.budget.get());
        let owed = match self.collection_in_progress() {
            Some(_) => spent,
            None => spent.saturating_sub(budget),
        };
        let units = units.max(owed / OWED_BYTES_PER_UNIT);
        self.stop_program(Effort::of(units), |pause| {
            if self.collection_in_progress() != Some(true) {
                if !self.continue_collection(pause) {
                    return false;
                }
                self.begin_collection(true);
            }
            self.continue_collection(pause)
        })
    }

    pub fn advance_young(&self) -> bool {
        let (policy, used) = (&self.policy, self.used_bytes());
        let is_small = used / UNIT_BYTES <= LEAST_UNITS;
        if self.collection_in_progress() == Some(true) && !is_small {
            return self.advance();
        }
        let is_watched = self.is_alarm_set(Alarm::Collection);
        let is_idle = self.collection_in_progress().is_none();
        policy.young_steps.update(|steps| steps + 1);
        let is_major_due =
            policy.young_steps.get() > (used / BYTES_PER_YOUNG_STEP).max(FEWEST_YOUNG_STEPS);
        if is_major_due && !is_small {
            return self.advance();
        }
        if is_idle && !is_major_due && !is_watched && self.young_bytes() < SMALLEST_YOUNG_STEP {
            return false;
        }
        let effort = match is_small {
            true => Effort::UNLIMITED,
            false => Effort::timed(LEAST_UNITS, PAUSE),
        };
        let majors = || self.statistics().major_collections;
        let majors_before = majors();
        self.stop_program(effort, |pause| {
            if self.continue_collection(pause) {
                self.begin_collection(is_major_due || self.is_major_due());
                self.continue_collection(pause);
            }
        });
        majors() > majors_before
    }

    /// Whether the heap is checked as this collection ends.
    pub(in crate::heap) fn is_check_due(&self, findings: &Findings) -> bool {
        self.is_stressed() && (!findings.is_exact || self.stress_schedule().checks)
    }

    /// What stress mode does in the collection that is in progress, or else in the next.
    pub(super) fn stress_schedule(&self) -> StressSchedule {
        let turn = self.policy.statistics.get().collections % STRESS_PERIOD;
        let divides = match turn {
            4 => Some(false),
            8 => Some(true),
            _ => None,
        };
        StressSchedule {
            divides,
            checks: turn == 7,
        }
    }
}

/// Stress mode repeats its schedule after so many collections.
const STRESS_PERIOD: u64 = 9;

pub(super) struct StressSchedule {
    /// Present if the collection is divided into several pauses, and true if it is a major one.
    pub divides: Option<bool>,
    /// Whether the heap is checked even if the collection is not divided.
    pub checks: bool,
}
