//! Watching a thread from another, through a handle.

use super::time::time_used;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::time::Duration;
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, CONTEXT_CONTROL_AMD64, GetThreadContext,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentThreadId, GetThreadTimes, OpenThread, ResumeThread, SuspendThread,
    THREAD_GET_CONTEXT, THREAD_QUERY_INFORMATION, THREAD_SUSPEND_RESUME,
};

pub struct Thread(OwnedHandle);

impl Thread {
    pub fn current() -> io::Result<Thread> {
        let rights = THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION | THREAD_SUSPEND_RESUME;
        // SAFETY: the handle is new, and is taken over only if it is valid.
        unsafe {
            let handle = OpenThread(rights, 0, GetCurrentThreadId());
            super::check((!handle.is_null()).into())?;
            Ok(Thread(OwnedHandle::from_raw_handle(handle)))
        }
    }

    pub fn processor_time(&self) -> Duration {
        time_used(GetThreadTimes, self.0.as_raw_handle())
    }

    /// Stops the thread, and gives `look` its next instruction and its stack pointer.
    ///
    /// # Safety
    /// It is another thread, and `look` needs no lock that it may hold.
    pub unsafe fn while_still(&self, look: impl FnOnce(usize, usize)) {
        #[derive(Default)]
        #[repr(C, align(16))]
        struct Aligned(CONTEXT);
        let (handle, mut context) = (self.0.as_raw_handle(), Aligned::default());
        context.0.ContextFlags = CONTEXT_CONTROL_AMD64;
        // SAFETY: the caller's promise, and the context is aligned as the system needs it.
        unsafe {
            if SuspendThread(handle) == u32::MAX {
                return;
            }
            // This also waits until the thread has stopped.
            if GetThreadContext(handle, &mut context.0) != 0 {
                look(context.0.Rip as usize, context.0.Rsp as usize);
            }
            ResumeThread(handle);
        }
    }
}
