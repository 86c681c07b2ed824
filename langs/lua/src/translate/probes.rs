//! Probes: where they go in a function's nodes, and how they reach a call that is in progress.
//!
//! | Tag | For | Where |
//! |---|---|---|
//! | `Function` | All | Inside the loop of a function that tail-calls itself |
//! | `Statement` | Debuggers and coverage | Around each statement and condition. `for` passes its own again after each iteration |
//! | `Line` | Hooks | At each [`Mark`](crate::syntax::Mark) |
//!
//! Invariant: with and without marks, a function gets the same [`Numbered`] parts in the same order,
//! and each does the same work. So marks go inside those parts, and never become parts themselves.

use super::{Code, Translator, as_node, boxed, translate, translate_numbering};
use crate::nodes::control::Block;
use crate::nodes::probes::{Followed, Pass};
use crate::nodes::{Operand, Part, Slots, Statement};
use crate::state::{Lua, NO_OPERATION, Preceded, Probe, Site};
use crate::syntax::{BlockId, Expr, ExprId, Line, Point, Position, StatementId};
use hashbrown::HashSet;
use perigord::heap::Heap;
use perigord::instrument::{Probed, Replaceable, Tag, replace_children, wants};
use perigord::stack::Coroutine;
use perigord::{Array, CallTarget, FunctionInfo, Gc, Node, Stored, Trace, walk_coroutine};
use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

/// Numbers the statements of a function, the expressions that stand for statements, and the ends of
/// its loops.
#[derive(Default)]
pub(super) struct Numbered {
    statements: Numbering<Gc<dyn Statement>>,
    operands: Numbering<Operand>,
    ends: Numbering<LoopEnd>,
}

type LoopEnd = Option<Gc<dyn Statement>>;

struct Numbering<C> {
    count: Cell<u32>,
    /// The parts so far, if they are to replace those of an older tree.
    kept: Option<RefCell<Vec<C>>>,
}

impl<C> Default for Numbering<C> {
    fn default() -> Self {
        let (count, kept) = (Cell::new(0), None);
        Numbering { count, kept }
    }
}

impl<C: Stored + Trace + 'static> Numbering<C> {
    fn keeping() -> Self {
        let (count, kept) = (Cell::new(0), Some(RefCell::default()));
        Numbering { count, kept }
    }

    #[inline]
    fn add(&self, part: C) -> Replaceable<C> {
        if let Some(kept) = &self.kept {
            kept.borrow_mut().push(part);
        }
        Replaceable::new(self.count.replace(self.count.get() + 1), part)
    }

    fn into_parts(self) -> Vec<C> {
        self.kept.unwrap_or_default().into_inner()
    }
}

impl Numbered {
    /// Translates `function` again, and puts the new parts in place of those of its `old` body too.
    fn replace(function: &CallTarget<Lua>, old: &dyn Node) {
        let numbered = Numbered {
            statements: Numbering::keeping(),
            operands: Numbering::keeping(),
            ends: Numbering::keeping(),
        };
        translate_numbering(function, &numbered);
        let (statements, operands) = (
            numbered.statements.into_parts(),
            numbered.operands.into_parts(),
        );
        replace_children(old, &[&statements, &operands, &numbered.ends.into_parts()]);
    }

    #[inline]
    pub fn statement(&self, statement: Gc<dyn Statement>) -> Replaceable<Gc<dyn Statement>> {
        self.statements.add(statement)
    }

    #[inline]
    pub fn operand(&self, operand: Operand) -> Part {
        self.operands.add(operand)
    }
}

/// A part that is never replaced, since another translation need not have it.
pub(super) fn unnumbered<C: Stored + Trace>(part: C) -> Replaceable<C> {
    Replaceable::new(u32::MAX, part)
}

/// Gives every function the probes that are wanted now. One that has a call in progress is translated
/// at once, and its old nodes give way to the new ones. Any other waits for its next call.
pub fn translate_all_again() {
    let (mut functions, mut stacks, mut running) = (Vec::new(), vec![None], HashSet::new());
    Heap::current().for_each::<Coroutine>(|coroutine| stacks.push(Some(coroutine)));
    for stack in stacks {
        walk_coroutine::<Lua, ()>(stack, |call| {
            running.insert(Gc::address(call.target()));
            ControlFlow::Continue(())
        });
    }
    Heap::current().for_each::<CallTarget<Lua>>(|function| functions.push(function));
    for function in functions {
        let root = function.root();
        match (root.prototype, root.body.get()) {
            (None, _) => root.probe_builtin(),
            (Some(_), Some(old)) if running.contains(&Gc::address(function)) => {
                Numbered::replace(&function, &*old)
            }
            (Some(_), _) => root.body.set(None),
        }
    }
}

/// Translates a new function at once if statements are probed, so that instruments know them all.
pub(super) fn translate_if_probed(function: &CallTarget<Lua>) {
    if wants(Tag::Statement) {
        translate(function);
    }
}

/// `operand`, after a probe if there is one.
pub(super) fn preceded(probe: Option<Gc<Probe>>, operand: Operand) -> Operand {
    probe.map_or(operand, |probe| {
        Operand::node(Preceded(probe, as_node(operand)))
    })
}

fn group(statements: impl IntoIterator<Item = Gc<dyn Statement>>) -> Block {
    let statements = Vec::from_iter(statements.into_iter().map(unnumbered));
    Block {
        statements: Array::of(statements),
        locals: Slots::default(),
    }
}

impl Translator<'_> {
    fn probe(&self, tag: Tag, point: Point) -> Probe {
        let source = &self.tree.source;
        let location = source.at(source.line_span(point.line));
        Probe::new(tag, Site::code(point) | NO_OPERATION, Some(location))
    }

    pub(super) fn function_probe(&self, info: &FunctionInfo) -> Option<Gc<Probe>> {
        Probe::install(Tag::Function, || {
            let mut probe = Probe::function(info);
            if let Some(location) = &mut probe.location {
                // Only a main chunk may have an empty span at the very start.
                location.span.end += u32::from(self.syntax.first_line != 0);
            }
            // The site has no line, so that a hook hears of whichever comes first.
            let last = self.syntax.parameters().iter().last();
            let position = last.map_or(0, |it| self.syntax.local(it).live.start);
            probe.site = Site::code(Point { position, line: 0 }) | NO_OPERATION;
            probe
        })
    }

    pub(super) fn statement_probe(
        &self,
        position: Position,
        line: impl FnOnce() -> Line,
    ) -> Option<Gc<Probe>> {
        let describe = || {
            self.probe(
                Tag::Statement,
                Point {
                    position,
                    line: line(),
                },
            )
        };
        (self.probes_statements).then(|| Probe::install(Tag::Statement, describe))?
    }

    fn mark(&self, number: u32) -> Option<Gc<Probe>> {
        let mark = self.marks?.get(number);
        Probe::install(Tag::Line, || {
            let mut probe = self.probe(Tag::Line, mark.point);
            probe.detail = mark.to_detail();
            probe
        })
    }

    fn passes(&self, marks: &[u32]) -> impl Iterator<Item = Gc<dyn Statement>> {
        (marks.iter()).filter_map(|number| Some(boxed(Pass(self.mark(*number)?))))
    }

    /// What `translate` makes of the expression inside the marks of `id`, with those marks.
    pub(super) fn marked(
        &mut self,
        id: ExprId,
        translate: impl FnOnce(&mut Self, ExprId) -> Operand,
    ) -> Operand {
        if self.marks.is_none() {
            return translate(self, id);
        }
        let (mut inside, mut marks) = (id, Vec::new());
        while let Expr::Marked {
            inner,
            mark,
            is_before,
        } = self.tree.expression(inside)
        {
            marks.push((mark, is_before));
            inside = inner;
        }
        let inner = translate(self, inside);
        (marks.into_iter().rev()).fold(inner, |operand, (mark, is_before)| match self.mark(mark) {
            Some(probe) if !is_before => Operand::node(Followed(operand, probe)),
            probe => preceded(probe, operand),
        })
    }

    /// The condition with this index in an `if`, or that of a loop, whose locals are at `position`.
    pub(super) fn condition(
        &mut self,
        id: StatementId,
        arm: usize,
        condition: ExprId,
        position: Position,
    ) -> Operand {
        let child = self.expression(condition);
        let probe = self.statement_probe(position, || {
            self.chunk.line_log().line_of_condition(id, arm)
        });
        probe.map_or(child, |probe| Operand::node(Probed { probe, child }))
    }

    /// The results of a `return` that is no statement of its own, with its probes.
    pub(super) fn probed_results(&self, id: StatementId, results: Operand) -> Operand {
        let child = self.after_marks(self.marks.map_or(&[], |it| it.before(id)), results);
        let probe = self.statement_probe(id.position(), || self.tree.line_of(id));
        probe.map_or(child, |probe| Operand::node(Probed { probe, child }))
    }

    /// The results of a function that has run to the end of `block`, after the marks there.
    pub(super) fn at_function_end(&self, block: BlockId, results: Operand) -> Operand {
        let Some(marks) = self.marks else {
            return results;
        };
        let results = self.after_marks(marks.at_end(self.syntax.body), results);
        match block == self.syntax.body {
            true => results,
            false => self.after_marks(marks.at_end(block), results),
        }
    }

    fn after_marks(&self, marks: &[u32], operand: Operand) -> Operand {
        (marks.iter().rev()).fold(operand, |operand, mark| preceded(self.mark(*mark), operand))
    }

    /// Gives its probes to the statement whose code starts at `first`.
    #[cold]
    pub(super) fn add_probes(
        &self,
        code: &mut Code,
        first: usize,
        id: StatementId,
        probe: Option<Gc<Probe>>,
    ) {
        if let Some(marks) = self.marks {
            self.surround(&mut code[first], marks.before(id), &[]);
            self.surround(code.last_mut().expect("it has code"), &[], marks.after(id));
        }
        // Statements are probed from the start or never, so this may change the number of parts.
        if let Some(probe) = probe {
            let child = match code[first..] {
                [only] => only,
                _ => boxed(self.unscoped(&code[first..])),
            };
            code.truncate(first);
            code.push(boxed(Probed { probe, child }));
        }
    }

    fn surround(&self, statement: &mut Gc<dyn Statement>, before: &[u32], after: &[u32]) {
        if !(before.is_empty() && after.is_empty()) {
            let all = self
                .passes(before)
                .chain([*statement])
                .chain(self.passes(after));
            *statement = boxed(group(all));
        }
    }

    /// Adds the marks at the end of a block to its last statement, if it has any.
    #[inline]
    pub(super) fn add_marks_at_end(&self, code: &mut Code, block: BlockId) {
        if let (Some(marks), Some(last)) = (self.marks, code.last_mut()) {
            self.surround(last, &[], marks.at_end(block));
        }
    }

    /// The probes at the end of a loop's body: its marks, and that of its `for`.
    pub(super) fn end_of_body(
        &self,
        block: BlockId,
        header: Option<Gc<Probe>>,
    ) -> Replaceable<LoopEnd> {
        let marks = self.passes(self.marks.map_or(&[], |it| it.at_end(block)));
        let all = Code::from_iter(marks.chain(header.map(|probe| boxed(Pass(probe)))));
        (self.numbered.ends).add((!all.is_empty()).then(|| boxed(group(all))))
    }
}
