//! Write a language as self-specialising AST nodes and get a JIT compiler.
//!
//! A language depends on this crate alone. Its node methods are under [`lift`]: the interpreter runs
//! them as Rust, and `perigord-osr` derives machine code from the same methods. `perigord-runner`
//! gives a language its command line.
//!
//! | For | See |
//! |---|---|
//! | A language and its values | [`Language`], [`GuestValue`], [`Launch`], [`Engine`] |
//! | Nodes | [`Node`](trait@Node), [`lift`], [`boundary`], [`specialize`](macro@specialize), [`deoptimize`] |
//! | Fields that change | [`Var`], [`State`], [`Stable`], [`Assumption`], [`ConditionProfile`] |
//! | Functions and loops | [`CallTarget`], [`Frame`], [`DirectCall`], [`IndirectCall`], [`Loop`] |
//! | Bytecode, `goto` and huge functions | [`InstructionLoop`], [`Region`] |
//! | Errors | [`Unwind`], [`throw`], [`catch`], [`GuestError`], [`walk_stack`] |
//! | Input and output | [`write_output`], [`with_output`], [`read_input`] |
//! | Debuggers, coverage and hooks | [`instrument`] |
//! | Objects | [`heap`], [`shape`], [`stack`] |
//! | Files, commands and calendars, on any system | [`platform`] |
//!
//! # A whole language
//!
//! The other examples add to this one.
//!
//! ```
#![doc = include_str!("../doc/calc.rs")]
//! let engine = perigord::Engine::builder().build(|| Calc);
//! let result = engine.enter(|_| function(Argument(0)).call(&[Value::Int(7)]));
//! assert_eq!(result.unwrap(), Value::Int(7));
//! ```

extern crate self as perigord;

mod call;
mod cell;
mod compilation;
mod engine;
mod execution;
mod guest;
pub mod heap;
pub mod instrument;
#[doc(hidden)]
pub mod lifted;
#[doc(hidden)]
pub mod node;
pub mod platform;
pub mod shape;
#[doc(hidden)]
pub mod specialize;
pub mod stack;
mod stdio;

#[doc(hidden)]
pub use compilation::{declared, hook};

pub use call::{CACHED_TARGETS, IndirectCall};
pub use call::{CallTarget, DirectCall, FrameDescriptor, FunctionInfo, RootNode};
pub use call::{NamedBuiltin, is_profiled, report_polymorphism};
pub use cell::{CacheEntry, CacheState, Stable, State, Stored, Var, WeakState};
pub use compilation::intrinsics::{assert_constant, is_constant, never_compiled};
pub use compilation::intrinsics::{deoptimize, in_compiled_code, with_values};
pub use engine::{Engine, EngineBuilder, InterruptHandle, IntoCompiler};
pub use engine::{catch, check_limits, is_terminating, language, poll, seed, terminate, throw};
pub use execution::frame::Frame;
pub use execution::instructions::{InstructionLoop, Instructions, Next, ProgramCounter};
pub use execution::loops::{Loop, LoopBody};
pub use execution::regions::{Region, RegionBody, cut_into_regions};
pub use execution::walk::{Activation, traceback, walk_coroutine, walk_stack};
pub use guest::error::{
    BuildError, Error, GuestError, GuestErrorKind, Termination, TracebackEntry,
};
pub use guest::language::Language;
pub use guest::launch::{ExitStatuses, Launch};
pub use guest::source::{Location, Source, Span};
pub use guest::value::{Float, GuestValue, Unwind, is_identical};
pub use heap::{Array, Gc, Root, RootedMap, RootedVec, Tailed, Trace};
pub use lifted::Lift;
pub use node::{Children, Generality, Node, NodeClass, Specialization};
pub use node::{class_of, print_tree, tree_size, walk_tree};
pub use specialize::profile::{
    Assumption, BranchProfile, ConditionProfile, TagProfile, ValueProfile,
};
pub use specialize::table::CacheKey;
pub use stdio::{CapturedOutput, OutputBuffer, flush_output, flush_output_quietly};
pub use stdio::{StandardInput, read_buffered_input, read_input, seek_input, set_input_read_ahead};
pub use stdio::{with_output, write_output};

/// # Example
///
/// ```
/// #[perigord::lift]
/// fn sum(numbers: &[i64]) -> Option<i64> {
///     let mut sum = 0i64;
///     for number in numbers {
///         sum = sum.checked_add(*number)?;
///     }
///     Some(sum)
/// }
///
/// assert_eq!(sum(&[1, 2, 3]), Some(6));
/// ```
pub use perigord_macros::lift;

/// # Example
///
/// ```
/// use perigord::{ConditionProfile, New, Node, Trace};
///
/// #[derive(New, Node, Trace)]
/// struct IsAbove {
///     #[state]
///     outcomes: ConditionProfile,
///     limit: i64,
/// }
///
/// assert_eq!(IsAbove::new(7).limit, 7);
/// ```
pub use perigord_macros::New;

/// # Example
///
/// ```
/// use perigord::{boundary, lift};
///
/// #[boundary(pure)]
/// fn digits(number: i64) -> usize {
///     number.to_string().len()
/// }
///
/// #[lift]
/// fn is_wide(number: i64) -> bool {
///     digits(number) > 3
/// }
///
/// assert!(is_wide(1000));
/// ```
pub use perigord_macros::boundary;

/// # Example
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{Engine, Node, Trace, print_tree, specialize};
///
/// #[derive(Default, Node, Trace)]
/// struct Negate {
///     #[state]
///     cases: NegateCases,
/// }
///
/// #[specialize(NegateCases)]
/// impl Negate {
///     fn apply(&self, operand: Value) -> Value {
///         match operand {
///             #[case(integer)]
///             Value::Int(number) if let Some(result) = 0i64.checked_sub(number) => Value::Int(result),
///             _ => Value::Nil,
///         }
///     }
/// }
///
/// let tree = Engine::builder().build(|| Calc).enter(|_| {
///     let node = Negate::default();
///     assert_eq!(node.apply(Value::Int(2)), Value::Int(-2));
///     Ok(print_tree(&node))
/// });
/// assert_eq!(tree.unwrap().trim(), "Negate cases=[integer]");
/// ```
pub use perigord_macros::specialize;
