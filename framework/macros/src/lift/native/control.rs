//! Blocks, branches and loops.

use super::Walker;
use super::flow::Point;
use super::variables::{Class, Sort};
use crate::lift::syntax::bare;
use quote::format_ident;
use syn::{BinOp, Block, Expr, Ident, Lifetime, Local, Pat, Stmt, parse_quote};

/// A loop or a labelled block around the expression at hand.
pub struct Label {
    name: Option<Ident>,
    end: Point,
    /// `None` for a block.
    head: Option<Point>,
}

impl Walker<'_> {
    pub(super) fn control(&mut self, expression: &mut Expr) -> Class {
        match expression {
            Expr::Block(block) if block.label.is_none() => self.block(&mut block.block),
            Expr::Block(block) => self.labelled(&block.label, None, |walker, _| {
                _ = walker.block(&mut block.block)
            }),
            Expr::Unsafe(block) => self.block(&mut block.block),
            Expr::If(branch) => self.conditional(branch),
            Expr::Match(selection) => self.selection(selection),
            Expr::Loop(repetition) => self.repeat(&repetition.label, |walker, _| {
                walker.block(&mut repetition.body);
            }),
            Expr::While(repetition) => self.repeat(&repetition.label, |walker, end| {
                walker.condition(&mut repetition.cond, end);
                walker.block(&mut repetition.body);
            }),
            Expr::Break(jump) => {
                jump.expr.as_deref_mut().map(|value| self.value(value));
                self.leave(Some(self.label(&jump.label).end))
            }
            Expr::Continue(jump) => self.leave(self.label(&jump.label).head),
            Expr::Return(exit) => {
                exit.expr.as_deref_mut().map(|value| self.value(value));
                self.leave(None)
            }
            Expr::Try(attempt) => self.value(&mut attempt.expr),
            _ => unreachable!("the twin has refused any other expression"),
        }
    }

    fn leave(&mut self, target: Option<Point>) -> Class {
        target.inspect(|&target| self.flow.branch(target));
        self.flow.stop();
        Class::Scalar
    }

    fn label(&self, name: &Option<Lifetime>) -> &Label {
        let is_meant = |label: &&Label| match name {
            Some(name) => label.name.as_ref() == Some(&name.ident),
            None => label.head.is_some(),
        };
        (self.labels.iter().rfind(is_meant)).expect("the twin has found the label")
    }

    fn labelled(
        &mut self,
        label: &Option<syn::Label>,
        head: Option<Point>,
        inside: impl FnOnce(&mut Self, Point),
    ) -> Class {
        let (name, end) = (
            label.as_ref().map(|it| it.name.ident.clone()),
            self.flow.point(),
        );
        self.labels.push(Label { name, end, head });
        self.scoped(|walker| inside(walker, end));
        self.labels.pop();
        self.flow.branch(head.unwrap_or(end));
        self.flow.here = end;
        Class::Unknown
    }

    fn repeat(
        &mut self,
        label: &Option<syn::Label>,
        round: impl FnOnce(&mut Self, Point),
    ) -> Class {
        let head = self.flow.point();
        self.flow.arrive(head);
        self.labelled(label, Some(head), round)
    }

    pub(super) fn block(&mut self, block: &mut Block) -> Class {
        self.scoped(|walker| {
            let mut class = Class::Scalar;
            let statements = std::mem::take(&mut block.stmts);
            block.stmts.append(&mut walker.prelude);
            for mut statement in statements {
                class = match &mut statement {
                    Stmt::Local(local) => {
                        block.stmts.extend(walker.declaration(local));
                        Class::Scalar
                    }
                    Stmt::Expr(expression, _) => walker.value(expression),
                    _ => class,
                };
                block.stmts.push(statement);
                block.stmts.append(&mut walker.prelude);
            }
            class
        })
    }

    /// The body of an arm or a closure, which may need a block for the prelude of its pattern.
    pub(super) fn body(&mut self, body: &mut Expr) -> Class {
        if !self.prelude.is_empty() {
            *body = parse_quote!({ #body });
        }
        self.value(body)
    }

    /// Returns a statement that has to come before it.
    fn declaration(&mut self, local: &mut Local) -> Option<Stmt> {
        let Some(initializer) = &mut local.init else {
            self.bind(&mut local.pat, Class::Unknown, false);
            return None;
        };
        if let Pat::Ident(binding) = &mut local.pat
            && let Some(captured) = self.callable(&mut initializer.expr)
        {
            let captures = format_ident!("__captures_{}", self.variables.len());
            let kept = self.all_kept(&captured);
            let sort = Sort::Closure(captures.clone());
            binding.ident = self.bind_name(&binding.ident, sort, Class::Unknown, true);
            return Some(parse_quote!(#[allow(clippy::let_unit_value)] let #captures = #kept;));
        }
        let class = self.value(&mut initializer.expr);
        if let Some((_, otherwise)) = &mut initializer.diverge {
            let matched = self.flow.here;
            self.value(otherwise);
            self.flow.here = matched;
        }
        self.bind(&mut local.pat, class, true);
        None
    }

    /// Goes on where it holds, with its bindings in scope.
    fn condition(&mut self, condition: &mut Expr, otherwise: Point) {
        match condition {
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
                self.condition(&mut both.left, otherwise);
                self.condition(&mut both.right, otherwise);
            }
            Expr::Let(test) => {
                let class = self.value(&mut test.expr);
                self.flow.branch(otherwise);
                self.bind(&mut test.pat, class, true);
            }
            Expr::Group(inner) if matches!(bare(&inner.expr), Expr::Let(_) | Expr::Binary(_)) => {
                self.condition(&mut inner.expr, otherwise);
            }
            _ => {
                self.value(condition);
                self.flow.branch(otherwise);
            }
        }
    }

    fn conditional(&mut self, branch: &mut syn::ExprIf) -> Class {
        let (otherwise, end) = (self.flow.point(), self.flow.point());
        let class = self.scoped(|walker| {
            walker.condition(&mut branch.cond, otherwise);
            walker.block(&mut branch.then_branch)
        });
        self.flow.branch(end);
        self.flow.here = otherwise;
        let other = branch
            .else_branch
            .as_mut()
            .map(|(_, rest)| self.value(rest));
        self.flow.arrive(end);
        class.max(other.unwrap_or(Class::Scalar))
    }

    fn selection(&mut self, selection: &mut syn::ExprMatch) -> Class {
        let scrutinee = self.place(&mut selection.expr);
        let (end, mut class) = (self.flow.point(), Class::Scalar);
        for arm in &mut selection.arms {
            // A guard that fails leaves the scrutinee to the later arms.
            scrutinee.root.inspect(|&root| self.read(root));
            let next = self.flow.point();
            self.flow.branch(next);
            class = class.max(self.scoped(|walker| {
                match &mut arm.pat {
                    Pat::Guard(guarded) => {
                        walker.bind(&mut guarded.pat, scrutinee.class, true);
                        walker.condition(&mut guarded.guard, next);
                    }
                    pattern => walker.bind(pattern, scrutinee.class, true),
                }
                walker.body(&mut arm.body)
            }));
            arm.comma.get_or_insert_default();
            self.flow.branch(end);
            self.flow.here = next;
        }
        self.flow.here = end;
        class
    }
}
