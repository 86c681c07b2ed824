//! What a signal does to a system call that it interrupts.

/// Has `signal`, whose handler is installed, make a blocked call fail.
pub fn cut_calls_short(signal: i32) {
    // SAFETY: the action is read into a live local, and put back with a flag less.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_flags &= !libc::SA_RESTART;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}
