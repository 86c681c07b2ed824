//! Which options of the commands make a difference on this platform.

use perigord_osr::Jit;
use std::collections::HashSet;

/// Those of `modes` that are worth running. Without a back end, modes differ only in whether they
/// stress the collector or interpret lifted IR, and the first of each kind stands for the others.
pub fn distinct<'a>(modes: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let mut kinds = HashSet::new();
    modes.iter().copied().filter(move |mode| {
        Jit::has_backend() || kinds.insert([mode.contains("gc"), mode.contains("lifted")])
    })
}
