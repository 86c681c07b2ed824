//! The attribute and derive macros of Perigord.

mod derive_lift;
mod derived_equality;
mod lift;
mod node;
mod specialize;
mod trace;

/// Derives `Trace`. A field marked `#[trace(skip)]` is left out, and must hold no `Gc`.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    trace::derive(input.into()).into()
}

/// Compiles a function, `impl` or trait both to native code and to IR for the partial evaluator.
///
/// The bodies must be in a subset of Rust: `Copy` values and shared references, no `&mut`, and
/// calls only of lifted and `#[boundary]` functions and of the usual methods of numbers, options,
/// slices and iterators. `+`, `-` and `*` wrap. `#[explode]` on a loop unrolls it for as long
/// as its test is constant. Every `impl` of a lifted trait needs the attribute too.
///
/// The manual's page on lifting lists the whole subset.
#[proc_macro_attribute]
pub fn lift(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    lift::expand(false, arguments.into(), item.into()).into()
}

/// Lets lifted code call a function that holds any Rust.
///
/// Compiled code makes a native call, and assumes no more effects than the argument declares.
/// In a debug build, a call from lifted code panics if the function does more.
///
/// | Argument | The function may |
/// |---|---|
/// | None | Do anything: run guest code, poll, collect or walk the stack |
/// | `unsafe(unscanned)` | The same, but its locals keep nothing alive: see `perigord::stack::unscanned` |
/// | `writes` | Write cells and allocate |
/// | `allocates` | Read anything and allocate |
/// | `pure` | Read only its arguments and immutable memory. It folds on constants, and vanishes if unused |
#[proc_macro_attribute]
pub fn boundary(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    lift::expand(true, arguments.into(), item.into()).into()
}

/// Lets lifted code hold, build and match a struct or an enum. It must have no destructor, and an
/// enum with fields needs a primitive `repr`.
#[proc_macro_derive(Lift)]
pub fn derive_lift(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    derive_lift::derive(input.into()).into()
}

/// Derives `Node` and `Children`, from fields marked `#[child]` and `#[state]`.
#[proc_macro_derive(Node, attributes(child, state, site, perigord_call_node))]
pub fn derive_node(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = syn::parse(input).and_then(|input| node::derive_node(&input));
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Gives a node a constructor `new`, which takes its fields in order, but for those marked `#[state]`.
/// Those start as their default.
#[proc_macro_derive(New, attributes(child, state, site))]
pub fn derive_new(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = syn::parse(input).and_then(|input| node::derive_new(&input));
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Derives `Children`, for a type that holds nodes without being one.
#[proc_macro_derive(Children, attributes(child, state, site))]
pub fn derive_children(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = syn::parse(input).and_then(|input| node::derive_children(&input));
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Lifts an `impl`, and makes the `match` in one of its methods specialise itself: compiled code
/// holds only the arms that have been needed.
///
/// The argument names the type to generate for the state, which the node holds in a `#[state]` field
/// called `cases`. `#[specialize(pub AddCases in other)]` chooses a visibility and another field.
/// A second case makes the function a candidate for splitting, unless `no_splitting` follows a comma.
///
/// | On an arm | Meaning |
/// |---|---|
/// | `#[case(name)]` | A case. A last arm without it is called `fallback`. |
/// | `inline` | It stays in the method, and the cases without this go to a method of their own. |
/// | `always` | It is active from the start, and costs no test of the state. |
/// | `independent` | Its body is right whenever it matches, so earlier inactive cases are not tried. |
/// | `replaces(a, b)` | Once active, it turns these earlier cases off for good. |
/// | `cache(name: Type = value)` | Computed once for each entry; a constant in the guard and the body. |
/// | `assume(assumption)` | The entry lasts as long as this `Assumption`. |
/// | `limit = 3` | How many entries the case may have, before operands pass to later arms. |
/// | `shared` | Past the limit, entries go in a hash table, by the operands that the guard compares with `==`. |
///
/// A guard may run more than once, so it must have no effect when it fails. In a method with a cached
/// case it must have none at all.
#[proc_macro_attribute]
pub fn specialize(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    specialize::expand(arguments.into(), item.into()).into()
}
