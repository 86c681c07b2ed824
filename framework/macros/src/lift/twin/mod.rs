//! The twin half: a script of the body, and a shadow from which rustc infers the facts it needs.
//!
//! The shadow is typed like the body but never runs, so it need not keep the body's order of
//! evaluation, nor satisfy the borrow checker. All that is compiled to code is the list of facts.
//!
//! Invariant: syntax is a whitelist. Whatever is not handled here is an error at its token.

mod call;
mod control;
mod expression;
mod pattern;
mod place;

use super::function::Parameter;
use super::refuse;
use super::syntax::generated;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Block, Ident, Item, Pat, Result, Stmt, Type};

pub struct Twin {
    /// A `perigord::lifted::Twin`.
    pub tokens: TokenStream,
    /// The names by which the body calls closures.
    pub closure_calls: Vec<String>,
}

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
    is_closure: bool,
    /// Whether it hides another of its name, which a macro's hygiene may keep apart from it.
    hides: bool,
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
    labels: Vec<Label>,
    /// The slot of the result of each enclosing function or closure.
    results: Vec<Ident>,
    /// Whether `self` is a reference, if there is one.
    self_is_reference: bool,
    closure_calls: Vec<String>,
}

pub fn generate(parameters: &[Parameter], result: &Type, body: &Block) -> Result<Twin> {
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
    let Generator {
        slots,
        facts,
        closure_calls,
        ..
    } = generator;
    let tokens = quote!(::perigord::lifted::Twin {
        script: #script,
        facts: |__facts| {
            use ::perigord::lifted::library::*;
            use ::perigord::lifted::shadow::{self as __shadow, Rest as _, Undescribed as _, Virtual as _};
            #(#items)*
            #(let #slots = ::core::marker::PhantomData;)*
            if false {
                __shadow::never();
                let __result = ::core::marker::PhantomData::<#result>;
                #(#parameters)*
                __shadow::tie(__result, #shadow);
            }
            #(#facts;)*
        },
    });
    Ok(Twin {
        tokens,
        closure_calls,
    })
}

impl Generator {
    fn parameter(&mut self, parameter: &Parameter) -> Result<Piece> {
        let of = &parameter.of;
        match &parameter.pattern {
            None => {
                self.self_is_reference = matches!(of, Type::Reference(_));
                let (number, _) = self.declare(&format_ident!("self"), false);
                let (slot, fact) = self.type_slot(Span::call_site());
                let shadow =
                    quote!(let mut __self: #of = __shadow::any(); __shadow::tie(#slot, __self););
                Ok(Piece::new(shadow, format!("( bind {number} {fact} _ )")))
            }
            Some(Pat::Ident(binding)) if parameter.is_closure => {
                let (name, (number, witness)) =
                    (&binding.ident, self.declare(&binding.ident, true));
                Ok(Piece::new(
                    quote!(let mut #name: #of = __shadow::any(); #(#witness;)*),
                    format!("( name {number} )"),
                ))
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

    /// A slot, from which `Facts::method` lists `count` facts. `rest` are its further arguments.
    fn slot(
        &mut self,
        span: Span,
        method: &str,
        count: usize,
        rest: TokenStream,
    ) -> (Ident, usize) {
        let span = generated(span);
        let (slot, method) = (
            format_ident!("__slot_{}", self.slots.len(), span = span),
            Ident::new(method, span),
        );
        self.slots.push(slot.clone());
        let fact = self.fact(count, quote_spanned!(span=> __facts.#method(#slot, #rest)));
        (slot, fact)
    }

    fn type_slot(&mut self, span: Span) -> (Ident, usize) {
        self.slot(span, "of", 1, TokenStream::new())
    }

    /// Ties an expression's type to a new fact.
    fn typed(&mut self, span: Span, shadow: TokenStream) -> (TokenStream, usize) {
        let (slot, fact) = self.type_slot(span);
        (quote!(__shadow::tie(#slot, #shadow)), fact)
    }

    /// Brings a name into scope. Returns its number, and any `let` by which its uses check it.
    fn declare(&mut self, name: &Ident, is_closure: bool) -> (usize, Vec<TokenStream>) {
        let (number, hides) = (self.number(), self.local(name).is_some());
        self.locals.push(Local {
            name: name.to_string(),
            number,
            is_closure,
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
        "{}__needs_a_name_of_its_own_in_this_macro",
        name,
        span = name.span()
    )
}
