//! A short, seeded run of the differential fuzzers.

use crate::support::{check_with, eager};
use perigord_osr::Jit;
use perigord_sl::Sl;
use perigord_test_support::{backend_test, unix_test};
use perigord_tests::fuzz::{Checker, Language, Mode, Tally, USUAL_SIZE};
use perigord_vm::Vm;

const FUZZER: &str = env!("CARGO_BIN_EXE_fuzz");

/// Each program is compiled in one of these, which finds more than few programs in all of them.
const TURNS: [Mode; 11] = [
    Mode::Jit,
    Mode::Deopt,
    Mode::Jit,
    Mode::Gc,
    Mode::Deopt,
    Mode::Jit,
    Mode::First,
    Mode::Tiers,
    Mode::First,
    Mode::Compile,
    Mode::Background,
];

/// Without a back end, only these differ from the interpreter.
const TURNS_WITHOUT_BACKEND: [Mode; 2] = [Mode::Gc, Mode::Lifted];

fn checker(language: Language) -> Checker {
    Checker::new(language, FUZZER.as_ref())
}

fn modes_agree(language: Language, programs: u64) {
    let (grammar, mut checker) = (language.grammar(), checker(language));
    let stock = language.modes().into_iter().find(|&it| it == Mode::Stock);
    if language == Language::Lua && std::env::var_os("CI").is_some() {
        assert!(stock.is_some(), "in CI, `lua5.4` must be installed");
    }
    let turns = match Jit::has_backend() {
        true => &TURNS[..],
        false => &TURNS_WITHOUT_BACKEND,
    };
    for (seed, &mode) in (0..programs).zip(turns.iter().cycle()) {
        let text = grammar.generate(seed, USUAL_SIZE).text(&grammar);
        let lifted = (mode == Mode::Background).then_some(Mode::Lifted);
        let modes: Vec<_> = [stock, Some(mode), lifted].into_iter().flatten().collect();
        if let Err(failure) = checker.check(&text, seed, &modes) {
            panic!("{text}\nseed {seed}: {failure}");
        }
    }
    let Tally { agreed, modes, .. } = checker.tally;
    let entered: u64 = modes[..Mode::Lifted as usize]
        .iter()
        .map(|mode| mode.entered)
        .sum();
    assert!(agreed * 10 >= programs * 9, "only {agreed} were compared");
    if Jit::has_backend() {
        assert!(entered * 10 >= programs * 8, "only {entered} were compiled");
    }
}

#[unix_test]
fn generated_sl_agrees_in_every_mode() {
    modes_agree(Language::Sl, 220);
}

#[unix_test]
fn generated_lua_agrees_in_every_mode() {
    modes_agree(Language::Lua, 110);
}

#[unix_test]
fn generated_lox_agrees_in_every_mode() {
    modes_agree(Language::Lox, 110);
}

#[unix_test]
fn generated_bytecode_agrees_in_every_mode() {
    modes_agree(Language::Vm, 220);
}

/// Here the first tier compiles a label that has a call, and that none of its code jumps to.
#[backend_test]
fn code_with_an_unreached_label_can_be_discarded() {
    let program = "fn main
                 push 1  push 300  call tangle  push 2.5  push 200  call tangle  return
         fn tangle a fuel
                 push 0  store h  push 4  array  store t
                 load t  push 1  push 2  set  load t  push 3  load a  set
                 push 1  load t  push 1  get  switch one one two
         one:    load fuel  push 1  sub  dup  store fuel  push 1  less  jump_if done
                 load h  push 31  mul  load a  rem  store h
                 load fuel  push 1  sub  dup  store fuel  push 1  less  jump_if done
         two:    load fuel  push 1  sub  dup  store fuel  push 2  rem  jump_if one
                 load fuel  push 1  sub  dup  store fuel
                 load t  load fuel  push 4  rem  get  call leaf  store a  push 0  store k
         inner:  load h  load k  add  store h
                 load k  push 1  add  dup  store k  push 3  less  jump_if inner
                 load fuel  push 3  rem  jump_if one  jump two
         done:   load h  print  return
         fn leaf a b
                 load a  push 3  rem  push 1  less  jump_if last
                 load a  push 1  sub  load b  push 1  add  call leaf  return
         last:   load b  return";
    let run = check_with::<Vm>(eager().threshold(10), program);
    assert_eq!(run.output, "7\n6.5\n");
    assert!(run.count("first_tier_discards") > 0, "{}", run.log());
}

#[unix_test]
fn a_difference_is_found_and_shrunk() {
    use perigord_tests::fuzz::{Grammar, Sort};
    let grammar = Grammar::parse(
        "program 1\n  1 function main() { println(\"start\"); @lines }\n\
         lines 1\n  0\n  9 println(1); @lines\n  3 println(nanoTime()); @lines",
    );
    let (mut program, mut checker) = (grammar.generate(0, 100), checker(Language::Sl));
    let outcome = checker.check(&program.text(&grammar), 0, &[Mode::Jit]);
    let failure = checker.shrink(&grammar, &mut program, 0, outcome.unwrap_err());
    assert_eq!(failure.sort, Sort::Mismatch);
    assert_eq!(
        program.text(&grammar),
        "function main() { println(\"start\"); println(nanoTime());  }\n"
    );
}

#[backend_test]
fn only_engines_that_ask_share_a_graph_cache() {
    let program = "function main() { i = 0; while (i < 99) { i = i + 1; } println(i); }";
    let [first, alone, second] = [true, false, true].map(|share| {
        let run = check_with::<Sl>(eager().share_graph_cache(share), program);
        assert!(run.count("osr_entries") > 0);
        run.count("graph_cache_misses")
    });
    assert!(first > 0);
    assert_eq!((alone, second), (first, 0));
}
