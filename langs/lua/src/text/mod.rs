//! Algorithms over byte strings that need no runtime. All assume the "C" locale.

pub mod format;
pub mod number;
pub mod pack;
pub mod pattern;
pub mod utf8;

pub use perigord_runtime::number as float;

/// Whether `byte` is white space to Lua. Unlike `u8::is_ascii_whitespace`, a vertical tab is.
pub const fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
