//! Finds the twins that only a `dyn` call reaches, so that a test can build them all.
//!
//! Invariant: the linker section `perigord_impls` holds nothing but [`Listing`]s. In a debug build
//! `#[lift]` puts one there for each `impl` of a trait that has no parameters.
#![allow(unsafe_code)]

use super::{Body, Target};

/// Visits the methods of one `impl`.
pub type Listing = fn(fn(Target));

/// Makes the section exist.
#[used]
#[unsafe(link_section = "perigord_impls")]
static NOTHING: Listing = |_| {};

unsafe extern "Rust" {
    #[link_name = "__start_perigord_impls"]
    static START: [Listing; 0];
    #[link_name = "__stop_perigord_impls"]
    static END: [Listing; 0];
}

/// Builds the IR of every listed method.
pub(super) fn build_listed() {
    let (start, end) = ((&raw const START) as usize, (&raw const END) as usize);
    let count = (end - start) / size_of::<Listing>();
    // SAFETY: the module's invariant; an ELF linker defines the two symbols as the section's ends.
    let listings = unsafe { std::slice::from_raw_parts(start as *const Listing, count) };
    for listing in listings {
        listing(|target| {
            if let Body::Lifted(..) = target.body {
                target.function().method();
            }
        });
    }
}
