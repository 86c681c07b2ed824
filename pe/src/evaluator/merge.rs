//! Merging paths: when to do it, which virtual objects correspond, and where phis go.
//!
//! Objects stay virtual across a merge when the paths' object graphs have one shape, whatever the
//! objects' identities. Where the shapes differ, the objects escape at the end of their own path.

use super::objects::{Cell, Content, Existence, Lookup, target};
use super::words::{Word, place_of};
use super::{Evaluator, Map, Path, mix};
use crate::cache::{CachedGraph, Slot};
use crate::graph::{Object, Terminator, Value, Values};
use crate::stamp::Stamp;
use perigord::lifted::Field;
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;

/// More paths than this do not go through one block apart, however cheap it is.
const MAX_PATHS: usize = 8;
/// Paths that agree on their tags merge once they have evaluated this many instructions twice.
const MAX_DUPLICATION: u32 = 12;

/// One object from each path.
type Match = SmallVec<[Object; 4]>;
/// An object of the path with this index that has no counterpart.
pub type Conflict = (usize, Object);

/// Something that each path has a value for.
pub struct Column {
    pub place: Place,
    pub values: Values,
    /// For a cell, whether it is dirty on any path.
    pub is_dirty: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A cached value.
    Env(Slot),
    /// A field of the first path's object.
    Cell(Object, Field),
    /// The address of an object that callers refer to, and that has escaped.
    Address(Object),
}

impl Evaluator<'_> {
    /// Merges as many of the paths at one block as should be merged there.
    pub(super) fn thin_out(&mut self, cached: &CachedGraph, paths: Vec<Path>) -> Vec<Path> {
        let segment = &cached.segments[paths[0].at as usize];
        if segment.leaves_at_once || segment.is_in_keyed_loop && !segment.calls {
            return paths;
        }
        let live = &segment.live;
        if segment.calls {
            return self.merge_groups(paths, live, |this, path| this.signal(path));
        }
        let duplicated = paths.iter().map(|path| path.duplicated).max().unwrap_or(0);
        if paths.len() <= MAX_PATHS && duplicated + segment.insts.len() as u32 <= MAX_DUPLICATION {
            return paths;
        }
        let is_tag = |slot: &&Slot| cached.stamp(**slot).tags().is_some();
        let paths = self.merge_groups(paths, live, |this, path| {
            // Paths whose digests collide merge, which is always right.
            let tags = live.iter().filter(is_tag);
            let digest = tags.fold(0, |digest, &slot| match path.env[slot as usize] {
                Word::Constant(bits, _) => mix(digest, bits.wrapping_add(2)),
                _ => mix(digest, 1),
            });
            (this.signal(path), digest)
        });
        if paths.len() <= MAX_PATHS && duplicated <= MAX_DUPLICATION * 4 {
            return paths;
        }
        self.merge_groups(paths, live, |this, path| this.signal(path))
    }

    /// Merges the paths that have the same key.
    pub(super) fn merge_groups<K: PartialEq>(
        &mut self,
        paths: Vec<Path>,
        live: &[Slot],
        key: impl Fn(&Self, &Path) -> K,
    ) -> Vec<Path> {
        let keys: SmallVec<[K; MAX_PATHS]> = paths.iter().map(|path| key(self, path)).collect();
        if keys.iter().all(|key| *key == keys[0]) {
            return vec![self.merge(paths, live)];
        }
        let mut groups: Vec<(K, Vec<Path>)> = Vec::new();
        for (key, path) in keys.into_iter().zip(paths) {
            match groups.iter_mut().find(|(known, _)| *known == key) {
                Some((_, group)) => group.push(path),
                None => groups.push((key, vec![path])),
            }
        }
        let groups = groups.into_iter();
        groups.map(|(_, group)| self.merge(group, live)).collect()
    }

    /// Joins paths that are at the same block, where `live` is needed.
    pub(super) fn merge(&mut self, mut paths: Vec<Path>, live: &[Slot]) -> Path {
        if paths.len() == 1 {
            return paths.remove(0);
        }
        self.work += (paths.len() * live.len()) as u32;
        let mut columns = Vec::new();
        if have_same_objects(&paths, live) {
            self.add_env_columns(&paths, live, &mut columns);
        } else {
            let matches = loop {
                match self.match_objects(&paths, live) {
                    Ok(matches) => break matches,
                    Err(conflicts) => self.let_escape(&mut paths, &conflicts),
                }
            };
            for path in &mut paths {
                self.tidy(path, live);
            }
            columns = self.columns(&paths, live, &matches);
        }
        let stamps = self.apply_facts(&paths, &mut columns);
        let dominator = paths.iter().fold(paths[0].block, |dominator, path| {
            self.builder.common_dominator(dominator, path.block)
        });
        let block = self.builder.new_block(dominator);
        let mut phis = Map::<&[Value], Value>::new();
        let mut passed = vec![Values::new(); paths.len()];
        let mut merged_values = Vec::with_capacity(columns.len());
        for (column, stamp) in columns.iter().zip(stamps) {
            let needs_phi = self.needs_phi(column);
            let new_phi = || {
                let edges = passed.iter_mut().zip(&column.values);
                edges.for_each(|(passed, &value)| passed.push(value));
                self.builder.add_param(block, stamp)
            };
            merged_values.push(match needs_phi {
                true => *phis.entry(&column.values).or_insert_with(new_phi),
                false => column.values[0],
            });
        }
        for (path, passed) in paths.iter().zip(passed) {
            self.builder.switch_to(path.block);
            self.builder.terminate(Terminator::Jump(block, passed));
        }
        let mut merged = paths.swap_remove(0);
        (self.spare_envs).extend(paths.into_iter().map(|path| path.env));
        for (column, value) in columns.iter().zip(merged_values) {
            self.assign(&mut merged, column.place, value, column.is_dirty);
        }
        merged.block = block;
        merged.duplicated = 0;
        merged
    }

    pub(super) fn needs_phi(&self, column: &Column) -> bool {
        let first = column.values[0];
        target(self.builder.graph(), first).is_none() && column.values.iter().any(|&it| it != first)
    }

    /// Replaces each value by what its own path knows it to be, and returns each column's stamp.
    fn apply_facts(&mut self, paths: &[Path], columns: &mut [Column]) -> Vec<Stamp> {
        let mut stamps = Vec::with_capacity(columns.len());
        for (index, path) in paths.iter().enumerate() {
            self.builder.switch_to(path.block);
            for (position, column) in columns.iter_mut().enumerate() {
                let value = &mut column.values[index];
                let stamp = self.builder.stamp(*value);
                *value = self.builder.resolve(*value);
                match stamps.get_mut(position) {
                    Some(met) => *met = stamp.meet(*met),
                    None => stamps.push(stamp),
                }
            }
        }
        stamps
    }

    pub(super) fn let_escape(&mut self, paths: &mut [Path], conflicts: &[Conflict]) {
        for &(index, object) in conflicts {
            let path = &mut paths[index];
            self.builder.switch_to(path.block);
            let address = self.builder.virtual_address(object, 0);
            self.real(&mut path.objects, address);
        }
    }

    /// Drops dead objects, and puts real addresses in place of the virtual ones of escaped objects.
    pub(super) fn tidy(&mut self, path: &mut Path, live: &[Slot]) {
        self.prune(path, live);
        let has_escaped = |(_, it): &(Object, Existence)| matches!(it, Existence::Real(_));
        if !path.objects.iter().any(has_escaped) {
            return;
        }
        self.builder.switch_to(path.block);
        for &slot in live {
            if let address @ Word::Address(..) = path.env[slot as usize] {
                let address = self.value(address);
                let address = self.lowered(&path.objects, address);
                path.env[slot as usize] = self.word(address);
            }
        }
        let before = path.objects.clone();
        for (object, existence) in before.iter() {
            let Existence::Virtual(content) = existence else {
                continue;
            };
            for cell in content.cells.iter().filter(|cell| cell.is_address) {
                let value = self.lowered(&before, cell.value);
                if value != cell.value {
                    self.assign(path, Place::Cell(*object, cell.field), value, cell.is_dirty);
                }
            }
        }
        self.prune(path, live);
    }

    fn prune(&self, path: &mut Path, live: &[Slot]) {
        let held = live.iter().filter_map(|&it| path.env[it as usize].target());
        let roots = self.pinned.iter().copied().chain(held);
        path.objects.prune(self.builder.graph(), roots);
    }

    /// Pairs up the virtual objects that are reachable on each path.
    pub(super) fn match_objects(
        &mut self,
        paths: &[Path],
        live: &[Slot],
    ) -> Result<Vec<Match>, Vec<Conflict>> {
        let mut matcher = Matcher {
            paths,
            matches: Vec::new(),
            conflicts: Vec::new(),
        };
        for &object in &self.pinned {
            matcher.visit(|path| path.objects.content(object).map(|_| (object, 0)));
        }
        for &slot in live {
            matcher.visit(|path| place_of(&path.objects, path.env[slot as usize]));
        }
        let mut next = 0;
        while let Some(objects) = matcher.matches.get(next).cloned() {
            next += 1;
            let contents = contents(paths, &objects);
            let mut fields = SmallVec::<[Field; 8]>::new();
            for content in distinct(&contents) {
                for cell in content.cells.iter().filter(|cell| cell.is_address) {
                    if !fields.contains(&cell.field) {
                        fields.push(cell.field);
                    }
                }
            }
            for field in fields {
                let mut contents = contents.iter();
                matcher.visit(|path| {
                    self.virtual_place(&path.objects, contents.next()?.cell(field)?.value)
                });
            }
        }
        match matcher.conflicts.is_empty() {
            true => Ok(matcher.matches),
            false => Err(matcher.conflicts),
        }
    }

    /// The places whose value or dirtiness differs between tidy paths with matched objects.
    pub(super) fn columns(
        &mut self,
        paths: &[Path],
        live: &[Slot],
        matches: &[Match],
    ) -> Vec<Column> {
        let mut columns = Vec::new();
        self.add_env_columns(paths, live, &mut columns);
        for &object in &self.pinned {
            let address = |path: &Path| match path.objects.get(object) {
                Existence::Real(address) => Some(*address),
                Existence::Virtual(_) => None,
            };
            if let Some(first) = address(&paths[0])
                && paths.iter().any(|path| address(path) != Some(first))
                && let Some(values) = paths.iter().map(address).collect()
            {
                columns.push(Column {
                    place: Place::Address(object),
                    values,
                    is_dirty: false,
                });
            }
        }
        for objects in matches {
            self.add_cell_columns(paths, objects, &mut columns);
        }
        columns
    }

    fn add_env_columns(&mut self, paths: &[Path], live: &[Slot], columns: &mut Vec<Column>) {
        for &slot in live.iter().filter(|&&slot| differs(paths, slot)) {
            let mut values = Values::new();
            for path in paths {
                values.push(self.value(path.env[slot as usize]));
            }
            columns.push(Column {
                place: Place::Env(slot),
                values,
                is_dirty: false,
            });
        }
    }

    /// Walks the sorted cells of all the objects side by side.
    fn add_cell_columns(&mut self, paths: &[Path], objects: &Match, columns: &mut Vec<Column>) {
        let contents = contents(paths, objects);
        if distinct(&contents).count() == 1 && objects.iter().all(|&it| it == objects[0]) {
            return;
        }
        let mut rests: SmallVec<[&[Cell]; 4]> = smallvec![&[][..]; contents.len()];
        let rests = &mut rests[..];
        for (rest, content) in rests.iter_mut().zip(&contents) {
            *rest = &content.cells;
        }
        loop {
            let alike = |rest: &&[Cell]| {
                rest.iter()
                    .zip(rests[0])
                    .take_while(|(a, b)| a.is_like(b))
                    .count()
            };
            let skipped = rests[1..].iter().map(alike).min().unwrap_or(0);
            rests.iter_mut().for_each(|rest| *rest = &rest[skipped..]);
            let firsts = rests.iter().filter_map(|rest| Some(rest.first()?.field));
            let Some(field) = firsts.min_by_key(|field| field.offset) else {
                return;
            };
            let mut cells = SmallVec::<[Option<Cell>; 4]>::new();
            for rest in rests.iter_mut() {
                let cell = rest.first().filter(|it| it.field.offset == field.offset);
                *rest = &rest[usize::from(cell.is_some())..];
                cells.push(cell.copied());
            }
            if self.open_loops.runs_on(objects[0]) {
                let age = |cell: &&Option<Cell>| cell.map(|cell| cell.written);
                let (oldest, newest) = (cells.iter().min_by_key(age), cells.iter().max_by_key(age));
                if let (Some(&oldest), Some(Some(newest))) = (oldest, newest) {
                    self.expect_merge(objects[0], field, oldest, newest.value);
                }
            }
            let (mut values, mut is_dirty, mut was_dirty) = (Values::new(), false, None);
            for (&cell, &object) in cells.iter().zip(objects) {
                values.push(self.cell_value(object, field, cell));
                is_dirty |= cell.is_none_or(|cell| cell.is_dirty);
                was_dirty.get_or_insert(is_dirty);
            }
            if was_dirty != Some(is_dirty) || values.iter().any(|&value| value != values[0]) {
                columns.push(Column {
                    place: Place::Cell(objects[0], field),
                    values,
                    is_dirty,
                });
            }
        }
    }

    pub(super) fn assign(&self, path: &mut Path, place: Place, value: Value, is_dirty: bool) {
        match place {
            Place::Env(slot) => path.env[slot as usize] = self.word(value),
            Place::Address(object) => path.objects.set(object, Existence::Real(value)),
            Place::Cell(object, field) => {
                if let Some(content) = path.objects.content_mut(object) {
                    content.put(self.cell(field, value, is_dirty));
                }
            }
        }
    }
}

fn differs(paths: &[Path], slot: Slot) -> bool {
    let first = paths[0].env[slot as usize];
    (paths[1..].iter()).any(|path| path.env[slot as usize] != first)
}

/// Whether no path has touched an object since they parted, and their words point to the same ones.
fn have_same_objects(paths: &[Path], live: &[Slot]) -> bool {
    let is_address = |slot: Slot| {
        paths
            .iter()
            .any(|it| it.env[slot as usize].target().is_some())
    };
    (paths[1..].iter()).all(|path| path.objects.is_shared_with(&paths[0].objects))
        && !live
            .iter()
            .any(|&slot| differs(paths, slot) && is_address(slot))
}

fn contents<'a>(paths: &'a [Path], objects: &Match) -> SmallVec<[&'a Rc<Content>; 4]> {
    let mut contents = SmallVec::new();
    for (path, &object) in paths.iter().zip(objects) {
        contents.push(
            path.objects
                .content(object)
                .expect("only virtual objects match"),
        );
    }
    contents
}

/// The first of `contents`, and those that are not shared with it.
fn distinct<'a>(contents: &'a [&'a Rc<Content>]) -> impl Iterator<Item = &'a Rc<Content>> {
    let others = contents[1..]
        .iter()
        .filter(|it| !Rc::ptr_eq(it, contents[0]));
    std::iter::once(contents[0]).chain(others.copied())
}

/// Each field that any of the objects has a cell for.
fn fields_of(contents: &[&Rc<Content>]) -> Vec<Field> {
    let cells = distinct(contents).flat_map(|content| &content.cells);
    let mut fields: Vec<_> = cells.map(|cell| cell.field).collect();
    fields.sort_by_key(|field| field.offset);
    fields.dedup_by_key(|field| (field.offset, field.width));
    fields
}

struct Matcher<'a> {
    paths: &'a [Path],
    /// No object of a path is in two of these.
    matches: Vec<Match>,
    conflicts: Vec<Conflict>,
}

impl Matcher<'_> {
    /// Takes in one place, given where it points on each path.
    fn visit(&mut self, points_at: impl FnMut(&Path) -> Option<(Object, i32)>) {
        let (mut places, mut objects) = (SmallVec::<[_; 4]>::new(), Match::new());
        for place in self.paths.iter().map(points_at) {
            places.push(place);
            if let Some((object, _)) = place {
                objects.push(object);
            }
        }
        if objects.is_empty() {
            return;
        }
        let offset = |place: &Option<(Object, i32)>| place.map(|place| place.1);
        if places
            .iter()
            .all(|place| offset(place) == offset(&places[0]))
        {
            let overlaps = |known: &&Match| known.iter().zip(&objects).any(|(a, b)| a == b);
            match self.matches.iter().find(overlaps) {
                Some(known) if *known == objects => return,
                None if self.have_one_layout(&objects) => return self.matches.push(objects),
                _ => {}
            }
        }
        let conflicts = places.iter().enumerate();
        self.conflicts
            .extend(conflicts.filter_map(|(index, place)| Some((index, (*place)?.0))));
    }

    fn have_one_layout(&self, objects: &Match) -> bool {
        let contents = contents(self.paths, objects);
        let first = contents[0];
        if contents.iter().any(|it| it.storage != first.storage) {
            return false;
        }
        if first.slots.is_some() || contents.iter().all(|it| Rc::ptr_eq(it, first)) {
            return true;
        }
        let fits = |field| {
            let mut places = contents.iter().map(|content| content.lookup(field));
            places.all(|place| !matches!(place, Lookup::Irregular))
        };
        fields_of(&contents).into_iter().all(fits)
    }
}
