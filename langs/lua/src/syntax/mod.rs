//! From source bytes to a resolved syntax tree. Nothing here knows the runtime.

mod chunk;
mod error;
mod expression;
mod fold;
mod input;
mod lexer;
mod parser;
mod scanner;
mod scope;
mod statement;
#[cfg(test)]
mod tests;
mod token;
mod tree;

pub use chunk::{chunk_id, skip_file_prefix};
pub use error::SyntaxError;
pub use input::Input;
pub use lexer::MAX_SOURCE_BYTES;
pub use parser::{parse, parse_from};
pub use tree::*;
