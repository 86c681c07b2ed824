//! Lua 5.4 on Perigord.
//!
//! To run Lua in a Rust program, see [`embed`]. To offer it on a command line, give [`LuaLanguage`]
//! to `perigord-runner`.
//!
//! # Layers
//!
//! A module imports only from its own layer and from those below it. `tests/library/layers.rs` checks
//! that.
//!
//! | Layer, from the top | Modules | Job |
//! |---|---|---|
//! | 7 | `embed`, `inspect`, `language`, `launch` | The faces that a host, a debugger, the framework and the runner see |
//! | 6 | `library` | The standard library |
//! | 5 | `translate` | From source text to nodes |
//! | 4 | `nodes` | The nodes |
//! | 3 | `runtime` | Operators, calls, errors and coroutines, in plain Rust |
//! | 2 | `value`, `table`, `state` | Values, and the engine's state. They run no guest code |
//! | 1 | `syntax` | From source text to a syntax tree |
//! | 0 | `text`, `stream` | Numbers, patterns and formats; buffered files and pipes |
//!
//! Three things that a lower layer holds are supplied from above: the function that translates a
//! chunk's functions, the one that calls a `__gc`, and the library's own state.

pub mod embed;
mod inspect;
mod language;
mod launch;
mod library;
mod nodes;
mod runtime;
mod state;
mod stream;
#[doc(hidden)]
pub mod syntax;
mod table;
#[doc(hidden)]
pub mod text;
mod translate;
mod value;

pub use state::Lua as LuaLanguage;
