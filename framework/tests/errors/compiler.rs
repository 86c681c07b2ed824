//! The framework trusts what a compiler tells it.

use perigord::hook::{CompiledActivation, Compiler, FrameHeader, LoopOutcome, Unit, Words};
use perigord::stack::{StackTracer, View};

struct Liar;

impl Compiler for Liar {
    fn interpreter_entry(&self) -> usize { 0 }
    fn first_countdown(&self, _: bool) -> u32 { 0 }
    fn call(&self, _: &Unit, _: &[Words]) -> Option<Words> { Some([1, 1]) }
    fn enter_loop(&self, _: &Unit, _: &FrameHeader) -> LoopOutcome { LoopOutcome::Finished }
    fn invalidate(&self, _: usize, _: perigord::hook::CellWrite) {}
    fn walk_segment(&self, _: usize, _: View, _: &mut dyn FnMut(&dyn CompiledActivation) -> bool) -> bool { true }
    fn trace_segment(&self, _: usize, _: &mut StackTracer) {}
    fn statistics(&self, _: &mut dyn FnMut(&'static str, f64)) {}
}

fn main() {}
