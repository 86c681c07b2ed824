//! `#[lift(library = Name)]`: twins for methods that are defined elsewhere, as in `std`.
//!
//! The native half is the real method. The body written here is a model of it, which only the twin
//! uses, and which is expanded in each caller. A `#[boundary]` has no body.
//!
//! A real method cannot pass a closure the list of what is held. So the model of one that takes a
//! closure runs natively too, unless `#[native(function)]` names a function for that. A bare
//! `#[native]` asks for the model to run natively in any case.
//!
//! `#[demands(T: Trait)]` is a bound that the model needs and the real method does not. Only the twin
//! has it, so a call that does not meet it is one error and not one in each half.

use super::function::{Function, arguments_of};
use super::items::type_name;
use super::mode::Mode;
use super::refuse;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Ident, ImplItem, Item, Meta, Result, Signature, TraitItemFn, Type};

pub fn expand(name: &Ident, item: Item) -> Result<TokenStream> {
    let Item::Impl(block) = item else {
        return refuse(item, "a library is an `impl`");
    };
    let (generics, arguments, bounds) = block.generics.split_for_impl();
    let (of, attributes) = (&block.self_ty, &block.attrs);
    let (mut declarations, mut definitions) = (Vec::new(), Vec::new());
    for item in &block.items {
        let method: TraitItemFn = match item {
            ImplItem::Fn(_) | ImplItem::Verbatim(_) => syn::parse2(item.to_token_stream())?,
            other => return refuse(other, "a library holds only functions"),
        };
        let function = Function::new(&Mode::Lift, method.attrs, method.sig, method.default)?;
        let (declaration, definition) = companions(
            function,
            &quote!(<Self as #name #arguments>),
            &type_name(of),
        );
        declarations.push(declaration);
        definitions.push(definition);
    }
    let sized =
        (!matches!(**of, Type::Slice(_)) && type_name(of) != "str").then(|| quote!(: Sized));
    let hidden = super::syntax::hidden();
    Ok(quote! {
        #(#attributes)* #hidden
        pub trait #name #generics #sized #bounds { #(#declarations)* }
        #hidden
        impl #generics #name #arguments for #of #bounds { #(#definitions)* }
    })
}

fn companions(
    mut function: Function,
    prefix: &TokenStream,
    owner: &str,
) -> (TokenStream, TokenStream) {
    let [forwarder, probe, target] = function.companion_names();
    let (name, errors) = (function.name().clone(), function.errors.clone());
    let (native, target_path) = (quote!(#prefix::#forwarder), quote!(#prefix::#target));
    let signature = function.forwarder_signature(forwarder.clone());
    let is_native = |attribute: &&Attribute| attribute.path().is_ident("native");
    let native_attribute = function.attributes.iter().find(is_native);
    let forwarder = if let Some(Meta::List(list)) = native_attribute.map(|it| &it.meta) {
        let function_name = &list.tokens;
        let arguments = arguments_of(&signature);
        function.with_call(&signature, quote!(#function_name(#(#arguments),*)))
    } else if function.takes_closure() || native_attribute.is_some() {
        let (body, signature) = (&function.body, function.signature.clone());
        let (signature, _) = function.extended(Signature {
            ident: forwarder,
            ..signature
        });
        quote!(#signature #body)
    } else {
        let (_, arguments) = function.plain_signature(forwarder);
        function.with_call(&signature, quote!(Self::#name(#(#arguments),*)))
    };
    let demands = function.attributes.iter();
    for demand in demands.filter(|it| it.path().is_ident("demands")) {
        let bounds = &mut function.signature.generics.make_where_clause().predicates;
        bounds.push(demand.parse_args().expect("the attribute holds a bound"));
    }
    let (probe_signature, probe) = function.item_probe(probe, &native, &target_path);
    let target_signature = function.target_signature(&target, false);
    let target = function.target(owner, function.target_body(&native, &target_path, true));
    let definitions = quote! {
        #errors
        #[inline(always)] #forwarder
        #[inline(always)] #probe
        #[inline] #target_signature { #target }
    };
    (
        quote!(#signature; #probe_signature; #target_signature;),
        definitions,
    )
}
