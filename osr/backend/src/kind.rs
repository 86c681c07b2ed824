//! Kinds: what the back end knows of each value.

use std::fmt;

/// How much of a register a value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    /// The upper 32 bits are zero, so 32-bit instructions serve.
    Half,
    /// All 64 bits.
    Full,
}

/// Which registers hold a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The general-purpose registers.
    Integer,
    /// The floating-point registers.
    Float,
}

/// What a value means to the collector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// A number.
    Plain,
    /// The address of a collector cell, or null.
    Reference,
    /// Either of those, or any other address.
    Unknown,
}

/// The width, register class and contents of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Kind {
    pub size: Size,
    pub class: Class,
    pub contents: Contents,
}

impl Kind {
    /// An integer in `0..=u32::MAX`.
    pub const HALF: Kind = Kind::new(Size::Half, Class::Integer, Contents::Plain);
    /// Any integer.
    pub const INTEGER: Kind = Kind::new(Size::Full, Class::Integer, Contents::Plain);
    /// A double.
    pub const FLOAT: Kind = Kind::new(Size::Full, Class::Float, Contents::Plain);
    /// A heap reference.
    pub const REFERENCE: Kind = Kind::new(Size::Full, Class::Integer, Contents::Reference);
    /// A word of unknown meaning.
    pub const UNKNOWN: Kind = Kind::new(Size::Full, Class::Integer, Contents::Unknown);

    const fn new(size: Size, class: Class, contents: Contents) -> Kind {
        Kind {
            size,
            class,
            contents,
        }
    }

    /// The narrowest kind that covers both, or `None` if their registers differ.
    pub fn merge(self, other: Kind) -> Option<Kind> {
        let contents = if self.contents == other.contents {
            self.contents
        } else {
            Contents::Unknown
        };
        let size = if contents == Contents::Plain {
            self.size.max(other.size)
        } else {
            Size::Full
        };
        (self.class == other.class).then_some(Kind::new(size, self.class, contents))
    }

    /// Whether every value of `other` is one of this kind.
    pub fn covers(self, other: Kind) -> bool {
        self.merge(other) == Some(self)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match (self.class, self.contents, self.size) {
            (Class::Float, ..) => "f64",
            (_, Contents::Reference, _) => "ref",
            (_, Contents::Unknown, _) => "word",
            (_, Contents::Plain, Size::Half) => "u32",
            (_, Contents::Plain, Size::Full) => "i64",
        })
    }
}
