//! Where a step ends.

use super::breakpoints::{Visit, address_of};
use super::stack::{active_stacks, depth, for_each_call};
use perigord::instrument::{Probe, for_each_probe};
use perigord::{Gc, Language, Location};
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StepKind {
    In,
    Over,
    Out,
}

pub(super) struct Step {
    pub kind: StepKind,
    /// Where it started.
    depth: usize,
    location: Option<Location>,
    visit: Visit,
    /// The probes of the functions that were on the stack then. Only a step in can end at another.
    probes: HashSet<usize>,
}

impl Step {
    /// One that starts at the statement where the program has stopped.
    pub fn start<L: Language>(kind: StepKind, from: &Probe<L>) -> Step {
        let (mut probes, mut functions, mut depth) = (HashSet::new(), HashSet::new(), 0);
        for_each_call::<L>(&active_stacks(), |_, call| {
            depth += 1;
            if kind != StepKind::In && functions.insert(Gc::address(call.target())) {
                for_each_probe::<L>(call.target().root(), |it| {
                    _ = probes.insert(address_of(&it))
                });
            }
        });
        let (location, visit) = (
            from.location.clone(),
            Visit::starting(address_of(from), depth),
        );
        Step {
            kind,
            depth,
            location,
            visit,
            probes,
        }
    }

    pub fn may_end_at(&self, probe: usize) -> bool {
        self.kind == StepKind::In || self.probes.contains(&probe)
    }

    /// Whether it ends where the program is, at the end of a statement.
    pub fn ends_after<L: Language>(&self) -> bool {
        self.kind == StepKind::Out && depth::<L>() < self.depth
    }

    pub fn ends_before<L: Language>(&mut self, probe: &Probe<L>) -> bool {
        let depth = depth::<L>();
        if depth != self.depth || self.kind == StepKind::Out {
            return depth < self.depth || self.kind == StepKind::In;
        }
        let places = self.location.as_ref().zip(probe.location.as_ref());
        let is_same_line =
            places.is_some_and(|(from, to)| from.source.is(&to.source) && from.line() == to.line());
        !(is_same_line && self.visit.includes(address_of(probe), || depth))
    }
}
