//! The nodes through which Lua code calls a host's functions, and reaches the members of its userdata.

use crate::nodes::{Expr, Frame};
use crate::runtime::{call, error, plain_string};
use crate::state::{Lua, MakeInline, Role, Root};
use crate::table::Table;
use crate::value::{Function, Res, Value};
use perigord::{Gc, Node, Trace, boundary, coerce, lift};
use perigord_embed::{HostCall, HostSite};
use perigord_runtime::call::Inline;
use perigord_runtime::class::Property;

pub(super) fn function(body: Gc<dyn HostCall<Lua>>) -> Value {
    Function::with_values(Root::builtin(CallHost(body), Role::Other, None), &[]).into()
}

#[derive(Node, Trace)]
struct CallHost(Gc<dyn HostCall<Lua>>);

#[lift]
impl Expr for CallHost {
    fn execute(&self, frame: &Frame) -> Res {
        self.0.call(frame.arguments_from(1))
    }
}

/// The metatable for a type of the host's. The functions whose names start with `__` move there.
pub(super) fn metatable(name: &str, functions: &mut Vec<(String, Value)>) -> Table {
    let metatable = Table::new();
    for (event, function) in functions.extract_if(.., |(name, _)| name.starts_with("__")) {
        metatable.set_field(&event, function);
    }
    accessor::<ReadMember>(metatable, "__index");
    accessor::<WriteMember>(metatable, "__newindex");
    metatable.set_field("__name", name);
    metatable.set_field("__metatable", false);
    metatable
}

/// Makes a metamethod of `N`, whose upvalue is the host's own. Those of all types share their code, so
/// a site that sees several types has one callee.
fn accessor<N: Expr + Inline<Lua> + Default>(metatable: Table, event: &str) {
    let inline: MakeInline = || coerce!(Gc::new(N::default()) => dyn Inline<Lua>);
    let code = || Root::builtin(N::default(), Role::Other, Some(inline));
    let function = Function::sharing(inline as usize, code, &[metatable.field(event)]);
    metatable.set_field(event, function);
}

/// The host's own metamethod, or `nil`.
#[lift]
#[inline(always)]
fn fallback_of(metamethod: Value) -> Value {
    match metamethod {
        Value::Function(function) => function.upvalue(0).get(),
        _ => Value::Nil,
    }
}

/// `__index`. As a fast path it has a cache for one site.
#[derive(Default, Node, Trace)]
struct ReadMember(#[state] HostSite<Lua>);

#[lift]
impl Inline<Lua> for ReadMember {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if let [_, object, key] = *call
            && let Value::Userdata(userdata) = object
            && let Some(hosted) = userdata.hosted()
            && let Property::Field(found) | Property::Member(found) =
                self.0.read(object, hosted, key)?
        {
            return Ok(Some(found));
        }
        Ok(None)
    }
}

#[lift]
impl Expr for ReadMember {
    fn execute(&self, frame: &Frame) -> Res {
        match self.call(frame.arguments())? {
            Some(found) => Ok(found),
            None if fallback_of(frame.argument(0)).is_nil() => Ok(Value::Nil),
            None => fall_back(frame.arguments()),
        }
    }
}

/// `__newindex`.
#[derive(Default, Node, Trace)]
struct WriteMember(#[state] HostSite<Lua>);

#[lift]
impl Inline<Lua> for WriteMember {
    fn call(&self, call: &[Value]) -> Res<Option<Value>> {
        if let [_, object, key, value] = *call
            && let Value::Userdata(userdata) = object
            && let Some(hosted) = userdata.hosted()
            && self.0.write(object, hosted, key, value)?
        {
            return Ok(Some(Value::Nil));
        }
        Ok(None)
    }
}

#[lift]
impl Expr for WriteMember {
    fn execute(&self, frame: &Frame) -> Res {
        match self.call(frame.arguments())? {
            Some(nothing) => Ok(nothing),
            None => fall_back(frame.arguments()),
        }
    }
}

/// Calls the host's own metamethod. Only a write gets here without one.
#[boundary]
fn fall_back(arguments: &[Value]) -> Res {
    let fallback = fallback_of(arguments[0]);
    if fallback.is_nil() {
        let key = plain_string(arguments.get(2).copied().unwrap_or_default());
        return Err(error(format!(
            "attempt to set unknown field '{}'",
            key.lossy()
        )));
    }
    call(fallback, &arguments[1..])
}
