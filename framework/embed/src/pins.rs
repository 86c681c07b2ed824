//! The raw values that a host keeps alive: one slot for each handle, and a stack for values on their
//! way across.
//!
//! Invariant: no borrow of the vectors lasts beyond a method of this module, and those call no other
//! code. So none overlaps another, or a collection.
#![allow(unsafe_code)]

use perigord::heap::Tracer;
use perigord::{GuestValue, Trace};
use std::cell::{OnceCell, UnsafeCell};
use std::mem::MaybeUninit;

/// Fewer slots than this are not worth giving back.
const FEWEST_TRIMMED: usize = 1024;

/// Copying up to so many values takes no allocation.
const FEW: usize = 8;

/// Half of a value. Some variants have no payload.
type Word = MaybeUninit<u64>;

pub(crate) struct Pins<V>(UnsafeCell<Lists<V>>);

struct Lists<V> {
    slots: Vec<V>,
    free_slots: Vec<usize>,
    stack: Vec<V>,
}

impl<V: GuestValue> Pins<V> {
    pub fn new() -> Pins<V> {
        Pins(UnsafeCell::new(Lists {
            slots: Vec::new(),
            free_slots: Vec::new(),
            stack: Vec::new(),
        }))
    }

    #[inline(always)]
    fn with<R>(&self, change: impl FnOnce(&mut Lists<V>) -> R) -> R {
        // SAFETY: the module's invariant.
        change(unsafe { &mut *self.0.get() })
    }

    /// Keeps `value` alive until the slot that this gives is released.
    #[inline(always)]
    pub fn hold(&self, value: V) -> usize {
        self.with(|lists| match lists.free_slots.pop() {
            Some(slot) => {
                lists.slots[slot] = value;
                slot
            }
            None => {
                lists.slots.push(value);
                lists.slots.len() - 1
            }
        })
    }

    #[inline(always)]
    pub fn release(&self, slot: usize) {
        self.with(|lists| {
            lists.slots[slot] = V::ZERO;
            lists.free_slots.push(slot);
        });
    }

    #[inline(always)]
    pub fn push(&self, value: V) {
        self.with(|lists| lists.stack.push(value));
    }

    /// The value that was pushed last.
    #[inline(always)]
    pub fn last(&self) -> V {
        self.with(|lists| *lists.stack.last().expect("a value has been pushed"))
    }

    /// The top of the stack. What is pushed from now on stays until the mark is dropped.
    #[inline(always)]
    pub fn mark(&self) -> Mark<'_, V> {
        Mark {
            pins: self,
            height: self.with(|lists| lists.stack.len()),
        }
    }

    pub fn trace(&self, tracer: &mut Tracer) {
        self.with(|lists| {
            if tracer.is_full_collection() {
                lists.trim();
            }
            lists.slots.trace(tracer);
            lists.stack.trace(tracer);
        });
    }
}

impl<V> Lists<V> {
    /// Gives back the free slots at the end, since every collection reads them all.
    fn trim(&mut self) {
        if self.free_slots.len() >= FEWEST_TRIMMED.max(self.slots.len() / 2) {
            self.free_slots.sort_unstable();
            while (self.free_slots.pop_if(|last| *last + 1 == self.slots.len())).is_some() {
                self.slots.pop();
            }
            // The lowest are used first, which lets the next call give back more.
            self.free_slots.reverse();
            self.slots.shrink_to_fit();
            self.free_slots.shrink_to_fit();
        }
        self.stack.shrink_to(FEWEST_TRIMMED);
    }
}

/// A height of the stack, to which it returns when this is dropped.
pub(crate) struct Mark<'a, V: GuestValue> {
    pins: &'a Pins<V>,
    height: usize,
}

impl<V: GuestValue> Mark<'_, V> {
    /// Lends `body` a copy of the values that have been pushed since. They stay on the stack.
    #[inline(always)]
    pub fn with_copy<R>(&self, body: impl FnOnce(&[V]) -> R) -> R {
        let (mut few, many) = ([MaybeUninit::<V>::uninit(); FEW], OnceCell::new());
        let copy = self.pins.with(|lists| {
            let pushed = &lists.stack[self.height..];
            if pushed.len() > FEW {
                return &many.get_or_init(|| pushed.to_vec())[..];
            }
            // Wide loads, as those of `memcpy`, would wait for the narrow stores that have just pushed
            // the values. Volatile ones are not merged.
            let (from, to) = (
                pushed.as_ptr().cast::<Word>(),
                few.as_mut_ptr().cast::<Word>(),
            );
            // SAFETY: a value is two words, and there is room for so many values.
            unsafe {
                for word in (0..pushed.len()).map(|index| 2 * index) {
                    let [tag, payload] = [word, word + 1].map(|it| from.add(it).read_volatile());
                    to.add(word).write(tag);
                    to.add(word + 1).write(payload);
                }
                few[..pushed.len()].assume_init_ref()
            }
        });
        body(copy)
    }

    /// Lets go of the values that have been pushed since.
    #[inline(always)]
    pub fn clear(&self) {
        self.pins.with(|lists| lists.stack.truncate(self.height));
    }
}

impl<V: GuestValue> Drop for Mark<'_, V> {
    #[inline(always)]
    fn drop(&mut self) {
        self.clear();
    }
}
