//! Tests of stamps, the builder and the optimiser's passes.

mod machine;
mod random;
