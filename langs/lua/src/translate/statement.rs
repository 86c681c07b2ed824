//! Blocks and statements.

use super::{Code, Translator, boxed};
use crate::nodes::control::{Arm, Block, Branch, Closing, Return};
use crate::nodes::goto::Jump;
use crate::nodes::{BREAK, Slots, Statement};
use crate::state::Site;
use crate::syntax::{self, BlockId, Line, LocalId, Point, Reference, StatementId};
use perigord::Gc;

impl Translator<'_> {
    /// `code`, and then the body of a loop. `until` is a `repeat`, whose condition counts
    /// as the last statement of its body.
    pub(super) fn scope(
        &mut self,
        mut code: Code,
        block: BlockId,
        until: Option<StatementId>,
    ) -> Block {
        let locals = self.scoped_statements(&mut code, block, until);
        let statements = self.in_sequence(&code);
        Block { statements, locals }
    }

    fn do_block(&mut self, block: BlockId) -> Block {
        let mut code = Code::new();
        let locals = self.scoped_statements(&mut code, block, None);
        self.add_marks_at_end(&mut code, block);
        let statements = self.in_sequence(&code);
        Block { statements, locals }
    }

    fn branch(&mut self, block: BlockId) -> Branch {
        let mut code = Code::new();
        let locals = self.scoped_statements(&mut code, block, None);
        self.add_marks_at_end(&mut code, block);
        match code[..] {
            [] => Branch::Empty,
            [only] if locals.start == locals.end => Branch::Single(self.numbered.statement(only)),
            _ => {
                let statements = self.in_sequence(&code);
                Branch::Block(Block { statements, locals })
            }
        }
    }

    /// Adds a block's statements to `code`, and gives the slots of its locals.
    fn scoped_statements(
        &mut self,
        code: &mut Code,
        block: BlockId,
        until: Option<StatementId>,
    ) -> Slots {
        let start = self.free_slot;
        self.statements(code, self.tree.block(block), 0, until);
        let end = std::mem::replace(&mut self.free_slot, start);
        Slots { start, end }
    }

    /// Adds the statements from `start` on to `code`. Those after a `<close>` variable go inside its
    /// node.
    pub(super) fn statements(
        &mut self,
        code: &mut Code,
        block: syntax::Block,
        start: usize,
        until: Option<StatementId>,
    ) {
        let count = block.statements.len() + usize::from(until.is_some());
        let closed = self.first_closed_local(block, start);
        let end = closed.map_or(count, |(index, ..)| index + 1);
        let labels = (!block.labels.is_empty()).then(|| self.open_labels(block, start..end, count));
        let (first, was_top_level) = (code.len(), self.is_top_level);
        self.is_top_level &= labels.is_none();
        // Where in the new code each statement at this level starts, if a label may need that.
        let mut offsets = Vec::new();
        for index in start..end {
            offsets.extend(labels.is_some().then(|| code.len() - first));
            match block.statements.get(index) {
                Some(statement) => self.statement(code, statement, &self.tree.statement(statement)),
                None => code.extend(until.map(|repeat| self.until(repeat))),
            }
        }
        if let Some((_, local, point)) = closed {
            let mut rest = Code::new();
            self.statements(&mut rest, block, end, until);
            code.push(self.closing(local, point, block.end_line, &rest));
        }
        self.is_top_level = was_top_level;
        if let Some(labels) = labels {
            let length = code.len() - first;
            let offset_of = |index: usize| offsets.get(index - start).copied().unwrap_or(length);
            let labelled = self.place_labels(labels, &code[first..], offset_of);
            code.truncate(first);
            code.extend(labelled);
        }
    }

    /// The first `<close>` variable from the statement at `start` on, with its statement's index and site.
    fn first_closed_local(
        &self,
        block: syntax::Block,
        start: usize,
    ) -> Option<(usize, LocalId, Point)> {
        if !block.has_variable_to_close {
            return None;
        }
        (start..block.statements.len()).find_map(|index| {
            let statement = self.tree.statement(block.statements.get(index)?);
            let syntax::Statement::Local { locals, point, .. } = statement else {
                return None;
            };
            let local = locals.iter().find(|it| self.syntax.local(*it).is_closed)?;
            Some((index, local, point))
        })
    }

    /// `rest`, in the scope of a variable that is checked at `opening` and closed on `end_line`.
    pub(super) fn closing(
        &self,
        local: LocalId,
        opening: Point,
        end_line: Line,
        rest: &[Gc<dyn Statement>],
    ) -> Gc<dyn Statement> {
        boxed(Closing {
            variable: self.variable(Reference::Local(local)),
            name: self.chunk.string(self.syntax.local(local).name),
            unclosed: (self.prototype.hidden_slots.unclosed).expect("a variable closes"),
            opening_site: Site::code(opening),
            closing_site: Site::code(Point {
                line: end_line,
                ..opening
            }),
            body: self.unscoped(rest),
            closes: Default::default(),
            handler: Default::default(),
        })
    }

    pub(super) fn slots_from(&self, start: u32) -> Slots {
        Slots {
            start,
            end: self.free_slot,
        }
    }

    /// Adds a statement to `code`.
    pub(super) fn statement(
        &mut self,
        code: &mut Code,
        id: StatementId,
        statement: &syntax::Statement,
    ) {
        use syntax::Statement::{Do, If, Repeat, While};
        self.statement_count += 1;
        let first = code.len();
        let probe = match statement {
            // Their conditions have the probes.
            Do(_) | If(_) | While(_) | Repeat(_) => None,
            _ => self.statement_probe(id.position(), || self.tree.line_of(id)),
        };
        let node = match *statement {
            syntax::Statement::Call(ref call) => self.call_statement(call),
            syntax::Statement::Local { locals, values, .. } => self.declare(code, locals, values),
            syntax::Statement::LocalFunction { local, function } => {
                self.local_function(code, local, function)
            }
            syntax::Statement::Assign { targets, values } => self.assignment(targets, values),
            syntax::Statement::Do(block) => boxed(self.do_block(block)),
            syntax::Statement::If(choice) => {
                let arms = choice.arms().enumerate().map(|(arm, (condition, block))| {
                    let condition = self.condition(id, arm, condition, id.position());
                    Arm::new(self.numbered.operand(condition), self.branch(block))
                });
                let arms = arms.collect();
                let otherwise = (choice.otherwise).map_or(Branch::Empty, |it| self.branch(it));
                self.choice(arms, otherwise)
            }
            syntax::Statement::While(header) => self.while_loop(id, header),
            syntax::Statement::Repeat(header) => self.repeat_loop(id, header),
            syntax::Statement::NumericFor(ref header) => self.numeric_for(header, probe),
            syntax::Statement::GenericFor(ref header) => self.generic_for(code, header, probe),
            syntax::Statement::Return {
                values,
                is_tail_call,
            } => {
                self.has_unwinding_return = true;
                let results = self.results(values, is_tail_call);
                boxed(Return {
                    results,
                    slot: self.syntax.slot_count,
                })
            }
            syntax::Statement::Break => boxed(Jump {
                signal: BREAK,
                left: self.slots_from(self.loop_slot),
            }),
            syntax::Statement::Goto(label) => self.goto(label),
        };
        code.push(node);
        if self.marks.is_some() || probe.is_some() {
            self.add_probes(code, first, id, probe);
        }
    }
}
