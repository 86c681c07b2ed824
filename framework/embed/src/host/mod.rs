//! Host objects: Rust values that guest code holds, with their methods and fields.

mod class;
mod object;
mod registry;
mod site;

pub(crate) use class::Classes;
pub use class::Hosted;
pub use object::{Description, HostObject, HostType, short_type_name};
pub use registry::Registry;
pub use site::HostSite;
