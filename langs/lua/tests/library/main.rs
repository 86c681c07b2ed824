//! Tests of the standard library and of the embedding API, in every mode of the engine.

mod arrays;
mod embedding;
mod layers;
mod limits;
mod output;

use perigord::Engine;
use perigord_lua::embed::{Error, Lua, LuaBuilder};
use perigord_osr::Jit;
use perigord_test_support::unix_test;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    NoJit,
    Default,
    StressCompile,
    StressDeopt,
    StressGc,
}

impl Mode {
    /// Without a back end, the modes that differ only in how they compile are left out.
    const ALL: &[Mode] = match Jit::has_backend() {
        true => &[
            Mode::NoJit,
            Mode::Default,
            Mode::StressCompile,
            Mode::StressDeopt,
            Mode::StressGc,
        ],
        false => &[Mode::Default, Mode::StressGc],
    };

    /// Whether hot code is compiled in this mode, on this platform.
    fn compiles(self) -> bool {
        self != Mode::NoJit && Jit::has_backend()
    }

    /// The interpreter, and then this mode. Without a back end, one run stands for both.
    fn and_interpreter(self) -> impl Iterator<Item = Mode> {
        self.compiles()
            .then_some(Mode::NoJit)
            .into_iter()
            .chain([self])
    }

    fn builder(self) -> LuaBuilder {
        let (engine, jit) = (Engine::builder(), Jit::new().synchronous(true));
        match self {
            Mode::NoJit => engine,
            Mode::Default => engine.compiler(jit),
            Mode::StressCompile => engine.compiler(jit.stress_compilation(true)),
            Mode::StressDeopt => {
                engine.compiler(jit.stress_compilation(true).stress_deoptimization(true))
            }
            Mode::StressGc => engine.compiler(jit).gc_stress(true),
        }
        .into()
    }
}

fn counter(lua: &Lua, key: &str) -> f64 {
    lua.statistics()
        .into_iter()
        .find(|(name, _)| *name == key)
        .map_or(0.0, |(_, value)| value)
}

fn ran_compiled_code(lua: &Lua) -> bool {
    let entries = ["compiled_entries", "osr_entries", "first_tier_entries"];
    entries.into_iter().any(|key| counter(lua, key) > 0.0)
}

/// Runs a script of assertions in every mode.
fn check_script(name: &str, script: &str) {
    for &mode in Mode::ALL {
        let lua = mode.builder().build();
        lua.load(include_str!("scripts/prelude.lua"))
            .set_name("@prelude.lua")
            .exec()
            .unwrap();
        match lua.load(script).set_name(format!("@{name}.lua")).exec() {
            Err(Error::Runtime {
                message, traceback, ..
            }) => panic!("{mode:?}: {message}\n{}", traceback.unwrap_or_default()),
            outcome => outcome.unwrap(),
        }
        assert_eq!(counter(&lua, "bailouts"), 0.0, "{mode:?}");
        if mode.compiles() && (mode == Mode::StressCompile || script.contains("agrees(")) {
            assert!(ran_compiled_code(&lua), "{mode:?}");
        }
    }
}

macro_rules! scripts {
    (#[$test:meta] $($name:ident),*) => {$(
        #[$test]
        fn $name() {
            check_script(stringify!($name), include_str!(concat!("scripts/", stringify!($name), ".lua")));
        }
    )*};
}

scripts! { #[test] base, debug, fast_paths, io, math, os, package, pattern, string, table, utf8 }
scripts! { #[unix_test] unix }

#[test]
fn what_is_left_out_says_so() {
    let lua = Lua::new();
    for (code, message) in [
        ("string.dump(load '')", "binary chunks are not supported"),
        (
            "assert(package.loadlib('a.so', 'open'))",
            "C modules are not supported",
        ),
        (
            "package.cpath = '?.toml'; require 'Cargo'",
            "'Cargo.toml':\n\tC modules are not supported",
        ),
    ] {
        let error = lua.load(code).exec().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

/// McIlroy's adversary decides each comparison so as to spoil every pivot.
#[test]
fn sorting_is_never_quadratic() {
    let script = "
        local size, values, list, decided, candidate, comparisons = 3000, {}, {}, 0, 0, 0
        for i = 1, size do list[i], values[i] = i, size end
        table.sort(list, function(a, b)
          comparisons = comparisons + 1
          if values[a] == size and values[b] == size then
            values[a == candidate and a or b], decided = decided, decided + 1
          end
          if values[a] == size then candidate = a elseif values[b] == size then candidate = b end
          return values[a] < values[b]
        end)
        for i = 2, size do assert(values[list[i - 1]] <= values[list[i]]) end
        return comparisons";
    let comparisons: u32 = Lua::new().load(script).eval().unwrap();
    assert!((100_000..400_000).contains(&comparisons), "{comparisons}");
}
