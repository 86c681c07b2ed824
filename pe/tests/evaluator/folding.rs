//! What becomes of the tree, the frame and speculations.

use crate::harness::*;
use crate::language::*;
use insta::assert_snapshot;
use perigord_pe::evaluator::Bailout;
use perigord_pe::graph::Op;

#[test]
fn the_tree_and_the_frame_leave_only_arithmetic_and_a_guard() {
    in_engine(|| {
        let function = function(&[set(0, argument()), set(1, add(get(0), 2)), get(1)]);
        assert_snapshot!(text(&evaluated(function)), @"
        poll
        v12 = eq v2, 1
        guard v12
        v13 = add v3, 2
        return 1, v13
        ");
    });
}

#[test]
fn a_state_folds_and_becomes_a_dependency() {
    in_engine(|| {
        let folded = evaluated(function(&[add(setting(40), 2)]));
        assert!(text(&folded).ends_with("return 1, 42"));
        assert_eq!(folded.dependencies.len(), 1);
        assert_eq!(evaluated(function(&[literal(42)])).dependencies, []);
    });
}

#[test]
fn a_pure_call_folds_on_a_constant_and_is_otherwise_made_once() {
    in_engine(|| {
        let square = |operand| apply(Operation::Square, operand);
        let folded = evaluated(function(&[square(literal(7))]));
        assert!(text(&folded).ends_with("return 1, 49"));
        assert_eq!(folded.pure_calls_folded, 1);

        let open = evaluated(function(&[square(argument()), square(argument())]));
        assert_eq!(count(&open.graph, |op| matches!(op, Op::CallNative(_))), 1);
        assert_eq!(open.pure_calls_folded, 0);
    });
}

#[test]
fn a_speculation_that_has_failed_becomes_a_branch() {
    in_engine(|| {
        let compiler = Compiler {
            is_disappointed: true,
            ..Compiler::default()
        };
        let evaluated = compiler.function(function(&[add(argument(), 1)]));
        assert_snapshot!(text(&evaluated.unwrap()), @"
          poll
          v12 = eq v2, 1
          branch v12, b1, b2
        b1:
          v13 = add v3, 1
          jump b3(v13)
        b2:
          jump b3(1)
        b3(v14: int):
          return 1, v14
        ");
    });
}

#[test]
fn a_merge_has_phis_only_for_what_differs() {
    in_engine(|| {
        let function = function(&[
            set(0, literal(1)),
            set(1, literal(5)),
            if_positive(argument(), set(0, literal(2))),
            apply(Operation::Publish, get(1)),
            get(0),
        ]);
        assert_snapshot!(text(&evaluated(function)), @r#"
          poll
          v12 = eq v2, 1
          guard v12
          v13 = lt 0, v3
          branch v13, b1, b2
        b1:
          jump b3(2)
        b2:
          jump b3(1)
        b3(v14: int{1,2}):
          call writes "publish"(1, 5)
          return 1, v14
        "#);
    });
}

#[test]
fn the_work_budget_ends_an_evaluation() {
    in_engine(|| {
        let mut compiler = Compiler::default();
        compiler.options.work_budget = 500;
        assert!(compiler.function(function(&[literal(1)])).is_ok());
        let large = compiler.function(function(&[literal(1); 500]));
        assert!(matches!(
            large,
            Err(Bailout::TooLarge { has_inlined: false })
        ));
    });
}

#[test]
fn the_stack_that_is_allowed_ends_an_evaluation() {
    in_engine(|| {
        let mut compiler = Compiler::default();
        assert!(compiler.function(function(&[literal(1)])).is_ok());
        compiler.options.stack_bytes = 0;
        assert!(matches!(
            compiler.function(function(&[literal(1)])),
            Err(Bailout::TooLarge { has_inlined: false })
        ));
    });
}
