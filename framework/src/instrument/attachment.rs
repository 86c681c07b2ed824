//! The instruments of an engine, and which probes each listens to.
//!
//! Invariant: every live probe has been offered to every attached instrument.
#![allow(unsafe_code)]

use super::probe::{Listener, Probe, Tag};
use crate::engine::{context, try_context};
use crate::guest::language::Language;
use crate::guest::value::Unwind;
use crate::heap::{Gc, HeapState, Root, Trace, WeakSet};
use crate::stack::Finally;
use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;

/// A tool that watches a program, such as a debugger. Give it to
/// [`EngineBuilder::instrument`](crate::EngineBuilder::instrument), or to [`attach`].
///
/// # Safety
/// It gets references into the heap, of a sealed language too. So it and its listeners keep the
/// promise of [`Language`].
pub unsafe trait Instrument<L: Language>: 'static {
    /// The kinds of probe that it needs. Trees that are built from now on have them.
    fn tags(&self) -> &[Tag];

    /// What it does at `probe`, if anything. It is asked about each new probe, and about all at a
    /// [`refresh`]. It may allocate, but must not poll or run guest code.
    fn listener(&self, probe: &Probe<L>) -> Option<Gc<dyn Listener<L>>>;

    /// Answers [`InterruptHandle::summon`](crate::InterruptHandle::summon), at a poll. It may walk
    /// the stack and run guest code.
    fn summoned(&self) -> Result<(), Unwind> {
        Ok(())
    }
}

/// Stands for an instrument in one engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Trace)]
pub struct Attachment(u32);

/// What an engine keeps for instruments, without the types of its language.
#[derive(Default)]
pub(crate) struct Instruments {
    /// A bit for each tag that has ever been asked for.
    tags: Cell<u8>,
    /// The [`Attached`] of the engine's language.
    attached: OnceCell<Box<dyn Any>>,
    is_tool_at_work: Cell<bool>,
}

struct Attached<L: Language> {
    /// By the number of their attachment. One that has been detached leaves a gap for the next.
    instruments: RefCell<Vec<Option<Rc<dyn Instrument<L>>>>>,
    probes: Root<Gc<WeakSet<Probe<L>>>>,
}

impl<L: Language> Attached<L> {
    fn get<'a>() -> &'a Attached<L> {
        HeapState::open();
        let is_right_language = context().runs_language::<L>();
        assert!(is_right_language, "the running engine has another language");
        let hash = |probe: &Probe<L>| {
            std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new()
                .hash_one(std::ptr::from_ref(probe))
        };
        let attached = context().instruments.attached.get_or_init(|| {
            Box::new(Attached::<L> {
                instruments: RefCell::default(),
                probes: Root::new(Gc::new(WeakSet::new(hash))),
            })
        });
        attached.downcast_ref().expect("an engine has one language")
    }

    /// The list is not borrowed during a visit, so an instrument may attach another.
    fn each(&self) -> impl Iterator<Item = (Attachment, Rc<dyn Instrument<L>>)> {
        let entry = |index| self.instruments.borrow().get(index).cloned();
        let entries = (0..).map_while(move |index| Some((Attachment(index as u32), entry(index)?)));
        entries.filter_map(|(attachment, instrument)| Some((attachment, instrument?)))
    }
}

/// Whether the trees that are built now need probes with this tag. False outside an engine.
#[inline]
pub fn wants(tag: Tag) -> bool {
    try_context().is_some_and(|context| context.instruments.tags.get() >> tag as u8 & 1 != 0)
}

/// Attaches an instrument to the running engine, and offers it every probe. Trees that were built
/// before anyone asked for its [tags](Instrument::tags) have none, unless their language
/// [builds them again](super::replace_children).
pub fn attach<L: Language>(instrument: Rc<dyn Instrument<L>>) -> Attachment {
    for tag in instrument.tags() {
        (context().instruments.tags).update(|tags| tags | 1 << *tag as u8);
    }
    let mut instruments = Attached::<L>::get().instruments.borrow_mut();
    let index = (instruments.iter().position(Option::is_none)).unwrap_or_else(|| {
        instruments.push(None);
        instruments.len() - 1
    });
    instruments[index] = Some(instrument);
    drop(instruments);
    refresh::<L>();
    Attachment(index as u32)
}

/// Removes an instrument and its listeners. Running code goes on without them at once.
pub fn detach<L: Language>(attachment: Attachment) {
    let attached = Attached::<L>::get();
    let _instrument = attached.instruments.borrow_mut()[attachment.0 as usize].take();
    for probe in attached.probes.get().members() {
        as_tool(|| probe.subscribe(attachment, None));
    }
}

/// Asks the instruments again what they do at each probe. Where an answer is the same `Gc` as
/// before, compiled code stays.
pub fn refresh<L: Language>() {
    for probe in Attached::<L>::get().probes.get().members() {
        as_tool(|| offer(probe));
    }
}

#[inline(never)]
pub(super) fn register<L: Language>(probe: Gc<Probe<L>>) -> Gc<Probe<L>> {
    Attached::<L>::get().probes.get().insert(probe);
    offer(probe);
    probe
}

fn offer<L: Language>(probe: Gc<Probe<L>>) {
    for (attachment, instrument) in Attached::<L>::get().each() {
        if instrument.tags().contains(&probe.tag) {
            probe.subscribe(attachment, instrument.listener(&probe));
        }
    }
}

pub(crate) fn answer_summons<L: Language>() -> Result<(), Unwind> {
    (Attached::<L>::get().each()).try_for_each(|(_, instrument)| instrument.summoned())
}

/// Runs `change`, which may discard code but runs no guest code. See [`is_tool_at_work`].
pub(super) fn as_tool<R>(change: impl FnOnce() -> R) -> R {
    let flag = &context().instruments.is_tool_at_work;
    let before = flag.replace(true);
    let _restore = Finally(|| flag.set(before));
    change()
}

/// Whether code that is discarded now goes because of a tool. That is no sign that its next code
/// will not last, so a compiler should not hold it against the function.
pub fn is_tool_at_work() -> bool {
    try_context().is_some_and(|context| context.instruments.is_tool_at_work.get())
}
