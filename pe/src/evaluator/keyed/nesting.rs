//! Arranges any graph of keys as nested loops, so that the evaluator's output is reducible.
//!
//! A cycle that is entered at its lowest key alone is a loop with that head. One that has other ways
//! in gets a copy of what lies between those and the head. Where that would copy too much, it gets
//! several heads, and each iteration starts by choosing one.
//!
//! Invariant: an edge leads to a later part of its own list or of one around that, or else to a
//! head of a loop that holds it.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::{BTreeMap, BTreeSet};

/// A loop inside so many with several heads has no loops inside it. Each level of loops may be
/// evaluated more than once, and a tangle would otherwise have a level for every few keys.
const MOST_TANGLED_LEVELS: u32 = 2;
/// The same for loops of any sort.
const MOST_LEVELS: u32 = 24;
/// Copies may take as much work as the originals, and this much more.
const FREE_COPYING: u32 = 4000;

pub type Keys = BTreeSet<u64>;

/// What one round of a keyed loop does for each key.
#[derive(Default)]
pub struct Rounds(pub BTreeMap<u64, Round>);

pub struct Round {
    /// The keys that may come next. Not all need have a round.
    pub successors: Vec<u64>,
    /// How much work it takes to evaluate.
    pub work: u32,
}

#[derive(Debug, PartialEq)]
pub enum Part {
    Round(u64),
    Loop { heads: Vec<u64>, body: Vec<Part> },
}

/// How many loops lie around some parts.
#[derive(Clone, Copy, Default)]
struct Depth {
    all: u32,
    tangled: u32,
}

struct Nester<'a> {
    rounds: &'a Rounds,
    /// How much more work copies may take.
    copying: u32,
}

impl Rounds {
    /// The parts for all keys that `start` reaches.
    pub fn nest(&self, start: u64) -> Vec<Part> {
        let all: Keys = self.0.keys().copied().collect();
        let mut nester = Nester {
            rounds: self,
            copying: self.work_of(&all).saturating_add(FREE_COPYING),
        };
        let (starts, none) = (Keys::from([start]), Keys::new());
        nester.parts(&all, starts, &none, Depth::default())
    }

    /// Forgets all but the keys that are on a cycle with `start`, if it is on any.
    pub fn keep_cycles_through(&mut self, start: u64) {
        let (all, none) = (self.0.keys().copied().collect(), Keys::new());
        let components = self.components(&all, &none);
        let own = components.iter().find(|it| it.contains(&start));
        if let Some(own) = own.filter(|own| self.is_cycle(own, &none)) {
            self.0.retain(|key, _| own.contains(key));
        }
    }

    fn work_of(&self, keys: &Keys) -> u32 {
        keys.iter().map(|key| self.0[key].work).sum()
    }

    fn successors(&self, key: u64) -> impl Iterator<Item = u64> {
        self.0[&key].successors.iter().copied()
    }

    /// The strongly connected components of `keys` without the edges to `heads`, each before those
    /// that it leads to.
    fn components(&self, keys: &Keys, heads: &Keys) -> Vec<Keys> {
        let mut graph = DiGraph::<u64, ()>::new();
        let nodes: BTreeMap<u64, NodeIndex> =
            keys.iter().map(|&key| (key, graph.add_node(key))).collect();
        for (&key, &node) in &nodes {
            let targets = self.successors(key).filter(|it| !heads.contains(it));
            for target in targets.filter_map(|it| nodes.get(&it)) {
                graph.add_edge(node, *target, ());
            }
        }
        let keys_of = |nodes: Vec<NodeIndex>| nodes.into_iter().map(|it| graph[it]).collect();
        kosaraju_scc(&graph)
            .into_iter()
            .rev()
            .map(keys_of)
            .collect()
    }

    fn is_cycle(&self, component: &Keys, heads: &Keys) -> bool {
        let repeats =
            |&key: &u64| !heads.contains(&key) && self.successors(key).any(|it| it == key);
        component.len() > 1 || component.iter().any(repeats)
    }

    /// The keys of `cycle` that `entries` reach without passing `head`.
    fn way_to(&self, head: u64, entries: &Keys, cycle: &Keys) -> Keys {
        let (mut way, mut pending) = (Keys::new(), Vec::from_iter(entries.iter().copied()));
        while let Some(key) = pending.pop() {
            if key != head && cycle.contains(&key) && way.insert(key) {
                pending.extend(self.successors(key));
            }
        }
        way
    }

    /// Adds to `heads` until no cycle is left in `keys` without the edges to them. Each cycle has an
    /// edge that does not ascend, and the target of one within a cycle will do.
    fn cut_all_cycles(&self, keys: &Keys, heads: &mut Keys) {
        for cycle in self.components(keys, heads) {
            for &key in &cycle {
                let descends = |target: &u64| *target < key && cycle.contains(target);
                // A key that only leads on, as the end of a backward jump does, cuts no further cycle.
                let cuts =
                    |&target: &u64| target == key || self.successors(target).any(|it| it > target);
                let targets = self.successors(key).filter(|it| descends(it) || *it == key);
                heads.extend(targets.filter(cuts));
            }
        }
    }
}

impl Nester<'_> {
    /// The parts for those of `keys` that `entries` reach, without the edges to `heads`.
    fn parts(&mut self, keys: &Keys, entries: Keys, heads: &Keys, depth: Depth) -> Vec<Part> {
        let (rounds, mut reached, mut parts) = (self.rounds, entries, Vec::new());
        for component in rounds.components(keys, heads) {
            let entries: Keys = component.intersection(&reached).copied().collect();
            let Some(&first) = entries.first() else {
                continue;
            };
            reached.extend(component.iter().flat_map(|&key| rounds.successors(key)));
            match rounds.is_cycle(&component, heads) {
                true => self.add_cycle(&component, entries, depth, &mut parts),
                false => parts.push(Part::Round(first)),
            }
        }
        parts
    }

    fn add_cycle(&mut self, cycle: &Keys, entries: Keys, depth: Depth, parts: &mut Vec<Part>) {
        let lowest = *cycle.first().expect("a cycle has a key");
        let way = self.rounds.way_to(lowest, &entries, cycle);
        let (mut heads, none) = (entries, Keys::new());
        // A way that is most of a tangle would have to be copied again at every level.
        if depth.tangled == 0
            && !self.is_tangled(&way, &heads)
            && let Some(left) = self.copying.checked_sub(self.rounds.work_of(&way))
        {
            self.copying = left;
            let entries = std::mem::replace(&mut heads, Keys::from([lowest]));
            parts.extend(self.parts(&way, entries, &none, depth));
        }
        let depth = Depth {
            all: depth.all + 1,
            tangled: depth.tangled + u32::from(heads.len() > 1),
        };
        if depth.tangled > MOST_TANGLED_LEVELS || depth.all > MOST_LEVELS {
            self.rounds.cut_all_cycles(cycle, &mut heads);
        }
        parts.push(Part::Loop {
            body: self.parts(cycle, heads.clone(), &heads, depth),
            heads: heads.into_iter().collect(),
        });
    }

    /// Whether `keys` hold a cycle with several ways in, of which `entries` are some.
    fn is_tangled(&self, keys: &Keys, entries: &Keys) -> bool {
        let mut reached = entries.clone();
        (self.rounds.components(keys, &Keys::new()).iter()).any(|component| {
            let ways_in = component.intersection(&reached).count();
            reached.extend(
                component
                    .iter()
                    .flat_map(|&key| self.rounds.successors(key)),
            );
            ways_in > 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Key `n` leads to those of `successors[n]`.
    fn rounds(successors: &[&[u64]], work: u32) -> Rounds {
        let round = |successors: &&[u64]| Round {
            successors: successors.to_vec(),
            work,
        };
        Rounds((0..).zip(successors.iter().map(round)).collect())
    }

    fn text(parts: &[Part]) -> String {
        let part = |part: &Part| match part {
            Part::Round(key) => key.to_string(),
            Part::Loop { heads, body } => format!("{heads:?}({})", text(body)),
        };
        parts.iter().map(part).collect::<Vec<_>>().join(" ")
    }

    const NESTED: &[&[u64]] = &[&[1], &[2, 5], &[3, 4], &[2], &[1], &[]];

    #[test]
    fn nested_loops_stay_nested() {
        assert_eq!(text(&rounds(NESTED, 1).nest(0)), "0 [1](1 [2](2 3) 4) 5");
    }

    #[test]
    fn a_start_in_an_inner_loop_finishes_a_copy_of_that_first() {
        let mut rounds = rounds(NESTED, 1);
        rounds.keep_cycles_through(2);
        assert_eq!(text(&rounds.nest(2)), "[2](2 3) 4 [1](1 [2](2 3) 4)");
    }

    #[test]
    fn a_second_way_into_a_loop_is_copied() {
        let rounds = rounds(&[&[1, 2], &[2], &[1, 3], &[]], 1);
        assert_eq!(text(&rounds.nest(0)), "0 2 [1](1 2) 3");
    }

    #[test]
    fn a_tangle_gets_several_heads() {
        let rounds = rounds(&[&[1, 2, 3], &[2, 3], &[1, 3], &[1, 2]], 1);
        let parts = rounds.nest(0);
        assert!(text(&parts).starts_with("0 [1, 2, 3]("), "{}", text(&parts));
    }

    /// Follows `parts` as the evaluator does, from the keys that wait. Gives how many rounds it took.
    fn follow(rounds: &Rounds, parts: &[Part], waiting: &mut Keys) -> usize {
        let mut count = 0;
        for part in parts {
            match part {
                Part::Round(key) => {
                    assert!(waiting.remove(key), "nothing reaches {key}");
                    waiting.extend(rounds.successors(*key));
                    count += 1;
                }
                Part::Loop { heads, body } => {
                    let mut inside = heads.iter().copied().collect();
                    count += follow(rounds, body, &mut inside);
                    waiting.append(&mut inside);
                    waiting.retain(|key| !heads.contains(key));
                }
            }
        }
        count
    }

    proptest! {
        #[test]
        fn every_edge_is_followed_and_little_is_copied(
            edges in prop::collection::vec(prop::collection::vec(0u64..40, 0..4), 40),
        ) {
            let rounds = rounds(&edges.iter().map(Vec::as_slice).collect::<Vec<_>>(), FREE_COPYING);
            let mut waiting = Keys::from([0]);
            let count = follow(&rounds, &rounds.nest(0), &mut waiting);
            prop_assert_eq!(waiting, Keys::new());
            prop_assert!(count <= 2 * edges.len() + 1);
        }
    }
}
