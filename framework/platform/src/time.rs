//! Clocks and calendars, from the C library, so that time zones are the system's.

use crate::system::time as system;
use std::ffi::CStr;
use std::mem;
use std::time::Duration;

/// A date and time, in C's fields. Its zone name is null or set by the C library.
pub struct Calendar(libc::tm);

/// The fields of a [`Calendar`], with C's origins: years from 1900, months and days of the week and
/// year from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// The processor time that the process has used.
pub fn processor_time() -> Duration {
    system::processor_time()
}

/// Seconds since the epoch.
pub fn now() -> i64 {
    // SAFETY: with a null pointer it writes nothing.
    unsafe { libc::time(std::ptr::null_mut()) }
}

impl Calendar {
    fn zeroed() -> Calendar {
        // SAFETY: `tm` holds integers and at most a raw pointer, and all may be zero.
        Calendar(unsafe { mem::zeroed() })
    }

    /// The date at `time`, unless its year is out of range.
    pub fn at(time: i64, is_universal: bool) -> Option<Calendar> {
        let mut calendar = Calendar::zeroed();
        system::break_down(time, is_universal, &mut calendar.0).then_some(calendar)
    }

    /// The local time that `fields` describe, and those fields brought into their ranges.
    pub fn from_local(fields: Fields) -> Option<(i64, Calendar)> {
        let mut calendar = Calendar::zeroed();
        let date = &mut calendar.0;
        (date.tm_year, date.tm_mon, date.tm_mday) = (fields.year, fields.month, fields.day);
        (date.tm_hour, date.tm_min, date.tm_sec) = (fields.hour, fields.minute, fields.second);
        date.tm_isdst = fields.is_summer_time.map_or(-1, i32::from);
        // SAFETY: the `tm` is live and exclusive, and `mktime` accepts any values in it.
        let time = unsafe { system::mktime(date) };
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
        // The C library that MinGW links has only those of C89, and expands the others to nothing.
        if cfg!(all(windows, target_env = "gnu"))
            && !b"aAbBcdHIjmMpSUwWxXyYzZ%".contains(&conversion[1])
        {
            return None;
        }
        let conversion = CStr::from_bytes_until_nul(&conversion).ok()?;
        // SAFETY: at most `buffer.len()` bytes are written, the conversion is a valid one, and
        // every `Calendar` has been filled in or normalised by the C library.
        let length = unsafe {
            system::strftime(
                buffer.as_mut_ptr().cast(),
                buffer.len(),
                conversion.as_ptr(),
                &self.0,
            )
        };
        Some((&buffer[..length], rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_a_universal_date() {
        let (calendar, mut buffer) = (Calendar::at(951_827_696, true).unwrap(), [0; 256]);
        let expanded = calendar.expand(b"j!", &mut buffer);
        assert_eq!(expanded, Some((&b"060"[..], &b"!"[..])));
        assert_eq!(calendar.expand(b"Q", &mut buffer), None);
        assert!(Calendar::at(i64::MAX, true).is_none());
    }

    #[test]
    fn a_local_date_gives_its_time_back() {
        let fields = Calendar::at(951_827_696, false).unwrap().fields();
        let (time, calendar) = Calendar::from_local(fields).unwrap();
        assert_eq!((time, calendar.fields()), (951_827_696, fields));
    }
}
