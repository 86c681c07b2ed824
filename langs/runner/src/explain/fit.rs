//! Makes text of any length fit a given number of columns.
//!
//! A character counts as wide as a terminal shows it, and at least as one column, so a limit also bounds
//! the number of characters.

use perigord::Location;
use unicode_width::UnicodeWidthChar;

const ELLIPSIS: &str = "...";

fn columns(character: char) -> usize {
    character.width().unwrap_or(1).max(1)
}

pub(super) fn width(text: &str) -> usize {
    text.chars().map(columns).sum()
}

/// A space for whatever would break a line or reorder it.
fn harmless(character: char) -> char {
    match character {
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => ' ',
        _ if character.is_control() => ' ',
        _ => character,
    }
}

/// As many of `characters` as fit.
fn taken(characters: impl Iterator<Item = char>, mut room: usize) -> impl Iterator<Item = char> {
    characters.map(harmless).take_while(move |&character| {
        let left = room.checked_sub(columns(character));
        left.inspect(|&left| room = left).is_some()
    })
}

fn fits(text: &str, room: usize) -> bool {
    text.chars()
        .nth(taken(text.chars(), room).count())
        .is_none()
}

/// One line with the start of `text`.
pub(super) fn start(text: &str, room: usize) -> String {
    match fits(text, room) {
        true => taken(text.chars(), room).collect(),
        false => {
            let kept = taken(text.chars(), room.saturating_sub(ELLIPSIS.len()));
            kept.chain(ELLIPSIS.chars().take(room)).collect()
        }
    }
}

/// One line with the end of `text`, which of a path is the part that tells.
pub(super) fn end(text: &str, room: usize) -> String {
    let backwards: String = text.chars().rev().take(room + 1).collect();
    start(&backwards, room).chars().rev().collect()
}

/// `name (position)`. The position gives up its folders first, and then each has about half the room.
pub(super) fn named(name: &str, position: &str, room: usize) -> String {
    let room = room.saturating_sub(" ()".len());
    let file = position
        .rsplit(std::path::is_separator)
        .next()
        .unwrap_or(position);
    let marked = if file == position { 0 } else { ELLIPSIS.len() };
    let name = start(name, room - (width(file) + marked).min(room / 2));
    format!("{name} ({})", end(position, room - width(&name)))
}

/// At most so many lines, broken between words. The last is cut short if there is more.
pub(super) fn wrapped(text: &str, room: usize, most_lines: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while lines.len() + 1 < most_lines && !fits(rest, room) {
        let ends = rest.char_indices().map(|(at, _)| at);
        let ends = ends.take(taken(rest.chars(), room).count() + 1);
        let Some(space) = ends.filter(|&at| rest[at..].starts_with(' ')).last() else {
            break;
        };
        lines.push(start(&rest[..space], room));
        rest = &rest[space + 1..];
    }
    lines.push(start(rest, room));
    lines
}

/// The start of some guest source, of which no more is read than can be shown.
pub(super) fn source(bytes: &[u8], room: usize) -> String {
    let most_bytes = (room + 1) * char::MAX_LEN_UTF8;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(most_bytes)]);
    start(&text.replace('\t', "    "), room)
}

/// The line at `location` without its indent. One that is too long is shown from `location` on.
pub(super) fn excerpt(location: &Location, room: usize) -> String {
    let line = location.source.line_span(location.line() as u32).range();
    let bytes = location.source.bytes();
    let whole = bytes[line.clone()].trim_ascii();
    let from = (location.span.start as usize).clamp(line.start, line.end);
    let skipped = bytes[line.start..from].trim_ascii_start();
    match whole.len() > room && skipped.len() > room / 2 {
        true => start(
            &format!("{ELLIPSIS}{}", source(&bytes[from..line.end], room)),
            room,
        ),
        false => source(whole, room),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use perigord::{Source, Span};

    #[test]
    fn text_that_fits_stays_as_it_is() {
        assert_eq!(start("abcde", 5), "abcde");
        assert_eq!(end("abcde", 5), "abcde");
        assert_eq!(named("f", "a.lua:1", 11), "f (a.lua:1)");
    }

    #[test]
    fn a_name_keeps_its_start_and_a_path_its_end() {
        let name = named("a_very_long_name", "some/deep/folder/a.lua:12", 28);
        assert_eq!(name, "a_very_long... (...a.lua:12)");
    }

    #[test]
    fn no_text_exceeds_its_room() {
        for piece in ["x", "漢", "e\u{301}", "\u{200b}", "a\n\u{1b}", "word "] {
            let text = piece.repeat(200);
            for room in 8..40 {
                let mut lines = wrapped(&text, room, 3);
                assert!(lines.len() <= 3);
                lines.extend([start(&text, room), end(&text, room)]);
                lines.extend([named(&text, &text, room), source(text.as_bytes(), room)]);
                for line in lines {
                    assert!(width(&line) <= room, "{line:?} in {room}");
                    assert!(!line.contains(char::is_control), "{line:?}");
                }
            }
        }
    }

    #[test]
    fn lines_break_between_words() {
        assert_eq!(wrapped("one two three", 7, 3), ["one two", "three"]);
        assert_eq!(wrapped("one two three four", 7, 2), ["one two", "thre..."]);
    }

    #[test]
    fn a_long_line_is_shown_from_the_place_in_question() {
        let source = Source::new("a", format!("  {} target()", "x".repeat(50)));
        assert_eq!(excerpt(&source.at(Span::from(53..59)), 20), "...target()");
        assert_eq!(excerpt(&source.at(Span::from(2..3)), 8), "xxxxx...");
    }
}
