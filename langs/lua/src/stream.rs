//! A file or pipe with one buffer for each direction, which behaves as a C stream does.
//!
//! Invariant: at most one of the two buffers holds data, so the position that the guest sees is
//! the file's own, corrected by that buffer.

use perigord::platform::files::{self, os_text, wrong_direction};
use perigord::platform::shell;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::process::{Child, ExitStatus, Stdio};

const BUFFER_BYTES: usize = 16 * 1024;

/// When written bytes are passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffering {
    /// At once. Nothing is read ahead, either.
    None,
    /// At the end of each line.
    Line,
    /// When the buffer is full.
    Full,
}

impl Buffering {
    /// Whether writing `bytes` calls for a flush.
    pub fn flushes_after(self, bytes: &[u8]) -> bool {
        self == Buffering::None || self == Buffering::Line && bytes.contains(&b'\n')
    }
}

/// An open file, or a pipe to a process. Dropping it flushes and closes it.
pub struct Stream {
    reader: BufReader<Rationed>,
    unwritten: Vec<u8>,
    is_writable: bool,
    /// When written bytes are passed on.
    pub buffering: Buffering,
    /// Declared after `reader`, so that the pipe closes before the wait.
    process: Process,
}

/// A file that gives at most so many bytes at a time.
struct Rationed {
    file: File,
    most: usize,
    /// The file's position, if a seek has told it and nothing has been written since.
    position: Option<u64>,
}

impl Read for Rationed {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = target.len().min(self.most);
        let count = self.file.read(&mut target[..count])?;
        self.position = self.position.map(|position| position + count as u64);
        Ok(count)
    }
}

impl Seek for Rationed {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = files::seek(&self.file, target)?;
        self.position = Some(position);
        Ok(position)
    }
}

struct Process(Option<Child>);

impl Drop for Process {
    fn drop(&mut self) {
        // Nobody is left to hear how it ended.
        let _ = self.0.as_mut().map(Child::wait);
    }
}

/// How to open a file.
#[derive(Clone, Copy)]
pub struct Mode {
    letter: u8,
    is_update: bool,
}

impl Mode {
    /// `r`.
    pub const READ: Mode = Mode {
        letter: b'r',
        is_update: false,
    };
    /// `w`.
    pub const WRITE: Mode = Mode {
        letter: b'w',
        is_update: false,
    };

    /// Reads a mode of C's `fopen`: `r`, `w` or `a`, then perhaps `+`, then perhaps `b`.
    pub fn parse(text: &[u8]) -> Option<Mode> {
        let end = text.iter().rposition(|&letter| letter != b'b')?;
        match text[..=end] {
            [letter @ (b'r' | b'w' | b'a')] => Some(Mode {
                letter,
                is_update: false,
            }),
            [letter @ (b'r' | b'w' | b'a'), b'+'] => Some(Mode {
                letter,
                is_update: true,
            }),
            _ => None,
        }
    }
}

impl Stream {
    fn new(file: File, is_writable: bool, process: Option<Child>) -> Stream {
        Stream {
            reader: BufReader::with_capacity(
                BUFFER_BYTES,
                Rationed {
                    file,
                    most: 0,
                    position: None,
                },
            ),
            unwritten: Vec::new(),
            is_writable,
            buffering: Buffering::Full,
            process: Process(process),
        }
    }

    /// Opens the file at `path`.
    pub fn open(path: &[u8], Mode { letter, is_update }: Mode) -> io::Result<Stream> {
        let is_writable = letter != b'r' || is_update;
        let mut file = OpenOptions::new()
            .read(letter == b'r' || is_update)
            .write(is_writable)
            .create(letter != b'r')
            .truncate(letter == b'w')
            .append(letter == b'a')
            .open(os_text(path))?;
        if letter == b'a' && !is_update {
            // Only the reported position depends on this, and a device may have none.
            let _ = file.seek(SeekFrom::End(0));
        }
        Ok(Stream::new(file, is_writable, None))
    }

    /// A file without a name, open for update.
    pub fn temporary() -> io::Result<Stream> {
        Ok(Stream::new(tempfile::tempfile()?, true, None))
    }

    /// Starts a shell command, to write its input or else to read its output.
    pub fn spawn(command: &[u8], is_writable: bool) -> io::Result<Stream> {
        let (reader, writer) = files::pipe()?;
        let mut command = shell::command(&os_text(command));
        let ours = if is_writable {
            command.stdin(Stdio::from(reader));
            writer
        } else {
            command.stdout(Stdio::from(writer));
            reader
        };
        Ok(Stream::new(ours, is_writable, Some(command.spawn()?)))
    }

    /// Whether reading needs no system call.
    pub fn has_unread(&self) -> bool {
        !self.reader.buffer().is_empty()
    }

    /// Whether writing `bytes` only adds them to the buffer.
    pub fn can_hold(&self, bytes: &[u8]) -> bool {
        self.unwritten.len() + bytes.len() <= BUFFER_BYTES && !self.buffering.flushes_after(bytes)
    }

    /// Before a read that needs so many bytes. One that is unbuffered takes no more than that.
    #[inline]
    fn prepare_to_read(&mut self, needed: usize) -> io::Result<()> {
        self.reader.get_mut().most = match self.buffering {
            Buffering::None => needed,
            Buffering::Line | Buffering::Full => usize::MAX,
        };
        self.flush()
    }

    /// Writes `bytes`, through the buffer.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_writable {
            return Err(wrong_direction());
        }
        if self.has_unread() {
            let position = self.reader.stream_position()?;
            self.reader.seek(SeekFrom::Start(position))?;
        }
        self.reader.get_mut().position = None;
        if self.unwritten.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
            if bytes.len() > BUFFER_BYTES {
                return self.reader.get_mut().file.write_all(bytes);
            }
        }
        self.unwritten.extend_from_slice(bytes);
        if self.buffering.flushes_after(bytes) {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Passes on what has been written. After a failure those bytes are lost.
    pub fn flush(&mut self) -> io::Result<()> {
        let outcome = self.reader.get_mut().file.write_all(&self.unwritten);
        self.unwritten.clear();
        outcome
    }

    /// Moves, and gives the new position.
    pub fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        // While some of the buffer is unread, nothing has been written since it was filled.
        let unread = self.reader.buffer().len() as u64;
        let here = self.reader.get_ref().position.filter(|_| unread > 0);
        match (target, here.and_then(|end| end.checked_sub(unread))) {
            (SeekFrom::Current(0), _) => self.reader.stream_position(),
            (SeekFrom::Start(wanted), Some(here))
                if wanted.abs_diff(here) < BUFFER_BYTES as u64 =>
            {
                self.reader
                    .seek_relative(wanted.wrapping_sub(here) as i64)?;
                Ok(wanted)
            }
            _ => self.reader.seek(target),
        }
    }

    /// Closes the stream. For a pipe, waits for its process and tells how that ended.
    pub fn close(mut self) -> io::Result<Option<ExitStatus>> {
        let flushed = self.flush();
        let process = self.process.0.take();
        drop(self);
        match process {
            Some(mut process) => process.wait().map(Some),
            None => flushed.map(|()| None),
        }
    }
}

impl Read for Stream {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.prepare_to_read(target.len())?;
        self.reader.read(target)
    }
}

impl BufRead for Stream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.prepare_to_read(1)?;
        self.reader.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.reader.consume(count);
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A guest that wants to hear of a failure closes the stream itself.
        let _ = self.flush();
    }
}
