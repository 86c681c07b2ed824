//! A command that is still running, on pipes or on a terminal.

#[cfg(unix)]
mod unix;

use perigord_test_support::command;
use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

pub const LUA: &str = env!("CARGO_BIN_EXE_perigord-lua");
pub const PERIGORD: &str = env!("CARGO_BIN_EXE_perigord");

/// Nothing here takes more than a minute, even emulated. This only turns a hang into a failure.
const DEADLINE: Duration = Duration::from_secs(300);

/// `perigord-lua -e code`.
pub fn lua(code: &str) -> Command {
    let mut command = command(LUA);
    command.args(["-E", "-e", code]);
    command
}

/// On Unix it has a process group of its own. Its output and its errors arrive in the order written.
pub struct Child {
    process: std::process::Child,
    input: Option<Box<dyn Write>>,
    output: Receiver<Vec<u8>>,
    /// What has arrived since the last text that was expected.
    unread: Vec<u8>,
}

impl Child {
    pub fn on_pipes(mut command: Command) -> Child {
        let (reader, writer) = io::pipe().unwrap();
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::piped());
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        let mut process = command.spawn().unwrap();
        let input = process.stdin.take().unwrap();
        Child::new(process, input, reader)
    }

    fn new(
        process: std::process::Child,
        input: impl Write + 'static,
        mut reader: impl Read + Send + 'static,
    ) -> Child {
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                _ = sender.send(bytes[..count].to_vec());
            }
        });
        Child {
            process,
            input: Some(Box::new(input)),
            output,
            unread: Vec::new(),
        }
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Child {
        let input = self.input.as_mut().unwrap();
        input.write_all(bytes.as_ref()).unwrap();
        self
    }

    /// Waits for `text`, and passes over all up to its end.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Child {
        loop {
            let mut windows = self.unread.windows(text.len());
            if let Some(start) = windows.position(|it| it == text.as_bytes()) {
                self.unread.drain(..start + text.len());
                return self;
            }
            match self.output.recv_timeout(DEADLINE) {
                Ok(bytes) => self.unread.extend(bytes),
                Err(_) => panic!("no {text:?} in \"{}\"", self.unread.escape_ascii()),
            }
        }
    }

    /// Closes its input if that is a pipe, and waits for its end. Gives the rest of its output.
    #[track_caller]
    pub fn finish(&mut self) -> (ExitStatus, String) {
        self.input = None;
        wait_until(|| self.process.try_wait().unwrap().is_some());
        (self.process.wait().unwrap(), self.rest_of_output())
    }

    /// Like [`Child::finish`]. Only on Unix is the peak known.
    #[track_caller]
    #[cfg(not(unix))]
    pub fn finish_with_peak_memory(mut self) -> (ExitStatus, String, Option<u64>) {
        let (status, output) = self.finish();
        (status, output, None)
    }

    fn rest_of_output(&mut self) -> String {
        let rest = std::iter::from_fn(|| self.output.recv_timeout(DEADLINE).ok());
        self.unread.extend(rest.flatten());
        String::from_utf8_lossy(&self.unread).into()
    }

    #[track_caller]
    pub fn ends(&mut self, status: i32, rest: &str) {
        let (actual, text) = self.finish();
        assert_eq!((actual.code(), &*text), (Some(status), rest));
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            #[cfg(unix)]
            self.kill_group();
            _ = self.process.kill();
            _ = self.process.wait();
        }
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "it hangs");
        std::thread::sleep(Duration::from_millis(2));
    }
}
