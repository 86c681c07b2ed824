//! How a debugger sees Lua's variables and values.

use crate::nodes::list::ExtraArguments;
use crate::runtime::{call, for_host, plain_string};
use crate::state::{Lua, Role, TAIL_CALLING, lua};
use crate::syntax::Symbol;
use crate::table::Table;
use crate::translate::load;
use crate::value::{HasResults, Res, Thread, Upvalue, Value};
use perigord::instrument::{Expression, Inspect, Key, Place, Scope};
use perigord::{Activation, CallTarget, Gc, GuestError, Language, Source, catch};

pub struct Inspector;

/// A closure of `body` that has an upvalue for each of these names which it uses.
fn closure_over(names: &str, body: &[u8]) -> Res<Result<Value, Vec<u8>>> {
    let text = [
        b"local _",
        names.as_bytes(),
        b" return function() ",
        body,
        b"\nend",
    ]
    .concat();
    match load(&text, b"=(debugger)", b"t", lua().globals.into())? {
        Ok(chunk) => for_host(|| call(chunk.into(), &[])).map(|it| Ok(it.first())),
        Err(message) => Ok(Err(message)),
    }
}

fn is_name(text: &[u8]) -> bool {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.first().is_some_and(|it| !it.is_ascii_digit()) && text.iter().all(is_letter)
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

    fn variables(&self, call: &Activation<Lua>, visit: &mut dyn FnMut(Scope, &str, Place<Value>)) {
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
                    Place::Cell(function.upvalue(index)),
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

    fn compile(
        &self,
        source: &Source,
        variables: &[(&str, Gc<Upvalue>)],
    ) -> Result<Expression<Lua>, GuestError> {
        let names = variables
            .iter()
            .filter(|(name, _)| is_name(name.as_bytes()));
        let names = String::from_iter(names.map(|(name, _)| format!(", {name}")));
        let outcome = match closure_over(&names, &[b"return ", source.bytes()].concat()) {
            Ok(Err(_)) => closure_over(&names, source.bytes()),
            outcome => outcome,
        };
        let (function, prototype) = match outcome {
            Ok(Ok(Value::Function(it))) if let Some(prototype) = it.prototype() => (it, prototype),
            Ok(Ok(_)) => return Err(GuestError::new("unexpected 'end'")),
            Ok(Err(message)) => return Err(GuestError::new(String::from_utf8_lossy(&message))),
            Err(_) => {
                return Err(
                    catch::<Lua>().map_or(GuestError::new("interrupted"), |it| lua().report(it))
                );
            }
        };
        for (index, name) in (0..).map_while(|it| Some((it, prototype.syntax().upvalue_name(it)?)))
        {
            let name = prototype.chunk.tree.text(name);
            if let Some((_, cell)) = variables.iter().rfind(|it| it.0.as_bytes() == name) {
                function.join_upvalue(index, *cell);
            }
        }
        Ok(Expression(function.target(), function.into()))
    }

    fn evaluate(&self, Expression(_, function): &Expression<Lua>) -> Res {
        for_host(|| call(*function, &[])).map(|results| results.first())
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
