//! Generates the state type, the lifted fast path and the native slow path.
//!
//! The fast path tries the active cases in order. When none applies it deoptimises, and the slow
//! path activates the first case that matches and dispatches again.

use super::overlap::may_overlap;
use super::parse::{Case, Dispatch};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Ident};

/// A variable that the author's code cannot name.
fn hidden(name: &str) -> Ident {
    Ident::new(&format!("specialized_{name}"), Span::mixed_site())
}

/// `&& condition` for each.
fn and_all(conditions: &[Expr]) -> TokenStream {
    let conditions = conditions.iter().map(|condition| match condition {
        Expr::Binary(either) if matches!(either.op, syn::BinOp::Or(_)) => quote!((#condition)),
        _ => quote!(#condition),
    });
    quote!(#(&& #conditions)*)
}

fn assumption_fields(case: &Case) -> Vec<Ident> {
    let indices = 0..case.assumptions.len();
    indices.map(|at| format_ident!("assumption_{at}")).collect()
}

pub fn expand(dispatch: &Dispatch) -> TokenStream {
    let state = dispatch.state_type();
    let cached = dispatch.cached_cases();
    let entries = cached.map(|case| dispatch.entry_type(case));
    let mut block = dispatch.block.clone();
    for method in [dispatch.fast_path(), dispatch.slow_path(), dispatch.retry()] {
        block.items.push(syn::parse_quote!(#method));
    }
    quote! {
        #state
        #(#entries)*
        #[::perigord::lift]
        #block
    }
}

impl Dispatch {
    fn cached_cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.has_entries())
    }

    fn entry_name(&self, case: &Case) -> Ident {
        format_ident!("{}Entry{}", self.state.name, case.bit.trailing_zeros())
    }

    fn slow_name(&self) -> Ident {
        format_ident!("specialize_{}", self.method.sig.ident)
    }

    fn retry_name(&self) -> Ident {
        format_ident!("retry_{}", self.method.sig.ident)
    }

    /// The bits of the cases whose activation rules `case` out.
    fn replacers(&self, case: &Case) -> u32 {
        let replacers = self
            .cases
            .iter()
            .filter(|other| other.replaces & case.bit != 0);
        replacers.map(|other| other.bit).sum()
    }

    fn state_type(&self) -> TokenStream {
        let (visibility, name) = (&self.state.visibility, &self.state.name);
        let doc = format!("The active cases of `{}`.", self.method.sig.ident);
        let caches = self.cached_cases().map(|case| {
            let (field, entry, limit) = (&case.name, self.entry_name(case), case.limit);
            quote!(#field: [::perigord::specialize::Slot<#entry>; #limit])
        });
        let descriptions = self.cases.iter().map(|case| {
            let (field, text) = (&case.name, case.name.to_string());
            match case.has_entries() {
                true => quote!((#text, ::perigord::specialize::count_entries(&self.#field))),
                false => quote!((#text, 0)),
            }
        });
        quote! {
            #[doc = #doc]
            #[derive(::core::default::Default, ::perigord::Trace)]
            #visibility struct #name {
                active_cases: ::perigord::State<u32>,
                #(#caches,)*
            }

            impl ::perigord::Specialization for #name {
                fn is_generic(&self) -> bool {
                    self.active_cases.get().count_ones() > 1
                }
            }

            impl ::core::fmt::Debug for #name {
                fn fmt(&self, formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    let cases = [#(#descriptions),*];
                    ::perigord::specialize::describe(formatter, self.active_cases.get(), &cases)
                }
            }
        }
    }

    fn entry_type(&self, case: &Case) -> TokenStream {
        let name = self.entry_name(case);
        let names = case.cached.iter().map(|cached| &cached.name);
        let types = case.cached.iter().map(|cached| &cached.ty);
        let assumptions = assumption_fields(case);
        quote! {
            #[derive(::perigord::Trace)]
            struct #name {
                #(#names: #types,)*
                #(#assumptions: ::perigord::Assumption,)*
            }
        }
    }

    fn fast_path(&self) -> TokenStream {
        let syn::ImplItemFn {
            attrs, vis, sig, ..
        } = &self.method;
        let (field, scrutinee, parameters) = (&self.state.field, &self.operands, &self.parameters);
        let (operands, active) = (hidden("operands"), hidden("active"));
        let cases = (0..self.cases.len()).map(|index| self.fast_case(index));
        let (slow, again) = (self.slow_name(), self.retry_name());
        quote! {
            #(#attrs)*
            #[allow(unused_variables, unused_parens, irrefutable_let_patterns, unreachable_code)]
            #[allow(clippy::collapsible_if, clippy::redundant_pattern_matching)]
            #vis #sig {
                let #operands = #scrutinee;
                let #active = self.#field.active_cases.get();
                #(#cases)*
                ::perigord::deoptimize();
                self.#slow(#(#parameters),*);
                self.#again(#(#parameters),*)
            }
        }
    }

    /// Conditions under which no earlier case has a claim on the operands. They come after the
    /// case's own pattern, so that in compiled code known tags decide most of them.
    fn precedence(&self, index: usize) -> Vec<TokenStream> {
        let (operands, active) = (hidden("operands"), hidden("active"));
        let case = &self.cases[index];
        let rivals = self.cases[..index].iter().filter(|rival| {
            let is_optimization = rival.has_entries() || case.replaces & rival.bit != 0;
            !is_optimization && may_overlap(&rival.pattern, &case.pattern)
        });
        let conditions = rivals.map(|rival| {
            let (pattern, guards) = (&rival.pattern, and_all(&rival.guards));
            let dealt_with = rival.bit | self.replacers(rival);
            quote! {
                (if #active & #dealt_with == 0 && let #pattern = #operands #guards {
                    false
                } else {
                    true
                })
            }
        });
        conditions.collect()
    }

    fn fast_case(&self, index: usize) -> TokenStream {
        let (operands, active) = (hidden("operands"), hidden("active"));
        let case = &self.cases[index];
        let Case {
            bit, pattern, body, ..
        } = case;
        let precedence = self.precedence(index);
        // The rivals' guards must not see this case's bindings, so its pattern is matched twice.
        let precedence = (!precedence.is_empty())
            .then(|| quote!(&& ::core::matches!(#operands, #pattern) #(&& #precedence)*));
        let guards = and_all(&case.guards);
        let action = match case.has_entries() {
            true => self.search_entries(case),
            false => quote!(return #body;),
        };
        quote! {
            if #active & #bit != 0 #precedence && let #pattern = #operands #guards {
                #action
            }
        }
    }

    fn search_entries(&self, case: &Case) -> TokenStream {
        let (slot, entry) = (hidden("slot"), hidden("entry"));
        let (field, cache, body) = (&self.state.field, &case.name, &case.body);
        let names = case.cached.iter().map(|cached| &cached.name);
        let (assumptions, guards) = (assumption_fields(case), and_all(&case.cached_guards));
        quote! {
            #[explode]
            for #slot in &self.#field.#cache {
                if let ::core::option::Option::Some(#entry) = #slot.get() {
                    #(let #names = #entry.#names;)*
                    if true #(&& #entry.#assumptions.is_valid())* #guards {
                        return #body;
                    }
                }
            }
        }
    }

    fn slow_path(&self) -> TokenStream {
        let mut signature = self.method.sig.clone();
        let fast = std::mem::replace(&mut signature.ident, self.slow_name());
        signature.output = syn::ReturnType::Default;
        let (field, scrutinee) = (&self.state.field, &self.operands);
        let (state, active) = (hidden("state"), hidden("active"));
        let arms = self.cases.iter().map(|case| self.slow_arm(case));
        // With the author's span, so that operands that no case covers are reported there.
        let choice = quote_spanned!(fast.span()=> match #scrutinee { #(#arms)* });
        quote! {
            #[cold]
            #[inline(never)]
            #[allow(unused_variables, unused_parens, irrefutable_let_patterns)]
            #[boundary]
            #signature {
                let #state = &self.#field;
                let #active = #state.active_cases.get();
                #choice
            }
        }
    }

    /// Dispatches again. That is no part of the slow path, which would hold the operands meanwhile.
    fn retry(&self) -> TokenStream {
        let mut signature = self.method.sig.clone();
        let fast = std::mem::replace(&mut signature.ident, self.retry_name());
        let parameters = &self.parameters;
        quote!(#[cold] #[inline(never)] #signature { self.#fast(#(#parameters),*) })
    }

    fn slow_arm(&self, case: &Case) -> TokenStream {
        let (state, active) = (hidden("state"), hidden("active"));
        let Case {
            bit,
            replaces,
            pattern,
            ..
        } = case;
        let mut conditions = and_all(&case.guards);
        if case.has_entries() {
            conditions.extend(self.add_entry(case));
        }
        let replacers = self.replacers(case);
        let guard = (replacers != 0 || !conditions.is_empty())
            .then(|| quote!(if #active & #replacers == 0 #conditions));
        let replaced = self
            .cached_cases()
            .filter(|other| replaces & other.bit != 0);
        let replaced = replaced.map(|other| &other.name);
        quote! {
            #pattern #guard => {
                #(::perigord::specialize::clear_entries(&#state.#replaced);)*
                ::perigord::specialize::activate(&#state.active_cases, #bit, #replaces);
            }
        }
    }

    /// A condition that adds an entry for these operands, if there is room and it would match them.
    fn add_entry(&self, case: &Case) -> TokenStream {
        let (state, entry) = (hidden("state"), hidden("entry"));
        let (cache, entry_type) = (&case.name, self.entry_name(case));
        let names: Vec<_> = case.cached.iter().map(|cached| &cached.name).collect();
        let types = case.cached.iter().map(|cached| &cached.ty);
        let values = case.cached.iter().map(|cached| &cached.value);
        let (fields, assumptions) = (assumption_fields(case), &case.assumptions);
        let guards = and_all(&case.cached_guards);
        quote! {
            && ::perigord::specialize::add_entry(
                &#state.#cache,
                |#entry| true #(&& #entry.#fields.is_valid())*,
                || {
                    #(let #names: #types = #values;)*
                    if true #guards {
                        ::core::option::Option::Some(#entry_type {
                            #(#names,)*
                            #(#fields: #assumptions,)*
                        })
                    } else {
                        ::core::option::Option::None
                    }
                },
            )
        }
    }
}
