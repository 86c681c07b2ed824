//! Rust values that Lua code can hold, with their methods and fields.

use super::callback::hosted_in;
use super::state::Handle;
use super::{Error, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, Result, Table, Value};
use crate::runtime::{Arguments, Native, call, error};
use crate::value::{Function as RawFunction, Res, Userdata, Value as Raw};
use std::any::{Any, TypeId, type_name};
use std::cell::{Ref, RefCell, RefMut};
use std::marker::PhantomData;
use std::rc::Rc;

/// A type whose values can be moved into Lua. They are dropped some time after Lua lets go of them.
pub trait UserData: Sized + 'static {
    /// What messages and `tostring` call it. By default, the type's own name.
    fn name() -> &'static str {
        let path = type_name::<Self>().split('<').next().unwrap_or_default();
        path.rsplit("::").next().unwrap_or(path)
    }

    /// Adds its methods, fields and metamethods. It is called once for each state.
    fn register(registry: &UserDataRegistry<Self>) -> Result<()> {
        let _ = registry;
        Ok(())
    }
}

/// A handle to a userdata of any type.
#[derive(Clone, Debug)]
pub struct AnyUserData {
    pub(super) handle: Handle,
    value: Option<Rc<dyn Any>>,
}

impl PartialEq for AnyUserData {
    fn eq(&self, other: &AnyUserData) -> bool {
        self.handle == other.handle
    }
}

impl AnyUserData {
    pub(super) fn new(handle: Handle, userdata: Userdata) -> AnyUserData {
        AnyUserData {
            handle,
            value: hosted_in(userdata),
        }
    }

    fn cell<T: UserData>(&self) -> Result<&RefCell<T>> {
        let cell = self.value.as_ref().and_then(|value| value.downcast_ref());
        cell.ok_or(Error::Conversion {
            expected: T::name(),
            found: "userdata",
        })
    }

    /// Whether it holds a `T`.
    pub fn is<T: UserData>(&self) -> bool {
        self.cell::<T>().is_ok()
    }

    /// The value, unless it is no `T` or is being changed.
    pub fn borrow<T: UserData>(&self) -> Result<Ref<'_, T>> {
        self.cell()?.try_borrow().or(Err(Error::InUse("userdata")))
    }

    /// The value, unless it is no `T` or is in use.
    pub fn borrow_mut<T: UserData>(&self) -> Result<RefMut<'_, T>> {
        self.cell()?
            .try_borrow_mut()
            .or(Err(Error::InUse("userdata")))
    }
}

/// A first argument that is known to hold a `T`.
struct Receiver<T>(AnyUserData, PhantomData<T>);

impl<T: UserData> FromLua for Receiver<T> {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        match value {
            Value::UserData(userdata) if userdata.is::<T>() => Ok(Receiver(userdata, PhantomData)),
            other => Err(other.mismatch(T::name())),
        }
    }
}

/// Collects what Lua code can do with a `T`. A name that starts with `__` adds a metamethod;
/// `__index` and `__newindex` are asked only about keys that are no field or method.
pub struct UserDataRegistry<'lua, T> {
    lua: &'lua Lua,
    metatable: Table,
    methods: Table,
    getters: Table,
    setters: Table,
    subject: PhantomData<T>,
}

impl<T: UserData> UserDataRegistry<'_, T> {
    /// Adds a function that takes whatever arguments it is given, as a binary metamethod must.
    pub fn add_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, A) -> Result<R> + 'static,
    ) -> Result<()> {
        let table = if name.starts_with("__") {
            &self.metatable
        } else {
            &self.methods
        };
        table.raw_set(name, self.lua.create_function(function)?)
    }

    /// Adds a method that reads the value.
    pub fn add_method<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        method: impl Fn(&Lua, &T, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add_function(name, move |lua, (this, arguments): (Receiver<T>, A)| {
            method(lua, &*this.0.borrow()?, arguments)
        })
    }

    /// Adds a method that changes the value.
    pub fn add_method_mut<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        method: impl Fn(&Lua, &mut T, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.add_function(name, move |lua, (this, arguments): (Receiver<T>, A)| {
            method(lua, &mut *this.0.borrow_mut()?, arguments)
        })
    }

    /// Lets `value.name` be read.
    pub fn add_field_method_get<R: IntoLua>(
        &self,
        name: &str,
        get: impl Fn(&Lua, &T) -> Result<R> + 'static,
    ) -> Result<()> {
        let getter = move |lua: &Lua, this: Receiver<T>| get(lua, &*this.0.borrow()?);
        self.getters
            .raw_set(name, self.lua.create_function(getter)?)
    }

    /// Lets `value.name` be assigned.
    pub fn add_field_method_set<V: FromLua>(
        &self,
        name: &str,
        set: impl Fn(&Lua, &mut T, V) -> Result<()> + 'static,
    ) -> Result<()> {
        let setter = move |lua: &Lua, (this, value): (Receiver<T>, Value)| {
            set(lua, &mut *this.0.borrow_mut()?, V::from_lua(value, lua)?)
        };
        self.setters
            .raw_set(name, self.lua.create_function(setter)?)
    }

    /// Makes `run` the metamethod `event`, with the upvalues `accessors`, the host's own
    /// metamethod, and the methods.
    fn dispatch(&self, event: &str, run: Native, accessors: &Table) -> Result<()> {
        let fallback: Value = self.metatable.raw_get(event)?;
        let dispatcher = self.lua.inside(|| -> Result<Value> {
            let upvalues = [
                accessors.0.raw()?,
                fallback.to_raw()?,
                self.methods.0.raw()?,
            ];
            Ok(Value::from_raw(
                RawFunction::closure(run, &upvalues).into(),
                self.lua,
            ))
        })?;
        self.metatable.raw_set(event, dispatcher)
    }

    fn finish(self) -> Result<Table> {
        // A plain table of methods lets compiled code fold the lookup.
        if self.getters.is_empty()? && !self.metatable.contains_key("__index")? {
            self.metatable.raw_set("__index", &self.methods)?;
        } else {
            self.dispatch("__index", read_field, &self.getters)?;
        }
        self.dispatch("__newindex", write_field, &self.setters)?;
        self.metatable.raw_set("__name", T::name())?;
        self.metatable.raw_set("__metatable", false)?;
        Ok(self.metatable)
    }
}

/// The entry for the key being accessed, in the table that is upvalue number `index`.
fn entry(arguments: Arguments, index: usize) -> Option<Raw> {
    match arguments.upvalue(index).get() {
        Raw::Table(table) => Some(table.get(arguments.get(2))).filter(|value| !value.is_nil()),
        _ => None,
    }
}

fn read_field(arguments: Arguments) -> Res {
    match (
        entry(arguments, 0),
        entry(arguments, 2),
        arguments.upvalue(1).get(),
    ) {
        (Some(getter), ..) => call(getter, &[arguments.get(1)]),
        (_, Some(method), _) => Ok(method),
        (_, _, Raw::Nil) => Ok(Raw::Nil),
        (_, _, fallback) => call(fallback, arguments.from(1)),
    }
}

fn write_field(arguments: Arguments) -> Res {
    match (entry(arguments, 0), arguments.upvalue(1).get()) {
        (Some(setter), _) => call(setter, &[arguments.get(1), arguments.get(3)]),
        (_, Raw::Nil) => {
            let key = crate::runtime::to_string(arguments.get(2))?;
            Err(error(format!(
                "attempt to set unknown field '{}'",
                key.lossy()
            )))
        }
        (_, fallback) => call(fallback, arguments.from(1)),
    }
}

impl Lua {
    /// Moves `value` into Lua.
    pub fn create_userdata<T: UserData>(&self, value: T) -> Result<AnyUserData> {
        let (metatable, value) = (self.metatable_for::<T>()?, Rc::new(RefCell::new(value)));
        self.inside(|| {
            let Raw::Table(metatable) = metatable.0.raw()? else {
                unreachable!("a table's handle holds a table");
            };
            let userdata = Userdata::new(self.hosted(value), Some(metatable));
            Ok(AnyUserData::new(
                Handle::new(userdata.into(), self),
                userdata,
            ))
        })
    }

    fn metatable_for<T: UserData>(&self) -> Result<Table> {
        if let Some(known) = self.shared.metatables.borrow().get(&TypeId::of::<T>()) {
            return Ok(known.clone());
        }
        let registry = UserDataRegistry {
            lua: self,
            metatable: self.create_table()?,
            methods: self.create_table()?,
            getters: self.create_table()?,
            setters: self.create_table()?,
            subject: PhantomData,
        };
        T::register(&registry)?;
        let metatable = registry.finish()?;
        self.shared
            .metatables
            .borrow_mut()
            .insert(TypeId::of::<T>(), metatable.clone());
        Ok(metatable)
    }
}
