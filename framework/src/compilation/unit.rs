//! What call targets and loop nodes share: the record that the compiler keeps in each.
#![allow(unsafe_code)]

use super::hook::{Arity, Unit, UnitClass, compiler};
use crate::guest::language::Language;
use crate::guest::source::Location;
use crate::guest::value::GuestValue;
use crate::heap::{Trace, Tracer};
use crate::lifted::Function;
use crate::node::{Node, tree_size};
use std::cell::Cell;

/// The countdown of a unit in an engine without a compiler.
pub(crate) const UNCOMPILED: u32 = u32::MAX;

/// The class of a loop of `L`, given the parts that differ between loops.
pub(crate) const fn loop_class<L: Language>(
    body: fn() -> Function,
    tree: fn(&Unit) -> &dyn Node,
    locate: fn(&Unit, u64) -> Option<Location>,
) -> UnitClass {
    UnitClass {
        body,
        call: |_, _| unreachable!("a loop cannot be called"),
        size: |unit| tree_size((unit.class.tree)(unit)),
        name: |_| "loop".into(),
        locate,
        tree,
        keys: |_| Vec::new(),
        is_region: false,
        haste: 1,
        tag_count: L::Value::TAG_COUNT,
        reference_tags: L::Value::REFERENCE_TAGS,
    }
}

/// The unit of a function with this many slots, or with `None` of a loop.
pub(crate) fn new_unit(class: &'static UnitClass, slot_count: Option<u32>) -> Unit {
    let is_loop = slot_count.is_none();
    Unit {
        entry: Cell::new(compiler().map_or(0, |compiler| compiler.interpreter_entry())),
        countdown: Cell::new(compiler().map_or(UNCOMPILED, |it| {
            it.first_countdown(is_loop).div_ceil(class.haste)
        })),
        runs: Cell::new(0),
        iterations: Cell::new(0),
        review_at: Cell::new(compiler().map_or(UNCOMPILED, |it| it.first_review(is_loop))),
        slot_count: slot_count.unwrap_or(0),
        arity: Cell::new(Arity::Unseen),
        attachment: Cell::new(0),
        class,
    }
}

// SAFETY: the attachment is its only reference, and whoever writes that runs the barrier.
unsafe impl Trace for Unit {
    fn trace(&self, tracer: &mut Tracer) {
        if self.attachment.get() != 0 {
            // SAFETY: the attachment is a cell that this unit has kept alive.
            unsafe { tracer.visit_value_at(self.attachment.get()) };
        }
    }
}
