//! Name resolution: locals and their slots, upvalues, labels and jumps.
//!
//! Invariant: slots are handed out as a stack. A statement reserves the slots of the locals that
//! it declares before its expressions are parsed, so no temporary shares one with them.

use std::mem;
use std::rc::Rc;

use hashbrown::HashMap;

use super::error::{Parsed, SyntaxError};
use super::parser::Parser;
use super::token::Symbol;
use super::tree::*;

const MAX_LOCALS: usize = 200;
const MAX_UPVALUES: usize = 255;
/// A `goto` searches the labels of its block, so their number is bounded, as in stock Lua.
const MAX_LABELS: usize = 32767;

/// A function being parsed.
#[derive(Default)]
pub(super) struct FunctionScope {
    pub function: Function,
    /// The position of the latest statement.
    pub position: Position,
    pub free_slot: u32,
    /// How many loops enclose the current point.
    pub loop_depth: u32,
    /// The line of the first `break` outside any loop.
    pub stray_break: Option<Line>,
    bindings: Vec<Binding>,
    /// The name of each upvalue, and whether it is read-only.
    captures: Vec<(Symbol, bool)>,
    visible_labels: HashMap<Symbol, (LabelId, Line)>,
    label_names: Vec<Symbol>,
    /// The `goto`s that wait for each label, in source order.
    waiting_gotos: HashMap<Symbol, Vec<(GotoId, Line)>>,
}

/// A local name in scope.
struct Binding {
    name: Symbol,
    meaning: Meaning,
    /// How many `goto`s precede the start of its scope.
    gotos_before: u32,
}

#[derive(Clone)]
enum Meaning {
    Variable(Variable),
    Constant(Expr),
}

/// What to restore at the end of a block.
#[derive(Clone, Copy)]
pub(super) struct BlockStart {
    bindings: usize,
    labels: usize,
    gotos: u32,
    free_slot: u32,
}

impl FunctionScope {
    pub fn for_chunk(environment: Symbol, name: Text) -> Self {
        let mut scope = FunctionScope::default();
        scope.function.is_vararg = true;
        scope.captures.push((environment, false));
        scope.function.upvalues.push(Upvalue {
            name,
            source: Variable::Upvalue(0),
            reassigned: false,
        });
        scope
    }

    pub fn next_position(&mut self) -> Position {
        self.position += 1;
        self.position
    }

    /// Takes `count` slots until the end of the block, and gives the first.
    pub fn reserve_slots(&mut self, count: usize) -> u32 {
        let first = self.free_slot;
        self.free_slot += count as u32;
        first
    }

    /// Adds a local that no name refers to yet.
    pub fn add_local(&mut self, name: Text, slot: u32, attribute: Attribute) -> LocalId {
        self.function.slot_count = self.function.slot_count.max(slot + 1);
        self.function.locals.push(Local {
            name,
            slot,
            captured: false,
            reassigned: false,
            attribute,
            live: 0..0,
        });
        LocalId(self.function.locals.len() as u32 - 1)
    }

    pub fn bind_constant(&mut self, name: Symbol, value: Expr) {
        self.bind(name, Meaning::Constant(value));
    }

    fn bind(&mut self, name: Symbol, meaning: Meaning) {
        self.bindings.push(Binding {
            name,
            meaning,
            gotos_before: self.gotos_so_far(),
        });
    }

    fn gotos_so_far(&self) -> u32 {
        self.function.gotos.len() as u32
    }

    pub fn open_block(&self) -> BlockStart {
        BlockStart {
            bindings: self.bindings.len(),
            labels: self.label_names.len(),
            gotos: self.gotos_so_far(),
            free_slot: self.free_slot,
        }
    }

    /// Ends the scope of all that was declared since `start`, and gives those locals.
    pub fn close_block(&mut self, start: BlockStart) -> Vec<LocalId> {
        self.free_slot = start.free_slot;
        for name in self.label_names.drain(start.labels..) {
            self.visible_labels.remove(&name);
        }
        let mut locals = Vec::new();
        for binding in self.bindings.drain(start.bindings..) {
            if let Meaning::Variable(Variable::Local(id)) = binding.meaning {
                self.function.locals[id.0 as usize].live.end = self.position + 1;
                locals.push(id);
            }
        }
        locals
    }

    /// Whether leaving the function from here must close a variable.
    pub fn has_variable_to_close(&self) -> bool {
        self.bindings.iter().any(|binding| {
            matches!(binding.meaning, Meaning::Variable(Variable::Local(id))
                if self.function.local(id).attribute == Attribute::Close)
        })
    }

    fn find(&self, name: Symbol) -> Option<Meaning> {
        if let Some(binding) = self.bindings.iter().rfind(|binding| binding.name == name) {
            return Some(binding.meaning.clone());
        }
        let index = self.captures.iter().position(|capture| capture.0 == name)?;
        Some(Meaning::Variable(Variable::Upvalue(index as u32)))
    }

    pub fn is_read_only(&self, variable: Variable) -> bool {
        match variable {
            Variable::Local(id) => self.function.local(id).attribute != Attribute::Plain,
            Variable::Upvalue(index) => self.captures[index as usize].1,
        }
    }

    pub fn add_goto(&mut self, name: Symbol, line: Line) -> GotoId {
        let id = GotoId(self.gotos_so_far());
        let known = self.visible_labels.get(&name).map(|&(label, _)| label);
        match known {
            Some(label) => self.function.labels[label.0 as usize].reached_backward = true,
            None => self.waiting_gotos.entry(name).or_default().push((id, line)),
        }
        self.function.gotos.push(Goto {
            label: known.unwrap_or(LabelId(u32::MAX)),
            backward: known.is_some(),
        });
        id
    }

    /// Takes the `goto`s of the block that began at `start` which wait for `name`.
    fn take_waiting(&mut self, name: Symbol, start: BlockStart) -> Vec<(GotoId, Line)> {
        let Some(waiting) = self.waiting_gotos.get_mut(&name) else {
            return Vec::new();
        };
        waiting.split_off(waiting.partition_point(|(goto, _)| goto.0 < start.gotos))
    }
}

impl Parser<'_> {
    /// Checks that `count` more locals fit in the current function.
    pub fn check_room_for_locals(&self, count: usize) -> Parsed<()> {
        if self.scope.bindings.len() + count > MAX_LOCALS {
            return Err(self.limit_error(&self.scope, "local variables", MAX_LOCALS));
        }
        Ok(())
    }

    #[cold]
    fn limit_error(&self, scope: &FunctionScope, what: &str, limit: usize) -> SyntaxError {
        let place = match scope.function.first_line {
            0 => "main function".to_owned(),
            line => format!("function at line {line}"),
        };
        self.error(&format!("too many {what} (limit is {limit}) in {place}"))
    }

    /// Brings a local into scope from the next statement on.
    pub fn declare(&mut self, name: Symbol, slot: u32, attribute: Attribute) -> LocalId {
        let id = self
            .scope
            .add_local(self.lexer.symbols.text(name), slot, attribute);
        self.scope.function.locals[id.0 as usize].live.start = self.scope.position + 1;
        self.scope
            .bind(name, Meaning::Variable(Variable::Local(id)));
        id
    }

    /// Declares a local without attribute in the next free slot.
    pub fn declare_plain(&mut self, name: Symbol) -> Parsed<LocalId> {
        self.check_room_for_locals(1)?;
        let slot = self.scope.reserve_slots(1);
        Ok(self.declare(name, slot, Attribute::Plain))
    }

    /// The expression that `name` stands for here.
    pub fn resolve(&mut self, name: Symbol) -> Parsed<Expr> {
        let depth = self.outer_scopes.len();
        match self.resolve_at(depth, name)? {
            Some(Meaning::Variable(variable)) => return Ok(Expr::Variable(variable)),
            Some(Meaning::Constant(value)) => return Ok(value),
            None => {}
        }
        let (name, line) = (self.lexer.symbols.text(name), self.last_line);
        // The chunk's own upvalue ends this recursion.
        Ok(match self.resolve(self.environment)? {
            Expr::Variable(environment) => Expr::Global(Box::new(Global {
                environment,
                name,
                line,
            })),
            object => Expr::Index(Box::new(Index {
                object,
                key: Expr::String(name),
                line,
            })),
        })
    }

    fn scope_at(&mut self, depth: usize) -> &mut FunctionScope {
        self.outer_scopes.get_mut(depth).unwrap_or(&mut self.scope)
    }

    /// Resolves `name` for the function at `depth`, capturing it in each function on the way.
    fn resolve_at(&mut self, depth: usize, name: Symbol) -> Parsed<Option<Meaning>> {
        let found = self.scope_at(depth).find(name);
        if found.is_some() || depth == 0 {
            return Ok(found);
        }
        let source = match self.resolve_at(depth - 1, name)? {
            Some(Meaning::Variable(source)) => source,
            other => return Ok(other),
        };
        let parent = self.scope_at(depth - 1);
        let is_read_only = parent.is_read_only(source);
        if let Variable::Local(id) = source {
            parent.function.locals[id.0 as usize].captured = true;
        }
        let text = self.lexer.symbols.text(name);
        let scope = self.scope_at(depth);
        let index = scope.captures.len();
        if index == MAX_UPVALUES {
            let scope = self.outer_scopes.get(depth).unwrap_or(&self.scope);
            return Err(self.limit_error(scope, "upvalues", MAX_UPVALUES));
        }
        scope.captures.push((name, is_read_only));
        scope.function.upvalues.push(Upvalue {
            name: text,
            source,
            reassigned: false,
        });
        Ok(Some(Meaning::Variable(Variable::Upvalue(index as u32))))
    }

    /// Notes an assignment where the variable is declared; see [`share_reassignment`].
    pub fn mark_reassigned(&mut self, mut variable: Variable) {
        for depth in (0..=self.outer_scopes.len()).rev() {
            let function = &mut self.scope_at(depth).function;
            match variable {
                Variable::Local(id) => return function.locals[id.0 as usize].reassigned = true,
                Variable::Upvalue(index) => {
                    let upvalue = &mut function.upvalues[index as usize];
                    upvalue.reassigned = true;
                    variable = upvalue.source;
                }
            }
        }
    }

    /// Defines a label before statement number `statement` of the block that began at `start`.
    /// The block's locals do not reach a label that `ends_block`.
    pub fn define_label(
        &mut self,
        (name, line): (Symbol, Line),
        statement: usize,
        start: BlockStart,
        ends_block: bool,
    ) -> Parsed<LabelId> {
        if self.scope.label_names.len() == MAX_LABELS {
            return Err(self.limit_error(&self.scope, "labels/gotos", MAX_LABELS));
        }
        let id = LabelId(self.scope.function.labels.len() as u32);
        if let Some((_, earlier)) = self.scope.visible_labels.insert(name, (id, line)) {
            let name = self.lexer.symbols.display(name);
            return Err(
                self.semantic_error(&format!("label '{name}' already defined on line {earlier}"))
            );
        }
        self.scope.label_names.push(name);
        let waiting = self.scope.take_waiting(name, start);
        if let Some(&first) = waiting.first()
            && !ends_block
        {
            self.check_no_scope_entered(name, first)?;
        }
        for (goto, _) in &waiting {
            self.scope.function.gotos[goto.0 as usize].label = id;
        }
        self.scope.function.labels.push(Label {
            statement: statement as u32,
            first_free_slot: self.scope.free_slot,
            reached_forward: !waiting.is_empty(),
            reached_backward: false,
        });
        Ok(id)
    }

    fn check_no_scope_entered(&self, label: Symbol, (goto, line): (GotoId, Line)) -> Parsed<()> {
        let Some(entered) = self
            .scope
            .bindings
            .iter()
            .find(|binding| binding.gotos_before > goto.0)
        else {
            return Ok(());
        };
        let label = self.lexer.symbols.display(label);
        let local = self.lexer.symbols.display(entered.name);
        Err(self.semantic_error(&format!(
            "<goto {label}> at line {line} jumps into the scope of local '{local}'"
        )))
    }

    /// At the end of a function, refuses any jump that has nowhere to go.
    pub fn check_jumps_resolved(&self) -> Parsed<()> {
        if let Some(line) = self.scope.stray_break {
            return Err(self.semantic_error(&format!("break outside loop at line {line}")));
        }
        let waiting = self.scope.waiting_gotos.iter();
        let firsts = waiting.filter_map(|(&name, gotos)| Some((name, *gotos.first()?)));
        let Some((name, (_, line))) = firsts.min_by_key(|(_, (goto, _))| goto.0) else {
            return Ok(());
        };
        let name = self.lexer.symbols.display(name);
        Err(self.semantic_error(&format!(
            "no visible label '{name}' for <goto> at line {line}"
        )))
    }

    pub fn open_function(&mut self, first_line: Line) {
        self.outer_scopes.push(mem::take(&mut self.scope));
        self.scope.function.first_line = first_line;
    }

    /// Ends the current function, and gives its index in the enclosing one.
    pub fn close_function(&mut self, body: Block) -> Parsed<u32> {
        self.check_jumps_resolved()?;
        let outer = self.outer_scopes.pop().expect("a function is open");
        let mut function = mem::replace(&mut self.scope, outer).function;
        function.body = body;
        function.last_line = self.last_line;
        for parameter in &mut function.locals[..function.parameter_count as usize] {
            parameter.live = 0..Position::MAX;
        }
        self.scope.function.functions.push(Rc::new(function));
        Ok(self.scope.function.functions.len() as u32 - 1)
    }
}

/// Tells every upvalue under `function` whether its variable is ever assigned. That is known only
/// once the whole scope has been read.
pub(super) fn share_reassignment(function: &mut Function) {
    for inner in &mut function.functions {
        let inner = Rc::get_mut(inner).expect("the parser has shared no function");
        for upvalue in &mut inner.upvalues {
            upvalue.reassigned = match upvalue.source {
                Variable::Local(id) => function.locals[id.0 as usize].reassigned,
                Variable::Upvalue(index) => function.upvalues[index as usize].reassigned,
            };
        }
        share_reassignment(inner);
    }
}
