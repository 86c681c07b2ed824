//! Where a value is when generated code stops.

use crate::kind::Kind;

/// Somewhere that a [`StoppedFrame`](crate::StoppedFrame) holds a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A general-purpose register, by a number that the back end chooses.
    Register(u8),
    /// A floating-point register, likewise.
    FloatRegister(u8),
    /// The stack slot so many bytes from the frame base.
    Slot(i32),
    /// The frame base itself.
    Base,
    /// Nowhere: the word is zero.
    Zero,
}

/// A value: the word in `place`, read as `kind` says, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Location {
    pub place: Place,
    pub kind: Kind,
    pub addend: i32,
}
