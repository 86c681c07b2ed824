//! Entering, calling and leaving directly emitted code. Its frames are laid out as all generated
//! frames are, so the same stubs and the same unwind information serve them.

use super::super::assembler::{Assembler, Label, asm, with_memory};
use super::{Direct, Mark};
use crate::convention::{
    CONTEXT, EXIT_SP, LARGE_FRAME, PATCH_POINT, RDI, RSI, SCRATCH, STACK_LIMIT, TRAP,
};
use crate::ir::{Address, Condition, Reg};

/// What a function does before its first fragment.
pub struct Prologue {
    /// How far the stack pointer is below the frame base. A multiple of 16.
    pub frame_size: u32,
    /// The count that callers must pass, if any.
    pub arity: Option<u32>,
    /// For code that generated code calls: the offsets in the unit of a `u32` that counts the
    /// calls, and of its limit. From there on, a call goes to the interpreter entry instead.
    pub counter: Option<[i32; 2]>,
}

impl Assembler {
    /// Gives the label to which it sends the calls that it refuses.
    pub(super) fn first_tier_prologue(&mut self, prologue: &Prologue) -> Label {
        let (refuse, frame_size) = (self.label(), prologue.frame_size as i32);
        if let Some(arity) = prologue.arity {
            asm!(self; cmp rsi, arity as i32; jne =>refuse);
        }
        if let Some([count, limit]) = prologue.counter {
            if prologue.frame_size > LARGE_FRAME {
                asm!(self; lea r11, [rsp - frame_size]; cmp r11, [BYTE r15 + STACK_LIMIT as i8]; jb =>refuse);
            }
            asm!(self
                ; mov r11d, [BYTE rdi + count as i8]
                ; cmp r11d, [BYTE rdi + limit as i8]
                ; jae =>refuse
                ; inc r11d
                ; mov [BYTE rdi + count as i8], r11d
            );
        }
        asm!(self; push rbp; mov rbp, rsp; sub rsp, frame_size);
        refuse
    }
}

impl Direct {
    /// Returns the words that are in the result registers, and ends the fragment.
    pub fn leave(&mut self) {
        asm!(self.assembler; leave; ret);
        self.end_with_return();
    }

    /// Enters [`Handlers::trap`](crate::Handlers::trap). Gives the return address.
    pub fn trap(&mut self) -> Mark {
        self.assembler.code.extend(TRAP);
        self.mark()
    }

    /// Ends a fragment that never runs.
    pub fn unreachable(&mut self) {
        asm!(self.assembler; ud2);
        self.exit();
    }

    /// Sets the flags. Gives the condition under which a poll is due.
    pub fn compare_stack_limit(&mut self) -> Condition {
        asm!(self.assembler; cmp rsp, [BYTE r15 + STACK_LIMIT as i8]);
        Condition::Below
    }

    /// Calls a System V function with `words` as both of its arguments. One that walks the stack needs
    /// `exit_sp` set, and so does a profiler.
    pub fn call_native(&mut self, function: u64, words: Address, sets_exit_sp: bool) {
        if sets_exit_sp {
            with_memory!(self.assembler, [mov], Memory::at(CONTEXT, EXIT_SP), [, rsp]);
        }
        self.load_address(RDI, words);
        self.copy(Reg::General(RSI), Reg::General(RDI));
        self.constant(Reg::General(SCRATCH), function);
        asm!(self.assembler; call r11);
    }

    /// Calls the address that lies so many bytes into the unit, which is the first argument.
    pub fn call_guest(&mut self, entry: i32) {
        with_memory!(self.assembler, [call QWORD], Memory::at(RDI, entry), []);
    }

    /// Follows a call that can invalidate its caller. Gives the call's return address.
    pub fn patch_point(&mut self) -> Mark {
        let mark = self.mark();
        self.assembler.code.extend(PATCH_POINT);
        mark
    }
}
