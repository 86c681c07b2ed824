//! The Perigord command line as a library, for any language.
