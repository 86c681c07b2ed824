//! The counters behind `--stats`.

use std::cell::Cell;
use std::time::Duration;

/// A number that only grows.
#[derive(Default)]
pub(crate) struct Counter(Cell<u64>);

impl Counter {
    pub(crate) fn increment(&self) {
        self.add(1);
    }

    pub(crate) fn add(&self, amount: u64) {
        self.0.set(self.0.get() + amount);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.get()
    }
}

#[derive(Default)]
pub(crate) struct Statistics {
    pub(crate) compilations: Counter,
    pub(crate) osr_compilations: Counter,
    pub(crate) cancelled_compilations: Counter,
    pub(crate) bailouts: Counter,
    pub(crate) recompilation_caps: Counter,
    pub(crate) code_cache_refusals: Counter,
    pub(crate) deopts: Counter,
    pub(crate) invalidations: Counter,
    pub(crate) failed_speculations: Counter,
    pub(crate) compiled_entries: Counter,
    pub(crate) osr_entries: Counter,
    pub(crate) osr_entry_mismatches: Counter,
    pub(crate) inlined_calls: Counter,
    pub(crate) pure_calls_folded: Counter,
    pub(crate) phi_kinds: Counter,
    pub(crate) code_bytes: Counter,
    pub(crate) compiled_nodes: Counter,
    pub(crate) first_tier_compilations: Counter,
    pub(crate) first_tier_nodes: Counter,
    pub(crate) first_tier_code_bytes: Counter,
    pub(crate) first_tier_entries: Counter,
    pub(crate) first_tier_exits: Counter,
    pub(crate) first_tier_discards: Counter,
    pub(crate) first_tier_bailouts: Counter,
    first_tier_time: Cell<Duration>,
    first_tier_setup_time: Cell<Duration>,
    compile_time: Cell<Duration>,
    evaluation_time: Cell<Duration>,
    longest_compilation: Cell<Duration>,
}

impl Statistics {
    /// Counts a partial evaluation, whatever becomes of its graph.
    pub(crate) fn add_evaluation(&self, time: Duration) {
        self.evaluation_time.update(|total| total + time);
        self.compile_time.update(|total| total + time);
    }

    /// Counts the phases after partial evaluation.
    pub(crate) fn add_generation(&self, time: Duration, whole_compilation: Duration) {
        self.compile_time.update(|total| total + time);
        self.longest_compilation
            .update(|longest| longest.max(whole_compilation));
    }

    /// Counts a first-tier compilation, and the plans that had to be built for it.
    pub(crate) fn add_first_tier(&self, time: Duration, setup: Duration) {
        self.first_tier_time.update(|total| total + time);
        self.first_tier_setup_time.update(|total| total + setup);
    }

    /// `preparation_time` is the part of the first tier's setup that compiler threads have done.
    pub(crate) fn report(
        &self,
        preparation_time: Duration,
        report: &mut dyn FnMut(&'static str, f64),
    ) {
        macro_rules! counters {
            ($($name:ident),*) => {
                $(report(stringify!($name), self.$name.get() as f64);)*
            };
        }
        counters!(
            compilations,
            osr_compilations,
            cancelled_compilations,
            bailouts,
            recompilation_caps,
            code_cache_refusals,
            deopts,
            invalidations,
            failed_speculations,
            compiled_entries,
            osr_entries,
            osr_entry_mismatches,
            inlined_calls,
            pure_calls_folded,
            phi_kinds,
            code_bytes,
            compiled_nodes,
            first_tier_compilations,
            first_tier_nodes,
            first_tier_code_bytes,
            first_tier_entries,
            first_tier_exits,
            first_tier_discards,
            first_tier_bailouts
        );
        for (key, time) in [
            ("first_tier_ms", self.first_tier_time.get()),
            (
                "first_tier_setup_ms",
                self.first_tier_setup_time.get() + preparation_time,
            ),
            ("compile_ms", self.compile_time.get()),
            ("partial_evaluation_ms", self.evaluation_time.get()),
            ("longest_compilation_ms", self.longest_compilation.get()),
        ] {
            report(key, time.as_micros() as f64 / 1e3);
        }
    }
}
