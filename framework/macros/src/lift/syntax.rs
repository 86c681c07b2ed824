//! What both halves must decide alike from syntax alone: hidden names, constants and primitives.
//!
//! Invariant: where Rust's naming conventions are relied on, a wrong guess is a compile error.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident};
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, ExprPath, Ident, Lifetime, Path, PathArguments, Type, UnOp};

const PRIMITIVES: [&str; 14] = [
    "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f64", "bool", "char",
    "str",
];

/// The name is also the error message for a callee that lacks it.
pub fn forwarder(name: &Ident) -> Ident {
    format_ident!("{}__lift_or_boundary", name, span = name.span())
}

/// So is this one.
pub fn probe(name: &Ident) -> Ident {
    format_ident!(
        "{}__needs_lift_or_boundary",
        name,
        span = generated(name.span())
    )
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

/// The path of a function's companion: `Type::renamed`, or `function::of_free`.
pub fn companion(function: &ExprPath, rename: fn(&Ident) -> Ident, of_free: &str) -> ExprPath {
    let mut path = function.clone();
    let is_free = function.qself.is_none() && !is_associated(&function.path);
    let last = path.path.segments.last_mut().expect("a path has a segment");
    if is_free {
        let arguments = std::mem::replace(&mut last.arguments, PathArguments::None);
        let ident = Ident::new(of_free, last.ident.span());
        path.path
            .segments
            .push(syn::PathSegment { ident, arguments });
    } else {
        last.ident = rename(&last.ident);
    }
    path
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

/// What [`Primitive::Elements`] stands for: a method, so that rustc looks through pointers for it.
pub fn elements_call(call: &syn::ExprCall, receiver: &impl ToTokens) -> TokenStream {
    quote::quote_spanned!(start(&call.func)=> (#receiver).elements_to_iterate())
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
