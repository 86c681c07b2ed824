//! Generates the type that holds a method's active cases and their caches.

use super::parse::{Case, Dispatch};
use super::tokens::mask;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

impl Case {
    /// The fields of its entries that hold assumptions.
    pub fn assumption_fields(&self) -> Vec<Ident> {
        let indices = 0..self.assumptions.len();
        indices.map(|at| format_ident!("assumption_{at}")).collect()
    }
}

impl Dispatch {
    pub fn cached_cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.has_entries())
    }

    pub fn entry_name(&self, case: &Case) -> Ident {
        format_ident!("{}Entry{}", self.state.name, case.bit.trailing_zeros())
    }

    /// The narrowest integer with a bit for each case.
    fn mask_type(&self) -> Ident {
        format_ident!("u{}", self.cases.len().next_power_of_two().max(8))
    }

    /// The state's type, and the type of each cached case's entries.
    pub fn state_types(&self) -> TokenStream {
        let (visibility, name) = (&self.state.visibility, &self.state.name);
        let doc = format!("The active cases of `{}`.", self.method.sig.ident);
        let mask_type = self.mask_type();
        let caches = self.cached_cases().map(|case| {
            let (field, entry, limit) = (&case.name, self.entry_name(case), case.limit);
            match case.is_shared() {
                true => quote!(#field: ::perigord::specialize::SharedCache<#entry, #limit>),
                false => quote!(#field: ::perigord::specialize::InlineCache<#entry, #limit>),
            }
        });
        let entries = self.cached_cases().map(|case| self.entry_type(case));
        let cache_names = self.cached_cases().map(|case| &case.name);
        let permanent = self.cases.iter().filter(|case| case.is_permanent);
        let permanent = mask(permanent.map(|case| case.bit).sum());
        let (activation, reports) = (self.activation(), self.reports());
        quote! {
            #[doc = #doc]
            #[derive(::perigord::Trace)]
            #visibility struct #name {
                active_cases: ::perigord::State<#mask_type>,
                #(#caches,)*
            }

            impl ::core::default::Default for #name {
                #[inline]
                fn default() -> Self {
                    #name {
                        active_cases: ::perigord::State::new(#permanent),
                        #(#cache_names: ::core::default::Default::default(),)*
                    }
                }
            }

            #activation
            #reports
            #(#entries)*
        }
    }

    /// The method that turns a case on, and those that it replaces off.
    fn activation(&self) -> TokenStream {
        let (name, mask_type) = (&self.state.name, self.mask_type());
        let clearings = self.cached_cases().map(|case| {
            let (field, bit) = (&case.name, mask(case.bit));
            quote!(if replaced & #bit != 0 { self.#field.clear(); })
        });
        let activate = quote!(::perigord::specialize::activate(
            &self.active_cases,
            bit,
            replaced
        ));
        // Reporting walks the stack, which a boundary with fewer effects may not.
        let (effects, activate) = match self.state.splits {
            true => (
                None,
                quote!(if #activate { ::perigord::report_polymorphism(); }),
            ),
            false => (Some(quote!((writes))), quote!(#activate;)),
        };
        quote! {
            #[::perigord::lift]
            impl #name {
                #[cold]
                #[inline(never)]
                #[boundary #effects]
                fn activate(&self, bit: #mask_type, replaced: #mask_type) {
                    #(#clearings)*
                    #activate
                }
            }
        }
    }

    /// What `print_tree` and `explain` ask of the state.
    fn reports(&self) -> TokenStream {
        let name = &self.state.name;
        let descriptions = self.cases.iter().map(|case| {
            let (field, text) = (&case.name, case.name.to_string());
            match case.has_entries() {
                true => quote!((#text, ::core::option::Option::Some(&self.#field))),
                false => quote!((#text, ::core::option::Option::None)),
            }
        });
        let shared = self.cases.iter().filter(|case| case.is_shared());
        let shared = shared.map(|case| &case.name);
        quote! {
            impl ::perigord::Specialization for #name {
                fn is_generic(&self) -> bool {
                    self.active_cases.get().count_ones() > 1 #(|| self.#shared.is_past_limit())*
                }

                fn generality(&self) -> ::perigord::Generality {
                    ::perigord::Generality::SeveralCases
                }
            }

            impl ::core::fmt::Debug for #name {
                fn fmt(&self, formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    let active = ::core::convert::Into::into(self.active_cases.get());
                    ::perigord::specialize::describe(formatter, active, &[#(#descriptions),*])
                }
            }
        }
    }

    fn entry_type(&self, case: &Case) -> TokenStream {
        let name = self.entry_name(case);
        let names = case.cached.iter().map(|cached| &cached.name);
        let types = case.cached.iter().map(|cached| &cached.ty);
        let assumptions = case.assumption_fields();
        quote! {
            #[derive(::perigord::Trace)]
            struct #name {
                #(#names: #types,)*
                #(#assumptions: ::perigord::Assumption,)*
            }

            impl ::perigord::CacheEntry for #name {}

            impl ::perigord::specialize::CaseEntry for #name {
                fn is_valid(&self) -> bool {
                    true #(&& self.#assumptions.is_valid())*
                }
            }
        }
    }
}
