//! What programs print, in every mode.

use perigord::{Error, Launch};
use perigord_lox::Lox;
use perigord_osr::testing::{Mode, Run, assert_all_lifted, compare_modes};

/// Runs `body` often enough to be compiled, as a function of `i` after `prelude`. Each call must give
/// `true`.
#[track_caller]
fn holds(prelude: &str, body: &str) {
    let program = format!(
        "{prelude}
        fun check(i) {{ {body} }}
        var passed = 0;
        for (var i = 0; i < 60; i = i + 1) if (check(i) == true) passed = passed + 1;
        print passed;"
    );
    assert_eq!(compare_modes::<Lox>(&program).transcript(), "60\n");
    assert_all_lifted();
}

fn interpret(program: &str) -> String {
    Run::new::<Lox>(Mode::Interpreted, program).transcript()
}

#[test]
fn values_print_as_in_the_book() {
    let program = "class A { m() {} } fun f() {}
        print nil; print !nil; print !0; print \"é\"; print f; print clock;
        print A; print A(); print A().m;";
    let expected = "nil\ntrue\nfalse\né\n<fn f>\n<native fn>\nA\nA instance\n<fn m>\n";
    assert_eq!(interpret(program), expected);
}

#[test]
fn numbers_print_with_six_digits() {
    for (number, text) in [
        ("-0", "-0"),
        ("1 / 3", "0.333333"),
        ("999999", "999999"),
        ("999999.5", "1e+06"),
        ("9227465", "9.22746e+06"),
        ("0.0001", "0.0001"),
        ("0.00001", "1e-05"),
        ("-1 / 0", "-inf"),
        ("0 / 0", "nan"),
    ] {
        assert_eq!(interpret(&format!("print {number};")), format!("{text}\n"));
    }
}

#[test]
fn operators_follow_ieee_and_do_not_convert() {
    holds(
        "var nan = 0 / 0;",
        "return 1 + i * 2 - i / 2 == 1 + 1.5 * i and -i <= 0 and 0 == -0
            and nan != nan and !(nan <= i) and !(nan >= i)
            and nil != false and 0 != false and \"1\" != 1
            and (nil or i) == i and (false and missing) == false and (i or missing) == i;",
    );
}

#[test]
fn strings_are_equal_however_they_were_joined() {
    holds(
        "var front = \"\"; var back = \"\";",
        "front = front + \"abc\" + \"de\"; back = \"abcde\" + back;
        return front == back and front + \"x\" != back + \"y\" and \"a\" + \"b\" == \"ab\";",
    );
}

#[test]
fn closures_share_a_variable_and_each_declaration_makes_a_new_one() {
    holds(
        "",
        "var shared = i; fun bump() { shared = shared + 1; } fun read() { return shared; }
        var first; var last;
        for (var turn = 0; turn < 3; turn = turn + 1) {
            var own = turn; fun both() { return own * 10 + turn; }
            if (!first) first = both;
            last = both;
        }
        fun down(n) { if (n == 0) return i; return down(n - 1); }
        bump(); bump();
        return read() == i + 2 and first() == 3 and last() == 23 and down(3) == i;",
    );
}

#[test]
fn methods_are_inherited_bound_and_hidden_by_fields() {
    holds(
        "class A { init(n) { this.n = n; if (n > 30) return; } get() { return this.n; } }
        class B < A { get() { fun inner() { return super.get; } return inner()() + 1; } }
        class C < B { get() { return super.get() * 2; } }
        fun seven() { return 7; }",
        "var c = C(i); var bound = c.get;
        if (bound() != 2 * i + 2 or bound != bound or bound == c.get or c.init(i) != c) return false;
        c.get = seven; c.n = 0;
        return c.get() == 7 and bound() == 2 and C(1).get() == 4;",
    );
}

#[test]
fn each_run_of_a_declaration_makes_a_class_of_its_own() {
    holds(
        "class Zero { get() { return 0; } }
        fun plus(Base, n) { class Sum < Base { get() { return super.get() + n; } } return Sum; }",
        "var One = plus(Zero, i); var Two = plus(One, 100);
        return One().get() == i and Two().get() == i + 100 and One != plus(Zero, i);",
    );
}

#[test]
fn one_site_serves_many_classes_and_wide_instances() {
    let classes: String = (0..12)
        .map(|n| format!("class C{n} < Base {{ init() {{ this.f{n} = 0; this.n = {n}; }} m() {{ return {n}; }} }}"))
        .collect();
    let calls: String = (0..12).map(|n| format!("use(C{n}()) + ")).collect();
    let fields: String = (0..300).map(|n| format!("o.f{n} = i + {n};")).collect();
    holds(
        &format!("class Base {{}} {classes} fun use(o) {{ return o.m() + o.n; }}"),
        &format!("return {calls} 0 == 132;"),
    );
    holds(
        "class Wide {}",
        &format!("var o = Wide(); {fields} return o.f0 + o.f17 + o.f299 == 3 * i + 316;"),
    );
}

#[test]
fn a_method_is_looked_up_after_its_arguments() {
    holds(
        "class A { m(x) { return false; } } fun other(x) { return true; }",
        "var a = A(); return a.m(a.m = other);",
    );
}

#[test]
fn a_global_may_be_defined_again_while_compiled_code_uses_it() {
    let program = "fun step() { return 1; }
        fun run() { var sum = 0; for (var i = 0; i < 100; i = i + 1) sum = sum + step(); return sum; }
        print run();
        fun step() { return 2; }
        print run();
        var step = \"no\";
        run();";
    let expected = "100\n200\nCan only call functions and classes.";
    assert_eq!(compare_modes::<Lox>(program).transcript(), expected);
}

#[test]
fn runtime_errors_have_the_books_message_and_lines_in_every_tier() {
    for (mistake, message) in [
        ("-nil", "Operand must be a number."),
        ("i < nil", "Operands must be numbers."),
        ("i + \"a\"", "Operands must be two numbers or two strings."),
        ("missing", "Undefined variable 'missing'."),
        ("missing = 1", "Undefined variable 'missing'."),
        ("i()", "Can only call functions and classes."),
        ("inner()", "Expected 1 arguments but got 0."),
        ("A(1, 2)", "Expected 0 arguments but got 2."),
        ("i.x", "Only instances have properties."),
        ("i.x()", "Only instances have methods."),
        ("i.x = 1", "Only instances have fields."),
        ("A().x", "Undefined property 'x'."),
        ("class B < i {} nil", "Superclass must be a class."),
    ] {
        let program = format!(
            "class A {{}}
            fun inner(i) {{ if (i == 99) {{ {mistake}; }} }}
            for (var i = 0; i < 100; i = i + 1)
                inner(i);"
        );
        let compiled = Run::compiled::<Lox>(&program);
        let others = [Mode::Interpreted, Mode::FirstTier].map(|it| Run::new::<Lox>(it, &program));
        for run in others.iter().chain([&compiled]) {
            let Some(Error::Guest(error)) = &run.error else {
                panic!("{mistake} gave {:?}", run.error);
            };
            let expected = format!("{message}\n[line 2] in inner()\n[line 4] in script\n");
            assert_eq!(Lox::format_error(error), Some(expected));
        }
    }
}
