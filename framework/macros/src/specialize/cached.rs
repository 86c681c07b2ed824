//! Generates the code of a case with `cache(..)` or `assume(..)`: the lifted search for an entry, and
//! the boundary that makes one.

use super::parse::{Case, Dispatch};
use super::tokens::{and_all, hidden, mentions};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{FnArg, Ident, Pat, Signature, parse_quote};

impl Case {
    /// Runs `action` with the cached values of the entry in `candidate`, if that fits the operands.
    fn if_entry_fits(&self, candidate: TokenStream, action: TokenStream) -> TokenStream {
        let entry = hidden("entry");
        let names = self.cached.iter().map(|cached| &cached.name);
        let (assumptions, guards) = (self.assumption_fields(), and_all(&self.cached_guards));
        quote! {
            if let ::core::option::Option::Some(#entry) = #candidate {
                #(let #names = #entry.#names;)*
                if true #(&& #entry.#assumptions.is_valid())* #guards {
                    #action
                }
            }
        }
    }

    /// The hash of the operands that the guard compares.
    fn hash(&self) -> TokenStream {
        self.keys.iter().fold(
            quote!(0),
            |hash, key| quote_spanned!(key.span()=> ::perigord::specialize::hash_key(#hash, #key)),
        )
    }
}

impl Dispatch {
    /// Statements that return the result of `case` if it has, or can share, an entry for the operands.
    pub fn search_entries(&self, case: &Case) -> TokenStream {
        let (field, name, body) = (&self.state.field, &case.name, &case.body);
        let (slot, found, is_hit) = (hidden("slot"), hidden("found"), hidden("is_hit"));
        let try_slot = case.if_entry_fits(quote!(#slot.get()), quote!(return #body;));
        let mut search = quote!(#[explode] for #slot in &self.#field.#name.slots { #try_slot });
        if case.is_shared() {
            let (hash, make_entry) = (case.hash(), self.make_entry(case));
            let check = case.if_entry_fits(quote!(#found), quote!(#is_hit = true;));
            let run = case.if_entry_fits(quote!(#found), quote!(return #body;));
            // A hit and a miss meet before the body, so that compiled code holds it once.
            search.extend(quote! {
                let mut #found = self.#field.#name.find(#hash);
                let mut #is_hit = false;
                #check
                if !#is_hit {
                    #found = #make_entry;
                }
                #run
            });
        }
        search
    }

    fn maker_name(&self, case: &Case) -> Ident {
        self.helper_name(&format!("caching_{}", case.bit.trailing_zeros()))
    }

    /// The parameters that making an entry needs. Passing the others would make compiled code
    /// allocate them, or write out the frame.
    fn maker_parameters(&self, case: &Case) -> Vec<&Ident> {
        let (scrutinee, guards, cached_guards) =
            (&self.operands, &case.guards, &case.cached_guards);
        let (values, assumptions) = (case.cached.iter().map(|it| &it.value), &case.assumptions);
        let used =
            quote!(#scrutinee, #(#guards,)* #(#cached_guards,)* #(#values,)* #(#assumptions,)*);
        let parameters = self.parameters.iter();
        parameters
            .filter(|name| mentions(used.clone(), name))
            .collect()
    }

    /// An expression that adds an entry for the operands and activates the case. It gives `None` if
    /// there is no room, or if the entry would not fit them.
    pub fn make_entry(&self, case: &Case) -> TokenStream {
        self.call(&self.maker_name(case), self.maker_parameters(case))
    }

    fn maker_signature(&self, case: &Case) -> Signature {
        let (used, entry_type) = (self.maker_parameters(case), self.entry_name(case));
        let inputs = self.method.sig.inputs.iter().filter(|input| match input {
            FnArg::Receiver(_) => true,
            FnArg::Typed(typed) => {
                matches!(&*typed.pat, Pat::Ident(it) if used.contains(&&it.ident))
            }
        });
        Signature {
            ident: self.maker_name(case),
            inputs: inputs.cloned().collect(),
            output: parse_quote!(-> ::core::option::Option<::perigord::Gc<#entry_type>>),
            ..self.method.sig.clone()
        }
    }

    /// The boundary behind [`Dispatch::make_entry`]. It matches the operands again, because the
    /// types of the pattern's variables are unknown here, so they cannot be its parameters.
    pub fn entry_maker(&self, case: &Case) -> TokenStream {
        let (field, name, entry) = (&self.state.field, &case.name, hidden("entry"));
        let (scrutinee, pattern, guards) = (&self.operands, &case.pattern, and_all(&case.guards));
        let hash = case.is_shared().then(|| case.hash()).into_iter();
        let (new_entry, activation) = (self.new_entry(case), self.activate(case));
        let report = self.state.splits.then(
            || quote!(if self.#field.#name.is_polymorphic() { ::perigord::report_polymorphism(); }),
        );
        let (common, signature) = (self.common_attributes(), self.maker_signature(case));
        quote! {
            #[cold]
            #[inline(never)]
            #[boundary]
            #[allow(unreachable_patterns)]
            #common
            #signature {
                let #entry = match #scrutinee {
                    #pattern if true #guards => self.#field.#name.add(#(#hash,)* || #new_entry)?,
                    _ => return ::core::option::Option::None,
                };
                #activation
                #report
                ::core::option::Option::Some(#entry)
            }
        }
    }

    /// An expression that computes an entry, or `None` if the guard refuses it.
    fn new_entry(&self, case: &Case) -> TokenStream {
        let entry_type = self.entry_name(case);
        let names: Vec<_> = case.cached.iter().map(|cached| &cached.name).collect();
        let types = case.cached.iter().map(|cached| &cached.ty);
        let values = case.cached.iter().map(|cached| &cached.value);
        let (fields, assumptions) = (case.assumption_fields(), &case.assumptions);
        let guards = and_all(&case.cached_guards);
        quote!({
            #(let #names: #types = #values;)*
            if true #guards {
                ::core::option::Option::Some(#entry_type {
                    #(#names,)*
                    #(#fields: #assumptions,)*
                })
            } else {
                ::core::option::Option::None
            }
        })
    }
}
