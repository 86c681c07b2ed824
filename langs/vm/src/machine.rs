//! The machine on Perigord: the plain loop's body, as a method that runs one instruction.
//!
//! A frame's slots are the function's locals and then its stack. Invariant: the slots above the stack
//! hold `Nil`, so they keep nothing alive, in the heap or in a register.

use super::bytecode::{Function, MOST_ELEMENTS, Op, Program};
use super::caches::{Cache, CallCache};
use super::language::{Value, Vm, fail, print};
use perigord::{Array, CallTarget, Children, Float, FrameDescriptor, FunctionInfo, Gc, Node};
use perigord::{InstructionLoop, Instructions, Next, ProgramCounter, RootNode, Source, Span};
use perigord::{State, Trace, Unwind, Var, deoptimize, is_constant, lift, with_values};

type Frame = perigord::Frame<Vm>;
pub type Outcome = Result<Value, Unwind>;

/// The functions of a program. Each is set once, after all calls of it have been made.
pub type Functions = Gc<Array<State<Option<Gc<CallTarget<Vm>>>>>>;

/// The root of a function.
#[derive(Node, Trace)]
pub struct Body {
    parameters: u32,
    #[child]
    code: InstructionLoop<Code>,
}

#[lift]
impl RootNode<Vm> for Body {
    fn execute(&self, frame: &Frame) -> Outcome {
        #[explode]
        for local in 0..self.parameters {
            frame.set(local, frame.take_argument(local as usize));
        }
        self.code.execute(frame, ProgramCounter::at(0))?;
        Ok(frame.get(0))
    }
}

#[derive(Node, Trace)]
struct Code {
    locals: u32,
    #[child]
    instructions: Gc<Array<Instruction>>,
    targets: Gc<Array<u32>>,
    #[child]
    calls: Gc<Array<Call>>,
    functions: Functions,
}

#[derive(Children, Trace)]
struct Instruction {
    op: Op,
    span: Span,
    #[child]
    cache: Cache,
}

#[derive(Children, Trace)]
struct Call {
    callee: usize,
    arity: u32,
    #[child]
    cache: CallCache,
}

#[lift]
impl Instructions for Code {
    type Language = Vm;

    fn length(&self) -> u32 {
        self.instructions.len() as u32
    }

    fn site(&self, index: u32) -> u64 {
        self.instructions[index as usize].span.to_site()
    }

    #[inline(always)]
    fn step(&self, frame: &Frame, counter: ProgramCounter) -> Result<Next, Unwind> {
        let Instruction { op, span, cache } = &self.instructions[counter.index as usize];
        // The next instruction, and the first free slot.
        let (mut pc, mut top) = (counter.index + 1, self.locals + counter.depth);
        frame.set_site(span.to_site());
        match *op {
            Op::Integer(number) => top = push(frame, top, Value::Int(number)),
            Op::Float(number) => top = push(frame, top, Value::Float(Float::new(number))),
            Op::Duplicate => top = push(frame, top, frame.get(top - 1)),
            Op::Load(local) => top = push(frame, top, frame.get(local)),
            Op::Pop => {
                top -= 1;
                take(frame, top);
            }
            Op::Store(local) => {
                top -= 1;
                frame.set(local, take(frame, top));
            }
            Op::Add
            | Op::Subtract
            | Op::Multiply
            | Op::Divide
            | Op::Remainder
            | Op::Less
            | Op::Equal => {
                top -= 1;
                let (left, right) = (frame.get(top - 1), take(frame, top));
                frame.set(top - 1, cache.calculate(*op, left, right, *span)?);
            }
            Op::Jump(target) => pc = target,
            Op::JumpIf(target) => {
                top -= 1;
                if cache.branch(is_true(take(frame, top))) {
                    pc = target;
                }
            }
            Op::JumpUnless(target) => {
                top -= 1;
                if !cache.branch(is_true(take(frame, top))) {
                    pc = target;
                }
            }
            Op::Switch(start, end) => {
                top -= 1;
                pc = self.choose(start, end, take(frame, top)).unwrap_or(pc);
            }
            Op::Goto => match take(frame, top - 1) {
                Value::Int(index) if self.is_landing(index as usize) => {
                    return Ok(Next::Computed(ProgramCounter::at(index as u32)));
                }
                _ => return Err(refuse(*span, "no such landing")),
            },
            Op::Landing => {}
            Op::Call(call) => {
                let call = &self.calls[call as usize];
                top -= call.arity;
                top = push(frame, top, self.call(frame, call, top)?);
            }
            Op::Return => {
                frame.set(0, frame.get(top - 1));
                return Ok(Next::End);
            }
            Op::NewArray => match frame.get(top - 1) {
                Value::Int(length @ 0..=MOST_ELEMENTS) => {
                    frame.set(top - 1, Value::Array(Array::zeroed((), length as usize)));
                }
                _ => return Err(refuse(*span, "expected a length")),
            },
            Op::Length => match frame.get(top - 1) {
                Value::Array(array) => frame.set(top - 1, Value::Int(array.len() as i64)),
                _ => return Err(refuse(*span, "expected an array")),
            },
            Op::Get => {
                top -= 2;
                top = push(frame, top, with_element(frame, top, *span, |it| it.get())?);
            }
            Op::Set => {
                top -= 3;
                let value = take(frame, top + 2);
                with_element(frame, top, *span, |it| it.replace(value))?;
            }
            Op::Print => {
                top -= 1;
                print(take(frame, top))?;
            }
        }
        Ok(Next::At(ProgramCounter {
            index: pc,
            depth: top - self.locals,
        }))
    }
}

#[lift]
impl Code {
    /// The target of a `switch`. Compiled code tests each case, so that each has a constant target.
    /// Those tests become a jump table.
    fn choose(&self, start: u32, end: u32, value: Value) -> Option<u32> {
        let targets = &self.targets[start as usize..end as usize];
        let Value::Int(wanted) = value else {
            return None;
        };
        if !is_constant(self) {
            return targets.get(wanted as usize).copied();
        }
        #[explode]
        for (case, &target) in targets.iter().enumerate() {
            if wanted == case as i64 {
                return Some(target);
            }
        }
        None
    }

    fn is_landing(&self, index: usize) -> bool {
        (self.instructions.get(index)).is_some_and(|it| matches!(it.op, Op::Landing))
    }

    /// Calls with the arguments in the slots from `first` on.
    #[inline(never)]
    fn call(&self, frame: &Frame, call: &Call, first: u32) -> Outcome {
        let callee = self.functions[call.callee]
            .get()
            .expect("it has been loaded");
        with_values(
            call.arity as usize,
            |index| Ok(take(frame, first + index as u32)),
            |arguments| call.cache.call(callee, arguments),
        )
    }
}

/// Gives the new top.
#[lift]
#[inline(always)]
fn push(frame: &Frame, top: u32, value: Value) -> u32 {
    frame.set(top, value);
    top + 1
}

#[lift]
#[inline(always)]
fn take(frame: &Frame, slot: u32) -> Value {
    let value = frame.get(slot);
    frame.set(slot, Value::Nil);
    value
}

#[lift]
#[inline(always)]
fn is_true(value: Value) -> bool {
    !matches!(value, Value::Nil | Value::Int(0))
}

/// Takes an array from `slot`, and an index from the next.
#[lift]
#[inline(always)]
fn with_element(
    frame: &Frame,
    slot: u32,
    span: Span,
    access: impl FnOnce(&Var<Value>) -> Value,
) -> Outcome {
    match (take(frame, slot), take(frame, slot + 1)) {
        (Value::Array(array), Value::Int(index)) if let Some(it) = array.get(index as usize) => {
            Ok(access(it))
        }
        _ => Err(refuse(span, "no such element")),
    }
}

/// An error, which compiled code leaves to the interpreter.
#[lift]
#[inline(always)]
fn refuse(span: Span, message: &str) -> Unwind {
    deoptimize();
    fail(span, message)
}

/// The result of an operator on any two numbers.
#[lift]
#[inline]
pub fn on_floats(op: Op, left: Value, right: Value) -> Option<Value> {
    let float = |value| match value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number.get()),
        _ => None,
    };
    let result = op.on_floats(float(left)?, float(right)?);
    Some(match op.compares() {
        true => Value::Int((result != 0.0) as i64),
        false => Value::Float(Float::new(result)),
    })
}

pub fn load(program: &Program, source: &Source) -> Functions {
    let functions = Array::from_fn((), program.functions.len(), |_| State::new(None));
    for (function, place) in program.functions.iter().zip(functions.as_slice()) {
        let location = Some(source.at(function.span));
        let code = Code::new(function, program, functions);
        let body = Body {
            parameters: function.parameters,
            code: InstructionLoop::new(code, location.clone()),
        };
        let frame = FrameDescriptor::with_slots(function.locals + function.most_depth);
        let info = FunctionInfo::new(&function.name, location, frame);
        place.set(Some(CallTarget::new(info, body)));
    }
    functions
}

impl Code {
    fn new(function: &Function, program: &Program, functions: Functions) -> Code {
        let instructions = function.code.iter().zip(&function.spans);
        Code {
            locals: function.locals,
            instructions: Array::of(instructions.map(|(&op, &span)| Instruction {
                op,
                span,
                cache: Cache::default(),
            })),
            targets: Array::from_slice((), &function.targets),
            calls: Array::of(function.callees.iter().map(|&callee| Call {
                callee,
                arity: program.functions[callee].parameters,
                cache: CallCache::default(),
            })),
            functions,
        }
    }
}
