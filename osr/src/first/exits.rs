//! Emitting the places where first-tier code stops: exits, polls, and calls that can invalidate it.

use super::sites::{Exit, Results, Why};
use super::words::Region;
use super::{Compiler, mix};
use crate::backend::Condition;
use perigord::lifted::PollSite;
use perigord_backend::direct::{Assembler, Relation};
use perigord_pe::plan::{Plan, State, StepIndex, slots_in};

/// One inlined method in this many gets a guard in the stress mode.
const STRESS_SPACING: u64 = 6;

impl Compiler<'_> {
    /// Records where the current path has the words of `state` and of its callers.
    pub(super) fn record(&mut self, state: &'static State) -> u32 {
        let caller = self.record_callers(self.activations.len());
        let words = self.path.words(state.live);
        self.sites
            .add_record(state, words, caller, self.newest_area)
    }

    /// The record of the caller of the last of the first `depth` activations.
    fn record_callers(&mut self, depth: usize) -> Option<u32> {
        if let Some(record) = self.activations[depth - 1].caller.as_ref()?.record {
            return Some(record);
        }
        let outer = self.record_callers(depth - 1);
        let caller = self.activations[depth - 1].caller.as_mut()?;
        let state = caller.call.state.as_ref().expect("a lifted call can stop");
        let kept = slots_in(caller.call.kept).zip(&self.frozen[caller.first_word..]);
        let words = kept.filter_map(|(slot, &word)| (state.live >> slot & 1 != 0).then_some(word));
        caller.record = Some(self.sites.add_record(state, words, outer, None));
        caller.record
    }

    /// Ends the current path by leaving for the interpreter.
    pub(super) fn leave(&mut self, state: &'static State, exit: Exit) {
        self.live = state.live;
        self.settle_comparison();
        self.pay_zeros(u64::MAX);
        let record = self.record(state);
        self.sites.add(self.code.trap(), record, Why::Exit(exit));
        self.code.exit();
    }

    /// Leaves at a `deoptimize()`, unless that has happened too often to no effect. Returns whether
    /// it has left.
    pub(super) fn deoptimize(&mut self, state: &'static State, line: u32, step: StepIndex) -> bool {
        let activation = self.activations.last().expect("a method is being compiled");
        let name = mix(mix(activation.name, self.key), step.into()) as u32;
        let leaves = !self.options.speculations.has_failed(name.into());
        if leaves {
            self.leave(state, Exit::Requested { line, name });
        }
        leaves
    }

    /// Leaves if `condition` holds. No live word may depend on the pending comparison.
    pub(super) fn exit_if(&mut self, condition: Condition, record: u32, why: Why) {
        let [goes_on, leaves] = self.code.branch(condition);
        self.code.resume(leaves);
        self.sites.add(self.code.trap(), record, why);
        self.code.exit();
        self.code.resume(goes_on);
        self.path.equality = None;
    }

    /// Follows a call during which the collector may run, or the code be discarded.
    pub(super) fn stop_in_call(&mut self, record: u32, results: Results) {
        let return_address = self.code.patch_point();
        self.sites.add(return_address, record, Why::Call(results));
    }

    pub(super) fn poll(&mut self, site: PollSite, state: &'static State) {
        self.settle_comparison();
        self.pay_zeros(u64::MAX);
        self.path.knowledge.fresh = 0;
        // A collection clears the arguments that a frame has let go of. On entry there are none.
        if site != PollSite::Entry {
            self.lock(&[]);
            self.give_up(Region::Areas);
        }
        let record = self.record(state);
        let is_due = self.code.compare_stack_limit();
        let [goes_on, stops] = self.code.branch(is_due);
        let after = self.code.fragment();
        self.code.resume_rarely(stops);
        self.sites.add(self.code.trap(), record, Why::Poll);
        self.code.jump(after);
        self.code.resume(goes_on);
        self.go_on_in(after);
    }

    /// In the stress mode, may put a guard that fails now and then at the start of `plan`.
    #[inline]
    pub(super) fn plant_stress_guard(&mut self, plan: &'static Plan) {
        let Some(stress) = self.options.stress else {
            return;
        };
        if mix(stress.seed, self.work.into()).is_multiple_of(STRESS_SPACING) {
            self.live = plan.entry.live;
            self.settle_comparison();
            self.pay_zeros(u64::MAX);
            let is_due = self.count_down(stress.countdown as u64, Relation::LessOrEqual);
            let record = self.record(&plan.entry);
            self.exit_if(is_due, record, Why::Exit(Exit::Stress));
        }
    }
}
