//! SimpleLanguage in a Rust program: `perigord_embed::Guest<Sl>`.
//!
//! The globals are the functions. A method of a host object takes the object first, as in
//! `account.deposit(account, 5)`, since the language passes no receiver by itself.

use crate::Sl;
use crate::builder::host_function;
use crate::nodes::{Outcome, element, entry_from, natural_number, write_element};
use crate::runtime::errors::undefined_function;
use crate::runtime::strings::to_text;
use crate::runtime::{Function, Object, Value};
use perigord::{Gc, GuestError, Source, State, language};
use perigord_embed::{Embed, Error, HostCall, Hosted, Plain, Result, View};
use perigord_runtime::number::exact_integer;

fn object_of(value: Value) -> Gc<Object> {
    let Value::Object(object) = value else {
        unreachable!("it is asked only about objects")
    };
    object
}

// SAFETY: only `call` and `evaluate` run guest code, and `call` uses nothing afterwards. Strings never
// change.
#[allow(unsafe_code)]
unsafe impl Embed for Sl {
    const FIRST_INDEX: Option<i64> = Some(0);

    #[inline(always)]
    fn view(value: Value) -> View<Sl> {
        match value {
            Value::Unset | Value::Null | Value::Elements(_) => View::Nil,
            Value::False => View::Boolean(false),
            Value::True => View::Boolean(true),
            Value::Integer(integer) => View::Integer(integer),
            Value::Big(_) => View::Other("number beyond 64 bits"),
            Value::String(_) => View::String,
            Value::Function(_) => View::Function,
            Value::Object(_) => View::Object,
            Value::Host(hosted) => View::HostObject(Some(hosted)),
            Value::Type(_) => View::Other("type"),
        }
    }

    #[inline(always)]
    fn make(plain: Plain) -> Result<Value> {
        let fraction = || Error::mismatch("whole number", "number with no integer representation");
        Ok(match plain {
            Plain::Nil => Value::Null,
            Plain::Boolean(truth) => Value::boolean(truth),
            Plain::Integer(integer) => Value::Integer(integer),
            Plain::Float(float) => Value::Integer(exact_integer(float).ok_or_else(fraction)?),
            Plain::String(bytes) => {
                let text = perigord_embed::utf8(bytes)?.as_bytes();
                Value::String(language::<Sl>().strings.try_get(text)?.into())
            }
        })
    }

    fn with_bytes<R>(string: Value, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let Value::String(rope) = string else {
            unreachable!("it is asked only about strings")
        };
        Ok(read(&rope.try_flat()?))
    }

    fn global(name: &str) -> Result<Value> {
        Ok(language::<Sl>()
            .defined(name)
            .map_or(Value::Null, Value::Function))
    }

    fn set_global(name: &str, value: Value) -> Result<()> {
        let target = match value {
            Value::Function(function) => function.target.get(),
            Value::Null => None,
            _ => return Err(Error::runtime("only a function can be a global")),
        };
        language::<Sl>().function(name).target.set(target);
        Ok(())
    }

    #[inline(always)]
    fn call(call: &[Value]) -> Outcome {
        match call[0] {
            Value::Function(it) if let Some(target) = it.target.get() => target.call(&call[1..]),
            undefined => Err(undefined_function(undefined)),
        }
    }

    fn new_object(_: usize, _: usize) -> Value {
        Value::Object(Object::new(language::<Sl>().empty_shape))
    }

    fn get(object: Value, key: Value) -> Result<Value> {
        let object = object_of(object);
        let found = natural_number(key).and_then(|index| element(&object, index));
        let named = || object.get_property(to_text(key).text());
        Ok(found.or_else(named).unwrap_or(Value::Null))
    }

    fn set(object: Value, key: Value, value: Value) -> Result<()> {
        match natural_number(key) {
            Some(index) => write_element(&object_of(object), index, value),
            None => object_of(object).set_property(to_text(key).text(), value),
        }
        Ok(())
    }

    fn entry_from(object: Value, cursor: usize) -> Option<(usize, Value, Value)> {
        entry_from(&object_of(object), cursor)
    }

    fn host_function(body: Gc<dyn HostCall<Sl>>, _is_method: bool) -> Value {
        let code = host_function(body);
        let (name, target) = (code.info().name.clone(), State::new(Some(code)));
        Value::Function(Gc::new(Function { name, target }))
    }

    fn host_object(object: Gc<Hosted<Sl>>) -> Value {
        Value::Host(object)
    }

    fn error(message: &[u8]) -> GuestError {
        GuestError::traced::<Sl>(String::from_utf8_lossy(message), None)
    }

    /// Defines the program's functions, and calls its `main` if it has one.
    fn evaluate(source: &Source) -> Outcome {
        let main = language::<Sl>().define(&source.without_bom())?;
        main.map_or(Ok(Value::Null), |main| main.call(&[]))
    }
}
