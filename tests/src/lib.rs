//! Whole-product tests and benchmarks of Perigord.

pub mod benchmarks;
pub mod sl_suite;
