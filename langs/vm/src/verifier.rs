//! Checks that each instruction is always reached with the same number of values on the stack.

use super::assembler::Fault;
use super::bytecode::{Function, Op};

/// Gives the most values that the stack holds. `arities` has that of each function of the program.
pub fn verify(function: &Function, arities: &[u32]) -> Result<u32, Fault> {
    let (mut depths, mut most) = (vec![None; function.code.len()], 0);
    // A `goto` leaves the stack empty, and may reach any landing.
    let is_landing = |&index: &u32| matches!(function.code[index as usize], Op::Landing);
    let starts = (0..function.code.len() as u32)
        .filter(is_landing)
        .chain([0]);
    let mut pending: Vec<_> = starts.map(|index| (index, 0, function.span)).collect();
    while let Some((index, depth, origin)) = pending.pop() {
        let Some(known) = depths.get_mut(index as usize) else {
            return Err(("control runs off the end of the function".into(), origin));
        };
        let (op, span) = (
            function.code[index as usize],
            function.spans[index as usize],
        );
        match known.replace(depth) {
            Some(other) if other == depth => continue,
            Some(other) => {
                return Err((
                    format!("the stack may hold {other} or {depth} values"),
                    span,
                ));
            }
            None => {}
        }
        let (pops, pushes) = match op {
            Op::Jump(_) | Op::Landing => (0, 0),
            Op::Integer(_) | Op::Float(_) | Op::Load(_) => (0, 1),
            Op::Pop | Op::Store(_) | Op::Print | Op::Return => (1, 0),
            Op::JumpIf(_) | Op::JumpUnless(_) | Op::Switch(..) | Op::Goto => (1, 0),
            Op::NewArray | Op::Length => (1, 1),
            Op::Duplicate => (1, 2),
            Op::Set => (3, 0),
            Op::Call(call) => (arities[function.callees[call as usize]], 1),
            _ => (2, 1),
        };
        if depth < pops || matches!(op, Op::Goto) && depth > pops {
            return Err((
                format!("this takes {pops} values, and the stack holds {depth}"),
                span,
            ));
        }
        let after = depth - pops + pushes;
        most = most.max(after);
        let (targets, goes_on) = match &op {
            Op::Jump(target) => (std::slice::from_ref(target), false),
            Op::JumpIf(target) | Op::JumpUnless(target) => (std::slice::from_ref(target), true),
            &Op::Switch(start, end) => (&function.targets[start as usize..end as usize], true),
            _ => (&[][..], !matches!(op, Op::Return | Op::Goto)),
        };
        let successors = targets.iter().copied().chain(goes_on.then_some(index + 1));
        pending.extend(successors.map(|successor| (successor, after, span)));
    }
    Ok(most)
}
