//! Typical loops compile to code without a call or an allocation.

use perigord_lox::Lox;
use perigord_osr::testing::Run;

/// `body` adds to `sum`, 300 times.
#[track_caller]
fn is_clean(prelude: &str, body: &str, sum: u32) {
    let program = format!(
        "{prelude}
        fun main() {{ var sum = 0; for (var i = 0; i < 300; i = i + 1) {{ {body} }} return sum; }}
        print main();"
    );
    let run = Run::compiled::<Lox>(&program);
    assert_eq!(run.transcript(), format!("{sum}\n"));
    run.assert_loops_are_clean();
}

#[test]
fn arithmetic_globals_and_calls() {
    is_clean(
        "var step = 2; fun max(a, b) { if (a > b) return a; return b; }",
        "if (i != 0 and \"a\" == \"a\") sum = sum + max(step, 1);",
        598,
    );
}

#[test]
fn instances_that_do_not_escape() {
    is_clean(
        "class Point { init(x, y) { this.x = x; this.y = y; } plus(p) { return Point(this.x + p.x, this.y + p.y); } }",
        "var p = Point(i, 1).plus(Point(-i, 2)); sum = sum + p.x + p.y;",
        900,
    );
}

#[test]
fn inherited_methods_super_and_bound_methods() {
    is_clean(
        "class A { one() { return 1; } get() { return this.one(); } }
        class B < A { get() { return super.get() + 1; } }
        var b = B();",
        "var bound = b.get; sum = sum + b.get() + bound();",
        1200,
    );
}

#[test]
fn closures_that_do_not_escape() {
    is_clean(
        "fun twice(f) { f(); f(); }",
        "var count = 0; fun bump() { count = count + 1; } twice(bump); sum = sum + count;",
        600,
    );
}
