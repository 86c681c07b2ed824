//! The collected heap: one for each engine, generational, incremental and non-moving.
//!
//! Values go in with [`Gc::new`], [`Array`] and [`Tailed`], and describe themselves through
//! [`Trace`]. Locals need no rooting; a collection that holds references is a [`RootedVec`] or a
//! [`RootedMap`]. The heap is collected only at polls: at the entry to a guest function, at a loop's
//! back edge, and in [`Heap::collect`].

pub(crate) mod alarm;
mod allocate;
mod barrier;
mod bitmap;
mod capacity;
mod cards;
mod census;
mod check;
mod chunks;
mod class;
mod cohorts;
mod collect;
mod drain;
mod effort;
mod finalize;
mod gc;
mod handle;
mod limit;
mod loan;
mod marking;
mod policy;
mod quarantine;
mod record;
mod recycle;
mod release;
mod rooted;
mod roots;
mod seal;
mod space;
mod state;
mod sweep;
mod tailed;
mod trace;
mod tracer;
mod weak;
mod weak_set;

#[doc(hidden)]
pub mod raw;

pub use crate::coerce;
pub use allocate::OutOfMemory;
pub use barrier::{Mutable, MutableGuard, write_barrier, write_barrier_range};
pub use check::HeapFault;
pub(crate) use cohorts::Cohorts;
pub use gc::Gc;
pub use handle::Heap;
pub(crate) use limit::Shortage;
pub use loan::LentBytes;
pub use perigord_macros::Trace;
pub use policy::{ExternalBytes, HeapStatistics};
pub use rooted::{IntoRooted, Rooted, RootedMap, RootedVec};
pub use roots::Root;
pub use seal::{sealed, unsealed};
#[doc(hidden)]
pub use state::{HeapOptions, HeapState};
pub use tailed::{Array, Tailed, Zeroable};
pub use trace::{Contents, Trace};
pub use tracer::Tracer;
pub use weak::{Ephemeron, Weak, WeakContainer};
pub use weak_set::WeakSet;
