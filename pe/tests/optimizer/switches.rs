//! Chains of tests on one integer.

use crate::machine;
use perigord_pe::{optimize::optimize, text::parse, verify::verify};
use proptest::prelude::*;

/// Tests `v0` against each constant in turn. A case that is not `compiled` is a guard.
fn chain(cases: &[(i64, bool)]) -> String {
    let mut text = "b0(v0: int):\n".to_owned();
    for (index, &(constant, is_compiled)) in (1..).zip(cases) {
        text += &format!("v{index} = eq v0, {constant}\n");
        let (arm, rest) = (2 * index - 1, 2 * index);
        text += &match is_compiled {
            true => {
                format!("branch v{index}, b{arm}, b{rest}\nb{arm}:\nreturn {index}\nb{rest}:\n")
            }
            false => format!("guard !v{index} [{index}]\n"),
        };
    }
    text + "return 0"
}

#[test]
fn only_long_and_dense_runs_of_cases_get_a_table() {
    let tables = |constants: &[i64]| {
        let cases: Vec<_> = constants.iter().map(|&it| (it, true)).collect();
        crate::optimized(&chain(&cases)).matches("switch").count()
    };
    assert_eq!(tables(&[1, 2, 3, 4, 5]), 0);
    assert_eq!(tables(&[1, 2, 3, 4, 5, 9]), 1);
    assert_eq!(tables(&[1, 100, 200, 300, 400, 500]), 0);
    assert_eq!(tables(&[1, 2, 3, 4, 1001, 1002, 1003, 1004]), 2);
}

fn constants() -> impl Strategy<Value = i64> {
    prop_oneof![8 => -12i64..12, 3 => 1000i64..1010, 1 => i64::MAX - 3..=i64::MAX, 1 => i64::MIN..i64::MIN + 4]
}

proptest! {
    #[test]
    fn a_search_chooses_as_its_chain_did(cases in prop::collection::vec((constants(), prop::bool::weighted(0.8)), 6..40)) {
        let original = parse(&chain(&cases)).unwrap();
        let mut graph = original.clone();
        optimize(&mut graph, &mut |_, graph| verify(graph).unwrap());
        let printed = graph.to_string();
        prop_assert_eq!(&parse(&printed).unwrap().to_string(), &printed);
        for (constant, _) in cases {
            for tested in [-1, 0, 1].map(|offset| [constant.wrapping_add(offset) as u64]) {
                assert!(machine::run(&graph, &tested) == machine::run(&original, &tested), "{tested:?} in\n{printed}");
            }
        }
    }
}
