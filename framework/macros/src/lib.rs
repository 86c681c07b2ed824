//! The attribute and derive macros of Perigord.

mod derive_lift;
mod lift;
mod trace;

/// Derives `Trace`. A field marked `#[trace(skip)]` is left out, and must hold no `Gc`.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    trace::derive(input.into()).into()
}

/// Compiles a function, `impl` or trait both to native code and to IR for the partial evaluator.
#[proc_macro_attribute]
pub fn lift(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    lift::expand(false, arguments.into(), item.into()).into()
}

/// Lets lifted code call a function that holds any Rust.
#[proc_macro_attribute]
pub fn boundary(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    lift::expand(true, arguments.into(), item.into()).into()
}

/// Lets lifted code hold, build and match a struct or an enum.
#[proc_macro_derive(Lift)]
pub fn derive_lift(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    derive_lift::derive(input.into()).into()
}
