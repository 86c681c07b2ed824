//! Functions that are too large to compile whole, and long chains of tests.

use crate::support::{check_with, eager};
use perigord::Launch;
use perigord_lox::Lox;
use perigord_lua::LuaLanguage;
use perigord_osr::Jit;
use perigord_osr::testing::{Run, compare_modes};
use perigord_sl::Sl;
use perigord_test_support::backend_test;

fn lines(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[track_caller]
fn assert_regions_ran(run: &Run) {
    let compiled = run.compilations.iter();
    let regions = compiled.filter(|it| it.subject.name == "region").count();
    let have_run = regions > 1 && run.count("osr_entries") > 0;
    assert_eq!(have_run, Jit::has_backend(), "{}", run.log());
}

#[track_caller]
fn check<L: Launch>(program: &str, expected: &str) {
    let run = Run::compiled::<L>(program);
    assert_eq!(run.transcript(), expected);
    assert_regions_ran(&run);
}

#[test]
fn each_language_optimises_a_huge_function_in_regions() {
    let body = |end: &str| lines(3000, |index| format!("a = a + b * {index}{end}"));
    let sum = (0..3000).sum::<u64>() * (0..60).sum::<u64>();
    let expected = format!("{sum}\n");
    let (plain, ended) = (body(""), body(";"));
    check::<LuaLanguage>(
        &format!(
            "local function f(a, b) {plain} return a end
             local sum = 0 for i = 0, 59 do sum = f(sum, i) end print(sum)"
        ),
        &expected,
    );
    check::<Sl>(
        &format!(
            "function f(a, b) {{ {ended} return a; }}
             function main() {{ s = 0; i = 0; while (i < 60) {{ s = f(s, i); i = i + 1; }} println(s); }}"
        ),
        &expected,
    );
    check::<Lox>(
        &format!(
            "fun f(a, b) {{ {ended} return a; }}
             var s = 0; for (var i = 0; i < 60; i = i + 1) s = f(s, i); print s == {sum};"
        ),
        "true\n",
    );
}

#[test]
fn jumps_errors_and_new_types_pass_through_regions() {
    let filler = lines(700, |_| "a = (a + 1) * 1".into());
    let run = compare_modes::<LuaLanguage>(&format!(
        "local function f(i)
           local a = i == 52 and 0.5 or 0
           repeat
             {filler} local kept = function() return i end
             if i == 47 then break end
             {filler} if i == 48 then goto done end
             {filler} if i == 49 then return -a end
             if i == 50 then a = {{}} end
             {filler} a = a + kept()
           until true
           ::done:: return a
         end
         for i = 1, 53 do
           local _, result = pcall(f, i)
           if i > 45 then print(result) end
         end"
    ));
    let error = "test.lua:2109: attempt to perform arithmetic on a table value (local 'a')";
    let expected = format!("2846\n700\n1400\n-2100\n{error}\n2851\n2852.5\n2853\n");
    assert_eq!(run.transcript(), expected);
    assert_regions_ran(&run);
}

/// A function that gives the square of each of so many numbers by an arm of its own, and else -1.
fn squares(arms: u32) -> String {
    let chain = lines(arms, |arm| {
        format!("if x == {arm} then y = {} else", arm * arm)
    });
    format!(
        "local function f(x) local y {} y = -1 end return y end",
        chain.replace("else\nif", "elseif")
    )
}

#[test]
fn the_arms_of_a_huge_if_are_shared_among_regions() {
    let function = squares(4000);
    let program =
        format!("{function} local sum = 0 for i = 0, 4099, 25 do sum = sum + f(i) end print(sum)");
    let sum: i64 = (0..4100)
        .step_by(25)
        .map(|x| if x < 4000 { x * x } else { -1 })
        .sum();
    check::<LuaLanguage>(&program, &format!("{sum}\n"));
}

#[backend_test]
fn a_long_chain_of_tests_becomes_a_jump_table() {
    let function = squares(16);
    let program = format!(
        "{function} local sum = 0 for i = 1, 2000 do sum = sum + f(i * 7 % 20 - 2) end print(sum)"
    );
    let run = check_with::<LuaLanguage>(eager(), &program);
    assert_eq!(run.output, "123600\n");
    let code = &run.listing("f").disassembly;
    assert_eq!(code.matches("jump table").count(), 1, "{code}");
}
