//! Running what the user has typed, with the variables of a call in scope.

use super::stack::CallId;
use perigord::instrument::{self, Expression, resume_after_interrupt};
use perigord::{Array, Gc, GuestValue, InterruptHandle, Language, Root, RootedVec, Source, Stable};
use perigord::{Termination, Unwind, catch, language, terminate};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

/// An evaluation is given up after this long, and at most as long again, since no other request is
/// answered meanwhile.
const PATIENCE: Duration = Duration::from_secs(3);

/// Some text, compiled for one place in a program.
pub(super) struct Snippet<L: Language> {
    /// The variables that it may use. It works on copies, which are in `cells`.
    names: Vec<String>,
    cells: Root<Gc<Array<Gc<Stable<L::Value>>>>>,
    expression: Root<Expression<L>>,
}

/// Runs guest code for the debugger, which hears of nothing that happens in it.
#[derive(Default)]
pub(super) struct Evaluator {
    is_busy: Cell<bool>,
    watch: Arc<Watch>,
}

#[derive(Default)]
struct Watch {
    /// Goes up when an evaluation starts and when it ends, so it is odd during one.
    turn: AtomicU64,
    /// The turn that has lasted too long.
    overdue: AtomicU64,
}

impl Evaluator {
    /// Starts the thread that summons the engine when an evaluation has run too long.
    pub fn watch(&self, engine: InterruptHandle) {
        let watch = self.watch.clone();
        _ = std::thread::Builder::new().spawn(move || {
            loop {
                let turn = watch.turn.load(SeqCst);
                std::thread::sleep(PATIENCE);
                if turn % 2 == 1 && watch.turn.load(SeqCst) == turn {
                    watch.overdue.store(turn, SeqCst);
                    engine.summon();
                }
            }
        });
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy.get()
    }

    /// Ends the evaluation in progress if it has run too long.
    pub fn check_patience(&self) -> Result<(), Unwind> {
        match self.watch.overdue.load(SeqCst) == self.watch.turn.load(SeqCst) {
            true => Err(terminate(Termination::Interrupted)),
            false => Ok(()),
        }
    }

    /// Runs `run`, and gives the message of its error.
    pub fn guarded<L: Language, R>(
        &self,
        run: impl FnOnce() -> Result<R, Unwind>,
    ) -> Result<R, String> {
        self.is_busy.set(true);
        self.watch.turn.fetch_add(1, SeqCst);
        let outcome =
            run().map_err(|Unwind| catch::<L>().map(|error| language::<L>().report(error).message));
        self.watch.turn.fetch_add(1, SeqCst);
        self.is_busy.set(false);
        let may_go_on = resume_after_interrupt();
        outcome.map_err(|message| match message {
            Ok(message) => message,
            Err(Unwind) if may_go_on => "the evaluation took too long".into(),
            Err(Unwind) => "the program is ending".into(),
        })
    }

    /// Compiles `text` for the place where `call` is, or without one for the top level.
    pub fn compile<L: Language>(
        &self,
        text: &str,
        call: Option<CallId>,
    ) -> Result<Snippet<L>, String> {
        let mut names = Vec::<String>::new();
        let mut note = |name: &str| {
            if (text.contains(name) || L::INSPECT.is_implicit(name))
                && !names.iter().any(|it| it == name)
            {
                names.push(name.into());
            }
        };
        call.inspect(|call| {
            call.with::<L, _>(|call| instrument::variables(call, |_, name, _| note(name)))
        });
        let cells = Root::new(Array::from_fn((), names.len(), |_| {
            Gc::new(Stable::new(L::Value::ZERO))
        }));
        let variables = Vec::from_iter(
            names
                .iter()
                .map(String::as_str)
                .zip(cells.get().iter().copied()),
        );
        let source = Source::new("debugger", text);
        let compiled =
            self.guarded::<L, _>(|| Ok(L::INSPECT.compile(&source, &variables).map(Root::new)))?;
        let expression = compiled.map_err(|error| error.to_string())?;
        Ok(Snippet {
            names,
            cells,
            expression,
        })
    }

    /// Runs a snippet in `call`, which is where it was compiled for. What it assigns is written back.
    pub fn run<L: Language>(
        &self,
        snippet: &Snippet<L>,
        call: Option<CallId>,
    ) -> Result<L::Value, String> {
        let (cells, mut places) = (snippet.cells.get(), RootedVec::new());
        snippet.names.iter().for_each(|_| places.push(None));
        call.inspect(|call| {
            call.with::<L, _>(|call| {
                instrument::variables(call, |_, name, place| {
                    if let Some(index) = snippet.names.iter().position(|it| it == name) {
                        let value = place.get(Some(call));
                        places[index] = Some((place, value));
                        cells[index].set(value);
                    }
                });
            });
        });
        let outcome = self.guarded::<L, _>(|| L::INSPECT.evaluate(snippet.expression.get()));
        for (cell, read) in cells.iter().zip(places.iter()) {
            let value = cell.get();
            if let (Some(call), Some((place, old))) = (call, read)
                && (value.tag(), value.payload()) != (old.tag(), old.payload())
            {
                call.with::<L, _>(|call| place.set(Some(call), value));
            }
        }
        outcome
    }

    pub fn evaluate<L: Language>(
        &self,
        text: &str,
        call: Option<CallId>,
    ) -> Result<L::Value, String> {
        self.run(&self.compile::<L>(text, call)?, call)
    }
}
