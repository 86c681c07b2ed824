//! What runs an iterator: a `for`, or a method such as `any` or `sum`. Each becomes a `loop`.

use super::chains::{Chain, Stream, call_with, is_iterator, is_one_of, makes_iterator};
use super::{Normalizer, iteration};
use crate::lift::refuse;
use crate::lift::syntax::{bare, generated, is_explode};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprForLoop, ExprMethodCall, ExprRange, RangeLimits, Result};

/// Each consumer, with the number of its arguments.
const CONSUMERS: [(&str, usize); 24] = [
    ("any", 1),
    ("all", 1),
    ("position", 1),
    ("rposition", 1),
    ("find", 1),
    ("rfind", 1),
    ("find_map", 1),
    ("next", 0),
    ("next_back", 0),
    ("nth", 1),
    ("last", 0),
    ("count", 0),
    ("len", 0),
    ("is_empty", 0),
    ("sum", 0),
    ("product", 0),
    ("fold", 2),
    ("rfold", 2),
    ("reduce", 1),
    ("min", 0),
    ("max", 0),
    ("min_by_key", 1),
    ("max_by_key", 1),
    ("for_each", 1),
];

impl Normalizer {
    pub(super) fn for_loop(&mut self, repetition: &ExprForLoop) -> Result<TokenStream> {
        let label = repetition.label.as_ref().map(|label| label.name.clone());
        let mut chain = Chain::new(self, label, repetition.for_token.span);
        let Stream { steps, item, .. } = chain.stream_of(&repetition.expr, false)?;
        let (pattern, body) = (&repetition.pat, &repetition.body);
        let round = quote_spanned!(chain.span=> #steps let (#pattern) = #item; #body);
        let whole = chain.finish(repetition.attrs.iter().any(is_explode), round, quote!());
        let others = repetition.attrs.iter().filter(|it| !is_explode(it));
        Ok(quote!(#(#others)* #whole))
    }

    /// `None` unless this is a method of an iterator.
    pub(super) fn consumer(&mut self, call: &ExprMethodCall) -> Result<Option<TokenStream>> {
        let method = &call.method;
        // A type of the language's own may have a method called `windows` or `chunks`.
        if makes_iterator(call) && (call.args.is_empty() || is_iterator(&call.receiver)) {
            let message = "lifted code cannot hold an iterator: use it on the spot, in a `for` or with a method such as `any` or `sum`";
            return refuse(method, message);
        }
        if let Expr::Range(range) = bare(&call.receiver)
            && is_one_of(call, &[("contains", 1)])
        {
            return Ok(Some(self.range_contains(range, call)));
        }
        if !is_iterator(&call.receiver) {
            return Ok(None);
        }
        if !is_one_of(call, &CONSUMERS) {
            let message = format!(
                "lifted code cannot call `{method}` on an iterator: write a loop, or move this into a `#[boundary]` function"
            );
            return refuse(method, &message);
        }
        let explodes = self.is_exploding || call.attrs.iter().any(is_explode);
        let mut chain = Chain::new(self, None, method.span());
        let (span, receiver) = (chain.span, &call.receiver);
        let Stream {
            steps, item, count, ..
        } = match method.to_string().as_str() {
            "rposition" => chain.stream_of(
                &syn::parse_quote_spanned!(span=> #receiver.enumerate()),
                true,
            )?,
            // An adaptor makes a range compute its length.
            "count" | "len" => {
                chain.stream_of(&syn::parse_quote_spanned!(span=> #receiver.skip(0)), false)?
            }
            name => chain.stream_of(receiver, ["rfind", "rfold", "next_back"].contains(&name))?,
        };
        let (steps, (step, result)) = match count {
            Some(count) if method == "count" || method == "len" => {
                (quote!(), (quote_spanned!(span=> break;), quote!(#count)))
            }
            _ => (steps, consume(&mut chain, call, quote!(#item))),
        };
        let whole = chain.finish(explodes, quote!(#steps #step), result);
        Ok(Some(quote_spanned!(span=> (#whole))))
    }

    fn range_contains(&mut self, range: &ExprRange, call: &ExprMethodCall) -> TokenStream {
        let span = generated(call.method.span());
        let [low, high, value] = ["low", "high", "value"].map(|role| self.temporary(role, span));
        let (mut bounds, mut tests) = (Vec::new(), vec![quote!(true)]);
        if let Some(start) = &range.start {
            bounds.push(quote_spanned!(span=> let #low = #start;));
            tests.push(quote_spanned!(span=> #low <= #value));
        }
        if let Some(end) = &range.end {
            bounds.push(quote_spanned!(span=> let #high = #end;));
            tests.push(match range.limits {
                RangeLimits::HalfOpen(_) => quote_spanned!(span=> #value < #high),
                RangeLimits::Closed(_) => quote_spanned!(span=> #value <= #high),
            });
        }
        let operand = match bare(&call.args[0]) {
            Expr::Reference(syn::ExprReference { expr, .. }) => quote!(#expr),
            reference => quote_spanned!(span=> *(#reference)),
        };
        quote_spanned!(span=> ({ #(#bounds)* let #value = #operand; #(#tests)&&* }))
    }
}

/// What a consumer does with each item, and its result after the loop.
fn consume(
    chain: &mut Chain,
    call: &ExprMethodCall,
    item: TokenStream,
) -> (TokenStream, TokenStream) {
    let (span, label, support) = (chain.span, chain.label.clone(), iteration(chain.span));
    let method = call.method.to_string();
    let apply = |arguments: &[TokenStream]| {
        call_with(
            call.args.last().expect("it takes a function"),
            arguments,
            span,
        )
    };
    let turbofish = &call.turbofish;
    let initial = match method.as_str() {
        "any" => quote!(false),
        "all" | "is_empty" => quote!(true),
        "count" | "len" => quote!(0_usize),
        "for_each" => quote!(()),
        "sum" => quote_spanned!(span=> #support::Steps::empty_sum #turbofish()),
        "product" => quote_spanned!(span=> #support::Steps::empty_product #turbofish()),
        "fold" | "rfold" => quote::ToTokens::to_token_stream(&call.args[0]),
        _ => quote_spanned!(span=> None),
    };
    let result = chain.variable("result", initial);
    let [old, keyed] = ["old", "keyed"].map(|role| chain.name(role));
    // The result becomes `new`, unless `arm` matches the result so far. The first statement only
    // tells rustc the type of the result, before the arm looks into it.
    let with_earlier = |new: TokenStream, arm: TokenStream| {
        quote_spanned!(span=>
            if false { #result = Some(#new); continue; }
            #result = Some(match #result { #arm, _ => #new });
        )
    };
    let end_if = |test: TokenStream, value: TokenStream| quote_spanned!(span=> if #test { #result = #value; break #label; });
    let step = match method.as_str() {
        "any" => end_if(apply(&[item]), quote!(true)),
        "all" => {
            let holds = apply(&[item]);
            end_if(quote_spanned!(span=> !#holds), quote!(false))
        }
        "position" => {
            let index = chain.counter("index", quote!(0));
            let end = end_if(apply(&[item]), quote_spanned!(span=> Some(#index)));
            quote_spanned!(span=> #end #index += 1;)
        }
        "rposition" => {
            let holds = apply(&[quote_spanned!(span=> #item.1)]);
            end_if(holds, quote_spanned!(span=> Some(#item.0)))
        }
        "find" | "rfind" => {
            let holds = apply(&[quote_spanned!(span=> &#item)]);
            end_if(holds, quote_spanned!(span=> Some(#item)))
        }
        "find_map" => {
            let found = apply(&[item]);
            end_if(
                quote_spanned!(span=> let Some(#old) = #found),
                quote_spanned!(span=> Some(#old)),
            )
        }
        "next" | "next_back" => quote_spanned!(span=> #result = Some(#item); break #label;),
        "nth" => {
            let left = chain.counter("left", &call.args[0]);
            let end = end_if(
                quote_spanned!(span=> #left == 0),
                quote_spanned!(span=> Some(#item)),
            );
            quote_spanned!(span=> #end #left -= 1;)
        }
        "last" => quote_spanned!(span=> #result = Some(#item);),
        "is_empty" => end_if(quote!(true), quote!(false)),
        "count" | "len" => quote_spanned!(span=> #result += 1;),
        "sum" => quote_spanned!(span=> #result += #item;),
        "product" => quote_spanned!(span=> #result *= #item;),
        "fold" | "rfold" => {
            let next = apply(&[quote!(#result), item]);
            quote_spanned!(span=> #result = #next;)
        }
        "for_each" => {
            let effect = apply(&[item]);
            quote_spanned!(span=> #result = #effect;)
        }
        "reduce" => {
            let next = apply(&[quote!(#old), item.clone()]);
            with_earlier(item, quote_spanned!(span=> Some(#old) => #next))
        }
        // Of equal items, `min` gives the first and `max` the last.
        extreme => {
            let measure = match call.args.is_empty() {
                true => item.clone(),
                false => apply(&[quote_spanned!(span=> &#item)]),
            };
            let stays = match extreme.starts_with("min") {
                true => quote_spanned!(span=> #old.0 <= #keyed.0),
                false => quote_spanned!(span=> #old.0 > #keyed.0),
            };
            let choose = with_earlier(
                quote!(#keyed),
                quote_spanned!(span=> Some(#old) if #stays => #old),
            );
            return (
                quote_spanned!(span=> let #keyed = (#measure, #item); #choose),
                quote_spanned!(span=> match #result { Some(#old) => Some(#old.1), None => None }),
            );
        }
    };
    (step, quote!(#result))
}
