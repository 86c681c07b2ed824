//! One engine, set up as the options say, and what is reported when it is done.

use crate::arguments::{Options, Stress, Tier, Topic};
use crate::coverage::Coverage;
use crate::diagnostics::{self, CommandError, Status};
use crate::explain::{Explanation, Run};
use crate::{CtrlC, output, profile, statistics};
use perigord::{Engine, EngineBuilder, Error, Language, Launch, Source, Termination};
use perigord_osr::{IrOnly, Jit, Profiler};
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;

pub(crate) struct Session {
    pub(crate) command: &'static str,
    options: Options,
    explanation: Option<Explanation>,
    profiler: Profiler,
    coverage: Rc<Coverage>,
}

impl Session {
    /// Checks whatever could otherwise fail only after the program has run.
    pub(crate) fn new(
        command: &'static str,
        options: Options,
        explanation: Option<Explanation>,
        program: Option<&Path>,
    ) -> Result<Session, CommandError> {
        let destinations = [
            ("--stats", options.stats.as_ref().and_then(Option::as_deref)),
            (
                "--profile",
                options.profile.as_ref().and_then(Option::as_deref),
            ),
            (
                "--coverage",
                options.coverage.as_ref().and_then(Option::as_deref),
            ),
            ("--html", explanation.as_ref().and_then(Explanation::page)),
        ];
        output::check(&destinations, program)?;
        if let Some(directory) = &options.dump {
            std::fs::create_dir_all(directory).map_err(|error| {
                CommandError::File(format!("cannot create {}: {error}", directory.display()))
            })?;
        }
        if !options.trace.is_empty() || options.dump.is_some() || explanation.is_some() {
            start_logging(&options.trace);
        }
        Ok(Session {
            command,
            options,
            explanation,
            profiler: Profiler::default(),
            coverage: Rc::default(),
        })
    }

    /// Makes the engine, or reports why it cannot and gives the exit status.
    pub(crate) fn engine<L: Launch>(&self) -> Result<Engine<L>, Status> {
        self.build(self.engine_builder())
    }

    /// Like [`Session::engine`], for a builder that has been given more.
    pub(crate) fn build<L: Launch>(&self, builder: EngineBuilder<L>) -> Result<Engine<L>, Status> {
        builder.try_build(L::create).map_err(|error| {
            diagnostics::print(format_args!("{}: {error}\n", self.command));
            Status(L::EXIT_STATUSES.limit)
        })
    }

    pub(crate) fn engine_builder<L: Language>(&self) -> EngineBuilder<L> {
        let options = &self.options;
        let mut builder = Engine::builder().gc_stress(options.stress.contains(&Stress::Gc));
        if options.stress.contains(&Stress::Lifted) {
            builder = builder.compiler(IrOnly::default());
        } else if !options.no_jit || self.is_sampled() {
            builder = builder.compiler(self.jit());
        }
        if options.coverage.is_some() {
            builder = builder.instrument(self.coverage.clone());
        }
        if let Some(seed) = options.seed {
            builder = builder.seed(seed);
        }
        if let Some(bytes) = options.max_heap {
            builder = builder.max_heap(bytes);
        }
        if let Some(time) = options.max_time {
            builder = builder.max_time(time);
        }
        if let Some(bytes) = options.max_stack {
            builder = builder.stack_size(bytes);
        }
        builder
    }

    /// A stress mode changes where the time goes, so `explain` then does without samples.
    fn is_sampled(&self) -> bool {
        self.options.profile.is_some()
            || self.explanation.is_some() && self.options.stress.is_empty()
    }

    fn jit(&self) -> Jit {
        let options = &self.options;
        let uses = |tier| options.tiers.is_empty() || options.tiers.contains(&tier);
        let mut jit = Jit::new()
            .enabled(!options.no_jit)
            .first_tier(uses(Tier::First))
            .optimizing_tier(uses(Tier::Optimizing))
            .stress_tiers(options.stress.contains(&Stress::Tiers))
            .synchronous(options.sync_compile)
            .stress_compilation(options.stress.contains(&Stress::Compile))
            .stress_deoptimization(options.stress.contains(&Stress::Deopt))
            .graph_cache(!options.no_graph_cache);
        if let Some(bytes) = options.max_code {
            jit = jit.max_code(bytes);
        }
        if let Some(directory) = &options.dump {
            jit = jit.dump(directory);
        }
        if let Some(explanation) = &self.explanation {
            jit = explanation.listen(jit);
        }
        if self.is_sampled() {
            jit = jit.profile(&self.profiler);
        }
        jit
    }

    pub(crate) fn run_program<L: Launch>(self, source: &Source, arguments: &[OsString]) -> Status {
        let engine = match self.engine::<L>() {
            Ok(engine) => engine,
            Err(status) => return status,
        };
        let run = || engine.enter(|language| language.run_program(source, arguments));
        let outcome = CtrlC::new(engine.interrupt_handle()).during(run);
        self.finish(engine, outcome)
    }

    pub(crate) fn report<L: Launch>(&self, error: &Error) -> Status {
        diagnostics::report::<L>(self.command, error)
    }

    /// Reports how the guest ended, lets it shut down, and prints what was asked for. The first
    /// failure gives the status, unless a termination follows it.
    pub(crate) fn finish<L: Launch>(self, engine: Engine<L>, outcome: Result<(), Error>) -> Status {
        let mut status = match &outcome {
            Ok(()) => Status::SUCCESS,
            Err(error) => self.report::<L>(error),
        };
        let may_go_on = match &outcome {
            Err(Error::Terminated(why)) => matches!(why, Termination::OutputFailed(_)),
            _ => true,
        };
        if may_go_on && let Err(error) = engine.enter(|language| language.shut_down()) {
            status = self.report::<L>(&error);
        }
        for error in self.write_reports(|| engine.statistics()) {
            status = error.report(self.command, L::EXIT_STATUSES);
        }
        status
    }

    /// Writes what was asked for, and gives what could not be.
    pub(crate) fn write_reports(
        &self,
        counters: impl FnOnce() -> Vec<(&'static str, f64)>,
    ) -> Vec<CommandError> {
        let options = &self.options;
        let (samples, counters) = (self.profiler.take(), counters());
        let run = Run {
            samples: match &samples {
                Ok(samples) if self.is_sampled() => Ok(samples),
                Ok(_) => Err("a stress mode is on".into()),
                Err(error) => Err(error.to_string()),
            },
            counters: &counters,
            has_compiler: !options.no_jit && !options.stress.contains(&Stress::Lifted),
            has_default_tiers: !options.sync_compile
                && options.stress.is_empty()
                && options.tiers.is_empty(),
        };
        let reports = [
            self.explanation.as_ref().map(|it| it.write(&run)),
            (options.profile.as_ref()).map(|file| profile::write(&samples, file.as_deref())),
            (options.coverage.as_ref()).map(|file| self.coverage.write(file.as_deref())),
            (options.stats.as_ref()).map(|file| statistics::write(counters, file.as_deref())),
        ];
        reports
            .into_iter()
            .flatten()
            .filter_map(Result::err)
            .collect()
    }
}

fn start_logging(topics: &[Topic]) {
    let mut builder = env_logger::Builder::new();
    builder.filter_level(log::LevelFilter::Error);
    for topic in topics {
        builder.filter_module(topic.target(), log::LevelFilter::Trace);
    }
    builder.format(|line, record| writeln!(line, "[{}] {}", record.target(), record.args()));
    // A `main` that has set up its own logger keeps it.
    _ = builder.try_init();
}
