//! Operators, which mean the same in both halves and in every profile.

use crate::lift::syntax::{bare, generated};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, UnOp};

/// The function that stands for an operator whose own meaning depends on the profile.
pub fn operator_function(operator: &BinOp) -> Option<TokenStream> {
    let span = generated(operator.span());
    Some(match operator {
        BinOp::Add(_) | BinOp::AddAssign(_) => quote_spanned!(span=> add),
        BinOp::Sub(_) | BinOp::SubAssign(_) => quote_spanned!(span=> sub),
        BinOp::Mul(_) | BinOp::MulAssign(_) => quote_spanned!(span=> mul),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => quote_spanned!(span=> shl),
        BinOp::Shr(_) | BinOp::ShrAssign(_) => quote_spanned!(span=> shr),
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

fn operation(span: Span, function: &TokenStream, operands: TokenStream) -> TokenStream {
    quote_spanned!(generated(span)=> ::perigord::lifted::operators::#function(#operands))
}

/// Replaces an operator by its function. The operands have been rewritten.
pub fn rewrite(expression: &mut Expr) {
    match expression {
        Expr::Unary(unary) if let UnOp::Neg(minus) = unary.op => {
            let operand = bare(&unary.expr);
            *expression = Expr::Verbatim(operation(minus.span, &quote!(neg), quote!(#operand)));
        }
        Expr::Binary(binary) if let Some(function) = operator_function(&binary.op) => {
            let (span, left, right) = (binary.op.span(), bare(&binary.left), bare(&binary.right));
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
        // The twin takes the result for a temporary, so rustc must not promote it to a constant.
        Expr::Binary(binary) if matches!(binary.op, BinOp::Eq(_) | BinOp::Ne(_)) => {
            let span = generated(binary.op.span());
            *expression = Expr::Verbatim(quote_spanned!(span=> ::core::convert::identity(#binary)));
        }
        _ => {}
    }
}
