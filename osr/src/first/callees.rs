//! Finding the plan of a callee. Building one is the cost that a process pays once.

use hashbrown::{HashMap, HashSet};
use perigord::lifted::Function;
use perigord_pe::plan::{Plan, Planner};
use std::time::{Duration, Instant};

/// Finds the implementation that a `dyn` call reaches.
type Resolve = unsafe fn(u64, u64) -> Function;

/// A plan, or that there can be none. `None` if that is not known yet.
pub(super) type Found = Option<Option<&'static Plan>>;

#[derive(Default)]
pub(super) struct Callees {
    planner: Planner,
    /// By the address of a trait method's [`Resolve`], and a vtable.
    implementations: HashMap<(usize, u64), (Function, Option<&'static Plan>)>,
    /// Whether a plan that the process does not have yet is left to another thread.
    pub delegates: bool,
    /// The functions that this compilation has had to do without a plan for.
    pub missing: Vec<Function>,
    /// The twins that have been left to another thread. None is twice.
    requested: HashSet<usize>,
    /// How long this engine's thread has spent building plans.
    pub planning_time: Duration,
}

impl Callees {
    pub fn plan(&mut self, function: Function) -> Found {
        let known = Planner::known(function);
        let (None, Some(twin)) = (known, function.twin) else {
            return known;
        };
        let is_this = |other: &Function| other.twin.map(|it| it as usize) == Some(twin as usize);
        if self.missing.iter().any(is_this) {
            return None;
        } else if self.delegates && self.requested.insert(twin as usize) {
            self.missing.push(function);
            return None;
        }
        let start = Instant::now();
        let plan = self.planner.plan(function);
        self.planning_time += start.elapsed();
        Some(plan)
    }

    /// # Safety
    /// The two words are one live `dyn` reference of the trait that `resolve` is for.
    #[inline]
    #[allow(unsafe_code)]
    pub unsafe fn implementation(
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
        let found = self.plan(function);
        if let Some(plan) = found {
            self.implementations.insert(key, (function, plan));
        }
        (function, found.flatten())
    }
}
