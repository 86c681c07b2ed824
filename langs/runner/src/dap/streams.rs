//! Keeping the program off the protocol's streams.
//!
//! The protocol moves to descriptors of its own. The program, and any process that it starts, finds an
//! empty standard input, and whatever it writes to standard output or error becomes events.

use super::wire::Client;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError};

/// As much as a pipe holds, so one read takes all that has been written.
const PIECE_BYTES: usize = 64 << 10;

/// What the program writes to one stream.
struct Stream {
    category: &'static str,
    pipe: PipeReader,
    /// The start of a character whose end has not come yet.
    unsent: Mutex<Vec<u8>>,
}

/// The program's standard output and error.
#[derive(Clone)]
pub(super) struct ProgramOutput {
    client: Client,
    streams: Arc<[Stream; 2]>,
}

/// Takes over the standard streams of the process. Gives the protocol's input and output too.
pub(super) fn take_over() -> io::Result<(File, Client, ProgramOutput)> {
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let client = Client::new(File::from(io::stdout().as_fd().try_clone_to_owned()?));
    let stream = |category, redirect: fn(io::PipeWriter) -> rustix::io::Result<()>| {
        let (pipe, writer) = io::pipe()?;
        fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
        redirect(writer)?;
        let unsent = Mutex::default();
        io::Result::Ok(Stream {
            category,
            pipe,
            unsent,
        })
    };
    dup2_stdin(File::open("/dev/null")?)?;
    let streams = Arc::new([
        stream("stdout", dup2_stdout)?,
        stream("stderr", dup2_stderr)?,
    ]);
    let output = ProgramOutput {
        client: client.clone(),
        streams,
    };
    let forwarded = output.clone();
    std::thread::Builder::new().spawn(move || forwarded.keep_forwarding())?;
    Ok((input, client, output))
}

impl ProgramOutput {
    fn keep_forwarding(&self) {
        loop {
            let mut pipes = self
                .streams
                .each_ref()
                .map(|it| PollFd::new(&it.pipe, PollFlags::IN));
            _ = poll(&mut pipes, None);
            self.forward();
        }
    }

    /// Like [`ProgramOutput::forward`], with what waits in the running engine's buffer.
    pub fn flush(&self) {
        perigord::flush_output_quietly();
        self.forward();
    }

    /// Sends what has been written so far, so that it comes before the caller's next message.
    pub fn forward(&self) {
        let mut piece = vec![0; PIECE_BYTES];
        for stream in &*self.streams {
            let mut unsent = stream.unsent.lock().unwrap_or_else(PoisonError::into_inner);
            let count = (&stream.pipe).read(&mut piece).unwrap_or(0);
            unsent.extend(&piece[..count]);
            let is_cut_short =
                |rest: &&[u8]| str::from_utf8(rest).is_err_and(|it| it.error_len().is_none());
            let rest = unsent.utf8_chunks().last().map(|it| it.invalid());
            let whole = unsent.len() - rest.filter(is_cut_short).map_or(0, <[u8]>::len);
            if whole > 0 {
                self.client
                    .output(stream.category, &String::from_utf8_lossy(&unsent[..whole]));
                unsent.drain(..whole);
            }
        }
    }
}
