//! `#operand`.

use super::metamethod_of;
use crate::nodes::dispatch::LazyDispatch;
use crate::nodes::{Expr, Frame, Operand};
use crate::runtime::length;
use crate::state::Event;
use crate::table::{RawLength, Table};
use crate::value::{Res, Value};
use perigord::{BranchProfile, New, Node, Trace, lift, specialize};

/// `#operand`.
#[derive(New, Node, Trace)]
pub struct Length {
    #[child]
    operand: Operand,
    site: u64,
    #[state]
    cases: LengthCases,
    #[state]
    raw: RawLength,
    #[state]
    has_metatable: BranchProfile,
    /// Calls `__len`.
    #[state]
    handler: LazyDispatch,
}

#[lift]
impl Expr for Length {
    fn execute(&self, frame: &Frame) -> Res {
        let value = self.operand.get(frame)?;
        self.measure(frame, value)
    }
}

#[specialize(LengthCases, no_splitting)]
impl Length {
    #[inline(always)]
    fn measure(&self, frame: &Frame, value: Value) -> Res {
        match value {
            #[case(table)]
            Value::Table(table) => self.measure_table(frame, table),
            #[case(string)]
            Value::Str(text) => Ok(Value::Int(text.length() as i64)),
            _ => {
                frame.set_site(self.site);
                length(value)
            }
        }
    }
}

#[lift]
impl Length {
    #[inline(always)]
    fn measure_table(&self, frame: &Frame, table: Table) -> Res {
        let handler = metamethod_of(table, Event::Length, &self.has_metatable);
        if handler.is_nil() {
            return Ok(Value::Int(self.raw.of(table)));
        }
        frame.set_site(self.site);
        let operand = Value::Table(table);
        self.handler.call(frame, &[handler, operand, operand])
    }
}
