//! SimpleLanguage, the demonstration language of Truffle, written as Perigord nodes.
//!
//! ```
//! use perigord::{CapturedOutput, Engine, Launch, Source};
//! use perigord_sl::Sl;
//!
//! let output = CapturedOutput::default();
//! let engine = Engine::builder().output(output.clone()).build(Sl::create);
//! let source = Source::new("answer.sl", "function main() { println(6 * 7); }");
//! engine.enter(|sl| sl.run_program(&source, &[])).unwrap();
//! assert_eq!(output.take_text(), "42\n");
//! ```
//!
//! To host it, with functions and objects of your own, use `perigord_embed::Guest<Sl>`.

mod builder;
mod embed;
mod nodes;
mod runtime;
mod sl;
mod syntax;
mod tools;

pub use sl::Sl;
