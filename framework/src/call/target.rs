//! Call targets: a function's tree, together with what the compiler keeps for it.
//!
//! Invariant: a `Unit` whose class is `CallTarget::<L>::CLASS` is the start of a `CallTarget<L>`,
//! and every function's `Unit` is the start of a `TargetHeader`. Both are `repr(C)`.
#![allow(unsafe_code)]

use super::FunctionInfo;
use crate::compilation::hook::{Arity, UNWINDING, Unit, UnitClass, Words};
use crate::compilation::primitives::{call_guest, with_frame};
use crate::compilation::unit::{UNCOMPILED, new_unit};
use crate::engine::{context, poll_at_entry};
use crate::execution::frame::Frame;
use crate::function_of;
use crate::guest::language::Language;
use crate::guest::value::{GuestValue, Unwind};
use crate::heap::{Gc, Trace};
use crate::lifted::raw::cast;
use crate::node::{Children, Node, tree_size};
use crate::stack::anchor::{is_in_plain_rust, leave_plain_rust};
use crate::stack::{Held, ValueType, anchored};
use perigord_macros::lift;
use std::cell::Cell;
use std::rc::Rc;
use std::slice::from_raw_parts;

/// The node at the top of a function.
#[lift]
pub trait RootNode<L: Language>: Node + Children {
    /// Runs one call. The frame's slots start as the value whose tag is zero.
    fn execute(&self, frame: &Frame<L>) -> Result<L::Value, Unwind>;
}

/// The part of a call target that is the same for every language.
#[derive(Trace)]
#[repr(C)]
pub(crate) struct TargetHeader {
    pub unit: Unit,
    /// One of its nodes has reported polymorphism.
    pub polymorphic: Cell<bool>,
    /// Zero unless this is a copy; see `splitting`.
    pub split_depth: u8,
    /// How many call nodes have cached it.
    pub call_sites: Cell<u32>,
    /// Counts the iterations of all its loops, and wraps.
    pub loop_clock: Cell<u32>,
    /// Shared with its copies, and with nothing else.
    #[trace(skip)]
    pub info: Rc<FunctionInfo>,
}

impl TargetHeader {
    /// # Safety
    /// `unit` is that of a live function.
    pub unsafe fn of<'a>(unit: *const Unit) -> &'a TargetHeader {
        // SAFETY: the module's invariant.
        unsafe { &*unit.cast() }
    }

    pub fn is_same_function(&self, other: &TargetHeader) -> bool {
        Rc::ptr_eq(&self.info, &other.info)
    }

    pub fn size(&self) -> u32 {
        (self.unit.class.size)(&self.unit)
    }
}

/// A guest function that can be called, and that is compiled once it is hot.
///
/// To build its tree on the first call, give the root a replaceable child that replaces itself.
#[derive(Trace)]
#[repr(C)]
pub struct CallTarget<L: Language> {
    header: TargetHeader,
    root: L::Root,
}

impl<L: Language> CallTarget<L> {
    const CLASS: UnitClass = UnitClass {
        body: || function_of!(run_function::<L>),
        call: call_erased::<L>,
        size: |unit| tree_size(&Self::of(unit).root),
        name: |unit| Self::of(unit).info().reported_name().into(),
        locate: |unit, site| L::locate(Self::of(unit).info(), site),
        tree: |unit| &Self::of(unit).root,
        keys: |_| Vec::new(),
        is_region: false,
        haste: 1,
        tag_count: L::Value::TAG_COUNT,
        reference_tags: L::Value::REFERENCE_TAGS,
    };

    /// A function that runs `root`.
    ///
    /// # Panics
    /// If no engine for `L` is running on this thread.
    pub fn new(info: FunctionInfo, root: L::Root) -> Gc<CallTarget<L>> {
        // The stack walker takes every frame to be of the engine's language.
        let right_language = context().runs_language::<L>();
        assert!(right_language, "the running engine has another language");
        (context().heap.stacks.values).set(Some(ValueType::of::<L::Value>()));
        let built = &context().counters.built_nodes;
        built.set(built.get() + u64::from(tree_size(&root)));
        Self::allocate(Rc::new(info), root, 0)
    }

    /// The name, place and slots that it was given.
    pub fn info(&self) -> &FunctionInfo {
        &self.header.info
    }

    /// Whether both are the same target, or copies that splitting made of one.
    pub fn is_same_function(&self, other: &CallTarget<L>) -> bool {
        self.header.is_same_function(&other.header)
    }

    pub(super) fn split(&self, depth: u8) -> Gc<CallTarget<L>> {
        log::debug!(target: "inline", "split {}", self.info().name);
        Self::allocate(self.header.info.clone(), self.root.fresh_copy(), depth)
    }

    fn allocate(info: Rc<FunctionInfo>, root: L::Root, split_depth: u8) -> Gc<CallTarget<L>> {
        let header = TargetHeader {
            unit: new_unit(&Self::CLASS, Some(info.frame.slot_count())),
            polymorphic: Cell::new(false),
            split_depth,
            call_sites: Cell::new(0),
            loop_clock: Cell::new(0),
            info,
        };
        Gc::new(CallTarget { header, root })
    }

    fn of(unit: &Unit) -> &Self {
        // SAFETY: the module's invariant; only `CLASS` calls this.
        unsafe { cast::<Unit, Self>(unit) }
    }

    /// A whole call as the interpreter makes it.
    #[inline(always)]
    fn interpret(&self, arguments: &[L::Value], held: Held) -> Result<L::Value, Unwind> {
        let unit = &self.header.unit;
        let countdown = unit.countdown.get();
        let is_known_arity = match unit.arity.get() {
            Arity::Fixed(count) => count as usize == arguments.len(),
            other => other == Arity::Varying,
        };
        if countdown == 0 || !is_known_arity {
            // As a tail call, this leaves no frame on the way into compiled code.
            return self.call_unusual(arguments, held);
        }
        unit.countdown.set(countdown - 1);
        self.run_nodes(arguments, held)
    }

    #[inline(never)]
    fn run_nodes_after_all(&self, arguments: &[L::Value], held: Held) -> Result<L::Value, Unwind> {
        self.run_nodes(arguments, held)
    }

    #[inline(always)]
    fn run_nodes(&self, arguments: &[L::Value], held: Held) -> Result<L::Value, Unwind> {
        let unit = &self.header.unit;
        unit.runs.set(unit.runs.get().saturating_add(1));
        // SAFETY: it is this target's unit.
        unsafe { run_function::from_lifted_code::<L>(unit, arguments, held) }
    }

    /// Records the arity, and runs compiled code if there is any.
    #[inline(never)]
    fn call_unusual(&self, arguments: &[L::Value], held: Held) -> Result<L::Value, Unwind> {
        let unit = &self.header.unit;
        let arity = Arity::Fixed(arguments.len() as u32);
        match unit.arity.get() {
            Arity::Unseen => unit.arity.set(arity),
            seen if seen != arity => unit.arity.set(Arity::Varying),
            _ => {}
        }
        match (unit.countdown.get(), context().compiler()) {
            (0, Some(compiler)) => {
                // SAFETY: the words of a guest value are its bytes.
                let words = unsafe { from_raw_parts(arguments.as_ptr().cast(), arguments.len()) };
                match anchored(held, || compiler.call(unit, words)) {
                    Some([UNWINDING, _]) => return Err(Unwind),
                    // SAFETY: compiled code returns what the function does.
                    Some(result) => return Ok(unsafe { L::Value::from_words(result) }),
                    None => {}
                }
            }
            (0, None) => unit.countdown.set(UNCOMPILED),
            (countdown, _) => unit.countdown.set(countdown - 1),
        }
        self.run_nodes_after_all(arguments, held)
    }
}

#[lift]
impl<L: Language> CallTarget<L> {
    /// Calls it. A node should call through [`DirectCall`](crate::DirectCall) or
    /// [`IndirectCall`](crate::IndirectCall) instead, which let the compiler inline.
    #[inline]
    pub fn call(&self, arguments: &[L::Value]) -> Result<L::Value, Unwind> {
        // SAFETY: it is this target's unit.
        unsafe { call_guest::<L>(&self.header.unit, None, arguments) }
    }

    /// Its root node.
    #[inline(always)]
    pub fn root(&self) -> &L::Root {
        &self.root
    }

    #[inline(always)]
    pub(super) fn call_from(
        &self,
        site: &Cell<u32>,
        arguments: &[L::Value],
    ) -> Result<L::Value, Unwind> {
        // SAFETY: it is this target's unit.
        unsafe { call_guest::<L>(&self.header.unit, Some(site), arguments) }
    }

    #[inline(always)]
    pub(crate) fn header(&self) -> &TargetHeader {
        &self.header
    }
}

/// A whole call as the interpreter makes it: it is counted, and may go to compiled code.
///
/// # Safety
/// `unit` is that of a `CallTarget<L>`.
#[inline(never)]
pub(crate) unsafe fn interpret_call<L: Language>(
    unit: &Unit,
    arguments: &[L::Value],
    held: Held,
) -> Result<L::Value, Unwind> {
    if is_in_plain_rust() {
        // SAFETY: the caller's promise.
        return unsafe { call_from_plain_rust::<L>(unit, arguments, held) };
    }
    CallTarget::<L>::of(unit).interpret(arguments, held)
}

#[inline(never)]
unsafe fn call_from_plain_rust<L: Language>(
    unit: &Unit,
    arguments: &[L::Value],
    held: Held,
) -> Result<L::Value, Unwind> {
    // SAFETY: the promise made to `interpret_call`.
    leave_plain_rust(move || unsafe { interpret_call::<L>(unit, arguments, held) })
}

/// The function as both the interpreter and the compiler run it.
///
/// # Safety
/// `unit` is that of a `CallTarget<L>`.
#[lift]
#[inline(always)]
unsafe fn run_function<L: Language>(
    unit: &Unit,
    arguments: &[L::Value],
) -> Result<L::Value, Unwind> {
    // SAFETY: the caller's promise.
    unsafe {
        with_frame::<L>(unit, arguments, |frame| {
            poll_at_entry()?;
            cast::<Unit, CallTarget<L>>(unit).root.execute(frame)
        })
    }
}

fn call_erased<L: Language>(unit: &Unit, arguments: &[Words]) -> Words {
    // SAFETY: the compiler passes the words of guest values, which are their bytes.
    let arguments = unsafe { from_raw_parts(arguments.as_ptr().cast(), arguments.len()) };
    // SAFETY: only the class of a `CallTarget<L>` holds this function.
    let result = unsafe { interpret_call::<L>(unit, arguments, Held::NOTHING) };
    result.map_or([UNWINDING, 0], GuestValue::to_words)
}
