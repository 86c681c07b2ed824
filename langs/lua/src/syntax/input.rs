//! Where the rest of the parser's text comes from.

use std::borrow::Cow;

/// The supplier of a chunk's text, which may arrive in pieces.
pub trait Input {
    /// Adds the next piece to `text`. Returns false at the end, and from then on.
    fn read_more(&mut self, _text: &mut Cow<[u8]>) -> bool {
        false
    }

    /// Is told how many bytes the text and the tree take so far, now and then and at the end. If it
    /// says no, parsing fails.
    fn may_go_on(&mut self, _bytes: usize) -> bool {
        true
    }
}

/// The text is whole from the start.
impl Input for () {}
