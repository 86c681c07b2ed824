//! The loop node: it counts iterations, and hands a hot loop to compiled code in mid-run.
//!
//! Invariant: a `Unit` whose class is one of `Loop<B>`'s two is the start of a `Loop<B>`. All state that
//! passes from one iteration to the next is in the frame, so either side can take over between two.
#![allow(unsafe_code)]

use super::frame::Frame;
use crate::compilation::hook::{LoopOutcome, Unit, UnitClass};
use crate::compilation::intrinsics::in_compiled_code;
use crate::compilation::primitives::{in_first_tier, rarely};
use crate::compilation::unit::{UNCOMPILED, loop_class, new_unit};
use crate::engine::{context, poll_in_loop};
use crate::function_of;
use crate::guest::language::Language;
use crate::guest::source::Location;
use crate::guest::value::Unwind;
use crate::heap::Trace;
use crate::lifted::raw::cast;
use crate::node::{Children, FreshCopy, Node, NodeClass, SourcePlace};
use perigord_macros::{boundary, lift};
use std::cell::Cell;

/// How many iterations a whole run in compiled code counts for in the loops and the function around.
const COMPILED_RUN_WEIGHT: u32 = 8;

/// One iteration of a [`Loop`], its test included.
#[lift]
pub trait LoopBody: Node + Children {
    /// The language that it belongs to.
    type Language: Language;

    /// Runs an iteration, and returns whether another is to follow. Test for the end with
    /// [`ConditionProfile::count`](crate::ConditionProfile::count), which keeps the exit compiled in.
    fn step(&self, frame: &Frame<Self::Language>) -> Result<bool, Unwind>;
}

/// Repeats a [`LoopBody`]. Hold it by value, as a `#[child]` of the language's own node.
/// Under a compiler it panics if it runs outside the heap, or has moved since it last ran.
///
/// ```
/// # mod calc { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/calc.rs")); }
/// # use calc::*;
/// use perigord::{ConditionProfile, Engine, Frame, Loop, LoopBody, Node, Trace, Unwind, lift};
///
/// /// Halves slot 0 until it is odd.
/// #[derive(Default, Node, Trace)]
/// struct Halve(#[state] ConditionProfile);
///
/// #[lift]
/// impl LoopBody for Halve {
///     type Language = Calc;
///
///     fn step(&self, frame: &Frame<Calc>) -> Result<bool, Unwind> {
///         if let Value::Int(number) = frame.get(0) && self.0.count(number % 2 == 0) {
///             frame.set(0, Value::Int(number / 2));
///             return Ok(true);
///         }
///         Ok(false)
///     }
/// }
///
/// #[derive(Node, Trace)]
/// struct OddPart(#[child] Loop<Halve>);
///
/// #[lift]
/// impl Expr for OddPart {
///     fn evaluate(&self, frame: &Frame<Calc>) -> Result<Value, Unwind> {
///         frame.set(0, frame.argument(0));
///         self.0.execute(frame)?;
///         Ok(frame.get(0))
///     }
/// }
///
/// let result = Engine::builder().build(|| Calc).enter(|_| {
///     function(OddPart(Loop::new(Halve::default(), None))).call(&[Value::Int(48)])
/// });
/// assert_eq!(result.unwrap(), Value::Int(3));
/// ```
#[derive(Trace)]
#[repr(C)]
pub struct Loop<B> {
    unit: Unit,
    body: B,
    location: Option<Location>,
    /// Where it lay when it first ran under a compiler. Compiled code holds that address.
    address: Cell<usize>,
}

impl<B: LoopBody> Loop<B> {
    const CLASS: UnitClass = loop_class::<B::Language>(
        || function_of!(iterate_compiled::<B>),
        |unit| Self::of(unit),
        |unit, _| Self::of(unit).location.clone(),
    );

    const REGION_CLASS: UnitClass = UnitClass {
        name: |_| "region".into(),
        is_region: true,
        ..Self::CLASS
    };

    /// A loop over `body`. The compiler's reports name it by `location`.
    pub fn new(body: B, location: Option<Location>) -> Self {
        Loop::of_class(&Self::CLASS, body, location)
    }

    /// The loop of a [`Region`](super::regions::Region).
    pub(super) fn apart(body: B, location: Option<Location>) -> Self {
        Loop::of_class(&Self::REGION_CLASS, body, location)
    }

    fn of_class(class: &'static UnitClass, body: B, location: Option<Location>) -> Self {
        Loop {
            unit: new_unit(class, None),
            body,
            location,
            address: Cell::new(0),
        }
    }

    fn of(unit: &Unit) -> &Self {
        // SAFETY: the module's invariant; only the classes call this.
        unsafe { cast::<Unit, Self>(unit) }
    }

    /// Interprets until the loop ends, or until the function's loop clock has advanced by this
    /// loop's countdown. Nested loops advance the same clock.
    #[inline(always)]
    fn count_down(&self, frame: &Frame<B::Language>) -> Result<bool, Unwind> {
        let function = frame.target().header();
        let started = function.loop_clock.get();
        let mut iterations = 0u32;
        let (more, elapsed) = loop {
            let more = poll_in_loop().and_then(|()| self.body.step(frame));
            iterations = iterations.wrapping_add(1);
            let now = function.loop_clock.get().wrapping_add(1);
            function.loop_clock.set(now);
            let elapsed = now.wrapping_sub(started);
            if !matches!(more, Ok(true)) || elapsed >= self.unit.countdown.get() {
                break (more, elapsed);
            }
        };
        let unit = &self.unit;
        unit.iterations.update(|all| all.saturating_add(iterations));
        unit.countdown
            .update(|left| left.saturating_sub(iterations));
        unit.warm(elapsed.saturating_sub(iterations));
        function.unit.warm(iterations);
        more
    }

    #[inline(always)]
    fn count_run(&self) {
        if self.address.get() != std::ptr::from_ref(self) as usize {
            self.check_address();
        }
        self.unit.runs.update(|runs| runs.saturating_add(1));
    }

    #[cold]
    #[inline(never)]
    fn check_address(&self) {
        let (context, address) = (context(), std::ptr::from_ref(self) as usize);
        let is_first_run = self.address.replace(address) == 0;
        assert!(
            context.compiler().is_none()
                || is_first_run && context.heap.cell_containing(address).is_some(),
            "a `Loop<{}>` lies outside the heap or has moved since it ran, but compiled code keeps \
             its address: hold it by value in a node behind a `Gc`",
            std::any::type_name::<B>()
        );
    }

    #[inline(never)]
    fn ask_compiler(&self, frame: &Frame<B::Language>) -> LoopOutcome {
        let Some(compiler) = context().compiler() else {
            self.unit.countdown.set(UNCOMPILED);
            return LoopOutcome::Interpret;
        };
        compiler.enter_loop(&self.unit, frame.header())
    }
}

/// If compiled code has ended a loop on `frame`, counts that for the loops and the function around.
pub(super) fn count_compiled_run<L: Language>(frame: &Frame<L>, outcome: LoopOutcome) {
    if outcome != LoopOutcome::Interpret {
        let function = frame.target().header();
        (function.loop_clock).update(|now| now.wrapping_add(COMPILED_RUN_WEIGHT));
        function.unit.warm(COMPILED_RUN_WEIGHT);
    }
}

#[lift]
impl<B: LoopBody> Loop<B> {
    /// Runs the loop to its end, or until a signal or an error leaves it.
    #[inline(always)]
    pub fn execute(&self, frame: &Frame<B::Language>) -> Result<(), Unwind> {
        match iterate_compiled::<B>(&self.unit, frame) {
            LoopOutcome::Finished => Ok(()),
            LoopOutcome::Unwinding => Err(Unwind),
            LoopOutcome::Interpret => self.interpret(frame).into_result(),
        }
    }

    /// The body.
    #[inline(always)]
    pub fn body(&self) -> &B {
        &self.body
    }

    /// Runs the loop to its end, so it never gives [`LoopOutcome::Interpret`]. Compiled code would take
    /// the `Err` of a boundary for an error, where this may be a signal.
    // SAFETY: it holds only the loop and the frame, which its caller keeps alive.
    #[inline]
    #[boundary(unsafe(unscanned))]
    fn interpret(&self, frame: &Frame<B::Language>) -> LoopOutcome {
        self.count_run();
        loop {
            if self.unit.countdown.get() == 0 {
                let outcome = self.ask_compiler(frame);
                if outcome != LoopOutcome::Interpret {
                    count_compiled_run(frame, outcome);
                    return outcome;
                }
            }
            match self.count_down(frame) {
                Ok(true) => {}
                Ok(false) => return LoopOutcome::Finished,
                Err(_) => return LoopOutcome::Unwinding,
            }
        }
    }

    /// Runs a body that never repeats, in its own code if it has any. That does not warm the code
    /// around it, which would gain nothing from being compiled.
    // SAFETY: as for `interpret`.
    #[inline]
    #[boundary(unsafe(unscanned))]
    pub(super) fn run_once(&self, frame: &Frame<B::Language>) -> LoopOutcome {
        self.count_run();
        if self.unit.countdown.get() == 0 {
            let outcome = self.ask_compiler(frame);
            if outcome != LoopOutcome::Interpret {
                return outcome;
            }
        }
        self.unit.iterations.update(|all| all.saturating_add(1));
        self.unit.countdown.update(|left| left.saturating_sub(1));
        match self.body.step(frame) {
            Ok(_) => LoopOutcome::Finished,
            Err(_) => LoopOutcome::Unwinding,
        }
    }
}

/// The loop as compiled code runs it. After a deoptimisation it ends with the current iteration.
#[lift]
#[inline(always)]
fn iterate_compiled<B: LoopBody>(unit: &Unit, frame: &Frame<B::Language>) -> LoopOutcome {
    let site = frame.site();
    loop {
        if in_first_tier() {
            let iterations = unit.iterations.get();
            if iterations < unit.review_at.get() {
                unit.iterations.set(iterations + 1);
            } else {
                rarely();
                let outcome = review_loop::<B::Language>(unit, frame);
                if outcome != LoopOutcome::Interpret {
                    return outcome;
                }
            }
        } else if !in_compiled_code() {
            return LoopOutcome::Interpret;
        }
        if poll_in_loop().is_err() {
            return LoopOutcome::Unwinding;
        }
        // SAFETY: the module's invariant.
        match unsafe { cast::<Unit, Loop<B>>(unit) }.body.step(frame) {
            Ok(true) if in_first_tier() => {}
            // Restoring the site makes it the same in every iteration, so it needs no phi.
            Ok(true) => frame.set_site(site),
            Ok(false) => return LoopOutcome::Finished,
            Err(_) => return LoopOutcome::Unwinding,
        }
    }
}

// SAFETY: it holds only the loop and the frame, which its caller keeps alive.
#[boundary(unsafe(unscanned))]
fn review_loop<L: Language>(unit: &Unit, frame: &Frame<L>) -> LoopOutcome {
    let compiler = context()
        .compiler()
        .expect("first-tier code has a compiler");
    compiler.review_loop(unit, frame.header())
}

impl<B: LoopBody> Children for Loop<B> {
    fn for_each_node(&self, visit: &mut dyn FnMut(&dyn Node)) {
        visit(self);
    }

    fn fresh_copy(&self) -> Self {
        Loop::of_class(
            self.unit.class,
            self.body.fresh_copy(),
            self.location.clone(),
        )
    }

    fn held_place(&self) -> Option<SourcePlace> {
        self.source_place()
    }
}

impl<B: LoopBody> Node for Loop<B> {
    fn node_class(&self) -> &'static NodeClass {
        &const { NodeClass::new("Loop", &["body"], &[]) }
    }

    fn visit_children(&self, visit: &mut dyn FnMut(&'static str, &dyn Node)) {
        visit("body", &self.body);
    }

    fn visit_states(&self, _: &mut dyn FnMut(&'static str, Option<String>)) {}

    fn as_node(&self) -> &dyn Node {
        self
    }

    fn allocate_fresh_copy(&self) -> FreshCopy {
        FreshCopy::of(self)
    }

    fn source_place(&self) -> Option<SourcePlace> {
        Some(SourcePlace::Span(self.location.as_ref()?.span))
    }

    fn loop_unit(&self) -> Option<&Unit> {
        Some(&self.unit)
    }
}

/// Calls `visit` with the innermost loop of `function` that holds the loop `inner`, if there is one.
pub fn with_enclosing_loop(function: &Unit, inner: &Unit, visit: &mut dyn FnMut(&Unit)) {
    fn search(
        node: &dyn Node,
        outer: Option<&Unit>,
        inner: &dyn Node,
        visit: &mut dyn FnMut(&Unit),
    ) {
        if std::ptr::addr_eq(node, inner) {
            return outer.into_iter().for_each(visit);
        }
        let outer = node.loop_unit().or(outer);
        node.visit_children(&mut |_, child| search(child, outer, inner, visit));
    }
    let [function, inner] = [function, inner].map(|unit| (unit.class.tree)(unit));
    search(function, None, inner, visit);
}
