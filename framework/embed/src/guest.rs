//! An instance of a language, as its host holds it.
#![allow(unsafe_code)]

use crate::app_data::AppData;
use crate::convert::{FromGuest, FromGuestMulti, IntoGuest};
use crate::crossing::Crossing;
use crate::error::{Error, Result};
use crate::host::Classes;
use crate::language::{Embed, Plain, nil};
use crate::pins::Pins;
use crate::retired::Retired;
use crate::string::GuestString;
use perigord::heap::{Heap, Tracer};
use perigord::{BuildError, Engine, EngineBuilder, InterruptHandle, Root, Source, Trace, language};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// One instance of the language `L`. It belongs to the thread that made it.
///
/// A clone is the same instance. Dropping the last one lets the language shut down, which may run
/// guest code. A callback must not capture one, since that is never dropped: it is given one.
pub struct Guest<L: Embed> {
    pub(crate) shared: Rc<Shared<L>>,
}

pub(crate) struct Shared<L: Embed> {
    /// Dropped first, so that `retired` then has all of the host's values.
    pub engine: Engine<L>,
    pub pins: Pins<L::Value>,
    pub retired: Retired,
    pub classes: Classes<L>,
    pub crossing: RefCell<Option<Crossing<L>>>,
    pub app_data: AppData,
    #[cfg(feature = "async")]
    pub mailbox: crate::future::Mailbox<L>,
    #[cfg(feature = "serde")]
    pub empty_lists: crate::serde::EmptyLists,
    /// Whether the language has shut down, or is not to.
    is_closed: Cell<bool>,
    _root: Root<RootOfPins<L>>,
}

struct RootOfPins<L: Embed>(Weak<Shared<L>>);

// SAFETY: it reports every pinned value. A guest that has no holder is being dropped, and never
// collects again.
unsafe impl<L: Embed> Trace for RootOfPins<L> {
    fn trace(&self, tracer: &mut Tracer) {
        if let Some(shared) = self.0.upgrade() {
            shared.pins.trace(tracer);
        }
    }
}

impl<L: Embed> From<Engine<L>> for Guest<L> {
    fn from(engine: Engine<L>) -> Guest<L> {
        const { assert!(L::IS_SEALED, "a language that is embedded must be sealed") };
        let shared = Rc::new_cyclic(|shared| Shared {
            // SAFETY: it makes a root, and no more.
            _root: unsafe { engine.access(|| Root::new(RootOfPins(shared.clone()))) },
            engine,
            pins: Pins::new(),
            retired: Retired::default(),
            classes: Classes::default(),
            crossing: RefCell::new(None),
            app_data: AppData::default(),
            #[cfg(feature = "async")]
            mailbox: Default::default(),
            #[cfg(feature = "serde")]
            empty_lists: Default::default(),
            is_closed: Cell::new(false),
        });
        Guest { shared }
    }
}

impl<L: Embed> Default for Guest<L> {
    fn default() -> Self {
        Guest::new()
    }
}

impl<L: Embed> Guest<L> {
    /// An instance without limits and without the JIT.
    pub fn new() -> Guest<L> {
        Guest::build(Engine::builder())
    }

    /// An instance with these options, such as a compiler and limits.
    ///
    /// # Panics
    /// If [`Guest::try_build`] would fail.
    pub fn build(options: EngineBuilder<L>) -> Guest<L> {
        options.build(L::create).into()
    }

    /// Like [`Guest::build`], but fails if the system has no room for another engine.
    pub fn try_build(options: EngineBuilder<L>) -> Result<Guest<L>, BuildError> {
        options.try_build(L::create).map(Guest::from)
    }

    /// Runs a program, which messages call `name`, and gives its result.
    pub fn eval<R: FromGuestMulti<L>>(&self, name: &str, text: impl Into<Vec<u8>>) -> Result<R> {
        let source = Source::new(name, text.into());
        // SAFETY: it is the language's own code.
        let mut result = unsafe { self.run((), |_| L::evaluate(&source)) };
        if let Err(Error::Syntax { is_incomplete, .. }) = &mut result {
            *is_incomplete |= str::from_utf8(source.bytes()).is_ok_and(L::is_incomplete);
        }
        result
    }

    /// The value of a global variable. One that has not been defined is nil.
    pub fn global<V: FromGuest<L>>(&self, name: &str) -> Result<V> {
        // SAFETY: the promise of `Embed`.
        unsafe { self.produce(|| L::global(name)) }
    }

    /// Defines or overwrites a global variable.
    pub fn set_global(&self, name: &str, value: impl IntoGuest<L>) -> Result<()> {
        // SAFETY: the value is stored before any poll; and the promise of `Embed`.
        unsafe {
            let value = value.into_raw(self)?;
            self.change(|| L::set_global(name, value))
        }
    }

    /// A string that is cheap to pass to this guest, however long it is.
    #[inline]
    pub fn create_string(&self, bytes: impl AsRef<[u8]>) -> Result<GuestString> {
        let bytes = bytes.as_ref();
        // SAFETY: the promise of `Embed`.
        let create = || unsafe { self.produce(|| L::make(Plain::String(bytes))) };
        GuestString::copy_if_short(bytes).map_or_else(create, Ok)
    }

    /// Collects all garbage, and runs the finalisers that are then due.
    pub fn collect_garbage(&self) -> Result<()> {
        let collect = |_: &[L::Value]| {
            Heap::current().collect();
            perigord::poll().map(|()| nil::<L>())
        };
        // SAFETY: it holds no value.
        unsafe { self.run((), collect) }
    }

    /// The size of the objects not yet found dead, in bytes.
    pub fn used_memory(&self) -> usize {
        // SAFETY: it only reads counters.
        unsafe { self.access(|| Heap::current().used_bytes()) }
    }

    /// A handle with which any thread can stop the code that this guest runs.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.shared.engine.interrupt_handle()
    }

    /// The counters of the collector and the JIT, by name.
    pub fn statistics(&self) -> Vec<(&'static str, f64)> {
        self.shared.engine.statistics()
    }

    /// Lets the language shut down now, and tells if that failed.
    pub fn close(self) -> Result<()> {
        self.shut_down()
    }

    /// Drops it, and leaves out the language's shutting down, as is right after a limit.
    pub fn abandon(self) {
        self.shared.is_closed.set(true);
    }

    #[cold]
    #[inline(never)]
    fn shut_down(&self) -> Result<()> {
        if self.shared.is_closed.replace(true) {
            return Ok(());
        }
        // SAFETY: it is the language's own code.
        unsafe { self.run((), |_| language::<L>().shut_down().map(|()| nil::<L>())) }
    }
}

impl<L: Embed> Clone for Guest<L> {
    #[inline]
    fn clone(&self) -> Self {
        let shared = self.shared.clone();
        Guest { shared }
    }
}

impl<L: Embed> Drop for Guest<L> {
    #[inline(always)]
    fn drop(&mut self) {
        if Rc::strong_count(&self.shared) == 1 && !std::thread::panicking() {
            // `Guest::close` is there for a host that wants to know.
            _ = self.shut_down();
        }
    }
}
