//! A Lua state.
#![allow(unsafe_code)]

use super::convert::Via;
use super::multi::List;
use super::{FromLua, IntoLua, LuaBuilder, LuaString, Result, StdLib, Table};
use super::{FromLuaMulti, InterruptHandle, IntoLuaMulti, UserDataRef, UserDataRefMut, Value};
use crate::library::base::collect_garbage;
use crate::runtime::{error, loaded_modules, set_index, to_string};
use crate::state::{Lua as LuaLanguage, lua};
use crate::value::{Res, Value as Raw};
use perigord_embed::{FromGuest, Guest};

/// A Lua state. It belongs to the thread that made it.
///
/// A clone is the same state, and dropping the last one runs every pending `__gc`. A callback must not
/// capture one, since that is never dropped: it is given one.
#[derive(Clone)]
#[repr(transparent)]
pub struct Lua(pub(super) Guest<LuaLanguage>);

impl Default for Lua {
    fn default() -> Lua {
        Lua::new()
    }
}

impl Lua {
    /// A state with every standard library, and no JIT.
    pub fn new() -> Lua {
        Lua::builder().build()
    }

    /// A state with the chosen libraries, and no JIT.
    pub fn new_with(libraries: StdLib) -> Lua {
        Lua::builder().libraries(libraries).build()
    }

    /// Starts to describe a state with the JIT, limits or its own output.
    pub fn builder() -> LuaBuilder {
        LuaBuilder::default()
    }

    /// The same state, for a host that serves several languages.
    pub fn guest(&self) -> &Guest<LuaLanguage> {
        &self.0
    }

    #[inline(always)]
    pub(super) fn of(guest: &Guest<LuaLanguage>) -> &Lua {
        // SAFETY: a `Lua` is a `Guest` and nothing more.
        unsafe { &*std::ptr::from_ref(guest).cast() }
    }

    /// The table of global variables.
    #[inline]
    pub fn globals(&self) -> Table {
        self.own_table(|| lua().globals.into())
    }

    /// A table for the host's own use, which only the `debug` library lets Lua code see. As in stock
    /// Lua, the keys 1 and 2, and names that start with `_` and a capital, are taken.
    pub fn registry(&self) -> Table {
        self.own_table(|| lua().registry.into())
    }

    #[inline(always)]
    fn own_table(&self, find: impl FnOnce() -> Raw) -> Table {
        // SAFETY: each caller reads a field of the state.
        let table = unsafe { FromGuest::from_raw(self.0.access(find), &self.0) };
        Table(table.expect("it is a table"))
    }

    /// Makes `value` what `require(name)` gives.
    pub fn register_module(&self, name: &str, value: impl IntoLua) -> Result<()> {
        self.run((name, value), |arguments| {
            let loaded = loaded_modules().ok_or_else(|| error("'_LOADED' is not a table"))?;
            set_index(loaded.into(), arguments[0], arguments[1]).map(|()| Raw::Nothing)
        })
    }

    /// Has `require(name)` load the module anew.
    pub fn unload_module(&self, name: &str) -> Result<()> {
        self.register_module(name, Value::Nil)
    }

    /// A string that is cheap to pass to this state, however long it is.
    #[inline]
    pub fn create_string(&self, bytes: impl AsRef<[u8]>) -> Result<LuaString> {
        self.0.create_string(bytes)
    }

    /// Converts a value to another type, as passing it to Lua and back would.
    #[inline]
    pub fn convert<T: FromLua>(&self, value: impl IntoLua) -> Result<T> {
        self.0.convert(Via(value)).map(Via::get)
    }

    /// What Lua's `tostring` gives.
    pub fn to_string(&self, value: impl IntoLua) -> Result<LuaString> {
        self.run(value, |value| to_string(value[0]).map(Raw::Str))
    }

    /// Whether `warn` prints. At first it does not.
    pub fn set_warnings(&self, is_on: bool) {
        // SAFETY: it sets a flag.
        unsafe { self.0.access(|| lua().warnings.set(is_on)) };
    }

    /// Collects all garbage, and runs the finalisers that are then due.
    pub fn gc_collect(&self) -> Result<()> {
        self.run((), |_| {
            collect_garbage();
            perigord::poll().map(|()| Raw::Nothing)
        })
    }

    /// The size of the objects not yet found dead, in bytes.
    pub fn used_memory(&self) -> usize {
        self.0.used_memory()
    }

    /// A handle with which any thread can stop the code that this state runs.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.0.interrupt_handle()
    }

    /// The counters of the collector and the JIT, by name.
    pub fn statistics(&self) -> Vec<(&'static str, f64)> {
        self.0.statistics()
    }

    /// Drops the state, and tells if that was cut short, as by `os.exit` in a finaliser.
    pub fn close(self) -> Result<()> {
        self.0.close()
    }

    /// Drops the state without running any Lua code, as is right after a limit or `os.exit`.
    pub fn abandon(self) {
        self.0.abandon();
    }

    /// Runs the language's own code on the engine's stack, as a builtin runs. A function pointer has
    /// nowhere to leave a raw value.
    pub(super) fn run<R: FromLuaMulti>(
        &self,
        arguments: impl IntoLuaMulti,
        body: fn(&[Raw]) -> Res,
    ) -> Result<R> {
        // SAFETY: as said above.
        unsafe { self.0.run(List(arguments), body) }.map(List::get)
    }
}

/// Application data: one value of each type, which callbacks find through their `&Lua`. A conflict of
/// borrows is a panic, as with a `RefCell`, unless the method's name starts with `try_`.
impl Lua {
    /// Stores the one value of type `T`, and gives the one that it replaces.
    #[track_caller]
    pub fn set_app_data<T: 'static>(&self, value: T) -> Option<T> {
        self.0.set_app_data(value)
    }

    /// Takes out the value of type `T`, if there is one.
    #[track_caller]
    pub fn remove_app_data<T: 'static>(&self) -> Option<T> {
        self.0.remove_app_data()
    }

    /// The value of type `T`, if there is one.
    #[track_caller]
    pub fn app_data_ref<T: 'static>(&self) -> Option<UserDataRef<T>> {
        self.0.app_data_ref()
    }

    /// The value of type `T`, to change it.
    #[track_caller]
    pub fn app_data_mut<T: 'static>(&self) -> Option<UserDataRefMut<T>> {
        self.0.app_data_mut()
    }

    /// Like [`Lua::app_data_ref`], but fails while the value is being changed.
    pub fn try_app_data_ref<T: 'static>(&self) -> Result<Option<UserDataRef<T>>> {
        self.0.try_app_data_ref()
    }

    /// Like [`Lua::app_data_mut`], but fails while the value is borrowed.
    pub fn try_app_data_mut<T: 'static>(&self) -> Result<Option<UserDataRefMut<T>>> {
        self.0.try_app_data_mut()
    }
}
