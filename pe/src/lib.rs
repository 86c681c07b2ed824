//! The partial evaluator and optimiser of Perigord. It knows no machine and no language.
//!
//! It is a part of `perigord-osr`, which requires its exact version. Nothing here is stable API.

pub mod builder;
pub mod cache;
pub mod evaluator;
pub mod graph;
pub mod optimize;
pub mod plan;
pub mod stamp;
pub mod text;
pub mod verify;

#[doc(hidden)]
pub mod cfg;
