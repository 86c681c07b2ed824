//! Captured variables, as declarations rather than as boxes.
//!
//! Most declarations that closures refer to, such as those at the top of a file, run just once.
//! Compiled code then takes that one box for a constant, whichever closure it is running.
//!
//! Invariant: while a variable is `Single`, every closure and frame that has it has the same box.
#![allow(unsafe_code)]

use crate::value::Upvalue;
use perigord::heap::{Tracer, WeakContainer, write_barrier};
use perigord::{Gc, Lift, State, Trace, deoptimize, in_compiled_code, lift};
use std::cell::Cell;

#[derive(Clone, Copy, Default, PartialEq, Eq, Lift, Trace)]
enum Instances {
    #[default]
    Zero,
    Single,
    Several,
}

/// The declaration of a captured variable.
#[derive(Default)]
pub struct Variable {
    instances: State<Instances>,
    /// Weak, so that code does not keep data alive.
    single: Cell<Option<Gc<Upvalue>>>,
}

#[lift]
impl Variable {
    /// The declaration has run, and made this box.
    #[inline(always)]
    pub fn instantiate(&self, upvalue: Gc<Upvalue>) {
        if self.instances.get() != Instances::Several {
            deoptimize();
            self.count(upvalue);
        }
    }

    #[cold]
    #[boundary(writes)]
    fn count(&self, upvalue: Gc<Upvalue>) {
        if self.instances.get() == Instances::Single {
            return self.multiply();
        }
        self.single.set(Some(upvalue));
        write_barrier(std::ptr::from_ref(self) as usize);
        self.instances.set(Instances::Single);
    }

    /// Whether the declaration has run just once.
    #[inline(always)]
    pub fn is_single(&self) -> bool {
        self.instances.get() == Instances::Single
    }

    /// In compiled code, its only box.
    #[inline(always)]
    pub fn constant(&self) -> Option<Gc<Upvalue>> {
        if in_compiled_code() && self.is_single() {
            self.single_box()
        } else {
            None
        }
    }

    /// Pure while the variable is single, but for turning `None` once nothing can ask.
    #[boundary(pure)]
    fn single_box(&self) -> Option<Gc<Upvalue>> {
        self.single.get()
    }
}

impl Variable {
    /// It has more than one box from now on.
    pub fn multiply(&self) {
        if self.instances.get() != Instances::Several {
            self.instances.set(Instances::Several);
            self.single.set(None);
        }
    }
}

impl WeakContainer for Variable {
    fn clear_keys(&self, tracer: &mut Tracer) {
        if !tracer.is_live(&self.single.get()) {
            self.single.set(None);
        }
    }

    fn is_observable(&self) -> bool {
        false
    }
}

// SAFETY: its one reference is written behind a barrier, and cleared if the box dies.
unsafe impl Trace for Variable {
    fn trace(&self, tracer: &mut Tracer) {
        if self.single.get().is_some() {
            tracer.visit_weak(self);
        }
    }
}
