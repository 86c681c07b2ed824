//! Tests of Lox. Those of its command are in `langs/cli`.

mod compiled;
mod programs;
mod syntax;
