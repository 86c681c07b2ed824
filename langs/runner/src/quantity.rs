//! Sizes and times, as options give them.

use std::time::Duration;

/// Splits `1.5M` into a positive number and its unit, in lower case.
fn split(text: &str) -> Option<(f64, String)> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let value = number
        .trim_end()
        .parse()
        .ok()
        .filter(|value| *value > 0.0)?;
    Some((value, text[number.len()..].to_lowercase()))
}

pub(crate) fn size(text: &str) -> Result<usize, &'static str> {
    let parse = || {
        let (value, unit) = split(text)?;
        let shift = match unit.as_str() {
            "" | "b" => 0,
            "k" | "kb" | "kib" => 10,
            "m" | "mb" | "mib" => 20,
            "g" | "gb" | "gib" => 30,
            _ => return None,
        };
        Some((value * f64::from(1 << shift)).ceil() as usize)
    };
    parse().ok_or("expected a positive size in bytes, or with K, M or G, such as 256M")
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    /// Far enough off to be never, and near enough to add to any clock.
    const CENTURY: f64 = 100.0 * 365.0 * 24.0 * 3600.0;
    let parse = || {
        let (value, unit) = split(text)?;
        let seconds = match unit.as_str() {
            "ms" => 1e-3,
            "" | "s" => 1.0,
            "m" | "min" => 60.0,
            "h" => 3600.0,
            _ => return None,
        };
        Some(Duration::from_secs_f64((value * seconds).min(CENTURY)))
    };
    parse().ok_or("expected a positive time in ms, s, m or h, such as 2s")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary() {
        assert_eq!(size("256M"), Ok(256 << 20));
        assert_eq!(size("1.5kb"), Ok(1536));
        assert_eq!(size("4096"), Ok(4096));
        assert_eq!(size("1e99G"), Ok(usize::MAX));
    }

    #[test]
    fn times_default_to_seconds() {
        assert_eq!(duration("2"), Ok(Duration::from_secs(2)));
        assert_eq!(duration("250ms"), Ok(Duration::from_millis(250)));
        assert_eq!(duration("1.5m"), Ok(Duration::from_secs(90)));
        assert!(duration("1e999h").is_ok());
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "M", "0", "-1", "nan", "inf", "2 parsecs", "1é", "1,5"] {
            assert!(size(text).is_err() && duration(text).is_err(), "{text}");
        }
    }
}
