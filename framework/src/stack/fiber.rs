//! Fibers: the stacks themselves, and switching between them.
//!
//! A fiber always runs at the same addresses, those of its [home](super::home). While it waits, its
//! frames may be *evicted*: copied out, to make room for another fiber of that home. They are copied
//! back before it goes on, so its own pointers stay right. Whoever else reads them goes through a
//! [`View`].
//!
//! Invariant: a fiber that has started and not finished is its home's occupant, or is evicted.
#![allow(unsafe_code)]

use super::Coroutine;
use super::anchor::Anchors;
use super::home::Home;
use super::image::Image;
use crate::compilation::hook::Link;
use crate::heap::Gc;
use perigord_platform::processor::{Interlude, first_words, stack_pointer, switch};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::ops::Range;
use std::ptr::null;
use std::rc::Rc;

/// Stacks whose sizes differ by less than this count as equally cheap to evict.
const COST_BYTES: usize = 4096;

/// Where the newest things on a stack are.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    /// See `Machine::top`.
    pub top: *const Link,
    /// See `Machine::exit_sp`.
    pub exit_sp: usize,
    pub(super) anchors: Anchors,
}

impl Position {
    pub const EMPTY: Position = Position {
        top: null(),
        exit_sp: 0,
        anchors: Anchors::NONE,
    };
}

/// Translates the addresses of a stack to where its frames are now.
#[derive(Clone, Copy)]
pub struct View {
    start: usize,
    bytes: usize,
    shift: usize,
    fiber: *const Fiber,
}

impl View {
    /// The view of a stack without frames.
    pub const EMPTY: View = View {
        start: 0,
        bytes: 0,
        shift: 0,
        fiber: null(),
    };

    /// Where the memory at `pointer` is now. Memory that is not on this stack has not moved.
    #[inline]
    pub fn translate<T>(self, pointer: *const T) -> *const T {
        match (pointer as usize).wrapping_sub(self.start) < self.bytes {
            true => (pointer as usize).wrapping_add(self.shift) as *const T,
            false => pointer,
        }
    }

    /// How far the frames have moved.
    pub fn shift(self) -> usize {
        self.shift
    }

    /// Tells this stack from others that run at the same addresses.
    pub fn identity(self) -> usize {
        self.fiber as usize
    }

    /// The word at `address`, for when this view is gone.
    pub(super) fn word(self, address: usize) -> Word {
        let is_on_stack = self.used().contains(&address);
        let fiber = if is_on_stack { self.fiber } else { null() };
        Word { address, fiber }
    }

    /// The addresses that the frames take.
    #[inline]
    pub(super) fn used(self) -> Range<usize> {
        self.start..self.start + self.bytes
    }
}

/// A word that the collector may have to clear once marking is done, on a stack or anywhere else.
pub(crate) struct Word {
    address: usize,
    /// Null unless the word lies in the frames of this fiber.
    fiber: *const Fiber,
}

impl Word {
    /// # Safety
    /// Nothing has switched stacks since its view was made, and the word may be written.
    pub unsafe fn clear(self) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.fiber.as_ref().filter(|fiber| !fiber.is_in_place()) {
                Some(fiber) => {
                    let index = (self.address - fiber.stack_pointer.get()) / 8;
                    fiber.evicted.borrow_mut().set(index, 0);
                }
                None => (self.address as *mut usize).write(0),
            }
        }
    }
}

pub(super) struct Fiber {
    /// `None` unless it has started and not finished.
    home: UnsafeCell<Option<Rc<Home>>>,
    /// While it waits: the lowest address of its frames.
    pub stack_pointer: Cell<usize>,
    /// Its frames while it is evicted, and else as they last were.
    evicted: RefCell<Image>,
    /// Where its newest frame and anchor are. Valid only while it waits.
    pub position: Cell<Position>,
    /// A poll takes its slow path when the stack pointer is below this. It starts near the base and
    /// moves as polls come to it, which tells how much of the home is in use.
    pub limit: Cell<usize>,
    /// One bit for each [`Duty`](super::Duty) that it is in the middle of.
    pub duties: Cell<u8>,
    /// `None` for an engine's own stack.
    pub coroutine: Cell<Option<Gc<Coroutine>>>,
    /// The same, but `None` for a [task](super::Task) too, which a language takes for the engine's stack.
    pub guest_coroutine: Cell<Option<Gc<Coroutine>>>,
    /// While it runs or waits for another fiber: the fiber of its engine that waits for it.
    pub caller: Cell<*const Fiber>,
    /// The coroutine's fiber from which an engine was entered. The closure that runs in the engine
    /// borrows from there, so those frames must be in place whenever this fiber runs.
    pub lender: Cell<*const Fiber>,
}

impl Fiber {
    pub fn new() -> Fiber {
        Fiber {
            home: UnsafeCell::new(None),
            stack_pointer: Cell::new(0),
            evicted: RefCell::default(),
            position: Cell::new(Position::EMPTY),
            limit: Cell::new(0),
            duties: Cell::new(0),
            coroutine: Cell::new(None),
            guest_coroutine: Cell::new(None),
            caller: Cell::new(null()),
            lender: Cell::new(null()),
        }
    }

    /// # Panics
    /// Unless it has started and not finished.
    #[inline]
    pub fn home(&self) -> &Home {
        // SAFETY: only `settle_in` and `vacate` write it, and nothing borrows the home across them.
        let home = unsafe { &*self.home.get() };
        home.as_ref().expect("the fiber has a home")
    }

    /// Gives it a home, in which it has no frames yet.
    pub fn settle_in(&self, home: Rc<Home>) {
        self.stack_pointer.set(home.base);
        // SAFETY: as in `home`.
        unsafe { *self.home.get() = Some(home) };
    }

    /// Has the first switch to it call `main`.
    pub fn prepare(&self, main: extern "C" fn() -> !) {
        let (home, mut words) = (self.home(), first_words(main));
        self.stack_pointer.set(home.base - size_of_val(&words));
        if home.occupant.get().is_null() {
            home.occupant.set(self);
            // SAFETY: nothing else has frames in the home.
            unsafe { (self.stack_pointer.get() as *mut [usize; 2]).write(words) };
        } else {
            self.evicted.borrow_mut().record(&mut words, &home.models);
        }
    }

    /// Lets go of the frames of a fiber that is about to be left for good.
    pub fn discard_frames(&self) {
        self.home().occupant.set(null());
    }

    /// Makes it the occupant of a home that is its alone.
    pub fn occupy(&self) {
        self.home().occupant.set(self);
    }

    /// Forgets its frames, and gives up its home.
    pub fn vacate(&self) -> Option<Rc<Home>> {
        self.evicted.take();
        // SAFETY: as in `home`.
        let home = unsafe { (*self.home.get()).take()? };
        if std::ptr::eq(home.occupant.get(), self) {
            home.occupant.set(null());
        }
        Some(home)
    }

    #[inline]
    pub fn is_in_place(&self) -> bool {
        std::ptr::eq(self.home().occupant.get(), self)
    }

    /// How many bytes its frames take, while it waits.
    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.home().base - self.stack_pointer.get()
    }

    /// How many [`COST_BYTES`] evicting it would copy. A fiber that is running or waits for another gets the
    /// highest cost, because it would have to be copied back soon.
    pub fn cost_of_eviction(&self) -> usize {
        match self.caller.get().is_null() {
            true => self.used_bytes() / COST_BYTES,
            false => usize::MAX,
        }
    }

    /// How much memory its image has added.
    pub fn evicted_bytes(&self) -> usize {
        self.evicted.borrow().bytes()
    }

    /// The view of the frames from `start` up, which lie at `place`.
    fn view_at(&self, start: usize, place: usize) -> View {
        View {
            start,
            bytes: self.home().base.saturating_sub(start),
            shift: place.wrapping_sub(start),
            fiber: self,
        }
    }

    /// The view of the frames of the caller, which is running on this fiber.
    #[inline]
    pub fn running_view(&self) -> View {
        self.view_at(stack_pointer(), stack_pointer())
    }

    /// While it waits: a view through which its frames can be written, until the next switch.
    pub fn view(&self) -> View {
        let start = self.stack_pointer.get();
        match self.is_in_place() {
            true => self.view_at(start, start),
            false => self.view_at(
                start,
                self.evicted.borrow_mut().unshared().as_mut_ptr() as usize,
            ),
        }
    }

    /// While it waits: a view for reading alone. If it is evicted, its frames are copied to `room`.
    pub fn view_in(&self, room: &mut Vec<usize>) -> View {
        if self.is_in_place() {
            return self.view();
        }
        room.resize(self.used_bytes() / 8, 0);
        self.evicted.borrow().restore(room);
        self.view_at(self.stack_pointer.get(), room.as_ptr() as usize)
    }

    /// Pauses this fiber, and goes on with `next`.
    ///
    /// # Safety
    /// This one is running. `next` is paused in this function, or has been prepared.
    #[inline(always)]
    pub unsafe fn switch_to(&self, next: &Fiber) {
        let needed = next.lender();
        let interlude = (!needed.is_in_place()).then(|| Interlude {
            below: match self.is_in_home_of(needed) {
                true => needed.stack_pointer.get(),
                false => usize::MAX,
            },
            run: Fiber::move_in,
            argument: std::ptr::from_ref(needed).cast(),
        });
        // SAFETY: the caller's promise, by which both have a home. The interlude runs below all that it
        // reads and writes.
        unsafe {
            let stacks = [self, next].map(|it| &(*it.home.get()).as_ref().unwrap_unchecked().stack);
            switch(
                &self.stack_pointer,
                next.stack_pointer.get(),
                stacks,
                interlude.as_ref(),
            );
        }
    }

    /// The fiber whose frames may have to be moved in before this one runs: its lender, or itself.
    #[inline]
    pub fn lender(&self) -> &Fiber {
        // SAFETY: a lender waits for the engine that it has entered, and so outlives that call.
        unsafe { self.lender.get().as_ref() }.unwrap_or(self)
    }

    /// The fiber whose frames the code on this one can borrow, and which may be moved. Null if none.
    #[inline]
    pub fn movable(&self) -> *const Fiber {
        match self.coroutine.get() {
            Some(_) => self,
            None => self.lender.get(),
        }
    }

    #[inline]
    pub fn is_in_home_of(&self, other: &Fiber) -> bool {
        std::ptr::eq(self.home(), other.home())
    }

    /// Evicts the occupant of a fiber's home, and copies that fiber's frames back.
    unsafe extern "C" fn move_in(this: *const ()) {
        // SAFETY: `switch_to` passes an evicted fiber. Every fiber is paused, so the occupant's
        // frames are still, and this call runs below those of both.
        unsafe {
            let this = &*this.cast::<Fiber>();
            let frames = |fiber: &Fiber| {
                let first = fiber.stack_pointer.get() as *mut usize;
                std::slice::from_raw_parts_mut(first, fiber.used_bytes() / 8)
            };
            let (home, image) = (this.home(), this.evicted.borrow());
            image.prefetch();
            if let Some(occupant) = home.occupant.replace(this).as_ref() {
                let mut leaving = occupant.evicted.borrow_mut();
                let is_model_in_place = leaving.record(frames(occupant), &home.models)
                    && leaving.shares_model_with(&image);
                drop(leaving);
                occupant.coroutine.get().inspect(|it| it.count_frames());
                if is_model_in_place {
                    return image.apply_changes(frames(this));
                }
            }
            image.restore(frames(this));
        }
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        self.vacate();
    }
}
