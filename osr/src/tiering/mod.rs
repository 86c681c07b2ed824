//! The life of a unit: interpreted, in the first tier, optimised, and back.
//!
//! A unit can have code of both tiers at once, and then runs the optimised one.
//!
//! Invariant: a unit with installed code has a countdown of zero, so the interpreter asks at each
//! call or iteration, and a function's `entry` is that code. Any other unit has the interpreter's
//! entry, and a countdown that says when to look at it again. In either case `review_at` says when
//! to think of optimising it.

mod discard;
mod load;
mod loops;
mod policy;
mod record;

pub(crate) use policy::Policy;
pub(crate) use record::Record;

use crate::code::{Code, Specialization};
use crate::compilation::{Attempt, TOO_LARGE, function_of, on_own_stack};
use crate::runtime::Runtime;
use crate::{EventKind, Subject, entry};
use perigord::heap::Gc;
use perigord::hook::{Arity, Unit, Words};
use perigord::lifted::Tier;
use perigord_pe::evaluator::Root;
use record::Heat;

impl Runtime {
    /// A function's countdown is at zero.
    #[inline]
    pub(crate) fn call_hot_function(&self, unit: &Unit, arguments: &[Words]) -> Option<Words> {
        let record = Record::of(unit);
        let code = match record.runnable_code(Heat::of(unit, false)) {
            Some(code) => code,
            None => {
                let arity = unit.arity.get();
                self.advance(record, Root::Function { unit, arity })?
            }
        };
        if let Specialization::Function(Arity::Fixed(expected)) = code.specialization
            && expected as usize != arguments.len()
        {
            self.widen_arity(record, unit, expected, arguments.len());
            return None;
        }
        let machine_code = code.machine_code().filter(|code| code.fits_on_stack())?;
        match code.tier {
            Tier::First => self.statistics.first_tier_entries.increment(),
            Tier::Optimizing => self.statistics.compiled_entries.increment(),
        }
        Some(entry::call_function(machine_code, unit, arguments))
    }

    #[cold]
    fn widen_arity(&self, record: &Record, unit: &Unit, expected: u32, given: usize) {
        unit.arity.set(Arity::Varying);
        let cause = || format!("it expects {expected} arguments and was given {given}");
        for code in [Tier::Optimizing, Tier::First]
            .map(|tier| record.code(tier))
            .into_iter()
            .flatten()
        {
            if let Specialization::Function(Arity::Fixed(_)) = code.specialization {
                self.discard(&code, cause);
            }
        }
    }

    /// Takes a unit as far towards optimised code as it can go now, and gives the code to run.
    #[cold]
    fn advance(&self, record: &Record, root: Root) -> Option<Gc<Code>> {
        let heat = Heat::of_root(root);
        if heat.is_due()
            && let Some(optimized) = self.optimize(record, root)
        {
            return Some(optimized);
        }
        if record.code(Tier::First).is_none() && record.first_wait.get() == 0 {
            self.compile_first(record, root);
        }
        self.choose_entry(record, heat);
        record.code(Tier::First)
    }

    /// Restores the module's invariant for a unit.
    fn choose_entry(&self, record: &Record, heat: Heat) {
        let installed = |tier| Some(record.code(tier)?.machine_code()?.address());
        let best = installed(Tier::Optimizing).or_else(|| installed(Tier::First));
        if !heat.is_loop {
            (heat.unit.entry).set(best.unwrap_or(entry::interpreter_entry()));
        }
        let wait = match best {
            Some(_) => 0,
            None => heat.until_review().min(record.first_wait.get()),
        };
        heat.unit.countdown.set(wait);
        if record.first_wait.get() != policy::NEVER {
            record.first_wait.update(|left| left - wait);
        }
    }

    fn compile_first(&self, record: &Record, root: Root) {
        let heat = Heat::of_root(root);
        if let Some(delay) = self.delay(Tier::First, record, heat) {
            return record.first_wait.set(delay);
        }
        match self.as_compiler(|| self.compile_in_first_tier(root, record)) {
            Ok(Attempt::Installed(code)) => record.set_code(Tier::First, Some(code)),
            Ok(Attempt::Waiting) => record.first_wait.set(self.policy.polling_step(Tier::First)),
            Ok(Attempt::NoRoom) => {
                let attempts = record.fail(Tier::First);
                (record.first_wait).set(self.policy.backoff(Tier::First, attempts));
            }
            Err(cause) => {
                record.first_wait.set(policy::NEVER);
                self.statistics.first_tier_bailouts.increment();
                self.report(heat.unit, heat.is_loop, || EventKind::FirstTierBailedOut {
                    function: Subject::of(function_of(root), false),
                    cause,
                });
            }
        }
    }

    /// Starts or finishes a unit's optimisation. If that gives no code, says when to review it again.
    fn optimize(&self, record: &Record, root: Root) -> Option<Gc<Code>> {
        let heat = Heat::of_root(root);
        let pending = record.code(Tier::Optimizing);
        if record.is_abandoned.get() || !self.policy.optimizes() {
            heat.review_in(policy::NEVER);
            return None;
        } else if pending.is_none()
            && let Some(delay) = self.delay(Tier::Optimizing, record, heat)
        {
            heat.review_in(delay);
            return None;
        }
        let outcome = self.as_compiler(|| {
            let code = match pending {
                Some(code) => code,
                None => self.start_compilation(root, &record.inlining_budget)?,
            };
            record.set_code(Tier::Optimizing, Some(code));
            Ok(self.finish_compilation(code)?.then_some(code))
        });
        match outcome {
            Ok(Some(code)) => {
                heat.review_in(0);
                self.policy.start_saving(record, heat);
                self.choose_entry(record, heat);
                return Some(code);
            }
            // It has been discarded, and that has set the next review.
            Ok(None) if record.code(Tier::Optimizing).is_none() => {}
            Ok(None) => heat.review_in(self.policy.polling_step(Tier::Optimizing)),
            Err(cause) => {
                if let Some(code) = record.code(Tier::Optimizing) {
                    code.discard();
                }
                record.set_code(Tier::Optimizing, None);
                record.is_abandoned.set(true);
                heat.review_in(policy::NEVER);
                self.statistics.bailouts.increment();
                self.report(heat.unit, heat.is_loop, || EventKind::BailedOut {
                    function: Subject::of(function_of(root), false),
                    is_too_large: cause == TOO_LARGE,
                    cause,
                });
            }
        }
        None
    }

    /// A unit has waited for `tier` as long as it was told to. Gives how much longer it is to, if at all.
    fn delay(&self, tier: Tier, record: &Record, heat: Heat) -> Option<u32> {
        let nodes = || on_own_stack(|| (heat.unit.class.size)(heat.unit)).unwrap_or(u32::MAX);
        (self.policy).delay(tier, record, heat, self.pipeline.has_used(tier), nodes)
    }

    /// Has the profiler, if there is one, count what `work` takes as the compiler's time.
    fn as_compiler<R>(&self, work: impl FnOnce() -> R) -> R {
        match &self.sampler {
            Some(sampler) => sampler.compiling(work),
            None => work(),
        }
    }
}
