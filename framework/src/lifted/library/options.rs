//! `Option`, `Result`, and the methods of `bool` that make an option.

use crate::lifted::Lift;
use perigord_macros::lift;
use std::fmt::Debug;

#[lift(library = BoolTwins)]
impl bool {
    fn then<T: Lift>(self, make: impl FnOnce() -> T) -> Option<T> {
        if self { Some(make()) } else { None }
    }

    fn then_some<T: Lift>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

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

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or_else(T::default)
    }

    unsafe fn unwrap_unchecked(self) -> T {
        self.unwrap()
    }

    fn and<U: Lift>(self, other: Option<U>) -> Option<U> {
        self?;
        other
    }

    fn xor(self, other: Option<T>) -> Option<T> {
        match (self.is_some(), other) {
            (true, None) => self,
            (false, other) => other,
            _ => None,
        }
    }

    fn zip<U: Lift>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    fn inspect(self, look: impl FnOnce(&T)) -> Option<T> {
        let content = self?;
        look(&content);
        Some(content)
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

    fn cloned(self) -> Option<T> {
        Some(*self?)
    }
}

#[lift(library = NestedOptionTwins)]
impl<T: Lift> Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self?
    }
}

#[lift(library = NestedResultTwins)]
impl<T: Lift, E: Lift> Result<Result<T, E>, E> {
    fn flatten(self) -> Result<T, E> {
        self?
    }
}

#[lift(library = OptionOfPairTwins)]
impl<T: Lift, U: Lift> Option<(T, U)> {
    fn unzip(self) -> (Option<T>, Option<U>) {
        match self {
            Some((first, second)) => (Some(first), Some(second)),
            None => (None, None),
        }
    }
}

#[lift(library = OptionOfResultTwins)]
impl<T: Lift, E: Lift> Option<Result<T, E>> {
    fn transpose(self) -> Result<Option<T>, E> {
        match self {
            Some(result) => Ok(Some(result?)),
            None => Ok(None),
        }
    }
}

#[lift(library = ResultOfOptionTwins)]
impl<T: Lift, E: Lift> Result<Option<T>, E> {
    fn transpose(self) -> Option<Result<T, E>> {
        match self {
            Ok(option) => Some(Ok(option?)),
            Err(error) => Some(Err(error)),
        }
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

    fn err(self) -> Option<E> {
        match self {
            Ok(_) => None,
            Err(error) => Some(error),
        }
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        match self {
            Ok(content) => test(content),
            Err(_) => false,
        }
    }

    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        match self {
            Ok(_) => false,
            Err(error) => test(error),
        }
    }

    fn unwrap(self) -> T
    where
        E: Debug,
    {
        match self {
            Ok(content) => content,
            Err(_) => panic!("called `Result::unwrap()` on an `Err` value"),
        }
    }

    fn unwrap_err(self) -> E
    where
        T: Debug,
    {
        match self {
            Ok(_) => panic!("called `Result::unwrap_err()` on an `Ok` value"),
            Err(error) => error,
        }
    }

    fn expect(self, _message: &str) -> T
    where
        E: Debug,
    {
        self.unwrap()
    }

    fn expect_err(self, _message: &str) -> E
    where
        T: Debug,
    {
        self.unwrap_err()
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or_else(|_| T::default())
    }

    fn unwrap_or_else(self, default: impl FnOnce(E) -> T) -> T {
        match self {
            Ok(content) => content,
            Err(error) => default(error),
        }
    }

    fn map_or<U: Lift>(self, default: U, convert: impl FnOnce(T) -> U) -> U {
        match self {
            Ok(content) => convert(content),
            Err(_) => default,
        }
    }

    fn map_or_else<U: Lift>(self, default: impl FnOnce(E) -> U, convert: impl FnOnce(T) -> U) -> U {
        match self {
            Ok(content) => convert(content),
            Err(error) => default(error),
        }
    }

    fn and<U: Lift>(self, other: Result<U, E>) -> Result<U, E> {
        match self {
            Ok(_) => other,
            Err(error) => Err(error),
        }
    }

    fn or<F: Lift>(self, other: Result<T, F>) -> Result<T, F> {
        match self {
            Ok(content) => Ok(content),
            Err(_) => other,
        }
    }

    fn or_else<F: Lift>(self, other: impl FnOnce(E) -> Result<T, F>) -> Result<T, F> {
        match self {
            Ok(content) => Ok(content),
            Err(error) => other(error),
        }
    }

    fn inspect(self, look: impl FnOnce(&T)) -> Result<T, E> {
        let content = self?;
        look(&content);
        Ok(content)
    }

    fn inspect_err(self, look: impl FnOnce(&E)) -> Result<T, E> {
        self.map_err(|error| {
            look(&error);
            error
        })
    }
}
