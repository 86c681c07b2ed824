//! Cutting blocks and `if`s that are too large to compile whole.

use super::probes::unnumbered;
use super::{Translator, boxed};
use crate::nodes::control::{Arm, Block, Branch, If, IfElse};
use crate::nodes::goto::Jump;
use crate::nodes::region::Alternatives;
use crate::nodes::{NO_ARM, Slots, Statement, Statements};
use perigord::instrument::Replaceable;
use perigord::{Array, Children, Gc, Region, cut_into_regions};
use smallvec::SmallVec;
use std::ops::Range;

/// A function with fewer statements than this is not measured. That saves a walk of every tree, and
/// a statement with a huge expression could not be cut anyway.
const FEWEST_MEASURED: u32 = 300;

impl Translator<'_> {
    fn cut<S: Children>(&self, parts: &[S]) -> Option<Vec<Range<usize>>> {
        (self.statement_count >= FEWEST_MEASURED).then(|| cut_into_regions(parts))?
    }

    /// Probes change where the cuts fall, so a region has no number.
    fn apart(&self, statements: Statements) -> Replaceable<Gc<dyn Statement>> {
        let (locals, location) = (Slots::default(), self.chunk.locate(self.syntax.offset));
        unnumbered(boxed(Region::new(
            Block { statements, locals },
            Some(location),
        )))
    }

    /// The statements of a block.
    pub(super) fn in_sequence(&self, code: &[Gc<dyn Statement>]) -> Statements {
        let number = |code: &[_]| Array::of(code.iter().map(|it| self.numbered.statement(*it)));
        match self.cut(code) {
            Some(runs) => Array::of(runs.into_iter().map(|run| self.apart(number(&code[run])))),
            None => number(code),
        }
    }

    /// A block without locals of its own.
    pub(super) fn unscoped(&self, code: &[Gc<dyn Statement>]) -> Block {
        Block {
            statements: self.in_sequence(code),
            locals: Slots::default(),
        }
    }

    pub(super) fn choice(
        &self,
        mut arms: SmallVec<[Arm<Branch>; 2]>,
        otherwise: Branch,
    ) -> Gc<dyn Statement> {
        if arms.len() == 1 {
            let arm = arms.remove(0);
            return boxed(IfElse { arm, otherwise });
        }
        let Some(runs) = self.cut(&arms) else {
            let arms = Array::of(arms);
            return boxed(If { arms, otherwise });
        };
        let mut arms = arms.into_iter();
        let part = |run: Range<usize>| {
            let (signal, left) = (NO_ARM, Slots::default());
            self.apart(Array::of([unnumbered(boxed(If {
                arms: Array::of(arms.by_ref().take(run.len())),
                otherwise: Branch::Single(unnumbered(boxed(Jump { signal, left }))),
            }))]))
        };
        let parts = Array::of(runs.into_iter().map(part));
        boxed(Alternatives { parts, otherwise })
    }
}
