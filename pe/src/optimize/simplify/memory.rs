//! What is known of memory at one point: the contents of places, and where no barrier is needed.
//!
//! Invariant: every list is bounded and forgets its oldest entry first, which keeps the pass linear.

use crate::graph::Value;
use crate::optimize::alias::Place;
use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashMap;
use smallvec::SmallVec;

const CONTENTS: usize = 96;
const BARRIERS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PlaceId(u32);
entity_impl!(PlaceId);

/// Numbers places, so that states are small and quick to compare.
#[derive(Default)]
pub struct Places {
    places: PrimaryMap<PlaceId, Place>,
    ids: HashMap<Place, PlaceId>,
}

impl Places {
    pub fn intern(&mut self, place: Place) -> PlaceId {
        *self
            .ids
            .entry(place.identity())
            .or_insert_with(|| self.places.push(place))
    }

    pub fn get(&self, id: PlaceId) -> &Place {
        &self.places[id]
    }
}

#[derive(Clone, Default)]
pub struct Memory {
    /// The value that a load would give, as a float or as its bits.
    pub contents: Vec<(PlaceId, Value)>,
    /// Since the last collection: cells that were allocated, and addresses whose card was marked.
    covered: SmallVec<[(Value, Option<i32>); 2]>,
}

impl Memory {
    pub fn get(&self, place: PlaceId) -> Option<Value> {
        self.contents
            .iter()
            .rfind(|entry| entry.0 == place)
            .map(|entry| entry.1)
    }

    /// Adds a place whose contents were not known.
    pub fn insert(&mut self, place: PlaceId, value: Value) {
        if self.contents.len() >= CONTENTS {
            self.contents.remove(0);
        }
        self.contents.push((place, value));
    }

    /// A call may have written any mutable place, and collected.
    pub fn note_call(&mut self, places: &Places) {
        self.contents
            .retain(|entry| places.get(entry.0).class.is_none());
        self.note_collection();
    }

    pub fn note_collection(&mut self) {
        self.covered.clear();
    }

    pub fn note_allocation(&mut self, cell: Value) {
        self.cover((cell, None));
    }

    pub fn note_barrier(&mut self, base: Value, offset: i32) {
        self.cover((base, Some(offset)));
    }

    fn cover(&mut self, entry: (Value, Option<i32>)) {
        if self.covered.len() == BARRIERS {
            self.covered.remove(0);
        }
        self.covered.push(entry);
    }

    /// Whether the next collection may miss a reference at `base + offset`, which lies in `cell`.
    pub fn needs_barrier(&self, cell: Value, base: Value, offset: i32) -> bool {
        !self.covered.contains(&(cell, None)) && !self.covered.contains(&(base, Some(offset)))
    }

    /// Keeps the places and barriers that `other` knows of too, whatever it has in the places.
    pub fn intersect(&mut self, other: &Memory) {
        self.covered.retain(|entry| other.covered.contains(entry));
        let mut position = 0;
        self.contents.retain(|entry| {
            position += 1;
            other.get_near(entry.0, position - 1).is_some()
        });
    }

    /// As `get`, but quick if the place stands at `position`, as it mostly does in related states.
    pub fn get_near(&self, place: PlaceId, position: usize) -> Option<Value> {
        self.contents
            .get(position)
            .filter(|entry| entry.0 == place)
            .map(|entry| entry.1)
            .or_else(|| self.get(place))
    }
}
