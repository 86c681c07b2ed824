//! The code of a function, as values and the stack walker know it. Its body is some [`Expr`].

use super::{Lua, Prototype};
use crate::value::Res;
use perigord::{BranchProfile, CallTarget, FrameDescriptor, FunctionInfo, Gc, Lift, Node, State};
use perigord::{Trace, coerce, lift};
use perigord_runtime::call::{HasBuiltins, Inline};

/// The frame of a Lua function: its locals, and then one slot for its results.
pub type Frame = perigord::Frame<Lua>;

/// An expression.
#[lift]
pub trait Expr: Node {
    /// Gives one value, unless the node was built to give all its results.
    fn execute(&self, frame: &Frame) -> Res;

    /// Whether its value is true.
    fn test(&self, frame: &Frame) -> Res<bool> {
        Ok(self.execute(frame)?.is_truthy())
    }
}

/// Makes a builtin's fast path for one call site.
pub type MakeInline = fn() -> Gc<dyn Inline<Lua>>;

/// The builtins that nodes and the stack walker tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Lift, Trace)]
pub enum Role {
    /// Any other function.
    Other,
    /// `next`.
    Next,
    /// The iterator that `ipairs` returns.
    NextIndex,
    /// `pairs`. Its upvalue is `next`.
    Pairs,
    /// `ipairs`. Its upvalue is its iterator.
    Ipairs,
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
    /// How many of its arguments go into slots.
    pub parameter_count: u32,
    /// Whether it has a use for the arguments after its parameters.
    pub reads_more_arguments: bool,
    /// Whether a coroutine has failed in it.
    #[state]
    pub stops_coroutine: BranchProfile,
    /// Gives all results. It is built at the first call.
    #[child]
    pub body: State<Option<Gc<dyn Expr>>>,
}

impl Root {
    /// The code of a Lua function.
    pub fn of(prototype: Gc<Prototype>, name: String) -> Gc<CallTarget<Lua>> {
        let syntax = prototype.syntax();
        let info = FunctionInfo::new(
            name,
            Some(prototype.chunk.locate(syntax.offset)),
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
