//! Rewrites a body into the smaller language from which both halves are generated.
//!
//! Whatever is rewritten here means the same in both halves, because neither sees the original.

mod assignments;
mod chains;
mod consumers;
mod functions;
mod macros;

use super::function::Parameter;
use super::syntax::{check_held_type, check_type_name, generated, is_explode};
use functions::Names;
use proc_macro2::{Span, TokenStream};
use quote::format_ident;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Expr, Ident, Result, Stmt};

pub fn normalize(parameters: &[Parameter], body: &mut Block) -> Result<()> {
    let mut normalizer = Normalizer {
        names: Names::of(parameters, body),
        temporaries: 0,
        is_exploding: false,
        error: None,
    };
    normalizer.visit_block_mut(body);
    normalizer.error.map_or(Ok(()), Err)
}

struct Normalizer {
    names: Names,
    temporaries: usize,
    /// Whether the expression at hand is in a `let` that is marked `#[explode]`.
    is_exploding: bool,
    error: Option<Error>,
}

impl Normalizer {
    /// A name for a variable that the source does not have.
    fn temporary(&mut self, role: &str, span: Span) -> Ident {
        self.temporaries += 1;
        format_ident!("__{role}_{}", self.temporaries, span = generated(span))
    }

    /// What stands for an expression, or `None` if it stays. Its parts are rewritten afterwards.
    fn rewrite(&mut self, expression: &mut Expr) -> Result<Option<Expr>> {
        functions::drop_needless_moves(expression);
        let rewritten = match expression {
            Expr::Macro(invocation) if invocation.attrs.is_empty() => {
                let expansion = macros::expand(&invocation.mac)?;
                return Ok(expansion.inspect(|expansion| self.names.add(expansion)));
            }
            Expr::ForLoop(repetition) => Some(self.for_loop(repetition)?),
            Expr::MethodCall(call) => match self.consumer(call)? {
                None => self.method_call(call),
                consumed => consumed,
            },
            Expr::Call(call) => self.call(call),
            Expr::Lit(syn::ExprLit { lit, .. }) => {
                return check_type_name(lit.suffix(), &*lit).map(|()| None);
            }
            Expr::Cast(cast) => return check_held_type(&cast.ty).map(|()| None),
            Expr::Match(selection) => {
                let patterns = selection.arms.iter().map(|arm| &arm.pat);
                functions::drop_unmatched(&mut selection.expr, patterns);
                None
            }
            Expr::Let(test) => {
                functions::drop_unmatched(&mut test.expr, [&*test.pat]);
                None
            }
            Expr::Assign(assignment) => self.assignment(assignment),
            Expr::Binary(binary) => self.update(binary),
            _ => None,
        };
        rewritten.map(syn::parse2).transpose()
    }
}

impl VisitMut for Normalizer {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    /// rustc evaluates this as it is written.
    fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        if !["explode", "allow", "expect", "doc"]
            .iter()
            .any(|name| attribute.path().is_ident(name))
        {
            let message = "lifted code cannot hold this attribute: put it on a whole function";
            self.error
                .get_or_insert(Error::new_spanned(attribute, message));
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let statements = std::mem::take(&mut block.stmts).into_iter();
        block.stmts = statements.flat_map(assignments::declare_singly).collect();
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        let mut explodes = false;
        match statement {
            Stmt::Macro(invocation) => {
                let (attrs, mac) = (invocation.attrs.clone(), invocation.mac.clone());
                let expression = Expr::Macro(syn::ExprMacro { attrs, mac });
                *statement = Stmt::Expr(expression, invocation.semi_token);
            }
            Stmt::Local(local) => {
                explodes = local.attrs.iter().any(is_explode);
                self.declaration(local);
            }
            Stmt::Expr(Expr::Try(attempt), Some(_)) => functions::drop_caught(&mut attempt.expr),
            _ => {}
        }
        let outer = std::mem::replace(&mut self.is_exploding, explodes);
        visit_mut::visit_stmt_mut(self, statement);
        self.is_exploding = outer;
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match self.rewrite(expression) {
            Ok(Some(rewritten)) => *expression = rewritten,
            Ok(None) => {}
            Err(error) => drop(self.error.get_or_insert(error)),
        }
        if self.error.is_none() {
            visit_mut::visit_expr_mut(self, expression);
        }
    }
}

/// The path of the run-time support for loops.
fn iteration(span: Span) -> TokenStream {
    quote::quote_spanned!(generated(span)=> ::perigord::lifted::iteration)
}
