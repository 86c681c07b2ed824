//! Tokens, and the table that numbers names and strings.

use hashbrown::HashMap;

use super::tree::Text;

/// A name or string of one chunk. Equal texts have equal symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Symbol(u32);

#[derive(Default)]
pub(super) struct Symbols {
    texts: Vec<Text>,
    numbers: HashMap<Text, Symbol>,
}

impl Symbols {
    pub fn intern(&mut self, bytes: &[u8]) -> Symbol {
        if let Some(&symbol) = self.numbers.get(bytes) {
            return symbol;
        }
        let symbol = Symbol(self.texts.len() as u32);
        let text = Text::from(bytes);
        self.texts.push(text.clone());
        self.numbers.insert(text, symbol);
        symbol
    }

    pub fn text(&self, symbol: Symbol) -> Text {
        self.texts[symbol.0 as usize].clone()
    }

    /// A name, for a message. Names are ASCII.
    pub fn display(&self, name: Symbol) -> impl std::fmt::Display {
        self.texts[name.0 as usize].escape_ascii()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token {
    Name(Symbol),
    String(Symbol),
    Integer(i64),
    Float(f64),
    /// A byte that starts no token.
    Stray(u8),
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

impl Token {
    pub fn keyword(word: &[u8]) -> Option<Token> {
        Some(match word {
            b"and" => Token::And,
            b"break" => Token::Break,
            b"do" => Token::Do,
            b"else" => Token::Else,
            b"elseif" => Token::Elseif,
            b"end" => Token::End,
            b"false" => Token::False,
            b"for" => Token::For,
            b"function" => Token::Function,
            b"goto" => Token::Goto,
            b"if" => Token::If,
            b"in" => Token::In,
            b"local" => Token::Local,
            b"nil" => Token::Nil,
            b"not" => Token::Not,
            b"or" => Token::Or,
            b"repeat" => Token::Repeat,
            b"return" => Token::Return,
            b"then" => Token::Then,
            b"true" => Token::True,
            b"until" => Token::Until,
            b"while" => Token::While,
            _ => return None,
        })
    }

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
