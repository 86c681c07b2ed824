//! A function of a syntax tree, and its variables.

use super::records::{function_summary, line_at, local_summary};
use super::symbols::Symbol;
use super::tree::{BlockId, ExprId, FunctionId, Line, LocalId, Locals, Position, Reference};
use std::ops::Range;

/// A function body, or a whole chunk.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// How many named parameters there are, `self` included. They are the first locals, and have
    /// slots `0..parameter_count`.
    pub parameter_count: u32,
    /// Whether the parameter list ends in `...`. True for a chunk.
    pub is_vararg: bool,
    /// Whether it has a `<close>` variable or a generic `for`.
    pub has_variable_to_close: bool,
    /// How many slots its frames need for the locals.
    pub slot_count: u32,
    /// The statements.
    pub body: BlockId,
    /// The line of `function`; 0 for a chunk.
    pub first_line: Line,
    /// The line of `end`; 0 for a chunk.
    pub last_line: Line,
    /// A place in the source on its first line.
    pub offset: u32,
    locals: &'a [[u32; 4]],
    upvalues: &'a [[u32; 2]],
}

/// A local variable. Compile-time constants have none.
#[derive(Clone, Debug)]
pub struct Local {
    /// Its name.
    pub name: Symbol,
    /// Its slot, which no other local has while this one is in scope.
    pub slot: u32,
    /// Whether an inner function refers to it.
    pub is_captured: bool,
    /// Whether it is assigned after its declaration, here or in an inner function.
    pub is_assigned: bool,
    /// Whether it is a `<close>` variable.
    pub is_closed: bool,
    /// Where it is in scope. Empty for a [`Symbol::TEMPORARY`].
    pub live: Range<Position>,
}

impl Local {
    #[inline(always)]
    fn read(&[name, summary, start, end]: &[u32; 4]) -> Local {
        Local {
            name: Symbol(name),
            slot: summary >> local_summary::SLOT_SHIFT,
            is_captured: summary & local_summary::IS_CAPTURED != 0,
            is_assigned: summary & local_summary::IS_ASSIGNED != 0,
            is_closed: summary & local_summary::IS_CLOSED != 0,
            live: start..end,
        }
    }
}

impl<'a> Function<'a> {
    #[inline(always)]
    pub(super) fn read(words: &'a [u32], id: FunctionId) -> Function<'a> {
        let (&[_, last_line, body, offset, slot_count, summary, local_count], rest) =
            (words[id.0 as usize..].split_first_chunk()).expect("a record is whole");
        let (locals, rest) = rest.split_at(4 * local_count as usize);
        let upvalue_count = usize::from((summary >> function_summary::UPVALUES_SHIFT) as u8);
        Function {
            parameter_count: (summary as u8).into(),
            is_vararg: summary & function_summary::IS_VARARG != 0,
            has_variable_to_close: summary & function_summary::HAS_VARIABLE_TO_CLOSE != 0,
            slot_count,
            body: BlockId(body),
            first_line: line_at(words, id.0 as usize),
            last_line,
            offset,
            locals: locals.as_chunks().0,
            upvalues: rest[..2 * upvalue_count].as_chunks().0,
        }
    }

    /// The local called `id`.
    #[inline]
    pub fn local(&self, id: LocalId) -> Local {
        Local::read(&self.locals[id.0 as usize])
    }

    /// All its locals, in order of declaration.
    pub fn locals(&self) -> impl Iterator<Item = Local> + use<'a> {
        self.locals.iter().map(Local::read)
    }

    /// Its named parameters.
    pub fn parameters(&self) -> Locals {
        let (first, count) = (LocalId(0), self.parameter_count as usize);
        Locals { first, count }
    }

    /// The locals in scope at `position`, in the order of `debug.getlocal`.
    pub fn live_locals(&self, position: Position) -> impl Iterator<Item = Local> + use<'a> {
        (self.locals()).filter(move |local| local.live.contains(&position))
    }

    /// How the enclosing function refers to each of its upvalues. A chunk has `_ENV` alone.
    pub fn captures(&self) -> impl ExactSizeIterator<Item = Reference> + use<'a> {
        let variable = |&[_, variable]: &[u32; 2]| ExprId(variable).as_variable();
        (self.upvalues.iter()).map(move |upvalue| variable(upvalue).expect("it is a variable"))
    }

    /// The name of the upvalue with this index, if there is one.
    pub fn upvalue_name(&self, index: usize) -> Option<Symbol> {
        self.upvalues.get(index).map(|&[name, _]| Symbol(name))
    }

    /// The name of one of its variables.
    #[inline]
    pub fn name_of(&self, variable: Reference) -> Symbol {
        match variable {
            Reference::Local(local) => self.local(local).name,
            Reference::Capture(index) => Symbol(self.upvalues[index as usize][0]),
        }
    }
}
