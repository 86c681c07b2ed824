//! The requests that look at a program which has stopped, or change it.
//!
//! Invariant: a number that the client is given for a call or a value is good until the program goes
//! on, and is never given again.

use super::adapter::{Adapter, MAIN_THREAD};
use super::evaluation::Evaluator;
use super::stack::{CallId, active_stacks, for_each_call};
use super::wire::{Answer, Request};
use crate::files;
use perigord::heap::Heap;
use perigord::instrument::{self, Key, Place, Scope};
use perigord::stack::{Coroutine, CoroutineStatus};
use perigord::{Activation, Gc, GuestValue, Language, RootedVec, Source, Trace};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::cell::{Cell, RefCell};

/// How many characters of a value are shown in a list. An evaluation gives more.
const SHORT_TEXT: usize = 1000;
const LONG_TEXT: usize = 1 << 20;

/// The most members in one answer. A client that asks in pages can see all elements.
const MOST_MEMBERS: usize = 10_000;

const MOST_COROUTINES: usize = 200;

/// What a number of the client's stands for.
#[derive(Clone, Copy, Trace)]
enum Handle<V: GuestValue> {
    Call(CallId),
    Locals(CallId),
    Captured(CallId),
    Globals,
    /// A value, and the call through which it was reached.
    Value(V, Option<CallId>),
    Coroutine(Gc<Coroutine>),
}

impl<V: GuestValue> Handle<V> {
    /// The call whose variables are in scope for a new value of one of its members.
    fn call(self) -> Option<CallId> {
        match self {
            Handle::Call(call) | Handle::Locals(call) | Handle::Captured(call) => Some(call),
            Handle::Value(_, call) => call,
            Handle::Globals | Handle::Coroutine(_) => None,
        }
    }
}

/// What outlasts a stop.
#[derive(Default)]
pub(super) struct Numbers {
    /// How many handles earlier stops have used.
    used: Cell<u64>,
    /// The sources that are no files, by their numbers less one.
    sources: RefCell<Vec<Source>>,
}

/// One stop of the program.
pub(super) struct Stop<'a, L: Language> {
    adapter: &'a Adapter,
    evaluator: &'a Evaluator<L>,
    numbers: &'a Numbers,
    handles: RootedVec<Handle<L::Value>>,
    /// The answer to `threads`, once it has been asked for.
    threads: Option<Json>,
}

impl<L: Language> Drop for Stop<'_, L> {
    fn drop(&mut self) {
        (self.numbers.used).update(|used| used + self.handles.len() as u64);
    }
}

fn name_of(key: Key) -> String {
    match key {
        Key::Index(index) => format!("[{index}]"),
        Key::Name(name) => shortened(name.to_string(), SHORT_TEXT),
    }
}

fn shortened(mut text: String, most: usize) -> String {
    if let Some((end, _)) = text.char_indices().nth(most) {
        text.replace_range(end.., "...");
    }
    text
}

impl<'a, L: Language> Stop<'a, L> {
    pub fn new(adapter: &'a Adapter, evaluator: &'a Evaluator<L>, numbers: &'a Numbers) -> Self {
        let (handles, threads) = (RootedVec::new(), None);
        Stop {
            adapter,
            evaluator,
            numbers,
            handles,
            threads,
        }
    }

    /// `None` for a request that is not about the stop.
    pub fn answer(&mut self, request: &Request) -> Option<Answer> {
        Some(match &*request.command {
            "threads" => Ok(self.threads()),
            "stackTrace" => self.stack_trace(request),
            "scopes" => self.scopes(request),
            "variables" => self.variables(request),
            "setVariable" => self.set_variable(request),
            "evaluate" => self.evaluate(request),
            "source" => self.source(request),
            _ => return None,
        })
    }

    fn first_number(&self) -> u64 {
        MAIN_THREAD + 1 + self.numbers.used.get()
    }

    fn number(&mut self, handle: Handle<L::Value>) -> u64 {
        self.handles.push(handle);
        self.first_number() + self.handles.len() as u64 - 1
    }

    fn handle(&self, number: u64) -> Result<Handle<L::Value>, String> {
        let index = number.checked_sub(self.first_number());
        let handle = index.and_then(|index| self.handles.get(index as usize));
        handle
            .copied()
            .ok_or(format!("{number} stands for nothing in this stop"))
    }

    fn call(&self, number: u64) -> Result<CallId, String> {
        match self.handle(number)? {
            Handle::Call(call) => Ok(call),
            _ => Err(format!("{number} stands for no frame")),
        }
    }

    /// The running stacks are one thread, and each suspended coroutine is another.
    fn threads(&mut self) -> Json {
        if self.threads.is_none() {
            let mut suspended = Vec::new();
            Heap::current().for_each::<Coroutine>(|it| {
                suspended.extend(Some(it).filter(|it| it.status() == CoroutineStatus::Suspended));
            });
            let mut threads = vec![json!({"id": MAIN_THREAD, "name": "main"})];
            for coroutine in suspended.into_iter().take(MOST_COROUTINES) {
                let mut name = String::new();
                for_each_call::<L>(&[Some(coroutine)], |_, call| {
                    name.clone_from(&call.target().info().name)
                });
                let id = self.number(Handle::Coroutine(coroutine));
                threads.push(json!({"id": id, "name": format!("coroutine ({name})")}));
            }
            self.threads = Some(json!({"threads": threads}));
        }
        self.threads.clone().unwrap_or_default()
    }

    fn stack_trace(&mut self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            thread_id: u64,
            start_frame: Option<usize>,
            levels: Option<usize>,
        }
        let Arguments {
            thread_id,
            start_frame,
            levels,
        } = request.arguments()?;
        let stacks = match self.handle(thread_id) {
            _ if thread_id == MAIN_THREAD => active_stacks(),
            Ok(Handle::Coroutine(coroutine)) => vec![Some(coroutine)],
            _ => return Err(format!("{thread_id} stands for no thread")),
        };
        let (wanted, mut frames, mut total) = (page(start_frame, levels), Vec::new(), 0);
        for_each_call::<L>(&stacks, |id, call| {
            frames.extend(
                wanted
                    .contains(&total)
                    .then(|| self.describe_call(id, call)),
            );
            total += 1;
        });
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    fn describe_call(&mut self, id: CallId, call: &Activation<L>) -> Json {
        let (id, target) = (self.number(Handle::Call(id)), call.target());
        let name = target.info().reported_name();
        let Some(location) = call.location() else {
            return json!({"id": id, "name": name, "line": 0, "column": 0, "presentationHint": "subtle"});
        };
        json!({
            "id": id,
            "name": name,
            "source": self.describe_source(&location.source),
            "line": self.adapter.line_for_client(location.line()),
            "column": location.column() + self.adapter.first_column.get() - 1,
        })
    }

    fn describe_source(&self, source: &Source) -> Json {
        // The client knows the file by the path that it was opened with, which may hold a link.
        let path = source.path().filter(|path| files::identify(path).is_some());
        if let Some(path) = path.and_then(|path| std::path::absolute(path).ok()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            return json!({"name": name, "path": path.to_string_lossy()});
        }
        let mut sources = self.numbers.sources.borrow_mut();
        let index = sources
            .iter()
            .position(|it| it.is(source))
            .unwrap_or_else(|| {
                sources.push(source.clone());
                sources.len() - 1
            });
        json!({"name": source.name(), "sourceReference": index + 1})
    }

    fn source(&self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            source_reference: usize,
        }
        let number = request.arguments::<Arguments>()?.source_reference;
        let sources = self.numbers.sources.borrow();
        let source = sources
            .get(number.wrapping_sub(1))
            .ok_or(format!("{number} stands for no source"))?;
        Ok(json!({"content": String::from_utf8_lossy(source.bytes())}))
    }

    fn scopes(&mut self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            frame_id: u64,
        }
        let call = self.call(request.arguments::<Arguments>()?.frame_id)?;
        let locals = self.number(Handle::Locals(call));
        let mut scopes = vec![json!({
            "name": "Locals", "presentationHint": "locals", "variablesReference": locals, "expensive": false,
        })];
        for (name, handle) in [
            ("Captured", Handle::Captured(call)),
            ("Globals", Handle::Globals),
        ] {
            let mut has_any = false;
            Self::members(handle, |_, _, _| has_any = true);
            if has_any {
                scopes.push(json!({"name": name, "variablesReference": self.number(handle), "expensive": false}));
            }
        }
        Ok(json!({"scopes": scopes}))
    }

    /// Visits the key, the place and the value of each member.
    fn members(handle: Handle<L::Value>, mut visit: impl FnMut(Key, Place<L::Value>, L::Value)) {
        let mut visit_place = |key: Key, place: Place<_>| visit(key, place, place.get::<L>(None));
        let (call, wanted) = match handle {
            Handle::Globals => return L::INSPECT.globals(&mut visit_place),
            Handle::Value(value, _) => return L::INSPECT.members(value, &mut visit_place),
            Handle::Call(_) | Handle::Coroutine(_) => return,
            Handle::Locals(call) => (call, Scope::Local),
            Handle::Captured(call) => (call, Scope::Captured),
        };
        call.with::<L, _>(|call| {
            let mut visible = Vec::<(String, Place<L::Value>)>::new();
            instrument::variables(call, |scope, name, place| {
                if scope == wanted {
                    visible.retain(|(other, _)| other != name);
                    visible.push((name.into(), place));
                }
            });
            for (name, place) in visible {
                visit(Key::Name(&name), place, place.get(Some(call)));
            }
        });
    }

    fn variables(&mut self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            variables_reference: u64,
            filter: Option<String>,
            start: Option<usize>,
            count: Option<usize>,
        }
        let Arguments {
            variables_reference,
            filter,
            start,
            count,
        } = request.arguments()?;
        let (handle, wanted) = (self.handle(variables_reference)?, page(start, count));
        let (mut members, mut index, mut left_out) = (Vec::new(), 0, 0usize);
        Self::members(handle, |key, _, value| {
            let kind = if let Key::Index(_) = key {
                "indexed"
            } else {
                "named"
            };
            if filter.as_ref().is_none_or(|filter| filter == kind) {
                match wanted.contains(&index) {
                    true if members.len() < MOST_MEMBERS => members.push((name_of(key), value)),
                    is_wanted => left_out += usize::from(is_wanted),
                }
                index += 1;
            }
        });
        let mut variables = Vec::from_iter(members.into_iter().map(|(name, value)| {
            let mut variable = self.describe_value("value", value, handle.call(), SHORT_TEXT);
            variable["name"] = name.into();
            variable
        }));
        if left_out > 0 {
            variables.push(json!({"name": "...", "value": format!("{left_out} more"), "variablesReference": 0}));
        }
        Ok(json!({"variables": variables}))
    }

    /// A value's text, of up to `most` characters and under the key `field`, and the way to its members.
    fn describe_value(
        &mut self,
        field: &str,
        value: L::Value,
        call: Option<CallId>,
        most: usize,
    ) -> Json {
        let (mut indexed, mut named) = (0usize, 0usize);
        L::INSPECT.members(value, &mut |key, _| match key {
            Key::Index(_) => indexed += 1,
            Key::Name(_) => named += 1,
        });
        let mut described =
            json!({field: shortened(L::INSPECT.show(value), most), "variablesReference": 0});
        if indexed + named > 0 {
            described["variablesReference"] = self.number(Handle::Value(value, call)).into();
            described["indexedVariables"] = indexed.into();
            described["namedVariables"] = named.into();
        }
        described
    }

    fn set_variable(&mut self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            variables_reference: u64,
            name: String,
            value: String,
        }
        let Arguments {
            variables_reference,
            name,
            value,
        } = request.arguments()?;
        let handle = self.handle(variables_reference)?;
        let value = self.evaluator.evaluate(&value, handle.call())?;
        let mut found = None;
        Self::members(handle, |key, place, _| {
            if found.is_none() && name_of(key) == name {
                found = Some(place);
            }
        });
        let place = found.ok_or(format!("there is no '{name}' here"))?;
        let is_set = match handle.call() {
            Some(call) => call.with::<L, _>(|call| place.set(Some(call), value)),
            None => place.set::<L>(None, value),
        };
        match is_set {
            true => Ok(self.describe_value("value", value, handle.call(), SHORT_TEXT)),
            false => Err(format!("'{name}' cannot be changed")),
        }
    }

    fn evaluate(&mut self, request: &Request) -> Answer {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Arguments {
            expression: String,
            frame_id: Option<u64>,
        }
        let Arguments {
            expression,
            frame_id,
        } = request.arguments()?;
        let call = frame_id.map(|number| self.call(number)).transpose()?;
        let value = self.evaluator.evaluate(&expression, call)?;
        Ok(self.describe_value("result", value, call, LONG_TEXT))
    }
}

/// The indices that a request asks for. A count of zero means all.
fn page(start: Option<usize>, count: Option<usize>) -> std::ops::Range<usize> {
    let start = start.unwrap_or(0);
    start..start.saturating_add(count.filter(|it| *it > 0).unwrap_or(usize::MAX))
}
