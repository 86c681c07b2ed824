//! The hooks of `debug.sethook`, as an instrument.
//!
//! One instrument serves all threads. Its listeners ask whether the running thread has a hook, and
//! only then leave compiled code's fast path.
//!
//! Invariant: while a thread's hook is listening, the site of each of its frames has the line of the
//! last instruction that stock Lua would have run there.

use crate::runtime::{self, Detail, call, call_yieldable, set_metatable_of};
use crate::state::{Frame, Hook, HookEvents, Lua, Probe, Role, Root, Site, lua};
use crate::syntax::{Mark, MarkKind};
use crate::table::Table;
use crate::translate::translate_all_again;
use crate::value::{Function, Res, Thread, Value};
use perigord::heap::Heap;
use perigord::instrument::{Instrument, Listener, Tag, attach, detach, wants};
use perigord::{Gc, Trace, boundary, coerce, lift};
use std::rc::Rc;

/// The registry's table of hook functions by thread, under stock Lua's name.
const FUNCTIONS_KEY: &str = "_HOOKKEY";

/// Attaching and detaching each discard all compiled code. A program that keeps setting and clearing
/// a hook, as a sandbox does, is better off with listeners that stay and find no hook.
const MOST_DETACHMENTS: u32 = 4;

fn functions() -> Table {
    let registry = lua().registry;
    if let Value::Table(functions) = registry.field(FUNCTIONS_KEY) {
        return functions;
    }
    let functions = Table::new();
    functions.set_field("__mode", "k");
    set_metatable_of(functions.into(), Some(functions));
    registry.set_field(FUNCTIONS_KEY, functions);
    functions
}

/// The function and the events of a thread's hook, if it has one.
pub fn hook_of(thread: Thread) -> Option<(Value, HookEvents)> {
    let events = thread.0.hook.get()?.events.get();
    (events != HookEvents::default()).then(|| (functions().get(Value::Thread(thread)), events))
}

/// Gives a thread a hook, or takes it away if it is for no events.
pub fn set_hook(thread: Thread, function: Value, events: HookEvents) {
    let (hooks, is_set) = (&lua().hooks, events != HookEvents::default());
    let had_one = hook_of(thread).is_some();
    (hooks.thread_count).update(|count| count + usize::from(is_set) - usize::from(had_one));
    functions().put(Value::Thread(thread), function);
    let hook = (thread.0.hook.get()).unwrap_or_else(|| Gc::new(Hook::default()));
    thread.0.hook.set(Some(hook));
    hook.events.set(events);
    hook.remaining.set(events.count.into());
    if events.calls || events.returns {
        hooks.hear_calls.set(true);
    }
    match hooks.attachment.get() {
        None if is_set => start_listening(),
        Some(attachment)
            if hooks.thread_count.get() == 0 && hooks.detachments.get() < MOST_DETACHMENTS =>
        {
            detach::<Lua>(attachment);
            hooks.attachment.set(None);
            hooks.detachments.update(|count| count + 1);
            hooks.hear_calls.set(false);
        }
        _ => {}
    }
}

fn start_listening() {
    let (hooks, has_probes) = (&lua().hooks, wants(Tag::Line));
    let instrument = HookInstrument(perigord::Root::new([
        coerce!(Gc::new(Lines) => dyn Listener<Lua>),
        coerce!(Gc::new(Calls) => dyn Listener<Lua>),
    ]));
    hooks.attachment.set(Some(attach(Rc::new(instrument))));
    if !has_probes {
        translate_all_again();
    }
    if hooks.caller.get().is_nil() {
        let target = Root::with_role(|call| call_yieldable(call.from(1)), Role::Hook, None);
        hooks.caller.set(Function::with_values(target, &[]).into());
    }
}

/// Its listeners: that for lines, and that for calls.
struct HookInstrument(perigord::Root<[Gc<dyn Listener<Lua>>; 2]>);

// SAFETY: its references are rooted, and its listeners keep none.
#[allow(unsafe_code)]
unsafe impl Instrument<Lua> for HookInstrument {
    fn tags(&self) -> &[Tag] {
        &[Tag::Line, Tag::Function]
    }

    fn listener(&self, probe: &Probe) -> Option<Gc<dyn Listener<Lua>>> {
        let [lines, calls] = *self.0.get();
        Some(if probe.tag == Tag::Line { lines } else { calls })
    }
}

/// The running thread's hook, unless it is to hear nothing now.
#[boundary(allocates)]
fn listening_hook() -> Option<Gc<Hook>> {
    let hook = Thread::running().0.hook.get()?;
    let is_deaf = hook.is_running.get() || hook.events.get() == HookEvents::default();
    (!is_deaf && !Heap::current().is_finalizing()).then_some(hook)
}

#[derive(Trace)]
struct Lines;

#[lift]
impl Listener<Lua> for Lines {
    fn enter(&self, probe: &Probe, frame: &Frame) -> Res<()> {
        if let Some(hook) = listening_hook() {
            let previous = frame.site();
            // The entry of a loop has no line.
            if probe.site as u32 != 0 {
                frame.set_site(probe.site);
            }
            pass_mark(hook, previous, probe.site, probe.detail)?;
        }
        Ok(())
    }
}

#[derive(Trace)]
struct Calls;

#[lift]
impl Listener<Lua> for Calls {
    fn enter(&self, probe: &Probe, frame: &Frame) -> Res<()> {
        if let Some(hook) = listening_hook() {
            frame.set_site(probe.site);
            report_call(hook)?;
        }
        Ok(())
    }

    fn leave(&self, _: &Probe, frame: &Frame, results: Value) -> Res<()> {
        // A function that has made a tail call does not return. If it has made that as an ordinary
        // call, it has let go of its own closure.
        let has_handed_over = matches!(results, Value::TailCall(_)) || frame.argument(0).is_nil();
        if !has_handed_over && let Some(hook) = listening_hook() {
            report_return(hook, results)?;
        }
        Ok(())
    }
}

// SAFETY: it uses only the hook after a call, and the running thread keeps that alive.
#[allow(unsafe_code)]
#[boundary(unsafe(unscanned))]
fn pass_mark(hook: Gc<Hook>, previous_site: u64, site: u64, detail: u32) -> Res<()> {
    let ((kind, weight), line) = (Mark::from_detail(detail), Site::line_of(site));
    if kind == MarkKind::LoopEntry {
        hook.is_entering_loop.set(true);
        return Ok(());
    }
    let is_repeating = !hook.is_entering_loop.take() && kind == MarkKind::LoopStart;
    let has_jumped_back = hook.has_jumped_back.replace(kind == MarkKind::JumpBack);
    if hook.events.get().count != 0 {
        hook.remaining.update(|left| left - i64::from(weight));
        while let count @ 1.. = hook.events.get().count
            && hook.remaining.get() <= 0
        {
            hook.remaining.update(|left| left + i64::from(count));
            run(hook, "count", Value::Nil)?;
        }
    }
    let is_new_line = is_repeating || has_jumped_back || line != Site::line_of(previous_site);
    if is_new_line && hook.events.get().lines {
        run(hook, "line", Value::Int(line.into()))?;
    }
    Ok(())
}

// SAFETY: as for `pass_mark`.
#[allow(unsafe_code)]
#[boundary(unsafe(unscanned))]
fn report_call(hook: Gc<Hook>) -> Res<()> {
    if !hook.events.get().calls {
        return Ok(());
    }
    let level = runtime::level(None, 0, Detail::WithoutFunction);
    let is_tail_call = level.is_some_and(|level| level.is_tail_call);
    hook.is_for_call.set(true);
    let outcome = run(
        hook,
        if is_tail_call { "tail call" } else { "call" },
        Value::Nil,
    );
    hook.is_for_call.set(false);
    outcome
}

// SAFETY: as for `pass_mark`. The hook holds the results meanwhile.
#[allow(unsafe_code)]
#[boundary(unsafe(unscanned))]
fn report_return(hook: Gc<Hook>, results: Value) -> Res<()> {
    if !hook.events.get().returns {
        return Ok(());
    }
    hook.results.set(results);
    hook.is_for_return.set(true);
    let outcome = run(hook, "return", Value::Nil);
    hook.is_for_return.set(false);
    hook.results.set(Value::Nil);
    outcome
}

fn run(hook: Gc<Hook>, event: &str, line: Value) -> Res<()> {
    let function = functions().get(Value::Thread(Thread::running()));
    if !matches!(function, Value::Function(_)) {
        return Ok(());
    }
    hook.is_running.set(true);
    let outcome = call(lua().hooks.caller.get(), &[function, event.into(), line]);
    hook.is_running.set(false);
    outcome.map(drop)
}
