//! From source bytes to a resolved syntax tree. Nothing here knows the runtime.
//!
//! | Files | Job |
//! |---|---|
//! | `lexer`, `scanner`, `token`, `symbols` | From bytes to tokens |
//! | `parser`, `statement`, `expression`, `constructor`, `fold` | The grammar |
//! | `scope`, `jumps` | Resolving names and labels |
//! | `records`, `writer` | The tree as it is stored: one array of words for a chunk |
//! | `tree`, `function`, `reader` | The tree as the layers above see it |
//! | `line_log`, `marks` | For hooks and debuggers: where the work moves from line to line |

mod chunk;
mod constructor;
mod error;
mod expression;
mod fold;
mod function;
mod input;
mod jumps;
mod lexer;
mod line_log;
mod marks;
mod parser;
mod reader;
mod records;
mod scanner;
mod scope;
mod statement;
mod symbols;
#[cfg(test)]
mod tests;
mod token;
mod tree;
mod writer;

pub use chunk::{chunk_id, skip_file_prefix};
pub use constructor::LARGE_DATA;
pub use error::SyntaxError;
pub use function::{Function, Local};
pub use input::Input;
pub use lexer::MAX_SOURCE_BYTES;
pub use line_log::LineLog;
pub use marks::{Mark, MarkKind, Marks};
pub use parser::{parse, parse_from};
pub use reader::{Fields, List, Tree};
pub use scanner::is_name_byte;
pub use symbols::Symbol;
pub use tree::*;
