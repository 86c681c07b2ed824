//! One marked function: its checks, and the pieces of its companions.

use super::syntax::{self, elided, generated, hidden, last_name, line};
use super::{native, normalize, refuse, twin};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Error, FnArg, GenericParam, Ident, Meta, Pat, PathArguments, ReceiverKind,
    Result, ReturnType, Safety, Signature, Token, Type, TypeParamBound, WherePredicate,
    parse_quote,
};

/// What an attribute makes of a function.
#[derive(Clone)]
pub enum Mode {
    Lift,
    /// With the name of its `Effects`.
    Boundary(Ident),
    /// With its `Intrinsic`. Its body is the native half.
    Intrinsic(TokenStream),
    /// The twin is that of this other function, and the body is the native half.
    Model(Ident),
    /// Twins for the methods of a type, as an extension trait of this name.
    Library(Ident),
}

impl Mode {
    pub fn parse(is_boundary: bool, arguments: TokenStream) -> Result<Mode> {
        if is_boundary {
            let effects = match arguments.to_string().as_str() {
                "" => "All",
                "writes" => "Writes",
                "allocates" => "Allocates",
                "pure" => "Pure",
                _ => {
                    return refuse(
                        arguments,
                        "expected `pure`, `allocates`, `writes` or nothing",
                    );
                }
            };
            return Ok(Mode::Boundary(format_ident!("{effects}")));
        }
        let parser = |input: ParseStream| {
            let Some(key) = input.parse::<Option<Ident>>()? else {
                return Ok(Mode::Lift);
            };
            match (key.to_string().as_str(), input.parse::<Token![=]>()) {
                ("intrinsic", Ok(_)) => input.parse().map(Mode::Intrinsic),
                ("model", Ok(_)) => input.parse().map(Mode::Model),
                ("library", Ok(_)) => input.parse().map(Mode::Library),
                _ => refuse(key, "`#[lift]` takes no arguments"),
            }
        };
        parser.parse2(arguments)
    }
}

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
    twin: Option<TokenStream>,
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
        let mode = take_mode(&mut attributes)?.unwrap_or_else(|| outer.clone());
        let parameters = parameters(&signature)?;
        if let (Mode::Boundary(_), Some(closure)) = (
            &mode,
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
        let twin = normalize::normalize(body)
            .and_then(|()| twin::generate(&self.parameters, &result, body));
        native::strip(body);
        let twin = twin?;
        if let Some(keyword) = self.signature.constness {
            return refuse(keyword, "a lifted function cannot be `const`");
        }
        native::rewrite(body, &twin.closure_calls);
        self.twin = Some(twin.tokens);
        // What these lints suggest is outside the subset.
        self.attributes.push(parse_quote!(#[allow(
            clippy::explicit_auto_deref,
            clippy::manual_range_contains,
            clippy::needless_range_loop,
            clippy::redundant_closure
        )]));
        Ok(())
    }

    pub fn name(&self) -> &Ident {
        &self.signature.ident
    }

    pub fn takes_closure(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.is_closure)
    }

    fn diverges(&self) -> bool {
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

    /// A function called `name` that passes its arguments on to `callee`.
    pub fn forward(&self, name: Ident, callee: &TokenStream) -> TokenStream {
        let ((signature, arguments), turbofish) = (self.plain_signature(name), self.turbofish());
        self.with_call(&signature, quote!(#callee #turbofish(#(#arguments),*)))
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
        let signature = self.plain_signature(name).0;
        Signature {
            safety: Safety::Default,
            output: parse_quote!(-> #returns),
            ..signature
        }
    }

    /// The signature and the body of a probe whose result type holds the target's function item.
    pub fn item_probe(
        &self,
        name: Ident,
        owner: &TokenStream,
        target: &TokenStream,
    ) -> (Signature, TokenStream) {
        let (result, turbofish, shadow) = (
            self.result(),
            self.turbofish(),
            quote!(::perigord::lifted::shadow),
        );
        let item = quote!(#shadow::Item<#owner, impl ::core::marker::Copy + ::core::ops::Fn() -> ::perigord::lifted::Target>);
        let signature = self.probe_signature(name, quote!(#shadow::Called<#result, #item>));
        (signature, quote!({ #shadow::called(#target #turbofish) }))
    }

    pub fn target_signature(&self, name: &Ident, needs_sized: bool) -> TokenStream {
        let mut generics = self.signature.generics.clone();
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
        let name = match owner {
            "" => self.name().to_string(),
            _ => format!("{owner}::{}", self.name()),
        };
        let describe =
            |of: &Type| quote_spanned!(generated(of.span())=> <#of as ::perigord::Lift>::TYPE);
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

    /// Its `Body`. `native` and `target` are the paths of those functions.
    pub fn target_body(
        &self,
        native: &TokenStream,
        target: &TokenStream,
        always_expands: bool,
    ) -> TokenStream {
        let (lifted, turbofish, thunk) = (
            quote!(::perigord::lifted),
            self.turbofish(),
            self.thunk(native),
        );
        match (&self.mode, &self.twin) {
            (Mode::Boundary(effects), _) => quote!(Boundary(#thunk, #lifted::Effects::#effects)),
            (Mode::Intrinsic(name), _) if self.calls_guest() => {
                quote!(Intrinsic(#lifted::Intrinsic::#name, Some(#thunk)))
            }
            (Mode::Intrinsic(name), _) => quote!(Intrinsic(#lifted::Intrinsic::#name, None)),
            (Mode::Model(model), _) => quote!(from(#model::target #turbofish().body)),
            (_, Some(twin)) if always_expands || self.takes_closure() => quote!(Expanded(#twin)),
            (_, Some(twin)) => quote!(Lifted(#thunk, #twin, || #lifted::build(#target #turbofish))),
            (_, None) => quote!(Expanded(#lifted::shadow::any())),
        }
    }

    fn calls_guest(&self) -> bool {
        matches!(&self.mode, Mode::Intrinsic(name) if name.to_string() == "CallGuest")
    }

    pub fn thunk(&self, native: &TokenStream) -> TokenStream {
        let arguments = self.parameters.iter().enumerate().map(|(index, Parameter { of, .. })| match index {
            // The instruction does not pass the call site.
            1 if self.calls_guest() => quote!(None),
            _ => quote_spanned!(generated(of.span())=> ::perigord::lifted::take::<#of>(&mut __arguments)),
        });
        let turbofish = self.turbofish();
        let call = quote!(#native #turbofish(#(#arguments),*));
        let call = if self.diverges() {
            call
        } else {
            quote!(::perigord::Lift::flatten(#call, __results))
        };
        quote!(::perigord::lifted::thunk(|mut __arguments, __results| unsafe { #call }))
    }

    pub fn companion_names(&self) -> [Ident; 3] {
        [syntax::forwarder, syntax::probe, syntax::target].map(|rename| rename(self.name()))
    }
}

pub fn is_marker(attribute: &Attribute) -> bool {
    let name = last_name(attribute.path());
    name == "lift" || name == "boundary"
}

fn take_mode(attributes: &mut Vec<Attribute>) -> Result<Option<Mode>> {
    let Some(position) = attributes.iter().position(is_marker) else {
        return Ok(None);
    };
    let attribute = attributes.remove(position);
    let arguments = match &attribute.meta {
        Meta::Path(_) => TokenStream::new(),
        other => other.require_list()?.tokens.clone(),
    };
    Mode::parse(last_name(attribute.path()) == "boundary", arguments).map(Some)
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
        Type::Reference(reference) => check_type(&reference.elem),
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
            PathArguments::Parenthesized(arguments) => Some(parse_quote!(fn #arguments)),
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
