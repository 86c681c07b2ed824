//! Name resolution: locals and their slots, and upvalues.
//!
//! Invariant: slots are handed out as a stack. A statement reserves the slots of the locals that
//! it declares before its expressions are parsed, so no temporary shares one with them.

use std::mem;
use std::ops::Range;

use perigord_runtime::variable::{self, Scopes};

use super::error::{Parsed, SyntaxError};
use super::jumps::Jumps;
use super::parser::Parser;
use super::records::{Kind, bit_if, function_summary, local_summary};
use super::symbols::Symbol;
use super::tree::{BlockId, ExprId, FunctionId, Line, LocalId, Position, Reference};
use super::writer::OpenList;

const MAX_LOCALS: usize = 200;
const MAX_UPVALUES: usize = 255;

/// A function being parsed.
#[derive(Default)]
pub(super) struct FunctionScope {
    first_line: Line,
    /// See [`Function::offset`](super::Function::offset).
    offset: u32,
    pub parameter_count: u32,
    pub is_vararg: bool,
    upvalue_count: u32,
    /// Where its locals start in [`Parser::locals`].
    first_local: usize,
    /// How many `<close>` variables are in scope.
    pub open_variables: u32,
    /// How many loops enclose the current point.
    pub loop_depth: u32,
    /// The line of the first `break` outside any loop.
    pub stray_break: Option<Line>,
    pub jumps: Option<Box<Jumps>>,
    /// How many tokens precede it.
    tokens_before: u32,
    /// How many of its tokens lead to no nodes of its own: those of inner functions, and most of data.
    pub uncounted_tokens: u32,
}

/// What follows a local's name in angle brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attribute {
    Plain,
    Const,
    Close,
}

/// A local of a function being parsed.
pub(super) struct OpenLocal {
    name: Symbol,
    is_closed: bool,
    live: Range<Position>,
}

/// The local names in scope. The chunk is a function inside one that declares `_ENV`.
pub(super) type Names = Scopes<Symbol, Meaning>;

/// What Lua keeps for a local name.
pub(super) struct Meaning {
    attribute: Attribute,
    /// The value of a compile-time constant, which has no local.
    constant: Option<ExprId>,
    /// Where its scope starts.
    pub start: Position,
}

/// What to restore at the end of a block.
#[derive(Clone, Copy)]
pub(super) struct BlockStart {
    names: variable::Block,
    bindings: usize,
    labels: usize,
    pub statements: OpenList,
    pub position: Position,
}

impl Parser<'_> {
    /// Checks that `count` more locals fit in the current function.
    #[inline]
    pub fn check_room_for_locals(&self, count: usize) -> Parsed<()> {
        if self.names.bindings().len() + count > MAX_LOCALS {
            return Err(self.limit_error(&self.scope, "local variables", MAX_LOCALS));
        }
        Ok(())
    }

    #[cold]
    pub fn limit_error(&self, scope: &FunctionScope, what: &str, limit: usize) -> SyntaxError {
        let place = match scope.first_line {
            0 => "main function".to_owned(),
            line => format!("function at line {line}"),
        };
        self.error(&format!("too many {what} (limit is {limit}) in {place}"))
    }

    #[inline(always)]
    pub fn open_block(&mut self) -> BlockStart {
        BlockStart {
            names: self.names.enter_block(),
            bindings: self.names.bindings().len(),
            labels: self.scope.jumps.as_ref().map_or(0, |it| it.label_count()),
            statements: self.writer.open_list(),
            position: self.writer.position(),
        }
    }

    /// Ends the scope of the locals that were declared since `start`, just before the position `end`.
    /// Returns whether any must be closed.
    #[inline]
    pub fn end_scope(&mut self, start: BlockStart, end: Position) -> bool {
        let open_variables = self.scope.open_variables;
        for binding in &self.names.bindings()[start.bindings..] {
            self.scope.open_variables -= u32::from(binding.data.attribute == Attribute::Close);
            if let Some(id) = binding.local {
                self.locals[self.scope.first_local + id.0 as usize].live.end = end;
            }
        }
        self.names.leave_block(start.names);
        self.scope.open_variables != open_variables
    }

    /// Ends the block that began at `start`, and writes it.
    #[inline]
    pub fn close_block(&mut self, start: BlockStart, end_line: Line) -> BlockId {
        // The block's own record stands for its end, where its locals are still in scope.
        let block = self.writer.record(Kind::Block, end_line, [0]);
        self.writer.words[block as usize + 1] = self.end_scope(start, block + 1).into();
        self.log_lines(block, [self.last_line]);
        let writer = &mut self.writer;
        writer.close_list(start.statements);
        let labels = writer.open_list();
        if let Some(jumps) = &mut self.scope.jumps {
            (jumps.hide_labels(start.labels)).for_each(|label| writer.push(label.0));
        }
        writer.close_list(labels);
        BlockId(block)
    }

    /// The local that will be added next.
    pub fn next_local(&self) -> LocalId {
        LocalId((self.locals.len() - self.scope.first_local) as u32)
    }

    /// Adds a local that no name refers to, in the next free slot.
    pub fn add_temporary(&mut self) -> LocalId {
        self.locals.push(OpenLocal {
            name: Symbol::TEMPORARY,
            is_closed: false,
            live: 0..0,
        });
        let slot = self.names.reserve_slots(1);
        self.names.add_local(slot)
    }

    /// Brings a local into scope from here on.
    pub fn declare(&mut self, name: Symbol, slot: u32, attribute: Attribute) -> LocalId {
        let (start, is_closed) = (self.writer.position(), attribute == Attribute::Close);
        self.scope.open_variables += u32::from(is_closed);
        self.locals.push(OpenLocal {
            name,
            is_closed,
            live: start..Position::MAX,
        });
        let id = self.names.add_local(slot);
        let meaning = Meaning {
            attribute,
            constant: None,
            start,
        };
        self.names.bind(name, Some(id), meaning);
        id
    }

    pub fn declare_constant(&mut self, name: Symbol, value: ExprId) {
        let meaning = Meaning {
            attribute: Attribute::Const,
            constant: Some(value),
            start: self.writer.position(),
        };
        self.has_constants = true;
        self.names.bind(name, None, meaning);
    }

    /// Declares a local without attribute in the next free slot.
    pub fn declare_plain(&mut self, name: Symbol) -> Parsed<LocalId> {
        self.check_room_for_locals(1)?;
        let slot = self.names.reserve_slots(1);
        Ok(self.declare(name, slot, Attribute::Plain))
    }

    /// The expression that `name` stands for here.
    #[inline]
    pub fn resolve(&mut self, name: Symbol) -> Parsed<ExprId> {
        let Some(variable) = self.names.resolve(&name) else {
            return self.resolve_constant_or_global(name);
        };
        if variable == Reference::Capture(self.scope.upvalue_count) {
            self.count_new_upvalues()?;
        }
        Ok(ExprId::variable(variable))
    }

    #[inline(never)]
    fn resolve_constant_or_global(&mut self, name: Symbol) -> Parsed<ExprId> {
        if self.has_constants
            && let Some(value) = self.names.lookup(&name).and_then(|it| it.data.constant)
        {
            return Ok(value);
        }
        // The chunk's own upvalue ends this recursion.
        let environment = self.resolve(Symbol::ENVIRONMENT)?;
        Ok(self.index(environment, ExprId::string(name)))
    }

    /// Counts the upvalue in each open function that has just captured a variable.
    #[inline(never)]
    fn count_new_upvalues(&mut self) -> Parsed<()> {
        let mut outermost_full = None;
        for depth in (1..=self.outer_scopes.len()).rev() {
            let scope = self.outer_scopes.get_mut(depth).unwrap_or(&mut self.scope);
            let count = self.names.layout_at(depth).captures.len();
            if count == scope.upvalue_count as usize {
                break;
            }
            scope.upvalue_count += 1;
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

    pub fn open_chunk(&mut self) {
        self.declare(Symbol::ENVIRONMENT, 0, Attribute::Plain);
        self.open_function(0, 0);
        self.names.resolve(&Symbol::ENVIRONMENT);
        self.scope.upvalue_count = 1;
        self.scope.is_vararg = true;
    }

    pub fn open_function(&mut self, first_line: Line, offset: u32) {
        let scope = FunctionScope {
            first_line,
            offset,
            first_local: self.locals.len(),
            tokens_before: self.tokens,
            ..FunctionScope::default()
        };
        self.outer_scopes.push(mem::replace(&mut self.scope, scope));
        self.names.enter_function();
    }

    /// Ends the current function, and writes it.
    pub fn close_function(&mut self, body: BlockId, last_line: Line) -> Parsed<FunctionId> {
        self.check_jumps_resolved()?;
        let outer = self.outer_scopes.pop().expect("a function is open");
        let scope = mem::replace(&mut self.scope, outer);
        let tokens = self.tokens - scope.tokens_before;
        self.scope.uncounted_tokens += tokens;
        self.largest_function = self.largest_function.max(tokens - scope.uncounted_tokens);
        let function = self.write_function(&scope, body, last_line);
        self.locals.truncate(scope.first_local);
        self.names.discard_function();
        self.check_tree_size()?;
        Ok(function)
    }

    fn write_function(
        &mut self,
        scope: &FunctionScope,
        body: BlockId,
        last_line: Line,
    ) -> FunctionId {
        let layout = self.names.layout_at(self.names.depth());
        let locals = &self.locals[scope.first_local..];
        let closes = locals.iter().any(|local| local.is_closed);
        let summary = scope.parameter_count
            | scope.upvalue_count << function_summary::UPVALUES_SHIFT
            | bit_if(scope.is_vararg, function_summary::IS_VARARG)
            | bit_if(closes, function_summary::HAS_VARIABLE_TO_CLOSE);
        let (slot_count, local_count) = (layout.slot_count, locals.len() as u32);
        let parts = [
            last_line,
            body.0,
            scope.offset,
            slot_count,
            summary,
            local_count,
        ];
        let function = self.writer.record(Kind::Function, scope.first_line, parts);
        let words = &mut self.writer.words;
        for (local, storage) in locals.iter().zip(&layout.locals) {
            let summary = storage.slot << local_summary::SLOT_SHIFT
                | bit_if(storage.is_captured, local_summary::IS_CAPTURED)
                | bit_if(storage.is_assigned, local_summary::IS_ASSIGNED)
                | bit_if(local.is_closed, local_summary::IS_CLOSED);
            words.extend([local.name.0, summary, local.live.start, local.live.end]);
        }
        for (name, variable) in self.names.captured_names().zip(&layout.captures) {
            words.extend([name.0, ExprId::variable(*variable).0]);
        }
        FunctionId(function)
    }
}
