//! File handles: userdata around a stream, or around the engine's standard input and output.
//!
//! Invariant: a device is borrowed only for one system call or buffer access, never across a poll,
//! so a finaliser may use or close any file.
//!
//! Methods give `Res<io::Result<T>>`: the inner error is the guest's to see, and the outer one
//! unwinds.
//!
//! A system call on any file may wait, or wake another process, so the standard output is flushed
//! before each.

use super::{exit_results, reported};
use crate::library::library_state;
use crate::runtime::{Arguments, error, unless_closed, use_output, write_error};
use crate::state::lua;
use crate::stream::{Buffering, Mode, Stream};
use crate::value::{HasResults, Res, Userdata, Value};
use perigord::heap::{ExternalBytes, Heap};
use perigord::platform::files::{is_out_of_descriptors, wrong_direction};
use perigord::platform::seek_standard_error;
use perigord::{flush_output_quietly, read_input, seek_input, set_input_read_ahead};
use std::cell::RefCell;
use std::io::{self, BufRead, SeekFrom, Write};
use std::rc::{Rc, Weak};

pub(super) const TYPE_NAME: &str = "FILE*";

/// What a stream counts as, so that a program that drops open files causes collections.
const STREAM_BYTES: usize = 32 * 1024;

pub(super) enum Device {
    Input,
    Output,
    Error,
    Stream(Stream, ExternalBytes),
    Closed,
}

type Shared = Rc<RefCell<Device>>;

/// Every file that may hold unwritten bytes.
#[derive(Default)]
pub(in crate::library) struct OpenFiles(RefCell<Vec<Weak<RefCell<Device>>>>);

impl OpenFiles {
    fn add(&self, device: &Shared) {
        let mut files = self.0.borrow_mut();
        if files.len() == files.capacity() {
            files.retain(|file| {
                file.upgrade()
                    .is_some_and(|device| matches!(*device.borrow(), Device::Stream(..)))
            });
            let survivors = files.len();
            files.reserve(survivors);
        }
        files.push(Rc::downgrade(device));
    }
}

/// Passes on what has been written to any file, as before a process starts or ends.
pub fn flush_files() {
    flush_output_quietly();
    for device in library_state()
        .open_files
        .0
        .borrow()
        .iter()
        .filter_map(Weak::upgrade)
    {
        if let Device::Stream(stream, _) = &mut *device.borrow_mut() {
            // Nobody asked about this file, so nobody is told of a failure.
            let _ = stream.flush();
        }
    }
}

/// A userdata that holds a device.
#[derive(Clone, Copy)]
pub(super) struct File(Userdata);

impl From<File> for Value {
    fn from(file: File) -> Value {
        file.0.into()
    }
}

impl File {
    pub fn new(device: Device) -> File {
        let metatable = match lua().registry.field(TYPE_NAME) {
            Value::Table(metatable) => Some(metatable),
            _ => None,
        };
        let device = Shared::new(RefCell::new(device));
        // A stream closes when it is dropped, which costs far less than the usual `__gc` would.
        let usual = library_state().file_finalizer.get();
        let userdata = match metatable {
            Some(it) if !it.field("__gc").is_identical(usual) => Userdata::new(device, metatable),
            _ => Userdata::without_finalizer(device, metatable),
        };
        File(userdata.without_user_value())
    }

    pub fn of_stream(stream: Stream) -> File {
        let file = File::new(Device::Stream(stream, ExternalBytes::new(STREAM_BYTES)));
        library_state().open_files.add(file.device());
        file
    }

    /// When descriptors have run out, this collects, in case dropped files hold them.
    pub fn open(path: &[u8], mode: Mode) -> io::Result<File> {
        flush_output_quietly();
        let stream = Stream::open(path, mode).or_else(|failure| {
            if !is_out_of_descriptors(&failure) {
                return Err(failure);
            }
            Heap::current().collect();
            Stream::open(path, mode)
        });
        stream.map(File::of_stream)
    }

    pub fn from_value(value: Value) -> Option<File> {
        match value {
            Value::Userdata(userdata) if userdata.get::<Shared>().is_some() => Some(File(userdata)),
            _ => None,
        }
    }

    pub fn from_argument_even_closed(arguments: Arguments, position: usize) -> Res<File> {
        File::from_value(arguments.get(position))
            .ok_or_else(|| arguments.type_error(position, TYPE_NAME))
    }

    pub fn from_argument(arguments: Arguments, position: usize) -> Res<File> {
        let file = File::from_argument_even_closed(arguments, position)?;
        if file.is_open() {
            Ok(file)
        } else {
            Err(error("attempt to use a closed file"))
        }
    }

    fn device(&self) -> &Shared {
        self.0.get().expect("a file holds a device")
    }

    pub fn is_open(&self) -> bool {
        !matches!(*self.device().borrow(), Device::Closed)
    }

    /// Closes it, and gives the results of `close`.
    pub fn close(self) -> Res {
        if !matches!(*self.device().borrow(), Device::Stream(..)) {
            return Ok(Value::pair(Value::Nil, "cannot close standard file".into()));
        }
        flush_output_quietly();
        let Device::Stream(stream, _charge) = self.device().replace(Device::Closed) else {
            unreachable!("it was a stream just now");
        };
        Ok(reported(
            stream
                .close()
                .map(|status| status.map_or(Value::True, exit_results)),
            None,
        ))
    }

    pub fn write(self, bytes: &[u8]) -> Res<io::Result<()>> {
        match &mut *self.device().borrow_mut() {
            Device::Output => use_output(|output| {
                output.write_all(bytes)?;
                match library_state().output_buffering.get().flushes_after(bytes) {
                    true => output.flush(),
                    false => Ok(()),
                }
            }),
            Device::Error => write_error(bytes),
            Device::Stream(stream, _) => {
                if !stream.can_hold(bytes) {
                    flush_output_quietly();
                }
                written_to_stream(stream.write(bytes))
            }
            Device::Input | Device::Closed => Ok(Err(wrong_direction())),
        }
    }

    pub fn flush(self) -> Res<io::Result<()>> {
        match &mut *self.device().borrow_mut() {
            Device::Output => use_output(|output| output.flush()),
            Device::Stream(stream, _) => {
                flush_output_quietly();
                written_to_stream(stream.flush())
            }
            Device::Input => {
                // This gives back what has been read ahead, if the input is a file.
                _ = seek_input(SeekFrom::Current(0));
                Ok(Ok(()))
            }
            Device::Error | Device::Closed => Ok(Ok(())),
        }
    }

    pub fn seek(self, target: SeekFrom) -> Res<io::Result<u64>> {
        flush_output_quietly();
        Ok(match &mut *self.device().borrow_mut() {
            Device::Input => seek_input(target),
            Device::Output => use_output(|output| output.seek(target))?,
            Device::Error => seek_standard_error(target),
            Device::Stream(stream, _) => stream.seek(target),
            Device::Closed => Err(wrong_direction()),
        })
    }

    pub fn set_buffering(self, wanted: Buffering) {
        match &mut *self.device().borrow_mut() {
            Device::Input => set_input_read_ahead(wanted != Buffering::None),
            Device::Output => library_state().output_buffering.set(wanted),
            Device::Stream(stream, _) => stream.buffering = wanted,
            Device::Error | Device::Closed => {}
        }
    }

    /// Lends it to `read` for one call, which must not poll.
    pub fn read<T>(
        self,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Res<io::Result<T>> {
        match &mut *self.device().borrow_mut() {
            Device::Input => {}
            Device::Stream(stream, _) => {
                if !stream.has_unread() {
                    flush_output_quietly();
                }
                return Ok(read(stream));
            }
            _ => return Ok(Err(wrong_direction())),
        }
        // This may answer an interrupt, and so run a message handler.
        read_input(read)
    }
}

/// A pipe whose reader has gone away ends the `lua` command, whichever file it is.
fn written_to_stream(outcome: io::Result<()>) -> Res<io::Result<()>> {
    match lua().is_standalone.get() {
        true => unless_closed(outcome),
        false => Ok(outcome),
    }
}
