//! The timers of Unix, which measure a worker's run and end it if it hangs.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

/// A run that takes more processor time than this has hung.
const CPU_SECONDS: i64 = if cfg!(debug_assertions) { 60 } else { 5 };
/// So has one that waits for this long.
const WALL_SECONDS: i64 = 900;

/// Fails where a worker cannot run.
pub fn check_platform() -> io::Result<()> {
    Ok(())
}

/// Gives the result of `run` and its processor time. The process dies if it takes too long.
pub fn watch<R>(run: impl FnOnce() -> R) -> io::Result<(R, Duration)> {
    die_after(libc::ITIMER_PROF, CPU_SECONDS);
    die_after(libc::ITIMER_REAL, WALL_SECONDS);
    let start = processor_time();
    let result = run();
    die_after(libc::ITIMER_REAL, 0);
    Ok((result, processor_time() - start))
}

/// Whether a process that ended so had used up the processor time that [`watch`] allows.
pub fn has_hung(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGPROF)
}

/// Sets one of the process's timers, whose signals are fatal. Zero stops it.
#[allow(unsafe_code)]
fn die_after(timer: libc::c_int, seconds: i64) {
    let time = |tv_sec| libc::timeval { tv_sec, tv_usec: 0 };
    let value = libc::itimerval {
        it_interval: time(0),
        it_value: time(seconds),
    };
    // SAFETY: `value` is valid for the call, and the old value may be null.
    unsafe { libc::setitimer(timer, &value, std::ptr::null_mut()) };
}

/// What this process has used so far. While a timer runs, its clock would give only whole ticks.
#[allow(unsafe_code)]
fn processor_time() -> Duration {
    // SAFETY: zeros are a valid `rusage`, and it is valid for the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}
