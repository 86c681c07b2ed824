//! From a terminal's bytes to what the keys mean. The bindings are those of Emacs and of readline.

use std::io::{self, Read};

/// A place in the line, relative to the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Start,
    End,
    PreviousCharacter,
    NextCharacter,
    PreviousWord,
    NextWord,
    PreviousSpace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    /// A character, or a part of one.
    Byte(u8),
    Move(Target),
    Delete(Target),
    /// Deletes, and keeps the text for [`Key::Yank`].
    Kill(Target),
    Yank,
    Older,
    Newer,
    Search,
    Enter,
    Cancel,
    /// Ends the input on an empty line, and otherwise deletes a character.
    EndOfInput,
    ClearScreen,
    Suspend,
    Unbound,
}

const ESCAPE: u8 = 0x1B;
const DELETE: u8 = 0x7F;

/// The next key, or `None` at the end of the input.
pub(super) fn read(input: &mut impl Read) -> io::Result<Option<Key>> {
    let mut next = || {
        let mut byte = [0];
        io::Result::Ok((input.read(&mut byte)? == 1).then_some(byte[0]))
    };
    let Some(first) = next()? else {
        return Ok(None);
    };
    if first != ESCAPE {
        return Ok(Some(plain(first)));
    }
    let key = match next()? {
        Some(b'[' | b'O') => {
            let mut parameters = Vec::new();
            loop {
                match next()? {
                    Some(byte @ b' '..=b'?') => parameters.push(byte),
                    last => break last.map(|last| sequence(&parameters, last)),
                }
            }
        }
        second => second.map(with_alt),
    };
    Ok(key)
}

fn plain(byte: u8) -> Key {
    match byte {
        DELETE => Key::Delete(Target::PreviousCharacter),
        b'\t' | b' '.. => Key::Byte(byte),
        _ => with_control(byte + b'@'),
    }
}

fn with_control(letter: u8) -> Key {
    match letter {
        b'A' => Key::Move(Target::Start),
        b'B' => Key::Move(Target::PreviousCharacter),
        b'C' => Key::Cancel,
        // A Ctrl-D that was typed ahead, while the guest ran, arrives as a zero byte.
        b'D' | b'@' => Key::EndOfInput,
        b'E' => Key::Move(Target::End),
        b'F' => Key::Move(Target::NextCharacter),
        b'H' => Key::Delete(Target::PreviousCharacter),
        b'J' | b'M' => Key::Enter,
        b'K' => Key::Kill(Target::End),
        b'L' => Key::ClearScreen,
        b'N' => Key::Newer,
        b'P' => Key::Older,
        b'R' => Key::Search,
        b'U' => Key::Kill(Target::Start),
        b'W' => Key::Kill(Target::PreviousSpace),
        b'Y' => Key::Yank,
        b'Z' => Key::Suspend,
        _ => Key::Unbound,
    }
}

fn with_alt(byte: u8) -> Key {
    match byte {
        b'b' => Key::Move(Target::PreviousWord),
        b'f' => Key::Move(Target::NextWord),
        b'd' => Key::Kill(Target::NextWord),
        DELETE => Key::Kill(Target::PreviousWord),
        // Escape was pressed by itself.
        ..b' ' => plain(byte),
        _ => Key::Unbound,
    }
}

/// The arrows and their neighbours. With Ctrl or Alt, an arrow has parameters.
fn sequence(parameters: &[u8], last: u8) -> Key {
    match (parameters, last) {
        (_, b'A') => Key::Older,
        (_, b'B') => Key::Newer,
        (b"", b'C') => Key::Move(Target::NextCharacter),
        (b"", b'D') => Key::Move(Target::PreviousCharacter),
        (_, b'C') => Key::Move(Target::NextWord),
        (_, b'D') => Key::Move(Target::PreviousWord),
        (_, b'H') | (b"1" | b"7", b'~') => Key::Move(Target::Start),
        (_, b'F') | (b"4" | b"8", b'~') => Key::Move(Target::End),
        (b"3", b'~') => Key::Delete(Target::NextCharacter),
        _ => Key::Unbound,
    }
}
