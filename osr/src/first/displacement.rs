//! Offsets that take no instruction of their own.
//!
//! An address in a heap cell is usually used at once, by a few loads or stores. While that goes on,
//! its slot holds the cell's address, and the offset is added to each access.

use super::Compiler;
use perigord::lifted::Field;
use perigord_pe::plan::{Action, Plan, Step, StepIndex};

impl Compiler<'_> {
    /// The step before `at` adds `bytes` to a word that is not static. Takes it, and the accesses
    /// through its result that follow it before `limit`. Gives the next step.
    pub(super) fn run_displaced(
        &mut self,
        plan: &Plan,
        mut at: StepIndex,
        limit: StepIndex,
        mut bytes: i32,
    ) -> StepIndex {
        let step = &plan.steps[at as usize - 1];
        let mut slot = usize::from(step.result);
        self.path.slots[slot] = self.operand(plan, step.operands[0]);
        loop {
            let (step, base) = (&plan.steps[at as usize], self.path.slots[slot]);
            self.live = step.live;
            if step.live >> slot & 1 == 0 {
                return at;
            }
            let moved = |field: Field| {
                let offset = field.offset.checked_add(bytes)?;
                Some(Field { offset, ..field })
            };
            let (first, second) = (usize::from(step.operands[0]), usize::from(step.operands[1]));
            match step.action {
                _ if first != slot || at >= limit => break,
                Action::Load(field, kind) if let Some(field) = moved(field) => {
                    self.path.slots[usize::from(step.result)] = self.load(base, field, kind);
                }
                Action::Store(field)
                    if second != slot
                        && let Some(field) = moved(field) =>
                {
                    self.store(base, field, self.operand(plan, step.operands[1]));
                }
                Action::Barrier(offset, tags) if let Some(offset) = offset.checked_add(bytes) => {
                    self.barrier(plan, step, offset, tags);
                }
                Action::Offset(_) | Action::Index(_)
                    if plan.steps[at as usize + 1].live >> slot & 1 == 0
                        && let Some(further) = self.constant_offset(plan, step)
                        && let Some(sum) = bytes.checked_add(further) =>
                {
                    (slot, bytes) = (usize::from(step.result), sum);
                    self.path.slots[slot] = base;
                }
                _ => break,
            }
            at += 1;
        }
        self.path.slots[slot] = self.offset(self.path.slots[slot], bytes);
        at
    }

    /// How far an `Offset` or an `Index` leads from its base, if that is a constant.
    #[inline(always)]
    pub(super) fn constant_offset(&self, plan: &Plan, step: &Step) -> Option<i32> {
        match step.action {
            Action::Offset(bytes) => Some(bytes),
            Action::Index(stride) => {
                let index = self.operand(plan, step.operands[1]).bits()? as i64;
                i32::try_from(index.checked_mul(stride.into())?).ok()
            }
            _ => None,
        }
    }
}
