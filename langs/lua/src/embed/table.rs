//! Tables.

use super::state::Handle;
use super::{Error, FromLua, FromLuaMulti, Function, IntoLua, IntoLuaMulti, Lua, Result, Value};
use crate::runtime::{Arguments, Native, index, length, next_entry, set_entry, set_index};
use crate::table::Table as RawTable;
use crate::value::{HasResults, Res, Value as Raw};

/// A handle to a Lua table. Methods use its metamethods, unless their names start with `raw_`.
#[derive(Clone, Debug, PartialEq)]
pub struct Table(pub(super) Handle);

impl Lua {
    /// An empty table.
    pub fn create_table(&self) -> Result<Table> {
        self.enter(|| Ok(Table(Handle::new(RawTable::new().into(), self))))
    }

    /// A table with these keys and values.
    pub fn create_table_from<K: IntoLua, V: IntoLua>(
        &self,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Table> {
        let table = self.create_table()?;
        entries
            .into_iter()
            .try_for_each(|(key, value)| table.raw_set(key, value))?;
        Ok(table)
    }

    /// A table with these values at the keys from 1.
    pub fn create_sequence_from<V: IntoLua>(
        &self,
        values: impl IntoIterator<Item = V>,
    ) -> Result<Table> {
        self.create_table_from((1_i64..).zip(values))
    }
}

fn raw_set(arguments: Arguments) -> Res {
    set_entry(
        arguments.check_table(1)?,
        arguments.get(2),
        arguments.get(3),
    )
    .map(|()| Raw::Nothing)
}

impl Table {
    /// Calls `run` with the table and then `arguments`.
    fn apply<R: FromLuaMulti>(&self, run: Native, arguments: impl IntoLuaMulti) -> Result<R> {
        self.0.lua()?.call_native(run, (self.clone(), arguments))
    }

    fn apply_for_one<V: FromLua>(&self, run: Native, arguments: impl IntoLuaMulti) -> Result<V> {
        V::from_lua(self.apply(run, arguments)?, &self.0.lua()?)
    }

    /// `table[key]`.
    pub fn get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.apply_for_one(|arguments| index(arguments.get(1), arguments.get(2)), key)
    }

    /// `table[key] = value`.
    pub fn set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        let set = |arguments: Arguments| {
            set_index(arguments.get(1), arguments.get(2), arguments.get(3)).map(|()| Raw::Nothing)
        };
        self.apply(set, (key, value))
    }

    /// Whether `table[key]` is not `nil`.
    pub fn contains_key(&self, key: impl IntoLua) -> Result<bool> {
        Ok(!self.get::<Value>(key)?.is_nil())
    }

    /// `#table`.
    pub fn len(&self) -> Result<i64> {
        self.apply_for_one(|arguments| length(arguments.get(1)), ())
    }

    /// Whether it has no entries at all.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.pairs::<Value, Value>().next().transpose()?.is_none())
    }

    /// `table[#table + 1] = value`.
    pub fn push(&self, value: impl IntoLua) -> Result<()> {
        self.set(self.len()?.wrapping_add(1), value)
    }

    /// `rawget(table, key)`.
    pub fn raw_get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.apply_for_one(
            |arguments| Ok(arguments.check_table(1)?.get(arguments.get(2))),
            key,
        )
    }

    /// `rawset(table, key, value)`.
    pub fn raw_set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.apply(raw_set, (key, value))
    }

    /// `rawlen(table)`.
    pub fn raw_len(&self) -> Result<i64> {
        self.apply(
            |arguments| Ok(arguments.check_table(1)?.length().into()),
            (),
        )
    }

    /// Its metatable, whatever `__metatable` says.
    pub fn metatable(&self) -> Result<Option<Table>> {
        self.apply(
            |arguments| Ok(arguments.check_table(1)?.metatable().into()),
            (),
        )
    }

    /// Replaces its metatable, whatever `__metatable` says.
    pub fn set_metatable(&self, metatable: Option<Table>) -> Result<()> {
        let set = |arguments: Arguments| {
            arguments
                .check_table(1)?
                .set_metatable(arguments.optional(2, Arguments::check_table)?);
            Ok(Raw::Nothing)
        };
        self.apply(set, metatable)
    }

    /// `table:name(arguments)`.
    pub fn call_method<R: FromLuaMulti>(
        &self,
        name: &str,
        arguments: impl IntoLuaMulti,
    ) -> Result<R> {
        self.get::<Function>(name)?.call((self.clone(), arguments))
    }

    /// Its keys and values, as `next` gives them.
    pub fn pairs<K: FromLua, V: FromLua>(
        &self,
    ) -> impl Iterator<Item = Result<(K, V)>> + use<K, V> {
        let (table, mut previous) = (self.clone(), Some(Value::Nil));
        let next = |arguments: Arguments| {
            let entry = next_entry(arguments.check_table(1)?, arguments.get(2))?;
            Ok(entry.map_or(Raw::Nil, |(key, value)| Raw::pair(key, value)))
        };
        let mut step = move || -> Result<Option<(K, V)>, Error> {
            let Some(key) = previous.take() else {
                return Ok(None);
            };
            let (Some(key), value) = table.apply::<(Option<Value>, Value)>(next, key)? else {
                return Ok(None);
            };
            previous = Some(key.clone());
            let lua = table.0.lua()?;
            Ok(Some((K::from_lua(key, &lua)?, V::from_lua(value, &lua)?)))
        };
        std::iter::from_fn(move || step().transpose())
    }

    /// Its values from key 1 up to the first `nil`, without metamethods.
    pub fn sequence_values<V: FromLua>(&self) -> impl Iterator<Item = Result<V>> + use<V> {
        let (table, mut has_failed) = (self.clone(), false);
        (1_i64..).map_while(move |key| {
            let value = (!has_failed).then(|| table.raw_get(key))?.transpose()?;
            has_failed = value.is_err();
            Some(value)
        })
    }
}
