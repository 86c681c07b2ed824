//! The parts, each alone and in a small language.

mod call;
mod lisp;
mod string;
mod variable;
