//! The programs of `tests/programs/sl`, and the examples.

use crate::run;
use perigord::Engine;
use perigord_osr::Jit;
use perigord_test_support::backend_test;
use perigord_tests::sl_suite::{Case, Mode};
use std::path::Path;

/// These run nothing often enough to be compiled, even under stress.
const COLD: [&str; 3] = ["builtins", "evaluation_order", "scopes"];

fn check(mode: Mode) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs/sl");
    let cases = Case::find_all(&folder).unwrap();
    assert!(cases.len() > 20);
    for case in cases {
        let (name, verdict) = (case.name(), case.run(mode, |_| None));
        assert_eq!((verdict.difference, verdict.bailouts), (None, 0), "{name}");
        if matches!(mode, Mode::Compile | Mode::Deopt | Mode::All) && !COLD.contains(&&*name) {
            assert!(verdict.compiled_entries > 0, "{name} ran no compiled code");
        }
    }
}

#[test]
fn without_the_jit() {
    check(Mode::NoJit);
}

#[test]
fn by_default() {
    check(Mode::Default);
}

#[backend_test]
fn under_compilation_stress() {
    check(Mode::Compile);
}

#[backend_test]
fn under_deoptimization_stress() {
    check(Mode::Deopt);
}

#[test]
fn under_collection_stress() {
    check(Mode::Gc);
}

#[backend_test]
fn under_all_stress() {
    check(Mode::All);
}

fn synchronous() -> perigord::EngineBuilder<perigord_sl::Sl> {
    Engine::builder().compiler(Jit::new().synchronous(true))
}

#[backend_test]
fn the_hot_loop_example_enters_native_code_and_stays_there() {
    let example = include_str!("../../../langs/sl/examples/hot_loop.sl");
    let (engine, output) = run(synchronous(), example);
    assert_eq!(output, "899999997\n");
    let counts = ["osr_compilations", "deopts"].map(|key| engine.statistic(key));
    assert_eq!(counts, [1.0, 0.0]);
}

#[backend_test]
fn the_deoptimization_example_is_compiled_again() {
    let example = include_str!("../../../langs/sl/examples/deoptimize.sl");
    let (engine, output) = run(synchronous(), example);
    assert_eq!(output, "19999900000\n".repeat(3));
    assert!(engine.statistic("deopts") >= 1.0 && engine.statistic("compilations") >= 2.0);
}

#[backend_test]
fn polymorphic_helpers_are_split() {
    let (engine, _) = run(
        synchronous(),
        include_str!("../../programs/sl/higher_order.sl"),
    );
    assert!(engine.statistic("splits") >= 5.0);
}

#[test]
fn a_tree_prints_with_its_active_cases() {
    let program = "function add(a, b) { return a + b; }
        function main() { add(1, 2); add(9223372036854775807, 1); }";
    let (engine, _) = run(Engine::builder(), program);
    let tree = engine.enter(|sl| Ok(sl.tree("add"))).unwrap();
    assert_eq!(tree.unwrap(), "Body\n  body: Add cases=[small, big]\n");
}
