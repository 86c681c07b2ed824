//! How a syntax tree is stored: in one array of 32-bit words for a whole chunk, which takes one to
//! three times the memory of the source.
//!
//! A *record* is a header word, which holds a [`Kind`] and a line, and the words that its kind lists.
//! A record is named by its index in the array. An expression is a word with a [`Tag`]: a leaf is
//! all there, and anything else points to a record.
//!
//! Invariant: a record is written when the parser has read its last token, or where a comment here
//! says so. Indices thus grow in source order, and one tells which locals are in scope.

use super::symbols::Symbol;
use super::tree::{BinaryOperator, ExprId, Line, LocalId, Reference, UnaryOperator};

/// The most words of a tree. An index then fits beside a [`Tag`], and in the code of a site.
pub(super) const MAX_WORDS: usize = 1 << 28;

/// Defines an enum without fields, and `ALL`, which turns a number back into its variant.
macro_rules! numbered {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            pub(super) const ALL: &[$name] = &[$($name::$variant),*];
        }
    };
}
pub(super) use numbered;

numbered! {
    /// What a record is, and the words after its header. A *list* is a length and as many words.
    pub(super) enum Kind {
        /// The low and the high half.
        Integer,
        /// The low and the high half of its bits.
        Float,
        /// Object, key.
        Index,
        /// The same, as the target of an assignment.
        Store,
        /// Receiver, name. It is the callee of a call.
        Method,
        /// Callee, list of arguments.
        Call,
        /// A call or `...`.
        First,
        /// List of operands.
        Concat,
        /// Temporary, list of steps.
        Chain,
        /// Element count, [`table_summary`], list of field words. A field is an expression, a
        /// [`Tag::FieldName`] and an expression, or a `Keyed` record.
        Table,
        /// Key, value.
        Keyed,
        /// Last line, body, offset in the source, slot count, [`function_summary`], local count, four
        /// words for each local (name, [`local_summary`], start and end of its scope), and two for
        /// each upvalue (name, variable).
        Function,
        /// Whether it has a variable to close, list of statements, list of labels.
        Block,
        /// Statement number, first free slot, [`REACHED_FORWARD`] and [`REACHED_BACKWARD`].
        Label,
        /// Offset in the source. This and the next two are written before a loop's locals are declared.
        Counting,
        /// Offset in the source.
        Iteration,
        /// Nothing.
        Closing,
        /// Call.
        CallStatement,
        /// First local, local count, list of values. It is written before the locals are declared.
        Local,
        /// Local, function.
        LocalFunction,
        /// Target count, list of targets and then values.
        Assign,
        /// Block.
        Do,
        /// List of each condition and its block, and then the `else` block if there is one.
        If,
        /// Condition, body, offset in the source.
        While,
        /// Condition, body, offset in the source.
        Repeat,
        /// `Counting` record, first local, start, limit, step, body.
        NumericFor,
        /// `Iteration` record, `Closing` record, first local, variable count, body, list of values.
        GenericFor,
        /// Whether it is a tail call, list of values.
        Return,
        /// Nothing.
        Break,
        /// Label.
        Goto,
        /// Expression, number of the mark that comes before it. Only [`Marks`](super::Marks) has this
        /// and the next.
        MarkBefore,
        /// Expression, number of the mark that comes after it.
        MarkAfter,
    }
}

/// What a header says. The record of an operator holds its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Head {
    Plain(Kind),
    Unary(UnaryOperator),
    Binary(BinaryOperator),
}

const FIRST_UNARY: usize = Kind::ALL.len();
const FIRST_BINARY: usize = FIRST_UNARY + UnaryOperator::ALL.len();
const HEAD_BITS: u32 = 6;

/// Each head, by its number. The numbers that none has repeat the first.
static HEADS: [Head; 1 << HEAD_BITS] = {
    let mut heads = [Head::Plain(Kind::ALL[0]); 1 << HEAD_BITS];
    let mut number = 0;
    while number < FIRST_BINARY + BinaryOperator::ALL.len() {
        heads[number] = match number {
            ..FIRST_UNARY => Head::Plain(Kind::ALL[number]),
            FIRST_UNARY..FIRST_BINARY => Head::Unary(UnaryOperator::ALL[number - FIRST_UNARY]),
            _ => Head::Binary(BinaryOperator::ALL[number - FIRST_BINARY]),
        };
        number += 1;
    }
    heads
};

/// In a header: the line is this or a later one, and is in the word before the header.
pub(super) const FAR_LINE: Line = Line::MAX >> HEAD_BITS;

impl From<Kind> for Head {
    #[inline(always)]
    fn from(kind: Kind) -> Head {
        Head::Plain(kind)
    }
}

impl Head {
    #[inline(always)]
    pub fn header(self, line: Line) -> u32 {
        let number = match self {
            Head::Plain(kind) => kind as usize,
            Head::Unary(operator) => FIRST_UNARY + operator as usize,
            Head::Binary(operator) => FIRST_BINARY + operator as usize,
        };
        line.min(FAR_LINE) << HEAD_BITS | number as u32
    }

    #[inline(always)]
    pub fn of(header: u32) -> Head {
        HEADS[header as usize % HEADS.len()]
    }
}

/// The line of the record at `index`.
#[inline(always)]
pub(super) fn line_at(words: &[u32], index: usize) -> Line {
    match words[index] >> HEAD_BITS {
        FAR_LINE => words[index - 1],
        line => line,
    }
}

/// The 64 bits of the `Integer` or `Float` record at `index`.
#[inline(always)]
pub(super) fn bits_at(words: &[u32], index: usize) -> u64 {
    u64::from(words[index + 2]) << 32 | u64::from(words[index + 1])
}

numbered! {
    /// The low bits of an expression's word, which say what the others are.
    pub(super) enum Tag {
        /// The index of a record.
        Record,
        /// A local.
        Local,
        /// The index of an upvalue.
        Capture,
        /// A symbol.
        String,
        /// A signed integer.
        Integer,
        /// Which of `nil`, `false` and `true` it is.
        Keyword,
        /// Nothing: it is `...`.
        Varargs,
        /// A symbol. In a constructor, it is the key of the expression in the next word.
        FieldName,
    }
}

const TAG_BITS: u32 = 3;

impl ExprId {
    pub(super) const NIL: ExprId = ExprId::new(Tag::Keyword, 0);
    pub(super) const FALSE: ExprId = ExprId::new(Tag::Keyword, 1);
    pub(super) const TRUE: ExprId = ExprId::new(Tag::Keyword, 2);
    pub(super) const VARARGS: ExprId = ExprId::new(Tag::Varargs, 0);

    #[inline(always)]
    pub(super) const fn new(tag: Tag, payload: u32) -> ExprId {
        ExprId(payload << TAG_BITS | tag as u32)
    }

    /// A string constant.
    #[inline(always)]
    pub fn string(symbol: Symbol) -> ExprId {
        ExprId::new(Tag::String, symbol.0)
    }

    /// A local or an upvalue.
    #[inline(always)]
    pub fn variable(variable: Reference) -> ExprId {
        match variable {
            Reference::Local(local) => ExprId::new(Tag::Local, local.0),
            Reference::Capture(index) => ExprId::new(Tag::Capture, index),
        }
    }

    /// An integer constant, if it needs no record.
    #[inline(always)]
    pub(super) fn small_integer(value: i64) -> Option<ExprId> {
        Some(ExprId::new(Tag::Integer, value as u32)).filter(|it| it.signed_payload() == value)
    }

    #[inline(always)]
    pub(super) fn tag(self) -> Tag {
        Tag::ALL[self.0 as usize % (1 << TAG_BITS)]
    }

    #[inline(always)]
    pub(super) fn payload(self) -> u32 {
        self.0 >> TAG_BITS
    }

    #[inline(always)]
    pub(super) fn signed_payload(self) -> i64 {
        (self.0 as i32 >> TAG_BITS).into()
    }

    /// The index of its record, if it has one.
    #[inline(always)]
    pub(super) fn record(self) -> Option<usize> {
        (self.tag() == Tag::Record).then_some(self.payload() as usize)
    }

    /// Its symbol, if it is a string constant.
    #[inline(always)]
    pub fn as_string(self) -> Option<Symbol> {
        (self.tag() == Tag::String).then_some(Symbol(self.payload()))
    }

    /// Its variable, if it is a local or an upvalue.
    #[inline(always)]
    pub fn as_variable(self) -> Option<Reference> {
        match self.tag() {
            Tag::Local => Some(Reference::Local(LocalId(self.payload()))),
            Tag::Capture => Some(Reference::Capture(self.payload())),
            _ => None,
        }
    }

    /// The index of its record, if it has one of this kind.
    #[inline(always)]
    pub(super) fn record_of(self, kind: Kind, words: &[u32]) -> Option<usize> {
        let is_of_kind = |index: &usize| words[*index] % (1 << HEAD_BITS) == kind as u32;
        self.record().filter(is_of_kind)
    }

    /// Whether it gives all its values when it is last in a list.
    #[inline(always)]
    pub(super) fn is_multiple(self, words: &[u32]) -> bool {
        self == ExprId::VARARGS || self.record_of(Kind::Call, words).is_some()
    }

    /// The expression inside its marks, if it has any.
    #[inline(always)]
    pub(super) fn unmarked(mut self, words: &[u32]) -> ExprId {
        while let Some(index) = self.record()
            && let Head::Plain(Kind::MarkBefore | Kind::MarkAfter) = Head::of(words[index])
        {
            self = ExprId(words[index + 1]);
        }
        self
    }
}

/// The bits of a table's summary. Above them lies its count of constants.
pub(super) mod table_summary {
    pub const IS_DATA: u32 = 1;
    pub const IS_CONSTANT: u32 = 2;
    pub const COUNT_SHIFT: u32 = 2;
}

/// The bits of a function's summary. Its lowest byte is the count of parameters.
pub(super) mod function_summary {
    /// Where the byte with the count of upvalues starts.
    pub const UPVALUES_SHIFT: u32 = 8;
    pub const IS_VARARG: u32 = 1 << 16;
    pub const HAS_VARIABLE_TO_CLOSE: u32 = 1 << 17;
}

/// The bits of a local's summary. Above them lies its slot.
pub(super) mod local_summary {
    pub const IS_CAPTURED: u32 = 1;
    pub const IS_ASSIGNED: u32 = 2;
    pub const IS_CLOSED: u32 = 4;
    pub const SLOT_SHIFT: u32 = 3;
}

/// In a label: a `goto` before it jumps to it.
pub(super) const REACHED_FORWARD: u32 = 1;
/// In a label: a `goto` after it jumps to it.
pub(super) const REACHED_BACKWARD: u32 = 2;

/// `bit` if `condition` holds, and otherwise zero.
#[inline(always)]
pub(super) fn bit_if(condition: bool, bit: u32) -> u32 {
    if condition { bit } else { 0 }
}
