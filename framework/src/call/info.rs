//! What is known of a function before it runs.

use crate::guest::source::Location;

/// The slots of a function's frames.
#[derive(Clone, Debug, Default)]
pub struct FrameDescriptor {
    names: Vec<Option<Box<str>>>,
}

impl FrameDescriptor {
    /// A descriptor of `count` slots without names.
    pub fn with_slots(count: u32) -> FrameDescriptor {
        FrameDescriptor {
            names: vec![None; count as usize],
        }
    }

    /// Adds a slot for a local variable, and returns its index.
    pub fn add_named(&mut self, name: &str) -> u32 {
        self.names.push(Some(name.into()));
        self.slot_count() - 1
    }

    /// Adds a slot for a temporary, and returns its index.
    pub fn add_unnamed(&mut self) -> u32 {
        self.names.push(None);
        self.slot_count() - 1
    }

    /// How many slots there are.
    pub fn slot_count(&self) -> u32 {
        self.names.len() as u32
    }

    /// The index and name of each slot that has one, in order.
    pub fn named_slots(&self) -> impl Iterator<Item = (u32, &str)> {
        let slots = (0..).zip(&self.names);
        slots.filter_map(|(slot, name)| Some((slot, name.as_deref()?)))
    }
}

/// Describes a function to the framework.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FunctionInfo {
    /// Its name, for tracebacks and the compiler's reports.
    pub name: String,
    /// Its definition. A builtin has none.
    pub location: Option<Location>,
    /// The slots of its frames.
    pub frame: FrameDescriptor,
}

impl FunctionInfo {
    /// A function called `name`, defined at `location`, whose frames have these slots.
    pub fn new(
        name: impl Into<String>,
        location: Option<Location>,
        frame: FrameDescriptor,
    ) -> FunctionInfo {
        let name = name.into();
        FunctionInfo {
            name,
            location,
            frame,
        }
    }
}
