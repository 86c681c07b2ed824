//! A timer on a thread's own clock, which sends it `SIGPROF`.

use super::time::read_clock;
use crate::timer::{Handler, Interruption};
use std::io;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

/// What each signal carries.
struct Shared {
    handler: &'static dyn Handler,
    is_stopped: AtomicBool,
    /// The thread's processor time at the latest signal, in nanoseconds.
    clock: AtomicU64,
}

pub struct Timer {
    id: libc::timer_t,
    /// Never freed, since a blocked signal could outlive the timer.
    shared: &'static Shared,
}

impl Timer {
    pub fn start(interval: Duration, handler: &'static dyn Handler) -> io::Result<Timer> {
        let shared: &Shared = Box::leak(Box::new(Shared {
            handler,
            is_stopped: AtomicBool::new(false),
            clock: AtomicU64::new(thread_nanoseconds()),
        }));
        let check = |status| match status {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        let period = libc::timespec {
            tv_sec: interval.as_secs() as _,
            tv_nsec: interval.subsec_nanos().into(),
        };
        let schedule = libc::itimerspec {
            it_interval: period,
            it_value: period,
        };
        // SAFETY: zeros are valid for these C structures, and each pointer is to a live local.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            check(libc::sigaction(libc::SIGPROF, &action, null_mut()))?;
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = libc::gettid();
            event.sigev_signo = libc::SIGPROF;
            event.sigev_value.sival_ptr = std::ptr::from_ref(shared).cast_mut().cast();
            let (clock, mut id) = (libc::CLOCK_THREAD_CPUTIME_ID, null_mut());
            check(libc::timer_create(clock, &mut event, &mut id))?;
            let timer = Timer { id, shared };
            check(libc::timer_settime(id, 0, &schedule, null_mut()))?;
            Ok(timer)
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, SeqCst);
        // SAFETY: the timer is ours, and is deleted once.
        unsafe { libc::timer_delete(self.id) };
    }
}

fn thread_nanoseconds() -> u64 {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID).as_nanos() as u64
}

extern "C" fn handle(_signal: i32, info: *mut libc::siginfo_t, context: *mut libc::c_void) {
    // SAFETY: the kernel passes both. A timer's signal carries the `Shared` that `start` gave it.
    let (shared, registers) = unsafe {
        if (*info).si_code != libc::SI_TIMER {
            return;
        }
        (
            &*(*info).si_value().sival_ptr.cast::<Shared>(),
            &(*context.cast::<libc::ucontext_t>()).uc_mcontext,
        )
    };
    if shared.is_stopped.load(SeqCst) {
        return;
    }
    #[cfg(target_arch = "x86_64")]
    let place = [libc::REG_RIP, libc::REG_RSP].map(|it| registers.gregs[it as usize]);
    #[cfg(target_arch = "aarch64")]
    let place = [registers.pc, registers.sp];
    let now = thread_nanoseconds();
    shared.handler.interrupted(Interruption {
        elapsed: Duration::from_nanos(now.saturating_sub(shared.clock.swap(now, SeqCst))),
        instruction: place[0] as usize,
        stack_pointer: place[1] as usize,
    });
}
