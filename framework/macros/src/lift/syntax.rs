//! What both halves must decide alike from syntax alone: hidden names, constants and primitives.
//!
//! Invariant: where Rust's naming conventions are relied on, a wrong guess is a compile error.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident};
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, ExprPath, Ident, Lifetime, Path, Type, UnOp};

const PRIMITIVES: [&str; 14] = [
    "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f64", "bool", "char",
    "str",
];

/// rustc quotes these two names in some of its notes, so they are plain words.
pub fn forwarder(name: &Ident) -> Ident {
    format_ident!("{}_from_lifted_code", name, span = generated(name.span()))
}

pub fn probe(name: &Ident) -> Ident {
    format_ident!("{}_in_lifted_code", name, span = generated(name.span()))
}

pub fn target(name: &Ident) -> Ident {
    format_ident!("{}__target", name, span = generated(name.span()))
}

/// A span that errors report at `span`, but that lints know to be generated.
pub fn generated(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// Where an error about `node` is reported. Unlike its whole span, this costs little to find.
pub fn start(node: &impl ToTokens) -> Span {
    let first = node.to_token_stream().into_iter().next();
    generated(first.map_or_else(Span::call_site, |token| token.span()))
}

pub fn line(span: Span) -> u32 {
    span.unwrap().line() as u32
}

pub fn is_capitalized(name: &Ident) -> bool {
    name.to_string()
        .trim_start_matches('_')
        .starts_with(char::is_uppercase)
}

pub fn last_name(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

/// Whether the last segment belongs to a type or a trait, and not to a module.
pub fn is_associated(path: &Path) -> bool {
    let owner = path
        .segments
        .iter()
        .nth_back(1)
        .map(|segment| &segment.ident);
    owner.is_some_and(|owner| is_capitalized(owner) || PRIMITIVES.iter().any(|name| owner == name))
}

/// Whether a type is a number, a `bool` or a `char`.
pub fn is_scalar(of: &Type) -> bool {
    matches!(of, Type::Path(path) if PRIMITIVES.iter().any(|name| path.path.is_ident(name)))
}

/// Refuses the types of `std` that lifted code lacks by their names. rustc would report each use of one.
pub fn check_type_name(name: &str, at: impl ToTokens) -> syn::Result<()> {
    let advice = match name {
        "i128" | "u128" | "f32" => "use it only inside a `#[boundary]` function",
        "String" | "Vec" | "Box" | "Rc" | "Arc" | "HashMap" => "borrow it, or put it in a `Gc`",
        _ => return Ok(()),
    };
    super::refuse(
        at,
        &format!("lifted code cannot hold a value of type `{name}`: {advice}"),
    )
}

pub fn check_held_type(of: &Type) -> syn::Result<()> {
    match of {
        Type::Path(path) if path.qself.is_none() && path.path.segments.len() == 1 => {
            check_type_name(&last_name(&path.path).to_string(), of)
        }
        _ => Ok(()),
    }
}

pub fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expression,
    }
}

pub fn is_constructor(callee: &Expr) -> bool {
    matches!(bare(callee), Expr::Path(path) if is_capitalized(last_name(&path.path)))
}

/// Whether both halves use an expression as written, and rustc computes its value.
pub fn is_constant(expression: &Expr) -> bool {
    match bare(expression) {
        Expr::Lit(_) | Expr::Const(_) => true,
        Expr::Path(path) => is_capitalized(last_name(&path.path)),
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_constant(&unary.expr),
        Expr::Cast(cast) => is_constant(&cast.expr),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_constant),
        Expr::Array(array) => array.elems.iter().all(is_constant),
        Expr::Repeat(repeat) => is_constant(&repeat.expr),
        Expr::Call(call) => is_constructor(&call.func) && call.args.iter().all(is_constant),
        Expr::Struct(literal) => {
            literal.rest.is_none() && literal.fields.iter().all(|field| is_constant(&field.expr))
        }
        Expr::Macro(invocation) => invocation.mac.path.is_ident("build_time"),
        _ => false,
    }
}

pub fn is_explode(attribute: &Attribute) -> bool {
    attribute.path().is_ident("explode")
}

/// A function of `perigord::lifted::iteration`, with which loops are written. Each half treats these
/// as syntax: they need no companions, and cannot collect.
#[derive(Clone, Copy)]
pub enum Primitive {
    Elements,
    Sequence,
    Length,
    Item,
    Bound,
    Like,
}

impl Primitive {
    pub fn called_by(call: &syn::ExprCall) -> Option<Primitive> {
        let Expr::Path(ExprPath { path, .. }) = &*call.func else {
            return None;
        };
        if path.segments.len() != 4 || path.leading_colon.is_none() {
            return None;
        }
        let mut modules = path
            .segments
            .iter()
            .zip(["perigord", "lifted", "iteration"]);
        (modules.all(|(segment, name)| segment.ident == name)).then_some(())?;
        Some(match last_name(path).to_string().as_str() {
            "elements" => Primitive::Elements,
            "sequence" => Primitive::Sequence,
            "length" => Primitive::Length,
            "item" => Primitive::Item,
            "bound" => Primitive::Bound,
            "like" => Primitive::Like,
            _ => return None,
        })
    }
}

/// The call of [`Primitive::Elements`] or [`Primitive::Sequence`] as both halves write it. Every token
/// that an error may point at has one span, so that they report a wrong type alike.
pub fn source_call(
    primitive: Primitive,
    call: &syn::ExprCall,
    source: impl ToTokens,
) -> TokenStream {
    let (function, span) = (&call.func, start(&call.func));
    match primitive {
        // As a method, rustc looks through pointers for it.
        Primitive::Elements => quote::quote_spanned!(span=> (#source).iter_in_lifted_code()),
        _ => quote::quote_spanned!(span=> #function(::core::convert::identity(#source))),
    }
}

/// Leaves a type's named lifetimes to inference, for use where their implied bounds do not hold.
pub fn elided(mut of: Type) -> Type {
    struct Elide;
    impl VisitMut for Elide {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident != "static" {
                *lifetime = Lifetime::new("'_", lifetime.span());
            }
        }
    }
    Elide.visit_type_mut(&mut of);
    of
}

pub fn hidden() -> TokenStream {
    quote::quote!(#[doc(hidden)] #[allow(warnings, unused, non_snake_case, non_camel_case_types, clippy::all)])
}
