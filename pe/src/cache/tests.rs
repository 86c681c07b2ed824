use super::*;
use crate::graph::{Def, Op, Terminator};
use parking_lot::Mutex;
use perigord::lifted::{Binary, Inst};

fn method(name: &'static str, kinds: &[Kind], parameters: u32, code: Vec<Inst>) -> &'static Method {
    Box::leak(Box::new(Method {
        name,
        file: file!(),
        line: line!(),
        parameters,
        registers: kinds.iter().map(|&kind| Scalar::any(kind)).collect(),
        roles: Vec::new(),
        code,
    }))
}

/// `|x, unused| if x < 100 { x } else { 100 }`
fn clamp(name: &'static str) -> &'static Method {
    let code = vec![
        Inst::Const {
            dst: 2,
            bits: 100,
            kind: Kind::Int,
        },
        Inst::Binary {
            dst: 3,
            op: Binary::Lt,
            left: 0,
            right: 2,
        },
        Inst::Branch {
            condition: 3,
            if_true: 3,
            if_false: 4,
        },
        Inst::Return { values: vec![0] },
        Inst::Return { values: vec![2] },
    ];
    method(name, &[Kind::Int; 4], 2, code)
}

fn exactly(value: u64) -> Stamp {
    Stamp::constant(value, Kind::Int)
}

fn look_up(cache: &mut GraphCache, method: &'static Method, stamps: &[Stamp]) -> Rc<CachedGraph> {
    cache.lookup(method, |position| stamps[position])
}

fn counts(cache: &GraphCache) -> [u64; 3] {
    let statistics = cache.statistics();
    [statistics.hits, statistics.misses, statistics.widenings]
}

/// The constant that a graph without branches returns.
fn constant_result(cached: &CachedGraph) -> Option<u64> {
    let [only] = &cached.segments[..] else {
        return None;
    };
    let Terminator::Return(values) = &cached.graph.blocks[only.block].terminator else {
        return None;
    };
    match cached.graph.values[values[0]].def {
        Def::Const(bits) => Some(bits),
        _ => None,
    }
}

struct Recorder(Mutex<Vec<String>>);

impl log::Log for Recorder {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target() == "cache"
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            self.0.lock().push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

#[test]
fn narrower_stamps_hit() {
    let (mut cache, method) = (GraphCache::new(true), clamp("narrower"));
    let first = look_up(&mut cache, method, &[Stamp::range(0, 90), exactly(0)]);
    let second = look_up(&mut cache, method, &[Stamp::range(70, 80), exactly(0)]);
    assert!(Rc::ptr_eq(&first, &second));
    assert_eq!(first.segments.len(), 1, "the test is folded away");
    assert_eq!(counts(&cache), [1, 1, 0]);
}

#[test]
fn wider_stamps_rebuild_under_the_meet_and_say_so() {
    static RECORDER: Recorder = Recorder(Mutex::new(Vec::new()));
    log::set_logger(&RECORDER).unwrap();
    log::set_max_level(log::LevelFilter::Info);
    let (mut cache, method) = (GraphCache::new(true), clamp("wider"));
    let (narrow, wide) = (Stamp::range(0, 90), Stamp::range(80, 200));
    look_up(&mut cache, method, &[narrow, exactly(0)]);
    let rebuilt = look_up(&mut cache, method, &[wide, exactly(0)]);
    assert_eq!(rebuilt.segments.len(), 3, "the test is back");
    let again = look_up(&mut cache, method, &[narrow, exactly(0)]);
    assert!(Rc::ptr_eq(&rebuilt, &again));
    assert_eq!(counts(&cache), [1, 1, 1]);
    let met = narrow.meet(wide);
    let expected = format!("too specific: wider, argument 0, was {narrow}, now {met}");
    assert!(RECORDER.0.lock().contains(&expected));
}

#[test]
fn a_parameter_that_was_folded_away_is_still_checked() {
    let (mut cache, method) = (GraphCache::new(true), clamp("folded"));
    let seven = look_up(&mut cache, method, &[exactly(7), exactly(0)]);
    assert_eq!(constant_result(&seven), Some(7));
    assert!(seven.segments[0].live.is_empty(), "no parameter survives");
    let eight = look_up(&mut cache, method, &[exactly(8), exactly(0)]);
    assert_eq!(constant_result(&eight), None);
    assert_eq!(counts(&cache), [0, 1, 1]);
}

#[test]
fn a_dead_parameter_causes_no_miss() {
    let (mut cache, method) = (GraphCache::new(true), clamp("dead"));
    look_up(&mut cache, method, &[exactly(7), exactly(1)]);
    look_up(&mut cache, method, &[exactly(7), Stamp::any(Kind::Int)]);
    assert_eq!(counts(&cache), [1, 1, 0]);
}

#[test]
fn widening_ends() {
    let (mut cache, method) = (GraphCache::new(true), clamp("counting"));
    for value in 0..1000 {
        look_up(&mut cache, method, &[exactly(value * 1000), exactly(0)]);
    }
    assert_eq!(counts(&cache), [996, 1, 3]);
}

#[test]
fn keys_hold_no_identity_and_graphs_fold_no_memory() {
    use perigord::lifted::{Access, Field, Width};
    let field = Field {
        offset: 0,
        width: Width::Word,
        access: Access::Immutable,
    };
    let (dst, base) = (1, 0);
    let code = vec![
        Inst::Load { dst, base, field },
        Inst::Return { values: vec![dst] },
    ];
    let method = method("load", &[Kind::Ref, Kind::Int], 1, code);
    let mut cache = GraphCache::new(true);
    look_up(&mut cache, method, &[Stamp::constant(0x10_000, Kind::Ref)]);
    let cached = look_up(&mut cache, method, &[Stamp::constant(0x20_000, Kind::Ref)]);
    let load = &cached.graph.insts[cached.segments[0].insts[0]];
    assert!(matches!(load.op, Op::Load(_)));
    assert_eq!(counts(&cache), [1, 1, 0]);
}

#[test]
fn a_disabled_cache_builds_every_time() {
    let (mut cache, method) = (GraphCache::new(false), clamp("disabled"));
    for _ in 0..3 {
        let cached = look_up(&mut cache, method, &[exactly(500), exactly(0)]);
        assert_eq!(constant_result(&cached), Some(100));
    }
    assert_eq!(counts(&cache), [0, 3, 0]);
}
