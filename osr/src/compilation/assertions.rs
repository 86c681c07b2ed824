//! The checks that a language asks for with `assert_constant` and `never_compiled`.
//!
//! Each leaves a call of a marker function in the graph if it fails, so a path that the evaluator
//! tried and took back does not count.

use perigord_pe::cfg::reverse_postorder;
use perigord_pe::graph::{Graph, Op, Origin};

const MARKERS: [(&str, &str); 2] = [
    (
        "failed_assert_constant",
        "a value given to assert_constant is not constant",
    ),
    (
        "failed_never_compiled",
        "never_compiled is reached without a deoptimize() before it",
    ),
];

/// What the first failed assertion says, and the method that makes it.
pub(super) fn find_failure(graph: &Graph) -> Option<(&'static str, Origin)> {
    let blocks = reverse_postorder(graph).into_iter();
    let mut insts = blocks.flat_map(|block| &graph.blocks[block].insts);
    insts.find_map(|&inst| {
        let Op::CallNative(function) = graph.insts[inst].op else {
            return None;
        };
        let (marker, problem) = MARKERS
            .into_iter()
            .find(|(name, _)| *name == function.name)?;
        let origin = graph.insts[inst].origin;
        let data = graph.origins[origin];
        let is_the_assertion = marker.strip_prefix("failed_") == Some(data.method.name);
        Some((
            problem,
            data.caller.filter(|_| is_the_assertion).unwrap_or(origin),
        ))
    })
}
