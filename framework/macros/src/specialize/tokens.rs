//! Small pieces of syntax that the parts of the expansion share.

use proc_macro2::{Literal, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Expr, Ident};

/// A variable that the author's code cannot name.
pub fn hidden(name: &str) -> Ident {
    Ident::new(&format!("specialized_{name}"), Span::mixed_site())
}

/// A set of cases, as a literal of whichever integer type holds the state.
pub fn mask(bits: u32) -> Literal {
    Literal::u32_unsuffixed(bits)
}

/// `&& condition` for each.
pub fn and_all(conditions: &[Expr]) -> TokenStream {
    let conditions = conditions.iter().map(|condition| match condition {
        Expr::Binary(either) if matches!(either.op, syn::BinOp::Or(_)) => quote!((#condition)),
        _ => quote!(#condition),
    });
    quote!(#(&& #conditions)*)
}

/// Whether `tokens` use the variable `name`, as opposed to a field or method of that name.
pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    let mut dots = 0;
    tokens.into_iter().any(|token| {
        let found = match &token {
            TokenTree::Ident(ident) => ident == name && dots != 1,
            TokenTree::Group(group) => mentions(group.stream(), name),
            TokenTree::Literal(format) => [format!("{{{name}}}"), format!("{{{name}:")]
                .iter()
                .any(|capture| format.to_string().contains(capture)),
            TokenTree::Punct(_) => false,
        };
        let is_dot = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '.');
        dots = if is_dot { dots + 1 } else { 0 };
        found
    })
}
