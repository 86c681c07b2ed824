//! Engines, nodes, calls, loops and the DSL, on a small language with a stand-in for the compiler.

mod calls;
mod dsl;
mod engine;
mod errors;
mod loops;
mod out_of_turn;
mod shared_cache;
mod toy;
mod trees;
mod walker;
