//! Whether two patterns can match the same operands.

use syn::punctuated::Punctuated;
use syn::{Ident, Lit, LitInt, Pat, Token};

/// False only if, somewhere, the patterns name different variants or literals. Two names in one
/// `match` are taken to be two variants.
pub fn may_overlap(first: &Pat, second: &Pat) -> bool {
    match (bare(first), bare(second)) {
        (Pat::Or(choice), other) | (other, Pat::Or(choice)) => {
            choice.cases.iter().any(|case| may_overlap(case, other))
        }
        (Pat::Tuple(first), Pat::Tuple(second)) => all_may_overlap(&first.elems, &second.elems),
        (first @ Pat::TupleStruct(left), second @ Pat::TupleStruct(right))
            if variant(first) == variant(second) && variant(first).is_some() =>
        {
            all_may_overlap(&left.elems, &right.elems)
        }
        (Pat::Lit(first), Pat::Lit(second)) => match (&first.lit, &second.lit) {
            (Lit::Bool(first), Lit::Bool(second)) => first.value == second.value,
            (Lit::Int(first), Lit::Int(second)) => magnitude(first) == magnitude(second),
            _ => true,
        },
        (first, second) => match (variant(first), variant(second)) {
            (Some(first), Some(second)) => first == second,
            _ => true,
        },
    }
}

fn all_may_overlap(
    first: &Punctuated<Pat, Token![,]>,
    second: &Punctuated<Pat, Token![,]>,
) -> bool {
    let has_rest = first
        .iter()
        .chain(second)
        .any(|it| matches!(it, Pat::Rest(_)));
    has_rest || (first.iter().zip(second)).all(|(first, second)| may_overlap(first, second))
}

/// Its decimal digits. The sign is left out, because `-0` is `0`.
fn magnitude(literal: &LitInt) -> &str {
    literal.base10_digits().trim_start_matches('-')
}

/// Whether `name` in a pattern makes a variable. Rust's naming lints keep variants capitalised.
pub fn is_binding(name: &Ident) -> bool {
    !name.to_string().starts_with(char::is_uppercase)
}

fn bare(pattern: &Pat) -> &Pat {
    match pattern {
        Pat::Paren(inner) => bare(&inner.pat),
        Pat::Ident(binding) => binding
            .subpat
            .as_ref()
            .map_or(pattern, |(_, inner)| bare(inner)),
        _ => pattern,
    }
}

/// The variant that a pattern names. A name in capitals alone may be a constant, equal to anything.
fn variant(pattern: &Pat) -> Option<&Ident> {
    let name = match pattern {
        Pat::TupleStruct(inner) => &inner.path.segments.last()?.ident,
        Pat::Struct(inner) => &inner.path.segments.last()?.ident,
        Pat::Path(inner) => &inner.path.segments.last()?.ident,
        Pat::Ident(inner) => &inner.ident,
        _ => return None,
    };
    (!is_binding(name) && name.to_string().contains(char::is_lowercase)).then_some(name)
}

#[cfg(test)]
mod tests {
    use syn::Pat;
    use syn::parse::Parser;

    fn overlap(first: &str, second: &str) -> bool {
        let parse = |text| Pat::parse_multi.parse_str(text).unwrap();
        super::may_overlap(&parse(first), &parse(second))
    }

    #[test]
    fn different_variants_are_disjoint() {
        assert!(!overlap("(Int(a), Int(b))", "(Value::Str(_), _)"));
        assert!(!overlap("(Nil, x)", "(n @ (Int(_) | Big(_)), Nil)"));
        assert!(!overlap("Some(Int(_))", "Some(Nil)"));
        assert!(!overlap("(Int(0), true)", "(Int(1), _) | (_, false)"));
    }

    #[test]
    fn anything_else_may_overlap() {
        assert!(overlap("(Int(a), Int(b))", "(Str(_), _) | (_, Int(0))"));
        assert!(overlap("(Int(a), Nil)", "(.., Nil)"));
        assert!(overlap("Value::ZERO", "Int(_)"));
        assert!(overlap("Nil", "other"));
        assert!(overlap("Int(0x10)", "Int(16)"));
    }
}
