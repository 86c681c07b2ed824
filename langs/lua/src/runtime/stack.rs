//! The call stack as Lua sees it, where a function that has made a tail call is gone, and so are
//! those that an error is on its way through.
//!
//! Below the main thread's first function lies a level without a frame. It stands for the host, as
//! a C function does in stock Lua, and programs count on it to tell whether they are the main chunk.

use super::loaded_modules;
use crate::state::{Hook, is_attempting};
use crate::state::{Lua, Name, Prototype, REPLACED, RESTARTED, Role, Site, TAIL_CALLING, UNWOUND};
use crate::syntax::Line;
use crate::text::number::write_integer;
use crate::value::{Function, HasResults, Str, Thread, Value};
use perigord::{Activation, Gc, walk_coroutine};
use std::ops::{ControlFlow, Range};

/// How many of the innermost and of the outermost levels a traceback shows.
const TRACEBACK_ENDS: (usize, usize) = (10, 11);

/// A call in progress.
#[derive(Clone, Default)]
pub struct Level {
    /// Its definition, unless it is a builtin.
    pub prototype: Option<Gc<Prototype>>,
    /// The code of its latest site.
    pub site: u64,
    /// Whether it took the place of its caller.
    pub is_tail_call: bool,
    /// How its caller named it.
    pub called_as: Option<Name>,
    /// The function that it runs, or `nil` if that was not asked for.
    pub function: Value,
    /// For a call whose hook is running, the values that pass into or out of it.
    pub transfer: Range<usize>,
}

/// Whether to read the function of a level. If compiled code has not allocated that closure, reading
/// it discards the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Leave [`Level::function`] `nil`.
    WithoutFunction,
    /// Read it.
    WithFunction,
}

impl Level {
    /// The line that it has reached.
    pub fn line(&self) -> Option<Line> {
        let first_line = self.prototype?.syntax().first_line;
        Some(
            Some(Site::line_of(self.site))
                .filter(|line| *line > 0)
                .unwrap_or(first_line),
        )
    }

    fn describe(&self, qualified_name: Option<&[u8]>, output: &mut Vec<u8>) {
        let id: &[u8] = self.prototype.as_ref().map_or(b"[C]", |it| it.chunk.id());
        output.extend(b"\n\t");
        write_place(output, id, self.line());
        output.extend(b": in ");
        let mut write_name = |kind: &str, name: &[u8]| {
            for part in [kind.as_bytes(), b" '", name, b"'"] {
                output.extend(part);
            }
        };
        let first_line = self.prototype.map(|it| it.syntax().first_line);
        match (qualified_name, &self.called_as, first_line) {
            (Some(name), ..) => write_name("function", name),
            (_, Some(name), _) => write_name(name.kind, name.lossy().as_bytes()),
            (.., Some(0)) => output.extend(b"main chunk"),
            (.., Some(_)) => {
                output.extend(b"function <");
                write_place(output, id, first_line);
                output.push(b'>');
            }
            (.., None) => output.push(b'?'),
        }
        if self.is_tail_call {
            output.extend(b"\n\t(...tail calls...)");
        }
    }
}

/// Appends `chunk:line`, or the chunk alone.
fn write_place(output: &mut Vec<u8>, chunk: &[u8], line: Option<Line>) {
    output.extend(chunk);
    if let Some(line) = line {
        output.push(b':');
        write_integer(output, line.into());
    }
}

/// An activation that the program may see.
pub struct Call<'a> {
    /// Its slots and its arguments.
    pub frame: &'a Activation<'a, Lua>,
    /// Its definition, unless it is a builtin.
    pub prototype: Option<Gc<Prototype>>,
    /// The code of its latest site.
    pub site: u64,
    /// The hook that is running for it.
    pub hook: Option<Gc<Hook>>,
}

impl Call<'_> {
    /// How many values `debug.getlocal` finds in its frame. Any results for a hook follow those.
    pub fn value_count(&self) -> usize {
        let arguments = || self.frame.argument_count() - 1;
        (self.prototype).map_or_else(arguments, |it| it.syntax().slot_count as usize)
    }

    /// The numbers, for `debug.getlocal`, of the arguments or results that its hook may look at.
    fn transfer(&self) -> Range<usize> {
        let parameters = |it: Gc<Prototype>| it.syntax().parameter_count as usize;
        let (first, count) = match self.hook {
            Some(hook) if hook.is_for_return.get() => {
                (self.value_count() + 1, hook.results.get().count())
            }
            Some(hook) if hook.is_for_call.get() => {
                (1, self.prototype.map_or(self.value_count(), parameters))
            }
            _ => (0, 0),
        };
        first..first + count
    }
}

/// What an activation is to the program.
enum Part {
    /// A level of its own.
    Level,
    /// It has made the latest level as a tail call.
    TailCaller,
    /// It has called the latest level as a `__gc`.
    Finalizer,
    /// It has called the latest level as a hook.
    Hook,
}

/// Visits the activations of a thread, innermost first, but for those that leave no trace.
#[inline]
fn walk_calls<R>(thread: Thread, mut visit: impl FnMut(Part, Call) -> ControlFlow<R>) -> Option<R> {
    if is_attempting() {
        return None;
    }
    let (mut is_unwound, mut has_lua_callee, mut is_hooked) = (false, false, false);
    walk_coroutine::<Lua, R>(thread.coroutine(), |frame| {
        let target = frame.target();
        let (prototype, role, site) = (target.root().prototype, target.root().role, frame.site());
        // Only a builtin catches an error.
        is_unwound = prototype.is_some() && (is_unwound || site & UNWOUND != 0);
        let part = match role {
            _ if is_unwound => return ControlFlow::Continue(()),
            Role::Step | Role::Shield => return ControlFlow::Continue(()),
            Role::Finalizer => Part::Finalizer,
            Role::Hook => Part::Hook,
            _ if has_lua_callee && site & TAIL_CALLING != 0 => Part::TailCaller,
            _ => Part::Level,
        };
        has_lua_callee = prototype.is_some();
        let call = Call {
            frame,
            prototype,
            site,
            hook: is_hooked.then(|| thread.0.hook.get()).flatten(),
        };
        is_hooked = role == Role::Hook;
        visit(part, call)
    })
}

/// Gives `visit` the call with so many newer ones, or `None` if that is the host's level. The
/// result is `None` if there is no such level. `visit` must not run guest code or poll.
#[inline]
pub fn with_call<R>(
    thread: Option<Thread>,
    number: usize,
    mut visit: impl FnMut(Option<Call>) -> R,
) -> Option<R> {
    let (thread, mut count) = (thread.unwrap_or_else(Thread::running), 0);
    let found = walk_calls(thread, |part, call| {
        if let Part::Level = part {
            if count == number {
                return ControlFlow::Break(visit(Some(call)));
            }
            count += 1;
        }
        ControlFlow::Continue(())
    });
    found.or_else(|| (count == number && thread.is_main()).then(|| visit(None)))
}

/// Visits the levels with these numbers, each once its caller is known.
fn visit_levels(
    thread: Thread,
    numbers: Range<usize>,
    detail: Detail,
    mut visit: impl FnMut(Level),
) {
    let (mut callee, mut count) = (None::<Level>, 0);
    let is_done = walk_calls(thread, |part, call| {
        if let Some(level) = &mut callee {
            match part {
                Part::TailCaller => level.is_tail_call = true,
                Part::Finalizer => level.called_as = Some(Name::fixed("metamethod", "__gc")),
                Part::Hook => level.called_as = Some(Name::fixed("hook", "?")),
                Part::Level if level.is_tail_call || call.site & REPLACED != 0 => {
                    level.is_tail_call = true
                }
                Part::Level => {
                    let name = |caller: Gc<Prototype>| caller.site(call.site)?.callee();
                    level.called_as = call.prototype.and_then(name);
                }
            }
            if !matches!(part, Part::TailCaller) {
                callee.take().map(&mut visit);
            }
        }
        if let Part::Level = part {
            if count >= numbers.end {
                return ControlFlow::Break(());
            } else if count >= numbers.start {
                callee = Some(level_of(&call, detail));
            }
            count += 1;
        }
        ControlFlow::Continue(())
    });
    callee.map(&mut visit);
    if is_done.is_none() && thread.is_main() && numbers.contains(&count) {
        let stand_in = || Function::closure(|_| Ok(Value::Nothing), &[]);
        visit(Level {
            function: (detail == Detail::WithFunction).then(stand_in).into(),
            ..Level::default()
        });
    }
}

/// What a call tells of itself, without its caller.
fn level_of(call: &Call, detail: Detail) -> Level {
    let results = |it: Gc<Prototype>| call.frame.slot(it.syntax().slot_count);
    Level {
        prototype: call.prototype,
        site: call.site,
        is_tail_call: (call.prototype).is_some_and(|it| RESTARTED.is_identical(results(it))),
        called_as: None,
        transfer: call.transfer(),
        function: match detail {
            Detail::WithFunction => call.frame.argument(0),
            Detail::WithoutFunction => Value::Nil,
        },
    }
}

/// The call with so many newer ones, in a thread or else in the running one.
pub fn level(thread: Option<Thread>, number: usize, detail: Detail) -> Option<Level> {
    let (thread, mut found) = (thread.unwrap_or_else(Thread::running), None);
    let numbers = number..number.saturating_add(1);
    visit_levels(thread, numbers, detail, |level| found = Some(level));
    found
}

/// The Lua function at a level of the running thread, and the code of its latest site.
pub(super) fn site_of_level(number: usize) -> Option<(Gc<Prototype>, u64)> {
    with_call(None, number, |call| {
        call.and_then(|call| Some((call.prototype?, call.site)))
    })?
}

/// `chunk:line: ` for a level of the running thread, or nothing for a builtin.
pub fn position(number: usize) -> Vec<u8> {
    let place = site_of_level(number).map(|(prototype, site)| (prototype, Site::line_of(site)));
    let Some((prototype, line @ 1..)) = place else {
        return Vec::new();
    };
    // Most callers append a message.
    let mut text = Vec::with_capacity(prototype.chunk.id().len() + 100);
    write_place(&mut text, prototype.chunk.id(), Some(line));
    text.extend(b": ");
    text
}

/// The [`position`] of the running function, or of its caller if it has none.
pub fn nearest_position() -> Vec<u8> {
    let nearest = [0, 1].into_iter().map(position).find(|it| !it.is_empty());
    nearest.unwrap_or_default()
}

/// For each function, its shortest name in a loaded module, such as `string.rep`.
pub(super) fn qualified_names(functions: &[Value]) -> Vec<Option<Vec<u8>>> {
    let mut names: Vec<Option<Vec<u8>>> = vec![None; functions.len()];
    let mut offer = |value: Value, module: Option<Str>, key: Value| {
        let (Value::Function(_), Value::Str(key)) = (value, key) else {
            return;
        };
        for index in (0..functions.len()).filter(|&it| functions[it].is_identical(value)) {
            let name = module.map_or_else(|| key.to_vec(), |it| [&*it, b".", &*key].concat());
            if (names[index].as_ref()).is_none_or(|it| (name.len(), &name) < (it.len(), it)) {
                names[index] = Some(name);
            }
        }
    };
    for (name, contents) in loaded_modules().into_iter().flat_map(|it| it.entries()) {
        match (name, contents) {
            (Value::Str(name), Value::Table(contents)) => {
                let module = (&*name != b"_G").then_some(name);
                contents.for_each(|key, value| offer(value, module, key));
            }
            _ => offer(contents, None, name),
        }
    }
    names
}

/// What `debug.traceback` gives, from the level numbered `first` on.
pub fn traceback(thread: Option<Thread>, message: Option<&[u8]>, first: usize) -> Vec<u8> {
    let (inner_count, outer_count) = TRACEBACK_ENDS;
    let thread = thread.unwrap_or_else(Thread::running);
    let mut count = usize::from(thread.is_main());
    walk_calls::<()>(thread, |part, _| {
        count += usize::from(matches!(part, Part::Level));
        ControlFlow::Continue(())
    });
    // Stock Lua leaves out one level more than it says.
    let skipped = (count.saturating_sub(first)).saturating_sub(inner_count + outer_count + 1);
    let mut levels = Vec::with_capacity(inner_count + outer_count + 1);
    let mut add =
        |numbers| visit_levels(thread, numbers, Detail::WithFunction, |it| levels.push(it));
    if skipped == 0 {
        add(first..count);
    } else {
        add(first..first + inner_count);
        add(count - outer_count..count);
    }
    let functions: Vec<_> = levels.iter().map(|level| level.function).collect();
    let mut output = message.map_or(Vec::new(), |message| [message, b"\n"].concat());
    output.reserve(80 * levels.len());
    output.extend(b"stack traceback:");
    for (index, (level, name)) in levels.iter().zip(qualified_names(&functions)).enumerate() {
        if index == inner_count && skipped > 0 {
            output.extend(format!("\n\t...\t(skipping {skipped} levels)").bytes());
        }
        level.describe(name.as_deref(), &mut output);
    }
    output
}
