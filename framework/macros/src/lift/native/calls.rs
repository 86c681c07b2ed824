//! Calls and closures, which pass on the list of what is held.

use super::variables::{Class, Sort, VariableId, nested, parts};
use super::{Walker, support};
use crate::lift::stand_ins::{method_call, probe_of};
use crate::lift::syntax::{Primitive, bare, forwarder, generated, is_constructor, source_call};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use std::collections::BTreeSet;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprClosure, Token, parse_quote};

type Arguments = Punctuated<Expr, Token![,]>;

/// A closure whose body is being walked.
pub struct OpenClosure {
    /// The variables before this one are declared outside it.
    pub first_variable: VariableId,
    pub captures: BTreeSet<VariableId>,
}

/// The operands of a call.
struct Operands {
    class: Class,
    /// What is read as the call starts.
    waiting: Vec<VariableId>,
    /// What the callee may borrow from, until it returns.
    lent: Vec<TokenStream>,
}

impl Walker<'_> {
    pub(super) fn call(&mut self, expression: &mut Expr) -> Class {
        let mut operands = Operands {
            class: Class::Anchored,
            waiting: Vec::new(),
            lent: Vec::new(),
        };
        let (mut first, mut is_probe) = (None, false);
        let arguments = match expression {
            Expr::Call(call) if is_constructor(&call.func) => {
                return self.aggregate(&mut call.args).max(Class::Anchored);
            }
            Expr::Call(call) if let Some(primitive) = Primitive::called_by(call) => {
                let class = self.primitive(primitive, &mut call.args);
                if let Primitive::Elements | Primitive::Sequence = primitive {
                    *expression = Expr::Verbatim(source_call(primitive, call, &call.args[0]));
                }
                return class;
            }
            Expr::Call(call) => {
                let Expr::Path(path) = bare(&call.func) else {
                    unreachable!("the twin has refused any other callee");
                };
                if path
                    .path
                    .get_ident()
                    .is_some_and(|it| self.find(it).is_some())
                {
                    operands.waiting.extend(self.place(&mut call.func).root);
                    operands.class = Class::Unknown;
                } else {
                    self.callees.add_function(path);
                    *call.func = Expr::Verbatim(probe_of(path));
                    is_probe = true;
                }
                &mut call.args
            }
            Expr::MethodCall(call) => {
                let (class, slot, assignment) = self.receiver(&mut call.receiver);
                operands.class = operands.class.max(class);
                operands.waiting.extend(slot);
                operands.lent.extend(slot.map(|slot| self.kept(slot)));
                first = assignment;
                &mut call.args
            }
            _ => unreachable!("this is no call"),
        };
        self.arguments(arguments, &mut operands);
        for &operand in &operands.waiting {
            self.read(operand);
        }
        let number = self.flow.call();
        self.hidden_at_calls.push(self.hidden_variables());
        let live = self.findings.live_after_calls.get(number).into_iter();
        let mut kept: Vec<_> = live.flatten().map(|&id| self.kept(id)).collect();
        kept.append(&mut operands.lent);
        let held = match nested(kept.iter().cloned()) {
            _ if kept.is_empty() => quote!(__held),
            kept => quote!(__held.and(#kept).list()),
        };
        let arguments = arguments.iter();
        let arguments = quote!(#(#arguments,)*);
        *expression = Expr::Verbatim(match &*expression {
            Expr::MethodCall(call) => {
                self.callees.add_method(call);
                let (receiver, name) = (bare(&call.receiver), forwarder(&call.method));
                method_call(quote!(#receiver), name, call, arguments, held)
            }
            Expr::Call(call) => {
                let (function, span) = (&call.func, call.paren_token.span.join());
                let called = quote_spanned!(span=> (#arguments #held));
                match is_probe {
                    true => {
                        quote_spanned!(generated(span)=> #function #called.returned())
                    }
                    false => quote!(#function #called),
                }
            }
            _ => unreachable!("this is no call"),
        });
        precede(expression, first);
        match operands.class {
            Class::Scalar | Class::Anchored => Class::Derived,
            _ => Class::Unknown,
        }
    }

    fn primitive(&mut self, primitive: Primitive, arguments: &mut Arguments) -> Class {
        match primitive {
            Primitive::Elements => self.read_place(&mut arguments[0]).of_part(),
            // The parts of a slice of guest values are not lent by the caller.
            Primitive::Sequence => match self.value(&mut arguments[0]) {
                Class::Parameter => Class::Unknown,
                class => class,
            },
            Primitive::Item => {
                self.value(&mut arguments[1]);
                self.read_place(lent_place(&mut arguments[0]))
            }
            Primitive::Length | Primitive::Bound | Primitive::Like => self.scalars(arguments),
        }
    }

    /// Evaluates a place that is about to be borrowed or moved, which the syntax does not tell.
    /// Returns the slot that keeps it alive, and any assignment to that which must come first.
    fn receiver(
        &mut self,
        expression: &mut Expr,
    ) -> (Class, Option<VariableId>, Option<TokenStream>) {
        let place = self.place_for(expression, true);
        match place.root.map(|root| (root, &self.variables[root])) {
            Some((root, variable)) if matches!(variable.sort, Sort::Slot) => {
                (place.class, Some(root), None)
            }
            Some((root, variable)) if variable.class.parts() != 0 => {
                let class = variable.class;
                self.read(root);
                let slot = self.slot(class);
                self.slots.push(slot);
                let (name, kept) = (&self.variables[slot].name, self.kept(root));
                (place.class, Some(slot), Some(quote!(#name = #kept)))
            }
            _ => (place.class, None, None),
        }
    }

    fn arguments(&mut self, arguments: &mut Arguments, operands: &mut Operands) {
        for mut argument in std::mem::take(arguments) {
            if let Some(captured) = self.callable(&mut argument) {
                arguments.push(Expr::Verbatim(self.all_kept(&captured)));
                operands.waiting.extend(captured);
                if let Expr::Closure(closure) = &mut argument {
                    // Its records make it look larger than it is, and vanish only once it is inlined.
                    (closure.attrs)
                        .push(parse_quote!(#[cfg_attr(not(debug_assertions), inline(always))]));
                }
                operands.class = Class::Unknown;
            } else if let (class, Some(slot)) = self.operand(&mut argument, true) {
                operands.class = operands.class.max(class);
                operands.waiting.push(slot);
                if class == Class::Unknown {
                    let (support, name) = (support(), &self.variables[slot].name);
                    let (lent, all) = (parts::BORROWS, class.parts());
                    (operands.lent).push(quote!(#support::narrow::<#lent, #all, _>(&#name)));
                }
            }
            arguments.push(argument);
        }
    }

    pub(super) fn all_kept(&self, variables: &[VariableId]) -> TokenStream {
        nested(variables.iter().map(|&id| self.kept(id)))
    }

    /// For a closure, a name for one or a borrow of either: rewrites it, and returns the variables
    /// that keep alive what it captures.
    pub(super) fn callable(&mut self, expression: &mut Expr) -> Option<Vec<VariableId>> {
        let captured = match expression {
            Expr::Paren(inner) => return self.callable(&mut inner.expr),
            Expr::Group(inner) => return self.callable(&mut inner.expr),
            Expr::Reference(reference) => return self.callable(&mut reference.expr),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Path(path) => {
                let variable = &self.variables[self.find(path.path.get_ident()?)?];
                matches!(variable.sort, Sort::Closure(_)).then_some(())?;
                Vec::from_iter(self.place(expression).root)
            }
            _ => return None,
        };
        for &variable in &captured {
            self.read(variable);
        }
        Some(captured)
    }

    /// The body is a flow of its own, which starts with what the closure captures.
    fn closure(&mut self, closure: &mut ExprClosure) -> Vec<VariableId> {
        self.closures.push(OpenClosure {
            first_variable: self.variables.len(),
            captures: BTreeSet::new(),
        });
        let (here, slots) = (self.flow.here, std::mem::take(&mut self.slots));
        let (labels, prelude) = (
            std::mem::take(&mut self.labels),
            std::mem::take(&mut self.prelude),
        );
        self.flow.stop();
        self.scoped(|walker| {
            for input in &mut closure.inputs {
                walker.bind(input, Class::Parameter, true);
            }
            walker.body(&mut closure.body);
        });
        let (declarations, body, support) = (self.declare_slots(), &closure.body, support());
        if !declarations.is_empty() {
            *closure.body = Expr::Verbatim(match bare(body) {
                Expr::Block(inner) if inner.label.is_none() => {
                    let statements = &inner.block.stmts;
                    quote!({ #(#declarations)* #(#statements)* })
                }
                body => quote!({ #(#declarations)* #body }),
            });
        }
        let held: syn::PatType = parse_quote!(__held: #support::Held);
        closure.inputs.push(syn::Pat::Type(held));
        (self.flow.here, self.slots) = (here, slots);
        (self.labels, self.prelude) = (labels, prelude);
        let open = self.closures.pop().expect("it was pushed above");
        open.captures.into_iter().collect()
    }
}

/// Has an assignment made just before an expression is evaluated.
fn precede(expression: &mut Expr, assignment: Option<TokenStream>) {
    if let Some(assignment) = assignment {
        let (support, value) = (support(), bare(expression));
        *expression = Expr::Verbatim(quote!(#support::then(#assignment, #value)));
    }
}

fn lent_place(argument: &mut Expr) -> &mut Expr {
    match argument {
        Expr::Reference(reference) => &mut reference.expr,
        _ => unreachable!("a loop lends its source"),
    }
}
