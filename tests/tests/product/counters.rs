//! What an implementer is told when a program counter is not constant.

use crate::support::{Run, eager};
use perigord::{Array, CallTarget, Engine, FrameDescriptor, FunctionInfo, Gc, GuestError};
use perigord::{InstructionLoop, Instructions, Language, Lift, Next, Node, ProgramCounter};
use perigord::{RootNode, Trace, Unwind, lift, throw};
use perigord_test_support::backend_test as test;

type Frame = perigord::Frame<Machine>;

#[derive(Clone, Copy, Lift, Trace)]
#[repr(u64)]
enum Value {
    Nil,
    Int(i64),
}

#[derive(Trace)]
struct Machine;

// SAFETY: it keeps no `Gc` outside the heap and the stack.
#[allow(unsafe_code)]
unsafe impl Language for Machine {
    type Value = Value;
    type Error = GuestError;
    type Root = Body;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _: bool) -> Unwind {
        throw::<Machine>(GuestError::new("stack overflow"))
    }
}

/// The one register is slot 0.
#[derive(Clone, Copy, Lift, Trace)]
#[repr(u8)]
enum Op {
    Decrease,
    JumpIfPositive(u32),
    /// Skips up to two instructions, by the register.
    Skip,
    Stop,
}

#[lift]
fn register(frame: &Frame) -> i64 {
    match frame.get(0) {
        Value::Int(number) => number,
        Value::Nil => 0,
    }
}

#[derive(Node, Trace)]
struct Code(Gc<Array<Op>>);

#[lift]
impl Instructions for Code {
    type Language = Machine;

    fn length(&self) -> u32 {
        self.0.len() as u32
    }

    fn step(&self, frame: &Frame, counter: ProgramCounter) -> Result<Next, Unwind> {
        let mut next = counter.index + 1;
        match self.0[counter.index as usize] {
            Op::Decrease => frame.set(0, Value::Int(register(frame) - 1)),
            Op::JumpIfPositive(target) if register(frame) > 0 => next = target,
            Op::JumpIfPositive(_) => {}
            Op::Skip => next += (register(frame) % 3) as u32, // from data
            Op::Stop => return Ok(Next::End),
        }
        Ok(Next::At(ProgramCounter::at(next)))
    }
}

#[derive(Node, Trace)]
struct Body {
    #[child]
    code: InstructionLoop<Code>,
    explodes: bool,
}

#[lift]
impl Body {
    fn explode(&self, frame: &Frame) {
        let code = self.code.instructions().0;
        let mut pc = 0;
        #[explode]
        loop {
            match code[pc as usize] {
                Op::Decrease => frame.set(0, Value::Int(register(frame) - 1)),
                Op::JumpIfPositive(target) if register(frame) > 0 => {
                    pc = target; // by a branch
                    continue;
                }
                Op::Stop => return,
                _ => {}
            }
            pc += 1;
        }
    }
}

#[lift]
impl RootNode<Machine> for Body {
    fn execute(&self, frame: &Frame) -> Result<Value, Unwind> {
        frame.set(0, frame.argument(0));
        if self.explodes {
            self.explode(frame);
        } else {
            self.code.execute(frame, ProgramCounter::at(0))?;
        }
        Ok(frame.get(0))
    }
}

/// Calls `code` often enough to have it optimised, and checks that it counts down to zero.
fn run(code: &[Op], explodes: bool) -> Run {
    let run = Run::observe(
        Engine::<Machine>::builder(),
        Some(eager()),
        || Machine,
        |_| {
            let code = InstructionLoop::new(Code(Array::from_slice((), code)), None);
            let info = FunctionInfo::new("f", None, FrameDescriptor::with_slots(1));
            let function = CallTarget::<Machine>::new(info, Body { code, explodes });
            for start in (1..100).rev() {
                assert!(matches!(
                    function.call(&[Value::Int(start)])?,
                    Value::Int(0)
                ));
            }
            Ok(())
        },
    );
    assert!(run.error.is_none());
    run
}

/// The file and the line of this test that end in `comment`.
fn place_of(comment: &str) -> String {
    let mut lines = include_str!("counters.rs").lines();
    let index = lines.position(|line| line.ends_with(comment)).unwrap();
    format!("({}:{})", file!(), index + 1)
}

const COUNTDOWN: [Op; 3] = [Op::Decrease, Op::JumpIfPositive(0), Op::Stop];

#[test]
fn a_counter_that_follows_from_the_code_is_compiled() {
    let run = run(&COUNTDOWN, false);
    assert_eq!(run.count("bailouts"), 0, "{}", run.log());
    assert!(run.count("osr_entries") > 0 && run.count("compiled_entries") > 0);
}

#[test]
fn a_counter_from_data_is_traced_to_its_variable_and_line() {
    let again = Op::JumpIfPositive(0);
    let run = run(
        &[Op::Decrease, Op::Skip, again, again, again, Op::Stop],
        false,
    );
    let variable = format!("`next` in Code::step {}", place_of("// from data"));
    run.expect("f", "a program counter given to Next::At is not constant")
        .expect("f", &variable);
    assert!(run.count("first_tier_entries") > 0);
}

#[test]
fn an_exploded_loop_over_a_counter_is_refused_with_the_variable_and_the_remedy() {
    let variable = format!("`pc` in Body::explode {}", place_of("// by a branch"));
    run(&COUNTDOWN, true)
        .expect("f", "an #[explode] loop in Body::explode")
        .expect("f", &variable)
        .expect("f", "use InstructionLoop");
}
