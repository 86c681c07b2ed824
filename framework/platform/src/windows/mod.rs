//! Windows. The modules of the same names one level up say what each item does.

pub mod files;
pub mod memory;
pub mod shell;
pub mod stack;
pub mod standard_files;
pub mod time;
pub mod timer;

/// Ctrl-C is handled on a thread of its own, and cuts nothing short.
pub mod signals {
    pub fn cut_calls_short(_signal: i32) {}
}

/// The console edits lines itself.
pub mod terminal {
    use std::io;

    pub enum RawMode {}

    impl RawMode {
        pub fn enter() -> io::Result<Option<RawMode>> {
            Ok(None)
        }

        pub fn columns(&self) -> Option<usize> {
            match *self {}
        }

        pub fn has_keys_waiting(&self) -> bool {
            match *self {}
        }

        pub fn suspend_process(&self) -> io::Result<()> {
            match *self {}
        }
    }
}

/// There is no `fork`, and no signal that is sent to one of a process's threads.
pub mod threads {
    pub fn in_each_child(_handler: extern "C" fn()) {}

    pub fn without_fork<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    pub fn starting_helper<R>(start: impl FnOnce() -> R) -> R {
        start()
    }
}

/// The outcome of a call that returns zero when it fails.
fn check(status: i32) -> std::io::Result<()> {
    match status {
        0 => Err(std::io::Error::last_os_error()),
        _ => Ok(()),
    }
}
