//! Name resolution: locals and their slots, upvalues, labels and jumps.
//!
//! Invariant: slots are handed out as a stack. A statement reserves the slots of the locals that
//! it declares before its expressions are parsed, so no temporary shares one with them.

use std::mem;
use std::rc::Rc;

use hashbrown::HashMap;
use perigord_runtime::variable::{self, Scopes};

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
    /// How many loops enclose the current point.
    pub loop_depth: u32,
    /// The line of the first `break` outside any loop.
    pub stray_break: Option<Line>,
    visible_labels: HashMap<Symbol, (LabelId, Line)>,
    label_names: Vec<Symbol>,
    /// The `goto`s that wait for each label, in source order.
    waiting_gotos: HashMap<Symbol, Vec<(GotoId, Line)>>,
}

/// The local names in scope. The chunk is a function inside one that declares `_ENV`.
pub(super) type Names = Scopes<Symbol, Meaning>;

/// What Lua keeps for a local name.
pub(super) struct Meaning {
    attribute: Attribute,
    /// The value of a compile-time constant, which has no local.
    constant: Option<Box<Expr>>,
    /// How many `goto`s precede the start of its scope.
    gotos_before: u32,
}

/// What to restore at the end of a block.
#[derive(Clone, Copy)]
pub(super) struct BlockStart {
    names: variable::Block,
    bindings: usize,
    labels: usize,
    gotos: u32,
}

/// The names at the start of a chunk.
pub(super) fn names_of_chunk(environment: Symbol) -> Names {
    let mut names = Names::new();
    let meaning = Meaning {
        attribute: Attribute::Plain,
        constant: None,
        gotos_before: 0,
    };
    let local = names.add_local(0);
    names.bind(environment, Some(local), meaning);
    names.enter_function();
    names.resolve(&environment);
    names
}

impl FunctionScope {
    pub fn for_chunk(environment: Text) -> Self {
        let mut scope = FunctionScope::default();
        scope.function.is_vararg = true;
        scope.function.upvalue_names.push(environment);
        scope
    }

    pub fn next_position(&mut self) -> Position {
        self.position += 1;
        self.position
    }

    fn gotos_so_far(&self) -> u32 {
        self.function.gotos.len() as u32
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
        if self.names.bindings().len() + count > MAX_LOCALS {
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

    pub fn open_block(&mut self) -> BlockStart {
        BlockStart {
            names: self.names.enter_block(),
            bindings: self.names.bindings().len(),
            labels: self.scope.label_names.len(),
            gotos: self.scope.gotos_so_far(),
        }
    }

    /// Ends the scope of all that was declared since `start`. Returns whether any must be closed.
    pub fn close_block(&mut self, start: BlockStart) -> bool {
        let scope = &mut self.scope;
        for name in scope.label_names.drain(start.labels..) {
            scope.visible_labels.remove(&name);
        }
        let mut must_close = false;
        for binding in &self.names.bindings()[start.bindings..] {
            must_close |= binding.data.attribute == Attribute::Close;
            if let Some(id) = binding.local {
                scope.function.locals[id.0 as usize].live.end = scope.position + 1;
            }
        }
        self.names.leave_block(start.names);
        must_close
    }

    /// Whether leaving the function from here must close a variable.
    pub fn has_variable_to_close(&self) -> bool {
        (self.names.bindings().iter()).any(|it| it.data.attribute == Attribute::Close)
    }

    /// Adds a local that no name refers to yet.
    pub fn add_local(&mut self, name: Text, slot: u32, attribute: Attribute) -> LocalId {
        self.scope.function.locals.push(Local {
            name,
            attribute,
            live: 0..0,
        });
        self.names.add_local(slot)
    }

    /// Brings a local into scope from the next statement on.
    pub fn declare(&mut self, name: Symbol, slot: u32, attribute: Attribute) -> LocalId {
        let id = self.add_local(self.lexer.symbols.text(name), slot, attribute);
        self.scope.function.locals[id.0 as usize].live.start = self.scope.position + 1;
        let meaning = Meaning {
            attribute,
            constant: None,
            gotos_before: self.scope.gotos_so_far(),
        };
        self.names.bind(name, Some(id), meaning);
        id
    }

    pub fn declare_constant(&mut self, name: Symbol, value: Expr) {
        let meaning = Meaning {
            attribute: Attribute::Const,
            constant: Some(Box::new(value)),
            gotos_before: self.scope.gotos_so_far(),
        };
        self.names.bind(name, None, meaning);
    }

    /// Declares a local without attribute in the next free slot.
    pub fn declare_plain(&mut self, name: Symbol) -> Parsed<LocalId> {
        self.check_room_for_locals(1)?;
        let slot = self.names.reserve_slots(1);
        Ok(self.declare(name, slot, Attribute::Plain))
    }

    /// The expression that `name` stands for here.
    pub fn resolve(&mut self, name: Symbol) -> Parsed<Expr> {
        if let Some(variable) = self.names.resolve(&name) {
            if variable == Reference::Capture(self.scope.function.upvalue_names.len() as u32) {
                self.name_new_upvalues(name)?;
            }
            return Ok(Expr::Variable(variable));
        }
        let binding = self.names.lookup(&name);
        if let Some(value) = binding.and_then(|it| it.data.constant.as_deref()) {
            return Ok(value.clone());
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

    /// Names the upvalue in each open function that has just captured `name`.
    fn name_new_upvalues(&mut self, name: Symbol) -> Parsed<()> {
        let text = self.lexer.symbols.text(name);
        let mut outermost_full = None;
        for depth in (0..=self.outer_scopes.len()).rev() {
            let scope = self.outer_scopes.get_mut(depth).unwrap_or(&mut self.scope);
            let count = self.names.layout_at(depth + 1).captures.len();
            if count == scope.function.upvalue_names.len() {
                break;
            }
            scope.function.upvalue_names.push(text.clone());
            if count > MAX_UPVALUES {
                outermost_full = Some(depth);
            }
        }
        outermost_full.map_or(Ok(()), |depth| {
            let scope = self.outer_scopes.get(depth).unwrap_or(&self.scope);
            Err(self.limit_error(scope, "upvalues", MAX_UPVALUES))
        })
    }

    /// Notes an assignment to the variable `name`, and returns whether it may be assigned.
    pub fn assign_variable(&mut self, name: Symbol) -> bool {
        self.names.assign(&name);
        (self.names.lookup(&name)).is_some_and(|it| it.data.attribute == Attribute::Plain)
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
            first_free_slot: self.names.free_slot(),
            reached_forward: !waiting.is_empty(),
            reached_backward: false,
        });
        Ok(id)
    }

    fn check_no_scope_entered(&self, label: Symbol, (goto, line): (GotoId, Line)) -> Parsed<()> {
        let Some(entered) = self
            .names
            .bindings()
            .iter()
            .find(|binding| binding.data.gotos_before > goto.0)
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
        self.names.enter_function();
    }

    /// Ends the current function, and gives its index in the enclosing one.
    pub fn close_function(&mut self, body: Block) -> Parsed<u32> {
        self.check_jumps_resolved()?;
        let outer = self.outer_scopes.pop().expect("a function is open");
        let mut function = mem::replace(&mut self.scope, outer).function;
        function.layout = self.names.leave_function();
        function.body = body;
        function.last_line = self.last_line;
        for parameter in &mut function.locals[..function.parameter_count as usize] {
            parameter.live = 0..Position::MAX;
        }
        self.scope.function.functions.push(Rc::new(function));
        Ok(self.scope.function.functions.len() as u32 - 1)
    }
}
