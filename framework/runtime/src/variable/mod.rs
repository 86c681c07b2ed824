//! Local, captured and global variables.
//!
//! | Step | Type | Job |
//! |---|---|---|
//! | Parsing or resolving | [`Scopes`] | Turns each name into a [`Reference`], and gives each function a [`Layout`] |
//! | Building nodes | [`Variables`] | Turns each `Reference` into a [`Variable`] |
//! | Running | [`Variable`] | Declares, reads and assigns, wherever the variable lives |
//! | | [`Globals`] | Gives the [`Global`] for a name, which may be defined later |
//!
//! | A local that is | Lives in |
//! |---|---|
//! | Not captured | Its slot |
//! | Captured, and never assigned | Its slot, and a copy in each closure |
//! | Captured, and assigned or captured by its own initialiser | A cell, `Gc<Stable<V>>`, which its slot and the closures share |
//!
//! Each run of a declaration makes a new variable, so the closures that a loop makes do not share the
//! locals of its body. A call passes the closure that it calls as argument 0.

mod access;
mod declaration;
mod frames;
mod global;
mod layout;
mod scopes;

pub use access::{CellVariable, CopiedVariable, HasCaptures, Variable, Variables};
pub use declaration::Declaration;
pub use frames::{clear_slots, declare_parameters};
pub use global::{Global, Globals};
pub use layout::{Layout, Local, LocalId, Reference};
pub use scopes::{Binding, Block, Scopes};
