//! Objects whose properties are found through shapes, and inline caches for them.
//!
//! Objects of one class that were given the same keys in the same order share a [`Shape`], which says
//! where each value lies and what they inherit from. A [`ReadProperty`] or [`WriteProperty`] in a
//! node remembers the shapes it has seen, so compiled code is a comparison and a load, and an
//! [`Object`] that does not escape is never allocated. A site that sees many shapes goes on in a
//! table that all such sites share.
//!
//! | To | Use |
//! |---|---|
//! | Have plain objects, perhaps with prototypes | [`ObjectModel`], [`Object`], [`ReadProperty`], [`WriteProperty`] |
//! | Size objects by what earlier ones needed | [`Origin`] |
//! | Give objects further parts, or other rules of inheritance | [`ExtendedModel`], [`Routes`], [`Route`] |

mod cache;
mod dictionary;
mod inherited;
mod layout;
mod memo;
mod model;
mod object;
mod origin;
mod properties;
mod reclass;
mod route;
mod routes;
mod shapes;
mod shared;

pub use cache::{ReadProperty, WriteProperty};
pub use dictionary::Dictionary;
pub use inherited::{Condition, Fallback, Inherited};
pub use layout::Openness;
pub(crate) use memo::MemoTable;
pub use memo::{Memo, Recalled};
pub use model::{ExtendedModel, ObjectModel};
pub use object::{Object, Properties};
pub use origin::{Origin, Vintage};
pub use reclass::ChangeClass;
pub use route::{Route, Storage};
pub use routes::{CacheState, Routes};
pub use shapes::Shape;
pub use shared::Access;
