//! One marked function: its checks, and the pieces of its companions.

use super::entry::add_held;
use super::mode::Mode;
use super::stand_ins::Callees;
use super::syntax::{self, elided, generated, hidden, line};
use super::{native, normalize, refuse, twin};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Error, FnArg, GenericParam, Ident, Item, Pat, PathArguments, ReceiverKind,
    Result, ReturnType, Safety, Signature, Stmt, Type, TypeParamBound, WherePredicate, parse_quote,
};

/// A parameter. The receiver is the first.
pub struct Parameter {
    /// `None` for the receiver.
    pub pattern: Option<Pat>,
    /// For a closure, a type that a shadow can name and call.
    pub of: Type,
    pub is_closure: bool,
}

pub struct Function {
    pub mode: Mode,
    pub attributes: Vec<Attribute>,
    pub signature: Signature,
    pub parameters: Vec<Parameter>,
    /// The native half, if it has a body.
    pub body: Option<Block>,
    /// A `Twin`, if it has a body in the subset.
    pub twin: Option<TokenStream>,
    pub callees: Callees,
    /// What is wrong with the body. The function is still defined, so that its callers compile.
    pub errors: TokenStream,
}

impl Function {
    /// `outer` is the mode of the block that it is in, unless one of its own attributes says otherwise.
    pub fn new(
        outer: &Mode,
        mut attributes: Vec<Attribute>,
        signature: Signature,
        body: Option<Block>,
    ) -> Result<Function> {
        let mode = Mode::take(&mut attributes)?.unwrap_or_else(|| outer.clone());
        let parameters = parameters(&signature)?;
        if let (true, Some(closure)) = (
            mode.is_boundary(),
            parameters.iter().find(|parameter| parameter.is_closure),
        ) {
            return refuse(
                &closure.pattern,
                "a boundary cannot take a closure: pass values, or a `&dyn Trait`",
            );
        }
        if let Some(attribute) = attributes
            .iter()
            .find(|attribute| attribute.path().is_ident("track_caller"))
        {
            return refuse(
                attribute,
                "compiled code has no caller to track: remove this",
            );
        }
        let mut function = Function {
            mode,
            attributes,
            signature,
            parameters,
            body,
            twin: None,
            callees: Callees::default(),
            errors: TokenStream::new(),
        };
        if matches!(function.mode, Mode::Lift) {
            function.errors = function
                .split()
                .err()
                .map(Error::into_compile_error)
                .unwrap_or_default();
        }
        Ok(function)
    }

    /// Makes the two halves of the body.
    fn split(&mut self) -> Result<()> {
        let result = elided(self.result());
        let Some(body) = &mut self.body else {
            return Ok(());
        };
        // If the body is refused it stays as written, so that rustc finds no other fault in it.
        let mut normalized = body.clone();
        native::strip(body);
        normalize::normalize(&self.parameters, &mut normalized)?;
        let twin = twin::generate(&self.parameters, &result, &normalized)?;
        if let Some(keyword) = self.signature.constness {
            return refuse(keyword, "a lifted function cannot be `const`");
        }
        *body = normalized;
        native::strip(body);
        self.callees = native::rewrite(&mut self.signature, &self.parameters, body);
        self.twin = Some(twin);
        // What these lints suggest is outside the subset.
        self.attributes.push(parse_quote!(#[allow(
            clippy::explicit_auto_deref,
            clippy::manual_range_contains,
            clippy::redundant_closure
        )]));
        // A closure with nothing to keep alive is passed along with `()`.
        (self.attributes).push(parse_quote!(#[allow(clippy::unit_arg)]));
        Ok(())
    }

    /// Declares the stand-ins for its callees in each half, where no scope can be put around both.
    pub fn with_stand_ins_inside(mut self) -> Function {
        let stand_ins = std::mem::take(&mut self.callees).stand_ins();
        if let (Some(body), Some(twin)) = (&mut self.body, &mut self.twin) {
            *twin = quote!({ #stand_ins #twin });
            body.stmts.insert(0, Stmt::Item(Item::Verbatim(stand_ins)));
        }
        self
    }

    pub fn name(&self) -> &Ident {
        &self.signature.ident
    }

    /// Such as `Add::execute`.
    pub fn qualified_name(&self, owner: &str) -> String {
        match owner {
            "" => self.name().to_string(),
            _ => format!("{owner}::{}", self.name()),
        }
    }

    pub fn takes_closure(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.is_closure)
    }

    pub fn diverges(&self) -> bool {
        matches!(&self.signature.output, ReturnType::Type(_, result) if matches!(**result, Type::Never(_)))
    }

    pub fn result(&self) -> Type {
        match &self.signature.output {
            _ if self.diverges() => parse_quote!(::perigord::lifted::Bottom),
            ReturnType::Type(_, result) => (**result).clone(),
            ReturnType::Default => parse_quote!(()),
        }
    }

    /// Its type and constant parameters, as the arguments of a path.
    pub fn turbofish(&self) -> TokenStream {
        let names = self
            .signature
            .generics
            .params
            .iter()
            .filter_map(|parameter| match parameter {
                GenericParam::Type(parameter) => Some(&parameter.ident),
                GenericParam::Const(parameter) => Some(&parameter.ident),
                GenericParam::Lifetime(_) => None,
            });
        quote!(::<#(#names),*>)
    }

    /// The attributes of a companion.
    pub fn hidden(&self) -> TokenStream {
        let (conditions, hidden) = (self.conditions(), hidden());
        quote!(#conditions #hidden)
    }

    pub fn conditions(&self) -> TokenStream {
        let conditions = self
            .attributes
            .iter()
            .filter(|attribute| attribute.path().is_ident("cfg"));
        quote!(#(#conditions)*)
    }

    /// Its signature under another name and with plain parameters, and those as arguments.
    pub fn plain_signature(&self, name: Ident) -> (Signature, Vec<TokenStream>) {
        let mut signature = Signature {
            ident: name,
            constness: None,
            ..self.signature.clone()
        };
        let arguments = signature
            .inputs
            .iter_mut()
            .enumerate()
            .map(|(index, input)| match input {
                FnArg::Receiver(receiver) => {
                    receiver.mutability = None;
                    let keyword = receiver.self_token;
                    quote!(#keyword)
                }
                FnArg::Typed(typed) => {
                    let name = match &*typed.pat {
                        Pat::Ident(binding) => Ident::new(
                            binding.ident.to_string().trim_start_matches("r#"),
                            binding.ident.span(),
                        ),
                        _ => format_ident!("argument_{index}"),
                    };
                    let name = syn::parse2::<Ident>(quote!(#name))
                        .unwrap_or_else(|_| format_ident!("argument_{index}"));
                    *typed.pat = parse_quote!(#name);
                    quote!(#name)
                }
            });
        let arguments = arguments.collect();
        (signature, arguments)
    }

    pub fn with_call(&self, signature: &Signature, call: TokenStream) -> TokenStream {
        let mut signature = signature.clone();
        match &mut signature.safety {
            Safety::Unsafe(keyword) => {
                *keyword = Default::default();
                quote!(#signature { unsafe { #call } })
            }
            _ => quote!(#signature { #call }),
        }
    }

    pub fn probe_signature(&self, name: Ident, returns: TokenStream) -> Signature {
        Signature {
            output: parse_quote!(-> #returns),
            ..self.forwarder_signature(name)
        }
    }

    /// A probe's call of the forwarder, which is at this path.
    pub fn forward(&self, probe: &Signature, forwarder: &TokenStream) -> TokenStream {
        let (turbofish, arguments) = (self.turbofish(), arguments_of(probe));
        quote!(#forwarder #turbofish(#(#arguments),*))
    }

    /// The signature and the definition of a probe whose result type holds the target's function item.
    pub fn item_probe(
        &self,
        name: Ident,
        forwarder: &TokenStream,
        target: &TokenStream,
    ) -> (Signature, TokenStream) {
        let (result, shadow) = (self.result(), quote!(::perigord::lifted::shadow));
        let item = quote!(#shadow::Item<Self, impl ::core::marker::Copy + ::core::ops::Fn() -> ::perigord::lifted::Target>);
        let signature = self.probe_signature(name, quote!(#shadow::Called<#result, #item>));
        let (turbofish, call) = (self.turbofish(), self.forward(&signature, forwarder));
        let definition = self.with_call(
            &signature,
            quote!(#shadow::called(#target #turbofish, #call)),
        );
        (signature, definition)
    }

    pub fn target_signature(&self, name: &Ident, needs_sized: bool) -> TokenStream {
        let mut generics = self.generics_with_held();
        if needs_sized {
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(Self: ::core::marker::Sized));
        }
        let bounds = &generics.where_clause;
        quote!(fn #name #generics() -> ::perigord::lifted::Target #bounds)
    }

    /// A `Target` with this `Body`.
    pub fn target(&self, owner: &str, body: TokenStream) -> TokenStream {
        let name = self.qualified_name(owner);
        let parameters = self
            .parameters
            .iter()
            .map(|parameter| match describe(&parameter.of) {
                _ if parameter.is_closure => quote!(::core::option::Option::None),
                described => quote!(::core::option::Option::Some(#described)),
            });
        let result = describe(&if self.diverges() {
            parse_quote!(::perigord::lifted::Never)
        } else {
            elided(self.result())
        });
        let line = line(self.name().span());
        quote!(::perigord::lifted::Target {
            name: #name,
            file: ::core::file!(),
            line: #line,
            parameters: &[#(#parameters),*],
            result: #result,
            body: ::perigord::lifted::Body::#body,
        })
    }

    /// Its `Body`. `native` and `target` are the paths of its forwarder and its target.
    pub fn target_body(
        &self,
        native: &TokenStream,
        target: &TokenStream,
        always_expands: bool,
    ) -> TokenStream {
        let (lifted, turbofish) = (quote!(::perigord::lifted), self.turbofish());
        let thunk = self.thunk(native);
        match (&self.mode, &self.twin) {
            (Mode::Boundary(effects), _) => quote!(Boundary(#thunk, #lifted::Effects::#effects)),
            (Mode::Unscanned(_), _) => quote!(Boundary(#thunk, #lifted::Effects::All)),
            (Mode::Intrinsic(name), _) if self.calls_guest() => {
                quote!(Intrinsic(#lifted::Intrinsic::#name, Some(#thunk)))
            }
            (Mode::Intrinsic(name), _) => quote!(Intrinsic(#lifted::Intrinsic::#name, None)),
            (Mode::Model(model), _) => quote!(from(#model::target #turbofish().body)),
            (_, Some(twin)) if always_expands || self.takes_closure() => quote!(Expanded(#twin)),
            (_, Some(twin)) => {
                quote!(Lifted(#thunk, #twin, |__variables| #lifted::build(#target #turbofish, __variables)))
            }
            (_, None) => quote!(Expanded(#lifted::shadow::any())),
        }
    }

    fn calls_guest(&self) -> bool {
        matches!(&self.mode, Mode::Intrinsic(name) if name.to_string() == "CallGuest")
    }

    /// Compiled code holds nothing for a callee, so the thunk holds what is lent to it.
    pub fn thunk(&self, forwarder: &TokenStream) -> TokenStream {
        let (support, turbofish) = (native::support(), self.turbofish());
        let names: Vec<_> = (0..self.parameters.len())
            .map(|it| format_ident!("__{it}"))
            .collect();
        let arguments = self.parameters.iter().enumerate().map(|(index, Parameter { of, .. })| match index {
            // The instruction does not pass the call site.
            1 if self.calls_guest() => quote!(None),
            _ => quote_spanned!(generated(of.span())=> ::perigord::lifted::take_passed::<#of>(&mut __arguments)),
        });
        let may_collect = !matches!(&self.mode, Mode::Boundary(effects) if effects != "All");
        let may_lend = (self.parameters.iter()).any(|parameter| !syntax::is_scalar(&parameter.of));
        let passed = self.parameters.iter().enumerate();
        let passed = passed.filter(|(index, _)| *index != 1 || !self.calls_guest());
        let types = passed.map(|(_, parameter)| describe(&parameter.of));
        let lent = match may_collect && may_lend {
            true => quote!(#support::Lent { words: __arguments, types: const { &[#(#types),*] } }),
            false => quote!(()),
        };
        let call = quote!(#forwarder #turbofish(#(#names,)* #support::Record::list(&__lent)));
        let call = if self.diverges() {
            call
        } else {
            quote!(::perigord::Lift::flatten(#call, __results))
        };
        quote!(::perigord::lifted::thunk(|mut __arguments, __results| unsafe {
            let __lent = #support::Held::NOTHING.and(#lent);
            #(let #names = #arguments;)*
            #call
        }))
    }

    pub fn companion_names(&self) -> [Ident; 3] {
        [syntax::forwarder, syntax::probe, syntax::target].map(|rename| rename(self.name()))
    }
}

/// The parameters of a signature whose patterns are plain names, as arguments.
pub fn arguments_of(signature: &Signature) -> Vec<TokenStream> {
    let argument = |input: &FnArg| match input {
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        FnArg::Typed(typed) => typed.pat.to_token_stream(),
    };
    signature.inputs.iter().map(argument).collect()
}

/// Its description, as `Lift` gives it.
fn describe(of: &Type) -> TokenStream {
    quote_spanned!(generated(of.span())=> <#of as ::perigord::Lift>::TYPE)
}

fn parameters(signature: &Signature) -> Result<Vec<Parameter>> {
    if signature.asyncness.is_some() || signature.abi.is_some() {
        return refuse(
            signature.fn_token,
            "only a plain function can be lifted or a boundary",
        );
    }
    if let ReturnType::Type(_, result) = &signature.output {
        check_type(result)?;
    }
    let parameter = |input: &FnArg| match input {
        FnArg::Receiver(receiver) => {
            let of = match &receiver.kind {
                ReceiverKind::Value => parse_quote!(Self),
                ReceiverKind::Reference(_, _, None) => parse_quote!(&Self),
                _ => {
                    return refuse(
                        receiver,
                        "the receiver must be `self` or `&self`: change fields through a `Var` or a `State`",
                    );
                }
            };
            Ok(Parameter {
                pattern: None,
                of,
                is_closure: false,
            })
        }
        FnArg::Typed(typed) => {
            let closure = closure_type(&typed.ty, signature);
            if closure.is_none() {
                check_type(&typed.ty)?;
            }
            let is_closure = closure.is_some();
            Ok(Parameter {
                pattern: Some((*typed.pat).clone()),
                of: closure.unwrap_or_else(|| elided((*typed.ty).clone())),
                is_closure,
            })
        }
    };
    signature.inputs.iter().map(parameter).collect()
}

fn check_type(of: &Type) -> Result<()> {
    match of {
        Type::Reference(reference) if reference.mutability.is_some() => refuse(
            of,
            "lifted code cannot hold a `&mut`: change things through a `Var` or a `State`",
        ),
        Type::Reference(reference) if matches!(*reference.elem, Type::Path(_)) => Ok(()),
        Type::Reference(reference) => check_type(&reference.elem),
        Type::Path(_) => syntax::check_held_type(of),
        Type::ImplTrait(_) => refuse(
            of,
            "only a closure parameter can be `impl Trait` here: name the type",
        ),
        _ => Ok(()),
    }
}

/// For a parameter that is a closure, a type that can be called in the same way.
fn closure_type(of: &Type, signature: &Signature) -> Option<Type> {
    let call_signature = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => match &bound.path.segments.last()?.arguments {
            PathArguments::Parenthesized(arguments) => {
                let mut arguments = arguments.clone();
                add_held(&mut arguments);
                Some(parse_quote!(fn #arguments))
            }
            _ => None,
        },
        _ => None,
    };
    match of {
        Type::Reference(reference) => {
            let (mutability, closure) = (
                reference.mutability,
                closure_type(&reference.elem, signature)?,
            );
            Some(parse_quote!(&#mutability #closure))
        }
        Type::Paren(inner) => closure_type(&inner.elem, signature),
        Type::ImplTrait(bounds) => bounds.bounds.iter().find_map(call_signature),
        Type::Path(path) => {
            let (name, generics) = (path.path.get_ident()?, &signature.generics);
            let inline = generics
                .type_params()
                .filter(|parameter| parameter.ident == *name)
                .map(|parameter| &parameter.bounds);
            let predicates = generics
                .where_clause
                .iter()
                .flat_map(|clause| &clause.predicates);
            let separate = predicates.filter_map(|predicate| match predicate {
                WherePredicate::Type(predicate) => matches!(&predicate.bounded_ty, Type::Path(bounded) if bounded.path.is_ident(name)).then_some(&predicate.bounds),
                _ => None,
            });
            inline
                .chain(separate)
                .flatten()
                .find_map(call_signature)
                .map(|_| of.clone())
        }
        _ => None,
    }
}
