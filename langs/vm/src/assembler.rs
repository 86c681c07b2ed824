//! From text to bytecode. Nothing here matters to the compiler.
//!
//! A line `fn name parameters…` starts a function, and `#` a comment. Any other line holds labels
//! (`name:`) and instructions. A target is a label, or a distance such as `+2`.

use super::bytecode::{Function, Op, Program};
use super::verifier::verify;
use perigord::{GuestError, Source, Span};
use std::collections::HashMap;

/// A message, and what it is about.
pub type Fault = (String, Span);

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    span: Span,
}

impl Word<'_> {
    fn fault(self, problem: &str) -> Fault {
        (format!("{problem} '{}'", self.text), self.span)
    }
}

/// A function's text: its name and parameters, and its other lines.
struct Definition<'a> {
    heading: &'a [Word<'a>],
    lines: &'a [Vec<Word<'a>>],
}

pub fn assemble(source: &Source) -> Result<Program, GuestError> {
    let program = program_of(&lines_of(source.text()?));
    program.map_err(|(message, span)| GuestError::syntax(message, source.at(span)))
}

fn lines_of(text: &str) -> Vec<Vec<Word<'_>>> {
    let word = |word| {
        let start = str::as_ptr(word).addr() - text.as_ptr().addr();
        let span = Span::from(start..start + word.len());
        Word { text: word, span }
    };
    let lines = (text.split(['\n', '\r'])).filter_map(|line| line.split('#').next());
    let lines = lines.map(|line| line.split_whitespace().map(word).collect::<Vec<_>>());
    lines.filter(|line| !line.is_empty()).collect()
}

fn program_of(lines: &[Vec<Word>]) -> Result<Program, Fault> {
    let (mut definitions, mut indexes) = (Vec::new(), HashMap::new());
    for lines in lines.chunk_by(|_, next| next[0].text != "fn") {
        let heading = match &lines[0][..] {
            [first, heading @ ..] if first.text == "fn" && !heading.is_empty() => heading,
            other => return Err(other[0].fault("expected 'fn' and a name at")),
        };
        if indexes.insert(heading[0].text, definitions.len()).is_some() {
            return Err(heading[0].fault("there is already a function"));
        }
        let lines = &lines[1..];
        definitions.push(Definition { heading, lines });
    }
    let functions = definitions.iter().map(|it| it.function(&indexes));
    let mut functions = functions.collect::<Result<Vec<_>, _>>()?;
    let arities: Vec<_> = functions.iter().map(|it| it.parameters).collect();
    for function in &mut functions {
        function.most_depth = verify(function, &arities)?;
    }
    let main = indexes.get("main").copied().filter(|&it| arities[it] == 0);
    let main = main.ok_or((
        "expected 'fn main', without parameters".into(),
        Span::default(),
    ))?;
    Ok(Program { functions, main })
}

impl Definition<'_> {
    /// Each instruction with its operands, and the index of each label.
    #[allow(clippy::type_complexity, reason = "it has one caller")]
    fn instructions(&self) -> Result<(Vec<&[Word<'_>]>, HashMap<&str, u32>), Fault> {
        let (mut instructions, mut labels) = (Vec::new(), HashMap::new());
        for mut rest in self.lines.iter().map(Vec::as_slice) {
            while let Some(&word) = rest.first() {
                let length = match word.text {
                    "switch" => rest.len(),
                    "push" | "load" | "store" | "jump" | "jump_if" | "jump_unless" | "call" => 2,
                    _ => 1,
                };
                let words = rest.split_off(..length);
                let words = words.ok_or_else(|| word.fault("expected an operand after"))?;
                match word.text.strip_suffix(':') {
                    Some(label) if labels.insert(label, instructions.len() as u32).is_some() => {
                        return Err(word.fault("there is already a label"));
                    }
                    Some(_) => {}
                    None => instructions.push(words),
                }
            }
        }
        Ok((instructions, labels))
    }

    fn function(&self, functions: &HashMap<&str, usize>) -> Result<Function, Fault> {
        let (instructions, labels) = self.instructions()?;
        let (name, parameters) = (self.heading[0], &self.heading[1..]);
        let mut locals: HashMap<_, u32> = parameters.iter().map(|it| it.text).zip(0..).collect();
        let mut function = Function {
            name: name.text.into(),
            span: name.span,
            parameters: parameters.len() as u32,
            locals: parameters.len() as u32,
            ..Function::default()
        };
        for (index, words) in (0u32..).zip(instructions) {
            let operand = words[words.len() - 1];
            let target = |word: Word| {
                let relative = || index.checked_add_signed(word.text.parse().ok()?);
                let target = labels.get(word.text).copied().or_else(relative);
                target.ok_or_else(|| word.fault("there is no label"))
            };
            let mut local = || {
                *locals.entry(operand.text).or_insert_with(|| {
                    function.locals += 1;
                    function.locals - 1
                })
            };
            let op = match words[0].text {
                "push" if let Some(&label) = labels.get(operand.text) => Op::Integer(label.into()),
                "push" => (operand.text.parse().map(Op::Integer))
                    .or(operand.text.parse().map(Op::Float))
                    .map_err(|_| operand.fault("expected a number or a label, and not"))?,
                "load" => Op::Load(local()),
                "store" => Op::Store(local()),
                "jump" => Op::Jump(target(operand)?),
                "jump_if" => Op::JumpIf(target(operand)?),
                "jump_unless" => Op::JumpUnless(target(operand)?),
                "switch" => {
                    let start = function.targets.len() as u32;
                    for &word in &words[1..] {
                        function.targets.push(target(word)?);
                    }
                    Op::Switch(start, function.targets.len() as u32)
                }
                "call" => {
                    let callee = functions.get(operand.text);
                    (function.callees)
                        .push(*callee.ok_or_else(|| operand.fault("there is no function"))?);
                    Op::Call(function.callees.len() as u32 - 1)
                }
                _ => without_operand(words[0])?,
            };
            function.code.push(op);
            function.spans.push(words[0].span);
        }
        Ok(function)
    }
}

fn without_operand(word: Word) -> Result<Op, Fault> {
    Ok(match word.text {
        "pop" => Op::Pop,
        "dup" => Op::Duplicate,
        "add" => Op::Add,
        "sub" => Op::Subtract,
        "mul" => Op::Multiply,
        "div" => Op::Divide,
        "rem" => Op::Remainder,
        "less" => Op::Less,
        "equal" => Op::Equal,
        "goto" => Op::Goto,
        "landing" => Op::Landing,
        "return" => Op::Return,
        "array" => Op::NewArray,
        "length" => Op::Length,
        "get" => Op::Get,
        "set" => Op::Set,
        "print" => Op::Print,
        _ => return Err(word.fault("there is no instruction")),
    })
}
