//! `string.gsub`.

use super::search::{capture, captures, compiled, fail, matcher};
use super::substring;
use crate::library::buffer::Buffer;
use crate::runtime::from_builtin::index;
use crate::runtime::{Arguments, call, error};
use crate::text::pattern::{Capture, Matcher};
use crate::value::{HasResults, Res, Str, Value};
use perigord::Unwind;
use std::ops::Range;

#[derive(Clone, Copy)]
enum Replacement {
    /// A string without `%`.
    Literal(Str),
    Template(Str),
    Table(Value),
    Function(Value),
}

impl Replacement {
    fn from_argument(arguments: Arguments) -> Res<Replacement> {
        let value = arguments.get(3);
        Ok(match (value, value.to_str()) {
            (_, Some(text)) if text.contains(&b'%') => Replacement::Template(text),
            (_, Some(text)) => Replacement::Literal(text),
            (Value::Table(_), _) => Replacement::Table(value),
            (Value::Function(_), _) => Replacement::Function(value),
            _ => return Err(arguments.type_error(3, "string/function/table")),
        })
    }

    /// Appends what takes the place of the match at `whole`, and tells whether it was replaced.
    #[inline]
    fn write(
        self,
        output: &mut Buffer,
        matcher: &Matcher<Unwind>,
        subject: Str,
        whole: Range<usize>,
    ) -> Res<bool> {
        let value = match self {
            Replacement::Literal(text) => return output.push(&text).map(|()| true),
            Replacement::Template(text) => {
                return expand(output, &text, matcher, &subject[whole]).map(|()| true);
            }
            Replacement::Table(table) if matcher.capture_count() == 0 => {
                index(table, substring(subject, whole.clone())?)?
            }
            Replacement::Table(table) => index(table, capture(matcher, 0)?)?,
            Replacement::Function(function) => call(
                function,
                captures(matcher, subject, whole.clone())?.results(),
            )?
            .first(),
        };
        if !value.is_truthy() {
            output.push(&subject[whole]).map(|()| false)
        } else if output.push_value(value)? {
            Ok(true)
        } else {
            Err(error(format!(
                "invalid replacement value (a {})",
                value.type_name()
            )))
        }
    }
}

fn expand(
    output: &mut Buffer,
    mut template: &[u8],
    matcher: &Matcher<Unwind>,
    whole: &[u8],
) -> Res<()> {
    while let Some(escape) = template.iter().position(|&byte| byte == b'%') {
        output.push(&template[..escape])?;
        match template.get(escape + 1) {
            Some(b'%') => output.push(b"%")?,
            Some(b'0') => output.push(whole)?,
            Some(b'1') if matcher.capture_count() == 0 => output.push(whole)?,
            Some(digit @ b'1'..=b'9') => write_capture(output, matcher, usize::from(digit - b'0'))?,
            _ => return Err(error("invalid use of '%' in replacement string")),
        }
        template = &template[escape + 2..];
    }
    output.push(template)
}

fn write_capture(output: &mut Buffer, matcher: &Matcher<Unwind>, number: usize) -> Res<()> {
    if number > matcher.capture_count() {
        return Err(error(format!("invalid capture index %{number}")));
    }
    match matcher.capture(number - 1).map_err(fail)? {
        Capture::Text(text) => output.push(text),
        Capture::Position(offset) => output.push_value(Value::Int(offset as i64 + 1)).map(|_| ()),
    }
}

pub(super) fn gsub(arguments: Arguments) -> Res {
    let (subject, text) = (arguments.check_string(1)?, arguments.check_string(2)?);
    let limit = arguments.optional_integer(4, i64::MAX)?;
    let replacement = Replacement::from_argument(arguments)?;
    let pattern = compiled(text, true)?;
    let limit = if pattern.is_anchored() {
        limit.min(1)
    } else {
        limit
    };
    let mut matcher = matcher(&pattern, &subject);
    let mut found = match limit {
        1.. => matcher.find(0, None).map_err(fail)?,
        _ => None,
    };
    if found.is_none() {
        return Ok(Value::pair(subject.into(), Value::Int(0)));
    }
    let (mut output, mut end, mut count, mut is_changed) = (Buffer::new(), 0, 0, false);
    while let Some(whole) = found.take() {
        output.push(&subject[end..whole.start])?;
        (end, count) = (whole.end, count + 1);
        is_changed |= replacement.write(&mut output, &matcher, subject, whole)?;
        if count < limit {
            found = matcher.find(end, Some(end)).map_err(fail)?;
        }
    }
    if !is_changed {
        return Ok(Value::pair(subject.into(), Value::Int(count)));
    }
    output.push(&subject[end..])?;
    Ok(Value::pair(output.finish()?, Value::Int(count)))
}
