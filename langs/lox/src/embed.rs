//! Lox in a Rust program: `perigord_embed::Guest<Lox>`. Its objects are instances, and it has no lists.

use crate::nodes::{Outcome, calls::call_from_host};
use crate::{builder, language::Lox, value::Value};
use perigord::{Gc, GuestError, Trace, Var, language};
use perigord_embed::{Embed, Error, HostCall, Hosted, Plain, Result, View};
use perigord_runtime::class::{Class, Construct, Instance, member_of};
use perigord_runtime::number::exact_integer;
use perigord_runtime::string::{Str, Text};

/// What makes the instances that a host asks for.
#[derive(Default, Trace)]
pub struct HostInstances {
    /// The class `Object`, once there is one.
    class: Var<Option<Gc<Class<Lox>>>>,
    pub construct: Construct<Lox>,
}

/// An instance, and the name that `key` is.
fn field(object: Value, key: Value) -> Result<(Gc<Instance<Lox>>, Gc<Text>)> {
    let (Value::Instance(instance), Value::String(name)) = (object, key) else {
        return Err(Error::mismatch("string", Lox::view(key).type_name()));
    };
    Ok((instance, builder::intern(&*name.try_flat()?).text()))
}

// SAFETY: only `call` runs guest code, and it uses nothing afterwards. Strings never change.
#[allow(unsafe_code)]
unsafe impl Embed for Lox {
    const FIRST_INDEX: Option<i64> = None;
    const OBJECT_NAME: &'static str = "instance";

    #[inline(always)]
    fn view(value: Value) -> View<Lox> {
        match value {
            Value::Nil | Value::Cell(_) => View::Nil,
            Value::False => View::Boolean(false),
            Value::True => View::Boolean(true),
            Value::Number(it) if it.bits() == (-0.0f64).to_bits() => View::Float(-0.0),
            Value::Number(it) => {
                exact_integer(it.get()).map_or(View::Float(it.get()), View::Integer)
            }
            Value::String(_) => View::String,
            Value::Function(_) | Value::Class(_) | Value::Bound(_) => View::Function,
            Value::Instance(_) => View::Object,
            Value::Host(hosted) => View::HostObject(Some(hosted)),
        }
    }

    #[inline(always)]
    fn make(plain: Plain) -> Result<Value> {
        Ok(match plain {
            Plain::Nil => Value::Nil,
            Plain::Boolean(is_true) => Value::boolean(is_true),
            Plain::Integer(it) if exact_integer(it as f64) == Some(it) => {
                Value::Number((it as f64).into())
            }
            Plain::Integer(_) => {
                return Err(Error::mismatch("exact float", "integer out of range"));
            }
            Plain::Float(it) => Value::Number(it.into()),
            Plain::String(it) => Value::String(language::<Lox>().strings.try_get(it)?.into()),
        })
    }

    fn with_bytes<R>(string: Value, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let Value::String(rope) = string else {
            unreachable!("it is asked only about strings")
        };
        Ok(read(&rope.try_flat()?))
    }

    fn global(name: &str) -> Result<Value> {
        let found = language::<Lox>().globals.get(builder::intern(name));
        Ok(found.unwrap_or(Value::Nil))
    }

    fn set_global(name: &str, value: Value) -> Result<()> {
        (language::<Lox>().globals.global(builder::intern(name))).define(value);
        Ok(())
    }

    #[inline(always)]
    fn call(call: &[Value]) -> Outcome {
        call_from_host(call[0], &call[1..])
    }

    fn new_object(_: usize, _: usize) -> Value {
        let (lox, name) = (language::<Lox>(), builder::intern("Object"));
        let declare = || lox.classes.declare(name, &[], &[]).evaluate(None, &[]);
        let class = lox.host.class.get().unwrap_or_else(declare);
        lox.host.class.set(Some(class));
        Value::Instance(lox.host.construct.instantiate(class, name.text()).0)
    }

    /// A method comes bound to the instance.
    fn get(object: Value, key: Value) -> Result<Value> {
        let (instance, name) = field(object, key)?;
        let bind = |method| Value::Bound(Gc::new([method, object]));
        let method = || member_of(instance.head.own, name).map(bind);
        Ok((instance.get_property(name).or_else(method)).unwrap_or(Value::Nil))
    }

    fn set(object: Value, key: Value, value: Value) -> Result<()> {
        field(object, key).map(|(instance, name)| instance.set_property(name, value))
    }

    fn entry_from(object: Value, cursor: usize) -> Option<(usize, Value, Value)> {
        let Value::Instance(instance) = object else {
            unreachable!("it is asked only about instances")
        };
        let (next, name, value) = instance.property_from(cursor)?;
        Some((next, Value::String(Str::from_text(name).into()), value))
    }

    fn host_function(body: Gc<dyn HostCall<Lox>>, is_method: bool) -> Value {
        builder::host_function(body, is_method)
    }

    fn host_object(object: Gc<Hosted<Lox>>) -> Value {
        Value::Host(object)
    }

    fn error(message: &[u8]) -> GuestError {
        GuestError::traced::<Lox>(String::from_utf8_lossy(message), None)
    }
}
