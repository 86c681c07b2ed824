//! The benchmark programs give their results at their small sizes, in compiled code.

use crate::support::Run;
use perigord::{Engine, Launch};
use perigord_lua::LuaLanguage;
use perigord_osr::Jit;
use perigord_sl::Sl;
use perigord_tests::benchmarks::{self, Program};

/// `driver` prints the result of `benchmark(SIZE)`.
fn check_all<L: Launch>(programs: &[Program], driver: &str) {
    for program in programs {
        let (name, case) = (program.name, program.small);
        let text = program.source.to_owned() + &driver.replace("SIZE", &case.size.to_string());
        let jit = Jit::new().synchronous(true).threshold(500);
        let run = Run::new(Engine::<L>::builder(), Some(jit), &text);
        assert_eq!(run.transcript(), format!("{}\n", case.result), "{name}");
        let entries = run.count("compiled_entries") + run.count("osr_entries");
        assert!(entries > 0, "{name}");
        assert_eq!(run.count("bailouts"), 0, "{name}: {}", run.log());
    }
}

#[test]
fn the_sl_benchmarks_agree_with_their_twins() {
    check_all::<Sl>(
        benchmarks::SL,
        "function main() { println(benchmark(SIZE)); }",
    );
}

#[test]
fn the_lua_benchmarks_agree_with_the_reference() {
    check_all::<LuaLanguage>(benchmarks::LUA, "print(benchmark(SIZE))");
}
