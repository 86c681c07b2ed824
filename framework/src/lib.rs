//! Write a language as self-specialising AST nodes and get a JIT compiler.

extern crate self as perigord;

#[doc(hidden)]
pub mod hook;
#[doc(hidden)]
pub mod lifted;

mod call;
mod cell;
mod engine;
mod error;
mod frame;
mod guest;
pub mod heap;
mod intrinsics;
mod launch;
#[doc(hidden)]
pub mod node;
mod os;
mod primitives;
mod profile;
mod repeat;
pub mod shape;
mod source;
#[doc(hidden)]
pub mod specialize;
pub mod stack;
mod unit;
mod value;
mod walk;

pub use cell::{Stable, State, Stored, Var};
pub use heap::{Array, Gc, Root, Tailed, Trace};
pub use intrinsics::{assert_constant, is_constant, never_compiled};
pub use intrinsics::{deoptimize, in_compiled_code, with_values};
pub use lifted::Lift;
pub use perigord_macros::{Lift, boundary, lift};
pub use value::{Float, GuestValue, Unwind};

pub use call::report_polymorphism;
pub use call::{CallTarget, DirectCall, FrameDescriptor, FunctionInfo, IndirectCall, RootNode};
pub use engine::{Backend, CapturedOutput, Engine, EngineBuilder, InterruptHandle};
pub use engine::{catch, check_limits, is_terminating, language, poll, seed, terminate, throw};
pub use engine::{flush_output, read_buffered_input, read_input, write_output};
pub use error::{Error, GuestError, Termination, TracebackEntry};
pub use frame::Frame;
pub use guest::Language;
pub use launch::Launch;
#[doc(inline)]
pub use node::{
    Children, Node, NodeClass, Specialization, class_of, print_tree, tree_size, walk_tree,
};
pub use perigord_macros::{Children, Node, specialize};
pub use profile::{Assumption, BranchProfile, ConditionProfile, ValueProfile};
pub use repeat::{Loop, LoopBody};
pub use source::{Location, Source, Span};
pub use walk::{Activation, traceback, walk_coroutine, walk_stack};
