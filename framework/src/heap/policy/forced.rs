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

pub(super) struct ForcedCollections {
    delay: Cell<Duration>,
    /// How long the last major collection took.
    major_pause: Cell<Duration>,
}

impl ForcedCollections {
    pub fn new() -> ForcedCollections {
        ForcedCollections {
            delay: Cell::new(SHORTEST_ALARM),
            major_pause: Cell::default(),
        }
    }

    fn next_alarm(&self) -> Duration {
        self.delay.get().max(self.major_pause.get() * ALARM_SPACING)
    }
}

impl HeapState {
    pub fn expect_weak_references(&self) {
        self.policy.forced.delay.set(SHORTEST_ALARM);
        if !self.is_alarm_set(Alarm::Collection) && self.is_current() {
            self.set_alarm(Alarm::Collection, self.policy.forced.next_alarm());
        }
    }

    /// Sets the alarm after a collection that took `pause`. The delay doubles each time a major
    /// collection clears no weak reference and finds no finaliser due.
    pub(super) fn plan_forced_collection(&self, major: bool, findings: &Findings, pause: Duration) {
        let forced = &self.policy.forced;
        if major {
            forced.major_pause.set(pause);
        }
        if !major {
            if findings.any_weak && !self.is_alarm_set(Alarm::Collection) {
                self.set_alarm(Alarm::Collection, self.policy.forced.next_alarm());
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
