//! An instrument written outside the framework, which comes and goes while compiled code runs.
#![allow(unsafe_code)]

use perigord::instrument::{Attachment, Instrument, Listener, Probe, Tag, attach, detach};
use perigord::walk_stack;
use perigord::{CapturedOutput, Engine, Frame, Gc, Launch, Source, Trace, Unwind, coerce, lift};
use perigord_osr::Jit;
use perigord_test_support::backend_test;
use perigord_tutorial::Tiny;
use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

/// Each of the two statements in the inner loop runs 30,000 times.
const PROGRAM: &str = "round = 0; n = 0;
    while round < 30 {
      round = round + 1; i = 0;
      while i < 1000 { i = i + 1;
        n = n + 1 } }
    print(n)";

type MakeListener = fn() -> Gc<dyn Listener<Tiny>>;

/// Listens to the statements that start on one line and in one column, or with no listener to none.
struct At((usize, usize), Option<MakeListener>);

// SAFETY: it keeps no reference.
unsafe impl Instrument<Tiny> for At {
    fn tags(&self) -> &[Tag] {
        &[Tag::Statement, Tag::Function]
    }

    fn listener(&self, probe: &Probe<Tiny>) -> Option<Gc<dyn Listener<Tiny>>> {
        let location = probe.location.as_ref()?;
        self.1
            .filter(|_| (location.line(), location.column()) == self.0)
            .map(|make| make())
    }
}

thread_local! {
    static COUNT: &'static Cell<u64> = Box::leak(Box::default());
    static COUNTING: Cell<Option<Attachment>> = const { Cell::new(None) };
    static COMPILED_SWITCHES: Cell<u32> = const { Cell::new(0) };
}

#[derive(Trace)]
struct Count(&'static Cell<u64>);

#[lift]
impl Listener<Tiny> for Count {
    fn enter(&self, _: &Probe<Tiny>, _: &Frame<Tiny>) -> Result<(), Unwind> {
        self.0.set(self.0.get() + 1);
        Ok(())
    }
}

fn count() -> Gc<dyn Listener<Tiny>> {
    coerce!(Gc::new(Count(COUNT.with(|it| *it))))
}

/// Attaches the counter, or else detaches it, at every 1,500th event.
#[derive(Trace)]
struct Switch(Cell<u32>);

#[lift]
impl Listener<Tiny> for Switch {
    fn enter(&self, _: &Probe<Tiny>, _: &Frame<Tiny>) -> Result<(), Unwind> {
        self.0.set(self.0.get() + 1);
        self.switch_if_due();
        Ok(())
    }
}

#[lift]
impl Switch {
    #[boundary]
    fn switch_if_due(&self) {
        if self.0.get().is_multiple_of(1500) {
            let is_compiled = walk_stack::<Tiny, _>(|call| ControlFlow::Break(call.is_compiled()));
            COMPILED_SWITCHES.set(COMPILED_SWITCHES.get() + u32::from(is_compiled == Some(true)));
            match COUNTING.take() {
                Some(attachment) => detach::<Tiny>(attachment),
                None => COUNTING.set(Some(attach::<Tiny>(Rc::new(At((5, 9), Some(count)))))),
            }
        }
    }
}

/// Gives what the compiler left in the last loop that it optimised, and that loop's length, if there
/// is a back end.
fn run(instrument: Option<At>) -> Option<(Vec<String>, usize)> {
    let (output, last) = (CapturedOutput::default(), Arc::new(Mutex::new(None)));
    let heard = last.clone();
    let jit = Jit::new()
        .threshold(20)
        .synchronous(true)
        .on_compilation(move |code| {
            let leftovers = code.leftovers.iter().map(|it| it.kind.to_string());
            *heard.lock().unwrap() = Some((leftovers.collect(), code.assembly.len()));
        });
    let mut builder = Engine::builder().compiler(jit).output(output.clone());
    if let Some(instrument) = instrument {
        builder = builder.instrument(Rc::new(instrument));
    }
    let engine = builder.build(Tiny::create);
    let source = Source::new("test.tiny", PROGRAM);
    engine.enter(|tiny| tiny.run_program(&source, &[])).unwrap();
    assert_eq!(output.take_text(), "30000\n");
    assert_eq!(engine.statistic("recompilation_caps"), 0.0);
    let last = last.lock().unwrap().take();
    assert_eq!(last.is_some(), Jit::has_backend(), "a loop was compiled");
    last
}

#[backend_test]
fn probes_without_listeners_leave_nothing_in_compiled_code() {
    assert_eq!(run(Some(At((5, 9), None))), run(None));
}

#[test]
fn a_listener_is_compiled_in() {
    let leftovers = |instrument| run(instrument).map(|(leftovers, _)| leftovers);
    assert_eq!(leftovers(Some(At((5, 9), Some(count)))), leftovers(None));
    assert_eq!(COUNT.with(|it| it.get()), 30_000);
}

#[test]
fn listeners_come_and_go_at_once_in_running_code() {
    run(Some(At(
        (4, 24),
        Some(|| coerce!(Gc::new(Switch(Cell::new(0))))),
    )));
    assert_eq!(
        (COUNT.with(|it| it.get()), COMPILED_SWITCHES.get()),
        (15_000, if Jit::has_backend() { 20 } else { 0 })
    );
}
