//! The ways to run a program, and one run in this process.

use super::Language;
use perigord::{CapturedOutput, Engine, Error, Launch, Source};
use perigord_lua::LuaLanguage;
use perigord_osr::{EventKind, IrOnly, Jit};
use perigord_sl::Sl;
use std::sync::mpsc;

/// Low, so that a program's 40 iterations see code compiled, discarded and compiled again. The seed
/// chooses among them.
const THRESHOLDS: [u32; 4] = [6, 8, 10, 13];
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
    /// `--stress=lifted`
    Lifted,
    /// `lua5.4`
    Stock,
}

/// What one run came to.
#[derive(Default)]
pub struct Run {
    /// The output, and then the error's message.
    pub transcript: String,
    /// Why the first compilation that was given up was.
    pub bailout: Option<String>,
    /// Whether a limit ended it.
    pub was_terminated: bool,
    /// How much code was installed.
    pub compilations: u64,
    /// How often the interpreter entered compiled code.
    pub compiled_entries: u64,
}

impl Mode {
    /// Runs `text` in a new engine. With `adjust`, a caller can watch the compiler.
    pub fn run(
        self,
        language: Language,
        text: &str,
        seed: u64,
        adjust: &dyn Fn(Jit) -> Jit,
    ) -> Run {
        match language {
            Language::Sl => self.run_in::<Sl>(text, seed, adjust),
            Language::Lua => self.run_in::<LuaLanguage>(text, seed, adjust),
        }
    }

    fn run_in<L: Launch>(self, text: &str, seed: u64, adjust: &dyn Fn(Jit) -> Jit) -> Run {
        let output = CapturedOutput::default();
        let (sender, bailouts) = mpsc::channel();
        let jit = adjust(Jit::new().on_event(move |event| {
            if let EventKind::BailedOut { cause } = &event.kind {
                _ = sender.send(cause.clone());
            }
        }));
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
            Mode::Gc => builder.compiler(eager).gc_stress(true),
            Mode::Lifted => builder.compiler(IrOnly::default()),
            Mode::Stock => panic!("stock Lua is another process"),
        };
        let engine = builder.build(L::create);
        // This is what stock Lua calls a program that it reads from a pipe.
        let source = Source::new("stdin", text);
        let outcome = engine.enter(|language| language.run_program(&source, &[]));
        let mut transcript = output.take_text();
        if let Err(error) = &outcome {
            transcript += &format!("{ERROR_MARK}{error}");
        }
        let count = |key| engine.statistic(key) as u64;
        Run {
            transcript,
            bailout: bailouts.try_recv().ok(),
            was_terminated: matches!(outcome, Err(Error::Terminated(_))),
            compilations: count("compilations"),
            compiled_entries: count("compiled_entries") + count("osr_entries"),
        }
    }
}
