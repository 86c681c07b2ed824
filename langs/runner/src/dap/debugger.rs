//! The instrument that stops a program, and lets it go on.
//!
//! It listens only where it may have to stop. So code without a breakpoint is compiled as if there were
//! no debugger, and a call that is stepped over runs at full speed.

use super::adapter::{Adapter, ErrorFilter, MAIN_THREAD, Program};
use super::breakpoints::address_of;
use super::evaluation::Evaluator;
use super::inbox::Ended;
use super::relay::{Event, Events, Relay};
use super::step::{Step, StepKind};
use super::stop::{Numbers, Stop};
use super::watched::{Arrival, Watched};
use super::wire::Request;
use crate::diagnostics::Status;
use crate::files::SourceFiles;
use perigord::instrument::{Instrument, Listener, Probe, Tag, refresh, with_new_error};
use perigord::{Gc, Language, Launch, Root, State, Termination, Unwind};
use perigord::{coerce, language, terminate};
use serde_json::{Value as Json, json};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};

/// Runs a program under the debugger, and gives its exit status.
pub(super) fn run<L: Launch>(adapter: Rc<Adapter>, program: Program) -> Status {
    let debugger = Rc::new_cyclic(|itself| Debugger::<L> {
        itself: itself.clone(),
        adapter: adapter.clone(),
        tags: if program.is_debugged {
            &[Tag::Statement, Tag::Function]
        } else {
            &[]
        },
        motion: RefCell::new(if program.stops_on_entry {
            Motion::Halting("entry")
        } else {
            Motion::Running
        }),
        evaluator: Evaluator::new(),
        numbers: Numbers::default(),
        files: SourceFiles::default(),
        listeners: RefCell::default(),
        watched: RefCell::default(),
        is_stopped: Cell::new(false),
        has_failed: Cell::new(false),
    });
    let session = program.session;
    let engine = match session.build(session.engine_builder().instrument(debugger.clone())) {
        Ok(engine) => engine,
        Err(status) => return status,
    };
    adapter.inbox.connect(engine.interrupt_handle());
    debugger.evaluator.connect(engine.interrupt_handle());
    let outcome =
        engine.enter(|language| language.run_program(&program.source, &program.arguments));
    session.finish(engine, outcome)
}

/// Where the program is to stop next, besides at breakpoints.
enum Motion {
    Running,
    /// At any statement, for this reason.
    Halting(&'static str),
    Stepping(Step),
}

type SharedListener<L> = Root<Gc<dyn Listener<L>>>;

pub(super) struct Debugger<L: Language> {
    itself: Weak<Debugger<L>>,
    adapter: Rc<Adapter>,
    tags: &'static [Tag],
    motion: RefCell<Motion>,
    evaluator: Evaluator<L>,
    numbers: Numbers,
    files: SourceFiles,
    /// Probes share these, so that a probe whose events stay the same keeps its compiled code.
    listeners: RefCell<HashMap<Events, SharedListener<L>>>,
    /// By the addresses of their probes.
    watched: RefCell<HashMap<usize, Rc<Watched<L>>>>,
    is_stopped: Cell<bool>,
    /// Whether it has stopped at an uncaught error. Cleaning up may throw that again.
    has_failed: Cell<bool>,
}

// SAFETY: it keeps references in roots. An address of a probe is only ever compared.
#[allow(unsafe_code)]
unsafe impl<L: Language> Instrument<L> for Debugger<L> {
    fn tags(&self) -> &[Tag] {
        self.tags
    }

    fn listener(&self, probe: &Probe<L>) -> Option<Gc<dyn Listener<L>>> {
        if probe.tag == Tag::Function {
            let is_typed = probe.location.as_ref()?.source.path().is_none();
            let notes = is_typed && self.evaluator.is_noting_locals();
            return self.shared_relay(Events {
                enters: false,
                leaves: notes,
                fails: notes,
            });
        }
        let (address, location) = (address_of(probe), probe.location.as_ref()?);
        let file = self.files.of(&location.source);
        let breakpoints = file.map_or(Vec::new(), |it| {
            self.adapter.breakpoints_at(&it, || location.line())
        });
        let (may_stop, leaves) = match &*self.motion.borrow() {
            Motion::Running => (false, false),
            Motion::Halting(_) => (true, false),
            Motion::Stepping(step) => (step.may_end_at(address), step.kind == StepKind::Out),
        };
        let events = Events {
            enters: may_stop || !breakpoints.is_empty(),
            leaves: may_stop && leaves,
            fails: self.adapter.errors.get() != ErrorFilter::None,
        };
        // A shortcut would hide the statement from a step, and from any other breakpoint.
        let only = Some(&breakpoints[..]).filter(|_| !may_stop);
        let own_relay = match only {
            Some([only]) if only.condition.is_some() => Some(self.relay(events, only.is_visiting)),
            _ => None,
        };
        let mut watched = self.watched.borrow_mut();
        watched.remove(&address);
        if !breakpoints.is_empty() {
            watched.insert(
                address,
                Rc::new(Watched::new(breakpoints, own_relay.is_some())),
            );
        }
        own_relay.or_else(|| self.shared_relay(events))
    }

    fn summoned(&self) -> Result<(), Unwind> {
        match self.evaluator.is_busy() {
            true => self.evaluator.check_patience(),
            false if self.is_stopped.get() => Ok(()),
            false => self.answer_while_running(),
        }
    }
}

fn end_program() -> Unwind {
    terminate(Termination::Exit(Status::INTERRUPTED.0.into()))
}

impl<L: Language> Debugger<L> {
    fn relay(&self, events: Events, is_visiting: &'static Cell<bool>) -> Gc<dyn Listener<L>> {
        coerce!(Gc::new(Relay {
            events,
            debugger: self.itself.clone(),
            shortcut: State::new(None),
            is_visiting,
            turn: self.evaluator.turn,
        }) => dyn Listener<L>)
    }

    fn shared_relay(&self, events: Events) -> Option<Gc<dyn Listener<L>>> {
        let create = || Root::new(self.relay(events, Box::leak(Box::default())));
        let mut listeners = self.listeners.borrow_mut();
        (events != Events::default()).then(|| *listeners.entry(events).or_insert_with(create).get())
    }

    /// `value` is that of an [`Event::EnterWithValue`].
    pub(super) fn hear(
        &self,
        relay: &Relay<L>,
        event: Event,
        value: L::Value,
        probe: &Probe<L>,
    ) -> Result<(), Unwind> {
        match event {
            _ if probe.tag == Tag::Function => self.evaluator.note_locals(),
            _ if self.evaluator.is_busy() => {}
            Event::Enter => self.enter(relay, None, probe)?,
            Event::EnterWithValue => self.enter(relay, Some(Ok(value)), probe)?,
            Event::EnterWithError => {
                self.enter(relay, Some(self.evaluator.guarded(|| Err(Unwind))), probe)?
            }
            Event::Leave => self.leave(probe)?,
            Event::Fail => self.fail(probe),
        }
        Ok(())
    }

    fn answer_while_running(&self) -> Result<(), Unwind> {
        while let Some(request) = self
            .adapter
            .inbox
            .next_if_any()
            .map_err(|Ended| end_program())?
        {
            if request.command == "pause" && !self.tags.is_empty() {
                self.adapter.client.respond(&request, Ok(json!({})));
                self.motion.replace(Motion::Halting("pause"));
                refresh::<L>();
            } else {
                self.answer_as_ever(&request)?;
            }
        }
        Ok(())
    }

    /// Answers a request that does not depend on whether the program has stopped.
    fn answer_as_ever(&self, request: &Request) -> Result<(), Unwind> {
        if self.adapter.answer(request).is_err() || self.adapter.is_terminating.get() {
            return Err(end_program());
        }
        if let "setBreakpoints" | "setExceptionBreakpoints" = &*request.command {
            refresh::<L>();
        }
        Ok(())
    }

    /// `known` is what a shortcut has made of the condition.
    fn enter(
        &self,
        relay: &Relay<L>,
        known: Option<Result<L::Value, String>>,
        probe: &Probe<L>,
    ) -> Result<(), Unwind> {
        let watched = self.watched.borrow().get(&address_of(probe)).cloned();
        let hit = watched.as_deref().map_or(Vec::new(), |watched| {
            let (adapter, evaluator) = (&*self.adapter, &self.evaluator);
            Arrival {
                adapter,
                evaluator,
                watched,
                relay,
                probe,
                known,
            }
            .hits()
        });
        let reason = match &mut *self.motion.borrow_mut() {
            Motion::Halting("entry") => Some("entry"),
            _ if !hit.is_empty() => Some("breakpoint"),
            Motion::Running => None,
            Motion::Halting(reason) => Some(*reason),
            Motion::Stepping(step) => {
                (step.may_end_at(address_of(probe)) && step.ends_before(probe)).then_some("step")
            }
        };
        match reason {
            Some(reason) => self.stop(probe, json!({"reason": reason, "hitBreakpointIds": hit})),
            // A request that came during an evaluation has not been answered.
            None if watched.is_some() => {
                perigord::check_limits().and_then(|()| self.answer_while_running())
            }
            None => Ok(()),
        }
    }

    fn leave(&self, probe: &Probe<L>) -> Result<(), Unwind> {
        let is_over =
            matches!(&*self.motion.borrow(), Motion::Stepping(step) if step.ends_after::<L>());
        match is_over {
            true => self.stop(probe, json!({"reason": "step"})),
            false => Ok(()),
        }
    }

    fn fail(&self, probe: &Probe<L>) {
        let is_uncaught = !L::INSPECT.would_catch();
        let wanted = if is_uncaught {
            ErrorFilter::Uncaught
        } else {
            ErrorFilter::All
        };
        if self.adapter.errors.get() >= wanted && !(is_uncaught && self.has_failed.get()) {
            with_new_error::<L>(|error| {
                self.has_failed.set(is_uncaught);
                let report = self
                    .evaluator
                    .guarded(|| Ok(language::<L>().report(error.clone())));
                let text = report.map_or_else(|message| message, |report| report.message);
                let description = if is_uncaught {
                    "Uncaught error"
                } else {
                    "Error"
                };
                // An error is on its way out already, and a termination takes its place.
                _ = self.stop(
                    probe,
                    json!({"reason": "exception", "description": description, "text": text}),
                );
            });
        }
    }

    /// Tells the client, and answers it until it lets the program go on.
    fn stop(&self, probe: &Probe<L>, mut event: Json) -> Result<(), Unwind> {
        self.adapter.output.flush();
        event["threadId"] = MAIN_THREAD.into();
        event["allThreadsStopped"] = true.into();
        self.adapter.client.event("stopped", event.clone());
        self.is_stopped.set(true);
        let step = self.answer_while_stopped(&event);
        self.is_stopped.set(false);
        self.motion.replace(step?.map_or(Motion::Running, |kind| {
            Motion::Stepping(Step::start(kind, probe))
        }));
        refresh::<L>();
        self.answer_while_running()
    }

    /// Gives the kind of step that is to follow, if any.
    fn answer_while_stopped(&self, event: &Json) -> Result<Option<StepKind>, Unwind> {
        let (client, mut stop) = (
            &self.adapter.client,
            Stop::<L>::new(&self.adapter, &self.evaluator, &self.numbers),
        );
        loop {
            let request = self.adapter.inbox.next().map_err(|Ended| end_program())?;
            let step = match &*request.command {
                "continue" => Some(None),
                "stepIn" => Some(Some(StepKind::In)),
                "next" => Some(Some(StepKind::Over)),
                "stepOut" => Some(Some(StepKind::Out)),
                _ => None,
            };
            if let Some(step) = step {
                client.respond(&request, Ok(json!({"allThreadsContinued": true})));
                return Ok(step);
            }
            let answer = match &*request.command {
                "pause" => Some(Ok(json!({}))),
                "exceptionInfo" => Some(describe_error(event)),
                _ => stop.answer(&request),
            };
            self.adapter.output.flush();
            match answer {
                Some(answer) => client.respond(&request, answer),
                None => self.answer_as_ever(&request)?,
            }
            // An evaluation may have ended the program.
            perigord::check_limits()?;
        }
    }
}

fn describe_error(event: &Json) -> Result<Json, String> {
    let text = event["text"]
        .as_str()
        .ok_or("no error has stopped the program")?;
    let mode = if event["description"] == "Error" {
        "always"
    } else {
        "unhandled"
    };
    Ok(json!({"exceptionId": event["description"], "description": text, "breakMode": mode}))
}
