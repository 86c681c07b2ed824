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
    fn has_gone_generic(&self) -> bool;
}

impl<T: Specialization> Specializing for Probe<'_, T> {
    fn has_gone_generic(&self) -> bool {
        self.0.is_generic()
    }
}

pub trait Unspecializing {
    fn has_gone_generic(&self) -> bool {
        false
    }
}

impl<T> Unspecializing for &Probe<'_, T> {}
