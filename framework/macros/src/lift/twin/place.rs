//! Places, and borrows of them.

use super::{Generator, Piece};
use crate::derive_lift::member_name;
use crate::lift::native::operator_function;
use crate::lift::refuse;
use crate::lift::syntax::{bare, generated, is_associated, is_constant, is_constructor, start};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, ExprBlock, ExprField, ExprIndex, ExprReference, ExprUnsafe};
use syn::{Member, RangeLimits, Result, Stmt, UnOp};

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
fn may_be_static(expression: &Expr) -> bool {
    let is_plain = |path: &syn::ExprPath| path.qself.is_none() && !is_associated(&path.path);
    is_constant(expression) && matches!(bare(expression), Expr::Path(path) if is_plain(path))
}

/// Whether rustc may give a value that is made of constants a place that lasts for ever.
fn is_promotable(expression: &Expr) -> bool {
    fn is_part(expression: &Expr) -> bool {
        match bare(expression) {
            Expr::Reference(reference) => is_part(&reference.expr),
            Expr::Field(field) => is_part(&field.base),
            Expr::Index(index) => is_part(&index.expr) && is_part(&index.index),
            other => is_promotable(other),
        }
    }
    is_constant(expression)
        || match bare(expression) {
            Expr::Unary(unary) => matches!(unary.op, UnOp::Not(_)) && is_part(&unary.expr),
            Expr::Binary(binary) => {
                let branches = matches!(binary.op, BinOp::And(_) | BinOp::Or(_));
                let is_call = operator_function(&binary.op).is_some()
                    || matches!(binary.op, BinOp::Eq(_) | BinOp::Ne(_));
                !branches && !is_call && is_part(&binary.left) && is_part(&binary.right)
            }
            Expr::Cast(cast) => is_part(&cast.expr),
            Expr::Tuple(tuple) => tuple.elems.iter().all(is_part),
            Expr::Array(array) => array.elems.iter().all(is_part),
            Expr::Repeat(repeat) => is_part(&repeat.expr),
            Expr::Call(call) => is_constructor(&call.func) && call.args.iter().all(is_part),
            Expr::Struct(literal) => {
                let fields = literal.fields.iter().map(|field| &field.expr);
                fields.chain(literal.rest.as_deref()).all(is_part)
            }
            Expr::Block(ExprBlock { block, .. }) | Expr::Unsafe(ExprUnsafe { block, .. }) => {
                matches!(&block.stmts[..], [Stmt::Expr(only, None)] if is_part(only))
            }
            _ => false,
        }
}

/// Whether rustc follows a sequence's pointers before or after it computes the index depends on their
/// types, so an index must not change them.
fn first_assignment(index: &Expr) -> Option<&Expr> {
    struct First<'a>(Option<&'a Expr>);
    impl<'a> Visit<'a> for First<'a> {
        fn visit_expr(&mut self, expression: &'a Expr) {
            match expression {
                Expr::Assign(_) => self.0 = self.0.or(Some(expression)),
                _ => visit::visit_expr(self, expression),
            }
        }
    }
    let mut first = First(None);
    first.visit_expr(index);
    first.0
}

/// A closure that finds a struct's own field, and cannot go through its `Deref`.
fn projection(member: &Member) -> TokenStream {
    quote_spanned!(start(member)=> |__owner| unsafe { &raw const ((*__owner).0).#member })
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
                    Some((name, local)) if !local.is_closure() => Ok(Self::mention(name, &local)),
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
        if !is_promotable(expression) {
            return self.place(expression);
        }
        let (slot, fact) = match may_be_static(expression) || !is_constant(expression) {
            true => self.slot(start(expression), "address", 1, quote!(&#expression)),
            false => {
                // Each use of a named constant that holds a cell is a new cell.
                let is_named = matches!(bare(expression), Expr::Path(_));
                let method = if is_named {
                    "promoted_copy"
                } else {
                    "promoted"
                };
                self.slot(start(expression), method, 1, expression.to_token_stream())
            }
        };
        let shadow = quote!((*__shadow::tie(#slot, &#expression)));
        Ok(Piece::new(
            shadow,
            format!("( pointee ( constant {fact} ) )"),
        ))
    }

    /// What an assignment may change: a local, or a field or an element of one.
    pub(super) fn variable(&mut self, expression: &Expr) -> Result<Piece> {
        match bare(expression) {
            Expr::Path(_) if !is_constant(expression) => self.place(expression),
            Expr::Field(field) => {
                let (Piece { shadow, script }, member) =
                    (self.variable(&field.base)?, &field.member);
                let script = format!("( field _ {} {script} )", member_name(member));
                let projection = projection(member);
                let shadow = quote!((*__shadow::own_field(&#shadow, #projection)));
                Ok(Piece::new(shadow, script))
            }
            Expr::Index(element) => {
                let (array, index) = (self.variable(&element.expr)?, self.value(&element.index)?);
                let script = format!("( element {} {} )", array.script, index.script);
                let (array, index) = (array.shadow, index.shadow);
                let span = generated(element.bracket_token.span.open());
                let shadow = quote_spanned!(span=> (*__shadow::own_element(&#array, #index)));
                Ok(Piece::new(shadow, script))
            }
            other => refuse(
                other,
                "lifted code assigns only to a local or a part of one: use a cell's `set`",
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
        let projection = projection(member);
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
        if let Some(assignment) = first_assignment(&index.index) {
            return refuse(
                assignment,
                "an index cannot assign: do that in a statement before it",
            );
        }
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
        let shadow = quote_spanned!(slot.span()=> ({
            let __borrowed = &#shadow;
            __shadow::arrive(#slot, #walk);
            __shadow::lent(__borrowed, __borrowed)
        }));
        Ok(Piece::new(shadow, format!("( borrow {fact} {script} )")))
    }
}
