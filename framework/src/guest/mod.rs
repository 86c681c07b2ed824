//! What a guest language is made of: its values, its source text, its errors, and the traits through
//! which it describes itself.

pub(crate) mod error;
pub(crate) mod language;
pub(crate) mod launch;
pub(crate) mod source;
pub(crate) mod value;
