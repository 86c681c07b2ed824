//! A test mode that runs whole programs as lifted IR, to compare twins with their native halves.
#![allow(unsafe_code)]

use crate::deopt::function_result;
use crate::interpreter::{Mode, run_twin};
use crate::statistics::Counter;
use perigord::IntoCompiler;
use perigord::hook::{CompiledActivation, Compiler, FrameHeader, LoopOutcome, Unit, Words};
use perigord::stack::{StackTracer, View};

/// A stand-in for [`Jit`](crate::Jit) that compiles nothing, and runs every guest call and every
/// iteration in the IR interpreter. The statistic `ir_runs` counts them.
#[derive(Default)]
pub struct IrOnly {
    runs: Counter,
}

impl IntoCompiler for IrOnly {
    fn start(self: Box<Self>) -> Box<dyn Compiler> {
        self
    }
}

// SAFETY: it links no segments, and its results are those of twins.
unsafe impl Compiler for IrOnly {
    fn interpreter_entry(&self) -> usize {
        0
    }

    fn first_countdown(&self, _is_loop: bool) -> u32 {
        0
    }

    fn call(&self, unit: &Unit, arguments: &[Words]) -> Option<Words> {
        self.runs.increment();
        let address = std::ptr::from_ref(unit) as u64;
        let words = [address, arguments.as_ptr() as u64, arguments.len() as u64];
        // SAFETY: a function's body takes its unit and a slice of values.
        let results = unsafe { run_twin((unit.class.body)(), &words, Mode::Lifted) };
        Some(function_result(&results))
    }

    fn enter_loop(&self, unit: &Unit, frame: &FrameHeader) -> LoopOutcome {
        self.runs.increment();
        let words = [
            std::ptr::from_ref(unit) as u64,
            std::ptr::from_ref(frame) as u64,
        ];
        // SAFETY: a loop's body takes its unit and the frame.
        let results = unsafe { run_twin((unit.class.body)(), &words, Mode::LiftedLoop) };
        crate::entry::loop_outcome(results[0])
    }

    fn invalidate(&self, _address: usize, _write: perigord::hook::CellWrite) {}

    fn walk_segment(
        &self,
        _: usize,
        _: View,
        _: &mut dyn FnMut(&dyn CompiledActivation) -> bool,
    ) -> bool {
        true
    }

    fn trace_segment(&self, _: usize, _: &mut StackTracer) {}

    fn statistics(&self, report: &mut dyn FnMut(&'static str, f64)) {
        report("ir_runs", self.runs.get() as f64);
    }
}
