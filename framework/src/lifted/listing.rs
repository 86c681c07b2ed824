//! Finds the twins that only a `dyn` call reaches, so that a test can build them all.
//!
//! In a debug build `#[lift]` submits a [`Listing`] for each `impl` of a trait that has no parameters.

use super::{Body, Target};

pub use inventory::submit as submit_listing;

/// Visits the methods of one `impl`.
pub struct Listing(pub fn(fn(Target)));

inventory::collect!(Listing);

/// Builds the IR of every listed method.
pub(super) fn build_listed() {
    for Listing(visit) in inventory::iter::<Listing> {
        visit(|target| {
            if let Body::Lifted(..) = target.body {
                target.function().method();
            }
        });
    }
}
