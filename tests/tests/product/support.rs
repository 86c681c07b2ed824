//! Runs a program, and keeps what it printed and what the compiler did.

use perigord::{CapturedOutput, Engine, EngineBuilder, Error, Language, Launch, Source, Unwind};
use perigord_osr::{Event, Jit, Listing};
use perigord_sl::Sl;
use std::sync::{Arc, Mutex};

/// Calls that make a function hot under [`eager`]. Twice as many iterations make a loop hot.
pub const THRESHOLD: u32 = 20;

/// Compiles soon and synchronously, so that small programs reach the same code on every run.
pub fn eager() -> Jit {
    Jit::new().synchronous(true).threshold(THRESHOLD)
}

/// A finished run.
pub struct Run {
    pub output: String,
    pub error: Option<Error>,
    pub events: Vec<Event>,
    pub listings: Vec<Listing>,
    statistics: Vec<(&'static str, f64)>,
}

impl Run {
    /// Runs `program` in an engine from `builder`, with `jit` if there is one.
    pub fn new<L: Launch>(builder: EngineBuilder<L>, jit: Option<Jit>, program: &str) -> Run {
        let source = Source::new(format!("test.{}", L::EXTENSIONS[0]), program);
        Run::observe(builder, jit, L::create, |language| {
            language.run_program(&source, &[])
        })
    }

    /// Runs `body` inside such an engine.
    pub fn observe<L: Language>(
        builder: EngineBuilder<L>,
        jit: Option<Jit>,
        create: impl FnOnce() -> L,
        body: impl FnOnce(&L) -> Result<(), Unwind>,
    ) -> Run {
        let output = CapturedOutput::default();
        let (events, listings) = (Arc::default(), Arc::default());
        let mut builder = builder.output(output.clone());
        if let Some(jit) = jit {
            let jit = jit.on_event(collect(&events));
            builder = builder.compiler(jit.on_listing(collect(&listings)));
        }
        let engine = builder.build(create);
        let outcome = engine.enter(body);
        Run {
            output: output.take_text(),
            error: outcome.err(),
            events: take(&events),
            listings: take(&listings),
            statistics: engine.statistics(),
        }
    }

    /// A counter of `--stats`.
    pub fn count(&self, key: &str) -> u64 {
        let found = self.statistics.iter().find(|(name, _)| *name == key);
        found.unwrap_or_else(|| panic!("no counter {key}")).1 as u64
    }

    /// The output, and then the error's message.
    pub fn transcript(&self) -> String {
        let error = self.error.as_ref().map(Error::to_string);
        self.output.clone() + &error.unwrap_or_default()
    }

    /// Every event, one a line.
    pub fn log(&self) -> String {
        let lines: Vec<_> = self.events.iter().map(Event::to_string).collect();
        lines.join("\n")
    }

    /// How many events of the function or loop called `name` have `text` in their line.
    pub fn events_of(&self, name: &str, text: &str) -> usize {
        let matches =
            |event: &&Event| event.subject.name == name && event.to_string().contains(text);
        self.events.iter().filter(matches).count()
    }

    /// Checks that such an event happened.
    #[track_caller]
    pub fn expect(&self, name: &str, text: &str) -> &Run {
        let log = self.log();
        assert!(
            self.events_of(name, text) > 0,
            "no '{text}' for {name} in:\n{log}"
        );
        self
    }

    /// The last compilation of the function or loop called `name`.
    #[track_caller]
    pub fn listing(&self, name: &str) -> &Listing {
        let found = self
            .listings
            .iter()
            .rfind(|listing| listing.subject.name == name);
        found.unwrap_or_else(|| panic!("{name} was not compiled:\n{}", self.log()))
    }
}

fn collect<T: Clone + Send + 'static>(
    list: &Arc<Mutex<Vec<T>>>,
) -> impl Fn(&T) + Send + Sync + use<T> {
    let list = Arc::clone(list);
    move |item| list.lock().unwrap().push(item.clone())
}

fn take<T>(list: &Mutex<Vec<T>>) -> Vec<T> {
    std::mem::take(&mut list.lock().unwrap())
}

/// Runs `program` with `jit`, and checks that compiled code ran, that nothing bailed out and that
/// the interpreter alone says the same.
#[track_caller]
pub fn check_with<L: Launch>(jit: Jit, program: &str) -> Run {
    let interpreted = Run::new(Engine::<L>::builder(), None, program);
    let run = Run::new(Engine::<L>::builder(), Some(jit), program);
    assert_eq!(run.transcript(), interpreted.transcript(), "{}", run.log());
    assert_eq!(run.count("bailouts"), 0, "{}", run.log());
    let entries = run.count("compiled_entries") + run.count("osr_entries");
    assert!(entries > 0, "no compiled code ran:\n{}", run.log());
    run
}

/// [`check_with`] for SL and [`eager`].
#[track_caller]
pub fn check(program: &str) -> Run {
    check_with::<Sl>(eager(), program)
}

/// The instructions of the first loop of a disassembly, up to its backward jump.
pub fn loop_body(disassembly: &str) -> Vec<&str> {
    let lines: Vec<_> = disassembly.lines().map(str::trim).collect();
    let backward = |(end, line): (usize, &&str)| {
        let label = format!("{}:", line.strip_prefix('j')?.split_whitespace().nth(1)?);
        let start = lines[..end]
            .iter()
            .position(|line| line.starts_with(&label))?;
        Some(lines[start + 1..=end].to_vec())
    };
    let body = lines.iter().enumerate().find_map(backward);
    body.unwrap_or_else(|| panic!("no loop in:\n{disassembly}"))
}
