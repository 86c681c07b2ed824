//! Finding the plan of a callee. Building one is the cost that a process pays once.

use hashbrown::HashMap;
use perigord::lifted::Function;
use perigord_pe::plan::{Plan, Planner};
use std::time::{Duration, Instant};

/// Finds the implementation that a `dyn` call reaches.
type Resolve = unsafe fn(u64, u64) -> Function;

#[derive(Default)]
pub(crate) struct Callees {
    planner: Planner,
    /// By the address of a trait method's [`Resolve`], and a vtable.
    implementations: HashMap<(usize, u64), (Function, Option<&'static Plan>)>,
    /// How long this engine has spent building plans.
    pub(crate) planning_time: Duration,
}

impl Callees {
    pub(super) fn plan(&mut self, function: Function) -> Option<&'static Plan> {
        Planner::known(function).unwrap_or_else(|| {
            let start = Instant::now();
            let plan = self.planner.plan(function);
            self.planning_time += start.elapsed();
            plan
        })
    }

    /// # Safety
    /// The two words are one live `dyn` reference of the trait that `resolve` is for.
    #[inline]
    #[allow(unsafe_code)]
    pub(super) unsafe fn implementation(
        &mut self,
        resolve: Resolve,
        [receiver, vtable]: [u64; 2],
    ) -> (Function, Option<&'static Plan>) {
        let key = (resolve as usize, vtable);
        if let Some(&known) = self.implementations.get(&key) {
            return known;
        }
        // SAFETY: the caller's promise.
        let function = unsafe { resolve(receiver, vtable) };
        let found = (function, self.plan(function));
        self.implementations.insert(key, found);
        found
    }
}
