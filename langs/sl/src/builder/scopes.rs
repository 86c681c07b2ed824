//! Which names are locals, and in which slots.

use crate::syntax::{Expression, Form, Statement};
use hashbrown::HashSet;
use perigord::FrameDescriptor;
use perigord_runtime::variable::{self, Block};
use std::ops::Range;

/// The locals of one function, as of the place that is being built.
#[derive(Default)]
pub struct Scopes<'a> {
    pub frame: FrameDescriptor,
    /// Each local has a slot to itself, because `stacktrace` shows those of blocks that have ended.
    names: variable::Scopes<&'a str>,
    /// The slots that are assigned on every path to here, and the order in which they came to be.
    assigned: HashSet<u32>,
    assignments: Vec<u32>,
}

/// The state to go back to at the end of a block, or of code that may be skipped.
#[derive(Clone, Copy)]
pub struct Mark {
    block: Block,
    assignments: usize,
}

impl<'a> Scopes<'a> {
    /// Of two parameters with one name, the later hides the earlier.
    pub fn add_parameter(&mut self, name: &'a str) {
        let slot = self.declare(name, 0..u32::MAX);
        self.note_assigned(slot);
    }

    fn declare(&mut self, name: &'a str, scope: Range<u32>) -> u32 {
        let slot = self.frame.add_unnamed();
        self.frame.name_slot(slot, name, scope);
        let local = self.names.add_local(slot);
        self.names.bind(name, Some(local), ());
        slot
    }

    pub fn slot(&self, name: &'a str) -> Option<u32> {
        let local = self.names.lookup(&name)?.local?;
        Some(self.names.layout_at(0).local(local).slot)
    }

    pub fn is_assigned(&self, slot: u32) -> bool {
        self.assigned.contains(&slot)
    }

    pub fn note_assigned(&mut self, slot: u32) {
        if self.assigned.insert(slot) {
            self.assignments.push(slot);
        }
    }

    pub fn mark(&mut self) -> Mark {
        Mark {
            block: self.names.enter_block(),
            assignments: self.assignments.len(),
        }
    }

    pub fn restore(&mut self, Mark { block, assignments }: Mark) {
        self.names.leave_block(block);
        for slot in self.assignments.drain(assignments..) {
            self.assigned.remove(&slot);
        }
    }

    /// Declares every name that a block's own statements assign, unless it is a local already.
    pub fn hoist(&mut self, block: &[Statement<'a>]) {
        let (Some(first), Some(last)) = (block.first(), block.last()) else {
            return;
        };
        let scope = first.span().start..last.span().end;
        for statement in block {
            if let Statement::Expression(expression)
            | Statement::If(expression, ..)
            | Statement::While(expression, _)
            | Statement::Return(Some(expression), _) = statement
            {
                self.hoist_from(expression, &scope);
            }
        }
    }

    fn hoist_from(&mut self, expression: &Expression<'a>, scope: &Range<u32>) {
        if let Form::Assign(name, _) = *expression.form
            && self.slot(name).is_none()
        {
            self.declare(name, scope.clone());
        }
        for operand in expression.form.operands() {
            self.hoist_from(operand, scope);
        }
    }
}
