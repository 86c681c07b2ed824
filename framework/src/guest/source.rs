//! Guest source text, and places in it.

use super::error::GuestError;
use crate::heap::Trace;
use crate::lifted::Lift;
use perigord_macros::lift;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// A named piece of guest source. Clones share the text.
///
/// The text is bytes, since not every language requires UTF-8.
#[derive(Clone, Trace)]
pub struct Source(#[trace(skip)] Arc<Contents>);

struct Contents {
    name: String,
    path: OnceLock<PathBuf>,
    bytes: Vec<u8>,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// A source called `name`, which for a file is its path.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Source {
        Source(Arc::new(Contents {
            name: name.into(),
            path: OnceLock::new(),
            bytes: bytes.into(),
            line_starts: OnceLock::new(),
        }))
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Records the file that it was read from, for debuggers and coverage. The first path stays.
    pub fn set_path(&self, path: impl Into<PathBuf>) {
        self.0.path.get_or_init(|| path.into());
    }

    /// The file that it was read from, if that is known.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.get().map(PathBuf::as_path)
    }

    /// Whether both are clones of one source.
    pub fn is(&self, other: &Source) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The text.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The text, or an error at its first byte that is not UTF-8.
    pub fn text(&self) -> Result<&str, GuestError> {
        std::str::from_utf8(self.bytes()).map_err(|error| {
            let span = Span::from(error.valid_up_to()..error.valid_up_to() + 1);
            GuestError::syntax("the text is not valid UTF-8", self.at(span))
        })
    }

    /// The same source without the byte order mark that some editors put first.
    #[must_use]
    pub fn without_bom(&self) -> Source {
        let Some(rest) = self.bytes().strip_prefix("\u{feff}".as_bytes()) else {
            return self.clone();
        };
        let source = Source::new(self.name(), rest);
        self.path().inspect(|path| source.set_path(path));
        source
    }

    /// The place that `span` stands for in this source.
    pub fn at(&self, span: Span) -> Location {
        Location {
            source: self.clone(),
            span,
        }
    }

    /// The span of a line, counted from 1, without its line end. Empty past the last line.
    pub fn line_span(&self, line: u32) -> Span {
        let bytes = self.bytes();
        let index = line.saturating_sub(1) as usize;
        let start_of = |index: usize| self.line_starts().get(index).map_or(bytes.len(), |at| *at);
        let (start, next) = (start_of(index), start_of(index + 1));
        let backwards = bytes[start..next].iter().rev();
        let line_end = backwards.take_while(|byte| b"\r\n".contains(byte)).count();
        Span::from(start..next - line_end)
    }

    /// A line ends with LF, CR LF or a lone CR.
    fn line_starts(&self) -> &[usize] {
        self.0.line_starts.get_or_init(|| {
            let bytes = self.bytes();
            let ends_line = |at: &usize| match bytes[*at] {
                b'\n' => true,
                b'\r' => bytes.get(at + 1) != Some(&b'\n'),
                _ => false,
            };
            let later = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
            std::iter::once(0).chain(later).collect()
        })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// A range of bytes in a [`Source`]. Offsets past 4 GiB saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Lift, Trace)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end,
        }
    }

    /// The offsets, for slicing the text.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The inverse of [`Span::to_site`].
    pub fn from_site(site: u64) -> Span {
        Span {
            start: (site >> 32) as u32,
            end: site as u32,
        }
    }
}

#[lift]
impl Span {
    /// The span as one word, for [`Frame::set_site`](crate::Frame::set_site).
    #[inline(always)]
    pub fn to_site(self) -> u64 {
        (self.start as u64) << 32 | self.end as u64
    }
}

impl From<std::ops::Range<usize>> for Span {
    fn from(range: std::ops::Range<usize>) -> Span {
        let saturate = |offset| u32::try_from(offset).unwrap_or(u32::MAX);
        Span {
            start: saturate(range.start),
            end: saturate(range.end),
        }
    }
}

/// A span together with its source. Displays as `name:line`.
#[derive(Clone, Debug, Trace)]
pub struct Location {
    /// The text.
    pub source: Source,
    /// The part of it.
    pub span: Span,
}

impl Location {
    /// The line of the first byte, counted from 1.
    pub fn line(&self) -> usize {
        self.line_at(self.span.start)
    }

    /// The line on which the span ends, counted from 1.
    pub fn end_line(&self) -> usize {
        self.line_at(self.span.end)
    }

    fn line_at(&self, offset: u32) -> usize {
        let starts = self.source.line_starts();
        starts.partition_point(|start| *start <= offset as usize)
    }

    /// The column of the first byte, counted in characters from 1.
    pub fn column(&self) -> usize {
        let bytes = self.source.bytes();
        let start = self.source.line_starts()[self.line() - 1];
        let before = &bytes[start..bytes.len().min(self.span.start as usize)];
        String::from_utf8_lossy(before).chars().count() + 1
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.source.name(), self.line())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_and_column(text: &str, offset: usize) -> (usize, usize) {
        let location = Source::new("test", text).at(Span::from(offset..offset));
        (location.line(), location.column())
    }

    #[test]
    fn every_line_end_counts_once() {
        assert_eq!(line_and_column("a\nb\r\nc\rd", 0), (1, 1));
        assert_eq!(line_and_column("a\nb\r\nc\rd", 5), (3, 1));
        assert_eq!(line_and_column("a\nb\r\nc\rd", 8), (4, 2));
    }

    #[test]
    fn columns_count_characters() {
        assert_eq!(line_and_column("é = x", 5), (1, 5));
    }

    #[test]
    fn offsets_and_lines_past_the_end_stay_inside() {
        assert_eq!(line_and_column("ab", 90), (1, 3));
        let source = Source::new("test", "ab\r\ncd");
        assert_eq!(source.line_span(1).range(), 0..2);
        assert_eq!(source.line_span(2).range(), 4..6);
        assert_eq!(source.line_span(9).range(), 6..6);
    }
}
