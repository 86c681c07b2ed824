//! What every function does first and last, builtin or not.

use super::{Expr, Frame};
use crate::runtime::{is_uncaught_in_coroutine, stop_coroutine};
use crate::state::{Lua, Role, Root};
use crate::value::Res;
use perigord::{CallTarget, Gc, RootNode, boundary, deoptimize, lift};

#[boundary(writes)]
#[cold]
#[inline(never)]
fn build_body(function: &CallTarget<Lua>) -> Gc<dyn Expr> {
    let prototype = function.root().prototype.expect("a builtin has a body");
    (prototype.chunk.translate)(function)
}

#[lift]
impl RootNode<Lua> for Root {
    #[inline(always)]
    fn execute(&self, frame: &Frame) -> Res {
        if self.reads_more_arguments {
            #[explode]
            for slot in 0..self.parameter_count {
                frame.set(slot, frame.take_argument(slot as usize + 1));
            }
        } else {
            let call = frame.arguments();
            #[explode]
            for slot in 0..self.parameter_count {
                if let Some(argument) = call.get(slot as usize + 1) {
                    frame.set(slot, *argument);
                }
            }
            frame.release_arguments(1);
        }
        let body = match self.body.get() {
            Some(body) => body,
            None => {
                deoptimize();
                build_body(frame.target())
            }
        };
        match body.execute(frame) {
            Ok(results) if self.probe.get().is_none() => Ok(results),
            outcome => self.finish(frame, outcome),
        }
    }
}

#[lift]
impl Root {
    /// Ends a call that has failed, or that has a probe.
    #[cold]
    #[inline(never)]
    fn finish(&self, frame: &Frame, outcome: Res) -> Res {
        match self
            .probe
            .get()
            .map_or(outcome, |probe| probe.leave(frame, outcome))
        {
            Err(_) if self.role != Role::Shield && is_uncaught_in_coroutine() => {
                self.stops_coroutine.enter();
                Err(stop_coroutine())
            }
            outcome => outcome,
        }
    }
}
