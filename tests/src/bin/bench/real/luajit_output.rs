//! What LuaJIT must print. It has one type of number where Lua 5.4 has two, so on a few programs
//! its right output is not that of `lua5.4`. Its output is still compared byte for byte.

use std::io::{self, BufRead, Write};

/// The `luajit_output` column of `programs.tsv`.
#[derive(Debug, PartialEq)]
pub(crate) enum LuajitOutput {
    /// `same`: the output of `lua5.4`.
    Same,
    /// `bare-floats`: that output, with `2` for each word such as `2.0`.
    BareFloats,
    /// `=TEXT`: this one line, for a result that overflows the integers of Lua 5.4.
    Line(String),
}

impl LuajitOutput {
    pub(crate) fn parse(cell: &str) -> Option<LuajitOutput> {
        match cell {
            "same" => Some(LuajitOutput::Same),
            "bare-floats" => Some(LuajitOutput::BareFloats),
            _ => Some(LuajitOutput::Line(cell.strip_prefix('=')?.into())),
        }
    }

    /// Writes LuaJIT's right output, given that of `lua5.4`.
    pub(crate) fn derive(
        &self,
        mut reference: impl BufRead,
        mut output: impl Write,
    ) -> io::Result<()> {
        match self {
            LuajitOutput::Same => _ = io::copy(&mut reference, &mut output)?,
            LuajitOutput::BareFloats => {
                let mut line = Vec::new();
                while reference.read_until(b'\n', &mut line)? > 0 {
                    for piece in line.split_inclusive(u8::is_ascii_whitespace) {
                        let (word, space) = piece.split_at(piece.trim_ascii_end().len());
                        output.write_all(whole_part(word).unwrap_or(word))?;
                        output.write_all(space)?;
                    }
                    line.clear();
                }
            }
            LuajitOutput::Line(line) => writeln!(output, "{line}")?,
        }
        output.flush()
    }
}

/// The `-2` of `-2.0`. `None` for a word that is not a whole float.
fn whole_part(word: &[u8]) -> Option<&[u8]> {
    let whole = word.strip_suffix(b".0")?;
    let digits = whole.strip_prefix(b"-").unwrap_or(whole);
    (!digits.is_empty() && digits.iter().all(u8::is_ascii_digit)).then_some(whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn derive(cell: &str, reference: &str) -> String {
        let mut output = Vec::new();
        let rule = LuajitOutput::parse(cell).unwrap();
        rule.derive(reference.as_bytes(), &mut output).unwrap();
        String::from_utf8(output).unwrap()
    }

    #[test]
    fn only_whole_floats_lose_their_fraction() {
        assert_eq!(
            derive("bare-floats", "a\t-2.0  10.0\n\n0.0"),
            "a\t-2  10\n\n0"
        );
        let others = "1.05 1.00 v1.0 1.2.0 .0 -.0 10\n";
        assert_eq!(derive("bare-floats", others), others);
    }

    #[test]
    fn other_rows_keep_the_output_or_state_it() {
        assert_eq!(derive("same", "2.0\n"), "2.0\n");
        assert_eq!(derive("=1e+30", "77\n"), "1e+30\n");
    }
}
