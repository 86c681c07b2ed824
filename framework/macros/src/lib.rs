//! The attribute and derive macros of Perigord.
