//! The macros of `core` that lifted code may use.

use crate::lift::refuse;
use crate::lift::syntax::{generated, last_name};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::{Expr, Macro, Pat, Result, Token};

/// What stands for an invocation, or `None` if it stays as it is.
pub fn expand(invocation: &Macro) -> Result<Option<Expr>> {
    let name = last_name(&invocation.path);
    let span = generated(name.span());
    let failure = |message: TokenStream| match message.is_empty() {
        true => quote_spanned!(name.span()=> ::core::panic!("assertion failed")),
        false => quote_spanned!(name.span()=> ::core::panic!(#message)),
    };
    let expanded = match name.to_string().as_str() {
        "matches" => invocation.parse_body_with(|input: ParseStream| {
            let scrutinee = argument(input)?;
            let pattern = Pat::parse_multi_with_leading_vert(input)?;
            let guard = match input.parse::<Option<Token![if]>>()? {
                Some(keyword) => input.parse::<Expr>().map(|guard| quote!(#keyword #guard))?,
                None => TokenStream::new(),
            };
            input.parse::<Option<Token![,]>>()?;
            Ok(quote_spanned!(span=> (match (#scrutinee) { #pattern #guard => true, _ => false })))
        })?,
        "assert" => invocation.parse_body_with(|input: ParseStream| {
            let (condition, failure) = (argument(input)?, failure(input.parse()?));
            Ok(quote_spanned!(span=> if !(#condition) { #failure }))
        })?,
        "assert_eq" | "assert_ne" => invocation.parse_body_with(|input: ParseStream| {
            let (left, right, failure) =
                (argument(input)?, argument(input)?, failure(input.parse()?));
            let fails = if name == "assert_eq" {
                quote!(!=)
            } else {
                quote!(==)
            };
            Ok(quote_spanned!(span=> if (#left) #fails (#right) { #failure }))
        })?,
        "build_time" => return Ok(None),
        // The twin knows these by name, so the native half must not mean another macro.
        "panic" | "unreachable" | "todo" | "unimplemented" | "debug_assert" | "debug_assert_eq"
        | "debug_assert_ne" => {
            let arguments = &invocation.tokens;
            quote_spanned!(name.span()=> ::core::#name!(#arguments))
        }
        _ => {
            let message =
                "lifted code cannot expand this macro: call a `#[lift]` or `#[boundary]` function";
            return refuse(&invocation.path, message);
        }
    };
    syn::parse2(expanded).map(Some)
}

fn argument(input: ParseStream) -> Result<Expr> {
    let argument = input.parse()?;
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok(argument)
}
