//! Patterns.
//!
//! The shadow matches the real pattern, for its bindings. It then takes the value apart once more, a
//! level at a time, to learn the type that each part of the pattern is matched against.

use super::expression::variant_name;
use super::place::{limit_name, walk};
use super::{Generator, Piece};
use crate::derive_lift::member_name;
use crate::lift::refuse;
use crate::lift::syntax::{is_capitalized, last_name, start};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Lit, Pat, PatIdent, Path, Result, parse_quote};

pub struct Pattern {
    /// The pattern, as the shadow matches it.
    pub tokens: TokenStream,
    /// The statements that follow the match.
    pub probes: TokenStream,
    /// The `let`s that must follow it in its own scope.
    pub witnesses: Vec<TokenStream>,
    pub script: String,
}

/// What is gathered along one pattern.
#[derive(Default)]
struct Gathered {
    /// Each name with its local and its fact. Alternatives share them.
    bindings: Vec<(String, usize, usize)>,
    after: TokenStream,
    witnesses: Vec<TokenStream>,
}

/// Makes a binding an error if a constant has its name.
struct Bindings;

impl VisitMut for Bindings {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        visit_mut::visit_pat_ident_mut(self, binding);
        if !is_capitalized(&binding.ident) {
            binding
                .subpat
                .get_or_insert_with(|| (Default::default(), parse_quote!(_)));
        }
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        self.visit_pat_mut(&mut field.pat);
    }
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(PatIdent {
            subpat: Some((_, inner)),
            ..
        }) => is_rest(inner),
        _ => matches!(pattern, Pat::Rest(_)),
    }
}

/// Finds a `ref` binding.
struct Borrows(bool);

impl Visit<'_> for Borrows {
    fn visit_pat_ident(&mut self, binding: &PatIdent) {
        self.0 |= binding.by_ref.is_some();
        visit::visit_pat_ident(self, binding);
    }
}

impl Generator {
    /// The place that `patterns` are matched against.
    pub(super) fn scrutinee<'a>(
        &mut self,
        expression: &Expr,
        patterns: impl IntoIterator<Item = &'a Pat>,
    ) -> Result<Piece> {
        let mut borrows = Borrows(false);
        for pattern in patterns {
            borrows.visit_pat(pattern);
        }
        match borrows.0 {
            true => self.lasting_place(expression),
            false => self.place(expression),
        }
    }

    /// Matches the place `at`, and brings the pattern's names into scope.
    pub(super) fn pattern(&mut self, pattern: &Pat, at: &TokenStream) -> Result<Pattern> {
        let mut gathered = Gathered::default();
        let Piece { shadow, script } = self.part(pattern, at, &mut gathered)?;
        let (mut real, after) = (pattern.clone(), gathered.after);
        Bindings.visit_pat_mut(&mut real);
        Ok(Pattern {
            tokens: real.into_token_stream(),
            probes: quote!(#shadow #after),
            witnesses: gathered.witnesses,
            script,
        })
    }

    /// Statements that bind a pattern that cannot fail to a value.
    pub(super) fn irrefutable(&mut self, pattern: &Pat, value: TokenStream) -> Result<Piece> {
        let whole = self.temporary();
        let Pattern {
            tokens,
            probes,
            witnesses,
            script,
        } = self.pattern(pattern, &quote!(#whole))?;
        Ok(Piece::new(
            quote!(let #whole = #value; let (#tokens) = #whole; #probes #(#witnesses;)*),
            script,
        ))
    }

    fn part(&mut self, pattern: &Pat, at: &TokenStream, gathered: &mut Gathered) -> Result<Piece> {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Ok(Piece::absent()),
            Pat::Paren(inner) => self.part(&inner.pat, at, gathered),
            Pat::Ident(binding) if !is_capitalized(&binding.ident) => {
                self.binding(binding, at, gathered)
            }
            Pat::Lit(literal)
                if matches!(literal.lit, Lit::Str(_) | Lit::ByteStr(_) | Lit::CStr(_)) =>
            {
                refuse(
                    literal,
                    "lifted code cannot match a string: use a `#[boundary]` function",
                )
            }
            Pat::Ident(PatIdent { ident, .. }) if ident == "None" => self.fields(
                pattern,
                Some(&ident.clone().into()),
                Vec::new(),
                at,
                gathered,
            ),
            Pat::Ident(_) | Pat::Path(_) | Pat::Lit(_) => {
                let (matched, fact) = self.matched(pattern, at);
                let (slot, constant) =
                    self.slot(start(pattern), "constant", 1, pattern.to_token_stream());
                Ok(Piece::new(
                    quote!(__shadow::tie(#slot, *#matched);),
                    format!("( constant {fact} {constant} )"),
                ))
            }
            Pat::Range(range) => {
                let (matched, fact) = self.matched(pattern, at);
                let mut bound = |bound: &Option<Box<Expr>>| {
                    bound
                        .as_ref()
                        .map_or(Piece::absent(), |bound| self.constant(bound))
                };
                let (low, high) = (bound(&range.start), bound(&range.end));
                let bounds = [&low.shadow, &high.shadow]
                    .into_iter()
                    .filter(|bound| !bound.is_empty());
                let script = format!(
                    "( range {fact} {} {} {} )",
                    low.script,
                    high.script,
                    limit_name(&range.limits)
                );
                Ok(Piece::new(quote!([*#matched #(, #bounds)*];), script))
            }
            Pat::Or(choices) => {
                let choices = choices
                    .cases
                    .iter()
                    .map(|choice| self.part(choice, at, gathered));
                let (shadows, script) = super::unzip(choices.collect::<Result<_>>()?);
                Ok(Piece::new(quote!(#(#shadows)*), format!("( or {script} )")))
            }
            Pat::Reference(reference) => {
                let ((slot, fact), inside) = (
                    self.slot(reference.and_token.span, "step", 1, TokenStream::new()),
                    self.temporary(),
                );
                let Piece { shadow, script } =
                    self.part(&reference.pat, &quote!((*#inside)), gathered)?;
                let shadow = quote!(let #inside = __shadow::dereference(#slot, &#at); #shadow);
                Ok(Piece::new(shadow, format!("( behind {fact} {script} )")))
            }
            Pat::Tuple(tuple) => self.fields(pattern, None, positions(&tuple.elems), at, gathered),
            Pat::TupleStruct(variant) => self.fields(
                pattern,
                Some(&variant.path),
                positions(&variant.elems),
                at,
                gathered,
            ),
            Pat::Struct(record) => {
                let fields = record
                    .fields
                    .iter()
                    .map(|field| (member_name(&field.member), &*field.pat));
                self.fields(pattern, Some(&record.path), fields.collect(), at, gathered)
            }
            Pat::Slice(slice) => self.slice(slice, at, gathered),
            _ => refuse(pattern, "lifted code cannot use this pattern: write it out"),
        }
    }

    fn binding(
        &mut self,
        binding: &PatIdent,
        at: &TokenStream,
        gathered: &mut Gathered,
    ) -> Result<Piece> {
        let name = &binding.ident;
        let known = gathered
            .bindings
            .iter()
            .find(|(known, ..)| name == known)
            .map(|&(_, local, fact)| (local, fact));
        let (local, fact) = known.unwrap_or_else(|| {
            let (local, witness, tie, fact) = self.declare_variable(name);
            gathered.after.extend(quote!(#tie;));
            gathered.witnesses.extend(witness);
            gathered.bindings.push((name.to_string(), local, fact));
            (local, fact)
        });
        let inner = binding
            .subpat
            .as_ref()
            .map_or(Ok(Piece::absent()), |(_, inner)| {
                self.part(inner, at, gathered)
            })?;
        let mode = match (binding.by_ref, binding.mutability) {
            (Some(_), _) => "ref",
            // Before edition 2024, `mut` binds by value even behind a reference.
            (None, Some(_)) => "mut",
            (None, None) => "bind",
        };
        Ok(Piece::new(
            inner.shadow,
            format!("( {mode} {local} {fact} {} )", inner.script),
        ))
    }

    /// A reference to what a pattern is matched against, past any references.
    fn matched(&mut self, pattern: &Pat, at: &TokenStream) -> (TokenStream, usize) {
        let (slot, fact) = self.slot(start(pattern), "matched", 2, TokenStream::new());
        let walk = walk(slot.span(), &quote!(&#at), "past_reference", 2);
        (quote!(__shadow::arrive(#slot, #walk)), fact)
    }

    /// As `matched`, for an `Option`, which need not be a type that lifted code can hold.
    fn optional(&mut self, pattern: &Pat, at: &TokenStream) -> (TokenStream, usize) {
        let (slot, fact) = self.slot(start(pattern), "optional", 3, TokenStream::new());
        let walk = walk(slot.span(), &quote!(&#at), "past_reference", 2);
        (quote!(#walk.optional(#slot)), fact)
    }

    /// As `matched`, for a name that only rustc can tell to be a struct or a variant. A struct need not
    /// be a type that lifted code can hold, so a closure shows where the pattern's fields lie.
    fn record(&mut self, pattern: &Pat, count: usize, at: &TokenStream) -> (TokenStream, usize) {
        let path = match pattern {
            Pat::TupleStruct(tuple) => &tuple.path,
            Pat::Struct(record) => &record.path,
            _ => unreachable!("this pattern has no name"),
        };
        let name = last_name(path).to_string();
        let (slot, fact) = self.slot(start(pattern), "record", 3 + count, quote!(#name));
        let walk = walk(slot.span(), &quote!(&#at), "past_reference", 2);
        let names: Vec<_> = (0..count).map(|_| self.temporary()).collect();
        let level = one_level(pattern, &names, quote!(ref));
        let fields = quote!(|__value| match *__value {
            #level => ::core::option::Option::Some([#(::core::ptr::from_ref(#names).addr()),*]),
            _ => ::core::option::Option::None,
        });
        (
            quote_spanned!(slot.span()=> #walk.record(#slot, #fields)),
            fact,
        )
    }

    fn fields(
        &mut self,
        pattern: &Pat,
        path: Option<&Path>,
        fields: Vec<(String, &Pat)>,
        at: &TokenStream,
        gathered: &mut Gathered,
    ) -> Result<Piece> {
        let is_option = path.is_some_and(|path| path.is_ident("Some") || path.is_ident("None"));
        let may_be_struct = path.is_some_and(|path| variant_name(path).is_none_or(|it| it == "_"));
        let (form, (matched, fact)) = match is_option {
            true => ("option", self.optional(pattern, at)),
            false if may_be_struct => ("record", self.record(pattern, fields.len(), at)),
            false => ("fields", self.matched(pattern, at)),
        };
        let whole = self.temporary();
        let (mut names, mut parts) = (Vec::new(), Vec::new());
        for (position, field) in fields {
            let name = self.temporary();
            let Piece { shadow, script } = self.part(field, &quote!(#name), gathered)?;
            parts.push(Piece::new(shadow, format!("( field {position} {script} )")));
            names.push(name);
        }
        let (probes, script) = super::unzip(parts);
        let variant = match may_be_struct {
            true => (fact + 2).to_string(),
            false => path.and_then(variant_name).unwrap_or("_".into()),
        };
        let level = (!probes.iter().all(TokenStream::is_empty)).then(|| {
            let level = one_level(pattern, &names, quote!());
            quote!(if let #level = *#whole { #(#probes)* })
        });
        Ok(Piece::new(
            quote!(let #whole = #matched; #level),
            format!("( {form} {fact} {variant} {script} )"),
        ))
    }

    fn slice(
        &mut self,
        slice: &syn::PatSlice,
        at: &TokenStream,
        gathered: &mut Gathered,
    ) -> Result<Piece> {
        let ((elements, fact), whole) = (
            self.elements(slice.bracket_token.span.open(), &quote!(&#at)),
            self.temporary(),
        );
        let (mut probes, mut sides, mut rest) = (Vec::new(), [Vec::new(), Vec::new()], None);
        for element in &slice.elems {
            let Piece { shadow, script } = self.part(element, &quote!(#whole[0]), gathered)?;
            probes.push(shadow);
            match is_rest(element) {
                true => rest = Some(script),
                false => sides[usize::from(rest.is_some())].push(script),
            }
        }
        let ([before, after], rest) = (
            sides.map(|side| side.join(" ")),
            rest.unwrap_or("exact".into()),
        );
        Ok(Piece::new(
            quote!(let #whole = #elements; #(#probes)*),
            format!("( slice {fact} ( {before} ) {rest} ( {after} ) )"),
        ))
    }
}

/// The fields of a tuple pattern, each with its index or, after `..`, its distance from the end.
fn positions<'a>(fields: impl IntoIterator<Item = &'a Pat>) -> Vec<(String, &'a Pat)> {
    let fields: Vec<_> = fields.into_iter().collect();
    let rest = fields
        .iter()
        .position(|field| is_rest(field))
        .unwrap_or(fields.len());
    let position = |index: usize| {
        if index < rest {
            index.to_string()
        } else {
            format!("( last {} )", fields.len() - index)
        }
    };
    (0..fields.len())
        .filter(|index| *index != rest)
        .map(|index| (position(index), fields[index]))
        .collect()
}

/// The pattern with a name in place of each of its fields.
fn one_level(pattern: &Pat, names: &[syn::Ident], mode: TokenStream) -> Pat {
    let mut level = pattern.clone();
    let fields: Vec<&mut Pat> = match &mut level {
        Pat::Tuple(tuple) => tuple.elems.iter_mut().collect(),
        Pat::TupleStruct(variant) => variant.elems.iter_mut().collect(),
        Pat::Struct(record) => {
            record
                .fields
                .iter_mut()
                .for_each(|field| field.colon_token = Some(Default::default()));
            record
                .fields
                .iter_mut()
                .map(|field| &mut *field.pat)
                .collect()
        }
        _ => Vec::new(),
    };
    for (field, name) in fields
        .into_iter()
        .filter(|field| !is_rest(field))
        .zip(names)
    {
        *field = parse_quote!(#mode #name);
    }
    level
}
