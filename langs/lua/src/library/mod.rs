//! The standard library.

pub mod base;
pub mod coroutine;
pub mod debug;

use crate::table::Table;
use crate::value::{Function, Native};

/// Puts builtins in `table`.
pub fn register(table: Table, functions: &[(&str, Native)]) {
    for &(name, run) in functions {
        table.set_field(name, Function::native(run));
    }
}

/// A new table of builtins.
fn table_of(functions: &[(&str, Native)]) -> Table {
    let table = Table::new();
    register(table, functions);
    table
}
