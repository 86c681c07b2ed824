//! Where there is a back end a `Jit` compiles, and elsewhere it leaves programs to the interpreter.

use crate::support::{Run, eager};
use perigord::{Engine, Launch};
use perigord_lox::Lox;
use perigord_lua::LuaLanguage;
use perigord_osr::Jit;
use perigord_sl::Sl;
use perigord_test_support::{backend_test, command};

/// `program` has a hot loop, and prints 20000.
fn check<L: Launch>(program: &str) {
    let has_backend = Jit::has_backend();
    for jit in [
        Jit::new().synchronous(true),
        Jit::new().stress_compilation(true),
        eager().stress_deoptimization(true).stress_tiers(true),
    ] {
        let run = Run::new(Engine::<L>::builder(), Some(jit), program);
        assert_eq!(run.transcript(), "20000\n");
        assert_eq!(run.count("backend"), u64::from(has_backend));
        assert_eq!(run.count("code_bytes") > 0, has_backend);
        assert_eq!(run.events.is_empty(), !has_backend, "{}", run.log());
    }
    let by_default = Run::new(Engine::<L>::builder(), Some(Jit::new()), program);
    assert_eq!(by_default.transcript(), "20000\n");
    assert!(
        has_backend || by_default.events.is_empty(),
        "{}",
        by_default.log()
    );
}

#[test]
fn results_are_right_and_code_is_compiled_only_with_a_back_end() {
    check::<Sl>("function main() { n = 0; while (n < 20000) { n = n + 1; } println(n); }");
    check::<LuaLanguage>("local n = 0 while n < 20000 do n = n + 1 end print(n)");
    check::<Lox>("var n = 0; while (n < 20000) n = n + 1; print n;");
}

#[backend_test]
fn a_test_of_compiled_code_has_a_back_end() {
    assert!(Jit::has_backend());
}

/// `#[backend_test]` cannot call `has_backend`, so it has a condition of its own that could fall behind.
#[test]
fn tests_of_compiled_code_are_ignored_only_without_a_back_end() {
    let mut list = command(std::env::current_exe().unwrap());
    let ignored = list.args(["--list", "--ignored"]).output().unwrap().stdout;
    let ignored = String::from_utf8(ignored).unwrap();
    let is_ignored = ignored.contains("backend::a_test_of_compiled_code_has_a_back_end");
    assert_eq!(is_ignored, !Jit::has_backend(), "{ignored}");
}
