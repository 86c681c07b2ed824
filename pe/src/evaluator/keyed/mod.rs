//! [Keyed loops](perigord::lifted::Inst::LoopKey): one *round* of the body for each value of the key.
//!
//! A [`survey`] finds the keys and the edges between them, and [`nesting`] puts them in an order in
//! which all paths to a key have arrived before its round. Cycles become the evaluator's own loops,
//! so the frame gets its phis as it does in those.
//!
//! Invariant: between rounds, the key of each path that is at the loop's head is a constant.

pub(super) mod cases;
mod nesting;
mod survey;

use super::loops::{Iteration, Loop};
use super::words::Word;
use super::{Bailout, Evaluator, Map, Path, Result, mix};
use crate::cache::{Home, Slot};
use crate::graph::{Block, Terminator};
use nesting::Part;
use perigord::lifted::{Binary, Kind};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Default)]
pub struct KeyedLoops {
    /// By a loop's unit and its first key.
    parts: Map<(u64, u64), Rc<[Part]>>,
    /// Whether the output is going to be rolled back, so that inlining guest calls would be wasted.
    pub is_surveying: bool,
}

#[derive(Clone, Copy)]
struct KeyedLoop<'a> {
    lifted: Loop<'a>,
    key: Slot,
    /// The address of its unit.
    unit: u64,
}

impl KeyedLoop<'_> {
    /// The key of the next round, unless `path` has left the loop.
    fn key_of(&self, path: &Path) -> Option<u64> {
        match (path.at == self.lifted.head).then(|| path.env[self.key as usize])? {
            Word::Constant(key, _) => Some(key),
            _ => unreachable!("the module's invariant"),
        }
    }

    fn set_key(&self, path: &mut Path, key: u64) {
        path.env[self.key as usize] = Word::Constant(key, Kind::Int);
    }
}

impl Evaluator<'_> {
    /// Evaluates the keyed loop that `entry` is at, and adds the paths that leave it to `exits`.
    pub(super) fn keyed_loop(
        &mut self,
        lifted: Loop,
        (key, unit): (Slot, Home),
        mut entry: Path,
        exits: &mut Vec<Path>,
    ) -> Result<()> {
        self.builder.switch_to(entry.block);
        let unit = self.pointer(Word::at(&entry.env, unit));
        let start = self.known_bits(entry.env[key as usize]);
        let this = KeyedLoop {
            lifted,
            key,
            unit: unit.unwrap_or_default(),
        };
        if let (Some(start), Some(_)) = (start, unit) {
            let parts = self.parts_of(this, &entry, start)?;
            this.set_key(&mut entry, start);
            let name = mix(self.activation().names.context, start);
            let mut paths = self.parts(this, &parts, name, vec![entry])?;
            let left_out: Vec<_> = paths.extract_if(.., |it| it.at == lifted.head).collect();
            exits.append(&mut paths);
            if left_out.is_empty() {
                return Ok(());
            }
            entry = self.merge(left_out, lifted.live);
        }
        self.round(this, entry, None, exits)
    }

    /// Takes `paths` through `parts`, which `name` names. Gives those that are left.
    fn parts(
        &mut self,
        this: KeyedLoop,
        parts: &[Part],
        name: u64,
        mut paths: Vec<Path>,
    ) -> Result<Vec<Path>> {
        let (mut waiting, mut left) = (BTreeMap::<u64, Vec<Path>>::new(), Vec::new());
        for (index, part) in (0..).zip(parts) {
            for path in paths.drain(..) {
                match this.key_of(&path) {
                    Some(key) => waiting.entry(key).or_default().push(path),
                    None => left.push(path),
                }
            }
            match part {
                Part::Round(key) => {
                    if let Some(arrived) = waiting.remove(key) {
                        let path = self.merge(arrived, this.lifted.live);
                        self.round(this, path, Some(*key), &mut paths)?;
                    }
                }
                Part::Loop { heads, body } => {
                    let arrived = heads.iter().filter_map(|head| waiting.remove(head));
                    let arrived = arrived.flatten().collect();
                    self.cycle(this, (heads, body), mix(name, index), arrived, &mut paths)?;
                }
            }
        }
        left.extend(waiting.into_values().flatten().chain(paths));
        Ok(left)
    }

    /// Evaluates a [`Part::Loop`]. At its header the key's slot holds the number of a head.
    fn cycle(
        &mut self,
        this: KeyedLoop,
        (heads, body): (&[u64], &[Part]),
        name: u64,
        mut arrived: Vec<Path>,
        out: &mut Vec<Path>,
    ) -> Result<()> {
        let number_head = |path: &mut Path| {
            let number = this
                .key_of(path)
                .and_then(|key| heads.binary_search(&key).ok());
            number
                .inspect(|&it| this.set_key(path, it as u64))
                .is_some()
        };
        arrived.retain_mut(number_head);
        if arrived.is_empty() {
            return Ok(());
        }
        let entry = self.merge(arrived, this.lifted.live);
        let iterate = &mut |evaluator: &mut Self, head: Path| {
            let cases = (0..).zip(heads.iter().copied());
            let entering = evaluator.split_key(this, head, &cases.collect::<Vec<_>>());
            let mut exits = evaluator.parts(this, body, name, entering)?;
            let backs = exits.extract_if(.., number_head).collect();
            Ok(Iteration { backs, exits })
        };
        let lifted = Loop {
            has_counters: heads.len() > 1,
            ..this.lifted
        };
        self.real_loop(lifted, name, entry, iterate, out)
    }

    /// Splits `path` by the word in its key's slot. Each case is a value of that word, and the key
    /// that it stands for. There is no other value.
    fn split_key(&mut self, this: KeyedLoop, mut path: Path, cases: &[(u64, u64)]) -> Vec<Path> {
        let tested = self.value(path.env[this.key as usize]);
        let mut paths = Vec::new();
        for (index, &(bits, key)) in cases.iter().enumerate() {
            self.builder.switch_to(path.block);
            this.set_key(&mut path, key);
            if index + 1 == cases.len() {
                break;
            }
            let bits = self.integer(bits);
            let is_this = self.builder.binary(Binary::Eq, tested, bits);
            match self.builder.as_constant(is_this) {
                Some(0) => {}
                Some(_) => break,
                None => {
                    let [others, own] = self.fork(this.lifted.cached, path, is_this, 0.5);
                    paths.push(own);
                    path = others;
                }
            }
        }
        paths.push(path);
        paths
    }

    /// Evaluates the body once, for `key` or else as the round that leaves the loop's code.
    fn round(
        &mut self,
        this: KeyedLoop,
        mut path: Path,
        key: Option<u64>,
        out: &mut Vec<Path>,
    ) -> Result<()> {
        // In a block of its own, so that what the round computes is easy to tell from what is older.
        let first = self.continue_in_new_block(&mut path);
        key.inspect(|&key| this.set_key(&mut path, key));
        let outer = self.activation_mut().enter_round(key);
        let origin = self.originate_in_round(key);
        let iteration = self.iterate(this.lifted, path);
        self.restore_origin(origin);
        let Iteration { backs, mut exits } = iteration?;
        self.activation_mut().names = outer;
        out.append(&mut exits);
        for path in backs {
            out.extend(self.with_constant_key(this, path, first)?);
        }
        Ok(())
    }

    fn continue_in_new_block(&mut self, path: &mut Path) -> Block {
        let block = self.builder.new_block(path.block);
        self.builder.switch_to(path.block);
        let jump = Terminator::Jump(block, Default::default());
        self.builder.terminate(jump);
        path.block = block;
        block
    }

    /// Restores the module's invariant for a path that has come round, in the blocks from `first` on.
    fn with_constant_key(
        &mut self,
        this: KeyedLoop,
        path: Path,
        first: Block,
    ) -> Result<Vec<Path>> {
        self.builder.switch_to(path.block);
        let word = path.env[this.key as usize];
        let key = self.value(word);
        let keys = (self.known_bits(word).map(|key| vec![key]))
            .or_else(|| cases::possible_values(self.builder.graph(), key, first))
            .ok_or_else(|| Bailout::VaryingKey {
                cause: self.blame(key, first, self.assignments.len()),
            })?;
        let cases: Vec<_> = keys.into_iter().map(|key| (key, key)).collect();
        Ok(self.split_key(this, path, &cases))
    }
}
