//! The code of a function, as values and the stack walker know it. Its body is some [`Expr`].

use super::{Lua, Prototype, lua};
use crate::value::{Res, Value};
use perigord::instrument::{Tag, wants};
use perigord::{BranchProfile, CallTarget, FrameDescriptor, FunctionInfo, Gc, Lift, Node, State};
use perigord::{Children, Trace, coerce, lift};
use perigord_runtime::call::{HasBuiltins, Inline};

/// The frame of a Lua function: its locals, and then one slot for its results.
pub type Frame = perigord::Frame<Lua>;

/// A place in a Lua function where instruments and hooks can listen.
pub type Probe = perigord::instrument::Probe<Lua>;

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
    /// The same for a hook.
    Hook,
    /// Calls what the user of a debugger has typed. An error in that is none of the program's.
    Shield,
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
    /// The probe that the body enters. The root leaves it, so that a call which was in progress
    /// when the first hook was set reports its return too.
    pub probe: State<Option<Gc<Probe>>>,
}

/// Enters a probe, and then gives all that an expression does.
#[derive(Node, Trace)]
pub struct Preceded(pub Gc<Probe>, #[child] pub Gc<dyn Expr>);

#[lift]
impl Expr for Preceded {
    fn execute(&self, frame: &Frame) -> Res {
        self.0.enter(frame)?;
        self.1.execute(frame)
    }
}

/// The fast path of a builtin, which declines while a hook wants to hear of calls.
#[derive(Node, Trace)]
struct UnlessHooked(#[child] Gc<dyn Inline<Lua>>);

#[lift]
impl Inline<Lua> for UnlessHooked {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        match lua().hooks.hear_calls.get() {
            true => Ok(None),
            false => self.0.call(call),
        }
    }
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
            probe: State::new(None),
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
            probe: State::new(None),
        };
        if wants(Tag::Line) {
            root.probe_builtin();
        }
        CallTarget::new(info, root)
    }

    /// Lets hooks hear of the calls of a builtin. Its own call sites start afresh, since they may have
    /// taken in other builtins.
    #[cold]
    pub fn probe_builtin(&self) {
        let is_seen = !matches!(
            self.role,
            Role::Step | Role::Finalizer | Role::Hook | Role::Shield
        );
        let body = self.body.get().expect("a builtin has a body").fresh_copy();
        let describe = || Probe::new(Tag::Function, 0, None);
        let probe = is_seen
            .then(|| Probe::install(Tag::Function, describe))
            .flatten();
        self.probe.set(probe);
        let probed = |probe| coerce!(Gc::new(Preceded(probe, body)) => dyn Expr);
        self.body.set(Some(probe.map_or(body, probed)));
    }
}

impl HasBuiltins for Lua {
    fn inline(root: &Root) -> Option<Gc<dyn Inline<Lua>>> {
        let node = root.inline.map(|make| make())?;
        Some(match wants(Tag::Line) {
            true => coerce!(Gc::new(UnlessHooked(node))),
            false => node,
        })
    }
}
