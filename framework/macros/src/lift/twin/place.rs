//! Places, and borrows of them.

use super::{Generator, Piece};
use crate::derive_lift::member_name;
use crate::lift::refuse;
use crate::lift::syntax::{bare, is_associated, is_constant, start};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprField, ExprIndex, ExprReference, RangeLimits, Result, UnOp};

pub fn limit_name(limits: &RangeLimits) -> &'static str {
    match limits {
        RangeLimits::HalfOpen(_) => "exclusive",
        RangeLimits::Closed(_) => "inclusive",
    }
}

/// Walks from what `reference` points at, by up to `count` steps of one sort.
pub fn walk(span: Span, reference: &TokenStream, step: &str, count: usize) -> TokenStream {
    let steps = std::iter::repeat_n(Ident::new(step, span), count);
    quote_spanned!(span=> __shadow::walk(#reference) #(.#steps())*)
}

fn is_self(expression: &Expr) -> bool {
    matches!(bare(expression), Expr::Path(path) if path.path.is_ident("self"))
}

/// Whether a constant may be a `static`, whose address matters.
pub fn may_be_static(expression: &Expr) -> bool {
    let is_plain = |path: &syn::ExprPath| path.qself.is_none() && !is_associated(&path.path);
    is_constant(expression) && matches!(bare(expression), Expr::Path(path) if is_plain(path))
}

impl Generator {
    /// A place, or else a value in a temporary.
    pub(super) fn place(&mut self, expression: &Expr) -> Result<Piece> {
        match bare(expression) {
            Expr::Path(path) if !is_constant(expression) => {
                match path
                    .path
                    .get_ident()
                    .and_then(|name| Some((name, self.local(name)?)))
                {
                    Some((name, local)) if !local.is_closure => Ok(Self::mention(name, &local)),
                    Some(_) => refuse(
                        path,
                        "a closure can only be called, or passed to a lifted function",
                    ),
                    None => refuse(
                        path,
                        "this is no local or constant; for a function, write a closure that calls it",
                    ),
                }
            }
            Expr::Field(field) => self.field(field),
            Expr::Index(index) => self.index(index),
            Expr::Unary(unary) if let UnOp::Deref(star) = unary.op => {
                let Piece { shadow, script } = self.place(&unary.expr)?;
                let (slot, fact) = self.slot(star.span, "step", 1, TokenStream::new());
                let shadow =
                    quote_spanned!(slot.span()=> (*__shadow::dereference(#slot, &#shadow)));
                Ok(Piece::new(
                    shadow,
                    format!("( dereference {fact} {script} )"),
                ))
            }
            other => self.value(other),
        }
    }

    /// As `place`, but a constant lies in memory that lasts, as it does once rustc has promoted it.
    pub(super) fn lasting_place(&mut self, expression: &Expr) -> Result<Piece> {
        if !is_constant(expression) {
            return self.place(expression);
        }
        let (slot, fact) = match may_be_static(expression) {
            true => self.slot(start(expression), "address", 1, quote!(&#expression)),
            false => self.slot(
                start(expression),
                "promoted",
                1,
                expression.to_token_stream(),
            ),
        };
        let shadow = quote!((*__shadow::tie(#slot, &#expression)));
        Ok(Piece::new(
            shadow,
            format!("( pointee ( constant {fact} ) )"),
        ))
    }

    /// What an assignment may change: a local, or a field of one.
    pub(super) fn variable(&mut self, expression: &Expr) -> Result<Piece> {
        match bare(expression) {
            Expr::Path(_) if !is_constant(expression) => self.place(expression),
            Expr::Field(field) => {
                let (Piece { shadow, script }, member) =
                    (self.variable(&field.base)?, &field.member);
                let script = format!("( field _ {} {script} )", member_name(member));
                Ok(Piece::new(quote!(#shadow.#member), script))
            }
            other => refuse(
                other,
                "lifted code assigns only to one local, or a field of it: use `let`, or a cell's `set`",
            ),
        }
    }

    fn field(&mut self, field: &ExprField) -> Result<Piece> {
        let (member, name) = (&field.member, member_name(&field.member));
        let Piece { shadow, script } = self.lasting_place(&field.base)?;
        let span = start(member);
        if is_self(&field.base) {
            let fact = self.fact(
                1,
                quote_spanned!(span=> __facts.size(::core::mem::offset_of!(Self, #member))),
            );
            let owner = if self.self_is_reference {
                format!("( pointee {script} )")
            } else {
                script
            };
            return Ok(Piece::new(
                quote!(#shadow.#member),
                format!("( field {fact} {name} {owner} )"),
            ));
        }
        let (slot, fact) = self.slot(span, "field", 2, TokenStream::new());
        let owner = walk(span, &quote!(&#shadow), "past_pointer", 3);
        let projection = quote!(|__owner| unsafe { &raw const ((*__owner).0).#member });
        let shadow = quote_spanned!(span=> (*__shadow::field(#slot, #owner.owner(), #projection)));
        Ok(Piece::new(
            shadow,
            format!("( field {} {name} ( follow {fact} {script} ) )", fact + 1),
        ))
    }

    /// The slice that a place leads to, as a reference, and the fact that describes the way there.
    pub(super) fn elements(&mut self, span: Span, reference: &TokenStream) -> (TokenStream, usize) {
        let (slot, fact) = self.slot(span, "elements", 2, TokenStream::new());
        let walk = walk(slot.span(), reference, "past_any", 4);
        (
            quote_spanned!(slot.span()=> __shadow::elements(#slot, #walk)),
            fact,
        )
    }

    fn index(&mut self, index: &ExprIndex) -> Result<Piece> {
        let Piece { shadow, script } = self.lasting_place(&index.expr)?;
        let (elements, fact) = self.elements(index.bracket_token.span.open(), &quote!(&#shadow));
        let Expr::Range(range) = bare(&index.index) else {
            let Piece {
                shadow: position,
                script: position_script,
            } = self.value(&index.index)?;
            let shadow = quote!(#elements[__shadow::index(#position)]);
            return Ok(Piece::new(
                shadow,
                format!("( index {fact} {script} {position_script} )"),
            ));
        };
        let mut bound = |bound: &Option<Box<Expr>>| {
            bound
                .as_ref()
                .map_or(Ok(Piece::absent()), |bound| self.value(bound))
        };
        let (low, high) = (bound(&range.start)?, bound(&range.end)?);
        let bounds = [&low.shadow, &high.shadow]
            .into_iter()
            .filter(|bound| !bound.is_empty());
        let shadow = quote!((*{ #(__shadow::index(#bounds);)* #elements }));
        let limit = limit_name(&range.limits);
        Ok(Piece::new(
            shadow,
            format!(
                "( subslice {fact} {script} {} {} {limit} )",
                low.script, high.script
            ),
        ))
    }

    pub(super) fn borrow(&mut self, reference: &ExprReference) -> Result<Piece> {
        if let Some(keyword) = reference.mutability {
            return refuse(
                keyword,
                "lifted code cannot hold a `&mut`: return the new value, or use a cell",
            );
        }
        let Piece { shadow, script } = self.lasting_place(&reference.expr)?;
        let (slot, fact) = self.slot(reference.and_token.span, "borrow", 2, TokenStream::new());
        let walk = walk(slot.span(), &quote!(__borrowed), "past_any", 3);
        let shadow =
            quote!(({ let __borrowed = &#shadow; __shadow::arrive(#slot, #walk); __borrowed }));
        Ok(Piece::new(shadow, format!("( borrow {fact} {script} )")))
    }
}
