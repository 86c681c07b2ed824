//! Twins for the methods of `std` and of the heap that lifted code may call.
//!
//! Each lifted function imports these traits. The native half calls the real method; the body here
//! models it for the builder, and the tests hold each model to the real thing.

mod cells;
mod heap;
pub(crate) mod instructions;
mod numbers;
mod options;
mod slices;

pub use cells::{
    CellTwins as _, GuestValueTwins as _, StableTwins as _, StateTwins as _, VarTwins as _,
};
pub use heap::{
    GcTwins as _, NewGcTwins as _, NewTailedTwins as _, SizedGcTwins as _, TailedTwins as _,
};
pub use numbers::{BoolTwins as _, FloatTwins as _, IntegerTwins as _, SignedTwins as _};
pub use options::{
    AnyOptionTwins as _, BorrowedOptionTwins as _, OptionTwins as _, ResultTwins as _,
};
pub use slices::{ConstPointerTwins as _, Iterate as _, MutPointerTwins as _, SliceTwins as _};
