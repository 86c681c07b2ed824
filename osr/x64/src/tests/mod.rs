//! Tests of the back end from end to end, on graphs that no optimiser has seen.

mod bench;
mod calls;
mod kinds;
mod listings;
mod operations;
mod random;
mod reference;
mod sketch;
