//! What follows from a frame's leaving its code: counts, reports, and giving up a speculation.

use super::stopped::Stopped;
use crate::code::Stop;
use crate::first::{Exit, Why};
use crate::runtime::Runtime;
use crate::tiering::Record;
use crate::{DiscardReason, EventKind, Place};
use perigord::lifted::Tier;
use perigord_backend::SiteKind;
use perigord_pe::graph::Cause;

/// How often a speculation may fail in code that stays valid before it is given up.
const TOLERATED_FAILURES: usize = 3;

/// Names all speculations of one first-tier compilation that its calls will not fail.
const ANY_ERROR: u64 = u64::MAX;

/// Why a frame leaves, whichever tier its code is of.
#[derive(Clone, Copy)]
enum Departure {
    /// A speculation with this name has failed.
    Failure(Cause, u64),
    Outgrown,
    Poll,
    Discarded,
}

fn departure(stop: Stop) -> Departure {
    match stop {
        Stop::Optimized(site, ..) => match site.kind {
            SiteKind::Exit(reason) => Departure::Failure(reason.cause, reason.site),
            SiteKind::Poll => Departure::Poll,
            SiteKind::Call(_) => Departure::Discarded,
        },
        Stop::First(snapshot) => match snapshot.why {
            Why::Exit(exit) | Why::Returned(exit, _) => match exit {
                Exit::Requested { line, name } => {
                    Departure::Failure(Cause::Requested(line), name.into())
                }
                Exit::Error => Departure::Failure(Cause::Error, ANY_ERROR),
                Exit::Trap => Departure::Failure(Cause::Trap, 0),
                Exit::Stress => Departure::Failure(Cause::Stress, 0),
                Exit::Outgrown => Departure::Outgrown,
            },
            Why::Poll => Departure::Poll,
            Why::Call(_) => Departure::Discarded,
        },
    }
}

impl Runtime {
    #[inline(never)]
    pub(super) fn account_for(&self, stopped: &Stopped) {
        let code = stopped.code;
        match code.tier {
            Tier::First => self.statistics.first_tier_exits.increment(),
            Tier::Optimizing => self.statistics.deopts.increment(),
        }
        self.report(&code.unit, code.is_loop(), || match code.tier {
            Tier::First => EventKind::FirstTierLeft {
                cause: self.describe(stopped),
            },
            Tier::Optimizing => EventKind::Deoptimized {
                cause: self.describe(stopped),
                place: place_of(stopped),
            },
        });
        match (departure(stopped.stop), &self.stress) {
            (Departure::Failure(Cause::Stress, _), Some(stress)) => {
                stress.rewind();
                if self.policy.discards_at_random() {
                    self.discard(code, || "the stress mode moves it to another tier".into());
                }
            }
            (Departure::Failure(_, name), _) => self.count_failure(stopped, name),
            (Departure::Outgrown, _) => {
                self.discard_for(code, || DiscardReason::Outgrown, || self.describe(stopped));
            }
            (Departure::Poll | Departure::Discarded, _) => {}
        }
    }

    fn count_failure(&self, stopped: &Stopped, name: u64) {
        let code = stopped.code;
        if code.is_discarded() {
            return;
        }
        let mut failures = code.failures.borrow_mut();
        failures.push(name);
        let count = failures.iter().filter(|other| **other == name).count();
        drop(failures);
        if count < TOLERATED_FAILURES {
            return;
        }
        match (code.tier, name) {
            (Tier::First, ANY_ERROR) => Record::of(&code.unit).compiles_errors.set(true),
            _ => self.speculations.borrow_mut().remember(name),
        }
        if code.tier == Tier::Optimizing {
            self.statistics.failed_speculations.increment();
        }
        let reason = || DiscardReason::FailedSpeculation(place_of(stopped).map(Box::new));
        self.discard_for(code, reason, || {
            format!("a speculation keeps failing: {}", self.describe(stopped))
        });
    }

    /// Why and where a frame leaves its code, in the guest's source and in the language's.
    fn describe(&self, stopped: &Stopped) -> String {
        let method = stopped.methods().next().map(|state| state.method);
        let method = method.expect("a snapshot has a method");
        let (what, line) = match departure(stopped.stop) {
            Departure::Failure(cause, _) => match cause {
                Cause::Requested(line) => ("a guard failed", line),
                Cause::Error => ("a call ended in an error", method.line),
                Cause::Trap => ("lifted code is about to panic", method.line),
                Cause::Stress => ("a stress guard failed", method.line),
            },
            Departure::Outgrown => ("paths that were rare have become warm", method.line),
            Departure::Poll => ("a poll found work for the interpreter", method.line),
            Departure::Discarded => ("a call returned into discarded code", method.line),
        };
        if let Some(place) = place_of(stopped) {
            return format!("{what} in {place}");
        }
        let guest = self.guest_position(stopped);
        let guest = guest.map_or_else(String::new, |position| format!(" in {position}"));
        format!("{what}{guest}, at {} ({}:{line})", method.name, method.file)
    }
}

/// Where the guard or the call comes from, if the code was compiled for someone who asks.
fn place_of(stopped: &Stopped) -> Option<Place> {
    let summary = &stopped.code.summary;
    let map = summary.source_map.get()?;
    let Stop::Optimized(site, ..) = stopped.stop else {
        return None;
    };
    match site.kind {
        SiteKind::Exit(reason) => {
            let mut place = map.place(reason.origin);
            if let (Cause::Requested(line), Some(method)) = (reason.cause, &mut place.method)
                && place.through.is_none()
            {
                method.line = line;
            }
            Some(place)
        }
        SiteKind::Call(call) => Some(map.place(summary.origin_of(call)?)),
        SiteKind::Poll => None,
    }
}
