//! `Option` and `Result`.

use crate::{Lift, lift};

#[lift(library = AnyOptionTwins)]
impl<T> Option<T> {
    fn is_some(&self) -> bool {
        matches!(*self, Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(*self, None)
    }

    fn as_ref(&self) -> Option<&T> {
        if let Some(content) = self {
            Some(content)
        } else {
            None
        }
    }
}

#[lift(library = OptionTwins)]
impl<T: Lift> Option<T> {
    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        if let Some(content) = self {
            test(content)
        } else {
            false
        }
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        if let Some(content) = self {
            test(content)
        } else {
            true
        }
    }

    fn unwrap(self) -> T {
        if let Some(content) = self {
            content
        } else {
            panic!("called `Option::unwrap()` on a `None` value")
        }
    }

    fn expect(self, _message: &str) -> T {
        self.unwrap()
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(content) = self {
            content
        } else {
            default
        }
    }

    fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
        if let Some(content) = self {
            content
        } else {
            default()
        }
    }

    fn map<U: Lift>(self, convert: impl FnOnce(T) -> U) -> Option<U> {
        Some(convert(self?))
    }

    fn map_or<U: Lift>(self, default: U, convert: impl FnOnce(T) -> U) -> U {
        if let Some(content) = self {
            convert(content)
        } else {
            default
        }
    }

    fn map_or_else<U: Lift>(self, default: impl FnOnce() -> U, convert: impl FnOnce(T) -> U) -> U {
        if let Some(content) = self {
            convert(content)
        } else {
            default()
        }
    }

    fn and_then<U: Lift>(self, next: impl FnOnce(T) -> Option<U>) -> Option<U> {
        next(self?)
    }

    fn filter(self, test: impl FnOnce(&T) -> bool) -> Option<T> {
        let content = self?;
        if test(&content) { Some(content) } else { None }
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if let Some(_) = self { self } else { other }
    }

    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        if let Some(_) = self { self } else { other() }
    }

    fn ok_or<E: Lift>(self, error: E) -> Result<T, E> {
        if let Some(content) = self {
            Ok(content)
        } else {
            Err(error)
        }
    }

    fn ok_or_else<E: Lift>(self, error: impl FnOnce() -> E) -> Result<T, E> {
        if let Some(content) = self {
            Ok(content)
        } else {
            Err(error())
        }
    }
}

#[lift(library = BorrowedOptionTwins)]
impl<'a, T: Lift + Copy + 'a> Option<&'a T> {
    fn copied(self) -> Option<T> {
        Some(*self?)
    }
}

#[lift(library = ResultTwins)]
impl<T: Lift, E: Lift> Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(*self, Ok(_))
    }

    fn is_err(&self) -> bool {
        matches!(*self, Err(_))
    }

    fn ok(self) -> Option<T> {
        if let Ok(content) = self {
            Some(content)
        } else {
            None
        }
    }

    fn unwrap_or(self, default: T) -> T {
        if let Ok(content) = self {
            content
        } else {
            default
        }
    }

    fn map<U: Lift>(self, convert: impl FnOnce(T) -> U) -> Result<U, E> {
        Ok(convert(self?))
    }

    fn map_err<F: Lift>(self, convert: impl FnOnce(E) -> F) -> Result<T, F> {
        match self {
            Ok(content) => Ok(content),
            Err(error) => Err(convert(error)),
        }
    }

    fn and_then<U: Lift>(self, next: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        next(self?)
    }
}
