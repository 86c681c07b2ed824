//! What the first tier asks a back end to emit.

use super::allocator::Allocator;
use super::fragments::{Fragment, Fragments, Layout, Mark};
use super::operands::{Address, Computed, Condition, Input, Register, Registers, Relation};
use crate::backend::ARGUMENT_WORDS;
use crate::error::Error;
use crate::heap::Bump;
use crate::location::Place;
use perigord::lifted::{Binary, Unary, Width};

/// The registers that the first tier may use, and their roles. A guest call preserves none of them.
#[derive(Clone, Copy, Debug)]
pub struct Convention {
    /// The general registers that hold values.
    pub general: Registers,
    /// The float registers that hold values. They can hold any 64 bits.
    pub floats: Registers,
    /// Those of `general` that a native function preserves.
    pub preserved: Registers,
    /// The unit, the count and the words of a guest call. All are among `general`.
    pub arguments: [Register; 2 + ARGUMENT_WORDS],
    /// The tag and the payload that a call gives. They are among `general`, and neither is the last
    /// of the `arguments`.
    pub results: [Register; 2],
    /// One of `preserved`, in which a loop's code keeps the address of its guest frame.
    pub parent_frame: Register,
    /// A general register outside `general`, which takes a word on its way to a store or a float
    /// register. Any operation may change it, except a move into another general register.
    pub scratch: Register,
    /// One more register outside both sets, which breaks a cycle of moves. No move changes it but
    /// one into it. It is never the target of `load_address` or `set_if`.
    pub spare: Register,
    /// Where a frame that [`Backend::enter`](crate::Backend::enter) has called finds the count that
    /// it was given, from its base.
    pub entry_count: i32,
}

/// What a function does before its first fragment. It changes no register of the `arguments`.
///
/// A call that fails a check goes to the interpreter entry instead, with no frame made.
#[derive(Clone, Copy, Debug)]
pub struct Prologue {
    /// How far the stack pointer is below the frame base. A multiple of 16.
    pub frame_size: u32,
    /// The count that callers must pass, if any.
    pub arity: Option<u32>,
    /// For code that generated code calls: the offsets in the unit of a `u32` that counts the calls,
    /// and of the limit that it must be below. Such code also checks a
    /// [large frame](crate::LARGE_FRAME).
    pub counter: Option<[i32; 2]>,
}

/// The code of one function, as it is being emitted.
///
/// The *moves*, from [`copy`](Assembler::copy) to [`copy_if`](Assembler::copy_if), keep the
/// [pending comparison](Condition), and so do jumps and branches. Anything else may lose it. No
/// instruction may depend on its own position, since fragments move when they are laid out.
pub trait Assembler: Sized {
    /// What a branch can ask.
    type Condition: Condition;

    /// The registers.
    const CONVENTION: Convention;

    /// Code that starts with [`Fragment::FIRST`], and is likely to have so many bytes.
    fn new(expected_bytes: usize) -> Result<Self, Error>;

    /// Lays the fragments out after a prologue. The code is position independent.
    fn finish(self, prologue: &Prologue) -> (Vec<u8>, Layout<Self::Condition>);

    /// Where a frame that has trapped has `register`.
    fn place_of(register: Register) -> Place;

    // Moves.

    /// Copies the bits of a register to one of either class.
    fn copy(&mut self, to: Register, from: Register);

    /// Sets a register of either class.
    fn constant(&mut self, to: Register, bits: u64);

    /// Reads memory into a general register, or a whole word into one of either class.
    fn load(&mut self, to: Register, width: Width, address: Address);

    /// Puts an address in a general register.
    fn load_address(&mut self, to: Register, address: Address);

    /// Writes memory. A whole word may come from a register of either class.
    fn store(&mut self, width: Width, address: Address, value: Input);

    /// Writes so many words of zeros, without a loop.
    fn zero_words(&mut self, address: Address, words: u32);

    /// Sets a general register to 1 if `condition` holds, and otherwise to 0.
    fn set_if(&mut self, to: Register, condition: Self::Condition);

    /// Copies one general register to another if `condition` holds.
    fn copy_if(&mut self, condition: Self::Condition, to: Register, from: Register);

    // Operations on values. Their results are as `Unary::evaluate` and `Binary::evaluate` say.

    /// Any operation but `FloatToBits` and `BitsToFloat`, which take no code.
    fn unary<A: Allocator<Self>>(allocator: &mut A, op: Unary, operand: A::Value) -> Register;

    /// Any operation that is no [`Relation`].
    fn binary<A: Allocator<Self>>(
        allocator: &mut A,
        op: Binary,
        left: A::Value,
        right: A::Value,
    ) -> Computed<Self::Condition>;

    /// Compares two integers. Gives the condition under which `relation` holds.
    fn compare<A: Allocator<Self>>(
        allocator: &mut A,
        relation: Relation,
        left: A::Value,
        right: A::Value,
    ) -> Self::Condition;

    /// One of two words, in a general register. It keeps the pending comparison.
    fn select<A: Allocator<Self>>(
        allocator: &mut A,
        condition: Self::Condition,
        if_true: A::Value,
        if_false: A::Value,
    ) -> Register;

    /// `base + index * stride`, in a general register.
    fn index<A: Allocator<Self>>(
        allocator: &mut A,
        base: A::Value,
        index: A::Value,
        stride: u32,
    ) -> Register;

    // Counters, frames and the heap.

    /// Adds one to a `u32`.
    fn count_up(&mut self, address: Address);

    /// Takes one from an `i64`. Gives the condition under which the rest has a signed `relation` to
    /// zero.
    fn count_down(&mut self, address: Address, relation: Relation) -> Self::Condition;

    /// Zeroes so many pairs of words, at least one, in a loop that may change `counter`. It goes on
    /// in another fragment.
    fn zero_pairs_in_loop(&mut self, address: Address, pairs: u32, counter: Register);

    /// Sets every bit of `to` if `truth`, which holds 0 or 1, holds 1. It may change `truth`.
    fn set_all_bits_if(&mut self, to: Register, truth: Register);

    /// The write barrier: marks the [card](crate::heap::CARDS) of an address.
    fn mark_card(&mut self, address: Address);

    /// A zeroed cell, from `bump` if that has room and else from
    /// [`Handlers::allocate`](crate::Handlers::allocate). It keeps all other registers that hold
    /// values, and may go on in another fragment.
    fn allocate(&mut self, to: Register, header: u64, bytes: Input, bump: Option<Bump>);

    // Calls and stops.

    /// Calls a C function with `words` as both of its arguments. One that walks the stack needs the
    /// context's `exit_sp` set, and so does a profiler.
    fn call_native(&mut self, function: u64, words: Address, sets_exit_sp: bool);

    /// Calls the address that lies so many bytes into the unit, which is the first argument.
    fn call_guest(&mut self, entry: i32);

    /// Follows a call at once, and leaves room to [patch](crate::CodeCache::patch) it. Gives the
    /// call's return address.
    fn patch_point(&mut self) -> Mark;

    /// Gives the condition under which the stack pointer is below the context's limit.
    fn compare_stack_limit(&mut self) -> Self::Condition;

    /// Enters [`Handlers::trap`](crate::Handlers::trap). Gives the return address.
    fn trap(&mut self) -> Mark;

    /// Returns the words that are in the result registers, and ends the fragment.
    fn leave(&mut self);

    /// Ends a fragment that never runs.
    fn unreachable(&mut self);

    // Fragments. A back end supplies the first three methods.

    /// How many bytes it has emitted, in all fragments.
    fn offset(&self) -> u32;

    /// Its fragments.
    fn fragments(&self) -> &Fragments<Self::Condition>;

    /// The same, to change.
    fn fragments_mut(&mut self) -> &mut Fragments<Self::Condition>;

    /// A fragment that nothing leads to yet.
    fn fragment(&mut self) -> Fragment {
        self.fragments_mut().add()
    }

    /// The fragment that instructions go to.
    fn current(&self) -> Fragment {
        self.fragments().current()
    }

    /// The place of the next instruction.
    fn mark(&self) -> Mark {
        self.fragments().mark(self.offset())
    }

    /// Sends instructions to what follows `fragment`, which has not been ended.
    #[inline]
    fn resume(&mut self, fragment: Fragment) {
        let offset = self.offset();
        self.fragments_mut().resume(fragment, offset);
    }

    /// Like [`Assembler::resume`], for code that goes out of line.
    fn resume_rarely(&mut self, fragment: Fragment) {
        let offset = self.offset();
        self.fragments_mut().resume_rarely(fragment, offset);
    }

    /// Ends the current fragment.
    fn jump(&mut self, target: Fragment) {
        self.fragments_mut().end_with_jump(target);
    }

    /// Ends the current fragment. Gives new ones for when `condition` fails, and for when it holds.
    fn branch(&mut self, condition: Self::Condition) -> [Fragment; 2] {
        self.fragments_mut().end_with_branch(condition)
    }

    /// Ends the current fragment, whose last instruction never goes on. Whatever leads only to such
    /// fragments goes out of line.
    fn exit(&mut self) {
        self.fragments_mut().end_with_exit();
    }
}
