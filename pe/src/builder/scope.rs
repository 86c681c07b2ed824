//! The dominator tree of a graph under construction, and tables whose entries it scopes.
//!
//! Invariant: `path` lists the dominators of the current block by depth, so one comparison tells
//! whether a block is among them.

use crate::graph::Block;
use cranelift_entity::PrimaryMap;
use hashbrown::{HashMap, hash_map};
use std::hash::Hash;

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    depth: u32,
}

pub struct Dominators {
    nodes: PrimaryMap<Block, Node>,
    path: Vec<Block>,
}

impl Dominators {
    pub fn new(entry: Block) -> Dominators {
        Dominators {
            nodes: vec![Node {
                parent: entry,
                depth: 0,
            }]
            .into(),
            path: vec![entry],
        }
    }

    pub fn add(&mut self, parent: Block) {
        let depth = self.nodes[parent].depth + 1;
        self.nodes.push(Node { parent, depth });
    }

    pub fn truncate(&mut self, blocks: usize) {
        super::truncate(&mut self.nodes, blocks);
    }

    #[inline]
    pub fn current(&self) -> Block {
        self.path[self.path.len() - 1]
    }

    /// Whether `block` dominates the current one.
    #[inline]
    pub fn is_visible(&self, block: Block) -> bool {
        self.path.get(self.nodes[block].depth as usize) == Some(&block)
    }

    /// Of two blocks that dominate the current one, the nearer.
    #[inline]
    pub fn deeper(&self, first: Block, second: Block) -> Block {
        std::cmp::max_by_key(first, second, |&block| self.nodes[block].depth)
    }

    #[inline]
    pub fn switch_to(&mut self, target: Block) {
        if self.current() != target {
            self.move_to(target);
        }
    }

    fn move_to(&mut self, target: Block) {
        let entry = self.path[0];
        self.path
            .resize(self.nodes[target].depth as usize + 1, entry);
        let mut block = target;
        while !self.is_visible(block) {
            self.path[self.nodes[block].depth as usize] = block;
            block = self.nodes[block].parent;
        }
    }

    pub fn common(&self, mut first: Block, mut second: Block) -> Block {
        while first != second {
            if self.nodes[first].depth < self.nodes[second].depth {
                (first, second) = (second, first);
            }
            if self.is_visible(first) && self.is_visible(second) {
                return second;
            }
            first = self.nodes[first].parent;
        }
        first
    }
}

struct Entry<K, V> {
    key: K,
    value: V,
    block: Block,
    older: Option<u32>,
}

/// A map in which an entry is seen only from the blocks that its own block dominates.
pub struct ScopedMap<K, V> {
    newest: HashMap<K, u32>,
    entries: Vec<Entry<K, V>>,
}

impl<K, V> Default for ScopedMap<K, V> {
    fn default() -> Self {
        ScopedMap {
            newest: HashMap::new(),
            entries: Vec::new(),
        }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> ScopedMap<K, V> {
    /// A lookup gives up after this many hidden entries, which keeps building linear.
    const PATIENCE: usize = 16;

    pub fn get(&self, key: K, dominators: &Dominators) -> Option<V> {
        Self::visible(&self.entries, self.newest.get(&key).copied(), dominators)
    }

    /// The visible value of `key`. If there is none, records `value` for the current block.
    pub fn get_or_insert(&mut self, key: K, value: V, dominators: &Dominators) -> Option<V> {
        let newest = self.newest.entry(key);
        let older = match &newest {
            hash_map::Entry::Occupied(older) => Some(*older.get()),
            hash_map::Entry::Vacant(_) => None,
        };
        let known = Self::visible(&self.entries, older, dominators);
        if known.is_none() {
            newest.insert(self.entries.len() as u32);
            let block = dominators.current();
            self.entries.push(Entry {
                key,
                value,
                block,
                older,
            });
        }
        known
    }

    #[inline]
    fn visible(entries: &[Entry<K, V>], newest: Option<u32>, dominators: &Dominators) -> Option<V> {
        let entry = |index: u32| &entries[index as usize];
        std::iter::successors(newest.map(entry), |newer| newer.older.map(entry))
            .take(Self::PATIENCE)
            .find(|entry| dominators.is_visible(entry.block))
            .map(|entry| entry.value)
    }

    pub fn insert(&mut self, key: K, value: V, block: Block) {
        let older = self.newest.insert(key, self.entries.len() as u32);
        self.entries.push(Entry {
            key,
            value,
            block,
            older,
        });
    }

    pub fn reserve(&mut self, entries: usize) {
        self.newest.reserve(entries);
        self.entries.reserve(entries);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn truncate(&mut self, length: usize) {
        for entry in self.entries.drain(length..).rev() {
            match entry.older {
                Some(older) => self.newest.insert(entry.key, older),
                None => self.newest.remove(&entry.key),
            };
        }
    }
}
