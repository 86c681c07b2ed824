//! What the scope analysis finds out about one function.

use perigord::FrameDescriptor;
use std::ops::Range;

/// An index into [`Layout::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocalId(pub u32);

/// A variable, as one function sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// One of its locals.
    Local(LocalId),
    /// A variable of an enclosing function: an index into [`Layout::captures`].
    Capture(u32),
}

/// A local variable or a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Local {
    /// Its slot, which no other local has while this one is in scope.
    pub slot: u32,
    /// Whether an inner function refers to it.
    pub is_captured: bool,
    /// Whether it is assigned after its declaration, here or in an inner function.
    pub is_assigned: bool,
    /// Whether an inner function captures it before it has its first value.
    pub is_captured_early: bool,
}

impl Local {
    /// Whether copies would not do for the closures that capture it.
    pub fn needs_cell(&self) -> bool {
        self.is_captured && (self.is_assigned || self.is_captured_early)
    }
}

/// The variables of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// All its locals, in order of declaration.
    pub locals: Vec<Local>,
    /// How the directly enclosing function refers to each variable that this one captures, in order
    /// of first use.
    pub captures: Vec<Reference>,
    /// How many slots its frames need for the locals.
    pub slot_count: u32,
    /// The names of its variables, if they were [kept](super::Scopes::keep_names).
    pub(super) names: Vec<NamedLocal>,
    pub(super) captured_names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct NamedLocal {
    pub local: LocalId,
    pub name: String,
    /// The offsets in the source at which it is in scope.
    pub scope: Range<u32>,
}

impl Layout {
    /// The slots of its frames, with any names that were [kept](super::Scopes::keep_names).
    pub fn describe_frame(&self) -> FrameDescriptor {
        let mut frame = FrameDescriptor::with_slots(self.slot_count);
        for named in &self.names {
            let slot = self.local(named.local).slot;
            frame.name_slot(slot, &named.name, named.scope.clone());
        }
        (self.captured_names.iter()).for_each(|name| frame.name_capture(name));
        frame
    }

    /// The local called `id`.
    pub fn local(&self, id: LocalId) -> &Local {
        &self.locals[id.0 as usize]
    }
}
