//! Calls and closures.

use super::{Generator, Piece, unzip};
use crate::lift::refuse;
use crate::lift::stand_ins::{method_call, probe_of};
use crate::lift::syntax::{Primitive, bare, is_constructor, last_name, line, probe, start};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprCall, ExprClosure, ExprMethodCall, Pat, Result};

impl Generator {
    pub(super) fn call(&mut self, call: &ExprCall) -> Result<Piece> {
        let Expr::Path(callee) = bare(&call.func) else {
            return refuse(
                &call.func,
                "lifted code calls only named functions: for a function value, use a `&dyn Trait`",
            );
        };
        let span = last_name(&callee.path).span();
        if is_constructor(&call.func) {
            let (fields, script) = self.positional(&call.args)?;
            let parts = Piece::new(quote!(#callee(#(#fields),*)), format!("_ {script}"));
            // The pattern also proves that this is a constructor, and no function with a capital.
            return Ok(self.made(&callee.path, quote!((..)), parts));
        }
        if let Some(primitive) = Primitive::called_by(call) {
            return self.primitive(primitive, call);
        }
        if let Some(name) = callee.path.get_ident()
            && let Some(local) = self.local(name)
        {
            if !local.is_closure() {
                return refuse(
                    name,
                    "lifted code cannot call a function value: use a `&dyn Trait`",
                );
            }
            let Piece { shadow, script } = Self::mention(name, &local);
            let (arguments, argument_script) = unzip(
                call.args
                    .iter()
                    .map(|argument| self.value(argument))
                    .collect::<Result<_>>()?,
            );
            return Ok(Piece::new(
                quote!(#shadow(#(#arguments,)* __shadow::HELD)),
                format!("( apply {script} {argument_script} )"),
            ));
        }
        let (arguments, script) = self.arguments(&call.args)?;
        let ((slot, fact), probe) = (
            self.slot(span, "function", 1, TokenStream::new()),
            probe_of(callee),
        );
        let shadow = quote_spanned!(slot.span()=> __shadow::function(#slot, #probe(#(#arguments,)* __shadow::HELD)));
        Ok(Piece::new(
            shadow,
            format!("( call {fact} {} {script} )", line(span)),
        ))
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Result<Piece> {
        let Piece {
            shadow: receiver,
            script: receiver_script,
        } = self.lasting_place(&call.receiver)?;
        let (arguments, script) = self.arguments(&call.args)?;
        let (slot, fact) = self.slot(call.method.span(), "method", 2, TokenStream::new());
        let (arguments, held) = (quote!(#(#arguments,)*), quote!(__shadow::HELD));
        let probed = method_call(
            quote!(*__receiver),
            probe(&call.method),
            call,
            arguments,
            held,
        );
        let shadow = quote_spanned!(slot.span()=> ({
            let __receiver = &#receiver;
            __shadow::method(__receiver, #probed).dispatch(#slot)
        }));
        Ok(Piece::new(
            shadow,
            format!(
                "( method {fact} {} {receiver_script} {script} )",
                line(call.method.span())
            ),
        ))
    }

    fn arguments<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<(Vec<TokenStream>, String)> {
        // A closure follows the hidden argument for what it captures.
        let argument = |argument| match self.callable(argument).transpose()? {
            Some(Piece { shadow, script }) => Ok(Piece::new(quote!((), #shadow), script)),
            None => self.value(argument),
        };
        Ok(unzip(
            arguments.into_iter().map(argument).collect::<Result<_>>()?,
        ))
    }

    /// A closure, a name for one, or a borrow of either. `None` for any other expression.
    pub(super) fn callable(&mut self, expression: &Expr) -> Option<Result<Piece>> {
        match bare(expression) {
            Expr::Closure(closure) => Some(self.scoped(|generator| generator.closure(closure))),
            Expr::Path(path) => {
                let name = path.path.get_ident()?;
                self.local(name)
                    .filter(|local| local.is_closure())
                    .map(|local| Ok(Self::mention(name, &local)))
            }
            Expr::Reference(syn::ExprReference {
                mutability, expr, ..
            }) => {
                let borrow =
                    |Piece { shadow, script }| Piece::new(quote!(&#mutability #shadow), script);
                Some(self.callable(expr)?.map(borrow))
            }
            _ => None,
        }
    }

    fn closure(&mut self, closure: &ExprClosure) -> Result<Piece> {
        if let Some(keyword) = closure.capture {
            return refuse(
                keyword,
                "a lifted closure cannot copy its captures: remove `move`, and copy with `let` what changes",
            );
        }
        let (mut inputs, mut parameters) = (Vec::new(), Vec::new());
        for input in &closure.inputs {
            let name = self.temporary();
            let pattern = match input {
                Pat::Type(syn::PatType { pat, ty, .. }) => {
                    inputs.push(quote!(#name: #ty));
                    pat
                }
                _ => {
                    inputs.push(quote!(#name));
                    input
                }
            };
            let (argument, fact) = self.typed(start(input), quote!(#name));
            let Piece { shadow, script } = self.irrefutable(pattern, argument)?;
            parameters.push(Piece::new(shadow, format!("( {fact} {script} )")));
        }
        let (result, fact) = self.type_slot(closure.inputs_end.span);
        let outer_labels = std::mem::take(&mut self.labels);
        self.results.push(result.clone());
        let Piece {
            shadow: body,
            script,
        } = self.value(&closure.body)?;
        self.results.pop();
        self.labels = outer_labels;
        let ((parameters, parameter_script), output) = (unzip(parameters), &closure.output);
        let shadow = quote!(|#(#inputs,)* _: ::perigord::stack::held::Held| #output { __shadow::never(); #(#parameters)* __shadow::tie(#result, #body) });
        Ok(Piece::new(
            shadow,
            format!("( closure {fact} ( {parameter_script} ) {script} )"),
        ))
    }
}
