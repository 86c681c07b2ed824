//! What all closures of one function definition share, and the places in it.

use super::{Event, Expr, Lua};
use crate::syntax::{self, Line, Position, Text};
use crate::table::Table;
use crate::value::{MAX_SHORT_LENGTH, Value};
use perigord::heap::ExternalBytes;
use perigord::{Array, CallTarget, Gc, Location, Root, Source, Trace, Var};
use perigord_runtime::call::TailCallees;
use perigord_runtime::variable::Declaration;
use std::borrow::Cow;
use std::cell::{OnceCell, Ref, RefCell};
use std::rc::Rc;

/// A loaded piece of source.
pub struct Chunk {
    /// Its text.
    pub source: Source,
    /// The name that `load` was given.
    pub name: Vec<u8>,
    /// How messages name it.
    pub id: Vec<u8>,
    /// Builds the body of one of its functions, at the first call.
    pub translate: fn(Gc<Prototype>) -> Gc<dyn Expr>,
    /// The long literals made so far, by the address of their text.
    pub long_literals: OnceCell<Root<Table>>,
    /// Stands for its text and its syntax tree.
    pub _charge: ExternalBytes,
}

impl Chunk {
    /// The string for a literal. Equal literals of a chunk are one string, however long.
    pub fn literal(&self, text: &Text) -> Value {
        if text.len() <= MAX_SHORT_LENGTH {
            return Value::string(text);
        }
        let made = *self
            .long_literals
            .get_or_init(|| Root::new(Table::new()))
            .get();
        let key = text.as_ptr() as i64;
        if made.get_int(key).is_nil() {
            made.set_int(key, Value::string(text));
        }
        made.get_int(key)
    }

    /// A line, for the compiler's reports.
    pub fn locate(&self, line: Line) -> Location {
        self.source.at(self.source.line_span(line))
    }
}

/// How the program names a value, such as `local 'x'`.
#[derive(Clone)]
pub struct Name {
    /// `local`, `global`, `method` and so on.
    pub kind: &'static str,
    /// The name itself.
    pub text: Text,
}

impl Name {
    /// A name that the program does not spell out.
    pub fn fixed(kind: &'static str, text: &str) -> Name {
        let text = text.as_bytes().into();
        Name { kind, text }
    }

    /// The name as text.
    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.text)
    }
}

/// A place where a function may call or fail. A node stores its code in the frame before it does.
pub struct Site {
    /// Tells which locals are in scope.
    pub position: Position,
    /// The operator, or `Call`, whose first operand is the callee.
    pub event: Event,
    /// The names of the operands.
    pub operands: smallvec::SmallVec<[Option<Name>; 2]>,
}

/// In a site's code: the call is a tail call, although the frame is still there.
pub const TAIL_CALLING: u64 = 1 << 63;

/// In a site's code: the callee has been replaced by the function that it tail-called.
pub const REPLACED: u64 = 1 << 62;

/// In a site's code: an error has left the function, whose frame is there only to close variables.
pub const UNWOUND: u64 = 1 << 61;

/// In the slot for a function's results, until it has any: it has started again. This is all that
/// tells the stack walker of that tail call.
pub const RESTARTED: Value = Value::Pointer(usize::MAX);

impl Site {
    /// The line in a site's code, or zero before the first.
    pub fn line_of(code: u64) -> Line {
        code as Line
    }

    /// How a function called from here is named.
    pub fn callee(&self) -> Option<Name> {
        match self.event {
            Event::Call => self.operands.first().cloned().flatten(),
            event => Some(Name::fixed("metamethod", event.short_name())),
        }
    }
}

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
        let mut end = syntax.layout.slot_count + 1;
        let mut take_if = |is_needed: bool| {
            end += u32::from(is_needed);
            is_needed.then_some(end - 1)
        };
        let closes = |local: &syntax::Local| local.attribute == syntax::Attribute::Close;
        HiddenSlots {
            unclosed: take_if(syntax.locals.iter().any(closes)),
            edited_varargs: take_if(syntax.is_vararg),
            end,
        }
    }
}

/// A function definition.
#[derive(Trace)]
pub struct Prototype {
    /// The declaration behind each upvalue.
    pub upvalues: Gc<Array<Gc<Declaration<Value>>>>,
    /// The step of `table.sort` that compares with it.
    pub partition: Var<Option<Gc<CallTarget<Lua>>>>,
    /// See [`HiddenSlots`].
    pub hidden_slots: HiddenSlots,
    /// Its syntax tree.
    #[trace(skip)]
    pub syntax: Rc<syntax::Function>,
    /// Where it comes from.
    #[trace(skip)]
    pub chunk: Rc<Chunk>,
    #[trace(skip)]
    sites: RefCell<Vec<Site>>,
    /// The functions that it tail-calls without leaving the stack.
    pub tail_callees: Gc<TailCallees>,
}

impl Prototype {
    /// A definition that has not been translated.
    pub fn new(
        syntax: Rc<syntax::Function>,
        chunk: Rc<Chunk>,
        upvalues: Gc<Array<Gc<Declaration<Value>>>>,
    ) -> Gc<Prototype> {
        Gc::new(Prototype {
            upvalues,
            hidden_slots: HiddenSlots::of(&syntax),
            syntax,
            chunk,
            partition: Var::new(None),
            sites: RefCell::default(),
            tail_callees: Gc::new(TailCallees::default()),
        })
    }

    /// Records a site, and returns its code.
    pub fn add_site(&self, line: Line, site: Site) -> u64 {
        let mut sites = self.sites.borrow_mut();
        sites.push(site);
        (sites.len() as u64) << 32 | u64::from(line)
    }

    /// The site with this code.
    pub fn site(&self, code: u64) -> Option<Ref<'_, Site>> {
        let number = (code & !(TAIL_CALLING | REPLACED | UNWOUND)) >> 32;
        let index = (number as usize).checked_sub(1)?;
        Ref::filter_map(self.sites.borrow(), |sites| sites.get(index)).ok()
    }
}
