//! Arguments that the program does not write, such as the closure and a method's receiver.

use perigord::{GuestValue, Lift, Unwind, lift, with_values};

/// Lends `body` the values of `prefix` followed by `arguments`. This is for a call whose callee is
/// known only after its arguments have been evaluated. Optimised code makes no copy.
#[lift]
#[inline(always)]
pub fn with_prefix<V: GuestValue, R: Lift>(
    prefix: &[V],
    arguments: &[V],
    body: impl FnOnce(&[V]) -> Result<R, Unwind>,
) -> Result<R, Unwind> {
    let value = |index: usize| match index < prefix.len() {
        true => Ok(prefix[index]),
        false => Ok(arguments[index - prefix.len()]),
    };
    with_values(prefix.len() + arguments.len(), value, |all| body(all))
}
