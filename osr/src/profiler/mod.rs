//! A sampling profile of the guest.
//!
//! A timer notes where the engine's thread is, and asks for a poll. That poll walks the stack for
//! the callers. So the innermost function of a sample is exact, and of its callers those are missing
//! that returned before the poll.

mod timer;

use crate::code::{Code, Registry, Stops};
use crate::compilation::on_own_stack;
use crate::event::BUILTIN;
use crate::report::{MappedCall, SourceMap, types};
use crate::{Place, Subject, host};
use hashbrown::HashMap;
use parking_lot::Mutex;
use perigord::Location;
use perigord::hook::{Unit, builtin_named_at, walk_units};
use perigord::lifted::Tier;
use perigord_pe::graph::Origin;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use timer::{Interrupted, Task, Tick, Timer};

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
    /// Where the function starts, as `file:line`, or `builtin`.
    pub position: String,
    /// How far it had come, as `file:line`.
    pub line: String,
}

impl SampledCall {
    /// Whether it is a function without a source, or the fast path of one.
    pub fn is_builtin(&self) -> bool {
        self.position == BUILTIN
    }

    fn is_same_function(&self, other: &SampledCall) -> bool {
        (&self.function, &self.position) == (&other.function, &other.position)
    }
}

/// A call, with the place that its `line` names.
struct Located {
    call: SampledCall,
    location: Option<Location>,
}

impl Located {
    fn new(function: Subject, location: Option<Location>) -> Located {
        let call = SampledCall {
            line: (location.as_ref())
                .map_or_else(|| function.position.clone(), Location::to_string),
            function: function.name,
            position: function.position,
        };
        Located { call, location }
    }

    fn of(unit: &Unit, site: u64) -> Located {
        Located::new(Subject::of(unit, false), (unit.class.locate)(unit, site))
    }

    fn builtin(function: String) -> Located {
        let call = SampledCall {
            function,
            position: BUILTIN.into(),
            line: BUILTIN.into(),
        };
        let location = None;
        Located { call, location }
    }
}

/// The CPU time that was spent in one way with one stack.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The innermost 128 calls, inlined ones and builtins too, innermost first. Empty outside guest code.
    pub calls: Vec<SampledCall>,
    /// What ran.
    pub activity: Activity,
    /// For how long.
    pub time: Duration,
    /// How many ticks of the profiler's clock that is.
    pub ticks: u32,
    /// How far the innermost call that has a source had come.
    pub location: Option<Location>,
    /// Where the compiled code comes from, if such code ran or had called Rust. It has a
    /// `native_call` only in the latter case.
    pub place: Option<Place>,
}

/// What tells one [`Sample`] from another.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    calls: Vec<SampledCall>,
    activity: Activity,
    node: Option<&'static str>,
    native_call: Option<&'static str>,
}

/// Gathers samples from an engine, through [`Jit::profile`](crate::Jit::profile). Clones share them.
///
/// On Linux it takes the signal `SIGPROF` for the rest of the process's life.
#[derive(Clone, Default)]
pub struct Profiler(Arc<Mutex<Gathered>>);

#[derive(Default)]
struct Gathered {
    /// Their `calls` are in the keys.
    samples: HashMap<Key, Sample>,
    failure: Option<io::Error>,
}

impl Profiler {
    /// Removes and returns the samples so far, the longest first.
    ///
    /// # Errors
    /// If the system gave the engine no timer.
    pub fn take(&self) -> io::Result<Vec<Sample>> {
        let Gathered { samples, failure } = std::mem::take(&mut *self.0.lock());
        let samples = (samples.into_iter()).map(|(Key { calls, .. }, it)| Sample { calls, ..it });
        let mut samples: Vec<_> = samples.collect();
        samples.sort_by(|a, b| (b.time, &a.calls).cmp(&(a.time, &b.calls)));
        failure.map_or(Ok(samples), Err)
    }

    fn add(&self, mut sample: Sample) {
        let key = Key {
            calls: std::mem::take(&mut sample.calls),
            activity: sample.activity,
            node: sample.place.as_ref().map(|place| place.node),
            native_call: (sample.place.as_ref()).and_then(|place| Some(place.native_call?.name)),
        };
        let (time, ticks) = (sample.time, sample.ticks);
        (self.0.lock().samples.entry(key))
            .and_modify(|sum| (sum.time, sum.ticks) = (sum.time + time, sum.ticks + ticks))
            .or_insert(sample);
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
        self.timer.during(Task::Compiler, work)
    }

    /// Leaves what `work` takes out of the profile.
    pub(crate) fn unsampled<R>(&self, work: impl FnOnce() -> R) -> R {
        self.timer.during(Task::Reports, work)
    }

    pub(crate) fn add_code(&self, code: Range<usize>) {
        self.timer.add_code(code);
    }

    /// The place in compiled code that has called the Rust code which is running, if there is one.
    pub(crate) fn native_caller(&self, registry: &Registry) -> Option<Place> {
        let address = timer::return_address(host::machine(), perigord::stack::stack_pointer());
        self.unsampled(|| InCode::at(registry, address.checked_sub(1)?).place)
    }

    /// Completes the sample that waits, if one does.
    pub(crate) fn at_poll(&self, registry: &Registry) {
        if let Some(tick) = self.timer.take() {
            self.unsampled(|| self.profiler.add(complete(&tick, registry)));
        }
    }
}

/// Adds the running stack to what a signal has noted.
fn complete(tick: &Tick, registry: &Registry) -> Sample {
    let mut stack = Vec::new();
    let (mut interpreted, mut has_just_entered) = (None, false);
    walk_units(&mut |unit, site, _| {
        if stack.is_empty() {
            has_just_entered = site == 0;
            if let Interrupted::Interpreter { unit: word, site } = tick.interrupted {
                interpreted = types::function_like(unit, word).map(|it| Located::of(it, site));
            }
        }
        stack.push(Located::of(unit, site));
        stack.len() < MAX_DEPTH
    });
    let mut code = InCode::default();
    let activity = match tick.interrupted {
        Interrupted::Compiler => Activity::Compiler,
        Interrupted::Collector => Activity::Collector,
        Interrupted::Compiled(address) => {
            code = InCode::at(registry, address);
            code.place = code.place.map(|place| Place {
                native_call: None,
                ..place
            });
            match code.is_first_tier {
                true => Activity::FirstTier,
                false => Activity::Compiled,
            }
        }
        Interrupted::Native(address) => {
            code = InCode::at(registry, address.saturating_sub(1));
            match code.is_first_tier {
                true => Activity::FirstTierNative,
                false => Activity::Native,
            }
        }
        Interrupted::Interpreter { unit, .. } => {
            stack.retain(|_| unit != 0);
            Activity::Interpreted
        }
    };
    let innermost = code.calls.into_iter().chain(interpreted).collect();
    let mut calls = join(innermost, stack, has_just_entered);
    if !matches!(activity, Activity::Compiler | Activity::Collector)
        && let Some(name) = builtin_named_at(tick.builtin)
    {
        calls.insert(0, Located::builtin(name));
    }
    calls.truncate(MAX_DEPTH);
    Sample {
        location: calls.iter().find_map(|it| it.location.clone()),
        calls: calls.into_iter().map(|it| it.call).collect(),
        activity,
        time: tick.time,
        ticks: tick.signals.max(1),
        place: code.place,
    }
}

/// What an instruction of generated code works for, as far as that is known.
#[derive(Default)]
struct InCode {
    is_first_tier: bool,
    /// Innermost first.
    calls: Vec<Located>,
    place: Option<Place>,
}

impl InCode {
    fn at(registry: &Registry, address: usize) -> InCode {
        let Some(code) = registry.code_at(address + 1) else {
            return InCode::default();
        };
        let mut found = InCode {
            is_first_tier: code.tier == Tier::First,
            ..InCode::default()
        };
        if let Some((map, origin)) = origin_at(&code, address) {
            found.calls.extend(map.calls(origin).map(|call| match call {
                MappedCall::Builtin(name) => Located::builtin(name.into()),
                MappedCall::Function(function, at) => Located::new(function.clone(), at.cloned()),
            }));
            found.place = Some(map.place(origin));
        }
        found
    }
}

fn origin_at(code: &Code, address: usize) -> Option<(&SourceMap, Origin)> {
    let (machine_code, map) = (code.machine_code()?, &code.summary.source_map);
    let offset = (address - machine_code.address()) as u32;
    let origin = match &machine_code.stops {
        Stops::First { provenance, .. } => {
            let provenance = provenance.as_ref()?;
            if map.get().is_none() {
                let function = code.function()?;
                let make = || SourceMap::of_first_tier(&code.unit, function, &provenance.origins);
                _ = map.set(Arc::new(on_own_stack(make).ok()?));
            }
            provenance.origin_at(offset)
        }
        Stops::Optimized { compiled, .. } => (compiled.inst_at(offset))
            .and_then(|inst| code.summary.origin_of(inst))
            .unwrap_or(Origin::ROOT),
    };
    Some((map.get()?, origin))
}

/// Puts the calls that were interrupted on the `stack` that the next poll found.
fn join(mut innermost: Vec<Located>, stack: Vec<Located>, has_just_entered: bool) -> Vec<Located> {
    let Some(outermost) = innermost.last() else {
        return stack;
    };
    let mut near = stack.iter().take(innermost.len() + MAX_DRIFT);
    let newer = match near.position(|it| it.call.is_same_function(&outermost.call)) {
        Some(index) => index + 1,
        None => usize::from(has_just_entered && stack.len() > 1),
    };
    innermost.extend(stack.into_iter().skip(newer));
    innermost
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(innermost: &str, stack: &str, has_just_entered: bool) -> String {
        let calls = |names: &str| {
            names
                .chars()
                .map(|it| Located::builtin(it.into()))
                .collect()
        };
        let all = join(calls(innermost), calls(stack), has_just_entered);
        all.into_iter().map(|it| it.call.function).collect()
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
