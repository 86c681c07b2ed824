//! Rust values that Lua code can hold, with their methods and fields.

use super::convert::Via;
use super::function::adapted;
use super::multi::List;
use super::{FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Lua, Result};
use crate::state::Lua as LuaLanguage;
use perigord_embed::{Description, Guest, HostObject, Registry, short_type_name};
use std::cell::{Ref, RefMut};

/// A type whose values can be moved into Lua. They are dropped some time after Lua lets go of them.
pub trait UserData: Sized + 'static {
    /// What messages and `tostring` call it. By default, the type's own name.
    fn name() -> &'static str {
        short_type_name::<Self>()
    }

    /// Adds its methods, fields and metamethods. It is called once for each state.
    fn register(registry: &UserDataRegistry<Self>) -> Result<()> {
        let _ = registry;
        Ok(())
    }
}

#[inline]
pub(super) fn description<T: UserData>() -> Description<LuaLanguage, T> {
    Description {
        name: T::name,
        register: |registry| T::register(&UserDataRegistry(registry)),
    }
}

impl Lua {
    /// Moves `value` into Lua.
    #[inline]
    pub fn create_userdata<T: UserData>(&self, value: T) -> Result<AnyUserData> {
        (self.0.create_host_object_as(value, description())).map(AnyUserData)
    }
}

/// A handle to a userdata of any type.
#[derive(Clone, Debug, PartialEq)]
pub struct AnyUserData(pub(super) HostObject<LuaLanguage>);

impl AnyUserData {
    /// Whether it holds a `T`.
    pub fn is<T: UserData>(&self) -> bool {
        self.0.is::<T>()
    }

    /// The value, unless it is no `T`, is being changed, or is only lent by a scope.
    #[inline]
    pub fn borrow<T: UserData>(&self) -> Result<Ref<'_, T>> {
        self.0.borrow()
    }

    /// The value, unless it is no `T`, is in use, or is only lent by a scope.
    #[inline]
    pub fn borrow_mut<T: UserData>(&self) -> Result<RefMut<'_, T>> {
        self.0.borrow_mut()
    }

    /// Lends the value to `read`, even if a scope has lent it to Lua.
    pub fn borrow_scoped<T: UserData, R>(&self, read: impl FnOnce(&T) -> R) -> Result<R> {
        self.0.borrow_scoped(read)
    }

    /// Like [`AnyUserData::borrow_scoped`], to change it.
    pub fn borrow_mut_scoped<T: UserData, R>(&self, write: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.0.borrow_mut_scoped(write)
    }

    /// Moves the value out. From now on, using the userdata is an error.
    pub fn take<T: UserData>(&self) -> Result<T> {
        self.0.take()
    }
}

/// Collects what Lua code can do with a `T`. A name that starts with `__` adds a metamethod;
/// `__index` and `__newindex` are asked only about keys that are no field or method.
pub struct UserDataRegistry<'lua, T>(pub(super) &'lua Registry<'lua, LuaLanguage, T>);

impl<T: UserData> UserDataRegistry<'_, T> {
    /// Adds a function that takes whatever arguments it is given, as a binary metamethod must.
    pub fn add_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.0.add_function(name, adapted!(function))
    }

    /// Adds a method that reads the value.
    pub fn add_method<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        method: impl Fn(&Lua, &T, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.0.add_method(name, adapted!(method, this))
    }

    /// Adds a method that changes the value.
    pub fn add_method_mut<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        method: impl Fn(&Lua, &mut T, A) -> Result<R> + 'static,
    ) -> Result<()> {
        self.0.add_method_mut(name, adapted!(method, this))
    }

    /// Lets `value.name` be read.
    pub fn add_field_method_get<R: IntoLua>(
        &self,
        name: &str,
        get: impl Fn(&Lua, &T) -> Result<R> + 'static,
    ) -> Result<()> {
        (self.0).add_field_method_get(name, move |guest, this| get(Lua::of(guest), this).map(Via))
    }

    /// Lets `value.name` be assigned.
    pub fn add_field_method_set<V: FromLua>(
        &self,
        name: &str,
        set: impl Fn(&Lua, &mut T, V) -> Result<()> + 'static,
    ) -> Result<()> {
        (self.0).add_field_method_set(name, move |guest, this, Via(value)| {
            set(Lua::of(guest), this, value)
        })
    }
}
