//! From the origins of a graph back to nodes and guest source.
//!
//! Invariant: it is built on the engine's thread straight after partial evaluation, and afterwards
//! holds no reference into the heap.

use super::{Place, RustMethod};
use crate::{Subject, host};
use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;
use perigord::hook::{Unit, is_framework_file};
use perigord::lifted::Method;
use perigord::node::SourcePlace;
use perigord::{Location, Node, class_of};
use perigord_pe::evaluator::{Evaluated, Root};
use perigord_pe::graph::{Origin, OriginData};
use smallvec::SmallVec;

/// One node of the trees that a compilation covers.
pub(crate) struct MappedNode {
    pub(crate) class: &'static str,
    /// The field of its parent that holds it.
    pub(crate) field: &'static str,
    pub(crate) depth: usize,
    /// As in `print_tree`.
    pub(crate) states: String,
    pub(crate) is_generic: bool,
    /// An index into [`SourceMap::functions`].
    pub(crate) function: usize,
    pub(crate) location: Option<Location>,
}

#[derive(Clone, Copy)]
struct MappedOrigin {
    method: &'static Method,
    /// The innermost of the language's methods that it is in, within its guest function.
    language_method: Option<&'static Method>,
    /// The innermost node that it works for.
    node: usize,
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
    origins: PrimaryMap<Origin, MappedOrigin>,
}

/// The nodes at each address. A child that is held by value may share its parent's.
type Addresses = HashMap<u64, SmallVec<[usize; 2]>>;

impl SourceMap {
    /// `evaluated` must have been made of `root` since the last poll.
    #[allow(unsafe_code)]
    pub(crate) fn new(root: Root, evaluated: &Evaluated) -> SourceMap {
        let (root, function) = match root {
            Root::Function { unit, .. } => (unit, unit),
            Root::Loop { unit, frame, .. } => (unit, host::function_of(frame)),
        };
        // SAFETY: these are the addresses of units, and nothing has been collected since.
        let as_unit = |&address: &usize| unsafe { &*(address as *const Unit) };
        let inlined: Vec<_> = evaluated.inlined.iter().map(as_unit).collect();
        let origins = &evaluated.graph.origins;
        let mut map = SourceMap {
            functions: Vec::new(),
            inlined: Vec::new(),
            nodes: Vec::new(),
            origins: PrimaryMap::with_capacity(origins.len()),
        };
        let mut addresses = Addresses::new();
        // For each unit: its lifted body, and the first node of its tree.
        let mut entries = HashMap::new();
        let callees = inlined.iter().map(|&callee| (callee, callee));
        for (unit, function) in std::iter::once((root, function)).chain(callees) {
            entries
                .entry(std::ptr::from_ref(unit) as u64)
                .or_insert_with(|| {
                    let first = map.nodes.len();
                    map.functions.push(Subject::of(function, false));
                    map.add_node((unit.class.tree)(unit), "", 0, function, &mut addresses);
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
            let outer = data.caller.map(|caller| map.origins[caller]);
            let entry = data.receiver.and_then(|receiver| entries.get(&receiver));
            let (node, inlined_at) = match (entry, outer) {
                (Some(&(Some(body), first)), _) if std::ptr::eq(body, data.method) => {
                    (first, data.caller)
                }
                (_, Some(outer)) => (
                    map.receiver(data, &addresses).unwrap_or(outer.node),
                    outer.inlined_at,
                ),
                (_, None) => (0, None),
            };
            let method = data.method;
            let same_function = outer.filter(|outer| outer.inlined_at == inlined_at);
            let language_method = match is_framework_file(method.file) {
                true => same_function.and_then(|outer| outer.language_method),
                false => Some(method),
            };
            map.origins.push(MappedOrigin {
                method,
                language_method,
                node,
                inlined_at,
            });
        }
        map
    }

    fn add_node(
        &mut self,
        node: &dyn Node,
        field: &'static str,
        depth: usize,
        function: &Unit,
        addresses: &mut Addresses,
    ) {
        let address = std::ptr::from_ref(node).addr() as u64;
        addresses.entry(address).or_default().push(self.nodes.len());
        let mut states = String::new();
        node.visit_states(&mut |name, state| {
            states.extend(state.map(|state| format!(" {name}={state}")));
        });
        let location = node.source_place().and_then(|place| match place {
            SourcePlace::Site(site) => (function.class.locate)(function, site),
            SourcePlace::Span(span) => Some((function.class.locate)(function, 0)?.source.at(span)),
        });
        self.nodes.push(MappedNode {
            class: class_of(node).name,
            field,
            depth,
            states,
            is_generic: node.has_gone_generic(),
            function: self.functions.len() - 1,
            location,
        });
        node.visit_children(&mut |field, child| {
            self.add_node(child, field, depth + 1, function, addresses);
        });
    }

    fn receiver(&self, data: &OriginData, addresses: &Addresses) -> Option<usize> {
        let candidates = addresses.get(&data.receiver?)?;
        let class = data.method.name.split([':', '<']).next();
        let named = candidates
            .iter()
            .find(|&&node| Some(self.nodes[node].class) == class);
        named.or(candidates.first()).copied()
    }

    /// The index of the node that `origin` works for.
    pub(crate) fn node_of(&self, origin: Origin) -> usize {
        self.origins[origin].node
    }

    /// Whether the evaluator has run a method of each node.
    pub(crate) fn reached_nodes(&self) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        self.origins
            .values()
            .for_each(|origin| reached[origin.node] = true);
        reached
    }

    pub(crate) fn place_of_node(&self, index: usize) -> Place {
        let node = &self.nodes[index];
        Place {
            function: self.functions[node.function].name.clone(),
            location: node.location.clone(),
            node: node.class,
            method: None,
            through: None,
        }
    }

    /// The node that `origin` works for, and then each call that it is inlined at.
    pub(crate) fn calls(&self, origin: Origin) -> impl Iterator<Item = &MappedNode> {
        std::iter::successors(Some(origin), |&origin| self.origins[origin].inlined_at)
            .map(|origin| &self.nodes[self.node_of(origin)])
    }

    /// Like [`SourceMap::node_of`], but for a builtin the call of it that has a source.
    pub(crate) fn node_in_source(&self, origin: Origin) -> usize {
        let calls = std::iter::successors(Some(origin), |&it| self.origins[it].inlined_at);
        let mut nodes = calls.map(|origin| self.node_of(origin));
        let placed = nodes.find(|&node| self.nodes[node].location.is_some());
        placed.unwrap_or(self.node_of(origin))
    }

    pub(crate) fn place(&self, origin: Origin) -> Place {
        let mapped = self.origins[origin];
        let method = mapped.language_method.unwrap_or(mapped.method);
        Place {
            node: self.nodes[mapped.node].class,
            method: Some(RustMethod::of(method)),
            through: (!std::ptr::eq(method, mapped.method)).then_some(mapped.method.name),
            ..self.place_of_node(self.node_in_source(origin))
        }
    }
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
