//! Functions whose trees are very high are optimised too, into code of a proportionate size.

use perigord::Launch;
use perigord_lox::Lox;
use perigord_lua::LuaLanguage;
use perigord_osr::testing::{Mode, Run};
use perigord_sl::Sl;
use perigord_test_support::backend_test as test;

/// Checks the programs for a third of `size` and for all of it. Each makes a function `f` hot.
fn is_optimized<L: Launch>(size: usize, program: impl Fn(usize) -> String) {
    let [small, large] = [size / 3, size].map(|size| {
        let (program, is_f) = (program(size), |name: String| name.starts_with("f "));
        let run = Run::compiled::<L>(&program);
        assert!(run.error.is_none(), "{}", run.transcript());
        for mode in [
            Mode::Interpreted,
            Mode::FirstTier,
            Mode::StressDeoptimization(1),
        ] {
            assert_eq!(
                Run::new::<L>(mode, &program).transcript(),
                run.output,
                "{mode:?}"
            );
        }
        let code = run
            .compilations
            .iter()
            .rfind(|it| is_f(it.subject.to_string()));
        code.expect("`f` is optimised").assembly.len()
    });
    assert!(large < 4 * small, "{small} instructions became {large}");
}

fn sum(terms: usize) -> String {
    vec!["x"; terms].join(" + ")
}

fn chain(length: usize, separator: &str, link: impl Fn(usize) -> String) -> String {
    (0..length).map(link).collect::<Vec<_>>().join(separator)
}

#[test]
fn a_sum_of_300_terms() {
    is_optimized::<Sl>(300, |terms| {
        format!(
            "function f(x) {{ return {}; }}
             function main() {{ i = 0; while (i < 35) {{ println(f(i)); i = i + 1; }} }}",
            sum(terms)
        )
    });
    is_optimized::<LuaLanguage>(300, |terms| {
        format!(
            "function f(x) return {} end for i = 1, 35 do print(f(i)) end",
            sum(terms)
        )
    });
    is_optimized::<Lox>(300, |terms| {
        format!(
            "fun f(x) {{ return {}; }} for (var i = 0; i < 35; i = i + 1) print f(i);",
            sum(terms)
        )
    });
}

/// The first call passes every test, so that the whole chain is compiled.
#[test]
fn a_chain_of_300_conditions() {
    is_optimized::<LuaLanguage>(300, |length| {
        let chain = chain(length, " else", |it| {
            format!("if x == {it} then y = x * {it}")
        });
        format!(
            "function f(x) local y = 0 {chain} end return y end for i = 1, 35 do print(f(i % 3 - 1)) end"
        )
    });
    is_optimized::<Lox>(300, |length| {
        let chain = chain(length, " else ", |it| {
            format!("if (x == {it}) y = x * {it};")
        });
        format!(
            "fun f(x) {{ var y = 0; {chain} return y; }}
             for (var i = 0; i < 12; i = i + 1) print f(-1) + f(1) + f({length} - 1);"
        )
    });
    // SimpleLanguage has no `else if`, and nests 200 blocks at most.
    is_optimized::<Sl>(195, |length| {
        let chain = chain(length, " else { ", |it| {
            format!("if (x == {it}) {{ y = x * {it}; }}")
        });
        format!(
            "function f(x) {{ y = 0; {chain} {} return y; }}
             function main() {{ i = 0; while (i < 18) {{ println(f({length}) + f(1)); i = i + 1; }} }}",
            "}".repeat(length - 1)
        )
    });
}
