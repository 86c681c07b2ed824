//! Reading and writing variables, wherever they live.
//!
//! Invariant: from its declaration on, the slot of a variable that lives in a cell holds that cell,
//! and so does each closure that has captured it.

use super::declaration::Declaration;
use super::layout::{Layout, Local, LocalId, Reference};
use perigord::instrument::{Tag, wants};
use perigord::{Array, Frame, Gc, GuestValue, Language, Lift, Node, Stable, Trace, Unwind, lift};

/// A value type that has closures, and a variant for a cell, which no guest program sees.
/// [`has_captures!`](crate::has_captures) writes the usual implementation.
#[lift]
pub trait HasCaptures: GuestValue {
    /// The variant for a cell.
    fn from_cell(cell: Gc<Stable<Self>>) -> Self;

    /// The inverse of `from_cell`. It is given no other value.
    fn to_cell(self) -> Gc<Stable<Self>>;

    /// What this closure has captured at `index`: see [`Variable::capture`]. `self` is argument 0 of
    /// a function that has captures.
    fn captured(self, index: usize) -> Self;
}

/// Implements [`HasCaptures`] for a value type, given its variant for a cell and the one that holds a
/// [`Closure`](crate::call::Closure): `has_captures!(Value, Cell, Function);`.
#[macro_export]
macro_rules! has_captures {
    ($value:ident, $cell:ident, $closure:ident) => {
        #[::perigord::lift]
        impl $crate::variable::HasCaptures for $value {
            #[inline(always)]
            fn from_cell(cell: ::perigord::Gc<::perigord::Stable<$value>>) -> $value {
                $value::$cell(cell)
            }

            #[inline(always)]
            fn to_cell(self) -> ::perigord::Gc<::perigord::Stable<$value>> {
                match self {
                    $value::$cell(cell) => cell,
                    _ => unreachable!("a shared variable is in a cell"),
                }
            }

            #[inline(always)]
            fn captured(self, index: usize) -> $value {
                match self {
                    $value::$closure(closure) => closure.captures()[index],
                    _ => unreachable!("a call passes its closure as argument 0"),
                }
            }
        }
    };
}

/// A variable that lives in a cell.
#[derive(Clone, Copy, Lift, Node, Trace)]
pub struct CellVariable<V: GuestValue> {
    declaration: Gc<Declaration<V>>,
    /// Whether `index` is a slot. Otherwise it is an index among the running closure's captures.
    is_local: bool,
    index: u32,
}

#[lift]
impl<V: HasCaptures> CellVariable<V> {
    /// Its cell.
    #[inline(always)]
    pub fn cell<L: Language<Value = V>>(&self, frame: &Frame<L>) -> Gc<Stable<V>> {
        if let Some(constant) = self.declaration.constant_cell() {
            constant
        } else if self.is_local {
            frame.get(self.index).to_cell()
        } else {
            frame.argument(0).captured(self.index as usize).to_cell()
        }
    }

    /// See [`Variable::set`].
    #[inline(always)]
    pub fn set<L: Language<Value = V>>(&self, frame: &Frame<L>, value: V) {
        let cell = self.cell(frame);
        if self.declaration.has_run_once() {
            cell.define(value);
        } else {
            cell.set(value);
        }
    }

    /// See [`Variable::declare`]. Gives the new cell.
    #[inline(always)]
    pub fn declare<L: Language<Value = V>>(&self, frame: &Frame<L>, value: V) -> Gc<Stable<V>> {
        let cell = Gc::new(Stable::new(value));
        self.declaration.note_cell(cell);
        frame.set(self.index, V::from_cell(cell));
        cell
    }

    /// See [`Variable::declare_in_place`].
    #[inline(always)]
    pub fn declare_in_place<L: Language<Value = V>>(&self, frame: &Frame<L>) {
        self.declare(frame, frame.get(self.index));
    }
}

impl<V: GuestValue> CellVariable<V> {
    /// Its declaration: see [`Variables::declarations`].
    pub fn declaration(&self) -> Gc<Declaration<V>> {
        self.declaration
    }
}

/// A captured variable that never changes, so that each closure has a copy of its value.
#[derive(Clone, Copy, Lift, Trace)]
pub struct CopiedVariable<V: GuestValue> {
    declaration: Gc<Declaration<V>>,
    /// Whether `index` is a slot. Otherwise it is an index among the running closure's captures.
    is_local: bool,
    index: u32,
}

#[lift]
impl<V: HasCaptures> CopiedVariable<V> {
    #[inline(always)]
    fn get<L: Language<Value = V>>(&self, frame: &Frame<L>) -> V {
        if self.is_local {
            frame.get(self.index)
        } else if let Some(constant) = self.declaration.constant_value() {
            constant
        } else {
            frame.argument(0).captured(self.index as usize)
        }
    }
}

/// A variable as a node holds it, in a plain field. [`Variables`] makes it.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
pub enum Variable<V: GuestValue> {
    /// A local that is not captured. A node may read and write this slot by itself.
    Slot(u32),
    /// Closures copy it.
    Copied(CopiedVariable<V>),
    /// Closures share its cell.
    Cell(CellVariable<V>),
}

#[lift]
impl<V: HasCaptures> Variable<V> {
    /// Reads it.
    #[inline(always)]
    pub fn get<L: Language<Value = V>>(&self, frame: &Frame<L>) -> V {
        match self {
            Variable::Slot(slot) => frame.get(*slot),
            Variable::Copied(variable) => variable.get(frame),
            Variable::Cell(variable) => variable.cell(frame).get(),
        }
    }

    /// Assigns to it.
    ///
    /// # Panics
    /// If it is captured, and [`Scopes::assign`](super::Scopes::assign) was never called for it.
    #[inline(always)]
    pub fn set<L: Language<Value = V>>(&self, frame: &Frame<L>, value: V) {
        match self {
            Variable::Slot(slot) => frame.set(*slot, value),
            Variable::Copied(_) => panic!("an assignment was resolved without `Scopes::assign`"),
            Variable::Cell(variable) => variable.set(frame, value),
        }
    }

    /// Runs the declaration of a local. This makes a new variable: earlier closures keep the old one.
    #[inline(always)]
    pub fn declare<L: Language<Value = V>>(&self, frame: &Frame<L>, value: V) {
        match self {
            Variable::Slot(slot) => frame.set(*slot, value),
            Variable::Copied(variable) => {
                variable.declaration.note_value(value);
                frame.set(variable.index, value);
            }
            Variable::Cell(variable) => {
                variable.declare(frame, value);
            }
        }
    }

    /// Like [`Variable::declare`], for an initialiser that may capture the variable.
    #[inline(always)]
    pub fn declare_with<L: Language<Value = V>>(
        &self,
        frame: &Frame<L>,
        initializer: impl FnOnce() -> Result<V, Unwind>,
    ) -> Result<(), Unwind> {
        let cell = match self {
            Variable::Cell(variable) => Some(variable.declare(frame, <V as GuestValue>::ZERO)),
            _ => None,
        };
        let value = initializer()?;
        match cell {
            Some(cell) => cell.initialize(value),
            None => self.declare(frame, value),
        }
        Ok(())
    }

    /// Like [`Variable::declare`], with the value that has been put in its slot: for a parameter, or
    /// the variable of a loop.
    #[inline(always)]
    pub fn declare_in_place<L: Language<Value = V>>(&self, frame: &Frame<L>) {
        match self {
            Variable::Slot(_) => {}
            Variable::Copied(variable) => variable.declaration.note_value(variable.get(frame)),
            Variable::Cell(variable) => variable.declare_in_place(frame),
        }
    }

    /// What a new closure keeps of it: its value, or its cell.
    #[inline(always)]
    pub fn capture<L: Language<Value = V>>(&self, frame: &Frame<L>) -> V {
        match self {
            Variable::Cell(variable) => V::from_cell(variable.cell(frame)),
            _ => self.get(frame),
        }
    }
}

/// The variables of one function, while its nodes are built. The collector does not see it, so it must
/// not be kept across a poll.
pub struct Variables<V: GuestValue> {
    locals: Vec<Variable<V>>,
    captures: Vec<Gc<Declaration<V>>>,
}

impl<V: GuestValue> Variables<V> {
    /// Those of a function with this layout. `captures` is empty for the outermost function, and
    /// otherwise what [`Variables::declarations`] of the enclosing one gives. Nothing is copied if a
    /// debugger may be listening, since that can assign to any variable.
    pub fn new(layout: &Layout, captures: &[Gc<Declaration<V>>]) -> Variables<V> {
        match wants(Tag::Statement) {
            true => Variables::without_copies(layout, captures),
            false => Variables::with_cells_where(layout, captures, Local::needs_cell),
        }
    }

    /// Like [`Variables::new`], but every captured variable gets a cell: for a language whose
    /// debugging library can assign to any of them.
    pub fn without_copies(layout: &Layout, captures: &[Gc<Declaration<V>>]) -> Variables<V> {
        Variables::with_cells_where(layout, captures, |_| true)
    }

    /// Like [`Variables::without_copies`], for a language that keeps its layouts in a form of its own.
    /// `locals` gives the slot of each local, and whether it is captured.
    pub fn of_slots(
        locals: impl Iterator<Item = (u32, bool)>,
        captures: &[Gc<Declaration<V>>],
    ) -> Variables<V> {
        let variable = |(slot, is_captured)| match is_captured {
            true => captured(Declaration::new(true), true, slot),
            false => Variable::Slot(slot),
        };
        Variables {
            locals: locals.map(variable).collect(),
            captures: captures.to_vec(),
        }
    }

    fn with_cells_where(
        layout: &Layout,
        captures: &[Gc<Declaration<V>>],
        has_cell: impl Fn(&Local) -> bool,
    ) -> Variables<V> {
        let is_complete = captures.len() == layout.captures.len();
        assert!(is_complete, "each capture needs its declaration");
        let variable = |local: &Local| match local.is_captured {
            true => captured(Declaration::new(has_cell(local)), true, local.slot),
            false => Variable::Slot(local.slot),
        };
        Variables {
            locals: layout.locals.iter().map(variable).collect(),
            captures: captures.to_vec(),
        }
    }

    /// The declarations of its captured locals. Keep them to [build the function
    /// again](Variables::redeclare) while calls of it are in progress.
    pub fn local_declarations(&self) -> Option<Gc<Array<Gc<Declaration<V>>>>> {
        let declarations = self.locals.iter().filter_map(|local| match local {
            Variable::Slot(_) => None,
            Variable::Copied(variable) => Some(variable.declaration),
            Variable::Cell(variable) => Some(variable.declaration),
        });
        let declarations = Vec::from_iter(declarations);
        (!declarations.is_empty()).then(|| Array::from_slice((), &declarations))
    }

    /// Makes its captured locals the same as in an earlier build of the function, whose
    /// [`Variables::local_declarations`] these are. Old and new nodes can then share a frame.
    pub fn redeclare(&mut self, declarations: &[Gc<Declaration<V>>]) {
        let slots = self.locals.iter_mut().filter_map(|local| match *local {
            Variable::Slot(_) => None,
            Variable::Copied(CopiedVariable { index, .. })
            | Variable::Cell(CellVariable { index, .. }) => Some((local, index)),
        });
        for ((local, slot), declaration) in slots.zip(declarations) {
            *local = captured(*declaration, true, slot);
        }
    }

    /// Those of a function that is defined directly in this one.
    pub fn inner(&self, inner: &Layout) -> Variables<V> {
        Variables::new(inner, &self.declarations(inner))
    }

    /// The variable that a reference of this function stands for.
    #[inline]
    pub fn variable(&self, reference: Reference) -> Variable<V> {
        match reference {
            Reference::Local(local) => self.local(local),
            Reference::Capture(index) => captured(self.captures[index as usize], false, index),
        }
    }

    /// One of this function's locals.
    pub fn local(&self, local: LocalId) -> Variable<V> {
        self.locals[local.0 as usize]
    }

    /// The variables that a closure of a function directly inside this one captures, in order.
    pub fn captures(&self, inner: &Layout) -> Gc<Array<Variable<V>>> {
        Array::of(inner.captures.iter().map(|it| self.variable(*it)))
    }

    /// Their declarations. Keep these to build the inner function's nodes later, at its first call.
    pub fn declarations(&self, inner: &Layout) -> Gc<Array<Gc<Declaration<V>>>> {
        Array::of(inner.captures.iter().map(|it| match self.variable(*it) {
            Variable::Copied(variable) => variable.declaration,
            Variable::Cell(variable) => variable.declaration,
            Variable::Slot(_) => panic!("the function is not defined directly in this one"),
        }))
    }
}

fn captured<V: GuestValue>(
    declaration: Gc<Declaration<V>>,
    is_local: bool,
    index: u32,
) -> Variable<V> {
    match declaration.has_cell {
        true => Variable::Cell(CellVariable {
            declaration,
            is_local,
            index,
        }),
        false => Variable::Copied(CopiedVariable {
            declaration,
            is_local,
            index,
        }),
    }
}
