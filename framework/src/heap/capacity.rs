//! How much memory and address space the process can give to its heaps.
//!
//! All engines share the address space with each other, with stacks and with `malloc`, so no fixed
//! limit can tell when it runs out. Heaps therefore ask the system whether a margin is left, and
//! count as full when it is not. Allocation that cannot fail goes on into that margin until the next
//! poll. In case something else has taken the margin, the process also holds an emergency reserve.

use super::chunks::CHUNK_BYTES;
use perigord_platform::memory::{Region, address_space_limit, malloc_share, physical_memory};
use perigord_platform::threads::PerProcess;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Keeps the index of a block far within 32 bits.
pub(super) const LARGEST_CAPACITY: usize = 64 << 30;

/// The size of the margin, and of the reserve. Aligning a chunk takes twice its size for a moment,
/// and the rest is for what a collection and an error take from `malloc`.
const MARGIN_BYTES: usize = 4 * CHUNK_BYTES;

/// The most that one heap may ever take, garbage included.
pub(super) fn capacity() -> usize {
    // A quarter of the address space is for four stacks: see `affordable_stack_bytes`.
    let left_by_stacks_and_malloc = |limit| limit / 4 * 3 - malloc_share(limit);
    let address_space = address_space_limit().map_or(usize::MAX, left_by_stacks_and_malloc);
    (physical_memory() / 8 * 7)
        .min(address_space)
        .min(LARGEST_CAPACITY)
}

/// Whether `bytes` more could be mapped, and still leave the margin.
pub(super) fn has_address_space(bytes: usize) -> bool {
    Region::reserve(bytes.saturating_add(MARGIN_BYTES)).is_ok()
}

fn reserve() -> MutexGuard<'static, Option<Region>> {
    static RESERVE: PerProcess<Mutex<Option<Region>>> = PerProcess::new();
    RESERVE.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sets the reserve aside, if it is not there and address space allows.
pub(super) fn restore_reserve() {
    let mut reserve = reserve();
    if reserve.is_none() && has_address_space(MARGIN_BYTES) {
        *reserve = Region::reserve(MARGIN_BYTES).ok();
    }
}

/// Makes the reserve's address space available, to the heaps and to `malloc`.
pub(super) fn spend_reserve() {
    reserve().take();
}

/// Fails if a new heap would be full from the start.
pub(super) fn require_margin() -> io::Result<()> {
    Region::reserve(MARGIN_BYTES).map(drop)
}
