//! The parts, each alone and in a small language.

mod call;
mod data;
mod lisp;
mod string;
mod variable;
