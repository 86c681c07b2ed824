//! Which guest calls to inline: by how often they run, the callee's size, and recursion depth.

use super::{Map, Options};
use crate::stamp::Stamp;
use perigord::hook::Unit;

/// A callee with no more nodes than this costs about as much inlined as called.
const TRIVIAL_SIZE: u32 = 25;
/// No callee with more nodes than this is inlined.
const LARGEST_CALLEE: f32 = 300.0;
/// A call that runs this often for each run of the root may inline the largest callee.
const HOT: f32 = 0.5;
/// A call that runs this often may use up the budget.
const NEARLY_ALWAYS: f32 = 0.75;
/// A call that runs less often than this stays a call.
const COLD: f32 = 0.01;
/// Polymorphic nodes leave much code each, so the budget also runs out at this many instructions a node.
const INSTRUCTIONS_PER_NODE: u32 = 2;
const MAX_GUEST_DEPTH: usize = 10;
/// Leaves room for the callee's own tree below the evaluator's depth limit.
const MAX_LIFTED_DEPTH: usize = 170;
/// How many nodes of one function may be nested inside each other.
const RECURSION_SIZE: u32 = 100;

#[derive(Default)]
pub struct Inlining {
    /// The root, then the callees being evaluated.
    active: Vec<Guest>,
    /// Each call inlined so far: the unit's address, and the sizes added up.
    inlined: Vec<(usize, u32)>,
    /// The size of each callee met so far, since counting walks its whole tree.
    sizes: Map<usize, u32>,
    tag_count: u64,
}

struct Guest {
    unit: usize,
    /// How often the interpreter ran what the counts of its call sites are relative to.
    runs: u32,
    /// How often it runs for each run of the root.
    frequency: f32,
}

impl Inlining {
    pub fn start(&mut self, root: &Unit, runs: u32) {
        self.tag_count = root.class.tag_count;
        self.active.push(Guest {
            unit: std::ptr::from_ref(root) as usize,
            runs,
            frequency: 1.0,
        });
    }

    /// Every tag of the guest value type.
    pub fn tags(&self) -> Stamp {
        Stamp::range(0, self.tag_count as i64 - 1)
    }

    pub fn is_in_callee(&self) -> bool {
        self.active.len() > 1
    }

    /// Decides on a call that the interpreter made `calls` times. If true, `leave` must follow.
    pub fn enter(
        &mut self,
        callee: &Unit,
        calls: Option<u32>,
        depth: usize,
        instructions: usize,
        options: &Options,
    ) -> bool {
        let caller = self.active.last().expect("the root is active");
        let ratio = calls.map_or(1.0, |calls| calls as f32 / caller.runs.max(1) as f32);
        let frequency = caller.frequency * ratio;
        let unit = std::ptr::from_ref(callee) as usize;
        let size = *(self.sizes.entry(unit)).or_insert_with(|| (callee.class.size)(callee));
        let total = self.inlined.last().map_or(0, |&(_, total)| total) + size;
        let recursion = self.active.iter().filter(|it| it.unit == unit).count() as u32;
        let allowed = (LARGEST_CALLEE * (frequency / HOT).min(1.0)) as u32;
        let budget = options.inlining_budget;
        let spent = total.max(instructions as u32 / INSTRUCTIONS_PER_NODE);
        let refusal = if callee.runs.get() == 0 || frequency < COLD {
            Some("cold")
        } else if self.active.len() > MAX_GUEST_DEPTH || depth > MAX_LIFTED_DEPTH {
            Some("too deep")
        } else if recursion > 2 || recursion > 0 && (recursion + 1) * size > RECURSION_SIZE {
            Some("recursive")
        } else if size > allowed.max(TRIVIAL_SIZE) {
            Some("too large")
        } else if spent > budget + if size <= TRIVIAL_SIZE { budget / 2 } else { 0 } {
            Some("over budget")
        } else if frequency < (spent as f32 / budget as f32).powi(2).min(NEARLY_ALWAYS) {
            // Calls are decided in program order, so the rest of the budget is kept for hot ones.
            Some("too cold for what is left of the budget")
        } else {
            None
        };
        log::debug!(
            target: "inline",
            "{:indent$}{} ({}): {}; {size} nodes, frequency {frequency:.2}",
            "",
            (callee.class.name)(callee),
            callee.position(),
            refusal.unwrap_or("inlined"),
            indent = 2 * (self.active.len() - 1),
        );
        if refusal.is_none() {
            self.inlined.push((unit, total));
            self.active.push(Guest {
                unit,
                runs: callee.runs.get(),
                frequency,
            });
        }
        refusal.is_none()
    }

    pub fn leave(&mut self) {
        self.active.pop();
    }

    pub fn count(&self) -> usize {
        self.inlined.len()
    }

    /// Forgets all but the first `count` inlined calls, and refunds their budget.
    pub fn truncate(&mut self, count: usize) {
        self.inlined.truncate(count);
    }

    pub fn into_units(self) -> Vec<usize> {
        self.inlined.into_iter().map(|(unit, _)| unit).collect()
    }
}
