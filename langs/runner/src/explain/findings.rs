//! What in the histories is likely to cost time, and what to change.

use super::history::History;
use perigord::Location;
use perigord_osr::{EventKind, Leftover, LeftoverKind};
use std::collections::HashSet;

/// Code that is discarded this often for one cause is not just warming up.
const REPEATED_DISCARDS: u64 = 5;

/// Nor is code that is left this often in one place.
const REPEATED_EXITS: u64 = 100;

/// The sorts of finding, the costliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Problem {
    NotCompiled,
    DeoptimizationLoop,
    GenericCall,
    BoundaryCall,
    Allocation,
    GenericNode,
}

impl Problem {
    pub(super) fn heading(self) -> &'static str {
        match self {
            Problem::NotCompiled => "Not compiled",
            Problem::DeoptimizationLoop => "Deoptimisation loop",
            Problem::GenericCall => "Call site gone generic",
            Problem::BoundaryCall => "Boundary call in a hot loop",
            Problem::Allocation => "Allocation in a hot loop",
            Problem::GenericNode => "Generic node in a hot loop",
        }
    }

    pub(super) fn advice(self) -> &'static str {
        match self {
            Problem::NotCompiled => {
                "It stays in the tier below, though its loops and callees may compile."
            }
            Problem::DeoptimizationLoop => {
                "Something that the code takes for constant keeps changing. In the program, change it \
                 outside the hot loop. In the language, let the node move to a general case for good, \
                 or hold the value in a Stable or a Var in place of a State."
            }
            Problem::GenericCall => {
                "The callee is not known, so it cannot be inlined. In the program, give each site at \
                 most three callees. In the language, call through an IndirectCall, or keep the callee \
                 in a State."
            }
            Problem::BoundaryCall => {
                "The compiler cannot see into native code. In the program, move the operation out of \
                 the loop. In the language, #[lift] its common case, or declare fewer effects, as in \
                 #[boundary(pure)]."
            }
            Problem::Allocation => {
                "The object escapes: it is stored, passed to a call that is not inlined, or has no \
                 constant size."
            }
            Problem::GenericNode => {
                "The node has met several kinds of operand, and its code tests for each. In the \
                 program, keep to one type or one shape there."
            }
        }
    }
}

pub(super) struct Finding {
    pub(super) problem: Problem,
    pub(super) cause: String,
    /// The index of the history that it is about, and a place in that one's code.
    pub(super) history: usize,
    pub(super) location: Option<Location>,
}

/// Grouped by problem. What several compilations share is given once.
pub(super) fn find(histories: &[History]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, history) in histories.iter().enumerate() {
        let mut add = |problem, cause, location| {
            findings.push(Finding {
                problem,
                cause,
                history: index,
                location,
            });
        };
        let title = &history.title;
        for entry in &history.entries {
            if let EventKind::BailedOut { cause, .. }
            | EventKind::FirstTierBailedOut { cause, .. } = &entry.kind
            {
                add(Problem::NotCompiled, format!("{title}: {cause}"), None);
            }
        }
        if let Some((cause, location)) = deoptimization_loop(history) {
            add(
                Problem::DeoptimizationLoop,
                format!("{title}: {cause}"),
                location,
            );
        }
        for leftover in history.code.iter().flat_map(|code| &code.leftovers) {
            if let Some(problem) = problem_of(leftover) {
                let cause = format!("{} in {}", leftover.kind, leftover.place);
                add(problem, cause, leftover.place.location.clone());
            }
        }
    }
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert(finding.cause.clone()));
    findings.sort_by_key(|finding| finding.problem);
    findings
}

fn problem_of(leftover: &Leftover) -> Option<Problem> {
    match leftover.kind {
        LeftoverKind::GenericCall => Some(Problem::GenericCall),
        _ if !leftover.is_in_loop || !leftover.is_unconditional => None,
        LeftoverKind::NativeCall(_) => Some(Problem::BoundaryCall),
        LeftoverKind::Allocation(_) => Some(Problem::Allocation),
        // Its call is reported.
        LeftoverKind::GenericNode(_) if leftover.place.node == "IndirectCall" => None,
        LeftoverKind::GenericNode(_) => Some(Problem::GenericNode),
        _ => None,
    }
}

/// The commonest discard and the commonest exit, if either repeats too much.
fn deoptimization_loop(history: &History) -> Option<(String, Option<Location>)> {
    let commonest = |is_wanted: fn(&EventKind) -> bool| {
        let entries = history.entries.iter().filter(|it| is_wanted(&it.kind));
        entries.max_by_key(|entry| entry.count)
    };
    let discard = commonest(|kind| matches!(kind, EventKind::Discarded { .. }));
    let exit = commonest(|kind| matches!(kind, EventKind::Deoptimized { .. }));
    let cap = commonest(|kind| matches!(kind, EventKind::Capped { .. }));
    let repeats = cap.is_some()
        || discard.is_some_and(|entry| entry.count >= REPEATED_DISCARDS)
        || exit.is_some_and(|entry| entry.count >= REPEATED_EXITS);
    let location = exit.and_then(|entry| match &entry.kind {
        EventKind::Deoptimized { place, .. } => place.as_ref()?.location.clone(),
        _ => None,
    });
    let mut parts: Vec<_> = discard
        .into_iter()
        .chain(exit)
        .map(|it| it.describe())
        .collect();
    parts.extend(cap.map(|_| "it is no longer optimised".into()));
    repeats.then(|| (parts.join("; "), location))
}
