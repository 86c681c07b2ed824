//! Keeping the program off the protocol's streams.
//!
//! The protocol moves to files of its own. The program, and any process that it starts, finds an
//! empty standard input, and whatever it writes to standard output or error becomes events.

use super::wire::Client;
use perigord_platform::standard_files::{Capture, StandardFile};
use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

/// As much as a pipe holds, so one read takes all that has been written.
const PIECE_BYTES: usize = 64 << 10;

/// What the program writes to one stream.
struct Stream {
    category: &'static str,
    pipe: Capture,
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
    let input = StandardFile::Input.duplicate()?;
    let client = Client::new(StandardFile::Output.duplicate()?);
    let stream = |category, file: StandardFile| {
        let pipe = file.capture()?;
        let unsent = Mutex::default();
        io::Result::Ok(Stream {
            category,
            pipe,
            unsent,
        })
    };
    StandardFile::Input.empty()?;
    let streams = Arc::new([
        stream("stdout", StandardFile::Output)?,
        stream("stderr", StandardFile::Error)?,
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
            Capture::wait_for_any(self.streams.each_ref().map(|it| &it.pipe));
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
            let count = stream.pipe.read_written(&mut piece);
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
