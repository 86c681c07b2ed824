//! Runtime errors from lifted code, for a language whose error type is [`GuestError`].
//!
//! Each function leaves compiled code first, so the path that leads to it costs that code one guard.
//! The error has the calls in progress, and the innermost stands at the given span. For syntax errors
//! see [`GuestError::several`], and for the format and the exit status, [`Launch`](perigord::Launch).

use perigord::{GuestError, Language, Lift, Span, Unwind, boundary, deoptimize, lift, throw};
use std::fmt::{Display, Write};

/// Starts to unwind with an error: return the result as an `Err`.
#[lift]
#[inline(always)]
pub fn fail<L: Language<Error = GuestError>>(span: Span, message: &str) -> Unwind {
    deoptimize();
    raise::<L, u8>(span, message, &[])
}

/// Like [`fail`], with one of `details` in the place of each `{}` in `message`. Lifted code cannot call
/// `format!` itself.
#[lift]
#[inline(always)]
pub fn fail_with<L: Language<Error = GuestError>, T: Display + Lift>(
    span: Span,
    message: &str,
    details: &[T],
) -> Unwind {
    deoptimize();
    raise::<L, T>(span, message, details)
}

#[cold]
#[inline(never)]
#[boundary]
fn raise<L: Language<Error = GuestError>, T: Display + Lift>(
    span: Span,
    message: &str,
    details: &[T],
) -> Unwind {
    throw::<L>(GuestError::traced::<L>(fill(message, details), Some(span)))
}

/// A `{}` for which there is no detail stays as it is.
fn fill(message: &str, details: &[impl Display]) -> String {
    let mut pieces = message.splitn(details.len() + 1, "{}");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (detail, piece) in details.iter().zip(pieces) {
        _ = write!(text, "{detail}{piece}");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::fill;

    #[test]
    fn details_fill_the_holes_in_order_and_are_not_searched_for_more() {
        assert_eq!(fill("{} is not {}.", &["{}", "b"]), "{} is not b.");
        assert_eq!(fill("{} of {}", &[1]), "1 of {}");
        assert_eq!(fill("none", &[1]), "none");
    }
}
