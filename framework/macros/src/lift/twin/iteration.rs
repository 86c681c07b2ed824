//! The primitives with which loops are written.

use super::{Generator, Piece};
use crate::lift::syntax::{Primitive, source_call, start};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprCall, Result};

impl Generator {
    pub(super) fn primitive(&mut self, primitive: Primitive, call: &ExprCall) -> Result<Piece> {
        let (function, span) = (&call.func, start(&call.func));
        match primitive {
            Primitive::Elements | Primitive::Sequence => {
                let Piece { shadow, script } = match primitive {
                    Primitive::Elements => self.lasting_place(&call.args[0])?,
                    _ => self.place(&call.args[0])?,
                };
                let checked = source_call(primitive, call, quote!(*__source));
                let source = match primitive {
                    Primitive::Elements => quote!(__shadow::after(&__checked, __source)),
                    _ => quote!(&__checked),
                };
                let (elements, fact) = self.elements(span, &source);
                let (view, of) = self.typed(span, quote!(__shadow::view(__checked)));
                Ok(Piece::new(
                    quote!(({ let __source = &#shadow; let __checked = #checked; #elements; #view })),
                    format!("( elements {fact} {of} {script} )"),
                ))
            }
            Primitive::Length => {
                let script = self.lent(&call.args[0])?.script;
                Ok(Piece::new(quote!(0_usize), format!("( length {script} )")))
            }
            Primitive::Item => {
                let (source, index) = (self.lent(&call.args[0])?, self.value(&call.args[1])?);
                let (slot, fact) = self.slot(span, "item", 2, TokenStream::new());
                let script = format!("( item {fact} {} {} )", source.script, index.script);
                let (source, index) = (source.shadow, index.shadow);
                let shadow = quote_spanned!(span=> __shadow::item(#slot, #source, #index));
                Ok(Piece::new(shadow, script))
            }
            Primitive::Bound => {
                let Piece { shadow, script } = self.operand(&call.args[0])?;
                Ok(Piece::new(
                    quote_spanned!(span=> #function(#shadow)),
                    script,
                ))
            }
            Primitive::Like => {
                let model = self.lent(&call.args[0])?.shadow;
                let Piece { shadow, script } = self.operand(&call.args[1])?;
                let shadow = quote_spanned!(span=> #function(&#model, #shadow));
                Ok(Piece::new(shadow, script))
            }
        }
    }

    /// The variable in `&variable`.
    fn lent(&mut self, argument: &Expr) -> Result<Piece> {
        match argument {
            Expr::Reference(reference) => self.place(&reference.expr),
            _ => unreachable!("a loop lends its variables"),
        }
    }
}
