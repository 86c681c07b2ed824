//! `derive(Lift)`: a type's description, and its conversions to and from registers.

use crate::derived_equality::derives_equality;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{
    Data, DataEnum, DeriveInput, Error, Fields, Ident, Member, Result, Variant, parse_quote,
};

pub fn derive(input: TokenStream) -> TokenStream {
    syn::parse2(input)
        .and_then(expand)
        .unwrap_or_else(Error::into_compile_error)
}

/// The bodies of the items of `Lift`.
struct Items {
    shape: TokenStream,
    words: TokenStream,
    flatten: TokenStream,
    unflatten: TokenStream,
}

fn expand(mut input: DeriveInput) -> Result<TokenStream> {
    let representation = representation(&input)?;
    let types: Vec<syn::Type> = match &input.data {
        Data::Struct(data) => data.fields.iter().map(|field| field.ty.clone()).collect(),
        Data::Enum(data) => {
            let fields = data.variants.iter().flat_map(|variant| &variant.fields);
            fields.map(|field| field.ty.clone()).collect()
        }
        Data::Union(data) => {
            return Err(Error::new_spanned(
                data.union_token,
                "a union cannot be lifted: use an enum",
            ));
        }
    };
    if input.generics.type_params().next().is_some() {
        let bounds = &mut input.generics.make_where_clause().predicates;
        bounds.extend(
            types
                .iter()
                .map(|of| -> syn::WherePredicate { parse_quote!(#of: ::perigord::Lift) }),
        );
    }
    let (items, extras) = match &input.data {
        Data::Enum(data) => (
            enumeration(data, representation.as_ref())?,
            guest_value(&input, data, representation.as_ref()),
        ),
        Data::Struct(data) => (structure(&data.fields), TokenStream::new()),
        Data::Union(_) => unreachable!("refused above"),
    };
    let Items {
        shape,
        words,
        flatten,
        unflatten,
    } = items;
    let equality = derives_equality(&input).then(|| quote!(.compared_by_parts()));
    let name = &input.ident;
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused, clippy::all)]
        unsafe impl #generics ::perigord::Lift for #name #arguments #bounds {
            const TYPE: &'static ::perigord::lifted::Type = &::perigord::lifted::Type::of::<Self>(#shape) #equality;
            const WORDS: usize = #words;

            #[inline]
            unsafe fn flatten(self, mut __words: *mut u64) {
                unsafe { #flatten }
            }

            #[inline]
            unsafe fn unflatten(mut __words: *const u64) -> Self {
                unsafe { #unflatten }
            }
        }

        #[automatically_derived]
        impl #generics ::perigord::lifted::unmarked::Receiver<::perigord::lifted::unmarked::Lifted>
            for #name #arguments #bounds {}

        #extras
    })
}

/// The integer type named by `#[repr(..)]`, unless `C` changes the layout that it implies.
fn representation(input: &DeriveInput) -> Result<Option<Ident>> {
    let (mut integer, mut is_c) = (None, false);
    for attribute in input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"))
    {
        attribute.parse_nested_meta(|meta| {
            let name = meta.path.require_ident()?;
            match name.to_string().as_str() {
                "C" => is_c = true,
                "transparent" => {}
                "packed" | "align" | "u128" | "i128" => {
                    return Err(meta.error("a type with this `repr` cannot be lifted: remove it"));
                }
                _ => integer = Some(name.clone()),
            }
            Ok(())
        })?;
    }
    Ok(integer.filter(|_| !is_c))
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

fn members(fields: &Fields, offset: impl Fn(&Member) -> TokenStream) -> TokenStream {
    let members = fields.members().zip(fields).map(|(member, field)| {
        let (name, offset, of) = (member_name(&member), offset(&member), &field.ty);
        quote!(::perigord::lifted::Member { name: #name, offset: #offset, of: <#of as ::perigord::Lift>::TYPE })
    });
    quote!(&[#(#members),*])
}

fn words(fields: &Fields) -> TokenStream {
    let types = fields.iter().map(|field| &field.ty);
    quote!(0 #(+ <#types as ::perigord::Lift>::WORDS)*)
}

fn structure(fields: &Fields) -> Items {
    let described = members(fields, |member| {
        quote!(::core::mem::offset_of!(Self, #member))
    });
    let names: Vec<_> = fields.members().collect();
    Items {
        shape: quote!(::perigord::lifted::Shape::Record(const { #described })),
        words: words(fields),
        flatten: quote!(#(::perigord::lifted::put(self.#names, &mut __words);)*),
        unflatten: quote!(Self { #(#names: ::perigord::lifted::take(&mut __words)),* }),
    }
}

fn is_fieldless(data: &DataEnum) -> bool {
    data.variants
        .iter()
        .all(|variant| matches!(variant.fields, Fields::Unit))
}

fn enumeration(data: &DataEnum, representation: Option<&Ident>) -> Result<Items> {
    let fieldless = is_fieldless(data);
    let (mut variants, mut flatten, mut unflatten) = (Vec::new(), Vec::new(), Vec::new());
    let mut payload = quote!(0);
    for (index, variant) in data.variants.iter().enumerate() {
        let name = &variant.ident;
        let tag = match &variant.discriminant {
            _ if fieldless => quote!(Self::#name as i64),
            Some((_, value)) => {
                return Err(Error::new_spanned(
                    value,
                    "an enum with fields cannot choose its discriminants: remove this one",
                ));
            }
            None => quote!(#index as i64),
        };
        let (text, described) = (
            name.unraw().to_string(),
            members(&variant.fields, |_| quote!(0)),
        );
        variants.push(
            quote!(::perigord::lifted::Variant { name: #text, tag: #tag, members: #described }),
        );
        let own = words(&variant.fields);
        payload = quote!(::perigord::lifted::larger(#payload, #own));
        let fields: Vec<_> = variant.fields.members().collect();
        let locals: Vec<_> = (0..fields.len())
            .map(|index| format_ident!("__{index}"))
            .collect();
        flatten.push(quote!(Self::#name { #(#fields: #locals),* } => {
            ::perigord::lifted::put(#tag, &mut __words);
            #(::perigord::lifted::put(#locals, &mut __words);)*
        }));
        unflatten.push(quote!(__tag if __tag == #tag => Self::#name { #(#fields: ::perigord::lifted::take(&mut __words)),* },));
    }
    let layout = match representation {
        _ if fieldless => quote!(Discriminant),
        Some(integer) => quote!(Tagged(::core::mem::size_of::<#integer>())),
        None => {
            let message = "lifted code must know where an enum keeps its fields: add `#[repr(u8)]`, without `C`";
            return Err(Error::new_spanned(data.enum_token, message));
        }
    };
    Ok(Items {
        shape: quote!(::perigord::lifted::Shape::Enum {
            variants: const { &[#(#variants),*] },
            layout: ::perigord::lifted::EnumLayout::#layout,
        }),
        words: quote!(1 + #payload),
        flatten: quote! {
            __words.write_bytes(0, <Self as ::perigord::Lift>::WORDS);
            match self { #(#flatten)* }
        },
        unflatten: quote! {
            match ::perigord::lifted::take::<i64>(&mut __words) {
                #(#unflatten)*
                _ => ::core::hint::unreachable_unchecked(),
            }
        },
    })
}

/// `GuestValue`, for an enum that has the form of one. A field that does not fit is an error there.
fn guest_value(
    input: &DeriveInput,
    data: &DataEnum,
    representation: Option<&Ident>,
) -> TokenStream {
    let name = &input.ident;
    if is_fieldless(data) {
        return TokenStream::new();
    }
    let first = &data.variants[0];
    let is_guest_value = representation.is_some_and(|integer| integer == "u64")
        && input.generics.params.is_empty()
        && matches!(first.fields, Fields::Unit);
    if !is_guest_value {
        return TokenStream::new();
    }
    let (zero, lifted) = (&first.ident, quote!(::perigord::lifted));
    // The unused lifetimes keep rustc from insisting on the bounds: other enums may have this form.
    let crowded = data.variants.iter().filter(|it| it.fields.len() > 1);
    let single_fields: Vec<_> = crowded
        .map(|variant| {
            let types = variant.fields.iter().map(|field| &field.ty);
            quote_spanned!(variant.ident.span()=> for<'any> (#(#types),*): ::perigord::lifted::SingleField)
        })
        .collect();
    let checks = single_fields.is_empty().then(|| {
        let is_other = quote!(!#lifted::Candidate::<#name>::IS_GUEST_VALUE);
        let variants = data.variants.iter().enumerate();
        let checks = variants.filter_map(|(index, it)| payload_check(index, it, &is_other));
        quote!(const _: () = { #[allow(unused_imports)] use #lifted::OtherEnum as _; #(#checks)* };)
    });
    quote! {
        #checks

        #[automatically_derived]
        unsafe impl ::perigord::heap::Zeroable for #name {}

        #[automatically_derived]
        unsafe impl ::perigord::GuestValue for #name
        where
            for<'any> #name: ::core::marker::Copy + ::perigord::Trace,
            #(#single_fields,)*
        {
            const ZERO: Self = Self::#zero;
        }
    }
}

/// A constant that fails to evaluate, at the variant, if that does not fit in a guest value.
fn payload_check(index: usize, variant: &Variant, is_other: &TokenStream) -> Option<TokenStream> {
    const MOST_VARIANTS: usize = 63;
    let name = &variant.ident;
    let (fits, problem) = match variant.fields.iter().next() {
        _ if index == MOST_VARIANTS => (
            quote!(false),
            format!("a guest value has at most {MOST_VARIANTS} variants"),
        ),
        Some(syn::Field { ty, .. }) => (
            quote!(::perigord::lifted::is_word(<#ty as ::perigord::Lift>::TYPE)),
            format!(
                "the field of `{name}` does not fit in a guest value, which holds one 64-bit integer, `Float` or \
                 thin pointer: write `Float` for `f64`, two variants for a `bool`, and a `Gc` for anything larger"
            ),
        ),
        None => return None,
    };
    let message = format!("{problem}. If this enum is no guest value, give it `#[repr(u8)]`");
    let failure = quote_spanned!(name.span()=> ::core::panic!(#message));
    Some(quote!(const _: () = if !(#is_other || #fits) { #failure };))
}
