use super::*;

fn chunk(source: &str) -> Function {
    parse(source.as_bytes()).unwrap()
}

fn error(source: &str) -> String {
    String::from_utf8(parse(source.as_bytes()).unwrap_err().describe(b"s")).unwrap()
}

fn returned(function: &Function) -> &Expr {
    match &function.body.statements.last().unwrap().kind {
        StatementKind::Return { values, .. } => &values[0],
        other => panic!("{other:?}"),
    }
}

fn names<'a>(locals: impl Iterator<Item = (&'a Text, u32)>) -> Vec<String> {
    locals
        .map(|(name, slot)| format!("{}@{slot}", name.escape_ascii()))
        .collect()
}

fn height(expression: &Expr) -> usize {
    let children: Vec<&Expr> = match expression {
        Expr::Binary(binary) => vec![&binary.left, &binary.right],
        Expr::Index(index) => vec![&index.object, &index.key],
        Expr::Call(call) => call.arguments.iter().chain([&call.callee]).collect(),
        Expr::Chain(chain) => chain.steps.iter().collect(),
        _ => Vec::new(),
    };
    1 + children.into_iter().map(height).max().unwrap_or(0)
}

#[test]
fn errors_have_the_stock_wording() {
    for (source, expected) in [
        ("goto a", "s:1: no visible label 'a' for <goto> at line 1"),
        (
            "goto a do ::a:: end",
            "s:1: no visible label 'a' for <goto> at line 1",
        ),
        ("x=1\nbreak\nx=2\n", "s:4: break outside loop at line 2"),
        (
            "while x do f = function() break end end",
            "s:1: break outside loop at line 1",
        ),
        (
            "::a:: do ::a:: end",
            "s:1: label 'a' already defined on line 1",
        ),
        (
            "goto l; local a ::l:: f()",
            "s:1: <goto l> at line 1 jumps into the scope of local 'a'",
        ),
        (
            "repeat goto l; local a ::l:: until a",
            "s:1: <goto l> at line 1 jumps into the scope of local 'a'",
        ),
        (
            "local x <const> = 1; x = 2",
            "s:1: attempt to assign to const variable 'x'",
        ),
        (
            "local x <close>; function x() end",
            "s:1: attempt to assign to const variable 'x'",
        ),
        ("local x <foo>", "s:1: unknown attribute 'foo'"),
        (
            "f = function() return ... end",
            "s:1: cannot use '...' outside a vararg function near '...'",
        ),
        ("x=3..2", "s:1: malformed number near '3..2'"),
        ("x='a\nb'", "s:1: unfinished string near ''a'"),
        (
            "--[[a\r\n",
            "s:2: unfinished long comment (starting at line 1) near <eof>",
        ),
        ("x=[=a", "s:1: invalid long string delimiter near '[='"),
        (
            r#"x="a\xg""#,
            r#"s:1: hexadecimal digit expected near '"a\xg'"#,
        ),
        (
            r#"x="\300""#,
            r#"s:1: decimal escape too large near '"\300"'"#,
        ),
        (
            "f(1\n\n",
            "s:3: ')' expected (to close '(' at line 1) near <eof>",
        ),
        ("(a) = 1", "s:1: syntax error near '='"),
        ("(a.b) = 1", "s:1: syntax error near '='"),
        ("return 1 1", "s:1: <eof> expected near '1'"),
        ("x=\x01", "s:1: unexpected symbol near '<\\1>'"),
    ] {
        assert_eq!(error(source), expected);
    }
}

/// An error leaves the parser inside whatever it was reading.
#[test]
fn a_function_may_be_cut_short_inside_any_statement() {
    for opening in [
        "for i = 1, 2 do f(",
        "for i = ",
        "for k in ",
        "while ",
        "repeat until ",
        "if ",
        "do local b = ",
        "return {",
    ] {
        let source = format!("local a ::l:: {opening} function() x = = end");
        assert_eq!(error(&source), "s:1: unexpected symbol near '='");
    }
}

#[test]
fn limits_are_refused_with_a_message() {
    let labels: String = (0..40_000).map(|n| format!("::l{n}:: f() ")).collect();
    assert!(error(&labels).contains("too many labels/gotos (limit is 32767)"));
    assert!(error(&format!("local a{}", ",a".repeat(200))).contains("too many local variables"));
    assert!(error(&format!("f(1{})", ",1".repeat(300))).contains("too many registers"));
    for opener in ["(", "{", "f(", "-", "a..", "a^", "a[", "function() return "] {
        let source = format!("return {}", format!("{opener} ").repeat(200_000));
        assert!(
            error(&source).contains("too many syntax levels"),
            "{opener}"
        );
    }
    assert!(error(&"do ".repeat(200_000)).contains("too many syntax levels"));
}

#[test]
fn long_runs_stay_shallow() {
    for step in ["+a", ".b", "(a)", ":m()", " or a", "*a+a.b"] {
        let function = chunk(&format!("local a; return a{}", step.repeat(20_000)));
        assert!(height(returned(&function)) < 100, "{step}");
        assert_eq!(function.layout.slot_count, 2);
    }
    let nested = format!(
        "return {}a{}",
        "(".repeat(150),
        format!("{})", "+a".repeat(79)).repeat(150)
    );
    assert!(height(returned(&chunk(&nested))) < 600);
}

#[test]
fn slots_are_reused_and_ranges_follow_scopes() {
    let function =
        chunk("local a do local b f() end for i = 1, 2 do f() end local k <const> = 1 local c f()");
    let state = ["(for state)@1", "(for state)@2", "(for state)@3"];
    assert_eq!(names(function.live_locals(1)), [""; 0]);
    assert_eq!(names(function.live_locals(4)), ["a@0", "b@1"]);
    assert_eq!(
        names(function.live_locals(6)),
        [&["a@0"][..], &state, &["i@4"]].concat()
    );
    assert_eq!(names(function.live_locals(9)), ["a@0", "c@1"]);
    assert_eq!(function.layout.slot_count, 5);
}

#[test]
fn locals_know_of_later_assignments() {
    let function =
        chunk("local a, b, c; local function f() return function() return a, b end end b = 1");
    let facts: Vec<_> = (function.layout.locals.iter())
        .map(|local| (local.is_captured, local.is_assigned))
        .collect();
    assert_eq!(
        facts,
        [(true, false), (true, true), (false, false), (false, false)]
    );
    let inner = &function.functions[0].functions[0];
    assert_eq!(inner.layout.captures, [0, 1].map(Reference::Capture));
    assert_eq!(
        inner.upvalue_names,
        [b"a", b"b"].map(|it| Text::from(&it[..]))
    );
}

#[test]
fn constants_fold_across_functions() {
    let function = chunk("local k <const> = -2 * 3; return function() return k << 1 end");
    assert!(matches!(
        returned(&function.functions[0]),
        Expr::Integer(-12)
    ));
    assert!(function.functions[0].layout.captures.is_empty());
    assert!(matches!(returned(&chunk("return -2^2")), Expr::Float(-4.0)));
    assert!(matches!(returned(&chunk("return 1 // 0")), Expr::Binary(_)));
}

#[test]
fn gotos_find_their_labels() {
    let function = chunk("::top:: do goto last end goto top local a ::last:: ;");
    let gotos: Vec<_> = function
        .gotos
        .iter()
        .map(|goto| (goto.label.0, goto.backward))
        .collect();
    assert_eq!(gotos, [(1, false), (0, true)]);
    assert_eq!(function.labels[1].statement, 3);
}

#[test]
fn strings_read_the_same_with_any_line_ending() {
    for ending in ["\n", "\r", "\r\n", "\n\r"] {
        let function =
            chunk(&"return [==[\na]]\nb]==] .. 'c\\\n\\z \n \\u{e9}\\65'".replace('\n', ending));
        let Expr::Concat(concat) = returned(&function) else {
            panic!()
        };
        let [Expr::String(long), Expr::String(short)] = &concat.operands[..] else {
            panic!()
        };
        assert_eq!(
            (&**long, &**short, concat.line),
            (&b"a]]\nb"[..], "c\néA".as_bytes(), 3)
        );
    }
}

#[test]
fn chunks_are_named_and_trimmed() {
    assert_eq!(skip_file_prefix(b"\xEF\xBB\xBF#!lua\r\nx"), b"\nx");
    assert_eq!(chunk_id(b"a\nb"), b"[string \"a...\"]");
    assert_eq!(chunk_id(b"=stdin"), b"stdin");
    assert_eq!(
        chunk_id(format!("@{}", "a".repeat(99)).as_bytes()).len(),
        59
    );
}
