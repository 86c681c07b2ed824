//! Expressions that neither call nor branch, and the operands that wait while later ones are
//! evaluated.

use super::flow::Event;
use super::variables::{Class, VariableId};
use super::{Walker, operators, support};
use crate::lift::syntax::{bare, is_constant, is_scalar, last_name};
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{BinOp, Expr, Lit, Member, UnOp};

/// A place that has been evaluated.
pub struct Place {
    pub class: Class,
    /// The variable or slot that it lies in or is reached from.
    pub root: Option<VariableId>,
}

impl Walker<'_> {
    /// Rewrites an expression that is evaluated for its value.
    pub(super) fn value(&mut self, expression: &mut Expr) -> Class {
        if is_constant(expression) {
            return match bare(expression) {
                Expr::Lit(literal)
                    if matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_)) =>
                {
                    Class::Scalar
                }
                _ => Class::Anchored,
            };
        }
        let class = match expression {
            Expr::Paren(inner) => self.value(&mut inner.expr),
            Expr::Group(inner) => self.value(&mut inner.expr),
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => self.read_place(expression),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.read_place(expression),
            Expr::Reference(reference) => self.read_place(&mut reference.expr).of_part(),
            Expr::Unary(unary) => self.scalars([&mut *unary.expr]),
            Expr::Range(range) => self.scalars(
                range
                    .start
                    .iter_mut()
                    .chain(&mut range.end)
                    .map(|it| &mut **it),
            ),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => {
                self.value(&mut assign.right);
                self.assign(&mut assign.left, true)
            }
            Expr::Cast(cast) => match self.value(&mut cast.expr) {
                _ if is_scalar(&cast.ty) => Class::Scalar,
                Class::Anchored => Class::Anchored,
                _ => Class::Unknown,
            },
            Expr::Tuple(tuple) => self.aggregate(tuple.elems.iter_mut()),
            Expr::Array(array) => self.aggregate(array.elems.iter_mut()),
            Expr::Repeat(repeat) => self.value(&mut repeat.expr),
            Expr::Struct(literal) => {
                let fields = literal.fields.iter_mut().map(|field| &mut field.expr);
                let class = self.aggregate(fields.chain(literal.rest.as_deref_mut()));
                for field in &mut literal.fields {
                    if !matches!((&field.member, &field.expr),
                        (Member::Named(name), Expr::Path(path)) if path.path.is_ident(name))
                    {
                        field.colon_token.get_or_insert_default();
                    }
                }
                class
            }
            Expr::Call(_) | Expr::MethodCall(_) => self.call(expression),
            Expr::Macro(invocation) => {
                invocation.mac.tokens = self.mentions(invocation.mac.tokens.clone());
                let name = last_name(&invocation.mac.path).to_string();
                if !name.starts_with("debug_assert") {
                    self.flow.stop();
                }
                Class::Scalar
            }
            _ => self.control(expression),
        };
        operators::rewrite(expression);
        class
    }

    pub(super) fn scalars<'e>(
        &mut self,
        operands: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Class {
        for operand in operands {
            self.value(operand);
        }
        Class::Scalar
    }

    fn binary(&mut self, binary: &mut syn::ExprBinary) -> Class {
        match binary.op {
            BinOp::And(_) | BinOp::Or(_) => {
                let end = self.flow.point();
                self.value(&mut binary.left);
                self.flow.branch(end);
                self.value(&mut binary.right);
                self.flow.arrive(end);
            }
            // The address of a dead cell could come to be that of another.
            BinOp::Eq(_) | BinOp::Ne(_) => {
                self.aggregate([&mut *binary.left, &mut *binary.right]);
            }
            _ if operators::is_assignment(&binary.op) => {
                self.value(&mut binary.right);
                self.assign(&mut binary.left, false);
            }
            _ => _ = self.scalars([&mut *binary.left, &mut *binary.right]),
        }
        Class::Scalar
    }

    fn assign(&mut self, target: &mut Expr, may_replace: bool) -> Class {
        let is_whole = may_replace && matches!(bare(target), Expr::Path(_));
        let Some(variable) = self.place(target).root else {
            return Class::Scalar;
        };
        let is_captured = (self.closures.last()).is_some_and(|it| variable < it.first_variable);
        self.variables[variable].is_assigned_by_closure |= is_captured;
        match is_whole {
            true => self.flow.add(Event::Write(variable)),
            false => self.read(variable),
        }
        Class::Scalar
    }

    /// The parts of a tuple, an array or the like.
    pub(super) fn aggregate<'e>(&mut self, parts: impl IntoIterator<Item = &'e mut Expr>) -> Class {
        let (mut class, mut waiting) = (Class::Scalar, Vec::new());
        for part in parts {
            let (own, holder) = match part {
                _ if is_constant(part) => (self.value(part), None),
                // A call around the borrow would keep a `let` from extending a temporary's life.
                Expr::Reference(reference) => {
                    let place = self.place(&mut reference.expr);
                    (place.class.of_part(), place.root)
                }
                _ => self.operand(part, false),
            };
            class = class.max(own);
            waiting.extend(holder);
        }
        waiting.into_iter().for_each(|holder| self.read(holder));
        class
    }

    /// Evaluates an expression whose value waits in a slot, and returns that slot if there is
    /// anything to hold. The slot is written only if a call comes before its last read, or if
    /// `is_lent` says that a call will need it.
    pub(super) fn operand(
        &mut self,
        expression: &mut Expr,
        is_lent: bool,
    ) -> (Class, Option<VariableId>) {
        let class = self.value(expression);
        if class.parts() == 0 {
            return (class, None);
        }
        let slot = self.slot(class);
        if self.findings.held.contains(&slot) || is_lent && class == Class::Unknown {
            self.fill(slot, expression);
        }
        (class, Some(slot))
    }

    /// Has the value of an expression pass through a slot.
    pub(super) fn fill(&mut self, slot: VariableId, expression: &mut Expr) {
        let (support, variable) = (support(), &self.variables[slot]);
        let (name, parts, value) = (&variable.name, variable.class.parts(), bare(expression));
        // The first assignment ends the life of the last value, so rustc lets it borrow a local
        // of a loop's body.
        *expression = Expr::Verbatim(quote!(#support::then(
            #name = #support::empty::<_, #parts>(),
            #support::keep_in(&mut #name, #value)
        )));
        self.slots.push(slot);
    }

    pub(super) fn read_place(&mut self, expression: &mut Expr) -> Class {
        let place = self.place(expression);
        place.root.inspect(|&root| self.read(root));
        place.class
    }

    pub(super) fn place(&mut self, expression: &mut Expr) -> Place {
        self.place_for(expression, false)
    }

    /// With `is_lent`, a temporary at the root is put in its slot in any case.
    pub(super) fn place_for(&mut self, expression: &mut Expr, is_lent: bool) -> Place {
        let base = match expression {
            Expr::Paren(inner) => return self.place_for(&mut inner.expr, is_lent),
            Expr::Group(inner) => return self.place_for(&mut inner.expr, is_lent),
            Expr::Path(path) => {
                let root = path.path.get_ident().and_then(|name| self.find(name));
                let Some(variable) = root.map(|id| &self.variables[id]) else {
                    let class = Class::Anchored;
                    return Place { class, root };
                };
                let name = &mut path.path.segments[0].ident;
                if *name != variable.name {
                    *name = syn::Ident::new(&variable.name.to_string(), name.span());
                }
                let class = variable.class;
                return Place { class, root };
            }
            Expr::Field(field) => self.place_for(&mut field.base, is_lent),
            Expr::Index(index) => {
                let base = self.place_for(&mut index.expr, is_lent);
                self.value(&mut index.index);
                base
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.place_for(&mut unary.expr, is_lent)
            }
            _ => {
                let (class, root) = self.operand(expression, false);
                if let Some(slot) = root.filter(|it| is_lent && !self.findings.held.contains(it)) {
                    self.fill(slot, expression);
                }
                return Place { class, root };
            }
        };
        Place {
            class: base.class.of_part(),
            root: base.root,
        }
    }

    /// Reads the variables that the arguments of a macro name, and renames them.
    fn mentions(&mut self, tokens: TokenStream) -> TokenStream {
        let mut is_member = false;
        let mut mention = |token| match token {
            TokenTree::Group(group) => {
                let mut inner =
                    proc_macro2::Group::new(group.delimiter(), self.mentions(group.stream()));
                inner.set_span(group.span());
                inner.into_token_stream()
            }
            TokenTree::Ident(name) if !is_member && let Some(id) = self.find(&name) => {
                self.read(id);
                self.variables[id].name.to_token_stream()
            }
            other => {
                is_member = matches!(&other, TokenTree::Punct(mark) if mark.as_char() == '.');
                other.into_token_stream()
            }
        };
        tokens.into_iter().map(&mut mention).collect()
    }
}
