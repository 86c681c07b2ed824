//! What each key does to the line. Nothing here touches the terminal.

use super::Line;
use super::keys::{Key, Target};

/// What the terminal must do after a key.
pub(super) enum Step {
    Continue,
    ClearScreen,
    Suspend,
    Finish(Line),
}

pub(super) struct Editor<'a> {
    line: Vec<u8>,
    cursor: usize,
    killed: Vec<u8>,
    history: &'a [Vec<u8>],
    /// The index of the line that is shown, which for the new one is the length of the history.
    shown: usize,
    /// The new line, while an older one is shown.
    draft: Vec<u8>,
    /// What is being looked for in the history.
    search: Option<Vec<u8>>,
}

impl Editor<'_> {
    pub fn new(history: &[Vec<u8>]) -> Editor<'_> {
        Editor {
            line: Vec::new(),
            cursor: 0,
            killed: Vec::new(),
            history,
            shown: history.len(),
            draft: Vec::new(),
            search: None,
        }
    }

    /// What to show before the cursor, and after it.
    pub fn view(&self, prompt: &[u8]) -> (Vec<u8>, &[u8]) {
        let (before, after) = self.line.split_at(self.cursor);
        match &self.search {
            Some(wanted) => ([b"(search '", &wanted[..], b"') ", before].concat(), after),
            None => ([prompt, before].concat(), after),
        }
    }

    pub fn press(&mut self, key: Key) -> Step {
        if let Some(wanted) = self.search.take()
            && self.refine_search(wanted, key)
        {
            return Step::Continue;
        }
        match key {
            Key::Byte(byte) => self.insert(&[byte]),
            Key::Move(target) => self.cursor = self.locate(target),
            Key::Delete(target) => _ = self.remove(target),
            Key::Kill(target) => self.killed = self.remove(target),
            Key::Yank => self.insert(&self.killed.clone()),
            Key::Older => self.recall(self.shown.saturating_sub(1)),
            Key::Newer => self.recall(self.history.len().min(self.shown + 1)),
            Key::Search => self.search = Some(Vec::new()),
            Key::Enter => return self.finish(Line::Text(self.line.clone())),
            Key::Cancel => return self.finish(Line::Cancelled),
            Key::EndOfInput if self.line.is_empty() => return self.finish(Line::End),
            Key::EndOfInput => _ = self.remove(Target::NextCharacter),
            Key::ClearScreen => return Step::ClearScreen,
            Key::Suspend => return Step::Suspend,
            Key::Unbound => {}
        }
        Step::Continue
    }

    fn finish(&mut self, line: Line) -> Step {
        self.cursor = self.line.len();
        Step::Finish(line)
    }

    /// Returns false for a key that ends the search, and then has its usual meaning.
    fn refine_search(&mut self, mut wanted: Vec<u8>, key: Key) -> bool {
        let mut end = self.history.len().min(self.shown + 1);
        match key {
            Key::Byte(byte) => wanted.push(byte),
            Key::Delete(Target::PreviousCharacter) => {
                wanted.truncate(wanted.len() - last_character_len(&wanted));
            }
            Key::Search => end = self.shown,
            _ => return false,
        }
        let matches = |line: &Vec<u8>| (0..line.len()).any(|at| line[at..].starts_with(&wanted));
        if let Some(index) = self.history[..end].iter().rposition(matches) {
            self.recall(index);
        }
        self.search = Some(wanted);
        true
    }

    fn recall(&mut self, index: usize) {
        if self.shown == self.history.len() {
            self.draft = self.line.clone();
        }
        self.shown = index;
        self.line = self.history.get(index).unwrap_or(&self.draft).clone();
        self.cursor = self.line.len();
    }

    fn insert(&mut self, bytes: &[u8]) {
        (self.line).splice(self.cursor..self.cursor, bytes.iter().copied());
        self.cursor += bytes.len();
    }

    fn remove(&mut self, target: Target) -> Vec<u8> {
        let other_end = self.locate(target);
        let range = self.cursor.min(other_end)..self.cursor.max(other_end);
        self.cursor = range.start;
        self.line.drain(range).collect()
    }

    fn locate(&self, target: Target) -> usize {
        let (before, after) = self.line.split_at(self.cursor);
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
        let is_not_space = |byte: u8| !byte.is_ascii_whitespace();
        match target {
            Target::Start => 0,
            Target::End => self.line.len(),
            Target::PreviousCharacter => self.cursor - last_character_len(before),
            Target::NextCharacter => self.cursor + first_character_len(after),
            Target::PreviousWord => self.cursor - past_run(before.iter().rev(), is_word),
            Target::NextWord => self.cursor + past_run(after.iter(), is_word),
            Target::PreviousSpace => self.cursor - past_run(before.iter().rev(), is_not_space),
        }
    }
}

/// How many bytes there are up to the end of the first run of wanted ones.
fn past_run<'a>(bytes: impl Iterator<Item = &'a u8>, is_wanted: impl Fn(u8) -> bool) -> usize {
    let mut has_started = false;
    let run = bytes.take_while(|&&byte| {
        has_started |= is_wanted(byte);
        is_wanted(byte) || !has_started
    });
    run.count()
}

/// A byte that is not UTF-8 counts as a character.
fn first_character_len(text: &[u8]) -> usize {
    let is_whole = |length: &usize| str::from_utf8(&text[..*length]).is_ok();
    let length = (1..=text.len().min(4)).find(is_whole);
    length.unwrap_or(text.len().min(1))
}

fn last_character_len(text: &[u8]) -> usize {
    let is_whole = |length: &usize| str::from_utf8(&text[text.len() - length..]).is_ok();
    let length = (1..=text.len().min(4)).find(is_whole);
    length.unwrap_or(text.len().min(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lines::keys;

    fn typed(mut input: &[u8]) -> Line {
        let history = ["first = 1", "second = 2", "third"].map(Vec::from);
        let mut editor = Editor::new(&history);
        loop {
            let key = keys::read(&mut input).unwrap().expect("the line ends");
            if let Step::Finish(line) = editor.press(key) {
                return line;
            }
        }
    }

    #[test]
    fn keys_edit_the_line() {
        for (keys, line) in [
            ("ac\x1b[Db\n", "abc"),
            ("bc\x01a\x05d\r", "abcd"),
            ("aé日\x7f\x02\x1b[3~\n", "a"),
            ("f(a, b) \x17x\n", "f(a, x"),
            ("one two\x1bb\x0b\x1b[H\x19 \n", "two one "),
            ("one two\x01\x1b[1;5C\x15\x1bd\n", ""),
            ("ab\x01\x04\x1b[15~\n", "b"),
            ("new\x1b[A\x10\n", "second = 2"),
            ("new\x10\x10\x10\x10\x0e\x0e\x1bOB\x0e!\n", "new!"),
            ("\x12 = \n", "second = 2"),
            ("\x12=\x12\x05 + 1\n", "first = 1 + 1"),
        ] {
            assert_eq!(typed(keys.as_bytes()), Line::Text(line.into()), "{keys:?}");
        }
        assert_eq!(typed(b"\xe9\xff\x7f!\n"), Line::Text(b"\xe9!".into()));
        assert_eq!(typed(b"half\x03"), Line::Cancelled);
        assert_eq!(typed(b"\x04"), Line::End);
    }
}
