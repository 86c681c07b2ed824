//! Tests of lowering and of the back end together, on graphs that no optimiser has seen.

mod bench;
mod calls;
mod kinds;
mod listings;
mod operations;
mod random;
mod reference;
mod sketch;
