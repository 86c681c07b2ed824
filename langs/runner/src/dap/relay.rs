//! The debugger's listener: the lifted code between a probe and the debugger.

use super::debugger::Debugger;
use super::shortcut::Shortcut;
use perigord::instrument::{Listener, Probe};
use perigord::{Frame, Gc, GuestValue, Language, Lift, State, Trace, Unwind, deoptimize, lift};
use std::cell::Cell;
use std::rc::Weak;

/// The events that a relay passes on.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Trace)]
pub(super) struct Events {
    pub enters: bool,
    pub leaves: bool,
    pub fails: bool,
}

#[derive(Clone, Copy, Lift)]
pub(super) enum Event {
    Enter,
    /// As `Enter`, where the breakpoint's condition has given a value already.
    EnterWithValue,
    /// As `Enter`, where it has thrown an error.
    EnterWithError,
    Leave,
    Fail,
}

/// Passes some events on to the debugger. Compiled code has nothing for the others.
#[derive(Trace)]
pub(super) struct Relay<L: Language> {
    pub events: Events,
    #[trace(skip)]
    pub debugger: Weak<Debugger<L>>,
    /// If its only probe has only a conditional breakpoint to stop for, once that has been false.
    pub shortcut: State<Option<Gc<Shortcut<L>>>>,
    /// Whether the debugger has to see the next statement of the line, whatever the condition says.
    pub is_visiting: &'static Cell<bool>,
    /// See [`Evaluator::turn`](super::evaluation::Evaluator::turn).
    pub turn: &'static Cell<u64>,
}

#[lift]
impl<L: Language> Relay<L> {
    /// The frame is at the probe while the debugger looks at it, and the program never notices.
    #[inline(always)]
    fn pass_on(
        &self,
        event: Event,
        value: L::Value,
        probe: &Probe<L>,
        frame: &Frame<L>,
    ) -> Result<(), Unwind> {
        let site = frame.site();
        frame.set_site(probe.site);
        let outcome = self.call_debugger(event, value, probe);
        frame.set_site(site);
        outcome
    }

    #[boundary]
    fn call_debugger(&self, event: Event, value: L::Value, probe: &Probe<L>) -> Result<(), Unwind> {
        (self.debugger.upgrade())
            .map_or(Ok(()), |debugger| debugger.hear(self, event, value, probe))
    }
}

#[lift]
impl<L: Language> Listener<L> for Relay<L> {
    fn enter(&self, probe: &Probe<L>, frame: &Frame<L>) -> Result<(), Unwind> {
        let nothing = <L::Value as GuestValue>::ZERO;
        if !self.events.enters {
            return Ok(());
        }
        let Some(shortcut) = self.shortcut.get() else {
            return self.pass_on(Event::Enter, nothing, probe, frame);
        };
        let turn = self.turn.get();
        if turn % 2 == 1 || self.is_visiting.get() || !shortcut.fits(frame) {
            deoptimize();
            return self.pass_on(Event::Enter, nothing, probe, frame);
        }
        self.turn.set(turn + 1);
        let outcome = shortcut.evaluate(frame);
        self.turn.set(turn + 2);
        match outcome {
            Ok(value) if shortcut.is_known_false(value) => Ok(()),
            Ok(value) => {
                deoptimize();
                self.pass_on(Event::EnterWithValue, value, probe, frame)
            }
            Err(_) => {
                deoptimize();
                self.pass_on(Event::EnterWithError, nothing, probe, frame)
            }
        }
    }

    fn leave(&self, probe: &Probe<L>, frame: &Frame<L>, value: L::Value) -> Result<(), Unwind> {
        match self.events.leaves {
            true => self.pass_on(Event::Leave, value, probe, frame),
            false => Ok(()),
        }
    }

    fn fail(&self, probe: &Probe<L>, frame: &Frame<L>) {
        if self.events.fails {
            deoptimize();
            _ = self.pass_on(Event::Fail, <L::Value as GuestValue>::ZERO, probe, frame);
        }
    }
}
