//! Limits hold in compiled code, and what goes wrong around it leaves the engine usable.
//! Without a back end, the same limits are checked in the interpreter.

use crate::support::eager;
use perigord::{Engine, EngineBuilder, Error, InterruptHandle, Launch, Source, Termination};
use perigord_lua::LuaLanguage;
use perigord_osr::{EventKind, Jit};
use perigord_sl::Sl;
use perigord_test_support::backend_test;
use std::cell::OnceCell;
use std::io::{self, BufReader, Read, Write};
use std::rc::Rc;
use std::sync::mpsc;
use std::time::Duration;

/// The same programs in each language.
trait Programs: Launch {
    const ENDLESS_LOOP: &str;
    const ENDLESS_ALLOCATION: &str;
    const ENDLESS_RECURSION: &str;
    const ENDLESS_OUTPUT: &str;
    /// Has a hot loop, and prints 4950.
    const SUM: &str;
}

impl Programs for Sl {
    const ENDLESS_LOOP: &str = "function main() { while (0 < 1) {} }";
    const ENDLESS_ALLOCATION: &str =
        "function main() { a = 0; while (0 < 1) { b = new(); b.next = a; a = b; } }";
    const ENDLESS_RECURSION: &str = "function f(n) { return 1 + f(n); } function main() { f(1); }";
    const ENDLESS_OUTPUT: &str = "function main() { while (0 < 1) { println(1); } }";
    const SUM: &str =
        "function main() { i = 0; s = 0; while (i < 100) { s = s + i; i = i + 1; } println(s); }";
}

impl Programs for LuaLanguage {
    const ENDLESS_LOOP: &str = "while true do end";
    const ENDLESS_ALLOCATION: &str = "local a; while true do a = { a } end";
    const ENDLESS_RECURSION: &str = "local function f(n) return 1 + f(n) end f(1)";
    const ENDLESS_OUTPUT: &str = "while true do print(1) end";
    const SUM: &str = "local s = 0 for i = 0, 99 do s = s + i end print(s)";
}

fn compiling<L: Launch>() -> EngineBuilder<L> {
    Engine::builder().compiler(eager()).output(io::sink())
}

fn run<L: Launch>(engine: &Engine<L>, program: &str) -> Result<(), Error> {
    let source = Source::new(format!("test.{}", L::EXTENSIONS[0]), program);
    engine.enter(|language| language.run_program(&source, &[]))
}

#[track_caller]
fn termination<L: Launch>(engine: &Engine<L>, program: &str) -> Termination {
    match run(engine, program) {
        Err(Error::Terminated(termination)) => termination,
        other => panic!("{other:?}"),
    }
}

fn entries<L: Launch>(engine: &Engine<L>) -> f64 {
    engine.statistic("osr_entries") + engine.statistic("compiled_entries")
}

/// The engine runs another program. With a back end, compiled code has run, and runs again.
#[track_caller]
fn assert_usable<L: Programs>(engine: &Engine<L>) {
    let before = entries(engine);
    assert_eq!(before > 0.0, Jit::has_backend(), "compiled code ran");
    run(engine, L::SUM).unwrap();
    assert_eq!(entries(engine) > before, Jit::has_backend());
}

/// Makes each generic function a test for each language.
macro_rules! in_each_language {
    ($($(#[$attribute:meta])+ $test:ident),*) => {
        mod sl {
            use perigord_test_support::backend_test;
            $($(#[$attribute])+ fn $test() { super::$test::<super::Sl>() })*
        }

        mod lua {
            use perigord_test_support::backend_test;
            $($(#[$attribute])+ fn $test() { super::$test::<super::LuaLanguage>() })*
        }
    };
}

in_each_language! {
    #[test] the_time_limit_stops_a_compiled_loop,
    #[backend_test] another_thread_interrupts_a_compiled_loop,
    #[test] the_heap_limit_stops_compiled_allocation,
    #[test] the_stack_limit_stops_compiled_recursion,
    #[test] a_closed_output_stops_a_compiled_loop,
    #[cfg(target_os = "linux")] #[backend_test] without_executable_memory_the_interpreter_runs
}

fn the_time_limit_stops_a_compiled_loop<L: Programs>() {
    let engine = compiling().max_time(Duration::from_millis(100));
    let engine = engine.build(L::create);
    // On a busy machine, the time may be up before the loop is hot.
    loop {
        let ended = termination(&engine, L::ENDLESS_LOOP);
        assert_eq!(ended, Termination::TimeLimit);
        assert_eq!(engine.statistic("bailouts"), 0.0);
        if engine.statistic("osr_entries") > 0.0 || !Jit::has_backend() {
            break;
        }
    }
    assert!((0..100).any(|_| run(&engine, L::SUM).is_ok()));
}

fn another_thread_interrupts_a_compiled_loop<L: Programs>() {
    let (entered, entries) = mpsc::channel();
    let jit = eager().on_event(move |event| {
        if let EventKind::Entered { .. } = event.kind {
            _ = entered.send(());
        }
    });
    let engine = compiling().compiler(jit).build(L::create);
    let handle = engine.interrupt_handle();
    let other = std::thread::spawn(move || entries.recv().map(|()| handle.interrupt()));
    // A language may make an ordinary error of it.
    let error = run(&engine, L::ENDLESS_LOOP).unwrap_err();
    assert!(error.to_string().contains("interrupted"), "{error}");
    other.join().unwrap().unwrap();
    assert_usable(&engine);
}

fn the_heap_limit_stops_compiled_allocation<L: Programs>() {
    const LIMIT: usize = 4 << 20;
    let engine = compiling().max_heap(LIMIT).build(L::create);
    let ended = termination(&engine, L::ENDLESS_ALLOCATION);
    assert_eq!(ended, Termination::HeapLimit);
    assert!(engine.statistic("peak_heap_bytes") < 2.0 * LIMIT as f64);
    assert_usable(&engine);
}

fn the_stack_limit_stops_compiled_recursion<L: Programs>() {
    let engine = compiling().stack_size(1 << 20).build(L::create);
    let error = run(&engine, L::ENDLESS_RECURSION).unwrap_err();
    assert!(matches!(error, Error::Guest(_)), "{error:?}");
    let message = error.to_string().to_lowercase();
    assert!(message.contains("stack overflow"), "{message}");
    assert_usable(&engine);

    let vast = compiling().stack_size(usize::MAX).build(L::create);
    run(&vast, L::SUM).unwrap();
}

fn a_closed_output_stops_a_compiled_loop<L: Programs>() {
    let (reader, writer) = io::pipe().unwrap();
    let head = std::thread::spawn(|| io::copy(&mut reader.take(1000), &mut io::sink()));
    let engine = compiling().output(writer).build(L::create);
    let ended = termination(&engine, L::ENDLESS_OUTPUT);
    assert_eq!(head.join().unwrap().unwrap(), 1000);
    assert_eq!(ended, Termination::OutputClosed);
    assert_eq!(entries(&engine) > 0.0, Jit::has_backend());
}

#[cfg(target_os = "linux")]
fn without_executable_memory_the_interpreter_runs<L: Programs>() {
    let hardened = std::thread::spawn(|| {
        perigord_tests::refusal::refuse_executable_memory();
        let run = crate::support::Run::new(Engine::<L>::builder(), Some(eager()), L::SUM);
        assert_eq!(run.transcript(), "4950\n");
        run.expect("loop", "not compiled: no executable memory");
        assert_eq!(run.count("compilations"), 0);
    });
    hardened.join().unwrap();
}

#[backend_test]
fn code_that_does_not_fit_waits_until_other_code_is_freed() {
    let hot = "local f = load 'local s = 0 for i = 1, 99 do s = s + i * ... end return s'
        for i = 1, 30 do assert(f(i) == 4950 * i) end ";
    let unlimited = compiling().build(LuaLanguage::create);
    run(&unlimited, hot).unwrap();
    let limit = 2 * unlimited.statistic("code_bytes") as usize;

    let engine = compiling().compiler(eager().max_code(limit));
    let engine = engine.build(LuaLanguage::create);
    let many = format!("kept = {{}} for n = 1, 8 do {hot} kept[n] = f end");
    run(&engine, &many).unwrap();
    assert!(engine.statistic("code_cache_refusals") > 0.0);
    assert!(engine.statistic("live_code_bytes") <= limit as f64);

    let before = engine.statistic("compilations");
    let last_alone = "local f = kept[8]; kept = nil; collectgarbage()
        local function call(n) if n > 0 then f(1) call(n - 1) call(n - 1) end end call(8)";
    run(&engine, last_alone).unwrap();
    assert!(engine.statistic("compilations") > before);
    assert_eq!(engine.statistic("bailouts"), 0.0);
}

/// Input that interrupts its engine when it is read.
struct Interrupting(Rc<OnceCell<InterruptHandle>>);

impl Read for Interrupting {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get().unwrap().interrupt();
        buffer.write(b"\n")
    }
}

/// No poll lies between the interrupt and the error that follows the operation.
#[test]
fn an_operation_on_long_numbers_checks_the_limits() {
    for operation in ["x * x", "x / (x - 1)", "\"\" + x"] {
        let handle = Rc::<OnceCell<_>>::default();
        let input = BufReader::new(Interrupting(Rc::clone(&handle)));
        let engine = compiling().input(input).build(Sl::create);
        handle.get_or_init(|| engine.interrupt_handle());
        let program = format!(
            "function main() {{
                x = 3; i = 0;
                while (i < 15) {{ x = x * x; i = i + 1; }}
                readln();
                return ({operation}) / 0;
            }}"
        );
        assert_eq!(termination(&engine, &program), Termination::Interrupted);
        run(&engine, Sl::SUM).unwrap();
    }
}
