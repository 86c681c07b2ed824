//! Instruments: debuggers, coverage and hooks that work on any language.
//!
//! | Who | Does | With |
//! |---|---|---|
//! | A language | Marks its functions and statements, while it builds their nodes | [`Probe`], [`Probed`] |
//! | | Names the variables in scope, and shows values | [`Inspect`] |
//! | A tool | Chooses the probes that it listens to, at any time | [`Instrument`], [`attach`], [`refresh`] |
//! | | Reacts to them, in lifted code | [`Listener`] |
//!
//! Probes are built only for the [`Tag`]s that an instrument of the engine has asked for, so other
//! engines run the same trees as if there were none. A probe that nobody listens to leaves nothing in
//! compiled code, and a listener is compiled in like a node.

pub(crate) mod attachment;
mod inspect;
mod probe;
mod probed;
mod replaceable;

pub use attachment::{Attachment, Instrument, attach, detach, refresh, wants};
pub use inspect::{
    Expression, Inspect, Key, Place, Scope, VisitVariable, slots_in_scope, variables,
};
pub use probe::{Listener, Probe, Tag};
pub use probed::{Probed, for_each_probe};
pub use replaceable::{Replaceable, Replacements, replace_children};

pub use crate::engine::unwind::{resume_after_interrupt, with_new_error};

pub(crate) use attachment::{Instruments, answer_summons};
pub(crate) use inspect::Opaque;
