//! The language: what one engine knows of SL, and how programs are run.

use crate::builder::{Builder, builtin};
use crate::nodes::{BUILTINS, Body, Frame, Outcome, print_line};
use crate::runtime::errors::{fail, syntax_error, undefined_function};
use crate::runtime::{Function, Value};
use crate::syntax::{self, Definition, Form, Statement, SyntaxError};
use crate::tools::Inspector;
use hashbrown::HashMap;
use perigord::heap::{ExternalBytes, Mutable};
use perigord::instrument::Inspect;
use perigord::shape::Shape;
use perigord::{CallTarget, Gc, GuestError, Language, Launch, Source, Span, State, Trace, Unwind};
use perigord::{lift, poll, print_tree};
use perigord_runtime::string::{Strings, Text};
use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::time::Instant;

/// How many texts `eval` remembers. Evaluating one of them again only calls its `main`.
const CACHED_EVALS: usize = 2;

/// About what a token takes in a syntax tree, and then as nodes.
const TOKEN_BYTES: usize = 96;

/// About what a name and a definition take outside the heap, besides their text.
const NAME_BYTES: usize = 128;
const DEFINITION_BYTES: usize = 512;

type Target = Gc<CallTarget<Sl>>;

/// What is kept for a global name.
#[derive(Trace)]
struct Global {
    function: Gc<Function>,
    name_bytes: ExternalBytes,
    /// Those of the source that last defined it.
    source_bytes: Option<Gc<ExternalBytes>>,
}

/// SimpleLanguage. Build an engine with [`Launch::create`], and run it through [`Launch`].
#[derive(Trace)]
pub struct Sl {
    functions: Mutable<HashMap<String, Global>>,
    evals: Mutable<Vec<(String, Option<Target>)>>,
    /// The variables of the REPL.
    session: Mutable<Vec<(String, Value)>>,
    pub(crate) shutdown_hooks: Mutable<VecDeque<Gc<Function>>>,
    /// That of new objects, with room for two properties. A `new()` that needs more learns so.
    pub(crate) empty_shape: Gc<Shape<Sl>>,
    pub(crate) strings: Strings,
    /// Not UTF-8, and so no string of a program.
    pub(crate) elements_key: Gc<Text>,
    pub(crate) builtin_new: Option<Target>,
    pub(crate) started: Instant,
}

// SAFETY: references wait in a `Vec` only while a tree is built or the stack is walked, and neither
// polls. The public API hands out none.
#[allow(unsafe_code)]
unsafe impl Language for Sl {
    type Value = Value;
    type Error = GuestError;
    type Root = Body;

    const IS_SEALED: bool = true;
    const INSPECT: &dyn Inspect<Sl> = &Inspector;

    fn report(&self, error: GuestError) -> GuestError {
        error
    }

    fn stack_overflow(&self, _in_handler: bool) -> Unwind {
        fail("Resource exhausted: Stack overflow")
    }

    fn out_of_memory(&self) -> Unwind {
        fail("Resource exhausted: Out of memory")
    }
}

impl Launch for Sl {
    const NAME: &'static str = "sl";
    const EXTENSIONS: &'static [&'static str] = &["sl"];

    #[allow(unsafe_code)]
    fn create() -> Sl {
        // SAFETY: a host can reach none of the language's fields.
        unsafe { perigord::heap::unsealed(Sl::with_builtins) }
    }

    fn run_program(&self, source: &Source, _arguments: &[OsString]) -> Outcome<()> {
        self.serve(|| {
            let main = self.define(&source.without_bom())?;
            let main = main.ok_or_else(|| fail("No function main() defined in SL source file."))?;
            print_result(main.call(&[])?)
        })
    }

    fn is_incomplete(input: &str) -> bool {
        syntax::parse_entry(input).is_err_and(|error| error.at_end)
    }

    fn run_interactive(&self, source: &Source) -> Outcome<()> {
        self.serve(|| {
            let parsed = text_of(source).and_then(syntax::parse_entry);
            let mut entry = parsed.map_err(|error| syntax_error(source, error))?;
            self.register(source, &entry.definitions);
            if let Some(Statement::Expression(shown)) =
                entry.statements.pop_if(|last| is_shown(last))
            {
                let span = shown.span;
                entry.statements.push(Statement::Return(Some(shown), span));
            }
            // The session keeps the values alive until the call has copied them into its frame.
            let (names, values): (Vec<_>, Vec<_>) = self.session.borrow().iter().cloned().unzip();
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            let target = Builder::new(self, source).entry(&names, &entry.statements);
            print_result(target.call(&values)?)
        })
    }

    fn shut_down(&self) -> Outcome<()> {
        self.serve(|| self.run_shutdown_hooks())
    }
}

impl Sl {
    fn with_builtins() -> Sl {
        let strings = Strings::new();
        let mut sl = Sl {
            functions: Mutable::default(),
            evals: Mutable::default(),
            session: Mutable::default(),
            shutdown_hooks: Mutable::default(),
            empty_shape: Shape::root((), 2),
            elements_key: strings.get(b"\xff").text(),
            strings,
            builtin_new: None,
            started: Instant::now(),
        };
        for (name, parameters, node) in BUILTINS {
            let target = builtin(name, parameters, node);
            sl.function(name).target.set(Some(target));
        }
        sl.builtin_new = sl.function("new").target.get();
        sl
    }

    /// Runs the body of a method that a host may call. No `R` here holds a reference.
    #[allow(unsafe_code)]
    pub(crate) fn serve<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: every caller passes the language's own code, and returns plain data.
        unsafe { self.unseal(body) }
    }

    /// The tree of the function `name` as text, with the cases that its nodes have needed so far.
    pub fn tree(&self, name: &str) -> Option<String> {
        let target = self.defined(name)?.target.get()?;
        Some(self.serve(|| print_tree(target.root())))
    }

    /// The function that has been defined with this name.
    pub(crate) fn defined(&self, name: &str) -> Option<Gc<Function>> {
        let function = self.functions.borrow().get(name)?.function;
        function.target.get().map(|_| function)
    }

    /// The function value for a name, whether or not it has been defined.
    pub(crate) fn function(&self, name: &str) -> Gc<Function> {
        let mut functions = self.functions.borrow_mut();
        let global = functions.entry_ref(name).or_insert_with(|| Global {
            function: Gc::new(Function {
                name: name.into(),
                target: State::new(None),
            }),
            name_bytes: ExternalBytes::new(NAME_BYTES + 2 * name.len()),
            source_bytes: None,
        });
        global.function
    }

    /// Parses a program and registers its functions. Returns its `main`. It polls while it parses.
    pub(crate) fn define(&self, source: &Source) -> Outcome<Option<Target>> {
        let (tree_bytes, polled) = (ExternalBytes::new(0), Cell::new(Ok(())));
        let may_go_on = |tokens| {
            tree_bytes.set(source.bytes().len() + tokens * TOKEN_BYTES);
            polled.set(poll());
            polled.get().is_ok()
        };
        let parsed = text_of(source).and_then(|text| syntax::parse_program(text, &may_go_on));
        polled.get()?;
        let definitions = parsed.map_err(|error| syntax_error(source, error))?;
        Ok(self.register(source, &definitions))
    }

    fn register(&self, source: &Source, definitions: &[Definition]) -> Option<Target> {
        let mut builder = Builder::new(self, source);
        let mut main = None;
        // The text is kept as the source, and at most once more as the names of slots.
        let bytes = 2 * source.bytes().len() + definitions.len() * DEFINITION_BYTES;
        let source_bytes = Some(Gc::new(ExternalBytes::new(bytes)));
        for definition in definitions {
            let target = Some(builder.function(definition));
            self.function(definition.name).target.set(target);
            if let Some(global) = self.functions.borrow_mut().get_mut(definition.name) {
                global.source_bytes = source_bytes;
            }
            if definition.name == "main" {
                main = target;
            }
        }
        main
    }

    pub(crate) fn eval(&self, language: &str, code: String) -> Outcome {
        if language != Sl::NAME {
            return Err(fail(format!("No language for id {language} found.")));
        }
        let is_same = |(known, main): &(String, _)| (*known == code).then_some(*main);
        let cached = self.evals.borrow().iter().find_map(is_same);
        let main = match cached {
            Some(main) => main,
            None => self.define(&Source::new("(eval)", code.as_str()))?,
        };
        if cached.is_none() && self.evals.borrow().len() < CACHED_EVALS {
            self.evals.borrow_mut().push((code, main));
        }
        main.map_or(Ok(Value::Null), |main| main.call(&[]))
    }

    pub(crate) fn run_shutdown_hooks(&self) -> Outcome<()> {
        let next = || self.shutdown_hooks.borrow_mut().pop_front();
        while let Some(hook) = next() {
            let undefined = || undefined_function(Value::Function(hook));
            hook.target.get().ok_or_else(undefined)?.call(&[])?;
        }
        Ok(())
    }
}

#[lift]
impl Sl {
    /// Makes the assigned locals among the first `count` of `frame` the REPL's variables.
    #[boundary]
    pub(crate) fn keep_locals(&self, frame: &Frame, count: u32) {
        let slots = frame.target().info().frame.named_slots();
        let locals = slots
            .take(count as usize)
            .map(|(slot, name)| (name.into(), frame.get(slot)));
        let assigned = locals.filter(|(_, value)| !matches!(value, Value::Unset));
        *self.session.borrow_mut() = assigned.collect();
    }
}

fn text_of(source: &Source) -> Result<&str, SyntaxError> {
    std::str::from_utf8(source.bytes()).map_err(|error| {
        let at = error.valid_up_to();
        SyntaxError::new("the text is not valid UTF-8", Span::from(at..at + 1))
    })
}

fn print_result(result: Value) -> Outcome<()> {
    match result {
        Value::Null => Ok(()),
        _ => print_line(result),
    }
}

/// Whether the REPL shows a statement's value: that of any expression but an assignment or a call of
/// `println`.
fn is_shown(statement: &Statement) -> bool {
    let Statement::Expression(expression) = statement else {
        return false;
    };
    match &*expression.form {
        Form::Assign(..) | Form::Write(..) => false,
        Form::Call(callee, _) => !matches!(*callee.form, Form::Name("println")),
        _ => true,
    }
}
