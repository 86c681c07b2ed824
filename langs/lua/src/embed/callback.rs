//! Rust closures as Lua functions, and errors that cross between the two languages.
//!
//! Invariant: the collector drops no value of the host's, whose `Drop` could panic or call Lua in
//! the middle of a collection. It retires them, and they are dropped when a call to Lua returns.

use super::state::{Handle, Shared, to_raw_list};
use super::{Error, FromLuaMulti, Function, IntoLuaMulti, Lua, LuaString, Result, Value};
use crate::runtime::{self, Arguments, error, throw};
use crate::value::{Function as RawFunction, Res, Userdata, Value as Raw};
use perigord::{Root, Unwind, terminate};
use std::any::Any;
use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;

/// The host's values that Lua no longer refers to.
#[derive(Clone, Default)]
pub(super) struct Retired(Rc<RefCell<Vec<Rc<dyn Any>>>>);

impl Retired {
    pub fn drop_all(&self) {
        drop(self.0.take());
    }
}

/// A value of the host's, inside a userdata.
pub(super) struct Hosted {
    pub value: Rc<dyn Any>,
    retired: Retired,
}

impl Drop for Hosted {
    fn drop(&mut self) {
        self.retired.0.borrow_mut().push(self.value.clone());
    }
}

/// The error that last crossed between Lua and Rust, in both its forms. If it crosses back, the
/// other side gets the form that it raised.
pub(super) struct Crossing {
    value: Root<Raw>,
    error: Error,
}

type Body = dyn Fn(&Lua, Vec<Value>) -> Result<Vec<Value>>;

struct Callback {
    owner: Weak<Shared>,
    body: Box<Body>,
}

impl Lua {
    /// Makes a Lua function of a closure. An `Err` becomes a Lua error, and a panic passes through
    /// Lua code to the host's call.
    pub fn create_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl Fn(&Lua, A) -> Result<R> + 'static,
    ) -> Result<Function> {
        let body = move |lua: &Lua, arguments| {
            function(lua, A::from_lua_multi(arguments, lua)?)?.into_lua_multi(lua)
        };
        let callback = Callback {
            owner: Rc::downgrade(&self.shared),
            body: Box::new(body),
        };
        self.enter(|| {
            let state = Userdata::new(self.hosted(Rc::new(callback)), None);
            Ok(Function(Handle::new(
                RawFunction::closure(run_callback, &[state.into()]).into(),
                self,
            )))
        })
    }

    /// Like [`Lua::create_function`], for a closure that changes its state. A call made while
    /// another is in progress fails.
    pub fn create_function_mut<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl FnMut(&Lua, A) -> Result<R> + 'static,
    ) -> Result<Function> {
        let function = RefCell::new(function);
        self.create_function(move |lua, arguments| {
            function
                .try_borrow_mut()
                .or(Err(Error::InUse("callback")))?(lua, arguments)
        })
    }

    pub(super) fn hosted(&self, value: Rc<dyn Any>) -> Hosted {
        Hosted {
            value,
            retired: self.shared.retired.clone(),
        }
    }

    /// The host's form of an error that Lua did not catch.
    pub(super) fn runtime_error(
        &self,
        value: Raw,
        message: LuaString,
        traceback: Option<LuaString>,
    ) -> Error {
        let earlier = self
            .shared
            .crossing
            .take()
            .filter(|crossing| crossing.value.get().is_identical(value));
        let cause = match earlier.map(|crossing| crossing.error) {
            Some(Error::Runtime { cause, .. }) => cause,
            other => other.map(Arc::new),
        };
        let error = Error::Runtime {
            message,
            traceback,
            cause,
        };
        self.note_crossing(value, error.clone());
        error
    }

    fn note_crossing(&self, value: Raw, error: Error) {
        self.shared.crossing.replace(Some(Crossing {
            value: Root::new(value),
            error,
        }));
    }

    /// Raises a callback's error in Lua.
    fn raise(&self, failure: Error, arguments: Arguments) -> Unwind {
        let value = match &failure {
            Error::Terminated(termination) => return terminate(*termination),
            Error::BadValue { position, cause } => {
                return arguments.error((*position).max(1), cause);
            }
            Error::Runtime { message, .. } => match self.shared.crossing.take() {
                Some(Crossing {
                    value,
                    error: Error::Runtime { message: seen, .. },
                }) if seen == *message => *value.get(),
                _ => Raw::string(message.as_bytes()),
            },
            other => Raw::string([runtime::position(1), other.to_string().into_bytes()].concat()),
        };
        self.note_crossing(value, failure);
        throw(value)
    }
}

pub(super) fn hosted_in(userdata: Userdata) -> Option<Rc<dyn Any>> {
    Some(userdata.get::<Hosted>()?.value.clone())
}

fn run_callback(arguments: Arguments) -> Res {
    let callback = match arguments.upvalue(0).get() {
        Raw::Userdata(userdata) => {
            hosted_in(userdata).and_then(|value| value.downcast::<Callback>().ok())
        }
        _ => None,
    };
    let callback = callback.ok_or_else(|| error("the state of a Rust function was changed"))?;
    let lua = Lua::view(&callback.owner).map_err(|failure| error(failure.to_string()))?;
    // The host may block, or print by itself.
    perigord::flush_output_quietly();
    let values = lua.values_of(arguments.from(1));
    let results = perigord::heap::sealed(|| (callback.body)(&lua, values));
    // A limit that ended a call which the closure made holds, even if the closure ignored it.
    perigord::poll()?;
    results
        .and_then(|results| to_raw_list(&results))
        .map_err(|failure| lua.raise(failure, arguments))
}
