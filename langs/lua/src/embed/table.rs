//! Tables.
#![allow(unsafe_code)]

use super::convert::Via;
use super::hooks::table_of;
use super::{FromLua, FromLuaMulti, Function, IntoLua, IntoLuaMulti, Lua, Result};
use crate::runtime::length;
use crate::state::{Event, Lua as LuaLanguage};
use crate::value::Value as Raw;
use perigord_embed::{Guest, Object};

/// A handle to a Lua table. Methods use its metamethods, unless their names start with `raw_`.
#[derive(Clone, Debug, PartialEq)]
pub struct Table(pub(super) Object<LuaLanguage>);

impl Lua {
    /// An empty table.
    #[inline]
    pub fn create_table(&self) -> Result<Table> {
        self.0.create_object().map(Table)
    }

    /// An empty table with room for so many elements, and so many other keys.
    #[inline]
    pub fn create_table_with_capacity(&self, elements: usize, fields: usize) -> Result<Table> {
        (self.0.create_object_with_capacity(elements, fields)).map(Table)
    }

    /// A table with these keys and values.
    pub fn create_table_from<K: IntoLua, V: IntoLua>(
        &self,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Table> {
        let entries = (entries.into_iter()).map(|(key, value)| (Via(key), Via(value)));
        self.0.create_object_from(entries).map(Table)
    }

    /// A table with these values at the keys from 1.
    pub fn create_sequence_from<V: IntoLua>(
        &self,
        values: impl IntoIterator<Item = V>,
    ) -> Result<Table> {
        self.0.create_list(values.into_iter().map(Via)).map(Table)
    }
}

impl Table {
    /// Its state, and the table itself.
    #[inline(always)]
    fn open(&self) -> Result<(Guest<LuaLanguage>, crate::table::Table)> {
        let guest = self.0.handle().guest()?;
        // SAFETY: each caller uses the table only while it holds the state.
        let table = table_of(unsafe { self.0.handle().raw(&guest)? });
        Ok((guest, table))
    }

    /// `table[key]`.
    #[inline]
    pub fn get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.0.get(Via(key)).map(Via::get)
    }

    /// `table[key] = value`.
    #[inline]
    pub fn set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.0.set(Via(key), Via(value))
    }

    /// Whether `table[key]` is not `nil`.
    #[inline]
    pub fn contains_key(&self, key: impl IntoLua) -> Result<bool> {
        self.0.contains_key(Via(key))
    }

    /// `#table`.
    #[inline]
    pub fn len(&self) -> Result<i64> {
        let (guest, table) = self.open()?;
        let raw_length = || (table.metamethod(Event::Length).is_nil()).then(|| table.length());
        // SAFETY: it only reads.
        match unsafe { guest.access(raw_length) } {
            Some(length) => Ok(length),
            None => Lua(guest).run(self, |table| length(table[0])),
        }
    }

    /// Whether it has no entries at all.
    pub fn is_empty(&self) -> Result<bool> {
        self.0.is_empty()
    }

    /// `table[#table + 1] = value`.
    #[inline]
    pub fn push(&self, value: impl IntoLua) -> Result<()> {
        self.set(self.len()?.wrapping_add(1), value)
    }

    /// `rawget(table, key)`.
    #[inline]
    pub fn raw_get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.0.raw_get(Via(key)).map(Via::get)
    }

    /// `rawset(table, key, value)`.
    #[inline]
    pub fn raw_set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.0.raw_set(Via(key), Via(value))
    }

    /// `rawlen(table)`.
    #[inline]
    pub fn raw_len(&self) -> Result<i64> {
        self.0.raw_len()
    }

    /// `rawset(table, rawlen(table) + 1, value)`.
    #[inline]
    pub fn raw_push(&self, value: impl IntoLua) -> Result<()> {
        self.0.raw_push(Via(value))
    }

    /// Its metatable, whatever `__metatable` says.
    pub fn metatable(&self) -> Result<Option<Table>> {
        let (guest, table) = self.open()?;
        // SAFETY: it only reads and allocates.
        unsafe { guest.produce(|| Ok(Raw::from(table.metatable()))) }.map(Via::get)
    }

    /// Replaces its metatable, whatever `__metatable` says.
    pub fn set_metatable(&self, metatable: Option<Table>) -> Result<()> {
        let (guest, table) = self.open()?;
        // SAFETY: it only writes and allocates, and the handle keeps the metatable alive.
        unsafe {
            let raw = metatable.as_ref().map(|it| it.0.handle().raw(&guest));
            let raw = raw.transpose()?.map(table_of);
            guest.change(|| {
                table.set_metatable(raw);
                Ok(())
            })
        }
    }

    /// `table:name(arguments)`.
    #[inline]
    pub fn call_method<R: FromLuaMulti>(
        &self,
        name: &str,
        arguments: impl IntoLuaMulti,
    ) -> Result<R> {
        self.get::<Function>(name)?.call((self, arguments))
    }

    /// Its keys and values, in the order of `next`.
    pub fn pairs<K: FromLua, V: FromLua>(
        &self,
    ) -> impl Iterator<Item = Result<(K, V)>> + use<K, V> {
        (self.0.entries()).map(|entry| entry.map(|(Via(key), Via(value))| (key, value)))
    }

    /// Calls `visit` with each of its [pairs](Table::pairs), until that fails.
    pub fn for_each<K: FromLua, V: FromLua>(
        &self,
        mut visit: impl FnMut(K, V) -> Result<()>,
    ) -> Result<()> {
        self.0.for_each(|Via(key), Via(value)| visit(key, value))
    }

    /// Its values from key 1 up to the first `nil`, without metamethods.
    pub fn sequence_values<V: FromLua>(&self) -> impl Iterator<Item = Result<V>> + use<V> {
        self.0.elements().map(|element| element.map(Via::get))
    }
}
