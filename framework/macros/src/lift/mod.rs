//! `#[lift]` and `#[boundary]`.
//!
//! Each function gains three hidden companions, which rustc resolves alike because they share its
//! receiver and its container:
//!
//! - The *forwarder* is its native code, which a method call in lifted code goes to.
//! - The *probe* calls the forwarder, and its result's type names the target. A twin's shadow calls
//!   it, and so does native code that calls by a path.
//! - The *target* describes the function to the builder. It is `#[inline(never)]`, or else rustc would
//!   copy it into each codegen unit, and each copy would get a method, plans and graphs of its own.
//!
//! An unmarked function has none of them, so calling one is a compile error.

mod entry;
mod function;
mod items;
mod library;
mod mode;
mod native;
mod normalize;
mod stand_ins;
mod syntax;
mod traits;
mod twin;

use mode::Mode;
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Error, Item, Result};

pub fn expand(is_boundary: bool, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = syn::parse2(item).and_then(|item| match Mode::parse(is_boundary, arguments)? {
        Mode::Library(name) => library::expand(&name, item),
        mode => expand_item(&mode, item),
    });
    expanded.unwrap_or_else(Error::into_compile_error)
}

fn expand_item(mode: &Mode, item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(function) => items::free_function(mode, function),
        Item::Impl(block) if block.trait_.is_some() => traits::implementation(mode, block),
        Item::Impl(block) => items::inherent(mode, block),
        Item::Trait(definition) => traits::definition(mode, definition),
        other => refuse(
            other,
            "this attribute goes on a function, an `impl` or a trait",
        ),
    }
}

fn refuse<T>(at: impl ToTokens, message: &str) -> Result<T> {
    Err(Error::new_spanned(at, message))
}
