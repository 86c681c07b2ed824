//! UTF-8 in its original form, of up to six bytes and 31 bits, which Lua keeps.

/// The largest code that can be encoded.
pub const MAX_CODE: u32 = 0x7FFF_FFFF;

/// Whether `byte` can only follow another.
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The length of the shortest encoding: `n` bytes hold `5n + 1` bits, but one holds seven.
fn encoded_length(code: u32) -> usize {
    match code {
        0..0x80 => 1,
        _ => code.ilog2().div_ceil(5) as usize,
    }
}

/// Appends the encoding of `code`, which is at most [`MAX_CODE`].
pub fn encode(output: &mut Vec<u8>, code: u32) {
    let length = encoded_length(code);
    let marker = if length == 1 { 0 } else { !(0xFF_u8 >> length) };
    output.push(marker | (code >> (6 * (length - 1))) as u8);
    for index in (0..length - 1).rev() {
        output.push(0x80 | ((code >> (6 * index)) as u8 & 0x3F));
    }
}

/// The code at the start of `bytes`, and its length. Overlong forms are refused, and if `strict`
/// so is all that is not a Unicode scalar value.
pub fn decode(bytes: &[u8], strict: bool) -> Option<(u32, usize)> {
    let first = *bytes.first()?;
    let length = match first.leading_ones() {
        0 => return Some((first.into(), 1)),
        length @ 2..=6 => length as usize,
        _ => return None,
    };
    let mut code = u32::from(first & (0x7F >> length));
    for &byte in bytes.get(1..length)? {
        if !is_continuation(byte) {
            return None;
        }
        code = code << 6 | u32::from(byte & 0x3F);
    }
    let is_allowed = !strict || char::from_u32(code).is_some();
    (is_allowed && encoded_length(code) == length).then_some((code, length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_round_trip_at_every_length() {
        for code in (0..31)
            .flat_map(|bits| [(1 << bits) - 1, 1 << bits])
            .chain([MAX_CODE])
        {
            let mut bytes = Vec::new();
            encode(&mut bytes, code);
            assert_eq!(decode(&bytes, false), Some((code, bytes.len())));
            match char::from_u32(code) {
                Some(scalar) => assert_eq!(bytes, scalar.to_string().as_bytes()),
                None => assert_eq!(decode(&bytes, true), None),
            }
        }
    }

    #[test]
    fn malformed_sequences_are_refused() {
        for bytes in [
            &b"\x80"[..],
            b"\xC0\x80",
            b"\xE0\x9F\xBF",
            b"\xE2\x82",
            b"\xC3x",
            b"\xFE",
        ] {
            assert_eq!(decode(bytes, false), None, "{bytes:?}");
        }
        assert_eq!(decode(b"\xED\xA0\x80", true), None);
        assert_eq!(decode(b"\xED\xA0\x80", false), Some((0xD800, 3)));
    }
}
