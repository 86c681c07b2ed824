//! Proper tail calls, in the cheapest of three ways that uses bounded stack.
//!
//! - A function that calls itself starts again in the same frame.
//! - A call that can be part of no cycle of such calls is an ordinary one, and so can be inlined.
//!   Tracebacks leave out its frame.
//! - Any other is returned, for the nearest caller that is no tail call to make.

use super::{Expr, Frame, Operand, RESTART, Seen, Slots};
use crate::runtime::{Lua, Prototype, TAIL_CALLING, resolve_callable};
use crate::value::{Function, Res, Value};
use perigord::{Array, BranchProfile, CallTarget, Gc, Loop, LoopBody, Node, State, Trace};
use perigord::{deoptimize, lift};

const ITSELF: u16 = 1;
const DEFERRED: u16 = 2;
const BUILTIN: u16 = 4;
const OBJECT: u16 = 8;

/// In the slot for a function's results, until it has any: it has started again. This is all that
/// tells the stack walker of that tail call.
pub const RESTARTED: Value = Value::Pointer(usize::MAX);

/// Chooses how one site makes its tail call.
#[derive(Node, Trace)]
pub struct TailCall {
    caller: Gc<Prototype>,
    /// How many parameters the function has, unless it cannot start again.
    restart: Option<u32>,
    /// The slot for its results.
    results: u32,
    /// The slots that are in use here.
    locals: Slots,
    /// The callees that are called as usual.
    #[state]
    admitted: [State<Option<Gc<CallTarget<Lua>>>>; 3],
    #[state]
    seen: Seen,
}

impl TailCall {
    /// A site in `caller`, whose body must be a [`Restartable`] if it has no `...`.
    pub fn new(caller: Gc<Prototype>, locals: Slots) -> Gc<TailCall> {
        let syntax = &caller.syntax;
        Gc::new(TailCall {
            caller,
            restart: (!syntax.is_vararg).then_some(syntax.parameter_count),
            results: syntax.slot_count,
            locals,
            admitted: Default::default(),
            seen: Seen::default(),
        })
    }
}

#[lift]
impl TailCall {
    /// Gives the call to be returned, or `None` if it is to be made as usual.
    #[inline(always)]
    pub fn divert(&self, frame: &Frame, call: &[Value]) -> Res<Option<Value>> {
        let Value::Function(function) = call[0] else {
            self.seen.enter(OBJECT);
            return Ok(Some(Value::TailCall(resolve_callable(call)?)));
        };
        let target = Some(function.target());
        if self.admitted[0].get() == target
            || self.admitted[1].get() == target
            || self.admitted[2].get() == target
        {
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
        if callee.target().root().prototype.is_some() {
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
        let is_itself = call[0].is_identical(frame.argument(0));
        if !self.seen.has(DEFERRED) && (!self.seen.has(ITSELF) || !is_itself) {
            deoptimize();
            if self.learn(function, is_itself) {
                self.hand_over(frame, function);
                return Ok(None);
            }
        }
        if let Some(parameter_count) = self.restart
            && self.seen.has(ITSELF)
            && is_itself
        {
            self.locals.clear(frame);
            #[explode]
            for slot in 0..parameter_count {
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
            return Err(frame.unwind(RESTART));
        }
        if function.target().root().prototype.is_none() {
            self.seen.enter(BUILTIN);
            return Ok(None);
        }
        Ok(Some(Value::TailCall(Array::from_slice((), call))))
    }

    /// Returns whether the callee has been admitted.
    #[cold]
    #[boundary(writes)]
    fn learn(&self, function: Function, is_itself: bool) -> bool {
        let is_safe = |callee| Prototype::admit_tail_call(self.caller, callee);
        match self.admitted.iter().find(|entry| entry.get().is_none()) {
            _ if is_itself && self.restart.is_some() => self.seen.add(ITSELF),
            Some(entry) if function.prototype().is_none_or(is_safe) => {
                entry.set(Some(function.target()));
                return true;
            }
            _ => self.seen.add(DEFERRED),
        }
        false
    }
}

/// One run of a function's body, which leaves its results in their slot.
#[derive(Node, Trace)]
pub struct Attempt {
    /// Gives all results.
    #[child]
    pub body: Operand,
    /// The slot for results.
    pub results: u32,
}

#[lift]
impl LoopBody for Attempt {
    type Language = Lua;

    #[inline(always)]
    fn step(&self, frame: &Frame) -> Res<bool> {
        match self.body.get(frame) {
            Ok(results) => {
                frame.set(self.results, results);
                Ok(false)
            }
            Err(_) if frame.catch(RESTART) => Ok(true),
            Err(unwind) => Err(unwind),
        }
    }
}

/// The body of a function that might call itself in tail position. It becomes a loop once it has.
#[derive(Node, Trace)]
pub struct Restartable {
    /// The loop.
    #[child]
    pub attempts: Loop<Attempt>,
    /// Whether it has started again.
    #[state]
    pub restarts: BranchProfile,
}

#[lift]
impl Expr for Restartable {
    fn execute(&self, frame: &Frame) -> Res {
        if !self.restarts.was_entered() {
            match self.attempts.body().body.get(frame) {
                Err(_) if frame.catch(RESTART) => self.restarts.enter(),
                outcome => return outcome,
            }
        }
        self.repeat(frame)
    }
}

#[lift]
impl Restartable {
    #[inline(never)]
    fn repeat(&self, frame: &Frame) -> Res {
        self.attempts.execute(frame)?;
        Ok(frame.get(self.attempts.body().results))
    }
}
