//! The references among the live registers of a lifted method, compiled or interpreted.

use perigord::lifted::{Kind, Method, Reg, Role};
use perigord::stack::{Pointee, StackTracer};

/// What a register holds: a word or, in compiled code, an address that does not exist yet.
pub(crate) trait Content: Copy {
    fn as_word(self) -> Option<u64>;
}

impl Content for u64 {
    fn as_word(self) -> Option<u64> {
        Some(self)
    }
}

/// Something that a method will use again.
pub(crate) enum Live<C> {
    /// A word that may be an address.
    Word(C),
    /// So many guest values, and the tags that are references.
    Values(C, usize, u64),
    /// A pointer to an unknown number of guest values, and the same.
    ValueArea(C, u64),
}

/// What has to be kept alive for `register`. `read` gives the content of a register, if it is live.
pub(crate) fn live_in<C: Content>(
    method: &Method,
    register: Reg,
    read: impl Fn(Reg) -> Option<C>,
    stack: &StackTracer,
) -> Option<Live<C>> {
    if let Kind::Int | Kind::Float = method.registers[register as usize].kind {
        return None;
    }
    let (content, word) = (read(register)?, |other| read(other)?.as_word());
    Some(match method.role_of(register) {
        Some(Role::Payload { reference_tags, .. }) => match word(register - 1) {
            Some(tag) if reference_tags >> (tag & 63) & 1 == 0 => return None,
            _ => Live::Word(content),
        },
        Some(Role::Pointer(of)) => match stack.pointee(of) {
            Pointee::Slice(tags) if let Some(count) = word(register + 1) => {
                Live::Values(content, count as usize, tags)
            }
            Pointee::Slice(tags) | Pointee::Value(tags) => Live::ValueArea(content, tags),
            Pointee::Other => Live::Word(content),
        },
        None => Live::Word(content),
    })
}

impl Live<u64> {
    /// # Safety
    /// It is what a method on the tracer's stack will use again.
    #[allow(unsafe_code)]
    pub(crate) unsafe fn trace(self, stack: &mut StackTracer) {
        match self {
            Live::Word(word) => stack.trace_word(word as usize),
            // SAFETY: the caller's promise.
            Live::Values(first, count, tags) => unsafe {
                stack.trace_values(first as usize, count, tags);
            },
            Live::ValueArea(pointer, tags) => stack.trace_value_area(pointer as usize, tags),
        }
    }
}
