//! The entries that stock Lua keeps in the registry. A program may replace them.

use crate::state::{Lua, lua};
use crate::table::Table;
use crate::value::Value;
use perigord::{Trace, Var};

const MAIN_THREAD: i64 = 1;
const GLOBALS: i64 = 2;
const LOADED: &str = "_LOADED";

impl Lua {
    /// Gives a new state's registry those entries.
    pub(crate) fn fill_registry(&self) {
        (self.registry).set_int(MAIN_THREAD, Value::Thread(self.main_thread));
        self.registry.set_int(GLOBALS, self.globals.into());
        self.registry.set_field(LOADED, Table::new());
    }
}

/// The `_ENV` of a chunk that the program loads without giving one.
pub fn default_environment() -> Value {
    match lua().registry.get_int(GLOBALS) {
        table @ Value::Table(_) => table,
        _ => lua().globals.into(),
    }
}

/// The table of loaded modules, which starts as `package.loaded`.
pub fn loaded_modules() -> Option<Table> {
    match lua().registry.field(LOADED) {
        Value::Table(loaded) => Some(loaded),
        _ => None,
    }
}

/// An entry that is read often, and so keeps its key.
#[derive(Default, Trace)]
pub struct RegistryEntry(Var<Value>);

impl RegistryEntry {
    /// Makes the entry.
    pub fn create(&self, name: &str, value: Value) {
        self.0.set(name.into());
        self.set(value);
    }

    /// What it holds.
    #[inline]
    pub fn get(&self) -> Value {
        lua().registry.get(self.0.get())
    }

    /// Overwrites it.
    pub fn set(&self, value: Value) {
        lua().registry.put(self.0.get(), value);
    }
}
