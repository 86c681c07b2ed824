//! The native half: the body as written, with calls and operators that the twin can vouch for.
//!
//! Invariant: everything that this adds is `#[inline(always)]`, so it costs nothing once optimised.

use super::syntax::{
    bare, companion, forwarder, generated, is_adaptor, is_constant, is_constructor,
};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Block, Expr, UnOp, parse_quote};

/// `closure_calls` lists, in any order, the names by which the body calls closures.
pub fn rewrite(body: &mut Block, closure_calls: &[String]) {
    Native { closure_calls }.visit_block_mut(body);
    body.stmts.insert(
        0,
        parse_quote!(
            #[allow(unused_imports)]
            use ::perigord::lifted::library::*;
        ),
    );
}

/// Removes the attributes that only `#[lift]` knows, from a body that is otherwise left alone.
pub fn strip(body: &mut Block) {
    struct Strip;
    impl VisitMut for Strip {
        fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
            attributes.retain(|attribute| !attribute.path().is_ident("explode"));
        }
    }
    Strip.visit_block_mut(body);
}

/// The function that stands for an operator whose own meaning depends on the profile or the type.
pub fn operator_function(operator: &BinOp) -> Option<TokenStream> {
    let span = generated(operator.span());
    Some(match operator {
        BinOp::Add(_) | BinOp::AddAssign(_) => quote_spanned!(span=> Arithmetic::add),
        BinOp::Sub(_) | BinOp::SubAssign(_) => quote_spanned!(span=> Arithmetic::sub),
        BinOp::Mul(_) | BinOp::MulAssign(_) => quote_spanned!(span=> Arithmetic::mul),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => quote_spanned!(span=> Shift::shl),
        BinOp::Shr(_) | BinOp::ShrAssign(_) => quote_spanned!(span=> Shift::shr),
        BinOp::Eq(_) => quote_spanned!(span=> Equal::eq),
        BinOp::Ne(_) => quote_spanned!(span=> Equal::ne),
        _ => return None,
    })
}

pub fn is_assignment(operator: &BinOp) -> bool {
    use BinOp::*;
    matches!(
        operator,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | BitXorAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}

struct Native<'a> {
    closure_calls: &'a [String],
}

fn operation(span: Span, function: &TokenStream, operands: TokenStream) -> TokenStream {
    quote_spanned!(generated(span)=> ::perigord::lifted::operators::#function(#operands))
}

impl Native<'_> {
    fn visit_source(&mut self, source: &mut Expr) {
        match source {
            Expr::Paren(inner) => self.visit_source(&mut inner.expr),
            Expr::Group(inner) => self.visit_source(&mut inner.expr),
            Expr::MethodCall(call) if is_adaptor(call) && call.method == "iter" => {
                // A type's own `iter` must not stand in for that of its elements.
                self.visit_expr_mut(&mut call.receiver);
                call.method = forwarder(&call.method);
            }
            Expr::MethodCall(call) if is_adaptor(call) => self.visit_source(&mut call.receiver),
            _ => self.visit_expr_mut(source),
        }
    }
}

impl VisitMut for Native<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        if let syn::Pat::Guard(guarded) = pattern {
            self.visit_expr_mut(&mut guarded.guard);
        }
    }

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut repeat.expr);
    }

    fn visit_expr_for_loop_mut(&mut self, repetition: &mut syn::ExprForLoop) {
        self.visit_source(&mut repetition.expr);
        self.visit_block_mut(&mut repetition.body);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if is_constant(expression) {
            return;
        }
        visit_mut::visit_expr_mut(self, expression);
        match expression {
            Expr::MethodCall(call) => call.method = forwarder(&call.method),
            Expr::Call(call) if !is_constructor(&call.func) => {
                if let Expr::Path(path) = bare(&call.func)
                    && !self
                        .closure_calls
                        .iter()
                        .any(|name| path.path.is_ident(name))
                {
                    *call.func = Expr::Path(companion(path, forwarder, "lift_or_boundary"));
                }
            }
            Expr::Unary(unary) if let UnOp::Neg(minus) = unary.op => {
                let operand = bare(&unary.expr);
                *expression = Expr::Verbatim(operation(
                    minus.span,
                    &quote!(Arithmetic::neg),
                    quote!(#operand),
                ));
            }
            Expr::Binary(binary) if let Some(function) = operator_function(&binary.op) => {
                let (span, left, right) =
                    (binary.op.span(), bare(&binary.left), bare(&binary.right));
                *expression = Expr::Verbatim(
                    if is_assignment(&binary.op) && matches!(right, Expr::Path(_) | Expr::Lit(_)) {
                        let result = operation(span, &function, quote!(#left, #right));
                        quote_spanned!(generated(span)=> #left = #result)
                    } else if is_assignment(&binary.op) {
                        // The right operand comes first, and may assign to the left one.
                        let result = operation(span, &function, quote!(#left, __operand));
                        quote_spanned!(generated(span)=> match (#right) { __operand => #left = #result })
                    } else {
                        operation(span, &function, quote!(#left, #right))
                    },
                );
            }
            _ => {}
        }
    }
}
