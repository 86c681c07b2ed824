//! Patterns.
//!
//! The shadow matches the real pattern, for its bindings. It then takes the value apart once more, a
//! level at a time, to learn the type that each part of the pattern is matched against.

use super::place::{limit_name, projection, walk};
use super::{Generator, Piece};
use crate::derive_lift::member_name;
use crate::lift::refuse;
use crate::lift::syntax::{is_associated, is_capitalized, start};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Lit, Member, Pat, PatIdent, Path, Result, parse_quote};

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
    /// Whether the part at hand cannot fail, so that a name in it is that of a struct.
    is_irrefutable: bool,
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
    pub(super) fn pattern(
        &mut self,
        pattern: &Pat,
        at: &TokenStream,
        is_irrefutable: bool,
    ) -> Result<Pattern> {
        let mut gathered = Gathered {
            is_irrefutable,
            ..Gathered::default()
        };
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
        } = self.pattern(pattern, &quote!(#whole), true)?;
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
                gathered.is_irrefutable = false;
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

    fn fields(
        &mut self,
        pattern: &Pat,
        path: Option<&Path>,
        fields: Vec<(String, &Pat)>,
        at: &TokenStream,
        gathered: &mut Gathered,
    ) -> Result<Piece> {
        let is_struct = |path: &Path| {
            let may_be_variant = is_associated(path) || path.is_ident("Ok") || path.is_ident("Err");
            path.is_ident("Self") || gathered.is_irrefutable && !may_be_variant
        };
        let members = fields
            .iter()
            .map(|(position, field)| Some((member_named(position, field)?, *field)));
        if path.is_some_and(is_struct)
            && let Some(members) = members.collect()
        {
            return self.members(members, at, gathered);
        }
        let is_option = path.is_some_and(|path| path.is_ident("Some") || path.is_ident("None"));
        let (form, (matched, fact)) = match is_option {
            true => ("option", self.optional(pattern, at)),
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
        let Piece {
            shadow: check,
            script: variant,
        } = path.map_or(Piece::absent(), |path| {
            self.variant(path, quote!({ .. }), &quote!(#whole))
        });
        let level = (!probes.iter().all(TokenStream::is_empty)).then(|| {
            let level = one_level(pattern, &names);
            quote!(if let #level = *#whole { #(#probes)* })
        });
        Ok(Piece::new(
            quote!(let #whole = #matched; #check #level),
            format!("( {form} {fact} {variant} {script} )"),
        ))
    }

    /// The fields of a struct, which need not be a type that lifted code can hold.
    fn members(
        &mut self,
        members: Vec<(Member, &Pat)>,
        at: &TokenStream,
        gathered: &mut Gathered,
    ) -> Result<Piece> {
        let mut parts = Vec::new();
        for (member, pattern) in members {
            let (slot, fact) = self.slot(start(pattern), "field", 2, TokenStream::new());
            let owner = walk(slot.span(), &quote!(&#at), "past_reference", 2);
            let (field, projection) = (self.temporary(), projection(&member));
            let Piece { shadow, script } = self.part(pattern, &quote!((*#field)), gathered)?;
            parts.push(Piece::new(
                quote!(let #field = __shadow::field(#slot, #owner, #projection); #shadow),
                format!("( member {fact} {} {script} )", member_name(&member)),
            ));
        }
        let (shadows, script) = super::unzip(parts);
        Ok(Piece::new(
            quote!(#(#shadows)*),
            format!("( members {script} )"),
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

/// The member at a position that [`positions`] or a struct pattern gives, unless it follows `..`.
fn member_named(position: &str, field: &Pat) -> Option<Member> {
    let span = start(field);
    match position.parse() {
        Ok(index) => Some(Member::Unnamed(syn::Index { index, span })),
        Err(_) if position.starts_with('(') => None,
        Err(_) => Some(Member::Named(syn::Ident::new_raw(position, span))),
    }
}

/// The pattern with a name in place of each of its fields.
fn one_level(pattern: &Pat, names: &[syn::Ident]) -> Pat {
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
        *field = parse_quote!(#name);
    }
    level
}
