//! What calls need beyond [`IndirectCall`](perigord::IndirectCall). Each can be used without the others.
//!
//! | For | Use | The language implements |
//! |---|---|---|
//! | Closures | [`Closure`] | |
//! | Passing the closure or a receiver before the arguments | [`with_prefix`] | |
//! | Builtins that run at the call site, without a frame | [`CallSite`], [`Inline`] | [`HasBuiltins`] |
//! | Several results | [`Spread`] | [`HasResults`] |
//! | Proper tail calls | [`TailCallSite`], [`Trampoline`], [`Restartable`] | [`HasTailCalls`] |
//! | A node that seldom calls | [`LazySite`] | |

mod closure;
mod prefix;
mod restart;
mod results;
mod site;
mod tail;

pub use closure::Closure;
pub use prefix::with_prefix;
pub use restart::{Restartable, RestartableBody};
pub use results::{HasResults, LONGEST_SHORT_LIST, Spread, copy_values, join_values};
pub use site::{CallSite, HasBuiltins, Inline, LazySite};
pub use tail::{HasTailCalls, TailCallSite, TailCallWay, TailCallees, Trampoline};
