//! Deciding whether the breakpoints of a statement stop the program.

use super::adapter::Adapter;
use super::breakpoints::{Breakpoint, address_of};
use super::evaluation::{Evaluator, Snippet};
use super::relay::Relay;
use super::shortcut::Shortcut;
use super::stack::CallId;
use perigord::Language;
use perigord::instrument::Probe;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

type Compiled<L> = Result<Rc<Snippet<L>>, String>;

/// A statement that has breakpoints.
pub(super) struct Watched<L: Language> {
    breakpoints: Vec<Rc<Breakpoint>>,
    /// Their conditions, and the expressions in their messages, by their text.
    snippets: RefCell<HashMap<String, Compiled<L>>>,
    /// Whether its relay is its own, and may be given a [`Shortcut`].
    may_cut_short: bool,
}

impl<L: Language> Watched<L> {
    pub fn new(breakpoints: Vec<Rc<Breakpoint>>, may_cut_short: bool) -> Self {
        let snippets = RefCell::default();
        Watched {
            breakpoints,
            snippets,
            may_cut_short,
        }
    }
}

/// The program has come to such a statement.
pub(super) struct Arrival<'a, L: Language> {
    pub adapter: &'a Adapter,
    pub evaluator: &'a Evaluator<L>,
    pub watched: &'a Watched<L>,
    pub relay: &'a Relay<L>,
    pub probe: &'a Probe<L>,
    /// What a shortcut has made of the condition.
    pub known: Option<Result<L::Value, String>>,
}

/// Tells the running function from another on the same line, such as a callback.
fn call_identity<L: Language>() -> usize {
    CallId::innermost().with::<L, _>(|call| std::ptr::from_ref(call.target().info()) as usize)
}

impl<L: Language> Arrival<'_, L> {
    /// The numbers of the breakpoints that stop the program.
    pub fn hits(&self) -> Vec<u64> {
        let hit = self.watched.breakpoints.iter().filter(|it| self.is_hit(it));
        hit.map(|it| it.id).collect()
    }

    /// One that has a message prints that, in place of stopping the program.
    fn is_hit(&self, breakpoint: &Breakpoint) -> bool {
        let probe = address_of(self.probe);
        if breakpoint.has_acted_in_this_pass(probe, call_identity::<L>)
            || !self.meets_condition(breakpoint)
        {
            return false;
        }
        breakpoint.start_pass(probe, call_identity::<L>());
        match (breakpoint.count_hit(), &breakpoint.message) {
            (true, Some(message)) => {
                self.print(&self.interpolate(message));
                false
            }
            (is_due, _) => is_due,
        }
    }

    fn meets_condition(&self, breakpoint: &Breakpoint) -> bool {
        let Some(condition) = &breakpoint.condition else {
            return true;
        };
        match self
            .known
            .clone()
            .unwrap_or_else(|| self.evaluate(condition))
        {
            Ok(value) if L::INSPECT.is_true(value) => return true,
            Ok(value) if self.watched.may_cut_short && self.relay.shortcut.get().is_none() => {
                let snippet = self.snippet(condition).ok();
                (self.relay.shortcut).set(snippet.and_then(|it| Shortcut::new(&it, value)));
            }
            Err(message) if !breakpoint.has_complained.replace(true) => {
                let line = breakpoint.line;
                self.print(&format!(
                    "The condition of the breakpoint on line {line} failed: {message}"
                ));
            }
            _ => {}
        }
        false
    }

    fn print(&self, line: &str) {
        self.adapter.output.flush();
        self.adapter.client.output("console", &format!("{line}\n"));
    }

    fn snippet(&self, text: &str) -> Compiled<L> {
        let snippets = &self.watched.snippets;
        if let Some(known) = snippets.borrow().get(text) {
            return known.clone();
        }
        let snippet = self
            .evaluator
            .compile(text, Some(CallId::innermost()))
            .map(Rc::new);
        snippets.borrow_mut().insert(text.into(), snippet.clone());
        snippet
    }

    fn evaluate(&self, text: &str) -> Result<L::Value, String> {
        self.evaluator
            .run(&*self.snippet(text)?, Some(CallId::innermost()))
    }

    /// A message with the value of each `{expression}` in its place.
    fn interpolate(&self, mut message: &str) -> String {
        let mut text = String::new();
        while let Some((before, rest)) = message.split_once('{')
            && let Some((expression, after)) = rest.split_once('}')
        {
            let value = self.evaluate(expression);
            text += before;
            text += &value.map_or_else(|error| format!("<{error}>"), |it| L::INSPECT.show(it));
            message = after;
        }
        text + message
    }
}
