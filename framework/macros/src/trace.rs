//! `#[derive(Trace)]`: traces every field that is not marked `#[trace(skip)]`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, Fields, Ident, Result, Type, parse_quote};

pub fn derive(input: TokenStream) -> TokenStream {
    syn::parse2(input)
        .and_then(expand)
        .unwrap_or_else(Error::into_compile_error)
}

fn expand(input: DeriveInput) -> Result<TokenStream> {
    let mut types = Vec::new();
    let arms = match &input.data {
        Data::Struct(data) => vec![arm(quote!(Self), &data.fields, &mut types)?],
        Data::Enum(data) => {
            let arms = data.variants.iter().map(|variant| {
                let name = &variant.ident;
                arm(quote!(Self::#name), &variant.fields, &mut types)
            });
            arms.collect::<Result<_>>()?
        }
        Data::Union(data) => {
            let message = "a union cannot derive `Trace`: nothing says which field it holds";
            return Err(Error::new(data.union_token.span, message));
        }
    };

    // Bounds go on the fields, so that a parameter used only behind a `Gc` needs none. A field of
    // the type's own type is left out, since its bound would be circular.
    let name = &input.ident;
    let mut generics = input.generics.clone();
    for ty in &types {
        let names = |word: &Ident| mentions(ty.to_token_stream(), word);
        if input.generics.type_params().any(|it| names(&it.ident)) && !names(name) {
            let bound = parse_quote!(#ty: ::perigord::heap::Trace);
            generics.make_where_clause().predicates.push(bound);
        }
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let (own_generics, _, own_bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        impl #own_generics ::perigord::lifted::unmarked::Receiver<::perigord::lifted::unmarked::Traced>
            for #name #type_generics #own_bounds {}

        #[automatically_derived]
        unsafe impl #impl_generics ::perigord::heap::Trace for #name #type_generics #where_clause {
            #[inline]
            fn trace(&self, __tracer: &mut ::perigord::heap::Tracer) {
                match *self { #(#arms)* }
            }

            #[inline]
            fn contents() -> ::perigord::heap::Contents {
                ::perigord::heap::Contents::Plain
                    #(.and(<#types as ::perigord::heap::Trace>::contents()))*
            }
        }
    })
}

/// The match arm for one struct or variant. Adds the types of its traced fields to `types`.
fn arm<'a>(
    path: TokenStream,
    fields: &'a Fields,
    types: &mut Vec<&'a Type>,
) -> Result<TokenStream> {
    let (mut bindings, mut calls) = (Vec::new(), Vec::new());
    for (index, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
        if !is_skipped(field)? {
            let binding = format_ident!("__field{index}");
            bindings.push(quote!(#member: ref #binding));
            let trace = quote_spanned!(field.ty.span()=> ::perigord::heap::Trace::trace);
            calls.push(quote!(#trace(#binding, __tracer);));
            types.push(&field.ty);
        }
    }
    Ok(quote!(#path { #(#bindings,)* .. } => { #(#calls)* }))
}

fn is_skipped(field: &Field) -> Result<bool> {
    let Some(attribute) = field.attrs.iter().find(|it| it.path().is_ident("trace")) else {
        return Ok(false);
    };
    match attribute.parse_args::<Ident>() {
        Ok(word) if word == "skip" => Ok(true),
        _ => Err(Error::new_spanned(attribute, "expected `#[trace(skip)]`")),
    }
}

fn mentions(tokens: TokenStream, word: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions(group.stream(), word),
        TokenTree::Ident(name) => name == *word,
        _ => false,
    })
}
