//! Samples and histories, joined by guest function.
//!
//! A function is known by its name and position. So it stands for all that share those: the copies
//! that splitting makes, and what a program loads again under one name.

use super::history::{History, Stage};
use super::spending::{Cost, Costs, Use, guest_call, is_native};
use perigord::Location;
use perigord_osr::Sample;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Function<'a> {
    pub(super) name: &'a str,
    pub(super) position: &'a str,
    /// Without its callees, but with the builtins that it calls, and the compiling and collecting
    /// that started in it.
    pub(super) costs: Costs,
    /// The same without the Rust code that its compiled code has called.
    pub(super) outside_runtime: Costs,
    /// Where it was running, by line.
    pub(super) lines: BTreeMap<usize, (&'a Location, Cost)>,
    /// The indexes of those of its copies and loops, the optimised ones first.
    pub(super) histories: Vec<usize>,
    /// Whether optimised code that was still valid at the end had inlined it.
    is_inlined: bool,
}

/// The uses that count as a function's own time.
pub(super) const RUNNING: [Use; 4] = [
    Use::Interpreter,
    Use::FirstTier,
    Use::Optimized,
    Use::Builtins,
];

impl<'a> Function<'a> {
    pub(super) fn running(&self) -> Cost {
        self.costs.of(&RUNNING)
    }

    pub(super) fn hottest_line(&self) -> Option<&'a Location> {
        let hottest = self.lines.values().max_by_key(|(_, cost)| *cost);
        hottest.map(|(location, _)| *location)
    }

    fn copies_and_loops(&self, histories: &[History]) -> [Vec<Stage>; 2] {
        [false, true].map(|is_loop| {
            let own = self.histories.iter().map(|&it| &histories[it]);
            let wanted = own.filter(|it| it.subject.is_loop == is_loop);
            wanted.map(History::stage).collect()
        })
    }

    /// Whether it has run as a part of optimised callers more than by itself.
    fn is_mostly_inlined(&self) -> bool {
        let below = self.costs.of(&[Use::Interpreter, Use::FirstTier]);
        self.is_inlined && self.costs.of(&[Use::Optimized]) >= below
    }

    /// The code that it ended with: that of most of its copies, or of its best loop, or of its callers.
    pub(super) fn stage(&self, histories: &[History]) -> Stage {
        let [copies, loops] = self.copies_and_loops(histories);
        let inlined = self.is_mostly_inlined().then_some(Stage::Optimized);
        let stages = [median(&copies), loops.first().copied(), inlined];
        stages
            .into_iter()
            .flatten()
            .max()
            .unwrap_or(Stage::Interpreted)
    }

    /// Its [stage](Function::stage) in a word or two, which say so if only a part of it got there.
    pub(super) fn ending(&self, histories: &[History]) -> String {
        let (stage, [copies, loops]) = (self.stage(histories), self.copies_and_loops(histories));
        let count = copies.iter().filter(|&&it| it == stage).count();
        match median(&copies).unwrap_or(Stage::Interpreted) == stage {
            true if count < copies.len() => format!("{count}/{} {}", copies.len(), stage.name()),
            true => stage.name().into(),
            false if loops.contains(&stage) => format!("loop {}", stage.name()),
            false => "inlined".into(),
        }
    }
}

/// `stages` are sorted, best first. Of two middle ones it takes the better.
fn median(stages: &[Stage]) -> Option<Stage> {
    stages.get(stages.len().saturating_sub(1) / 2).copied()
}

/// Each function with a source that was sampled or compiled: the hottest first, and then those that
/// got furthest.
pub(super) fn gather<'a>(samples: &'a [Sample], histories: &'a [History]) -> Vec<Function<'a>> {
    let mut functions = BTreeMap::<(&str, &str), Function>::new();
    for sample in samples {
        let Some(call) = guest_call(sample) else {
            continue;
        };
        let function = (functions.entry((&call.function, &call.position))).or_default();
        function.costs.add(sample);
        if !is_native(sample) {
            function.outside_runtime.add(sample);
        }
        if let Some(location) = &sample.location
            && RUNNING.contains(&Use::of(sample))
        {
            let line = function.lines.entry(location.line());
            line.or_insert((location, Cost::default())).1 += Cost::of(sample);
        }
    }
    for (index, history) in histories.iter().enumerate() {
        let owner = &history.function;
        if !owner.is_builtin() {
            let function = functions.entry((&owner.name, &owner.position)).or_default();
            function.histories.push(index);
        }
        let valid = (history.code.iter()).filter(|_| history.stage() == Stage::Optimized);
        for (callee, _) in valid.flat_map(|code| &code.inlined) {
            if !callee.is_builtin() {
                let key = (&*callee.name, &*callee.position);
                functions.entry(key).or_default().is_inlined = true;
            }
        }
    }
    let complete = |((name, position), mut function): (_, Function<'a>)| {
        let rank = |&index: &usize| (histories[index].stage(), histories[index].code.is_some());
        function.histories.sort_by_key(|index| Reverse(rank(index)));
        (function.name, function.position) = (name, position);
        function
    };
    let mut functions: Vec<_> = functions.into_iter().map(complete).collect();
    functions.sort_by_cached_key(|it| Reverse((it.running(), it.stage(histories))));
    functions
}
