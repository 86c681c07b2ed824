//! Running one process, and reading what it took.

use crate::Result;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How a process reports its rounds.
#[derive(Clone, Copy)]
pub(crate) enum Protocol {
    /// Nanoseconds and a result, which must be this one.
    Ours(i64),
    /// `runtime: 123us`. The harness fails by itself on a wrong result.
    Awfy,
}

pub(crate) struct Process {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) directory: PathBuf,
    /// Where Perigord writes its counters.
    pub(crate) statistics: Option<PathBuf>,
    pub(crate) protocol: Protocol,
    pub(crate) rounds: u32,
    pub(crate) is_timed_whole: bool,
    pub(crate) timeout: Duration,
}

/// One run of a process. Times are in milliseconds.
pub(crate) struct Sample {
    pub(crate) rounds: Vec<f64>,
    /// Start to exit, if every peer does the same work.
    pub(crate) process: Option<f64>,
    pub(crate) megabytes: f64,
    /// Perigord's counters, or null.
    pub(crate) statistics: serde_json::Value,
}

impl Process {
    pub(crate) fn measure(&self) -> Result<Sample> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.directory);
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        detach_memory(&mut command);
        let start = Instant::now();
        let child = command.spawn();
        let mut child = child.map_err(|error| format!("cannot start it: {error}"))?;
        let output = read_output(&mut child, self.timeout);
        let (status, megabytes) = wait(&child)?;
        let process = start.elapsed().as_secs_f64() * 1e3;
        let output = output?;
        if !status.success() {
            return Err(format!("it ended with {status}"));
        }
        let rounds = self.protocol.rounds(&output)?;
        if rounds.len() != self.rounds as usize {
            return Err(format!(
                "it reported {} of {} rounds",
                rounds.len(),
                self.rounds
            ));
        }
        let read = |path| serde_json::from_slice(&std::fs::read(path).ok()?).ok();
        Ok(Sample {
            rounds,
            process: self.is_timed_whole.then_some(process),
            megabytes,
            statistics: self.statistics.as_ref().and_then(read).unwrap_or_default(),
        })
    }
}

impl Protocol {
    fn rounds(self, output: &str) -> Result<Vec<f64>> {
        match self {
            Protocol::Ours(expected) => {
                let round = |line: &str| {
                    let (nanoseconds, result) = line.split_once(' ')?;
                    (result.parse() == Ok(expected))
                        .then_some(nanoseconds.parse::<f64>().ok()? / 1e6)
                };
                let wrong = |line| format!("it printed '{line}', and the result is {expected}");
                let lines = output.lines();
                lines
                    .map(|line| round(line).ok_or_else(|| wrong(line)))
                    .collect()
            }
            Protocol::Awfy => {
                let round = |line: &str| {
                    let microseconds = line.split_once(" runtime: ")?.1.strip_suffix("us")?;
                    Some(microseconds.parse::<f64>().ok()? / 1e3)
                };
                Ok(output.lines().filter_map(round).collect())
            }
        }
    }
}

/// Reads until the child closes its output, and kills it if that takes too long.
fn read_output(child: &mut Child, timeout: Duration) -> Result<String> {
    let mut pipe = child.stdout.take().expect("the output is piped");
    let (finished, watch) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let watchdog = scope.spawn(move || {
            let is_late = watch.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            is_late && child.kill().is_ok()
        });
        let mut output = Vec::new();
        let read = pipe.read_to_end(&mut output);
        drop(finished);
        if watchdog.join().unwrap_or(true) {
            return Err(format!("it took over {} s", timeout.as_secs()));
        }
        read.map_err(|error| format!("cannot read its output: {error}"))?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    })
}

/// A child that shares our memory until it executes would report our peak as its own. One with a
/// hook to run is forked instead.
#[allow(unsafe_code)]
fn detach_memory(command: &mut Command) {
    // SAFETY: the hook does nothing.
    unsafe { command.pre_exec(|| Ok(())) };
}

/// The child's exit status, and its peak resident memory in megabytes.
#[allow(unsafe_code)]
fn wait(child: &Child) -> Result<(ExitStatus, f64)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and `wait4` writes only to the two places that it is given.
    let (outcome, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (
            libc::wait4(child.id() as i32, &mut status, 0, &mut usage),
            usage,
        )
    };
    match outcome {
        -1 => Err(format!(
            "cannot wait for it: {}",
            std::io::Error::last_os_error()
        )),
        _ => Ok((
            ExitStatus::from_raw(status),
            usage.ru_maxrss as f64 * 1024.0 / 1e6,
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_result_is_no_measurement() {
        assert_eq!(
            Protocol::Ours(-7).rounds("2000000 -7\n500000 -7\n"),
            Ok(vec![2.0, 0.5])
        );
        assert!(Protocol::Ours(7).rounds("2000000 7\n500000 8\n").is_err());
    }

    #[test]
    fn the_harness_summary_is_no_round() {
        let output = "A: iterations=1 runtime: 1500us\nTotal Runtime: 1500us\n";
        assert_eq!(Protocol::Awfy.rounds(output), Ok(vec![1.5]));
    }
}
