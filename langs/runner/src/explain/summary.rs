//! The report for a terminal, in the guest's words.
//!
//! Invariant: it has at most [`MAX_LINES`] lines of [`COLUMNS`] columns, whatever the program. Each
//! part has a fixed number of lines, whose sum is checked below, and [`Lines::add`] cuts each line.

use super::findings::Finding;
use super::fit;
use super::functions::{Function, RUNNING};
use super::history::{Loss, Stage};
use super::spending::{FEW_TICKS, Use};
use super::{Report, counted};
use crate::statistics::NO_BACKEND;
use std::collections::BTreeMap;
use std::time::Duration;

const COLUMNS: usize = 100;
const MAX_LINES: usize = 60;

const FUNCTIONS: usize = 8;
const FINDINGS: usize = 5;
/// The lines for a sentence, or for what follows a share.
const PARAGRAPH: usize = 2;

const _: () = {
    let time = PARAGRAPH + Use::ALL.len() + (PARAGRAPH - 1);
    let functions = 1 + 2 * PARAGRAPH + 1 + FUNCTIONS;
    let findings = 2 + FINDINGS * (3 + PARAGRAPH) + 1 + PARAGRAPH;
    assert!(time + functions + findings <= MAX_LINES);
};

/// Of how many of the hottest functions the report says how they ended.
const HOTTEST: usize = 20;

/// A space at which no line is broken.
const TIE: char = '\u{a0}';

/// What stands before a finding's lines, below its share.
pub(super) const INDENT: &str = "      ";

#[derive(Default)]
pub(super) struct Lines(pub(super) String);

impl Lines {
    pub(super) fn add(&mut self, line: &str) {
        self.0 += fit::start(line, COLUMNS).trim_end();
        self.0.push('\n');
    }

    /// Wraps `text` into at most so many lines, which start with `lead` or with as many spaces.
    pub(super) fn wrap(&mut self, lead: &str, text: &str, most_lines: usize) {
        let mut lead = lead.to_owned();
        for line in fit::wrapped(text, COLUMNS - lead.len(), most_lines) {
            self.add(&format!("{lead}{}", line.replace(TIE, " ")));
            lead = " ".repeat(lead.len());
        }
    }
}

pub(super) fn text(report: &Report) -> String {
    let mut lines = opening(report);
    let matters = |it: &&Finding| it.matters(report.spending.total);
    let shown: Vec<_> = (report.findings.iter().filter(matters).take(FINDINGS)).collect();
    lines.add("");
    lines.add(findings_heading(!shown.is_empty()));
    for (index, finding) in shown.iter().enumerate() {
        add_finding(&mut lines, report, finding);
        if shown[..index]
            .iter()
            .all(|it| it.problem != finding.problem)
        {
            lines.wrap(INDENT, finding.problem.advice().program, PARAGRAPH);
        }
    }
    if !report.histories.is_empty() || !shown.is_empty() {
        let more = match report.findings.len() - shown.len() {
            0 => String::new(),
            count => format!("{}, ", counted(count as u64, "lesser finding")),
        };
        lines.add("");
        let hint = format!(
            "--details adds {more}the Rust source and each history; --html FILE, the code."
        );
        lines.wrap("", &hint, PARAGRAPH);
    }
    lines.0
}

pub(super) fn findings_heading(has_any: bool) -> &'static str {
    match has_any {
        true => "What costs most, with the share of the time that was spent there",
        false => "Nothing stands out.",
    }
}

/// Where the time went, and how the hottest functions ended.
pub(super) fn opening(report: &Report) -> Lines {
    let mut lines = Lines::default();
    lines.wrap("", &time_heading(report), PARAGRAPH);
    for (what, remark) in uses(report) {
        let share = report.spending.share(report.spending.all.of(&[what]));
        let most_lines = if what == Use::Builtins { PARAGRAPH } else { 1 };
        lines.wrap(
            &format!("{share:>4}  {:<13}", what.name()),
            &remark,
            most_lines,
        );
    }
    lines.add("");
    for sentence in endings(report).into_iter().flatten() {
        lines.wrap("", &sentence, PARAGRAPH);
    }
    if !report.functions.is_empty() {
        lines.add("time  interp  first  optim  builtin  ended              function");
    }
    for function in report.functions.iter().take(FUNCTIONS) {
        lines.add(&row(report, function));
    }
    lines
}

fn row(report: &Report, function: &Function) -> String {
    let share = |uses: &[Use]| report.spending.share(function.costs.of(uses));
    let [interpreter, first, optimized, builtins] = RUNNING.map(|it| share(&[it]));
    let (all, ending) = (share(&RUNNING), function.ending(report.histories));
    let start =
        format!("{all:>4}{interpreter:>8}{first:>7}{optimized:>7}{builtins:>9}  {ending:<18} ");
    let name = fit::named(function.name, function.position, COLUMNS - start.len());
    start + &name
}

/// Its title and its place, in up to three lines.
pub(super) fn add_finding(lines: &mut Lines, report: &Report, finding: &Finding) {
    let share = report.spending.share(finding.cost);
    lines.add(&format!("{share:>4}  {}", finding.title()));
    let Some(spot) = &finding.spot else { return };
    let room = COLUMNS - INDENT.len();
    let spread = finding.spread(report.spending.total);
    let name = fit::named(
        &spot.function,
        &spot.position,
        room - "in ".len() - spread.len(),
    );
    lines.add(&format!("{INDENT}in {name}{spread}"));
    if let Some(location) = &spot.location {
        let position = location.to_string();
        let lead = match position == spot.position {
            true => "| ".into(),
            false => format!("at {} | ", fit::end(&position, room / 3)),
        };
        let excerpt = fit::excerpt(location, room - fit::width(&lead));
        lines.add(&format!("{INDENT}{lead}{excerpt}"));
    }
}

pub(super) fn time_heading(report: &Report) -> String {
    let (total, elapsed) = (report.spending.total, report.duration.as_secs_f64() * 1e3);
    let measured = format!(
        "Where the time went: {} ms on the program's thread, in {}",
        total.time.as_millis(),
        counted(total.ticks.into(), "sample")
    );
    match (&report.run.samples, total.ticks) {
        (Err(why), _) => format!("The run took {elapsed:.1} ms. It was not sampled: {why}."),
        (_, 0) => {
            format!("The run took {elapsed:.1} ms, and gave no sample of where its time went.")
        }
        (_, ..FEW_TICKS) => measured + " (so few are only a hint)",
        _ => measured,
    }
}

/// The uses to show, each with what there is to say of it.
pub(super) fn uses(report: &Report) -> Vec<(Use, String)> {
    let (spending, run) = (&report.spending, report.run);
    let remark = |what| match what {
        Use::FirstTier | Use::Optimized if spending.native.of(&[what]).ticks > 0 => {
            let native = spending.share(spending.native.of(&[what]));
            format!("with {native} in the language's runtime")
        }
        Use::Builtins => {
            let builtins = spending.builtins.iter().take(6);
            let named =
                |&(name, cost)| format!("{}{TIE}{}", fit::start(name, 24), spending.share(cost));
            let mut names: Vec<_> = builtins.map(named).collect();
            let others = spending.builtins.len() - names.len();
            names.extend((others > 0).then(|| format!("and {others} more")));
            names.join(", ")
        }
        Use::Compiling if run.could_compile() => format!(
            "{} in the first tier, and {} optimising",
            counted(run.count("first_tier_compilations"), "compilation"),
            run.count("compilations")
        ),
        Use::Collecting => counted(run.count("gc_collections"), "collection"),
        Use::Outside => "and all else outside the program's functions".into(),
        _ => String::new(),
    };
    let is_shown = |&what: &Use| match what {
        Use::Outside => spending.all.of(&[what]).ticks > 0,
        _ => spending.total.ticks > 0,
    };
    let shown = Use::ALL.into_iter().filter(is_shown);
    shown.map(|what| (what, remark(what))).collect()
}

/// How the hottest functions ended, and what has become of the optimised code.
pub(super) fn endings(report: &Report) -> [Option<String>; 2] {
    let (run, histories) = (report.run, report.histories);
    if run.lacks_backend() {
        return [Some(NO_BACKEND.into()), None];
    } else if !run.has_compiler {
        return [
            Some("Nothing was compiled: the compiler is off.".into()),
            None,
        ];
    }
    let sampled = report.functions.iter().filter(|it| it.running().ticks > 0);
    let stages: Vec<_> = sampled
        .take(HOTTEST)
        .map(|it| it.stage(histories))
        .collect();
    let [optimized, first, interpreted] = [Stage::Optimized, Stage::FirstTier, Stage::Interpreted]
        .map(|stage| stages.iter().filter(|&&it| it == stage).count());
    let hottest = (stages.len() > 1 && !histories.is_empty()).then(|| {
        format!(
            "Of the {} hottest functions, {optimized} ended optimised, {first} in the first tier and \
             {interpreted} interpreted.",
            stages.len()
        )
    });
    let once_optimized: Vec<_> = histories.iter().filter(|it| it.code.is_some()).collect();
    let lost: Vec<_> = once_optimized
        .iter()
        .filter_map(|it| it.loss.as_ref())
        .collect();
    let hint = match run.has_default_tiers {
        true => " --sync-compile shows what a longer run would get.",
        false => "",
    };
    let code = match (once_optimized.len(), lost.len()) {
        _ if histories.is_empty() => {
            format!("Nothing was compiled: no function or loop ran for long enough.{hint}")
        }
        (0, _) => format!("Nothing was optimised.{hint}"),
        (1, 0) => "One function or loop was optimised.".into(),
        (all, 0) => format!("{all} functions and loops were optimised."),
        (1, _) => format!(
            "One function or loop was optimised, and had lost that code by the end{}.",
            chief_loss(&lost, report.duration)
        ),
        (all, count) => format!(
            "Of {all} optimised functions and loops, {count} had lost that code by the end{}.",
            chief_loss(&lost, report.duration)
        ),
    };
    [hottest, Some(code)]
}

/// The line that has discarded most of the code which was lost, if one has, and when it last did.
fn chief_loss(lost: &[&Loss], duration: Duration) -> String {
    let mut lines = BTreeMap::<String, (usize, Duration)>::new();
    for loss in lost {
        if let Some(location) = &loss.location {
            let (count, last) = lines.entry(location.to_string()).or_default();
            (*count, *last) = (*count + 1, loss.at.max(*last));
        }
    }
    let chief = lines
        .into_iter()
        .find(|(_, (count, _))| 2 * count > lost.len());
    let Some((line, (count, at))) = chief else {
        return String::new();
    };
    let (line, percent) = (
        fit::end(&line, 40),
        (100.0 * at.div_duration_f64(duration)) as u32,
    );
    let part = if count < lost.len() {
        format!(", {count} of them")
    } else {
        String::new()
    };
    format!("{part} to a change at {line}, after {percent}% of the run")
}
