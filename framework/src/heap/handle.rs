//! The heap as a language sees it.

use super::state::HeapState;
use super::{Gc, HeapFault, HeapStatistics, OutOfMemory};

/// The heap of whichever engine is running on this thread when a method is called. The handle holds
/// nothing, so it may be kept.
///
/// # Panics
/// Each method panics if no engine is running.
#[non_exhaustive]
pub struct Heap;

impl Heap {
    /// The handle.
    #[inline(always)]
    pub fn current() -> &'static Heap {
        &Heap
    }

    /// Runs a minor collection, and calls `visit` with every `T` in the heap. Some may be
    /// unreachable. `visit` may allocate, but must not poll or run guest code.
    #[inline]
    pub fn for_each<T: 'static>(&self, visit: impl FnMut(Gc<T>)) {
        HeapState::open().for_each(visit)
    }

    /// Runs a minor collection, and checks every reference in the heap.
    #[inline]
    pub fn check(&self) -> Result<(), HeapFault> {
        HeapState::current().check()
    }

    /// Runs a whole full collection, even if the collector is [stopped](Heap::set_running). The
    /// finalisers that become due run at the next poll, or in [`Heap::run_finalizers`].
    #[inline]
    pub fn collect(&self) {
        HeapState::current().collect()
    }

    /// Runs a minor collection, which frees only what was allocated since the last collection.
    #[inline]
    pub fn collect_young(&self) {
        HeapState::current().collect_young()
    }

    /// Has `finalizer` called once, at a poll, after `value` becomes unreachable. The value and all
    /// it refers to stay alive until then, and the finaliser may run guest code and keep the value.
    /// Values that die together are finalised in the reverse order of these calls.
    #[inline]
    pub fn add_finalizer<T>(&self, value: Gc<T>, finalizer: fn(Gc<T>)) {
        HeapState::current().add_finalizer(value, finalizer)
    }

    /// Has `run` called once with `value`, as a finaliser is, after the next full collection. One is
    /// forced before long. It is for work that, like a collection, takes time in proportion to the
    /// heap, and so should not be done more often.
    #[inline]
    pub fn after_full_collection<T>(&self, value: Gc<T>, run: fn(Gc<T>)) {
        HeapState::current().after_full_collection(value, run)
    }

    /// Whether a finaliser is running. One that has suspended its coroutine is not.
    #[inline]
    pub fn is_finalizing(&self) -> bool {
        HeapState::current().is_finalizing()
    }

    /// Runs the finalisers that are due. Within a finaliser it does nothing.
    #[inline]
    pub fn run_finalizers(&self) {
        HeapState::current().run_finalizers()
    }

    /// Runs every finaliser, due or not, as an engine closes, even from within a finaliser. From
    /// now on none is accepted.
    #[inline]
    pub fn finalize_all(&self) {
        HeapState::current().finalize_all()
    }

    /// Whether a value or buffer of `bytes` bytes could fit under the heap limit. Ask before building
    /// a large one outside the heap. If a limit was set, a refusal also ends the run.
    ///
    /// This cannot collect, so it lets garbage take the heap some way past the limit. Where a
    /// collection may happen, [`Heap::make_room`] is exact.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        HeapState::current().check_room(bytes)
    }

    /// Like [`Heap::check_room`], but collects if a large size would take the heap past its limit,
    /// and refuses if it still would.
    #[inline]
    pub fn make_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        HeapState::current().make_room(bytes)
    }

    /// Like [`Heap::make_room`], but asks only whether the process has the memory, whatever the heap
    /// limit. It is for a generous guess at what some work will take that cannot fail halfway.
    #[inline]
    pub fn make_working_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        HeapState::current().make_working_room(bytes)
    }

    /// Has the next poll, or the end of the run, fail through
    /// [`Language::out_of_memory`](crate::Language::out_of_memory). It is for code that has been
    /// refused an allocation and cannot throw. If the host's limit refused it, the run is terminated.
    #[inline]
    pub fn fail_at_next_poll(&self) {
        HeapState::current().fail_at_next_poll()
    }

    /// Whether the heap has outgrown [`max_heap`](crate::EngineBuilder::max_heap) since this was last
    /// called. A language that throws its own error for a refused allocation asks this first, and ends
    /// the run with [`Termination::HeapLimit`](crate::Termination::HeapLimit) if so.
    #[inline]
    pub fn take_limit_exceeded(&self) -> bool {
        HeapState::current().take_limit_exceeded()
    }

    /// The size of all cells not yet found dead, and of their
    /// [`ExternalBytes`](super::ExternalBytes).
    #[inline]
    pub fn used_bytes(&self) -> usize {
        HeapState::current().used_bytes()
    }

    /// Stops or restarts automatic collection. The heap limit holds either way.
    #[inline]
    pub fn set_running(&self, running: bool) {
        HeapState::current().set_running(running)
    }

    /// Whether collections happen automatically.
    #[inline]
    pub fn is_running(&self) -> bool {
        HeapState::current().is_running()
    }

    /// Acts as if `bytes` had been allocated, even if the collector is stopped. If that spends the
    /// budget, or a collection is in progress, it works on a full collection in proportion to
    /// `bytes`. Returns whether that has ended.
    #[inline]
    pub fn step(&self, bytes: usize) -> bool {
        HeapState::current().step(bytes)
    }

    /// Does some tens of microseconds of a full collection, and begins one if need be. Returns
    /// whether it has ended.
    #[inline]
    pub fn advance(&self) -> bool {
        HeapState::current().advance()
    }

    /// Runs a minor collection, or one pause of it. Once enough calls have paid for a full collection,
    /// they [advance](Heap::advance) that instead. Returns whether a full collection has ended.
    #[inline]
    pub fn advance_young(&self) -> bool {
        HeapState::current().advance_young()
    }

    /// Says that a [`WeakContainer`](super::WeakContainer) has been made. For as long as one lives, a
    /// full collection is forced now and then, so that a program that waits for one ends.
    #[inline]
    pub fn expect_weak_references(&self) {
        HeapState::current().expect_weak_references()
    }

    /// What the collector has done so far.
    #[inline]
    pub fn statistics(&self) -> HeapStatistics {
        HeapState::current().statistics()
    }
}
