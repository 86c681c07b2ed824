//! Random programs against a model of the object graph.
//!
//! After every collection the heap holds exactly what the model says: everything reachable, and
//! after a minor one also what had already survived, with all that this leads to. A collection that
//! is spread over pauses may keep more, but never less.

use crate::support::*;
use perigord::heap::{HeapOptions, HeapState, Mutable, Weak};
use perigord::{Gc, Root, Tailed, Trace};
use proptest::prelude::*;
use std::cell::Cell;
use std::collections::BTreeSet;

const REGISTERS: usize = 6;

#[derive(Trace)]
struct Head {
    name: usize,
    weak: Option<Weak<Object>>,
    _witness: Witness,
}

#[derive(Trace)]
struct Slot(Mutable<Option<Gc<Object>>>);

type Object = Tailed<Head, Slot>;

/// Operands name registers, and slots modulo an object's length.
#[derive(Clone, Debug)]
enum Step {
    Make {
        into: usize,
        len: usize,
        weak: usize,
    },
    Store {
        object: usize,
        slot: usize,
        value: usize,
    },
    Load {
        into: usize,
        object: usize,
        nth: usize,
    },
    Forget(usize),
    Collect {
        major: bool,
    },
    /// One pause of a collection.
    Pause {
        major: bool,
        units: usize,
    },
}

fn steps(pause_weight: u32) -> impl Strategy<Value = Vec<Step>> {
    let register = || 0..REGISTERS;
    let len = prop_oneof![10 => 1..6usize, 3 => 6..520usize, 1 => 500..2500usize];
    let step = prop_oneof![
        6 => (register(), len, register()).prop_map(|(into, len, weak)| Step::Make { into, len, weak }),
        8 => (register(), 0..2500usize, register())
            .prop_map(|(object, slot, value)| Step::Store { object, slot, value }),
        3 => (register(), register(), 0..3usize)
            .prop_map(|(into, object, nth)| Step::Load { into, object, nth }),
        1 => register().prop_map(Step::Forget),
        2 => prop::bool::weighted(0.25).prop_map(|major| Step::Collect { major }),
        pause_weight => (any::<bool>(), 1..40usize).prop_map(|(major, units)| Step::Pause { major, units }),
    ];
    prop::collection::vec(step, 1..200)
}

#[derive(Default)]
struct Model {
    slots: Vec<Vec<Option<usize>>>,
    weak: Vec<Option<usize>>,
    registers: [Option<usize>; REGISTERS],
    old: BTreeSet<usize>,
}

impl Model {
    fn reachable(&self) -> BTreeSet<usize> {
        let mut queue: Vec<_> = self.registers.iter().flatten().copied().collect();
        let mut found = BTreeSet::new();
        while let Some(name) = queue.pop() {
            if found.insert(name) {
                queue.extend(self.slots[name].iter().flatten());
            }
        }
        found
    }

    fn collect(&mut self, major: bool) {
        let mut queue: Vec<_> = self.registers.iter().flatten().copied().collect();
        queue.extend(std::mem::take(&mut self.old).into_iter().filter(|_| !major));
        while let Some(name) = queue.pop() {
            if self.old.insert(name) {
                queue.extend(self.slots[name].iter().flatten());
            }
        }
        for weak in &mut self.weak {
            weak.take_if(|target| !self.old.contains(target));
        }
    }
}

struct Run {
    model: Model,
    census: Census,
    registers: Root<[Cell<Option<Gc<Object>>>; REGISTERS]>,
}

impl Run {
    fn mutate(&mut self, step: &Step) {
        let (model, registers) = (&mut self.model, self.registers.get());
        match *step {
            Step::Make { into, len, weak } => {
                let head = Head {
                    name: model.slots.len(),
                    weak: registers[weak].get().map(Weak::new),
                    _witness: self.census.witness(),
                };
                model.weak.push(model.registers[weak]);
                model.registers[into] = Some(head.name);
                model.slots.push(vec![None; len]);
                registers[into].set(Some(Tailed::from_fn(head, len, |_| {
                    Slot(Mutable::new(None))
                })));
            }
            Step::Store {
                object,
                slot,
                value,
            } => {
                if let Some(object) = registers[object].get() {
                    let slot = slot % object.len();
                    *object[slot].0.borrow_mut() = registers[value].get();
                    model.slots[object.head.name][slot] = model.registers[value];
                }
            }
            Step::Load { into, object, nth } => {
                if let Some(object) = registers[object].get() {
                    registers[into].set(object.iter().filter_map(|slot| *slot.0.borrow()).nth(nth));
                    let expected = model.slots[object.head.name].iter().flatten().nth(nth);
                    model.registers[into] = expected.copied();
                }
            }
            Step::Forget(register) => {
                registers[register].set(None);
                model.registers[register] = None;
            }
            Step::Collect { major } => model.collect(major),
            Step::Pause { .. } => {}
        }
    }

    /// Unless `is_exact`, it is not known which unreachable objects are left.
    fn compare(&self, is_exact: bool) {
        let name = |object: Option<Gc<Object>>| object.map(|object| object.head.name);
        let registers = self.registers.get().each_ref().map(Cell::get);
        assert_eq!(registers.map(name), self.model.registers);
        if is_exact {
            assert_eq!(self.census.alive(), self.model.old.len());
        }
        let (mut queue, mut seen): (Vec<_>, _) = (registers.into(), BTreeSet::new());
        while let Some(next) = queue.pop() {
            if let Some(object) = next.filter(|object| seen.insert(object.head.name)) {
                let slots = || object.iter().map(|slot| *slot.0.borrow());
                assert!(
                    slots()
                        .map(name)
                        .eq(self.model.slots[object.head.name].clone())
                );
                let weak = object.head.weak.as_ref().and_then(Weak::get);
                let expected = self.model.weak[object.head.name];
                if is_exact || weak.is_some() {
                    assert_eq!(name(weak), expected);
                } else {
                    assert!(expected.is_none_or(|name| !self.model.reachable().contains(&name)));
                }
                queue.extend(slots().chain([weak]).filter(Option::is_some));
            }
        }
    }
}

fn run(heap: &HeapState, steps: &[Step]) {
    let mut run = Run {
        model: Model::default(),
        census: Census::default(),
        registers: Root::new(Default::default()),
    };
    for step in steps {
        out_of_sight(|| run.mutate(step));
        if let Step::Collect { major } = *step {
            if major {
                heap.collect();
            }
            out_of_sight(|| heap.check().unwrap());
            out_of_sight(|| run.compare(true));
        }
    }
}

/// Leaves out the whole collections until the end, so that pauses and stores take turns for long.
fn run_in_pauses(heap: &HeapState, steps: &[Step]) {
    let mut run = Run {
        model: Model::default(),
        census: Census::default(),
        registers: Root::new(Default::default()),
    };
    for step in steps {
        match *step {
            Step::Pause { major, units } => _ = heap.collect_in_part(major, units),
            Step::Collect { .. } => out_of_sight(|| run.compare(false)),
            _ => out_of_sight(|| run.mutate(step)),
        }
    }
    heap.collect();
    run.model.collect(true);
    out_of_sight(|| heap.check().unwrap());
    out_of_sight(|| run.compare(true));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_heap_agrees_with_the_model(steps in steps(0), stress: bool) {
        in_heap_with(HeapOptions { stress, ..Default::default() }, |heap| run(heap, &steps));
    }

    #[test]
    fn collections_in_pauses_lose_nothing(steps in steps(10), stress: bool) {
        in_heap_with(HeapOptions { stress, ..Default::default() }, |heap| run_in_pauses(heap, &steps));
    }
}

#[derive(Trace)]
struct Tree(Option<(Gc<Tree>, Gc<Tree>)>);

fn grow(heap: &HeapState, depth: u32) -> Gc<Tree> {
    if heap.is_collection_due() {
        poll(heap);
    }
    Gc::new(Tree(
        (depth > 0).then(|| (grow(heap, depth - 1), grow(heap, depth - 1))),
    ))
}

fn count(tree: &Tree) -> u32 {
    1 + tree
        .0
        .map_or(0, |(left, right)| count(&left) + count(&right))
}

#[test]
fn heaps_on_eight_threads_do_not_meet() {
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let options = HeapOptions {
                stress: thread == 0,
                ..Default::default()
            };
            scope.spawn(move || {
                in_heap_with(options, |heap| {
                    let kept = grow(heap, 10);
                    while heap.statistics().collections < 2 {
                        assert_eq!(count(&grow(heap, 8)), 511);
                    }
                    assert_eq!(count(&kept), 2047);
                });
            });
        }
    });
}
