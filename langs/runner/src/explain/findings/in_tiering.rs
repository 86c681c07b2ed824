//! Findings about code that did not get to a tier, or did not stay there.

use super::{Finding, Spot, is_measurable};
use crate::explain::Report;
use crate::explain::advice::{Churn, Problem};
use crate::explain::functions::Function;
use crate::explain::history::{Discards, History, Stage};
use crate::explain::spending::{Cost, Use};
use perigord::Location;
use perigord_osr::{ChangedCell, DiscardReason, EventKind};
use std::ops::Add;

/// Optimised code that is discarded this often for one sort of reason is not just warming up.
const REPEATED_DISCARDS: u64 = 5;

/// The same for first-tier code, which is cheap and is compiled before its nodes have settled.
const REPEATED_FIRST_TIER_DISCARDS: u64 = 10;

/// Nor is code that is left this often in one place.
const REPEATED_EXITS: u64 = 100;

/// Every run starts in the interpreter, so a smaller share on the way to optimised code is no finding.
const ON_THE_WAY_PERCENT: f64 = 25.0;

/// What is wrong with one history.
struct Trouble<'a> {
    problem: Problem,
    subject: String,
    /// The tier that it keeps the code out of.
    stage: Stage,
    /// Tells the worst of a function's troubles.
    count: u64,
    location: Option<&'a Location>,
    evidence: String,
}

/// At most one for each function, and those about the way of all the others through the tiers.
pub(super) fn find(report: &Report) -> Vec<Finding> {
    if !report.run.could_compile() {
        return Vec::new();
    }
    let (mut findings, mut others) = (Vec::new(), Vec::new());
    for function in &report.functions {
        match troubled(report, function).or_else(|| never_compiled(report, function)) {
            Some(finding) => findings.push(finding),
            None => others.push(function),
        }
    }
    if report.run.has_default_tiers {
        let warming = [Use::Interpreter, Use::Compiling];
        findings.extend(on_the_way(report, &others, Problem::WarmingUp, &warming));
        findings.extend(on_the_way(
            report,
            &others,
            Problem::NotYetOptimized,
            &[Use::FirstTier],
        ));
    }
    findings
}

/// The time that functions with nothing wrong have spent in these ways. That of the language's runtime
/// is left out, since the next tier would spend it too.
fn on_the_way(
    report: &Report,
    functions: &[&Function],
    problem: Problem,
    uses: &[Use],
) -> Option<Finding> {
    let costs = functions.iter().map(|it| it.outside_runtime.of(uses));
    let cost = costs.fold(Cost::default(), Add::add);
    let parts = functions.iter().map(|it| it.histories.len()).sum::<usize>();
    let subject = match parts {
        0 | 1 => String::new(),
        _ => format!("spread over {parts} functions, copies and loops"),
    };
    let is_large = cost.percent_of(report.spending.total) >= ON_THE_WAY_PERCENT;
    is_large.then(|| Finding::new(problem, subject, cost, None))
}

fn never_compiled(report: &Report, function: &Function) -> Option<Finding> {
    let cost = function.costs.of(&[Use::Interpreter]);
    let is_cold =
        function.histories.is_empty() && function.stage(report.histories) == Stage::Interpreted;
    (is_cold && is_measurable(cost, report.spending.total)).then(|| {
        let spot = Spot::of_function(function, function.hottest_line());
        Finding::new(Problem::NeverCompiled, String::new(), cost, Some(spot))
    })
}

fn troubled(report: &Report, function: &Function) -> Option<Finding> {
    let histories = function.histories.iter().map(|&it| &report.histories[it]);
    let troubles =
        histories.filter_map(|it| bailout(it).or_else(|| churn(it)).or_else(|| exits(it)));
    let worst = troubles.max_by_key(|trouble| (trouble.stage, trouble.count))?;
    let below: &[Use] = match worst.stage {
        Stage::Optimized => &[Use::Interpreter, Use::Compiling, Use::FirstTier],
        _ => &[Use::Interpreter, Use::Compiling],
    };
    let (cost, spot) = (
        function.outside_runtime.of(below),
        Spot::of_function(function, worst.location),
    );
    Some(Finding {
        evidence: vec![worst.evidence],
        is_certain: true,
        ..Finding::new(worst.problem, worst.subject, cost, Some(spot))
    })
}

fn bailout(history: &History) -> Option<Trouble<'_>> {
    history.entries.iter().find_map(|entry| {
        let (problem, stage) = match entry.kind {
            EventKind::BailedOut {
                is_too_large: true, ..
            } => (Problem::TooLarge, Stage::Optimized),
            EventKind::BailedOut { .. } => (Problem::Refused, Stage::Optimized),
            EventKind::FirstTierBailedOut { .. } => (Problem::Refused, Stage::FirstTier),
            _ => return None,
        };
        Some(Trouble {
            problem,
            subject: match history.subject.is_loop {
                true => format!("the loop at {}", history.subject.position),
                false => String::new(),
            },
            stage,
            count: u64::MAX,
            location: None,
            evidence: format!("{}: {}", history.title, entry.kind),
        })
    })
}

fn churn(history: &History) -> Option<Trouble<'_>> {
    let is_capped = (history.commonest(|kind| matches!(kind, EventKind::Capped { .. }))).is_some();
    let repeats = |it: &&Discards| match it.stage {
        Stage::Optimized => is_capped || it.count >= REPEATED_DISCARDS,
        _ => it.count >= REPEATED_FIRST_TIER_DISCARDS,
    };
    let repeated = history.discards.iter().filter(repeats);
    let discards = repeated.max_by_key(|it| (it.stage, it.count))?;
    let code = match discards.stage {
        Stage::Optimized => "optimised",
        _ => "first-tier",
    };
    let end = if is_capped { ", and then given up" } else { "" };
    Some(Trouble {
        problem: Problem::Discarded(churn_of(discards)),
        subject: format!("{code} code discarded {} times{end}", discards.count),
        stage: discards.stage,
        count: discards.count,
        location: discards.location.as_ref(),
        evidence: format!("{}: {}", history.title, discards.cause),
    })
}

fn churn_of(discards: &Discards) -> Churn {
    match &discards.reason {
        DiscardReason::Changed(change) => match change.cell {
            ChangedCell::NodeState => Churn::Learning,
            ChangedCell::State if 2 * discards.repeats() > discards.count => Churn::OneState,
            ChangedCell::State => Churn::ManyStates,
            ChangedCell::Assumption => Churn::Assumptions,
            ChangedCell::Stable => Churn::Stables,
            ChangedCell::InitializedStable => Churn::Initialization,
            _ => Churn::Other,
        },
        DiscardReason::Collected => Churn::Collected,
        DiscardReason::FailedSpeculation(_) | DiscardReason::Outgrown => Churn::NewPaths,
        _ => Churn::Other,
    }
}

fn exits(history: &History) -> Option<Trouble<'_>> {
    let entry = history.commonest(|kind| matches!(kind, EventKind::Deoptimized { .. }))?;
    let EventKind::Deoptimized { place, .. } = &entry.kind else {
        return None;
    };
    (entry.count >= REPEATED_EXITS).then(|| Trouble {
        problem: Problem::KeepsLeaving,
        subject: format!("{} times", entry.count),
        stage: Stage::Optimized,
        count: 0,
        location: place.as_ref().and_then(|place| place.location.as_ref()),
        evidence: format!("{}: {}", history.title, entry.kind),
    })
}
