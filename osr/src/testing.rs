//! Helpers for a language's own tests. Each panics with the compiler's log when its check fails.
//!
//! ```no_run
//! use perigord_osr::testing::{Run, compare_modes};
//!
//! fn test<MyLanguage: perigord::Launch>(program: &str) {
//!     assert_eq!(compare_modes::<MyLanguage>(program).output, "55\n");
//!     Run::compiled::<MyLanguage>(program).assert_loops_are_clean();
//! }
//! ```
//!
//! In a node, [`assert_constant`](perigord::assert_constant) and
//! [`never_compiled`](perigord::never_compiled) make a compilation fail, and so these checks too.
//!
//! # Without a back end
//!
//! The same tests pass where [`Jit::has_backend`] is false. There [`compare_modes`] still compares
//! the interpreter with its lifted IR and with a stressed collector, and [`assert_all_lifted`] still
//! reads every function. Nothing is compiled, so [`Run::compiled`] only runs the program, and
//! [`Run::assert_loops_are_clean`] has nothing to check. [`Run::events`] and [`Run::compilations`]
//! are empty: put your own assertions about them under `if Jit::has_backend()`.

use crate::{Compilation, Event, EventKind, IrOnly, Jit, LeftoverKind};
use parking_lot::Mutex;
use perigord::{CapturedOutput, Engine, Error, Launch, Source};
use std::sync::Arc;

/// Calls that make a function hot in [`Mode::Eager`]. Twice as many iterations make a loop hot.
const EAGER_THRESHOLD: u32 = 20;

/// A way to run a program. None may change what it prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Without a compiler.
    Interpreted,
    /// Interprets the lifted IR of every node, in place of its native code.
    Lifted,
    /// Optimises after 20 calls or 40 iterations, on the guest's thread.
    Eager,
    /// Optimises as soon, on the compiler's thread.
    Background,
    /// Optimises after 2 calls or 4 iterations.
    StressCompilation,
    /// Like `Eager`, and fails guards at points drawn from this seed.
    StressDeoptimization(u64),
    /// Like `Eager`, and collects very often.
    StressCollection,
    /// Compiles with the first tier alone, after one call or two iterations.
    FirstTier,
    /// Like `Eager`, and moves between the tiers at points drawn from this seed.
    StressTiers(u64),
}

impl Mode {
    /// The modes that [`compare_modes`] holds against the interpreter, besides `Eager`.
    const OTHERS: [Mode; 8] = [
        Mode::Lifted,
        Mode::Background,
        Mode::StressCompilation,
        Mode::StressDeoptimization(1),
        Mode::StressDeoptimization(2),
        Mode::StressCollection,
        Mode::FirstTier,
        Mode::StressTiers(1),
    ];

    /// Whether it tests anything here that `Eager` does not.
    fn differs_from_eager(self) -> bool {
        Jit::has_backend() || matches!(self, Mode::Lifted | Mode::StressCollection)
    }

    fn jit(self) -> Option<Jit> {
        let eager = Jit::new().threshold(EAGER_THRESHOLD).synchronous(true);
        Some(match self {
            Mode::Interpreted | Mode::Lifted => return None,
            Mode::Eager | Mode::StressCollection => eager,
            Mode::Background => eager.synchronous(false),
            Mode::StressCompilation => Jit::new().stress_compilation(true),
            Mode::StressDeoptimization(_) => eager.stress_deoptimization(true),
            Mode::FirstTier => eager.optimizing_tier(false),
            Mode::StressTiers(_) => eager.stress_tiers(true),
        })
    }
}

/// A finished run of a program, in an engine of its own with no input.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// What it printed.
    pub output: String,
    /// How it failed.
    pub error: Option<Error>,
    /// What the compiler did.
    pub events: Vec<Event>,
    /// The code that it installed, oldest first.
    pub compilations: Vec<Compilation>,
    statistics: Vec<(&'static str, f64)>,
}

impl Run {
    /// Runs `program`, as a file called `test` with the language's first extension.
    pub fn new<L: Launch>(mode: Mode, program: &str) -> Run {
        let output = CapturedOutput::default();
        let (events, compilations) = (Arc::default(), Arc::default());
        let mut builder = Engine::builder()
            .output(output.clone())
            .input(std::io::empty());
        builder = match mode {
            Mode::Lifted => builder.compiler(IrOnly::default()),
            Mode::StressDeoptimization(seed) | Mode::StressTiers(seed) => builder.seed(seed),
            _ => builder.gc_stress(mode == Mode::StressCollection),
        };
        if let Some(jit) = mode.jit() {
            builder = builder.compiler(
                jit.on_event(collect(&events))
                    .on_compilation(collect(&compilations)),
            );
        }
        let engine = builder.build(L::create);
        let name = format!("test.{}", L::EXTENSIONS.first().unwrap_or(&L::NAME));
        let source = Source::new(name, program);
        let mut outcome = engine.enter(|language| language.run_program(&source, &[]));
        if !matches!(outcome, Err(Error::Terminated(_))) {
            outcome = outcome.and(engine.enter(|language| language.shut_down()));
        }
        Run {
            output: output.take_text(),
            error: outcome.err(),
            events: take(&events),
            compilations: take(&compilations),
            statistics: engine.statistics(),
        }
    }

    /// Runs `program` in [`Mode::Eager`].
    ///
    /// # Panics
    /// If there is a back end and no compiled code ran, or if something could not be compiled.
    #[track_caller]
    pub fn compiled<L: Launch>(program: &str) -> Run {
        let run = Run::new::<L>(Mode::Eager, program);
        run.assert_no_bailout(Mode::Eager);
        let entries = run.count("compiled_entries") + run.count("osr_entries");
        assert!(
            entries > 0 || !Jit::has_backend(),
            "no compiled code ran; the program gave {:?}\n{}",
            run.transcript(),
            run.log()
        );
        run
    }

    /// A counter of [`Engine::statistics`], or zero if nothing keeps it.
    pub fn count(&self, key: &str) -> u64 {
        let found = self.statistics.iter().find(|(name, _)| *name == key);
        found.map_or(0, |(_, value)| *value as u64)
    }

    /// The output, and then the error's message.
    pub fn transcript(&self) -> String {
        let error = self.error.as_ref().map(Error::to_string);
        self.output.clone() + &error.unwrap_or_default()
    }

    /// Every event, one a line.
    pub fn log(&self) -> String {
        self.events
            .iter()
            .map(|event| format!("{event}\n"))
            .collect()
    }

    /// Checks that a loop was compiled, and that no loop in the last code of any function or loop
    /// holds a call or an allocation. Without a back end, it checks nothing.
    #[track_caller]
    pub fn assert_loops_are_clean(&self) {
        if !Jit::has_backend() {
            return;
        }
        let mut seen = hashbrown::HashSet::new();
        let latest = self
            .compilations
            .iter()
            .rev()
            .filter(|it| seen.insert(&it.subject));
        let latest: Vec<_> = latest.collect();
        assert!(
            latest.iter().any(|it| it.has_loop),
            "no loop was compiled\n{}",
            self.log()
        );
        let leftovers = latest.iter().flat_map(|compilation| &compilation.leftovers);
        let left = leftovers
            .filter(|it| it.is_in_loop && !matches!(it.kind, LeftoverKind::GenericNode(_)));
        let left: String = left.map(|leftover| format!("\n    {leftover}")).collect();
        assert!(left.is_empty(), "left in a compiled loop:{left}");
    }

    #[track_caller]
    fn assert_no_bailout(&self, mode: Mode) {
        let is_bailout = |event: &&Event| {
            matches!(
                event.kind,
                EventKind::BailedOut { .. } | EventKind::FirstTierBailedOut { .. }
            )
        };
        if let Some(event) = self.events.iter().find(is_bailout) {
            panic!("in mode {mode:?}: {event}");
        }
    }
}

/// Runs `program` in every [`Mode`], and returns the run of [`Run::compiled`]. Without a back end,
/// it leaves out the modes that differ only in how they compile.
///
/// # Panics
/// If a mode's output or error differs from the interpreter's, if something could not be
/// compiled, or if there is a back end and no compiled code ran.
#[track_caller]
pub fn compare_modes<L: Launch>(program: &str) -> Run {
    let expected = Run::new::<L>(Mode::Interpreted, program).transcript();
    let eager = Run::compiled::<L>(program);
    assert_eq!(
        eager.transcript(),
        expected,
        "mode Eager differs from the interpreter\n{}",
        eager.log()
    );
    let others = Mode::OTHERS.into_iter();
    for mode in others.filter(|mode| mode.differs_from_eager()) {
        let run = Run::new::<L>(mode, program);
        assert_eq!(
            run.transcript(),
            expected,
            "mode {mode:?} differs from the interpreter\n{}",
            run.log()
        );
        run.assert_no_bailout(mode);
    }
    eager
}

/// Checks that the compiler can read every lifted function. One that it cannot stays a native call,
/// which is right but slow.
///
/// In a debug build this finds each `impl` of a lifted trait that has no parameters, and all that
/// those call. A generic one counts once it has run in [`Mode::Lifted`] or been compiled, so call
/// this after [`compare_modes`].
#[track_caller]
pub fn assert_all_lifted() {
    let refusals = perigord::lifted::refusals();
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}

fn collect<T: Clone + Send + 'static>(
    list: &Arc<Mutex<Vec<T>>>,
) -> impl Fn(&T) + Send + Sync + use<T> {
    let list = Arc::clone(list);
    move |item| list.lock().push(item.clone())
}

fn take<T>(list: &Mutex<Vec<T>>) -> Vec<T> {
    std::mem::take(&mut list.lock())
}
