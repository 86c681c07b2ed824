//! Functions that lifted code can call: native code, and for `#[lift]` a twin that builds its IR.

use super::{Inst, Method, Variables};
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use std::sync::LazyLock;

/// Calls a Rust function on flattened arguments and writes its flattened result. It reads every
/// argument before it writes, so the two buffers may be the same. A panic unwinds through it.
pub type Thunk = unsafe extern "C-unwind" fn(arguments: *const u64, results: *mut u64);

/// What a native call may do. Each level includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effects {
    /// The result depends on the arguments and on immutable memory alone.
    Pure,
    /// Reads any memory and allocates, but changes no cell that existed before.
    Allocates,
    /// Writes cells, which may invalidate code.
    Writes,
    /// Runs guest code, polls, collects, walks the stack or switches stacks.
    All,
}

/// A `#[lift]` or `#[boundary]` function.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// Such as `Add::execute`.
    pub name: &'static str,
    /// The code that the interpreter runs.
    pub native: Thunk,
    /// What `native` may do. `All` for a lifted function.
    pub effects: Effects,
    /// Whether it returns a `Result`, whose first word is 1 for `Err`.
    pub fallible: bool,
    /// Whether its result can hold a `Gc`.
    pub returns_cells: bool,
    /// The length of its script, which tells roughly how large its IR is. Zero for a boundary.
    pub script_bytes: u32,
    /// Builds the IR. `None` for a boundary.
    pub twin: Option<fn(Variables) -> Method>,
}

/// The methods built so far, by the address of their twins.
static METHODS: LazyLock<Mutex<HashMap<(usize, Variables), &'static Method>>> =
    LazyLock::new(Mutex::default);

/// Builds every function that a method built so far calls, on any path, and so on from those.
pub(super) fn build_callees() {
    let mut pending: Vec<_> = METHODS.lock().values().copied().collect();
    let mut seen = HashSet::new();
    while let Some(method) = pending.pop() {
        if seen.insert(std::ptr::from_ref(method)) {
            pending.extend(method.code.iter().filter_map(|inst| match inst {
                Inst::Call { callee, .. } => callee.function.method(),
                _ => None,
            }));
        }
    }
}

impl Function {
    /// The IR, built once per process. `None` for a boundary.
    pub fn method(&self) -> Option<&'static Method> {
        self.method_with(Variables::Unnamed)
    }

    /// Like [`Function::method`], with or without the names of its variables.
    pub fn method_with(&self, variables: Variables) -> Option<&'static Method> {
        let twin = self.twin?;
        let key = (twin as usize, variables);
        if let Some(method) = METHODS.lock().get(&key) {
            return Some(method);
        }
        let built = twin(variables);
        let mut methods = METHODS.lock();
        Some(
            methods
                .entry(key)
                .or_insert_with(|| Box::leak(Box::new(built))),
        )
    }
}

/// Whom an [`Inst::Call`](super::Inst::Call) calls.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    /// The function. For a `dyn` call it has no twin, and its native code dispatches.
    pub function: Function,
    /// For a `dyn` call, whose first two arguments are the receiver's address and vtable: finds the
    /// implementation, which takes the same arguments without the vtable. The receiver must be live.
    pub resolve: Option<unsafe fn(receiver: u64, vtable: u64) -> Function>,
    /// The line of the call in its method's file, for reports.
    pub line: u32,
}
