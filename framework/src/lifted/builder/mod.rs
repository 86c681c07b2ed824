//! Turns a twin into a [`Method`]: a small compiler from the twin's script and facts.
//!
//! Invariant: the method does what the native half does. The few things that only the builder can
//! find to be outside the subset are reported, and the method then just calls the native half.

mod arithmetic;
mod assignment;
mod call;
mod control;
mod emitter;
mod equality;
mod expression;
mod intrinsic;
mod layout;
mod memory;
mod names;
mod pattern;
mod place;
mod roles;
mod script;
mod value;

use super::facts::{Fact, Facts};
use super::route::{Route, Step};
use super::{Body, Effects, Identity, Method, Target, Twin, Type, Variables};
use crate::compilation::hook::is_framework_file;
use control::{Destination, Exit};
use emitter::{Emitter, Label};
use hashbrown::HashMap;
use parking_lot::Mutex;
use script::Node;
use value::Value;

static REFUSALS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Why each refused twin was refused. A language's tests assert that there are none.
///
/// This covers the functions that this process has compiled or run as IR, in a debug build every
/// `impl` of a lifted trait that has no parameters, and all that those can call without a `dyn`.
pub fn refusals() -> Vec<String> {
    super::listing::build_listed();
    super::function::build_callees();
    REFUSALS.lock().clone()
}

/// Builds the IR of a lifted function.
#[inline(never)]
pub fn build(target: fn() -> Target, variables: Variables) -> Method {
    let target = target();
    let Body::Lifted(native, twin, _) = target.body else {
        unreachable!("only a lifted function has a method");
    };
    let built = assemble(&target, |builder, arguments, exit| {
        if variables == Variables::Named && !is_framework_file(target.file) {
            builder.variables = twin.variables;
        }
        let arguments: Vec<_> = arguments.iter().copied().map(Local::Value).collect();
        builder.expand(twin, &arguments, exit)
    });
    built.unwrap_or_else(|problem| {
        let message = format!(
            "{} ({}:{}) stays native: {problem}",
            target.name, target.file, target.line
        );
        log::error!(target: "compile", "{message}");
        REFUSALS.lock().push(message);
        let boundary = Target {
            body: Body::Boundary(native, Effects::All),
            ..target
        };
        let call = assemble(&target, |builder, arguments, exit| {
            let result = builder.call_function(&boundary, arguments)?;
            builder.leave(exit, result)
        });
        call.expect("a native call is never refused")
    })
}

fn assemble(
    target: &Target,
    body: impl FnOnce(&mut Builder, &[Value], Exit) -> Flow<()>,
) -> Result<Method, String> {
    let mut builder = Builder {
        line: target.line,
        ..Builder::default()
    };
    let arguments: Vec<_> = target
        .parameters
        .iter()
        .flatten()
        .map(|of| builder.fresh(of))
        .collect();
    let parameters = builder.code.registers.len() as u32;
    let exit = builder.method_exit(target.result);
    if let Err(Stop::Refused(problem)) = body(&mut builder, &arguments, exit) {
        return Err(problem);
    }
    let mut roles = std::mem::take(&mut builder.code.roles);
    roles.shrink_to_fit();
    let (mut registers, mut code) = builder.code.finish();
    registers.shrink_to_fit();
    code.shrink_to_fit();
    Ok(Method {
        name: target.name,
        file: target.file,
        line: target.line,
        parameters,
        registers,
        roles,
        code,
    })
}

/// Why an expression has no value.
#[derive(Debug)]
enum Stop {
    /// Control never gets past it.
    Diverged,
    Refused(String),
}

type Flow<T> = Result<T, Stop>;

fn refuse<T>(problem: String) -> Flow<T> {
    Err(Stop::Refused(problem))
}

fn cannot_coerce<T>(from: Identity, to: Identity) -> Flow<T> {
    let (from, to) = (from.name(), to.name());
    refuse(format!(
        "a `{from}` is coerced to a `{to}`: write the borrow out, as in `&*value` or `&value[..]`"
    ))
}

/// Ends one path, so that the next can be built.
fn settle(flow: Flow<()>) -> Flow<()> {
    match flow {
        Err(Stop::Diverged) => Ok(()),
        other => other,
    }
}

#[derive(Clone, Copy)]
struct Closure {
    scope: usize,
    /// The fact that is its result's type.
    result: usize,
    parameters: &'static [Node],
    body: Node,
}

/// What a name stands for.
#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    /// A receiver of this reference type, whose target is still in registers.
    Borrowed(&'static Type, Value),
    Closure(Closure),
}

/// One expansion of a function.
struct Scope {
    facts: Facts,
    locals: HashMap<usize, Local>,
    breaks: HashMap<usize, Exit>,
    continues: HashMap<usize, Label>,
}

impl Scope {
    fn new(twin: Twin) -> Scope {
        let mut facts = Facts::default();
        (twin.facts)(&mut facts);
        Scope {
            facts,
            locals: HashMap::new(),
            breaks: HashMap::new(),
            continues: HashMap::new(),
        }
    }

    fn type_fact(&self, fact: usize) -> &'static Type {
        let Fact::Type(of) = self.facts.0[fact] else {
            unreachable!("fact {fact} is no type")
        };
        of
    }
}

#[derive(Default)]
struct Builder {
    code: Emitter,
    scopes: Vec<Scope>,
    current: usize,
    exits: Vec<Destination>,
    /// Where each function or closure that is being expanded returns to, innermost last.
    activations: Vec<Exit>,
    /// The line of the latest call in the method's own source.
    line: u32,
    /// [`Twin::variables`] of the method's own source if they are to be named, and otherwise empty.
    variables: &'static str,
}

/// Defines the accessors of facts, which the script and the table number alike.
macro_rules! facts {
    ($($name:ident: $pattern:pat => $value:expr, $type:ty;)*) => {$(
        fn $name(&self, fact: usize) -> $type {
            match self.scope().facts.0[fact].clone() {
                $pattern => $value,
                _ => unreachable!("fact {fact} is no {}", stringify!($name)),
            }
        }
    )*};
}

impl Builder {
    facts! {
        type_fact: Fact::Type(of) => of, &'static Type;
        constant_fact: Fact::Constant(of, words) => (of, words), (&'static Type, Vec<u64>);
        text: Fact::Text(text) => text, &'static str;
        step_fact: Fact::Step(step) => step, Step;
        route: Fact::Route(route) => route, &'static Route;
        size: Fact::Size(size) => size, usize;
        target: Fact::Target(target) => target(), Target;
    }

    fn scope(&self) -> &Scope {
        &self.scopes[self.current]
    }

    fn scope_mut(&mut self) -> &mut Scope {
        &mut self.scopes[self.current]
    }

    fn returns(&self) -> Exit {
        *self.activations.last().expect("code is inside a function")
    }

    fn local(&self, local: usize) -> Local {
        self.scope().locals[&local]
    }

    /// The registers of a local, which every alternative of a pattern shares.
    fn variable(&mut self, local: usize, of: &'static Type) -> Value {
        if let Some(Local::Value(variable)) = self.scope().locals.get(&local) {
            return *variable;
        }
        let variable = self.fresh(of);
        self.scope_mut()
            .locals
            .insert(local, Local::Value(variable));
        variable
    }
}
