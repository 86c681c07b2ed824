//! Generates the lifted methods that choose a case.
//!
//! | Method | Tries | If none applies |
//! |---|---|---|
//! | The author's | The active `inline` cases, or all active cases if none is `inline` | The next |
//! | `…_out_of_line`, if some are | The other active cases | The next |
//! | `…_learning` | The author's whole `match`, and activates the arm that it takes | |
//!
//! The first two also try an inactive case that has an active contender (see [`super::precedence`]),
//! and activate it where it matches. So a guard that holds is followed by its body.

use super::parse::{Case, Dispatch};
use super::precedence::{contenders, follows_cache, replacers};
use super::tokens::{and_all, hidden, mask};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, GenericParam, Ident, Signature};

impl Dispatch {
    pub fn methods(&self) -> Vec<TokenStream> {
        let inline_count = self.cases.iter().filter(|case| case.is_inline).count();
        let mut methods = match self.cases.split_at(inline_count) {
            ([], _) | (_, []) => vec![self.entry(&self.cases, self.learn())],
            (inline, others) => vec![
                self.entry(inline, self.go_out_of_line(others)),
                self.out_of_line(inline_count),
            ],
        };
        methods.push(self.learning());
        methods.extend(self.cached_cases().map(|case| self.entry_maker(case)));
        methods
    }

    /// The name of a method that serves the author's.
    pub fn helper_name(&self, suffix: &str) -> Ident {
        format_ident!("{}_{suffix}", self.method.sig.ident)
    }

    /// The head of a method that holds copies of the arms. If the author's method is a boundary, they
    /// may be any Rust, so this is one too.
    fn helper_signature(&self, suffix: &str) -> TokenStream {
        let boundary = (self.method.attrs.iter()).find(|it| it.path().is_ident("boundary"));
        let signature = Signature {
            ident: self.helper_name(suffix),
            ..self.method.sig.clone()
        };
        quote!(#boundary #signature)
    }

    /// The attributes that every generated method has.
    pub fn common_attributes(&self) -> TokenStream {
        let attributes = self.method.attrs.iter();
        let inherited =
            attributes.filter(|it| it.path().is_ident("allow") || it.path().is_ident("cfg"));
        quote! {
            #(#inherited)*
            #[allow(unused_variables, unused_parens, irrefutable_let_patterns, unreachable_code)]
            #[allow(clippy::collapsible_if, clippy::collapsible_match, clippy::single_match)]
            #[allow(clippy::redundant_pattern_matching, clippy::unit_arg, clippy::diverging_sub_expression, clippy::unused_unit)]
            #[allow(unused_braces)]
        }
    }

    /// Calls a method that has the author's generic parameters, with some of its other parameters.
    pub fn call<'a>(
        &self,
        name: &Ident,
        parameters: impl IntoIterator<Item = &'a Ident>,
    ) -> TokenStream {
        let generics = self.method.sig.generics.params.iter();
        let generics = generics.filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
        let generics: Vec<_> = generics.collect();
        let turbofish = (!generics.is_empty()).then(|| quote!(::<#(#generics),*>));
        let arguments = parameters.into_iter().map(|it| self.unshadowed(it));
        quote!(self.#name #turbofish(#(#arguments),*))
    }

    /// A cached case passes the parameters on from inside an arm, whose pattern may have reused
    /// their names. So a method with such a case copies them first.
    fn unshadowed(&self, parameter: &Ident) -> Ident {
        match self.cached_cases().next() {
            Some(_) => hidden(&format_ident!("parameter_{parameter}").to_string()),
            None => parameter.clone(),
        }
    }

    /// The statements that each method starts with.
    fn prologue(&self) -> TokenStream {
        let (field, active) = (&self.state.field, hidden("active"));
        let copies = self.parameters.iter().filter_map(|parameter| {
            let copy = self.unshadowed(parameter);
            (copy != *parameter).then(|| quote!(let #copy = #parameter;))
        });
        quote!(#(#copies)* let #active = self.#field.active_cases.get();)
    }

    /// A statement that evaluates the operands, and an expression for them. Plain variables need no
    /// copy, which the native half would have to keep alive beside them.
    fn bind_operands(&self) -> (TokenStream, TokenStream) {
        let is_variable = |operand: &Expr| matches!(operand, Expr::Path(_));
        let (scrutinee, operands) = (&self.operands, hidden("operands"));
        match scrutinee {
            Expr::Tuple(tuple) if tuple.elems.iter().all(is_variable) => {
                (quote!(), quote!(#scrutinee))
            }
            _ if is_variable(scrutinee) => (quote!(), quote!(#scrutinee)),
            _ => (quote!(let #operands = #scrutinee;), quote!(#operands)),
        }
    }

    /// A method's body: these `attempts` in turn, and then `otherwise`.
    fn body(
        &self,
        attempts: impl Iterator<Item = TokenStream>,
        otherwise: TokenStream,
    ) -> TokenStream {
        let (prologue, binding) = (self.prologue(), self.bind_operands().0);
        quote!({ #prologue #binding #(#attempts)* #otherwise })
    }

    /// The author's method, which tries these first `cases`.
    fn entry(&self, cases: &[Case], otherwise: TokenStream) -> TokenStream {
        let syn::ImplItemFn {
            attrs, vis, sig, ..
        } = &self.method;
        let attempts = (0..cases.len()).map(|index| self.attempt(index, contenders(cases, index)));
        let (common, body) = (self.common_attributes(), self.body(attempts, otherwise));
        let own = attrs.iter().filter(|it| !it.path().is_ident("allow"));
        quote!(#(#own)* #common #vis #sig #body)
    }

    /// Until one of the `others` is active, the compiler need not even look at their method.
    fn go_out_of_line(&self, others: &[Case]) -> TokenStream {
        let (active, bits) = (hidden("active"), mask(others.iter().map(|it| it.bit).sum()));
        let call = self.call(&self.helper_name("out_of_line"), &self.parameters);
        quote! {
            if #active & #bits == 0 {
                ::perigord::deoptimize();
            }
            #call
        }
    }

    fn out_of_line(&self, inline_count: usize) -> TokenStream {
        let attempts = (0..self.cases.len()).map(|index| {
            let contenders = contenders(&self.cases, index);
            match index < inline_count {
                true => self.attempt_if_inactive(index, contenders >> inline_count << inline_count),
                false => self.attempt(index, contenders),
            }
        });
        let (common, signature) = (
            self.common_attributes(),
            self.helper_signature("out_of_line"),
        );
        let body = self.body(attempts, self.learn());
        quote!(#[inline(never)] #common #signature #body)
    }

    fn learn(&self) -> TokenStream {
        let call = self.call(&self.helper_name("learning"), &self.parameters);
        quote!(::perigord::deoptimize(); #call)
    }

    /// Tries a case if it or one of these `contenders` is active.
    fn attempt(&self, index: usize, contenders: u32) -> TokenStream {
        let (case, active) = (&self.cases[index], hidden("active"));
        if case.is_permanent {
            return self.if_it_matches(case, quote!(true), self.run(case));
        }
        let (bit, wanted) = (mask(case.bit), mask(case.bit | contenders));
        let mut condition = quote!(::perigord::specialize::test_first(#active & #wanted != 0));
        let mut action = self.run(case);
        if contenders != 0 {
            condition.extend(self.is_not_replaced(case).map(|test| quote!(&& #test)));
            let activation = self.activate_in_passing(index);
            action = quote!(if #active & #bit == 0 { #activation } #action);
        }
        self.if_it_matches(case, condition, action)
    }

    /// Tries an `inline` case that was passed over, before these `contenders` get its operands.
    fn attempt_if_inactive(&self, index: usize, contenders: u32) -> TokenStream {
        if contenders == 0 || self.cases[index].is_permanent {
            return quote!();
        }
        let (case, active) = (&self.cases[index], hidden("active"));
        let (contenders, settled) = (
            mask(contenders),
            mask(case.bit | replacers(&self.cases, case)),
        );
        let condition = quote!(::perigord::specialize::test_first(#active & #contenders != 0) && #active & #settled == 0);
        let (activation, run) = (self.activate_in_passing(index), self.run(case));
        self.if_it_matches(case, condition, quote!(#activation #run))
    }

    fn if_it_matches(
        &self,
        case: &Case,
        condition: TokenStream,
        action: TokenStream,
    ) -> TokenStream {
        let (pattern, guards) = (&case.pattern, and_all(&case.guards));
        let operands = self.bind_operands().1;
        // Only a `match` tries the guard again for each alternative.
        match case.binds_in_alternatives && !case.guards.is_empty() {
            true => quote! {
                if #condition {
                    match #operands {
                        #pattern if true #guards => { #action }
                        _ => {}
                    }
                }
            },
            false => quote!(if #condition && let #pattern = #operands #guards { #action }),
        }
    }

    /// Statements that return the result of a case that matches, unless its cache lacks an entry.
    fn run(&self, case: &Case) -> TokenStream {
        let body = &case.body;
        match case.has_entries() {
            true => self.search_entries(case),
            false => quote!(return #body;),
        }
    }

    fn is_not_replaced(&self, case: &Case) -> Option<TokenStream> {
        let (active, replacers) = (hidden("active"), replacers(&self.cases, case));
        let bits = mask(replacers);
        (replacers != 0).then(|| quote!(#active & #bits == 0))
    }

    pub fn activate(&self, case: &Case) -> TokenStream {
        let (field, bit, replaced) = (&self.state.field, mask(case.bit), mask(case.replaces));
        quote!(self.#field.activate(#bit, #replaced);)
    }

    /// Statements for an inactive case that has turned out to match.
    fn activate_in_passing(&self, index: usize) -> TokenStream {
        let activation = match follows_cache(&self.cases, index) {
            true => {
                let call = self.call(&self.helper_name("learning"), &self.parameters);
                quote!(return #call;)
            }
            false => self.activate(&self.cases[index]),
        };
        quote!(::perigord::deoptimize(); #activation)
    }

    fn learning(&self) -> TokenStream {
        let (common, signature) = (self.common_attributes(), self.helper_signature("learning"));
        let (prologue, scrutinee) = (self.prologue(), &self.operands);
        let arms = self.cases.iter().map(|case| self.learning_arm(case));
        // With the author's span, so that operands that no case covers are reported there.
        let choice = quote_spanned!(self.method.sig.ident.span()=> match #scrutinee { #(#arms)* });
        quote!(#[cold] #[inline(never)] #common #signature { #prologue #choice })
    }

    fn learning_arm(&self, case: &Case) -> TokenStream {
        let (pattern, body) = (&case.pattern, &case.body);
        let mut conditions = TokenStream::new();
        conditions.extend(self.is_not_replaced(case).map(|test| quote!(&& #test)));
        conditions.extend(and_all(&case.guards));
        let action = if case.has_entries() {
            let entry = self.make_entry(case);
            conditions.extend(quote!(&& #entry.is_some()));
            self.call(&self.method.sig.ident, &self.parameters)
        } else {
            let activation = self.activate(case);
            quote!(#activation #body)
        };
        let guard = (!conditions.is_empty()).then(|| quote!(if true #conditions));
        quote!(#pattern #guard => { #action })
    }
}
