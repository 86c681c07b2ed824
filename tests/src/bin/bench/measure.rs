//! Running one process, and reading what it took.

use crate::Result;
use crate::cores::Cores;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The variable from which `perigord-lua` takes its engine's options.
pub(crate) const OPTIONS_VARIABLE: &str = "PERIGORD_OPTIONS";

/// Variables that no process inherits, because they would change what is measured.
const HIDDEN_VARIABLES: [&str; 3] = [OPTIONS_VARIABLE, "LUA_INIT", "LUA_INIT_5_4"];

/// How a process reports its rounds, and how its output is checked.
pub(crate) enum Protocol {
    /// Nanoseconds and a result, which must be this one.
    Ours(i64),
    /// `runtime: 123us`. The harness fails by itself on a wrong result.
    Awfy,
    /// No rounds. The output must be that in this file, byte for byte.
    SameAs(PathBuf),
    /// No rounds and no check: for the run whose output the others must match.
    Reference,
}

pub(crate) struct Process {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) directory: PathBuf,
    pub(crate) environment: Vec<(&'static str, OsString)>,
    /// The cores that it may use, if not all.
    pub(crate) cores: Option<Cores>,
    /// Where its standard output goes. With a pipe, our reading would compete with it for the cores.
    pub(crate) output: PathBuf,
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
    /// User and system time of all its threads, on the same condition.
    pub(crate) processor: Option<f64>,
    pub(crate) megabytes: f64,
    /// Perigord's counters, or null.
    pub(crate) statistics: serde_json::Value,
}

impl Process {
    pub(crate) fn measure(&self) -> Result<Sample> {
        let mut command = self.command()?;
        if let Some(path) = &self.statistics {
            // A run that writes no counters must not be given those of the run before.
            _ = std::fs::remove_file(path);
        }
        let start = Instant::now();
        let child = command.spawn();
        let mut child = child.map_err(|error| format!("cannot start it: {error}"))?;
        let is_late = await_exit(&mut child, self.timeout);
        let (status, usage) = reap(&child)?;
        let process = start.elapsed().as_secs_f64() * 1e3;
        if is_late {
            return Err(format!("it took over {} s", self.timeout.as_secs()));
        }
        if !status.success() {
            return Err(format!("it ended with {status}"));
        }
        let rounds = self.checked_rounds()?;
        let processor = milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime);
        let read = |path| serde_json::from_slice(&std::fs::read(path).ok()?).ok();
        Ok(Sample {
            rounds,
            process: self.is_timed_whole.then_some(process),
            processor: self.is_timed_whole.then_some(processor),
            megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6,
            statistics: self.statistics.as_ref().and_then(read).unwrap_or_default(),
        })
    }

    fn command(&self) -> Result<Command> {
        let output = File::create(&self.output);
        let output =
            output.map_err(|error| format!("cannot write {}: {error}", self.output.display()))?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.directory);
        for name in HIDDEN_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.environment.iter().cloned());
        command.stdin(Stdio::null()).stdout(output);
        detach_memory(&mut command);
        if let Some(cores) = self.cores {
            cores.confine(&mut command);
        }
        Ok(command)
    }

    /// Checks the output of the run that has just ended, and reads its rounds.
    fn checked_rounds(&self) -> Result<Vec<f64>> {
        let unreadable = |error| format!("cannot read its output: {error}");
        let text = || match std::fs::read(&self.output) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) => Err(unreadable(error)),
        };
        let rounds = match &self.protocol {
            Protocol::Ours(expected) => our_rounds(&text()?, *expected)?,
            Protocol::Awfy => awfy_rounds(&text()?),
            Protocol::SameAs(expected) => {
                let difference = first_different_line(expected, &self.output);
                if let Some(line) = difference.map_err(unreadable)? {
                    let (output, expected) = (self.output.display(), expected.display());
                    return Err(format!("line {line} of {output} differs from {expected}"));
                }
                Vec::new()
            }
            Protocol::Reference => Vec::new(),
        };
        if rounds.len() != self.rounds as usize {
            return Err(format!(
                "it reported {} of {} rounds",
                rounds.len(),
                self.rounds
            ));
        }
        Ok(rounds)
    }
}

fn our_rounds(output: &str, expected: i64) -> Result<Vec<f64>> {
    let round = |line: &str| {
        let (nanoseconds, result) = line.split_once(' ')?;
        (result.parse() == Ok(expected)).then_some(nanoseconds.parse::<f64>().ok()? / 1e6)
    };
    let wrong = |line| format!("it printed '{line}', and the result is {expected}");
    let lines = output.lines();
    lines
        .map(|line| round(line).ok_or_else(|| wrong(line)))
        .collect()
}

fn awfy_rounds(output: &str) -> Vec<f64> {
    let round = |line: &str| {
        let microseconds = line.split_once(" runtime: ")?.1.strip_suffix("us")?;
        Some(microseconds.parse::<f64>().ok()? / 1e3)
    };
    output.lines().filter_map(round).collect()
}

/// The number of the first line in which two files differ.
///
/// Neither file is read whole: some are megabytes long, and a child's peak memory is never less
/// than the heap that we have when we fork it.
fn first_different_line(one: &Path, other: &Path) -> io::Result<Option<usize>> {
    let mut one = BufReader::new(File::open(one)?);
    let mut other = BufReader::new(File::open(other)?);
    let mut line = 1;
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let same = left.iter().zip(right).take_while(|(a, b)| a == b).count();
        if same == 0 {
            return Ok((left != right).then_some(line));
        }
        line += left[..same].iter().filter(|byte| **byte == b'\n').count();
        one.consume(same);
        other.consume(same);
    }
}

fn milliseconds(time: libc::timeval) -> f64 {
    time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3
}

/// Waits until the child has ended, and returns whether it was killed for taking too long.
///
/// The child is not reaped here, so the watchdog cannot kill another process that has taken its id.
#[allow(unsafe_code)]
fn await_exit(child: &mut Child, timeout: Duration) -> bool {
    let id = child.id();
    let (finished, watch) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let watchdog = scope.spawn(move || {
            let is_late = watch.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            is_late && child.kill().is_ok()
        });
        // SAFETY: `siginfo_t` is valid when zeroed, and `waitid` writes only to it.
        unsafe {
            let mut information: libc::siginfo_t = std::mem::zeroed();
            libc::waitid(
                libc::P_PID,
                id,
                &mut information,
                libc::WEXITED | libc::WNOWAIT,
            );
        }
        drop(finished);
        watchdog.join().unwrap_or(true)
    })
}

/// A child that shares our memory until it executes would report our peak as its own. One with a
/// hook to run is forked instead.
#[allow(unsafe_code)]
fn detach_memory(command: &mut Command) {
    // SAFETY: the hook does nothing.
    unsafe { command.pre_exec(|| Ok(())) };
}

/// The child's exit status, and the resources that it used.
#[allow(unsafe_code)]
fn reap(child: &Child) -> Result<(ExitStatus, libc::rusage)> {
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
            io::Error::last_os_error()
        )),
        _ => Ok((ExitStatus::from_raw(status), usage)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_result_is_no_measurement() {
        assert_eq!(
            our_rounds("2000000 -7\n500000 -7\n", -7),
            Ok(vec![2.0, 0.5])
        );
        assert!(our_rounds("2000000 7\n500000 8\n", 7).is_err());
    }

    #[test]
    fn the_harness_summary_is_no_round() {
        let output = "A: iterations=1 runtime: 1500us\nTotal Runtime: 1500us\n";
        assert_eq!(awfy_rounds(output), [1.5]);
    }

    fn difference(one: &[u8], other: &[u8]) -> Option<usize> {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["one", "other"].map(|name| folder.path().join(name));
        std::fs::write(&paths[0], one).unwrap();
        std::fs::write(&paths[1], other).unwrap();
        first_different_line(&paths[0], &paths[1]).unwrap()
    }

    #[test]
    fn outputs_are_compared_byte_for_byte() {
        assert_eq!(difference(b"", b""), None);
        assert_eq!(difference(b"a\n\xff", b"a\n\xff"), None);
        assert_eq!(difference(b"a\n\xff", b"a\n\xfe"), Some(2));
        assert_eq!(difference(b"1.0\n", b"1\n"), Some(1));
        assert_eq!(difference(b"a\n", b"a"), Some(1));
        assert_eq!(difference(b"a\n", b"a\nb\n"), Some(2));
    }

    #[test]
    fn a_difference_at_the_end_of_a_long_output_is_found() {
        let long = "line\n".repeat(10_000);
        let longer = long.clone() + "more";
        assert_eq!(difference(long.as_bytes(), long.as_bytes()), None);
        assert_eq!(difference(long.as_bytes(), longer.as_bytes()), Some(10_001));
    }

    /// Runs a shell script on one core, and returns its failure.
    fn failure(script: &str, expected: &str) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let reference = folder.path().join("expected");
        std::fs::write(&reference, expected).unwrap();
        let process = Process {
            program: "sh".into(),
            arguments: vec!["-c".into(), script.into()],
            directory: folder.path().into(),
            environment: vec![("WORD", "hello".into())],
            cores: Some(Cores::first(1).unwrap()),
            output: folder.path().join("output"),
            statistics: None,
            protocol: Protocol::SameAs(reference),
            rounds: 0,
            is_timed_whole: true,
            timeout: Duration::from_secs(600),
        };
        process.measure().err()
    }

    #[test]
    fn a_run_counts_only_if_it_succeeds_with_the_right_output() {
        assert_eq!(failure("echo $WORD", "hello\n"), None);
        let wrong = failure("echo $WORD", "goodbye\n").unwrap();
        assert!(wrong.starts_with("line 1 of "), "{wrong}");
        assert_eq!(
            failure("echo $WORD; exit 3", "hello\n").unwrap(),
            "it ended with exit status: 3"
        );
    }

    #[test]
    fn a_confined_process_sees_only_its_cores() {
        assert_eq!(failure("env -i PATH=\"$PATH\" nproc", "1\n"), None);
    }
}
