//! The error for a call of something that is neither marked nor in the library.
//!
//! Such a callee lacks the companions that lifted code calls, and rustc would name those, once for
//! each half. So `#[lift]` offers stand-ins of lower priority, which fail through the traits here.
//! Both halves then fail in the same words at the same token, and rustc prints that once.
#![allow(missing_docs)]

use crate::stack::Held;
use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

/// A type at which rustc's search for a method ends, so that a stand-in for it hides nothing.
///
/// Pointers must not have this. It cannot be given to all other types. Where it is missing, each half
/// reports that in the words below, and it is Cargo that drops the repetition.
/// `Reason` lets two derives implement it for one type.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot call this method",
    label = "not `#[lift]`, not `#[boundary]`, and not in the library",
    note = "mark the method, or move this call into a `#[boundary]` function"
)]
pub trait Receiver<Reason> {}

/// The `Reason` of `derive(Lift)`.
pub struct Lifted;

/// The `Reason` of `derive(Trace)`.
pub struct Traced;

macro_rules! receivers {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Receiver<Lifted> for $type {}
    )*};
}

receivers!([] u8, [] u16, [] u32, [] u64, [] usize, [] i8, [] i16, [] i32, [] i64, [] isize);
receivers!([] f64, [] bool, [] char, [] str, [T] [T], [T] Option<T>, [T, E] Result<T, E>);
receivers!([T: ?Sized] *const T, [T: ?Sized] *mut T, [T] Cell<T>, [T] RefCell<T>, [] Ordering);
receivers!([K, V, S] HashMap<K, V, S>, [T, S] HashSet<T, S>, [K, V] BTreeMap<K, V>, [T] VecDeque<T>);

/// The last parameter of a method's stand-in, where a companion has a [`Held`].
pub struct Unmarked;

#[diagnostic::on_unimplemented(
    message = "lifted code cannot call this method",
    label = "not `#[lift]`, not `#[boundary]`, and not in the library",
    note = "mark the method, or move this call into a `#[boundary]` function"
)]
pub trait MarkedMethod {
    fn pass(held: Held) -> Self;
}

#[diagnostic::do_not_recommend]
impl MarkedMethod for Held {
    #[inline(always)]
    fn pass(held: Held) -> Held {
        held
    }
}

/// Nothing implements this.
#[diagnostic::on_unimplemented(
    message = "lifted code cannot call this function",
    label = "not `#[lift]`, not `#[boundary]`, and not in the library",
    note = "mark the function, or move this call into a `#[boundary]` function"
)]
pub trait MarkedFunction {}

/// A call of a free function imports that as `Callee`, and all of this module. The type here is then
/// hidden by the one that holds the function's companions, if there is one.
pub mod free {
    pub use super::{HasProbe as _, Unmarked as Callee};
}

pub trait HasProbe {
    fn in_lifted_code() {}
}

impl<T: MarkedFunction> HasProbe for T {}
