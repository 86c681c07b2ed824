//! A loaded piece of source, which all its functions share.

use super::{Expr, Lua};
use crate::syntax::{Line, LineLog, Marks, Symbol, Tree, chunk_id};
use crate::table::Origin;
use crate::value::Str;
use hashbrown::HashMap;
use perigord::heap::{ExternalBytes, Mutable};
use perigord::{Array, CallTarget, Gc, Location, Span, Trace, Var};
use std::cell::OnceCell;

/// Gives a function its body, at its first call.
pub type Translate = fn(&CallTarget<Lua>) -> Gc<dyn Expr>;

/// The origins of a chunk's data, by the numbers of the symbols that name their slots.
pub type DataOrigins = Mutable<HashMap<Vec<u32>, Gc<Origin>>>;

/// The marks and the log take about so many times the memory of the marked tree.
const MARKED_COPIES: usize = 4;

/// A loaded piece of source.
#[derive(Trace)]
pub struct Chunk {
    /// Its syntax tree and its text.
    #[trace(skip)]
    pub tree: Tree,
    /// The name that `load` was given, unless that is the text itself.
    name: Option<Str>,
    /// How messages name it, if that is not ASCII. The name of its source is UTF-8, and may then differ.
    id: Option<Str>,
    /// See [`Translate`].
    #[trace(skip)]
    pub translate: Translate,
    /// The string for each symbol, once it has been needed.
    strings: Gc<Array<Var<Option<Str>>>>,
    /// `None` until it has built some data.
    pub data_origins: Var<Option<Gc<DataOrigins>>>,
    /// These two are worked out when an instrument or a hook first needs them.
    #[trace(skip)]
    line_log: OnceCell<Box<LineLog>>,
    #[trace(skip)]
    marks: OnceCell<Box<(Marks, ExternalBytes)>>,
    /// Stands for the memory of `tree`.
    #[trace(skip)]
    _charge: ExternalBytes,
}

impl Chunk {
    /// A chunk that `load` was told to call `name`.
    pub fn new(tree: Tree, name: &[u8], translate: Translate, charge: ExternalBytes) -> Gc<Chunk> {
        Gc::new(Chunk {
            name: (name != tree.source.bytes()).then(|| Str::new(name)),
            id: (!tree.source.name().is_ascii()).then(|| Str::new(chunk_id(name))),
            translate,
            strings: Array::from_fn((), tree.symbol_count(), |_| Var::new(None)),
            data_origins: Var::new(None),
            line_log: OnceCell::new(),
            marks: OnceCell::new(),
            tree,
            _charge: charge,
        })
    }

    /// The name that `load` was given.
    pub fn name(&self) -> &[u8] {
        self.name.as_deref().unwrap_or(self.tree.source.bytes())
    }

    /// How messages name it.
    pub fn id(&self) -> &[u8] {
        self.id
            .as_deref()
            .unwrap_or(self.tree.source.name().as_bytes())
    }

    /// The string for a name or a literal. Equal literals of a chunk are one string, however long.
    #[inline]
    pub fn string(&self, symbol: Symbol) -> Str {
        let known = self.strings[symbol.0 as usize].get();
        known.unwrap_or_else(|| self.make_string(symbol))
    }

    #[inline(never)]
    fn make_string(&self, symbol: Symbol) -> Str {
        let string = Str::new(self.tree.text(symbol));
        self.strings[symbol.0 as usize].set(Some(string));
        string
    }

    /// The lines that its tree leaves out.
    pub fn line_log(&self) -> &LineLog {
        (self.line_log).get_or_init(|| Box::new(LineLog::of(&self.tree)))
    }

    /// Where its functions move from line to line.
    pub fn marks(&self) -> &Marks {
        let find = || {
            let marks = Marks::of(&self.tree, self.line_log());
            let charge = ExternalBytes::new(MARKED_COPIES * marks.tree.bytes());
            Box::new((marks, charge))
        };
        &self.marks.get_or_init(find).0
    }

    /// A place in its text, for the compiler's reports.
    pub fn locate(&self, offset: u32) -> Location {
        let (start, end) = (offset, offset);
        self.tree.source.at(Span { start, end })
    }

    /// Where a line starts. Seldom ask, since the source must then list its lines.
    pub fn offset_of(&self, line: Line) -> u32 {
        self.tree.source.line_span(line).start
    }
}
