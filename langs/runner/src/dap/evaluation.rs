//! Running what the user has typed, with the variables of a call in scope.

use super::stack::CallId;
use perigord::instrument::{self, Expression, Place, Scope, resume_after_interrupt};
use perigord::is_identical;
use perigord::{GuestValue, InterruptHandle, Language, Root, RootedVec, Source};
use perigord::{Termination, Unwind, catch, language, terminate};
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// An evaluation is given up after this long, since no request is answered meanwhile.
const PATIENCE: Duration = Duration::from_secs(5);

/// How often the engine is asked to look at the clock, once anything has been evaluated.
const TICK: Duration = Duration::from_millis(250);

/// Some text, compiled for one place in a program.
pub(super) struct Snippet<L: Language> {
    /// The variables that it may use. It gets copies of them.
    pub names: Vec<String>,
    pub expression: Root<Expression<L>>,
}

impl<L: Language> Snippet<L> {
    /// Where each of its variables is in `call`.
    pub fn places(&self, call: Option<CallId>) -> RootedVec<Place<L::Value>> {
        let mut places =
            RootedVec::from_iter(self.names.iter().map(|_| Place::Fixed(L::Value::ZERO)));
        for_each_variable::<L>(call, |_, name, place| {
            if let Some(index) = self.names.iter().position(|it| it == name) {
                places[index] = place;
            }
        });
        places
    }
}

fn for_each_variable<L: Language>(
    call: Option<CallId>,
    visit: impl FnMut(Scope, &str, Place<L::Value>),
) {
    if let Some(call) = call {
        call.with::<L, _>(|call| instrument::variables(call, visit));
    }
}

fn read<L: Language>(places: &[Place<L::Value>], call: Option<CallId>) -> RootedVec<L::Value> {
    let read = |call: CallId| {
        call.with::<L, _>(|call| places.iter().map(|it| it.get(Some(call))).collect())
    };
    call.map_or_else(RootedVec::new, read)
}

type NamedValues<V> = RootedVec<(String, V)>;

/// Runs guest code for the debugger, which stops nowhere in it.
pub(super) struct Evaluator<L: Language> {
    /// Goes up when an evaluation starts and when it ends, so it is odd during one. Compiled code
    /// holds its address.
    pub turn: &'static Cell<u64>,
    /// The last turn that a tick has come in, and when the first did.
    ticked: Cell<Option<(u64, Instant)>>,
    /// Until the thread that ticks has started.
    engine: RefCell<Option<InterruptHandle>>,
    /// Present while assignments are to last: the locals of the latest function of the text to end.
    locals: RefCell<Option<NamedValues<L::Value>>>,
}

impl<L: Language> Evaluator<L> {
    pub fn new() -> Self {
        Evaluator {
            turn: Box::leak(Box::default()),
            ticked: Cell::new(None),
            engine: RefCell::new(None),
            locals: RefCell::new(None),
        }
    }

    pub fn connect(&self, engine: InterruptHandle) {
        self.engine.replace(Some(engine));
    }

    fn start_ticking(&self) {
        let Some(engine) = self.engine.take() else {
            return;
        };
        // Without the thread, an endless evaluation lasts until the client leaves.
        _ = std::thread::Builder::new().spawn(move || {
            loop {
                std::thread::sleep(TICK);
                engine.summon();
            }
        });
    }

    pub fn is_busy(&self) -> bool {
        self.turn.get() % 2 == 1
    }

    /// Ends the evaluation in progress if it has run too long.
    pub fn check_patience(&self) -> Result<(), Unwind> {
        match self
            .ticked
            .get()
            .filter(|(turn, _)| *turn == self.turn.get())
        {
            Some((_, since)) if since.elapsed() > PATIENCE => {
                return Err(terminate(Termination::Interrupted));
            }
            Some(_) => {}
            None => self.ticked.set(Some((self.turn.get(), Instant::now()))),
        }
        Ok(())
    }

    /// Runs guest code, and gives the message of its error.
    pub fn guarded<R>(&self, run: impl FnOnce() -> Result<R, Unwind>) -> Result<R, String> {
        self.start_ticking();
        self.turn.update(|turn| turn + 1);
        let describe = |error| language::<L>().report(error).message;
        let outcome = run().map_err(|Unwind| catch::<L>().map(describe));
        self.turn.update(|turn| turn + 1);
        let may_go_on = resume_after_interrupt();
        outcome.map_err(|message| match message {
            Ok(message) => message,
            Err(Unwind) if may_go_on => "the evaluation took too long".into(),
            Err(Unwind) => "the program is ending".into(),
        })
    }

    /// Compiles `text` for the place where `call` is, or without one for the top level.
    pub fn compile(&self, text: &str, call: Option<CallId>) -> Result<Snippet<L>, String> {
        let mut names = Vec::<String>::new();
        for_each_variable::<L>(call, |_, name, _| {
            let may_be_used = text.contains(name) || L::INSPECT.is_implicit(name);
            if may_be_used && !names.iter().any(|it| it == name) {
                names.push(name.into());
            }
        });
        let source = Source::new("debugger", text);
        let borrowed = Vec::from_iter(names.iter().map(String::as_str));
        let compiled =
            self.guarded(|| Ok(L::INSPECT.compile(&source, &borrowed).map(Root::new)))?;
        let expression = compiled.map_err(|error| error.to_string())?;
        Ok(Snippet { names, expression })
    }

    /// Runs a snippet on copies of the variables of `call`, which is where it was compiled for.
    pub fn run(&self, snippet: &Snippet<L>, call: Option<CallId>) -> Result<L::Value, String> {
        let (values, expression) = (
            read::<L>(&snippet.places(call), call),
            snippet.expression.get(),
        );
        let arguments =
            RootedVec::from_iter(expression.prefix.iter().chain(values.iter()).copied());
        self.guarded(|| expression.function.call(&arguments))
    }

    /// Compiles and runs `text`. What it assigns to the variables of `call` is written back.
    pub fn evaluate(&self, text: &str, call: Option<CallId>) -> Result<L::Value, String> {
        self.locals.replace(Some(RootedVec::new()));
        let outcome = self.compile(text, call).and_then(|snippet| {
            let places = snippet.places(call);
            let before = read::<L>(&places, call);
            let outcome = self.run(&snippet, call);
            let locals = self.locals.take().unwrap_or_default();
            for (name, (place, old)) in snippet.names.iter().zip(places.iter().zip(before.iter())) {
                if let Some((call, &(_, new))) = call.zip(locals.iter().find(|it| it.0 == *name))
                    && !is_identical(new, *old)
                {
                    call.with::<L, _>(|call| place.set(Some(call), new));
                }
            }
            outcome
        });
        self.locals.take();
        outcome
    }

    /// Whether a function that is built now belongs to a text whose assignments are to last.
    pub fn is_noting_locals(&self) -> bool {
        self.locals.borrow().is_some()
    }

    /// Such a function is ending. The text's own is the last to do so.
    pub fn note_locals(&self) {
        if let Some(locals) = &mut *self.locals.borrow_mut() {
            locals.clear();
            CallId::innermost().with::<L, _>(|call| {
                instrument::variables(call, |_, name, place| {
                    locals.push((name.into(), place.get(Some(call))))
                });
            });
        }
    }
}
