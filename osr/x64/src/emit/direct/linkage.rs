//! Putting first-tier code together: its prologue, its fragments, and the jumps between them.

use crate::convention::STACK_LIMIT;
use crate::emit::assembler::{Assembler, Label, asm, jump_if, with_condition};
use crate::ir::Condition;
use perigord_backend::LARGE_FRAME;
use perigord_backend::direct::{Fragments, JumpBytes, Layout, Prologue};

const JUMP_BYTES: JumpBytes = JumpBytes {
    conditional: 6,
    plain: 5,
};

/// More than the prologue and the jump to the interpreter take.
const FIXED_BYTES: usize = 128;

/// The finished code of `fragments`, whose instructions are in `bodies`.
pub(super) fn link(
    prologue: &Prologue,
    bodies: &[u8],
    fragments: Fragments<Condition>,
) -> (Vec<u8>, Layout<Condition>) {
    let mut code = Assembler::first_pass();
    code.code.reserve_ops(FIXED_BYTES);
    let refuse = code.first_tier_prologue(prologue);
    let layout = fragments.lay_out(bodies.len() as u32, code.offset(), JUMP_BYTES);
    let all_jumps = layout.pieces().len() * JUMP_BYTES.conditional as usize;
    code.code
        .reserve_ops(bodies.len() + all_jumps + FIXED_BYTES);
    for piece in layout.pieces() {
        code.code.extend(&bodies[piece.body]);
        let distance =
            |code: &Assembler, bytes, target: u32| target as i32 - (code.offset() + bytes) as i32;
        if let Some((condition, target)) = piece.branch {
            let distance = distance(&code, JUMP_BYTES.conditional, target);
            jump_if!(code, condition, [DWORD distance]);
        }
        if let Some(target) = piece.jump {
            let distance = distance(&code, JUMP_BYTES.plain, target);
            asm!(code; jmp DWORD distance);
        }
    }
    code.place(refuse);
    code.jump_to_interpreter();
    (code.finish(), layout)
}

impl Assembler {
    /// Gives the label to which it sends the calls that it refuses.
    fn first_tier_prologue(&mut self, prologue: &Prologue) -> Label {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::convention::PATCH_POINT;
    use crate::disassembly::disassemble;
    use crate::emit::direct::Direct;
    use perigord_backend::Annotations;
    use perigord_backend::direct::Assembler as _;

    const PROLOGUE: Prologue = Prologue {
        frame_size: 0,
        arity: None,
        counter: None,
    };

    /// What `emit` gives after the prologue, an instruction to each part.
    fn listing(emit: impl FnOnce(&mut Direct)) -> String {
        let mut code = Direct::new(0).unwrap();
        emit(&mut code);
        let (bytes, _) = code.finish(&PROLOGUE);
        let annotations = Annotations {
            text_bytes: bytes.len() as u32,
            ..Annotations::default()
        };
        let text = disassemble(&bytes, &annotations, false);
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        lines[3..lines.len() - 1].join("; ")
    }

    fn note(code: &mut Direct, number: u64) {
        code.constant(0, number);
    }

    #[test]
    fn what_only_leads_to_an_exit_goes_last() {
        let text = listing(|code| {
            let [fails, holds] = code.branch(Condition::Equal);
            code.resume(fails);
            note(code, 1);
            let later = code.fragment();
            code.jump(later);
            code.resume(later);
            code.unreachable();
            code.resume(holds);
            note(code, 2);
            code.leave();
        });
        assert_eq!(text, "jne L0; mov eax, 2; leave; ret; L0:; mov eax, 1; ud2");
    }

    #[test]
    fn a_path_that_was_interrupted_is_put_together_again() {
        let text = listing(|code| {
            let [fails, holds] = code.branch(Condition::Less);
            for (fragment, number) in [(fails, 1), (holds, 2), (fails, 3)] {
                code.resume(fragment);
                note(code, number);
            }
            code.leave();
            code.resume(holds);
            code.leave();
        });
        assert_eq!(
            text,
            "jl L0; mov eax, 1; mov eax, 3; leave; ret; L0:; mov eax, 2; leave; ret"
        );
    }

    #[test]
    fn a_mark_that_nothing_leads_to_has_no_offset() {
        let mut code = Direct::new(0).unwrap();
        let reached = code.patch_point();
        code.leave();
        let island = code.fragment();
        code.resume(island);
        let unreached = code.patch_point();
        code.jump(island);
        let (bytes, layout) = code.finish(&PROLOGUE);
        let offset = layout.offset(reached).unwrap() as usize;
        assert!(bytes[offset..].starts_with(&PATCH_POINT));
        assert_eq!(layout.offset(unreached), None);
    }

    #[test]
    fn a_loop_that_never_ends_stays_in_line() {
        let text = listing(|code| {
            let top = code.fragment();
            code.jump(top);
            code.resume(top);
            let [again, stops] = code.branch(Condition::Below);
            code.resume(stops);
            code.unreachable();
            code.resume(again);
            note(code, 1);
            code.jump(top);
        });
        assert_eq!(text, "L0:; jb L1; mov eax, 1; jmp L0; L1:; ud2");
    }
}
