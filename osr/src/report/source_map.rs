//! From the origins of a graph back to nodes and guest source.
//!
//! Invariant: it is built on the engine's thread while the trees are alive, and afterwards holds no
//! reference into the heap.

use super::{Place, RustMethod};
use crate::Subject;
use crate::compilation::{function_of, unit_of};
use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;
use perigord::hook::{Unit, builtin_named_at, instruction_at, is_framework_file};
use perigord::lifted::Method;
use perigord::node::SourcePlace;
use perigord::{Generality, Location, Node, class_of};
use perigord_pe::evaluator::{Evaluated, Root};
use perigord_pe::graph::{Extent, NativeCall, Origin, OriginData};
use smallvec::SmallVec;
use std::ops::{Range, RangeInclusive};

/// One node of the trees that a compilation covers, or one instruction of such a node.
pub(crate) struct MappedNode {
    pub(crate) class: &'static str,
    /// The field of its parent that holds it.
    pub(crate) field: &'static str,
    pub(crate) depth: usize,
    /// As in `print_tree`.
    pub(crate) states: String,
    pub(crate) generality: Option<Generality>,
    /// An index into [`SourceMap::functions`].
    pub(crate) function: usize,
    pub(crate) location: Option<Location>,
    /// Whether the location is its own, and not that of a neighbour.
    is_placed: bool,
    /// For an instruction loop, the nodes that stand for its instructions.
    instructions: Range<usize>,
}

#[derive(Clone, Copy)]
struct MappedOrigin {
    /// The innermost of the language's methods that it is in, within its guest function, or else the
    /// innermost of the framework's.
    method: RustMethod,
    /// The framework's method that the language's one has called, if it is inside that.
    through: Option<&'static str>,
    /// The innermost node that it works for.
    node: usize,
    /// The instruction of bytecode that it works for, unless a node within that has its own place.
    instruction: Option<usize>,
    /// The builtin whose fast path it is in, as an index into [`SourceMap::builtins`].
    builtin: Option<usize>,
    native_call: Option<NativeCall>,
    /// Whether it is inside an `IndirectCall`, which need not be a node of the tree.
    is_cached_call: bool,
    /// The guest call that its function is inlined at.
    inlined_at: Option<Origin>,
}

pub(crate) struct SourceMap {
    /// The root's function, and then each that is inlined.
    pub(crate) functions: Vec<Subject>,
    /// Those that are inlined, and at how many calls.
    pub(crate) inlined: Vec<(Subject, usize)>,
    /// The tree of each function, parents first. For a loop, the first is the loop's.
    pub(crate) nodes: Vec<MappedNode>,
    /// The nodes at each address. A child that is held by value may share its parent's.
    addresses: HashMap<u64, SmallVec<[usize; 2]>>,
    builtins: Vec<String>,
    has_states: bool,
    origins: PrimaryMap<Origin, MappedOrigin>,
}

/// A call that is in progress at some origin.
pub(crate) enum MappedCall<'a> {
    /// A builtin's fast path.
    Builtin(&'a str),
    /// A function, which has come to this place.
    Function(&'a Subject, Option<&'a Location>),
}

/// Where a node of `function` says that it is.
pub(crate) fn own_location(node: &dyn Node, function: &Unit) -> Option<Location> {
    match node.source_place()? {
        SourcePlace::Site(site) => (function.class.locate)(function, site),
        SourcePlace::Span(span) => Some((function.class.locate)(function, 0)?.source.at(span)),
    }
}

impl SourceMap {
    /// `evaluated` must have been made of `root` since the last poll.
    #[allow(unsafe_code)]
    pub(crate) fn of_evaluation(root: Root, evaluated: &Evaluated) -> SourceMap {
        // SAFETY: these are the addresses of units, and nothing has been collected since.
        let as_unit = |&address: &usize| unsafe { &*(address as *const Unit) };
        let inlined: Vec<_> = evaluated.inlined.iter().map(as_unit).collect();
        let origins = &evaluated.graph.origins;
        SourceMap::new(unit_of(root).0, function_of(root), &inlined, origins, true)
    }

    /// It is never listed, so it does without the text of the nodes' states.
    pub(crate) fn of_first_tier(
        root: &Unit,
        function: &Unit,
        origins: &PrimaryMap<Origin, OriginData>,
    ) -> SourceMap {
        SourceMap::new(root, function, &[], origins, false)
    }

    /// For code of `root`, which is `function` or one of its loops.
    fn new(
        root: &Unit,
        function: &Unit,
        inlined: &[&Unit],
        origins: &PrimaryMap<Origin, OriginData>,
        has_states: bool,
    ) -> SourceMap {
        let mut map = SourceMap {
            has_states,
            functions: Vec::new(),
            inlined: Vec::new(),
            nodes: Vec::new(),
            addresses: HashMap::new(),
            builtins: Vec::new(),
            origins: PrimaryMap::with_capacity(origins.len()),
        };
        // For each unit: its lifted body, and the first node of its tree.
        let mut entries = HashMap::new();
        let callees = inlined.iter().map(|&callee| (callee, callee));
        for (unit, function) in std::iter::once((root, function)).chain(callees) {
            entries
                .entry(std::ptr::from_ref(unit) as u64)
                .or_insert_with(|| {
                    let first = map.nodes.len();
                    map.functions.push(Subject::of(function, false));
                    map.add_node((unit.class.tree)(unit), "", 0, function);
                    inherit_locations(&mut map.nodes[first..], (unit.class.locate)(unit, 0));
                    ((unit.class.body)().method(), first)
                });
        }
        for callee in inlined.iter().map(|callee| Subject::of(callee, false)) {
            match map.inlined.iter_mut().find(|(other, _)| *other == callee) {
                Some((_, calls)) => *calls += 1,
                None => map.inlined.push((callee, 1)),
            }
        }
        for data in origins.values() {
            let entry = data.receiver.and_then(|receiver| entries.get(&receiver));
            let mapped = match (entry, data.caller) {
                (Some(&(Some(body), first)), _) if std::ptr::eq(body, data.method) => {
                    MappedOrigin::of_function(data, first)
                }
                (_, Some(outer)) => map.within(map.origins[outer], data),
                (_, None) => MappedOrigin::of_function(data, 0),
            };
            map.origins.push(mapped);
        }
        map
    }

    /// Maps an origin that lies within `outer`, in the same guest function.
    fn within(&mut self, outer: MappedOrigin, data: &OriginData) -> MappedOrigin {
        let mut mapped = MappedOrigin {
            native_call: None,
            is_cached_call: outer.is_cached_call || data.method.name.starts_with("IndirectCall"),
            ..outer
        };
        let mut method = RustMethod::of(data.method);
        match data.extent {
            Extent::Whole => {}
            Extent::Line(line) => method.line = line,
            Extent::NativeCall(call) if is_tiering(data.method, call) => {}
            Extent::NativeCall(call) => mapped.native_call = Some(call),
            Extent::Round(key) => {
                let mut instructions = self.nodes[outer.node].instructions.clone();
                mapped.instruction = instruction_at(key).and_then(|index| instructions.nth(index));
            }
        }
        let is_call = matches!(data.extent, Extent::NativeCall(_));
        if is_framework_file(method.file) && !is_framework_file(outer.method.file) {
            mapped.through = outer.through.or(Some(method.name));
        } else if !is_call {
            (mapped.method, mapped.through) = (method, None);
        }
        let Some(receiver) = data.receiver else {
            return mapped;
        };
        if let Some(node) = self.node_at(
            receiver,
            mapped.native_call.map_or(method.name, |call| call.name),
        ) {
            mapped.node = node;
            let is_placed = self.nodes[node].is_placed && self.nodes[node].instructions.is_empty();
            mapped.instruction = mapped.instruction.filter(|_| !is_placed);
        } else if let Some(name) = builtin_named_at(receiver as usize) {
            mapped.builtin = Some(self.builtins.len());
            self.builtins.push(name);
        }
        mapped
    }

    fn add_node(&mut self, node: &dyn Node, field: &'static str, depth: usize, function: &Unit) {
        let (address, index) = (std::ptr::from_ref(node).addr() as u64, self.nodes.len());
        self.addresses.entry(address).or_default().push(index);
        let (location, has_states) = (own_location(node, function), self.has_states);
        let mapped = self.push_node(class_of(node).name, field, depth, location);
        mapped.generality = node.gone_generic();
        if has_states {
            node.visit_states(&mut |name, state| {
                (mapped.states).extend(state.map(|state| format!(" {name}={state}")));
            });
        }
        node.visit_instructions(&mut |site| {
            let location = (site != 0).then(|| (function.class.locate)(function, site));
            let number = self.nodes.len() - index - 1;
            let mapped = self.push_node("Instruction", "at", depth + 1, location.flatten());
            mapped.states = format!(" {number}");
        });
        self.nodes[index].instructions = index + 1..self.nodes.len();
        node.visit_children(&mut |field, child| self.add_node(child, field, depth + 1, function));
    }

    fn push_node(
        &mut self,
        class: &'static str,
        field: &'static str,
        depth: usize,
        location: Option<Location>,
    ) -> &mut MappedNode {
        self.nodes.push_mut(MappedNode {
            class,
            field,
            depth,
            states: String::new(),
            generality: None,
            function: self.functions.len() - 1,
            is_placed: location.is_some(),
            location,
            instructions: 0..0,
        })
    }

    /// The node at `address` that the method with this name is likeliest to belong to.
    fn node_at(&self, address: u64, method: &str) -> Option<usize> {
        let candidates = self.addresses.get(&address)?;
        let class = method.split([':', '<']).next();
        let named = candidates
            .iter()
            .find(|&&node| Some(self.nodes[node].class) == class);
        named.or(candidates.first()).copied()
    }

    /// The node that starts last in this range of addresses.
    pub(crate) fn last_node_in(&self, range: &RangeInclusive<usize>) -> Option<&MappedNode> {
        let all = self.addresses.iter();
        let inside = all.filter(|(address, _)| range.contains(&(**address as usize)));
        Some(&self.nodes[*inside.max()?.1.last()?])
    }

    /// The index of the node that `origin` works for.
    pub(crate) fn node_of(&self, origin: Origin) -> usize {
        self.origins[origin].node
    }

    /// The index of the node or the instruction that gives `origin` its place in its function.
    fn placed_node_of(&self, origin: Origin) -> usize {
        let mapped = &self.origins[origin];
        mapped.instruction.unwrap_or(mapped.node)
    }

    /// Whether `origin` is a guest call that goes through an inline cache.
    pub(crate) fn is_cached_call(&self, origin: Origin) -> bool {
        self.origins[origin].is_cached_call
    }

    /// For each node, an origin that works for it, if the evaluator has run one of its methods.
    pub(crate) fn reached_nodes(&self) -> Vec<Option<Origin>> {
        let mut reached = vec![None; self.nodes.len()];
        for (origin, mapped) in self.origins.iter() {
            reached[mapped.node].get_or_insert(origin);
        }
        reached
    }

    /// `origin`, and then each call that it is inlined at.
    fn outwards(&self, origin: Origin) -> impl Iterator<Item = Origin> {
        std::iter::successors(Some(origin), |&origin| self.origins[origin].inlined_at)
    }

    /// The calls that `origin` works for, innermost first.
    pub(crate) fn calls(&self, origin: Origin) -> impl Iterator<Item = MappedCall<'_>> {
        self.outwards(origin).flat_map(|origin| {
            let builtin = self.origins[origin].builtin;
            let builtin = builtin.map(|index| MappedCall::Builtin(&self.builtins[index]));
            let node = &self.nodes[self.placed_node_of(origin)];
            let function = &self.functions[node.function];
            (builtin.into_iter()).chain([MappedCall::Function(function, node.location.as_ref())])
        })
    }

    /// The node or instruction that `origin` works for, or for a builtin the call of it that has a source.
    pub(crate) fn node_in_source(&self, origin: Origin) -> usize {
        let mut nodes = self.outwards(origin).map(|it| self.placed_node_of(it));
        let placed = nodes.find(|&node| self.nodes[node].location.is_some());
        placed.unwrap_or(self.node_of(origin))
    }

    pub(crate) fn place(&self, origin: Origin) -> Place {
        let mapped = self.origins[origin];
        let (node, in_source) = (
            &self.nodes[mapped.node],
            &self.nodes[self.node_in_source(origin)],
        );
        let builtin = match self.calls(origin).next() {
            Some(MappedCall::Builtin(name)) => Some(name.into()),
            Some(MappedCall::Function(function, None)) => Some(function.name.clone()),
            _ => None,
        };
        Place {
            function: self.functions[in_source.function].name.clone(),
            location: in_source.location.clone(),
            builtin,
            node: node.class,
            generality: node.generality,
            method: Some(mapped.method),
            through: mapped.through,
            native_call: mapped.native_call,
        }
    }
}

impl MappedOrigin {
    /// The body of a guest function or of the root, whose tree starts with `node`.
    fn of_function(data: &OriginData, node: usize) -> MappedOrigin {
        MappedOrigin {
            method: RustMethod::of(data.method),
            through: None,
            node,
            instruction: None,
            builtin: None,
            native_call: None,
            is_cached_call: false,
            inlined_at: data.caller,
        }
    }
}

/// Whether a call polls, or hands a loop to another tier. That is no operation of the guest's.
fn is_tiering(caller: &Method, call: NativeCall) -> bool {
    let folders = ["/execution/", "/engine/"];
    is_framework_file(caller.file)
        && folders.iter().any(|folder| caller.file.contains(folder))
        && !call.name.ends_with("::step")
}

/// Gives a node without a place that of the first node below it, or else of the last one before it.
fn inherit_locations(tree: &mut [MappedNode], start: Option<Location>) {
    // Going backwards, the nodes whose parent is yet to come.
    let mut children: Vec<usize> = Vec::new();
    for index in (1..tree.len()).rev() {
        let depth = tree[index].depth;
        while let Some(child) = children.pop_if(|child| tree[*child].depth > depth) {
            if tree[index].location.is_none() {
                tree[index].location = tree[child].location.clone();
            }
        }
        children.push(index);
    }
    let mut last = start;
    for node in tree {
        match node.location {
            Some(_) => last.clone_from(&node.location),
            None => node.location.clone_from(&last),
        }
    }
}
