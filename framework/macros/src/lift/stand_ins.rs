//! Stand-ins for the companions of callees, which make a call of something unmarked one clear error.
//! `perigord::lifted::unmarked` explains how.

use super::syntax::{forwarder, generated, hidden, is_associated, last_name, probe};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::{BTreeMap, BTreeSet};
use syn::{ExprMethodCall, ExprPath, Ident, PathArguments};

/// What some bodies call by a name that rustc looks up in a type.
#[derive(Default)]
pub struct Callees {
    /// For each method, how many generic arguments and how many others it is given.
    methods: BTreeMap<String, (usize, usize)>,
    /// What is called as `Type::name`.
    functions: BTreeSet<String>,
}

impl Callees {
    /// `call` has its author's name, and all its arguments but the last hidden one.
    pub fn add_method(&mut self, call: &ExprMethodCall) {
        let generics = call.turbofish.as_ref().map_or(0, |it| it.args.len());
        let counts = (generics, call.args.len());
        self.methods.entry(unraw(&call.method)).or_insert(counts);
    }

    pub fn add_function(&mut self, function: &ExprPath) {
        if !is_free(function) {
            self.functions.insert(unraw(last_name(&function.path)));
        }
    }

    pub fn add_all(&mut self, other: &Callees) {
        self.methods.extend(other.methods.clone());
        self.functions.extend(other.functions.clone());
    }

    /// The traits that hold the stand-ins.
    pub fn stand_ins(&self) -> TokenStream {
        let (unmarked, hidden) = (quote!(::perigord::lifted::unmarked), hidden());
        let (mut methods, mut functions) = (Vec::new(), Vec::new());
        for (name, &(generics, arguments)) in &self.methods {
            let name = Ident::new(name, Span::call_site());
            // A path would find both this stand-in and the function of a trait, and be ambiguous.
            if self.functions.contains(&name.to_string()) {
                functions.push(forwarder(&name));
                continue;
            }
            let generics: Vec<_> = (0..generics).map(|it| format_ident!("T{it}")).collect();
            let arguments = vec![quote!(_: impl Sized); arguments];
            // rustc tries `&mut` last. With `self: &mut Self` spelt out, it does not suggest the trait.
            methods.extend([forwarder(&name), probe(&name)].map(|name| {
                quote!(fn #name<#(#generics),*>(self: &mut Self, #(#arguments,)* _: #unmarked::Unmarked) -> R { loop {} })
            }));
        }
        let names = self
            .functions
            .iter()
            .map(|it| Ident::new(it, Span::call_site()));
        functions.extend(names.map(|name| probe(&name)));
        let methods = (!methods.is_empty()).then(|| {
            quote! {
                #hidden trait HasMarkedMethod<K, R> { #(#methods)* }
                impl<T: ?Sized + #unmarked::Receiver<K>, K, R> HasMarkedMethod<K, R> for T {}
            }
        });
        let functions = (!functions.is_empty()).then(|| {
            quote! {
                #hidden trait HasMarkedFunction { #(fn #functions(self: &Self) {})* }
                impl<T: ?Sized + #unmarked::MarkedFunction> HasMarkedFunction for T {}
            }
        });
        quote!(#methods #functions)
    }

    /// `items`, in a scope that has the stand-ins.
    pub fn around(&self, items: TokenStream) -> TokenStream {
        match self.stand_ins() {
            stand_ins if stand_ins.is_empty() => items,
            stand_ins => quote!(const _: () = { #stand_ins #items };),
        }
    }
}

fn unraw(name: &Ident) -> String {
    syn::ext::IdentExt::unraw(name).to_string()
}

fn is_free(function: &ExprPath) -> bool {
    function.qself.is_none() && !is_associated(&function.path)
}

/// The probe of a function that is called by its path.
pub fn probe_of(function: &ExprPath) -> TokenStream {
    let mut path = function.clone();
    let last = path.path.segments.last_mut().expect("a path has a segment");
    if !is_free(function) {
        last.ident = probe(&last.ident);
        return quote!(#path);
    }
    let turbofish = std::mem::replace(&mut last.arguments, PathArguments::None);
    quote_spanned!(generated(last.ident.span())=> ({
        #[allow(unused_imports)]
        use {::perigord::lifted::unmarked::free::*, #path as Callee};
        Callee::in_lifted_code #turbofish
    }))
}

/// A call of the companion `name` of a method. `arguments` lack the last one, which is `held`.
///
/// Every token that an error may point at lies on the method's name, so that both halves agree.
pub fn method_call(
    receiver: TokenStream,
    name: Ident,
    call: &ExprMethodCall,
    arguments: TokenStream,
    held: TokenStream,
) -> TokenStream {
    let turbofish = &call.turbofish;
    quote_spanned!(generated(call.method.span())=>
        (#receiver).#name #turbofish(#arguments ::perigord::lifted::unmarked::MarkedMethod::pass(#held))
    )
}
