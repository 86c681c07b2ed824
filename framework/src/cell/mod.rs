//! The fields that change: [`Var`], [`State`], [`Stable`], [`WeakState`] and [`CacheState`].
//!
//! Invariant: a write runs the barrier if it may store a heap reference, and invalidates the code
//! that folded the old value. Neither is ever left to the caller.

mod cache_state;
mod stable;
mod state;
mod var;
mod weak_state;

pub use cache_state::{CacheEntry, CacheState};
pub use stable::Stable;
pub use state::State;
pub use var::Var;
pub use weak_state::WeakState;

use crate::heap::{Trace, Tracer, write_barrier};
use crate::lifted::Lift;
use crate::stack::held::{OWNED, has_parts};
use perigord_macros::boundary;
use std::cell::Cell;

/// What a cell can hold: a small `Copy` type that implements [`Lift`].
///
/// Primitives, references, `Gc`, guest values, field-less enums, enums with a primitive `repr`, and
/// tuples and derived structs of these all qualify. So does an option of one, unless rustc has a
/// choice of where to keep `None`, as in a pair of pointers.
pub trait Stored: Lift + Copy {}

impl<T: Lift + Copy> Stored for T {}

/// Writes `value`, with the barrier if its type can hold a heap reference.
#[inline(always)]
fn write<T: Stored>(cell: &Cell<T>, value: T) {
    crate::compilation::declared::note_write(cell.as_ptr() as usize);
    cell.set(value);
    if const { has_parts(T::TYPE, OWNED) } {
        write_barrier(cell.as_ptr() as usize);
    }
}

/// Traces a cell's content. A guest value takes one test of its tag, where its own `trace` would
/// jump through a table.
#[inline(always)]
#[allow(unsafe_code)]
fn trace_content<T: Stored + Trace>(content: &T, tracer: &mut Tracer) {
    let Some(reference_tags) = (const { crate::guest::value::reference_tags_of(T::TYPE) }) else {
        return content.trace(tracer);
    };
    let words = std::ptr::from_ref(content).cast::<usize>();
    // SAFETY: the content is a tag and a payload, and that is a `Gc` for each of these tags.
    unsafe {
        if reference_tags >> words.read() & 1 != 0 {
            words
                .add(1)
                .cast::<crate::heap::Gc<()>>()
                .read()
                .trace(tracer);
        }
    }
}

/// A write that discards the code which has folded its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellWrite {
    /// [`State::set`].
    State,
    /// The first [`Stable::set`].
    Stable,
    /// [`Stable::initialize`].
    Initialization,
}

/// Discards the code that folded the `State` or `Stable` at `address`.
#[inline]
fn invalidate(address: *const u8, write: CellWrite) {
    if let Some(compiler) = crate::compilation::hook::compiler() {
        compiler.invalidate(address as usize, write);
    }
}

#[cold]
fn invalidate_state(address: *const u8) {
    invalidate(address, CellWrite::State);
}

#[boundary(writes)]
#[cold]
pub(crate) fn invalidate_overwritten(address: *const u8) {
    invalidate(address, CellWrite::Stable);
}

#[boundary(writes)]
#[cold]
pub(crate) fn invalidate_initialized(address: *const u8) {
    invalidate(address, CellWrite::Initialization);
}

/// Implements what every cell shares. `$content` is the field that holds its `Cell<T>`.
macro_rules! cell {
    ($name:ident, $content:tt) => {
        // SAFETY: it flattens as its content, and any other bytes of a new cell are zero.
        unsafe impl<T: Stored> $crate::lifted::Lift for $name<T> {
            const TYPE: &'static $crate::lifted::Type =
                &$crate::lifted::Type::of::<Self>($crate::lifted::Shape::Cell {
                    sort: $crate::lifted::CellSort::$name,
                    offset: std::mem::offset_of!(Self, $content),
                    content: T::TYPE,
                });
            const WORDS: usize = T::WORDS;

            #[inline(always)]
            unsafe fn flatten(self, words: *mut u64) {
                // SAFETY: the caller's promise.
                unsafe { self.get().flatten(words) }
            }

            #[inline(always)]
            unsafe fn unflatten(words: *const u64) -> Self {
                // SAFETY: the caller's promise.
                Self::new(unsafe { T::unflatten(words) })
            }
        }

        // SAFETY: it traces its content, and every write runs the barrier.
        unsafe impl<T: Stored + $crate::heap::Trace> $crate::heap::Trace for $name<T> {
            #[inline(always)]
            fn trace(&self, tracer: &mut $crate::heap::Tracer) {
                // SAFETY: nothing writes a cell while the collector runs.
                $crate::cell::trace_content(unsafe { &*self.$content.as_ptr() }, tracer);
            }

            #[inline(always)]
            fn contents() -> $crate::heap::Contents {
                match T::contents() {
                    $crate::heap::Contents::Plain => $crate::heap::Contents::Plain,
                    _ => $crate::heap::Contents::Barriered,
                }
            }
        }

        // SAFETY: zeros are a new cell around a zeroed content.
        unsafe impl<T: $crate::heap::Zeroable> $crate::heap::Zeroable for $name<T> {}

        impl<T: Stored> Clone for $name<T> {
            #[inline]
            fn clone(&self) -> Self {
                Self::new(self.get())
            }
        }

        impl<T: Stored + Default> Default for $name<T> {
            #[inline]
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T: Stored> From<T> for $name<T> {
            #[inline]
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: Stored + std::fmt::Debug> std::fmt::Debug for $name<T> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.get().fmt(formatter)
            }
        }
    };
}

use cell;
