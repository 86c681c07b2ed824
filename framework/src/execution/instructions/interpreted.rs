//! The loop as the interpreter runs it, and when it hands over to compiled code.
#![allow(unsafe_code)]

use super::dispatcher::Dispatcher;
use super::entry::{BACKWARD, Entry, Key};
use super::{Instructions, Next, ProgramCounter};
use crate::compilation::hook::LoopOutcome;
use crate::compilation::unit::UNCOMPILED;
use crate::engine::{context, poll_in_loop};
use crate::execution::frame::Frame;
use crate::execution::loops::count_compiled_run;
use perigord_macros::lift;

/// While one entry waits for optimised code, the others wait too, since that code may well take
/// them in. They wait for at least this fraction of their threshold, which is several times as long
/// as the first does before it asks again,
const LEAST_WAIT_DIVISOR: u32 = 8;
/// and for at most this many times their threshold, if the first has been given up.
const MOST_WAIT_FACTOR: u32 = 64;

#[lift]
impl<I: Instructions> Dispatcher<I> {
    /// Runs the rest of the loop from `key`, so it never gives [`LoopOutcome::Interpret`].
    // SAFETY: it holds the loop and the frame, which its caller keeps alive, and the loop's entries.
    #[boundary(unsafe(unscanned))]
    pub fn interpret(&self, frame: &Frame<I::Language>, start: Key) -> LoopOutcome {
        let mut key = start;
        loop {
            if key & BACKWARD != 0 && poll_in_loop().is_err() {
                return LoopOutcome::Unwinding;
            }
            let mut counter = ProgramCounter::of(key);
            if let Some(entry) = self.entry(frame, counter)
                && self.count_arrival(frame, &entry, key)
            {
                let outcome = self.ask_compiler(frame, &entry);
                if outcome != LoopOutcome::Interpret {
                    return outcome;
                }
                key = self.resume_at.get();
                // If the counter is the same, there may be no code for it, so one step is taken here.
                if key != entry.key {
                    continue;
                }
            }
            key = loop {
                match self.instructions.step(frame, counter) {
                    Ok(Next::At(next)) if next.index > counter.index => counter = next,
                    Ok(Next::At(next)) => break next.key() | BACKWARD,
                    Ok(Next::Computed(next)) => {
                        self.note_computed_jump(frame, next);
                        break next.key_after(counter);
                    }
                    Ok(Next::End) => return LoopOutcome::Finished,
                    Err(_) => return LoopOutcome::Unwinding,
                }
            };
        }
    }

    /// Runs the optimised code of an entry that is due for a review, if it has any by now. If not,
    /// `resume_at` stays as it is.
    // SAFETY: as for `interpret`.
    #[boundary(unsafe(unscanned))]
    pub fn review(&self, frame: &Frame<I::Language>, entry: &Entry<I>) -> LoopOutcome {
        let Some(compiler) = context().compiler() else {
            entry.unit.iterations.set(0);
            return LoopOutcome::Interpret;
        };
        let outcome = compiler.review_loop(&entry.unit, frame.header());
        if entry.until_review() > 0 {
            let threshold = compiler.first_review(true);
            let most = threshold.saturating_mul(MOST_WAIT_FACTOR);
            let wait = (entry.until_review()).clamp(threshold / LEAST_WAIT_DIVISOR, most);
            for other in self.all_entries() {
                if !std::ptr::eq(&*other, entry) && (1..wait).contains(&other.until_review()) {
                    let unit = &other.unit;
                    (unit.review_at).set(unit.iterations.get().saturating_add(wait));
                }
            }
        }
        outcome
    }

    /// Discards the optimised code that chooses among the targets of computed jumps, if this one is new.
    #[cold]
    #[inline(never)]
    #[boundary(writes)]
    pub fn add_computed_target(&self, frame: &Frame<I::Language>, target: ProgramCounter) {
        if let Some(entry) = self.entry(frame, target)
            && !entry.is_computed_target.replace(true)
        {
            entry.older_computed.set(self.newest_computed.get());
            self.newest_computed.set(Some(entry));
        }
    }
}

impl<I: Instructions> Dispatcher<I> {
    #[inline(always)]
    fn note_computed_jump(&self, frame: &Frame<I::Language>, target: ProgramCounter) {
        if (self.entry(frame, target)).is_some_and(|entry| !entry.is_computed_target.get()) {
            self.add_computed_target(frame, target);
        }
    }

    /// Counts an arrival with `key` at its entry, and returns whether to ask the compiler.
    #[inline(always)]
    fn count_arrival(&self, frame: &Frame<I::Language>, entry: &Entry<I>, key: Key) -> bool {
        let is_backward = key & BACKWARD != 0;
        entry.is_backward_target.update(|was| was | is_backward);
        entry.unit.iterations.update(|all| all.saturating_add(1));
        let score = entry.score.get().max(self.least_score.get()) + 1;
        entry.score.set(score);
        if score > self.top_score.get() {
            self.top_score.set(score);
            self.unit.countdown.update(|left| left.saturating_sub(1));
            if is_backward {
                let function = frame.target().header();
                function.loop_clock.update(|now| now.wrapping_add(1));
                function.unit.warm(1);
            }
        }
        self.unit.countdown.get() == 0 || entry.until_review() == 0
    }

    /// Runs the best code that there is for `entry`. If the loop is to go on, `resume_at` says where.
    #[inline(never)]
    fn ask_compiler(&self, frame: &Frame<I::Language>, entry: &Entry<I>) -> LoopOutcome {
        self.resume_at.set(entry.key);
        let mut outcome = LoopOutcome::Interpret;
        if entry.until_review() == 0 {
            outcome = self.review(frame, entry);
        }
        let has_not_moved = outcome == LoopOutcome::Interpret && self.resume_at.get() == entry.key;
        if has_not_moved && self.unit.countdown.get() == 0 {
            self.least_score.set(self.top_score.get());
            match context().compiler() {
                Some(compiler) => outcome = compiler.enter_loop(&self.unit, frame.header()),
                None => self.unit.countdown.set(UNCOMPILED),
            }
        }
        count_compiled_run(frame, outcome);
        outcome
    }
}
