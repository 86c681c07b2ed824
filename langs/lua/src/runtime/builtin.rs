//! Builtins that are written in plain Rust.

use super::Arguments;
use crate::state::{Expr, Frame, Lua, MakeInline, Role, Root, lua};
use crate::value::{Function, Res, Value};
use perigord::{CallTarget, Gc, Node, Trace, boundary, lift};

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
        let lua = lua();
        let mut targets = lua.shared_targets.borrow_mut();
        let target = targets
            .entry(run as usize)
            .or_insert_with(|| Root::native(run, None));
        Function::with_values(*target, upvalues)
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
