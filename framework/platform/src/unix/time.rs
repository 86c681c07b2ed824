//! POSIX's clocks and calendars.

use std::time::Duration;

pub use libc::{mktime, strftime};

/// It is safe in a signal handler.
pub(super) fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is a live, exclusive `timespec`. On failure it stays zero.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn processor_time() -> Duration {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// Returns whether `time` has a date.
pub fn break_down(time: i64, is_universal: bool, date: &mut libc::tm) -> bool {
    let convert = match is_universal {
        true => libc::gmtime_r,
        false => libc::localtime_r,
    };
    // SAFETY: both pointers are to live values of the right types. The call may read the
    // environment, which only `unsafe` code can change.
    !unsafe { convert(&time, date) }.is_null()
}
