//! Collections forced by a timer.
//!
//! A program may spin until a weak reference is cleared or a finaliser runs, in compiled code that
//! allocates nothing. So while the heap holds either, an alarm starts a major collection now and then.

use crate::heap::alarm::Alarm;
use crate::heap::collect::Findings;
use crate::heap::state::HeapState;
use std::cell::Cell;
use std::time::Duration;

const SHORTEST_ALARM: Duration = Duration::from_millis(10);
const LONGEST_ALARM: Duration = Duration::from_secs(1);
/// Forced collections are this many times their own duration apart, or more.
const ALARM_SPACING: u32 = 50;

/// The pauses of a forced collection are this many times their own duration apart.
const PAUSE_SPACING: u32 = 3;

pub(super) struct ForcedCollections {
    delay: Cell<Duration>,
    /// How long the last major collection took.
    major_time: Cell<Duration>,
    /// Whether the alarm has rung during the collection in progress, and so now sets its pace.
    sets_pace: Cell<bool>,
}

impl ForcedCollections {
    pub fn new() -> ForcedCollections {
        ForcedCollections {
            delay: Cell::new(SHORTEST_ALARM),
            major_time: Cell::default(),
            sets_pace: Cell::new(false),
        }
    }

    fn next_alarm(&self) -> Duration {
        self.delay.get().max(self.major_time.get() * ALARM_SPACING)
    }
}

impl HeapState {
    pub fn expect_weak_references(&self) {
        self.policy.forced.delay.set(SHORTEST_ALARM);
        if !self.is_alarm_set(Alarm::Collection) && self.is_current() {
            self.set_alarm(Alarm::Collection, self.policy.forced.next_alarm());
        }
    }

    /// Sets the alarm after a pause that took `time`, and left its collection unfinished.
    pub(super) fn plan_forced_pause(&self, time: Duration) {
        let sets_pace = &self.policy.forced.sets_pace;
        if sets_pace.get() || self.has_rung(Alarm::Collection) {
            sets_pace.set(true);
            self.set_alarm(Alarm::Collection, time * PAUSE_SPACING);
        }
    }

    /// Sets the alarm after a collection. The delay doubles each time a major collection clears no
    /// weak reference and finds no finaliser due.
    pub(super) fn plan_forced_collection(&self, findings: &Findings) {
        let forced = &self.policy.forced;
        forced.sets_pace.set(false);
        if findings.major {
            forced.major_time.set(findings.time);
        }
        if !findings.major {
            if findings.any_weak && !self.is_alarm_set(Alarm::Collection) {
                self.set_alarm(Alarm::Collection, forced.next_alarm());
            } else if self.has_rung(Alarm::Collection) {
                // The poll that it asked for may have gone to the end of this collection.
                self.request_poll();
            }
        } else if findings.any_weak || findings.observable || self.finalizers.any_registered() {
            forced.delay.update(|delay| match findings.observable {
                true => SHORTEST_ALARM,
                false => (delay * 2).min(LONGEST_ALARM),
            });
            self.set_alarm(Alarm::Collection, forced.next_alarm());
        } else {
            self.cancel_alarm(Alarm::Collection);
        }
    }
}
