//! `#[specialize]`: turns a `match` into a self-specialising dispatch.
//!
//! Invariant: the generated method gives what the `match` would, whichever cases are active. An
//! active case steps aside for any earlier, inactive one that also matches. The exceptions are those
//! that the author declares: the earlier case is an optimisation, because it is cached or has been
//! replaced, or the later one is `independent`.

mod cached;
mod dispatch;
mod overlap;
mod parse;
mod precedence;
mod state;
mod tokens;

use proc_macro2::TokenStream;
use quote::quote;
use syn::Error;

/// Expands the attribute.
pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let dispatch = match parse::parse(arguments, item) {
        Ok(dispatch) => dispatch,
        Err(error) => return Error::into_compile_error(error),
    };
    let types = dispatch.state_types();
    let mut block = dispatch.block.clone();
    for method in dispatch.methods() {
        block.items.push(syn::parse_quote!(#method));
    }
    quote! {
        #types
        #[::perigord::lift]
        #block
    }
}
