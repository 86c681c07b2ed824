//! Processor time, and the calendars of the C runtime.

use libc::{c_char, tm};
use std::time::Duration;
use windows_sys::Win32::Foundation::{FILETIME, HANDLE};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

unsafe extern "C" {
    #[link_name = "_mktime64"]
    pub fn mktime(date: *mut tm) -> i64;
    pub fn strftime(to: *mut c_char, room: usize, format: *const c_char, date: *const tm) -> usize;
}

/// Gives when a process or a thread began and ended, and its time in the kernel and outside it.
type GetTimes = unsafe extern "system" fn(
    HANDLE,
    *mut FILETIME,
    *mut FILETIME,
    *mut FILETIME,
    *mut FILETIME,
) -> i32;

/// The processor time of a process or a thread, or zero if `get` refuses the handle.
pub(super) fn time_used(get: GetTimes, handle: HANDLE) -> Duration {
    let [mut began, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: each pointer is to a live local, and the system checks the handle.
    unsafe { get(handle, &mut began, &mut ended, &mut kernel, &mut user) };
    let ticks =
        |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(100 * (ticks(kernel) + ticks(user)))
}

pub fn processor_time() -> Duration {
    // SAFETY: it has no preconditions.
    time_used(GetProcessTimes, unsafe { GetCurrentProcess() })
}

/// Returns whether `time` has a date.
pub fn break_down(time: i64, is_universal: bool, date: &mut tm) -> bool {
    let convert = match is_universal {
        true => libc::gmtime_s,
        false => libc::localtime_s,
    };
    // SAFETY: both pointers are to live values of the right types.
    unsafe { convert(date, &time) == 0 }
}
