//! The two ways into a marked function: under its own name from plain Rust, and through its
//! forwarder from lifted code.
//!
//! A forwarder has a last parameter for the list of what its callers hold. Before each closure it
//! has one for what that captures, and it passes the closure a list too. The body of a lifted
//! function lies in its forwarder, and that of a boundary under its own name.

use super::function::Function;
use super::mode::{Mode, is_framework};
use super::native::{Class, captures_of, nested, support};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, FnArg, Ident, ParenthesizedGenericArguments, Pat, Signature, Type, Visibility,
    WherePredicate, parse_quote,
};

/// The paths by which one way calls the other, and the name of the forwarder.
pub struct Names {
    pub plain: TokenStream,
    pub forwarder: TokenStream,
    pub forwarder_name: Ident,
}

/// Finds the signature of a closure in its bounds, and adds the list to it.
struct CallBounds {
    arity: usize,
}

impl VisitMut for CallBounds {
    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        arguments: &mut ParenthesizedGenericArguments,
    ) {
        self.arity = arguments.inputs.len();
        add_held(arguments);
    }
}

/// Adds the list to the parameters of a closure.
pub fn add_held(arguments: &mut ParenthesizedGenericArguments) {
    let support = support();
    let held: ParenthesizedGenericArguments = parse_quote!((#support::Held));
    arguments.inputs.extend(held.inputs);
}

/// The name of a type parameter, or of one behind references.
fn named_type(of: &Type) -> Option<&Ident> {
    match of {
        Type::Reference(reference) => named_type(&reference.elem),
        Type::Paren(inner) => named_type(&inner.elem),
        Type::Path(path) => path.path.get_ident(),
        _ => None,
    }
}

/// Whether an attribute is about the code of a function, and not about its name.
fn belongs_to_body(attribute: &Attribute) -> bool {
    let names = ["inline", "cold", "allow", "expect", "warn", "deny"];
    names.iter().any(|name| attribute.path().is_ident(name))
}

impl Function {
    /// `signature` with the hidden parameters, and for each parameter the arity if it is a closure.
    pub fn extended(&self, mut signature: Signature) -> (Signature, Vec<Option<usize>>) {
        let (support, mut arities) = (support(), Vec::new());
        let mut extended_types = Vec::<(Ident, usize)>::new();
        let inputs = std::mem::take(&mut signature.inputs);
        for (mut input, parameter) in inputs.into_iter().zip(&self.parameters) {
            arities.push(None);
            if let (FnArg::Typed(typed), true) = (&mut input, parameter.is_closure) {
                let mut bounds = CallBounds { arity: 0 };
                bounds.visit_type_mut(&mut typed.ty);
                if let Some(name) = named_type(&typed.ty) {
                    match extended_types.iter().find(|(other, _)| other == name) {
                        Some((_, arity)) => bounds.arity = *arity,
                        None => extend_bounds(&mut signature.generics, name, &mut bounds),
                    }
                    extended_types.push((name.clone(), bounds.arity));
                }
                *arities.last_mut().expect("it was just pushed") = Some(bounds.arity);
                let captures = match &parameter.pattern {
                    Some(Pat::Ident(binding)) => captures_of(&binding.ident),
                    _ => format_ident!("__captures_of_{}", arities.len()),
                };
                (signature.inputs)
                    .push(parse_quote!(#[allow(unused)] #captures: impl #support::Keep));
            }
            signature.inputs.push(input);
        }
        let held = match self.mode {
            // The framework writes these bodies by hand.
            Mode::Intrinsic(_) | Mode::Model(_) => quote!(held),
            _ => quote!(__held),
        };
        (signature.inputs).push(parse_quote!(#[allow(unused)] #held: #support::Held));
        (signature, arities)
    }

    /// Its generic parameters, with the bounds that they have in the forwarder.
    pub fn generics_with_held(&self) -> syn::Generics {
        match self.takes_closure() {
            true => self.extended(self.signature.clone()).0.generics,
            false => self.signature.generics.clone(),
        }
    }

    /// The forwarder's signature, with plain parameters.
    pub fn forwarder_signature(&self, name: Ident) -> Signature {
        self.extended(self.plain_signature(name).0).0
    }

    /// The function under its own name, and its forwarder. `owner` is the name of its type.
    pub fn entries(&self, visibility: &Visibility, owner: &str, names: &Names) -> [TokenStream; 2] {
        let (attributes, body, errors) = (&self.attributes, &self.body, &self.errors);
        let allowed: Vec<_> = attributes
            .iter()
            .filter(|it| it.path().is_ident("allow"))
            .collect();
        let has_native_half = self.twin.is_some() || !matches!(self.mode, Mode::Lift);
        if self.mode.is_boundary() || !has_native_half {
            let (signature, hidden) = (&self.signature, self.hidden());
            let forwarder = self.forward_to_boundary(owner, names);
            return [
                quote!(#(#attributes)* #[allow(dead_code)] #visibility #signature #body #errors),
                quote!(#(#allowed)* #hidden #[inline(always)] #visibility #forwarder),
            ];
        }
        let (of_body, of_name): (Vec<_>, Vec<_>) =
            attributes.iter().partition(|it| belongs_to_body(it));
        let (conditions, plain) = (self.conditions(), self.enter_from_plain_rust(names));
        let (signature, _) = self.extended(Signature {
            ident: names.forwarder_name.clone(),
            ..self.signature.clone()
        });
        let plain = quote! {
            #(#of_name)* #(#allowed)* #[allow(dead_code, clippy::too_many_arguments)] #[inline(always)]
            #visibility #plain
        };
        let forwarder = quote! {
            #conditions #(#of_body)* #[doc(hidden)]
            #[allow(dead_code, non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments)]
            #visibility #signature #body
        };
        [plain, forwarder]
    }

    /// The closures of plain Rust take no list, so each is called from an anchor.
    fn enter_from_plain_rust(&self, names: &Names) -> TokenStream {
        let (mut signature, arguments) = self.plain_signature(self.name().clone());
        let (support, (_, arities)) = (support(), self.extended(signature.clone()));
        let mut passed = Vec::new();
        for ((argument, arity), input) in arguments.iter().zip(arities).zip(&mut signature.inputs) {
            let (Some(arity), FnArg::Typed(typed)) = (arity, input) else {
                passed.push(argument.clone());
                continue;
            };
            typed.attrs.push(parse_quote!(#[allow(unused_mut)]));
            *typed.pat = parse_quote!(mut #argument);
            let inputs: Vec<_> = (0..arity).map(|it| format_ident!("__{it}")).collect();
            let borrow = match &*typed.ty {
                Type::Reference(syn::TypeReference { mutability, .. }) => quote!(&#mutability),
                _ => TokenStream::new(),
            };
            passed.push(quote!(()));
            passed.push(quote!(#borrow |#(#inputs,)* __held| {
                ::perigord::stack::anchored(__held, || #argument(#(#inputs),*))
            }));
        }
        let (forwarder, turbofish) = (&names.forwarder, self.turbofish_without_closures());
        let call = quote!(#forwarder #turbofish(#(#passed,)* #support::Held::NOTHING));
        self.with_call(&signature, call)
    }

    fn turbofish_without_closures(&self) -> TokenStream {
        let closures = self.parameters.iter().filter(|it| it.is_closure);
        let closures: Vec<_> = closures.filter_map(|it| named_type(&it.of)).collect();
        let generics = self.signature.generics.params.iter();
        let arguments = generics.filter_map(|parameter| match parameter {
            syn::GenericParam::Type(it) if closures.contains(&&it.ident) => Some(quote!(_)),
            syn::GenericParam::Type(syn::TypeParam { ident, .. })
            | syn::GenericParam::Const(syn::ConstParam { ident, .. }) => Some(quote!(#ident)),
            syn::GenericParam::Lifetime(_) => None,
        });
        quote!(::<#(#arguments),*>)
    }

    fn forward_to_boundary(&self, owner: &str, names: &Names) -> TokenStream {
        let (signature, arguments) = self.plain_signature(names.forwarder_name.clone());
        let (plain, turbofish) = (&names.plain, self.turbofish());
        let call = quote!(#plain #turbofish(#(#arguments),*));
        let body = self.cross_boundary(owner, &arguments, call);
        self.with_call(&self.extended(signature).0, body)
    }

    /// Makes `call`, which takes `arguments`, as lifted code has to call a boundary of this mode.
    pub fn cross_boundary(
        &self,
        owner: &str,
        arguments: &[TokenStream],
        call: TokenStream,
    ) -> TokenStream {
        let (support, stack) = (support(), quote!(::perigord::stack));
        let effects = match &self.mode {
            Mode::Boundary(effects) => effects,
            Mode::Unscanned(span) => {
                let promise = quote_spanned!(*span=> unsafe { #support::promise() });
                return quote!({ #promise; #stack::without_region(__held, move || #call) });
            }
            // The body has an error, so this never runs.
            _ => return quote!(::perigord::lifted::shadow::never()),
        };
        if effects == "All" {
            let parameters = arguments.iter().zip(&self.parameters);
            let kept = parameters.filter_map(|(name, parameter)| {
                let parts = match Class::of_parameter(&parameter.of) {
                    Class::Scalar => return None,
                    _ => Class::Parameter.parts(),
                };
                Some(quote!(#support::keep::<#parts, _>(&#name)))
            });
            let kept = nested(kept.collect::<Vec<_>>().into_iter());
            return quote!(#stack::in_region(__held.and(#kept).list(), move || #call));
        }
        let (name, declared) = (self.qualified_name(owner), quote!(::perigord::declared));
        let declaration = quote!((&#declared::Declaration {
            name: #name,
            effects: ::perigord::lifted::Effects::#effects,
        }));
        let check = match effects == "Pure" && !self.diverges() {
            true => quote!(check_pure(&[#(#declared::comparable(&#arguments)),*], move || #call)),
            false => quote!(check(move || #call)),
        };
        // The framework's own boundaries are tested in a debug build, and are on every hot path.
        let is_checking = match is_framework() {
            true => quote!(::core::cfg!(debug_assertions)),
            false => quote!(#declared::is_checking()),
        };
        quote!(if #is_checking { #declaration.#check } else { #call })
    }
}

fn extend_bounds(generics: &mut syn::Generics, name: &Ident, bounds: &mut CallBounds) {
    for parameter in generics.type_params_mut().filter(|it| it.ident == *name) {
        bounds.visit_type_param_mut(parameter);
    }
    for predicate in generics
        .where_clause
        .iter_mut()
        .flat_map(|it| &mut it.predicates)
    {
        if let WherePredicate::Type(predicate) = predicate
            && named_type(&predicate.bounded_ty) == Some(name)
        {
            bounds.visit_predicate_type_mut(predicate);
        }
    }
}
