//! What a guest language tells the framework about itself.
#![allow(unsafe_code)]

use super::error::{GuestError, Termination};
use super::source::{Location, Span};
use super::value::{GuestValue, Unwind};
use crate::call::{FunctionInfo, RootNode};
use crate::engine::terminate;
use crate::heap::Trace;
use crate::instrument::{Inspect, Opaque};

/// A guest language. A value of this type is the language's data for one engine, such as its
/// globals. [`language`](crate::language()) finds it, and compiled code folds its fields.
///
/// # Safety
///
/// This is the one promise that an implementer makes. The collector sees locals, and what it can
/// trace from this value, from [`Root`](crate::Root) handles and from
/// [rooted collections](crate::heap::Rooted). So:
///
/// - A [`Gc`](crate::Gc) kept anywhere else, such as in a plain `Vec`, is not used after the next
///   poll or guest call.
/// - A `Gc` is used only while its own engine is running. The language's public API hands out
///   rooted handles alone, and if others are to host it, it is [sealed](Language::IS_SEALED).
/// - A borrow of what a value owns outside its cell, as in a `Box` or a `Vec`, does not keep the value
///   alive. It is used after a poll only if something else does.
/// - Each `#[boundary(pure)]`, `(allocates)` and `(writes)` does no more than it says.
///
/// A debug build and [`gc_stress`](crate::EngineBuilder::gc_stress) check it, and panic with a remedy.
pub unsafe trait Language: Trace + Sized + 'static {
    /// What expressions evaluate to, and frame slots hold.
    type Value: GuestValue;
    /// What [`throw`](crate::throw) takes and [`catch`](crate::catch) gives.
    type Error: Trace + Clone + 'static;
    /// The node at the top of every function.
    type Root: RootNode<Self>;

    /// Whether the closures that a host passes to [`build`](crate::EngineBuilder::build) and
    /// [`enter`](crate::Engine::enter) run [sealed](crate::heap::sealed), so that they can get no
    /// `Gc`. The language's public methods then call [`Language::unseal`], and its constructor
    /// [`unsealed`](crate::heap::unsealed).
    const IS_SEALED: bool = false;

    /// How a debugger sees its variables and values. By default it sees named slots, and of each
    /// value only the tag and the payload.
    const INSPECT: &'static dyn Inspect<Self> = &Opaque;

    /// Runs the body of a method that a host may call.
    ///
    /// # Safety
    /// As for [`unsealed`](crate::heap::unsealed).
    ///
    /// # Panics
    /// Unless this is the instance of the running engine.
    unsafe fn unseal<R>(&self, body: impl FnOnce() -> R) -> R {
        let is_running = crate::engine::context().is_instance(self);
        assert!(is_running, "a language was used outside its own engine");
        // SAFETY: the caller's promise.
        unsafe { crate::heap::unsealed(body) }
    }

    /// Describes an error that nothing caught. This may run guest code.
    fn report(&self, error: Self::Error) -> GuestError;

    /// Where in its source a function is, given the last [`Frame::set_site`](crate::Frame::set_site)
    /// of its activation. By default a site is a [`Span::to_site`], and zero is the function's start.
    fn locate(function: &FunctionInfo, site: u64) -> Option<Location> {
        let start = function.location.as_ref()?;
        Some(match site {
            0 => start.clone(),
            _ => start.source.at(Span::from_site(site)),
        })
    }

    /// Throws the error for a stack overflow. It runs at the deepest call with some more stack to
    /// use, so it may walk the stack and call a guest handler. If that overflows too it is called
    /// again with `in_handler` set, and must then run no guest code.
    fn stack_overflow(&self, in_handler: bool) -> Unwind;

    /// Throws the error for a lack of memory, at a poll: a full collection has left more than the
    /// process can hold. It may allocate a little, and should run no guest code. By default the run
    /// is terminated. Passing [`max_heap`](crate::EngineBuilder::max_heap) always terminates it,
    /// without a call of this.
    fn out_of_memory(&self) -> Unwind {
        terminate(Termination::OutOfMemory)
    }

    /// Answers [`InterruptHandle::interrupt`](crate::InterruptHandle::interrupt), at a poll. By
    /// default the run is terminated; a language may throw an ordinary error instead.
    fn interrupted(&self) -> Result<(), Unwind> {
        Err(terminate(Termination::Interrupted))
    }
}
