//! Loops. All that passes from one iteration to the next is in the frame.

use super::control::Block;
use super::dispatch::Dispatch;
use super::idiom::has_role;
use super::{BREAK, Frame, Operand, Part, Slots, Statement};
use crate::runtime::as_float;
use crate::runtime::{from_builtin, operation_error, type_name_of};
use crate::state::{Lua, Role};
use crate::table::Table;
use crate::text::number::Number;
use crate::value::{HasResults, Res, Value};
use perigord::instrument::Replaceable;
use perigord::{BranchProfile, boundary, lift, specialize};
use perigord::{Children, ConditionProfile, Gc, Loop, LoopBody, Node, Trace};
use perigord_runtime::list::ScanElements;
use perigord_runtime::number::exact_integer;

/// The body of a loop.
#[derive(Children, Trace)]
pub struct Body {
    /// Its statements.
    #[child]
    pub block: Block,
    /// The probes at its end, if there are any.
    #[child]
    pub end: Replaceable<Option<Gc<dyn Statement>>>,
}

#[lift]
impl Body {
    /// Runs it, and returns whether it came to its end without `break`.
    #[inline(always)]
    fn completes(&self, frame: &Frame) -> Res<bool> {
        match self.block.run(frame) {
            Ok(()) => {}
            Err(_) if frame.catch(BREAK) => return Ok(false),
            Err(unwind) => return Err(unwind),
        }
        self.end.with(|end| match end {
            Some(probes) => probes.run(frame),
            None => Ok(()),
        })?;
        Ok(true)
    }
}

/// An iteration may store no site, so this is where an interrupt or a limit finds the function. It is
/// zero where hooks keep the line.
#[lift]
#[inline(always)]
fn enter_loop(frame: &Frame, site: u64) {
    if site != 0 {
        frame.set_site(site);
    }
}

/// A loop that needs no preparation.
#[derive(Node, Trace)]
pub struct Repeat<B: LoopBody<Language = Lua>> {
    /// Its [site](enter_loop).
    pub site: u64,
    /// The loop.
    #[child]
    pub iterations: Loop<B>,
}

#[lift]
impl<B: LoopBody<Language = Lua>> Statement for Repeat<B> {
    fn run(&self, frame: &Frame) -> Res<()> {
        enter_loop(frame, self.site);
        self.iterations.execute(frame)
    }
}

/// An iteration of `while`. That of `repeat` has its test in its body, as a `break`.
#[derive(Node, Trace)]
pub struct While {
    /// Tested first.
    #[child]
    pub condition: Part,
    /// How often that is true.
    #[state]
    pub profile: ConditionProfile,
    /// The body.
    #[child]
    pub body: Body,
}

#[lift]
impl LoopBody for While {
    type Language = Lua;

    #[inline(always)]
    fn step(&self, frame: &Frame) -> Res<bool> {
        Ok(self
            .profile
            .count(self.condition.with(|it| it.test(frame))?)
            && self.body.completes(frame)?)
    }
}

/// The test of `repeat`.
#[derive(Node, Trace)]
pub struct Until {
    /// Ends the loop if it is true.
    #[child]
    pub condition: Operand,
    /// How often it is.
    #[state]
    pub profile: ConditionProfile,
    /// The slots of the body.
    pub locals: Slots,
}

#[lift]
impl Statement for Until {
    fn run(&self, frame: &Frame) -> Res<()> {
        if self.profile.count(self.condition.test(frame)?) {
            self.locals.clear(frame);
            return Err(frame.unwind(BREAK));
        }
        Ok(())
    }
}

/// An iteration of a numeric `for`. An integer loop knows its very last value, so it cannot overflow.
#[derive(Node, Trace)]
pub struct Count {
    /// The slot of the current value. It is `variable` if the body leaves that alone.
    pub counter: u32,
    /// The slot of the last integer, or of the limit of floats. That of the step follows it.
    pub last: u32,
    /// The slot of the visible variable.
    pub variable: u32,
    /// The step if it is an integer constant, or else zero.
    pub fixed_step: i64,
    /// How often the loop ends.
    #[state]
    pub profile: ConditionProfile,
    /// The kinds of loop that it has run.
    #[state]
    pub cases: CountCases,
    /// The body.
    #[child]
    pub body: Body,
}

#[lift]
impl LoopBody for Count {
    type Language = Lua;

    #[inline(always)]
    fn step(&self, frame: &Frame) -> Res<bool> {
        if self.variable != self.counter {
            frame.set(self.variable, frame.get(self.counter));
        }
        if !self.body.completes(frame)? {
            return Ok(false);
        }
        let step = match self.fixed_step {
            0 => frame.get(self.last + 1),
            fixed => Value::Int(fixed),
        };
        Ok(self.advance(frame, frame.get(self.counter), frame.get(self.last), step))
    }
}

#[specialize(pub CountCases, no_splitting)]
impl Count {
    /// Steps the counter, and returns whether the loop goes on.
    #[inline(always)]
    fn advance(&self, frame: &Frame, current: Value, last: Value, step: Value) -> bool {
        match (current, last, step) {
            // A loop may be compiled before its first iteration has ended.
            #[case(integers, inline, always)]
            (Value::Int(current), Value::Int(last), Value::Int(step)) => {
                if self.profile.count(current == last) {
                    return false;
                }
                frame.set(self.counter, Value::Int(current + step));
                true
            }
            // The slot holds the step as a float, even if `fixed_step` is an integer.
            #[case(floats)]
            (Value::Float(current), Value::Float(limit), _)
                if let Value::Float(step) = frame.get(self.last + 1) =>
            {
                let (next, limit) = (current.get() + step.get(), limit.get());
                frame.set(self.counter, Value::float(next));
                if step.get() > 0.0 {
                    next <= limit
                } else {
                    next >= limit
                }
            }
            // Only `debug.setlocal` can mix the types.
            _ => false,
        }
    }
}

/// `for variable = start, limit, step`.
#[derive(Node, Trace)]
pub struct NumericFor {
    /// The initial value.
    #[child]
    pub start: Operand,
    /// The limit.
    #[child]
    pub limit: Operand,
    /// The step.
    #[child]
    pub step: Operand,
    /// The code of its site.
    pub site: u64,
    /// The [site](enter_loop) of its iterations.
    pub loop_site: u64,
    /// The slots of its state and its variable.
    pub locals: Slots,
    /// How often it runs at all.
    #[state]
    pub profile: ConditionProfile,
    /// The kinds of bounds that it has met.
    #[state]
    pub cases: BoundsCases,
    /// The loop.
    #[child]
    pub iterations: Loop<Count>,
}

#[lift]
impl Statement for NumericFor {
    fn run(&self, frame: &Frame) -> Res<()> {
        let (start, limit) = (self.start.get(frame)?, self.limit.get(frame)?);
        let step = self.step.get(frame)?;
        if self.prepare(frame, start, limit, step)? {
            enter_loop(frame, self.loop_site);
            self.iterations.execute(frame)?;
            self.locals.clear(frame);
        }
        Ok(())
    }
}

#[specialize(pub BoundsCases, no_splitting)]
impl NumericFor {
    /// Returns whether the loop runs at all, and if so fills the slots of its state.
    #[inline(always)]
    fn prepare(&self, frame: &Frame, start: Value, limit: Value, step: Value) -> Res<bool> {
        match (start, limit, step) {
            #[case(integers, inline)]
            (Value::Int(start), Value::Int(limit), Value::Int(step)) if step != 0 => {
                Ok(self.prepare_integers(frame, start, limit, step))
            }
            #[case(float_limit)]
            (Value::Int(start), Value::Float(limit), Value::Int(step))
                if step != 0
                    && let Some(limit) = round_limit(limit.get(), step) =>
            {
                Ok(self.prepare_integers(frame, start, limit, step))
            }
            #[case(other_limit)]
            (Value::Int(start), _, Value::Int(step))
                if step != 0
                    && let Some(limit) = clip_limit(limit, step) =>
            {
                Ok(self.prepare_integers(frame, start, limit, step))
            }
            #[case(floats)]
            _ if !matches!((start, step), (Value::Int(_), Value::Int(_)))
                && let (Some(start), Some(limit), Some(step)) =
                    (as_float(start), as_float(limit), as_float(step))
                && step != 0.0 =>
            {
                self.set_state(
                    frame,
                    Value::float(start),
                    Value::float(limit),
                    Value::float(step),
                );
                Ok(!is_past(start, limit, step))
            }
            #[case(coerced)]
            _ => {
                frame.set_site(self.site);
                let Some((start, limit, step)) = prepare_floats(start, limit, step)? else {
                    return Ok(false);
                };
                self.set_state(
                    frame,
                    Value::float(start),
                    Value::float(limit),
                    Value::float(step),
                );
                Ok(true)
            }
        }
    }

    #[inline(always)]
    fn prepare_integers(&self, frame: &Frame, start: i64, limit: i64, step: i64) -> bool {
        let runs = if step > 0 {
            start <= limit
        } else {
            start >= limit
        };
        if !self.profile.profile(runs) {
            return false;
        }
        let last = last_value(start, limit, step);
        self.set_state(frame, Value::Int(start), Value::Int(last), Value::Int(step));
        true
    }

    #[inline(always)]
    fn set_state(&self, frame: &Frame, first: Value, last: Value, step: Value) {
        let count = self.iterations.body();
        frame.set(count.counter, first);
        frame.set(count.last, last);
        frame.set(count.last + 1, step);
    }
}

/// The last integer that is within a float limit, unless that is out of range.
#[lift]
#[inline(always)]
fn round_limit(limit: f64, step: i64) -> Option<i64> {
    exact_integer(if step > 0 {
        limit.floor()
    } else {
        limit.ceil()
    })
}

/// Any limit, as an integer. `None` if it is no number, or if no integer is within it.
#[boundary(pure)]
fn clip_limit(limit: Value, step: i64) -> Option<i64> {
    let (limit, end) = match limit.to_number()? {
        Number::Integer(limit) => return Some(limit),
        Number::Float(limit) => (limit, -(i64::MIN as f64)),
    };
    match step > 0 {
        true => (limit >= -end).then(|| limit.floor() as i64),
        false => (limit < end).then(|| limit.ceil() as i64),
    }
}

#[lift]
#[inline(always)]
fn last_value(start: i64, limit: i64, step: i64) -> i64 {
    if step == 1 || step == -1 {
        limit
    } else if step > 0 {
        limit - ((limit - start) as u64 % step as u64) as i64
    } else {
        limit + ((start - limit) as u64 % (0 - step) as u64) as i64
    }
}

/// The three values of a loop over floats, or `None` if it does not run.
#[boundary]
fn prepare_floats(start: Value, limit: Value, step: Value) -> Res<Option<(f64, f64, f64)>> {
    let float = |value: Value, role: &str| {
        let message = || {
            format!(
                "bad 'for' {role} (number expected, got {})",
                type_name_of(value)
            )
        };
        value.to_float().ok_or_else(|| operation_error(message()))
    };
    let has_integers = matches!((start, step), (Value::Int(_), Value::Int(_)));
    if has_integers && matches!(step, Value::Int(0)) {
        return Err(operation_error("'for' step is zero"));
    }
    let (limit, step) = (float(limit, "limit")?, float(step, "step")?);
    let start = float(start, "initial value")?;
    if step == 0.0 {
        return Err(operation_error("'for' step is zero"));
    }
    Ok((!has_integers && !is_past(start, limit, step)).then_some((start, limit, step)))
}

/// Whether a loop over floats ends before it starts.
#[lift]
#[inline(always)]
fn is_past(start: f64, limit: f64, step: f64) -> bool {
    if step > 0.0 {
        limit < start
    } else {
        start < limit
    }
}

/// An iteration of a generic `for`.
///
/// If its iterator is `next` or that of `ipairs`, it is never called. Its slot then holds `Nothing`,
/// and that of the control value a cursor as a `Pointer`, or the latest index.
#[derive(Node, Trace)]
pub struct Iterate {
    /// The slot of the iterator. Those of the state and the control value follow.
    pub iterator: u32,
    /// The slots of the visible variables.
    pub variables: Slots,
    /// The code of its site.
    pub site: u64,
    /// How often the loop ends.
    #[state]
    pub profile: ConditionProfile,
    /// The cases that it has met.
    #[state]
    pub cases: IterateCases,
    /// The types of the arrays that it has met.
    #[state]
    pub elements: ScanElements,
    /// Whether `next` has found an entry in the array part.
    #[state]
    pub in_array: BranchProfile,
    /// Whether it has had to look beyond the array part.
    #[state]
    pub beyond_array: BranchProfile,
    /// Whether `ipairs` has had to ask a metatable.
    #[state]
    pub inherits: BranchProfile,
    /// Calls the iterator.
    #[child]
    pub dispatch: Dispatch,
    /// The body.
    #[child]
    pub body: Body,
}

#[lift]
impl LoopBody for Iterate {
    type Language = Lua;

    #[inline(always)]
    fn step(&self, frame: &Frame) -> Res<bool> {
        let (iterator, state) = (frame.get(self.iterator), frame.get(self.iterator + 1));
        let control = frame.get(self.iterator + 2);
        Ok(self.advance(frame, iterator, state, control)? && self.body.completes(frame)?)
    }
}

#[specialize(pub IterateCases, no_splitting)]
impl Iterate {
    /// Sets the variables, and returns whether the loop goes on.
    #[inline(always)]
    fn advance(&self, frame: &Frame, iterator: Value, state: Value, control: Value) -> Res<bool> {
        match (iterator, state, control) {
            #[case(ipairs)]
            (Value::Nothing, Value::Table(table), Value::Int(latest)) => {
                self.advance_index(frame, table, latest)
            }
            #[case(next)]
            (Value::Nothing, Value::Table(table), Value::Pointer(cursor)) => {
                Ok(self.advance_cursor(frame, table, cursor))
            }
            #[case(call)]
            _ => self.call(frame, iterator, state, control),
        }
    }

    /// Like [`Table::get_int`], without a search in the code of a loop that has never needed one.
    #[inline(always)]
    fn element(&self, table: Table, key: i64) -> Value {
        if let Some(element) = self.elements.read(table.array(), key as usize - 1) {
            element
        } else if table.is_unhashed() {
            Value::Nil
        } else {
            self.beyond_array.exclude_until_entered();
            table.get_hashed_int(key)
        }
    }

    /// A step of `ipairs`.
    #[inline(always)]
    fn advance_index(&self, frame: &Frame, table: Table, latest: i64) -> Res<bool> {
        let key = Value::Int(latest + 1);
        let mut value = self.element(table, latest + 1);
        if value.is_nil() && !table.is_plain() {
            self.inherits.exclude_until_entered();
            frame.set_site(self.site);
            self.clear_variables(frame);
            value = from_builtin::index(Value::Table(table), key)?;
        }
        Ok(!self.profile.count(value.is_nil()) && self.enter(frame, key, key, value))
    }

    /// A step of `next`.
    #[inline(always)]
    fn advance_cursor(&self, frame: &Frame, table: Table, cursor: usize) -> bool {
        if let Some(value) = self.elements.read(table.array(), cursor)
            && !value.is_nil()
        {
            self.in_array.exclude_until_entered();
            let key = Value::Int(cursor as i64 + 1);
            return self.enter(frame, Value::Pointer(cursor + 1), key, value);
        }
        let (cursor, key, value) = table.entry_from(cursor);
        if self.profile.count(key.is_nil()) {
            return false;
        }
        self.beyond_array.exclude_until_entered();
        self.enter(frame, Value::Pointer(cursor), key, value)
    }

    /// They are out of scope while Lua code finds their next values, and must keep nothing alive.
    #[inline(always)]
    fn clear_variables(&self, frame: &Frame) {
        #[explode]
        for slot in self.variables.start..self.variables.end {
            frame.set(slot, Value::Nil);
        }
    }

    #[inline(never)]
    fn call(&self, frame: &Frame, iterator: Value, state: Value, control: Value) -> Res<bool> {
        frame.set_site(self.site);
        self.clear_variables(frame);
        let results = self.dispatch.call(frame, &[iterator, state, control])?;
        if self.profile.count(results.first().is_nil()) {
            return Ok(false);
        }
        frame.set(self.iterator + 2, results.first());
        #[explode]
        for slot in self.variables.start..self.variables.end {
            frame.set(slot, results.nth((slot - self.variables.start) as usize));
        }
        Ok(true)
    }

    #[inline(always)]
    fn enter(&self, frame: &Frame, control: Value, key: Value, value: Value) -> bool {
        frame.set(self.iterator + 2, control);
        frame.set(self.variables.start, key);
        #[explode]
        for slot in self.variables.start + 1..self.variables.end {
            frame.set(
                slot,
                if slot == self.variables.start + 1 {
                    value
                } else {
                    Value::Nil
                },
            );
        }
        true
    }
}

/// `for ... in`, once its four values are in their slots.
#[derive(Node, Trace)]
pub struct GenericFor {
    /// The iterators that it has met.
    #[state]
    pub cases: IteratorCases,
    /// The loop.
    #[child]
    pub iterations: Loop<Iterate>,
}

#[lift]
impl Statement for GenericFor {
    fn run(&self, frame: &Frame) -> Res<()> {
        let slot = self.iterations.body().iterator;
        self.prepare(frame, slot, frame.get(slot + 1), frame.get(slot + 2));
        self.iterations.execute(frame)
    }
}

#[specialize(pub IteratorCases, no_splitting)]
impl GenericFor {
    /// Marks the iterator in `slot` if [`Iterate`] can do its work without calling it.
    #[inline(always)]
    fn prepare(&self, frame: &Frame, slot: u32, state: Value, control: Value) {
        match (state, control) {
            #[case(next)]
            (Value::Table(_), Value::Nil) if has_role(frame.get(slot), Role::Next) => {
                frame.set(slot, Value::Nothing);
                frame.set(slot + 2, Value::Pointer(0));
            }
            #[case(ipairs)]
            (Value::Table(_), Value::Int(_)) if has_role(frame.get(slot), Role::NextIndex) => {
                frame.set(slot, Value::Nothing);
            }
            #[case(call)]
            _ => {}
        }
    }
}
