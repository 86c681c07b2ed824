//! Resolving names under lexical scope, in one pass over a program.
//!
//! Invariant: `innermost` leads to the innermost binding of each name, and each binding to the one that
//! it hides. A binding also knows how the innermost open function that has it refers to it. So every
//! step takes constant time, besides that for the captures which it adds.

use super::layout::{Layout, Local, LocalId, NamedLocal, Reference};
use hashbrown::HashMap;
use perigord::instrument::{Tag, wants};
use std::hash::Hash;
use std::iter::zip;

/// A name in scope.
#[derive(Debug)]
#[non_exhaustive]
pub struct Binding<N, D = ()> {
    /// The name.
    pub name: N,
    /// Its local in the function that declares it, unless it names something that takes no slot.
    pub local: Option<LocalId>,
    /// False between [`Scopes::declare_uninitialized`] and [`Scopes::initialize`].
    pub is_initialized: bool,
    /// What the language keeps for it.
    pub data: D,
    /// The depth of the function that declares it.
    depth: usize,
    /// Its name's index in `innermost`.
    name_index: usize,
    /// The index in `bindings` of the one that it hides.
    hidden: Option<usize>,
    /// The depth of the innermost open function that has declared or captured it.
    reach: usize,
    /// How that function refers to it.
    reference: Option<Reference>,
    /// Its index among the names of its function's layout, if its name is kept.
    kept_name: Option<u32>,
}

/// A function whose end has not been reached.
#[derive(Default)]
struct OpenFunction {
    layout: Layout,
    /// The index in `bindings` of each of its captures.
    captured_bindings: Vec<usize>,
    first_binding: usize,
    free_slot: u32,
    /// Where the block around its definition starts in `bindings`.
    outer_block: usize,
}

impl OpenFunction {
    /// Forgets its variables, and keeps the memory.
    fn clear(&mut self) {
        self.layout.locals.clear();
        self.layout.captures.clear();
        self.layout.slot_count = 0;
        self.layout.names.clear();
        self.layout.captured_names.clear();
        self.captured_bindings.clear();
        self.free_slot = 0;
    }
}

/// An open block. Pass it to [`Scopes::leave_block`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Block {
    first_binding: usize,
    free_slot: u32,
    outer_block: usize,
}

/// The names in scope at one point of a program, which a parser or a resolver walks in source order.
/// `N` is a name, and `D` what the language keeps for each binding.
///
/// It starts inside the outermost function. Slots are handed out as a stack, from 0, so parameters
/// that are declared first get the first slots.
///
/// ```
/// use perigord_runtime::variable::{Reference, Scopes};
///
/// // var count = 0; fun next() { count = count + 1; }
/// let mut scopes: Scopes<&str> = Scopes::new();
/// let count = scopes.declare("count");
/// scopes.enter_function();
/// assert_eq!(scopes.assign(&"count"), Some(Reference::Capture(0)));
/// assert_eq!(scopes.resolve(&"print"), None);
/// let next = scopes.leave_function();
/// assert_eq!(next.captures, [Reference::Local(count)]);
/// assert!(scopes.finish().local(count).needs_cell());
/// ```
pub struct Scopes<N, D = ()> {
    /// Outermost first, and never empty.
    functions: Vec<OpenFunction>,
    /// Functions that have ended, whose memory the next ones use.
    spare: Vec<OpenFunction>,
    /// Those of all open blocks, in order of declaration.
    bindings: Vec<Binding<N, D>>,
    name_indices: HashMap<N, usize>,
    /// For each name that has ever been bound, the index in `bindings` of its innermost binding.
    innermost: Vec<Option<usize>>,
    /// Where the innermost block starts in `bindings`.
    block: usize,
    /// Spells a name, if names are kept.
    spell: Option<fn(&N) -> String>,
    /// How far the source has been read.
    offset: u32,
}

impl<N: Clone + Eq + Hash, D> Default for Scopes<N, D> {
    fn default() -> Self {
        Scopes::new()
    }
}

impl<N: Clone + Eq + Hash, D: Default> Scopes<N, D> {
    /// Brings a new local into scope, in the next free slot. Call it after resolving the initialiser,
    /// if that cannot see the local.
    pub fn declare(&mut self, name: N) -> LocalId {
        let slot = self.reserve_slots(1);
        let local = self.add_local(slot);
        self.bind(name, Some(local), D::default());
        local
    }

    /// Like [`Scopes::declare`], for a local that its own initialiser can see, as a recursive function
    /// does. Call [`Scopes::initialize`] after the initialiser, and run the declaration with
    /// [`Variable::declare_with`](super::Variable::declare_with).
    pub fn declare_uninitialized(&mut self, name: N) -> LocalId {
        let local = self.declare(name);
        if let Some(binding) = self.bindings.last_mut() {
            binding.is_initialized = false;
        }
        local
    }
}

impl<N: Clone + Eq + Hash, D> Scopes<N, D> {
    /// The start of the outermost function.
    pub fn new() -> Self {
        Scopes {
            functions: vec![OpenFunction::default()],
            spare: Vec::new(),
            bindings: Vec::new(),
            name_indices: HashMap::new(),
            innermost: Vec::new(),
            block: 0,
            spell: None,
            offset: 0,
        }
    }

    /// Has each [`Layout`] keep the names of its variables, as `spell` gives them, if a debugger may
    /// ask. A variable whose spelling is empty stays hidden. Call [`Scopes::reach`] at each token.
    pub fn keep_names(mut self, spell: fn(&N) -> String) -> Self {
        self.spell = wants(Tag::Statement).then_some(spell);
        self
    }

    /// The source has been read up to `offset`. A name is in scope from where that was at its
    /// declaration to where it is at the end of its block.
    #[inline]
    pub fn reach(&mut self, offset: u32) {
        self.offset = offset;
    }

    /// The end of the outermost function.
    ///
    /// # Panics
    /// If another is open.
    pub fn finish(mut self) -> Layout {
        assert_eq!(self.depth(), 0, "an inner function is still open");
        std::mem::take(&mut self.current().layout)
    }

    /// Starts a function inside the current one, and its outermost block.
    pub fn enter_function(&mut self) {
        let mut function = self.spare.pop().unwrap_or_default();
        function.clear();
        function.first_binding = self.bindings.len();
        function.outer_block = std::mem::replace(&mut self.block, self.bindings.len());
        self.functions.push(function);
    }

    /// Ends the current function, and any of its blocks that are open.
    ///
    /// # Panics
    /// If it is the outermost.
    pub fn leave_function(&mut self) -> Layout {
        self.discard_function();
        std::mem::take(&mut self.spare.last_mut().expect("it has just ended").layout)
    }

    /// Like [`Scopes::leave_function`], for a language that has copied what it needs from
    /// [`Scopes::layout_at`]. The next function uses the layout's memory.
    pub fn discard_function(&mut self) {
        assert!(self.depth() > 0, "the outermost function ends in `finish`");
        self.unbind_from(self.functions[self.depth()].first_binding);
        let mut function = self.functions.pop().expect("one is open");
        self.block = function.outer_block;
        for (index, source) in zip(&function.captured_bindings, &function.layout.captures) {
            let binding = &mut self.bindings[*index];
            binding.reach -= 1;
            binding.reference = Some(*source);
            if let Some(spell) = self.spell {
                function.layout.captured_names.push(spell(&binding.name));
            }
        }
        self.spare.push(function);
    }

    /// Forgets everything, to start on another program in the same memory.
    pub fn clear(&mut self) {
        self.spare.extend(self.functions.drain(1..));
        self.current().clear();
        self.bindings.clear();
        self.name_indices.clear();
        self.innermost.clear();
        self.block = 0;
    }

    /// Starts a block.
    pub fn enter_block(&mut self) -> Block {
        Block {
            first_binding: self.bindings.len(),
            free_slot: self.free_slot(),
            outer_block: std::mem::replace(&mut self.block, self.bindings.len()),
        }
    }

    /// Ends a block of the current function, and those inside it. Gives the slots that are free again,
    /// which should be cleared so that they keep nothing alive.
    pub fn leave_block(&mut self, block: Block) -> std::ops::Range<u32> {
        self.unbind_from(block.first_binding);
        self.block = block.outer_block;
        block.free_slot..std::mem::replace(&mut self.current().free_slot, block.free_slot)
    }

    /// The innermost binding of `name` has its first value from here on.
    pub fn initialize(&mut self, name: &N) {
        if let Some(index) = self.find(name) {
            self.bindings[index].is_initialized = true;
        }
    }

    /// The variable that `name` reads here, or `None` if it names no local: it may be a global. Each
    /// function between its declaration and this point captures it.
    #[inline]
    pub fn resolve(&mut self, name: &N) -> Option<Reference> {
        self.refer_to(self.find(name)?)
    }

    /// Like [`Scopes::resolve`], for the target of an assignment.
    pub fn assign(&mut self, name: &N) -> Option<Reference> {
        let index = self.find(name)?;
        self.local_of(index)?.is_assigned = true;
        self.refer_to(index)
    }

    /// The innermost binding of `name`. This captures nothing.
    #[inline]
    pub fn lookup(&self, name: &N) -> Option<&Binding<N, D>> {
        Some(&self.bindings[self.find(name)?])
    }

    /// Whether the innermost block has declared `name` already.
    pub fn is_declared_in_block(&self, name: &N) -> bool {
        self.find(name).is_some_and(|index| index >= self.block)
    }

    /// Whether `name` is a local of the current function that has no value yet.
    pub fn is_uninitialized(&self, name: &N) -> bool {
        (self.lookup(name)).is_some_and(|it| !it.is_initialized && it.depth == self.depth())
    }

    /// The current function's bindings that are in scope or hidden, in order of declaration.
    pub fn bindings(&self) -> &[Binding<N, D>] {
        &self.bindings[self.functions[self.depth()].first_binding..]
    }

    /// How many functions enclose the current one.
    pub fn depth(&self) -> usize {
        self.functions.len() - 1
    }

    /// What is known so far of the open function at `depth`: for a language that limits the number of
    /// locals or captures.
    pub fn layout_at(&self, depth: usize) -> &Layout {
        &self.functions[depth].layout
    }

    /// The names of what the current function has captured so far, in the order of [`Layout::captures`].
    pub fn captured_names(&self) -> impl Iterator<Item = &N> {
        let captured = &self.functions[self.depth()].captured_bindings;
        captured.iter().map(|index| &self.bindings[*index].name)
    }

    /// The first slot that is not in use.
    pub fn free_slot(&self) -> u32 {
        self.functions[self.depth()].free_slot
    }

    /// Takes `count` slots until the end of the block, and gives the first. With [`Scopes::add_local`]
    /// and [`Scopes::bind`], this is [`Scopes::declare`] in steps.
    pub fn reserve_slots(&mut self, count: u32) -> u32 {
        let function = self.current();
        function.free_slot += count;
        function.free_slot - count
    }

    /// Gives back the last `count` slots that were reserved, before the end of the block.
    pub fn release_slots(&mut self, count: u32) {
        self.current().free_slot -= count;
    }

    /// Adds a local in `slot` that has no name yet. A temporary never gets one.
    pub fn add_local(&mut self, slot: u32) -> LocalId {
        let layout = &mut self.current().layout;
        layout.slot_count = layout.slot_count.max(slot + 1);
        layout.locals.push(Local {
            slot,
            is_captured: false,
            is_assigned: false,
            is_captured_early: false,
        });
        LocalId(layout.locals.len() as u32 - 1)
    }

    /// Brings `name` into scope until the end of the block: for a local of the current function, or
    /// for something that only `data` describes, such as a constant.
    pub fn bind(&mut self, name: N, local: Option<LocalId>, data: D) {
        let unused = self.innermost.len();
        let name_index = *self.name_indices.entry(name.clone()).or_insert(unused);
        if name_index == unused {
            self.innermost.push(None);
        }
        let hidden = self.innermost[name_index].replace(self.bindings.len());
        let kept_name = self
            .spell
            .and_then(|spell| self.keep_name(spell(&name), local?));
        self.bindings.push(Binding {
            name,
            local,
            is_initialized: true,
            data,
            depth: self.depth(),
            name_index,
            hidden,
            reach: self.depth(),
            reference: local.map(Reference::Local),
            kept_name,
        });
    }

    #[cold]
    fn keep_name(&mut self, name: String, local: LocalId) -> Option<u32> {
        let (scope, names) = (self.offset..u32::MAX, &mut self.current().layout.names);
        let index = (!name.is_empty()).then_some(names.len() as u32)?;
        names.push(NamedLocal { local, name, scope });
        Some(index)
    }

    fn current(&mut self) -> &mut OpenFunction {
        self.functions.last_mut().expect("one is always open")
    }

    fn local_of(&mut self, index: usize) -> Option<&mut Local> {
        let binding = &self.bindings[index];
        let locals = &mut self.functions[binding.depth].layout.locals;
        Some(&mut locals[binding.local?.0 as usize])
    }

    #[inline]
    fn find(&self, name: &N) -> Option<usize> {
        self.innermost[*self.name_indices.get(name)?]
    }

    #[inline]
    fn refer_to(&mut self, index: usize) -> Option<Reference> {
        if self.bindings[index].reach < self.depth() {
            self.capture(index)?;
        }
        self.bindings[index].reference
    }

    /// Has every open function inside a binding's own capture it.
    fn capture(&mut self, index: usize) -> Option<()> {
        let is_early = !self.bindings[index].is_initialized;
        let local = self.local_of(index)?;
        local.is_captured = true;
        local.is_captured_early |= is_early;
        let binding = &mut self.bindings[index];
        for function in &mut self.functions[binding.reach + 1..] {
            let capture = Reference::Capture(function.layout.captures.len() as u32);
            let source = binding.reference.replace(capture)?;
            function.layout.captures.push(source);
            function.captured_bindings.push(index);
            binding.reach += 1;
        }
        Some(())
    }

    fn unbind_from(&mut self, first: usize) {
        for binding in self.bindings.iter().skip(first).rev() {
            self.innermost[binding.name_index] = binding.hidden;
            if let Some(index) = binding.kept_name {
                let names = &mut self.functions[binding.depth].layout.names;
                names[index as usize].scope.end = self.offset;
            }
        }
        self.bindings.truncate(first);
    }
}
