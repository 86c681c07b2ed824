//! From text to trees of nodes, by recursive descent. Nothing here matters to the compiler.

use super::calls::{Body, Call, Function};
use super::language::{Tiny, Value};
use super::nodes::{Block, Builtin, Child, Constant, Element, Expr, If, Operation, Read, Write};
use super::{arithmetic::Binary, loops::While, operators::Operator};
use perigord::instrument::Probed;
use perigord::{Array, CallTarget, FrameDescriptor, FunctionInfo, Gc, GuestError, Source, Span};

type Parsed<T = Child> = Result<T, GuestError>;

/// Nodes run by recursion, so the depth of a tree must be bounded.
const MAX_DEPTH: usize = 1000;

const OPERATORS: [(&str, u8, Operator); 7] = [
    ("==", 1, Operator::Equal),
    ("<", 1, Operator::Less),
    ("+", 2, Operator::Add),
    ("-", 2, Operator::Subtract),
    ("*", 3, Operator::Multiply),
    ("/", 3, Operator::Divide),
    ("%", 3, Operator::Remainder),
];

/// Defines the functions of a program, and gives one that runs its other statements. For a debugger,
/// that has parameters with these `names`.
pub fn parse(tiny: &Tiny, source: &Source, names: &[&str]) -> Parsed<Gc<CallTarget<Tiny>>> {
    let mut parser = Parser {
        tiny,
        source,
        rest: source.text()?,
        token: "",
        slots: names.to_vec(),
        depth: 0,
    };
    parser.advance();
    let block = parser.statements("")?;
    Ok(parser.target("main", Span::default(), names.len() as u32, block))
}

struct Parser<'a> {
    tiny: &'a Tiny,
    source: &'a Source,
    /// The next token, which is empty at the end, and the text after it.
    token: &'a str,
    rest: &'a str,
    /// The variables of the function being parsed.
    slots: Vec<&'a str>,
    depth: usize,
}

fn node(node: impl Expr) -> Child {
    perigord::coerce!(Gc::new(node))
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> &'a str {
        let mut text = self.rest.trim_start();
        while text.starts_with('#') {
            text = text.trim_start_matches(|c| c != '\n').trim_start();
        }
        let after = text.trim_start_matches(|c: char| c.is_alphanumeric() || "._".contains(c));
        let length = match text.len() - after.len() {
            0 if text.starts_with("==") => 2,
            0 => text.chars().next().map_or(0, char::len_utf8),
            length => length,
        };
        self.rest = &text[length..];
        std::mem::replace(&mut self.token, &text[..length])
    }

    fn span(&self) -> Span {
        let end = self.source.bytes().len() - self.rest.len();
        Span::from(end - self.token.len()..end)
    }

    fn require(&self, holds: bool, expected: &str) -> Parsed<()> {
        let error =
            || GuestError::syntax(format!("expected {expected}"), self.source.at(self.span()));
        holds.then_some(()).ok_or_else(error)
    }

    fn accept(&mut self, token: &str) -> bool {
        self.token == token && self.advance() == token
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        let found = self.accept(token);
        self.require(found, token)
    }

    fn name(&mut self) -> Parsed<&'a str> {
        self.require(
            self.token.starts_with(char::is_alphabetic),
            "a name or a value",
        )?;
        Ok(self.advance())
    }

    /// Items up to `end`, each of which `separator` may follow.
    fn list<T>(
        &mut self,
        separator: &str,
        end: &str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            self.require(!self.token.is_empty(), end)?;
            items.push(item(self)?);
            self.accept(separator);
        }
        Ok(items)
    }

    fn statements(&mut self, end: &str) -> Parsed {
        let statements = match end {
            ")" => self.list(";", end, |this| this.expression(0))?,
            _ => self.list(";", end, Self::statement)?,
        };
        Ok(node(Block(Array::of(statements))))
    }

    /// To a tool, each test of a loop is a statement, and the loop itself is none.
    fn statement(&mut self) -> Parsed {
        let (span, is_loop) = (self.span(), self.token == "while");
        let statement = self.expression(0)?;
        if is_loop {
            return Ok(statement);
        }
        Ok(Probed::statement(statement, self.source, span).map_or(statement, node))
    }

    fn block(&mut self) -> Parsed {
        self.expect("{")?;
        self.statements("}")
    }

    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        self.require(self.depth < MAX_DEPTH, "less nesting")
    }

    /// An expression whose operators bind more tightly than `outer`.
    fn expression(&mut self, outer: u8) -> Parsed {
        let depth = self.depth;
        self.descend()?;
        let mut left = self.primary()?;
        loop {
            let span = self.span();
            let found = OPERATORS
                .iter()
                .find(|it| it.0 == self.token && it.1 > outer);
            left = if let Some(&(_, power, operator)) = found {
                self.advance();
                let operands = [left, self.expression(power)?];
                node(Binary {
                    operator,
                    operands,
                    cases: Default::default(),
                    span,
                })
            } else if self.accept("[") {
                let operands = [left, self.expression(0)?];
                self.expect("]")?;
                let value = self.accept("=").then(|| self.expression(0)).transpose()?;
                node(Element {
                    operands,
                    value,
                    span,
                })
            } else {
                self.depth = depth;
                return Ok(left);
            };
            self.descend()?;
        }
    }

    fn primary(&mut self) -> Parsed {
        let span = self.span();
        if self.token.starts_with(|c: char| c.is_ascii_digit()) {
            let float = self.token.parse::<f64>().map(|it| Value::Float(it.into()));
            let number = self.token.parse().map(Value::Int).or(float);
            self.require(number.is_ok(), "a number")?;
            self.advance();
            return Ok(node(Constant(number.unwrap_or(Value::Nil))));
        }
        if self.accept("(") {
            return self.statements(")");
        }
        Ok(match self.name()? {
            "fn" => self.definition(span)?,
            "while" => node(While::new(
                [self.statement()?, self.block()?],
                self.source.at(span),
            )),
            "if" => {
                let (condition, then) = (self.expression(0)?, self.block()?);
                let otherwise = self.accept("else").then(|| self.block()).transpose()?;
                let otherwise = otherwise.unwrap_or_else(|| node(Constant(Value::Nil)));
                node(If([condition, then, otherwise], Default::default()))
            }
            name if self.accept("(") => self.call(name, span)?,
            name if self.accept("=") => node(Write(self.slot(name), self.expression(0)?)),
            name => node(Read(self.slot(name))),
        })
    }

    fn call(&mut self, name: &str, span: Span) -> Parsed {
        let arguments = self.list(",", ")", |this| this.expression(0))?;
        let builtin = |operation, argument| {
            node(Builtin {
                operation,
                argument,
                span,
            })
        };
        Ok(match (name, &arguments[..]) {
            ("array", &[length]) => builtin(Operation::Array, length),
            ("len", &[array]) => builtin(Operation::Len, array),
            ("print", &[value]) => builtin(Operation::Print, value),
            _ => node(Call {
                function: self.function(name),
                arguments: Array::of(arguments),
                dispatch: Default::default(),
                span,
            }),
        })
    }

    fn definition(&mut self, span: Span) -> Parsed {
        let name = self.name()?;
        self.expect("(")?;
        let parameters = self.list(",", ")", Self::name)?;
        let outer = std::mem::replace(&mut self.slots, parameters);
        let (parameters, block) = (self.slots.len() as u32, self.block()?);
        let target = self.target(name, span, parameters, block);
        self.function(name).set(Some(target));
        self.slots = outer;
        Ok(node(Constant(Value::Nil)))
    }

    fn slot(&mut self, name: &'a str) -> u32 {
        let known = self.slots.iter().position(|other| *other == name);
        known.unwrap_or_else(|| {
            self.slots.push(name);
            self.slots.len() - 1
        }) as u32
    }

    fn function(&self, name: &str) -> Gc<Function> {
        let mut functions = self.tiny.functions.borrow_mut();
        *functions
            .entry(name.into())
            .or_insert_with(|| Gc::new(Function::new(None)))
    }

    fn target(
        &self,
        name: &str,
        span: Span,
        parameters: u32,
        block: Child,
    ) -> Gc<CallTarget<Tiny>> {
        let mut frame = FrameDescriptor::default();
        self.slots.iter().for_each(|name| _ = frame.add_named(name));
        let info = FunctionInfo::new(name, Some(self.source.at(span)), frame);
        let block = Probed::function(block, &info).map_or(block, node);
        CallTarget::new(info, Body { parameters, block })
    }
}
