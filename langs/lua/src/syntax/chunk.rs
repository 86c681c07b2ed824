//! What surrounds a chunk's text: its name in messages, and the first line of a file.

/// The longest name that messages show, in bytes.
const MAX_ID_LENGTH: usize = 59;

/// How messages name the chunk called `name`: `=text` as it is, `@file` by the end of the path,
/// and anything else, which is the source itself, as `[string "first line..."]`.
pub fn chunk_id(name: &[u8]) -> Vec<u8> {
    match name {
        [b'=', text @ ..] => text[..text.len().min(MAX_ID_LENGTH)].to_vec(),
        [b'@', path @ ..] if path.len() <= MAX_ID_LENGTH => path.to_vec(),
        [b'@', path @ ..] => [b"...", &path[path.len() - (MAX_ID_LENGTH - 3)..]].concat(),
        source => {
            let room = MAX_ID_LENGTH - r#"[string "..."]"#.len();
            let head = &source[..source.len().min(room)];
            let line = &head[..memchr::memchr(b'\n', head).unwrap_or(head.len())];
            let is_whole = line.len() == source.len() && line.len() < room;
            let ellipsis: &[u8] = if is_whole { b"" } else { b"..." };
            [b"[string \"", line, ellipsis, b"\"]"].concat()
        }
    }
}

/// A file's contents without a byte-order mark and a first line that starts with `#`. That
/// line's end stays, so that lines keep their numbers.
pub fn skip_file_prefix(contents: &[u8]) -> &[u8] {
    let text = contents.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(contents);
    if text.starts_with(b"#") {
        &text[memchr::memchr(b'\n', text).unwrap_or(text.len())..]
    } else {
        text
    }
}
