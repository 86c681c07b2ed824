//! What lifted code can ask of the compiler. The bodies here are what the interpreter runs.

use crate::guest::value::{GuestValue, Unwind};
use crate::heap::Array;
use crate::lifted::library::instructions::{initialize, reserve, store};
use crate::lifted::{Lift, raw};
use crate::stack::held::{OWNED, SLICES, VARIABLE, again, keep};
use perigord_macros::{boundary, lift};
use std::mem::MaybeUninit;

/// Compiled code of either tier leaves for the interpreter here, so what follows is not compiled. The
/// interpreter does nothing. Call it before changing a [`State`](crate::State), or on any path not seen yet.
#[lift(intrinsic = Deoptimize)]
#[inline(always)]
pub fn deoptimize() {
    std::hint::cold_path();
}

/// True in optimised code. False in the interpreter and the first tier, which both profile, and after
/// [`deoptimize`].
#[lift(intrinsic = InCompiledCode)]
#[inline(always)]
pub fn in_compiled_code() -> bool {
    false
}

/// Whether `value` is a constant in compiled code of either tier. False in the interpreter, so both
/// answers must lead to the same result.
#[lift(intrinsic = IsConstant)]
#[inline(always)]
pub fn is_constant<T: Lift>(value: T) -> bool {
    let _ = value;
    false
}

/// Makes the compilation fail, and say where, unless `value` is a constant in optimised code. The
/// other tiers do nothing, and so go on running the function.
#[lift]
#[inline(always)]
pub fn assert_constant<T: Lift + Copy>(value: T) {
    if in_compiled_code() && !is_constant(value) {
        failed_assert_constant();
    }
}

/// Makes the compilation fail, and say where, if optimised code could get here. Put it in a slow path
/// that should lie behind a [`deoptimize`]. The other tiers do nothing.
#[lift]
#[inline(always)]
pub fn never_compiled() {
    if in_compiled_code() {
        failed_never_compiled();
    }
}

/// The compiler looks for calls of this and the next by name.
#[boundary(allocates)]
fn failed_assert_constant() {}

#[boundary(allocates)]
fn failed_never_compiled() {}

/// The longest array that [`with_values`] keeps on the stack.
const VALUES_ON_STACK: usize = 16;

/// The longest array for which compiled code unrolls [`with_values`]. Beyond it, the nodes that make
/// the values are called natively, which is slower than interpreting them. Few languages allow more.
const VALUES_UNROLLED: usize = 256;

/// Makes `length` values in order with `element`, and lends them to `body`. Stops at the first `Err`.
///
/// With a constant `length` the loop unrolls, and the array exists only if it escapes. `element` may
/// run guest code.
#[lift(model = values_in_twin)]
#[allow(unsafe_code)]
#[inline(always)]
pub fn with_values<V: GuestValue, R: Lift>(
    length: usize,
    mut element: impl FnMut(usize) -> Result<V, Unwind>,
    body: impl FnOnce(&[V]) -> Result<R, Unwind>,
) -> Result<R, Unwind> {
    let mut on_stack = [MaybeUninit::<V>::uninit(); VALUES_ON_STACK];
    let values = match length <= VALUES_ON_STACK {
        true => on_stack.as_mut_ptr().cast::<V>(),
        false => values_on_heap(length),
    };
    // SAFETY: there is room for `length` values, and nothing else refers to them yet. Each slice
    // covers only values that have been written.
    unsafe {
        let so_far = std::cell::Cell::new(std::slice::from_raw_parts(values, 0));
        let on_heap = (length > VALUES_ON_STACK).then_some(values);
        let made = (
            keep::<{ SLICES | VARIABLE }, _>(&so_far),
            keep::<OWNED, _>(&on_heap),
        );
        let record = held.and((made, (again(&element_captures), again(&body_captures))));
        for index in 0..length {
            so_far.set(std::slice::from_raw_parts(values, index));
            let value = element(index, record.list())?;
            values.add(index).write(value);
            if length > VALUES_ON_STACK {
                crate::heap::write_barrier(values.wrapping_add(index) as usize);
            }
        }
        body(std::slice::from_raw_parts(values, length), held)
    }
}

/// What compiled code does for [`with_values`]. Only the twin of this is used.
#[lift]
#[allow(unsafe_code)]
fn values_in_twin<V: GuestValue, R: Lift>(
    length: usize,
    mut element: impl FnMut(usize) -> Result<V, Unwind>,
    body: impl FnOnce(&[V]) -> Result<R, Unwind>,
) -> Result<R, Unwind> {
    // SAFETY: there is room for `length` values, and each is written before `body` reads it.
    unsafe {
        let values: *const V;
        if is_constant(length) && length <= VALUES_UNROLLED {
            values = reserve(length * const { size_of::<V>() });
            #[explode]
            for index in 0..length {
                initialize(values.add(index), element(index)?);
            }
        } else {
            values = Array::<V>::zeroed((), length).as_ptr();
            for index in 0..length {
                store(values.add(index), element(index)?);
            }
        }
        body(raw::slice(values, length))
    }
}

#[cold]
#[inline(never)]
fn values_on_heap<V: GuestValue>(length: usize) -> *mut V {
    let values = Array::<crate::cell::Var<V>>::zeroed((), length);
    values.as_slice().as_ptr().cast_mut().cast()
}
