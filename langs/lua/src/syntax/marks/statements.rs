//! The instructions of functions, blocks and statements.
//!
//! Stock Lua sends a jump that would land on another straight to that one's target. So the jump that
//! ends a branch or a loop's body is passed only by running into it: see [`Marker::fall_into`].

use super::expressions::Use;
use super::{MarkKind, Marker};
use crate::syntax::records::{Kind, Tag};
use crate::syntax::tree::{
    self, BlockId, ExprId, FunctionId, Line, Locals, Statement, StatementId,
};

/// Which part of an `if` a block is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Then,
    Else,
    Other,
}

impl Marker<'_> {
    pub(super) fn function(&mut self, id: FunctionId) {
        let function = self.tree.function(id);
        let closed = function
            .locals()
            .filter(|it| it.is_captured || it.is_closed);
        (self.function, self.closing_ends) = (id, closed.map(|it| it.live.end).collect());
        self.starts_loop = false;
        self.statements(function.body, Role::Other);
        let last_line = function
            .last_line
            .max(self.tree.block(function.body).end_line);
        self.at_end(function.body, last_line);
    }

    fn statements(&mut self, id: BlockId, role: Role) {
        let mut previous = None;
        for statement in self.tree.block(id).statements.iter() {
            let line = self.tree.line_of(statement);
            let is_forward_jump = match self.tree.statement(statement) {
                Statement::Break if role == Role::Then && previous.is_none() => continue,
                Statement::Break => true,
                Statement::Goto(label) => self.tree.label(label).point.position > statement.0,
                _ => false,
            };
            match previous.replace(statement) {
                None if is_forward_jump && role == Role::Else => self.activate(line),
                Some(previous) if is_forward_jump && self.fall_into(previous, line) => {}
                Some(previous) if self.shares_nils(id, previous, statement) => {}
                _ => self.statement(statement),
            }
        }
    }

    /// Whether `statement` only declares `nil`s, which the last instruction of `previous` loads too.
    fn shares_nils(&self, block: BlockId, previous: StatementId, statement: StatementId) -> bool {
        let (
            Statement::Local {
                locals,
                values: earlier,
                ..
            },
            Statement::Local { values, .. },
        ) = (
            self.tree.statement(previous),
            self.tree.statement(statement),
        )
        else {
            return false;
        };
        let ends_with_nil = match earlier.len() < locals.count {
            true => !self.tree.spreads(earlier),
            false => earlier.last() == Some(ExprId::NIL),
        };
        let mut labels = self.tree.block(block).labels.iter();
        ends_with_nil
            && values.iter().all(|it| it == ExprId::NIL)
            && !labels.any(|it| (previous.0..statement.0).contains(&it.0))
    }

    /// Follows a block and the closing of its variables. `also_closes` is for those of a loop.
    fn block(&mut self, id: BlockId, role: Role, also_closes: bool) {
        self.statements(id, role);
        if also_closes || self.must_close(id) {
            self.at_end(id, self.last_line_of(id));
        }
    }

    fn must_close(&self, block: BlockId) -> bool {
        self.closing_ends.contains(&(block.0 + 1))
    }

    fn last_line_of(&self, block: BlockId) -> Line {
        self.log.lines(block.0 as usize)[0]
    }

    /// Follows an instruction at the end of a block.
    fn at_end(&mut self, block: BlockId, line: Line) {
        (self.position, self.line) = (block.end_position(), None);
        let mark = self.instruction(line);
        self.places.at_end.entry(block).or_default().extend(mark);
    }

    /// Follows a jump on `line` at the end of a block.
    fn jump_at_end(&mut self, id: BlockId, line: Line) {
        let block = self.tree.block(id);
        let is_placed = |this: &mut Self, last| {
            !this.must_close(id) && block.labels.is_empty() && this.fall_into(last, line)
        };
        let is_on_same_line = |last| self.tree.line_of(last) == line;
        match block.statements.last() {
            Some(last) if !self.starts_loop && (is_on_same_line(last) || is_placed(self, last)) => {
            }
            _ => self.at_end(id, line),
        }
    }

    /// Follows a jump on `line` that comes after `statement`, if only some of the ways out of that
    /// run into it. Returns whether that is so.
    fn fall_into(&mut self, statement: StatementId, line: Line) -> bool {
        self.activate(line);
        match self.tree.statement(statement) {
            Statement::Do(block) => self.jump_at_end(block, line),
            Statement::If(choice) => {
                let last = choice
                    .otherwise
                    .or(choice.arms().last().map(|(_, block)| block));
                self.jump_at_end(last.expect("an `if` has an arm"), line);
            }
            Statement::While(_)
            | Statement::Return { .. }
            | Statement::Break
            | Statement::Goto(_) => {}
            _ => return false,
        }
        true
    }

    /// Follows what a statement does first, up to any block.
    fn start(&mut self, id: StatementId, follow: impl FnOnce(&mut Self)) {
        let lead = self.leading(follow);
        self.places.before.entry(id).or_default().extend(lead);
    }

    fn condition(&mut self, operand: usize, line: Line) {
        let condition = self.expression_at(operand);
        if condition == ExprId::TRUE || matches!(condition.tag(), Tag::Integer | Tag::String) {
            return;
        }
        let lead = self.leading(|this| this.operand(operand, Use::Tested, line));
        self.wrap(operand, Kind::MarkBefore, lead);
    }

    /// Makes the next instruction the start of a loop, which `id` enters without a jump back.
    fn enter_loop(&mut self, id: StatementId) {
        if !std::mem::replace(&mut self.starts_loop, true) {
            let mark = self.add(0, MarkKind::LoopEntry);
            self.places.before.entry(id).or_default().push(mark);
        }
    }

    fn statement(&mut self, id: StatementId) {
        let (index, line) = (id.0 as usize, self.tree.line_of(id));
        self.position = id.position();
        match self.tree.statement(id) {
            Statement::Call(call) => self.start(id, |this| this.call(call.point.position as usize)),
            Statement::Local { locals, .. } => {
                self.start(id, |this| this.declaration(index, locals))
            }
            Statement::LocalFunction { function, .. } => {
                let line = self.closure(function);
                self.start(id, |this| _ = this.instruction(line));
            }
            Statement::Assign { targets, .. } => {
                self.start(id, |this| this.assignment(index, targets.len()))
            }
            Statement::Return { is_tail_call, .. } => {
                self.start(id, |this| this.results(index, is_tail_call))
            }
            Statement::Break => self.start(id, |this| _ = this.instruction(line)),
            Statement::Goto(label) => {
                self.start(id, |this| _ = this.instruction(line));
                if self.tree.label(label).point.position < id.0
                    && let Some(mark) = self.places.marks.last_mut()
                {
                    mark.kind = MarkKind::JumpBack;
                }
            }
            Statement::Do(block) => self.block(block, Role::Other, false),
            Statement::If(choice) => self.choice(id, choice),
            Statement::While(header) => {
                self.enter_loop(id);
                self.condition(index + 1, self.log.lines(index)[1]);
                self.block(header.body, Role::Other, false);
                self.jump_at_end(header.body, self.last_line_of(header.body));
            }
            Statement::Repeat(header) => {
                self.enter_loop(id);
                self.statements(header.body, Role::Other);
                self.position = header.body.end_position();
                self.condition(index + 1, self.log.lines(index)[1]);
                self.starts_loop = false;
            }
            Statement::NumericFor(header) => self.numeric_for(id, &header),
            Statement::GenericFor(header) => self.generic_for(id, &header),
        }
    }

    fn declaration(&mut self, index: usize, locals: Locals) {
        let values = self.list(index + 3);
        self.push_all(values.clone(), index);
        match (values.clone().last(), self.log.lines(index).last()) {
            (Some(last), Some(line)) => {
                if values.len() < locals.count && !self.tree.is_multiple(self.expression_at(last)) {
                    self.after(last, *line);
                }
            }
            _ => _ = self.instruction(self.line_of(index)),
        }
    }

    fn assignment(&mut self, index: usize, target_count: usize) {
        let (all, lines) = (self.list(index + 2), self.log.lines(index));
        let (values, last) = (all.start + target_count..all.end, all.end - 1);
        for target in all.start..values.start {
            if let Some(store) = self.expression_at(target).record() {
                self.prefix(store);
            }
        }
        let store_line = lines[values.len()];
        if all.len() == 2 && self.expression_at(all.start).tag() == Tag::Local {
            self.compute_into_local(self.expression_at(all.start), last, lines[0], store_line);
            return;
        } else if all.len() == 2 {
            self.operand(last, Use::Operand, lines[0]);
        } else {
            self.push_all(values, index);
        }
        self.after(last, store_line);
    }

    /// The last instruction is the store, which for `function name` is on the first line.
    fn compute_into_local(&mut self, local: ExprId, value: usize, line: Line, store_line: Line) {
        if line == store_line {
            return self.operand(value, Use::Assigned(local), line);
        }
        self.operand(value, Use::Pushed, line);
        self.after(value, store_line);
    }

    fn results(&mut self, index: usize, is_tail_call: bool) {
        let (values, lines) = (self.list(index + 2), self.log.lines(index));
        let Some((last, &line)) = values.clone().last().zip(lines.last()) else {
            self.instruction(self.line_of(index));
            return;
        };
        match values.len() {
            1 => self.operand(last, Use::Operand, line),
            _ => self.push_all(values, index),
        }
        match is_tail_call {
            true => self.activate(line),
            false => self.after(last, line),
        }
    }

    fn choice(&mut self, id: StatementId, choice: tree::If) {
        let index = id.0 as usize;
        let (count, lines) = (choice.arms().len(), self.log.lines(index));
        for (arm, (_, block)) in choice.arms().enumerate() {
            self.position = id.position();
            self.condition(index + 2 + 2 * arm, lines[2 * arm + 1]);
            self.block(block, Role::Then, false);
            if arm + 1 < count || choice.otherwise.is_some() {
                self.jump_at_end(block, self.last_line_of(block));
            }
        }
        if let Some(block) = choice.otherwise {
            self.block(block, Role::Else, false);
        }
    }

    fn is_any_captured(&self, locals: Locals) -> bool {
        let function = self.tree.function(self.function);
        locals.iter().any(|it| function.local(it).is_captured)
    }

    fn numeric_for(&mut self, id: StatementId, header: &tree::NumericFor) {
        let (index, counting) = (id.0 as usize, header.point.position as usize);
        // The loop's variables are not in scope yet.
        self.position = header.point.position;
        self.start(id, |this| {
            this.push_all(index + 3..index + 6, counting);
            this.after(index + 5, header.point.line);
        });
        self.enter_loop(id);
        let variable = Locals {
            first: header.variable,
            count: 1,
        };
        self.block(header.body, Role::Other, self.is_any_captured(variable));
        self.at_end(header.body, self.line_of(index));
    }

    fn generic_for(&mut self, id: StatementId, header: &tree::GenericFor) {
        let (values, iteration) = (self.list(id.0 as usize + 6), header.point.position as usize);
        self.position = header.point.position;
        self.start(id, |this| {
            this.push_all(values.clone(), iteration);
            this.after(values.end - 1, this.log.lines(iteration)[values.len()]);
        });
        // No hook hears of the first call of the iterator. Even the first round starts with a jump back.
        self.starts_loop = true;
        self.block(
            header.body,
            Role::Other,
            self.is_any_captured(header.variables),
        );
        self.at_end(header.body, header.point.line);
        (self.position, self.line) = (header.point.position, None);
        let closing = self.instruction(self.tree.block(header.body).end_line);
        self.places.after.entry(id).or_default().extend(closing);
    }
}
