//! What is known of a function before it runs.

use crate::guest::source::Location;
use std::sync::OnceLock;

/// The slots of a function's frames.
#[derive(Clone, Debug, Default)]
pub struct FrameDescriptor {
    slot_count: u32,
    /// The slots that have names, in order.
    names: Vec<(u32, Box<str>)>,
}

impl FrameDescriptor {
    /// A descriptor of `count` slots without names.
    pub fn with_slots(count: u32) -> FrameDescriptor {
        FrameDescriptor {
            slot_count: count,
            names: Vec::new(),
        }
    }

    /// Adds a slot for a local variable, and returns its index.
    pub fn add_named(&mut self, name: &str) -> u32 {
        self.names.push((self.slot_count, name.into()));
        self.add_unnamed()
    }

    /// Adds a slot for a temporary, and returns its index.
    pub fn add_unnamed(&mut self) -> u32 {
        self.slot_count += 1;
        self.slot_count - 1
    }

    /// How many slots there are.
    pub fn slot_count(&self) -> u32 {
        self.slot_count
    }

    /// The index and name of each slot that has one, in order.
    pub fn named_slots(&self) -> impl Iterator<Item = (u32, &str)> {
        self.names.iter().map(|(slot, name)| (*slot, &**name))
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
    alias: OnceLock<Box<str>>,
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
            alias: OnceLock::new(),
        }
    }

    /// Has profiles and the compiler's reports call it `alias`, unless it has one. This is for a
    /// builtin that is made before it is known under which name the guest will find it.
    pub fn set_alias(&self, alias: &str) {
        self.alias.get_or_init(|| alias.into());
    }

    /// What profiles and the compiler's reports call it: its alias, or else its name.
    pub fn reported_name(&self) -> &str {
        self.alias.get().map_or(&self.name, |alias| alias)
    }
}
