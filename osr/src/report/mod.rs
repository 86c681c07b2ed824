//! What one compilation made of the guest's code, in terms of the guest and of its language.

mod leftovers;
mod source_map;
pub(crate) mod types;

pub use leftovers::{Leftover, LeftoverKind};
pub(crate) use source_map::SourceMap;

use crate::Subject;
use crate::lower::Compiled;
use hashbrown::HashMap;
use perigord::Location;
use perigord::lifted::Method;
use perigord_pe::cfg::Cfg;
use perigord_pe::graph::Graph;
use std::fmt;

/// A lifted method, and a line of its Rust file. Displays as `Add::apply (src/add.rs:12)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RustMethod {
    /// Such as `Add::apply`.
    pub name: &'static str,
    /// Its file, as `file!()` gives it.
    pub file: &'static str,
    /// The line of a `deoptimize()`, or else of the method.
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
    /// The type of the node.
    pub node: &'static str,
    /// The language's source.
    pub method: Option<RustMethod>,
    /// The framework's function that holds the code, if `method` only calls that.
    pub through: Option<&'static str>,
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
        self.through
            .map_or(Ok(()), |name| write!(formatter, ", through {name}"))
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
}

impl Compilation {
    pub(crate) fn new(
        subject: Subject,
        map: &SourceMap,
        graph: &Graph,
        compiled: &Compiled,
    ) -> Compilation {
        let lines = graph.compact_lines();
        let numbered = lines.iter().enumerate();
        let line_of: HashMap<_, _> = numbered
            .filter_map(|(line, (_, inst))| Some(((*inst)?, line)))
            .collect();
        let ir = lines.into_iter().map(|(text, inst)| CodeLine {
            text,
            made_from: inst.map(|inst| map.node_in_source(graph.insts[inst].origin)),
        });
        let disassembly = compiled.disassembly(true);
        let assembly = disassembly.lines().map(|text| {
            // An instruction's line is indented, and starts with its offset.
            let offset = text
                .strip_prefix("  ")
                .and_then(|rest| rest.split(' ').next());
            let offset = offset.and_then(|digits| u32::from_str_radix(digits, 16).ok());
            let inst = offset.and_then(|offset| compiled.inst_at(offset));
            CodeLine {
                text: text.into(),
                made_from: inst.and_then(|inst| line_of.get(&inst).copied()),
            }
        });
        let cfg = Cfg::new(graph);
        Compilation {
            has_loop: !cfg.loops.is_empty(),
            leftovers: leftovers::find(graph, &cfg, map),
            subject,
            inlined: map.inlined.clone(),
            tree: tree_lines(map),
            ir: ir.collect(),
            assembly: assembly.collect(),
        }
    }
}

fn tree_lines(map: &SourceMap) -> Vec<TreeLine> {
    let lines = map.nodes.iter().map(|node| {
        let label = match node.depth {
            0 => &map.functions[node.function].name,
            _ => node.field,
        };
        let indent = "  ".repeat(node.depth);
        TreeLine {
            text: format!("{indent}{label}: {}{}", node.class, node.states),
            location: node.location.clone(),
        }
    });
    lines.collect()
}
