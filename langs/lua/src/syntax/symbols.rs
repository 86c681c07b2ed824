//! The table that numbers a chunk's names and strings. It copies none that the source spells out.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use perigord_runtime::string::same_bytes;

/// A name or string of one chunk. Equal names have equal symbols, and so have equal strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

/// The texts of the symbols that every chunk has, which come first.
const FIXED_TEXTS: [&[u8]; 4] = [b"_ENV", b"self", b"(for state)", b"(temporary)"];

impl Symbol {
    /// The name `_ENV`.
    pub const ENVIRONMENT: Symbol = Symbol(0);
    /// The name `self`.
    pub const SELF: Symbol = Symbol(1);
    /// The name of a loop's hidden locals.
    pub const LOOP_STATE: Symbol = Symbol(2);
    /// The name of the hidden local of a [`Chain`](super::Expr::Chain).
    pub const TEMPORARY: Symbol = Symbol(3);

    pub(super) const FIXED_COUNT: usize = FIXED_TEXTS.len();

    /// Its text, given what [`Symbols`] has gathered.
    #[inline]
    pub(super) fn text<'a>(
        self,
        spans: &[TextSpan],
        source: &'a [u8],
        decoded: &'a [u8],
    ) -> &'a [u8] {
        let Some(index) = (self.0 as usize).checked_sub(Symbol::FIXED_COUNT) else {
            return FIXED_TEXTS[self.0 as usize];
        };
        let [start, length] = spans[index];
        let bytes = if start & IS_DECODED == 0 {
            source
        } else {
            decoded
        };
        &bytes[(start & !IS_DECODED) as usize..][..length as usize]
    }
}

/// The start and the length of a symbol's text.
pub(super) type TextSpan = [u32; 2];

/// In the start of a [`TextSpan`]: it counts in [`Symbols::decoded`], and not in the source.
const IS_DECODED: u32 = 1 << 31;

/// The key of every text that does not fit in one beside its length.
const LONG_KEY: u64 = u64::MAX;

struct Known {
    /// The bytes of a short text with its length on top, or [`LONG_KEY`].
    key: u64,
    hash: u32,
    symbol: Symbol,
}

#[derive(Default)]
pub(super) struct Symbols {
    /// One for each symbol after the fixed ones.
    pub spans: Vec<TextSpan>,
    /// The strings that differ from their spelling, by an escape or a carriage return.
    pub decoded: Vec<u8>,
    known: HashTable<Known>,
    hasher: DefaultHashBuilder,
}

/// The eight bytes from `offset` on, the first lowest. Those past the end are zero.
#[inline(always)]
pub(super) fn word_at(bytes: &[u8], offset: usize) -> u64 {
    #[inline(never)]
    fn last_word(rest: &[u8]) -> u64 {
        (rest.iter().rev()).fold(0, |word, byte| word << 8 | u64::from(*byte))
    }
    let rest = &bytes[offset..];
    match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => last_word(rest),
    }
}

/// `hashbrown` takes the bucket from a hash's low bits and the tag from its top seven, so the 32 bits
/// go in both halves.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Symbols {
    /// The symbol for this part of the source.
    #[inline(always)]
    pub fn intern(&mut self, source: &[u8], range: Range<usize>) -> Symbol {
        let (key, hash) = self.key_and_hash(source, range.clone());
        if key != LONG_KEY
            && let Some(known) = self.known.find(widen(hash), |it| it.key == key)
        {
            return known.symbol;
        }
        self.find_or_add(source, &source[range.clone()], key, hash, Some(range.start))
    }

    /// The symbol for a text that the source does not spell out.
    pub fn intern_decoded(&mut self, source: &[u8], text: &[u8]) -> Symbol {
        let (key, hash) = self.key_and_hash(text, 0..text.len());
        self.find_or_add(source, text, key, hash, None)
    }

    #[inline(always)]
    fn key_and_hash(&self, bytes: &[u8], range: Range<usize>) -> (u64, u32) {
        let length = range.end - range.start;
        if length >= 8 {
            return (LONG_KEY, self.hasher.hash_one(&bytes[range]) as u32);
        }
        let key = word_at(bytes, range.start) & ((1 << (8 * length)) - 1) | (length as u64) << 56;
        (key, self.hasher.hash_one(key) as u32)
    }

    /// `start` is where `text` lies in the source, if it does.
    #[inline(never)]
    fn find_or_add(
        &mut self,
        source: &[u8],
        text: &[u8],
        key: u64,
        hash: u32,
        start: Option<usize>,
    ) -> Symbol {
        let is_same = |it: &Known| {
            (it.key, it.hash) == (key, hash)
                && (key != LONG_KEY
                    || same_bytes(it.symbol.text(&self.spans, source, &self.decoded), text))
        };
        let vacant = match self.known.entry(widen(hash), is_same, |it| widen(it.hash)) {
            Entry::Occupied(known) => return known.get().symbol,
            Entry::Vacant(vacant) => vacant,
        };
        let symbol = Symbol((Symbol::FIXED_COUNT + self.spans.len()) as u32);
        let start = start.map_or(self.decoded.len() as u32 | IS_DECODED, |it| it as u32);
        if start & IS_DECODED != 0 {
            self.decoded.extend_from_slice(text);
        }
        self.spans.push([start, text.len() as u32]);
        vacant.insert(Known { key, hash, symbol });
        symbol
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.spans.len() * size_of::<TextSpan>() + self.decoded.len() + self.known.allocation_size()
    }

    /// Forgets all symbols, and keeps the memory.
    pub fn clear(&mut self) {
        self.spans.clear();
        self.decoded.clear();
        self.known.clear();
    }
}
