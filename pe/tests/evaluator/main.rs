//! Tests of the partial evaluator alone: trees go in, and graphs come out unoptimised.

#![allow(unsafe_code)]

mod calls;
mod folding;
mod harness;
mod language;
mod loops;
mod objects;
