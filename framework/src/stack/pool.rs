//! Where stacks come from.
//!
//! An engine's stack has a mapping of its own with a guard page. Coroutine stacks are cut from slabs,
//! because a process may have only about 65,000 mappings. Each slab has a guard page, and so has each
//! of its stacks if the kernel can guard a page within a mapping.
//!
//! Invariant: a [`Stack`] belongs to one user at a time, and its pool outlives it.
#![allow(unsafe_code)]

use crate::os::{PAGE_BYTES, Region};
use corosensei::stack::StackPointer;
use std::io;

/// Room for over 100,000 interpreted guest calls. Unoptimised Rust frames are several times larger.
pub const DEFAULT_STACK_BYTES: usize = if cfg!(debug_assertions) {
    768 << 20
} else {
    256 << 20
};

/// What lies below a stack's limit: room for natives, error handlers, the compiler and deoptimisation.
pub const HEADROOM_BYTES: usize = 16 << 20;

/// Added to each stack, so that its guard page shares a page table with the top of its neighbour.
const STAGGER_BYTES: usize = 64 * 1024;

const LARGEST_SLAB: usize = 256;

/// How many idle coroutine stacks keep their top pages: more than a nursery's worth.
const WARM_STACKS: usize = 512;

/// How much of a coroutine's stack may be used before a poll takes notice.
const FIRST_REACH: usize = 16 * 1024;

/// The same for an engine's stack.
const FIRST_ENGINE_REACH: usize = 4 << 20;

/// A stack that has reached further than this is released as soon as it is idle.
const LARGEST_IDLE_REACH: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub(super) struct Stack {
    /// The highest address. The stack grows down from here.
    pub base: usize,
    pub bytes: usize,
    /// How much of it guest code may have used. Polls double this as they come to it.
    pub reach: usize,
}

impl Stack {
    /// A poll fails when the stack pointer is below this.
    pub fn poll_limit(self) -> usize {
        self.base - self.bytes + HEADROOM_BYTES
    }

    /// A poll takes its slow path when the stack pointer is below this.
    pub fn reached_limit(self) -> usize {
        self.poll_limit().max(self.base - self.reach)
    }
}

// SAFETY: the range is writable and aligned. Where it has no guard page, polls still keep guest code
// above `poll_limit`, and the headroom below that is larger than a main thread's whole stack.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.base).expect("no stack lies at address zero")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.base - self.bytes).expect("no stack lies at address zero")
    }
}

pub(super) struct Pool {
    stack_bytes: usize,
    /// Sorted by address.
    regions: Vec<Region>,
    /// How many stacks the next slab holds.
    slab_stacks: usize,
    idle_guarded: Vec<Stack>,
    /// Idle stacks that hold memory. Those from `trimmed` on may have reached further than at first.
    warm: Vec<Stack>,
    trimmed: usize,
    cold: Vec<Stack>,
}

impl Pool {
    pub fn new(usable_bytes: usize) -> Pool {
        Pool {
            stack_bytes: usable_bytes.next_multiple_of(PAGE_BYTES) + HEADROOM_BYTES + STAGGER_BYTES,
            regions: Vec::new(),
            slab_stacks: 4,
            idle_guarded: Vec::new(),
            warm: Vec::new(),
            trimmed: 0,
            cold: Vec::new(),
        }
    }

    /// A stack for the engine. It is smaller than was asked for if address space is rationed.
    pub fn take_guarded(&mut self) -> io::Result<Stack> {
        if let Some(stack) = self.idle_guarded.pop() {
            return Ok(stack);
        }
        let (region, bytes) = self.reserve(1)?;
        region.guard_first_page()?;
        let base = self.add_region(region) + bytes;
        let reach = FIRST_ENGINE_REACH.min(bytes);
        Ok(Stack { base, bytes, reach })
    }

    pub fn give_back_guarded(&mut self, stack: Stack) {
        self.idle_guarded.push(stack);
    }

    /// A stack for a coroutine.
    pub fn take(&mut self) -> io::Result<Stack> {
        if let Some(stack) = self.warm.pop().or_else(|| self.cold.pop()) {
            self.trimmed = self.trimmed.min(self.warm.len());
            return Ok(stack);
        }
        let count = self.slab_stacks;
        let (region, bytes) = self.reserve(count)?;
        region.guard_first_page()?;
        (1..count).for_each(|index| region.advise_guard_page(region.start() + index * bytes));
        let start = self.add_region(region);
        let stack = |index| Stack {
            base: start + index * bytes,
            bytes,
            reach: FIRST_REACH,
        };
        self.cold.extend((1..count).map(stack));
        self.slab_stacks = (count * 2).min(LARGEST_SLAB);
        Ok(stack(count))
    }

    pub fn give_back(&mut self, stack: Stack) {
        if self.warm.len() < WARM_STACKS && stack.reach <= LARGEST_IDLE_REACH {
            self.warm.push(stack);
        } else {
            // SAFETY: the stack is idle.
            unsafe { self.release_below(stack, stack.base) };
            let reach = FIRST_REACH;
            self.cold.push(Stack { reach, ..stack });
        }
    }

    /// Returns the depths of idle stacks to the system.
    pub fn trim(&mut self) {
        for index in self.trimmed..self.warm.len() {
            let stack = self.warm[index];
            if stack.reach > FIRST_REACH {
                // SAFETY: the stack is idle.
                unsafe { self.release_below(stack, stack.base - FIRST_REACH) };
                self.warm[index].reach = FIRST_REACH;
            }
        }
        self.trimmed = self.warm.len();
    }

    /// # Safety
    /// Nothing in `stack` below `address` is in use.
    pub unsafe fn release_below(&self, stack: Stack, address: usize) {
        let range = stack.base - stack.bytes + PAGE_BYTES..address / PAGE_BYTES * PAGE_BYTES;
        let after = self.regions.partition_point(|it| it.start() <= range.start);
        if !range.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.regions[after - 1].release(range) };
        }
    }

    fn reserve(&mut self, count: usize) -> io::Result<(Region, usize)> {
        loop {
            match Region::reserve(count * self.stack_bytes) {
                Err(_) if self.stack_bytes > 4 * HEADROOM_BYTES => {
                    self.stack_bytes = (self.stack_bytes / 2).next_multiple_of(PAGE_BYTES);
                }
                result => return Ok((result?, self.stack_bytes)),
            }
        }
    }

    fn add_region(&mut self, region: Region) -> usize {
        let start = region.start();
        let index = self.regions.partition_point(|it| it.start() < start);
        self.regions.insert(index, region);
        start
    }
}
