//! Guest functions and the calls between them.

mod info;
mod named;
mod site;
mod splitting;
mod target;

pub use info::{FrameDescriptor, FunctionInfo};
pub use named::{BuiltinWatch, NamedBuiltin, builtin_named_at, is_profiled};
pub use site::{CACHED_TARGETS, DirectCall, IndirectCall};
pub use splitting::report_polymorphism;
pub use target::{CallTarget, RootNode};

pub(crate) use target::{TargetHeader, interpret_call};
