//! Assignments to several places at once, and to the elements of an array.
//!
//! Invariant: afterwards an assignment has one target, and each index in a target is a variable
//! that nothing else uses, so either half may read it more than once.

use super::Normalizer;
use crate::lift::native::is_assignment;
use crate::lift::syntax::{bare, generated};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprAssign, ExprBinary, Pat, Stmt, Type, parse_quote};

/// The role of the variable that holds an index.
const POSITION: &str = "position";

impl Normalizer {
    pub(super) fn assignment(&mut self, assignment: &ExprAssign) -> Option<TokenStream> {
        let (span, value) = (generated(assignment.eq_token.span), &assignment.right);
        if is_place(&assignment.left) {
            return self.store(&assignment.left, quote_spanned!(span=> =), value, span);
        }
        let mut stores = Vec::new();
        let pattern = self.destructure(&assignment.left, &mut stores, span);
        Some(quote_spanned!(span=> { let #pattern = #value; #(#stores)* }))
    }

    /// `+=` and the like.
    pub(super) fn update(&mut self, binary: &ExprBinary) -> Option<TokenStream> {
        is_assignment(&binary.op).then_some(())?;
        let (operator, span) = (binary.op.to_token_stream(), generated(binary.op.span()));
        self.store(&binary.left, operator, &binary.right, span)
    }

    /// `None` unless the target has an index to evaluate. As in Rust, the value comes first.
    fn store(
        &mut self,
        target: &Expr,
        operator: TokenStream,
        value: &Expr,
        span: Span,
    ) -> Option<TokenStream> {
        let (indices, target) = self.settle(target, span);
        let operand = (!indices.is_empty()).then(|| self.temporary("operand", span))?;
        Some(quote_spanned!(span=> { let #operand = #value; #indices #target #operator #operand; }))
    }

    /// Statements that evaluate the indices of a place, and the place in terms of their results.
    pub(super) fn settle(&mut self, place: &Expr, span: Span) -> (TokenStream, TokenStream) {
        match bare(place) {
            Expr::Field(field) => {
                let ((indices, base), member) = (self.settle(&field.base, span), &field.member);
                (indices, quote_spanned!(span=> #base.#member))
            }
            Expr::Index(element) if !is_settled(&element.index) => {
                let ((indices, base), index) = (self.settle(&element.expr, span), &element.index);
                let position = self.temporary(POSITION, span);
                (
                    quote_spanned!(span=> #indices let #position: usize = #index;),
                    quote_spanned!(generated(element.bracket_token.span.join())=> #base[#position]),
                )
            }
            Expr::Unary(_) => (TokenStream::new(), quote_spanned!(span=> (#place))),
            _ => (TokenStream::new(), place.to_token_stream()),
        }
    }

    /// The pattern for the left side of an assignment. Adds an assignment for each place in it.
    fn destructure(
        &mut self,
        left: &Expr,
        stores: &mut Vec<TokenStream>,
        span: Span,
    ) -> TokenStream {
        let mut each = |parts: &mut dyn Iterator<Item = &Expr>| -> Vec<TokenStream> {
            parts.map(|it| self.destructure(it, stores, span)).collect()
        };
        match bare(left) {
            Expr::Infer(_) | Expr::Range(_) => left.to_token_stream(),
            Expr::Tuple(tuple) => {
                let parts = each(&mut tuple.elems.iter());
                quote_spanned!(span=> (#(#parts,)*))
            }
            Expr::Array(array) => {
                let parts = each(&mut array.elems.iter());
                quote_spanned!(span=> [#(#parts),*])
            }
            Expr::Call(call) => {
                let (path, parts) = (&call.func, each(&mut call.args.iter()));
                quote_spanned!(span=> #path(#(#parts),*))
            }
            Expr::Struct(literal) => {
                let parts = each(&mut literal.fields.iter().map(|field| &field.expr));
                let members = literal.fields.iter().map(|field| &field.member);
                let (path, rest) = (&literal.path, &literal.dot2_token);
                quote_spanned!(span=> #path { #(#members: #parts,)* #rest })
            }
            place => {
                let part = self.temporary("part", span);
                stores.push(quote_spanned!(span=> #place = #part;));
                quote!(#part)
            }
        }
    }
}

/// Splits `let (a, b);` into a declaration for each name. Any other statement stays.
pub fn declare_singly(statement: Stmt) -> Vec<Stmt> {
    let parts: Vec<TokenStream> = match &statement {
        Stmt::Local(local) if local.init.is_none() => match &local.pat {
            Pat::Tuple(names) => names.elems.iter().map(|name| quote!(#name)).collect(),
            Pat::Type(typed)
                if let (Pat::Tuple(names), Type::Tuple(types)) = (&*typed.pat, &*typed.ty) =>
            {
                let pairs = names.elems.iter().zip(&types.elems);
                pairs.map(|(name, of)| quote!(#name: #of)).collect()
            }
            _ => return vec![statement],
        },
        _ => return vec![statement],
    };
    parts
        .iter()
        .flat_map(|part| declare_singly(parse_quote!(let #part;)))
        .collect()
}

fn is_place(left: &Expr) -> bool {
    !matches!(
        bare(left),
        Expr::Infer(_) | Expr::Tuple(_) | Expr::Array(_) | Expr::Call(_) | Expr::Struct(_)
    )
}

fn is_settled(index: &Expr) -> bool {
    let is_position = |name: &syn::Ident| name.to_string().starts_with(&format!("__{POSITION}_"));
    matches!(index, Expr::Path(path) if path.path.get_ident().is_some_and(is_position))
}
