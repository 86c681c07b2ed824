//! The machine as a plain Rust loop, without Perigord's heap or compiler.

use super::assembler::assemble;
use super::bytecode::{MOST_ELEMENTS, Op, Program};
use perigord::{Float, Source};
use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;

/// How many calls may be in progress.
const MOST_CALLS: usize = 200_000;

#[derive(Clone)]
enum Value {
    Nil,
    Int(i64),
    /// Held as an integer, so that a value fits two registers. An `f64` would move it through memory.
    Float(Float),
    Array(Rc<Elements>),
}

struct Elements(RefCell<Box<[Value]>>);

impl Drop for Elements {
    /// A long chain of arrays is freed by a loop, since recursion would overflow the stack.
    fn drop(&mut self) {
        let mut pending = self.0.take().into_vec();
        while let Some(value) = pending.pop() {
            if let Value::Array(array) = value
                && let Some(last) = Rc::into_inner(array)
            {
                pending.extend(last.0.take());
            }
        }
    }
}

/// Assembles and runs a program.
///
/// # Errors
/// The message of an error in the program, or in writing to `output`.
pub fn run(source: &Source, output: &mut impl Write) -> Result<(), String> {
    let program = assemble(&source.without_bom()).map_err(|error| error.to_string())?;
    interpret(&program, output).map_err(String::from)
}

fn interpret(program: &Program, output: &mut impl Write) -> Result<(), &'static str> {
    let mut function = &program.functions[program.main];
    let mut stack = vec![Value::Nil; function.locals as usize];
    let (mut base, mut pc, mut callers) = (0, 0, Vec::new());
    loop {
        let op = function.code[pc];
        pc += 1;
        match op {
            Op::Integer(number) => stack.push(Value::Int(number)),
            Op::Float(number) => stack.push(Value::Float(Float::new(number))),
            Op::Pop => drop(pop(&mut stack)),
            Op::Duplicate => stack.push(stack[stack.len() - 1].clone()),
            Op::Load(local) => stack.push(stack[base + local as usize].clone()),
            Op::Store(local) => stack[base + local as usize] = pop(&mut stack),
            Op::Add => calculate(&mut stack, Op::Add)?,
            Op::Subtract => calculate(&mut stack, Op::Subtract)?,
            Op::Multiply => calculate(&mut stack, Op::Multiply)?,
            Op::Divide => calculate(&mut stack, Op::Divide)?,
            Op::Remainder => calculate(&mut stack, Op::Remainder)?,
            Op::Less => calculate(&mut stack, Op::Less)?,
            Op::Equal => calculate(&mut stack, Op::Equal)?,
            Op::Jump(target) => pc = target as usize,
            Op::JumpIf(target) => {
                if is_true(pop(&mut stack)) {
                    pc = target as usize;
                }
            }
            Op::JumpUnless(target) => {
                if !is_true(pop(&mut stack)) {
                    pc = target as usize;
                }
            }
            Op::Switch(start, end) => {
                let targets = &function.targets[start as usize..end as usize];
                if let Value::Int(case) = pop(&mut stack)
                    && let Some(&target) = targets.get(case as usize)
                {
                    pc = target as usize;
                }
            }
            Op::Goto => match pop(&mut stack) {
                Value::Int(index) if let Some(Op::Landing) = function.code.get(index as usize) => {
                    pc = index as usize;
                }
                _ => return Err("no such landing"),
            },
            Op::Landing => {}
            Op::Call(_) if callers.len() == MOST_CALLS => return Err("stack overflow"),
            Op::Call(call) => {
                callers.push((function, base, pc));
                function = &program.functions[function.callees[call as usize]];
                (base, pc) = (stack.len() - function.parameters as usize, 0);
                stack.resize(base + function.locals as usize, Value::Nil);
            }
            Op::Return => {
                let result = pop(&mut stack);
                stack.truncate(base);
                stack.push(result);
                let Some(caller) = callers.pop() else {
                    return Ok(());
                };
                (function, base, pc) = caller;
            }
            Op::NewArray => match pop(&mut stack) {
                Value::Int(length @ 0..=MOST_ELEMENTS) => {
                    let elements = vec![Value::Nil; length as usize].into_boxed_slice();
                    stack.push(Value::Array(Rc::new(Elements(elements.into()))));
                }
                _ => return Err("expected a length"),
            },
            Op::Length => match pop(&mut stack) {
                Value::Array(array) => stack.push(Value::Int(array.0.borrow().len() as i64)),
                _ => return Err("expected an array"),
            },
            Op::Get => {
                let element = with_element(&mut stack, |element| element.clone())?;
                stack.push(element);
            }
            Op::Set => {
                let value = pop(&mut stack);
                with_element(&mut stack, |element| std::mem::replace(element, value))?;
            }
            Op::Print => print(pop(&mut stack), output).map_err(|_| "cannot write the output")?,
        }
    }
}

#[inline(always)]
fn pop(stack: &mut Vec<Value>) -> Value {
    stack.pop().expect("the code has been verified")
}

#[inline(always)]
fn is_true(value: Value) -> bool {
    !matches!(value, Value::Nil | Value::Int(0))
}

#[inline(always)]
fn calculate(stack: &mut Vec<Value>, op: Op) -> Result<(), &'static str> {
    let right = pop(stack);
    let left = stack.last_mut().expect("the code has been verified");
    if let (Value::Int(left), &Value::Int(right)) = (&mut *left, &right)
        && let Some(result) = op.on_integers(*left, right)
    {
        *left = result;
        return Ok(());
    }
    let float = |value: &Value| match *value {
        Value::Int(number) => Ok(number as f64),
        Value::Float(number) => Ok(number.get()),
        _ => Err("expected numbers"),
    };
    *left = match op.on_floats(float(left)?, float(&right)?) {
        truth if op.compares() => Value::Int(truth as i64),
        number => Value::Float(Float::new(number)),
    };
    Ok(())
}

/// Pops an index and an array.
#[inline(always)]
fn with_element(
    stack: &mut Vec<Value>,
    access: impl FnOnce(&mut Value) -> Value,
) -> Result<Value, &'static str> {
    let found = match (pop(stack), pop(stack)) {
        (Value::Int(index), Value::Array(array)) => {
            array.0.borrow_mut().get_mut(index as usize).map(access)
        }
        _ => None,
    };
    found.ok_or("no such element")
}

fn print(value: Value, output: &mut impl Write) -> std::io::Result<()> {
    match value {
        Value::Nil => writeln!(output, "nil"),
        Value::Int(number) => writeln!(output, "{number}"),
        Value::Float(number) => writeln!(output, "{:?}", number.get()),
        Value::Array(array) => writeln!(output, "[{}]", array.0.borrow().len()),
    }
}
