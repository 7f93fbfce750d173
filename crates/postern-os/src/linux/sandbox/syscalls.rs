//! The system calls that a confined plugin may make.
//!
//! One filter lists what is known; anything else fails with `ENOSYS`, as on an older kernel, so libraries fall back.
//! That covers io_uring, `clone3`, `openat2`, ptrace, namespaces, keyrings, System V IPC and all future calls.
//! Others refuse some known calls, or some of their arguments, and hand a few to [`super::attributes`].

use super::attributes;
use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::collections::BTreeMap;

pub(super) const KNOWN_ARCHITECTURE: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
/// From this version Landlock keeps signals inside the sandbox.
const SCOPED_SIGNALS: i64 = 6;

#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    // Files. Landlock decides which.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_close, SYS_close_range, SYS_lseek, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs,
    SYS_faccessat, SYS_faccessat2, SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_mkdirat, SYS_mknodat,
    SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_readlinkat, SYS_ftruncate, SYS_fallocate,
    SYS_fsync, SYS_fdatasync, SYS_flock, SYS_umask, SYS_dup, SYS_dup3, SYS_pipe2, SYS_splice, SYS_tee,
    SYS_copy_file_range, SYS_memfd_create,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore, SYS_membarrier,
    SYS_pkey_alloc, SYS_pkey_free, SYS_pkey_mprotect,
    // Waiting and time.
    SYS_futex, SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2,
    SYS_eventfd2, SYS_signalfd4, SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime, SYS_timer_create,
    SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete, SYS_setitimer, SYS_getitimer, SYS_nanosleep,
    SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_sched_yield, SYS_restart_syscall,
    // Its own processes and signals.
    SYS_execve, SYS_execveat, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_pidfd_open, SYS_set_tid_address,
    SYS_set_robust_list, SYS_rseq, SYS_prctl, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending,
    SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack,
    // Facts about itself.
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid,
    SYS_getgroups, SYS_getpgid, SYS_getsid, SYS_getpriority, SYS_getrusage, SYS_times, SYS_uname, SYS_sysinfo, SYS_getcpu,
    SYS_getrandom, SYS_capget, SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler,
    SYS_sched_get_priority_min, SYS_sched_get_priority_max,
    // Sockets that it has been allowed to make.
    SYS_connect, SYS_bind, SYS_listen, SYS_accept, SYS_accept4, SYS_shutdown, SYS_sendto, SYS_recvfrom, SYS_sendmsg,
    SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
];

/// Landlock does not see changes to a file's owner, nor watches on a folder, nor before version 3 truncation by path.
/// A new session or group would outlive the plugin's end.
#[rustfmt::skip]
const REFUSED: &[c_long] = &[
    SYS_fchown, SYS_fchownat, SYS_truncate, SYS_inotify_add_watch, SYS_setsid, SYS_setpgid,
];

/// Nor does it see extended attributes. These fail as on a file system that has none, which programs that copy expect.
#[rustfmt::skip]
const UNSUPPORTED: &[c_long] = &[
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr,
    SYS_flistxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_FORMS: [&[c_long]; 2] = [
    &[
        SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link,
        SYS_symlink, SYS_creat, SYS_getdents, SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait,
        SYS_fork, SYS_vfork, SYS_arch_prctl, SYS_getpgrp, SYS_getrlimit, SYS_time, SYS_alarm, SYS_pause, SYS_sendfile,
        SYS_fadvise64, SYS_inotify_init1,
    ],
    &[SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat],
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_FORMS: [&[c_long]; 2] = [&[SYS_inotify_init1], &[]];

type Condition = (u8, SeccompCmpOp, u64);

/// Each call that is refused when all the conditions of any one of its rules hold. With no rules it never is.
fn restricted(network: bool, landlock_abi: i64) -> Vec<(c_long, Vec<Vec<Condition>>)> {
    let none_of = |argument: u8, values: &[u64]| values.iter().map(|value| (argument, Ne, *value)).collect::<Vec<_>>();
    let has = |argument: u8, mask: c_int, value: c_int| vec![(argument, MaskedEq(mask as u64), value as u64)];
    let always = || vec![has(0, 0, 0)];
    let type_other_than =
        |allowed: &[c_int]| (0..16).filter(|kind| !allowed.contains(kind)).map(|kind| has(1, 15, kind)).collect();
    let internet =
        [vec![none_of(0, &[AF_INET as u64, AF_INET6 as u64])], type_other_than(&[SOCK_STREAM, SOCK_DGRAM])].concat();
    let harmless_ioctls = [FIONBIO, FIONREAD, FIOCLEX, FIONCLEX, TCGETS, TCGETS2, TIOCGWINSZ, TIOCGPGRP]
        .map(|request| request as u32 as u64);
    let namespaces =
        [CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP];
    // Before version 3, Landlock lets a file that is opened for reading be truncated.
    let truncates_unwritable =
        |argument| [O_RDONLY, O_ACCMODE].map(|mode| has(argument, O_ACCMODE | O_TRUNC, mode | O_TRUNC)).to_vec();
    let unless_scoped = |rules| if landlock_abi >= SCOPED_SIGNALS { Vec::new() } else { rules };
    const F_SETOWN_EX: u64 = 15;
    vec![
        (SYS_socket, if network { internet } else { always() }),
        // Runtimes talk to their children over stream pairs. A datagram pair could send to any socket by its path.
        (
            SYS_socketpair,
            [vec![none_of(0, &[AF_UNIX as u64])], type_other_than(&[SOCK_STREAM, SOCK_SEQPACKET])].concat(),
        ),
        (SYS_ioctl, vec![none_of(1, &harmless_ioctls)]),
        // A sibling rather than a child would be the server's to answer for.
        (SYS_clone, namespaces.into_iter().chain([CLONE_PARENT]).map(|flag| has(0, flag, flag)).collect()),
        (SYS_prlimit64, vec![none_of(0, &[0])]),
        (SYS_sched_setaffinity, vec![none_of(0, &[0])]),
        (SYS_openat, truncates_unwritable(2)),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, truncates_unwritable(1)),
        (SYS_fcntl, unless_scoped(vec![vec![(1, Eq, F_SETOWN as u64)], vec![(1, Eq, F_SETOWN_EX)]])),
        (SYS_kill, unless_scoped(always())),
        (SYS_tkill, unless_scoped(always())),
        (SYS_tgkill, unless_scoped(always())),
        (SYS_pidfd_send_signal, unless_scoped(always())),
    ]
}

pub(super) struct Filters {
    /// Hands the changes of mode and time to a listener, or refuses them where there can be none.
    pub hand_over: BpfProgram,
    pub or_refuse: BpfProgram,
    /// In the order to apply them: the last forbids adding another.
    pub rest: [BpfProgram; 3],
}

pub(super) fn filters(network: bool, landlock_abi: i64) -> Result<Filters, BackendError> {
    let unconditional =
        |calls: &[&[c_long]]| calls.concat().into_iter().map(|call| (call, Vec::new())).collect::<BTreeMap<_, _>>();
    let mut refused = unconditional(&[REFUSED, OLDER_FORMS[1]]);
    let mut known = unconditional(&[ALLOWED, REFUSED, UNSUPPORTED, attributes::CALLS, OLDER_FORMS[0], OLDER_FORMS[1]]);
    for (call, rules) in restricted(network, landlock_abi) {
        let condition = |(argument, test, value)| SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value);
        let rule = |conditions: Vec<Condition>| {
            SeccompRule::new(conditions.into_iter().map(condition).collect::<Result<_, _>>()?)
        };
        known.insert(call, Vec::new());
        if !rules.is_empty() {
            refused.insert(call, rules.into_iter().map(rule).collect::<Result<_, _>>()?);
        }
    }
    let compile = |rules, otherwise, matched| -> Result<BpfProgram, BackendError> {
        SeccompFilter::new(rules, otherwise, matched, std::env::consts::ARCH.try_into()?)?.try_into()
    };
    let failing = |rules, error: c_int| compile(rules, SeccompAction::Allow, SeccompAction::Errno(error as u32));
    // seccompiler has no action for a listener, so another's is compiled and replaced.
    let mut hand_over = compile(unconditional(&[attributes::CALLS]), SeccompAction::Allow, SeccompAction::Trace(0))?;
    for step in hand_over.iter_mut().filter(|step| (u32::from(step.code), step.k) == (BPF_RET, SECCOMP_RET_TRACE)) {
        step.k = SECCOMP_RET_USER_NOTIF;
    }
    let rest = [
        failing(refused, EPERM)?,
        failing(unconditional(&[UNSUPPORTED]), ENOTSUP)?,
        compile(known, SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow)?,
    ];
    Ok(Filters { hand_over, or_refuse: failing(unconditional(&[attributes::CALLS]), EPERM)?, rest })
}
