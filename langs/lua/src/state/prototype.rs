//! What all closures of one function definition share.

use super::{Chunk, Lua};
use crate::syntax::{self, FunctionId};
use crate::value::Value;
use perigord::{Array, CallTarget, Gc, Trace, Var};
use perigord_runtime::call::TailCallees;
use perigord_runtime::variable::Declaration;

/// The slots that follow those of a function's locals, and the one for its results.
#[derive(Clone, Copy, Trace)]
pub struct HiddenSlots {
    /// Holds the values of its open `<close>` variables, innermost first, as a list of pairs.
    pub unclosed: Option<u32>,
    /// Once `debug.setlocal` has changed one of the values of `...`, holds them all.
    pub edited_varargs: Option<u32>,
    /// The size of the frame.
    pub end: u32,
}

impl HiddenSlots {
    fn of(syntax: &syntax::Function) -> HiddenSlots {
        let mut end = syntax.slot_count + 1;
        let mut take_if = |is_needed: bool| {
            end += u32::from(is_needed);
            is_needed.then_some(end - 1)
        };
        HiddenSlots {
            unclosed: take_if(syntax.has_variable_to_close),
            edited_varargs: take_if(syntax.is_vararg),
            end,
        }
    }
}

pub type Declarations = Gc<Array<Gc<Declaration<Value>>>>;

/// A function definition.
#[derive(Trace)]
pub struct Prototype {
    /// The declaration behind each upvalue.
    pub upvalues: Declarations,
    /// The declarations of its captured locals, once it has been translated, if it has any.
    pub locals: Var<Option<Declarations>>,
    /// The step of `table.sort` that compares with it.
    pub partition: Var<Option<Gc<CallTarget<Lua>>>>,
    /// See [`HiddenSlots`].
    pub hidden_slots: HiddenSlots,
    /// Where it comes from.
    pub chunk: Gc<Chunk>,
    /// Its record in the chunk's tree.
    #[trace(skip)]
    pub function: FunctionId,
    /// The functions that it tail-calls without leaving the stack.
    pub tail_callees: Gc<TailCallees>,
}

impl Prototype {
    /// A definition that has not been translated.
    pub fn new(chunk: Gc<Chunk>, function: FunctionId, upvalues: Declarations) -> Gc<Prototype> {
        Gc::new(Prototype {
            upvalues,
            locals: Var::new(None),
            hidden_slots: HiddenSlots::of(&chunk.tree.function(function)),
            function,
            chunk,
            partition: Var::new(None),
            tail_callees: Gc::new(TailCallees::default()),
        })
    }

    /// Its part of the chunk's syntax tree.
    #[inline(always)]
    pub fn syntax(&self) -> syntax::Function<'_> {
        self.chunk.tree.function(self.function)
    }
}
