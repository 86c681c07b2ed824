//! Builtins that are written in plain Rust.

use super::Arguments;
use crate::state::{Expr, Frame, Lua, MakeInline, Role, Root, attempt, lua};
use crate::value::{Function, Res, Value};
use perigord::{CallTarget, Gc, Node, State, Trace, boundary, coerce, deoptimize, lift};
use perigord_runtime::call::Inline;

/// A builtin.
pub type Native = fn(Arguments) -> Res;

impl Function {
    /// A builtin.
    pub fn native(run: Native) -> Function {
        Function::with_values(Root::native(run, None), &[])
    }

    /// A builtin with a fast path. Each call site gets its own node from `inline`, and calls `run`
    /// only when that declines.
    pub fn with_inline(run: Native, inline: MakeInline) -> Function {
        Function::with_values(Root::native(run, Some(inline)), &[])
    }

    /// A builtin with state, which it reaches through [`Arguments::upvalue`].
    pub fn closure(run: Native, upvalues: &[Value]) -> Function {
        Function::sharing(run as usize, || Root::native(run, None), upvalues)
    }

    /// A closure of the code that `make` gives. That is made once for each `key`, which is the address
    /// of a function.
    #[inline]
    pub fn sharing(
        key: usize,
        make: impl FnOnce() -> Gc<CallTarget<Lua>>,
        upvalues: &[Value],
    ) -> Function {
        let lua = lua();
        let mut targets = lua.shared_targets.borrow_mut();
        Function::with_values(*targets.entry(key).or_insert_with(make), upvalues)
    }
}

impl Root {
    /// The code of a builtin in plain Rust.
    pub fn native(run: Native, inline: Option<MakeInline>) -> Gc<CallTarget<Lua>> {
        Root::builtin(NativeBody { run }, Role::Other, inline)
    }

    /// The code of a builtin that nodes recognise.
    pub fn with_role(run: Native, role: Role, inline: Option<MakeInline>) -> Gc<CallTarget<Lua>> {
        Root::builtin(NativeBody { run }, role, inline)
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

/// The code of a builtin that each call site first [attempts](crate::state::attempt()). The builtin must
/// have no effect before it fails, polls or calls guest code, and must poll through `state::poll`.
macro_rules! attempted {
    ($run:expr) => {{
        const RUN: $crate::runtime::Native = $run;
        $crate::state::Root::native(RUN, Some(|| $crate::runtime::Attempt::node(RUN)))
    }};
}
pub(crate) use attempted;

/// Runs a builtin at one call site without a frame, until the first call that needs one. So at most one
/// call's work is wasted there.
#[derive(Node, Trace)]
pub struct Attempt {
    #[trace(skip)]
    run: Native,
    #[state]
    has_failed: State<bool>,
}

impl Attempt {
    /// The fast path of `run` for one site.
    pub fn node(run: Native) -> Gc<dyn Inline<Lua>> {
        let has_failed = State::new(false);
        coerce!(Gc::new(Attempt { run, has_failed }) => dyn Inline<Lua>)
    }
}

#[boundary(writes)]
impl Attempt {
    #[inline(always)]
    fn results(&self, call: &[Value]) -> Option<Value> {
        attempt(|| (self.run)(Arguments::new(call)))
    }
}

#[lift]
impl Inline<Lua> for Attempt {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if self.has_failed.get() {
            return Ok(None);
        }
        let results = self.results(call);
        if results.is_none() {
            deoptimize();
            self.has_failed.set(true);
        }
        Ok(results)
    }
}
