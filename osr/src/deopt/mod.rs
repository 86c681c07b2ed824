//! Leaving compiled code: at a failed guard, at a poll, or on return into discarded code.
//!
//! Invariant: leaving repeats no effect and loses none. A snapshot names the exact instruction of
//! each lifted method in progress, and the IR interpreter goes on from there. Leaving does not by
//! itself discard the code: usually the node that then runs changes its state, and that does.

mod account;
mod in_memory;
mod outline;
mod resume;
mod speculation;
mod stack_map;
mod stopped;
mod walker;

pub(crate) use outline::FrameOutline;
pub(crate) use resume::function_result;
pub(crate) use speculation::{Speculations, StressCountdown};
pub(crate) use walker::FrameEdits;

use crate::backend::Frame;
use crate::code::Code;
use crate::runtime::Runtime;
use perigord::heap::{Gc, HeapState};
use perigord::hook::{self, Words};
use perigord::stack::View;
use perigord_backend::StoppedFrame;
use stopped::Stopped;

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
        Stopped::new(&code, frame, View::EMPTY).stop.is_poll()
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
        let code = self.registry.code_at(frame.return_address());
        code.expect("a return address keeps its code alive")
    }
}
