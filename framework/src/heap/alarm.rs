//! Makes an engine poll at a set time.
//!
//! One thread, the clock, serves all engines of a process, and starts with the first alarm. If the
//! system refuses that thread, an engine that has an alarm set takes the slow path of every poll and
//! reads the time there. That is slow, but its limits hold.
//!
//! Invariant: the heap of every entry in the clock's schedule is alive, because a heap cancels its
//! alarms, under the clock's lock, when it is dropped.
#![allow(unsafe_code)]

use super::state::HeapState;
use perigord_platform::threads::{PerProcess, Process, on_fork, start_helper};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// What an engine can be woken for. It has one alarm of each sort.
#[derive(Clone, Copy)]
pub(crate) enum Alarm {
    /// A program may spin until something is collected, in compiled code that allocates nothing.
    Collection,
    /// Rings shortly after a run has begun, so that a short run need not read the time.
    RunStart,
    TimeLimit,
    /// Output has waited in its buffer for long enough.
    Output,
}

const EVERY_ALARM: [Alarm; 4] = [
    Alarm::Collection,
    Alarm::RunStart,
    Alarm::TimeLimit,
    Alarm::Output,
];

/// The alarms of one engine. An alarm that has rung stays set until it is cancelled.
pub(crate) struct Alarms {
    times: [Cell<Option<Instant>>; EVERY_ALARM.len()],
    rung: [AtomicBool; EVERY_ALARM.len()],
    /// How many nanoseconds after its time each has rung.
    lateness: [AtomicU64; EVERY_ALARM.len()],
    /// The process whose clock knows them.
    process: Cell<Process>,
    /// Whether the engine must read the time itself.
    lacks_clock: Cell<bool>,
}

impl Default for Alarms {
    fn default() -> Alarms {
        // An engine that forks in the middle of a run sets its alarms again at its next poll.
        on_fork(|| _ = HeapState::try_current().inspect(|heap| heap.request_poll()));
        Alarms {
            times: Default::default(),
            rung: Default::default(),
            lateness: Default::default(),
            process: Cell::new(Process::current()),
            lacks_clock: Cell::new(false),
        }
    }
}

impl HeapState {
    /// Sets an alarm, or moves it. A delay too long to represent never ends.
    pub(crate) fn set_alarm(&self, alarm: Alarm, delay: Duration) {
        self.cancel_alarm(alarm);
        if let Some(time) = Instant::now().checked_add(delay) {
            self.alarms.times[alarm as usize].set(Some(time));
            self.tell_clock(alarm, time);
        }
    }

    /// Cancels an alarm that has rung, and sets `next` for `delay` after it did. If that time has
    /// passed, `next` rings at once.
    #[cold]
    pub(crate) fn follow_alarm(&self, rung: Alarm, next: Alarm, delay: Duration) {
        let planned = self.alarms.times[rung as usize].get();
        // This waits for the clock's lock, and so for the lateness to be stored.
        self.cancel_alarm(rung);
        self.cancel_alarm(next);
        let lateness = Duration::from_nanos(self.alarms.lateness[rung as usize].load(SeqCst));
        if let Some(time) = planned.and_then(|time| (time + lateness).checked_add(delay)) {
            self.alarms.times[next as usize].set(Some(time));
            match time <= Instant::now() {
                true => self.bell(next).ring(time),
                false => self.tell_clock(next, time),
            }
        }
    }

    #[inline]
    pub(crate) fn cancel_alarm(&self, alarm: Alarm) {
        if let Some(time) = self.alarms.times[alarm as usize].get() {
            self.withdraw_from_clock(alarm, time);
        }
    }

    #[inline(never)]
    fn withdraw_from_clock(&self, alarm: Alarm, time: Instant) {
        self.alarms.times[alarm as usize].set(None);
        let rung = &self.alarms.rung[alarm as usize];
        CLOCK.get().lock().bells.remove(&key(time, rung));
        rung.store(false, SeqCst);
    }

    pub(crate) fn cancel_alarms(&self) {
        EVERY_ALARM.into_iter().for_each(|it| self.cancel_alarm(it));
    }

    #[inline]
    pub(crate) fn is_alarm_set(&self, alarm: Alarm) -> bool {
        self.alarms.times[alarm as usize].get().is_some()
    }

    #[inline]
    pub(crate) fn has_rung(&self, alarm: Alarm) -> bool {
        self.alarms.rung[alarm as usize].load(SeqCst)
    }

    /// Makes up for a clock that a fork has left behind, or that could not start.
    #[inline]
    pub(crate) fn watch_alarms(&self) {
        if self.alarms.lacks_clock.get() || !self.alarms.process.get().is_current() {
            self.stand_in_for_clock();
        }
    }

    #[cold]
    fn stand_in_for_clock(&self) {
        let (alarms, now) = (&self.alarms, Instant::now());
        let has_forked = !alarms.process.replace(Process::current()).is_current();
        alarms.lacks_clock.set(false);
        for alarm in EVERY_ALARM {
            match alarms.times[alarm as usize].get() {
                Some(_) if self.has_rung(alarm) => {}
                Some(time) if time <= now => self.bell(alarm).ring(time),
                Some(time) if has_forked => self.tell_clock(alarm, time),
                Some(_) => self.watch_without_clock(),
                None => {}
            }
        }
    }

    fn tell_clock(&self, alarm: Alarm, time: Instant) {
        if !CLOCK.get().add(time, self.bell(alarm)) {
            self.watch_without_clock();
        }
    }

    fn watch_without_clock(&self) {
        self.alarms.lacks_clock.set(true);
        self.request_poll();
    }

    fn bell(&self, alarm: Alarm) -> Bell {
        // SAFETY: the module's invariant; a heap that has been entered does not move.
        let heap = unsafe { &*std::ptr::from_ref(self) };
        Bell {
            rung: &heap.alarms.rung[alarm as usize],
            lateness: &heap.alarms.lateness[alarm as usize],
            stack_limit: &heap.machine.stack_limit,
        }
    }
}

/// The clock's end of an alarm.
struct Bell {
    rung: &'static AtomicBool,
    lateness: &'static AtomicU64,
    stack_limit: &'static AtomicUsize,
}

impl Bell {
    /// The flag is set before the poll is requested, so the poll cannot miss it. The time is read
    /// after both, so whoever has found the flag clear did so before the time that is recorded.
    fn ring(&self, planned: Instant) {
        self.rung.store(true, SeqCst);
        self.stack_limit.store(usize::MAX, SeqCst);
        (self.lateness).store(planned.elapsed().as_nanos() as u64, SeqCst);
    }
}

/// The address of its flag tells an alarm from others that are set for the same time.
fn key(time: Instant, rung: &AtomicBool) -> (Instant, usize) {
    (time, std::ptr::from_ref(rung).addr())
}

static CLOCK: PerProcess<Clock> = PerProcess::new();

#[derive(Default)]
struct Clock {
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

#[derive(Default)]
struct Schedule {
    bells: BTreeMap<(Instant, usize), Bell>,
    has_thread: bool,
    /// When the thread will next wake by itself. Only an earlier alarm needs to wake it.
    wakes_at: Option<Instant>,
}

impl Clock {
    fn lock(&self) -> MutexGuard<'_, Schedule> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns false if there is no thread to ring the bell.
    fn add(&'static self, time: Instant, bell: Bell) -> bool {
        let mut schedule = self.lock();
        if !schedule.has_thread {
            if start_helper("perigord-clock", 64 << 10, || self.run()).is_err() {
                return false;
            }
            schedule.has_thread = true;
        }
        schedule.bells.insert(key(time, bell.rung), bell);
        if schedule.wakes_at.is_none_or(|later| time < later) {
            schedule.wakes_at = Some(time);
            self.changed.notify_one();
        }
        true
    }

    fn run(&self) {
        let mut schedule = self.lock();
        loop {
            let now = Instant::now();
            while let Some(first) = schedule.bells.first_entry()
                && first.key().0 <= now
            {
                let ((planned, _), bell) = first.remove_entry();
                bell.ring(planned);
            }
            let first = schedule.bells.keys().next().map(|(time, _)| *time);
            // An engine that sets and cancels an alarm again and again finds a wake-up
            // planned already, and makes no system call.
            let planned = schedule.wakes_at.filter(|time| *time > now);
            schedule.wakes_at = first.into_iter().chain(planned).min();
            let delay = schedule.wakes_at.map_or(Duration::MAX, |time| time - now);
            let woken = self.changed.wait_timeout(schedule, delay);
            schedule = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}
