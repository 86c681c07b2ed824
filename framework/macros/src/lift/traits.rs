//! Lifted traits and their implementations.
//!
//! A probe may not mention `Self` if the trait is to be `dyn`, so it returns a marker type instead,
//! and the caller finds the receiver for which that marker names a function.

use super::entry::Names;
use super::function::Function;
use super::items::{for_each_function, type_name};
use super::mode::Mode;
use super::refuse;
use super::syntax::hidden;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Generics, Ident, ItemImpl, ItemTrait, Result, TraitItem, Visibility, parse_quote};

pub fn implementation(mode: &Mode, mut block: ItemImpl) -> Result<TokenStream> {
    if let syn::Type::Reference(_) = *block.self_ty {
        let message =
            "a lifted trait cannot be implemented for a reference: implement it for the target";
        return refuse(&block.self_ty, message);
    }
    let path = &block.trait_.as_ref().expect("this implements a trait").0;
    let (prefix, owner, hidden) = (quote!(<Self as #path>), type_name(&block.self_ty), hidden());
    let callees = for_each_function(mode, &mut block, |function, _| {
        Ok(provided(function, &prefix, &owner))
    })?;
    block.items.push(syn::ImplItem::Verbatim(quote! {
        #hidden #[cold]
        fn this_impl_needs_the_lift_attribute(&self, method: usize) -> ::perigord::lifted::Target {
            #prefix::__targets(method)
        }
    }));
    let listing = listing(&block);
    Ok(callees.around(quote!(#block #listing)))
}

/// In a debug build, lists an `impl` that has no parameters for `perigord::lifted::refusals`.
fn listing(block: &ItemImpl) -> Option<TokenStream> {
    let (of, path) = (&block.self_ty, &block.trait_.as_ref()?.0);
    block.generics.params.is_empty().then(|| {
        quote! {
            #[cfg(debug_assertions)]
            ::perigord::lifted::submit_listing! {
                ::perigord::lifted::Listing(<#of as #path>::__each_target)
            }
        }
    })
}

/// A method that has a body, with its forwarder and its target.
fn provided(function: &Function, prefix: &TokenStream, owner: &str) -> TokenStream {
    let [forwarder, _, target] = function.companion_names();
    let (name, target_path) = (function.name(), quote!(#prefix::#target));
    let names = Names {
        plain: quote!(#prefix::#name),
        forwarder: quote!(#prefix::#forwarder),
        forwarder_name: forwarder,
    };
    let [plain, forwarder] = function.entries(&Visibility::Inherited, owner, &names);
    let (hidden, target_signature) = (function.hidden(), function.target_signature(&target, true));
    let body = function.target_body(&names.forwarder, &target_path, false);
    let target = function.target(owner, body);
    quote!(#plain #forwarder #hidden #[cold] #[inline(never)] #target_signature { #target })
}

/// A method without a body. Its companions have defaults that never run, so that the only hidden item
/// which rustc misses in an unmarked `impl` is the one whose name says what to do.
fn required(function: &Function) -> TokenStream {
    let [forwarder, _, target] = function.companion_names();
    let Function {
        attributes,
        signature,
        ..
    } = function;
    let (hidden, forwarder) = (function.hidden(), function.forwarder_signature(forwarder));
    let target = function.target_signature(&target, true);
    quote! {
        #(#attributes)* #[allow(dead_code)] #signature;
        #hidden #forwarder { ::perigord::lifted::shadow::never() }
        #hidden #target { ::perigord::lifted::shadow::never() }
    }
}

/// What the items around a trait need to know of it.
struct Trait {
    name: Ident,
    /// Its name with its parameters.
    path: TokenStream,
    generics: Generics,
    marker: Ident,
}

pub fn definition(mode: &Mode, mut item: ItemTrait) -> Result<TokenStream> {
    let (name, arguments) = (item.ident.clone(), item.generics.split_for_impl().1);
    let (path, marker) = (
        quote!(#name #arguments),
        format_ident!("{name}MethodInLiftedCode"),
    );
    let about = Trait {
        name,
        path,
        generics: item.generics.clone(),
        marker,
    };
    let Trait { path, marker, .. } = &about;
    let (prefix, hidden) = (quote!(<Self as #path>), hidden());
    let (mut outside, mut table, mut visits) = (Vec::new(), Vec::new(), Vec::new());
    for (index, member) in item.items.iter_mut().enumerate() {
        let method = match member {
            TraitItem::Fn(method) => method.clone(),
            TraitItem::Const(_) | TraitItem::Type(_) => continue,
            other => {
                return refuse(
                    other,
                    "a lifted trait holds only functions, constants and types",
                );
            }
        };
        let function =
            Function::new(mode, method.attrs, method.sig, method.default)?.with_stand_ins_inside();
        let declared = match function.body {
            Some(_) => provided(&function, &prefix, &about.name.to_string()),
            None => required(&function),
        };
        let probe = about.probe(&function, index)?;
        *member = TraitItem::Verbatim(quote!(#declared #probe));
        outside.push(about.static_call(&function, index)?);
        if is_dispatchable(&function) {
            outside.push(about.dynamic_call(&function, index)?);
            let (conditions, [.., target]) = (function.conditions(), function.companion_names());
            table.push(quote!(#conditions #index => #prefix::#target(),));
            visits.push(quote!(#conditions visit(#prefix::#target());));
        }
    }
    item.items.push(TraitItem::Verbatim(quote! {
        #hidden
        fn this_impl_needs_the_lift_attribute(&self, method: usize) -> ::perigord::lifted::Target;

        #hidden
        fn __targets(method: usize) -> ::perigord::lifted::Target where Self: ::core::marker::Sized {
            match method { #(#table)* _ => ::perigord::lifted::shadow::never() }
        }

        #hidden
        fn __each_target(visit: fn(::perigord::lifted::Target)) where Self: ::core::marker::Sized {
            #(#visits)*
        }
    }));
    let visibility = &item.vis;
    Ok(quote! {
        #item
        #hidden #visibility struct #marker<const INDEX: usize, Parameters>(::core::marker::PhantomData<Parameters>);
        #(#outside)*
    })
}

impl Trait {
    fn marker_of(&self, function: &Function, index: usize) -> Result<TokenStream> {
        let both = [&self.generics, &function.signature.generics];
        if let Some(constant) = both
            .iter()
            .flat_map(|generics| generics.const_params())
            .next()
        {
            return refuse(
                constant,
                "a lifted trait cannot have constant parameters: use an associated constant",
            );
        }
        let names = both
            .iter()
            .flat_map(|generics| generics.type_params())
            .map(|parameter| &parameter.ident);
        let marker = &self.marker;
        Ok(quote!(#marker<#index, (#(*const #names,)*)>))
    }

    fn probe(&self, function: &Function, index: usize) -> Result<TokenStream> {
        let (marker, result, shadow) = (
            self.marker_of(function, index)?,
            function.result(),
            quote!(::perigord::lifted::shadow),
        );
        let returns = match function.signature.receiver() {
            Some(_) => quote!(#shadow::Called<#result, #marker>),
            None => quote!(#shadow::Called<#result, #shadow::On<Self, #marker>>),
        };
        let [forwarder, probe, _] = function.companion_names();
        let (hidden, mut signature) = (function.hidden(), function.probe_signature(probe, returns));
        if signature
            .receiver()
            .is_some_and(|receiver| matches!(receiver.kind, syn::ReceiverKind::Value))
        {
            signature
                .generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(Self: ::core::marker::Sized));
        }
        // A method cannot be called by its path, so only a shadow calls its probe.
        if signature.receiver().is_some() {
            return Ok(quote!(#hidden #signature { #shadow::never() }));
        }
        let path = &self.path;
        let call = function.forward(&signature, &quote!(<Self as #path>::#forwarder));
        let probe = function.with_call(&signature, quote!(#shadow::called_on(#call)));
        Ok(quote!(#hidden #[inline(always)] #probe))
    }

    /// Implements `Static` or `Dynamic` for a method's marker, with `Self_` for `Self`.
    fn implement(
        &self,
        function: &Function,
        index: usize,
        call: TokenStream,
        sized: TokenStream,
        target: TokenStream,
    ) -> Result<TokenStream> {
        let (own, path) = (&function.generics_with_held(), &self.path);
        let mut generics = self.generics.clone();
        generics.params.extend(own.params.iter().cloned());
        generics.params.push(parse_quote!(Self_: #path + #sized));
        let predicates = own
            .where_clause
            .iter()
            .flat_map(|clause| clause.predicates.iter().cloned());
        generics.make_where_clause().predicates.extend(predicates);
        let (parameters, _, bounds) = generics.split_for_impl();
        let (marker, hidden) = (self.marker_of(function, index)?, function.hidden());
        Ok(replace_self(quote! {
            #hidden
            impl #parameters ::perigord::lifted::shadow::#call<Self> for #marker #bounds {
                fn target() -> ::perigord::lifted::Target { #target }
            }
        }))
    }

    fn static_call(&self, function: &Function, index: usize) -> Result<TokenStream> {
        let (path, [.., target], turbofish) =
            (&self.path, function.companion_names(), function.turbofish());
        let target = quote!(<Self as #path>::#target #turbofish());
        self.implement(
            function,
            index,
            quote!(Static),
            quote!(::core::marker::Sized),
            target,
        )
    }

    fn dynamic_call(&self, function: &Function, index: usize) -> Result<TokenStream> {
        let (path, [forwarder, ..]) = (&self.path, function.companion_names());
        let thunk = function.thunk(&quote!(<Self as #path>::#forwarder));
        let resolve = quote!(|address, vtable| {
            let receiver = unsafe { <&Self as ::perigord::Lift>::unflatten([address, vtable].as_ptr()) };
            <Self as #path>::this_impl_needs_the_lift_attribute(receiver, #index).function()
        });
        let target = function.target(&self.name.to_string(), quote!(Dynamic(#thunk, #resolve)));
        self.implement(
            function,
            index,
            quote!(Dynamic),
            quote!(?::core::marker::Sized),
            target,
        )
    }
}

/// Whether a method can be called on a trait object.
fn is_dispatchable(function: &Function) -> bool {
    let signature = &function.signature;
    let types = function
        .parameters
        .iter()
        .skip(1)
        .map(|parameter| &parameter.of);
    let (output, bounds) = (&signature.output, &signature.generics.where_clause);
    signature
        .receiver()
        .is_some_and(|receiver| !matches!(receiver.kind, syn::ReceiverKind::Value))
        && signature.generics.type_params().next().is_none()
        && !function.takes_closure()
        && !mentions_self(quote!(#(#types)* #output #bounds))
}

/// Whether `Self` occurs other than as the start of a path.
fn mentions_self(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens
        .iter()
        .enumerate()
        .any(|(index, token)| match (token, tokens.get(index + 1)) {
            (TokenTree::Group(group), _) => mentions_self(group.stream()),
            (_, Some(TokenTree::Punct(next)))
                if next.as_char() == ':' && next.spacing() == proc_macro2::Spacing::Joint =>
            {
                false
            }
            (_, Some(TokenTree::Ident(next))) if next == "as" => false,
            (TokenTree::Ident(name), _) => name == "Self",
            _ => false,
        })
}

fn replace_self(tokens: TokenStream) -> TokenStream {
    let replace = |token| -> TokenTree {
        match token {
            TokenTree::Ident(name) if name == "Self" => format_ident!("Self_").into(),
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), replace_self(group.stream())).into()
            }
            other => other,
        }
    };
    tokens.into_iter().map(replace).collect::<TokenStream>()
}
