//! Confining a process to some of the machine's cores.

use crate::Result;
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Some of the cores that this process may use.
#[derive(Clone, Copy)]
pub(crate) struct Cores {
    set: libc::cpu_set_t,
    count: usize,
}

impl Cores {
    /// One choice of cores for each distinct count, the most cores first.
    pub(crate) fn for_counts(counts: &[NonZeroUsize]) -> Result<Vec<Cores>> {
        let mut counts = counts.to_vec();
        counts.sort();
        counts.dedup();
        (counts.iter().rev().map(|count| Cores::first(count.get()))).collect()
    }

    /// The first `count` of the cores that we may use, so `taskset` around us decides which.
    #[allow(unsafe_code)]
    pub(crate) fn first(count: usize) -> Result<Cores> {
        // SAFETY: `cpu_set_t` is plain integers, and the call writes no more than the size given.
        let (outcome, mut set) = unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            let outcome = libc::sched_getaffinity(0, size_of_val(&set), &mut set);
            (outcome, set)
        };
        if outcome != 0 {
            let error = io::Error::last_os_error();
            return Err(format!("cannot tell which cores there are: {error}"));
        }
        let mut found = 0;
        for core in 0..libc::CPU_SETSIZE as usize {
            // SAFETY: `core` is below `CPU_SETSIZE`, the number of bits in a set.
            unsafe {
                found += usize::from(libc::CPU_ISSET(core, &set));
                if found > count {
                    libc::CPU_CLR(core, &mut set);
                }
            }
        }
        if found < count {
            let (wanted, found) = (describe(count), describe(found));
            return Err(format!("cannot run on {wanted} with {found}; see --cores"));
        }
        Ok(Cores { set, count })
    }

    pub(crate) fn count(self) -> usize {
        self.count
    }

    /// Keeps the process that `command` starts, with all its threads, on these cores.
    #[allow(unsafe_code)]
    pub(crate) fn confine(self, command: &mut Command) {
        let hook = move || {
            // SAFETY: the call reads no more of the set than the size given.
            match unsafe { libc::sched_setaffinity(0, size_of_val(&self.set), &self.set) } {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        };
        // SAFETY: the hook makes one system call, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(hook) };
    }
}

/// "1 core", "2 cores", and so on.
pub(crate) fn describe(count: usize) -> String {
    format!("{count} core{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_cores_than_there_are_is_an_error() {
        let message = Cores::first(100_000).err().unwrap();
        assert!(message.starts_with("cannot run on 100000 cores with "));
    }
}
