//! `#[specialize]`: turns a `match` into a self-specialising dispatch.
//!
//! Invariant: the generated method gives what the `match` would, whichever cases are active. An
//! active case steps aside for any earlier, inactive one that also matches, unless that one is
//! cached or has been replaced; those are optimisations of a later case.

mod expand;
mod overlap;
mod parse;

use proc_macro2::TokenStream;
use syn::Error;

/// Expands the attribute.
pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    match parse::parse(arguments, item) {
        Ok(dispatch) => expand::expand(&dispatch),
        Err(error) => Error::into_compile_error(error),
    }
}
