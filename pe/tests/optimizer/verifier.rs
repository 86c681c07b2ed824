//! The verifier and the parser refuse what is broken, and say why.

use perigord_pe::{text::parse, verify::verify};

#[track_caller]
fn assert_invalid(text: &str, problem: &str) {
    let error = verify(&parse(&text.replace(" / ", "\n")).unwrap()).unwrap_err();
    assert!(error.problem.contains(problem), "{error}");
}

#[test]
fn a_use_must_be_dominated() {
    let arms = "b0(v0: int{0,1}): / branch v0, b1, b2 / b1: / v1 = add v0, 1 / return v1 / b2:";
    assert_invalid(&format!("{arms} / return v1"), "does not dominate");
    assert_invalid(&format!("{arms} / deoptimize [v1]"), "does not dominate");
}

#[test]
fn edges_must_fit_their_targets() {
    assert_invalid(
        "b0: / jump b1(1.5) / b1(v0: int): / return v0",
        "do not fit",
    );
    assert_invalid(
        "b0(v0: int{0,1}): / branch v0, b1, b2 / b1: / jump b2 / b2: / return",
        "another predecessor",
    );
    assert_invalid(
        "b0(v0: int{0,1}): / branch v0, b1, b2 / b1: / jump b3 / b2: / jump b4 / b3: / jump b4 / b4: / jump b3",
        "another entry",
    );
}

#[test]
fn operands_must_have_the_right_sort() {
    assert_invalid(
        "b0(v0: float): / v1 = add v0, 1 / return v1",
        "kinds of values",
    );
    assert_invalid("b0: / return o0+8", "is virtual");
}

#[test]
fn a_malformed_line_is_named() {
    assert_eq!(parse("b0:\n  return v9").unwrap_err().line, 2);
}
