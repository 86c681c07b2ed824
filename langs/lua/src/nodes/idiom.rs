//! Common uses of builtins, which take less work than the call that they are written as. Each node
//! checks, as it runs, that its callee is that builtin, and otherwise calls it.

use super::dispatch::LazyDispatch;
use super::list::ExtraArguments;
use super::metatable::ShapeChanges;
use super::{Expr, Frame, Operand, Slots, Statement};
use crate::runtime::{call_yieldable, prepend};
use crate::state::{Event, Role, lua};
use crate::table::Table;
use crate::value::{HasResults, Res, Value};
use perigord::{BranchProfile, New, Node, Trace, boundary, lift};

/// Whether a value is this builtin, and no hook would miss a call of it that is left out.
#[lift]
#[inline(always)]
pub fn has_role(value: Value, role: Role) -> bool {
    matches!(value, Value::Function(function) if function.target().root().role == role)
        && !lua().hooks.hear_calls.get()
}

/// `select(n, ...)`, which need not copy `...` if `select` is the builtin.
#[derive(Node, Trace)]
pub struct Select {
    /// What the program calls `select`.
    #[child]
    pub callee: Operand,
    /// The first argument.
    #[child]
    pub selector: Operand,
    /// The other arguments.
    pub values: ExtraArguments,
    /// The code of its site.
    pub site: u64,
    /// Whether to give all results.
    pub wants_all: bool,
    /// Whether it has been given a position.
    #[state]
    pub selects: BranchProfile,
    /// Whether it has been given `"#"`.
    #[state]
    pub counts: BranchProfile,
    /// Whether it has made an ordinary call.
    #[state]
    pub calls: BranchProfile,
}

#[lift]
impl Expr for Select {
    fn execute(&self, frame: &Frame) -> Res {
        let (callee, selector) = (self.callee.get(frame)?, self.selector.get(frame)?);
        (self.values).with(frame, |values| self.select(frame, callee, selector, values))
    }
}

#[lift]
impl Select {
    #[inline(always)]
    fn select(&self, frame: &Frame, callee: Value, selector: Value, values: &[Value]) -> Res {
        if has_role(callee, Role::Select) {
            match selector {
                Value::Int(position) if position != 0 && position >= -(values.len() as i64) => {
                    self.selects.exclude_until_entered();
                    let rest = &values[if position > 0 {
                        values.len().min(position as usize - 1)
                    } else {
                        (position + values.len() as i64) as usize
                    }..];
                    return Ok(match rest.first() {
                        _ if self.wants_all => Value::many(rest),
                        Some(value) => *value,
                        None => Value::Nil,
                    });
                }
                Value::Str(text) if text.length() == 1 && text.byte(0) == b'#' => {
                    self.counts.exclude_until_entered();
                    return Ok(Value::Int(values.len() as i64));
                }
                _ => {}
            }
        }
        self.calls.exclude_until_entered();
        frame.set_site(self.site);
        let results = call_with(callee, selector, values)?;
        Ok(if self.wants_all {
            results
        } else {
            results.first()
        })
    }
}

// SAFETY: it uses nothing after the call.
#[allow(unsafe_code)]
#[boundary(unsafe(unscanned))]
fn call_with(callee: Value, first: Value, rest: &[Value]) -> Res {
    call_yieldable(&prepend(callee, &prepend(first, rest)))
}

/// `setmetatable(object, {__index = class})`, which need not make the metatable if `setmetatable`
/// is the builtin.
#[derive(Node, Trace)]
pub struct Inherit {
    /// What the program calls `setmetatable`.
    #[child]
    pub callee: Operand,
    /// The first argument.
    #[child]
    pub object: Operand,
    /// The value of `__index`.
    #[child]
    pub class: Operand,
    /// The code of its site.
    pub site: u64,
    /// Whether to give all results.
    pub wants_all: bool,
    /// The shapes that it has given.
    #[state]
    pub changes: ShapeChanges,
    /// Whether it has made an ordinary call.
    #[state]
    pub calls: BranchProfile,
}

#[lift]
impl Expr for Inherit {
    fn execute(&self, frame: &Frame) -> Res {
        let (callee, object) = (self.callee.get(frame)?, self.object.get(frame)?);
        let class = self.class.get(frame)?;
        if has_role(callee, Role::SetMetatable)
            && let (Value::Table(table), Value::Table(class)) = (object, class)
            && self.changes.apply(table, class, true)
        {
            return Ok(Value::Table(table));
        }
        self.calls.exclude_until_entered();
        frame.set_site(self.site);
        let results = call_with_metatable(callee, object, class)?;
        Ok(if self.wants_all {
            results
        } else {
            results.first()
        })
    }
}

#[boundary]
fn call_with_metatable(callee: Value, object: Value, class: Value) -> Res {
    call_yieldable(&[callee, object, Value::Table(Table::with_index(class))])
}

/// The `f(object)` of `for ... in f(object)`, which makes no list of results if `f` is `pairs` or
/// `ipairs`.
#[derive(New, Node, Trace)]
pub struct OpenTraversal {
    #[child]
    callee: Operand,
    #[child]
    object: Operand,
    /// The loop's iterator, state, control value and closing value.
    state: Slots,
    site: u64,
    #[state]
    calls: BranchProfile,
    #[state]
    dispatch: LazyDispatch,
}

#[lift]
impl Statement for OpenTraversal {
    fn run(&self, frame: &Frame) -> Res<()> {
        let (callee, object) = (self.callee.get(frame)?, self.object.get(frame)?);
        if let Value::Function(function) = callee {
            if has_role(callee, Role::Ipairs) {
                self.open(frame, function.upvalue(0).get(), object, Value::Int(0));
                return Ok(());
            } else if has_role(callee, Role::Pairs)
                && let Value::Table(table) = object
                && table.lacks(Event::Pairs)
            {
                self.open(frame, function.upvalue(0).get(), object, Value::Nil);
                return Ok(());
            }
        }
        self.call(frame, callee, object)
    }
}

#[lift]
impl OpenTraversal {
    #[inline(always)]
    fn open(&self, frame: &Frame, iterator: Value, state: Value, control: Value) {
        let first = self.state.start;
        frame.set(first, iterator);
        frame.set(first + 1, state);
        frame.set(first + 2, control);
        frame.set(first + 3, Value::Nil);
    }

    #[inline(never)]
    fn call(&self, frame: &Frame, callee: Value, object: Value) -> Res<()> {
        self.calls.exclude_until_entered();
        frame.set_site(self.site);
        let results = self.dispatch.get().call(frame, &[callee, object])?;
        #[explode]
        for slot in self.state.start..self.state.end {
            frame.set(slot, results.nth((slot - self.state.start) as usize));
        }
        Ok(())
    }
}
