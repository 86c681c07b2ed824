//! What to send a terminal so that it shows a line, which may take several rows.

use std::fmt::Write;
use unicode_width::UnicodeWidthChar;

/// Counted from where the prompt starts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Cell {
    row: usize,
    column: usize,
}

/// What the terminal shows of the line.
#[derive(Default)]
pub(super) struct Screen {
    text: String,
    cursor: Cell,
    is_cursor_inside: bool,
}

impl Screen {
    /// The bytes that empty the whole screen.
    pub fn clear(&mut self) -> &'static [u8] {
        *self = Screen::default();
        b"\x1b[H\x1b[2J"
    }

    /// The bytes that show `before` and `after` with the cursor between them.
    pub fn update(&mut self, before: &[u8], after: &[u8], columns: usize) -> Vec<u8> {
        let printable = |bytes| String::from_utf8_lossy(bytes).replace('\t', "    ");
        let before = printable(before);
        let text = before.clone() + &printable(after);
        let (cursor, end) = (end_of(&before, columns), end_of(&text, columns));
        let mut output = String::new();
        match text.strip_prefix(&self.text) {
            Some(added) if !self.is_cursor_inside => output += added,
            _ => output = format!("\r{}\x1b[J{text}", up(self.cursor.row)),
        }
        if end.column == 0 && end.row > 0 && !output.is_empty() && !text.ends_with('\n') {
            // After a full row, a terminal moves down only when it gets another character.
            output += " \r";
        }
        if cursor != end {
            _ = write!(
                output,
                "{}\x1b[{}G",
                up(end.row - cursor.row),
                cursor.column + 1
            );
        }
        *self = Screen {
            text,
            cursor,
            is_cursor_inside: cursor != end,
        };
        output.into()
    }
}

fn up(rows: usize) -> String {
    match rows {
        0 => String::new(),
        _ => format!("\x1b[{rows}A"),
    }
}

/// Where the next character would go. A prompt may have line breaks and colours.
fn end_of(text: &str, columns: usize) -> Cell {
    let (mut row, mut column, mut characters) = (0, 0, text.chars());
    while let Some(character) = characters.next() {
        let width = character.width().unwrap_or(0);
        match character {
            '\x1b' => _ = characters.find(char::is_ascii_alphabetic),
            '\n' => (row, column) = (row + 1, 0),
            _ if column + width > columns => (row, column) = (row + 1, width),
            _ => column += width,
        }
    }
    Cell {
        row: row + column / columns,
        column: column % columns,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typing_is_echoed_and_editing_draws_again() {
        let mut screen = Screen::default();
        let mut update = |before: &str, after: &str| {
            String::from_utf8(screen.update(before.as_bytes(), after.as_bytes(), 6)).unwrap()
        };
        assert_eq!(update("\x1b[1m> ", ""), "\x1b[1m> ");
        assert_eq!(update("\x1b[1m> ab日", ""), "ab日 \r");
        assert_eq!(
            update("> a", "b日c"),
            "\r\x1b[1A\x1b[J> ab日c\x1b[1A\x1b[4G"
        );
        assert_eq!(update("> abc日", ""), "\r\x1b[J> abc日");
        assert_eq!(update("> ", ""), "\r\x1b[1A\x1b[J> ");
    }
}
