//! File handles: userdata around a stream, or around the engine's standard input and output.
//!
//! Invariant: a device is borrowed only for one system call or buffer access, never across a poll,
//! so a finaliser may use or close any file.
//!
//! Methods give `Res<io::Result<T>>`: the inner error is the guest's to see, and the outer one ends
//! the run.

use super::{exit_results, reported};
use crate::runtime::{Arguments, error, lua};
use crate::system::file::{Buffering, Mode, Stream};
use crate::system::{cannot_seek, is_out_of_descriptors, wrong_direction};
use crate::value::{Res, Userdata, Value};
use perigord::heap::{ExternalBytes, Heap};
use perigord::{flush_output, read_buffered_input, read_input, write_output};
use std::cell::RefCell;
use std::io::{self, BufRead, SeekFrom, Write};
use std::rc::{Rc, Weak};

pub(super) const TYPE_NAME: &str = "FILE*";

/// What a stream counts as, so that a program that drops open files causes collections.
const STREAM_BYTES: usize = 32 * 1024;

pub(super) enum Device {
    Input { has_buffered: bool },
    Output(Buffering),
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
    for device in lua()
        .library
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
        File(Userdata::without_finalizer(
            Shared::new(RefCell::new(device)),
            metatable,
        ))
    }

    pub fn of_stream(stream: Stream) -> File {
        let file = File::new(Device::Stream(stream, ExternalBytes::new(STREAM_BYTES)));
        lua().library.open_files.add(file.device());
        file
    }

    /// When descriptors have run out, this collects, in case dropped files hold them.
    pub fn open(path: &[u8], mode: Mode) -> io::Result<File> {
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
        Ok(match &mut *self.device().borrow_mut() {
            Device::Output(buffering) => {
                write_output(bytes)?;
                if buffering.flushes_after(bytes) {
                    flush_output()?;
                }
                Ok(())
            }
            Device::Error => {
                flush_output()?;
                io::stderr().write_all(bytes)
            }
            Device::Stream(stream, _) => stream.write(bytes),
            Device::Input { .. } | Device::Closed => Err(wrong_direction()),
        })
    }

    pub fn flush(self) -> Res<io::Result<()>> {
        match &mut *self.device().borrow_mut() {
            Device::Output(_) => flush_output().map(Ok),
            Device::Stream(stream, _) => Ok(stream.flush()),
            _ => Ok(Ok(())),
        }
    }

    pub fn seek(self, target: SeekFrom) -> Res<io::Result<u64>> {
        Ok(match &mut *self.device().borrow_mut() {
            Device::Stream(stream, _) => stream.seek(target),
            _ => Err(cannot_seek()),
        })
    }

    pub fn set_buffering(self, wanted: Buffering) {
        match &mut *self.device().borrow_mut() {
            Device::Output(buffering) => *buffering = wanted,
            Device::Stream(stream, _) => stream.buffering = wanted,
            _ => {}
        }
    }

    /// Shows the next bytes, which are none only at the end, to `take`. That gives how many it
    /// has used, and a result.
    pub fn read<T>(self, take: impl FnOnce(&[u8]) -> (usize, T)) -> Res<io::Result<T>> {
        let read = |reader: &mut dyn BufRead, has_buffered: &mut bool| {
            let bytes = reader.fill_buf()?;
            let (used, result) = take(bytes);
            *has_buffered = used < bytes.len();
            reader.consume(used);
            Ok(result)
        };
        match &mut *self.device().borrow_mut() {
            Device::Input {
                has_buffered: flag @ true,
            } => Ok(read_buffered_input(|reader| read(reader, flag))),
            Device::Input { has_buffered } => read_input(|reader| read(reader, has_buffered)),
            Device::Stream(stream, _) => {
                Ok(stream.reader().and_then(|reader| read(reader, &mut false)))
            }
            _ => Ok(Err(wrong_direction())),
        }
    }
}
