//! Probes: the places in a program where instruments can listen.
//!
//! Invariant: a probe's listeners are in a `State`, so code that has compiled them in is discarded
//! when they change, even while it runs.

use super::attachment::{Attachment, register, wants};
use crate::call::FunctionInfo;
use crate::cell::State;
use crate::execution::frame::Frame;
use crate::guest::language::Language;
use crate::guest::source::Location;
use crate::guest::value::Unwind;
use crate::heap::{Array, Gc, Trace};
use perigord_macros::lift;

/// What a [`Probe`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Trace)]
#[non_exhaustive]
pub enum Tag {
    /// A run of a function's body, once its parameters are in place.
    Function,
    /// A statement, or one test of a loop. Debuggers stop at these, and coverage counts them.
    Statement,
    /// A point within a statement where the work moves on to another line.
    Line,
}

/// What an instrument does at a probe. Compiled code inlines these methods, so one that is left as
/// it is costs nothing. An `Err` is an error or a termination, which the guest goes on with.
#[lift]
pub trait Listener<L: Language>: Trace + 'static {
    /// The code at `probe` is about to run.
    fn enter(&self, _probe: &Probe<L>, _frame: &Frame<L>) -> Result<(), Unwind> {
        Ok(())
    }

    /// It has given `value`. If a signal has left it, that is the value type's first variant.
    fn leave(&self, _probe: &Probe<L>, _frame: &Frame<L>, _value: L::Value) -> Result<(), Unwind> {
        Ok(())
    }

    /// An error or a termination is leaving it. See [`with_new_error`](super::with_new_error).
    fn fail(&self, _probe: &Probe<L>, _frame: &Frame<L>) {}
}

#[derive(Trace)]
struct Subscription<L: Language> {
    attachment: Attachment,
    listener: Gc<dyn Listener<L>>,
}

/// A place in a program where instruments can listen. The copies that splitting makes of a function
/// share its probes.
#[derive(Trace)]
pub struct Probe<L: Language> {
    /// What it stands for.
    pub tag: Tag,
    /// The [site](Frame::set_site) of its place. A listener that looks at the stack sets it first.
    pub site: u64,
    /// Its place in the source. A builtin has none.
    pub location: Option<Location>,
    /// The name of the function, if it stands for one.
    pub name: String,
    /// For the language's own listeners.
    pub detail: u32,
    subscriptions: State<Option<Gc<Array<Subscription<L>>>>>,
}

impl<L: Language> Probe<L> {
    /// A probe for the body of a function. The top level of a source should have the default
    /// [`Span`](crate::Span), so that coverage does not count it as a function.
    pub fn function(info: &FunctionInfo) -> Probe<L> {
        Probe {
            name: info.name.clone(),
            ..Probe::new(Tag::Function, 0, info.location.clone())
        }
    }

    /// A probe for a statement, in a language whose sites are spans.
    pub fn statement(location: Location) -> Probe<L> {
        Probe::new(Tag::Statement, location.span.to_site(), Some(location))
    }

    /// Any probe. It takes effect through [`Probe::install`].
    pub fn new(tag: Tag, site: u64, location: Option<Location>) -> Probe<L> {
        Probe {
            tag,
            site,
            location,
            name: String::new(),
            detail: 0,
            subscriptions: State::new(None),
        }
    }

    /// Makes the probe that `describe` gives and offers it to the engine's instruments, if any of
    /// them has asked for `tag`.
    #[inline]
    pub fn install(tag: Tag, describe: impl FnOnce() -> Probe<L>) -> Option<Gc<Probe<L>>> {
        wants(tag).then(|| register(Gc::new(describe())))
    }

    /// Gives an instrument this listener in place of the one that it had. Code is discarded only if
    /// they differ.
    pub(super) fn subscribe(&self, attachment: Attachment, listener: Option<Gc<dyn Listener<L>>>) {
        let current = self.subscriptions.get();
        let current = current.as_ref().map_or(&[][..], |it| it.as_slice());
        let own = current.iter().find(|it| it.attachment == attachment);
        if own.map(|it| Gc::address(it.listener)) == listener.map(Gc::address) {
            return;
        }
        let others = current.iter().filter(|it| it.attachment != attachment);
        let all = (others.map(|it| (it.attachment, it.listener)))
            .chain(listener.map(|listener| (attachment, listener)))
            .map(|(attachment, listener)| Subscription {
                attachment,
                listener,
            });
        let all = Vec::from_iter(all);
        (self.subscriptions).set((!all.is_empty()).then(|| Array::of(all)));
    }
}

#[lift]
impl<L: Language> Probe<L> {
    /// Tells the listeners that its code is about to run.
    #[inline(always)]
    pub fn enter(&self, frame: &Frame<L>) -> Result<(), Unwind> {
        if let Some(subscriptions) = self.subscriptions.get() {
            #[explode]
            for subscription in subscriptions.as_slice() {
                subscription.listener.enter(self, frame)?;
            }
        }
        Ok(())
    }

    /// Tells the listeners how its code has ended, and gives that outcome unless one of them fails.
    #[inline(always)]
    pub fn leave(
        &self,
        frame: &Frame<L>,
        outcome: Result<L::Value, Unwind>,
    ) -> Result<L::Value, Unwind> {
        if let Some(subscriptions) = self.subscriptions.get() {
            #[explode]
            for subscription in subscriptions.as_slice() {
                match outcome {
                    Ok(value) => subscription.listener.leave(self, frame, value)?,
                    Err(_) => self.unwind(subscription.listener, frame)?,
                }
            }
        }
        outcome
    }

    #[inline(never)]
    fn unwind(&self, listener: Gc<dyn Listener<L>>, frame: &Frame<L>) -> Result<(), Unwind> {
        // The signal is put aside, so that an error of the listener takes its place.
        let signal = frame.take_signal();
        if signal == 0 {
            listener.fail(self, frame);
        } else {
            listener.leave(self, frame, <L::Value as crate::GuestValue>::ZERO)?;
            frame.unwind(signal);
        }
        Ok(())
    }
}
