//! The machine against its plain loop, and what is left in its compiled code.

#[path = "../examples/vm/stages.rs"]
mod stages;

use perigord::{Engine, Launch, Source};
use perigord_osr::Jit;
use perigord_osr::testing::{Mode, Run, assert_all_lifted, compare_modes};
use perigord_test_support::backend_test;
use perigord_vm::{Vm, plain};
use std::fmt::Write;
use std::sync::mpsc;

/// What the plain loop prints, and then its error.
fn plain_transcript(program: &str) -> String {
    let mut output = Vec::new();
    let outcome = plain::run(&Source::new("test.vm", program), &mut output);
    String::from_utf8(output).unwrap() + &outcome.err().unwrap_or_default()
}

/// Checks that the plain loop and every mode give `expected`, and that compiled code ran.
#[track_caller]
fn check(program: &str, expected: &str) -> Run {
    assert_eq!(plain_transcript(program), expected);
    let run = compare_modes::<Vm>(program);
    assert_eq!(run.transcript(), expected);
    run
}

/// The optimised code that was made last.
fn disassembly(program: &str) -> String {
    let (sender, listings) = mpsc::channel();
    let jit = Jit::new().synchronous(true).threshold(20);
    let jit = jit.on_listing(move |listing| sender.send(listing.disassembly.clone()).unwrap());
    let builder = Engine::builder().output(std::io::sink()).compiler(jit);
    let source = Source::new("test.vm", program);
    let engine = builder.build(Vm::create);
    engine.enter(|vm| vm.run_program(&source, &[])).unwrap();
    listings.try_iter().last().expect("nothing was optimised")
}

/// `body` in a loop over `i` from 0 to 499, which then prints `sum`.
fn counting(body: &str) -> String {
    format!(
        "fn main
                 push 0  store sum  push 0  store i
         again:  load i  push 500  less  jump_unless done
                 {body}
         next:   load i  push 1  add  store i  jump again
         done:   load sum  print  push 0  return"
    )
}

#[test]
fn the_kernels_agree_with_the_plain_loop_and_have_clean_loops() {
    let loops = include_str!("../programs/loops.vm").replace("500000", "100");
    check(&loops, "118\n").assert_loops_are_clean();
    let recursion = include_str!("../programs/recursion.vm").replace("39", "15");
    let run = check(&recursion, "610\n");
    let has_function = run.compilations.iter().any(|it| !it.subject.is_loop);
    assert_eq!(has_function, Jit::has_backend());
    let arrays = include_str!("../programs/arrays.vm").replace("500", "12");
    let cell = |seed: i32, i: i32, j: i32| f64::from((i * seed + j) % 17) * 0.25;
    let products =
        (0..12 * 12 * 12).map(|n| cell(3, n / 144, n % 12) * cell(5, n / 12 % 12, n % 12));
    let expected = format!("{:?}\n", products.sum::<f64>());
    check(&arrays, &expected);
    let uncached = compare_modes::<stages::uncached::language::Vm>(&arrays);
    assert_eq!(uncached.output, expected);
    assert_all_lifted();
}

#[backend_test]
fn a_compiled_loop_has_neither_dispatch_nor_a_stack() {
    let code = disassembly(&counting("load sum  load i  add  store sum"));
    let lines: Vec<_> = code.lines().map(str::trim).collect();
    let head_of = |(end, line): (usize, &&str)| {
        let label = format!("{}:", line.strip_prefix('j')?.split_whitespace().nth(1)?);
        let start = lines[..end].iter().position(|it| it.starts_with(&label))?;
        Some(&lines[start + 1..=end])
    };
    let body = lines.iter().enumerate().find_map(head_of).expect(&code);
    // Thirteen instructions of bytecode. The one access to memory is the poll.
    assert!(body.len() <= 10, "{code}");
    let accesses = body.iter().filter(|line| line.contains('['));
    assert!(accesses.count() <= 1, "{code}");
    assert!(!code.contains("jump table"), "{code}");
}

#[test]
fn a_loop_with_two_ways_in_is_compiled() {
    let program = counting(
        "        load i  store n  load i  push 2  rem  jump_if second
         first:  load sum  push 1  add  store sum
         second: load sum  push 10  add  store sum
                 load n  push 3  div  dup  store n  jump_if first",
    );
    let digits = |n: u32| n.max(1).ilog(3) + 1;
    let sum: u32 = (0..500).map(|i| digits(i) * 11 - i % 2).sum();
    let run = check(&program, &format!("{sum}\n"));
    run.assert_loops_are_clean();
    assert!(run.count("osr_entries") < 50, "{}", run.log());
}

#[test]
fn a_switch_becomes_a_jump_table() {
    let labels: Vec<_> = (0..12).map(|case| format!("case{case}")).collect();
    let mut body = format!(
        "load i  push 14  rem  switch {}\njump next\n",
        labels.join(" ")
    );
    for (case, label) in labels.iter().enumerate() {
        writeln!(
            body,
            "{label}: load sum  push {}  add  store sum  jump next",
            case * case
        )
        .unwrap();
    }
    let cases = (0..500).map(|i| i % 14).filter(|&case| case < 12);
    let sum: u32 = cases.map(|case| case * case).sum();
    check(&counting(&body), &format!("{sum}\n")).assert_loops_are_clean();
    if Jit::has_backend() {
        let code = disassembly(&counting(&body));
        assert_eq!(code.matches("jump table").count(), 1, "{code}");
    }
}

#[test]
fn a_computed_jump_goes_to_a_place_that_compiled_code_has_not_seen() {
    let program = counting(
        "       push early  store place
                load i  push 300  less  jump_if go  push late  store place
         go:    load place  goto
         early: landing  load sum  push 1  add  store sum  jump next
         late:  landing  load sum  push 1000  add  store sum",
    );
    check(&program, "200300\n").assert_loops_are_clean();
}

#[backend_test]
fn a_deoptimisation_keeps_the_values_on_the_stack() {
    let program = "fn main
                push 0  store i  push 7  push 1
        again:  push 2  mul  load i  push 1  add  dup  store i  push 100  less  jump_if again
                print  print  push 0  return";
    let run = check(program, &format!("{:?}\n7\n", 2f64.powi(100)));
    assert!(run.log().contains("a guard failed"), "{}", run.log());
}

#[test]
fn an_error_in_compiled_code_names_its_line() {
    let body = "load i  jump_if made  push 400  array  store a\nmade: load a  load i  get  pop";
    let run = check(&counting(body), "no such element");
    let error = format!("{:#?}", run.error);
    let perigord::Error::Guest(guest) = run.error.unwrap() else {
        panic!("{error}");
    };
    assert_eq!(guest.location.unwrap().line(), 5);
}

#[test]
fn bad_programs_get_a_message() {
    for (program, message) in [
        (
            "\u{feff}fn main\r\npush 1 print # one\r\npush 0 return\r\n",
            "1\n",
        ),
        ("# old\rfn main\rpush 2 print\rpush 0 return", "2\n"),
        ("", "expected 'fn main', without parameters"),
        ("push 1", "expected 'fn' and a name at 'push'"),
        ("fn main\npush", "expected an operand after 'push'"),
        ("fn main\njump away", "there is no label 'away'"),
        (
            "fn main\njump +9",
            "control runs off the end of the function",
        ),
        ("fn main\ncall f", "there is no function 'f'"),
        ("fn main\n€", "there is no instruction '€'"),
        ("fn main\nadd", "this takes 2 values, and the stack holds 0"),
        (
            "fn main\na: push 1 jump a",
            "the stack may hold 0 or 1 values",
        ),
        ("fn main\npush 1 print push 9 goto", "1\nno such landing"),
        ("fn main\npush -1 array return", "expected a length"),
        ("fn main\npush 1 array dup add return", "expected numbers"),
        ("fn main\ncall main return", "stack overflow"),
    ] {
        assert_eq!(
            Run::new::<Vm>(Mode::Interpreted, program).transcript(),
            message
        );
        assert_eq!(plain_transcript(program), message);
    }
}

#[backend_test]
fn what_is_left_of_an_instruction_is_placed_at_its_own_line() {
    let output = String::from_iter((0..500).map(|it| format!("{it}\n7\n"))) + "0\n";
    let run = check(&counting("load i  print\n push 7  print"), &output);
    let leftovers = &run.compilations.last().unwrap().leftovers;
    let in_loop = leftovers.iter().filter(|it| it.is_in_loop);
    let lines = in_loop.map(|it| it.place.location.as_ref().unwrap().line());
    assert_eq!(Vec::from_iter(lines), [4, 5], "{leftovers:#?}");
}
