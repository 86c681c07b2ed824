//! The call stack as Lua sees it, where a function that has made a tail call is gone, and so are
//! those that an error is on its way through.
//!
//! Below the main thread's first function lies a level without a frame. It stands for the host, as
//! a C function does in stock Lua, and programs count on it to tell whether they are the main chunk.

use super::loaded_modules;
use crate::state::{Lua, Name, Prototype, REPLACED, RESTARTED, Role, Site, TAIL_CALLING, UNWOUND};
use crate::syntax::Line;
use crate::value::{Function, Thread, Value};
use perigord::{Activation, Gc, walk_coroutine};
use std::io::Write;
use std::ops::ControlFlow;

/// How many of the innermost and of the outermost levels a traceback shows.
const TRACEBACK_ENDS: (usize, usize) = (10, 11);

/// A call in progress.
#[derive(Clone)]
pub struct Level {
    /// Its definition, unless it is a builtin.
    pub prototype: Option<Gc<Prototype>>,
    /// The code of its latest site.
    pub site: u64,
    /// Whether it took the place of its caller.
    pub is_tail_call: bool,
    /// How its caller named it.
    pub called_as: Option<Name>,
    thread: Thread,
    /// How many activations are newer. `None` for the host.
    depth: Option<usize>,
}

impl Level {
    /// The line that it has reached.
    pub fn line(&self) -> Option<Line> {
        let first_line = self.prototype?.syntax.first_line;
        Some(
            Some(Site::line_of(self.site))
                .filter(|line| *line > 0)
                .unwrap_or(first_line),
        )
    }

    /// Gives access to its frame, which the host's level lacks. No guest code may have run since the
    /// level was found.
    pub fn with_frame<R>(&self, mut visit: impl FnMut(&Activation<Lua>) -> R) -> R {
        let mut depths = 0..;
        let found = walk_coroutine(self.thread.coroutine(), |activation| {
            match depths.next() == self.depth {
                true => ControlFlow::Break(visit(activation)),
                false => ControlFlow::Continue(()),
            }
        });
        found.expect("the level is on the stack")
    }

    /// The function that it runs.
    pub fn function(&self) -> Value {
        match self.depth {
            Some(_) => self.with_frame(|frame| frame.argument(0)),
            None => Function::closure(|_| Ok(Value::Nothing), &[]).into(),
        }
    }

    /// The argument with this number, if the level is a builtin's.
    pub fn builtin_argument(&self, number: i64) -> Option<Value> {
        let index = usize::try_from(number).ok().filter(|index| *index > 0)?;
        self.depth.filter(|_| self.prototype.is_none())?;
        self.with_frame(|frame| (index < frame.argument_count()).then(|| frame.argument(index)))
    }

    fn describe(&self, function: Value, output: &mut Vec<u8>) {
        output.extend(b"\n\t");
        let id = self
            .prototype
            .map_or(b"[C]".to_vec(), |it| it.chunk.id.clone());
        output.extend(&id);
        if let Some(line) = self.line() {
            _ = write!(output, ":{line}");
        }
        let first_line = self.prototype.map(|it| it.syntax.first_line);
        let id = String::from_utf8_lossy(&id);
        _ = match (qualified_name(function), &self.called_as, first_line) {
            (Some(name), ..) => write!(output, ": in function '{name}'"),
            (_, Some(name), _) => write!(output, ": in {} '{}'", name.kind, name.lossy()),
            (.., Some(0)) => write!(output, ": in main chunk"),
            (.., Some(line)) => write!(output, ": in function <{id}:{line}>"),
            (.., None) => write!(output, ": in ?"),
        };
        if self.is_tail_call {
            output.extend(b"\n\t(...tail calls...)");
        }
    }
}

/// Visits the levels of a thread, innermost first, each once its caller is known.
fn walk<R>(thread: Thread, mut visit: impl FnMut(Level) -> ControlFlow<R>) -> Option<R> {
    let mut callee: Option<Level> = None;
    let (mut depths, mut is_unwound) = (0.., false);
    let found = walk_coroutine::<Lua, R>(thread.coroutine(), |activation| {
        let (prototype, site) = (activation.target().root().prototype, activation.site());
        let depth = depths.next();
        // Only a builtin catches an error.
        is_unwound = prototype.is_some() && (is_unwound || site & UNWOUND != 0);
        if is_unwound || activation.target().root().role == Role::Step {
            return ControlFlow::Continue(());
        }
        if activation.target().root().role == Role::Finalizer {
            let called_as = Some(Name::fixed("metamethod", "__gc"));
            let finalizer = callee.take().map(|level| Level { called_as, ..level });
            return finalizer.map_or(ControlFlow::Continue(()), &mut visit);
        }
        let has_restarted = |it: Gc<Prototype>| {
            RESTARTED.is_identical(activation.slot(it.syntax.layout.slot_count))
        };
        if let Some(mut level) = callee.take() {
            let is_gone = site & TAIL_CALLING != 0 && level.prototype.is_some();
            level.is_tail_call |= is_gone || site & REPLACED != 0;
            if is_gone {
                callee = Some(level);
                return ControlFlow::Continue(());
            }
            if let (Some(caller), false) = (prototype, level.is_tail_call) {
                level.called_as = caller.site(site).and_then(|site| site.callee());
            }
            visit(level)?;
        }
        callee = Some(Level {
            prototype,
            site,
            is_tail_call: prototype.is_some_and(has_restarted),
            called_as: None,
            thread,
            depth,
        });
        ControlFlow::Continue(())
    });
    let host = thread.is_main().then_some(Level {
        prototype: None,
        site: 0,
        is_tail_call: false,
        called_as: None,
        thread,
        depth: None,
    });
    found.or_else(|| {
        callee
            .into_iter()
            .chain(host)
            .try_for_each(visit)
            .break_value()
    })
}

/// The call with so many newer ones, in a thread or else in the running one.
pub fn level(thread: Option<Thread>, number: usize) -> Option<Level> {
    let mut numbers = 0..;
    walk(thread.unwrap_or_else(Thread::running), |level| {
        match numbers.next() == Some(number) {
            true => ControlFlow::Break(level),
            false => ControlFlow::Continue(()),
        }
    })
}

/// `chunk:line: ` for a level of the running thread, or nothing for a builtin.
pub fn position(number: usize) -> Vec<u8> {
    let place = level(None, number).and_then(|level| Some((level.prototype?, level.site)));
    match place.map(|(prototype, site)| (prototype, Site::line_of(site))) {
        Some((prototype, line @ 1..)) => {
            [&prototype.chunk.id, format!(":{line}: ").as_bytes()].concat()
        }
        _ => Vec::new(),
    }
}

/// The name of a function in a loaded module, such as `string.rep`.
pub(super) fn qualified_name(function: Value) -> Option<String> {
    let names = loaded_modules()?
        .entries()
        .filter_map(|(module, contents)| {
            let Value::Str(module) = module else {
                return None;
            };
            let Value::Table(contents) = contents else {
                return contents
                    .is_identical(function)
                    .then(|| module.lossy().into_owned());
            };
            contents.entries().find_map(|(key, value)| match key {
                Value::Str(key) if value.is_identical(function) => Some(match &*module {
                    b"_G" => key.lossy().into_owned(),
                    _ => format!("{}.{}", module.lossy(), key.lossy()),
                }),
                _ => None,
            })
        });
    names.min_by(|a, b| (a.len(), a).cmp(&(b.len(), b)))
}

/// What `debug.traceback` gives, from the level numbered `first` on.
pub fn traceback(thread: Option<Thread>, message: Option<&[u8]>, first: usize) -> Vec<u8> {
    let (inner_count, outer_count) = TRACEBACK_ENDS;
    let (mut inner, mut outer) = (Vec::new(), std::collections::VecDeque::new());
    let (mut numbers, mut skipped) = (0.., 0);
    let thread = thread.unwrap_or_else(Thread::running);
    walk::<()>(thread, |level| {
        if numbers.next() >= Some(first) {
            if inner.len() < inner_count {
                inner.push(level);
            } else {
                outer.push_back(level);
            }
            if outer.len() > outer_count + 1 {
                outer.pop_front();
                skipped += 1;
            }
        }
        ControlFlow::Continue(())
    });
    if skipped > 0 {
        // Stock Lua leaves out one level more than it says.
        outer.pop_front();
    }
    let mut output = message.map_or(Vec::new(), |message| [message, b"\n"].concat());
    output.extend(b"stack traceback:");
    // Asking each level for its function would walk a deep stack as many times.
    let (mut shown, mut depths) = (inner.iter().chain(&outer).enumerate().peekable(), 0..);
    walk_coroutine::<Lua, ()>(thread.coroutine(), |activation| {
        let depth = depths.next();
        if let Some((index, level)) = shown.next_if(|(_, level)| level.depth == depth) {
            if index == inner_count && skipped > 0 {
                _ = write!(output, "\n\t...\t(skipping {skipped} levels)");
            }
            level.describe(activation.argument(0), &mut output);
        }
        ControlFlow::Continue(())
    });
    shown.for_each(|(_, host)| host.describe(host.function(), &mut output));
    output
}
