//! Whole-product tests and benchmarks of Perigord.
