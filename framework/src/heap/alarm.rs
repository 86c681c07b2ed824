//! Makes an engine poll at a set time.
//!
//! A program may spin until something is collected, in compiled code that allocates nothing. So while
//! it could be waiting, a collection is forced now and then. One thread serves all engines, and starts
//! with the first alarm.
//!
//! Invariant: an alarm's heap is alive, because a heap cancels its alarm, under the lock, when dropped.
#![allow(unsafe_code)]

use super::Heap;
use parking_lot::{Condvar, Mutex};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

struct Alarm {
    time: Instant,
    rung: &'static AtomicBool,
    stack_limit: &'static AtomicUsize,
}

static ALARMS: Mutex<Vec<Alarm>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();

impl Heap {
    /// Replaces this heap's alarm.
    pub(super) fn set_alarm(&self, delay: Duration) {
        static START: Once = Once::new();
        START.call_once(|| {
            let builder = std::thread::Builder::new().name("perigord-alarm".into());
            if let Err(error) = builder.stack_size(64 * 1024).spawn(ring_alarms) {
                log::warn!(target: "gc", "collections will not be forced: {error}");
            }
        });
        self.cancel_alarm();
        // SAFETY: the module's invariant; a heap that has been entered does not move.
        let heap = unsafe { &*std::ptr::from_ref(self) };
        ALARMS.lock().push(Alarm {
            time: Instant::now() + delay,
            rung: &heap.policy.alarm_rung,
            stack_limit: &heap.machine.stack_limit,
        });
        self.policy.alarm_set.set(true);
        CHANGED.notify_one();
    }

    pub(super) fn cancel_alarm(&self) {
        if self.policy.alarm_set.replace(false) {
            let rung = &self.policy.alarm_rung;
            ALARMS
                .lock()
                .retain(|alarm| !std::ptr::eq(alarm.rung, rung));
            rung.store(false, Ordering::SeqCst);
        }
    }
}

fn ring_alarms() {
    let mut alarms = ALARMS.lock();
    loop {
        let now = Instant::now();
        for alarm in alarms.extract_if(.., |alarm| alarm.time <= now) {
            alarm.rung.store(true, Ordering::SeqCst);
            alarm.stack_limit.store(usize::MAX, Ordering::SeqCst);
        }
        match alarms.iter().map(|alarm| alarm.time).min() {
            Some(time) => _ = CHANGED.wait_until(&mut alarms, time),
            None => CHANGED.wait(&mut alarms),
        }
    }
}
