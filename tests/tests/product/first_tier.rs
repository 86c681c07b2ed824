//! The first tier, and the ways between it and the other two.

use crate::support::{Run, check_with};
use perigord::{Engine, Launch};
use perigord_lua::LuaLanguage;
use perigord_osr::{EventKind, Jit};
use perigord_sl::Sl;
use perigord_test_support::backend_test as test;
use std::fmt::Write;

/// The first tier takes a function after 20 calls, and the optimising tier after 320.
fn both_tiers() -> Jit {
    Jit::new().synchronous(true).threshold(320)
}

fn first_tier_alone() -> Jit {
    both_tiers().optimizing_tier(false)
}

/// Runs `program` with `jit`, and checks that first-tier code ran and that the interpreter agrees.
#[track_caller]
fn check_in<L: Launch>(jit: Jit, program: &str) -> Run {
    let interpreted = Run::new(Engine::<L>::builder(), None, program);
    let run = Run::new(Engine::<L>::builder(), Some(jit), program);
    assert_eq!(run.transcript(), interpreted.transcript(), "{}", run.log());
    assert_eq!(run.count("first_tier_bailouts"), 0, "{}", run.log());
    assert!(run.count("first_tier_entries") > 0, "{}", run.log());
    run
}

#[track_caller]
fn check_lua(program: &str) -> Run {
    check_in::<LuaLanguage>(first_tier_alone(), program)
}

fn first_tier_compilations(run: &Run, name: &str) -> usize {
    run.events_of(name, "bytes for")
}

#[test]
fn it_takes_functions_and_running_loops() {
    let run = check_in::<Sl>(
        first_tier_alone(),
        "function twice(x) { return x + x; }
         function main() { i = 0; sum = 0; while (i < 5000) { sum = sum + twice(i); i = i + 1; } println(sum); }",
    );
    assert_eq!(run.output, "24995000\n");
    let compilations = ["twice", "loop"].map(|name| first_tier_compilations(&run, name));
    assert_eq!((compilations, run.count("compilations")), ([1, 1], 0));
    assert!(
        run.count("first_tier_entries") < 50,
        "its code calls its code"
    );
}

#[test]
fn it_can_be_left_out() {
    let program = "function main() { i = 0; while (i < 5000) { i = i + 1; } println(i); }";
    let run = check_with::<Sl>(both_tiers().first_tier(false), program);
    assert_eq!(run.count("first_tier_compilations"), 0);
}

#[test]
fn its_code_goes_on_to_the_optimising_tier_by_call_and_in_a_loop() {
    let run = check_in::<Sl>(
        both_tiers(),
        "function fib(n) { if (n < 2) { return n; } return fib(n - 1) + fib(n - 2); }
         function main() { println(fib(15)); i = 0; while (i < 5000) { i = i + 1; } println(i); }",
    );
    for name in ["fib", "loop"] {
        let position = |text| {
            run.log()
                .lines()
                .position(|it| it.contains(name) && it.contains(text))
        };
        assert!(position("bytes for").unwrap() < position("compiled to").unwrap());
    }
    assert_eq!(run.count("osr_entries"), 1);
}

/// The interpreter sees only the first arm, and no call of `rare`.
#[test]
fn it_keeps_the_profiles_that_the_optimising_tier_needs() {
    let run = check_in::<LuaLanguage>(
        both_tiers().threshold(3200),
        "local function late(x) return x * 2 end
         local function pick(i) if i < 300 then return 1 else return late(i) end end
         local sum = 0
         for i = 1, 5000 do sum = sum + pick(i) end
         print(sum)",
    );
    run.expect("pick", "inlined calls 1");
    assert_eq!(run.count("deopts"), 0, "{}", run.log());
}

#[test]
fn a_path_that_is_new_costs_a_call_and_not_the_code() {
    let run = check_lua(
        "local function pick(i) if i % 1000 == 999 then local t = {i} return #t + t[1] end return 1 end
         local sum = 0
         for i = 1, 5000 do sum = sum + pick(i) end
         print(sum)",
    );
    assert_eq!(first_tier_compilations(&run, "pick"), 1, "{}", run.log());
    assert_eq!(run.events_of("pick", "left"), 0, "{}", run.log());
}

#[test]
fn a_path_that_has_become_warm_is_compiled_in() {
    let run = check_lua(
        "local function pick(i) if i > 100 then local x = i * 3 return x + 1 end return 1 end
         local sum = 0
         for i = 1, 5000 do sum = sum + pick(i) end
         print(sum)",
    );
    run.expect("pick", "have become warm");
    assert_eq!(first_tier_compilations(&run, "pick"), 2, "{}", run.log());
}

#[test]
fn a_branch_that_is_seldom_taken_is_left_out_and_may_learn() {
    let run = check_lua(
        "local function f(x, rare) if rare then return x + x end return 1 end
         f(1, true)
         for _ = 1, 100 do f(1, false) end
         print(f(0.5, true))
         for _ = 1, 100 do f(1, false) end",
    );
    assert_eq!(first_tier_compilations(&run, "f"), 1, "{}", run.log());
}

#[test]
fn a_field_that_has_seen_two_shapes_sees_more_in_the_same_code() {
    let run = check_lua(
        "local function bump(object) object.x = object.x + 1 return object.x end
         local objects = {{x = 0}, {a = 0, x = 0}}
         for i = 1, 100 do bump(objects[i % 2 + 1]) end
         for k = 1, 20 do
           local object = load('return {f' .. k .. ' = 0, g = 0, x = 0}')()
           for _ = 1, 30 do bump(object) end
           print(object.x)
         end",
    );
    assert_eq!(first_tier_compilations(&run, "bump"), 1, "{}", run.log());
}

#[test]
fn a_second_stack_overflow_comes_no_later_for_being_optimised() {
    let jit = Jit::new().synchronous(true).threshold(40_000);
    let run = Run::new(
        Engine::<LuaLanguage>::builder().stack_size(16 << 20),
        Some(jit),
        "local depth
         local function endless() depth = depth + 1 return 1 + endless() end
         for _ = 1, 3 do depth = 0 pcall(endless) print(depth < 100000) end",
    );
    assert_eq!(run.output, "true\ntrue\ntrue\n");
    assert!(run.count("compiled_entries") > 0, "{}", run.log());
}

#[test]
fn a_unit_that_is_no_longer_optimised_stays_in_the_first_tier() {
    let mut program = String::from("local function op(k, x)\n");
    for arm in 0..60 {
        writeln!(program, "if k == {arm} then return x + {arm} end").unwrap();
    }
    program += "end local sum = 0
                for arm = 0, 59 do for i = 1, 20 + arm * arm do sum = sum + op(arm, i) end end
                for i = 1, 5000 do sum = sum + op(i % 60, i) end
                print(sum)";
    let run = check_in::<LuaLanguage>(both_tiers().threshold(2), &program);
    let of_first_tier = run.events.iter().rev().filter(|it| it.subject.name == "op");
    let last = of_first_tier.map(|it| &it.kind).find(|kind| {
        matches!(
            kind,
            EventKind::FirstTierCompiled { .. } | EventKind::FirstTierDiscarded { .. }
        )
    });
    assert!(run.events_of("op", "code discarded") >= 5, "{}", run.log());
    assert!(
        matches!(last, Some(EventKind::FirstTierCompiled { .. })),
        "{}",
        run.log()
    );
}

#[test]
fn optimised_code_that_is_discarded_returns_to_it() {
    let run = check_in::<LuaLanguage>(
        both_tiers(),
        "local function pick(i) if i == 1000 then return 2 end return 1 end
         local calls = ('sum = sum + pick(next()) '):rep(1100)
         local count = 0
         local function next() count = count + 1 return count end
         print(load('local pick, next = ... local sum = 0 ' .. calls .. 'return sum')(pick, next))",
    );
    run.expect("pick", "code discarded");
    assert_eq!(first_tier_compilations(&run, "pick"), 1, "{}", run.log());
    // Its 100 calls after the change are fewer than it has to wait for the optimising tier.
    assert_eq!(run.events_of("pick", "compiled to"), 1, "{}", run.log());
    assert_eq!(run.events_of("pick", "dropped"), 0, "{}", run.log());
}

#[test]
fn a_change_takes_effect_in_running_activations() {
    let run = check_in::<Sl>(
        first_tier_alone(),
        "function step() { return 1; }
         function descend(n) {
           if (n == 0) { return 0; }
           if (n == 1) { defineFunction(\"function step() { return 1000; }\"); }
           return descend(n - 1) + step();
         }
         function climb(n, change) {
           if (n == 0) { return descend(change); }
           return climb(n - 1, change) + step();
         }
         function main() { climb(50, 0); climb(50, 0); println(climb(50, 1)); }",
    );
    assert_eq!(run.output, "51000\n");
    run.expect("climb", "a call returned into discarded code");
}

#[test]
fn errors_that_keep_coming_are_compiled_in() {
    let run = check_lua(
        "local function check(i) if i % 2 == 0 then error('even') end return i end
         local function pass(i) return check(i) + 1 end
         local failures = 0
         for i = 1, 2000 do if not pcall(pass, i) then failures = failures + 1 end end
         print(failures)",
    );
    assert_eq!(
        run.events_of("pass", "left: a call ended in an error"),
        3,
        "{}",
        run.log()
    );
}

#[test]
fn the_stack_walker_reads_and_writes_its_frames() {
    let run = check_lua(
        "local function peek(i)
           local _, value = debug.getlocal(2, 2)
           if i == 500 then debug.setlocal(2, 2, 'changed') end
           return value + debug.getinfo(2, 'l').currentline
         end
         local function holder(i)
           local x = i * 2
           local seen = peek(i)
           return seen, x
         end
         for i = 1, 500 do local seen, x = holder(i) if i > 498 then print(seen, x) end end",
    );
    assert_eq!(run.output, "1006\t998\n1008\tchanged\n");
    run.expect("holder", "the stack walker wrote one of its locals");
}

#[test]
fn its_frames_keep_just_what_is_live() {
    let run = check_lua(
        "local weak = setmetatable({}, {__mode = 'v'})
         local function collect(i) if i % 50 == 0 then collectgarbage() end return 0 end
         local function make(i) local t = {i} weak[2] = t return t end
         local function first(t) return t[1] end
         local function hold(argument, i)
           weak[1] = argument
           argument = nil
           local sum = first(make(i), collect(i))
           return sum, weak[1] ~= nil
         end
         for i = 1, 200 do local sum, kept = hold({}, i) if i % 50 == 0 then print(sum, kept) end end",
    );
    assert_eq!(
        run.output,
        "50\tfalse\n100\tfalse\n150\tfalse\n200\tfalse\n"
    );
}

#[test]
fn it_takes_a_function_of_any_length() {
    let mut program = String::from("local function long(a, b)\n");
    for line in 0..5000 {
        writeln!(
            program,
            "if a % {} == 0 then b = b + 1 else a = (a + b + {line}) % 1003 end",
            line % 7 + 2
        )
        .unwrap();
    }
    program +=
        "return a + b end local sum = 0 for i = 1, 25 do sum = sum + long(i, 1) end print(sum)";
    let run = check_lua(&program);
    assert!(run.count("first_tier_nodes") > 25_000, "{}", run.log());
}

#[test]
fn it_takes_an_expression_of_any_depth() {
    let sum = (0..900).fold(String::from("x"), |inner, _| format!("{inner} + x * 2"));
    let run = check_in::<Sl>(
        first_tier_alone(),
        &format!(
            "function deep(x) {{ return {sum}; }} function main() {{ i = 0; while (i < 30) {{ deep(i); i = i + 1; }} println(deep(1)); }}"
        ),
    );
    assert_eq!(run.output, "1801\n");
    run.expect("deep", "bytes for");
}

#[test]
fn more_live_values_than_registers_are_spilled() {
    let mut nested = String::from("f(x)");
    for depth in 0..40 {
        nested = format!("(x * {depth}.5) - ((x + {depth}) + ({nested}))");
    }
    check_lua(&format!(
        "local function f(x) return x end
         local function wide(x) return {nested} end
         local sum = 0 for i = 1, 50 do sum = sum + wide(i) end print(sum)"
    ));
}

/// Unrolling each label's search for the next would take time and memory by the square.
#[test]
fn its_work_is_in_proportion_to_the_tree() {
    let bytes_for = |labels: u64| {
        let mut program = String::from("local x, count = 1, 0\n");
        for label in 0..labels {
            let [even, odd] = [label * 7 + 1, label * 13 + 5].map(|it| it % labels);
            writeln!(
                program,
                "::s{label}:: count = count + 1 if count > 40000 then print(x) return end \
                 x = (x * 31 + {label}) % 1000003 if x & 1 == 0 then goto s{even} else goto s{odd} end"
            )
            .unwrap();
        }
        let sizes = check_lua(&program)
            .events
            .into_iter()
            .filter_map(|event| match event.kind {
                EventKind::FirstTierCompiled { code_bytes, .. } => Some(code_bytes),
                _ => None,
            });
        sizes.max().unwrap()
    };
    let (small, large) = (bytes_for(300), bytes_for(900));
    assert!(large < 4 * small, "{small} and {large} bytes");
}

#[test]
fn it_leaves_room_for_optimised_code() {
    let mut program = String::new();
    for index in 0..60 {
        writeln!(
            program,
            "function f{index}(x) return x * {index} + 1 end for i = 1, 30 do f{index}(i) end"
        )
        .unwrap();
    }
    program += "local sum = 0 for i = 1, 5000 do sum = sum + i end print(sum)";
    let run = check_in::<LuaLanguage>(both_tiers().max_code(8 << 10), &program);
    assert!(run.count("code_cache_refusals") > 0 && run.count("live_code_bytes") <= 8 << 10);
    assert_eq!(run.count("osr_entries"), 1, "{}", run.log());
}

#[test]
fn the_stress_mode_moves_a_function_up_and_down() {
    let run = check_in::<Sl>(
        both_tiers().threshold(20).stress_tiers(true),
        "function fib(n) { if (n < 2) { return n; } return fib(n - 1) + fib(n - 2); }
         function main() { println(fib(20)); }",
    );
    run.expect("fib", "first tier: ");
    assert!(run.events_of("fib", "compiled to") > 2, "{}", run.log());
    assert!(run.events_of("fib", "to another tier") > 2, "{}", run.log());
}

#[test]
fn a_short_loop_is_optimised_with_its_function() {
    let run = check_in::<Sl>(
        both_tiers().threshold(400),
        "function count() { i = 0; while (i < 15) { i = i + 1; } return i; }
         function main() { n = 0; while (n < 300) { n = n + count() / 15; } println(n); }",
    );
    run.expect("count", "first tier: ")
        .expect("count", "compiled to");
    assert_eq!(run.count("osr_compilations"), 0, "{}", run.log());
}

#[test]
fn a_function_whose_loop_keeps_being_entered_is_optimised_whole() {
    let run = check_in::<Sl>(
        both_tiers().threshold(400),
        "function count() { i = 0; while (i < 1000) { i = i + 1; } return i; }
         function main() { n = 0; while (n < 20) { n = n + count() / 1000; } println(n); }",
    );
    run.expect("count", "compiled to");
    let entries = run.count("osr_entries");
    assert!((1..=10).contains(&entries), "{entries}\n{}", run.log());
}
