//! Reads a `#[specialize]` block, and refuses what cannot be expanded faithfully.

use super::overlap::is_binding;
use super::tokens::mentions;
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Arm, BinOp, Error, Expr, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, LitInt, Pat};
use syn::{Result, Stmt, Token, Type, Visibility, parenthesized};

/// The state is at most a `u32`, with a bit for each case.
const MAX_CASES: usize = 32;

const DEFAULT_LIMIT: usize = 3;

/// An `impl` block with one specialised method.
pub struct Dispatch {
    /// The type that holds the state.
    pub state: StateOptions,
    /// The block, without that method.
    pub block: ItemImpl,
    pub method: ImplItemFn,
    pub parameters: Vec<Ident>,
    pub operands: Expr,
    pub cases: Vec<Case>,
}

/// `pub AddCases in field, no_splitting`, where all but the type's name is optional.
pub struct StateOptions {
    pub visibility: Visibility,
    pub name: Ident,
    pub field: Ident,
    /// Whether a second case or entry reports polymorphism.
    pub splits: bool,
}

/// One arm.
pub struct Case {
    pub name: Ident,
    pub bit: u32,
    pub pattern: Pat,
    /// Whether the pattern has variables inside a `|`.
    pub binds_in_alternatives: bool,
    /// The conditions of its guard before the first that mentions a cached value.
    pub guards: Vec<Expr>,
    /// The other conditions.
    pub cached_guards: Vec<Expr>,
    pub body: Expr,
    pub cached: Vec<Cached>,
    pub assumptions: Vec<Expr>,
    pub limit: usize,
    /// For a `shared` case, the operands that its guard compares with cached values.
    pub keys: Vec<Expr>,
    pub is_inline: bool,
    pub is_independent: bool,
    /// Whether it is `always` active.
    pub is_permanent: bool,
    /// The bits of the cases that this one replaces, directly or not.
    pub replaces: u32,
}

/// `name: Type = value`
pub struct Cached {
    pub name: Ident,
    pub ty: Type,
    pub value: Expr,
}

impl Case {
    pub fn has_entries(&self) -> bool {
        !self.cached.is_empty() || !self.assumptions.is_empty()
    }

    pub fn is_shared(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Whether it may leave its operands to later arms, as a cache does once it is full.
    pub fn is_optional(&self) -> bool {
        self.has_entries() && !self.is_shared()
    }

    fn mentions_cached(&self, expression: &Expr) -> bool {
        (self.cached.iter()).any(|cached| mentions(expression.to_token_stream(), &cached.name))
    }
}

impl Parse for StateOptions {
    fn parse(input: ParseStream) -> Result<Self> {
        let visibility = input.parse()?;
        let name: Ident = input.parse().map_err(|error| {
            let message = "name the type to generate for the state: `#[specialize(AddCases)]`";
            Error::new(error.span(), message)
        })?;
        let field = match input.parse::<Option<Token![in]>>()? {
            Some(_) => input.parse()?,
            None => Ident::new("cases", name.span()),
        };
        let mut splits = true;
        if input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let option: Ident = input.parse()?;
            if option != "no_splitting" {
                return Err(Error::new(option.span(), "expected `no_splitting`"));
            }
            splits = false;
        }
        Ok(StateOptions {
            splits,
            visibility,
            name,
            field,
        })
    }
}

impl Parse for Cached {
    fn parse(input: ParseStream) -> Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![:]>()?;
        let ty = input.parse()?;
        input.parse::<Token![=]>()?;
        let value = input.parse()?;
        Ok(Cached { name, ty, value })
    }
}

pub fn parse(arguments: TokenStream, item: TokenStream) -> Result<Dispatch> {
    let state = syn::parse2(arguments)?;
    let mut block: ItemImpl = syn::parse2(item)?;
    if let Some((path, _)) = &block.trait_ {
        let message =
            "`#[specialize]` goes on an inherent `impl`; call its method from the trait's";
        return Err(Error::new_spanned(path, message));
    }
    let method = take_method(&mut block)?;
    let Some(Stmt::Expr(Expr::Match(dispatch), None)) = method.block.stmts.first() else {
        let message = "a specialised method is one `match`; pass what it needs as parameters";
        return Err(Error::new_spanned(&method.block.stmts[0], message));
    };
    if let Some(extra) = dispatch.arms.get(MAX_CASES) {
        return Err(Error::new_spanned(&extra.pat, "at most 32 cases fit"));
    }
    let mut cases = Vec::new();
    for (index, arm) in dispatch.arms.iter().enumerate() {
        cases.push(parse_case(arm, &cases, index + 1 == dispatch.arms.len())?);
    }
    Ok(Dispatch {
        state,
        block,
        parameters: parameters(&method)?,
        operands: (*dispatch.expr).clone(),
        method,
        cases,
    })
}

fn take_method(block: &mut ItemImpl) -> Result<ImplItemFn> {
    let has_cases = |item: &ImplItem| {
        let ImplItem::Fn(method) = item else {
            return false;
        };
        let Some(Stmt::Expr(Expr::Match(dispatch), _)) = method.block.stmts.last() else {
            return false;
        };
        let mut attributes = dispatch.arms.iter().flat_map(|arm| &arm.attrs);
        attributes.any(|attribute| attribute.path().is_ident("case"))
    };
    let mut found = block.items.extract_if(.., |item| has_cases(item));
    match (found.next(), found.next()) {
        (Some(ImplItem::Fn(method)), None) => Ok(method),
        (_, Some(second)) => Err(Error::new_spanned(
            second,
            "give each specialised method an `impl` of its own: `#[specialize(OtherCases in other)]`",
        )),
        _ => Err(Error::new_spanned(
            &block.self_ty,
            "expected a method whose body is a `match` with `#[case(name)]` arms",
        )),
    }
}

fn parameters(method: &ImplItemFn) -> Result<Vec<Ident>> {
    if method.sig.receiver().is_none() {
        let message = "a specialised method takes `&self`";
        return Err(Error::new_spanned(&method.sig.ident, message));
    }
    let typed = method.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Receiver(_) => None,
        FnArg::Typed(typed) => Some(&*typed.pat),
    });
    let names = typed.map(|pattern| match pattern {
        Pat::Ident(name) => Ok(name.ident.clone()),
        other => Err(Error::new_spanned(other, "give this parameter a name")),
    });
    names.collect()
}

fn parse_case(arm: &Arm, earlier: &[Case], is_last: bool) -> Result<Case> {
    let (pattern, guard) = match &arm.pat {
        Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
        pattern => (pattern, None),
    };
    let mut case = Case {
        name: Ident::new("fallback", arm.fat_arrow_token.spans[0]),
        bit: 1 << earlier.len(),
        pattern: pattern.clone(),
        binds_in_alternatives: variable_in_alternatives(pattern).is_some(),
        guards: Vec::new(),
        cached_guards: Vec::new(),
        body: (*arm.body).clone(),
        cached: Vec::new(),
        assumptions: Vec::new(),
        limit: DEFAULT_LIMIT,
        keys: Vec::new(),
        is_inline: false,
        is_independent: false,
        is_permanent: false,
        replaces: 0,
    };
    let shared = match &arm.attrs[..] {
        [only] if only.path().is_ident("case") => {
            only.parse_args_with(|input: ParseStream| parse_options(input, &mut case, earlier))?
        }
        [] if is_last => None,
        _ => {
            let message =
                "each arm takes one `#[case(name)]`; only the last, the fallback, needs none";
            return Err(Error::new_spanned(pattern, message));
        }
    };
    if earlier.iter().any(|other| other.name == case.name) {
        return Err(Error::new(case.name.span(), "two cases have this name"));
    }
    if let Some(guard) = guard {
        add_guard(&mut case, guard);
    }
    // A `match` retries a guard for each alternative, which the search of a cache would not.
    if !case.cached_guards.is_empty()
        && let Some(name) = variable_in_alternatives(pattern)
    {
        let message = "a case that tests cached values cannot bind inside `|`; \
                       write a case for each alternative";
        return Err(Error::new(name.span(), message));
    }
    if let Some(option) = shared {
        case.keys = keys(&case);
        if case.keys.is_empty() {
            let message = "a `shared` case finds its entries by what its guard compares: \
                           write `operand == cached` before any other test of a cached value";
            return Err(Error::new(option.span(), message));
        }
    }
    Ok(case)
}

/// Returns the word `shared` if it is among them.
fn parse_options(input: ParseStream, case: &mut Case, earlier: &[Case]) -> Result<Option<Ident>> {
    fn list<T: Parse>(input: ParseStream) -> Result<Punctuated<T, Token![,]>> {
        let contents;
        parenthesized!(contents in input);
        Punctuated::parse_terminated(&contents)
    }
    case.name = input.parse()?;
    let (mut limit, mut shared) = (None, None);
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        let option: Ident = input.parse()?;
        match option.to_string().as_str() {
            "cache" => case.cached.extend(list::<Cached>(input)?),
            "assume" => case.assumptions.extend(list::<Expr>(input)?),
            "shared" => shared = Some(option),
            "always" => case.is_permanent = true,
            "independent" => case.is_independent = true,
            "inline" if earlier.iter().all(|other| other.is_inline) => case.is_inline = true,
            "inline" => {
                let message = "cases are tried in order, so the `inline` ones must come first";
                return Err(Error::new(option.span(), message));
            }
            "limit" => {
                input.parse::<Token![=]>()?;
                limit = Some(input.parse::<LitInt>()?);
            }
            "replaces" => {
                for name in list::<Ident>(input)? {
                    let replaced = earlier.iter().find(|other| other.name == name);
                    let unknown = || Error::new(name.span(), "no earlier case has this name");
                    let replaced = replaced.ok_or_else(unknown)?;
                    if replaced.is_permanent {
                        return Err(Error::new(
                            name.span(),
                            "an `always` case cannot be replaced",
                        ));
                    }
                    case.replaces |= replaced.bit | replaced.replaces;
                }
            }
            _ => {
                let message = "expected `inline`, `always`, `independent`, `replaces(..)`, \
                               `cache(..)`, `assume(..)`, `limit = ..` or `shared`";
                return Err(Error::new(option.span(), message));
            }
        }
    }
    if case.is_permanent && (case.has_entries() || case.replaces != 0) {
        let message = "an `always` case is never activated, so it cannot cache or replace";
        return Err(Error::new(case.name.span(), message));
    }
    if let Some(limit) = limit {
        case.limit = limit.base10_parse()?;
        if case.limit == 0 || !case.has_entries() {
            let message = "a limit is at least 1, and needs `cache(..)` or `assume(..)`";
            return Err(Error::new(limit.span(), message));
        }
    }
    Ok(shared)
}

fn add_guard(case: &mut Case, guard: &Expr) {
    if let Expr::Binary(both) = guard
        && matches!(both.op, BinOp::And(_))
    {
        add_guard(case, &both.left);
        return add_guard(case, &both.right);
    }
    match case.cached_guards.is_empty() && !case.mentions_cached(guard) {
        true => case.guards.push(guard.clone()),
        false => case.cached_guards.push(guard.clone()),
    }
}

/// The operands that the guard compares with cached values, by `==` or `ptr_eq`. They are computed
/// before any entry is tried, so the search ends at the first other condition: what follows that may
/// rely on it, as an index does on a bounds check.
fn keys(case: &Case) -> Vec<Expr> {
    let comparisons = case.cached_guards.iter().map_while(compared);
    let keys = comparisons.map_while(|(left, right)| {
        match (case.mentions_cached(left), case.mentions_cached(right)) {
            (false, true) => Some(left.clone()),
            (true, false) => Some(right.clone()),
            _ => None,
        }
    });
    keys.collect()
}

/// The two sides of a test for equality.
fn compared(condition: &Expr) -> Option<(&Expr, &Expr)> {
    match condition {
        Expr::Paren(inner) => compared(&inner.expr),
        Expr::Binary(test) if matches!(test.op, BinOp::Eq(_)) => Some((&test.left, &test.right)),
        Expr::Call(call) if call.args.len() == 2 => {
            let Expr::Path(function) = &*call.func else {
                return None;
            };
            (function.path.segments.last()?.ident == "ptr_eq")
                .then(|| (&call.args[0], &call.args[1]))
        }
        _ => None,
    }
}

/// The first variable that `pattern` binds inside a `|`.
fn variable_in_alternatives(pattern: &Pat) -> Option<&Ident> {
    #[derive(Default)]
    struct Search<'a> {
        depth: u32,
        found: Option<&'a Ident>,
    }
    impl<'a> Visit<'a> for Search<'a> {
        fn visit_pat_or(&mut self, choice: &'a syn::PatOr) {
            self.depth += 1;
            syn::visit::visit_pat_or(self, choice);
            self.depth -= 1;
        }

        fn visit_pat_ident(&mut self, name: &'a syn::PatIdent) {
            if self.depth > 0 && is_binding(&name.ident) {
                self.found.get_or_insert(&name.ident);
            }
            syn::visit::visit_pat_ident(self, name);
        }
    }
    let mut search = Search::default();
    search.visit_pat(pattern);
    search.found
}

#[cfg(test)]
mod tests {
    fn refusal(arms: &str) -> String {
        let item =
            format!("impl Add {{ fn add(&self, x: Value) -> i64 {{ match x {{ {arms} }} }} }}");
        let parsed = super::parse("AddCases".parse().unwrap(), item.parse().unwrap());
        parsed
            .err()
            .map_or_else(String::new, |error| error.to_string())
    }

    #[test]
    fn a_key_never_depends_on_an_earlier_test_of_the_entry() {
        let item = "impl N { fn f(&self, x: X) -> i64 { match x {
            #[case(a, shared, cache(c: C = x.c, n: usize = x.n, k: i64 = 0))]
            _ if x.ready && Gc::ptr_eq(c, x.c) && x.n == n && n > 0 && x.all[0] == k => 0,
            _ => 1,
        } } }";
        let parsed = super::parse("Cases".parse().unwrap(), item.parse().unwrap()).unwrap();
        let keys = &parsed.cases[0].keys;
        assert_eq!(quote::quote!(#(#keys),*).to_string(), "x . c , x . n");
    }

    #[test]
    fn each_mistake_has_its_own_message() {
        let mistakes = [
            (
                "#[case(a, always)] Nil => 0, #[case(b, replaces(a))] _ => 1",
                "cannot be replaced",
            ),
            (
                "#[case(a, always, assume(x))] _ => 0",
                "cannot cache or replace",
            ),
            ("_ => 0", "`#[case(name)]` arms"),
            ("Nil => 0, #[case(a)] _ => 1", "only the last"),
            ("#[case(a)] Nil => 0, #[case(a)] _ => 1", "two cases"),
            (
                "#[case(a, replaces(b))] Nil => 0, #[case(b)] _ => 1",
                "no earlier case",
            ),
            ("#[case(a, limit = 2)] _ => 0", "needs `cache(..)`"),
            ("#[case(a, guard(x))] _ => 0", "expected `inline`"),
            (
                "#[case(a)] Nil => 0, #[case(b, inline)] _ => 1",
                "must come first",
            ),
            (
                "#[case(a, shared, cache(k: i64 = n))] Int(n) if n < k => 0, _ => 1",
                "`operand == cached`",
            ),
            (
                "#[case(a, cache(k: i64 = n))] Int(n) | Big(n) if n == k => 0, _ => 1",
                "cannot bind inside `|`",
            ),
        ];
        for (arms, message) in mistakes {
            assert!(refusal(arms).contains(message), "{arms}: {}", refusal(arms));
        }
        assert_eq!(
            refusal("#[case(a)] Int(n) | Big(n) if n > 0 => 0, _ => 1"),
            ""
        );
    }
}
