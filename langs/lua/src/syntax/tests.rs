use super::records::FAR_LINE;
use super::*;
use std::borrow::Cow;

fn chunk(source: &str) -> Tree {
    parse(source.as_bytes()).unwrap()
}

fn error(source: &str) -> String {
    String::from_utf8(parse(source.as_bytes()).unwrap_err().describe(b"s")).unwrap()
}

fn statements(tree: &Tree, function: FunctionId) -> Vec<Statement<'_>> {
    let body = tree.block(tree.function(function).body);
    (body.statements.iter().map(|it| tree.statement(it))).collect()
}

fn result_of(tree: &Tree, function: FunctionId) -> ExprId {
    match statements(tree, function).pop().unwrap() {
        Statement::Return { values, .. } => values.get(0).unwrap(),
        other => panic!("{other:?}"),
    }
}

fn returned(tree: &Tree) -> Expr<'_> {
    tree.expression(result_of(tree, tree.main))
}

fn returned_function(tree: &Tree, function: FunctionId) -> FunctionId {
    tree.as_function(result_of(tree, function)).unwrap()
}

fn returned_string(tree: &Tree) -> &[u8] {
    tree.text(result_of(tree, tree.main).as_string().unwrap())
}

fn height(tree: &Tree, expression: ExprId) -> usize {
    let children: Vec<ExprId> = match tree.expression(expression) {
        Expr::Binary(_, operands, _) => operands.into(),
        Expr::Index(index) => vec![index.object, index.key],
        Expr::Call(call) => call.arguments.iter().chain([call.callee]).collect(),
        Expr::Chain { steps, .. } => steps.iter().collect(),
        _ => Vec::new(),
    };
    let heights = children.into_iter().map(|child| height(tree, child));
    1 + heights.max().unwrap_or(0)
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
        let tree = chunk(&format!("local a; return a{}", step.repeat(20_000)));
        assert!(height(&tree, result_of(&tree, tree.main)) < 100, "{step}");
        assert_eq!(tree.function(tree.main).slot_count, 2);
    }
    let tree = chunk(&format!(
        "return {}a{}",
        "(".repeat(150),
        format!("{})", "+a".repeat(79)).repeat(150)
    ));
    assert!(height(&tree, result_of(&tree, tree.main)) < 600);
}

#[test]
fn slots_are_reused_and_ranges_follow_scopes() {
    let tree = chunk(
        "local a = f() do local b f() end for i = 1, 2 do f() end local k <const> = 1 local c f()",
    );
    let function = tree.function(tree.main);
    let live_at = |statement: Statement| -> Vec<String> {
        let (Statement::Call(Call { point, .. }) | Statement::Local { point, .. }) = statement
        else {
            panic!("{statement:?}")
        };
        let show = |it: Local| format!("{}@{}", tree.text(it.name).escape_ascii(), it.slot);
        function.live_locals(point.position).map(show).collect()
    };
    let last_of = |block| tree.statement(tree.block(block).statements.last().unwrap());
    let [
        first,
        Statement::Do(block),
        Statement::NumericFor(header),
        _,
        last,
    ] = statements(&tree, tree.main)[..]
    else {
        panic!()
    };
    let state = ["(for state)@1", "(for state)@2", "(for state)@3"];
    assert_eq!(live_at(first), [""; 0]);
    assert_eq!(live_at(last_of(block)), ["a@0", "b@1"]);
    assert_eq!(
        live_at(last_of(header.body)),
        [&["a@0"][..], &state, &["i@4"]].concat()
    );
    assert_eq!(live_at(last), ["a@0", "c@1"]);
    assert_eq!(function.slot_count, 5);
}

#[test]
fn locals_know_of_later_assignments() {
    let tree = chunk("local a, b, c; return function() return function() c = a; return b end end");
    let facts: Vec<_> = (tree.function(tree.main).locals())
        .map(|local| (local.is_captured, local.is_assigned))
        .collect();
    assert_eq!(facts, [(true, false), (true, false), (true, true)]);
    let inner = tree.function(returned_function(
        &tree,
        returned_function(&tree, tree.main),
    ));
    assert!(inner.captures().eq([0, 1, 2].map(Reference::Capture)));
    let names = [0, 1, 2].map(|index| tree.text(inner.upvalue_name(index).unwrap()));
    assert_eq!(names, [b"c", b"a", b"b"]);
}

#[test]
fn constants_fold_across_functions() {
    let tree = chunk("local k <const> = -2 * 3; return function() return k << 1 end");
    let inner = returned_function(&tree, tree.main);
    assert!(matches!(
        tree.expression(result_of(&tree, inner)),
        Expr::Integer(-12)
    ));
    assert_eq!(tree.function(inner).captures().len(), 0);
    assert!(matches!(returned(&chunk("return -2^2")), Expr::Float(-4.0)));
    assert!(matches!(
        returned(&chunk("return 1 // 0")),
        Expr::Binary(..)
    ));
}

#[test]
fn integers_of_every_size_keep_their_value() {
    for power in (0..63)
        .map(|bit| 1i64 << bit)
        .chain((0..19).map(|it| 10i64.pow(it)))
    {
        for value in [power - 1, power, -power, -power - 1] {
            let tree = chunk(&format!("return {value};"));
            assert!(
                matches!(returned(&tree), Expr::Integer(it) if it == value),
                "{value}"
            );
        }
    }
    assert!(matches!(
        returned(&chunk("return 9999999999999999999;")),
        Expr::Float(1e19)
    ));
}

#[test]
fn gotos_find_their_labels() {
    let tree = chunk("::top:: goto last goto top local a ::last:: ;");
    let [Statement::Goto(last), Statement::Goto(top), _] = statements(&tree, tree.main)[..] else {
        panic!()
    };
    let facts = [top, last].map(|id| tree.label(id));
    let facts = facts.map(|it| (it.statement, it.reached_forward, it.reached_backward));
    assert_eq!(facts, [(0, false, true), (3, true, false)]);
}

#[test]
fn strings_read_the_same_with_any_line_ending() {
    for ending in ["\n", "\r", "\r\n", "\n\r"] {
        let tree =
            chunk(&"return [==[\na]]\nb]==] .. 'c\\\n\\z \n \\u{e9}\\65'".replace('\n', ending));
        let Expr::Concat(operands, point) = returned(&tree) else {
            panic!()
        };
        let texts = operands
            .exactly()
            .unwrap()
            .map(|it| tree.text(it.as_string().unwrap()));
        assert_eq!((texts, point.line), ([b"a]]\nb", "c\néA".as_bytes()], 3));
    }
}

/// The scanner looks at eight bytes at a time.
#[test]
fn names_and_strings_end_at_the_right_byte() {
    for length in 1..20 {
        let start = "z".repeat(length);
        for byte in 0..=u8::MAX {
            let text = [start.as_bytes(), &[byte], b"_"].concat();
            let name = parse(&[b"return a.", &text[..]].concat()).ok();
            let is_whole = name.is_some_and(|tree| {
                matches!(returned(&tree), Expr::Index(it) if tree.text(it.key.as_string().unwrap()) == text)
            });
            assert_eq!(is_whole, byte.is_ascii_alphanumeric() || byte == b'_');
            let string = parse(&[b"return '", &text[..], b"'"].concat()).ok();
            let expected = (!b"'\\\n\r".contains(&byte)).then_some(&text[..]);
            assert_eq!(string.as_ref().map(returned_string), expected);
        }
    }
    chunk("local functions, function_, ends, an, selfish, _ENV1");
}

#[test]
fn equal_strings_are_one_symbol_however_they_are_spelt() {
    for padding in ["", "1234", "12345", &"x".repeat(100)] {
        let spellings = "'#ab', [[#ab]], '#\\97b', '#ab\\0', '#ac'".replace('#', padding);
        let tree = chunk(&format!("return {spellings}"));
        let Statement::Return { values, .. } = statements(&tree, tree.main)[0] else {
            panic!()
        };
        let is_first: Vec<_> = values.iter().map(|it| Some(it) == values.get(0)).collect();
        assert_eq!(is_first, [true, true, true, false, false]);
    }
}

#[test]
fn text_in_pieces_gives_the_same_tree() {
    struct Bytes<'a>(std::slice::Iter<'a, u8>);
    impl Input for Bytes<'_> {
        fn read_more(&mut self, text: &mut Cow<[u8]>) -> bool {
            self.0
                .next()
                .map(|byte| text.to_mut().push(*byte))
                .is_some()
        }
    }
    let source =
        "-- a\r\n--[=[ ]] ]=]          return 12345 .. [[\r\nb]] .. 'c\\65' .. 1e+2 .. function_";
    let pieces = parse_from(
        String::new(),
        Cow::default(),
        &mut Bytes(source.as_bytes().iter()),
    )
    .unwrap();
    let show = |tree: &Tree| {
        let Expr::Concat(operands, point) = returned(tree) else {
            panic!()
        };
        let show = |operand| match tree.expression(operand) {
            Expr::String(text) => tree.text(text).escape_ascii().to_string(),
            Expr::Index(it) => tree
                .text(it.key.as_string().unwrap())
                .escape_ascii()
                .to_string(),
            other => format!("{other:?}"),
        };
        (operands.iter().map(show).collect::<Vec<_>>(), point.line)
    };
    assert_eq!(show(&pieces), show(&chunk(source)));
    assert_eq!(
        show(&pieces).0,
        ["Integer(12345)", "b", "cA", "Float(100.0)", "function_"]
    );
}

#[test]
fn lines_too_high_for_a_header_are_kept() {
    let filler = "\n".repeat(FAR_LINE as usize - 2);
    let tree = chunk(&format!("--[[{filler}]] a.b =\n c.d .. \n e .. f"));
    let Statement::Assign { targets, values } = statements(&tree, tree.main)[0] else {
        panic!()
    };
    let line_of = |expression| match tree.expression(expression) {
        Expr::Index(Index { point, .. }) | Expr::Concat(_, point) => point.line,
        other => panic!("{other:?}"),
    };
    let lines = [targets, values].map(|list| line_of(list.get(0).unwrap()));
    assert_eq!(lines, [FAR_LINE + 1, FAR_LINE + 1]);
}

#[test]
fn constructors_know_whether_they_are_data() {
    for (source, expected) in [
        ("{}", (true, true, 0)),
        ("{1, a = 'b', [-2.5] = {true, {}}}", (true, true, 5)),
        ("{1, {x, 2}, f(), nil}", (true, false, 4)),
        ("{1, {f()}}", (true, false, 1)),
        ("{1, f()}", (false, false, 1)),
        ("{[x] = 1}", (false, false, 1)),
        ("{[nil] = 1}", (false, false, 1)),
    ] {
        let tree = chunk(&format!("return {source}"));
        let Expr::Table(table) = returned(&tree) else {
            panic!()
        };
        assert_eq!(
            (table.is_data, table.is_constant, table.constant_count),
            expected,
            "{source}"
        );
    }
}

#[test]
fn a_tree_takes_a_few_bytes_for_each_of_its_source() {
    let function = "function List:find(wanted)\n  for index, item in ipairs(self.items) do\n    \
                    if item.name == wanted then return index end\n  end\nend\n";
    let source = function.repeat(1000);
    assert!(chunk(&source).bytes() < 5 * source.len());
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
