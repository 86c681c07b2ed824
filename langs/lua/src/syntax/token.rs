//! Tokens, and telling keywords from names.

use super::symbols::Symbol;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Name,
    String,
    Integer,
    Float,
    /// A byte that starts no token.
    Stray,
    EndOfFile,
    And,
    Break,
    Do,
    Else,
    Elseif,
    End,
    False,
    For,
    Function,
    Goto,
    If,
    In,
    Local,
    Nil,
    Not,
    Or,
    Repeat,
    Return,
    Then,
    True,
    Until,
    While,
    Plus,
    Minus,
    Star,
    Slash,
    SlashSlash,
    Percent,
    Caret,
    Hash,
    Ampersand,
    Tilde,
    Bar,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Assign,
    OpenParen,
    CloseParen,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    ColonColon,
    Semicolon,
    Colon,
    Comma,
    Dot,
    Concat,
    Ellipsis,
}

/// A word that needs no look-up among a chunk's symbols.
#[derive(Clone, Copy)]
pub(super) struct Reserved {
    /// Its bytes, the first lowest.
    spelling: u64,
    pub token: Token,
    /// Its symbol, if it is a name.
    pub symbol: Symbol,
}

const fn name(text: &str, symbol: Symbol) -> Reserved {
    let mut bytes = [0; 8];
    bytes
        .split_at_mut(text.len())
        .0
        .copy_from_slice(text.as_bytes());
    Reserved {
        spelling: u64::from_le_bytes(bytes),
        token: Token::Name,
        symbol,
    }
}

const fn keyword(text: &str, token: Token) -> Reserved {
    Reserved {
        token,
        ..name(text, Symbol(0))
    }
}

const RESERVED: [Reserved; 24] = [
    name("_ENV", Symbol::ENVIRONMENT),
    name("self", Symbol::SELF),
    keyword("and", Token::And),
    keyword("break", Token::Break),
    keyword("do", Token::Do),
    keyword("else", Token::Else),
    keyword("elseif", Token::Elseif),
    keyword("end", Token::End),
    keyword("false", Token::False),
    keyword("for", Token::For),
    keyword("function", Token::Function),
    keyword("goto", Token::Goto),
    keyword("if", Token::If),
    keyword("in", Token::In),
    keyword("local", Token::Local),
    keyword("nil", Token::Nil),
    keyword("not", Token::Not),
    keyword("or", Token::Or),
    keyword("repeat", Token::Repeat),
    keyword("return", Token::Return),
    keyword("then", Token::Then),
    keyword("true", Token::True),
    keyword("until", Token::Until),
    keyword("while", Token::While),
];

/// A hash table of [`RESERVED`] without collisions.
struct ReservedTable {
    multiplier: u64,
    buckets: [Reserved; 64],
}

const fn bucket_of(spelling: u64, multiplier: u64) -> usize {
    (spelling.wrapping_mul(multiplier) >> 58) as usize
}

/// Tries multipliers, at compile time, until one gives each word a bucket to itself.
const TABLE: &ReservedTable = &{
    let (mut multiplier, mut placed) = (1u64, 0);
    let mut buckets = [keyword("", Token::Stray); 64];
    while placed < RESERVED.len() {
        let bucket = &mut buckets[bucket_of(RESERVED[placed].spelling, multiplier)];
        if bucket.spelling == 0 {
            *bucket = RESERVED[placed];
            placed += 1;
        } else {
            multiplier = multiplier.wrapping_mul(0x9E37_79B9_7F4A_7C15);
            (buckets, placed) = ([keyword("", Token::Stray); 64], 0);
        }
    }
    ReservedTable {
        multiplier,
        buckets,
    }
};

impl Reserved {
    /// The one that a word of one to eight bytes spells, if any.
    #[inline(always)]
    pub fn find(spelling: u64) -> Option<&'static Reserved> {
        let candidate = &TABLE.buckets[bucket_of(spelling, TABLE.multiplier)];
        (candidate.spelling == spelling).then_some(candidate)
    }
}

impl Token {
    /// How a message says that this token is expected.
    pub fn expectation(self) -> &'static str {
        match self {
            Token::EndOfFile => "<eof>",
            Token::Do => "'do'",
            Token::End => "'end'",
            Token::Function => "'function'",
            Token::For => "'for'",
            Token::If => "'if'",
            Token::In => "'in'",
            Token::Repeat => "'repeat'",
            Token::Then => "'then'",
            Token::Until => "'until'",
            Token::While => "'while'",
            Token::Greater => "'>'",
            Token::Assign => "'='",
            Token::OpenParen => "'('",
            Token::CloseParen => "')'",
            Token::OpenBrace => "'{'",
            Token::CloseBrace => "'}'",
            Token::CloseBracket => "']'",
            Token::ColonColon => "'::'",
            Token::Comma => "','",
            _ => "symbol",
        }
    }
}
