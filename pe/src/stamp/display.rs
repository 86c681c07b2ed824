//! Stamps as text, such as `int{1,3}`, `int[0..]` or `ref!`. What the range implies is left out.

use super::{Stamp, members};
use perigord::lifted::Kind;
use std::fmt;

impl Stamp {
    /// The stamp without its exact type, and the header that this had.
    pub(crate) fn split_header(self) -> (Stamp, Option<usize>) {
        (
            Stamp { header: 0, ..self },
            (self.header != 0).then_some(self.header),
        )
    }

    fn write_range(self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.min, self.max) {
            (i64::MIN, i64::MAX) => Ok(()),
            (i64::MIN, max) => write!(out, "[..{max}]"),
            (min, i64::MAX) => write!(out, "[{min}..]"),
            (min, max) => write!(out, "[{min}..{max}]"),
        }
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.kind {
            Kind::Int => "int",
            Kind::Float => "float",
            Kind::Ref => "ref",
            Kind::Word => "word",
            Kind::Ptr => "ptr",
        })?;
        let implied = Stamp::range(self.min, self.max);
        if self.set != 0 && (self.set != implied.set || self.set.count_ones() <= 2) {
            let listed: Vec<_> = members(self.set).map(|member| member.to_string()).collect();
            write!(out, "{{{}}}", listed.join(","))?;
        } else {
            self.write_range(out)?;
            if self.zeros != implied.zeros {
                write!(out, "&{:#x}", !(self.zeros & !implied.zeros))?;
            }
            if self.ones != implied.ones {
                write!(out, "|{:#x}", self.ones & !implied.ones)?;
            } else if self.non_null && !implied.non_null {
                out.write_str("!")?;
            }
        }
        match self.header {
            0 => Ok(()),
            header => write!(out, "<{header:#x}>"),
        }
    }
}

impl fmt::Debug for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
