//! Whole-product tests and benchmarks of Perigord.

/// The examples of the manual's page on embedding.
#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
pub struct EmbeddingManual;

pub mod benchmarks;
pub mod fuzz;
#[cfg(target_os = "linux")]
pub mod refusal;
pub mod sl_suite;
pub mod sweep;
