//! Blocks and statements.

use super::{Code, Translator, boxed};
use crate::nodes::control::{Arm, BeforeLabel, Block, Closing, If, Jump, Return};
use crate::nodes::loops::{Labelled, Repeat, Stretch};
use crate::nodes::{BREAK, GOTO, Slots, Statement};
use crate::state::Site;
use crate::syntax::{self, BlockId, ExprId, Line, LocalId, Point, Reference};
use perigord::{Array, Gc};

/// Each label that is reached only forwards nests what precedes it, up to this many.
const MAX_NESTED_LABELS: usize = 6;

fn unscoped(code: &[Gc<dyn Statement>]) -> Block {
    Block {
        statements: Array::from_slice((), code),
        locals: Slots::default(),
    }
}

impl Translator<'_> {
    /// `code`, and then a block in a scope of its own. `until` is the condition of a `repeat`, which
    /// counts as the last statement of its body.
    pub(super) fn scope(&mut self, mut code: Code, block: BlockId, until: Option<ExprId>) -> Block {
        let start = self.free_slot;
        self.statements(&mut code, self.tree.block(block), 0, until);
        let end = std::mem::replace(&mut self.free_slot, start);
        Block {
            statements: Array::from_slice((), &code),
            locals: Slots { start, end },
        }
    }

    /// Adds the statements from `start` on to `code`. Those after a `<close>` variable go inside its
    /// node.
    pub(super) fn statements(
        &mut self,
        code: &mut Code,
        block: syntax::Block,
        start: usize,
        until: Option<ExprId>,
    ) {
        let count = block.statements.len() + usize::from(until.is_some());
        let (has_labels, first) = (!block.labels.is_empty(), code.len());
        let was_top_level = self.is_top_level;
        self.is_top_level &= !has_labels;
        // Where in the new code each statement at this level starts, if a label may need that.
        let mut offsets = Vec::new();
        for index in start..count {
            if has_labels {
                offsets.push(code.len() - first);
            }
            let Some(statement) = block.statements.get(index) else {
                code.extend(until.map(|condition| self.until(condition)));
                break;
            };
            let statement = self.tree.statement(statement);
            self.statement(code, &statement);
            if block.has_variable_to_close
                && let syntax::Statement::Local { locals, point, .. } = statement
                && let Some(local) = locals.iter().find(|it| self.syntax.local(*it).is_closed)
            {
                let mut rest = Code::new();
                self.statements(&mut rest, block, index + 1, until);
                code.push(self.closing(local, point, block.end_line, &rest));
                break;
            }
        }
        self.is_top_level = was_top_level;
        if !has_labels {
            return;
        }
        let (mut cuts, mut is_loop) = (Vec::new(), false);
        for id in block.labels.iter() {
            let label = self.tree.label(id);
            let index = label.statement as usize;
            // A label at the very end lies outside the scope of every local of the block.
            let offset = match index == count {
                true => (start == 0).then_some(code.len() - first),
                false => index
                    .checked_sub(start)
                    .and_then(|it| offsets.get(it).copied()),
            };
            if let Some(offset) = offset.filter(|_| label.reached_forward || label.reached_backward)
            {
                cuts.push((offset, GOTO + u64::from(id.number())));
                is_loop |= label.reached_backward;
            }
        }
        let line = (block.statements.get(0)).map_or(block.end_line, |it| self.tree.line_of(it));
        let labelled = self.place_labels(&code[first..], &cuts, is_loop, line);
        code.truncate(first);
        code.extend(labelled);
    }

    /// `cuts` holds the offset in `code` and the signal of each label, in order.
    fn place_labels(
        &mut self,
        code: &[Gc<dyn Statement>],
        cuts: &[(usize, u64)],
        is_loop: bool,
        line: Line,
    ) -> Vec<Gc<dyn Statement>> {
        let Some(&(first, _)) = cuts.first() else {
            return code.to_vec();
        };
        let ends = cuts.iter().skip(1).map(|cut| cut.0).chain([code.len()]);
        let parts = cuts
            .iter()
            .zip(ends)
            .map(|(&(start, signal), end)| (signal, &code[start..end]));
        if !is_loop && cuts.len() <= MAX_NESTED_LABELS {
            return parts.fold(code[..first].to_vec(), |before, (signal, after)| {
                let body = unscoped(&before);
                [&[boxed(BeforeLabel { body, signal })], after].concat()
            });
        }
        let stretch = |(signal, code): (u64, &[_])| Stretch {
            signal,
            body: unscoped(code),
        };
        let stretches: Vec<_> = [(u64::MAX, &code[..first])]
            .into_iter()
            .chain(parts)
            .map(stretch)
            .collect();
        let labelled = Labelled {
            stretches: Array::of(stretches),
            slot: self.syntax.slot_count,
        };
        vec![boxed(Repeat(
            self.repeat(labelled, self.chunk.offset_of(line)),
        ))]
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
            body: unscoped(rest),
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
    pub(super) fn statement(&mut self, code: &mut Code, statement: &syntax::Statement) {
        let node = match *statement {
            syntax::Statement::Call(ref call) => self.call_statement(call),
            syntax::Statement::Local { locals, values, .. } => self.declare(code, locals, values),
            syntax::Statement::LocalFunction { local, function } => {
                self.local_function(code, local, function)
            }
            syntax::Statement::Assign { targets, values } => self.assignment(targets, values),
            syntax::Statement::Do(block) => boxed(self.scope(Code::new(), block, None)),
            syntax::Statement::If(choice) => boxed(If {
                arms: Array::of(choice.arms().map(|(condition, block)| {
                    Arm::new(
                        self.expression(condition),
                        self.scope(Code::new(), block, None),
                    )
                })),
                otherwise: (choice.otherwise).map(|block| self.scope(Code::new(), block, None)),
            }),
            syntax::Statement::While(header) => self.while_loop(header),
            syntax::Statement::Repeat(header) => self.repeat_loop(header),
            syntax::Statement::NumericFor(ref header) => self.numeric_for(header),
            syntax::Statement::GenericFor(ref header) => self.generic_for(code, header),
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
            syntax::Statement::Goto(label) => boxed(Jump {
                signal: GOTO + u64::from(label.number()),
                left: self.slots_from(self.tree.label(label).first_free_slot),
            }),
        };
        code.push(node);
    }
}
