//! The words of a frame that a loop carries from one iteration to the next.
//!
//! A loop is evaluated before it is known what its body writes. So a word that has not been written
//! since the loop's head is *inherited*: its cell still holds the value from before the loop, and
//! what it holds at the head is decided only when somebody asks.
//!
//! - A payload that the body reads gets a phi then, unless the evaluator can see through it. So does
//!   a tag of which nothing is known, and a word that meets another value at a merge.
//! - Any other word that it reads is assumed to keep its value. If the back edge contradicts that,
//!   the loop is evaluated again.
//! - A word that it writes without reading gets its phi when the loop closes. Nothing but snapshots
//!   and the paths that leave the loop can have seen it, and those are corrected.
//!
//! Invariant: while a loop is open, the value of a cell of its frame is used only through
//! [`Evaluator::cell_value`], or by a snapshot that [`OpenLoops::note_use`] has been told of.

use super::merge::Place;
use super::objects::{Cell, Content, Existence, Objects, target};
use super::words::Word;
use super::{Evaluator, Map, Path, frames};
use crate::graph::{Block, Def, Object, Snapshot, Terminator, Value, ValueData};
use crate::stamp::Stamp;
use perigord::lifted::{Access, Field, Kind, Width};
use std::rc::Rc;

/// How many loops had been opened when a cell was written.
pub type Time = u32;

/// The loops whose bodies are being evaluated, outermost first.
#[derive(Default)]
pub struct OpenLoops {
    levels: Vec<Level>,
    /// What has been decided of inherited words, oldest first, so that a rollback can cut it short.
    heads: Vec<Head>,
    uses: Vec<Use>,
    now: Time,
}

#[derive(Clone, Copy)]
struct Level {
    frame: Option<Object>,
    /// The block that jumps into the loop, and the one that it jumps to.
    before: Block,
    header: Block,
    start: Time,
    /// Whether the frame has been given memory, where any of its words may have been read.
    is_exposed: bool,
    first_head: usize,
    first_use: usize,
}

/// What a word holds at the head of a loop.
#[derive(Clone, Copy)]
struct Head {
    /// The `start` of that loop.
    level: Time,
    field: Field,
    entering: Value,
    /// Either `entering`, or a phi that the header does not list yet.
    value: Value,
}

/// A snapshot's state of a frame with an open loop, and the contents that it was made of.
struct Use {
    snapshot: Snapshot,
    /// Among the snapshot's objects.
    position: usize,
    frame: Object,
    content: Rc<Content>,
}

/// A point to which [`OpenLoops`] can return.
#[derive(Clone, Copy)]
pub struct Mark {
    levels: usize,
    heads: usize,
    uses: usize,
}

/// What a closed loop changes in the contents of its frame that were made while it was open.
pub struct Corrections {
    level: Level,
    phis: Vec<Head>,
    /// The words that are in memory on entry, but not in later iterations.
    dirtied: Vec<Field>,
}

impl OpenLoops {
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// Starts a loop on `frame`, which `before` enters at `header`.
    pub fn open(&mut self, frame: Option<Object>, before: Block, header: Block) {
        self.now += 1;
        self.levels.push(Level {
            frame,
            before,
            header,
            start: self.now,
            is_exposed: false,
            first_head: self.heads.len(),
            first_use: self.uses.len(),
        });
    }

    /// The innermost of the first `depth` loops that runs on `object`.
    #[inline]
    fn level_of(&self, object: Object, depth: usize) -> Option<usize> {
        (self.levels[..depth].iter()).rposition(|level| level.frame == Some(object))
    }

    #[inline]
    pub fn runs_on(&self, object: Object) -> bool {
        self.level_of(object, self.levels.len()).is_some()
    }

    /// Whether `cell` is inherited, and nothing has asked for its value yet.
    #[inline]
    pub fn is_undecided(&self, object: Object, cell: Cell) -> bool {
        self.level_of(object, self.levels.len()).is_some_and(|at| {
            let level = &self.levels[at];
            cell.written < level.start && self.head(level, cell.field).is_none()
        })
    }

    fn head(&self, level: &Level, field: Field) -> Option<&Head> {
        let word = field.offset / 8;
        (self.heads[level.first_head..].iter())
            .find(|head| head.level == level.start && head.field.offset / 8 == word)
    }

    /// Notes that `snapshot` has, at `position`, the state made of this content of `frame`.
    pub fn note_use(
        &mut self,
        snapshot: Snapshot,
        position: usize,
        frame: Object,
        content: &Rc<Content>,
    ) {
        self.uses.push(Use {
            snapshot,
            position,
            frame,
            content: content.clone(),
        });
    }

    pub fn mark(&self) -> Mark {
        Mark {
            levels: self.levels.len(),
            heads: self.heads.len(),
            uses: self.uses.len(),
        }
    }

    pub fn rollback(&mut self, mark: Mark) {
        self.levels.truncate(mark.levels);
        self.heads.truncate(mark.heads);
        self.uses.truncate(mark.uses);
    }

    /// Ends the innermost loop, and returns it with what was decided at its head.
    fn close(&mut self) -> (Level, Vec<Head>) {
        let level = self.levels.pop().expect("a loop is open");
        let is_own = |head: &mut Head| head.level == level.start;
        let heads = self.heads.extract_if(level.first_head.., is_own).collect();
        (level, heads)
    }
}

impl Evaluator<'_> {
    /// The value of `field`, for which `object` has `cell`.
    #[inline]
    pub(super) fn cell_value(&mut self, object: Object, field: Field, cell: Option<Cell>) -> Value {
        match cell {
            Some(cell) if cell.written == self.open_loops.now => cell.value,
            _ => self.value_within(self.open_loops.levels.len(), object, field, cell, None),
        }
    }

    /// Notes that the word of `cell` is about to be merged with `other`. If it is inherited, the
    /// loop very likely changes it.
    pub(super) fn expect_merge(
        &mut self,
        object: Object,
        field: Field,
        cell: Option<Cell>,
        other: Value,
    ) {
        let depth = self.open_loops.levels.len();
        self.value_within(depth, object, field, cell, Some(other));
    }

    /// As [`Evaluator::cell_value`], if only the first `depth` loops were open.
    fn value_within(
        &mut self,
        depth: usize,
        object: Object,
        field: Field,
        cell: Option<Cell>,
        meets: Option<Value>,
    ) -> Value {
        let loops = &self.open_loops;
        let written = cell.map_or(0, |cell| cell.written);
        let Some(at) = (loops.level_of(object, depth))
            .filter(|&at| written < loops.levels[at].start && field.access != Access::Immutable)
        else {
            return cell.map_or_else(|| self.integer(0), |cell| cell.value);
        };
        let level = loops.levels[at];
        if let Some(head) = loops.head(&level, field) {
            return head.value;
        }
        let entering = self.value_within(at, object, field, cell, meets);
        let changed = meets.and_then(|other| self.stamp_of_change(level, field, entering, other));
        let stamp = changed.or_else(|| self.stamp_of_read(level, cell?.field, entering));
        let value = stamp.map_or(entering, |stamp| self.unlisted_phi(level, stamp));
        self.open_loops.heads.push(Head {
            level: level.start,
            field,
            entering,
            value,
        });
        value
    }

    /// The stamp of the phi for a word that the body reads, if it is to have one. Nearly every loop
    /// changes some local, and a needless phi is cheaper than another pass.
    fn stamp_of_read(&mut self, level: Level, field: Field, entering: Value) -> Option<Stamp> {
        if field.width != Width::Word {
            return None;
        }
        let (known, stamp) = self.on_entry(level, entering);
        if frames::is_tag(field) {
            return stamp.covers(self.inlining.tags()).then_some(stamp);
        }
        let is_opaque = matches!(known, Word::Value(_) | Word::Constant(_, Kind::Int));
        (is_opaque && frames::is_payload(field)).then(|| stamp.meet(Stamp::any(Kind::Word)))
    }

    /// The stamp of the phi for a word that changes from `entering` to `other`, if it can have one.
    fn stamp_of_change(
        &mut self,
        level: Level,
        field: Field,
        entering: Value,
        other: Value,
    ) -> Option<Stamp> {
        let is_virtual = |value| target(self.builder.graph(), value).is_some();
        if field.width != Width::Word
            || entering == other
            || is_virtual(entering)
            || is_virtual(other)
        {
            return None;
        }
        let met = (self.on_entry(level, entering).1).meet(self.builder.stamp(other));
        Some(match met.tags() {
            Some(_) if frames::is_tag(field) => met,
            _ if frames::is_payload(field) => met.meet(Stamp::any(Kind::Word)),
            _ => Stamp::any(met.kind),
        })
    }

    /// What is known of `value` where the loop is entered.
    fn on_entry(&mut self, level: Level, value: Value) -> (Word, Stamp) {
        let current = self.builder.current();
        self.builder.switch_to(level.before);
        let (resolved, stamp) = (self.builder.resolve(value), self.builder.stamp(value));
        self.builder.switch_to(current);
        (self.word(resolved), stamp)
    }

    /// The header lists it only when the loop closes, since a rollback may remove it until then.
    fn unlisted_phi(&mut self, level: Level, stamp: Stamp) -> Value {
        let def = Def::Param(level.header);
        (self.builder.graph_mut().values).push(ValueData { def, stamp })
    }

    fn list_phi(&mut self, level: Level, head: Head) {
        let blocks = &mut self.builder.graph_mut().blocks;
        blocks[level.header].params.push(head.value);
        match &mut blocks[level.before].terminator {
            Terminator::Jump(_, passed) => passed.push(head.entering),
            _ => unreachable!("a loop is entered by a jump"),
        }
    }

    /// `content` with no inherited word, for writing it to memory.
    pub(super) fn exposed(&mut self, object: Object, mut content: Rc<Content>) -> Rc<Content> {
        if self.open_loops.runs_on(object) {
            for level in &mut self.open_loops.levels {
                level.is_exposed |= level.frame == Some(object);
            }
            for cell in &mut Content::changed(&mut content).cells {
                let value = self.cell_value(object, cell.field, Some(*cell));
                *cell = self.cell(cell.field, value, cell.is_dirty);
            }
        }
        content
    }

    /// Ends the innermost loop, which has turned out not to repeat.
    pub(super) fn close_unrepeated(&mut self) {
        let (level, heads) = self.open_loops.close();
        for head in heads.into_iter().filter(|it| it.value != it.entering) {
            self.list_phi(level, head);
        }
    }

    /// Ends the innermost loop, given the states at its head and at its back edge. Gives both the
    /// phis that the frame has turned out to need, and adds the place of each to `phis`.
    pub(super) fn close_repeated(
        &mut self,
        ends: &mut [Path; 2],
        phis: &mut Vec<Place>,
    ) -> Corrections {
        let (level, mut heads) = self.open_loops.close();
        let mut corrections = Corrections {
            level,
            phis: Vec::new(),
            dirtied: Vec::new(),
        };
        let Some(frame) = level.frame else {
            return corrections;
        };
        let [at_head, at_back] = [0, 1].map(|end| virtual_content(&ends[end].objects, frame));
        if let (Some(at_head), Some(at_back), false) = (at_head, at_back, level.is_exposed) {
            let is_shared = Rc::ptr_eq(at_head, at_back);
            for &last in at_back.cells.iter().take_while(|_| !is_shared) {
                let first = at_head.cell(last.field);
                if last.is_dirty && first.is_some_and(|it| !it.is_dirty) {
                    corrections.dirtied.push(last.field);
                }
                let is_decided = |head: &Head| head.field.offset / 8 == last.field.offset / 8;
                if last.written >= level.start && !heads.iter().any(is_decided) {
                    heads.extend(self.head_of_unread(level, frame, first, last));
                }
            }
        }
        for head in heads.into_iter().filter(|it| it.value != it.entering) {
            self.list_phi(level, head);
            phis.push(Place::Cell(frame, head.field));
            // A word that the loop only reads has the value from before it after all.
            let last = at_back.and_then(|content| content.cell(head.field));
            if last.is_some_and(|last| last.written >= level.start) {
                corrections.phis.push(head);
            }
        }
        for end in ends {
            self.correct_path(&corrections, end);
        }
        corrections
    }

    /// A phi for a word that the body has not read, and has changed from `first` to `last`.
    fn head_of_unread(
        &mut self,
        level: Level,
        frame: Object,
        first: Option<Cell>,
        last: Cell,
    ) -> Option<Head> {
        let field = last.field;
        if first.is_some_and(|it| it.written >= level.start) {
            return None;
        }
        let depth = self.open_loops.levels.len();
        let entering = self.value_within(depth, frame, field, first, Some(last.value));
        let stamp = self.stamp_of_change(level, field, entering, last.value)?;
        Some(Head {
            level: level.start,
            field,
            entering,
            value: self.unlisted_phi(level, stamp),
        })
    }

    /// Applies the corrections to the paths that have left the loop, and to the snapshots in it.
    pub(super) fn correct(&mut self, corrections: &Corrections, exits: &mut [Path]) {
        let mut uses = std::mem::take(&mut self.open_loops.uses);
        if !corrections.phis.is_empty() || !corrections.dirtied.is_empty() {
            let level = corrections.level;
            // It holds the old contents too, so that no other takes the address of one.
            let mut corrected = Map::<*const Content, [Rc<Content>; 2]>::new();
            for each in &mut uses[level.first_use..] {
                if Some(each.frame) != level.frame {
                    continue;
                }
                let correct = || {
                    [
                        each.content.clone(),
                        self.corrected(corrections, &each.content),
                    ]
                };
                let [_, content] = corrected
                    .entry(Rc::as_ptr(&each.content))
                    .or_insert_with(correct);
                each.content = content.clone();
                let state = self.object_state(each.frame, content);
                self.builder.graph_mut().snapshots[each.snapshot].objects[each.position] = state;
            }
            for exit in exits {
                self.correct_path(corrections, exit);
            }
        }
        if !self.open_loops.levels.is_empty() {
            self.open_loops.uses = uses;
        }
    }

    fn correct_path(&self, corrections: &Corrections, path: &mut Path) {
        if let Some(frame) = corrections.level.frame
            && let Some(content) = virtual_content(&path.objects, frame)
        {
            let corrected = self.corrected(corrections, content);
            if !Rc::ptr_eq(content, &corrected) {
                path.objects.set(frame, Existence::Virtual(corrected));
            }
        }
    }

    fn corrected(&self, corrections: &Corrections, content: &Rc<Content>) -> Rc<Content> {
        let mut content = content.clone();
        for head in &corrections.phis {
            let cell = content.cell(head.field);
            if cell.is_none_or(|cell| cell.written < corrections.level.start) {
                let is_dirty = cell.is_none_or(|cell| cell.is_dirty);
                let cell = self.cell(cell.map_or(head.field, |it| it.field), head.value, is_dirty);
                Content::changed(&mut content).put(cell);
            }
        }
        for &field in &corrections.dirtied {
            if let Some(cell) = content.cell(field).filter(|cell| !cell.is_dirty) {
                let is_dirty = true;
                Content::changed(&mut content).put(Cell { is_dirty, ..cell });
            }
        }
        content
    }
}

/// The contents of `frame`, unless it has escaped or is dead.
fn virtual_content(objects: &Objects, frame: Object) -> Option<&Rc<Content>> {
    match objects.find(frame)? {
        Existence::Virtual(content) => Some(content),
        Existence::Real(_) => None,
    }
}
