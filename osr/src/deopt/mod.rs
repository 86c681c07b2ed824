//! Leaving compiled code: at a failed guard, at a poll, or on return into discarded code.
//!
//! Invariant: leaving repeats no effect and loses none. A snapshot names the exact instruction of
//! each lifted method in progress, and the IR interpreter goes on from there. Leaving does not by
//! itself discard the code: usually the node that then runs changes its state, and that does.

mod resume;
mod speculation;
mod stack_map;
mod stopped;
mod walker;

pub(crate) use resume::function_result;
pub(crate) use speculation::{Speculations, StressCountdown};
pub(crate) use walker::FrameEdits;

use crate::code::Code;
use crate::lower::SiteKind;
use crate::runtime::Runtime;
use crate::{EventKind, Place};
use perigord::heap::{Gc, HeapState};
use perigord::hook::{self, Words};
use perigord::stack::View;
use perigord_pe::graph::{Cause, Reason};
use perigord_x64::Frame;
use stopped::Stopped;

/// How often a speculation may fail in code that stays valid before it is given up.
const TOLERATED_FAILURES: u32 = 3;

impl Runtime {
    /// Gives what the frame is to return, or `None` to resume it after a poll.
    pub(crate) fn handle_trap(&self, frame: Frame) -> Option<Words> {
        if self.answers_poll(frame) {
            return None;
        }
        Some(self.leave(frame))
    }

    /// Whether the frame has stopped at a poll, and may go on now that it has been answered.
    #[inline(never)]
    fn answers_poll(&self, frame: Frame) -> bool {
        let code = self.code_of(frame);
        Stopped::new(&code, frame, View::EMPTY).site.kind == SiteKind::Poll
            && !hook::poll_for_collection()
            && !code.is_discarded()
    }

    #[inline(never)]
    fn leave(&self, frame: Frame) -> Words {
        // The frames that finish the methods own memory, and guest code may suspend under them.
        perigord::stack::Coroutine::require_unwinding();
        let code = self.code_of(frame);
        let stopped = Stopped::new(&code, frame, HeapState::current().running_view());
        self.account_for(&stopped);
        stopped.resume(code)
    }

    fn code_of(&self, frame: Frame) -> Gc<Code> {
        let code = self.registry.code_at(frame.return_address);
        code.expect("a return address keeps its code alive")
    }

    #[inline(never)]
    fn account_for(&self, stopped: &Stopped) {
        let code = stopped.code;
        self.statistics.deopts.increment();
        self.report(&code.unit, code.is_loop(), || EventKind::Deoptimized {
            cause: self.describe(stopped),
            place: place_of(stopped),
        });
        match (stopped.site.kind, &self.stress) {
            (SiteKind::Exit(reason), Some(stress)) if reason.cause == Cause::Stress => {
                stress.rewind();
            }
            (SiteKind::Exit(reason), _) => self.count_failure(stopped, reason),
            (SiteKind::Poll | SiteKind::Call(_), _) => {}
        }
    }

    fn count_failure(&self, stopped: &Stopped, reason: Reason) {
        let mut failures = stopped.code.failures.borrow_mut();
        failures.push(reason.site);
        let count = failures.iter().filter(|site| **site == reason.site).count();
        drop(failures);
        if count as u32 == TOLERATED_FAILURES && !stopped.code.is_discarded() {
            self.speculations.borrow_mut().remember(reason.site);
            self.statistics.failed_speculations.increment();
            let cause = format!("a speculation keeps failing: {}", self.describe(stopped));
            self.discard(stopped.code, cause);
        }
    }

    /// Why and where a frame leaves its code, in the guest's source and in the language's.
    fn describe(&self, stopped: &Stopped) -> String {
        let method = stopped.methods().next().map(|state| state.method);
        let method = method.expect("a snapshot has a method");
        let (what, line) = match stopped.site.kind {
            SiteKind::Exit(reason) => match reason.cause {
                Cause::Requested(line) => ("a guard failed", line),
                Cause::Error => ("a call ended in an error", method.line),
                Cause::Trap => ("lifted code is about to panic", method.line),
                Cause::Stress => ("a stress guard failed", method.line),
            },
            SiteKind::Poll => ("a poll found work for the interpreter", method.line),
            SiteKind::Call(_) => ("a call returned into discarded code", method.line),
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
    let map = summary.source_map.as_ref()?;
    match stopped.site.kind {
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
