//! The inline cache of `setmetatable`.

use crate::runtime::Event;
use crate::table::{Shape, Table, Vintage};
use crate::value::Value;
use perigord::{CacheEntry, CacheState, Gc, State, Trace, boundary, deoptimize, lift};
use std::cell::Cell;

/// The most changes that a site remembers at once.
const MAX_CHANGES: usize = 4;

/// How many misses a site answers by learning.
const MAX_MISSES: u8 = 12;

#[derive(Trace)]
struct Change {
    from: Gc<Shape>,
    argument: Table,
    to: Gc<Shape>,
    vintage: Vintage,
    older: Option<Gc<Change>>,
}

impl CacheEntry for Change {
    fn is_part(cell: Gc<()>) -> bool {
        Gc::downcast::<Change>(cell).is_some()
    }
}

/// The shapes that one site has given to tables along with a metatable.
#[derive(Default, Trace)]
pub struct ShapeChanges {
    newest: CacheState<Change>,
    is_generic: State<bool>,
    misses: Cell<u8>,
}

#[lift]
impl ShapeChanges {
    /// Gives `table` the metatable `argument`, or with `is_implied` the metatable
    /// `{__index = argument}`. Returns false if the builtin must do that, or refuse.
    #[inline(always)]
    pub fn apply(&self, table: Table, argument: Table, is_implied: bool) -> bool {
        let mut next = self.newest.get();
        #[explode]
        while let Some(change) = next {
            if table.shape() == change.from
                && argument.is(change.argument)
                && change.from.lacks(Event::Metatable)
                && change.to.lacks(Event::Gc)
                && change.to.lacks(Event::Mode)
            {
                table.reshape(change.to);
                return true;
            }
            next = change.older;
        }
        if self.is_generic.get() {
            return set_metatable(table, argument, is_implied);
        }
        deoptimize();
        self.learn(table, argument, is_implied)
    }

    #[cold]
    #[inline(never)]
    #[boundary(writes)]
    fn learn(&self, table: Table, argument: Table, is_implied: bool) -> bool {
        let (from, misses) = (table.shape(), self.misses.get() + 1);
        self.misses.set(misses);
        if (is_implied || misses > 1) && !argument.is_weak() {
            _ = if is_implied {
                argument.as_index()
            } else {
                argument.as_metatable()
            };
        }
        let is_done = set_metatable(table, argument, is_implied);
        let older = self.newest.get().filter(|it| !it.vintage.is_outdated());
        let is_full = std::iter::successors(older, |it| it.older).count() == MAX_CHANGES;
        let to = table.shape();
        if misses == MAX_MISSES || is_full {
            self.is_generic.set(true);
        } else if is_done && misses > 1 && from.is_ordinary() && to.is_ordinary() {
            let change = Change {
                from,
                argument,
                to,
                vintage: table.vintage(),
                older,
            };
            self.newest.set(Some(Gc::new(change)));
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
