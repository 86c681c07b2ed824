//! Findings about what the code does: builtins, native calls, generic nodes and allocation.

use super::{Finding, Spot};
use crate::explain::Report;
use crate::explain::advice::{Callee, Problem};
use crate::explain::spending::{Cost, Use, guest_call};
use perigord::Generality;
use perigord_osr::{Activity, Leftover, LeftoverKind, Place, Sample};
use std::cmp::Reverse;
use std::collections::btree_map::{BTreeMap, Entry};

/// How many different pieces of evidence a finding keeps.
const MAX_EVIDENCE: usize = 10;

/// A program that allocates at all spends a few percent on collecting, so less is no finding.
const COLLECTING_PERCENT: f64 = 5.0;

/// A finding for each problem, line and subject.
#[derive(Default)]
struct ByLine(BTreeMap<(Problem, String, String), Finding>);

impl ByLine {
    fn entry(&mut self, problem: Problem, subject: String, spot: Option<Spot>) -> &mut Finding {
        let position = spot.as_ref().map(|it| it.position.clone());
        let key = (problem, position.unwrap_or_default(), subject.clone());
        (self.0.entry(key)).or_insert_with(|| Finding::new(problem, subject, Cost::default(), spot))
    }

    fn at_place(&mut self, problem: Problem, place: &Place) -> &mut Finding {
        let subject = match (problem, &place.builtin) {
            (Problem::Builtin | Problem::Allocation, Some(builtin)) => builtin.clone(),
            (Problem::NativeCall(_) | Problem::Generic(Generality::SeveralCases), _) => {
                in_words(place.node)
            }
            _ => String::new(),
        };
        let spot = (place.location.as_ref()).map(|it| Spot::at(&place.function, it));
        self.entry(problem, subject, spot)
    }

    /// Charges the first of `problems` that has been found on the line of `place`, if any has.
    fn charge_known(&mut self, problems: impl Iterator<Item = Problem>, place: &Place, cost: Cost) {
        let Some(position) = place.location.as_ref().map(ToString::to_string) else {
            return;
        };
        for problem in problems {
            let next = (self
                .0
                .range_mut((problem, position.clone(), String::new())..))
            .next();
            if let Some((_, found)) = next.filter(|(key, _)| key.0 == problem && key.1 == position)
            {
                return found.cost += cost;
            }
        }
    }

    /// One finding for each problem and subject, at its costliest line. A large program may spend a
    /// tenth of its time on one sort of operation, and less than a hundredth on any one line.
    fn merged(self) -> Vec<Finding> {
        let mut lines = Vec::from_iter(self.0.into_values());
        lines.sort_by_key(|line| Reverse(line.cost));
        let mut merged = BTreeMap::<(Problem, String), Finding>::new();
        for line in lines {
            match merged.entry((line.problem, line.subject.clone())) {
                Entry::Vacant(entry) => _ = entry.insert(line),
                Entry::Occupied(entry) => {
                    let finding = entry.into_mut();
                    finding.cost += line.cost;
                    finding.is_certain |= line.is_certain;
                    finding
                        .elsewhere
                        .extend(line.spot.map(|it| (it, line.cost)));
                    line.evidence.into_iter().for_each(|it| cite(finding, it));
                }
            }
        }
        merged.into_values().collect()
    }
}

fn cite(finding: &mut Finding, evidence: String) {
    if finding.evidence.len() < MAX_EVIDENCE && !finding.evidence.contains(&evidence) {
        finding.evidence.push(evidence);
    }
}

/// A node's type is the nearest thing to a name for its operation: `GetIndex` gives "get index".
fn in_words(node: &str) -> String {
    let mut words = String::new();
    for character in node.chars() {
        words.extend((character.is_uppercase() && !words.is_empty()).then_some(' '));
        words.extend(character.to_lowercase());
    }
    words
}

pub(super) fn find(report: &Report) -> Vec<Finding> {
    let mut found = ByLine::default();
    let codes = report.histories.iter().filter_map(|it| it.code.as_ref());
    for leftover in codes.flat_map(|code| &code.leftovers) {
        // The code of a builtin that has no caller in it.
        if leftover.place.location.is_none() && leftover.place.builtin.is_some() {
            continue;
        }
        if let Some(problem) = problem_of(leftover) {
            let finding = found.at_place(problem, &leftover.place);
            finding.is_certain = true;
            cite(finding, format!("{} in {}", leftover.kind, leftover.place));
        }
    }
    for sample in report.run.samples() {
        match (Use::of(sample), &sample.place) {
            (Use::Builtins, _) => add_builtin(&mut found, sample),
            (Use::FirstTier | Use::Optimized, Some(place)) => {
                add_compiled(&mut found, sample, place)
            }
            _ => {}
        }
    }
    let mut findings = found.merged();
    findings.extend(collecting(report, &findings));
    findings
}

/// Only a builtin's time in Rust counts. What has been compiled of it is as fast as the program's own code.
fn add_builtin(found: &mut ByLine, sample: &Sample) {
    if !matches!(sample.activity, Activity::Compiled | Activity::FirstTier) {
        let caller = guest_call(sample).zip(sample.location.as_ref());
        let spot = caller.map(|(call, location)| Spot::at(&call.function, location));
        let name = sample.calls[0].function.clone();
        found.entry(Problem::Builtin, name, spot).cost += Cost::of(sample);
    }
}

/// Charges a sample of compiled code to the finding that explains it, if one does.
fn add_compiled(found: &mut ByLine, sample: &Sample, place: &Place) {
    if let Some(problem) = problem_at(place) {
        let finding = found.at_place(problem, place);
        finding.cost += Cost::of(sample);
        if let Some(call) = place.native_call {
            cite(finding, format!("native call of {} in {place}", call.name));
        } else if finding.evidence.is_empty() {
            cite(finding, format!("generic node in {place}"));
        }
    } else if Use::of(sample) == Use::Optimized {
        // The first tier allocates and calls in any case, so these cost nothing more there.
        let calls = [
            Problem::UncachedCall,
            Problem::Generic(Generality::ManyCallees),
        ];
        let problems = place.generality.map(Problem::Generic).into_iter();
        let problems = problems.chain([Problem::Allocation]).chain(calls);
        found.charge_known(problems, place, Cost::of(sample));
    }
}

/// What is wrong at a place, going by the place alone. A cache that has given up explains its node's
/// native calls too.
fn problem_at(place: &Place) -> Option<Problem> {
    match (place.generality, place.native_call) {
        (Some(generality), _) if generality >= Generality::ManyCallees => {
            Some(Problem::Generic(generality))
        }
        (_, Some(call)) => Some(Problem::NativeCall(match call.is_boundary {
            false => Callee::Lifted,
            true if place.through.is_some() => Callee::Framework,
            true if call.declares_effects => Callee::DeclaredBoundary,
            true => Callee::Boundary,
        })),
        _ => None,
    }
}

fn problem_of(leftover: &Leftover) -> Option<Problem> {
    let place = &leftover.place;
    match leftover.kind {
        LeftoverKind::GenericCall if place.generality == Some(Generality::ManyCallees) => {
            Some(Problem::Generic(Generality::ManyCallees))
        }
        LeftoverKind::GenericCall => Some(Problem::UncachedCall),
        _ if !leftover.is_in_loop || !leftover.is_unconditional => None,
        LeftoverKind::NativeCall(_) if place.builtin.is_some() => Some(Problem::Builtin),
        LeftoverKind::NativeCall(_) => problem_at(place),
        LeftoverKind::Allocation(_) => Some(Problem::Allocation),
        // Its generic call is the finding, if the code still makes one.
        LeftoverKind::GenericNode(_) if place.generality == Some(Generality::ManyCallees) => None,
        LeftoverKind::GenericNode(_) => place.generality.map(Problem::Generic),
        _ => None,
    }
}

/// The collector's time. A collection starts soon after the allocation that makes it due, so the
/// function in which most of it starts is likely to allocate most.
fn collecting(report: &Report, others: &[Finding]) -> Option<Finding> {
    let cost = report.spending.all.of(&[Use::Collecting]);
    if cost.percent_of(report.spending.total) < COLLECTING_PERCENT {
        return None;
    }
    let functions = report.functions.iter();
    let function = functions.max_by_key(|it| it.costs.of(&[Use::Collecting]));
    let function = function.filter(|it| 2 * it.costs.of(&[Use::Collecting]).ticks > cost.ticks);
    let spot = function.map(|function| {
        let allocations = others.iter().filter(|it| it.problem == Problem::Allocation);
        let mut spots = allocations.filter_map(|it| it.spot.clone());
        let known = spots.find(|spot| spot.function == function.name);
        known.unwrap_or_else(|| Spot::of_function(function, None))
    });
    let megabytes = |key| report.run.count(key).div_ceil(1 << 20);
    let subject = format!(
        "{} MB allocated, in a heap of up to {} MB",
        megabytes("allocated_bytes"),
        megabytes("peak_heap_bytes")
    );
    Some(Finding::new(Problem::Collecting, subject, cost, spot))
}
