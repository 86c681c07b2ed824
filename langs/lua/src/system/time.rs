//! Clocks and calendars, from the C library, so that time zones are the system's.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem;

/// A date and time, in C's fields. Its zone name is null or set by the C library.
pub struct Calendar(libc::tm);

/// The fields that Lua shows, with C's origins: years from 1900, months and days of the week and
/// year from 0.
#[derive(Clone, Copy, Default)]
pub struct Fields {
    /// Years since 1900.
    pub year: i32,
    /// From 0.
    pub month: i32,
    /// From 1.
    pub day: i32,
    /// From 0.
    pub hour: i32,
    /// From 0.
    pub minute: i32,
    /// From 0.
    pub second: i32,
    /// From 0, which is Sunday.
    pub day_of_week: i32,
    /// From 0.
    pub day_of_year: i32,
    /// Whether daylight saving time applies, if that is known.
    pub is_summer_time: Option<bool>,
}

/// The processor time that the process has used, in seconds.
pub fn processor_seconds() -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is a live, exclusive `timespec`. On failure it stays zero.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    (time.tv_sec * 1_000_000 + time.tv_nsec / 1000) as f64 / 1e6
}

/// Seconds since the epoch.
pub fn now() -> i64 {
    // SAFETY: with a null pointer it writes nothing.
    unsafe { libc::time(std::ptr::null_mut()) }
}

impl Calendar {
    fn zeroed() -> Calendar {
        // SAFETY: `tm` holds integers and one raw pointer, and all may be zero.
        Calendar(unsafe { mem::zeroed() })
    }

    /// The date at `time`, unless its year is out of range.
    pub fn at(time: i64, is_universal: bool) -> Option<Calendar> {
        let mut calendar = Calendar::zeroed();
        let convert = if is_universal {
            libc::gmtime_r
        } else {
            libc::localtime_r
        };
        // SAFETY: both pointers are to live values of the right types. The call may read the
        // environment, which only `unsafe` code can change.
        let result = unsafe { convert(&time, &mut calendar.0) };
        (!result.is_null()).then_some(calendar)
    }

    /// The local time that `fields` describe, and those fields brought into their ranges.
    pub fn from_local(fields: Fields) -> Option<(i64, Calendar)> {
        let mut calendar = Calendar(libc::tm {
            tm_year: fields.year,
            tm_mon: fields.month,
            tm_mday: fields.day,
            tm_hour: fields.hour,
            tm_min: fields.minute,
            tm_sec: fields.second,
            tm_isdst: fields.is_summer_time.map_or(-1, i32::from),
            ..Calendar::zeroed().0
        });
        // SAFETY: the `tm` is live and exclusive, and `mktime` accepts any values in it.
        let time = unsafe { libc::mktime(&mut calendar.0) };
        (time != -1).then_some((time, calendar))
    }

    /// The date's fields.
    pub fn fields(&self) -> Fields {
        let date = &self.0;
        Fields {
            year: date.tm_year,
            month: date.tm_mon,
            day: date.tm_mday,
            hour: date.tm_hour,
            minute: date.tm_min,
            second: date.tm_sec,
            day_of_week: date.tm_wday,
            day_of_year: date.tm_yday,
            is_summer_time: (date.tm_isdst >= 0).then_some(date.tm_isdst > 0),
        }
    }

    /// Expands the C99 conversion that `text` starts with, after its `%`, into `buffer`. Gives the
    /// expansion and the rest of `text`.
    pub fn expand<'a, 'b>(
        &self,
        text: &'a [u8],
        buffer: &'b mut [u8; 256],
    ) -> Option<(&'b [u8], &'a [u8])> {
        let (conversion, rest) = match text {
            [b'E', letter, rest @ ..] if b"cCxXyY".contains(letter) => {
                ([b'%', b'E', *letter, 0], rest)
            }
            [b'O', letter, rest @ ..] if b"deHImMSuUVwWy".contains(letter) => {
                ([b'%', b'O', *letter, 0], rest)
            }
            [letter, rest @ ..] if b"aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%".contains(letter) => {
                ([b'%', *letter, 0, 0], rest)
            }
            _ => return None,
        };
        let conversion = CStr::from_bytes_until_nul(&conversion).ok()?;
        // SAFETY: at most `buffer.len()` bytes are written, the conversion is a valid one, and
        // every `Calendar` has been filled in or normalised by the C library.
        let length = unsafe {
            libc::strftime(
                buffer.as_mut_ptr().cast(),
                buffer.len(),
                conversion.as_ptr(),
                &self.0,
            )
        };
        Some((&buffer[..length], rest))
    }
}
