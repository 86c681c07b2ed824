//! Text in HTML, and parts of a page that cannot outgrow their room.

use crate::explain::fit;
use std::fmt::{self, Display, Write};

/// How much of any one text the page shows.
pub(super) const MAX_COLUMNS: usize = 300;

/// Displays as text, in an element or in a quoted attribute, and cut to [`MAX_COLUMNS`].
pub(super) struct Text<T>(pub(super) T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = fit::start(&self.0.to_string(), MAX_COLUMNS);
        text.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(out, "&#{};", u32::from(character)),
            _ => out.write_char(character),
        })
    }
}

/// So many bytes for whole pieces of markup.
pub(super) struct Room(pub(super) usize);

impl Room {
    /// Whether `piece` fits. If it does, it takes its room.
    pub(super) fn admits(&mut self, piece: &str) -> bool {
        let left = self.0.checked_sub(piece.len());
        left.inspect(|&left| self.0 = left).is_some()
    }

    /// The first of `pieces`, as far as they fit, and how many those are.
    pub(super) fn fill(mut self, pieces: impl Iterator<Item = String>) -> (String, usize) {
        let admitted: Vec<_> = pieces.take_while(|piece| self.admits(piece)).collect();
        (admitted.concat(), admitted.len())
    }
}

/// Says that only some of a list are shown, if that is so.
pub(super) fn omission(shown: usize, all: usize, what: &str) -> String {
    match all - shown {
        0 => String::new(),
        hidden => format!("<p class=\"note\">{what} not shown: {hidden}.</p>\n"),
    }
}
