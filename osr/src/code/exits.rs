//! What is kept of a graph once it has machine code: the states that its sites refer to.

use crate::lower::{Compiled, SiteKind};
use hashbrown::HashMap;
use perigord::lifted::{self, Reg};
use perigord_pe::graph::{
    Def, FrameState, FrameStateData, Graph, Inst, ObjectState, ObjectStateData, Snapshot,
    SnapshotData, Storage, Value, Values,
};
use std::cell::RefCell;

/// The state of one lifted method.
pub(crate) struct MethodState {
    pub(crate) data: FrameStateData,
    /// The frame of each guest activation that this method has entered and not left, oldest first.
    pub(crate) frames: Values,
}

#[derive(Default)]
pub(crate) struct Exits {
    snapshots: HashMap<Snapshot, SnapshotData>,
    methods: HashMap<FrameState, MethodState>,
    objects: HashMap<ObjectState, ObjectStateData>,
    /// Constants and virtual addresses. Any other value has a location.
    unlocated: HashMap<Value, Def>,
    call_results: HashMap<Inst, Values>,
    /// What [`Exits::frames`] has given. A site that throws is walked again and again.
    walked: RefCell<HashMap<Snapshot, Values>>,
}

impl Exits {
    pub(crate) fn extract(graph: &Graph, compiled: &Compiled) -> Exits {
        let mut exits = Exits::default();
        let mut frame_registers = HashMap::new();
        for site in compiled.sites() {
            if let SiteKind::Call(call) = site.kind {
                let results = graph.insts[call].results.clone();
                exits.call_results.insert(call, results);
            }
            let snapshot = &graph.snapshots[site.snapshot];
            exits.snapshots.insert(site.snapshot, snapshot.clone());
            for &object in &snapshot.objects {
                exits.keep_object(graph, object);
            }
            let mut next = Some(snapshot.frame_state);
            while let Some(state) = next.filter(|state| !exits.methods.contains_key(state)) {
                let method = graph.frame_states[state].method;
                let registers = frame_registers
                    .entry(std::ptr::from_ref(method))
                    .or_insert_with(|| entered_frames(method));
                exits.keep_method(graph, state, registers);
                next = graph.frame_states[state].caller;
            }
        }
        exits
    }

    fn keep_method(&mut self, graph: &Graph, state: FrameState, frame_registers: &[Reg]) {
        let data = graph.frame_states[state].clone();
        for &(_, value) in &data.registers {
            self.keep_value(graph, value);
        }
        let live = |frame: &Reg| data.registers.iter().find(|(other, _)| other == frame);
        let frames = frame_registers.iter().filter_map(live);
        let frames = frames.map(|&(_, value)| value).collect();
        self.methods.insert(state, MethodState { data, frames });
    }

    fn keep_object(&mut self, graph: &Graph, object: ObjectState) {
        if self.objects.contains_key(&object) {
            return;
        }
        let data = &graph.object_states[object];
        if let Storage::At(address) = data.storage {
            self.keep_value(graph, address);
        }
        for &(_, value) in &data.fields {
            self.keep_value(graph, value);
        }
        self.objects.insert(object, data.clone());
    }

    fn keep_value(&mut self, graph: &Graph, value: Value) {
        if let def @ (Def::Const(_) | Def::Virtual(..)) = graph.values[value].def {
            self.unlocated.insert(value, def);
        }
    }

    /// The methods in progress, innermost first.
    pub(crate) fn methods(&self, snapshot: Snapshot) -> impl Iterator<Item = &MethodState> {
        let innermost = &self.methods[&self.snapshots[&snapshot].frame_state];
        std::iter::successors(Some(innermost), |method| {
            Some(&self.methods[&method.data.caller?])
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

    pub(crate) fn objects(&self, snapshot: Snapshot) -> impl Iterator<Item = &ObjectStateData> {
        let objects = self.snapshots[&snapshot].objects.iter();
        objects.map(|object| &self.objects[object])
    }

    pub(crate) fn unlocated(&self, value: Value) -> Option<Def> {
        self.unlocated.get(&value).copied()
    }

    pub(crate) fn call_results(&self, call: Inst) -> &[Value] {
        &self.call_results[&call]
    }

    /// Roughly how many bytes it takes, with the locations that go with it.
    pub(crate) fn footprint(&self) -> usize {
        let fields: usize = self.objects.values().map(|data| data.fields.len()).sum();
        256 * self.snapshots.len() + 128 * self.methods.len() + 24 * fields
    }
}

fn entered_frames(method: &lifted::Method) -> Vec<Reg> {
    let frame_register = |inst: &lifted::Inst| match inst {
        lifted::Inst::EnterFrame { dst, .. } => Some(*dst),
        _ => None,
    };
    method.code.iter().filter_map(frame_register).collect()
}
