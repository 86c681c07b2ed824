//! Direct emission, for the first tier: a compiler that makes one pass and keeps its own registers.
//!
//! The work is divided. The first tier knows where each value is and which registers are free, and
//! offers that as an [`Allocator`]. The back end's [`Assembler`] knows the instructions, and asks the
//! allocator for operands in the form that each needs.

mod allocator;
mod assembler;
mod fragments;
mod operands;

pub use allocator::Allocator;
pub use assembler::{Assembler, Convention, Prologue};
pub use fragments::{Fragment, Fragments, JumpBytes, Layout, Mark, Piece};
pub use operands::{
    Address, Base, Computed, Condition, Input, Register, Registers, Relation, Source,
};
