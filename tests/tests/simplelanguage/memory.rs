//! Garbage, dead code and dead engines are all given back.

use crate::run;
use perigord::{Engine, EngineBuilder, Error, Launch, Source, Termination};
use perigord_osr::Jit;
use perigord_sl::Sl;
use perigord_test_support::{in_own_process_with, linux_test, process_status};

const MEGABYTE: usize = 1_000_000;

fn compiling() -> EngineBuilder<Sl> {
    Engine::builder().compiler(Jit::new().synchronous(true).threshold(20))
}

/// Runs the calling test again in a process of its own, where no other test's memory counts.
/// It has one malloc arena, because glibc maps 64 MB for each and never gives that back.
fn alone(test: fn()) {
    in_own_process_with(&[("MALLOC_ARENA_MAX", "1")], test);
}

#[linux_test]
fn short_lived_cycles_take_little_memory() {
    alone(|| {
        let program = "function main() {
              ring = new(); i = 0;
              while (i < 3000000) {
                a = new(); b = new(); a.other = b; b.other = a; ring.last = a; i = i + 1;
                if (i / 100 * 100 == i) { ring = new(); }
                touch(ring);
              }
            }
            function touch(o) { return o; }";
        let (engine, output) = run(compiling(), program);
        assert_eq!(output, "");
        assert!(engine.statistic("allocated_bytes") > (350 * MEGABYTE) as f64);
        assert!(process_status("VmHWM") < 100 * MEGABYTE);
    });
}

#[test]
fn an_object_has_room_for_the_properties_that_earlier_ones_came_to_have() {
    let allocated = |writes: &str| {
        let program = format!(
            "function main() {{ i = 0; while (i < 100000) {{ o = new(); {writes} i = i + 1; }} }}"
        );
        let (engine, output) = run(Engine::builder(), program);
        assert_eq!(output, "");
        (engine.statistic("allocated_bytes") / 100_000.0 / 32.0).round() * 32.0
    };
    let six = "o.a = 1; o.b = 1; o.c = 1; o.d = 1; o.e = 1; o.f = 1; o.a = 2;";
    assert_eq!(["o.a = 1;", "", six].map(allocated), [64.0, 64.0, 128.0]);
}

#[test]
fn a_redefined_new_is_called() {
    let program = r#"function make() { o = new(); return o; }
        function main() { i = 0; while (i < 100) { make(); i = i + 1; }
          defineFunction("function new() { return 7; }"); return make(); }"#;
    let (engine, output) = run(compiling(), program);
    assert_eq!(output, "7\n");
    assert_eq!(
        engine.statistic("compiled_entries") > 0.0,
        Jit::has_backend()
    );
}

#[test]
fn replaced_trees_are_collected() {
    let program = r#"function main() {
          sum = 0; i = 0;
          while (i < 20000) {
            defineFunction("function f(x) { o = new(); o.x = x; return o.x + " + i + "; }");
            sum = sum + f(1);
            i = i + 1;
          }
          return sum;
        }"#;
    let (_, output) = run(Engine::builder().max_heap(2 << 20), program);
    assert_eq!(output, "200010000\n");
}

#[linux_test]
fn a_thousand_engines_leave_nothing_behind() {
    alone(|| {
        let cycle = |count: usize| {
            for index in 0..count {
                let rounds = if index % 100 == 0 { 100 } else { 1 };
                let program = format!(
                    "function main() {{ n = 1; i = 0;
                       while (i < {rounds}) {{ n = n * 100000000000000000000; i = i + 1; }} }}"
                );
                let builder = compiling().max_time(std::time::Duration::from_secs(600));
                let (engine, output) = run(builder, program);
                assert_eq!(
                    (&*output, engine.statistic("osr_entries") > 0.0),
                    ("", rounds > 1 && Jit::has_backend())
                );
            }
            ["VmRSS", "VmSize"].map(process_status)
        };
        let ([resident, mapped], [resident_after, mapped_after]) = (cycle(100), cycle(1000));
        assert!(
            resident_after < resident + 2 * MEGABYTE,
            "{resident} to {resident_after}"
        );
        // One engine maps several times this.
        assert!(
            mapped_after < mapped + 300 * MEGABYTE,
            "{mapped} to {mapped_after}"
        );
    });
}

#[test]
fn engines_on_eight_threads_keep_apart() {
    let threads = [0, 1, 2, 3, 4, 5, 6, 7].map(|id| {
        std::thread::spawn(move || {
            let program = format!(
                "function id() {{ return {id}; }}
                 function main() {{ o = new(); o.sum = 0; i = 0;
                   while (i < 50000) {{ o.text = \"n\" + i; o.sum = o.sum + id(); i = i + 1; }}
                   return o.sum; }}"
            );
            let (engine, output) = run(compiling().max_heap(1 << 20), program);
            assert_eq!(engine.statistic("osr_entries") > 0.0, Jit::has_backend());
            assert!(engine.statistic("gc_collections") > 0.0);
            assert_eq!(output, format!("{}\n", 50000 * id));
        })
    });
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
}

#[linux_test]
fn definitions_count_towards_the_heap_limit() {
    alone(|| {
        let before = process_status("VmHWM");
        for text in [
            r#""function f" + i + "() {}""#,
            r#""function f" + i + "() { /*" + long + "*/ }""#,
            r#""function f() { " + long + i + "; }""#,
            r#""function f() { " + statements + " }""#,
        ] {
            let program = format!(
                r#"function repeat(s, n) {{ while (n > 0) {{ s = s + s; n = n - 1; }} return s; }}
                function main() {{
                  long = repeat("x", 12); statements = repeat("1;", 19); i = 0;
                  while (i < 100000) {{ defineFunction({text}); i = i + 1; }}
                }}"#
            );
            let builder = Engine::builder().max_heap(8 * MEGABYTE);
            let source = Source::new("test.sl", program);
            let outcome = (builder.build(Sl::create)).enter(|sl| sl.run_program(&source, &[]));
            let is_stopped = matches!(outcome, Err(Error::Terminated(Termination::HeapLimit)));
            assert!(is_stopped, "{text}: {outcome:?}");
            assert!(process_status("VmHWM") < before + 32 * MEGABYTE, "{text}");
        }
    });
}
