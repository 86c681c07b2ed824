//! Running a builtin without a frame, on the chance that it needs none.
//!
//! Most calls of a function such as `string.find` throw nothing, call nothing and end soon. Such a call
//! can do without a frame, and without the bookkeeping that lets the collector run. An *attempt* runs
//! the builtin so, and is given up if the builtin turns out to need more. It is then called as usual.
//!
//! Invariant: during an attempt nothing throws, polls, collects, walks the stack or runs guest code.
//! Each way to do one of those checks [`is_attempting`], and returns an `Unwind` that stands for no
//! error. A debug build checks that no way was missed, since an attempt is a `#[boundary(writes)]`.

use super::lua;
use perigord::Unwind;

/// Whether an attempt is in progress.
#[inline(always)]
pub fn is_attempting() -> bool {
    lua().is_attempting.get()
}

/// What `run` gives, or `None` if it had to be given up. It must have no effect before it fails.
#[inline(always)]
pub fn attempt<T>(run: impl FnOnce() -> Result<T, Unwind>) -> Option<T> {
    struct End<'a>(&'a std::cell::Cell<bool>);
    impl Drop for End<'_> {
        #[inline(always)]
        fn drop(&mut self) {
            self.0.set(false);
        }
    }
    let lua = lua();
    lua.is_attempting.set(true);
    let _end = End(&lua.is_attempting);
    run().ok()
}

/// The poll of a builtin that has done much work. It gives up an attempt.
#[inline]
pub fn poll() -> Result<(), Unwind> {
    match is_attempting() {
        true => Err(Unwind),
        false => perigord::poll(),
    }
}
