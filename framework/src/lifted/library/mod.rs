//! Twins for the methods of `std` and of the heap that lifted code may call.
//!
//! Each lifted function imports these traits. The native half calls the real method; the body here
//! models it for the builder, and the tests hold each model to the real thing.

mod cells;
mod floats;
mod heap;
pub(crate) mod instructions;
mod integer_types;
mod integers;
mod options;
pub(super) mod pointers;
mod slices;
mod text;
pub(super) mod values;

pub use super::iteration::{Iterate as _, StepTwins as _};
pub use cells::{
    CellTwins as _, GuestValueTwins as _, StableTwins as _, StateTwins as _, VarTwins as _,
};
pub use floats::FloatTwins as _;
pub use heap::{
    GcTwins as _, NewGcTwins as _, NewTailedTwins as _, SizedGcTwins as _, TailedTwins as _,
};
pub use integers::{IntegerTwins as _, SignedTwins as _, UnsignedTwins as _};
pub use options::{
    AnyOptionTwins as _, BoolTwins as _, BorrowedOptionTwins as _, NestedOptionTwins as _,
    NestedResultTwins as _, OptionOfPairTwins as _, OptionOfResultTwins as _, OptionTwins as _,
    ResultOfOptionTwins as _, ResultTwins as _,
};
pub use pointers::{ConstPointerTwins as _, MutPointerTwins as _, PointerTwins as _};
pub use slices::{
    ByteSliceTwins as _, ComparedSliceTwins as _, SliceTwins as _, StrTwins as _, StringTwins as _,
    VecTwins as _,
};
pub use text::{AsciiTwins as _, CharTwins as _};
pub use values::{
    CheckedConversionTwins as _, CloneTwins as _, ConversionTwins as _, DefaultTwins as _,
    EqualityTwins as _, OrderedTwins as _, OrderingTwins as _, PartlyOrderedTwins as _,
};
