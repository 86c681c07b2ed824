//! A stack machine with numbers, arrays and functions, twice: as a [plain Rust loop](plain), and as
//! the [same loop on Perigord](Vm). `docs/bytecode.md` leads from one to the other.

mod assembler;
mod bytecode;
mod caches;
mod language;
mod machine;
pub mod plain;
mod verifier;

pub use language::Vm;
