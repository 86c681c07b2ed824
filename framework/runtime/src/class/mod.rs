//! Classes with single inheritance and a fixed set of members, whose instances gain fields freely.
//!
//! An instance's shape implies the *declaration* of its class, and those of the classes above it. So
//! one comparison finds a field or a method, even where a function declares the class anew at each
//! call. Classes with the same fields share their layout, and so their cache entries.
//!
//! | A node that | Has |
//! |---|---|
//! | Declares a class | A [`Declaration`], from [`Classes::declare`] |
//! | Makes an instance | A [`Construct`] |
//! | Reads a field or a method | A [`ReadMember`] |
//! | Writes a field | A [`WriteField`] |
//! | Reads a method of a given class, as `super` does | No state: it calls [`member_of`] |
//!
//! The language implements [`ObjectModel`](perigord::shape::ObjectModel), whose `Class` is what it
//! wants to know of a declaration, such as its name.

mod access;
mod declaration;
mod template;

pub use access::{Construct, Property, ReadMember, WriteField, member_of};
pub use declaration::Declaration;
pub use template::{Class, Classes, Instance, Members, Template};
