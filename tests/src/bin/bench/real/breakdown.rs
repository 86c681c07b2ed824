//! Where one run's time went: shares from its profile, and the compilers' costs from its counters.

use crate::Result;
use serde_json::{Value, json};
use std::io::BufRead;

/// What the guest's thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    /// Also the Rust that the interpreter calls, and the time outside guest code.
    Interpreter,
    FirstTier,
    RustFromFirstTier,
    Optimised,
    RustFromOptimised,
    Compiler,
    Collector,
}

impl Activity {
    pub(crate) const ALL: [Activity; 7] = [
        Activity::Interpreter,
        Activity::FirstTier,
        Activity::RustFromFirstTier,
        Activity::Optimised,
        Activity::RustFromOptimised,
        Activity::Compiler,
        Activity::Collector,
    ];

    pub(crate) fn title(self) -> &'static str {
        match self {
            Activity::Interpreter => "Interpreter",
            Activity::FirstTier => "First tier",
            Activity::RustFromFirstTier => "Rust from first tier",
            Activity::Optimised => "Optimised",
            Activity::RustFromOptimised => "Rust from optimised",
            Activity::Compiler => "Compiler",
            Activity::Collector => "Collector",
        }
    }

    /// Of a folded stack, whose innermost frame is its last.
    fn of(stack: &str) -> Activity {
        let (calls, is_native) = match stack.strip_suffix(";(native)") {
            Some(calls) => (calls, true),
            None => (stack, false),
        };
        let innermost = calls.rsplit_once(';').map_or(calls, |(_, frame)| frame);
        match (innermost, is_native) {
            ("(collector)", _) => Activity::Collector,
            ("(compiler)", _) => Activity::Compiler,
            (frame, false) if frame.ends_with("_[1]") => Activity::FirstTier,
            (frame, true) if frame.ends_with("_[1]") => Activity::RustFromFirstTier,
            (frame, false) if frame.ends_with("_[j]") => Activity::Optimised,
            (frame, true) if frame.ends_with("_[j]") => Activity::RustFromOptimised,
            _ => Activity::Interpreter,
        }
    }
}

/// What one tier's compiler did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Compilations {
    milliseconds: f64,
    nodes: f64,
}

impl Compilations {
    fn read(statistics: &Value, time: &str, nodes: &str) -> Option<Compilations> {
        Some(Compilations {
            milliseconds: statistics[time].as_f64()?,
            nodes: statistics[nodes].as_f64()?,
        })
    }

    /// All their time over all their nodes. `None` if no node was compiled.
    pub(crate) fn microseconds_a_node(runs: impl IntoIterator<Item = Compilations>) -> Option<f64> {
        let (mut milliseconds, mut nodes) = (0.0, 0.0);
        for run in runs {
            milliseconds += run.milliseconds;
            nodes += run.nodes;
        }
        (nodes > 0.0).then(|| 1e3 * milliseconds / nodes)
    }
}

/// One profiled run. A figure is `None` if the run's counters lack it.
#[derive(Debug)]
pub(crate) struct Breakdown {
    /// Indexed by `Activity`.
    microseconds: [u64; Activity::ALL.len()],
    pub(crate) first_tier: Option<Compilations>,
    /// What the first tier costs once in a process.
    pub(crate) first_tier_setup_ms: Option<f64>,
    pub(crate) optimising: Option<Compilations>,
}

impl Breakdown {
    /// From the files of `--profile` and `--stats`. The profile is read by lines because deep
    /// recursion makes it large, and our heap counts towards the peak memory of later children.
    pub(crate) fn read(stacks: impl BufRead, statistics: &Value) -> Result<Breakdown> {
        let mut microseconds = [0; Activity::ALL.len()];
        for line in stacks.lines() {
            let line = line.map_err(|error| format!("cannot read its profile: {error}"))?;
            let entry = line.rsplit_once(' ');
            let entry = entry.and_then(|(stack, time)| Some((stack, time.parse::<u64>().ok()?)));
            let (stack, time) = entry.ok_or_else(|| format!("'{line}' is no folded stack"))?;
            microseconds[Activity::of(stack) as usize] += time;
        }
        Ok(Breakdown {
            microseconds,
            first_tier: Compilations::read(statistics, "first_tier_ms", "first_tier_nodes"),
            first_tier_setup_ms: statistics["first_tier_setup_ms"].as_f64(),
            optimising: Compilations::read(statistics, "compile_ms", "compiled_nodes"),
        })
    }

    /// In percent of the guest's thread. `None` if the run was too short for a sample.
    pub(crate) fn share(&self, activity: Activity) -> Option<f64> {
        let all: u64 = self.microseconds.iter().sum();
        (all > 0).then(|| 100.0 * self.microseconds[activity as usize] as f64 / all as f64)
    }

    pub(crate) fn json(&self) -> Value {
        let share = |activity: Activity| {
            let key = activity.title().to_lowercase().replace(' ', "_");
            (key, self.share(activity))
        };
        json!({
            "percent": Value::from_iter(Activity::ALL.map(share)),
            "first_tier_us_a_node": Compilations::microseconds_a_node(self.first_tier),
            "first_tier_setup_ms": self.first_tier_setup_ms,
            "optimising_us_a_node": Compilations::microseconds_a_node(self.optimising),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(stacks: &str, statistics: Value) -> Result<Breakdown> {
        Breakdown::read(stacks.as_bytes(), &statistics)
    }

    #[test]
    fn the_innermost_frame_decides_the_share() {
        let stacks = "\
            (outside guest code) 10\n\
            main (a.lua:1)_[j];f (a.lua:2) 20\n\
            main (a.lua:1);(native) 20\n\
            main (a.lua:1);f (a.lua:2)_[1] 100\n\
            main (a.lua:1);f (a.lua:2)_[1];(native) 150\n\
            main (a.lua:1)_[j] 400\n\
            main (a.lua:1)_[j];(native) 200\n\
            main (a.lua:1);(compiler) 70\n\
            main (a.lua:1)_[j];(collector) 20\n\
            (collector) 10\n";
        let breakdown = read(stacks, Value::Null).unwrap();
        let shares = Activity::ALL.map(|activity| breakdown.share(activity).unwrap());
        assert_eq!(shares, [5.0, 10.0, 15.0, 40.0, 20.0, 7.0, 3.0]);
    }

    #[test]
    fn an_empty_profile_has_no_shares_and_a_garbled_one_is_an_error() {
        let empty = read("", Value::Null).unwrap();
        assert_eq!(empty.share(Activity::Interpreter), None);
        let error = read("main (a.lua:1)\n", Value::Null).unwrap_err();
        assert_eq!(error, "'main (a.lua:1)' is no folded stack");
    }

    #[test]
    fn a_cost_needs_both_counters_and_a_node() {
        let cost = |statistics| {
            let optimising = read("", statistics).unwrap().optimising;
            Compilations::microseconds_a_node(optimising)
        };
        assert_eq!(
            cost(json!({"compile_ms": 6.0, "compiled_nodes": 500})),
            Some(12.0)
        );
        assert_eq!(cost(json!({"compile_ms": 6.0, "compiled_nodes": 0})), None);
        assert_eq!(cost(json!({"compile_ms": 6.0})), None);
    }
}
