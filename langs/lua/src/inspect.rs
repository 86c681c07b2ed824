//! How a debugger sees Lua's variables and values.

use crate::nodes::dispatch::Dispatch;
use crate::nodes::list::ExtraArguments;
use crate::runtime::{call, for_host, plain_string};
use crate::state::{Expr, Frame, Lua, Role, Root, TAIL_CALLING, lua};
use crate::syntax::{Symbol, is_name_byte};
use crate::table::Table;
use crate::translate::load;
use crate::value::{HasResults, Res, Thread, Upvalue, Value};
use perigord::instrument::{Expression, Inspect, Key, Place, Scope, VisitVariable};
use perigord::{
    Activation, CallTarget, Gc, GuestError, Language, Node, Source, Trace, catch, lift,
};

pub struct Inspector;

/// A function with these parameters. It makes no tail call, which would clear them.
fn function_of(parameters: &str, body: &[u8]) -> Res<Result<Value, Vec<u8>>> {
    let head = format!("return function({parameters}) local _SHIELD <close> = nil ");
    let text = [head.as_bytes(), body, b"\nend"].concat();
    match load(&text, b"=(debugger)", b"t", lua().globals.into())? {
        Ok(chunk) => for_host(|| call(chunk.into(), &[])).map(|it| Ok(it.first())),
        Err(message) => Ok(Err(message)),
    }
}

/// Calls its first argument with the others. That cannot yield, and no message handler sees its errors.
#[derive(Default, Node, Trace)]
struct Shield(#[child] Dispatch);

#[lift]
impl Expr for Shield {
    fn execute(&self, frame: &Frame) -> Res {
        let (handler, builtins) = (&lua().message_handler, &lua().nesting.builtins);
        let outer = (handler.replace(Value::Nil), builtins.replace(1));
        let results = self.0.call(frame, &frame.arguments()[1..]);
        handler.set(outer.0);
        builtins.set(outer.1);
        Ok(results?.first())
    }
}

fn is_name(text: &[u8]) -> bool {
    text.first().is_some_and(|it| !it.is_ascii_digit()) && text.iter().copied().all(is_name_byte)
}

impl Inspect<Lua> for Inspector {
    fn show(&self, value: Value) -> String {
        match value {
            Value::Str(text) => format!("{:?}", text.lossy()),
            _ => plain_string(value.first()).lossy().into(),
        }
    }

    fn is_true(&self, value: Value) -> bool {
        value.is_truthy()
    }

    fn members(&self, object: Value, visit: &mut dyn FnMut(Key, Place<Value>)) {
        let Value::Table(table) = object else { return };
        for (key, value) in table.entries() {
            let place = Place::Member { object, key, value };
            match key {
                Value::Int(index) => visit(Key::Index(index), place),
                Value::Str(name) if is_name(&name) => visit(Key::Name(&name.lossy()), place),
                _ => visit(Key::Name(&format_args!("[{}]", self.show(key))), place),
            }
        }
        if let Some(metatable) = table.metatable() {
            visit(Key::Name(&"(metatable)"), Place::Fixed(metatable.into()));
        }
    }

    fn set_member(&self, object: Value, key: Value, value: Value) {
        if let Value::Table(table) = object {
            table.put(key, value);
        }
    }

    fn variables(&self, call: &Activation<Lua>, visit: &mut VisitVariable<Value>) {
        let Some(prototype) = call.target().root().prototype else {
            return;
        };
        let syntax = prototype.syntax();
        let text = |name| String::from_utf8_lossy(prototype.chunk.tree.text(name));
        if let Value::Function(function) = call.argument(0) {
            for (index, name) in (0..).map_while(|it| Some((it, syntax.upvalue_name(it)?))) {
                visit(
                    Scope::Captured,
                    &text(name),
                    Place::Captured(function.upvalue(index)),
                );
            }
        }
        let position = prototype.site(call.site()).map_or(0, |site| site.position);
        for local in syntax
            .live_locals(position)
            .filter(|it| it.name != Symbol::LOOP_STATE)
        {
            visit(Scope::Local, &text(local.name), Place::Slot(local.slot));
        }
        if let Some(varargs) = ExtraArguments::of(&prototype) {
            let values = Vec::from_iter((0..).map_while(|index| varargs.get(call, index)));
            if !values.is_empty() {
                visit(
                    Scope::Local,
                    "...",
                    Place::Fixed(Table::from_values(&values).into()),
                );
            }
        }
    }

    fn cell_in(&self, value: Value) -> Option<Gc<Upvalue>> {
        match value {
            Value::Boxed(cell) => Some(cell),
            _ => None,
        }
    }

    fn globals(&self, visit: &mut dyn FnMut(Key, Place<Value>)) {
        self.members(lua().globals.into(), visit);
    }

    fn is_implicit(&self, name: &str) -> bool {
        name == "_ENV"
    }

    fn compile(&self, source: &Source, names: &[&str]) -> Result<Expression<Lua>, GuestError> {
        // The values of `...` come as a table, which has no name.
        let names = Vec::from_iter(
            names
                .iter()
                .map(|it| if *it == "..." { "_VARARGS" } else { it }),
        );
        let outcome = match function_of(&names.join(", "), &[b"return ", source.bytes()].concat()) {
            Ok(Err(_)) => function_of(&names.join(", "), source.bytes()),
            outcome => outcome,
        };
        let thrown =
            |_| catch::<Lua>().map_or(GuestError::new("interrupted"), |it| lua().report(it));
        let refused = |message: Vec<u8>| GuestError::new(String::from_utf8_lossy(&message));
        let function = outcome.map_err(thrown)?.map_err(refused)?;
        let shield = Root::builtin(Shield::default(), Role::Shield, None);
        Ok(Expression::new(shield, &[Value::Nil, function]))
    }

    fn would_catch(&self) -> bool {
        let is_finalizing = perigord::heap::Heap::current().is_finalizing();
        lua().nesting.protected.get() > 0 || !Thread::running().is_main() || is_finalizing
    }

    fn is_hidden(&self, call: &Activation<Lua>, callee: Option<Gc<CallTarget<Lua>>>) -> bool {
        let has_lua_callee = callee.is_some_and(|it| it.root().prototype.is_some());
        matches!(
            call.target().root().role,
            Role::Step | Role::Finalizer | Role::Hook
        ) || has_lua_callee && call.site() & TAIL_CALLING != 0
    }
}
