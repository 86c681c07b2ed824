//! Iterators: a source and its adaptors become the variables and the first statements of one `loop`.
//!
//! An iterator is recognised by its syntax, and never exists as a value. Adaptors that take no
//! closure only compute with indices, so `skip` and `step_by` take constant time, as in `std`.

use super::{Normalizer, iteration};
use crate::lift::refuse;
use crate::lift::syntax::{bare, generated, start};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprMethodCall, ExprRange, Ident, Lifetime, Lit, RangeLimits, Result};

/// Each adaptor, with the number of its arguments.
const ADAPTORS: [(&str, usize); 17] = [
    ("into_iter", 0),
    ("rev", 0),
    ("copied", 0),
    ("cloned", 0),
    ("enumerate", 0),
    ("zip", 1),
    ("chain", 1),
    ("skip", 1),
    ("take", 1),
    ("step_by", 1),
    ("map", 1),
    ("inspect", 1),
    ("filter", 1),
    ("filter_map", 1),
    ("take_while", 1),
    ("skip_while", 1),
    ("map_while", 1),
];

/// The adaptors that treat each item by itself, so that a later `rev` may come before them.
const ITEM_BY_ITEM: [&str; 6] = ["copied", "cloned", "map", "inspect", "filter", "filter_map"];

/// The methods that make an iterator, with the number of their arguments.
const SOURCES: [(&str, usize); 5] = [
    ("iter", 0),
    ("into_iter", 0),
    ("windows", 1),
    ("chunks", 1),
    ("chunks_exact", 1),
];

pub fn is_one_of(call: &ExprMethodCall, methods: &[(&str, usize)]) -> bool {
    (methods.iter()).any(|&(name, arity)| call.method == name && call.args.len() == arity)
}

/// Whether an expression is a source, with any number of adaptors.
pub fn is_iterator(expression: &Expr) -> bool {
    match bare(expression) {
        Expr::Range(_) => true,
        Expr::MethodCall(call) => makes_iterator(call),
        _ => false,
    }
}

pub fn makes_iterator(call: &ExprMethodCall) -> bool {
    is_one_of(call, &SOURCES) || is_one_of(call, &ADAPTORS) && is_iterator(&call.receiver)
}

/// The items of an iterator, in the most direct form that its adaptors allow.
enum Items {
    Range(Range),
    Indexed(Indexed),
    Stream(Stream),
}

/// The integers from `low`, which counts through them.
struct Range {
    low: Ident,
    /// `None` for `low..`.
    high: Option<Ident>,
    is_inclusive: bool,
    is_reversed: bool,
}

/// Items that can be had in any order, without effects.
struct Indexed {
    count: Ident,
    /// Gives the item at an index below `count`.
    at: Box<dyn Fn(TokenStream) -> TokenStream>,
}

/// Items that come one after the other.
pub struct Stream {
    /// Statements that bind the next item, or leave the loop, or `continue` to pass one over.
    pub steps: TokenStream,
    pub item: Ident,
    may_continue: bool,
    /// How many there are, if that is known before the loop.
    pub count: Option<Ident>,
}

/// What comes before the loop.
enum Preparation {
    Statements(TokenStream),
    /// Binds a name by `match`, which lets it borrow from the temporaries of the expression.
    Borrow(Ident, TokenStream),
}

/// One loop that is being written.
pub struct Chain<'a> {
    pub normalizer: &'a mut Normalizer,
    pub label: Lifetime,
    preparations: Vec<Preparation>,
    /// Where errors in what is written next are reported.
    pub span: Span,
}

impl<'a> Chain<'a> {
    pub fn new(normalizer: &'a mut Normalizer, label: Option<Lifetime>, span: Span) -> Self {
        let label = label.unwrap_or_else(|| Lifetime {
            apostrophe: generated(span),
            ident: normalizer.temporary("loop", span),
        });
        Chain {
            normalizer,
            label,
            preparations: Vec::new(),
            span: generated(span),
        }
    }

    pub fn name(&mut self, role: &str) -> Ident {
        self.normalizer.temporary(role, self.span)
    }

    fn prepare(&mut self, statements: TokenStream) {
        self.preparations.push(Preparation::Statements(statements));
    }

    /// Declares a variable before the loop.
    pub fn variable(&mut self, role: &str, value: impl ToTokens) -> Ident {
        let name = self.name(role);
        self.prepare(quote_spanned!(self.span=> let mut #name = #value;));
        name
    }

    /// As `variable`, for a `usize`.
    pub fn counter(&mut self, role: &str, value: impl ToTokens) -> Ident {
        let name = self.name(role);
        self.prepare(quote_spanned!(self.span=> let mut #name: usize = #value;));
        name
    }

    fn borrow(&mut self, value: TokenStream) -> Ident {
        let name = self.name("source");
        (self.preparations).push(Preparation::Borrow(name.clone(), value));
        name
    }

    /// The whole expression: the preparations, the loop around `round`, and then `result`.
    pub fn finish(self, explodes: bool, round: TokenStream, result: TokenStream) -> TokenStream {
        let (label, span) = (&self.label, self.span);
        let attribute = explodes.then(|| quote!(#[explode]));
        let mut rest = quote_spanned!(span=> #attribute #label: loop { #round }; #result);
        let is_match = matches!(self.preparations.first(), Some(Preparation::Borrow(..)));
        for preparation in self.preparations.iter().rev() {
            rest = match preparation {
                Preparation::Statements(statements) => quote!(#statements #rest),
                Preparation::Borrow(name, value) => {
                    quote_spanned!(span=> match #value { #name => { #rest } })
                }
            };
        }
        // A block around the `match` would end the life of temporaries that the result borrows from.
        match is_match {
            true => rest,
            false => quote_spanned!(span=> { #rest }),
        }
    }

    /// The items of anything that a `for` may loop over, from the last if `is_reversed`.
    pub fn stream_of(&mut self, iterable: &Expr, is_reversed: bool) -> Result<Stream> {
        let span = self.span;
        let items = match is_reversed {
            true => self.items(&syn::parse_quote_spanned!(span=> (#iterable).rev()))?,
            false => self.items(iterable)?,
        };
        self.span = span;
        Ok(self.stream(items))
    }

    fn items(&mut self, iterable: &Expr) -> Result<Items> {
        let (mut source, mut adaptors) = (bare(iterable), Vec::new());
        while let Expr::MethodCall(call) = source
            && is_one_of(call, &ADAPTORS)
            && is_iterator(&call.receiver)
        {
            adaptors.insert(0, call);
            source = bare(&call.receiver);
        }
        for position in 1..adaptors.len() {
            if adaptors[position].method == "rev" {
                let commutes =
                    |call: &&&ExprMethodCall| ITEM_BY_ITEM.iter().any(|name| call.method == name);
                let passed = adaptors[..position].iter().rev().take_while(commutes);
                let first = position - passed.count();
                adaptors[first..=position].rotate_right(1);
            }
        }
        let mut items = self.source(source)?;
        for call in adaptors {
            self.span = generated(call.method.span());
            items = self.adapt(items, call)?;
        }
        Ok(items)
    }

    fn source(&mut self, source: &Expr) -> Result<Items> {
        let (function, sequence) = match source {
            Expr::Range(range) => return self.range(range).map(Items::Range),
            Expr::MethodCall(call) if is_one_of(call, &SOURCES) => {
                self.span = generated(call.method.span());
                match call.method.to_string().as_str() {
                    "iter" => ("elements", &*call.receiver),
                    "into_iter" => ("sequence", &*call.receiver),
                    _ => return Ok(Items::Indexed(self.subslices(call))),
                }
            }
            other => {
                self.span = start(other);
                ("sequence", other)
            }
        };
        let (span, support) = (self.span, iteration(self.span));
        let function = Ident::new(function, span);
        let source = self.borrow(quote_spanned!(span=> #support::#function(#sequence)));
        let count = self.variable("count", quote_spanned!(span=> #support::length(&#source)));
        let at = move |index| {
            let item = quote_spanned!(span=> #support::item(&#source, #index));
            // Each index is below the count, and comes once.
            quote!((unsafe { #item }))
        };
        let at = Box::new(at);
        Ok(Items::Indexed(Indexed { count, at }))
    }

    fn range(&mut self, range: &ExprRange) -> Result<Range> {
        let Some(first) = &range.start else {
            return refuse(range, "a range to loop over needs a start");
        };
        if let Expr::Lit(literal) = bare(first)
            && matches!(literal.lit, Lit::Char(_))
        {
            return refuse(
                first,
                "lifted code loops only over ranges of integers: write `b'a'`, or convert with `as`",
            );
        }
        self.span = start(&range.limits);
        let (span, support) = (self.span, iteration(self.span));
        let low = self.variable("low", quote_spanned!(span=> #support::bound(#first)));
        let high = (range.end.as_ref())
            .map(|end| self.variable("high", quote_spanned!(span=> #support::like(&#low, #end))));
        Ok(Range {
            low,
            high,
            is_inclusive: matches!(range.limits, RangeLimits::Closed(_)),
            is_reversed: false,
        })
    }

    /// `windows`, `chunks` and `chunks_exact`.
    fn subslices(&mut self, call: &ExprMethodCall) -> Indexed {
        let (span, support, sequence) = (self.span, iteration(self.span), &call.receiver);
        let slice = self.borrow(quote_spanned!(span=> #support::elements(#sequence)));
        let length = self.variable("length", quote_spanned!(span=> #support::length(&#slice)));
        let size = self.counter("size", &call.args[0]);
        self.prepare(quote_spanned!(span=> assert!(#size != 0, "the size must not be zero");));
        let method = call.method.to_string();
        let count = match method.as_str() {
            "windows" => quote_spanned!(span=> #length.saturating_sub(#size - 1)),
            "chunks" => quote_spanned!(span=> #length.div_ceil(#size)),
            _ => quote_spanned!(span=> #length / #size),
        };
        let at = move |index| match method.as_str() {
            "windows" => quote_spanned!(span=> (&#slice[#index..][..#size])),
            _ => quote_spanned!(span=>
                (&#slice[#index * #size..][..#size.min(#length - #index * #size)])
            ),
        };
        Indexed {
            count: self.counter("count", count),
            at: Box::new(at),
        }
    }

    fn adapt(&mut self, items: Items, call: &ExprMethodCall) -> Result<Items> {
        let (method, span) = (call.method.to_string(), self.span);
        Ok(match (method.as_str(), items) {
            ("into_iter", items) => items,
            ("rev", Items::Range(Range { high: None, .. })) => {
                return refuse(&call.method, "a range without an end cannot be reversed");
            }
            ("rev", Items::Range(range)) => Items::Range(Range {
                is_reversed: !range.is_reversed,
                ..range
            }),
            ("zip" | "chain", first) => {
                let second = self.items(&call.args[0])?;
                self.span = span;
                return self.combine(first, second, call);
            }
            ("rev" | "copied" | "cloned" | "enumerate" | "skip" | "take" | "step_by", items) => {
                match self.indexed(items) {
                    Ok(indexed) => Items::Indexed(self.adapt_indexed(indexed, call)),
                    Err(_) if method == "rev" => {
                        let message = "lifted code cannot reverse these items: put `rev` before the adaptors that take closures";
                        return refuse(&call.method, message);
                    }
                    Err(stream) => Items::Stream(self.adapt_stream(stream, call)),
                }
            }
            (_, items) => {
                let stream = self.stream(items);
                Items::Stream(self.adapt_stream(stream, call))
            }
        })
    }

    /// `zip` and `chain`.
    fn combine(&mut self, first: Items, second: Items, call: &ExprMethodCall) -> Result<Items> {
        let span = self.span;
        let (first, second) = match (self.indexed(first), self.indexed(second)) {
            (Ok(first), Ok(second)) => {
                let (length, other) = (first.count, second.count);
                let is_zip = call.method == "zip";
                let count = match is_zip {
                    true => quote_spanned!(span=> #length.min(#other)),
                    false => quote_spanned!(span=> #length.saturating_add(#other)),
                };
                let at = move |index: TokenStream| {
                    let left = (first.at)(index.clone());
                    if is_zip {
                        let right = (second.at)(index);
                        return quote_spanned!(span=> (#left, #right));
                    }
                    let right = (second.at)(quote_spanned!(span=> (#index - #length)));
                    quote_spanned!(span=> (if #index < #length { #left } else { #right }))
                };
                let (count, at) = (self.counter("count", count), Box::new(at));
                return Ok(Items::Indexed(Indexed { count, at }));
            }
            _ if call.method == "chain" => {
                let message = "lifted code cannot chain these items: put `chain` before the adaptors that take closures";
                return refuse(&call.method, message);
            }
            (first, second) => (self.either_as_stream(first), self.either_as_stream(second)),
        };
        let (item, left, right) = (self.name("item"), first.item, second.item);
        let (before, mut after) = (first.steps, second.steps);
        if second.may_continue {
            // The first item has been taken, so the search for its partner is a loop of its own.
            after = quote_spanned!(span=> let #right = loop { #after break #right; };);
        }
        Ok(Items::Stream(Stream {
            steps: quote_spanned!(span=> #before #after let #item = (#left, #right);),
            item,
            may_continue: first.may_continue,
            count: None,
        }))
    }

    fn adapt_indexed(&mut self, Indexed { count, at }: Indexed, call: &ExprMethodCall) -> Indexed {
        let span = self.span;
        let amount = call.args.first().map(|it| self.amount(it, call));
        let (new_count, at): (_, Box<dyn Fn(TokenStream) -> TokenStream>) =
            match call.method.to_string().as_str() {
                "rev" => {
                    let count = count.clone();
                    let at = move |index| at(quote_spanned!(span=> (#count - 1 - #index)));
                    (None, Box::new(at))
                }
                "enumerate" => {
                    let at = move |index: TokenStream| {
                        let item = at(index.clone());
                        quote_spanned!(span=> (#index, #item))
                    };
                    (None, Box::new(at))
                }
                "take" => (Some(quote_spanned!(span=> #count.min(#amount))), at),
                "skip" => (
                    Some(quote_spanned!(span=> #count.saturating_sub(#amount))),
                    Box::new(move |index| at(quote_spanned!(span=> (#index + #amount)))),
                ),
                "step_by" => (
                    Some(quote_spanned!(span=> #count.div_ceil(#amount))),
                    Box::new(move |index| at(quote_spanned!(span=> (#index * #amount)))),
                ),
                _ => {
                    let at = move |index| {
                        let item = at(index);
                        quote_spanned!(span=> (*#item))
                    };
                    (None, Box::new(at))
                }
            };
        let count = new_count.map_or(count, |count| self.counter("count", count));
        Indexed { count, at }
    }

    /// Evaluates the argument of `skip`, `take` or `step_by`.
    fn amount(&mut self, argument: &Expr, call: &ExprMethodCall) -> Ident {
        let amount = self.counter("amount", argument);
        if call.method == "step_by" {
            let message = "the step must not be zero";
            self.prepare(quote_spanned!(self.span=> assert!(#amount != 0, #message);));
        }
        amount
    }

    fn adapt_stream(&mut self, stream: Stream, call: &ExprMethodCall) -> Stream {
        let (Stream { steps, item, .. }, span) = (&stream, self.span);
        let (method, label, next) = (
            call.method.to_string(),
            self.label.clone(),
            self.name("item"),
        );
        let by_value = || call_with(&call.args[0], &[quote!(#item)], span);
        let by_reference = || call_with(&call.args[0], &[quote_spanned!(span=> &#item)], span);
        let mut first = TokenStream::new();
        let step = match method.as_str() {
            "copied" | "cloned" => quote_spanned!(span=> let #next = *#item;),
            "enumerate" => {
                let index = self.counter("index", quote!(0));
                quote_spanned!(span=> let #next = (#index, #item); #index += 1;)
            }
            "skip" => {
                let left = self.amount(&call.args[0], call);
                quote_spanned!(span=> if #left > 0 { #left -= 1; continue; } let #next = #item;)
            }
            "take" => {
                // The test comes first, so that no item is computed after the last.
                let left = self.amount(&call.args[0], call);
                first = quote_spanned!(span=> if #left == 0 { break #label; });
                quote_spanned!(span=> #left -= 1; let #next = #item;)
            }
            "step_by" => {
                let (step, left) = (
                    self.amount(&call.args[0], call),
                    self.counter("left", quote!(0)),
                );
                quote_spanned!(span=>
                    if #left > 0 { #left -= 1; continue; }
                    #left = #step - 1;
                    let #next = #item;
                )
            }
            "map" => {
                let result = by_value();
                quote_spanned!(span=> let #next = #result;)
            }
            "filter_map" => {
                let result = by_value();
                quote_spanned!(span=> let Some(#next) = #result else { continue };)
            }
            "map_while" => {
                let result = by_value();
                quote_spanned!(span=> let Some(#next) = #result else { break #label };)
            }
            "inspect" => {
                let effect = by_reference();
                quote_spanned!(span=> #effect; let #next = #item;)
            }
            "filter" => {
                let holds = by_reference();
                quote_spanned!(span=> if !#holds { continue; } let #next = #item;)
            }
            "take_while" => {
                let holds = by_reference();
                quote_spanned!(span=> if !#holds { break #label; } let #next = #item;)
            }
            "skip_while" => {
                let (holds, is_skipping) = (by_reference(), self.variable("skipping", true));
                quote_spanned!(span=>
                    if #is_skipping && #holds { continue; }
                    #is_skipping = false;
                    let #next = #item;
                )
            }
            _ => unreachable!("`{method}` is no adaptor of streams"),
        };
        let passes_over = ["skip", "step_by", "filter", "filter_map", "skip_while"];
        Stream {
            steps: quote!(#first #steps #step),
            item: next,
            may_continue: stream.may_continue || passes_over.contains(&method.as_str()),
            count: None,
        }
    }

    fn indexed(&mut self, items: Items) -> std::result::Result<Indexed, Stream> {
        let range = match items {
            Items::Range(range) => range,
            Items::Indexed(indexed) => return Ok(indexed),
            Items::Stream(stream) => return Err(stream),
        };
        let (span, support) = (self.span, iteration(self.span));
        let Range {
            low,
            high,
            is_inclusive,
            is_reversed,
        } = range;
        let count = match &high {
            Some(high) => quote_spanned!(span=> #support::Steps::count(#low, #high, #is_inclusive)),
            None => quote_spanned!(span=> usize::MAX),
        };
        let at = move |index| match (is_reversed, is_inclusive) {
            (false, _) => quote_spanned!(span=> #support::Steps::forward(#low, #index)),
            (true, true) => quote_spanned!(span=> #support::Steps::forward(#high, 0 - #index)),
            (true, false) => quote_spanned!(span=> #support::Steps::forward(#high, !#index)),
        };
        Ok(Indexed {
            count: self.counter("count", count),
            at: Box::new(at),
        })
    }

    fn either_as_stream(&mut self, items: std::result::Result<Indexed, Stream>) -> Stream {
        items.map_or_else(|stream| stream, |it| self.stream(Items::Indexed(it)))
    }

    /// The counters advance before the body of the loop, so that `continue` needs no more steps.
    fn stream(&mut self, items: Items) -> Stream {
        let (span, label, item) = (self.span, self.label.clone(), self.name("item"));
        let mut known_count = None;
        let steps = match items {
            Items::Stream(stream) => return stream,
            Items::Indexed(Indexed { count, at }) => {
                known_count = Some(count.clone());
                let index = self.variable("index", quote_spanned!(span=> 0_usize));
                let value = at(quote!(#index));
                quote_spanned!(span=>
                    if !(#index < #count) { break #label; }
                    let #item = #value;
                    #index += 1;
                )
            }
            Items::Range(range) => {
                let Range { low, high, .. } = &range;
                let test = match (high, range.is_inclusive) {
                    (None, _) => TokenStream::new(),
                    (_, false) => quote_spanned!(span=> if !(#low < #high) { break #label; }),
                    (_, true) => {
                        let has_more = self.variable("more", quote_spanned!(span=> #low <= #high));
                        quote_spanned!(span=> if !#has_more { break #label; } #has_more = #low != #high;)
                    }
                };
                match (range.is_reversed, range.is_inclusive) {
                    (false, _) => quote_spanned!(span=> #test let #item = #low; #low += 1;),
                    (true, true) => quote_spanned!(span=> #test let #item = #high; #high -= 1;),
                    (true, false) => quote_spanned!(span=> #test #high -= 1; let #item = #high;),
                }
            }
        };
        Stream {
            steps,
            item,
            may_continue: false,
            count: known_count,
        }
    }
}

/// Calls the argument of an adaptor or a consumer. A closure goes through a function, from whose
/// signature rustc learns the types of its parameters.
pub fn call_with(function: &Expr, arguments: &[TokenStream], span: Span) -> TokenStream {
    let support = iteration(span);
    match (bare(function), arguments) {
        (Expr::Reference(borrowed), _) => call_with(&borrowed.expr, arguments, span),
        (Expr::Closure(closure), [only]) => {
            quote_spanned!(span=> #support::Steps::apply(#only, #closure))
        }
        (Expr::Closure(closure), _) => {
            quote_spanned!(span=> #support::Steps::apply_to_two(#(#arguments,)* #closure))
        }
        (Expr::Path(path), _) => quote_spanned!(span=> #path(#(#arguments),*)),
        (other, _) => quote_spanned!(span=> (#other)(#(#arguments),*)),
    }
}
