//! On-stack replacement: running the rest of a loop in compiled code, on the interpreter's frame.
//!
//! Invariant: a loop's code is entered only on a frame of the function that it was compiled for,
//! whose slots hold tags that it allows. It does not check either again.

use super::Record;
use crate::code::{Code, Specialization};
use crate::runtime::Runtime;
use crate::{EventKind, Subject, entry, host};
use perigord::heap::Gc;
use perigord::hook::{FrameHeader, LoopOutcome, Unit};
use perigord_pe::evaluator::Root;

/// How many mismatches in a row widen a root. A slot often has another tag for the first iteration
/// alone, as a float sum that starts at 0 has, and interpreting that one is cheaper than wider code.
const MISMATCHES_TO_WIDEN: u32 = 3;

impl Runtime {
    /// A loop's countdown is at zero.
    pub(crate) fn continue_hot_loop(&self, unit: &Unit, frame: &FrameHeader) -> LoopOutcome {
        let record = Record::of(unit);
        let code = match record.code() {
            Some(code) if code.machine_code().is_some() => Some(code),
            _ => self.warm_loop(unit, record, frame),
        };
        let Some(code) = code else {
            return LoopOutcome::Interpret;
        };
        if let Some(mismatch) = find_mismatch(&code, frame) {
            self.count_mismatch(&code, record, frame, mismatch);
            return LoopOutcome::Interpret;
        }
        let Some(machine_code) = code.machine_code().filter(|code| code.fits_on_stack()) else {
            return LoopOutcome::Interpret;
        };
        record.mismatches.set(0);
        self.statistics.osr_entries.increment();
        if !code.has_run.replace(true) {
            self.report(unit, true, || EventKind::Entered {
                function: Subject::of(host::function_of(frame), false).to_string(),
            });
        }
        entry::continue_loop(machine_code, unit, frame)
    }

    #[cold]
    fn warm_loop(&self, unit: &Unit, record: &Record, frame: &FrameHeader) -> Option<Gc<Code>> {
        if record.code().is_none() {
            record_tags(record, frame);
        }
        let tags = &record.tags.borrow().clone();
        self.advance(unit, record, Root::Loop { unit, frame, tags })
    }

    #[cold]
    fn count_mismatch(&self, code: &Code, record: &Record, frame: &FrameHeader, found: Mismatch) {
        self.statistics.osr_entry_mismatches.increment();
        record.mismatches.update(|count| count + 1);
        if record.mismatches.get() < MISMATCHES_TO_WIDEN {
            return;
        }
        let cause = match found {
            Mismatch::Function => {
                record.tags.take();
                "the loop runs in another function".into()
            }
            Mismatch::Tag { slot, tag } => format!("slot {slot} holds tag {tag} on entry"),
        };
        record_tags(record, frame);
        self.discard(code, cause);
    }
}

/// How a frame differs from the one that a loop was compiled for.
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
