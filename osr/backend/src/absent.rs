//! The back end of a platform that has none.
//!
//! Invariant: whatever would make code fails, so an assembler, installed code and a stopped frame
//! never exist. Their type has no values, which proves that their methods never run.
#![allow(unsafe_code)]

use crate::backend::{ARGUMENT_WORDS, Backend, Handlers, STUB_COUNT};
use crate::cache::{CacheError, CodeCache, InstalledCode};
use crate::compiled::{Annotations, Compiled};
use crate::direct::{
    Address, Allocator, Assembler, Computed, Condition, Convention, Fragments, Input, Layout, Mark,
    Prologue, Register, Relation,
};
use crate::error::Error;
use crate::frame::StoppedFrame;
use crate::heap::Bump;
use crate::location::{Location, Place};
use crate::options::Options;
use perigord::lifted::{Binary, Unary, Width};
use perigord_pe::graph::Graph;
use std::convert::Infallible;
use std::io;

/// A back end that generates nothing, and its empty code cache.
#[derive(Default)]
pub struct Absent;

/// Has no values. The field is private, so that rustc does not warn of unreachable code in the
/// runtime, which is the same on every platform.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Never(Infallible);

// SAFETY: it gives no code and no frames.
unsafe impl Backend for Absent {
    type Assembler = Never;
    type Cache = Absent;
    type Installed = Never;
    type Frame = Never;

    const EXISTS: bool = false;
    const PATCH_BYTES: u32 = 0;

    fn compile(_: &Graph, _: &Options) -> Result<Compiled, Error> {
        Err(Error::NoBackend)
    }

    fn disassemble(_: &[u8], _: &Annotations, _: bool) -> String {
        String::new()
    }

    fn stubs<H: Handlers<Never>>() -> [usize; STUB_COUNT] {
        [0; _]
    }

    fn interpreter_entry<H: Handlers<Never>>() -> usize {
        0
    }

    unsafe fn enter(
        _: usize,
        code: &Never,
        _: usize,
        _: usize,
        _: &[u64; ARGUMENT_WORDS],
    ) -> [u64; 2] {
        match code.0 {}
    }

    fn return_address_slot(_: usize) -> usize {
        0
    }

    unsafe fn frames<C>(
        _: usize,
        _: usize,
        _: impl FnMut(usize) -> Option<(u32, C)>,
    ) -> impl Iterator<Item = (Never, C)> {
        std::iter::empty()
    }
}

impl CodeCache for Absent {
    type Code = Never;

    fn install(&mut self, _: &[u8], _: impl FnOnce() -> String) -> Result<Never, CacheError> {
        Err(io::Error::from(io::ErrorKind::Unsupported).into())
    }

    fn patch(&mut self, code: &Never, _: impl IntoIterator<Item = u32>) -> Result<(), CacheError> {
        match code.0 {}
    }

    fn free(&mut self, code: Never) {
        match code.0 {}
    }
}

/// Defines methods of [`Never`] from their signatures.
macro_rules! never_called {
    ($($($word:ident)+ ($this:ty $(, $parameter:ty)*) $(-> $result:ty)?;)*) => {
        $($($word)+(self: $this $(, _: $parameter)*) $(-> $result)? {
            match self.0 {}
        })*
    };
}

impl InstalledCode for Never {
    never_called! {
        fn address(&Self) -> usize;
        fn bytes(&Self) -> usize;
    }
}

impl StoppedFrame for Never {
    never_called! {
        fn stack_pointer(&Self) -> usize;
        fn base(&Self) -> usize;
        fn return_address(&Self) -> usize;
        fn caller_stack_pointer(&Self) -> usize;
        unsafe fn read(&Self, Location) -> u64;
        unsafe fn entry_count(&Self) -> usize;
    }
}

impl Condition for Never {
    fn inverted(self) -> Never {
        self
    }
}

impl Assembler for Never {
    type Condition = Never;

    /// No code uses these registers.
    const CONVENTION: Convention = Convention {
        general: 1,
        floats: 2,
        preserved: 1,
        arguments: [0; _],
        results: [0; _],
        parent_frame: 0,
        scratch: 0,
        spare: 0,
        entry_count: 0,
    };

    fn new(_: usize) -> Result<Never, Error> {
        Err(Error::NoBackend)
    }

    fn place_of(_: Register) -> Place {
        Place::Zero
    }

    fn unary<A: Allocator<Self>>(allocator: &mut A, _: Unary, _: A::Value) -> Register {
        match allocator.code().0 {}
    }

    fn binary<A: Allocator<Self>>(
        allocator: &mut A,
        _: Binary,
        _: A::Value,
        _: A::Value,
    ) -> Computed<Never> {
        match allocator.code().0 {}
    }

    fn compare<A: Allocator<Self>>(
        allocator: &mut A,
        _: Relation,
        _: A::Value,
        _: A::Value,
    ) -> Never {
        *allocator.code()
    }

    fn select<A: Allocator<Self>>(
        allocator: &mut A,
        _: Never,
        _: A::Value,
        _: A::Value,
    ) -> Register {
        match allocator.code().0 {}
    }

    fn index<A: Allocator<Self>>(allocator: &mut A, _: A::Value, _: A::Value, _: u32) -> Register {
        match allocator.code().0 {}
    }

    never_called! {
        fn finish(Self, &Prologue) -> (Vec<u8>, Layout<Never>);
        fn copy(&mut Self, Register, Register);
        fn constant(&mut Self, Register, u64);
        fn load(&mut Self, Register, Width, Address);
        fn load_address(&mut Self, Register, Address);
        fn store(&mut Self, Width, Address, Input);
        fn zero_words(&mut Self, Address, u32);
        fn set_if(&mut Self, Register, Never);
        fn copy_if(&mut Self, Never, Register, Register);
        fn count_up(&mut Self, Address);
        fn count_down(&mut Self, Address, Relation) -> Never;
        fn zero_pairs_in_loop(&mut Self, Address, u32, Register);
        fn set_all_bits_if(&mut Self, Register, Register);
        fn mark_card(&mut Self, Address);
        fn allocate(&mut Self, Register, u64, Input, Option<Bump>);
        fn call_native(&mut Self, u64, Address, bool);
        fn call_guest(&mut Self, i32);
        fn patch_point(&mut Self) -> Mark;
        fn compare_stack_limit(&mut Self) -> Never;
        fn trap(&mut Self) -> Mark;
        fn leave(&mut Self);
        fn unreachable(&mut Self);
        fn offset(&Self) -> u32;
        fn fragments(&Self) -> &Fragments<Never>;
        fn fragments_mut(&mut Self) -> &mut Fragments<Never>;
    }
}
