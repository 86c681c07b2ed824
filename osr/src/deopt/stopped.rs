//! A compiled frame that has stopped at a site, read through that site's snapshot.
//!
//! Invariant: a [`Stopped`] lives only while its frame stays stopped, and nothing polls meanwhile,
//! so the addresses that it gathers need no roots.
#![allow(unsafe_code)]

use crate::backend::Frame;
use crate::code::{Code, Contents, Located, MethodState, Stop};
use crate::host;
use crate::interpreter::memory;
use hashbrown::HashMap;
use perigord::hook::FrameHeader;
use perigord::lifted::Access;
use perigord::stack::{StackTracer, View};
use perigord_backend::StoppedFrame;
use perigord_pe::graph::{Object, Storage, Value};

/// What a value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Datum {
    Word(u64),
    /// An address within an object whose memory is missing or out of date.
    Inside(Object, i32),
}

impl Datum {
    pub(super) fn plus(self, bytes: usize) -> Datum {
        match self {
            Datum::Word(address) => Datum::Word(address + bytes as u64),
            Datum::Inside(object, offset) => Datum::Inside(object, offset + bytes as i32),
        }
    }
}

/// The addresses of objects that have been given memory.
pub(super) type Addresses = HashMap<Object, u64>;

pub(super) struct Stopped<'a> {
    pub(super) code: &'a Code,
    pub(super) stop: Stop<'a>,
    pub(super) frame: Frame,
    /// Where its stack is now. Every address here is as the frame itself sees it.
    pub(super) view: View,
    /// The snapshot's objects, looked up once: the walker searches them for every word it reads.
    objects: Vec<Contents<'a>>,
}

/// Makes known the memory of a frame that has stopped at `stop`.
pub(super) fn add_areas(stop: Stop, stack_pointer: usize, stack: &mut StackTracer) {
    for area in stop.areas() {
        // SAFETY: compiled code fills an area before it keeps a pointer to it.
        unsafe {
            stack.add_area(stack_pointer + area.start as usize..stack_pointer + area.end as usize)
        };
    }
}

impl<'a> Stopped<'a> {
    /// `frame` must be stopped in `code`, and stay so while the result lives.
    pub(super) fn new(code: &'a Code, frame: Frame, view: View) -> Stopped<'a> {
        let machine_code = code.machine_code().expect("running code is installed");
        let stop = machine_code.stop_at(frame.return_address());
        Stopped {
            code,
            stop,
            frame,
            view,
            objects: stop.objects().collect(),
        }
    }

    /// The methods in progress, innermost first.
    pub(super) fn methods(&self) -> impl Iterator<Item = MethodState<'a>> + use<'a> {
        self.stop.methods()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Contents<'a>> {
        self.objects.iter().copied()
    }

    pub(super) fn object(&self, object: Object) -> Contents<'a> {
        let mut objects = self.objects();
        let found = objects.find(|data| data.object == object);
        found.expect("a snapshot lists every object that it reaches")
    }

    pub(super) fn datum(&self, value: Value) -> Datum {
        // SAFETY: the frame is stopped at this site.
        let read = |location| Datum::Word(unsafe { self.frame.read(location) });
        match self.stop.locate(value) {
            Located::Constant(bits) => Datum::Word(bits),
            Located::Inside(object, offset) => Datum::Inside(object, offset),
            Located::At(location) => read(location),
            Located::Behind(location) => self.load(read(location)),
        }
    }

    /// Whether `value` is known to be no address.
    pub(super) fn is_number(&self, value: Value) -> bool {
        let plain = perigord_backend::Contents::Plain;
        matches!(self.stop.locate(value), Located::At(it) if it.kind.contents == plain)
    }

    /// Makes the frame's own memory known to the collector.
    pub(super) fn add_areas(&self, stack: &mut StackTracer) {
        add_areas(self.stop, self.frame.stack_pointer(), stack);
    }

    /// The word that `datum` stands for, once its object has an address.
    pub(super) fn word(&self, datum: Datum, addresses: &Addresses) -> u64 {
        let (object, offset) = match datum {
            Datum::Word(word) => return word,
            Datum::Inside(object, offset) => (object, offset),
        };
        let address =
            addresses
                .get(&object)
                .copied()
                .unwrap_or_else(|| match self.object(object).storage {
                    Storage::At(address) => self.word(self.datum(address), addresses),
                    _ => unreachable!("{object} is used before it has memory"),
                });
        address.wrapping_add_signed(offset.into())
    }

    /// What `address` stands for, if its object has memory already.
    pub(super) fn address_of(&self, address: Datum) -> Option<u64> {
        match address {
            Datum::Word(word) => Some(word),
            Datum::Inside(object, offset) => match self.object(object).storage {
                Storage::At(start) => Some(
                    self.address_of(self.datum(start))?
                        .wrapping_add_signed(offset.into()),
                ),
                _ => None,
            },
        }
    }

    /// The value that the snapshot gives the word at `address`.
    fn listed(&self, address: Datum) -> Option<Value> {
        let Datum::Inside(object, offset) = address else {
            return None;
        };
        self.object(object).value_at(offset)
    }

    /// The memory that holds the word at `address`, or `None` if the snapshot holds it.
    pub(super) fn in_memory(&self, address: Datum) -> Option<u64> {
        (self.address_of(address)).filter(|_| self.listed(address).is_none())
    }

    /// The word at `address`, which must lie in a frame or among its arguments.
    pub(super) fn load(&self, address: Datum) -> Datum {
        if let Some(value) = self.listed(address) {
            return self.datum(value);
        }
        // SAFETY: a running activation's frame and arguments are readable.
        let read = |memory| unsafe { self.view.translate(memory as *const u64).read() };
        Datum::Word(self.address_of(address).map_or(0, read))
    }

    /// For a loop, the interpreter's frame that it runs on.
    fn parent_frame(&self) -> Option<*const FrameHeader> {
        // SAFETY: only `enter` calls a loop's code, and this frame has yet to return to it.
        let cookie = || unsafe { self.frame.entry_count() };
        (self.code.is_loop()).then(|| cookie() as *const FrameHeader)
    }

    /// The frame of each guest activation, newest first.
    pub(super) fn activations(&self) -> impl Iterator<Item = Datum> {
        let entered = self.stop.frames();
        let parent = self.parent_frame().map(|frame| {
            let frame = Datum::Word(frame as u64);
            let stands_for_it = |data: &Contents| match data.storage {
                Storage::At(address) => self.datum(address) == frame,
                _ => false,
            };
            let object = self.objects().find(stands_for_it);
            object.map_or(frame, |data| Datum::Inside(data.object, 0))
        });
        entered
            .into_iter()
            .map(|frame| self.datum(frame))
            .chain(parent)
    }

    /// Allocates every heap object, and then fills them, so that cycles and sharing come out right.
    pub(super) fn rebuild_heap_objects(&self, addresses: &mut Addresses) {
        for data in self.objects() {
            if let Storage::Heap { header, bytes } = data.storage {
                // SAFETY: the header and the size are those of an allocation that was put off.
                let address = unsafe { host::allocate(header, bytes as usize) };
                addresses.insert(data.object, address);
            }
        }
        for data in self.objects() {
            if let Storage::Heap { .. } = data.storage {
                self.write_fields(data, addresses);
            }
        }
    }

    pub(super) fn write_fields(&self, data: Contents, addresses: &Addresses) {
        let base = self.word(Datum::Inside(data.object, 0), addresses);
        for (field, value) in data.fields() {
            let word = self.word(self.datum(value), addresses);
            // SAFETY: this is a store that compiled code put off, to the object that it was for.
            unsafe { memory::store(base, field, word) };
            if matches!(data.storage, Storage::At(_)) && field.access != Access::Immutable {
                host::barrier(base.wrapping_add_signed(field.offset.into()));
            }
        }
    }
}
