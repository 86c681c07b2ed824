//! What is kept of a graph once it has machine code: the states that its sites refer to.
//!
//! They outweigh the code many times, so they are packed: every list is a span of one shared table.

use hashbrown::HashMap;
use perigord::lifted::{self, Field, Method, Position, Reg};
use perigord_backend::{Compiled, SiteKind};
use perigord_pe::graph::{
    Def, FrameState, Graph, Inst, Object, ObjectState, Snapshot, Storage, Value, Values,
};
use std::cell::RefCell;

/// The state of one lifted method.
#[derive(Clone, Copy)]
pub(crate) struct MethodState<'a> {
    pub(crate) method: &'static Method,
    /// The instruction to run next or, in a caller, the call in progress.
    pub(crate) position: Position,
    pub(crate) registers: &'a [(Reg, Value)],
    /// The frame of each guest activation that this method has entered and not left, oldest first.
    pub(crate) frames: &'a [Value],
}

/// An object whose memory is missing or out of date.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    pub(crate) object: Object,
    pub(crate) storage: Storage,
    fields: &'a [u32],
    stores: &'a [(Field, Value)],
}

impl<'a> Contents<'a> {
    /// What to write there, by ascending offset.
    pub(crate) fn fields(self) -> impl Iterator<Item = (Field, Value)> + 'a {
        self.fields.iter().map(|&index| self.stores[index as usize])
    }

    /// What to write at `offset`, if anything.
    pub(crate) fn value_at(self, offset: i32) -> Option<Value> {
        let store = |&index: &u32| self.stores[index as usize];
        let found = self
            .fields
            .binary_search_by_key(&offset, |it| store(it).0.offset);
        Some(store(&self.fields[found.ok()?]).1)
    }
}

#[derive(Clone, Copy)]
struct Span(u32, u32);

impl Span {
    fn append<T>(table: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Span {
        let start = table.len() as u32;
        table.extend(items);
        Span(start, table.len() as u32)
    }

    fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.0 as usize..self.1 as usize]
    }
}

struct PackedSnapshot {
    innermost: u32,
    objects: Span,
}

struct PackedMethod {
    method: &'static Method,
    position: Position,
    caller: Option<u32>,
    registers: Span,
    frames: Span,
}

#[derive(Default)]
pub(crate) struct Exits {
    /// These three are sorted by their keys.
    snapshots: Vec<(Snapshot, PackedSnapshot)>,
    call_results: Vec<(Inst, Span)>,
    /// Constants and virtual addresses. Any other value has a location.
    unlocated: HashMap<Value, Def>,
    methods: Vec<PackedMethod>,
    objects: Vec<(Object, Storage, Span)>,
    registers: Vec<(Reg, Value)>,
    values: Vec<Value>,
    /// Lists of places in `objects`, and in `stores`.
    indices: Vec<u32>,
    /// Each is distinct: successive states of an object differ in few fields.
    stores: Vec<(Field, Value)>,
    /// What [`Exits::frames`] has given. A site that throws is walked again and again.
    walked: RefCell<HashMap<Snapshot, Values>>,
}

fn find<K: Copy + Ord, V>(table: &[(K, V)], key: K) -> Option<&V> {
    let index = table.binary_search_by_key(&key, |entry| entry.0).ok()?;
    Some(&table[index].1)
}

impl Exits {
    pub(crate) fn extract(graph: &Graph, compiled: &Compiled) -> Exits {
        let mut packer = Packer {
            graph,
            exits: Exits::default(),
            methods: HashMap::new(),
            objects: HashMap::new(),
            stores: HashMap::new(),
            frame_registers: HashMap::new(),
        };
        let mut snapshots: Vec<_> = compiled.sites.iter().map(|it| it.snapshot).collect();
        snapshots.sort_unstable();
        snapshots.dedup();
        for snapshot in snapshots {
            packer.keep_snapshot(snapshot);
        }
        let mut exits = packer.exits;
        for site in compiled.sites.iter() {
            if let SiteKind::Call(call) = site.kind {
                let results = graph.insts[call].results.iter().copied();
                let results = Span::append(&mut exits.values, results);
                exits.call_results.push((call, results));
            }
        }
        exits.call_results.sort_unstable_by_key(|entry| entry.0);
        exits.snapshots.shrink_to_fit();
        exits.call_results.shrink_to_fit();
        exits.methods.shrink_to_fit();
        exits.objects.shrink_to_fit();
        exits.registers.shrink_to_fit();
        exits.values.shrink_to_fit();
        exits.indices.shrink_to_fit();
        exits.stores.shrink_to_fit();
        exits
    }

    fn snapshot(&self, snapshot: Snapshot) -> &PackedSnapshot {
        find(&self.snapshots, snapshot).expect("each site's snapshot is kept")
    }

    /// The methods in progress, innermost first.
    pub(crate) fn methods(&self, snapshot: Snapshot) -> impl Iterator<Item = MethodState<'_>> {
        let at = |index: u32| &self.methods[index as usize];
        let innermost = at(self.snapshot(snapshot).innermost);
        let chain = std::iter::successors(Some(innermost), move |packed| packed.caller.map(at));
        chain.map(|packed| MethodState {
            method: packed.method,
            position: packed.position,
            registers: packed.registers.of(&self.registers),
            frames: packed.frames.of(&self.values),
        })
    }

    /// The frame of each guest activation that those methods have entered, newest first.
    pub(crate) fn frames(&self, snapshot: Snapshot) -> Values {
        let all = || {
            self.methods(snapshot)
                .flat_map(|method| method.frames.iter().rev())
        };
        let mut walked = self.walked.borrow_mut();
        walked
            .entry(snapshot)
            .or_insert_with(|| all().copied().collect())
            .clone()
    }

    pub(crate) fn objects(&self, snapshot: Snapshot) -> impl Iterator<Item = Contents<'_>> {
        let listed = self.snapshot(snapshot).objects.of(&self.indices);
        listed.iter().map(|&index| {
            let (object, storage, fields) = self.objects[index as usize];
            Contents {
                object,
                storage,
                fields: fields.of(&self.indices),
                stores: &self.stores,
            }
        })
    }

    pub(crate) fn unlocated(&self, value: Value) -> Option<Def> {
        self.unlocated.get(&value).copied()
    }

    pub(crate) fn call_results(&self, call: Inst) -> &[Value] {
        let results = find(&self.call_results, call).expect("each call is a site");
        results.of(&self.values)
    }

    /// How many bytes its tables take.
    pub(crate) fn footprint(&self) -> usize {
        size_of_val(&self.snapshots[..])
            + size_of_val(&self.call_results[..])
            + self.unlocated.allocation_size()
            + size_of_val(&self.methods[..])
            + size_of_val(&self.objects[..])
            + size_of_val(&self.registers[..])
            + size_of_val(&self.values[..])
            + size_of_val(&self.indices[..])
            + size_of_val(&self.stores[..])
    }
}

/// Fills [`Exits`], and remembers where it has put each state.
struct Packer<'a> {
    graph: &'a Graph,
    exits: Exits,
    methods: HashMap<FrameState, u32>,
    objects: HashMap<ObjectState, u32>,
    stores: HashMap<(Field, Value), u32>,
    frame_registers: HashMap<*const Method, Vec<Reg>>,
}

impl Packer<'_> {
    fn keep_snapshot(&mut self, snapshot: Snapshot) {
        let data = &self.graph.snapshots[snapshot];
        let objects: Vec<_> = data.objects.iter().map(|&it| self.object(it)).collect();
        let packed = PackedSnapshot {
            innermost: self.method(data.frame_state),
            objects: Span::append(&mut self.exits.indices, objects),
        };
        self.exits.snapshots.push((snapshot, packed));
    }

    fn method(&mut self, state: FrameState) -> u32 {
        if let Some(&index) = self.methods.get(&state) {
            return index;
        }
        let data = &self.graph.frame_states[state];
        let caller = data.caller.map(|caller| self.method(caller));
        for &(_, value) in &data.registers {
            self.keep_value(value);
        }
        let frame_registers = (self.frame_registers.entry(data.method))
            .or_insert_with(|| entered_frames(data.method));
        let live = |frame: &Reg| data.registers.iter().find(|(other, _)| other == frame);
        let frames = frame_registers.iter().filter_map(live);
        let exits = &mut self.exits;
        let index = exits.methods.len() as u32;
        exits.methods.push(PackedMethod {
            method: data.method,
            position: data.position,
            caller,
            registers: Span::append(&mut exits.registers, data.registers.iter().copied()),
            frames: Span::append(&mut exits.values, frames.map(|&(_, value)| value)),
        });
        self.methods.insert(state, index);
        index
    }

    fn object(&mut self, state: ObjectState) -> u32 {
        if let Some(&index) = self.objects.get(&state) {
            return index;
        }
        let data = &self.graph.object_states[state];
        if let Storage::At(address) = data.storage {
            self.keep_value(address);
        }
        let fields: Vec<_> = data.fields.iter().map(|&it| self.store(it)).collect();
        let fields = Span::append(&mut self.exits.indices, fields);
        let index = self.exits.objects.len() as u32;
        self.exits.objects.push((data.object, data.storage, fields));
        self.objects.insert(state, index);
        index
    }

    fn store(&mut self, store: (Field, Value)) -> u32 {
        let next = self.exits.stores.len() as u32;
        let index = *self.stores.entry(store).or_insert(next);
        if index == next {
            self.exits.stores.push(store);
            self.keep_value(store.1);
        }
        index
    }

    fn keep_value(&mut self, value: Value) {
        if let def @ (Def::Const(_) | Def::Virtual(..)) = self.graph.values[value].def {
            self.exits.unlocated.insert(value, def);
        }
    }
}

fn entered_frames(method: &Method) -> Vec<Reg> {
    let frame_register = |inst: &lifted::Inst| match inst {
        lifted::Inst::EnterFrame { dst, .. } => Some(*dst),
        _ => None,
    };
    method.code.iter().filter_map(frame_register).collect()
}
