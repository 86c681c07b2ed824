//! Homes: the ranges of address space that stacks run in. Each thread has one pool of them, which
//! all of its engines share.
//!
//! An engine has a home to itself for as long as it is entered. Coroutines share a few, so that a
//! waiting one needs no more memory than its frames take.
//!
//! Invariant: a home has a guard page, and holds the frames of at most one stack, its occupant.
#![allow(unsafe_code)]

use super::fiber::Fiber;
use super::image::Models;
use perigord_platform::memory::{address_space_limit, affordable_stack_bytes, page_bytes};
use perigord_platform::stack::Stack;
use std::cell::{Cell, RefCell};
use std::io;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Room for over 100,000 interpreted guest calls. Unoptimised Rust frames are several times larger.
pub const DEFAULT_STACK_BYTES: usize = if cfg!(debug_assertions) {
    768 << 20
} else {
    256 << 20
};

/// What lies below a stack's limit: room for natives, error handlers and deoptimisation.
pub const HEADROOM_BYTES: usize = 16 << 20;

/// How many homes of one size the coroutines of a thread share. Up to this many never have to be
/// copied; each costs two mappings and a few pages.
const SHARED_HOMES: usize = 64;

/// How many they share if the alternative is to copy [`DEEP_COST`] at each switch.
const MOST_SHARED_HOMES: usize = 512;

/// Evicting a few interpreted calls costs less than this. For such coroutines more homes cost megabytes, and as
/// much time in misses of the TLB as they save in copying.
const DEEP_COST: usize = 4;

/// A process with so many homes gets none beyond [`SHARED_HOMES`] for a thread. The system limits its
/// mappings, usually to 65,530.
const MANY_HOMES: usize = 4096;

/// How many homes the process has.
static HOME_COUNT: AtomicUsize = AtomicUsize::new(0);

/// How many homes they share if the system limits address space.
const RATIONED_SHARED_HOMES: usize = 2;

/// How many homes are compared when all are in use.
const CANDIDATES: usize = 4;

/// When all homes are in use, this many coroutines in a row take turns in the same [`CANDIDATES`].
/// A scheduler tends to resume them in the order in which they started, and then finds those homes
/// in the cache. A longer run would spread the busy ones among many idle ones less evenly.
const NEIGHBOURS: usize = 64;

/// How much memory the homes of a thread may keep beyond what their frames take. More saves page
/// faults for stacks that are deep again and again.
const IDLE_BYTES: usize = 8 << 20;

/// A coroutine that has gone this deep leaves its home *warm*: the memory stays, and the next
/// coroutine starts there. Otherwise each of many deep coroutines would fault its pages in afresh.
/// Only one home is warm at a time.
pub(super) const WARM_REACH: Range<usize> = 1 << 20..64 << 20;

/// What stays resident below the frames when the depths of a home are given back.
pub(super) const RESIDENT_MARGIN: usize = 16 * 1024;

/// The tops of homes are this far apart within a page and its neighbours, or else they would all
/// compete for the same few cache sets.
const STAGGER_BYTES: usize = 64 * 37;

thread_local! {
    static POOL: Rc<Pool> = Rc::default();
}

pub(super) struct Home {
    pub stack: Stack,
    /// The highest address. A stack grows down from here.
    pub base: usize,
    /// A poll fails when the stack pointer is below this.
    pub poll_limit: usize,
    /// How far that lies above the guard page.
    pub headroom: usize,
    /// The size that was asked for.
    wanted_bytes: usize,
    /// How much of it guest code may have used since its depths were last given back.
    reach: Cell<usize>,
    pub occupant: Cell<*const Fiber>,
    pub models: Models,
}

impl Home {
    fn reserve(wanted_bytes: usize, number: usize) -> io::Result<Rc<Home>> {
        let stagger = number % 32 * STAGGER_BYTES;
        let mut bytes = affordable_stack_bytes(wanted_bytes + HEADROOM_BYTES);
        let stack = loop {
            match Stack::reserve(bytes + stagger) {
                Err(_) if bytes > HEADROOM_BYTES / 8 => {
                    bytes = (bytes / 2).next_multiple_of(page_bytes())
                }
                result => break result?,
            }
        };
        let base = stack.base();
        let headroom = match bytes < wanted_bytes + HEADROOM_BYTES {
            true => HEADROOM_BYTES.min(bytes / 4),
            false => HEADROOM_BYTES,
        };
        HOME_COUNT.fetch_add(1, Ordering::Relaxed);
        Ok(Rc::new(Home {
            stack,
            base,
            poll_limit: base - bytes + headroom,
            headroom,
            wanted_bytes,
            reach: Cell::new(0),
            models: Models::default(),
            occupant: Cell::new(std::ptr::null()),
        }))
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        HOME_COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Pool {
    /// The stack that an engine has last left. Each stack for engines has a home to itself.
    latest_private: Cell<Option<Box<Fiber>>>,
    /// The other such stacks that no engine is running on. A fiber must not move.
    #[allow(clippy::vec_box)]
    private: RefCell<Vec<Box<Fiber>>>,
    shared: RefCell<Vec<Rc<Home>>>,
    /// Where in `shared` the search for a home starts.
    next_shared: Cell<usize>,
    /// How many coroutines have started in a home that another was using.
    crowded_starts: Cell<usize>,
    /// The index in `shared` of the [warm](WARM_REACH) home.
    warm: Cell<Option<usize>>,
    /// Whether a coroutine has gone deep there since the last one started.
    pub is_warm_in_demand: Cell<bool>,
    /// The sum of every home's reach.
    reach: Cell<usize>,
    /// Room for the frames of an evicted stack while the collector reads them.
    pub spare_words: Cell<Vec<usize>>,
    /// The stack that the thread is running on, whichever engine it belongs to. Null on the host's.
    pub running: Cell<*const Fiber>,
}

impl Pool {
    pub fn of_this_thread() -> Rc<Pool> {
        // An engine may be built by the destructor of another thread-local value.
        POOL.try_with(Rc::clone).unwrap_or_default()
    }

    /// See [`Fiber::movable`], for the stack that the thread is running on.
    #[inline]
    pub fn movable(&self) -> *const Fiber {
        // SAFETY: a fiber lasts for as long as it runs.
        unsafe { self.running.get().as_ref() }.map_or(std::ptr::null(), Fiber::movable)
    }

    /// An empty stack that nothing else uses until it is [given back](Pool::give_back).
    #[inline(always)]
    pub fn take_private(&self, bytes: usize) -> io::Result<Box<Fiber>> {
        match self.latest_private.take() {
            Some(latest) if latest.home().wanted_bytes == bytes => Ok(latest),
            unfit => self.find_private(bytes, unfit),
        }
    }

    #[cold]
    fn find_private(&self, bytes: usize, unfit: Option<Box<Fiber>>) -> io::Result<Box<Fiber>> {
        let mut idle = self.private.borrow_mut();
        idle.extend(unfit);
        if let Some(index) = idle.iter().rposition(|it| it.home().wanted_bytes == bytes) {
            return Ok(idle.remove(index));
        }
        // Engines with ever new sizes must not pile homes up.
        for fiber in idle.drain(..) {
            self.reach.update(|all| all - fiber.home().reach.get());
        }
        let fiber = Box::new(Fiber::new());
        fiber.settle_in(Home::reserve(bytes, 0)?);
        fiber.occupy();
        Ok(fiber)
    }

    #[inline(always)]
    pub fn give_back(&self, fiber: Box<Fiber>) {
        if let Some(earlier) = self.latest_private.replace(Some(fiber)) {
            self.keep_private(earlier);
        }
    }

    #[cold]
    fn keep_private(&self, fiber: Box<Fiber>) {
        self.private.borrow_mut().push(fiber);
    }

    /// The home for a coroutine that is about to start: one that nothing uses if there can be one,
    /// and else one whose occupant is cheap to move.
    pub fn choose_shared(&self, bytes: usize) -> io::Result<Rc<Home>> {
        let mut homes = self.shared.borrow_mut();
        let is_unused = |home: &Rc<Home>| Rc::strong_count(home) == 1;
        let fits = |home: &Rc<Home>| home.wanted_bytes == bytes;
        let cost = |&index: &usize| {
            // SAFETY: a fiber leaves its home before it is dropped.
            let occupant = unsafe { homes[index].occupant.get().as_ref() };
            occupant.map_or(0, Fiber::cost_of_eviction)
        };
        if let Some(warm) = self.warm.get().filter(|_| self.is_warm_in_demand.take())
            && fits(&homes[warm])
            && cost(&warm) == 0
        {
            return Ok(homes[warm].clone());
        }
        let from = |first: usize| (first..homes.len()).chain(0..first.min(homes.len()));
        let is_full = homes.len() >= SHARED_HOMES;
        // The search starts with the home that was chosen last, which is still in the cache.
        let searched = if is_full { CANDIDATES } else { homes.len() };
        let mut nearby = from(self.next_shared.get()).take(searched);
        if let Some(index) = nearby.find(|&it| is_unused(&homes[it]) && fits(&homes[it])) {
            self.next_shared.set(index);
            return Ok(homes[index].clone());
        }
        let others = from(self.next_shared.get() + 1).filter(|&it| fits(&homes[it]));
        let cheapest = others.take(CANDIDATES).min_by_key(cost);
        let is_rationed = || homes.len() >= RATIONED_SHARED_HOMES && self.is_rationed();
        let is_worth_another = || {
            cheapest.is_some_and(|index| cost(&index) >= DEEP_COST)
                && homes.len() < MOST_SHARED_HOMES
                && HOME_COUNT.load(Ordering::Relaxed) < MANY_HOMES
        };
        if cheapest.is_none() || (!is_full || is_worth_another()) && !is_rationed() {
            match (Home::reserve(bytes, homes.len() + 1), cheapest) {
                (Ok(home), _) => {
                    let is_spare = |other: &mut Rc<Home>| is_unused(other) && !fits(other);
                    for spare in homes.extract_if(.., is_spare) {
                        self.reach.update(|all| all - spare.reach.get());
                        self.warm.set(None);
                    }
                    self.next_shared.set(homes.len());
                    homes.push(home.clone());
                    return Ok(home);
                }
                (Err(error), None) => return Err(error),
                (Err(_), Some(_)) => {}
            }
        }
        let index = cheapest.expect("a home is reserved if none fits");
        self.crowded_starts.update(|starts| starts + 1);
        let starts = self.crowded_starts.get();
        let goes_back = starts.is_multiple_of(CANDIDATES) && !starts.is_multiple_of(NEIGHBOURS);
        self.next_shared.set(match goes_back && is_full {
            true => (index + homes.len() - CANDIDATES) % homes.len(),
            false => index,
        });
        Ok(homes[index].clone())
    }

    fn is_rationed(&self) -> bool {
        address_space_limit().is_some()
    }

    /// Records that guest code may use this much of `home`.
    #[inline]
    pub fn note_reach(&self, home: &Home, bytes: usize) {
        let more = bytes.saturating_sub(home.reach.get());
        home.reach.update(|reach| reach + more);
        self.reach.update(|all| all + more);
    }

    /// Whether the homes together hold more memory than is worth keeping, and `home` should give
    /// some back.
    #[inline]
    pub fn is_over_budget(&self, home: &Home) -> bool {
        let is_over_without = |index: usize| {
            let warm = &self.shared.borrow()[index];
            !std::ptr::eq(&**warm, home) && self.reach.get() - warm.reach.get() > IDLE_BYTES
        };
        self.reach.get() > IDLE_BYTES && self.warm.get().is_none_or(is_over_without)
    }

    /// Makes a shared home the warm one, if it has not been used too deeply. Returns whether it did.
    #[cold]
    pub fn keep_warm(&self, home: &Home) -> bool {
        let is_home = |other: &Rc<Home>| std::ptr::eq(&**other, home);
        let index = self.shared.borrow().iter().position(is_home);
        let index = index.filter(|_| WARM_REACH.contains(&home.reach.get()));
        if index != self.warm.get() {
            self.cool_down();
        }
        self.warm.set(index);
        self.is_warm_in_demand.set(true);
        index.is_some()
    }

    /// Gives back the depths of the warm home, unless a stack is running or waiting there.
    pub fn cool_down(&self) {
        let Some(index) = self.warm.take() else {
            return;
        };
        let home = &self.shared.borrow()[index];
        // SAFETY: a fiber leaves its home before it is dropped. One without a caller is suspended,
        // and has no frames below its stack pointer.
        unsafe {
            match home.occupant.get().as_ref() {
                Some(occupant) if !occupant.caller.get().is_null() => false,
                Some(occupant) => self.release_below(home, occupant.stack_pointer.get()),
                None => self.release_below(home, home.base),
            };
        }
    }

    /// Gives back the memory of `home` that lies well below `stack_pointer`, if that is most of it.
    /// Returns whether it did.
    ///
    /// # Safety
    /// Nothing below `stack_pointer` is in use, but for the frames of this call.
    pub unsafe fn release_below(&self, home: &Home, stack_pointer: usize) -> bool {
        let kept = home.base - stack_pointer + RESIDENT_MARGIN;
        if home.reach.get() <= 2 * kept {
            return false;
        }
        // SAFETY: the caller's promise, and the margin is more than this call needs.
        unsafe { home.stack.release_below(home.base - kept) };
        self.reach
            .update(|all| all - home.reach.replace(kept) + kept);
        true
    }
}
