//! What every function does first and last, builtin or not.

use super::{Expr, Frame};
use crate::runtime::{is_uncaught_in_coroutine, stop_coroutine};
use crate::state::{Lua, Root};
use crate::value::Res;
use perigord::{Gc, RootNode, boundary, deoptimize, lift};

#[boundary(writes)]
impl Root {
    #[cold]
    #[inline(never)]
    fn build_body(&self) -> Gc<dyn Expr> {
        let prototype = self.prototype.expect("a builtin has a body");
        let body = (prototype.chunk.translate)(prototype);
        self.body.set(Some(body));
        body
    }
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
                self.build_body()
            }
        };
        match body.execute(frame) {
            Err(_) if is_uncaught_in_coroutine() => {
                self.stops_coroutine.enter();
                Err(stop_coroutine())
            }
            outcome => outcome,
        }
    }
}
