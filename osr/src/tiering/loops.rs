//! On-stack replacement: running the rest of a loop in compiled code, on the interpreter's frame.
//!
//! Invariant: a loop's code is entered only on a frame of the function that it was compiled for,
//! whose slots hold tags that it allows. It does not check either again.

use super::record::{Heat, Record};
use crate::code::{Code, Specialization};
use crate::compilation::on_own_stack;
use crate::runtime::Runtime;
use crate::{EventKind, Subject, entry, host};
use perigord::hook::{FrameHeader, LoopOutcome, Unit, with_enclosing_loop};
use perigord::lifted::Tier;
use perigord_pe::evaluator::Root;

/// How many mismatches in a row widen a root. A slot often has another tag for the first iteration
/// alone, as a float sum that starts at 0 has, and interpreting that one is cheaper than wider code.
const MISMATCHES_TO_WIDEN: u32 = 3;

/// A loop that has run fewer iterations than this each time is optimised with the loop or the
/// function around it, which will start again soon.
const SHORT_LOOP: u32 = 200;

/// One that has started fewer times than this may never again, so the loop does not wait for it.
const REGULAR_PARENT: u32 = 16;

/// How often it waits for that, each time twice as long. An average may hide one very long run.
const MOST_DEFERRALS: u8 = 6;

/// So many entries to its loops' optimised code make a function hot.
const ENTRIES_TO_OPTIMIZE: u32 = 8;

impl Runtime {
    /// An interpreted loop's countdown is at zero.
    pub(crate) fn continue_hot_loop(&self, unit: &Unit, frame: &FrameHeader) -> LoopOutcome {
        let record = Record::of(unit);
        let code = match record.runnable_code(Heat::of(unit, true)) {
            Some(code) => Some(code),
            None => {
                if Heat::of(unit, true).is_due() {
                    self.defers_to_parent(unit, record, frame);
                }
                with_root(unit, record, frame, |root| self.advance(record, root))
            }
        };
        code.map_or(LoopOutcome::Interpret, |code| {
            self.enter_loop_code(&code, record, frame)
        })
    }

    /// A loop in first-tier code is due for a review. That code goes on unless optimised code can.
    pub(crate) fn review_first_tier_loop(&self, unit: &Unit, frame: &FrameHeader) -> LoopOutcome {
        let record = Record::of(unit);
        let code = match record.optimized_code() {
            Some(code) => Some(code),
            None if self.defers_to_parent(unit, record, frame) => None,
            None => with_root(unit, record, frame, |root| self.optimize(record, root)),
        };
        code.map_or(LoopOutcome::Interpret, |code| {
            self.enter_loop_code(&code, record, frame)
        })
    }

    /// Has the loop or the function around a hot but short loop optimised in its place, so that it
    /// is not compiled twice. Returns whether the loop is to wait.
    #[cold]
    fn defers_to_parent(&self, unit: &Unit, record: &Record, frame: &FrameHeader) -> bool {
        let has_started = record.code(Tier::Optimizing).is_some();
        let has_waited = record.deferrals.get() >= MOST_DEFERRALS;
        if has_started || has_waited || unit.class.is_region || !self.policy.optimizes() {
            return false;
        }
        // The parent's few runs would not show how much work is waiting for the tier's setup.
        if !self.pipeline.has_used(Tier::Optimizing)
            && let Some(delay) = self.delay(Tier::Optimizing, record, Heat::of(unit, true))
        {
            Heat::of(unit, true).review_in(delay);
            return true;
        }
        let defer_to = |parent: Heat| {
            let is_short = unit.iterations.get() / SHORT_LOOP < parent.runs().saturating_sub(1);
            let parents = Record::of(parent.unit);
            if !is_short || parents.attempts(Tier::Optimizing) > 0 || parents.is_abandoned.get() {
                return false;
            }
            if record.deferrals.get() == 0 && parents.code(Tier::Optimizing).is_none() {
                parent.review_in(0);
                parent.unit.countdown.set(0);
            }
            parent.runs() >= REGULAR_PARENT
        };
        let (function, mut defers) = (host::function_of(frame), None);
        let mut to_loop = |outer: &Unit| defers = Some(defer_to(Heat::of(outer, true)));
        _ = on_own_stack(|| with_enclosing_loop(function, unit, &mut to_loop));
        let defers = defers.unwrap_or_else(|| defer_to(Heat::of(function, false)));
        if defers {
            let wait = self.policy.threshold(Tier::Optimizing, true);
            Heat::of(unit, true).review_in(wait.saturating_mul(1 << record.deferrals.get()));
        }
        (record.deferrals).set(if defers {
            record.deferrals.get() + 1
        } else {
            MOST_DEFERRALS
        });
        defers
    }

    fn enter_loop_code(&self, code: &Code, record: &Record, frame: &FrameHeader) -> LoopOutcome {
        if let Some(mismatch) = find_mismatch(code, frame) {
            self.count_mismatch(code, record, frame, mismatch);
            return LoopOutcome::Interpret;
        }
        let Some(machine_code) = code.machine_code().filter(|code| code.fits_on_stack()) else {
            return LoopOutcome::Interpret;
        };
        if code.tier == Tier::First {
            self.statistics.first_tier_entries.increment();
        } else {
            record.mismatches.set(0);
            self.statistics.osr_entries.increment();
            self.hasten_function(frame);
            if !code.has_run.replace(true) {
                self.report(&code.unit, true, || EventKind::Entered {
                    function: Subject::of(host::function_of(frame), false).to_string(),
                });
            }
        }
        entry::continue_loop(machine_code, &code.unit, frame)
    }

    /// First-tier code counts only a function's calls. One whose loop keeps being entered is hot
    /// too, and as a whole it is optimised better than the loop alone.
    fn hasten_function(&self, frame: &FrameHeader) {
        let function = Heat::of(host::function_of(frame), false);
        let credit = self.policy.threshold(Tier::Optimizing, false) / ENTRIES_TO_OPTIMIZE;
        let record = Record::of(function.unit);
        if record.attempts(Tier::Optimizing) == 0 && !record.is_abandoned.get() {
            function.review_in(function.until_review().saturating_sub(credit));
        }
    }

    #[cold]
    fn count_mismatch(&self, code: &Code, record: &Record, frame: &FrameHeader, found: Mismatch) {
        if code.tier == Tier::Optimizing {
            self.statistics.osr_entry_mismatches.increment();
            record.mismatches.update(|count| count + 1);
            if record.mismatches.get() < MISMATCHES_TO_WIDEN {
                return;
            } else if let Mismatch::Function = found {
                record.tags.take();
            }
            record_tags(record, frame);
        }
        self.discard(code, || match found {
            Mismatch::Function => "the loop runs in another function".into(),
            Mismatch::Tag { slot, tag } => format!("slot {slot} holds tag {tag} on entry"),
        });
    }
}

#[cold]
fn with_root<R>(
    unit: &Unit,
    record: &Record,
    frame: &FrameHeader,
    compile: impl FnOnce(Root) -> R,
) -> R {
    if Heat::of(unit, true).is_due() && record.code(Tier::Optimizing).is_none() {
        record_tags(record, frame);
        Record::of(host::function_of(frame)).has_hot_loop.set(true);
    }
    let tags = &record.tags.borrow().clone();
    compile(Root::Loop { unit, frame, tags })
}

/// How a frame differs from the one that a loop was compiled for.
#[derive(Clone, Copy)]
enum Mismatch {
    Function,
    Tag { slot: u32, tag: u64 },
}

fn find_mismatch(code: &Code, frame: &FrameHeader) -> Option<Mismatch> {
    let slots = host::slots_of(frame);
    match &code.specialization {
        Specialization::Loop {
            function,
            entry_tags,
        } if *function == frame.link.unit => entry_tags.iter().find_map(|&(slot, allowed)| {
            let tag = slots[slot as usize][0].get();
            (allowed >> tag & 1 == 0).then_some(Mismatch::Tag { slot, tag })
        }),
        _ => Some(Mismatch::Function),
    }
}

fn record_tags(record: &Record, frame: &FrameHeader) {
    let mut tags = record.tags.borrow_mut();
    tags.resize(frame.slot_count, 0);
    for (seen, [tag, _]) in tags.iter_mut().zip(host::slots_of(frame)) {
        *seen |= 1 << tag.get();
    }
}
