//! Watching a thread from another, through its Mach port.
#![expect(
    deprecated,
    reason = "the calls that take a token are new, and these link on every release"
)]

use mach2::thread_act::{thread_get_state, thread_resume, thread_suspend};
use std::io;
use std::time::Duration;

#[cfg(target_arch = "aarch64")]
use mach2::{structs::arm_thread_state64_t as State, thread_status::ARM_THREAD_STATE64 as FLAVOUR};
#[cfg(target_arch = "x86_64")]
use mach2::{structs::x86_thread_state64_t as State, thread_status::x86_THREAD_STATE64 as FLAVOUR};

/// The port is the thread's own, and needs no release.
pub struct Thread(libc::mach_port_t);

impl Thread {
    pub fn current() -> io::Result<Thread> {
        // SAFETY: the thread is alive, since it is this one.
        let port = unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) };
        Ok(Thread(port))
    }

    pub fn processor_time(&self) -> Duration {
        let (flavour, mut count) = (libc::THREAD_BASIC_INFO, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: zeros are valid for the structure, whose size `count` gives. On failure they stay.
        let information = unsafe {
            let mut information: libc::thread_basic_info = std::mem::zeroed();
            let place = (&raw mut information).cast();
            libc::thread_info(self.0, flavour as _, place, &mut count);
            information
        };
        let duration = |time: libc::time_value_t| {
            Duration::new(time.seconds as u64, time.microseconds as u32 * 1000)
        };
        duration(information.user_time) + duration(information.system_time)
    }

    /// Stops the thread, and gives `look` its next instruction and its stack pointer.
    ///
    /// # Safety
    /// It is another thread, and `look` needs no lock that it may hold.
    pub unsafe fn while_still(&self, look: impl FnOnce(usize, usize)) {
        let (mut state, mut count) = (State::new(), State::count());
        // SAFETY: the caller's promise, and `count` is the size of the state of this flavour.
        unsafe {
            if thread_suspend(self.0) != libc::KERN_SUCCESS {
                return;
            }
            let place = (&raw mut state).cast();
            if thread_get_state(self.0, FLAVOUR, place, &mut count) == libc::KERN_SUCCESS {
                #[cfg(target_arch = "aarch64")]
                look(state.__pc as usize, state.__sp as usize);
                #[cfg(target_arch = "x86_64")]
                look(state.__rip as usize, state.__rsp as usize);
            }
            thread_resume(self.0);
        }
    }
}
