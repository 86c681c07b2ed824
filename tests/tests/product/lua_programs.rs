//! The programs of `tests/programs/lua` print what stock Lua does, in every mode. Each stands for a
//! kind of fault that compilers and runtimes have.

use crate::support::{Run, eager};
use perigord::{Engine, Launch, Source};
use perigord_lua::LuaLanguage;
use perigord_osr::Jit;
use std::fs;
use std::path::Path;
use std::time::Duration;

fn check(name: &str, modes: &[&str]) {
    let file = format!("{name}.lua");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs/lua");
    let source = Source::new(&*file, fs::read(path.join(&file)).unwrap());
    let expected = fs::read_to_string(path.join(name).with_extension("output")).unwrap();
    // Without a back end, the other modes would repeat these.
    let differs = |mode: &&str| Jit::has_backend() || matches!(*mode, "eager" | "gc");
    for mode in modes.iter().copied().filter(differs) {
        let jit = match mode {
            "no-jit" => None,
            "compile" => Some(Jit::new().stress_compilation(true)),
            "first" | "first gc" => Some(eager().optimizing_tier(false)),
            "tiers" => Some(eager().stress_tiers(true)),
            _ => Some(eager().stress_deoptimization(mode == "deopt")),
        };
        let builder = Engine::<LuaLanguage>::builder().gc_stress(mode.ends_with("gc"));
        // A program that waits for a collection must fail rather than hang.
        let builder = builder.max_time(Duration::from_secs(300));
        let run = Run::observe(builder, jit, LuaLanguage::create, |lua| {
            lua.run_program(&source, &[])
        });
        assert_eq!(run.transcript(), expected, "{mode}");
        if mode != "no-jit" && Jit::has_backend() {
            assert_eq!(run.count("bailouts"), 0, "{mode}: {}", run.log());
            assert_eq!(run.count("first_tier_bailouts"), 0, "{mode}: {}", run.log());
            let entries = match mode.starts_with("first") {
                true => run.count("first_tier_entries"),
                false => run.count("compiled_entries") + run.count("osr_entries"),
            };
            assert!(entries > 0, "{mode}: no compiled code ran");
        }
    }
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), &["no-jit", "eager", "compile", "deopt", "gc", "first gc", "tiers"]);
        }
    )*};
}

programs!(collection control dead_coroutines hash_parts invalidation large_frames late_changes);
programs!(coroutine_values late_events late_modes many_labels messages numeric_for tables);
programs!(hooks many_shapes recent_fields results typed_arrays whole_floats);

/// It makes hundreds of compilations, so it leaves out the modes that add least.
#[test]
fn operators() {
    check("operators", &["no-jit", "eager", "first"]);
}
