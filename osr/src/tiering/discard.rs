//! Throwing code away, and deciding how long its unit then does without.

use super::policy::MAX_ATTEMPTS;
use super::record::{Heat, Record};
use crate::code::Code;
use crate::report::types;
use crate::runtime::Runtime;
use crate::{Change, DiscardReason, EventKind, host};
use perigord::hook::{CellWrite, is_tool_at_work};
use perigord::lifted::Tier;

impl Runtime {
    /// A cell that code may have folded has changed.
    pub(crate) fn invalidate_dependents(&self, address: usize, write: CellWrite) {
        for code in self.registry.dependents_of(address) {
            let reason = || DiscardReason::Changed(Change::new(self, code, address, write));
            self.invalidate_code(code, reason, || {
                let mut cause = String::from("a value that it folded was changed");
                cause.extend(host::interpreted_position().map(|at| format!(" in {at}")));
                cause.extend(
                    types::type_holding(address).map(|name| format!(": a field of {name}")),
                );
                cause
            });
        }
    }

    /// Discards code that has become wrong.
    pub(crate) fn invalidate_code(
        &self,
        code: &Code,
        reason: impl FnOnce() -> DiscardReason,
        cause: impl Fn() -> String,
    ) {
        if code.tier == Tier::Optimizing {
            self.statistics.invalidations.increment();
        }
        self.discard_for(code, reason, cause);
    }

    /// Throws code away, whether it is queued, being generated, running or suspended. Its unit goes
    /// on in the tier below for a while.
    pub(crate) fn discard(&self, code: &Code, cause: impl Fn() -> String) {
        self.discard_for(code, || DiscardReason::Other, cause);
    }

    /// The same, for a reason that reports tell from others.
    pub(crate) fn discard_for(
        &self,
        code: &Code,
        reason: impl FnOnce() -> DiscardReason,
        cause: impl Fn() -> String,
    ) {
        if code.is_discarded() {
            return;
        }
        // Discarded code no longer knows its function, which a reason may need.
        let reason = match self.options.on_event {
            Some(_) => reason(),
            None => DiscardReason::Other,
        };
        code.discard();
        let heat = Heat::of(&code.unit, code.is_loop());
        let record = Record::of(heat.unit);
        record.set_code(code.tier, None);
        if is_tool_at_work() || code.tier == Tier::Optimizing && self.policy.settle(record, heat) {
            record.pardon(Tier::First);
            record.pardon(Tier::Optimizing);
        }
        let attempts = record.fail(code.tier);
        let wait = self.policy.backoff(code.tier, attempts);
        match code.tier {
            Tier::First => {
                record.first_wait.set(wait);
                self.statistics.first_tier_discards.increment();
                self.report(heat.unit, heat.is_loop, || EventKind::FirstTierDiscarded {
                    cause: cause(),
                    reason,
                });
            }
            Tier::Optimizing => {
                if code.machine_code().is_none() {
                    self.statistics.cancelled_compilations.increment();
                }
                record.mismatches.set(0);
                heat.review_in(wait);
                self.report(heat.unit, heat.is_loop, || EventKind::Discarded {
                    cause: cause(),
                    reason,
                });
                if attempts >= MAX_ATTEMPTS {
                    record.is_abandoned.set(true);
                    self.statistics.recompilation_caps.increment();
                    self.report(heat.unit, heat.is_loop, || EventKind::Capped {
                        attempts,
                        last_cause: cause(),
                    });
                }
            }
        }
        self.choose_entry(record, heat);
    }
}
