//! The Rust types of collector cells, by name.
#![allow(unsafe_code)]

use perigord::heap::{Gc, HeapState};
use perigord::hook::Unit;

fn type_at(cell: usize) -> Option<&'static str> {
    // SAFETY: the cell is allocated, and nothing is read of it but its header.
    let name = || Gc::type_name(unsafe { Gc::<()>::from_raw(cell as *const ()) });
    HeapState::current().is_object(cell).then(name)
}

/// The type of the collector cell that `address` lies in.
pub(crate) fn type_holding(address: usize) -> Option<String> {
    type_at(HeapState::current().cell_containing(address)?).map(short_type_name)
}

/// A type's name without the paths in it.
pub(crate) fn short_type_name(name: &str) -> String {
    let pieces = name.split_inclusive(['<', '>', ',', ' ', '(', '[', '&']);
    let names = pieces.filter_map(|piece| piece.rsplit("::").next());
    names.collect::<String>().replace("Tailed<(), ", "Array<")
}

/// The function at `address`, which may be any word, if it has the type of the function `model`.
pub(crate) fn function_like<'a>(model: &Unit, address: usize) -> Option<&'a Unit> {
    let is_function = type_at(address)? == type_at(std::ptr::from_ref(model).addr())?;
    // SAFETY: a function's cell starts with its unit, and lives until the next collection.
    is_function.then(|| unsafe { &*(address as *const Unit) })
}
