//! Loops.

use super::probes::unnumbered;
use super::{Code, Translator, boxed};
use crate::nodes::control::Block;
use crate::nodes::loops::{Body, Count, GenericFor, Iterate, NumericFor, Repeat, Until, While};
use crate::nodes::{Operand, Slots, Statement};
use crate::state::{NO_OPERATION, Probe, Site};
use crate::syntax::{self, BlockId, ConditionalLoop, Point, StatementId};
use crate::value::Value;
use perigord::{Array, Gc};
use std::mem::replace;

impl Translator<'_> {
    /// `header` is the probe of a `for`.
    fn loop_body(
        &mut self,
        code: Code,
        block: BlockId,
        until: Option<StatementId>,
        header: Option<Gc<Probe>>,
    ) -> Body {
        let outer_slot = replace(&mut self.loop_slot, self.free_slot);
        let body = self.repeated(|this| this.scope(code, block, until));
        self.loop_slot = outer_slot;
        let end = self.end_of_body(block, header);
        Body { block: body, end }
    }

    /// Translates something that runs in each iteration.
    fn repeated<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> T {
        let was_top_level = replace(&mut self.is_top_level, false);
        let nodes = translate(self);
        self.is_top_level = was_top_level;
        nodes
    }

    fn unprepared(&mut self, id: StatementId, iteration: While, offset: u32) -> Gc<dyn Statement> {
        let (position, line) = (id.position(), self.tree.line_of(id));
        let site = self.loop_site(Site::code(Point { position, line }) | NO_OPERATION);
        let iterations = self.repeat(iteration, offset);
        boxed(Repeat { site, iterations })
    }

    fn loop_site(&self, code: u64) -> u64 {
        self.marks.map_or(code, |_| 0)
    }

    pub(super) fn while_loop(
        &mut self,
        id: StatementId,
        header: ConditionalLoop,
    ) -> Gc<dyn Statement> {
        let condition =
            self.repeated(|this| this.condition(id, 0, header.condition, id.position()));
        let iteration = While {
            condition: self.numbered.operand(condition),
            profile: Default::default(),
            body: self.loop_body(Code::new(), header.body, None, None),
        };
        self.unprepared(id, iteration, header.offset)
    }

    pub(super) fn repeat_loop(
        &mut self,
        id: StatementId,
        header: ConditionalLoop,
    ) -> Gc<dyn Statement> {
        let iteration = While {
            condition: unnumbered(Operand::constant(Value::True)),
            profile: Default::default(),
            body: self.loop_body(Code::new(), header.body, Some(id), None),
        };
        self.unprepared(id, iteration, header.offset)
    }

    pub(super) fn until(&mut self, id: StatementId) -> Gc<dyn Statement> {
        let syntax::Statement::Repeat(header) = self.tree.statement(id) else {
            unreachable!("only `repeat` has an `until`")
        };
        boxed(Until {
            condition: self.condition(id, 0, header.condition, header.body.end_position()),
            profile: Default::default(),
            locals: self.slots_from(self.loop_slot),
        })
    }

    pub(super) fn numeric_for(
        &mut self,
        header: &syntax::NumericFor,
        probe: Option<Gc<Probe>>,
    ) -> Gc<dyn Statement> {
        let (start, limit) = (self.expression(header.start), self.expression(header.limit));
        let step = self.expression(header.step);
        let site = Site::code(header.point);
        let (first, variable) = (
            self.slot(header.state.first),
            self.syntax.local(header.variable),
        );
        let outer_slot = replace(&mut self.free_slot, variable.slot + 1);
        let count = Count {
            counter: if variable.is_captured || variable.is_assigned {
                first
            } else {
                variable.slot
            },
            last: first + 1,
            variable: variable.slot,
            fixed_step: if let Some(Value::Int(step)) = step.as_constant() {
                step
            } else {
                0
            },
            profile: Default::default(),
            cases: Default::default(),
            body: self.loop_body(self.capture([header.variable]), header.body, None, probe),
        };
        let locals = self.slots_from(first);
        self.free_slot = outer_slot;
        let (profile, iterations) = (Default::default(), self.repeat(count, header.offset));
        boxed(NumericFor {
            start,
            limit,
            step,
            site,
            loop_site: self.loop_site(site),
            locals,
            profile,
            cases: Default::default(),
            iterations,
        })
    }

    pub(super) fn generic_for(
        &mut self,
        code: &mut Code,
        header: &syntax::GenericFor,
        probe: Option<Gc<Probe>>,
    ) -> Gc<dyn Statement> {
        let outer_slot = self.free_slot;
        let opening = (self.open_traversal(header.state, header.values))
            .unwrap_or_else(|| self.declare(code, header.state, header.values));
        let start = self.slot(header.variables.first);
        let variables = Slots {
            start,
            end: start + header.variables.count as u32,
        };
        self.free_slot = variables.end;
        let iterate = Iterate {
            iterator: self.slot(header.state.first),
            variables,
            site: Site::code(header.point),
            profile: Default::default(),
            cases: Default::default(),
            elements: Default::default(),
            in_array: Default::default(),
            beyond_array: Default::default(),
            inherits: Default::default(),
            dispatch: Default::default(),
            body: self.loop_body(
                self.capture(header.variables.iter()),
                header.body,
                None,
                probe,
            ),
        };
        let (cases, iterations) = (Default::default(), self.repeat(iterate, header.offset));
        let (rest, end_line) = (
            boxed(GenericFor { cases, iterations }),
            self.tree.block(header.body).end_line,
        );
        let closing = self.closing(header.state.get(3), header.closing, end_line, &[rest]);
        let locals = self.slots_from(outer_slot);
        self.free_slot = outer_slot;
        boxed(Block {
            statements: Array::of([opening, closing].map(|it| self.numbered.statement(it))),
            locals,
        })
    }
}
