//! What is known of a function before it runs.

use crate::guest::source::Location;
use std::ops::Range;
use std::sync::OnceLock;

/// The slots of a function's frames.
#[derive(Clone, Debug, Default)]
pub struct FrameDescriptor {
    slot_count: u32,
    /// Boxed, since every builtin of every engine has a descriptor, and most have no names.
    names: Option<Box<Names>>,
}

#[derive(Clone, Debug, Default)]
struct Names {
    /// The slots that have names, in order.
    slots: Vec<NamedSlot>,
    captures: Vec<Box<str>>,
}

#[derive(Clone, Debug)]
struct NamedSlot {
    slot: u32,
    name: Box<str>,
    /// The offsets in the source at which the name is in scope.
    scope: Range<u32>,
}

impl FrameDescriptor {
    /// A descriptor of `count` slots without names.
    pub fn with_slots(count: u32) -> FrameDescriptor {
        FrameDescriptor {
            slot_count: count,
            names: None,
        }
    }

    /// Adds a slot for a local variable, and returns its index.
    pub fn add_named(&mut self, name: &str) -> u32 {
        self.name_slot(self.slot_count, name, 0..u32::MAX);
        self.add_unnamed()
    }

    /// Gives a slot a name, for tools to show while a call is at these offsets in the source. Name
    /// a variable after those that it hides.
    pub fn name_slot(&mut self, slot: u32, name: &str, scope: Range<u32>) {
        let name = name.into();
        let names = self.names.get_or_insert_default();
        names.slots.push(NamedSlot { slot, name, scope });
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
        self.slots_with_names().map(|it| (it.slot, &*it.name))
    }

    /// Those of them that are in scope at an offset in the source.
    pub fn names_at(&self, offset: u32) -> impl Iterator<Item = (u32, &str)> {
        let in_scope = self
            .slots_with_names()
            .filter(move |it| it.scope.contains(&offset));
        in_scope.map(|it| (it.slot, &*it.name))
    }

    /// Adds the name of the next variable that the function's closures capture, for tools.
    pub fn name_capture(&mut self, name: &str) {
        let names = self.names.get_or_insert_default();
        names.captures.push(name.into());
    }

    /// The names of what its closures capture, in order.
    pub fn captures(&self) -> impl Iterator<Item = &str> {
        let captures = self.names.iter().flat_map(|names| &names.captures);
        captures.map(|name| &**name)
    }

    fn slots_with_names(&self) -> impl Iterator<Item = &NamedSlot> {
        self.names.iter().flat_map(|names| &names.slots)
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
