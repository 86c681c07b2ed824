//! The twin half: a script of the body, and a shadow from which rustc infers the facts it needs.
//!
//! The shadow is typed like the body but never runs, so it need not keep the body's order of
//! evaluation, nor satisfy the borrow checker. All that is compiled to code is the list of facts.
//!
//! Invariant: syntax is a whitelist. Whatever is not handled here is an error at its token.

mod call;
mod control;
mod expression;
mod iteration;
mod pattern;
mod place;

use super::function::Parameter;
use super::refuse;
use super::syntax::{generated, is_capitalized, line};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Block, Ident, Item, Pat, Result, Stmt, Type};

/// A piece of the body, in both forms. The shadow is safe to use as an operand.
struct Piece {
    shadow: TokenStream,
    script: String,
}

impl Piece {
    fn new(shadow: TokenStream, script: String) -> Piece {
        Piece { shadow, script }
    }

    /// For something optional that is left out.
    fn absent() -> Piece {
        Piece::new(TokenStream::new(), "_".into())
    }

    fn unit() -> Piece {
        Piece::new(quote!(()), "( )".into())
    }
}

/// Splits pieces into their shadows and one script.
fn unzip(pieces: Vec<Piece>) -> (Vec<TokenStream>, String) {
    let (shadows, scripts): (_, Vec<_>) = pieces
        .into_iter()
        .map(|piece| (piece.shadow, piece.script))
        .unzip();
    (shadows, scripts.join(" "))
}

#[derive(Clone)]
struct Local {
    name: String,
    number: usize,
    /// The slot of its type. `None` for a closure.
    slot: Option<Ident>,
    /// Whether it hides another of its name, which a macro's hygiene may keep apart from it.
    hides: bool,
}

impl Local {
    fn is_closure(&self) -> bool {
        self.slot.is_none()
    }
}

struct Label {
    name: Option<Ident>,
    number: usize,
    is_loop: bool,
}

#[derive(Default)]
struct Generator {
    slots: Vec<Ident>,
    /// The calls that list the facts.
    facts: Vec<TokenStream>,
    fact_count: usize,
    /// Numbers locals, labels and temporaries.
    next_number: usize,
    locals: Vec<Local>,
    /// See `Twin::variables`.
    variables: Vec<String>,
    labels: Vec<Label>,
    /// The slot of the result of each enclosing function or closure.
    results: Vec<Ident>,
    /// Whether `self` is a reference, if there is one.
    self_is_reference: bool,
}

/// Gives a `perigord::lifted::Twin`.
pub fn generate(parameters: &[Parameter], result: &Type, body: &Block) -> Result<TokenStream> {
    let mut generator = Generator {
        results: vec![format_ident!("__result")],
        ..Generator::default()
    };
    let parameters = parameters
        .iter()
        .map(|parameter| generator.parameter(parameter));
    let (parameters, parameter_script) = unzip(parameters.collect::<Result<_>>()?);
    let is_hoisted =
        |statement: &&Stmt| matches!(statement, Stmt::Item(Item::Use(_) | Item::Const(_)));
    let (items, statements): (Vec<_>, Vec<_>) = body.stmts.iter().partition(is_hoisted);
    let Piece { shadow, script } = generator.statements(&statements, "_")?;
    let script = format!("( {parameter_script} ) {script}");
    let variables = generator.variables.join(" ");
    let Generator { slots, facts, .. } = generator;
    // rustc reports a bound that fails once for each span, so a slot has that of what it stands for.
    let slots = (slots.iter())
        .map(|slot| quote_spanned!(slot.span()=> let #slot = ::core::marker::PhantomData;));
    Ok(quote!(::perigord::lifted::Twin {
        script: #script,
        variables: #variables,
        facts: |__facts| {
            use ::perigord::lifted::library::*;
            use ::perigord::lifted::shadow::{self as __shadow, Rest as _, Uninspected as _, Unlifted as _, Undescribed as _, Virtual as _};
            #(#items)*
            #(#slots)*
            if false {
                __shadow::never();
                let __result = ::core::marker::PhantomData::<#result>;
                unsafe { #(#parameters)* __shadow::tie(__result, #shadow) };
            }
            #(#facts;)*
        },
    }))
}

impl Generator {
    fn parameter(&mut self, parameter: &Parameter) -> Result<Piece> {
        let of = &parameter.of;
        match &parameter.pattern {
            None => {
                self.self_is_reference = matches!(of, Type::Reference(_));
                let slot = self.bare_slot(Span::call_site());
                let (number, _) = self.declare(&format_ident!("self"), Some(slot.clone()));
                let shadow =
                    quote!(let mut __self: #of = __shadow::any(); __shadow::tie(#slot, __self););
                Ok(Piece::new(shadow, format!("( parameter {number} )")))
            }
            Some(Pat::Ident(binding)) if parameter.is_closure => {
                let (name, (number, witness)) =
                    (&binding.ident, self.declare(&binding.ident, None));
                Ok(Piece::new(
                    quote!(let mut #name: #of = __shadow::any(); #(#witness;)*),
                    format!("( name {number} )"),
                ))
            }
            Some(Pat::Ident(syn::PatIdent {
                ident: name,
                by_ref: None,
                subpat: None,
                ..
            })) if !is_capitalized(name) => {
                let slot = self.bare_slot(name.span());
                let (number, witness) = self.declare(name, Some(slot.clone()));
                let shadow = quote!(let mut #name = __shadow::tie::<#of>(#slot, __shadow::any()); #(#witness;)*);
                Ok(Piece::new(shadow, format!("( parameter {number} )")))
            }
            Some(Pat::Wild(_)) => Ok(Piece::absent()),
            Some(other) if parameter.is_closure => refuse(other, "give this closure a name"),
            Some(pattern) => self.irrefutable(pattern, quote!(__shadow::any::<#of>())),
        }
    }

    fn number(&mut self) -> usize {
        self.next_number += 1;
        self.next_number
    }

    fn temporary(&mut self) -> Ident {
        format_ident!("__temporary_{}", self.number())
    }

    /// Lists `count` facts by a call on the table, and returns the number of the first.
    fn fact(&mut self, count: usize, call: TokenStream) -> usize {
        self.facts.push(call);
        self.fact_count += count;
        self.fact_count - count
    }

    /// A slot that lists no fact.
    fn bare_slot(&mut self, span: Span) -> Ident {
        let slot = format_ident!("__slot_{}", self.slots.len(), span = generated(span));
        self.slots.push(slot.clone());
        slot
    }

    /// A slot, from which `Facts::method` lists `count` facts. `rest` are its further arguments.
    fn slot(
        &mut self,
        span: Span,
        method: &str,
        count: usize,
        rest: TokenStream,
    ) -> (Ident, usize) {
        let (slot, span) = (self.bare_slot(span), generated(span));
        let method = Ident::new(method, span);
        let fact = self.fact(count, quote_spanned!(span=> __facts.#method(#slot, #rest)));
        (slot, fact)
    }

    fn type_slot(&mut self, span: Span) -> (Ident, usize) {
        self.slot(span, "of", 1, TokenStream::new())
    }

    /// Ties an expression's type to a new fact. Where rustc expects another type, the fact is that
    /// one: use [`Generator::uncoerced`] if the expression could be a pointer.
    fn typed(&mut self, span: Span, shadow: TokenStream) -> (TokenStream, usize) {
        let (slot, fact) = self.type_slot(span);
        (quote!(__shadow::tie(#slot, #shadow)), fact)
    }

    /// As `typed`, but the fact is the expression's own type, which its context must accept.
    fn uncoerced(&mut self, span: Span, shadow: TokenStream) -> (TokenStream, usize) {
        let (slot, fact) = self.type_slot(span);
        let shadow = quote_spanned!(slot.span()=> ({
            let __value = __shadow::tie(#slot, #shadow);
            __shadow::used(#slot, __value)
        }));
        (shadow, fact)
    }

    /// Brings a variable into scope. Returns its number, its witness, the expression that ties its
    /// type, and the fact of that.
    fn declare_variable(&mut self, name: &Ident) -> (usize, Vec<TokenStream>, TokenStream, usize) {
        let (slot, fact) = self.type_slot(name.span());
        let tie = quote!(__shadow::tie(#slot, #name));
        let (number, witness) = self.declare(name, Some(slot));
        (self.variables).push(format!("{number} {name} {}", line(name.span())));
        (number, witness, tie, fact)
    }

    /// Brings a name into scope. Returns its number, and any `let` by which its uses check it.
    fn declare(&mut self, name: &Ident, slot: Option<Ident>) -> (usize, Vec<TokenStream>) {
        let (number, hides) = (self.number(), self.local(name).is_some());
        self.locals.push(Local {
            name: name.to_string(),
            number,
            slot,
            hides,
        });
        let witness = witness(name);
        (
            number,
            Vec::from_iter(hides.then(|| quote!(let #witness = __shadow::Binding::<#number>))),
        )
    }

    fn local(&self, name: &Ident) -> Option<Local> {
        self.locals
            .iter()
            .rev()
            .find(|local| *name == local.name)
            .cloned()
    }

    /// A use of a local, as a place.
    fn mention(name: &Ident, local: &Local) -> Piece {
        let (witness, number) = (witness(name), local.number);
        let shadow = match local.hides {
            _ if name == "self" => quote_spanned!(generated(name.span())=> __self),
            true => quote!((*{ let _: __shadow::Binding<#number> = #witness; &mut #name })),
            false => quote!(#name),
        };
        Piece::new(shadow, format!("( local {number} )"))
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.locals.len();
        let result = inside(self);
        self.locals.truncate(depth);
        result
    }
}

/// A name with the same hygiene as `name`. It is also the error message where two get confused.
fn witness(name: &Ident) -> Ident {
    format_ident!(
        "{}_needs_a_name_of_its_own_in_this_macro",
        name,
        span = name.span()
    )
}
