//! Whether a type that derives `Lift` also derives `PartialEq`.
//!
//! Compiled code compares such a type part by part. For any other it calls the type's own `eq`, which
//! is always right but slower, so every doubt here is answered with "no".
//!
//! rustc shows a derive neither the list that it is in nor the `derive` attributes before that, and
//! stable Rust has no bound for "derived". So those attributes are read from the source file.

use syn::punctuated::Punctuated;
use syn::{DeriveInput, Path, Token};

const OPENING: &str = "#[derive(";

/// To be called while `derive(Lift)` is expanded for `input`.
pub fn derives_equality(input: &DeriveInput) -> bool {
    let later = input.attrs.iter().filter(|it| it.path().is_ident("derive"));
    let mut later = later.filter_map(|it| it.meta.require_list().ok());
    let is_derived = later.any(|list| lists_equality(&list.tokens.to_string()))
        || source_around_call().is_some_and(|(before, after)| is_listed(&before, &after));
    is_derived && !has_options(input)
}

/// The text of the source file before and from the word `Lift`.
fn source_around_call() -> Option<(String, String)> {
    let call = proc_macro::Span::call_site();
    let mut source = std::fs::read_to_string(call.local_file()?).ok()?;
    let lines = source
        .split_inclusive('\n')
        .take(call.line().checked_sub(1)?);
    let line: usize = lines.map(str::len).sum();
    let mut characters = source[line..].char_indices();
    let (column, _) = characters.nth(call.column().checked_sub(1)?)?;
    let after = source.split_off(line + column);
    after
        .starts_with(&call.source_text()?)
        .then_some((source, after))
}

/// Looks in the list that `before` ends in, and in the `derive` attributes on the lines above it.
fn is_listed(before: &str, after: &str) -> bool {
    let (Some((mut above, start)), Some((end, _))) =
        (before.rsplit_once(OPENING), after.split_once(")]"))
    else {
        return false;
    };
    let own = format!("{start}{end}");
    if parse(&own).is_none() {
        return false;
    }
    let mut is_found = lists_equality(&own);
    while let Some((rest, line)) = above.trim_end().rsplit_once('\n')
        && let Some(list) = line.trim_start().strip_prefix(OPENING)
        && let Some(list) = list.strip_suffix(")]").filter(|it| parse(it).is_some())
    {
        is_found |= lists_equality(list);
        above = rest;
    }
    is_found
}

fn parse(list: &str) -> Option<Punctuated<Path, Token![,]>> {
    // Anything else, such as a bracket, might not even be made of tokens.
    let is_plain = |it: char| it.is_alphanumeric() || it.is_whitespace() || "_:,".contains(it);
    list.chars().all(is_plain).then_some(())?;
    syn::parse::Parser::parse_str(Punctuated::parse_terminated, list).ok()
}

fn lists_equality(list: &str) -> bool {
    parse(list).is_some_and(|paths| paths.iter().any(|path| path.is_ident("PartialEq")))
}

/// Whether an attribute such as `#[partial_eq(skip)]` shows that the derive is some other crate's.
fn has_options(input: &DeriveInput) -> bool {
    struct Search(bool);
    impl syn::visit::Visit<'_> for Search {
        fn visit_attribute(&mut self, attribute: &syn::Attribute) {
            let name = attribute.path().get_ident().map(ToString::to_string);
            self.0 |= name.is_some_and(|name| name.to_lowercase().ends_with("eq"));
        }
    }
    let mut search = Search(false);
    syn::visit::Visit::visit_derive_input(&mut search, input);
    search.0
}
