//! What an attribute makes of a function.

use super::refuse;
use super::syntax::last_name;
use proc_macro2::{Span, TokenStream};
use quote::format_ident;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, Ident, Meta, Result, Token};

#[derive(Clone)]
pub enum Mode {
    Lift,
    /// With the name of its `Effects`.
    Boundary(Ident),
    /// A boundary with all effects, whose frames the collector does not look at. With the place of
    /// the author's `unsafe`.
    Unscanned(Span),
    /// With its `Intrinsic`. Its body is the native half.
    Intrinsic(TokenStream),
    /// The twin is that of this other function, and the body is the native half.
    Model(Ident),
    /// Twins for the methods of a type, as an extension trait of this name.
    Library(Ident),
}

/// Whether the framework itself is being compiled.
pub fn is_framework() -> bool {
    std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "perigord")
}

impl Mode {
    pub fn parse(is_boundary: bool, arguments: TokenStream) -> Result<Mode> {
        if is_boundary {
            let effects = match arguments.to_string().replace(' ', "").as_str() {
                "" => "All",
                "writes" => "Writes",
                "allocates" => "Allocates",
                "pure" => "Pure",
                "unsafe(unscanned)" => return Ok(Mode::Unscanned(arguments.span())),
                _ => {
                    let message =
                        "expected `pure`, `allocates`, `writes`, `unsafe(unscanned)` or nothing";
                    return refuse(arguments, message);
                }
            };
            return Ok(Mode::Boundary(format_ident!("{effects}")));
        }
        let parser = |input: ParseStream| {
            let Some(key) = input.parse::<Option<Ident>>()? else {
                return Ok(Mode::Lift);
            };
            // These let the two halves differ, and nothing checks that they agree.
            match (key.to_string().as_str(), input.parse::<Token![=]>()) {
                ("intrinsic", Ok(_)) if is_framework() => input.parse().map(Mode::Intrinsic),
                ("model", Ok(_)) if is_framework() => input.parse().map(Mode::Model),
                ("library", Ok(_)) if is_framework() => input.parse().map(Mode::Library),
                _ => refuse(key, "`#[lift]` takes no arguments"),
            }
        };
        parser.parse2(arguments)
    }

    pub fn is_boundary(&self) -> bool {
        matches!(self, Mode::Boundary(_) | Mode::Unscanned(_))
    }

    /// Removes a function's own marker from its attributes, if it has one.
    pub fn take(attributes: &mut Vec<Attribute>) -> Result<Option<Mode>> {
        let Some(position) = attributes.iter().position(is_marker) else {
            return Ok(None);
        };
        let attribute = attributes.remove(position);
        let arguments = match &attribute.meta {
            Meta::Path(_) => TokenStream::new(),
            other => other.require_list()?.tokens.clone(),
        };
        Mode::parse(last_name(attribute.path()) == "boundary", arguments).map(Some)
    }
}

pub fn is_marker(attribute: &Attribute) -> bool {
    let name = last_name(attribute.path());
    name == "lift" || name == "boundary"
}
