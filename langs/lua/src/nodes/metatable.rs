//! `setmetatable` at one site.

use crate::state::Event;
use crate::table::{MetaKind, Shape, Table, Tables};
use crate::value::Value;
use perigord::shape::ChangeClass;
use perigord::{Trace, boundary, deoptimize, lift};

/// The shapes that one site has given to tables along with a metatable.
#[derive(Default, Trace)]
pub struct ShapeChanges(ChangeClass<Tables>);

#[lift]
impl ShapeChanges {
    /// Gives `table` the metatable `argument`, or with `is_implied` the metatable
    /// `{__index = argument}`. Returns false if the builtin must do that, or refuse.
    #[inline(always)]
    pub fn apply(&self, table: Table, argument: Table, is_implied: bool) -> bool {
        let is_repeated = self.0.repeat(&*table.0, |from, to| {
            matches!(to.table, Some(known) if argument.is(known))
                && (to.kind == MetaKind::Implied) == is_implied
                && from.lacks(Event::Metatable)
                && to.lacks(Event::Gc)
                && to.lacks(Event::Mode)
        });
        if is_repeated {
            return true;
        } else if self.0.is_generic() {
            return set_metatable(table, argument, is_implied);
        }
        deoptimize();
        self.learn(table, argument, is_implied)
    }

    #[cold]
    #[inline(never)]
    #[boundary(writes)]
    fn learn(&self, table: Table, argument: Table, is_implied: bool) -> bool {
        let (from, learns) = (table.shape(), self.0.count_miss());
        if is_implied && !argument.is_weak() {
            argument.as_index();
        } else if learns && !argument.is_weak() {
            argument.as_metatable();
        }
        let is_done = set_metatable(table, argument, is_implied);
        // Other tables have more to change than their shape.
        let is_ordinary =
            |shape: &Shape| !shape.is_dictionary() && shape.class().kind != MetaKind::Unknown;
        if learns && is_done && is_ordinary(&from) && is_ordinary(&table.shape()) {
            self.0.add(from, &table.0);
        }
        is_done
    }
}

#[boundary(writes)]
fn set_metatable(table: Table, argument: Table, is_implied: bool) -> bool {
    if !table.metamethod(Event::Metatable).is_nil() {
        return false;
    }
    match is_implied {
        true if argument.is_worth_knowing() => table.set_implied_metatable(argument),
        true => table.set_metatable(Some(Table::with_index(Value::Table(argument)))),
        false => table.set_metatable(Some(argument)),
    }
    true
}
