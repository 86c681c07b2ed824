//! Whole-product tests and benchmarks of Perigord.

pub mod benchmarks;
pub mod fuzz;
pub mod refusal;
pub mod sl_suite;
pub mod sweep;
