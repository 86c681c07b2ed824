//! Has the kernel refuse this thread, and no other, what a hardened service would be refused.
#![allow(unsafe_code)]

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, seccomp_data};
use std::mem::offset_of;

/// From now on this thread cannot make memory executable.
pub fn refuse_executable_memory() {
    refuse(libc::SYS_mprotect, 2, libc::PROT_EXEC as u32, libc::EACCES);
}

/// From now on this thread cannot start another.
pub fn refuse_threads() {
    // Its second argument is a size. Without `clone3`, the C library tries `clone`.
    refuse(libc::SYS_clone3, 1, u32::MAX, libc::ENOSYS);
    refuse(libc::SYS_clone, 0, libc::CLONE_THREAD as u32, libc::EAGAIN);
}

/// Makes `call` fail with `error` when the argument with this index has one of `bits`.
fn refuse(call: libc::c_long, argument: usize, bits: u32, error: libc::c_int) {
    let step = |code: u32, k: u32, skip_unless: u8| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_unless,
        k,
    };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0);
    let mut filter = [
        load(offset_of!(seccomp_data, nr)),
        step(BPF_JMP | BPF_JEQ, call as u32, 3),
        load(offset_of!(seccomp_data, args) + argument * 8),
        step(BPF_JMP | BPF_JSET, bits, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | error as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    let mode = u64::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: the kernel copies the program, which is well formed.
    let outcomes = unsafe {
        [
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64),
            libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program),
        ]
    };
    assert_eq!(outcomes, [0, 0]);
}
