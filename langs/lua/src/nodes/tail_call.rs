//! Proper tail calls. The runtime chooses among its three ways; tracebacks leave out the frame of a
//! function whose tail call was made as an ordinary call.

use super::{Expr, Frame, Part, RESTART, Slots};
use crate::runtime::resolve_callable;
use crate::state::{Lua, Prototype, RESTARTED, TAIL_CALLING};
use crate::value::{Function, Res, Value};
use perigord::{BranchProfile, Children, Gc, Node, Trace, lift};
use perigord_runtime::call::copy_values;
use perigord_runtime::call::{Restartable, RestartableBody, TailCallSite, TailCallWay};

/// The part of `return f(...)` that differs from another call.
#[derive(Node, Trace)]
pub struct TailCall {
    #[child]
    site: TailCallSite<Lua>,
    parameter_count: u32,
    /// The slot for the function's results.
    results: u32,
    /// The slots that are in use here.
    locals: Slots,
    #[state]
    calls_object: BranchProfile,
}

impl TailCall {
    /// A site in `caller`, whose body must be a [`Restartable`] if it has no `...`.
    pub fn new(caller: Gc<Prototype>, locals: Slots) -> Gc<TailCall> {
        let syntax = caller.syntax();
        Gc::new(TailCall {
            site: TailCallSite::new(caller.tail_callees, !syntax.is_vararg),
            parameter_count: syntax.parameter_count,
            results: syntax.slot_count,
            locals,
            calls_object: BranchProfile::default(),
        })
    }
}

#[lift]
impl TailCall {
    /// Gives the call to be returned, or `None` if it is to be made as usual.
    #[inline(always)]
    pub fn divert(&self, frame: &Frame, call: &[Value]) -> Res<Option<Value>> {
        let Value::Function(function) = call[0] else {
            self.calls_object.exclude_until_entered();
            return Ok(Some(Value::TailCall(resolve_callable(call)?)));
        };
        if self.site.has_admitted(function.target()) {
            self.hand_over(frame, function);
            return Ok(None);
        }
        self.divert_unadmitted(frame, function, call)
    }

    /// Prepares an ordinary call. The frame stays, but as far as the program can tell it is gone, so
    /// it must keep nothing alive. It is still there under a builtin, as in stock Lua.
    #[inline(always)]
    fn hand_over(&self, frame: &Frame, callee: Function) {
        frame.set_site(frame.site() | TAIL_CALLING);
        let prototype = callee.target().root().prototype;
        if prototype.is_some() {
            self.locals.clear(frame);
            frame.release_arguments(0);
        }
    }

    #[inline(never)]
    fn divert_unadmitted(
        &self,
        frame: &Frame,
        function: Function,
        call: &[Value],
    ) -> Res<Option<Value>> {
        let (target, is_itself) = (function.target(), call[0].is_identical(frame.argument(0)));
        let way = self.site.choose(target, is_itself, || {
            target.root().prototype.map(|callee| callee.tail_callees)
        });
        match way {
            TailCallWay::Call => {
                self.hand_over(frame, function);
                Ok(None)
            }
            TailCallWay::Restart => {
                self.locals.clear(frame);
                #[explode]
                for slot in 0..self.parameter_count {
                    let position = slot as usize + 1;
                    frame.set(
                        slot,
                        if position < call.len() {
                            call[position]
                        } else {
                            Value::Nil
                        },
                    );
                }
                frame.set(self.results, RESTARTED);
                Err(frame.unwind(RESTART))
            }
            TailCallWay::Return => Ok(Some(Value::TailCall(copy_values(call)))),
        }
    }
}

/// The body of a function that makes tail calls.
#[derive(Children, Trace)]
pub struct TailCaller(#[child] pub Part);

#[lift]
impl RestartableBody for TailCaller {
    type Language = Lua;

    #[inline(always)]
    fn run_body(&self, frame: &Frame) -> Res {
        self.0.with(|it| it.get(frame))
    }
}

#[lift]
impl Expr for Restartable<TailCaller> {
    fn execute(&self, frame: &Frame) -> Res {
        self.run(frame)
    }
}
