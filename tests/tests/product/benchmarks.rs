//! The benchmark programs give their results at their small sizes, in compiled code.

use crate::support::Run;
use perigord::{Engine, Launch};
use perigord_lua::LuaLanguage;
use perigord_osr::Jit;
use perigord_sl::Sl;
use perigord_tests::benchmarks::{self, Program};
use perigord_tests::sweep::{self, Load};

/// `driver` prints the result of `benchmark(SIZE)`.
fn check_all<L: Launch>(programs: &[Program], driver: &str) {
    for program in programs {
        let (name, case) = (program.name, program.small);
        let text = program.source.to_owned() + &driver.replace("SIZE", &case.size.to_string());
        let jit = Jit::new().synchronous(true).threshold(500);
        let run = Run::new(Engine::<L>::builder(), Some(jit), &text);
        assert_eq!(run.transcript(), format!("{}\n", case.result), "{name}");
        let entries = run.count("compiled_entries") + run.count("osr_entries");
        assert_eq!(entries > 0, Jit::has_backend(), "{name}");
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

#[test]
fn every_entry_of_the_sweep_runs() {
    for entry in sweep::entries() {
        let size = entry.loads[0].size;
        let program = entry.program(Load { size, rounds: 2 });
        let run = Run::new(Engine::<LuaLanguage>::builder(), None, &program);
        let transcript = run.transcript();
        let sum = transcript.lines().last().map(str::parse::<f64>);
        assert!(matches!(sum, Some(Ok(_))), "{}: {transcript}", entry.name);
    }
}

#[test]
fn the_sweep_has_an_entry_for_every_library_function() {
    // These end the process, wait for a user, or are not supported.
    const UNTIMED: [&str; 4] = ["debug.debug", "os.exit", "package.loadlib", "string.dump"];
    const LIST_FUNCTIONS: &str = r#"
        local function list(prefix, library)
          for name, value in pairs(library) do
            if type(value) == "function" then print(prefix .. name) end
          end
        end
        for name, library in pairs(package.loaded) do list(name == "_G" and "" or name .. ".", library) end
        list("file.", getmetatable(io.stdout).__index)"#;
    let entries = sweep::entries();
    let is_timed = |name| {
        entries
            .iter()
            .any(|it| it.name.split('/').next() == Some(name))
    };
    let functions = Run::new(Engine::<LuaLanguage>::builder(), None, LIST_FUNCTIONS).transcript();
    let mut missing: Vec<_> = functions.lines().filter(|it| !is_timed(it)).collect();
    missing.sort_unstable();
    assert_eq!(missing, UNTIMED);
}
