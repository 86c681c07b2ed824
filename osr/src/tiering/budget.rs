//! How much compiling a program has earned.
//!
//! Thresholds alone overspend: a caller is compiled with all that it inlines, and again after each
//! invalidation. So partial evaluation is paid for out of the time that hot code has spent in the
//! interpreter, and while that account is overdrawn, nothing more is compiled. Whatever the program
//! does, compiling then costs no more than a share of the interpreting that it is meant to save.
//!
//! Both sides are counted and not timed, so that runs repeat.

use std::cell::Cell;

/// What a program starts with, in instructions evaluated: enough for its first few loops.
const ALLOWANCE: i64 = 30_000;

/// Running a tree once earns an instruction for this many of its nodes.
const NODES_PER_INSTRUCTION: u64 = 50;

pub(crate) fn knob(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

pub(crate) struct Budget(Cell<i64>);

impl Budget {
    pub(crate) fn new() -> Budget {
        Budget(Cell::new(knob("K_ALLOW", ALLOWANCE as u64) as i64))
    }

    /// Credits `runs` of a tree in the interpreter, and returns whether it may now be compiled.
    pub(crate) fn earn(&self, runs: u32, nodes: u32) -> bool {
        let earned = u64::from(runs) * u64::from(nodes) / knob("K_RATE", NODES_PER_INSTRUCTION);
        self.0.update(|left| left.saturating_add_unsigned(earned));
        self.0.get() > 0
    }

    pub(crate) fn spend(&self, instructions: u32) {
        self.0.update(|left| left - i64::from(instructions));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overdraft_is_paid_off_by_interpreting() {
        let budget = Budget::new();
        assert!(budget.earn(0, 0));
        budget.spend(ALLOWANCE as u32 + 1000);
        let nodes = NODES_PER_INSTRUCTION as u32;
        assert!(!budget.earn(600, nodes));
        assert!(budget.earn(600, nodes));
    }
}
