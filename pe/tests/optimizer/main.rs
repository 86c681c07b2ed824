//! Tests of stamps, the builder and the optimiser's passes.
//!
//! Each snapshot shows a rewrite next to the nearest case that must stay as it is.

mod arithmetic;
mod builder;
mod control;
mod folding;
mod loops;
mod machine;
mod memory;
mod random;
mod stamps;
mod switches;
mod verifier;

use perigord_pe::{optimize::optimize, text::parse, verify::verify};

/// The graph in `text`, verified after each phase, and printed after the last.
fn optimized(text: &str) -> String {
    let mut graph = parse(text).unwrap();
    verify(&graph).unwrap();
    optimize(&mut graph, &mut |_, graph| verify(graph).unwrap());
    graph.to_string().replace(" []", "")
}
