//! Captured variables, as declarations rather than as boxes.
//!
//! Most declarations that closures refer to, such as those at the top of a file, run just once.
//! Compiled code then takes that one box for a constant, whichever closure it is running.
//!
//! Invariant: while a variable is `Single`, every closure and frame that has it has the same box.

use crate::value::Upvalue;
use perigord::{Gc, Lift, State, Trace, WeakState, deoptimize, is_constant, lift};

#[derive(Clone, Copy, Default, PartialEq, Eq, Lift, Trace)]
enum Instances {
    #[default]
    Zero,
    Single,
    Several,
}

/// The declaration of a captured variable.
#[derive(Default, Trace)]
pub struct Variable {
    instances: State<Instances>,
    /// Its box while it is `Single`, unless no closure or frame has that any more.
    single: WeakState<Upvalue>,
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
        if is_constant(self) && self.is_single() {
            self.single.get()
        } else {
            None
        }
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
