//! What one compilation made of the guest's code, in terms of the guest and of its language.

mod change;
mod leftovers;
mod listings;
mod source_map;
pub(crate) mod types;

pub use change::{Change, ChangedCell};
pub use leftovers::{Leftover, LeftoverKind};
pub(crate) use source_map::{MappedCall, SourceMap};

use crate::Subject;
use listings::Unlisted;
use perigord::lifted::Method;
use perigord::{Generality, Location};
use perigord_backend::Compiled;
use perigord_pe::cfg::Cfg;
use perigord_pe::graph::{Graph, NativeCall};
use std::fmt;
use std::sync::Arc;

/// A lifted method, and a line of its Rust file. Displays as `Add::apply (src/add.rs:12)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RustMethod {
    /// Such as `Add::apply`.
    pub name: &'static str,
    /// Its file, as `file!()` gives it.
    pub file: &'static str,
    /// The line of the call or the `deoptimize()`, or else of the method.
    pub line: u32,
}

impl RustMethod {
    pub(crate) fn of(method: &Method) -> RustMethod {
        RustMethod {
            name: method.name,
            file: method.file,
            line: method.line,
        }
    }
}

impl fmt::Display for RustMethod {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}:{})", self.name, self.file, self.line)
    }
}

/// Where a piece of compiled code comes from. Displays as
/// `fib (a.sl:3), node Add, at Add::apply (src/add.rs:12)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Place {
    /// The guest function, which may be an inlined one.
    pub function: String,
    /// The guest's source.
    pub location: Option<Location>,
    /// The builtin that the code belongs to, which the guest calls at `location`.
    pub builtin: Option<String>,
    /// The type of the node.
    pub node: &'static str,
    /// Why that node is generic, if it is.
    pub generality: Option<Generality>,
    /// The language's source.
    pub method: Option<RustMethod>,
    /// The framework's function that `method` calls, if the code is inside that.
    pub through: Option<&'static str>,
    /// What it calls, if it is a call of Rust code that does an operation of the guest's.
    pub native_call: Option<NativeCall>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(formatter, "{} ({location})", self.function)?,
            None => write!(formatter, "{} (builtin)", self.function)?,
        }
        write!(formatter, ", node {}", self.node)?;
        if let Some(method) = self.method {
            write!(formatter, ", at {method}")?;
        }
        if let Some(name) = self.through {
            write!(formatter, ", through {name}")?;
        }
        match (&self.builtin, &self.location) {
            (Some(name), Some(_)) => write!(formatter, ", for {name}"),
            _ => Ok(()),
        }
    }
}

/// One node of a specialised tree.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TreeLine {
    /// Indented, as in [`print_tree`](perigord::print_tree).
    pub text: String,
    /// Its place in the guest's source.
    pub location: Option<Location>,
}

/// One line of IR or of assembly.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeLine {
    /// The line.
    pub text: String,
    /// What it was made from: for IR an index into [`Compilation::tree`], and for assembly one into
    /// [`Compilation::ir`].
    pub made_from: Option<usize>,
}

/// A compilation that has been installed. See [`Jit::on_compilation`](crate::Jit::on_compilation).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compilation {
    /// What was compiled.
    pub subject: Subject,
    /// Each function that was inlined, and at how many calls.
    pub inlined: Vec<(Subject, usize)>,
    /// Whether the code holds a loop.
    pub has_loop: bool,
    /// What keeps the code from being plain arithmetic, loops first.
    pub leftovers: Vec<Leftover>,
    /// The tree of the subject and then of each inlined function, as they were when compiled.
    pub tree: Vec<TreeLine>,
    /// The optimised graph. Its syntax is for people, and may change.
    pub ir: Vec<CodeLine>,
    /// The machine code.
    pub assembly: Vec<CodeLine>,
    unlisted: Option<Arc<Unlisted>>,
}

impl Compilation {
    /// Its listings are yet to be filled.
    pub(crate) fn new(
        subject: Subject,
        map: Arc<SourceMap>,
        graph: Graph,
        compiled: &Compiled,
    ) -> Compilation {
        let cfg = Cfg::new(&graph);
        Compilation {
            has_loop: !cfg.loops.is_empty(),
            leftovers: leftovers::find(&graph, &cfg, &map),
            subject,
            inlined: map.inlined.clone(),
            tree: Vec::new(),
            ir: Vec::new(),
            assembly: Vec::new(),
            unlisted: Some(Arc::new(Unlisted::new(map, graph, compiled))),
        }
    }

    /// Fills `tree`, `ir` and `assembly`, if they were [deferred](crate::Jit::defer_listings). It needs
    /// no engine.
    pub fn fill_listings(&mut self) {
        if let Some(unlisted) = self.unlisted.take() {
            unlisted.fill(self);
        }
    }

    /// Frees the listings, or what they would be made from.
    pub fn drop_listings(&mut self) {
        (self.tree, self.ir, self.assembly, self.unlisted) = Default::default();
    }
}
