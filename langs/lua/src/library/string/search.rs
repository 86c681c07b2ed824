//! `string.find`, `match` and `gmatch`, and the cache of compiled patterns.

use super::inline::start_offset;
use super::substring;
use crate::library::{library_state, results_from};
use crate::runtime::{Arguments, attempted, error};
use crate::state::poll;
use crate::text::pattern::{Capture, Matcher, Pattern, PatternError};
use crate::value::{Function, HasResults, Res, Str, Value};
use perigord::heap::Mutable;
use perigord::{Trace, Unwind};
use std::ops::Range;
use std::rc::Rc;

const CACHE_SETS: usize = 256;

/// A compiled pattern is about a hundred times the size of its text.
const MAX_PATTERN_BYTES: usize = 1 << 18;

/// Of the patterns that are longer than this, only the latest two are kept.
const MAX_SHARED_BYTES: usize = 256;

/// No longer pattern is kept.
const MAX_CACHED_BYTES: usize = 1 << 14;

#[derive(Trace)]
struct CachedPattern {
    text: Str,
    #[trace(skip)]
    pattern: Rc<Pattern>,
}

/// Recently used patterns: two for each hash, so that a pair that collides does not thrash. One more
/// set holds the long ones.
#[derive(Default, Trace)]
pub(in crate::library) struct PatternCache(Mutable<Vec<[Option<CachedPattern>; 2]>>);

#[inline(always)]
fn set_of(text: Str) -> usize {
    match text.len() {
        ..=MAX_SHARED_BYTES => text.hash() as usize % CACHE_SETS,
        _ => CACHE_SETS,
    }
}

/// The compiled form of `text`. A leading `^` is an anchor if `may_anchor`.
#[inline(always)]
pub(super) fn compiled(text: Str, may_anchor: bool) -> Res<Rc<Pattern>> {
    if !may_anchor && text.starts_with(b"^") {
        return compile(&text, false);
    }
    if let Some(set) = library_state().patterns.0.borrow().get(set_of(text)) {
        for cached in set {
            if let Some(cached) = cached
                && cached.text.equals(text)
            {
                return Ok(cached.pattern.clone());
            }
        }
    }
    compile_and_keep(text)
}

#[cold]
fn compile_and_keep(text: Str) -> Res<Rc<Pattern>> {
    let pattern = compile(&text, true)?;
    if text.len() <= MAX_CACHED_BYTES {
        let state = library_state();
        let mut sets = state.patterns.0.borrow_mut();
        sets.resize_with(CACHE_SETS + 1, Default::default);
        let (set, pattern) = (&mut sets[set_of(text)], pattern.clone());
        set[1] = set[0].replace(CachedPattern { text, pattern });
    }
    Ok(pattern)
}

#[cold]
fn compile(text: &[u8], may_anchor: bool) -> Res<Rc<Pattern>> {
    if text.len() > MAX_PATTERN_BYTES {
        return Err(fail(PatternError::TooComplex));
    }
    Ok(Rc::new(Pattern::new(text, may_anchor)))
}

/// A matcher that polls.
#[inline]
pub(super) fn matcher<'a>(pattern: &'a Pattern, subject: &'a [u8]) -> Matcher<'a, Unwind> {
    Matcher::new(pattern, subject, poll)
}

#[cold]
pub(super) fn fail(fault: PatternError<Unwind>) -> Unwind {
    match fault {
        PatternError::Interrupted(unwind) => unwind,
        _ => error(fault.to_string()),
    }
}

/// Capture number `index`, from 0.
#[inline]
pub(super) fn capture(matcher: &Matcher<Unwind>, index: usize) -> Res {
    match matcher.capture(index).map_err(fail)? {
        Capture::Text(text) => Str::try_new(text).map(Value::Str),
        Capture::Position(offset) => Ok(Value::Int(offset as i64 + 1)),
    }
}

/// The captures of a match, or all of it if the pattern has none.
#[inline]
pub(super) fn captures(matcher: &Matcher<Unwind>, subject: Str, whole: Range<usize>) -> Res {
    match matcher.capture_count() {
        0 => substring(subject, whole),
        count => results_from(count as u64, "too many captures", |index| {
            capture(matcher, index)
        }),
    }
}

/// The subject, the pattern, and the offset at which to start.
#[inline(always)]
fn operands(arguments: Arguments) -> Res<(Str, Str, usize)> {
    let (subject, pattern) = (arguments.check_string(1)?, arguments.check_string(2)?);
    Ok((
        subject,
        pattern,
        start_offset(arguments.optional_integer(3, 1)?, subject.len()),
    ))
}

fn find_plain(subject: &[u8], needle: &[u8], start: usize) -> Value {
    let found = subject.get(start..).and_then(|rest| match needle {
        [byte] => memchr::memchr(*byte, rest),
        _ => memchr::memmem::find(rest, needle),
    });
    found.map_or(Value::Nil, |skipped| {
        let offset = (start + skipped) as i64;
        Value::pair(
            Value::Int(offset + 1),
            Value::Int(offset + needle.len() as i64),
        )
    })
}

pub(super) fn find(arguments: Arguments) -> Res {
    let (subject, text, start) = operands(arguments)?;
    if arguments.get(4).is_truthy() || Pattern::is_plain(&text) {
        return Ok(find_plain(&subject, &text, start));
    }
    let pattern = compiled(text, true)?;
    let mut matcher = matcher(&pattern, &subject);
    let Some(whole) = matcher.find(start, None).map_err(fail)? else {
        return Ok(Value::Nil);
    };
    let (first, last) = (whole.start as i64 + 1, whole.end as i64);
    if matcher.capture_count() == 0 {
        return Ok(Value::pair(Value::Int(first), Value::Int(last)));
    }
    results_from(
        matcher.capture_count() as u64 + 2,
        "too many captures",
        |index| match index {
            0 => Ok(Value::Int(first)),
            1 => Ok(Value::Int(last)),
            _ => capture(&matcher, index - 2),
        },
    )
}

pub(super) fn match_(arguments: Arguments) -> Res {
    let (subject, text, start) = operands(arguments)?;
    let pattern = compiled(text, true)?;
    let mut matcher = matcher(&pattern, &subject);
    match matcher.find(start, None).map_err(fail)? {
        Some(whole) => captures(&matcher, subject, whole),
        None => Ok(Value::Nil),
    }
}

pub(super) fn gmatch(arguments: Arguments) -> Res {
    let (subject, text, start) = operands(arguments)?;
    let state = [subject.into(), text.into(), Value::Int(!(start as i64))];
    let library = library_state();
    let target = library.match_iterator.get().unwrap_or_else(|| {
        let target = attempted!(next_match);
        target.info().set_alias("string.gmatch");
        library.match_iterator.set(Some(target));
        target
    });
    Ok(Function::with_values(target, &state).into())
}

/// The third upvalue is where the last match ended, or before the first match the complement of
/// where to start.
fn next_match(arguments: Arguments) -> Res {
    let state = |index| arguments.upvalue(index).get();
    let (Value::Str(subject), Value::Str(text), Value::Int(progress)) =
        (state(0), state(1), state(2))
    else {
        return Err(error("the state of a 'gmatch' iterator was changed"));
    };
    let previous_end = usize::try_from(progress).ok();
    let pattern = compiled(text, false)?;
    let mut matcher = matcher(&pattern, &subject);
    let found = matcher.find(previous_end.unwrap_or(!progress as usize), previous_end);
    let Some(whole) = found.map_err(fail)? else {
        return Ok(Value::Nothing);
    };
    let results = captures(&matcher, subject, whole.clone())?;
    // This comes last, since an attempt must have no effect if it fails.
    arguments.upvalue(2).set(Value::Int(whole.end as i64));
    Ok(results)
}
