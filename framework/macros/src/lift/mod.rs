//! `#[lift]` and `#[boundary]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Error, Expr, Item};

pub fn expand(is_boundary: bool, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut item: Item = match syn::parse2(item) {
        Ok(item) => item,
        Err(error) => return Error::into_compile_error(error),
    };
    Native(!is_boundary && arguments.is_empty()).visit_item_mut(&mut item);
    item.into_token_stream()
}

struct Native(bool);

impl VisitMut for Native {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !["explode", "boundary", "lift"].iter().any(|name| attribute.path().is_ident(name)));
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        let outer = self.0;
        self.0 &= function.sig.constness.is_none() && !function.attrs.iter().any(|attribute| attribute.path().is_ident("boundary") || attribute.path().is_ident("lift"));
        visit_mut::visit_impl_item_fn_mut(self, function);
        self.0 = outer;
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_item_const_mut(&mut self, _: &mut syn::ItemConst) {}

    fn visit_impl_item_const_mut(&mut self, _: &mut syn::ImplItemConst) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        if let (true, Expr::Binary(binary)) = (self.0, &*expression) {
            let span = binary.op.span();
            let operator = match binary.op {
                BinOp::Add(_) => quote_spanned!(span=> Arithmetic::add),
                BinOp::Sub(_) => quote_spanned!(span=> Arithmetic::sub),
                BinOp::Mul(_) => quote_spanned!(span=> Arithmetic::mul),
                BinOp::Shl(_) => quote_spanned!(span=> Shift::shl),
                BinOp::Shr(_) => quote_spanned!(span=> Shift::shr),
                _ => return,
            };
            let (left, right) = (bare(&binary.left), bare(&binary.right));
            *expression = Expr::Verbatim(quote_spanned!(span=> ::perigord::lifted::operators::#operator(#left, #right)));
        }
    }
}

fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Paren(inner) => bare(&inner.expr),
        _ => expression,
    }
}
