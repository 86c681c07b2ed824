//! Turns the syntax tree into nodes.

use crate::nodes::{Child, Evaluate, calls::*, classes::*, control::*, operators::*, variables::*};
use crate::syntax::tree::{self, Expression, Form, Name, Statement};
use crate::{language::Lox, value::Value};
use perigord::{Array, CallTarget, FrameDescriptor, FunctionInfo, Gc, Loop, Source, Span, Trace};
use perigord::{Region, cut_into_regions, instrument::Probed, language};
use perigord_embed::HostCall;
use perigord_runtime::{call::Closure, string::Str, variable::Variable, variable::Variables};

/// The function that runs a whole program.
pub fn script(source: &Source, script: tree::Function) -> Gc<CallTarget<Lox>> {
    let variables = Variables::new(&script.layout, &[]);
    Builder { source, variables }.target(&script)
}

pub fn clock() -> Value {
    native("clock", &[Variable::Slot(0)], node(Clock))
}

/// A function that passes its arguments to an embedder's, after `this` if it is a method.
pub fn host_function(body: Gc<dyn HostCall<Lox>>, is_method: bool) -> Value {
    native(
        "host function",
        &[],
        node(CallHost(body, if is_method { 1 } else { 2 })),
    )
}

/// A function that has no place in the source.
fn native(name: &str, parameters: &[Variable<Value>], body: Child) -> Value {
    let info = FunctionInfo::new(name, None, FrameDescriptor::with_slots(1));
    let (parameters, nothing) = (
        Array::from_slice((), parameters),
        node(Constant(Value::Nil)),
    );
    let target = CallTarget::new(info, Body::new(parameters, nothing, body));
    Value::Function(Closure::from_fn(target, 0, |_| Value::Nil))
}

fn node(node: impl Evaluate) -> Child {
    perigord::coerce!(Gc::new(node))
}

fn each<'a, T, R: Trace + 'static>(items: &'a [T], build: impl Fn(&'a T) -> R) -> Gc<Array<R>> {
    Array::of(items.iter().map(build))
}

/// Puts statements into regions, if they are too many to compile as one.
fn cut(statements: Gc<Array<Child>>) -> Gc<Array<Child>> {
    let block = |run| Block(Array::from_slice((), &statements[run]), 0..0);
    let region = |run| node(Region::new(block(run), None));
    cut_into_regions(&statements).map_or(statements, |runs| Array::of(runs.into_iter().map(region)))
}

pub fn intern(name: impl AsRef<[u8]>) -> Str {
    language::<Lox>().strings.intern(name)
}

/// Builds one function.
struct Builder<'a> {
    source: &'a Source,
    variables: Variables<Value>,
}

impl Builder<'_> {
    fn target(&self, function: &tree::Function) -> Gc<CallTarget<Lox>> {
        let frame = function.layout.describe_frame();
        let info = FunctionInfo::new(function.name, Some(self.source.at(function.span)), frame);
        let parameters = each(&function.parameters, |it| self.variables.local(*it));
        let statements = self.statement(&function.body);
        let statements = Probed::function(statements, &info).map_or(statements, node);
        let result = self.expression(&function.result);
        CallTarget::new(info, Body::new(parameters, statements, result))
    }

    fn function(&self, function: &tree::Function) -> Child {
        let variables = self.variables.inner(&function.layout);
        let target = Builder { variables, ..*self }.target(function);
        node(Function(target, self.variables.captures(&function.layout)))
    }

    fn class(&self, class: &tree::Class, span: Span) -> Child {
        let names = each(&class.methods, |it| intern(it.name).text());
        let fields = each(&class.fields, |it| intern(it).text());
        let declaration = (language::<Lox>().classes).declare(intern(class.name), &names, &fields);
        let superclass = class.superclass.as_ref().map(|it| self.statement(it));
        let methods = each(&class.methods, |it| self.function(it));
        node(Class::new(declaration, superclass, methods, span))
    }

    fn statement(&self, statement: &Statement) -> Child {
        let (value, action) = (|it| self.expression(it), |it| self.statement(it));
        match statement {
            Statement::Expression(it) => value(it),
            Statement::Print(it) => node(Print(value(it), it.span.to_site())),
            Statement::Return(it) => node(Return(value(it))),
            Statement::Declare(name, it) => node(Declare(self.place(*name, it.span), value(it))),
            Statement::Block(it, slots) => node(Block(cut(each(it, action)), slots.clone())),
            Statement::If(test, then, otherwise) => {
                let (then, otherwise) = (Some(action(then)), otherwise.as_deref().map(action));
                node(Branch::new(value(test), then, otherwise))
            }
            Statement::While(test, body) => {
                let location = Some(self.source.at(test.span));
                let test = self.probed(value(test), test.span);
                node(Loop::new(While::new([test, action(body)]), location))
            }
            Statement::Located(it, span) => self.probed(action(it), *span),
        }
    }

    fn probed(&self, statement: Child, span: Span) -> Child {
        Probed::statement(statement, self.source, span).map_or(statement, node)
    }

    fn expression(&self, expression: &Expression) -> Child {
        let (value, span) = (|it| self.expression(it), expression.span);
        let member = |it: &tree::Member| {
            let superclass = it.superclass.map(|name| node(self.place(name, span)));
            Member::new(superclass, intern(it.name), span)
        };
        let call = |callee, method, list| {
            let (list, site, init) = (each(list, value), Default::default(), intern("init"));
            node(Call::new(value(callee), method, list, site, init, span))
        };
        match &*expression.form {
            Form::Nil => node(Constant(Value::Nil)),
            Form::Boolean(it) => node(Constant(Value::boolean(*it))),
            Form::Number(it) => node(Constant(Value::Number((*it).into()))),
            Form::String(it) => node(Constant(Value::String(intern(it).into()))),
            Form::Variable(name) => node(self.place(*name, span)),
            Form::Assign(name, it) => node(Assign(self.place(*name, span), value(it))),
            Form::Not(it) => node(Not(value(it))),
            Form::Negate(it) => node(Negate(value(it), span)),
            Form::And(a, b) => node(Branch::new(value(a), Some(value(b)), None)),
            Form::Or(a, b) => node(Branch::new(value(a), None, Some(value(b)))),
            Form::Binary(operator, a, b) => node(Binary::new(*operator, [a, b].map(value), span)),
            Form::Get(it) => node(Get(value(&it.object), member(it))),
            Form::Set(a, name, b) => node(Set::new([a, b].map(value), intern(name), span)),
            Form::Call(callee, arguments) => call(callee, None, arguments),
            Form::Invoke(it, arguments) => call(&it.object, Some(Gc::new(member(it))), arguments),
            Form::Function(function) => self.function(function),
            Form::Class(class) => self.class(class, span),
        }
    }

    fn place(&self, name: Name, span: Span) -> Place {
        match name {
            Name::Lexical(reference) => Place::Lexical(self.variables.variable(reference)),
            Name::Global(it) => Place::Global(language::<Lox>().globals.global(intern(it)), span),
        }
    }
}
