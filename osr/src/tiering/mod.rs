//! The life of a unit: interpreted, compiling, compiled, and back.
//!
//! Invariant: a unit with installed code has a countdown of zero, so the interpreter asks at each
//! call or iteration, and a function's `entry` is that code. Any other unit has the interpreter's
//! entry, and a countdown that says when to look at it again.

mod load;
mod loops;
mod policy;
mod record;

pub(crate) use policy::Policy;

use crate::code::{Code, Specialization};
use crate::report::types;
use crate::runtime::Runtime;
use crate::{EventKind, entry, host};
use perigord::heap::Gc;
use perigord::hook::{Arity, Unit, Words};
use perigord_pe::evaluator::Root;
use policy::MAX_ATTEMPTS;
use record::Record;

impl Runtime {
    /// A function's countdown is at zero.
    #[inline]
    pub(crate) fn call_hot_function(&self, unit: &Unit, arguments: &[Words]) -> Option<Words> {
        let record = Record::of(unit);
        let code = match record.code() {
            Some(code) if code.machine_code().is_some() => code,
            _ => {
                let arity = unit.arity.get();
                self.advance(unit, record, Root::Function { unit, arity })?
            }
        };
        if let Specialization::Function(Arity::Fixed(expected)) = code.specialization
            && expected as usize != arguments.len()
        {
            self.widen_arity(&code, expected, arguments.len());
            return None;
        }
        let machine_code = code.machine_code().filter(|code| code.fits_on_stack())?;
        self.statistics.compiled_entries.increment();
        Some(entry::call_function(machine_code, unit, arguments))
    }

    #[cold]
    fn widen_arity(&self, code: &Code, expected: u32, given: usize) {
        code.unit.arity.set(Arity::Varying);
        let cause = format!("it expects {expected} arguments and was given {given}");
        self.discard(code, cause);
    }

    /// Takes a hot unit without installed code as far towards that as it can go now.
    #[cold]
    fn advance(&self, unit: &Unit, record: &Record, root: Root) -> Option<Gc<Code>> {
        if record.is_abandoned.get() || self.options.is_disabled {
            unit.countdown.set(u32::MAX);
            return None;
        }
        let is_loop = matches!(root, Root::Loop { .. });
        if record.code().is_none()
            && let Some(delay) = self.policy.delay(&record.waited, is_loop)
        {
            unit.countdown.set(delay);
            return None;
        }
        let attempt = || {
            let code = match record.code() {
                Some(code) => code,
                None => self.start_compilation(root, &record.inlining_budget)?,
            };
            record.set_code(Some(code));
            Ok(self.finish_compilation(code)?.then_some(code))
        };
        let outcome = match &self.sampler {
            Some(sampler) => sampler.compiling(attempt),
            None => attempt(),
        };
        match outcome {
            Ok(Some(code)) => {
                if !is_loop {
                    unit.entry.set(code.machine_code()?.address());
                }
                return Some(code);
            }
            Ok(None) if record.code().is_none() => {}
            Ok(None) => unit.countdown.set(self.policy.polling_step),
            Err(cause) => {
                if let Some(code) = record.code() {
                    code.discard();
                }
                record.set_code(None);
                record.is_abandoned.set(true);
                unit.countdown.set(u32::MAX);
                self.statistics.bailouts.increment();
                self.report(unit, is_loop, || EventKind::BailedOut { cause });
            }
        }
        None
    }

    /// A cell that code may have folded has changed.
    pub(crate) fn invalidate_dependents(&self, address: usize) {
        for code in self.registry.dependents_of(address) {
            self.statistics.invalidations.increment();
            let mut cause = String::from("a value that it folded was changed");
            cause.extend(host::interpreted_position().map(|at| format!(" in {at}")));
            cause.extend(types::type_holding(address).map(|name| format!(": a field of {name}")));
            self.discard(code, cause);
        }
    }

    /// Throws code away, whether it is queued, being generated, running or suspended, and sends its
    /// unit back to the interpreter for a while.
    pub(crate) fn discard(&self, code: &Code, cause: String) {
        if code.is_discarded() {
            return;
        }
        code.discard();
        if code.machine_code().is_none() {
            self.statistics.cancelled_compilations.increment();
        }
        let (unit, is_loop) = (&*code.unit, code.is_loop());
        let record = Record::of(unit);
        let attempts = record.attempts.get() + 1;
        record.attempts.set(attempts);
        record.set_code(None);
        unit.entry.set(entry::interpreter_entry());
        record.mismatches.set(0);
        record.waited.set(0);
        unit.countdown.set(self.policy.backoff(attempts));
        self.report(unit, is_loop, || EventKind::Discarded {
            cause: cause.clone(),
        });
        if attempts >= MAX_ATTEMPTS {
            record.is_abandoned.set(true);
            self.statistics.recompilation_caps.increment();
            self.report(unit, is_loop, || EventKind::Capped {
                attempts,
                last_cause: cause,
            });
        }
    }
}
