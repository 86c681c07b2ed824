//! Anchors: how the collector finds the references of Rust code that is waiting on a stack.
//!
//! Lifted code passes its [`Held`] list from call to call, and an anchor records that list where
//! the calls go on in other code. Plain Rust keeps no list. Its frames form a *region* between an
//! anchor that opens it and one that closes it, and every word there counts as a reference. The
//! stack is zeroed before a region grows over it, so it holds only what that code put there.
//!
//! Invariant: the running stack's anchors are on a list, newest first, which switches with the
//! stack. A region is closed before guest code runs, the heap is collected or the stack is left.
#![allow(unsafe_code)]

use super::{Held, StackTracer};
use crate::compilation::declared::Declaration;
use perigord_platform::processor::call_beyond_line;
use std::cell::Cell;

/// How much stack is zeroed for a region. Frames beyond this may show the collector stale words,
/// which is safe but can keep a dead value alive. Each 32 bytes cost a cycle for every call of a
/// boundary, and this covers the deepest of Lua's builtins that call back.
const CLEARED_BYTES: usize = if cfg!(debug_assertions) { 8192 } else { 1024 };

/// How much is zeroed again when guest code returns to a region, whose next call may go deeper.
const RECLEARED_BYTES: usize = CLEARED_BYTES / 4;

thread_local! {
    static NEWEST: Cell<Anchors> = const { Cell::new(Anchors::NONE) };
}

/// A list of anchors. The lowest bit is set if guest code may not simply be called from here:
/// a region is open, or a boundary has declared that it calls none.
#[derive(Clone, Copy)]
pub(super) struct Anchors(usize);

struct Anchor {
    older: Anchors,
    held: Held,
    role: Role,
}

#[repr(usize)]
enum Role {
    Holds,
    /// A region lies below this address.
    Opens(Cell<usize>),
    /// The open region ends at this address.
    Closes(Cell<usize>),
    Declares(&'static Declaration),
}

impl Anchors {
    pub const NONE: Anchors = Anchors(0);

    /// The anchors of the running stack.
    #[inline(always)]
    pub fn current() -> Anchors {
        NEWEST.get()
    }

    /// Makes these the anchors of the running stack.
    #[inline(always)]
    pub fn install(self) {
        // `LocalKey::set` goes through a function that is not always inlined.
        NEWEST.with(|newest| newest.set(self));
    }

    #[inline(always)]
    fn is_in_plain_rust(self) -> bool {
        self.0 & 1 != 0
    }

    fn newest(self) -> *const Anchor {
        (self.0 & !1) as *const Anchor
    }

    /// # Safety
    /// These are the anchors of the tracer's stack, on which no region is open.
    pub unsafe fn trace(mut self, tracer: &mut StackTracer) {
        let mut region_end = 0;
        // SAFETY: the caller's promise. Each anchor lies in the frame of a function that waits.
        unsafe {
            while let Some(anchor) = tracer.view().translate(self.newest()).as_ref() {
                anchor.held.trace(tracer);
                match &anchor.role {
                    Role::Closes(line) => region_end = line.get(),
                    Role::Opens(line) => tracer.scan(region_end..line.get()),
                    Role::Holds | Role::Declares(_) => {}
                }
                self = anchor.older;
            }
        }
    }
}

#[inline(always)]
fn with_anchor<R>(
    held: Held,
    role: Role,
    is_in_plain_rust: bool,
    body: impl FnOnce(&Role) -> R,
) -> R {
    struct Restore<'a>(&'a Anchor);
    impl Drop for Restore<'_> {
        #[inline(always)]
        fn drop(&mut self) {
            self.0.older.install();
        }
    }
    let older = Anchors::current();
    let anchor = Anchor { older, held, role };
    Anchors(&raw const anchor as usize | usize::from(is_in_plain_rust)).install();
    let _restore = Restore(&anchor);
    body(&anchor.role)
}

/// Keeps `held` alive while `body` runs, which goes on in the same way as its caller.
#[inline(always)]
pub fn anchored<R>(held: Held, body: impl FnOnce() -> R) -> R {
    with_anchor(held, Role::Holds, is_in_plain_rust(), |_| body())
}

/// Whether [`leave_plain_rust`] has to come before a guest call.
#[inline(always)]
pub(crate) fn is_in_plain_rust() -> bool {
    Anchors::current().is_in_plain_rust()
}

/// Closes the open region while `body` runs.
///
/// # Panics
/// Inside a boundary that has declared that it neither runs guest code nor collects.
#[inline(always)]
pub(crate) fn leave_plain_rust<R>(body: impl FnOnce() -> R) -> R {
    crate::compilation::declared::note_guest_code();
    with_anchor(Held::NOTHING, Role::Closes(Cell::new(0)), false, |role| {
        let Role::Closes(line) = role else {
            unreachable!()
        };
        // SAFETY: any call may take as much stack as is zeroed.
        unsafe { call_beyond_line::<0, RECLEARED_BYTES, R>(line, body) }
    })
}

/// Runs the allocator, whose frames hold the addresses of cells that it has yet to hand out. If later
/// frames of the open region showed those, they would keep alive a value that they never had.
#[inline(always)]
pub(crate) fn leaving_no_trace<R>(body: impl FnOnce() -> R) -> R {
    match is_in_plain_rust() {
        // SAFETY: any call may take as much stack as is zeroed.
        true => unsafe { call_beyond_line::<0, CLEARED_BYTES, R>(&Cell::new(0), body) },
        false => body(),
    }
}

/// Runs `body` with no region open. The collector sees `held`, and nothing of `body`'s frames.
#[inline(always)]
pub fn without_region<R>(held: Held, body: impl FnOnce() -> R) -> R {
    outside_regions(|| with_anchor(held, Role::Holds, false, |_| body()))
}

/// [`without_region`] where there is nothing to hold.
#[inline(always)]
pub(super) fn outside_regions<R>(body: impl FnOnce() -> R) -> R {
    #[cold]
    #[inline(never)]
    fn close_first<R>(body: impl FnOnce() -> R) -> R {
        leave_plain_rust(body)
    }
    match is_in_plain_rust() {
        true => close_first(body),
        false => body(),
    }
}

/// Runs `body` in a region of its own. The collector sees `held`, and all of `body`'s frames.
#[inline(always)]
pub fn in_region<R>(held: Held, body: impl FnOnce() -> R) -> R {
    #[cold]
    #[inline(never)]
    fn within_plain_rust<R>(held: Held, body: impl FnOnce() -> R) -> R {
        anchored(held, body)
    }
    if is_in_plain_rust() {
        return within_plain_rust(held, body);
    }
    with_anchor(held, Role::Opens(Cell::new(0)), true, |role| {
        let Role::Opens(line) = role else {
            unreachable!()
        };
        // SAFETY: any call may take as much stack as is zeroed.
        unsafe { call_beyond_line::<CLEARED_BYTES, 0, R>(line, body) }
    })
}

/// Runs `body` so that the collector does not look at its Rust frames, and they keep nothing alive.
/// It is for code that passes values on to the guest, and must not hold them while that runs.
///
/// # Safety
/// After a guest call, a poll or a switch of coroutines, `body` uses no [`Gc`](crate::Gc) from
/// before it, and no borrow of one, unless something else has kept that alive.
#[inline(always)]
pub unsafe fn unscanned<R>(body: impl FnOnce() -> R) -> R {
    without_region(Held::NOTHING, body)
}

/// Undoes [`unscanned`] while `body` runs: its locals keep their values alive again. What it
/// captures does not count as a local.
#[inline(always)]
pub fn scanned<R>(body: impl FnOnce() -> R) -> R {
    in_region(Held::NOTHING, body)
}

/// Runs the body of a boundary that has declared fewer effects than all.
pub(crate) fn declaring<R>(declaration: &'static Declaration, body: impl FnOnce() -> R) -> R {
    with_anchor(Held::NOTHING, Role::Declares(declaration), true, |_| body())
}

/// What the innermost boundary has declared, if that is being checked.
pub(crate) fn declaration() -> Option<&'static Declaration> {
    let mut anchors = Anchors::current();
    while anchors.is_in_plain_rust() {
        // SAFETY: the anchors of the running stack are in place.
        let anchor = unsafe { &*anchors.newest() };
        if let Role::Declares(declaration) = anchor.role {
            return Some(declaration);
        }
        anchors = anchor.older;
    }
    None
}
