//! Expressions in value position.

use super::{Generator, Piece, unzip};
use crate::derive_lift::member_name;
use crate::lift::native::{is_assignment, operator_function};
use crate::lift::refuse;
use crate::lift::syntax::{bare, generated, is_associated, is_constant, last_name, line, start};
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, Macro, Path, Result, Token, UnOp};

/// The variant that a path names, or `_` for `Self`. `None` if only rustc can tell: a name by itself
/// may be a struct, or any variant under an alias.
pub fn variant_name(path: &Path) -> Option<String> {
    let name = last_name(path);
    let is_known = ["Some", "None", "Ok", "Err"].iter().any(|it| name == it);
    match is_associated(path) || is_known {
        true => Some(syn::ext::IdentExt::unraw(name).to_string()),
        false => path.is_ident("Self").then(|| "_".into()),
    }
}

/// The shadow of a `debug_assert!`, whose operands take part in inference although they never run.
fn assertion(invocation: &Macro) -> TokenStream {
    let operands = invocation.parse_body_with(|input: ParseStream| {
        let mut operands = input.parse::<Expr>()?.into_token_stream();
        if last_name(&invocation.path) != "debug_assert" {
            input.parse::<Token![,]>()?;
            let other: Expr = input.parse()?;
            operands = quote!((#operands) == (#other));
        }
        input.parse::<TokenStream>().map(|_| operands)
    });
    let operands = rename_self(operands.unwrap_or_else(|_| quote!(())));
    quote!((unsafe { let _ = #operands; }))
}

fn rename_self(tokens: TokenStream) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let renamed = std::iter::from_fn(|| {
        Some(match (tokens.next()?, tokens.peek()) {
            (TokenTree::Group(group), _) => {
                Group::new(group.delimiter(), rename_self(group.stream())).into()
            }
            (path, Some(TokenTree::Punct(next))) if next.as_char() == ':' => path,
            (TokenTree::Ident(name), _) if name == "self" => format_ident!("__self").into(),
            (other, _) => other,
        })
    });
    renamed.collect::<TokenStream>()
}

impl Generator {
    /// Which variant `path` names, of the type that `reference` points at. The shadow is a statement.
    /// `fields` follows the path in a pattern that matches all of that variant.
    fn variant(&mut self, path: &Path, fields: TokenStream, reference: &TokenStream) -> Piece {
        if let Some(name) = variant_name(path) {
            return Piece::new(TokenStream::new(), name);
        }
        let (slot, fact) = self.slot(start(path), "variant", 1, TokenStream::new());
        let shadow = quote_spanned!(slot.span()=> __shadow::variant(#slot, #reference, |__value| unsafe {
            match *__value { #path #fields => true, _ => false }
        }););
        Piece::new(shadow, fact.to_string())
    }

    /// A struct or a variant that `shadow` builds. `script` has its base and its fields.
    pub(super) fn made(
        &mut self,
        path: &Path,
        any_fields: TokenStream,
        Piece { shadow, script }: Piece,
    ) -> Piece {
        let (shadow, fact) = self.typed(start(path), shadow);
        let variant = self.variant(path, any_fields, &quote!(&__made));
        let script = format!("( make {fact} {} {script} )", variant.script);
        match variant.shadow {
            check if check.is_empty() => Piece::new(shadow, script),
            check => Piece::new(quote!(({ let __made = #shadow; #check __made })), script),
        }
    }

    pub(super) fn value(&mut self, expression: &Expr) -> Result<Piece> {
        let expression = bare(expression);
        if is_constant(expression) {
            return Ok(self.constant(expression));
        }
        match expression {
            Expr::Path(path) => {
                let Piece { shadow, script } = self.place(expression)?;
                let slot = self
                    .local(last_name(&path.path))
                    .and_then(|local| local.slot);
                let shadow = quote_spanned!(start(path)=> __shadow::used(#slot, #shadow));
                Ok(Piece::new(shadow, script))
            }
            Expr::Field(_)
            | Expr::Index(_)
            | Expr::Unary(syn::ExprUnary {
                op: UnOp::Deref(_), ..
            }) => {
                let place = self.place(expression)?;
                let (shadow, fact) = self.uncoerced(start(expression), place.shadow);
                Ok(Piece::new(
                    shadow,
                    format!("( read {fact} {} )", place.script),
                ))
            }
            Expr::Reference(reference) => self.borrow(reference),
            Expr::Unary(unary) => {
                let (operator, Piece { shadow, script }) = (&unary.op, self.operand(&unary.expr)?);
                let shadow = match operator {
                    UnOp::Neg(_) => {
                        quote_spanned!(start(operator)=> ::perigord::lifted::operators::neg(#shadow))
                    }
                    _ => quote_spanned!(start(operator)=> __shadow::invert(#shadow)),
                };
                Ok(Piece::new(
                    shadow,
                    format!("( unary {} {script} )", operator.to_token_stream()),
                ))
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => {
                let (variable, value) = (self.variable(&assign.left)?, self.value(&assign.right)?);
                let (left, right) = (&variable.shadow, &value.shadow);
                Ok(Piece::new(
                    quote!((#left = #right)),
                    format!(
                        "( assign {} {} {} )",
                        line(assign.eq_token.span),
                        variable.script,
                        value.script
                    ),
                ))
            }
            Expr::Cast(cast) => self.cast(cast),
            Expr::Tuple(tuple) => {
                let (elements, script) = self.positional(&tuple.elems)?;
                let (shadow, fact) =
                    self.typed(tuple.paren_token.span.open(), quote!((#(#elements,)*)));
                Ok(Piece::new(shadow, format!("( make {fact} _ _ {script} )")))
            }
            Expr::Array(array) => {
                let (elements, script) = unzip(
                    array
                        .elems
                        .iter()
                        .map(|element| self.value(element))
                        .collect::<Result<_>>()?,
                );
                let (shadow, fact) =
                    self.typed(array.bracket_token.span.open(), quote!([#(#elements),*]));
                Ok(Piece::new(shadow, format!("( array {fact} {script} )")))
            }
            Expr::Repeat(repeat) => {
                let (Piece { shadow, script }, length) = (self.value(&repeat.expr)?, &repeat.len);
                let (shadow, fact) = self.typed(repeat.semi_token.span, quote!([#shadow; #length]));
                Ok(Piece::new(shadow, format!("( repeat {fact} {script} )")))
            }
            Expr::Struct(literal) => self.structure(literal),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Macro(invocation) => Ok(self.invocation(&invocation.mac)),
            Expr::Closure(_) => refuse(
                expression,
                "a closure here must be an argument of a lifted function, or bound by `let`",
            ),
            Expr::Range(_) => refuse(
                expression,
                "lifted code cannot hold a range: use it on the spot, as an iterator or an index",
            ),
            _ => self.control(expression),
        }
    }

    /// As `value`, where rustc coerces nothing.
    pub(super) fn operand(&mut self, expression: &Expr) -> Result<Piece> {
        match bare(expression) {
            Expr::Path(_) => self.place(expression),
            _ => self.value(expression),
        }
    }

    pub(super) fn constant(&mut self, expression: &Expr) -> Piece {
        let value = match expression {
            Expr::Tuple(tuple) if tuple.elems.is_empty() => return Piece::unit(),
            Expr::Macro(invocation) => invocation.mac.tokens.clone(),
            _ => expression.to_token_stream(),
        };
        let (slot, fact) = self.slot(start(expression), "constant", 1, value.clone());
        Piece::new(
            quote!(__shadow::tie(#slot, #value)),
            format!("( constant {fact} )"),
        )
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Result<Piece> {
        let (span, of) = (cast.as_token.span, &cast.ty);
        if let (Expr::Reference(borrowed), syn::Type::Reference(_)) = (bare(&cast.expr), &**of)
            && is_constant(&borrowed.expr)
        {
            let (slot, fact) = self.slot(span, "address", 1, cast.to_token_stream());
            return Ok(Piece::new(
                quote!(__shadow::tie(#slot, #cast)),
                format!("( constant {fact} )"),
            ));
        }
        let Piece { shadow, script } = self.value(&cast.expr)?;
        // A cast to a reference is a coercion, and is checked as one.
        let shadow = match **of {
            syn::Type::Reference(_) => quote!(::core::convert::identity::<#of>(#shadow)),
            _ => shadow,
        };
        let (shadow, fact) = self.uncoerced(span, quote!(#shadow as #of));
        Ok(Piece::new(shadow, format!("( cast {fact} {script} )")))
    }

    fn binary(&mut self, binary: &ExprBinary) -> Result<Piece> {
        let assigns = is_assignment(&binary.op);
        let first = if assigns {
            self.variable(&binary.left)?
        } else {
            self.operand(&binary.left)?
        };
        let second = self.operand(&binary.right)?;
        let (left, right, operator) = (&first.shadow, &second.shadow, &binary.op);
        let span = generated(operator.span());
        let symbol = operator.to_token_stream().to_string();
        let mut form = format!("binary {symbol}");
        let mut shadow = match (operator, operator_function(operator)) {
            (_, Some(function)) => {
                quote_spanned!(span=> ::perigord::lifted::operators::#function(#left, #right))
            }
            (BinOp::Eq(_) | BinOp::Ne(_), _) => {
                let method = if symbol == "==" {
                    "equality"
                } else {
                    "inequality"
                };
                let (slot, fact) = self.slot(span, method, 2, TokenStream::new());
                form = format!("equal {symbol} {fact}");
                quote_spanned!(span=> __shadow::equality(#left, #right).inspect(#slot))
            }
            (BinOp::And(_) | BinOp::Or(_), _) => {
                form = if symbol == "&&" { "and" } else { "or" }.into();
                quote!((#left #operator #right))
            }
            (BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_), _) => {
                quote_spanned!(span=> __shadow::compare(#left, #right))
            }
            _ => quote_spanned!(span=> __shadow::combine(#left, #right)),
        };
        if assigns {
            (shadow, form) = (
                quote!((#left = #shadow)),
                format!(
                    "update {} {}",
                    line(start(&binary.op)),
                    symbol.trim_end_matches('=')
                ),
            );
        }
        Ok(Piece::new(
            shadow,
            format!("( {form} {} {} )", first.script, second.script),
        ))
    }

    /// The fields of a tuple or of a tuple-like constructor.
    pub(super) fn positional<'a>(
        &mut self,
        fields: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<(Vec<TokenStream>, String)> {
        let field = |(index, field)| {
            self.value(field)
                .map(|piece| Piece::new(piece.shadow, format!("( {index} {} )", piece.script)))
        };
        Ok(unzip(
            fields
                .into_iter()
                .enumerate()
                .map(field)
                .collect::<Result<_>>()?,
        ))
    }

    fn structure(&mut self, literal: &syn::ExprStruct) -> Result<Piece> {
        let mut fields = Vec::new();
        for field in &literal.fields {
            let (member, Piece { shadow, script }) = (&field.member, self.value(&field.expr)?);
            fields.push(Piece::new(
                quote!(#member: #shadow),
                format!("( {} {script} )", member_name(member)),
            ));
        }
        let rest = literal
            .rest
            .as_ref()
            .map_or(Ok(Piece::absent()), |rest| self.value(rest))?;
        let ((fields, script), path, dots, base) = (
            unzip(fields),
            &literal.path,
            &literal.dot2_token,
            &rest.shadow,
        );
        let shadow = quote!(#path { #(#fields,)* #dots #base });
        let parts = Piece::new(shadow, format!("{} {script}", rest.script));
        Ok(self.made(path, quote!({ .. }), parts))
    }

    /// A macro that panics, or one that only the native half runs.
    fn invocation(&mut self, invocation: &Macro) -> Piece {
        let name = last_name(&invocation.path).to_string();
        if name.starts_with("debug_assert") {
            return Piece::new(assertion(invocation), Piece::unit().script);
        }
        let message = match invocation.tokens.clone().into_iter().next() {
            Some(TokenTree::Literal(message)) => message.to_token_stream(),
            _ => name.to_token_stream(),
        };
        let fact = self.fact(1, quote!(__facts.text(#message)));
        Piece::new(quote!(__shadow::never()), format!("( trap {fact} )"))
    }
}
