//! From source bytes to a resolved syntax tree. Nothing here knows the runtime.

mod chunk;
mod error;
mod expression;
mod fold;
mod lexer;
mod parser;
mod scope;
mod statement;
#[cfg(test)]
mod tests;
mod token;
mod tree;

pub use chunk::{chunk_id, skip_file_prefix};
pub use error::SyntaxError;
pub use parser::{MAX_SOURCE_BYTES, parse, parse_while};
pub use tree::*;
