//! The files of `--dump`.
//!
//! Invariant: every file lies directly in the chosen directory, whatever a guest function is called.

use crate::Subject;
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// How many characters of a guest's name go into a file name.
const NAME_LENGTH: usize = 40;

/// Writes the phases of one compilation, as `0003-fib.02-inline.ir` and so on.
pub(super) struct Dump {
    directory: PathBuf,
    stem: String,
    subject: Subject,
    phases: u32,
}

impl Dump {
    pub(super) fn new(directory: &Path, serial: u64, subject: Subject) -> Dump {
        Dump {
            directory: directory.to_owned(),
            stem: format!("{serial:04}-{}", as_file_name(&subject.name)),
            subject,
            phases: 0,
        }
    }

    /// Writes the code of a first-tier compilation, as `first-0003-fib.00-code.asm`.
    pub(super) fn write_first_tier(mut self, listing: &str) {
        self.stem.insert_str(0, "first-");
        self.write("code", "asm", &listing);
    }

    pub(super) fn write(&mut self, phase: &str, extension: &str, text: &dyn Display) {
        let phase = as_file_name(phase);
        let name = format!("{}.{:02}-{phase}.{extension}", self.stem, self.phases);
        self.phases += 1;
        let path = self.directory.join(name);
        let heading = self.subject.to_string().replace(['\r', '\n'], " ");
        if let Err(error) = std::fs::write(&path, format!("; {heading}\n{text}\n")) {
            log::error!(target: "compile", "cannot write {}: {error}", path.display());
        }
    }
}

fn as_file_name(name: &str) -> String {
    let keep = |character: char| match character {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '-' => character,
        _ => '_',
    };
    name.chars().take(NAME_LENGTH).map(keep).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guest_name_is_no_path() {
        assert_eq!(as_file_name("../a/b:c\0é"), "___a_b_c__");
        assert_eq!(as_file_name(&"x".repeat(900)).len(), NAME_LENGTH);
    }
}
