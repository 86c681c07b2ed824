//! Runs a compiled pattern over a subject.
//!
//! Invariant: all work, scanning included, is charged to a budget, and the poll runs whenever that
//! is spent. A capture needs no undoing, for a successful match sets every one again.

use std::ops::Range;

use smallvec::SmallVec;

use super::PatternError;
use super::compile::{CaptureKind, Item, Pattern, Start, Step};
use super::set::ByteSet;

/// How many choices may be open at once.
const MAX_DEPTH: u32 = 200;

/// About how many bytes are examined between polls.
const POLL_INTERVAL: usize = 1 << 16;

/// A matcher has room for so many captures without allocating.
const INLINE_CAPTURES: usize = 6;

type Outcome<Stop> = Result<Option<usize>, PatternError<Stop>>;

/// What a pair of parentheses caught.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture<'a> {
    /// A part of the subject.
    Text(&'a [u8]),
    /// The offset of `()`, from 0.
    Position(usize),
}

/// A pattern applied to one subject. It holds the captures of the latest match.
pub struct Matcher<'a, Stop> {
    pattern: &'a Pattern,
    subject: &'a [u8],
    spans: SmallVec<[(usize, usize); INLINE_CAPTURES]>,
    work: usize,
    poll: fn() -> Result<(), Stop>,
}

impl<'a, Stop> Matcher<'a, Stop> {
    /// During a long match, `poll` is called now and then.
    #[inline(always)]
    pub fn new(pattern: &'a Pattern, subject: &'a [u8], poll: fn() -> Result<(), Stop>) -> Self {
        // The unused spans are zeroed too. The collector scans a matcher while `gsub` calls back, and
        // would take what the stack held before for references.
        let spans = match pattern.captures.len() {
            count @ ..=INLINE_CAPTURES => SmallVec::from_buf_and_len([(0, 0); _], count),
            count => SmallVec::from_vec(vec![(0, 0); count]),
        };
        Matcher {
            pattern,
            subject,
            spans,
            work: 0,
            poll,
        }
    }

    /// The first match from offset `start` on that does not end at `previous_end`.
    #[inline(always)]
    pub fn find(
        &mut self,
        start: usize,
        previous_end: Option<usize>,
    ) -> Result<Option<Range<usize>>, PatternError<Stop>> {
        let steps = &self.pattern.steps;
        if !self.pattern.is_anchored() {
            return self.search(start, previous_end);
        }
        // A parser tries many anchored patterns at each place, and most fail at their first byte.
        if start > self.subject.len() || !self.may_start(start_of(steps), start) {
            return Ok(None);
        }
        let end = self.run(steps, start, 0)?;
        Ok((end.filter(|&end| Some(end) != previous_end)).map(|end| start..end))
    }

    fn search(
        &mut self,
        mut start: usize,
        previous_end: Option<usize>,
    ) -> Result<Option<Range<usize>>, PatternError<Stop>> {
        let steps = &self.pattern.steps;
        while start <= self.subject.len() {
            start = self.next_candidate(start_of(steps), start)?;
            match self.run(steps, start, 0)? {
                Some(end) if Some(end) != previous_end => return Ok(Some(start..end)),
                _ => start += 1,
            }
        }
        Ok(None)
    }

    /// How many captures the pattern has.
    pub fn capture_count(&self) -> usize {
        self.spans.len()
    }

    /// Capture number `index`, from 0, of the latest match.
    #[inline]
    pub fn capture(&self, index: usize) -> Result<Capture<'a>, PatternError<Stop>> {
        let (start, end) = self.spans[index];
        match self.pattern.captures[index] {
            CaptureKind::Text => Ok(Capture::Text(&self.subject[start..end])),
            CaptureKind::Position => Ok(Capture::Position(start)),
            CaptureKind::Unfinished => Err(PatternError::Malformed(&"unfinished capture")),
        }
    }

    #[inline]
    fn charge(&mut self, work: usize) -> Result<(), PatternError<Stop>> {
        self.work += work;
        if self.work > POLL_INTERVAL {
            self.work = 0;
            (self.poll)().map_err(PatternError::Interrupted)?;
        }
        Ok(())
    }

    /// The first offset from `offset` on that `start` allows.
    #[inline]
    fn next_candidate(
        &mut self,
        start: &Start,
        offset: usize,
    ) -> Result<usize, PatternError<Stop>> {
        let rest = &self.subject[offset..];
        let skipped = match start.only_byte {
            Some(byte) if rest.len() >= 16 => memchr::memchr(byte, rest),
            _ => rest.iter().position(|&byte| start.bytes.contains(byte)),
        };
        let skipped = skipped.unwrap_or(rest.len());
        self.charge(skipped)?;
        Ok(offset + skipped)
    }

    #[inline]
    fn has_at(&self, set: &ByteSet, offset: usize) -> bool {
        self.subject
            .get(offset)
            .is_some_and(|&byte| set.contains(byte))
    }

    /// Whether `start` allows a match at `offset`.
    #[inline]
    fn may_start(&self, start: &Start, offset: usize) -> bool {
        self.subject
            .get(offset)
            .is_none_or(|&byte| start.bytes.contains(byte))
    }

    /// The end of the run of members of `set` that starts at `offset`.
    #[inline]
    fn run_end(&mut self, set: &ByteSet, offset: usize) -> Result<usize, PatternError<Stop>> {
        let rest = &self.subject[offset..];
        if *set == ByteSet::ALL {
            return Ok(self.subject.len());
        }
        let length = rest
            .iter()
            .position(|&byte| !set.contains(byte))
            .unwrap_or(rest.len());
        self.charge(length)?;
        Ok(offset + length)
    }

    /// Where a match of `steps` that starts at `offset` ends.
    fn run(&mut self, mut steps: &[Step], mut offset: usize, depth: u32) -> Outcome<Stop> {
        if depth == MAX_DEPTH {
            return Err(PatternError::TooComplex);
        }
        self.charge(1 + steps.len())?;
        while let [step, rest @ ..] = steps {
            steps = rest;
            match &step.item {
                Item::One(set) if self.has_at(set, offset) => offset += 1,
                Item::Literal(literal) => {
                    for byte in literal.bytes() {
                        if self.subject.get(offset) != Some(byte) {
                            return Ok(None);
                        }
                        offset += 1;
                    }
                }
                Item::Possessive(set) => offset = self.run_end(set, offset)?,
                Item::Open(index) => self.spans[usize::from(*index)].0 = offset,
                Item::Close(index) => self.spans[usize::from(*index)].1 = offset,
                Item::Optional(set) => {
                    if self.has_at(set, offset)
                        && let Some(end) = self.run(rest, offset + 1, depth + 1)?
                    {
                        return Ok(Some(end));
                    }
                }
                Item::Longest(set) => return self.longest(set, rest, offset, depth + 1),
                Item::Shortest(set) => return self.shortest(set, rest, offset, depth + 1),
                Item::End if offset == self.subject.len() => {}
                Item::One(_) | Item::End => return Ok(None),
                rare => match self.rare_item(rare, offset)? {
                    Some(end) => offset = end,
                    None => return Ok(None),
                },
            }
        }
        Ok(Some(offset))
    }

    fn longest(
        &mut self,
        set: &ByteSet,
        rest: &[Step],
        offset: usize,
        depth: u32,
    ) -> Outcome<Stop> {
        let (start, last) = (start_of(rest), self.run_end(set, offset)?);
        for candidate in (offset..last + 1).rev() {
            if !self.may_start(start, candidate) {
                self.work += 1;
            } else if let Some(end) = self.run(rest, candidate, depth)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn shortest(
        &mut self,
        set: &ByteSet,
        rest: &[Step],
        mut offset: usize,
        depth: u32,
    ) -> Outcome<Stop> {
        let start = start_of(rest);
        let finds_one_byte = start.only_byte.is_some() && *set == ByteSet::ALL;
        let skipped = set.without(start.bytes);
        loop {
            offset = match finds_one_byte {
                true => self.next_candidate(start, offset)?,
                false => self.run_end(&skipped, offset)?,
            };
            if self.may_start(start, offset)
                && let Some(end) = self.run(rest, offset, depth)?
            {
                return Ok(Some(end));
            }
            if !self.has_at(set, offset) {
                return Ok(None);
            }
            offset += 1;
        }
    }

    #[inline(never)]
    fn rare_item(&mut self, item: &Item, offset: usize) -> Outcome<Stop> {
        let (before, after) = self.subject.split_at(offset);
        let length = match *item {
            Item::Frontier(set) => {
                let is_member = |byte: Option<&u8>| set.contains(byte.copied().unwrap_or(0));
                (!is_member(before.last()) && is_member(after.first())).then_some(0)
            }
            Item::Balanced(open, close) if after.first() == Some(&open) => {
                let length = balanced_length(after, open, close);
                self.charge(length.unwrap_or(after.len()))?;
                length
            }
            Item::Repeat(index) => {
                let (start, end) = self.spans[usize::from(index)];
                self.charge(end - start)?;
                after
                    .starts_with(&self.subject[start..end])
                    .then_some(end - start)
            }
            Item::Fault(error) => return Err(error.widen()),
            _ => None,
        };
        Ok(length.map(|length| offset + length))
    }
}

fn start_of(steps: &[Step]) -> &Start {
    steps.first().map_or(&Start::ANYWHERE, |step| &step.start)
}

/// The length of `text`, which starts with `open`, up to the matching `close`.
fn balanced_length(text: &[u8], open: u8, close: u8) -> Option<usize> {
    let mut depth = 1_usize;
    let last = text[1..].iter().position(|&byte| {
        if byte == close {
            depth -= 1;
        } else if byte == open {
            depth += 1;
        }
        depth == 0
    })?;
    Some(last + 2)
}
