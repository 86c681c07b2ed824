//! Compile errors, recovery from them, and the limits.

use perigord::{CapturedOutput, Engine, Error, GuestErrorKind, Launch, Source};
use perigord_lox::Lox;

const TOO_DEEP: &str = "Can't nest more than 1000 levels deep.";

/// The output, or the syntax errors.
fn run(text: impl Into<Vec<u8>>) -> Result<Vec<u8>, String> {
    let output = CapturedOutput::default();
    let engine = Engine::builder().output(output.clone()).build(Lox::create);
    match engine.enter(|lox| lox.run_program(&Source::new("test.lox", text), &[])) {
        Ok(()) => Ok(output.take()),
        Err(Error::Guest(error)) if error.kind == GuestErrorKind::Syntax => {
            assert_eq!(output.take_text(), "", "nothing runs");
            Err(error.to_string())
        }
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn each_mistake_has_the_books_message() {
    for (text, error) in [
        ("print 1", " at end: Expect ';' after value."),
        ("print @;", ": Unexpected character."),
        ("print \"a", ": Unterminated string."),
        ("print 1.;", " at ';': Expect property name after '.'."),
        ("1 + a = 2;", " at '=': Invalid assignment target."),
        ("(a) = 2;", " at '=': Invalid assignment target."),
        ("if (a) var b;", " at 'var': Expect expression."),
        ("return;", " at 'return': Can't return from top-level code."),
        ("this;", " at 'this': Can't use 'this' outside of a class."),
        (
            "super.a;",
            " at 'super': Can't use 'super' outside of a class.",
        ),
        (
            "class A < A {}",
            " at 'A': A class can't inherit from itself.",
        ),
        (
            "{ var a = a; }",
            " at 'a': Can't read local variable in its own initializer.",
        ),
        (
            "fun f(a) { var a; }",
            " at 'a': Already a variable with this name in this scope.",
        ),
        (
            "class A { m() { super.m(); } }",
            " at 'super': Can't use 'super' in a class with no superclass.",
        ),
        (
            "class A { init() { return 1; } }",
            " at 'return': Can't return a value from an initializer.",
        ),
    ] {
        assert_eq!(run(text), Err(format!("[line 1] Error{error}")));
    }
}

#[test]
fn the_parser_reports_one_error_for_each_statement() {
    let text = "print 1;\nvar = 1 + + 2;\nprint 2;\nfun f() {\n  return +;\n}\nprint \"a\nb";
    let expected = "[line 2] Error at '=': Expect variable name.
[line 5] Error at '+': Expect expression.
[line 8] Error: Unterminated string.";
    assert_eq!(run(text), Err(expected.into()));
}

#[test]
fn a_function_takes_up_to_255_arguments() {
    let names = |count| Vec::from_iter((0..count).map(|n| format!("a{n}"))).join(", ");
    let numbers = |count| Vec::from_iter((0..count).map(|n: u32| n.to_string())).join(", ");
    let program = |count| {
        let (names, numbers) = (names(count), numbers(count));
        format!("fun f({names}) {{ return a254; }}\nprint f({numbers});")
    };
    assert_eq!(run(program(255)), Ok(b"254\n".into()));
    let expected = "[line 1] Error at 'a255': Can't have more than 255 parameters.
[line 2] Error at '255': Can't have more than 255 arguments.";
    assert_eq!(run(program(256)), Err(expected.into()));
}

/// Programs that print 1, nested about `n` levels deep in each way that there is.
fn nested(n: usize) -> [String; 12] {
    let around = |open: &str, middle, close: &str| open.repeat(n) + middle + &close.repeat(n);
    let print = |value: String| format!("var a; fun f(x) {{ return x; }} print {value};");
    [
        print(around("(", "1", ")")),
        print(around("f(", "1", ")")),
        print(around("-", "1", "")),
        print(around("a = ", "1", "")),
        print(around("", "1", " + 0")),
        print(around("nil or ", "1", "")),
        print(around("", "f", "(f)") + "(1)"),
        around("{", "print 1;", "}"),
        around("if (false) {} else ", "print 1;", ""),
        around("for (var i = 0; i < 1; i = i + 1) ", "print 1;", ""),
        around("fun f() {", "print 1;", "} f();"),
        around("class A { m() {", "print 1;", "} } A().m();"),
    ]
}

#[test]
fn nesting_works_up_to_the_limit() {
    for program in nested(990) {
        assert_eq!(run(&*program), Ok(b"1\n".into()), "{program:.80}");
    }
}

#[test]
fn nesting_past_the_limit_is_one_error() {
    let chains_in_chains = (0..900).fold("1".into(), |inner: String, _| {
        format!("({inner}{})", " + 1".repeat(900))
    });
    let programs = nested(1002).into_iter().chain(nested(100_000));
    for program in programs.chain([chains_in_chains + ";"]) {
        let error = run(&*program).unwrap_err();
        let is_right = error.ends_with(TOO_DEEP) && error.lines().count() == 1;
        assert!(is_right, "{program:.80}: {error:.200}");
    }
}

#[test]
fn long_flat_programs_and_tokens_have_no_limit() {
    let locals: String = (1..20_000)
        .map(|n| format!("var v{n} = v{} + 1;", n - 1))
        .collect();
    let program = format!("{{ var v0 = 0; {locals} print v19999; }}");
    assert_eq!(run(program), Ok(b"19999\n".into()));
    let long = "a".repeat(1 << 20);
    let program = format!("// {long}\nvar {long} = \"{long}\"; print {long};");
    assert_eq!(run(program), Ok(format!("{long}\n").into()));
}

#[test]
fn any_bytes_may_be_in_a_string_and_a_bom_or_crlf_changes_nothing() {
    assert_eq!(run(*b"// \xff\nprint \"\xe9\0\";"), Ok(b"\xe9\0\n".into()));
    assert_eq!(
        run("\u{feff}print 1; // a\r\nprint 2;\r\n"),
        Ok(b"1\n2\n".into())
    );
    assert_eq!(run("// a\rprint 1;\r"), Ok(b"1\n".into()));
    let error = "[line 2] Error: Unexpected character.";
    assert_eq!(run(*b"\r\nprint 1 \xff;"), Err(error.into()));
}

#[test]
fn an_entry_of_the_repl_is_incomplete_only_if_more_text_could_mend_it() {
    for entry in ["fun f() {\n", "print 1\n", "1 +\n", "print \"a\n", "{ 1\n"] {
        assert!(Lox::is_incomplete(entry), "{entry}");
    }
    for entry in ["print 1;\n", "1 + 2\n", "1 + ;", "var = {\n"] {
        assert!(!Lox::is_incomplete(entry), "{entry}");
    }
}
