//! Lifted code means the same natively, as IR and compiled.

// The cases are odd on purpose.
#![allow(clippy::all, unused_assignments, unused_parens)]

#[macro_use]
mod harness;

mod calls;
mod control;
mod data;
mod equality;
mod folding;
mod idioms;
mod iterators;
mod library;
mod long;
mod numbers;
mod pitfalls;
mod refusals;
