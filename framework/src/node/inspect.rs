//! What the compiler's reports ask of a node: its place in the source, and whether it is generic.
//!
//! The derives probe a field through [`Probe`], so a field of any other type is passed over.

use super::Probe;
use crate::guest::source::Span;

/// A `#[state]` field that can tell when it has given up on one fast case. `perigord explain` lists
/// the nodes of hot code that hold such a field.
pub trait Specialization {
    /// Whether compiled code must now cover several cases, or the general one.
    fn is_generic(&self) -> bool;

    /// Why it is generic, which decides what `explain` advises. It is asked only if it is.
    fn generality(&self) -> Generality {
        Generality::Unexplained
    }
}

/// Why a [`Specialization`] is generic. Where a node has several reasons, the last of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generality {
    /// It does not say.
    Unexplained,
    /// Several cases of a `#[specialize]` method are active, or one has outgrown its cache.
    SeveralCases,
    /// A call site has had more callees than it caches.
    ManyCallees,
    /// What a property cache had learnt has become outdated too often.
    ChangingShapes,
    /// A property cache has met more shapes than it holds.
    ManyShapes,
    /// A property cache has met more keys than it holds.
    ManyKeys,
    /// Its objects are dictionaries, whose shapes do not say where a key is.
    Dictionary,
}

/// Where a node is in its function's source.
#[derive(Clone, Copy, Debug)]
pub enum SourcePlace {
    Span(Span),
    /// For [`Language::locate`](crate::Language::locate).
    Site(u64),
}

pub trait Placed {
    fn source_place(&self) -> Option<SourcePlace>;
}

impl Placed for Probe<'_, Span> {
    fn source_place(&self) -> Option<SourcePlace> {
        Some(SourcePlace::Span(*self.0))
    }
}

impl Placed for Probe<'_, u64> {
    fn source_place(&self) -> Option<SourcePlace> {
        Some(SourcePlace::Site(*self.0))
    }
}

pub trait Unplaced {
    fn source_place(&self) -> Option<SourcePlace> {
        None
    }
}

impl<T> Unplaced for &Probe<'_, T> {}

pub trait Specializing {
    fn gone_generic(&self) -> Option<Generality>;
}

impl<T: Specialization> Specializing for Probe<'_, T> {
    fn gone_generic(&self) -> Option<Generality> {
        self.0.is_generic().then(|| self.0.generality())
    }
}

pub trait Unspecializing {
    fn gone_generic(&self) -> Option<Generality> {
        None
    }
}

impl<T> Unspecializing for &Probe<'_, T> {}
