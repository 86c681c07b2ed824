//! Rewrites a body into the smaller language from which both halves are generated.

use super::refuse;
use super::syntax::{bare, generated, is_capitalized, last_name};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Expr, Macro, Pat, Result, Stmt, Token, parse_quote};

pub fn normalize(body: &mut Block) -> Result<()> {
    let mut normalizer = Normalizer { error: None };
    normalizer.visit_block_mut(body);
    normalizer.error.map_or(Ok(()), Err)
}

struct Normalizer {
    error: Option<Error>,
}

/// The methods whose last argument is a closure that a path may stand for.
const TAKE_FUNCTIONS: [&str; 6] = [
    "map",
    "map_err",
    "map_or",
    "and_then",
    "is_some_and",
    "is_none_or",
];

impl VisitMut for Normalizer {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        if !["explode", "allow", "expect", "doc"]
            .iter()
            .any(|name| attribute.path().is_ident(name))
        {
            let message = "lifted code cannot hold this attribute: put it on a whole function";
            self.error
                .get_or_insert(Error::new_spanned(attribute, message));
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(syn::StmtMacro {
            attrs,
            mac,
            semi_token,
        }) = statement
        {
            let invocation = syn::ExprMacro {
                attrs: attrs.clone(),
                mac: mac.clone(),
            };
            *statement = Stmt::Expr(Expr::Macro(invocation), *semi_token);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Macro(invocation) if invocation.attrs.is_empty() => match expand(&invocation.mac)
            {
                Ok(Some(expanded)) => *expression = expanded,
                Ok(None) => {}
                Err(error) => drop(self.error.get_or_insert(error)),
            },
            Expr::MethodCall(call) if TAKE_FUNCTIONS.iter().any(|name| call.method == name) => {
                if let Some(argument) = call.args.last_mut()
                    && let Expr::Path(path) = bare(argument)
                    && (path.path.segments.len() > 1 || is_capitalized(last_name(&path.path)))
                {
                    *argument = parse_quote!(|__argument| #path(__argument));
                }
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}

fn expand(invocation: &Macro) -> Result<Option<Expr>> {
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
