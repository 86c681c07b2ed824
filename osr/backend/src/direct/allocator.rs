//! The first tier's register bookkeeping, as the back end sees it during one operation.

use super::operands::{Address, Register, Registers, Source};
use crate::kind::Class;

/// Finds registers for the operands and the result of one operation.
///
/// A register that it has given out stays as it is until the operation ends. Its methods may emit
/// moves with the assembler `A`, which keep the pending comparison.
pub trait Allocator<A> {
    /// An operand, which may be a constant, in a register of either class, or on the stack.
    type Value: Copy;

    /// The assembler.
    fn code(&mut self) -> &mut A;

    /// The bits of `value`, if it is a constant.
    fn constant(&self, value: Self::Value) -> Option<u64>;

    /// A register of `class` that holds `value`, and must not be changed.
    fn hold(&mut self, value: Self::Value, class: Class) -> Register;

    /// Like [`Allocator::hold`], but leaves a constant or a word in memory as it is.
    fn source(&mut self, value: Self::Value, class: Class) -> Source;

    /// `value` as an address.
    fn address(&mut self, value: Self::Value) -> Address;

    /// A register of `class` that the operation may change.
    fn take(&mut self, class: Class) -> Register;

    /// A general register that the operation may change, with a copy of `value`.
    fn take_copy(&mut self, value: Self::Value) -> Register;

    /// Takes just these general registers, before any other has been asked for. What they held
    /// moves elsewhere, so this gives the operands anew.
    fn take_fixed(&mut self, registers: Registers, operands: [Self::Value; 2]) -> [Self::Value; 2];

    /// Copies `value` into a register that has been taken.
    fn fill(&mut self, register: Register, value: Self::Value);
}
