//! Hosts in safe Rust, for each language and in every mode of the engine.
#![forbid(unsafe_code)]

#[macro_use]
mod support;

mod asynchronous;
mod errors;
mod hosts;
mod lua;
mod released;
mod scopes;
mod serialization;
mod values;
