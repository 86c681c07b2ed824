//! From text to a tree whose names are resolved, and from that to nodes.

use super::nodes::{
    Body, Call, Child, Expr, If, Iteration, RESTART, Root, Sequence, Simple, While,
};
use super::{Lisp, Value};
use perigord::{Array, CallTarget, FrameDescriptor, FunctionInfo, Gc, Loop, coerce, language};
use perigord_runtime::call::{Restartable, TailCallSite, TailCallees};
use perigord_runtime::variable::{Global, Layout, LocalId, Reference, Scopes, Variables};

enum Tree<'a> {
    Literal(Value),
    /// A variable, or else a global.
    Name(Result<Reference, &'a str>),
    Set(Result<Reference, &'a str>, Box<Tree<'a>>),
    Let(LocalId, Box<Tree<'a>>),
    Rec(LocalId, Box<Tree<'a>>),
    Global(&'a str, Box<Tree<'a>>),
    Function(Layout, u32, Vec<Tree<'a>>),
    /// A keyword, or an empty one for a call, and the operands.
    Form(&'a str, Vec<Tree<'a>>),
}

struct Parser<'a> {
    /// The last comes first.
    tokens: Vec<&'a str>,
    scopes: Scopes<&'a str>,
}

impl<'a> Parser<'a> {
    fn token(&mut self) -> &'a str {
        self.tokens.pop().expect("the parentheses match")
    }

    fn until_close(&mut self) -> Vec<Tree<'a>> {
        let mut trees = Vec::new();
        while self.tokens.pop_if(|token| *token == ")").is_none() {
            trees.push(self.tree());
        }
        trees
    }

    fn last_operand(&mut self) -> Box<Tree<'a>> {
        Box::new(self.until_close().remove(0))
    }

    fn tree(&mut self) -> Tree<'a> {
        match self.token() {
            "(" => self.form(),
            "nil" => Tree::Literal(Value::Nil),
            token if let Ok(number) = token.parse() => Tree::Literal(Value::Int(number)),
            token if let Some(text) = token.strip_prefix('\'') => {
                Tree::Literal(Value::Text(language::<Lisp>().strings.intern(text).into()))
            }
            name => Tree::Name(self.scopes.resolve(&name).ok_or(name)),
        }
    }

    fn form(&mut self) -> Tree<'a> {
        match self.token() {
            "global" => Tree::Global(self.token(), self.last_operand()),
            "set" => {
                let name = self.token();
                Tree::Set(self.scopes.assign(&name).ok_or(name), self.last_operand())
            }
            "let" => {
                let (name, value) = (self.token(), self.last_operand());
                Tree::Let(self.scopes.declare(name), value)
            }
            "rec" => {
                let name = self.token();
                let (local, value) = (self.scopes.declare_uninitialized(name), self.last_operand());
                self.scopes.initialize(&name);
                Tree::Rec(local, value)
            }
            "fn" => {
                self.scopes.enter_function();
                self.token();
                while let Some(name) = Some(self.token()).filter(|token| *token != ")") {
                    self.scopes.declare(name);
                }
                let (parameter_count, body) = (self.scopes.free_slot(), self.until_close());
                Tree::Function(self.scopes.leave_function(), parameter_count, body)
            }
            keyword @ ("do" | "if" | "while" | "constant") => {
                let block = self.scopes.enter_block();
                let operands = self.until_close();
                self.scopes.leave_block(block);
                Tree::Form(keyword, operands)
            }
            callee => {
                self.tokens.push(callee);
                Tree::Form("", self.until_close())
            }
        }
    }
}

pub fn program(text: &str) -> Gc<CallTarget<Lisp>> {
    let text = text.replace('(', " ( ").replace(')', " ) ") + " ( do ) )";
    let mut parser = Parser {
        tokens: text.split_whitespace().rev().collect(),
        scopes: Scopes::new(),
    };
    let body = parser.until_close();
    let layout = parser.scopes.finish();
    function(Variables::new(&layout, &[]), &layout, 0, &body)
}

struct Builder {
    variables: Variables<Value>,
    tail_callees: Gc<TailCallees>,
}

fn function(
    variables: Variables<Value>,
    layout: &Layout,
    parameter_count: u32,
    body: &[Tree],
) -> Gc<CallTarget<Lisp>> {
    let builder = Builder {
        variables,
        tail_callees: Gc::new(TailCallees::default()),
    };
    let parameters = (0..parameter_count).map(|index| builder.variables.local(LocalId(index)));
    let body = Body {
        parameters: Array::of(parameters),
        body: builder.sequence(body, true),
    };
    let root = Root {
        body: child(Restartable::new(body, RESTART, layout.slot_count, None)),
        parameter_count,
        builtin: None,
        tail_callees: Some(builder.tail_callees),
    };
    let frame = FrameDescriptor::with_slots(layout.slot_count + 1);
    CallTarget::new(FunctionInfo::new("fn", None, frame), root)
}

fn child(node: impl Expr) -> Child {
    coerce!(Gc::new(node) => dyn Expr)
}

fn global(name: &str) -> Gc<Global<Value>> {
    let lisp = language::<Lisp>();
    lisp.globals.global(lisp.strings.intern(name))
}

impl Builder {
    fn sequence(&self, trees: &[Tree], is_tail: bool) -> Child {
        let step = |index| self.node(&trees[index], is_tail && index + 1 == trees.len());
        child(Sequence(Array::from_fn((), trees.len(), step)))
    }

    fn node(&self, tree: &Tree, is_tail: bool) -> Child {
        let (variables, operand) = (&self.variables, |tree| self.node(tree, false));
        child(match tree {
            Tree::Literal(value) => Simple::Literal(*value),
            Tree::Name(Ok(it)) => Simple::Get(variables.variable(*it)),
            Tree::Name(Err(name)) => Simple::GetGlobal(global(name)),
            Tree::Set(Ok(it), value) => Simple::Set(variables.variable(*it), operand(value)),
            Tree::Set(Err(name), value) => Simple::SetGlobal(global(name), operand(value)),
            Tree::Let(local, value) => Simple::Let(variables.local(*local), operand(value)),
            Tree::Rec(local, value) => Simple::Rec(variables.local(*local), operand(value)),
            Tree::Global(name, value) => Simple::DefineGlobal(global(name), operand(value)),
            Tree::Function(layout, parameter_count, body) => Simple::Function(
                function(variables.inner(layout), layout, *parameter_count, body),
                variables.captures(layout),
            ),
            Tree::Form("constant", operands) => Simple::Constant(operand(&operands[0])),
            Tree::Form("do", steps) => return self.sequence(steps, is_tail),
            Tree::Form("if", parts) => {
                let parts = [0, 1, 2].map(|index| self.node(&parts[index], is_tail && index > 0));
                return child(If(parts, Default::default()));
            }
            Tree::Form("while", parts) => {
                let parts = [operand(&parts[0]), self.sequence(&parts[1..], false)];
                return child(While(Loop::new(Iteration(parts, Default::default()), None)));
            }
            Tree::Form(_, operands) => {
                return child(Call {
                    operands: Array::of(operands.iter().map(operand)),
                    site: Default::default(),
                    tail: is_tail.then(|| Gc::new(TailCallSite::new(self.tail_callees, true))),
                    spread: Default::default(),
                    trampoline: Default::default(),
                });
            }
        })
    }
}
