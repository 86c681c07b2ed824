//! Which guest calls to inline: by how often they run, the callee's size, and recursion depth.

use super::{Map, Options};
use crate::stamp::Stamp;
use perigord::Node;
use perigord::hook::Unit;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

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
/// A call below this many lifted methods stays a call: inlined, each of the callee's deoptimisation
/// points would have to list them all.
const MAX_LIFTED_DEPTH: usize = 170;
/// How many nodes of one function may be nested inside each other.
const RECURSION_SIZE: u32 = 100;
/// Calls are about as hot as each other within this factor, and are then taken in program order.
const SAME_PRIORITY: f32 = 1.1;

#[derive(Default)]
pub struct Inlining {
    /// The root, then the callees being evaluated.
    active: Vec<Guest>,
    /// The calls that the survey expects to be inlined.
    expected: Vec<Guest>,
    inlined: Vec<Guest>,
    /// The size of each callee met so far, since counting walks its whole tree.
    sizes: Map<*const Unit, u32>,
    budget: u32,
    tag_count: u64,
}

/// The root, or a callee as reached through one chain of calls.
#[derive(Clone, Copy)]
struct Guest {
    unit: *const Unit,
    size: u32,
    /// How often the interpreter ran what the counts of its call sites are relative to.
    runs: u32,
    /// How often it runs for each run of the root.
    frequency: f32,
    /// The lowest frequency on its chain, since it is inlined only if all of that is.
    priority: f32,
}

impl Guest {
    /// A callee of it, which it has called so many times. Its size is left to be counted.
    fn callee(&self, unit: &Unit, calls: Option<u32>) -> Guest {
        let ratio = calls.map_or(1.0, |calls| calls as f32 / self.runs.max(1) as f32);
        let frequency = self.frequency * ratio;
        Guest {
            unit,
            size: 0,
            runs: unit.runs.get(),
            frequency,
            priority: frequency.min(self.priority),
        }
    }

    /// Why it stays a call below `callers`, once so much of the budget is spent on other calls.
    fn refusal(&self, callers: &[Guest], spent: u32, budget: u32) -> Option<&'static str> {
        let Guest {
            size, frequency, ..
        } = *self;
        let recursion = callers.iter().filter(|it| it.unit == self.unit).count() as u32;
        let allowed = (LARGEST_CALLEE * (frequency / HOT).min(1.0)) as u32;
        if self.runs == 0 || frequency < COLD {
            Some("cold")
        } else if callers.len() > MAX_GUEST_DEPTH {
            Some("too deep")
        } else if recursion > 2 || recursion > 0 && (recursion + 1) * size > RECURSION_SIZE {
            Some("recursive")
        } else if size > allowed.max(TRIVIAL_SIZE) {
            Some("too large")
        } else if spent > budget + if size <= TRIVIAL_SIZE { budget / 2 } else { 0 } {
            Some("over budget")
        } else if frequency < (spent as f32 / budget as f32).powi(2).min(NEARLY_ALWAYS) {
            Some("too cold for what is left of the budget")
        } else {
            None
        }
    }
}

impl Inlining {
    pub fn start(&mut self, root: &Unit, runs: u32, options: &Options) {
        (self.tag_count, self.budget) = (root.class.tag_count, options.inlining_budget);
        self.active.push(Guest {
            unit: root,
            size: 0,
            runs,
            frequency: 1.0,
            priority: f32::INFINITY,
        });
        self.survey(root);
    }

    /// Finds the calls that would be inlined if they were decided hottest first. The evaluator meets
    /// them in program order, and so needs to know how much of the budget to leave for those.
    #[allow(unsafe_code)]
    fn survey(&mut self, root: &Unit) {
        // Chains of guests from the root, and their queue. Positive floats sort like their bits.
        let (mut chains, mut queue) = (vec![self.active.clone()], BinaryHeap::new());
        let (mut caller, mut callers, mut spent) = (Some(root), 0, 0);
        loop {
            if let Some(unit) = caller.take() {
                let guest = chains[callers][chains[callers].len() - 1];
                visit_calls((unit.class.tree)(unit), &mut |unit, calls| {
                    let callee = guest.callee(unit, Some(calls));
                    if callee.frequency >= COLD {
                        queue.push((callee.priority.to_bits(), Reverse(chains.len())));
                        chains.push([&chains[callers][..], &[callee]].concat());
                    }
                });
            }
            let Some((_, Reverse(next))) = queue.pop() else {
                return;
            };
            let (callee, above) = chains[next].split_last_mut().expect("a chain has a callee");
            // SAFETY: a call node of the tree keeps it alive, and nothing collects during evaluation.
            let unit = unsafe { &*callee.unit };
            callee.size = self.size_of(unit);
            if (callee.refusal(above, spent + callee.size, self.budget)).is_none() {
                spent += callee.size;
                self.expected.push(*callee);
                (caller, callers) = (Some(unit), next);
            }
        }
    }

    fn size_of(&mut self, unit: &Unit) -> u32 {
        *(self.sizes.entry(unit)).or_insert_with(|| (unit.class.size)(unit))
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
        unit: &Unit,
        calls: Option<u32>,
        depth: usize,
        instructions: usize,
    ) -> bool {
        let caller = self.active.last().expect("the root is active");
        let mut callee = caller.callee(unit, calls);
        callee.size = self.size_of(unit);
        let size_above = |guests: &[Guest], priority: f32| -> u32 {
            let hotter = guests.iter().filter(|it| it.priority > priority);
            hotter.map(|it| it.size).sum()
        };
        let hotter = callee.priority * SAME_PRIORITY;
        let reserved =
            size_above(&self.expected, hotter).saturating_sub(size_above(&self.inlined, hotter));
        let nodes = size_above(&self.inlined, 0.0) + callee.size;
        let spent = nodes.max(instructions as u32 / INSTRUCTIONS_PER_NODE) + reserved;
        let refusal = (callee.refusal(&self.active, spent, self.budget))
            .or((depth > MAX_LIFTED_DEPTH).then_some("too deep"));
        let (size, frequency) = (callee.size, callee.frequency);
        log::debug!(
            target: "inline",
            "{:indent$}{} ({}): {}; {size} nodes, frequency {frequency:.2}",
            "",
            (unit.class.name)(unit),
            unit.position(),
            refusal.unwrap_or("inlined"),
            indent = 2 * (self.active.len() - 1),
        );
        if refusal.is_none() {
            self.inlined.push(callee);
            self.active.push(callee);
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

    /// The sizes of the inlined calls, added up.
    pub fn nodes(&self) -> u64 {
        self.inlined.iter().map(|it| u64::from(it.size)).sum()
    }

    pub fn into_units(self) -> Vec<usize> {
        self.inlined
            .into_iter()
            .map(|it| it.unit as usize)
            .collect()
    }
}

fn visit_calls(node: &dyn Node, visit: &mut dyn FnMut(&Unit, u32)) {
    node.visit_calls(visit);
    node.visit_children(&mut |_, child| visit_calls(child, visit));
}
