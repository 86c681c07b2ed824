//! Tiny at each step of the tutorial, and the helpers that the page teaches.

#[path = "../examples/by_hand.rs"]
mod by_hand;
#[path = "../examples/steps/stages.rs"]
mod stages;

use perigord::Launch;
use perigord_osr::testing::{Mode, Run, assert_all_lifted, compare_modes};
use perigord_osr::{Jit, LeftoverKind};
use perigord_test_support::backend_test;
use perigord_tutorial::Tiny;
use stages::{plain, specialized, with_loops};

const SQUARES: &str = "
    fn square(x) { x * x }
    sum = 0; i = 0;
    while i < 100 { sum = sum + square(i); i = i + 1 }
    print(sum)";

#[test]
fn squares_add_up_in_a_clean_loop() {
    let run = compare_modes::<Tiny>(SQUARES);
    assert_eq!(run.output, "328350\n");
    run.assert_loops_are_clean();
    assert_all_lifted();
}

#[backend_test]
#[should_panic(
    expected = "native call of Binary::apply, on every iteration, in main (test.tiny:4)"
)]
fn a_boundary_makes_a_loop_unclean() {
    Run::compiled::<with_loops::language::Tiny>(SQUARES).assert_loops_are_clean();
}

#[backend_test]
#[should_panic(expected = "no compiled code ran")]
fn a_program_that_stays_cold_proves_nothing() {
    compare_modes::<Tiny>("print(1)");
}

/// What is left in the loop that was compiled last, if one was.
fn left_in_loop<L: Launch>() -> Option<Vec<String>> {
    let program = include_str!("../programs/bench.tiny").replace("6000", "30");
    let run = compare_modes::<L>(&program);
    let points = || (0..30_i64).map(|i| (i * 7919 % 1009, i * i % 997));
    let pairs = points().flat_map(|(x, y)| points().map(move |(u, v)| (x - u, y - v)));
    let near = pairs.filter(|(x, y)| x * x + y * y < 10_000).count();
    assert_eq!(run.output, format!("{near}\n"));
    let code = run.compilations.iter().rfind(|it| it.subject.is_loop)?;
    let mut kinds: Vec<_> = code
        .leftovers
        .iter()
        .map(|it| it.kind.to_string())
        .collect();
    kinds.sort();
    kinds.dedup();
    Some(kinds)
}

#[backend_test]
fn each_step_takes_something_out_of_the_benchmark() {
    assert_eq!(left_in_loop::<plain::language::Tiny>(), None);
    let left = left_in_loop::<with_loops::language::Tiny>().unwrap();
    assert_eq!(left, ["generic call", "native call of Binary::apply"]);
    let left = left_in_loop::<specialized::language::Tiny>().unwrap();
    assert_eq!(left, ["generic call"]);
    assert_eq!(left_in_loop::<Tiny>(), Some(Vec::new()));
}

#[test]
fn a_long_sum_and_a_long_chain_of_conditions_are_optimised() {
    let sum = vec!["x"; 300].join(" + ");
    let chain: String = (0..300)
        .map(|it| format!("if x == {it} {{ {it} }} else {{ "))
        .collect();
    for (body, result) in [(sum, "90000\n"), (chain + "7" + &"}".repeat(300), "7\n")] {
        let run = Run::compiled::<Tiny>(&format!(
            "fn f(x) {{ {body} }} i = 0; while i < 30 {{ y = f(300); i = i + 1 }} print(y)"
        ));
        assert_eq!(run.output, result);
    }
}

#[test]
fn integers_give_way_to_floats_in_mid_loop() {
    let run =
        compare_modes::<Tiny>("x = 1; i = 0; while i < 200 { x = x * 2; i = i + 1 } print(x)");
    assert_eq!(run.output, format!("{:?}\n", 2f64.powi(200)));
    if Jit::has_backend() {
        let guard = "a guard failed in main (test.tiny:1), node Binary, at Binary::apply";
        assert!(run.log().contains(guard), "{}", run.log());
        let leftovers = &run.compilations.last().unwrap().leftovers;
        let generic = LeftoverKind::GenericNode("cases=[integers, floats]".into());
        assert_eq!(
            leftovers.iter().map(|it| &it.kind).collect::<Vec<_>>(),
            [&generic]
        );
    }
}

#[backend_test]
fn an_array_that_escapes_is_reported() {
    let run = compare_modes::<Tiny>(
        "keep = array(1); i = 0;
         while i < 100 { keep[0] = array(2); i = i + 1 }
         print(len(keep[0]))",
    );
    assert_eq!(run.output, "2\n");
    let left = run.compilations[0].leftovers[0].to_string();
    let expected = "allocation of Array<Var<Value>>, on every iteration, in main (test.tiny:2)";
    assert!(left.starts_with(expected), "{left}");
}

#[backend_test]
fn an_allocation_is_placed_where_it_is_made_and_not_where_it_escapes() {
    let run = Run::compiled::<Tiny>(
        "keep = array(1); i = 0;
         while i < 100 {
           made = array(2);
           keep[0] = made; made = 0; i = i + 1
         }",
    );
    let place = run.compilations[0].leftovers[0].place.to_string();
    let expected = "main (test.tiny:3), node Builtin, at Builtin::evaluate";
    assert!(place.starts_with(expected), "{place}");
}

#[test]
fn an_error_in_compiled_code_is_the_interpreters() {
    let run = compare_modes::<Tiny>("a = array(90); i = 0; while 1 { a[i] = i; i = i + 1 }");
    assert_eq!(run.transcript(), "no such element");
}

#[test]
fn bad_programs_get_a_message() {
    let (nested, chained) = ("(".repeat(100_000), "1".to_owned() + &"+1".repeat(100_000));
    for (program, message) in [
        ("\u{feff}print(1);\r\nprint(2.5) # two\r\n", "1\n2.5\n"),
        ("print(1", "expected )"),
        ("x = é + €", "expected a name or a value"),
        ("1x", "expected a number"),
        ("print(1); f()", "1\nno such function"),
        ("array(0 - 1)", "wrong argument"),
        ("array(1) + 1", "expected numbers"),
        ("fn f() { f() } f()", "stack overflow"),
        (&nested, "expected less nesting"),
        (&chained, "expected less nesting"),
    ] {
        assert_eq!(
            Run::new::<Tiny>(Mode::Interpreted, program).transcript(),
            message
        );
    }
}

#[backend_test]
fn the_tree_built_by_hand_enters_its_loop() {
    by_hand::main();
}
