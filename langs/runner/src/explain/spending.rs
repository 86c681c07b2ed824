//! Where the time of a run went.

use perigord_osr::{Activity, Sample, SampledCall};
use std::collections::BTreeMap;
use std::ops::{Add, AddAssign};
use std::time::Duration;

/// With fewer samples, one of them is more than 4% of the run.
pub(super) const FEW_TICKS: u32 = 25;

/// CPU time of the guest's thread, and how many samples say so.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    pub(super) time: Duration,
    pub(super) ticks: u32,
}

impl Cost {
    pub(super) fn of(sample: &Sample) -> Cost {
        Cost {
            time: sample.time,
            ticks: sample.ticks,
        }
    }

    pub(super) fn percent_of(self, whole: Cost) -> f64 {
        match whole.time.is_zero() {
            true => 0.0,
            false => 100.0 * self.time.div_duration_f64(whole.time),
        }
    }

    /// In whole percent, since a run of a second has only a few hundred samples.
    pub(super) fn share_of(self, whole: Cost) -> String {
        match self.percent_of(whole) {
            _ if self.ticks == 0 => "-".into(),
            ..0.5 => "<1%".into(),
            percent => format!("{percent:.0}%"),
        }
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost {
            time: self.time + other.time,
            ticks: self.ticks + other.ticks,
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        *self = *self + other;
    }
}

/// What time is spent on. Each sample has one use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Interpreter,
    FirstTier,
    Optimized,
    Builtins,
    Compiling,
    Collecting,
    Outside,
}

impl Use {
    pub(super) const ALL: [Use; 7] = [
        Use::Interpreter,
        Use::FirstTier,
        Use::Optimized,
        Use::Builtins,
        Use::Compiling,
        Use::Collecting,
        Use::Outside,
    ];

    pub(super) fn of(sample: &Sample) -> Use {
        match (sample.activity, sample.calls.first()) {
            (Activity::Compiler, _) => Use::Compiling,
            (Activity::Collector, _) => Use::Collecting,
            (_, None) => Use::Outside,
            (_, Some(call)) if call.is_builtin() => Use::Builtins,
            (Activity::FirstTier | Activity::FirstTierNative, _) => Use::FirstTier,
            (Activity::Compiled | Activity::Native, _) => Use::Optimized,
            _ => Use::Interpreter,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Use::Interpreter => "interpreter",
            Use::FirstTier => "first tier",
            Use::Optimized => "optimised",
            Use::Builtins => "builtins",
            Use::Compiling => "compiling",
            Use::Collecting => "collecting",
            Use::Outside => "loading",
        }
    }
}

/// Whether Rust code ran that compiled code had called.
pub(super) fn is_native(sample: &Sample) -> bool {
    matches!(
        sample.activity,
        Activity::Native | Activity::FirstTierNative
    )
}

/// The innermost call that is no builtin.
pub(super) fn guest_call(sample: &Sample) -> Option<&SampledCall> {
    sample.calls.iter().find(|call| !call.is_builtin())
}

/// A cost for each [`Use`].
#[derive(Clone, Copy, Default)]
pub(super) struct Costs([Cost; Use::ALL.len()]);

impl Costs {
    pub(super) fn add(&mut self, sample: &Sample) {
        self.0[Use::of(sample) as usize] += Cost::of(sample);
    }

    pub(super) fn of(&self, uses: &[Use]) -> Cost {
        let costs = uses.iter().map(|&it| self.0[it as usize]);
        costs.fold(Cost::default(), Cost::add)
    }
}

pub(super) struct Spending<'a> {
    pub(super) total: Cost,
    pub(super) all: Costs,
    /// The part of that in Rust code which compiled code had called.
    pub(super) native: Costs,
    /// By name, the costliest first.
    pub(super) builtins: Vec<(&'a str, Cost)>,
}

impl<'a> Spending<'a> {
    pub(super) fn of(samples: &'a [Sample]) -> Spending<'a> {
        let (mut all, mut native) = (Costs::default(), Costs::default());
        let mut builtins = BTreeMap::<&str, Cost>::new();
        for sample in samples {
            all.add(sample);
            if is_native(sample) {
                native.add(sample);
            }
            if Use::of(sample) == Use::Builtins {
                *builtins.entry(&sample.calls[0].function).or_default() += Cost::of(sample);
            }
        }
        let mut builtins = Vec::from_iter(builtins);
        builtins.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
        Spending {
            total: all.of(&Use::ALL),
            all,
            native,
            builtins,
        }
    }

    pub(super) fn share(&self, cost: Cost) -> String {
        cost.share_of(self.total)
    }
}
