//! The stack walker: one view of interpreted and compiled activations, on any stack of the engine.
//!
//! Invariant: every link on a chain is a live frame of this engine's language or a live segment. A
//! frame that on-stack replacement has taken over is reported once, through its compiled activation.
#![allow(unsafe_code)]

use super::frame::Frame;
use crate::call::{CallTarget, TargetHeader};
use crate::compilation::hook::{CompiledActivation, FrameHeader, Segment, Unit};
use crate::engine::context;
use crate::guest::error::TracebackEntry;
use crate::guest::language::Language;
use crate::guest::source::Location;
use crate::guest::value::GuestValue;
use crate::heap::Gc;
use crate::stack::{Coroutine, View};
use std::marker::PhantomData;
use std::ops::ControlFlow;

/// How many of the innermost and of the outermost calls a traceback shows.
const TRACEBACK_ENDS: usize = 10;

/// An [`Activation`] without the types of its language.
#[derive(Clone, Copy)]
enum ErasedActivation<'a> {
    /// The frame is at the address that its stack's view translates it to.
    Interpreted(&'a FrameHeader, View),
    Compiled(&'a dyn CompiledActivation),
}

/// An activation, and what every walk reads of it.
#[derive(Clone, Copy)]
struct Visited<'a> {
    erased: ErasedActivation<'a>,
    unit: *const Unit,
    site: u64,
}

/// A guest call in progress. It may be interpreted, compiled, or inlined into another.
pub struct Activation<'a, L: Language> {
    erased: ErasedActivation<'a>,
    unit: *const Unit,
    site: u64,
    stack: Option<Gc<Coroutine>>,
    language: PhantomData<L>,
}

impl<L: Language> Activation<'_, L> {
    /// The function that it runs.
    pub fn target(&self) -> Gc<CallTarget<L>> {
        // SAFETY: the module's invariant; a function's unit is the start of its target's cell.
        unsafe { Gc::from_address(self.unit as usize) }
    }

    /// Whether it is running in compiled code.
    pub fn is_compiled(&self) -> bool {
        matches!(self.erased, ErasedActivation::Compiled(_))
    }

    /// What [`Frame::set_site`] last recorded.
    pub fn site(&self) -> u64 {
        self.site
    }

    /// Its site as a place in the source.
    pub fn location(&self) -> Option<Location> {
        L::locate(self.target().info(), self.site())
    }

    /// How many arguments it was given.
    pub fn argument_count(&self) -> usize {
        match self.erased {
            ErasedActivation::Interpreted(frame, _) => frame.argument_count,
            ErasedActivation::Compiled(activation) => activation.argument_count(),
        }
    }

    /// Like [`Frame::argument`].
    pub fn argument(&self, index: usize) -> L::Value {
        match self.erased {
            ErasedActivation::Interpreted(frame, view)
                if index < frame.argument_count
                    && !FrameHeader::is_taken(frame.taken.get(), index) =>
            {
                // SAFETY: the frame has this argument, and keeps it alive.
                unsafe { *view.translate(frame.arguments.add(index)).cast() }
            }
            ErasedActivation::Compiled(activation) if index < activation.argument_count() => {
                // SAFETY: the compiler gives back the words of a value.
                unsafe { L::Value::from_words(activation.argument(index)) }
            }
            _ => L::Value::ZERO,
        }
    }

    /// Like [`Frame::get`].
    pub fn slot(&self, slot: u32) -> L::Value {
        match self.erased {
            ErasedActivation::Interpreted(frame, _) => Self::frame(frame).get(slot),
            // SAFETY: the compiler gives back the words of a value.
            ErasedActivation::Compiled(activation) => unsafe {
                L::Value::from_words(activation.slot(self.checked(slot)))
            },
        }
    }

    /// Like [`Frame::set`]. A compiled activation goes on in the interpreter.
    pub fn set_slot(&self, slot: u32, value: L::Value) {
        match self.erased {
            ErasedActivation::Interpreted(frame, _) => Self::frame(frame).set(slot, value),
            ErasedActivation::Compiled(activation) => {
                activation.set_slot(self.checked(slot), value.to_words())
            }
        }
        if let Some(coroutine) = self.stack {
            coroutine.remember();
        }
    }

    fn checked(&self, slot: u32) -> usize {
        let count = self.target().info().frame.slot_count();
        assert!(slot < count, "the frame has no slot {slot}");
        slot as usize
    }

    fn frame(header: &FrameHeader) -> &Frame<L> {
        // SAFETY: the module's invariant.
        unsafe { Frame::of(header) }
    }
}

/// Visits the calls in progress on the running stack, innermost first, until `visit` breaks with a
/// result. `visit` may allocate, but must not run guest code or poll.
pub fn walk_stack<L: Language, R>(
    visit: impl FnMut(&Activation<L>) -> ControlFlow<R>,
) -> Option<R> {
    walk_coroutine(Coroutine::current(), visit)
}

/// Like [`walk_stack`], for the stack of a coroutine in any state, or with `None` for the engine's.
pub fn walk_coroutine<L: Language, R>(
    stack: Option<Gc<Coroutine>>,
    mut visit: impl FnMut(&Activation<L>) -> ControlFlow<R>,
) -> Option<R> {
    crate::heap::HeapState::open();
    let right_language = context().runs_language::<L>();
    assert!(right_language, "the running engine has another language");
    let mut result = None;
    walk(stack, |&Visited { erased, unit, site }| {
        let activation = Activation {
            erased,
            unit,
            site,
            stack,
            language: PhantomData,
        };
        result = visit(&activation).break_value();
        result.is_none()
    });
    result
}

/// The calls in progress on the running stack, for a [`GuestError`](crate::GuestError). Of a deep
/// stack it keeps both ends.
pub fn traceback<L: Language>() -> Vec<TracebackEntry> {
    let mut calls = Vec::new();
    walk_stack::<L, ()>(|activation| {
        calls.push((activation.target(), activation.site()));
        ControlFlow::Continue(())
    });
    let entry = |(target, site): &(Gc<CallTarget<L>>, u64)| TracebackEntry::Call {
        function: target.info().name.clone(),
        location: L::locate(target.info(), *site),
    };
    if calls.len() <= 2 * TRACEBACK_ENDS + 1 {
        return calls.iter().map(entry).collect();
    }
    let mut entries: Vec<_> = calls[..TRACEBACK_ENDS].iter().map(entry).collect();
    entries.push(TracebackEntry::Omitted(calls.len() - 2 * TRACEBACK_ENDS));
    entries.extend(calls[calls.len() - TRACEBACK_ENDS..].iter().map(entry));
    entries
}

/// Calls `visit` with the innermost function on the running stack, if there is one.
pub(crate) fn running_function<R>(visit: impl FnOnce(&TargetHeader) -> R) -> Option<R> {
    let mut unit = None;
    walk(Coroutine::current(), |visited| {
        unit = Some(visited.unit);
        false
    });
    // SAFETY: the module's invariant.
    unit.map(|unit| visit(unsafe { TargetHeader::of(unit) }))
}

/// Visits the function and the site of each call on the running stack, innermost first, and whether
/// it is compiled, for as long as `visit` returns true.
pub fn walk_units(visit: &mut dyn FnMut(&Unit, u64, bool) -> bool) {
    walk(Coroutine::current(), |visited| {
        let is_compiled = matches!(visited.erased, ErasedActivation::Compiled(_));
        // SAFETY: the module's invariant.
        visit(unsafe { &*visited.unit }, visited.site, is_compiled)
    });
}

/// How many calls the running stack has in progress. It counts no further than `most`.
pub(crate) fn count_calls(most: usize) -> usize {
    let mut calls = 0;
    walk(Coroutine::current(), |_| {
        calls += 1;
        calls < most
    });
    calls
}

/// Goes on for as long as `visit` returns true.
fn walk(stack: Option<Gc<Coroutine>>, mut visit: impl FnMut(&Visited) -> bool) {
    crate::compilation::declared::note_guest_code();
    let (mut link, mut exit_sp, view) = Coroutine::activations(stack);
    let mut replaced = None;
    // SAFETY: the module's invariant.
    while let Some(entry) = unsafe { view.translate(link).as_ref() } {
        let go_on = if entry.unit.is_null() {
            let compiler = context()
                .compiler()
                .expect("only a compiler links segments");
            let go_on = compiler.walk_segment(exit_sp, view, &mut |activation| {
                let (unit, site, frame) = activation.summary();
                let erased = ErasedActivation::Compiled(activation);
                let is_repeat = frame.is_some() && frame == replaced;
                replaced = frame;
                is_repeat || visit(&Visited { erased, unit, site })
            });
            // SAFETY: a link without a unit starts a segment.
            exit_sp = unsafe { (*view.translate(link.cast::<Segment>())).older_exit_sp };
            go_on
        } else {
            let frame = link.cast::<FrameHeader>();
            // SAFETY: a link with a unit starts a frame.
            let header = unsafe { &*view.translate(frame) };
            let visited = Visited {
                erased: ErasedActivation::Interpreted(header, view),
                unit: header.link.unit,
                site: header.site.get(),
            };
            replaced.take() == Some(frame) || visit(&visited)
        };
        if !go_on {
            return;
        }
        link = entry.previous;
    }
}
