//! A command that is still running, on pipes or on a terminal.

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

pub const LUA: &str = env!("CARGO_BIN_EXE_perigord-lua");
pub const PERIGORD: &str = env!("CARGO_BIN_EXE_perigord");

/// Nothing here takes more than seconds. This only turns a hang into a failure.
const DEADLINE: Duration = Duration::from_secs(60);

/// `perigord-lua -e code`.
pub fn lua(code: &str) -> Command {
    let mut command = Command::new(LUA);
    command.args(["-E", "-e", code]);
    command
}

/// A line for the shell, in which `$lua`, `$perigord` and `$code` are set.
pub fn shell(line: &str, code: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command.envs([("lua", LUA), ("perigord", PERIGORD), ("code", code)]);
    command.env_remove("LUA_INIT").env_remove("LUA_INIT_5_4");
    command
}

/// It has a process group of its own. Its output and its errors arrive in the order written.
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
        command.stdin(Stdio::piped()).process_group(0);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        let mut process = command.spawn().unwrap();
        let input = process.stdin.take().unwrap();
        Child::new(process, input, reader)
    }

    #[allow(unsafe_code)]
    pub fn on_terminal(mut command: Command) -> Child {
        let master =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and(unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let terminal =
            rustix::fs::open(ptsname(&master, []).unwrap(), flags, Mode::empty()).unwrap();
        let copy = || terminal.try_clone().unwrap();
        command.stdin(copy()).stdout(copy()).stderr(copy());
        let take_control = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: the closure only makes two system calls.
        unsafe { command.pre_exec(take_control) };
        let master = File::from(master);
        Child::new(
            command.spawn().unwrap(),
            master.try_clone().unwrap(),
            master,
        )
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

    /// Waits until it is blocked in a system call.
    pub fn when_asleep(&mut self) -> &mut Child {
        let path = format!("/proc/{}/stat", self.process.id());
        wait_until(|| std::fs::read_to_string(&path).unwrap().contains(") S "));
        self
    }

    pub fn interrupt(&mut self) -> &mut Child {
        kill_process(Pid::from_child(&self.process), Signal::INT).unwrap();
        self
    }

    /// Closes its input if that is a pipe, and waits for its end. Gives the rest of its output.
    #[track_caller]
    pub fn finish(&mut self) -> (ExitStatus, String) {
        self.input = None;
        wait_until(|| self.process.try_wait().unwrap().is_some());
        (self.process.wait().unwrap(), self.rest_of_output())
    }

    /// Like [`Child::finish`], and also gives the most bytes that it ever had resident.
    #[track_caller]
    #[allow(unsafe_code)]
    pub fn finish_with_peak_memory(mut self) -> (ExitStatus, String, u64) {
        self.input = None;
        let (id, mut status) = (self.process.id() as libc::pid_t, 0);
        // SAFETY: zeros are a valid `rusage`.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: `status` and `usage` are valid for the call.
        wait_until(|| unsafe { libc::wait4(id, &mut status, libc::WNOHANG, &mut usage) } == id);
        let peak = usage.ru_maxrss as u64 * 1024;
        (ExitStatus::from_raw(status), self.rest_of_output(), peak)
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
            _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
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

/// Runs a [`shell`] line in a new folder, and checks all that it prints, with status 0.
#[track_caller]
pub fn assert_shell_prints(line: &str, code: &str, expected: &str) {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), shell(line, code));
    command.current_dir(folder.path());
    Child::on_pipes(command).ends(0, expected);
}
