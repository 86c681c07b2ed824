//! Which names are locals, and in which slots.

use crate::syntax::{Expression, Form, Statement};
use hashbrown::{HashMap, HashSet};
use perigord::FrameDescriptor;

/// The locals of one function, as of the place that is being built.
#[derive(Default)]
pub struct Scopes<'a> {
    pub frame: FrameDescriptor,
    /// No local shadows another, so one map serves all open blocks.
    slots: HashMap<&'a str, u32>,
    declared: Vec<&'a str>,
    /// The slots that are assigned on every path to here, and the order in which they came to be.
    assigned: HashSet<u32>,
    assignments: Vec<u32>,
}

/// The state to go back to at the end of a block, or of code that may be skipped.
#[derive(Clone, Copy)]
pub struct Mark(usize, usize);

impl<'a> Scopes<'a> {
    /// Of two parameters with one name, the later hides the earlier.
    pub fn add_parameter(&mut self, name: &'a str) {
        let slot = self.frame.add_named(name);
        self.slots.insert(name, slot);
        self.note_assigned(slot);
    }

    pub fn slot(&self, name: &str) -> Option<u32> {
        self.slots.get(name).copied()
    }

    pub fn is_assigned(&self, slot: u32) -> bool {
        self.assigned.contains(&slot)
    }

    pub fn note_assigned(&mut self, slot: u32) {
        if self.assigned.insert(slot) {
            self.assignments.push(slot);
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.declared.len(), self.assignments.len())
    }

    pub fn restore(&mut self, Mark(declared, assignments): Mark) {
        for name in self.declared.drain(declared..) {
            self.slots.remove(name);
        }
        for slot in self.assignments.drain(assignments..) {
            self.assigned.remove(&slot);
        }
    }

    /// Declares every name that a block's own statements assign, unless it is a local already.
    pub fn hoist(&mut self, block: &[Statement<'a>]) {
        for statement in block {
            if let Statement::Expression(expression)
            | Statement::If(expression, ..)
            | Statement::While(expression, _)
            | Statement::Return(Some(expression)) = statement
            {
                self.hoist_from(expression);
            }
        }
    }

    fn hoist_from(&mut self, expression: &Expression<'a>) {
        if let Form::Assign(name, _) = *expression.form
            && self.slot(name).is_none()
        {
            self.slots.insert(name, self.frame.add_named(name));
            self.declared.push(name);
        }
        for operand in expression.form.operands() {
            self.hoist_from(operand);
        }
    }
}
