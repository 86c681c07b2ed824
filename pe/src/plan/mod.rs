//! Plans: lifted methods in the form that the first tier walks.
//!
//! A plan is a method's cached graph, flattened into a list of steps on at most 64 slots, with the
//! liveness at each step worked out. So compiling a node takes no analysis, only one pass.
//!
//! Invariant: a path through a plan only moves forward, except from a [`Action::LoopEnd`] to its
//! head. Plans hold nothing of any heap, so a process builds each one once and keeps it.

mod build;
mod slots;

use crate::cache::Analyses;
use hashbrown::HashMap;
use perigord::lifted::{
    Binary, Callee, Field, Function, Kind, Method, PollSite, Position, Reg, Unary,
};
use smallvec::SmallVec;
use std::sync::{LazyLock, OnceLock, PoisonError, RwLock};

/// The most slots that a plan has. A method that needs more is called natively.
pub const MOST_SLOTS: usize = u64::BITS as usize;

/// Where a plan keeps a value.
pub type Slot = u8;

/// A bit for each slot.
pub type SlotSet = u64;

/// An index into [`Plan::steps`].
pub type StepIndex = u32;

/// Below [`MOST_SLOTS`] a slot. From there on, one of [`Plan::constants`].
pub type Operand = u16;

/// A lifted method, ready to be walked.
pub struct Plan {
    /// The method. Its small callees are inlined.
    pub method: &'static Method,
    /// The slot of each argument that is used.
    pub parameters: SmallVec<[Option<Slot>; 16]>,
    /// How the interpreter would start it. It reads only those slots.
    pub entry: State,
    /// A walk starts at the first.
    pub steps: Box<[Step]>,
    /// The bits and the kind of each constant operand.
    pub constants: Box<[(u64, Kind)]>,
}

impl Plan {
    /// The lifted functions that it calls, but not just after a `deoptimize()`.
    pub fn likely_callees(&self) -> impl Iterator<Item = Function> {
        let mut has_left = false;
        self.steps.iter().filter_map(move |step| {
            match &step.action {
                Action::Call(call) if !has_left => {
                    return Some(call.callee.function).filter(|it| it.twin.is_some());
                }
                Action::Deoptimize(..) => has_left = true,
                Action::Jump(..) | Action::Branch { .. } | Action::Return(_) => has_left = false,
                _ => {}
            }
            None
        })
    }
}

/// One instruction of a plan.
pub struct Step {
    /// What it does.
    pub action: Action,
    /// The slots that are needed from this step on, its own operands included.
    pub live: SlotSet,
    /// As [`Op`](crate::graph::Op) lists them. Those of a call are in its [`Call`].
    pub operands: [Operand; 3],
    /// The slot of its one result. No live slot is overwritten, even if the result is unused.
    pub result: Slot,
}

/// What a step does. Those without a comment are as [`Op`](crate::graph::Op) or the lifted
/// instruction of the same name.
#[allow(missing_docs)]
pub enum Action {
    Unary(Unary),
    Binary(Binary),
    Select,
    Offset(i32),
    Index(u32),
    Load(Field, Kind),
    Store(Field),
    /// With the tags that are references, if the second operand is a tag.
    Barrier(i32, Option<u64>),
    Allocate(usize),
    Reserve,
    EnterFrame,
    Machine,
    IsConstant,
    Profile,
    Rarely,
    Poll(PollSite, Box<State>),
    /// With the line of the `deoptimize()`.
    Deoptimize(u32, Box<State>),
    Trap(Box<State>),
    Call(Box<Call>),
    /// Its arguments are the unit, the address and the number of the values, and the call counter.
    CallGuest(Box<Call>),
    /// Copies each operand to its slot, all at once, and goes to a later step.
    Jump(StepIndex, Short<(Slot, Operand), 3>),
    /// Tests its first operand or, with a `comparison`, the outcome of that for its first two. That
    /// outcome then goes to its result's slot, which no later step reads.
    Branch {
        /// The operation of a step that has been fused with this one.
        comparison: Option<Binary>,
        /// For false, and for true.
        targets: [StepIndex; 2],
        /// Whether this is the test at the head of the innermost loop.
        tests_loop: bool,
    },
    LoopHead(Loop),
    /// Follows the head of a keyed loop. Its operands are the key and the unit.
    LoopKey(Box<State>),
    /// Where the back edges of the loop with this head meet. The same slots are live at both.
    LoopEnd(StepIndex),
    Return(Short<Operand, 6>),
    Unreachable,
}

impl Action {
    /// Whether all paths have to be merged before it, so that no callee or loop is compiled twice.
    #[inline]
    pub fn joins_paths(&self) -> bool {
        matches!(
            self,
            Action::Call(_) | Action::CallGuest(_) | Action::LoopHead(_) | Action::LoopEnd(_)
        )
    }
}

/// A list that lies in its step if it has at most `N` items. Compiling waits mostly for memory, so
/// what a step needs is kept in it.
pub enum Short<T, const N: usize> {
    /// How many of these are items.
    Inline(u8, [T; N]),
    /// A longer one. It is boxed twice so that a step need not hold its length.
    Boxed(Box<Box<[T]>>),
}

impl<T: Copy + Default, const N: usize> From<Vec<T>> for Short<T, N> {
    fn from(items: Vec<T>) -> Self {
        let item = |index| items.get(index).copied().unwrap_or_default();
        match items.len() <= N {
            true => Short::Inline(items.len() as u8, std::array::from_fn(item)),
            false => Short::Boxed(Box::new(items.into())),
        }
    }
}

impl<T, const N: usize> std::ops::Deref for Short<T, N> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Short::Inline(length, items) => &items[..N.min(usize::from(*length))],
            Short::Boxed(items) => items,
        }
    }
}

/// What is known of a loop at its head.
#[derive(Clone, Copy)]
pub struct Loop {
    /// Whether it asks to be unrolled.
    pub explodes: bool,
    /// The slots that its back edges give new values.
    pub variables: SlotSet,
    /// Whether it neither calls, polls, reserves memory nor stores.
    pub only_computes: bool,
}

/// A call of a lifted function, a boundary or a guest function.
pub struct Call {
    /// For a guest call, the function that makes it in the interpreter.
    pub callee: Callee,
    /// The method that it is written in, which may be an inlined one.
    pub method: &'static Method,
    /// Each argument, with the kind that its type gives it.
    pub arguments: SmallVec<[(Operand, Kind); 8]>,
    /// The slot of each result that is used, and the kind of each.
    pub results: SmallVec<[(Option<Slot>, Kind); 5]>,
    /// The slots that are needed after it or to stop in it, its results aside.
    pub kept: SlotSet,
    /// The callers while it runs. A call that can neither fail nor invalidate code has none.
    pub state: Option<State>,
    plan: OnceLock<Option<&'static Plan>>,
}

impl Call {
    /// The plan of its callee. It asks `find` until that knows whether there is one.
    #[inline]
    pub fn plan(
        &self,
        find: impl FnOnce() -> Option<Option<&'static Plan>>,
    ) -> Option<&'static Plan> {
        match self.plan.get() {
            Some(&plan) => plan,
            None => {
                let plan = find()?;
                *self.plan.get_or_init(|| plan)
            }
        }
    }
}

/// How the interpreter goes on from a step.
pub struct State {
    /// The slots that it reads.
    pub live: SlotSet,
    /// The inlined methods in progress, innermost first.
    pub methods: Box<[MethodState]>,
}

/// One method of a [`State`].
pub struct MethodState {
    /// The method.
    pub method: &'static Method,
    /// The instruction to run next or, in a caller, the call in progress.
    pub position: Position,
    /// Its live registers.
    pub registers: Box<[(Reg, Source)]>,
}

/// Where a register of a [`MethodState`] gets its word.
#[derive(Clone, Copy)]
pub enum Source {
    /// These bits.
    Constant(u64),
    /// The slot that is this one in [`State::live`], counting from its lowest bit.
    Live(u8),
}

/// By the address of each twin. No twin is built while the lock is held.
type Plans = HashMap<usize, Option<&'static Plan>>;

static PLANS: LazyLock<RwLock<Plans>> = LazyLock::new(RwLock::default);

/// Finds plans, and builds those that the process does not have yet.
#[derive(Default)]
pub struct Planner {
    analyses: Analyses,
}

impl Planner {
    /// The plan of `function`, if it has been looked for before.
    pub fn known(function: Function) -> Option<Option<&'static Plan>> {
        let Some(twin) = function.twin else {
            return Some(None);
        };
        let plans = PLANS.read().unwrap_or_else(PoisonError::into_inner);
        plans.get(&(twin as usize)).copied()
    }

    /// The plan of `function`. A boundary has none, nor has a method with too many live values.
    pub fn plan(&mut self, function: Function) -> Option<&'static Plan> {
        if let Some(known) = Planner::known(function) {
            return known;
        }
        let built = build::build(function.method()?, &mut self.analyses);
        let mut plans = PLANS.write().unwrap_or_else(PoisonError::into_inner);
        let leak = || built.map(|plan| &*Box::leak(Box::new(plan)));
        *plans.entry(function.twin? as usize).or_insert_with(leak)
    }
}

/// The slots of a set, lowest first.
#[inline(always)]
pub fn slots_in(mut set: SlotSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (set != 0).then(|| set.trailing_zeros() as usize % MOST_SLOTS);
        set &= set.wrapping_sub(1);
        slot
    })
}
