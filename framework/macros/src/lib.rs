//! The attribute and derive macros of Perigord.

mod trace;

/// Derives `Trace`. A field marked `#[trace(skip)]` is left out, and must hold no `Gc`.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    trace::derive(input.into()).into()
}
