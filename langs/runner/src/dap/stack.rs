//! The calls in progress, as the program sees them.

use perigord::stack::Coroutine;
use perigord::{Activation, Gc, Language, Trace, walk_coroutine};
use std::ops::ControlFlow;

/// Finds a call again, for as long as the program does not go on.
#[derive(Clone, Copy, Trace)]
pub(super) struct CallId {
    /// `None` for the engine's own stack.
    stack: Option<Gc<Coroutine>>,
    /// How many newer activations that stack has.
    index: usize,
}

impl CallId {
    /// The call that has reached a probe.
    pub fn innermost() -> CallId {
        let stack = Coroutine::current();
        CallId { stack, index: 0 }
    }

    /// `look` must not run guest code.
    pub fn with<L: Language, R>(self, look: impl FnOnce(&Activation<L>) -> R) -> R {
        let (mut look, mut indices) = (Some(look), 0..);
        let found = walk_coroutine::<L, R>(self.stack, |call| {
            let is_wanted = indices.next() == Some(self.index);
            look.take_if(|_| is_wanted)
                .map_or(ControlFlow::Continue(()), |look| {
                    ControlFlow::Break(look(call))
                })
        });
        found.expect("the program has not gone on")
    }
}

/// The running stack, and then each that waits for the one before.
pub(super) fn active_stacks() -> Vec<Option<Gc<Coroutine>>> {
    Coroutine::active()
        .into_iter()
        .map(Some)
        .chain([None])
        .collect()
}

/// Visits the calls on these stacks that the language does not hide, innermost first.
pub(super) fn for_each_call<L: Language>(
    stacks: &[Option<Gc<Coroutine>>],
    mut visit: impl FnMut(CallId, &Activation<L>),
) {
    for &stack in stacks {
        let (mut index, mut callee) = (0, None);
        walk_coroutine::<L, ()>(stack, |call| {
            if !L::INSPECT.is_hidden(call, callee.replace(call.target())) {
                visit(CallId { stack, index }, call);
            }
            index += 1;
            ControlFlow::Continue(())
        });
    }
}

/// How many calls wait for the running code, its own included.
pub(super) fn depth<L: Language>() -> usize {
    let mut depth = 0;
    for_each_call::<L>(&active_stacks(), |_, _| depth += 1);
    depth
}
