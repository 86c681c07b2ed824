//! The compiler of one engine, as the framework's hook sees it.
//!
//! Invariant: no `RefCell` here is borrowed while guest code runs or the heap is used, since either
//! may come back to the runtime: to compile, to invalidate, or to drop dead code.

use crate::code::Registry;
use crate::compilation::Pipeline;
use crate::deopt::{Speculations, StressCountdown};
use crate::profiler::Sampler;
use crate::statistics::Statistics;
use crate::tiering::{Policy, Record};
use crate::{DiscardReason, Event, EventKind, Jit, Subject, entry};
use perigord::hook::{
    CellWrite, CompiledActivation, Compiler, FrameHeader, LoopOutcome, Unit, Words,
};
use perigord::lifted::Tier;
use perigord::stack::{StackTracer, View};
use std::cell::RefCell;
use std::rc::Rc;

pub(crate) struct Runtime {
    pub(crate) options: Jit,
    pub(crate) policy: Policy,
    pub(crate) statistics: Statistics,
    pub(crate) registry: Rc<Registry>,
    pub(crate) pipeline: Pipeline,
    pub(crate) speculations: RefCell<Speculations>,
    pub(crate) stress: Option<StressCountdown>,
    pub(crate) sampler: Option<Sampler>,
}

impl Runtime {
    pub(crate) fn new(options: Jit) -> Runtime {
        let options = Jit {
            is_disabled: options.is_disabled || !Jit::has_backend(),
            ..options
        };
        let stress = options.stress_deoptimization || options.stress_tiers;
        Runtime {
            policy: Policy::new(&options, perigord::seed()),
            statistics: Statistics::default(),
            registry: Rc::default(),
            pipeline: Pipeline::new(&options),
            speculations: RefCell::default(),
            stress: stress.then(|| StressCountdown::new(perigord::seed())),
            sampler: options.profiler.as_ref().and_then(Sampler::start),
            options,
        }
    }

    /// Runs `work` that only a report needs, and keeps its time out of the profile.
    pub(crate) fn for_reports<R>(&self, work: impl FnOnce() -> R) -> R {
        match &self.sampler {
            Some(sampler) => sampler.unsampled(work),
            None => work(),
        }
    }

    /// Tells the log and the listener, if there is either.
    pub(crate) fn report(&self, unit: &Unit, is_loop: bool, kind: impl FnOnce() -> EventKind) {
        let listener = self.options.on_event.as_ref();
        if listener.is_none() && log::max_level() == log::LevelFilter::Off {
            return;
        }
        self.for_reports(|| {
            let event = Event {
                subject: Subject::of(unit, is_loop),
                kind: kind(),
            };
            log::log!(target: event.kind.target(), event.kind.level(), "{event}");
            if let Some(listener) = listener {
                listener(&event);
            }
        });
    }
}

#[allow(unsafe_code)]
// SAFETY: the modules that these methods call keep their contracts.
unsafe impl Compiler for Runtime {
    fn interpreter_entry(&self) -> usize {
        entry::interpreter_entry()
    }

    fn first_countdown(&self, is_loop: bool) -> u32 {
        self.policy.first_countdown(is_loop)
    }

    fn first_review(&self, is_loop: bool) -> u32 {
        self.policy.threshold(Tier::Optimizing, is_loop)
    }

    fn splitting_threshold(&self, callee: &Unit) -> u32 {
        (self.policy).splitting_threshold(Record::of(callee).has_hot_loop.get())
    }

    fn call(&self, unit: &Unit, arguments: &[Words]) -> Option<Words> {
        self.call_hot_function(unit, arguments)
    }

    fn enter_loop(&self, unit: &Unit, frame: &FrameHeader) -> LoopOutcome {
        self.continue_hot_loop(unit, frame)
    }

    fn review_loop(&self, unit: &Unit, frame: &FrameHeader) -> LoopOutcome {
        self.review_first_tier_loop(unit, frame)
    }

    fn invalidate(&self, address: usize, write: CellWrite) {
        self.invalidate_dependents(address, write);
    }

    fn is_profiling(&self) -> bool {
        self.sampler.is_some()
    }

    fn walk_segment(
        &self,
        exit_sp: usize,
        view: View,
        visit: &mut dyn FnMut(&dyn CompiledActivation) -> bool,
    ) -> bool {
        self.walk(exit_sp, view, visit)
    }

    fn trace_segment(&self, exit_sp: usize, stack: &mut StackTracer) {
        self.trace_frames(exit_sp, stack);
    }

    fn after_marking(&self) {
        // The collector may have looked at the same code more than once.
        let outdated = self.registry.take_outdated().into_iter();
        for code in outdated.filter(|code| !code.is_discarded()) {
            let cause = || "a value that it folded was collected".into();
            self.invalidate_code(&code, || DiscardReason::Collected, cause);
        }
    }

    fn at_poll(&self) {
        if let Some(sampler) = &self.sampler {
            sampler.at_poll(&self.registry);
        }
    }

    fn statistics(&self, report: &mut dyn FnMut(&'static str, f64)) {
        report("backend", u8::from(Jit::has_backend()).into());
        self.statistics
            .report(self.pipeline.preparation_time(), report);
        report("live_code_bytes", self.registry.live_bytes() as f64);
        self.pipeline.report_graph_cache(report);
    }
}
