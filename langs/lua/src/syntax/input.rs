//! Where the parser's text comes from.

/// A chunk's text, which may arrive in pieces.
pub trait Input {
    /// All that has arrived.
    fn text(&self) -> &[u8];

    /// Adds the next piece to the text. Returns false at the end, and from then on.
    fn read_more(&mut self) -> bool {
        false
    }

    /// Is told how many tokens the parser has passed, now and then and at the end. If it says no,
    /// parsing fails.
    fn may_go_on(&mut self, _tokens: usize) -> bool {
        true
    }
}

impl Input for &[u8] {
    fn text(&self) -> &[u8] {
        self
    }
}
