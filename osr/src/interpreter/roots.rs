//! The references of a method that waits in the IR interpreter: its live registers, and the areas
//! that those lead to.

use super::activation::Area;
use crate::roots::live_in;
use hashbrown::HashMap;
use perigord::lifted::{Method, Position, Reg};
use perigord::stack::StackTracer;
use perigord::stack::held::Keep;
use perigord_pe::cache::{Liveness, writes};
use std::cell::RefCell;
use std::rc::Rc;

thread_local! {
    /// Worked out when a collection first finds a method waiting.
    static LIVENESS: RefCell<HashMap<*const Method, Rc<Liveness>>> = RefCell::default();
}

fn liveness_of(method: &'static Method) -> Rc<Liveness> {
    let work_out = || Rc::new(Liveness::of(method));
    let known = LIVENESS.try_with(|all| {
        all.borrow_mut()
            .entry(method)
            .or_insert_with(work_out)
            .clone()
    });
    known.unwrap_or_else(|_| work_out())
}

/// A method during the call at `position`. The pointers are into its stack.
pub(super) struct Waiting {
    pub method: &'static Method,
    pub position: Position,
    pub registers: *const u64,
    pub areas: *const Area,
}

impl Keep for Waiting {
    const IS_NEEDED: bool = true;

    unsafe fn trace(&self, stack: &mut StackTracer) {
        let (view, liveness) = (stack.view(), liveness_of(self.method));
        let results = writes(&self.method.code[self.position as usize]);
        let live = liveness.before(self.position + 1);
        let is_live = |register: &Reg| live.contains(register) && !results.contains(register);
        // SAFETY: the method's registers and areas last for as long as it waits, and those that
        // are live hold values of their types.
        unsafe {
            let mut areas = self.areas;
            while let Some(area) = view.translate(areas).as_ref() {
                stack.add_area(area.addresses());
                areas = area.older;
            }
            let registers = view.translate(self.registers);
            let read = |it: Reg| is_live(&it).then(|| registers.add(it as usize).read());
            for &register in live {
                if let Some(found) = live_in(self.method, register, read, stack) {
                    found.trace(stack);
                }
            }
        }
    }
}
