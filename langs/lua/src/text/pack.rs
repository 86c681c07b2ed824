//! The format language of `string.pack` and `string.unpack`, and their integers.

/// The widest integer, in bytes.
const MAX_INTEGER_SIZE: usize = 16;

/// The alignment that `!` alone asks for.
const NATIVE_ALIGNMENT: usize = 8;

/// The largest size that a format can state or add up to.
pub const MAX_SIZE: usize = i32::MAX as usize;

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
    /// A float of 4 or 8 bytes.
    Float,
    /// A string of fixed size.
    Fixed,
    /// A length of the field's size, and then a string.
    Counted,
    /// A string and then a zero byte. The field's size is 0.
    Terminated,
    /// Zeros, and no value.
    Padding,
}

/// One item of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// What it holds.
    pub kind: Kind,
    /// How many zeros before it align it.
    pub padding: usize,
    /// Its size in bytes.
    pub size: usize,
    is_little_endian: bool,
}

/// What is wrong with a format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FormatError {
    /// Reported as it is.
    Plain(String),
    /// Reported as a bad first argument.
    Argument(&'static str),
}

/// Reads the fields of a format in turn.
pub struct Format<'a> {
    rest: &'a [u8],
    is_little_endian: bool,
    max_alignment: usize,
}

impl<'a> Format<'a> {
    /// Starts with native byte order and no alignment.
    pub fn new(text: &'a [u8]) -> Self {
        Format {
            rest: &text[..memchr::memchr(0, text).unwrap_or(text.len())],
            is_little_endian: cfg!(target_endian = "little"),
            max_alignment: 1,
        }
    }

    /// The next field, if it were to start at `offset`.
    pub fn next_field(&mut self, offset: usize) -> Result<Option<Field>, FormatError> {
        while let Some(&letter) = self.rest.split_off_first() {
            let (kind, size, alignment) = match (letter, self.option(letter)?) {
                (b'X', _) => (Kind::Padding, 0, self.alignment_of_next()?),
                (_, Some((Kind::Fixed, size))) => (Kind::Fixed, size, 1),
                (_, Some((kind, size))) => (kind, size, size.max(1)),
                (_, None) => continue,
            };
            let alignment = alignment.min(self.max_alignment);
            if !alignment.is_power_of_two() {
                return Err(FormatError::Argument(
                    "format asks for alignment not power of 2",
                ));
            }
            let padding = offset.wrapping_neg() & (alignment - 1);
            return Ok(Some(Field {
                kind,
                padding,
                size,
                is_little_endian: self.is_little_endian,
            }));
        }
        Ok(None)
    }

    fn alignment_of_next(&mut self) -> Result<usize, FormatError> {
        let letter = self.rest.split_off_first();
        match letter
            .map(|&letter| self.option(letter))
            .transpose()?
            .flatten()
        {
            Some((kind, size)) if kind != Kind::Fixed && size > 0 => Ok(size),
            _ => Err(FormatError::Argument("invalid next option for option 'X'")),
        }
    }

    /// The kind and size of an option, or nothing for one that is a setting.
    fn option(&mut self, letter: u8) -> Result<Option<(Kind, usize)>, FormatError> {
        let integer = if letter.is_ascii_lowercase() {
            Kind::Signed
        } else {
            Kind::Unsigned
        };
        Ok(Some(match letter {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'l' | b'L' | b'j' | b'J' | b'T' => (integer, 8),
            b'i' | b'I' => (integer, self.integer_size(4)?),
            b'f' => (Kind::Float, 4),
            b'd' | b'n' => (Kind::Float, 8),
            b's' => (Kind::Counted, self.integer_size(8)?),
            b'z' => (Kind::Terminated, 0),
            b'x' => (Kind::Padding, 1),
            b'c' => match self.number() {
                Some(size) => (Kind::Fixed, size),
                None => {
                    return Err(FormatError::Plain(
                        "missing size for format option 'c'".into(),
                    ));
                }
            },
            _ => return self.setting(letter).map(|()| None),
        }))
    }

    fn setting(&mut self, letter: u8) -> Result<(), FormatError> {
        match letter {
            b' ' | b'X' => {}
            b'<' | b'>' => self.is_little_endian = letter == b'<',
            b'=' => self.is_little_endian = cfg!(target_endian = "little"),
            b'!' => self.max_alignment = self.integer_size(NATIVE_ALIGNMENT)?,
            _ => {
                return Err(FormatError::Plain(format!(
                    "invalid format option '{}'",
                    char::from(letter)
                )));
            }
        }
        Ok(())
    }

    /// Stops before a digit that would pass [`MAX_SIZE`], which is then an invalid option.
    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest
            && let longer @ ..=MAX_SIZE = number.unwrap_or(0) * 10 + usize::from(digit - b'0')
        {
            (number, self.rest) = (Some(longer), rest);
        }
        number
    }

    fn integer_size(&mut self, default: usize) -> Result<usize, FormatError> {
        match self.number().unwrap_or(default) {
            size @ 1..=MAX_INTEGER_SIZE => Ok(size),
            size => Err(FormatError::Plain(format!(
                "integral size ({size}) out of limits [1,{MAX_INTEGER_SIZE}]"
            ))),
        }
    }
}

impl Field {
    /// The low bytes of `bits`, extended as this field's kind is.
    fn extend(&self, bits: u128) -> i128 {
        let unused = 128 - 8 * self.size;
        match self.kind {
            Kind::Signed => (bits << unused) as i128 >> unused,
            _ => (bits << unused >> unused) as i128,
        }
    }

    fn widen(&self, value: i64) -> i128 {
        if self.kind == Kind::Signed {
            value.into()
        } else {
            (value as u64).into()
        }
    }

    /// Whether this integer or length field can hold `value`.
    pub fn fits(&self, value: i64) -> bool {
        self.extend(self.widen(value) as u128) == self.widen(value)
    }

    /// Appends the low bytes of `value`.
    pub fn write_integer(&self, output: &mut Vec<u8>, value: i64) {
        if self.is_little_endian {
            output.extend_from_slice(&self.widen(value).to_le_bytes()[..self.size]);
        } else {
            output.extend_from_slice(
                &self.widen(value).to_be_bytes()[MAX_INTEGER_SIZE - self.size..],
            );
        }
    }

    /// Appends a float.
    pub fn write_float(&self, output: &mut Vec<u8>, value: f64) {
        let bits = if self.size == 4 {
            (value as f32).to_bits().into()
        } else {
            value.to_bits()
        };
        self.write_integer(output, bits as i64);
    }

    fn read_bits(&self, bytes: &[u8]) -> u128 {
        let append = |bits: u128, byte: &u8| bits << 8 | u128::from(*byte);
        if self.is_little_endian {
            bytes.iter().rfold(0, append)
        } else {
            bytes.iter().fold(0, append)
        }
    }

    /// The integer in the field's `bytes`, unless it needs more than 64 bits.
    pub fn read_integer(&self, bytes: &[u8]) -> Option<i64> {
        let wide = self.extend(self.read_bits(bytes));
        (self.widen(wide as i64) == wide).then_some(wide as i64)
    }

    /// The float in the field's `bytes`.
    pub fn read_float(&self, bytes: &[u8]) -> f64 {
        let bits = self.read_bits(bytes);
        if self.size == 4 {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits as u64)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size(text: &str) -> Result<usize, FormatError> {
        let (mut format, mut offset) = (Format::new(text.as_bytes()), 0);
        while let Some(field) = format.next_field(offset)? {
            offset += field.padding + field.size;
        }
        Ok(offset)
    }

    fn field(text: &str) -> Field {
        Format::new(text.as_bytes()).next_field(0).unwrap().unwrap()
    }

    #[test]
    fn fields_are_aligned_on_request() {
        for (text, expected) in [
            ("b d", 9),
            ("!b d", 16),
            ("!2 b i8", 10),
            ("!8 b Xi4", 4),
            ("!b c3", 4),
        ] {
            assert_eq!(size(text), Ok(expected), "{text}");
        }
        for text in [
            "i0",
            "i17",
            "!4i3",
            "c",
            "X",
            "X i",
            "XXi",
            "Xc1",
            "r",
            "c99999999999",
        ] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn integers_round_trip_where_they_fit() {
        for (text, value, bytes) in [
            (">i3", -2, &[255, 255, 254][..]),
            ("<I2", 0xFF01, &[1, 255]),
            ("<i9", -1, &[255; 9]),
            (">I9", -1, &[0, 255, 255, 255, 255, 255, 255, 255, 255]),
        ] {
            let mut output = Vec::new();
            field(text).write_integer(&mut output, value);
            assert!(field(text).fits(value));
            assert_eq!(output, bytes);
            assert_eq!(field(text).read_integer(bytes), Some(value));
        }
        assert!(!field("b").fits(128) && !field("B").fits(-1));
        assert_eq!(field("i16").read_integer(&[3; 16]), None);
    }
}
