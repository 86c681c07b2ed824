//! Reading and writing a field whose name is a short string in the program.
//!
//! The caches are the framework's. What is Lua's own is that `nil` counts as absent, what `__index`
//! and `__newindex` then do, and which tables keep their fields in boxes.

mod read;
mod write;

pub use read::{FieldReader, GetField};
pub use write::FieldWriter;

use crate::table::{Table, Tables};
use crate::value::{Str, Value};
use perigord::Trace;
use perigord::shape::{self, Openness};

type Route = shape::Route<Tables>;
type Routes = shape::Routes<Tables>;

/// The most routes to boxes that a cache holds before it goes by shapes.
const MAX_OWNERS: usize = 3;

/// Which field a node is for.
#[derive(Clone, Copy, Trace)]
pub struct Field {
    /// A short string, but for the name of a method.
    pub name: Str,
    /// The code of the node's site.
    pub site: u64,
    /// Whether the program reaches the object by a fixed name, as it does a module.
    pub is_static: bool,
}

impl From<Field> for u64 {
    fn from(field: Field) -> u64 {
        field.site
    }
}

impl Field {
    /// The route that `routes` should have for `table`: to a box if it seems to be a module or a
    /// class, and otherwise by its shape.
    fn plan(&self, routes: &Routes, table: Table) -> Route {
        if !routes.was_full() {
            table.learn_metatable();
        }
        let is_namespace = || {
            self.is_static && (table.is_plain() || !table.is_unhashed())
                || matches!(table.get_name(self.name), Value::Function(_))
        };
        let wants_box =
            table.shape().openness() == Openness::Bound || table.0.is_singular() && is_namespace();
        let owners = routes
            .to_vec()
            .into_iter()
            .filter_map(|route| route.owner());
        let has_room = owners.filter(|owner| *owner != table.0).count() < MAX_OWNERS;
        if wants_box && has_room && !table.is_weak() {
            Route::to_cell(table.0, self.name.text(), table.box_of(self.name))
        } else {
            Route::new(table.shape(), self.name.text())
        }
    }
}
