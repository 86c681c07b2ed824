//! Text that is not a program, is oddly saved, or is very large.

use crate::interpret;

#[track_caller]
fn check_error(program: impl Into<Vec<u8>>, expected: &str) {
    let output = interpret(program);
    let message = output.strip_prefix("Error(s) parsing script:\n-- line ");
    assert!(message.is_some_and(|it| it.contains(expected)), "{output}");
}

fn in_main(body: &str) -> String {
    format!("function main() {{\n{body}\n}}")
}

#[test]
fn errors_say_where_and_what() {
    let mistakes = [
        ("x = 1", "3 col 1: expected ';', found '}'"),
        (
            "x = -1;",
            "2 col 5: expected an expression, found '-'; there is no unary minus",
        ),
        ("x = 007;", "2 col 6: expected ';', found a number"),
        ("1 < 2 < 3;", "2 col 7: expected ';', found '<'"),
        ("1 == 1 && 1 < 2 < 3;", "2 col 17: expected ';', found '<'"),
        ("(f)(1);", "2 col 4: expected ';', found '('"),
        ("f(1,);", "2 col 5: expected an expression, found ')'"),
        (
            "if (x) { } else if (y) { }",
            "2 col 17: expected '{', found 'if'",
        ),
        ("x = \"é\" # 1;", "2 col 9: unexpected character '#'"),
        ("x = \"open;", "2 col 5: this string has no closing"),
        ("/* open", "2 col 1: this comment has no closing"),
        (
            "while (x) {",
            "3 col 2: expected '}', found the end of the input",
        ),
        ("f(2) = 4;", "2 col 8: invalid assignment target"),
        (
            "if (x) { continue; }",
            "2 col 10: continue used outside of loop",
        ),
        ("break; ?", "2 col 8: unexpected character '?'"),
    ];
    for (body, expected) in mistakes {
        check_error(in_main(body), expected);
    }
    check_error(
        "",
        "1 col 1: expected 'function', found the end of the input",
    );
}

#[test]
fn an_assignment_ends_where_its_right_side_does() {
    let message = "operation \"<\" not defined for Boolean true, Number 3";
    assert!(interpret(in_main("x = 1 < 2 < 3;")).ends_with(message));
}

#[test]
fn a_program_needs_a_main() {
    let message = "No function main() defined in SL source file.";
    assert_eq!(interpret("function other() { main(); }"), message);
}

#[test]
fn a_byte_order_mark_and_any_line_ends_make_no_difference() {
    let program = "function main() { // one\nprintln(1);\n1 - main;\n}";
    let expected = interpret(program);
    assert!(expected.starts_with("1\nType error at test.sl line 3 col 1:"));
    for line_end in ["\r\n", "\r"] {
        assert_eq!(
            interpret(format!("\u{feff}{}", program.replace('\n', line_end))),
            expected
        );
    }
    check_error(b"\xff\xfef\0u\0", "1 col 1: the text is not valid UTF-8");
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let many = |text: &str| text.repeat(200_000);
    for opening in ["(", "f(", "x = ", "if (x) {", "o["] {
        check_error(in_main(&many(opening)), "nested more than 200 levels deep");
    }
    for link in [" + 1", ".next", "()", " && x"] {
        check_error(
            in_main(&format!("x{};", many(link))),
            "more than 1000 operations",
        );
    }
    check_error(in_main(&many("9")), "more than 100000 digits");
}

#[test]
fn what_is_long_but_within_the_limits_runs() {
    assert_eq!(
        interpret(in_main(&format!("return 0{};", " + 1".repeat(1000)))),
        "1000\n"
    );
    let nested = format!("return {}1{};", "(".repeat(190), ")".repeat(190));
    assert_eq!(interpret(in_main(&nested)), "1\n");
    let steps = (0..5000).map(|n| format!("v{n} = {n}; if (v{n} == 4321) {{ return v{n}; }}"));
    assert_eq!(interpret(in_main(&steps.collect::<String>())), "4321\n");
}
