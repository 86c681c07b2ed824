//! Origins finer than a method, for a compilation that someone is watching. They change no code.

use super::Evaluator;
use super::words::Word;
use crate::cache::CachedGraph;
use crate::graph::{Extent, Inst, NativeCall, Origin, OriginData};
use perigord::lifted::{Method, Position};

impl Evaluator<'_> {
    /// Gives what follows an origin within the current one, and returns that one.
    fn narrow(&mut self, method: &'static Method, extent: Extent, receiver: Option<u64>) -> Origin {
        let graph = self.builder.graph_mut();
        let outer = graph.origin;
        if self.options.keeps_lines {
            graph.origin = graph.origins.push(OriginData {
                method,
                extent,
                receiver,
                caller: Some(outer),
            });
        }
        outer
    }

    /// Goes back to the origin that one of the methods below has returned.
    pub(super) fn restore_origin(&mut self, outer: Origin) {
        self.builder.graph_mut().origin = outer;
    }

    /// What follows comes from the instruction at `position`.
    pub(super) fn originate_at(&mut self, method: &'static Method, position: Position) {
        self.narrow(method, Extent::Line(method.line_at(position)), None);
    }

    /// What follows comes from a cached call, through the small methods that it was inlined with.
    pub(super) fn originate_in_call(&mut self, cached: &CachedGraph, call: Inst) -> Origin {
        let outer = self.builder.graph().origin;
        if self.options.keeps_lines {
            let callers = cached.callers.get(&call).into_iter().flatten();
            for &(method, position) in callers.chain([&cached.origins[&call]]) {
                self.originate_at(method, position);
            }
        }
        outer
    }

    /// What follows calls native code. That may be the method of a node, which is then its first argument.
    pub(super) fn originate_in_native_call(
        &mut self,
        method: &'static Method,
        call: NativeCall,
        args: &[Word],
    ) {
        let receiver = args.first().and_then(|&first| self.pointer(first));
        self.narrow(method, Extent::NativeCall(call), receiver);
    }

    /// What follows is a round of the current method's keyed loop.
    pub(super) fn originate_in_round(&mut self, key: Option<u64>) -> Origin {
        let method = self.activation().cached.method;
        self.narrow(method, key.map_or(Extent::Whole, Extent::Round), None)
    }
}
