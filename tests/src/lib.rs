//! Whole-product tests and benchmarks of Perigord.

pub mod benchmarks;
