//! Slices and strings.

use super::instructions::reinterpret;
use crate::lifted::Lift;
use perigord_macros::lift;

#[lift(library = SliceTwins)]
impl<T> [T] {
    fn len(&self) -> usize {
        reinterpret::<&[T], (&T, usize)>(self).1
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn as_ptr(&self) -> *const T {
        reinterpret(self)
    }

    unsafe fn get_unchecked(&self, position: usize) -> &T {
        &*self.as_ptr().add(position)
    }

    fn get(&self, position: usize) -> Option<&T> {
        if position < self.len() {
            Some(self.get_unchecked(position))
        } else {
            None
        }
    }

    fn first(&self) -> Option<&T> {
        if let [first, ..] = self {
            Some(first)
        } else {
            None
        }
    }

    fn last(&self) -> Option<&T> {
        if let [.., last] = self {
            Some(last)
        } else {
            None
        }
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        if let [first, rest @ ..] = self {
            Some((first, rest))
        } else {
            None
        }
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        if let [rest @ .., last] = self {
            Some((last, rest))
        } else {
            None
        }
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], &self[middle..])
    }

    fn split_at_checked(&self, middle: usize) -> Option<(&[T], &[T])> {
        if middle <= self.len() {
            Some(self.split_at(middle))
        } else {
            None
        }
    }

    /// What the macro makes of `get` with a range.
    #[native]
    fn get_range(&self, start: usize, end: Option<usize>, is_inclusive: bool) -> Option<&[T]> {
        let end = end
            .unwrap_or(self.len())
            .checked_add(is_inclusive as usize)?;
        if start <= end && end <= self.len() {
            Some(&self[start..end])
        } else {
            None
        }
    }
}

#[lift(library = ComparedSliceTwins)]
impl<T: Lift + PartialEq> [T] {
    fn contains(&self, wanted: &T) -> bool {
        self.iter().any(|element| element == wanted)
    }

    fn starts_with(&self, start: &[T]) -> bool {
        start.len() <= self.len() && self.iter().zip(start).all(|(left, right)| left == right)
    }

    fn ends_with(&self, end: &[T]) -> bool {
        end.len() <= self.len() && self[self.len() - end.len()..].starts_with(end)
    }
}

#[lift(library = ByteSliceTwins)]
impl [u8] {
    fn is_ascii(&self) -> bool {
        self.iter().all(u8::is_ascii)
    }

    fn eq_ignore_ascii_case(&self, other: &[u8]) -> bool {
        self.len() == other.len()
            && self
                .iter()
                .zip(other)
                .all(|(left, right)| left.eq_ignore_ascii_case(right))
    }
}

#[lift(library = StrTwins)]
impl str {
    fn as_bytes(&self) -> &[u8] {
        reinterpret(self)
    }

    fn len(&self) -> usize {
        self.as_bytes().len()
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[lift(library = VecTwins)]
impl<T> Vec<T> {
    fn as_slice(&self) -> &[T] {
        &*self
    }
}

#[lift(library = StringTwins)]
impl String {
    fn as_str(&self) -> &str {
        &*self
    }
}
