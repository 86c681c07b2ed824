//! What `#[lift]` and `#[boundary]` record of a function.
#![allow(unsafe_code)]

use super::facts::Facts;
use super::{Effects, Function, Method, Shape, Thunk, Type};
use crate::stack::held::{OWNED, has_parts};

/// A function that lifted code can call.
#[derive(Clone, Copy)]
pub struct Target {
    /// Such as `Add::execute`.
    pub name: &'static str,
    /// The Rust source file.
    pub file: &'static str,
    /// The line in that file.
    pub line: u32,
    /// The type of each parameter, the receiver first. `None` for a closure.
    pub parameters: &'static [Option<&'static Type>],
    /// The type of the result.
    pub result: &'static Type,
    /// What a call becomes.
    pub body: Body,
}

/// What a call becomes in the caller's IR.
#[derive(Clone, Copy)]
pub enum Body {
    /// A call to a method of its own, which the last function builds.
    Lifted(Thunk, Twin, fn(super::Variables) -> Method),
    /// Its instructions, in place. That is how closures vanish.
    Expanded(Twin),
    /// A native call.
    Boundary(Thunk, Effects),
    /// A call through a vtable. The function finds the implementation for a live receiver.
    Dynamic(Thunk, unsafe fn(u64, u64) -> Function),
    /// Instructions that the builder knows. Only `CallGuest` has a thunk.
    Intrinsic(Intrinsic, Option<Thunk>),
}

/// A function body, as the macro and rustc together describe it.
#[derive(Clone, Copy)]
pub struct Twin {
    /// Its syntax, which refers to facts by number.
    pub script: &'static str,
    /// The number, the name and the line of each of its variables, parted by spaces.
    pub variables: &'static str,
    /// Lists what rustc inferred: types, constants, offsets and callees.
    pub facts: fn(&mut Facts),
}

/// The functions that stand for instructions, each with the signature that it must have.
#[derive(Clone, Copy, Debug)]
pub enum Intrinsic {
    /// `fn()`
    Deoptimize,
    /// `fn() -> bool`
    InCompiledCode,
    /// `fn() -> bool`
    InFirstTier,
    /// `fn()`
    Rarely,
    /// `fn(T) -> bool`
    IsConstant,
    /// `fn(u64, &Unit) -> bool`
    LoopKey,
    /// `fn() -> *const Machine`
    Machine,
    /// `fn() -> bool`
    PollEntry,
    /// `fn() -> bool`
    PollLoop,
    /// `fn() -> bool`
    PollExplicit,
    /// `fn(bool, &[u32; 2]) -> bool`
    Profile,
    /// `fn(&Unit, &[V], impl FnOnce(&Frame) -> R) -> R`
    EnterFrame,
    /// `fn(&Unit, Option<&Cell<u32>>, &[V]) -> Result<V, Unwind>`
    CallGuest,
    /// `fn(..) -> T`: the first registers of the arguments, as those of a `T`.
    Reinterpret,
    /// `fn(T) -> U`: `as` between primitives, or the change between `f64` and `Float`.
    Convert,
    /// `fn(*const T, index, stride: constant) -> *const U`
    Index,
    /// `fn(*const T, offset: constant) -> *const U`
    Offset,
    /// `fn(header: constant, bytes) -> Gc<T>`
    Allocate,
    /// `fn(bytes) -> *const T`
    Reserve,
    /// `fn(*const T, T)`, for memory that no collection has seen yet.
    Initialize,
    /// `fn(*const T, T)`, with the write barrier.
    Store,
    /// `fn(T) -> U`
    Unary(super::Unary),
    /// `fn(T, T) -> U`
    Binary(super::Binary),
    /// `fn(bool, T, T) -> T`
    Select,
}

impl Target {
    /// The function, as the compiler sees it.
    ///
    /// # Panics
    /// If it takes a closure or is an intrinsic, and so has no code of its own.
    pub fn function(&self) -> Function {
        let (native, effects, twin) = match self.body {
            Body::Lifted(native, _, method) => (native, Effects::All, Some(method)),
            Body::Boundary(native, effects) => (native, effects, None),
            Body::Dynamic(native, _) | Body::Intrinsic(_, Some(native)) => {
                (native, Effects::All, None)
            }
            Body::Expanded(_) | Body::Intrinsic(_, None) => {
                panic!("`{}` exists only inside its callers", self.name)
            }
        };
        let fallible = matches!(self.result.shape, Shape::Enum { .. })
            && self
                .result
                .identity
                .name()
                .starts_with("core::result::Result<");
        Function {
            name: self.name,
            native,
            effects,
            fallible,
            returns_cells: has_parts(self.result, OWNED),
            script_bytes: match self.body {
                Body::Lifted(_, twin, _) => twin.script.len() as u32,
                _ => 0,
            },
            twin,
        }
    }
}

/// The only value of a function item, or of a closure that captures nothing.
pub(super) fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: the type has no bytes, and callers name only functions.
    unsafe { std::mem::zeroed() }
}

/// Gives a closure that captures nothing the calling convention of a [`Thunk`].
#[inline(always)]
pub fn thunk<F: Copy + Fn(*const u64, *mut u64)>(_: F) -> Thunk {
    unsafe extern "C-unwind" fn enter<F: Copy + Fn(*const u64, *mut u64)>(
        arguments: *const u64,
        results: *mut u64,
    ) {
        conjure::<F>()(arguments, results);
    }
    enter::<F>
}
