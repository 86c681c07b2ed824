//! Functions that stand where a closure is expected, and the free functions of `std`.

use super::Normalizer;
use crate::lift::function::Parameter;
use crate::lift::native::is_assignment;
use crate::lift::syntax::{bare, generated, is_capitalized, last_name};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::HashMap;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprCall, ExprMethodCall, ExprPath, Ident, Local, Pat, RangeLimits};
use syn::{parse_quote, parse_quote_spanned};

/// The methods of the library that take closures, with the arity of each closure. `None` is a value.
const TAKE_CLOSURES: [(&str, &[Option<usize>]); 12] = [
    ("map", &[Some(1)]),
    ("map_err", &[Some(1)]),
    ("map_or", &[None, Some(1)]),
    ("map_or_else", &[Some(0), Some(1)]),
    ("and_then", &[Some(1)]),
    ("is_some_and", &[Some(1)]),
    ("is_none_or", &[Some(1)]),
    ("is_ok_and", &[Some(1)]),
    ("is_err_and", &[Some(1)]),
    ("filter", &[Some(1)]),
    ("ok_or_else", &[Some(0)]),
    ("then", &[Some(0)]),
];

/// What a body does with each name, whatever its scope.
#[derive(Default)]
pub struct Names {
    /// How many patterns bind it.
    bindings: HashMap<String, usize>,
    /// With how many arguments it is called.
    calls: HashMap<String, usize>,
}

impl Names {
    pub fn of(parameters: &[Parameter], body: &Block) -> Names {
        let mut names = Names::default();
        for pattern in parameters.iter().filter_map(|it| it.pattern.as_ref()) {
            names.visit_pat(pattern);
        }
        names.visit_block(body);
        names
    }

    /// Adds those of what a macro has expanded to.
    pub fn add(&mut self, expansion: &Expr) {
        self.visit_expr(expansion);
    }

    /// Whether a path is surely no local.
    fn is_item(&self, path: &ExprPath) -> bool {
        let is_local = |name: &Ident| {
            let name = name.to_string();
            name == "self" || name.starts_with("__") || self.bindings.contains_key(&name)
        };
        !path.path.get_ident().is_some_and(is_local)
    }
}

impl Visit<'_> for Names {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        *self.bindings.entry(binding.ident.to_string()).or_default() += 1;
        visit::visit_pat_ident(self, binding);
    }

    fn visit_expr_call(&mut self, call: &ExprCall) {
        if let Expr::Path(callee) = bare(&call.func)
            && let Some(name) = callee.path.get_ident()
        {
            self.calls.insert(name.to_string(), call.args.len());
        }
        visit::visit_expr_call(self, call);
    }
}

impl Normalizer {
    /// Makes a closure of `let name = function;`, if `name` is called later.
    pub(super) fn declaration(&mut self, local: &mut Local) {
        if let Some(initializer) = &mut local.init {
            drop_unmatched(&mut initializer.expr, [&local.pat]);
        }
        if let (Pat::Ident(binding), Some(initializer)) = (&local.pat, &mut local.init)
            && let name = binding.ident.to_string()
            && self.names.bindings.get(&name) == Some(&1)
            && let Some(&arity) = self.names.calls.get(&name)
        {
            self.make_closure(&mut initializer.expr, arity);
        }
    }

    /// Replaces a function or a constructor by a closure that calls it.
    fn make_closure(&mut self, argument: &mut Expr, arity: usize) {
        if let Expr::Path(path) = bare(argument)
            && self.names.is_item(path)
        {
            let span = generated(last_name(&path.path).span());
            let inputs: Vec<_> = (0..arity).map(|_| self.temporary("input", span)).collect();
            *argument = parse_quote_spanned!(span=> |#(#inputs),*| #path(#(#inputs),*));
        }
    }

    pub(super) fn method_call(&mut self, call: &mut ExprMethodCall) -> Option<TokenStream> {
        let method = call.method.to_string();
        let arities = match method.as_str() {
            "is_ok" | "is_err" => {
                drop_caught(&mut call.receiver);
                return None;
            }
            "get" if call.args.len() == 1 => return subslice(call),
            // An `Option` passes these no argument, and a `Result` its error, which only a constructor
            // is sure to take.
            "unwrap_or_else" | "or_else" => match call.args.first().map(bare) {
                Some(Expr::Path(path)) if is_capitalized(last_name(&path.path)) => &[Some(1)],
                _ => &[Some(0)][..],
            },
            _ => TAKE_CLOSURES.iter().find(|(name, _)| method == *name)?.1,
        };
        (arities.len() == call.args.len()).then_some(())?;
        for (argument, &arity) in call.args.iter_mut().zip(arities) {
            // A method of the language's own may have such a name, and take a constant.
            let may_be_constant =
                matches!(bare(argument), Expr::Path(it) if is_capitalized(last_name(&it.path)));
            if let Some(arity) = arity
                && !(may_be_constant && (arity == 0 || method == "filter"))
            {
                self.make_closure(argument, arity);
            }
        }
        None
    }

    pub(super) fn call(&mut self, call: &mut ExprCall) -> Option<TokenStream> {
        let Expr::Path(callee) = bare(&call.func) else {
            return None;
        };
        let segments = callee.path.segments.iter();
        let words: Vec<_> = segments.map(|it| it.ident.to_string()).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let span = generated(last_name(&callee.path).span());
        let arguments: Vec<_> = call.args.iter().collect();
        let has_turbofish = !callee.path.segments.last()?.arguments.is_none();
        let meaning = match (&words[..], &arguments[..]) {
            ([.., "From" | "TryFrom" | "Default", _], _) if let Some(owner) = &callee.qself => {
                let (of, name) = (&owner.ty, last_name(&callee.path));
                // The library's function has the trait's parameter as its own.
                let source = &callee.path.segments[words.len() - 2].arguments;
                let source = (!source.is_none()).then(|| quote!(::#source));
                return Some(quote_spanned!(span=> <#of>::#name #source(#(#arguments),*)));
            }
            _ if callee.qself.is_some() => return None,
            (["Default", "default"], []) => {
                return Some(quote_spanned!(span=> ::perigord::lifted::default()));
            }
            (["Clone", "clone"], [value]) => return Some(quote_spanned!(span=> (#value).clone())),
            ([.., "size_of" | "align_of"], []) if has_turbofish => {
                return Some(quote_spanned!(span=> const { #callee() }));
            }
            (["From" | "Into", "from" | "into"], [value]) => {
                return Some(quote_spanned!(span=> (#value).into()));
            }
            (["TryFrom" | "TryInto", "try_from" | "try_into"], [value]) => {
                return Some(quote_spanned!(span=> (#value).try_into()));
            }
            (["Array" | "Tailed", "from_fn"], [_, _, _]) => {
                self.make_closure(&mut call.args[2], 1);
                return None;
            }
            (["std" | "core", module, name] | [module, name], _) => {
                let meaning = self.standard(module, name, &arguments, span)?;
                let (module, name) = (format_ident!("{module}"), format_ident!("{name}"));
                let mut written = callee.clone();
                written.path.segments.last_mut()?.arguments = syn::PathArguments::None;
                let instance = match name == "addr_eq" {
                    true => quote!(::<u8, u8>),
                    false => quote!(::<u8>),
                };
                let check = same_function(
                    quote!(::core::#module::#name #instance),
                    quote!(#written #instance),
                );
                quote!(#check #meaning)
            }
            _ => return None,
        };
        Some(quote_spanned!(span=> ({ #meaning })))
    }

    /// Statements that do what a function of `std` does.
    fn standard(
        &mut self,
        module: &str,
        name: &str,
        arguments: &[&Expr],
        span: Span,
    ) -> Option<TokenStream> {
        let function = Ident::new(name, span);
        Some(match (module, name, arguments) {
            ("ptr", "eq" | "addr_eq" | "null" | "from_ref", _) => quote_spanned!(span=>
                ::perigord::lifted::Pointers::#function(#(#arguments),*)
            ),
            ("cmp", "min" | "max", [left, right]) => {
                quote_spanned!(span=> (#left).#function(#right))
            }
            ("mem", "swap", [left, right]) => {
                let (first, left) = self.settle(borrowed_mutably(left)?, span);
                let (second, right) = self.settle(borrowed_mutably(right)?, span);
                quote_spanned!(span=> #first #second (#left, #right) = (#right, #left);)
            }
            ("mem", "take", [place]) => {
                let default = parse_quote_spanned!(span=> Default::default());
                return self.standard(module, "replace", &[place, &default], span);
            }
            ("mem", "replace", [place, value]) => {
                let (indices, place) = self.settle(borrowed_mutably(place)?, span);
                let [new, old] = ["new", "old"].map(|role| self.temporary(role, span));
                quote_spanned!(span=> #indices let #new = #value; let #old = #place; #place = #new; #old)
            }
            _ => return None,
        })
    }
}

/// Removes `move` from the closures that a call, a chain of calls or a `for` passes, if nothing in it
/// assigns. They then cannot tell copies of their captures from the originals.
pub fn drop_needless_moves(expression: &mut Expr) {
    fn for_each_closure(expression: &mut Expr, visit: &mut dyn FnMut(&mut syn::ExprClosure)) {
        match expression {
            Expr::Closure(closure) => visit(closure),
            Expr::ForLoop(repetition) => for_each_closure(&mut repetition.expr, visit),
            // What is left of a chain has been looked at as a whole.
            Expr::Call(call) if is_step(call) => {}
            Expr::Call(call) => call
                .args
                .iter_mut()
                .for_each(|it| for_each_closure(it, visit)),
            Expr::MethodCall(call) => {
                for_each_closure(&mut call.receiver, visit);
                call.args
                    .iter_mut()
                    .for_each(|it| for_each_closure(it, visit));
            }
            _ => {}
        }
    }
    struct Changes(bool);
    impl Visit<'_> for Changes {
        fn visit_expr(&mut self, expression: &Expr) {
            self.0 |= match expression {
                Expr::Binary(binary) => is_assignment(&binary.op),
                Expr::Reference(reference) => reference.mutability.is_some(),
                other => matches!(other, Expr::Assign(_) | Expr::Macro(_)),
            };
            visit::visit_expr(self, expression);
        }

        fn visit_stmt_macro(&mut self, _: &syn::StmtMacro) {
            self.0 = true;
        }
    }
    let mut has_move = false;
    if !matches!(expression, Expr::Closure(_)) {
        for_each_closure(expression, &mut |closure| {
            has_move |= closure.capture.is_some()
        });
    }
    if has_move {
        let mut changes = Changes(false);
        changes.visit_expr(expression);
        if !changes.0 {
            for_each_closure(expression, &mut |closure| closure.capture = None);
        }
    }
}

/// Whether a call is one by which a loop applies a closure.
fn is_step(call: &ExprCall) -> bool {
    matches!(&*call.func, Expr::Path(it) if it.path.segments.iter().any(|it| it.ident == "Steps"))
}

fn borrowed_mutably(argument: &Expr) -> Option<&Expr> {
    match bare(argument) {
        Expr::Reference(reference) if reference.mutability.is_some() => Some(&reference.expr),
        _ => None,
    }
}

/// A statement that compiles only if the path that was written means the expected function.
fn same_function(expected: TokenStream, written: TokenStream) -> TokenStream {
    quote!(const { ::perigord::lifted::shadow::same(#expected, #written) };)
}

/// `slice.get(range)`.
fn subslice(call: &ExprMethodCall) -> Option<TokenStream> {
    let Expr::Range(range) = bare(&call.args[0]) else {
        return None;
    };
    let (span, receiver) = (generated(call.method.span()), &call.receiver);
    let start = (range.start.as_ref()).map_or(quote!(0), |start| quote!(#start));
    let end = (range.end.as_ref()).map_or(quote!(None), |end| quote!(Some(#end)));
    let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
    Some(quote_spanned!(span=> #receiver.get_range(#start, #end, #is_inclusive)))
}

/// For a `catch::<L>()` whose error is not looked at, which lifted code then need not be able to hold.
pub fn drop_caught(result: &mut Expr) {
    if let Expr::Call(call) = bare(result)
        && let (Expr::Path(callee), true) = (bare(&call.func), call.args.is_empty())
        && let Some(last) = callee.path.segments.last()
        && let (true, false) = (last.ident == "catch", last.arguments.is_none())
    {
        let language = &last.arguments;
        let check = same_function(quote!(::perigord::catch #language), quote!(#callee));
        *result = parse_quote!(({ #check ::perigord::lifted::catch_and_drop #language() }));
    }
}

/// As [`drop_caught`], if none of the patterns for the result looks at the error.
pub fn drop_unmatched<'a>(result: &mut Expr, patterns: impl IntoIterator<Item = &'a Pat>) {
    let ignores = |pattern: &Pat| match pattern {
        Pat::TupleStruct(variant) => {
            variant.path.is_ident("Err")
                || variant.elems.iter().all(|it| matches!(it, Pat::Wild(_)))
        }
        other => matches!(other, Pat::Wild(_)),
    };
    if patterns.into_iter().all(ignores) {
        drop_caught(result);
    }
}
