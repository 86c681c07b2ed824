//! The loop as compiled code runs it.
#![allow(unsafe_code)]

use super::dispatcher::Dispatcher;
use super::entry::{BACKWARD, CHOOSING, Entry, Key};
use super::{Instructions, Next, ProgramCounter};
use crate::compilation::hook::{LoopOutcome, Unit};
use crate::compilation::intrinsics::{deoptimize, in_compiled_code, is_constant};
use crate::compilation::primitives::{in_first_tier, is_specialized_for, rarely};
use crate::engine::poll_in_loop;
use crate::execution::frame::Frame;
use crate::lifted::raw::cast;
use perigord_macros::lift;

/// The body of a [`Dispatcher`]'s unit.
#[lift]
pub(super) fn run_from_anywhere<I: Instructions>(
    unit: &Unit,
    frame: &Frame<I::Language>,
) -> LoopOutcome {
    // SAFETY: only the class of a `Dispatcher<I>` holds this function.
    let dispatcher = unsafe { cast::<Unit, Dispatcher<I>>(unit) };
    dispatcher.iterate(unit, frame, dispatcher.resume_at.get())
}

/// The body of an [`Entry`]'s unit.
#[lift]
pub(super) fn run_from_entry<I: Instructions>(
    unit: &Unit,
    frame: &Frame<I::Language>,
) -> LoopOutcome {
    // SAFETY: only the class of an `Entry<I>` holds this function.
    let entry = unsafe { cast::<Unit, Entry<I>>(unit) };
    entry.dispatcher.iterate(unit, frame, entry.key)
}

#[lift]
impl<I: Instructions> Dispatcher<I> {
    #[inline(always)]
    pub fn execute(&self, frame: &Frame<I::Language>, start: ProgramCounter) -> LoopOutcome {
        if !is_constant(self) {
            return self.interpret(frame, start.key());
        }
        match self.iterate(&self.unit, frame, start.key()) {
            LoopOutcome::Interpret => self.interpret(frame, self.resume_at.get()),
            outcome => outcome,
        }
    }

    /// Runs instructions for as long as there is code for them, which after a deoptimisation there
    /// is not. Then it gives [`LoopOutcome::Interpret`], with the counter in `resume_at`.
    fn iterate(&self, unit: &Unit, frame: &Frame<I::Language>, start: Key) -> LoopOutcome {
        let mut key = start;
        while is_specialized_for(key, unit) {
            if key & BACKWARD != 0 {
                key -= BACKWARD;
                if poll_in_loop().is_err() {
                    return LoopOutcome::Unwinding;
                }
                if in_first_tier()
                    && let Some(entry) = self.entries[ProgramCounter::of(key).index as usize].get()
                {
                    let arrivals = entry.unit.iterations.get();
                    if arrivals < entry.unit.review_at.get() {
                        entry.unit.iterations.set(arrivals + 1);
                        continue;
                    }
                    rarely();
                    self.resume_at.set(key);
                    let outcome = self.review(frame, &*entry);
                    if outcome != LoopOutcome::Interpret {
                        return outcome;
                    }
                    key = self.resume_at.get();
                }
            } else if key == CHOOSING {
                match self.choose_target(frame) {
                    Some(target) => key = target,
                    None => return LoopOutcome::Interpret,
                }
            } else {
                let counter = ProgramCounter::of(key);
                match self.instructions.step(frame, counter) {
                    Ok(Next::At(next)) => key = next.key_after(counter),
                    Ok(Next::Computed(next)) => {
                        key = next.key_after(counter);
                        // The first tier can go on at any entry by itself.
                        if in_compiled_code() && !is_constant(key) {
                            self.resume_at.set(next.key() | BACKWARD);
                            key = CHOOSING;
                        }
                    }
                    Ok(Next::End) => return LoopOutcome::Finished,
                    Err(_) => return LoopOutcome::Unwinding,
                }
            }
        }
        if key != CHOOSING {
            self.resume_at.set(key);
        }
        LoopOutcome::Interpret
    }

    /// The key in `resume_at` as a constant, if a computed jump has gone there before. These tests
    /// become a jump table.
    fn choose_target(&self, frame: &Frame<I::Language>) -> Option<Key> {
        let wanted = ProgramCounter::of(self.resume_at.get());
        let mut candidate = self.newest_computed.get();
        #[explode]
        while let Some(entry) = candidate {
            let known = ProgramCounter::of(entry.key);
            if wanted.index == known.index {
                if wanted.depth == known.depth {
                    return Some(entry.key | BACKWARD);
                }
                break;
            }
            candidate = entry.older_computed.get();
        }
        deoptimize();
        self.add_computed_target(frame, wanted);
        None
    }
}
