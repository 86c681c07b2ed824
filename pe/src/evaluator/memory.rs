//! Sharing loads of mutable memory during evaluation, so that a test made once is not made again.
//!
//! Each path has a version for each group of alias classes, and a write gives its group a new one.
//! Two loads of a place under one version agree. The optimiser does the same more exactly, but only
//! after the evaluator has paid for every branch and snapshot.

use super::Evaluator;
use super::objects::Objects;
use crate::graph::Value;
use crate::stamp::Stamp;
use perigord::lifted::{AliasClass, Field};

const GROUPS: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Versions([u32; GROUPS]);

fn group(class: AliasClass) -> usize {
    class.0 as usize % GROUPS
}

impl Evaluator<'_> {
    fn new_version(&mut self) -> u32 {
        self.version_count += 1;
        self.version_count
    }

    pub(super) fn load_memory(
        &mut self,
        objects: &Objects,
        base: Value,
        field: Field,
        stamp: Stamp,
    ) -> Value {
        match field.access.class() {
            Some(class) => {
                let version = objects.versions.0[group(class)];
                self.builder.load_version(field, base, stamp, version)
            }
            None => self.builder.load(field, base, stamp),
        }
    }

    pub(super) fn store_memory(
        &mut self,
        objects: &mut Objects,
        base: Value,
        field: Field,
        value: Value,
    ) {
        if let Some(class) = field.access.class() {
            objects.versions.0[group(class)] = self.new_version();
        }
        self.initialize_memory(objects, base, field, value);
    }

    /// Stores to a place that nothing has read.
    pub(super) fn initialize_memory(
        &mut self,
        objects: &Objects,
        base: Value,
        field: Field,
        value: Value,
    ) {
        self.builder.store(field, base, value);
        let class = field.access.class();
        let version = class.map_or(0, |class| objects.versions.0[group(class)]);
        self.builder.note_content(field, base, value, version);
    }

    /// Anything may have been written.
    pub(super) fn forget_memory(&mut self, objects: &mut Objects) {
        objects.versions.0 = [self.new_version(); GROUPS];
    }

    /// Keeps in `objects` the versions that `other` has too.
    pub(super) fn merge_memory(&mut self, objects: &mut Objects, other: Versions) {
        let new = self.new_version();
        for (own, other) in objects.versions.0.iter_mut().zip(other.0) {
            if *own != other {
                *own = new;
            }
        }
    }
}
