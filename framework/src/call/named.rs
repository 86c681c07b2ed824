//! Builtins that run without a frame, as a profile sees them.
//!
//! A sample finds a function by its frame. A builtin's fast path has none, so while a profile is
//! taken it is wrapped in a [`NamedBuiltin`]. The interpreter notes that wrapper while it runs. Compiled
//! code notes nothing, since the compiler knows which instructions came from the wrapper's methods.
//!
//! Invariant: a `NamedBuiltin` is a collector cell of its own, and starts with its name.
#![allow(unsafe_code)]

use crate::compilation::hook::compiler;
use crate::compilation::intrinsics::is_constant;
use crate::heap::{Gc, HeapState, Trace};
use crate::lifted::Lift;
use crate::node::Node;
use perigord_macros::{boundary, lift};
use std::cell::Cell;

/// Whether a profile of the running engine is being taken. That holds for its whole life, or never.
pub fn is_profiled() -> bool {
    compiler().is_some_and(|compiler| compiler.is_profiling())
}

/// A node `N` whose time a profile counts as that of a builtin. It is for code that runs without a
/// frame: a builtin that is called as a function needs only its [name](crate::FunctionInfo).
///
/// Implement the language's trait for it by [`NamedBuiltin::run`], and put it in the node's place
/// only if the engine [is profiled](is_profiled). It then costs other runs nothing.
#[derive(Node, Trace)]
#[repr(C)]
pub struct NamedBuiltin<N: Lift + Trace + Copy + 'static> {
    #[trace(skip)]
    name: Box<str>,
    node: N,
}

impl<N: Lift + Trace + Copy + 'static> NamedBuiltin<N> {
    /// `node`, under this name.
    pub fn new(name: &str, node: N) -> Gc<Self> {
        let name = name.into();
        Gc::new(NamedBuiltin { name, node })
    }
}

#[lift]
impl<N: Lift + Trace + Copy + 'static> NamedBuiltin<N> {
    /// Passes the node to `body`, and counts what that takes as the builtin's time.
    #[inline(always)]
    pub fn run<R: Lift>(&self, body: impl Fn(N) -> R) -> R {
        let is_noted = !is_constant(self);
        if is_noted {
            let this: *const Self = self;
            note_running(this as usize);
        }
        let result = body(self.node);
        if is_noted {
            note_running(0);
        }
        result
    }
}

#[derive(Clone, Copy)]
struct Running {
    /// The address of a [`NamedBuiltin`], or zero.
    builtin: usize,
    /// The newest activation when it started. Under any other, guest code runs that it has called.
    activation: usize,
}

thread_local! {
    /// It has no destructor, so it lasts for as long as its thread.
    static RUNNING: Cell<Running> = const { Cell::new(Running { builtin: 0, activation: 0 }) };
}

#[inline]
#[boundary(writes)]
fn note_running(builtin: usize) {
    let activation = HeapState::current().machine.top.get().addr();
    RUNNING.set(Running {
        builtin,
        activation,
    });
}

/// Tells whoever interrupts a thread which builtin it is running.
pub struct BuiltinWatch(*const Running);

impl BuiltinWatch {
    /// Watches the caller's thread.
    pub fn of_this_thread() -> BuiltinWatch {
        BuiltinWatch(RUNNING.with(Cell::as_ptr))
    }

    /// The address of the [`NamedBuiltin`] that native code is running for this newest activation, or
    /// zero. It may be stale, which [`builtin_named_at`] allows for.
    ///
    /// # Safety
    /// The thread is alive, and is interrupted.
    pub unsafe fn running(&self, activation: usize) -> usize {
        // SAFETY: the caller's promise.
        let running = unsafe { self.0.read_volatile() };
        match running.activation == activation {
            true => running.builtin,
            false => 0,
        }
    }
}

/// The name of the [`NamedBuiltin`] at `address`, which may be any word.
pub fn builtin_named_at(address: usize) -> Option<String> {
    if !HeapState::current().is_object(address) {
        return None;
    }
    // SAFETY: the cell is allocated, and nothing is read of it but its header.
    let found = Gc::type_name(unsafe { Gc::<()>::from_raw(address as *const ()) });
    let (path, _) = found.split_once('<')?;
    let (wanted, _) = std::any::type_name::<NamedBuiltin<u8>>().split_once('<')?;
    // SAFETY: the module's invariant; the type is `repr(C)`, so that holds for every `N`.
    (path == wanted).then(|| unsafe { &*(address as *const Box<str>) }.to_string())
}
