//! Sets of bytes, and the classes that `%` names.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub const EMPTY: ByteSet = ByteSet([0; 4]);
    pub const ALL: ByteSet = ByteSet([!0; 4]);

    const fn of_ranges(ranges: &[u8]) -> Self {
        match ranges {
            [first, last, rest @ ..] => Self::of_ranges(rest).with_range(*first, *last),
            _ => Self::EMPTY,
        }
    }

    pub const fn with_range(mut self, first: u8, last: u8) -> Self {
        let mut byte = first as usize;
        while byte <= last as usize {
            self.0[byte / 64] |= 1 << (byte % 64);
            byte += 1;
        }
        self
    }

    pub fn single(byte: u8) -> Self {
        let bit = |word| u64::from(usize::from(byte / 64) == word) << (byte % 64);
        ByteSet(std::array::from_fn(bit))
    }

    /// What `%` followed by `letter` matches.
    pub fn escaped(letter: u8) -> Self {
        let class = match letter.to_ascii_lowercase() {
            b'a' => const { Self::of_ranges(b"azAZ") },
            b'c' => const { Self::of_ranges(b"\0\x1F\x7F\x7F") },
            b'd' => const { Self::of_ranges(b"09") },
            b'g' => const { Self::of_ranges(b"!~") },
            b'l' => const { Self::of_ranges(b"az") },
            b'p' => const { Self::of_ranges(b"!/:@[`{~") },
            b's' => const { Self::of_ranges(b"\t\r  ") },
            b'u' => const { Self::of_ranges(b"AZ") },
            b'w' => const { Self::of_ranges(b"09azAZ") },
            b'x' => const { Self::of_ranges(b"09afAF") },
            b'z' => const { Self::of_ranges(b"\0\0") },
            _ => return Self::single(letter),
        };
        if letter.is_ascii_uppercase() {
            class.complement()
        } else {
            class
        }
    }

    pub fn complement(self) -> Self {
        ByteSet(self.0.map(|word| !word))
    }

    pub fn union(self, other: Self) -> Self {
        ByteSet(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub fn without(self, other: Self) -> Self {
        self.complement().union(other).complement()
    }

    pub fn is_disjoint(self, other: Self) -> bool {
        self.complement().union(other.complement()) == Self::ALL
    }

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// The member of a set that has just one.
    pub fn only_member(&self) -> Option<u8> {
        let index = self.0.iter().position(|&word| word != 0)?;
        let first = index as u8 * 64 + self.0[index].trailing_zeros() as u8;
        (*self == Self::single(first)).then_some(first)
    }
}
