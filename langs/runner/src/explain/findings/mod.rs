//! What has cost time in a run, or is likely to in a longer one.
//!
//! A finding comes from samples, from the compiler's events, or from both. Its cost is always the
//! time that was sampled at its place, which is the most that a remedy could save.

mod in_code;
mod in_tiering;

use super::advice::Problem;
use super::functions::Function;
use super::spending::{Cost, FEW_TICKS};
use super::{Report, counted};
use perigord::Location;
use std::cmp::Reverse;
use std::ops::Add;

/// Fewer samples than this at one place may be chance.
const LEAST_TICKS: u32 = 3;

/// A smaller share of the run is not worth a change.
const LEAST_PERCENT: f64 = 1.0;

pub(super) struct Finding {
    pub(super) problem: Problem,
    /// What follows the problem's title, in the guest's words. It may be empty.
    pub(super) subject: String,
    pub(super) cost: Cost,
    /// Where most of that went.
    pub(super) spot: Option<Spot>,
    /// The other lines that have the same problem, the costliest first.
    pub(super) elsewhere: Vec<(Spot, Cost)>,
    /// What it rests on, in the words of the language's implementer.
    pub(super) evidence: Vec<String>,
    /// Whether the compiler's events give it, so that it holds without samples too.
    is_certain: bool,
}

/// A place in the guest's program.
#[derive(Clone)]
pub(super) struct Spot {
    pub(super) function: String,
    /// As `file:line`.
    pub(super) position: String,
    /// The line to show. For a function that is hurt by other code, it lies in that code.
    pub(super) location: Option<Location>,
}

impl Spot {
    fn at(function: &str, location: &Location) -> Spot {
        Spot {
            function: function.into(),
            position: location.to_string(),
            location: Some(location.clone()),
        }
    }

    fn of_function(function: &Function, location: Option<&Location>) -> Spot {
        Spot {
            function: function.name.into(),
            position: function.position.into(),
            location: location.cloned(),
        }
    }
}

impl Finding {
    fn new(problem: Problem, subject: String, cost: Cost, spot: Option<Spot>) -> Finding {
        Finding {
            problem,
            subject,
            cost,
            spot,
            elsewhere: Vec::new(),
            evidence: Vec::new(),
            is_certain: false,
        }
    }

    /// What follows its place, if it has others.
    pub(super) fn spread(&self, total: Cost) -> String {
        let others = self.elsewhere.iter().map(|(_, cost)| *cost);
        let others = others.fold(Cost::default(), Add::add);
        let lines = counted(self.elsewhere.len() as u64, "other line");
        match (self.elsewhere.len(), others.ticks) {
            (0, _) => String::new(),
            (_, 0) => format!(", and on {lines}"),
            _ => format!(", with {} on {lines}", others.share_of(total)),
        }
    }

    pub(super) fn title(&self) -> String {
        match (self.problem.advice().title, &*self.subject) {
            (title, "") => title.into(),
            (title, subject) => format!("{title}: {subject}"),
        }
    }

    /// Whether the summary should show it. A few samples cannot rule out what the compiler has seen.
    pub(super) fn matters(&self, total: Cost) -> bool {
        is_measurable(self.cost, total) || self.is_certain && total.ticks < FEW_TICKS
    }
}

fn is_measurable(cost: Cost, total: Cost) -> bool {
    cost.ticks >= LEAST_TICKS && cost.percent_of(total) >= LEAST_PERCENT
}

/// The costliest first, and then the gravest.
pub(super) fn find(report: &Report) -> Vec<Finding> {
    let mut findings = in_code::find(report);
    findings.extend(in_tiering::find(report));
    findings.retain(|it| it.is_certain || is_measurable(it.cost, report.spending.total));
    findings.sort_by_key(|finding| (Reverse(finding.cost), finding.problem));
    findings
}
