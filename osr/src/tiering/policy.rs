//! When to compile.
//!
//! A tier takes a unit once the time that the unit has spent in the tier below would have paid for
//! the compilation. Both grow with the size of its tree, so that is a number of runs. It rises while
//! that tier's compiler is taking much of the guest's time, and with each discarded compilation
//! that has not saved what it cost.

use super::load::Load;
use super::record::{Heat, Record};
use crate::Jit;
use crate::compilation::Pool;
use perigord::hook::Unit;
use perigord::lifted::Tier;
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// Calls and iterations that make a function worth optimising. That takes the guest's thread about
/// 10 µs for each node, and saves it less than 1 ns for each node that it runs.
const THRESHOLD: u32 = 32_000;
/// Where compilation is synchronous, so that a short run shows what a long one would get, and where
/// the time until then is spent in the interpreter.
const EARLY_THRESHOLD: u32 = 2000;
/// The first tier takes a function after this fraction of those runs,
const FIRST_TIER_DIVISOR: u32 = 16;
/// or else after these. It takes about 2 µs for each node, and saves 3 to 6 ns for each that runs.
const FIRST_TIER_THRESHOLD: u32 = 800;
/// The first tier compiles a branch that has been taken this fraction of its threshold. From a
/// quarter to a twentieth, real programs take the same time.
const BRANCH_DIVISOR: u32 = 10;
/// A site may get its own copy of a callee after this fraction of the optimising tier's threshold.
/// That leaves time for a chain of four copies, each made by the one before.
const SPLITTING_DIVISOR: u32 = 4;
/// With `--stress=compile`: enough for nodes to have specialised once.
const STRESS_THRESHOLD: u32 = 2;
/// After how many discarded compilations a unit is no longer optimised.
pub(super) const MAX_ATTEMPTS: u32 = 32;
/// A wait that stands for no compilation at all.
pub(super) const NEVER: u32 = 1 << 30;

/// By [`Tier`], the share of recent time in its compiler that doubles its threshold.
const DOUBLING_SHARES: [f32; 2] = [0.15, 0.05];
/// By [`Tier`], when it would have saved the 5 to 15 ms of its setup. The figures are those at which
/// the shortest of the real programs lose nothing to a tier, and the kernels least by waiting for it.
const SETUPS: [Setup; 2] = [
    Setup {
        most_nodes: 6,
        work: 6_000_000,
        brisk_work: 1_500_000,
        brisk_time: Duration::from_nanos(10),
    },
    Setup {
        most_nodes: 60,
        work: 30_000_000,
        brisk_work: 3_000_000,
        brisk_time: Duration::from_nanos(6),
    },
];
/// A unit is not compiled again until so many times what its last compilation took have passed.
/// That bounds the share of a unit whose cost the thresholds misjudge.
const PAYBACK: u32 = 8;
/// After how long a run that setup is a small part of it.
const SETUP_AGE: Duration = Duration::from_millis(300);

/// A unit is *dominant* if it runs at least this often outside optimised code. Most of the program's
/// time is then likely to be its own.
const DOMINANT_RUN_TIME: Duration = Duration::from_nanos(250);
/// While a dominant unit is optimised, it saves so many times the time that it takes. The first tier
/// is usually three to six times as slow.
const SAVING: u32 = 2;
/// How many discards of one unit may go uncounted. This bounds the loss where that saving is not real.
const MOST_PARDONS: u32 = 1024;

/// How much *work*, which is runs times nodes, has to wait for a tier before that starts.
struct Setup {
    /// A run counts for at most so many nodes, since most of a large function is branches not taken.
    most_nodes: u32,
    /// The work in any program.
    work: u32,
    /// The work in a brisk program.
    brisk_work: u32,
    /// A program is brisk if it has taken no longer than this for each unit of that work. Its time
    /// then goes into those nodes, and not into others, the library or the collector.
    brisk_time: Duration,
}

/// What optimising a unit has cost, and what tells whether that was repaid.
#[derive(Clone, Copy, Default)]
pub(super) struct Ledger {
    /// The time of its compilations that no saving has made up for.
    debt: Duration,
    /// The part of that for the latest one.
    latest_cost: Duration,
    /// When its last code was discarded, and how many runs it had had by then.
    waiting_since: Option<(Instant, u32)>,
    /// When its code was installed, if it was dominant until then.
    saving_since: Option<Instant>,
    pardons: u32,
}

/// All counts are of calls and iterations outside optimised code.
pub(crate) struct Policy {
    /// For a function, by [`Tier`]. `None` if that tier is off.
    thresholds: [Option<u32>; 2],
    /// By [`Tier`]. `None` where runs must repeat exactly, or the user has chosen the threshold.
    loads: Option<[Load; 2]>,
    started: Instant,
    /// By [`Tier`], the work of all the units that have waited for its setup.
    waiting_work: [Cell<u32>; 2],
    /// Draws the waits, in the stress mode that moves between tiers.
    random: Option<RefCell<fastrand::Rng>>,
}

impl Policy {
    pub(crate) fn new(options: &Jit, seed: u64) -> Policy {
        let usual = if options.stress_compilation {
            STRESS_THRESHOLD
        } else if options.is_synchronous() || options.without_first_tier {
            EARLY_THRESHOLD
        } else {
            THRESHOLD
        };
        let threshold = options.threshold.unwrap_or(usual).min(NEVER / 2);
        let first = (threshold / FIRST_TIER_DIVISOR).clamp(1, FIRST_TIER_THRESHOLD);
        let adapts = options.threshold.is_none() && !options.is_synchronous();
        let is_on = |is_off: bool| !is_off && !options.is_disabled;
        Policy {
            thresholds: [
                is_on(options.without_first_tier).then_some(first),
                is_on(options.without_optimizing_tier).then_some(threshold),
            ],
            loads: adapts.then(|| DOUBLING_SHARES.map(|share| Load::new(Instant::now(), share))),
            started: Instant::now(),
            waiting_work: Default::default(),
            random: (options.stress_tiers).then(|| fastrand::Rng::with_seed(seed).into()),
        }
    }

    pub(crate) fn optimizes(&self) -> bool {
        self.thresholds[Tier::Optimizing as usize].is_some()
    }

    /// A loop waits longer than a function, so that short loops are compiled with their functions.
    pub(crate) fn threshold(&self, tier: Tier, is_loop: bool) -> u32 {
        let threshold = self.thresholds[tier as usize];
        threshold.map_or(NEVER, |runs| runs << u32::from(is_loop))
    }

    /// How often a unit looks whether a compiler thread has finished its plans, or its optimised code.
    pub(super) fn polling_step(&self, tier: Tier) -> u32 {
        (self.threshold(tier, false) / 16).clamp(1, 500)
    }

    /// How long a new unit is interpreted before the compiler is first asked about it.
    pub(crate) fn first_countdown(&self, is_loop: bool) -> u32 {
        let [first, optimizing] =
            [Tier::First, Tier::Optimizing].map(|it| self.threshold(it, is_loop));
        first.min(optimizing)
    }

    /// How much longer a unit is to wait for `tier`, if at all. A tier `is_set_up` once the
    /// engine has used it.
    pub(super) fn delay(
        &self,
        tier: Tier,
        record: &Record,
        heat: Heat,
        is_set_up: bool,
        nodes: impl Fn() -> u32,
    ) -> Option<u32> {
        let (threshold, waited) = (self.threshold(tier, heat.is_loop), record.waited(tier));
        if threshold == NEVER {
            return Some(NEVER);
        } else if let Some(random) = &self.random {
            let mut random = random.borrow_mut();
            return random
                .bool()
                .then(|| random.u32(1..=self.polling_step(Tier::Optimizing).max(8)));
        }
        let load = &self.loads.as_ref()?[tier as usize];
        let threshold = match tier {
            Tier::First => threshold.div_ceil(heat.unit.class.haste),
            Tier::Optimizing => threshold,
        };
        let (runs, now) = (threshold + waited.get(), Instant::now());
        let delay = (runs / 2).max(threshold);
        let is_too_early = threshold as f32 * load.factor(now) >= (runs + delay / 2) as f32
            || record
                .paid_off_at(tier)
                .get()
                .is_some_and(|then| now < then)
            || !is_set_up && !self.pays_for_setup(tier, runs, nodes);
        is_too_early.then(|| {
            waited.set((waited.get() + delay).min(NEVER / 2));
            delay
        })
    }

    /// A tier's first few compilations need several milliseconds of plans or graphs, which a short
    /// program never wins back. Unless another core can build those, as it can plans, they have to be a small part of
    /// the run so far, or the units that wait for the tier have to have cost more than that.
    fn pays_for_setup(&self, tier: Tier, runs: u32, nodes: impl Fn() -> u32) -> bool {
        let is_free = tier == Tier::First && Pool::of_process().has_spare_core;
        if is_free || self.started.elapsed() >= SETUP_AGE {
            return true;
        }
        let (setup, waiting) = (&SETUPS[tier as usize], &self.waiting_work[tier as usize]);
        // A unit asks each time that its runs have grown by half, so a third of them are new.
        let new_work = (runs / 3).saturating_mul(nodes().min(setup.most_nodes));
        let work = waiting.get().saturating_add(new_work);
        waiting.set(work);
        let is_brisk = setup.brisk_time * work >= self.started.elapsed();
        work >= setup.work || is_brisk && work >= setup.brisk_work
    }

    /// Counts time that compiling a unit for `tier` has cost the guest.
    pub(crate) fn charge(&self, tier: Tier, unit: &Unit, time: Duration) {
        if let Some(loads) = &self.loads {
            loads[tier as usize].add(time);
            let (now, paid_off_at) = (Instant::now(), Record::of(unit).paid_off_at(tier));
            let from = paid_off_at.get().map_or(now, |then| then.max(now));
            paid_off_at.set(Some(from + time * PAYBACK));
            if tier == Tier::Optimizing {
                Record::of(unit).ledger.update(|ledger| Ledger {
                    debt: ledger.debt + time,
                    latest_cost: ledger.latest_cost + time,
                    ..ledger
                });
            }
        }
    }

    /// A unit's optimised code has been installed.
    pub(super) fn start_saving(&self, record: &Record, heat: Heat) {
        let (mut ledger, now) = (record.ledger.get(), Instant::now());
        let is_dominant = |(since, runs): (Instant, u32)| {
            (now - since).saturating_sub(ledger.latest_cost)
                <= DOMINANT_RUN_TIME * heat.runs().saturating_sub(runs)
        };
        ledger.saving_since = ledger.waiting_since.is_some_and(is_dominant).then_some(now);
        record.ledger.set(ledger);
    }

    /// A unit's optimised code is being discarded. Returns whether it has saved more than it cost, as
    /// in a program that goes from phase to phase. The next compilation then need not wait any longer
    /// than the first did.
    pub(super) fn settle(&self, record: &Record, heat: Heat) -> bool {
        let Some([_, load]) = &self.loads else {
            return false;
        };
        let (ledger, now) = (record.ledger.get(), Instant::now());
        let since = ledger
            .saving_since
            .filter(|_| ledger.pardons < MOST_PARDONS);
        let saving = since.map_or(Duration::ZERO, |since| (now - since) * SAVING);
        let is_pardoned = saving > ledger.latest_cost;
        load.subtract(saving.min(ledger.debt));
        if is_pardoned {
            record.paid_off_at(Tier::Optimizing).set(None);
        }
        record.ledger.set(Ledger {
            debt: ledger.debt.saturating_sub(saving),
            waiting_since: Some((now, heat.runs())),
            pardons: ledger.pardons + u32::from(is_pardoned),
            ..Ledger::default()
        });
        is_pardoned
    }

    /// How long to wait after a unit's code of `tier` has been discarded for the `attempts`th time.
    pub(super) fn backoff(&self, tier: Tier, attempts: u32) -> u32 {
        if let Some(random) = &self.random {
            return random
                .borrow_mut()
                .u32(1..=attempts.saturating_mul(4).min(NEVER - 1));
        }
        let first = f64::from(self.threshold(tier, false) / 2).max(2.0);
        (first * growth(tier, attempts)).min(f64::from(NEVER - 1)) as u32
    }

    /// How often a branch must have been taken for the first tier to compile it. The nodes of a rarer
    /// one would not repay that, and are the likeliest to learn something that discards the code.
    pub(crate) fn least_outcomes(&self, unit: &Unit) -> u32 {
        self.threshold(Tier::First, false) / BRANCH_DIVISOR / unit.class.haste
    }

    /// How many calls a site makes before it may get its own copy of the callee. A copy starts cold
    /// and only helps the optimising tier, so this is a part of that tier's threshold. A threshold
    /// that is fixed may be too low to leave time for that, and a callee with a hot loop is hot after
    /// few calls.
    pub(crate) fn splitting_threshold(&self, has_hot_loop: bool) -> u32 {
        match self.loads {
            _ if !self.optimizes() => u32::MAX,
            Some(_) if !has_hot_loop => self.threshold(Tier::Optimizing, false) / SPLITTING_DIVISOR,
            _ => 0,
        }
    }

    /// How many native calls first-tier code of so many nodes may make on its rare paths, before it is compiled again. Each costs about a tenth of what compiling a node does.
    pub(crate) fn allowance(&self, nodes: u32, attempts: u32) -> i64 {
        let calls = f64::from(self.threshold(Tier::First, false)) * (1.0 + f64::from(nodes) / 20.0);
        (calls * growth(Tier::First, attempts)) as i64
    }

    /// Whether code that the stress mode has just left is to be discarded too.
    pub(crate) fn discards_at_random(&self) -> bool {
        (self.random.as_ref()).is_some_and(|random| random.borrow_mut().u8(..4) == 0)
    }
}

/// How much longer waits are after so many discards. The first tier's grow slowly, since a large
/// function may well have a hundred nodes that learn something one after the other.
fn growth(tier: Tier, attempts: u32) -> f64 {
    const MOST: f64 = 2000.0;
    let factor: f64 = match tier {
        Tier::First => 1.1,
        Tier::Optimizing => 1.4,
    };
    factor.powf(f64::from(attempts.saturating_sub(1))).min(MOST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_grows_and_is_bounded() {
        let policy = Policy::new(&Jit::new().threshold(2000), 0);
        let wait = |attempts| policy.backoff(Tier::Optimizing, attempts);
        let waits: Vec<u32> = (1..=MAX_ATTEMPTS).map(wait).collect();
        assert!(waits.is_sorted());
        assert_eq!((waits[0], waits[waits.len() - 1]), (1000, 2_000_000));
    }

    #[test]
    fn callees_are_copied_only_for_the_optimising_tier() {
        let threshold = |jit: Jit| Policy::new(&jit, 0).splitting_threshold(false);
        assert_eq!(threshold(Jit::new().synchronous(false)), 8000);
        assert_eq!(threshold(Jit::new().synchronous(true)), 0);
        assert_eq!(threshold(Jit::new().optimizing_tier(false)), u32::MAX);
    }

    #[test]
    fn the_first_tier_is_never_given_up() {
        let policy = Policy::new(&Jit::new().threshold(u32::MAX), 0);
        assert!(policy.backoff(Tier::First, u32::MAX) < NEVER);
    }
}
