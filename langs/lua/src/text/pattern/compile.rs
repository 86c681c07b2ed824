//! From a pattern's text to its items.
//!
//! Patterns have no alternation, so every match passes the same items in the same order. Which
//! captures are open at each item is therefore known here.

use super::PatternError;
use super::set::ByteSet;

pub(super) const MAX_CAPTURES: usize = 32;

/// Few patterns have more steps, and room for these is still a small allocation.
const USUAL_STEPS: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) enum Item {
    One(ByteSet),
    /// Bytes that stand for themselves.
    Literal(Literal),
    /// `?`
    Optional(ByteSet),
    /// `*`. A `+` is `One` and then this.
    Longest(ByteSet),
    /// A `*` after which giving back bytes cannot help.
    Possessive(ByteSet),
    /// `-`
    Shortest(ByteSet),
    /// `%f`
    Frontier(ByteSet),
    /// `%b`
    Balanced(u8, u8),
    Open(u8),
    Close(u8),
    /// `%1`
    Repeat(u8),
    /// `$`
    End,
    Fault(PatternError),
}

/// At least one byte. It takes no more room than a set does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Literal {
    length: u8,
    room: [u8; Literal::CAPACITY],
}

impl Literal {
    const CAPACITY: usize = size_of::<ByteSet>() - 1;

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.length.into()]
    }
}

/// An item, and what is known of a match that starts at it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub item: Item,
    pub start: Start,
}

/// The bytes at which the rest of a pattern can match. It may also match at the subject's end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Start {
    pub bytes: ByteSet,
    pub only_byte: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CaptureKind {
    Unfinished,
    Text,
    Position,
}

/// A compiled pattern.
#[derive(Debug)]
pub struct Pattern {
    pub(super) steps: Vec<Step>,
    pub(super) captures: Vec<CaptureKind>,
    is_anchored: bool,
}

impl Start {
    pub const ANYWHERE: Start = Start {
        bytes: ByteSet::ALL,
        only_byte: None,
    };
}

impl Pattern {
    /// Compiles `text`. A leading `^` is an anchor if `may_anchor`, and otherwise a plain byte.
    pub fn new(text: &[u8], may_anchor: bool) -> Pattern {
        let is_anchored = may_anchor && text.starts_with(b"^");
        let mut compiler = Compiler {
            rest: &text[usize::from(is_anchored)..],
            steps: Vec::with_capacity(text.len().min(USUAL_STEPS)),
            captures: Vec::new(),
        };
        while !compiler.rest.is_empty() {
            match compiler.item() {
                Ok(item) => compiler.push(item),
                Err(fault) => {
                    compiler.push(Item::Fault(fault));
                    break;
                }
            }
        }
        let Compiler {
            mut steps,
            captures,
            ..
        } = compiler;
        analyse(&mut steps);
        Pattern {
            steps,
            captures,
            is_anchored,
        }
    }

    /// Whether `text` matches just itself, as `string.find` decides it.
    pub fn is_plain(text: &[u8]) -> bool {
        !text.iter().any(|byte| {
            matches!(
                byte,
                b'^' | b'$' | b'*' | b'+' | b'?' | b'.' | b'(' | b'[' | b'%' | b'-'
            )
        })
    }

    /// Whether it matches only where the search starts.
    pub fn is_anchored(&self) -> bool {
        self.is_anchored
    }
}

/// Works out, from the back, where each tail of the pattern can start.
fn analyse(steps: &mut [Step]) {
    let mut following = ByteSet::ALL;
    let mut cannot_fail = true;
    for step in steps.iter_mut().rev() {
        if let Item::Longest(set) = step.item
            && (cannot_fail || set.is_disjoint(following))
        {
            step.item = Item::Possessive(set);
        }
        (following, cannot_fail) = match step.item {
            Item::One(set) | Item::Frontier(set) => (set, false),
            Item::Optional(set)
            | Item::Longest(set)
            | Item::Possessive(set)
            | Item::Shortest(set) => (set.union(following), cannot_fail),
            Item::Literal(ref literal) => (ByteSet::single(literal.room[0]), false),
            Item::Balanced(open, _) => (ByteSet::single(open), false),
            Item::Open(_) | Item::Close(_) => (following, cannot_fail),
            Item::End => (ByteSet::EMPTY, false),
            Item::Repeat(_) | Item::Fault(_) => (ByteSet::ALL, false),
        };
        step.start = Start {
            bytes: following,
            only_byte: following.only_member(),
        };
    }
}

struct Compiler<'a> {
    rest: &'a [u8],
    steps: Vec<Step>,
    captures: Vec<CaptureKind>,
}

impl Compiler<'_> {
    fn push(&mut self, item: Item) {
        self.steps.push(Step {
            item,
            start: Start::ANYWHERE,
        });
    }

    fn item(&mut self) -> Result<Item, PatternError> {
        let (item, length) = match *self.rest {
            [b'(', b')', ..] => (self.open(CaptureKind::Position)?, 2),
            [b'(', ..] => (self.open(CaptureKind::Unfinished)?, 1),
            [b')', ..] => (self.close()?, 1),
            [b'$'] => (Item::End, 1),
            [b'%', b'b', open, close, ..] => (Item::Balanced(open, close), 4),
            [b'%', b'b', ..] => {
                return Err(PatternError::Malformed(
                    &"malformed pattern (missing arguments to '%b')",
                ));
            }
            [b'%', b'f', b'[', ..] => {
                self.rest = &self.rest[2..];
                (Item::Frontier(self.class()?), 0)
            }
            [b'%', b'f', ..] => {
                return Err(PatternError::Malformed(
                    &"missing '[' after '%f' in pattern",
                ));
            }
            [b'%', digit @ b'0'..=b'9', ..] => (self.back_reference(digit - b'0')?, 2),
            _ => return self.literal().map_or_else(|| self.quantified_class(), Ok),
        };
        self.rest = &self.rest[length..];
        Ok(item)
    }

    fn open(&mut self, kind: CaptureKind) -> Result<Item, PatternError> {
        if self.captures.len() == MAX_CAPTURES {
            return Err(PatternError::Malformed(&"too many captures"));
        }
        self.captures.push(kind);
        Ok(Item::Open(self.captures.len() as u8 - 1))
    }

    fn close(&mut self) -> Result<Item, PatternError> {
        let index = self
            .captures
            .iter()
            .rposition(|&kind| kind == CaptureKind::Unfinished);
        let index = index.ok_or(PatternError::Malformed(&"invalid pattern capture"))?;
        self.captures[index] = CaptureKind::Text;
        Ok(Item::Close(index as u8))
    }

    fn back_reference(&self, number: u8) -> Result<Item, PatternError> {
        match self.captures.get(usize::from(number).wrapping_sub(1)) {
            Some(CaptureKind::Text) => Ok(Item::Repeat(number - 1)),
            Some(CaptureKind::Position) => Ok(Item::One(ByteSet::EMPTY)),
            _ => Err(PatternError::CaptureIndex(number)),
        }
    }

    /// Takes the bytes that come next, as far as each stands for itself and has no quantifier.
    fn literal(&mut self) -> Option<Item> {
        let (mut room, mut length) = ([0; Literal::CAPACITY], 0);
        while length < room.len() {
            let (byte, rest) = match self.rest {
                [b'%', byte, rest @ ..] if !byte.is_ascii_alphanumeric() => (byte, rest),
                [] | [b'%' | b'.' | b'[' | b'(' | b')' | b'$', ..] => break,
                [byte, rest @ ..] => (byte, rest),
            };
            if let [b'?' | b'*' | b'+' | b'-', ..] = rest {
                break;
            }
            (room[length], length, self.rest) = (*byte, length + 1, rest);
        }
        let length = length as u8;
        (length > 0).then_some(Item::Literal(Literal { length, room }))
    }

    fn quantified_class(&mut self) -> Result<Item, PatternError> {
        let set = self.class()?;
        let item = match self.rest.first() {
            Some(b'?') => Item::Optional(set),
            Some(b'*') => Item::Longest(set),
            Some(b'-') => Item::Shortest(set),
            Some(b'+') => {
                self.push(Item::One(set));
                Item::Longest(set)
            }
            _ => return Ok(Item::One(set)),
        };
        self.rest = &self.rest[1..];
        Ok(item)
    }

    fn class(&mut self) -> Result<ByteSet, PatternError> {
        let (set, rest) = match self.rest {
            [b'.', rest @ ..] => (ByteSet::ALL, rest),
            [b'[', b'^', rest @ ..] => {
                bracketed(rest).map(|(set, rest)| (set.complement(), rest))?
            }
            [b'[', rest @ ..] => bracketed(rest)?,
            [b'%', letter, rest @ ..] => (ByteSet::escaped(*letter), rest),
            [b'%'] | [] => {
                return Err(PatternError::Malformed(
                    &"malformed pattern (ends with '%')",
                ));
            }
            [byte, rest @ ..] => (ByteSet::single(*byte), rest),
        };
        self.rest = rest;
        Ok(set)
    }
}

/// The set that `text` lists, and what follows its `]`. A `]` that comes first is a member.
fn bracketed(text: &[u8]) -> Result<(ByteSet, &[u8]), PatternError> {
    let mut length = 0;
    while length == 0 || text.get(length) != Some(&b']') {
        length += match text.get(length) {
            Some(b'%') => 2,
            Some(_) => 1,
            None => return Err(PatternError::Malformed(&"malformed pattern (missing ']')")),
        };
    }
    let (mut set, mut members) = (ByteSet::EMPTY, &text[..length]);
    loop {
        (set, members) = match members {
            [b'%', letter, rest @ ..] => (set.union(ByteSet::escaped(*letter)), rest),
            [first, b'-', last, rest @ ..] => (set.with_range(*first, *last), rest),
            [byte, rest @ ..] => (set.with_range(*byte, *byte), rest),
            [] => return Ok((set, &text[length + 1..])),
        };
    }
}
