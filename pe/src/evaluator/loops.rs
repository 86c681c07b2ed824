//! Real loops, which are evaluated to a fixed point.
//!
//! The body is first evaluated with phis only for what is sure to need one; [`super::carried`] adds
//! those of the frame as it goes. Whatever the back edge still contradicts is generalised, the output
//! is rolled back, and the body is evaluated again. What was learnt is remembered, so that an inner
//! loop costs one pass each time its outer loop is evaluated again.

use super::carried::{Corrections, Mark};
use super::merge::{Column, Conflict, Place};
use super::objects::{Cell, Existence};
use super::words::Word;
use super::{Evaluator, Map, Path, Result, frames, mix};
use crate::builder::Checkpoint;
use crate::cache::{CachedGraph, Rank, Slot};
use crate::graph::{Block, Def, Terminator, Value, Values};
use crate::stamp::Stamp;
use perigord::lifted::{Field, Kind};

/// A first iteration of up to this many instructions is kept, if it lets an object stay virtual.
const LARGEST_PEELED: usize = 1500;

#[derive(Default)]
pub struct LoopMemo {
    known: Map<u64, Generalization>,
    /// The keys of `known`, oldest first.
    order: Vec<u64>,
}

/// How the state at a loop's head is more general than on entry.
#[derive(Clone, Default)]
struct Generalization {
    is_peeled: bool,
    /// The origins of the objects that must exist before the loop.
    escaping: Vec<u64>,
    varying: Vec<(Key, Varying)>,
}

/// A [`Place`], named so that it is the same in each pass.
#[derive(Clone, Copy)]
enum Key {
    Env(Slot),
    Cell(u64, Field),
}

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        match (self, other) {
            (Key::Env(left), Key::Env(right)) => left == right,
            (Key::Cell(a, left), Key::Cell(b, right)) => a == b && left.offset == right.offset,
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
struct Varying {
    /// The stamp of its phi, if it needs one.
    stamp: Option<Stamp>,
    is_dirty: bool,
}

#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub cached: &'a CachedGraph,
    pub head: Rank,
    pub end: Rank,
    pub live: &'a [Slot],
    /// Whether the variables that the lifted loop assigns are to be expected to change.
    pub has_counters: bool,
}

/// What has become of a path in one iteration.
pub struct Iteration {
    /// The paths that are back at the head.
    pub backs: Vec<Path>,
    pub exits: Vec<Path>,
}

/// What to go back to if a pass over a loop's body has to be repeated.
pub struct PassStart {
    output: Checkpoint,
    open_loops: Mark,
    dependencies: usize,
    inlined: usize,
    known_loops: usize,
    assignments: usize,
}

impl Generalization {
    fn vary(&mut self, key: Key, stamp: Option<Stamp>, is_dirty: bool) {
        match self.varying.iter_mut().find(|(known, _)| *known == key) {
            Some((_, known)) => {
                known.is_dirty |= is_dirty;
                known.stamp = match (known.stamp, stamp) {
                    (Some(old), Some(new)) if old.kind.meet(new.kind).is_some() => {
                        Some(old.meet(new))
                    }
                    (old, new) => new.or(old),
                };
            }
            None => self.varying.push((key, Varying { stamp, is_dirty })),
        }
    }
}

impl Evaluator<'_> {
    /// Evaluates the loop whose head `entries` are at, and adds the paths that leave it to `exits`.
    pub(super) fn any_loop(
        &mut self,
        cached: &CachedGraph,
        mut entries: Vec<Path>,
        exits: &mut Vec<Path>,
    ) -> Result<()> {
        let head = entries[0].at;
        let segment = &cached.segments[head as usize];
        let this = Loop {
            cached,
            head,
            end: segment.loop_end.unwrap_or(head),
            live: &segment.live,
            has_counters: true,
        };
        if let Some(key) = cached.loop_key(head) {
            let entry = self.merge(entries, this.live);
            return self.keyed_loop(this, key, entry, exits);
        }
        if let Some(method) = segment.exploded_in {
            entries = self.unroll(this, method, entries, exits)?;
        }
        if !entries.is_empty() {
            let entry = self.merge(entries, this.live);
            let name = mix(self.activation().names.context, head.into());
            let name = mix(name, std::ptr::from_ref(cached) as u64);
            let iterate = &mut |evaluator: &mut Self, head| evaluator.iterate(this, head);
            self.real_loop(this, name, entry, iterate, exits)?;
        }
        Ok(())
    }

    /// Takes `head` through the lifted loop's body once.
    pub(super) fn iterate(&mut self, this: Loop, head: Path) -> Result<Iteration> {
        let mut exits = Vec::new();
        self.segments(this.cached, head, this.head, &mut exits)?;
        self.region(this.cached, &mut exits, 0, this.head + 1..=this.end)?;
        let backs = exits.extract_if(.., |path| path.at == this.head).collect();
        Ok(Iteration { backs, exits })
    }

    /// Emits a loop, of which `iterate` evaluates the body. `name` is the same in each pass of the
    /// loops around it.
    pub(super) fn real_loop(
        &mut self,
        this: Loop,
        name: u64,
        mut entry: Path,
        iterate: &mut dyn FnMut(&mut Self, Path) -> Result<Iteration>,
        exits: &mut Vec<Path>,
    ) -> Result<()> {
        let mut learnt = self.loops.known.get(&name).cloned().unwrap_or_default();
        let mut may_peel = learnt.is_peeled || !self.loops.known.contains_key(&name);
        loop {
            self.tidy(&mut entry, this.live);
            self.builder.switch_to(entry.block);
            let start = self.pass_start();
            let size_before = self.builder.graph().insts.len();
            let mut assumed = match may_peel {
                true => Generalization::default(),
                false => learnt.clone(),
            };
            if this.has_counters {
                self.expect_counters(this, &entry, &mut assumed);
            }
            let (head, phis) = self.open_header(entry.clone(), this.live, &assumed);
            let Iteration {
                backs,
                exits: mut paths,
            } = iterate(self, head.clone())?;
            if backs.is_empty() {
                self.close_unrepeated();
                exits.append(&mut paths);
                return Ok(());
            }
            let mut ends = [head, self.merge(backs, this.live)];
            let size = self.builder.graph().insts.len() - size_before;
            if std::mem::take(&mut may_peel)
                && (learnt.is_peeled
                    || size <= LARGEST_PEELED && self.makes_an_object(&ends, this.live))
            {
                self.close_unrepeated();
                // Inner loops met other types in this iteration than they will in the rest.
                self.forget_loops_since(&start);
                self.inlining.truncate(start.inlined);
                learnt.is_peeled = true;
                exits.append(&mut paths);
                [_, entry] = ends;
                continue;
            }
            if let Some(corrections) = self.close_loop(this, &mut ends, phis, &mut learnt) {
                self.correct(&corrections, &mut paths);
                exits.append(&mut paths);
                if self.loops.known.insert(name, learnt).is_none() {
                    self.loops.order.push(name);
                }
                return Ok(());
            }
            self.repeat_pass(start);
        }
    }

    pub(super) fn forget_loops_since(&mut self, start: &PassStart) {
        for name in self.loops.order.drain(start.known_loops..) {
            self.loops.known.remove(&name);
        }
    }

    pub(super) fn pass_start(&self) -> PassStart {
        PassStart {
            output: self.builder.checkpoint(),
            open_loops: self.open_loops.mark(),
            dependencies: self.dependencies.len(),
            inlined: self.inlining.count(),
            known_loops: self.loops.order.len(),
            assignments: self.assignments.len(),
        }
    }

    /// Forgets all that a pass has made, but not what it has learnt of inner loops.
    pub(super) fn repeat_pass(&mut self, start: PassStart) {
        self.builder.rollback(start.output);
        self.open_loops.rollback(start.open_loops);
        self.epoch += 1;
        self.dependencies.truncate(start.dependencies);
        self.assignments.truncate(start.assignments);
        self.inlining.truncate(start.inlined);
    }

    /// Expects the variables that the lifted loop assigns to change. Only what the evaluator can see
    /// through stays as it is: tags, and virtual and constant references.
    fn expect_counters(&mut self, this: Loop, entry: &Path, assumed: &mut Generalization) {
        let cached = this.cached;
        let header = cached.segments[this.head as usize].block;
        let params = cached.graph.blocks[header].params.iter();
        for slot in params.map(|&param| cached.slot(param) as Slot) {
            if !this.live.contains(&slot) || cached.stamp(slot).tags().is_some() {
                continue;
            }
            let value = self.value(entry.env[slot as usize]);
            let value = self.builder.resolve(value);
            if let Word::Value(_) | Word::Constant(_, Kind::Int | Kind::Float) = self.word(value) {
                assumed.vary(Key::Env(slot), Some(cached.stamp(slot)), false);
            }
        }
    }

    /// Jumps from the end of `path` to a new loop header. Returns the state there, and the place of
    /// each of its phis.
    fn open_header(
        &mut self,
        mut path: Path,
        live: &[Slot],
        assumed: &Generalization,
    ) -> (Path, Vec<Place>) {
        for (object, existence) in path.objects.clone().iter() {
            if matches!(existence, Existence::Virtual(it) if assumed.escaping.contains(&it.origin))
            {
                self.let_escape(std::slice::from_mut(&mut path), &[(0, *object)]);
            }
        }
        for (place, _) in self
            .varying_places(&path, live, assumed)
            .iter()
            .filter(|it| it.1.stamp.is_some())
        {
            if let Some(value) = self.value_at(&path, *place) {
                self.real(&mut path.objects, value);
            }
        }
        self.tidy(&mut path, live);
        let header = self.builder.new_block(path.block);
        let (mut phis, mut passed) = (Vec::new(), Values::new());
        for (place, varying) in self.varying_places(&path, live, assumed) {
            if varying.is_dirty {
                mark_dirty(&mut path, place);
            }
            if let Some(stamp) = varying.stamp
                && let Some(value) = self.value_at(&path, place)
                && let entering = self.builder.stamp(value)
                && stamp.kind.meet(entering.kind).is_some()
            {
                phis.push(place);
                passed.push(self.builder.resolve(value));
                self.builder.add_param(header, stamp.meet(entering));
            }
        }
        self.builder.terminate(Terminator::Jump(header, passed));
        (self.open_loops).open(self.activation().frame, path.block, header);
        for (index, &place) in phis.iter().enumerate() {
            let phi = self.builder.graph().blocks[header].params[index];
            let is_dirty = cell_at(&path, place).is_none_or(|cell| cell.is_dirty);
            self.assign(&mut path, place, phi, is_dirty);
        }
        path.block = header;
        (path, phis)
    }

    fn varying_places(
        &self,
        path: &Path,
        live: &[Slot],
        assumed: &Generalization,
    ) -> Vec<(Place, Varying)> {
        let mut places = Vec::new();
        for &(key, varying) in &assumed.varying {
            match key {
                Key::Env(value) if live.contains(&value) => {
                    places.push((Place::Env(value), varying))
                }
                Key::Env(_) => {}
                Key::Cell(origin, field) => {
                    for (object, existence) in path.objects.iter() {
                        if matches!(existence, Existence::Virtual(it) if it.origin == origin) {
                            places.push((Place::Cell(*object, field), varying));
                        }
                    }
                }
            }
        }
        places
    }

    /// `None` for a cell of an object that has escaped.
    fn value_at(&mut self, path: &Path, place: Place) -> Option<Value> {
        match place {
            Place::Env(slot) => Some(self.value(path.env[slot as usize])),
            Place::Cell(object, field) => {
                let cell = path.objects.content(object)?.cell(field);
                Some(self.cell_value(object, field, cell))
            }
            Place::Address(_) => None,
        }
    }

    /// Whether the back edge has a virtual object that the head lacks. `ends` are the states there.
    fn makes_an_object(&mut self, ends: &[Path; 2], live: &[Slot]) -> bool {
        let matched = self.match_objects(ends, live);
        matched.is_err_and(|conflicts| conflicts.iter().any(|it| it.0 == 1))
    }

    /// Adds the back edge if the head covers it. Otherwise adds to `learnt`, and returns `None`.
    fn close_loop(
        &mut self,
        this: Loop,
        ends: &mut [Path; 2],
        mut phis: Vec<Place>,
        learnt: &mut Generalization,
    ) -> Option<Corrections> {
        let matches = loop {
            let conflicts = match self.match_objects(ends, this.live) {
                Ok(matches) => break matches,
                Err(conflicts) => conflicts,
            };
            let (at_head, at_back): (Vec<Conflict>, _) = conflicts.iter().partition(|it| it.0 == 0);
            if !at_head.is_empty() {
                let contents = at_head
                    .iter()
                    .filter_map(|it| ends[0].objects.content(it.1));
                learnt
                    .escaping
                    .extend(contents.map(|content| content.origin));
                return None;
            }
            self.let_escape(ends, &at_back);
        };
        self.tidy(&mut ends[1], this.live);
        self.builder.switch_to(ends[1].block);
        let corrections = self.close_repeated(ends, &mut phis);
        let header = ends[0].block;
        let mut passed = self.builder.graph().blocks[header].params.clone();
        let mut is_covered = true;
        for column in self.columns(ends, this.live, &matches) {
            let back = self.builder.resolve(column.values[1]);
            let phi = phis
                .iter()
                .position(|place| is_same_place(*place, column.place));
            if let Some(index) = phi {
                passed[index] = back;
            }
            let (key, was_dirty) = match column.place {
                Place::Env(value) => (Key::Env(value), false),
                Place::Cell(object, field) => {
                    let content = ends[0].objects.content(object).expect("it is matched");
                    let was_dirty = content.cell(field).is_none_or(|cell| cell.is_dirty);
                    (Key::Cell(content.origin, field), was_dirty)
                }
                Place::Address(_) => unreachable!("an escaped object keeps its address"),
            };
            let stamp = self.wider_stamp(this, &ends[0], &column, header);
            if stamp.is_some() || column.is_dirty != was_dirty {
                learnt.vary(key, stamp, column.is_dirty);
                is_covered = false;
            }
        }
        if is_covered {
            self.builder.terminate(Terminator::Jump(header, passed));
        }
        is_covered.then_some(corrections)
    }

    /// The stamp that the head needs for `column`, if it has no phi that covers the back edge.
    fn wider_stamp(
        &self,
        this: Loop,
        head: &Path,
        column: &Column,
        header: Block,
    ) -> Option<Stamp> {
        let (at_head, at_back) = (column.values[0], column.values[1]);
        let assumed = self.builder.graph().values[at_head].stamp;
        let actual = self.builder.stamp(at_back);
        let is_fixed = match self.builder.def(at_head) {
            Def::Param(block) => block != header,
            _ => true,
        };
        let is_exact = !is_fixed || assumed.as_constant().is_some();
        if !self.needs_phi(column) || is_exact && assumed.covers(actual) {
            return None;
        }
        // What the body learns of a fixed value may not hold on entry; `open_header` adds that.
        let entering = if is_fixed {
            self.builder.stamp(at_head)
        } else {
            assumed
        };
        let met = entering.meet(actual);
        let is_few = |tags: u64| tags.count_ones() <= 2;
        Some(match column.place {
            Place::Env(slot) if is_fixed => met.meet(this.cached.stamp(slot)),
            place if is_frame_tag(head, place) && met.tags().is_some() => met,
            Place::Cell(object, _)
                if head
                    .objects
                    .content(object)
                    .is_some_and(|it| it.slots.is_none())
                    && met.tags().is_some_and(is_few) =>
            {
                met
            }
            _ if met.kind == Kind::Ref && is_fixed && met.is_non_null() => {
                Stamp::non_null(Kind::Ref)
            }
            _ => Stamp::any(met.kind),
        })
    }
}

fn cell_at(path: &Path, place: Place) -> Option<Cell> {
    match place {
        Place::Cell(object, field) => path.objects.content(object)?.cell(field),
        _ => None,
    }
}

fn mark_dirty(path: &mut Path, place: Place) {
    if let (Place::Cell(object, _), Some(cell)) = (place, cell_at(path, place))
        && let Some(content) = path.objects.content_mut(object)
    {
        let is_dirty = true;
        content.put(Cell { is_dirty, ..cell });
    }
}

fn is_same_place(left: Place, right: Place) -> bool {
    match (left, right) {
        (Place::Cell(a, left), Place::Cell(b, right)) => a == b && left.offset == right.offset,
        _ => left == right,
    }
}

fn is_frame_tag(path: &Path, place: Place) -> bool {
    let is_frame = |object| {
        path.objects
            .content(object)
            .is_some_and(|it| it.slots.is_some())
    };
    matches!(place, Place::Cell(object, field) if is_frame(object) && frames::is_tag(field))
}
