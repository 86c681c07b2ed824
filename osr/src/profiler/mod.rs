//! A sampling profile of the guest.
//!
//! A signal notes where the engine's thread is, and asks for a poll. That poll walks the stack for
//! the callers. So the innermost function of a sample is exact, and of its callers those are missing
//! that returned before the poll.

mod timer;

use crate::Subject;
use crate::code::{Code, Registry, Stops};
use crate::report::types;
use hashbrown::HashMap;
use parking_lot::Mutex;
use perigord::Location;
use perigord::hook::{Unit, walk_units};
use perigord::lifted::Tier;
use perigord_pe::graph::Origin;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use timer::{Interrupted, Timer};

/// How many of the innermost calls a sample keeps.
const MAX_DEPTH: usize = 128;

/// How many calls that are newer than a sample's the next poll may find.
const MAX_DRIFT: usize = 2;

/// What the engine's thread was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// Nodes, and whatever Rust they call.
    Interpreted,
    /// Optimised code.
    Compiled,
    /// Rust that optimised code has called: a boundary, or a deoptimisation.
    Native,
    /// The garbage collector.
    Collector,
    /// The compiler, as far as it runs on this thread.
    Compiler,
    /// First-tier code.
    FirstTier,
    /// Rust that first-tier code has called: a boundary, or nodes that had seldom run.
    FirstTierNative,
}

/// A guest call in a [`Sample`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct SampledCall {
    /// The function's name.
    pub function: String,
    /// Where the function starts, as `file:line`.
    pub position: String,
    /// How far it had come, as `file:line`.
    pub line: String,
}

impl SampledCall {
    fn new(function: Subject, location: Option<&Location>) -> SampledCall {
        SampledCall {
            line: location.map_or_else(|| function.position.clone(), Location::to_string),
            function: function.name,
            position: function.position,
        }
    }

    fn of(unit: &Unit, site: u64) -> SampledCall {
        let location = (unit.class.locate)(unit, site);
        SampledCall::new(Subject::of(unit, false), location.as_ref())
    }

    fn is_same_function(&self, other: &SampledCall) -> bool {
        (&self.function, &self.position) == (&other.function, &other.position)
    }
}

/// The CPU time that was spent in one way with one stack.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The innermost 128 calls, inlined ones too, innermost first. Empty outside guest code.
    pub calls: Vec<SampledCall>,
    /// What ran.
    pub activity: Activity,
    /// For how long.
    pub time: Duration,
}

type Times = HashMap<(Vec<SampledCall>, Activity), Duration>;

/// Gathers samples from an engine, through [`Jit::profile`](crate::Jit::profile). Clones share them.
///
/// It takes the signal `SIGPROF` for the rest of the process's life.
#[derive(Clone, Default)]
pub struct Profiler(Arc<Mutex<Gathered>>);

#[derive(Default)]
struct Gathered {
    times: Times,
    failure: Option<io::Error>,
}

impl Profiler {
    /// Removes and returns the samples so far, the longest first.
    ///
    /// # Errors
    /// If the system gave the engine no timer.
    pub fn take(&self) -> io::Result<Vec<Sample>> {
        let Gathered { times, failure } = std::mem::take(&mut *self.0.lock());
        let samples = times.into_iter().map(|((calls, activity), time)| Sample {
            calls,
            activity,
            time,
        });
        let mut samples: Vec<_> = samples.collect();
        samples.sort_by(|a, b| (b.time, &a.calls).cmp(&(a.time, &b.calls)));
        failure.map_or(Ok(samples), Err)
    }
}

/// An engine's end of a [`Profiler`].
pub(crate) struct Sampler {
    timer: Timer,
    profiler: Profiler,
}

impl Sampler {
    /// Must be called inside the engine.
    pub(crate) fn start(profiler: &Profiler) -> Option<Sampler> {
        let timer = Timer::start().map_err(|error| profiler.0.lock().failure = Some(error));
        let (timer, profiler) = (timer.ok()?, profiler.clone());
        Some(Sampler { timer, profiler })
    }

    /// Counts what `work` takes as the compiler's time.
    pub(crate) fn compiling<R>(&self, work: impl FnOnce() -> R) -> R {
        self.timer.set_compiling(true);
        let result = work();
        self.timer.set_compiling(false);
        result
    }

    pub(crate) fn add_code(&self, code: Range<usize>) {
        self.timer.add_code(code);
    }

    /// Completes the sample that waits, if one does.
    pub(crate) fn at_poll(&self, registry: &Registry) {
        let Some((interrupted, time)) = self.timer.take() else {
            return;
        };
        let mut stack = Vec::new();
        let (mut sampled, mut has_just_entered) = (None, false);
        walk_units(&mut |unit, site, _| {
            if stack.is_empty() {
                has_just_entered = site == 0;
                if let Interrupted::Interpreter { unit: word, site } = interrupted {
                    sampled = types::function_like(unit, word).map(|it| SampledCall::of(it, site));
                }
            }
            stack.push(SampledCall::of(unit, site));
            stack.len() < MAX_DEPTH
        });
        let (activity, innermost) = match interrupted {
            Interrupted::Compiler => (Activity::Compiler, Vec::new()),
            Interrupted::Collector => (Activity::Collector, Vec::new()),
            Interrupted::Compiled(address) => match calls_at(registry, address) {
                (Tier::First, calls) => (Activity::FirstTier, calls),
                (Tier::Optimizing, calls) => (Activity::Compiled, calls),
            },
            Interrupted::Native(address) => match calls_at(registry, address.saturating_sub(1)) {
                (Tier::First, calls) => (Activity::FirstTierNative, calls),
                (Tier::Optimizing, calls) => (Activity::Native, calls),
            },
            Interrupted::Interpreter { unit: 0, .. } => {
                stack.clear();
                (Activity::Interpreted, Vec::new())
            }
            Interrupted::Interpreter { .. } => (Activity::Interpreted, Vec::from_iter(sampled)),
        };
        let calls = join(innermost, stack, has_just_entered);
        *self
            .profiler
            .0
            .lock()
            .times
            .entry((calls, activity))
            .or_default() += time;
    }
}

/// The tier of the instruction at `address`, and the calls that it works for, innermost first.
fn calls_at(registry: &Registry, address: usize) -> (Tier, Vec<SampledCall>) {
    match registry.code_at(address + 1) {
        Some(code) => (code.tier, calls_in(&code, address).unwrap_or_default()),
        None => (Tier::Optimizing, Vec::new()),
    }
}

fn calls_in(code: &Code, address: usize) -> Option<Vec<SampledCall>> {
    let machine_code = code.machine_code()?;
    let offset = (address - machine_code.address()) as u32;
    match &machine_code.stops {
        // The nearest position that the code records before this is what the interpreter would show.
        Stops::First { positions, .. } => {
            let before = &positions[..positions.partition_point(|it| it.0 <= offset)];
            let function = code.function()?;
            Some(vec![match before.last() {
                Some(&(_, site)) => SampledCall::of(function, site),
                None => {
                    let start = (code.unit.class.locate)(&code.unit, 0);
                    SampledCall::new(Subject::of(function, false), start.as_ref())
                }
            }])
        }
        Stops::Optimized { compiled, .. } => {
            let map = code.summary.source_map.as_ref()?;
            let inst = compiled.inst_at(offset);
            let origin = inst.and_then(|inst| code.summary.origin_of(inst));
            let calls = map.calls(origin.unwrap_or(Origin::ROOT)).map(|node| {
                SampledCall::new(map.functions[node.function].clone(), node.location.as_ref())
            });
            Some(calls.collect())
        }
    }
}

/// Puts the calls that were interrupted on the `stack` that the next poll found.
fn join(
    mut innermost: Vec<SampledCall>,
    stack: Vec<SampledCall>,
    has_just_entered: bool,
) -> Vec<SampledCall> {
    let Some(outermost) = innermost.last() else {
        return stack;
    };
    let mut near = stack.iter().take(innermost.len() + MAX_DRIFT);
    let newer = match near.position(|call| call.is_same_function(outermost)) {
        Some(index) => index + 1,
        None => usize::from(has_just_entered && stack.len() > 1),
    };
    innermost.extend(stack.into_iter().skip(newer));
    innermost.truncate(MAX_DEPTH);
    innermost
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(innermost: &str, stack: &str, has_just_entered: bool) -> String {
        let calls = |names: &str| {
            let call = |name: char| SampledCall {
                function: name.into(),
                position: String::new(),
                line: String::new(),
            };
            names.chars().map(call).collect()
        };
        let all = join(calls(innermost), calls(stack), has_just_entered);
        all.into_iter().map(|call| call.function).collect()
    }

    #[test]
    fn a_sample_keeps_its_own_innermost_calls() {
        assert_eq!(joined("b", "ba", false), "ba", "the same function polls");
        assert_eq!(joined("b", "cba", true), "ba", "its callee polls");
        assert_eq!(joined("b", "a", false), "ba", "its caller polls");
        assert_eq!(
            joined("b", "ca", true),
            "ba",
            "its caller's next callee polls"
        );
        assert_eq!(joined("cb", "ba", false), "cba", "it was inlined");
        assert_eq!(joined("", "ba", false), "ba");
    }
}
