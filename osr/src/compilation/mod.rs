//! From a hot unit to installed code.
//!
//! Invariant: partial evaluation and installation happen on the engine's thread, with no guest code
//! between an evaluation and the registration of what it folded. The phases between them see only
//! the graph, so they may run on a compiler thread.

mod assertions;
mod dump;
mod first;
mod generation;
mod graphs;
mod preparation;
mod queue;

pub(crate) use first::Attempt;
pub(crate) use queue::{Job, Pool};

use crate::backend::Target;
use crate::code::{Code, Reliance, Specialization, Stops};
use crate::first::FirstTier;
use crate::report::SourceMap;
use crate::runtime::Runtime;
use crate::{Compilation, EventKind, Jit, Listing, Subject, host};
use corosensei::stack::DefaultStack;
use dump::Dump;
use generation::{Generated, Task};
use graphs::Graphs;
use perigord::heap::{Gc, HeapState};
use perigord::hook::{Unit, affordable_stack_bytes};
use perigord::lifted::Tier;
use perigord_backend::{Compiled, Entry, Options};
use perigord_pe::evaluator::{self, Bailout, Evaluated, Host, Root};
use perigord_pe::graph::{Graph, Inst, Origin};
use preparation::Requests;
use std::cell::{Cell, OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The stack that the compiler runs on. Only the pages that it touches take memory.
const STACK_BYTES: usize = 256 << 20;

pub(crate) const TOO_LARGE: &str = "it is too large or too deeply nested even without inlining: split it, or shorten the \
                         #[explode] loops of its nodes";

/// What is reported of a compilation once it is installed.
pub(crate) struct Summary {
    /// Counts the compilations of an engine's tier from 1.
    pub(crate) serial: u64,
    inlined_calls: usize,
    /// The size of its tree, and of each that it inlines.
    nodes: u64,
    pure_calls_folded: u32,
    evaluation_time: Duration,
    /// Only if someone wants to know where the code comes from. First-tier code gets it at its first
    /// sample.
    pub(crate) source_map: OnceCell<Arc<SourceMap>>,
    /// With it, the origin of each instruction of the optimised graph.
    origins: OnceCell<Vec<Origin>>,
}

impl Summary {
    fn new(serial: u64) -> Summary {
        Summary {
            serial,
            inlined_calls: 0,
            nodes: 0,
            pure_calls_folded: 0,
            evaluation_time: Duration::ZERO,
            source_map: OnceCell::new(),
            origins: OnceCell::new(),
        }
    }

    pub(crate) fn origin_of(&self, inst: Inst) -> Option<Origin> {
        Some(self.origins.get()?[inst.as_u32() as usize])
    }
}

pub(crate) struct Pipeline {
    graphs: RefCell<Graphs>,
    /// Made at its first use, since an idle engine should be small.
    first_tier: RefCell<Option<Box<FirstTier>>>,
    requests: OnceCell<Arc<Requests>>,
    /// How many compilations each [`Tier`] has started.
    serials: [Cell<u64>; 2],
}

impl Pipeline {
    pub(crate) fn new(options: &Jit) -> Pipeline {
        Pipeline {
            graphs: RefCell::new(Graphs::new(options)),
            first_tier: RefCell::default(),
            requests: OnceCell::new(),
            serials: Default::default(),
        }
    }

    fn next_serial(&self, tier: Tier) -> u64 {
        let serial = &self.serials[tier as usize];
        serial.set(serial.get() + 1);
        serial.get()
    }

    pub(crate) fn has_used(&self, tier: Tier) -> bool {
        self.serials[tier as usize].get() > 0
    }

    /// How long compiler threads have spent on what this engine needed once.
    pub(crate) fn preparation_time(&self) -> Duration {
        self.requests.get().map_or(Duration::ZERO, |it| it.time())
    }

    pub(crate) fn report_graph_cache(&self, report: &mut dyn FnMut(&'static str, f64)) {
        let statistics = self.graphs.borrow().cache.statistics();
        report("graph_cache_hits", statistics.hits as f64);
        report("graph_cache_misses", statistics.misses as f64);
        report("graph_cache_widenings", statistics.widenings as f64);
    }
}

/// Runs `work`, which must not poll, on this thread's stack for the compiler. The guest's stack may
/// be a small coroutine's, or nearly used up.
pub(crate) fn on_own_stack<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    thread_local! {
        /// Empty until it is first needed, and while it is in use.
        static IDLE_STACK: Cell<Option<DefaultStack>> = const { Cell::new(None) };
    }
    // An engine may run in the destructor of another thread-local, when this one has gone.
    let mut stack = match IDLE_STACK.try_with(Cell::take) {
        Ok(Some(stack)) => stack,
        _ => DefaultStack::new(affordable_stack_bytes(STACK_BYTES))
            .map_err(|error| format!("no stack for the compiler: {error}"))?,
    };
    let outcome = corosensei::on_stack(&mut stack, || catch_panic(work));
    _ = IDLE_STACK.try_with(|idle| idle.set(Some(stack)));
    outcome
}

/// A broken invariant abandons the compilation, and not the program.
fn catch_panic<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or_else(|| payload.downcast_ref::<&str>().copied());
        format!("the compiler panicked: {}", message.unwrap_or("no message"))
    })
}

impl Host for Runtime {
    fn is_object(&self, bits: u64) -> bool {
        HeapState::current().is_object(bits as usize)
    }

    fn has_failed(&self, site: u64) -> bool {
        self.speculations.borrow().has_failed(site)
    }

    fn machine(&self) -> usize {
        std::ptr::from_ref(host::machine()) as usize
    }
}

pub(crate) fn unit_of(root: Root<'_>) -> (&Unit, bool) {
    match root {
        Root::Function { unit, .. } => (unit, false),
        Root::Loop { unit, .. } => (unit, true),
    }
}

/// The function on whose frames the code of `root` runs.
pub(crate) fn function_of(root: Root<'_>) -> &Unit {
    match root {
        Root::Function { unit, .. } => unit,
        Root::Loop { frame, .. } => host::function_of(frame),
    }
}

impl Runtime {
    /// Evaluates `root` and has its code generated, now or later. Lowers `inlining_budget` to what
    /// turned out to fit.
    pub(crate) fn start_compilation(
        &self,
        root: Root,
        inlining_budget: &Cell<u32>,
    ) -> Result<Gc<Code>, String> {
        let serial = self.pipeline.next_serial(Tier::Optimizing);
        let start = Instant::now();
        let evaluated = self.evaluate_within_budget(root, inlining_budget);
        let evaluation_time = start.elapsed();
        self.statistics.add_evaluation(evaluation_time);
        self.policy
            .charge(Tier::Optimizing, unit_of(root).0, evaluation_time);
        let evaluated = evaluated?;
        let map = || SourceMap::of_evaluation(root, &evaluated);
        if let Some((problem, origin)) = assertions::find_failure(&evaluated.graph) {
            let place = on_own_stack(map)?.place(origin);
            return Err(format!("{problem}, in {place}"));
        }
        let source_map =
            (self.options.is_observed()).then(|| self.for_reports(|| on_own_stack(map)));
        let source_map = source_map.transpose()?.map(Arc::new);
        let is_observed = source_map.is_some();

        let summary = Summary {
            serial,
            inlined_calls: evaluated.inlined.len(),
            nodes: evaluated.nodes,
            pure_calls_folded: evaluated.pure_calls_folded,
            evaluation_time,
            source_map: source_map.map_or_else(OnceCell::new, OnceCell::from),
            origins: OnceCell::new(),
        };
        let specialization = Specialization::of(root, evaluated.entry_tags);
        let reliance = Reliance {
            dependencies: evaluated.dependencies,
            constants: evaluated.constants,
            owned: evaluated.folded_results,
        };
        let (unit, tier) = (unit_of(root).0, Tier::Optimizing);
        let code = self
            .registry
            .create(unit, tier, specialization, summary, reliance);
        let job = self.submit(self.task(root, serial, evaluated.graph, is_observed));
        let job = job.inspect_err(|_| code.discard())?;
        code.job.replace(Some(job));
        Ok(code)
    }

    fn evaluate_within_budget(&self, root: Root, budget: &Cell<u32>) -> Result<Evaluated, String> {
        /// A budget below this inlines nothing worth another attempt.
        const LEAST_BUDGET: u32 = 50;
        loop {
            let options = evaluator::Options {
                inlining_budget: budget.get(),
                stack_bytes: affordable_stack_bytes(STACK_BYTES) / 2,
                stress: self.stress.as_ref().map(|stress| stress.next_compilation()),
                keeps_lines: self.options.is_observed(),
                ..evaluator::Options::default()
            };
            let cache = &mut self.pipeline.graphs.borrow_mut().cache;
            let evaluate = || evaluator::evaluate(root, self, cache, &options);
            match on_own_stack(evaluate)? {
                Err(Bailout::TooLarge { has_inlined: true }) if budget.get() > 0 => {
                    let smaller = budget.get() / 8;
                    let inlining_budget = if smaller < LEAST_BUDGET { 0 } else { smaller };
                    budget.set(inlining_budget);
                    let (unit, is_loop) = unit_of(root);
                    self.report(unit, is_loop, || EventKind::Retried { inlining_budget });
                }
                Err(Bailout::TooLarge { .. }) => return Err(TOO_LARGE.into()),
                outcome => return outcome.map_err(|bailout| bailout.to_string()),
            }
        }
    }

    fn task(&self, root: Root, serial: u64, graph: Graph, is_observed: bool) -> Task {
        let entry = match root {
            Root::Function { unit, arity } => Entry::Function {
                unit: std::ptr::from_ref(unit) as usize,
                arity,
            },
            Root::Loop { .. } => Entry::Loop,
        };
        let (unit, is_loop) = unit_of(root);
        let directory = self.options.dump.as_deref();
        Task {
            graph,
            options: Options {
                keeps_marks: is_observed,
                is_sampled: self.sampler.is_some(),
                ..Options::new(self.machine(), entry)
            },
            dump: directory.map(|path| Dump::new(path, serial, Subject::of(unit, is_loop))),
            keeps_graph: is_observed || self.options.on_listing.is_some(),
        }
    }

    fn submit(&self, task: Task) -> Result<Arc<Job>, String> {
        if !self.options.is_synchronous() && Pool::of_process().prepare_thread() {
            return Ok(Pool::of_process().push(task));
        }
        on_own_stack(|| Job::new(Some(task.run(&|| false))))
    }

    /// Installs `code` if it has been generated, and returns whether it now runs. Discards it if the
    /// code cache has no room, or if its compiler thread is gone.
    pub(crate) fn finish_compilation(&self, code: Gc<Code>) -> Result<bool, String> {
        if (code.job.borrow().as_ref()).is_some_and(|job| job.is_inherited()) {
            self.discard(&code, || "the process forked while it was compiled".into());
            return Ok(false);
        }
        let Some(outcome) = code.job.borrow().as_ref().and_then(|job| job.poll()) else {
            return Ok(false);
        };
        code.job.take();
        let generated = outcome?;
        if !self.has_room_for(Tier::Optimizing, generated.compiled.bytes.len()) {
            self.discard(&code, || "the code cache is full".into());
            return Ok(false);
        }
        self.install(code, generated)?;
        Ok(true)
    }

    /// Whether the code cache can take so many more bytes for `tier`. Counts a refusal if not.
    fn has_room_for(&self, tier: Tier, bytes: usize) -> bool {
        // First-tier code comes first and is larger, so it must not take all the room.
        let parts = if tier == Tier::First { 2 } else { 1 };
        let needed = self.registry.live_bytes() + bytes;
        let is_full = (self.options.max_code).is_some_and(|limit| needed > limit / parts);
        self.statistics.code_cache_refusals.add(is_full.into());
        !is_full
    }

    fn make_executable(
        &self,
        code: Gc<Code>,
        bytes: &[u8],
        frame_size: u32,
        stops: Stops,
    ) -> Result<(), String> {
        self.attach_to_machine();
        let name = || match (code.tier, Subject::of(&code.unit, code.is_loop())) {
            (Tier::First, subject) => format!("{subject} [first tier]"),
            (Tier::Optimizing, subject) => subject.to_string(),
        };
        (self.registry.install(code, bytes, frame_size, stops, name))
            .map_err(|error| error.to_string())?;
        if let (Some(sampler), Some(installed)) = (&self.sampler, code.machine_code()) {
            sampler.add_code(installed.address()..installed.address() + bytes.len());
        }
        Ok(())
    }

    fn install(&self, code: Gc<Code>, generated: Generated) -> Result<(), String> {
        let tell_listeners =
            self.for_reports(|| self.describe_code(&code, generated.graph, &generated.compiled));
        let start = Instant::now();
        let (mut compiled, exits) = (generated.compiled, generated.exits);
        let bytes = std::mem::take(&mut compiled.bytes);
        let (code_bytes, phi_kinds) = (bytes.len(), compiled.phi_kinds);
        self.make_executable(
            code,
            &bytes,
            compiled.frame_size,
            Stops::Optimized { compiled, exits },
        )?;

        let (summary, statistics) = (&code.summary, &self.statistics);
        let generation_time = generated.time + start.elapsed();
        // The compiler thread shares caches with the guest, and perhaps a core.
        let share = if Pool::of_process().has_spare_core {
            4
        } else {
            1
        };
        self.policy
            .charge(Tier::Optimizing, &code.unit, generation_time / share);
        let time = summary.evaluation_time + generation_time;
        statistics.add_generation(generation_time, time);
        statistics.compilations.increment();
        statistics.osr_compilations.add(code.is_loop().into());
        statistics.compiled_nodes.add(summary.nodes);
        statistics.code_bytes.add(code_bytes as u64);
        statistics.phi_kinds.add(phi_kinds.into());
        statistics.inlined_calls.add(summary.inlined_calls as u64);
        (statistics.pure_calls_folded).add(summary.pure_calls_folded.into());
        self.report(&code.unit, code.is_loop(), || EventKind::Compiled {
            function: Subject::of(code.function().unwrap_or(&code.unit), false),
            nodes: (code.unit.class.size)(&code.unit),
            inlined_calls: summary.inlined_calls,
            pure_calls_folded: summary.pure_calls_folded,
            phi_kinds,
            code_bytes,
            time,
        });
        self.for_reports(tell_listeners);
        Ok(())
    }

    /// Takes what reports need from a graph and its code, and returns what passes that on.
    fn describe_code(
        &self,
        code: &Code,
        graph: Option<Graph>,
        compiled: &Compiled,
    ) -> impl FnOnce() + use<'_> {
        let (options, subject) = (&self.options, || Subject::of(&code.unit, code.is_loop()));
        let listing = (options.on_listing.as_ref().zip(graph.as_ref())).map(|(listener, graph)| {
            let listing = Listing {
                subject: subject(),
                graph: graph.clone(),
                disassembly: compiled.disassembly::<Target>(false),
            };
            (listener, listing)
        });
        let mut compilation = None;
        if let (Some(graph), Some(map)) = (graph, code.summary.source_map.get()) {
            let origins = graph.insts.values().map(|inst| inst.origin);
            code.summary.origins.get_or_init(|| origins.collect());
            compilation = options.on_compilation.as_ref().map(|listener| {
                let mut compilation = Compilation::new(subject(), map.clone(), graph, compiled);
                if !options.defers_listings {
                    compilation.fill_listings();
                }
                (listener, compilation)
            });
        }
        move || {
            if let Some((listener, compilation)) = compilation {
                listener(&compilation);
            }
            if let Some((listener, listing)) = listing {
                listener(&listing);
            }
        }
    }
}
