//! What functions and blocks do to their frame on the way in and out.

use super::access::{HasCaptures, Variable};
use perigord::{Frame, GuestValue, Language, lift};
use std::ops::Range;

/// Declares each parameter, with the arguments that follow the closure. A parameter without an argument
/// gets the value type's first variant.
#[lift]
#[inline(always)]
pub fn declare_parameters<L: Language<Value: HasCaptures>>(
    frame: &Frame<L>,
    parameters: &[Variable<L::Value>],
) {
    #[explode]
    for (index, parameter) in parameters.iter().enumerate() {
        parameter.declare(frame, frame.take_argument(index + 1));
    }
}

/// Clears the slots that [`Scopes::leave_block`](super::Scopes::leave_block) gave, so that they keep
/// nothing alive. An object that a loop's body leaves in a slot would also have to be allocated.
#[lift]
#[inline(always)]
pub fn clear_slots<L: Language>(frame: &Frame<L>, slots: &Range<u32>) {
    #[explode]
    for slot in slots.start..slots.end {
        frame.set(slot, <L::Value as GuestValue>::ZERO);
    }
}
