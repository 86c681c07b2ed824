//! The top of every function, builtin or not.

use super::{Expr, Frame, Inline};
use crate::runtime::{Arguments, Lua, Prototype, is_uncaught_in_coroutine, stop_coroutine};
use crate::translate::translate;
use crate::value::{MakeInline, Native, Res, Value};
use perigord::{BranchProfile, boundary, coerce, deoptimize, lift};
use perigord::{CallTarget, FrameDescriptor, FunctionInfo, Gc, Lift, Node, RootNode, State, Trace};
use perigord_runtime::call::HasBuiltins;

/// The builtins that nodes and the stack walker tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift, Trace)]
pub enum Role {
    /// Any other function.
    Other,
    /// `next`.
    Next,
    /// The iterator that `ipairs` returns.
    NextIndex,
    /// `select`.
    Select,
    /// `setmetatable`.
    SetMetatable,
    /// A part of the builtin that calls it. The program does not see it on the stack.
    Step,
    /// Calls a `__gc`. The program does not see it on the stack, but for the name that it gives.
    Finalizer,
}

/// A function's code.
#[derive(Node, Trace)]
pub struct Root {
    /// Its definition, unless it is a builtin.
    pub prototype: Option<Gc<Prototype>>,
    /// Which builtin it is.
    pub role: Role,
    /// Makes a builtin's fast path.
    pub inline: Option<MakeInline>,
    parameter_count: u32,
    /// Whether it has a use for the arguments after its parameters.
    reads_more_arguments: bool,
    /// Whether a coroutine has failed in it.
    #[state]
    stops_coroutine: BranchProfile,
    /// Gives all results. It is built at the first call.
    #[child]
    body: State<Option<Gc<dyn Expr>>>,
}

impl Root {
    /// The code of a Lua function.
    pub fn of(prototype: Gc<Prototype>, name: String) -> Gc<CallTarget<Lua>> {
        let syntax = &prototype.syntax;
        let info = FunctionInfo::new(
            name,
            Some(prototype.chunk.locate(syntax.first_line)),
            FrameDescriptor::with_slots(prototype.hidden_slots.end),
        );
        let root = Root {
            prototype: Some(prototype),
            role: Role::Other,
            inline: None,
            parameter_count: syntax.parameter_count,
            reads_more_arguments: syntax.is_vararg,
            stops_coroutine: BranchProfile::default(),
            body: State::new(None),
        };
        CallTarget::new(info, root)
    }

    /// The code of a builtin in plain Rust.
    pub fn native(run: Native, inline: Option<MakeInline>) -> Gc<CallTarget<Lua>> {
        Root::builtin(NativeBody { run }, Role::Other, inline)
    }

    /// The code of a builtin that nodes recognise.
    pub fn with_role(run: Native, role: Role, inline: Option<MakeInline>) -> Gc<CallTarget<Lua>> {
        Root::builtin(NativeBody { run }, role, inline)
    }

    /// The code of a builtin that is a node.
    pub fn builtin(body: impl Expr, role: Role, inline: Option<MakeInline>) -> Gc<CallTarget<Lua>> {
        let info = FunctionInfo::new("builtin", None, FrameDescriptor::default());
        let root = Root {
            prototype: None,
            role,
            inline,
            parameter_count: 0,
            reads_more_arguments: true,
            stops_coroutine: BranchProfile::default(),
            body: State::new(Some(coerce!(Gc::new(body) => dyn Expr))),
        };
        CallTarget::new(info, root)
    }
}

impl HasBuiltins for Lua {
    fn inline(root: &Root) -> Option<Gc<dyn Inline<Lua>>> {
        root.inline.map(|make| make())
    }
}

#[boundary(writes)]
impl Root {
    #[cold]
    #[inline(never)]
    fn build_body(&self) -> Gc<dyn Expr> {
        let body = translate(self.prototype.expect("a builtin has a body"));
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

#[derive(Node, Trace)]
struct NativeBody {
    #[trace(skip)]
    run: Native,
}

#[boundary]
impl NativeBody {
    #[inline(always)]
    fn call(&self, call: &[Value]) -> Res {
        (self.run)(Arguments::new(call))
    }
}

#[lift]
impl Expr for NativeBody {
    fn execute(&self, frame: &Frame) -> Res {
        self.call(frame.arguments())
    }
}
