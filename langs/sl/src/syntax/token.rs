//! Tokens.

use logos::{FilterResult, Lexer, Logos};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BadToken {
    #[default]
    Unknown,
    OpenComment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(error = BadToken)]
#[logos(skip r"[ \t\r\n\x0C]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
pub enum Token {
    #[token("function")]
    Function,
    #[token("if")]
    If,
    #[token("else")]
    Else,
    #[token("while")]
    While,
    #[token("break")]
    Break,
    #[token("continue")]
    Continue,
    #[token("return")]
    Return,
    #[token("debugger")]
    Debugger,
    #[regex("[A-Za-z_$][A-Za-z0-9_$]*")]
    Name,
    #[regex("0|[1-9][0-9]*")]
    Number,
    #[regex(r#""[^"\r\n]*""#)]
    String,
    #[token("(")]
    OpenParenthesis,
    #[token(")")]
    CloseParenthesis,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token(".")]
    Dot,
    #[token("=")]
    Assign,
    #[token("||")]
    Or,
    #[token("&&")]
    And,
    #[token("<")]
    Less,
    #[token("<=")]
    LessOrEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterOrEqual,
    #[token("==")]
    Equal,
    #[token("!=")]
    NotEqual,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    /// The lexer never gives this: it skips comments, and the parser marks the end with it.
    #[token("/*", skip_comment)]
    End,
}

fn skip_comment(lexer: &mut Lexer<Token>) -> FilterResult<(), BadToken> {
    match lexer.remainder().find("*/") {
        Some(length) => {
            lexer.bump(length + 2);
            FilterResult::Skip
        }
        None => FilterResult::Error(BadToken::OpenComment),
    }
}
