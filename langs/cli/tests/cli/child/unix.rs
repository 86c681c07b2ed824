//! What only Unix can do with a child: terminals, signals and accounts.

use super::{Child, wait_until};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::pty::{grantpt, ptsname, unlockpt};
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

/// The unit of `ru_maxrss`.
const PEAK_UNIT_BYTES: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };

impl Child {
    #[allow(unsafe_code)]
    pub fn on_terminal(mut command: Command) -> Child {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        // On macOS, `openpt` cannot set `CLOEXEC`.
        let master = rustix::fs::open("/dev/ptmx", flags, Mode::empty()).unwrap();
        grantpt(&master).and(unlockpt(&master)).unwrap();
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

    /// Waits until it is blocked in a system call.
    pub fn when_asleep(&mut self) -> &mut Child {
        wait_until(|| is_asleep(self.process.id()));
        self
    }

    pub fn interrupt(&mut self) -> &mut Child {
        kill_process(Pid::from_child(&self.process), Signal::INT).unwrap();
        self
    }

    pub(super) fn kill_group(&self) {
        _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
    }

    /// Like [`Child::finish`], and also gives the most bytes that it ever had resident.
    #[track_caller]
    #[allow(unsafe_code)]
    pub fn finish_with_peak_memory(mut self) -> (ExitStatus, String, Option<u64>) {
        self.input = None;
        let (id, mut status) = (self.process.id() as libc::pid_t, 0);
        // SAFETY: zeros are a valid `rusage`.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: `status` and `usage` are valid for the call.
        wait_until(|| unsafe { libc::wait4(id, &mut status, libc::WNOHANG, &mut usage) } == id);
        let peak = usage.ru_maxrss as u64 * PEAK_UNIT_BYTES;
        (
            ExitStatus::from_raw(status),
            self.rest_of_output(),
            Some(peak),
        )
    }
}

fn is_asleep(process: u32) -> bool {
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{process}/stat"));
        return status.unwrap().contains(") S ");
    }
    let mut ps = Command::new("ps");
    let state = ps
        .args(["-o", "state=", "-p", &process.to_string()])
        .output();
    // `I` is a sleep of more than twenty seconds.
    matches!(state.unwrap().stdout.trim_ascii(), [b'S' | b'I', ..])
}
