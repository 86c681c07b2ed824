//! Statements, branches and loops.

use super::pattern::Pattern;
use super::{Generator, Label, Piece, unzip};
use crate::lift::refuse;
use crate::lift::syntax::{is_explode, start};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Attribute, BinOp, Block, Expr, Lifetime, Pat, Result, Stmt};

fn explode_flag(attributes: &[Attribute]) -> &'static str {
    if attributes.iter().any(is_explode) {
        "explode"
    } else {
        ""
    }
}

impl Generator {
    pub(super) fn control(&mut self, expression: &Expr) -> Result<Piece> {
        let Piece { shadow, script } = match expression {
            Expr::Block(block) => self.labelled(&block.label, false, |generator, number| {
                let statements: Vec<_> = block.block.stmts.iter().collect();
                generator.statements(&statements, &number.to_string())
            })?,
            Expr::Unsafe(block) => self.block(&block.block)?,
            Expr::If(branch) => self.conditional(branch)?,
            Expr::Match(selection) => self.selection(selection)?,
            Expr::Loop(repetition) => {
                self.labelled(&repetition.label, true, |generator, number| {
                    let (Piece { shadow, script }, flag) = (
                        generator.block(&repetition.body)?,
                        explode_flag(&repetition.attrs),
                    );
                    Ok(Piece::new(
                        quote!(loop #shadow),
                        format!("( loop {number} ( {flag} ) {script} )"),
                    ))
                })?
            }
            Expr::While(repetition) => {
                self.labelled(&repetition.label, true, |generator, number| {
                    let (test, body) = (
                        generator.condition(&repetition.cond)?,
                        generator.block(&repetition.body)?,
                    );
                    let step = format!(
                        "( if {} {} ( break {number} ( ) ) )",
                        test.script, body.script
                    );
                    let (test, body, flag) =
                        (test.shadow, body.shadow, explode_flag(&repetition.attrs));
                    Ok(Piece::new(
                        quote!(while #test #body),
                        format!("( loop {number} ( {flag} ) {step} )"),
                    ))
                })?
            }
            Expr::Break(jump) => {
                let (label, number) = (&jump.label, self.label(&jump.label, expression)?);
                let Piece { shadow, script } = jump
                    .expr
                    .as_ref()
                    .map_or(Ok(Piece::absent()), |value| self.value(value))?;
                Piece::new(
                    quote!(break #label #shadow),
                    format!("( break {number} {script} )"),
                )
            }
            Expr::Continue(jump) => Piece::new(
                quote!(#jump),
                format!("( continue {} )", self.label(&jump.label, expression)?),
            ),
            Expr::Return(exit) => {
                let Piece { shadow, script } = exit
                    .expr
                    .as_ref()
                    .map_or(Ok(Piece::unit()), |value| self.value(value))?;
                let result = self.results.last();
                Piece::new(
                    quote!({ __shadow::tie(#result, #shadow); __shadow::never() }),
                    format!("( return {script} )"),
                )
            }
            Expr::Try(attempt) => {
                let Piece { shadow, script } = self.value(&attempt.expr)?;
                let result = self.results.last();
                let shadow = quote_spanned!(start(&attempt.question_token)=> __shadow::question(#result, #shadow));
                Piece::new(shadow, format!("( question {script} )"))
            }
            _ => {
                return refuse(
                    expression,
                    "lifted code cannot hold this expression: move it into a `#[boundary]` function",
                );
            }
        };
        Ok(Piece::new(quote!((#shadow)), script))
    }

    fn labelled(
        &mut self,
        label: &Option<syn::Label>,
        is_loop: bool,
        inside: impl FnOnce(&mut Self, usize) -> Result<Piece>,
    ) -> Result<Piece> {
        let number = self.number();
        self.labels.push(Label {
            name: label.as_ref().map(|label| label.name.ident.clone()),
            number,
            is_loop,
        });
        let Piece { shadow, script } = self.scoped(|generator| inside(generator, number))?;
        self.labels.pop();
        Ok(Piece::new(quote!(#label #shadow), script))
    }

    fn label(&self, name: &Option<Lifetime>, jump: &Expr) -> Result<usize> {
        let mut labels = self.labels.iter().filter(|label| match name {
            Some(name) => label.name.as_ref() == Some(&name.ident),
            None => label.is_loop,
        });
        match (labels.next_back(), labels.next_back()) {
            (Some(_), Some(_)) if name.is_some() => {
                refuse(name, "two enclosing labels have this name: rename one")
            }
            (Some(label), _) => Ok(label.number),
            (None, _) => refuse(jump, "there is nothing here to leave"),
        }
    }

    fn block(&mut self, block: &Block) -> Result<Piece> {
        self.statements(&block.stmts.iter().collect::<Vec<_>>(), "_")
    }

    pub(super) fn statements(&mut self, statements: &[&Stmt], label: &str) -> Result<Piece> {
        let (statements, tail) = match statements {
            [before @ .., Stmt::Expr(tail, None)] => (before, Some(tail)),
            _ => (statements, None),
        };
        self.scoped(|generator| {
            let statements = statements
                .iter()
                .map(|statement| generator.statement(statement));
            let (shadows, script) = unzip(statements.collect::<Result<_>>()?);
            let Piece {
                shadow,
                script: tail,
            } = tail.map_or(Ok(Piece::absent()), |tail| generator.value(tail))?;
            Ok(Piece::new(
                quote!({ #(#shadows)* #shadow }),
                format!("( block {label} {script} {tail} )"),
            ))
        })
    }

    fn statement(&mut self, statement: &Stmt) -> Result<Piece> {
        match statement {
            Stmt::Local(local) => self.declaration(local),
            Stmt::Expr(expression, _) => {
                let Piece { shadow, script } = self.value(expression)?;
                Ok(Piece::new(quote!(#shadow;), script))
            }
            _ => refuse(
                statement,
                "lifted code holds no items but `use` and `const`, in its outermost block: move this out",
            ),
        }
    }

    fn declaration(&mut self, local: &syn::Local) -> Result<Piece> {
        let (pattern, of) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&typed.ty)),
            pattern => (pattern, None),
        };
        let Some(init) = &local.init else {
            let Pat::Ident(syn::PatIdent { ident: name, .. }) = pattern else {
                return refuse(pattern, "declare one name at a time");
            };
            let (number, witness, tie, fact) = self.declare_variable(name);
            let of = of.into_iter();
            return Ok(Piece::new(
                quote!(let mut #name #(: #of)*; #tie; #(#witness;)*),
                format!("( declare {number} {fact} )"),
            ));
        };
        if let (Pat::Ident(syn::PatIdent { ident: name, .. }), None) = (pattern, of)
            && let Some(closure) = self.callable(&init.expr)
        {
            let (Piece { shadow, script }, (number, witness)) =
                (closure?, self.declare(name, None));
            return Ok(Piece::new(
                quote!(let mut #name = #shadow; #(#witness;)*),
                format!("( name {number} {script} )"),
            ));
        }
        let Piece {
            shadow: value,
            script: value_script,
        } = match of {
            None => self.scrutinee(&init.expr, [pattern])?,
            Some(of) => {
                let (Piece { shadow, script }, (slot, fact)) =
                    (self.value(&init.expr)?, self.type_slot(start(of)));
                Piece::new(
                    quote!(__shadow::tie::<#of>(#slot, #shadow)),
                    format!("( coerce {fact} {script} )"),
                )
            }
        };
        let otherwise = init
            .diverge
            .as_ref()
            .map_or(Ok(Piece::absent()), |(_, otherwise)| self.value(otherwise))?;
        let whole = self.temporary();
        let Pattern {
            tokens,
            probes,
            witnesses,
            script,
        } = self.pattern(pattern, &quote!((*#whole)))?;
        let diverge = init.diverge.as_ref().map(|_| &otherwise.shadow).into_iter();
        let shadow = quote!(let #whole = &#value; let (#tokens) = *#whole #(else { #diverge })*; #probes #(#witnesses;)*);
        Ok(Piece::new(
            shadow,
            format!("( let {script} {value_script} {} )", otherwise.script),
        ))
    }

    /// A condition, whose `let`s bring names into scope.
    fn condition(&mut self, condition: &Expr) -> Result<Piece> {
        match condition {
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
                let (first, second) = (self.condition(&both.left)?, self.condition(&both.right)?);
                let (left, right) = (&first.shadow, &second.shadow);
                Ok(Piece::new(
                    quote!(#left && #right),
                    format!("( and {} {} )", first.script, second.script),
                ))
            }
            Expr::Let(test) => {
                let (
                    Piece {
                        shadow,
                        script: place,
                    },
                    whole,
                ) = (self.scrutinee(&test.expr, [&*test.pat])?, self.temporary());
                let Pattern {
                    tokens,
                    probes,
                    witnesses,
                    script,
                } = self.pattern(&test.pat, &quote!((*#whole)))?;
                let shadow =
                    quote!(let #whole = &#shadow && let #tokens = *#whole && ({ #probes true }));
                Ok(Piece::new(
                    quote!(#shadow #(&& #witnesses)*),
                    format!("( is {script} {place} )"),
                ))
            }
            _ => self.value(condition),
        }
    }

    fn conditional(&mut self, branch: &syn::ExprIf) -> Result<Piece> {
        let (test, then) = self.scoped(|generator| {
            Ok::<_, syn::Error>((
                generator.condition(&branch.cond)?,
                generator.block(&branch.then_branch)?,
            ))
        })?;
        let otherwise = branch
            .else_branch
            .as_ref()
            .map_or(Ok(Piece::unit()), |(_, otherwise)| self.value(otherwise))?;
        let script = format!(
            "( if {} {} {} )",
            test.script, then.script, otherwise.script
        );
        let (test, then, otherwise) = (test.shadow, then.shadow, otherwise.shadow);
        Ok(Piece::new(
            quote!(if #test #then else { #otherwise }),
            script,
        ))
    }

    fn selection(&mut self, selection: &syn::ExprMatch) -> Result<Piece> {
        let (
            Piece {
                shadow,
                script: scrutinee,
            },
            whole,
        ) = (
            self.scrutinee(&selection.expr, selection.arms.iter().map(|arm| &arm.pat))?,
            self.temporary(),
        );
        let at = quote!((*#whole));
        let arms = selection
            .arms
            .iter()
            .map(|arm| self.scoped(|generator| generator.arm(arm, &at)));
        let (arms, script) = unzip(arms.collect::<Result<_>>()?);
        let shadow =
            quote!({ let #whole = &#shadow; match #at { #(#arms)* _ => __shadow::never() } });
        Ok(Piece::new(
            shadow,
            format!("( match {scrutinee} {script} )"),
        ))
    }

    /// The shadow tests a guard inside the arm, where the probes have been made.
    fn arm(&mut self, arm: &syn::Arm, at: &TokenStream) -> Result<Piece> {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let Pattern {
            tokens,
            probes,
            witnesses,
            script,
        } = self.pattern(pattern, at)?;
        let test = guard.map_or(Ok(Piece::absent()), |guard| self.condition(guard))?;
        let body = self.value(&arm.body)?;
        let script = format!("( {script} {} {} )", test.script, body.script);
        let (test, body) = (test.shadow, body.shadow);
        let body = if guard.is_some() {
            quote!(if #test { #body } else { __shadow::never() })
        } else {
            body
        };
        Ok(Piece::new(
            quote!(#tokens => { #probes #(#witnesses;)* #body }),
            script,
        ))
    }
}
