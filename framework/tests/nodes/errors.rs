//! What the macros refuse, and in which words.

#[test]
fn lifted_code_outside_the_subset_is_a_compile_error() {
    trybuild::TestCases::new().compile_fail("tests/errors/*.rs");
}
