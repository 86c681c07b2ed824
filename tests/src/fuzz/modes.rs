//! The ways to run a program, and one run in this process.

use super::Language;
use perigord::{CapturedOutput, Engine, Error, Launch, Source};
use perigord_lox::Lox;
use perigord_lua::LuaLanguage;
use perigord_osr::{EventKind, IrOnly, Jit};
use perigord_sl::Sl;
use perigord_vm::Vm;
use std::sync::mpsc;
use std::time::Duration;

/// Low, so that a program's 40 iterations see code compiled, discarded and compiled again. The seed
/// chooses among them.
const THRESHOLDS: [u32; 5] = [7, 10, 13, 15, 17];
/// The first tier's threshold is a small fraction of the other. These make it 1 to 20 runs or so.
const FIRST_TIER_SCALES: [u32; 4] = [1, 4, 10, 20];
/// One program in this many starts with an empty graph cache, and so meets graphs that are too
/// specific. Filling the cache is a third of a short run's cost.
const COLD_PERIOD: u64 = 7;
/// One program in this many has little room for code while the collector is stressed.
const CRAMPED_PERIOD: u64 = 11;
const CRAMPED_CODE_BYTES: usize = 6 << 10;
const HEAP_BYTES: usize = 64 << 20;
const STACK_BYTES: usize = 8 << 20;

/// Starts the last line of a run that ended in an error.
pub(super) const ERROR_MARK: &str = "uncaught: ";

/// A way to run a program. All must print what the interpreter does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// `--no-jit`
    Interpreter,
    /// `--sync-compile`, with a low threshold
    Jit,
    /// The compiler thread, with a low threshold
    Background,
    /// `--stress=compile`
    Compile,
    /// `--stress=deopt`, with a low threshold
    Deopt,
    /// `--stress=gc`, with a low threshold
    Gc,
    /// `--tiers=first`, with a low threshold. Some seeds fail guards, and some stress the collector
    First,
    /// `--stress=tiers`, with a low threshold
    Tiers,
    /// `--stress=lifted`
    Lifted,
    /// `lua5.4`, or the stack machine's plain loop
    Stock,
}

/// What one run came to.
#[derive(Default)]
pub struct Run {
    /// The output, and then the error's message.
    pub transcript: String,
    /// Why the first compilation that was given up was.
    pub bailout: Option<String>,
    /// The processor time of all threads.
    pub time: Duration,
    /// Whether a limit ended it.
    pub was_terminated: bool,
    /// How much code was installed.
    pub compilations: u64,
    /// How often the interpreter entered code of the mode's highest tier, or lifted IR in its place.
    pub compiled_entries: u64,
}

impl Mode {
    /// Runs `text` in a new engine. Through `jit`, a caller can watch the compiler.
    pub fn run(self, language: Language, text: &str, seed: u64, jit: Jit) -> Run {
        match language {
            Language::Sl => self.run_in::<Sl>(text, seed, jit),
            Language::Lua => self.run_in::<LuaLanguage>(text, seed, jit),
            Language::Lox => self.run_in::<Lox>(text, seed, jit),
            Language::Vm if self == Mode::Stock => run_plain_vm(text),
            Language::Vm => self.run_in::<Vm>(text, seed, jit),
        }
    }

    /// Like [`Mode::run`]. A listener changes what the compiler keeps, so there is one only in a
    /// second run, to learn why a compilation was given up.
    pub(super) fn run_and_explain(self, language: Language, text: &str, seed: u64) -> Run {
        let mut run = self.run(language, text, seed, Jit::new());
        if run.bailout.is_some() {
            let (sender, causes) = mpsc::channel();
            let jit = Jit::new().on_event(move |event| {
                if let EventKind::BailedOut { cause, .. }
                | EventKind::FirstTierBailedOut { cause, .. } = &event.kind
                {
                    _ = sender.send(cause.clone());
                }
            });
            self.run(language, text, seed, jit);
            run.bailout = causes.try_recv().ok().or(run.bailout);
        }
        run
    }

    fn run_in<L: Launch>(self, text: &str, seed: u64, jit: Jit) -> Run {
        let output = CapturedOutput::default();
        let jit = jit.share_graph_cache(!seed.is_multiple_of(COLD_PERIOD));
        let threshold = THRESHOLDS[seed as usize % THRESHOLDS.len()];
        let eager = jit.clone().threshold(threshold).synchronous(true);
        let builder = Engine::builder().output(output.clone()).seed(seed);
        let builder = builder.max_heap(HEAP_BYTES).stack_size(STACK_BYTES);
        let builder = match self {
            Mode::Interpreter => builder,
            Mode::Jit => builder.compiler(eager),
            Mode::Background => builder.compiler(eager.synchronous(false)),
            Mode::Compile => builder.compiler(jit.stress_compilation(true)),
            Mode::Deopt => builder.compiler(eager.stress_deoptimization(true)),
            Mode::Gc if seed.is_multiple_of(CRAMPED_PERIOD) => {
                (builder.compiler(eager.max_code(CRAMPED_CODE_BYTES))).gc_stress(true)
            }
            Mode::Gc => builder.compiler(eager).gc_stress(true),
            Mode::First => {
                let first = eager.threshold(threshold * FIRST_TIER_SCALES[seed as usize % 4]);
                let first = first
                    .optimizing_tier(false)
                    .stress_deoptimization(seed % 3 == 1);
                builder.compiler(first).gc_stress(seed % 3 == 2)
            }
            Mode::Tiers => builder.compiler(eager.stress_tiers(true)),
            Mode::Lifted => builder.compiler(IrOnly::default()),
            Mode::Stock => panic!("stock Lua is another process"),
        };
        let engine = builder.build(L::create);
        // This is what stock Lua calls a program that it reads from a pipe.
        let source = Source::new("stdin", text);
        let outcome = engine.enter(|language| language.run_program(&source, &[]));
        let mut transcript = output.take_text();
        if let Err(error) = &outcome {
            // A language's own format may show the traceback, which must not differ either.
            let formatted = match error {
                Error::Guest(error) => L::format_error(error),
                Error::Terminated(_) => None,
            };
            transcript += ERROR_MARK;
            transcript += &formatted.unwrap_or_else(|| error.to_string());
        }
        let count = |key| engine.statistic(key) as u64;
        Run {
            transcript,
            bailout: (count("bailouts") + count("first_tier_bailouts") > 0)
                .then(|| "the cause is unknown".into()),
            time: Duration::ZERO,
            was_terminated: matches!(outcome, Err(Error::Terminated(_))),
            compilations: count("compilations") + count("first_tier_compilations"),
            compiled_entries: match self {
                Mode::First => count("first_tier_entries"),
                _ => count("compiled_entries") + count("osr_entries") + count("ir_runs"),
            },
        }
    }
}

fn run_plain_vm(text: &str) -> Run {
    let mut output = Vec::new();
    let outcome = perigord_vm::plain::run(&Source::new("stdin", text), &mut output);
    let error = outcome
        .err()
        .map(|message| ERROR_MARK.to_owned() + &message);
    Run {
        transcript: String::from_utf8_lossy(&output).into_owned() + &error.unwrap_or_default(),
        ..Run::default()
    }
}
