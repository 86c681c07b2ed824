//! Where the work of a function moves from one line to another, as a line hook hears it.
//!
//! Stock Lua calls the hook before an instruction whose line differs from that of the last one, and
//! after a jump back. This module follows the instructions that stock Lua would emit, and leaves a
//! *mark* wherever the line may change. Whether it has is decided when the program runs.
//!
//! Invariant: the marked tree has every record of the plain one at the same index, so both give the
//! same sites. A mark inside an expression is a further record, which takes the place of an operand.

mod expressions;
mod statements;

use super::line_log::LineLog;
use super::reader::Tree;
use super::records::{FAR_LINE, Head, Kind, Tag, line_at, numbered};
use super::tree::{BlockId, ExprId, FunctionId, Line, Point, Position, StatementId};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

numbered! {
    /// When a [`Mark`] is reported.
    pub enum MarkKind {
        /// If its line is not that of the last one.
        Plain,
        /// Never. It says that the next `LoopStart` is not reached by a jump back.
        LoopEntry,
        /// Like `Plain` just after a `LoopEntry`, and otherwise always.
        LoopStart,
        /// Like `Plain`. It jumps back, so the next mark is reported whatever its line.
        JumpBack,
    }
}

const KIND_BITS: u32 = 2;

/// A place where the line may change.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    /// Its line, and the locals in scope.
    pub point: Point,
    /// When it is reported.
    pub kind: MarkKind,
    /// About how many instructions stock Lua runs from here to the next mark.
    pub weight: u32,
}

impl Mark {
    /// Its kind and its weight in one word, for a probe.
    pub fn to_detail(self) -> u32 {
        self.weight.min(u32::MAX >> KIND_BITS) << KIND_BITS | self.kind as u32
    }

    /// The inverse of [`Mark::to_detail`].
    pub fn from_detail(detail: u32) -> (MarkKind, u32) {
        (
            MarkKind::ALL[detail as usize % (1 << KIND_BITS)],
            detail >> KIND_BITS,
        )
    }
}

/// The numbers of some marks, in the order in which they are passed.
type Numbers = SmallVec<[u32; 2]>;

/// The marks of a chunk.
pub struct Marks {
    /// Its tree, with [`Expr::Marked`](super::Expr::Marked) around some operands.
    pub tree: Tree,
    places: Places,
}

#[derive(Default)]
struct Places {
    marks: Vec<Mark>,
    before: HashMap<StatementId, Numbers>,
    after: HashMap<StatementId, Numbers>,
    at_end: HashMap<BlockId, Numbers>,
    /// The lines on which each function has instructions.
    active_lines: HashMap<FunctionId, HashSet<Line>>,
}

impl Marks {
    /// Finds those of all functions of `tree`.
    pub fn of(tree: &Tree, log: &LineLog) -> Marks {
        let mut marker = Marker {
            tree,
            log,
            words: tree.words.to_vec(),
            places: Places::default(),
            waiting: vec![tree.main],
            function: tree.main,
            closing_ends: HashSet::new(),
            position: 0,
            line: None,
            lead: None,
            starts_loop: false,
        };
        while let Some(function) = marker.waiting.pop() {
            marker.function(function);
        }
        let tree = Tree {
            source: tree.source.clone(),
            words: marker.words.into(),
            decoded: tree.decoded.clone(),
            ..*tree
        };
        let places = marker.places;
        Marks { tree, places }
    }

    /// The mark with this number.
    pub fn get(&self, number: u32) -> Mark {
        self.places.marks[number as usize]
    }

    /// The numbers of those that come before a statement.
    pub fn before(&self, statement: StatementId) -> &[u32] {
        self.places.before.get(&statement).map_or(&[], |it| it)
    }

    /// The numbers of those that come after a statement.
    pub fn after(&self, statement: StatementId) -> &[u32] {
        self.places.after.get(&statement).map_or(&[], |it| it)
    }

    /// The numbers of those that are passed when a block runs to its end.
    pub fn at_end(&self, block: BlockId) -> &[u32] {
        self.places.at_end.get(&block).map_or(&[], |it| it)
    }

    /// The lines on which a function has instructions.
    pub fn active_lines(&self, function: FunctionId) -> impl Iterator<Item = Line> {
        self.places.active_lines[&function].iter().copied()
    }
}

/// Reads the plain tree, and writes the marked one. An operand is named by the index of its word.
struct Marker<'a> {
    tree: &'a Tree,
    log: &'a LineLog,
    words: Vec<u32>,
    places: Places,
    /// The functions that are yet to be marked.
    waiting: Vec<FunctionId>,
    function: FunctionId,
    /// The ends of the scopes of the function's locals that have to be closed.
    closing_ends: HashSet<Position>,
    /// Tells which locals are in scope.
    position: Position,
    /// The line of the last instruction, if that is the same on every path to here.
    line: Option<Line>,
    /// While it is `Some(None)`, the next mark goes here and not into the tree.
    lead: Option<Option<u32>>,
    /// Whether the next instruction is the target of a jump back.
    starts_loop: bool,
}

impl Marker<'_> {
    fn add(&mut self, line: Line, kind: MarkKind) -> u32 {
        let point = Point {
            position: self.position,
            line,
        };
        let weight = u32::from(kind != MarkKind::LoopEntry);
        self.places.marks.push(Mark {
            point,
            kind,
            weight,
        });
        self.places.marks.len() as u32 - 1
    }

    fn activate(&mut self, line: Line) {
        (self.places.active_lines.entry(self.function).or_default()).insert(line);
    }

    /// Follows an instruction on `line`. Gives its mark, if it needs one that the caller must place.
    fn instruction(&mut self, line: Line) -> Option<u32> {
        if self.line.replace(line) == Some(line)
            && let Some(last) = self.places.marks.last_mut()
        {
            last.weight += 1;
            return None;
        }
        self.activate(line);
        let mark = match std::mem::take(&mut self.starts_loop) {
            true => self.add(line, MarkKind::LoopStart),
            false => self.add(line, MarkKind::Plain),
        };
        match &mut self.lead {
            Some(lead @ None) => {
                *lead = Some(mark);
                None
            }
            _ => Some(mark),
        }
    }

    /// Follows the instructions of a statement or a condition, and gives the mark of the first.
    /// Nothing can have happened before that, so the caller puts it before them all.
    fn leading(&mut self, follow: impl FnOnce(&mut Self)) -> Option<u32> {
        (self.line, self.lead) = (None, Some(None));
        follow(self);
        self.lead.take().flatten()
    }

    fn wrap(&mut self, operand: usize, kind: Kind, mark: Option<u32>) {
        if let Some(mark) = mark {
            let record = ExprId::new(Tag::Record, self.words.len() as u32);
            let inner = std::mem::replace(&mut self.words[operand], record.0);
            self.words.extend([Head::from(kind).header(0), inner, mark]);
        }
    }

    /// Follows an instruction that comes when `operand` has been evaluated.
    fn after(&mut self, operand: usize, line: Line) {
        let mark = self.instruction(line);
        self.wrap(operand, Kind::MarkAfter, mark);
    }

    /// Follows the instruction of the record at `index`, whose last operand is `operand`. The record
    /// gets that line too, since a site that its node sets stands for the last instruction.
    fn operation(&mut self, index: usize, operand: usize, line: Line) {
        self.after(operand, line);
        if line.max(self.line_of(index)) < FAR_LINE {
            self.words[index] = Head::of(self.words[index]).header(line);
        }
    }

    fn line_of(&self, index: usize) -> Line {
        line_at(&self.tree.words, index)
    }

    /// The operands in the list whose length is at `index`.
    fn list(&self, index: usize) -> std::ops::Range<usize> {
        index + 1..index + 1 + self.tree.words[index] as usize
    }
}
