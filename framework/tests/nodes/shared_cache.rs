//! A cached case that goes on past its limit in a table.

use crate::toy::{Value, run};
use perigord::heap::{Heap, Weak};
use perigord::{Assumption, Gc, Root, RootedVec, Specialization, State, Trace, specialize};
use std::cell::Cell;

#[derive(Trace)]
struct Scale {
    cases: ScaleCases,
    factor: Cell<i64>,
    unchanged: State<Assumption>,
    computations: Cell<usize>,
}

#[specialize(ScaleCases)]
impl Scale {
    fn apply(&self, value: Value, offset: i64) -> i64 {
        match value {
            #[case(
                scaled, limit = 2, shared,
                cache(known: Gc<i64> = value, known_offset: i64 = offset, result: i64 = self.compute(*value, offset)),
                assume(self.unchanged.get())
            )]
            Value::Boxed(value) if value == known && known_offset == offset => result,
            #[case(uncached)]
            Value::Boxed(value) => self.compute(*value, offset),
            _ => 0,
        }
    }

    fn compute(&self, number: i64, offset: i64) -> i64 {
        self.computations.set(self.computations.get() + 1);
        number * self.factor.get() + offset
    }
}

impl Scale {
    fn new() -> Gc<Scale> {
        Gc::new(Scale {
            cases: ScaleCases::default(),
            factor: Cell::new(2),
            unchanged: State::new(Assumption::new()),
            computations: Cell::new(0),
        })
    }

    /// Applies it to each cell with two offsets, and returns how many results it had to compute.
    fn sweep(&self, cells: &[Gc<i64>]) -> usize {
        for &cell in cells {
            for offset in [0, 1] {
                let expected = *cell * self.factor.get() + offset;
                assert_eq!(self.apply(Value::Boxed(cell), offset), expected);
            }
        }
        self.computations.take()
    }

    fn state(&self) -> String {
        format!("{:?}", self.cases)
    }
}

fn cells(count: i64) -> RootedVec<Gc<i64>> {
    (0..count).map(Gc::new).collect()
}

#[test]
fn each_entry_is_computed_once_however_many_there_are() {
    run(|| {
        let (node, cells) = (Scale::new(), cells(500));
        assert_eq!(node.sweep(&cells[..1]), 2);
        assert_eq!(node.state(), "[scaled(2)]");
        assert!(!node.cases.is_generic());
        assert_eq!(node.sweep(&cells), 998);
        assert_eq!(node.state(), "[scaled(2 and 998 shared)]");
        assert!(node.cases.is_generic());
        assert_eq!(node.sweep(&cells), 0);
        Ok(())
    });
}

#[test]
fn an_active_fallback_does_not_stop_the_caching() {
    run(|| {
        let (node, cells) = (Scale::new(), cells(10));
        assert_eq!(node.apply(Value::Nil, 0), 0);
        assert_eq!([node.sweep(&cells), node.sweep(&cells)], [20, 0]);
        assert_eq!(node.state(), "[scaled(2 and 18 shared), fallback]");
        Ok(())
    });
}

#[test]
fn shared_entries_end_with_their_assumption() {
    run(|| {
        let (node, cells) = (Scale::new(), cells(10));
        node.sweep(&cells);
        node.factor.set(3);
        node.unchanged.get().invalidate();
        // No entry can be made under an assumption that has ended.
        node.sweep(&cells);
        assert!(node.state().contains("uncached"));
        node.unchanged.set(Assumption::new());
        assert_eq!([node.sweep(&cells), node.sweep(&cells)], [20, 0]);
        Ok(())
    });
}

#[test]
fn a_full_table_evicts() {
    run(|| {
        let (node, cells) = (Scale::new(), cells(20_000));
        assert_eq!(node.sweep(&cells), 40_000);
        assert!(node.sweep(&cells) >= 40_000 - 2 - 8192);
        Ok(())
    });
}

#[test]
fn entries_last_as_long_as_what_they_mention_and_keep_none_of_it_alive() {
    #[inline(never)]
    fn use_and_drop(node: &Scale) -> Root<Vec<Weak<i64>>> {
        let dying = cells(10);
        node.sweep(&dying);
        Root::new(dying.iter().map(|&cell| Weak::new(cell)).collect())
    }

    let engine = perigord::Engine::builder().build(crate::toy::Toy::default);
    let (node, dying, living) = engine
        .enter(|_| {
            let (node, living) = (Root::new(Scale::new()), cells(10));
            let dying = use_and_drop(node.get());
            node.get().sweep(&living);
            Ok((node, dying, Root::new(living.to_vec())))
        })
        .unwrap();
    let outcome = engine.enter(|_| {
        Heap::current().collect_young();
        Heap::current().collect();
        assert!(dying.get().iter().all(|weak| weak.get().is_none()));
        assert_eq!(node.get().state(), "[scaled(0 and 20 shared)]");
        assert_eq!(node.get().sweep(living.get()), 0);
        Ok(())
    });
    outcome.unwrap();
}
