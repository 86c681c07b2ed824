//! Cells, and guest values.
//!
//! A model reads a cell by copying it whole, which only a shadow may do: the cell's description then
//! gives each word its access.

use super::instructions::{reinterpret, select, store};
use crate::cell::{invalidate_initialized, invalidate_overwritten};
use crate::lifted::Stability;
use crate::{GuestValue, Lift, Stable, State, Stored, Var, boundary, deoptimize, lift};
use std::cell::Cell;

#[lift(library = CellTwins)]
impl<T: Stored> Cell<T> {
    fn new(value: T) -> Cell<T> {
        reinterpret(value)
    }

    fn get(&self) -> T {
        reinterpret(*self)
    }

    fn set(&self, value: T) {
        store(self, Cell::new(value));
    }

    fn replace(&self, value: T) -> T {
        let old = self.get();
        self.set(value);
        old
    }

    fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }

    fn update(&self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }
}

#[lift(library = VarTwins)]
impl<T: Stored> Var<T> {
    fn new(value: T) -> Var<T> {
        reinterpret(value)
    }

    fn get(&self) -> T {
        reinterpret(*self)
    }

    fn set(&self, value: T) {
        store(self, Var::new(value));
    }

    fn replace(&self, value: T) -> T {
        let old = self.get();
        self.set(value);
        old
    }
}

#[boundary(writes)]
fn set_state<T: Stored>(state: &State<T>, value: T) {
    state.set(value);
}

#[lift(library = StateTwins)]
impl<T: Stored> State<T> {
    fn new(value: T) -> State<T> {
        reinterpret(value)
    }

    fn get(&self) -> T {
        reinterpret(*self)
    }

    fn set(&self, value: T) {
        deoptimize();
        set_state(self, value);
    }
}

/// The first byte of a `Stable`, with an alias class of its own.
#[derive(Clone, Copy, Lift)]
#[repr(transparent)]
struct FirstByte(Stability);

#[lift(library = StableTwins)]
impl<T: Stored> Stable<T> {
    fn new(value: T) -> Stable<T> {
        reinterpret(value)
    }

    fn get(&self) -> T {
        reinterpret(*self)
    }

    fn set(&self, value: T) {
        let first_byte: &Var<FirstByte> = reinterpret(self);
        if first_byte.get().0 == Stability::Watched {
            deoptimize();
            invalidate_overwritten(reinterpret(self));
        }
        first_byte.set(FirstByte(Stability::Overwritten));
        store(self, Stable::new(value));
    }

    fn initialize(&self, value: T) {
        let first_byte: &Var<FirstByte> = reinterpret(self);
        if first_byte.get().0 == Stability::Watched {
            deoptimize();
            invalidate_initialized(reinterpret(self));
            first_byte.set(FirstByte(Stability::Fresh));
        }
        store(self, Stable::new(value));
    }
}

#[lift(library = GuestValueTwins)]
impl<V: GuestValue> V {
    fn tag(self) -> u64 {
        reinterpret(self)
    }

    fn payload(self) -> u64 {
        let (tag, payload): (u64, u64) = reinterpret(self);
        select(V::PAYLOAD_TAGS >> tag & 1 != 0, payload, 0)
    }
}
