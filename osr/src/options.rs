//! What an embedder can choose about the compiler.

use crate::backend::Target;
use crate::runtime::Runtime;
use crate::{Compilation, Event, Profiler, Subject};
use perigord::IntoCompiler;
use perigord::hook::Compiler;
use perigord_backend::Backend;
use std::path::PathBuf;
use std::sync::Arc;

type Listener<T> = Option<Arc<dyn Fn(&T) + Send + Sync>>;

/// The just-in-time compiler, for [`EngineBuilder::compiler`](perigord::EngineBuilder::compiler).
///
/// Its first tier compiles warm code on the engine's thread, in microseconds. By default it optimises
/// hot code on a background thread, which starts with the first such compilation. It
/// reports through `log`, under the targets `compile`, `deopt`, `cache` and `inline`.
///
/// ```
/// use perigord::{Engine, Launch};
/// use perigord_osr::Jit;
///
/// fn engine<L: Launch>() -> Engine<L> {
///     let jit = Jit::new().on_event(|event| eprintln!("{event}"));
///     Engine::builder().compiler(jit).build(L::create)
/// }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Jit {
    pub(crate) is_disabled: bool,
    pub(crate) without_first_tier: bool,
    pub(crate) without_optimizing_tier: bool,
    pub(crate) synchronous: bool,
    pub(crate) stress_compilation: bool,
    pub(crate) stress_deoptimization: bool,
    pub(crate) stress_tiers: bool,
    pub(crate) without_graph_cache: bool,
    pub(crate) shares_graph_cache: bool,
    pub(crate) threshold: Option<u32>,
    pub(crate) max_code: Option<usize>,
    pub(crate) dump: Option<PathBuf>,
    pub(crate) on_event: Listener<Event>,
    pub(crate) on_compilation: Listener<Compilation>,
    pub(crate) defers_listings: bool,
    pub(crate) profiler: Option<Profiler>,
    pub(crate) on_listing: Listener<Listing>,
}

impl Jit {
    /// The default options.
    pub fn new() -> Jit {
        Jit::default()
    }

    /// Whether this platform has a back end. Without one, a `Jit` takes every option and compiles
    /// nothing, so that programs run in the interpreter.
    pub const fn has_backend() -> bool {
        Target::EXISTS
    }

    /// Whether it compiles, as it does by default. If not, it can still [profile](Jit::profile).
    pub fn enabled(mut self, enabled: bool) -> Jit {
        self.is_disabled = !enabled;
        self
    }

    /// Whether warm code is compiled in one quick pass, as it is by default. If not, it is
    /// interpreted until it is optimised.
    pub fn first_tier(mut self, enabled: bool) -> Jit {
        self.without_first_tier = !enabled;
        self
    }

    /// Whether hot code is optimised, as it is by default. If not, it stays in the first tier.
    pub fn optimizing_tier(mut self, enabled: bool) -> Jit {
        self.without_optimizing_tier = !enabled;
        self
    }

    /// Compiles on the guest's thread, so that runs repeat exactly.
    pub fn synchronous(mut self, synchronous: bool) -> Jit {
        self.synchronous = synchronous;
        self
    }

    /// For testing a language: compiles almost at once, and synchronously.
    pub fn stress_compilation(mut self, stress: bool) -> Jit {
        self.stress_compilation = stress;
        self
    }

    /// For testing a language: leaves compiled code at points drawn from the engine's seed.
    pub fn stress_deoptimization(mut self, stress: bool) -> Jit {
        self.stress_deoptimization = stress;
        self
    }

    /// For testing a language: moves functions and loops between the tiers at points drawn from the
    /// engine's seed, and compiles synchronously.
    pub fn stress_tiers(mut self, stress: bool) -> Jit {
        self.stress_tiers = stress;
        self
    }

    /// Whether simplified graphs of lifted methods are kept between uses, as they are by default.
    pub fn graph_cache(mut self, enabled: bool) -> Jit {
        self.without_graph_cache = !enabled;
        self
    }

    /// Starts with the graph cache that the last engine with this option left on this thread. Short
    /// runs then spend less time compiling, but the code that they get depends on earlier runs.
    #[doc(hidden)]
    pub fn share_graph_cache(mut self, share: bool) -> Jit {
        self.shares_graph_cache = share;
        self
    }

    /// How many calls and iterations make a function hot enough to be optimised. The thresholds for
    /// loops, for the first tier and for recompilation scale with it.
    pub fn threshold(mut self, calls: u32) -> Jit {
        self.threshold = Some(calls.max(1));
        self
    }

    /// Limits the bytes of machine code that the engine keeps. What does not fit is interpreted, and
    /// is tried again later: code is freed once the collector has found its function dead.
    /// The first tier stops at half of the limit.
    pub fn max_code(mut self, bytes: usize) -> Jit {
        self.max_code = Some(bytes);
        self
    }

    /// Writes the IR after each phase, and the disassembly, to files in an existing directory.
    pub fn dump(mut self, directory: impl Into<PathBuf>) -> Jit {
        self.dump = Some(directory.into());
        self
    }

    /// Calls `listener` on the engine's thread for each event. It must not use the engine.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Jit {
        self.on_event = Some(Arc::new(listener));
        self
    }

    /// Calls `listener` on the engine's thread with a description of each compilation, just after
    /// its [`EventKind::Compiled`](crate::EventKind::Compiled). It must not use the engine.
    pub fn on_compilation(
        mut self,
        listener: impl Fn(&Compilation) + Send + Sync + 'static,
    ) -> Jit {
        self.on_compilation = Some(Arc::new(listener));
        self
    }

    /// Leaves the tree, IR and assembly of each [`Compilation`] empty until
    /// [`Compilation::fill_listings`]. Making them on the engine's thread slows the run that they describe.
    pub fn defer_listings(mut self, defer: bool) -> Jit {
        self.defers_listings = defer;
        self
    }

    /// Samples the engine's thread for `profiler`, for as long as the engine lives.
    pub fn profile(mut self, profiler: &Profiler) -> Jit {
        self.profiler = Some(profiler.clone());
        self
    }

    /// Calls `listener` with the final IR and the disassembly of each compilation.
    #[doc(hidden)]
    pub fn on_listing(mut self, listener: impl Fn(&Listing) + Send + Sync + 'static) -> Jit {
        self.on_listing = Some(Arc::new(listener));
        self
    }

    /// Whether anyone wants to know where compiled code comes from.
    pub(crate) fn is_observed(&self) -> bool {
        self.on_event.is_some()
            || self.on_compilation.is_some()
            || self.profiler.is_some()
            || log::log_enabled!(target: "deopt", log::Level::Info)
    }

    pub(crate) fn is_synchronous(&self) -> bool {
        self.synchronous || self.stress_compilation || self.stress_tiers
    }
}

impl IntoCompiler for Jit {
    fn start(self: Box<Self>) -> Box<dyn Compiler> {
        Box::new(Runtime::new(*self))
    }
}

/// What one compilation produced, for tests of the compiler.
#[derive(Clone, Debug)]
pub struct Listing {
    /// What was compiled.
    pub subject: Subject,
    /// The optimised graph.
    pub graph: perigord_pe::graph::Graph,
    /// The machine code, without offsets.
    pub disassembly: String,
}
