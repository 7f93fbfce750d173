//! What becomes of each system call of a confined program: it runs, fails, or is held for the warden.
//!
//! A call that is not listed fails with `ENOSYS`, as on an older kernel, so libraries fall back. That covers io_uring,
//! `clone3` and `openat2`, whose arguments a filter cannot see; mounts, namespaces, keyrings, System V IPC, and all future
//! calls. It covers Landlock too, as a program's own rules would not bind what the warden does for it.

use super::assembler::Action::{self, Allow, Fail, Hold};
use super::assembler::{Rule, assemble, has, is, is_null, masked};
use libc::*;

/// As the kernel's `AUDIT_ARCH_` constants have it.
pub(super) const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xc000_00b7)
} else {
    None
};
/// From this version Landlock keeps signals inside the sandbox.
const SCOPED_SIGNALS: i64 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Pane,
    Plugin,
    PluginWithNetwork,
}

#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    // Files that it has open, and facts about any.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_close, SYS_close_range, SYS_lseek, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs,
    SYS_faccessat, SYS_faccessat2, SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_readlinkat, SYS_ftruncate,
    SYS_fallocate, SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_sync_file_range, SYS_readahead, SYS_flock, SYS_dup,
    SYS_dup3, SYS_pipe2, SYS_splice, SYS_tee, SYS_vmsplice, SYS_copy_file_range, SYS_memfd_create, SYS_inotify_init1,
    SYS_inotify_rm_watch,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore, SYS_membarrier,
    SYS_mlock, SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall, SYS_pkey_alloc, SYS_pkey_free, SYS_pkey_mprotect,
    SYS_get_mempolicy, SYS_set_mempolicy, SYS_mbind,
    // Waiting and time.
    SYS_futex, SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2,
    SYS_eventfd2, SYS_signalfd4, SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime, SYS_timer_create,
    SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete, SYS_setitimer, SYS_getitimer,
    SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_sched_yield,
    SYS_restart_syscall,
    // Its own processes and signals.
    SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_pidfd_open, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq,
    SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack,
    SYS_setsid, SYS_setpgid, SYS_personality,
    // Debuggers. Every version of Landlock keeps these inside the sandbox.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev,
    // With no capability, these can only choose among the ids that it has.
    SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid, SYS_setgroups, SYS_capset,
    // Facts about itself.
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid,
    SYS_getgroups, SYS_getpgid, SYS_getsid, SYS_getpriority, SYS_getrusage, SYS_times, SYS_uname, SYS_sysinfo, SYS_getcpu,
    SYS_getrandom, SYS_capget, SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_getattr,
    SYS_sched_get_priority_min, SYS_sched_get_priority_max, SYS_ioprio_get,
    // Sockets that are already connected or listening.
    SYS_accept, SYS_accept4, SYS_shutdown, SYS_recvmmsg, SYS_getsockname, SYS_getpeername, SYS_getsockopt,
];

#[rustfmt::skip]
const HELD: &[c_long] = &[
    SYS_execve, SYS_execveat, SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_linkat,
    SYS_symlinkat, SYS_truncate, SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_umask,
    SYS_inotify_add_watch, SYS_connect, SYS_bind, SYS_listen,
];

/// Landlock does not see extended attributes. These fail as on a file system that has none, which programs expect.
#[rustfmt::skip]
const UNSUPPORTED: &[c_long] = &[
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr,
    SYS_flistxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

/// Each takes a process first, where 0 is the caller.
pub(super) const ON_A_PROCESS: &[c_long] =
    &[SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr];
/// Each takes a process or a thread first.
pub(super) const SIGNALLING: &[c_long] = &[SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
mod own {
    use libc::*;
    pub const ALLOWED: &[c_long] = &[
        SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_dup2, SYS_pipe, SYS_poll, SYS_select,
        SYS_epoll_create, SYS_epoll_wait, SYS_arch_prctl, SYS_getpgrp, SYS_getrlimit, SYS_time, SYS_alarm, SYS_pause,
        SYS_sendfile, SYS_fadvise64, SYS_inotify_init, SYS_eventfd, SYS_signalfd,
    ];
    pub const HELD: &[c_long] = &[
        SYS_creat, SYS_mkdir, SYS_mknod, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link, SYS_symlink, SYS_chmod, SYS_chown,
        SYS_lchown,
    ];
    pub const OPENING: &[c_long] = &[SYS_open];
    pub const FORKING: &[c_long] = &[SYS_fork, SYS_vfork];
}

#[cfg(not(target_arch = "x86_64"))]
mod own {
    /// `sendfile` and `fadvise64`, in the kernel's generic numbering.
    pub const ALLOWED: &[libc::c_long] = &[71, 223];
    pub const HELD: &[libc::c_long] = &[];
    pub const OPENING: &[libc::c_long] = &[];
    pub const FORKING: &[libc::c_long] = &[];
}
pub(super) use own::FORKING;

fn each(calls: &[&[c_long]], action: Action) -> impl Iterator<Item = Rule> + use<> {
    calls.concat().into_iter().map(move |call| Rule::new(call, action))
}

/// Terminals' requests, sockets' and a few of files'. Many others change a file that is open only for reading.
fn ioctls() -> Rule {
    const TYPE: i32 = 0xff00;
    const OWNERS: [i32; 2] = [0x8901, 0x8902];
    let typing_elsewhere = [TIOCSTI, TIOCLINUX, TIOCCONS, TIOCSETD].map(|request| request as i32);
    Rule::new(SYS_ioctl, Fail(ENOTTY))
        .but_for(1, &typing_elsewhere, Fail(EPERM))
        .but_for(1, &OWNERS, Fail(EPERM))
        .but(&[is(1, TIOCGPTPEER as i32)], Hold)
        .but(&[masked(1, TYPE, 0x5400)], Allow)
        .but(&[masked(1, TYPE, 0x8900)], Allow)
        .but_for(1, &[FICLONE, FICLONERANGE, FS_IOC_GETFLAGS].map(|request| request as i32), Allow)
}

fn processes(profile: Profile, landlock_abi: i64) -> Vec<Rule> {
    const F_SETOWN_EX: i32 = 15;
    const IOPRIO_WHO_PROCESS: i32 = 1;
    let unless_scoped = |action| if landlock_abi >= SCOPED_SIGNALS { Allow } else { action };
    // The warden counts a plugin's processes.
    let forking = if profile == Profile::Pane { Allow } else { Hold };
    let namespaces =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    let [low, high] = is_null(2);
    let mut rules = vec![
        Rule::new(SYS_fcntl, Allow)
            // A lease would hold up everyone else who opens the file.
            .but(&[is(1, F_SETLEASE)], Fail(EINVAL))
            .but(&[is(1, F_SETOWN)], unless_scoped(Hold))
            .but(&[is(1, F_SETOWN_EX)], unless_scoped(Fail(EPERM))),
        Rule::new(SYS_rt_sigaction, Allow).but(&is_null(1), Allow).but(&[is(0, SIGCHLD)], Hold),
        Rule::new(SYS_clone, Fail(EPERM)).but(&[masked(0, namespaces | CLONE_PARENT, 0)], forking),
        Rule::new(SYS_kill, unless_scoped(Hold)).but(&[is(0, 0)], Allow),
        // Another thread could swap the descriptor. Programs fall back to `kill`.
        Rule::new(SYS_pidfd_send_signal, unless_scoped(Fail(ENOSYS))),
        // The warden could no longer see its calls.
        Rule::new(SYS_prctl, Allow).but(&[is(0, PR_SET_DUMPABLE)], Fail(0)),
        // If the warden died, a listener of the program's own could let every held call through.
        Rule::new(SYS_seccomp, Allow).but(&[has(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as i32)], Fail(EPERM)),
        Rule::new(SYS_prlimit64, Hold)
            .but(&[low, high], Allow)
            .but(&[is(1, RLIMIT_LOCKS as i32)], Fail(EPERM))
            .but(&[is(0, 0)], Allow),
        Rule::new(SYS_setrlimit, Allow).but(&[is(0, RLIMIT_LOCKS as i32)], Fail(EPERM)),
        Rule::new(SYS_setpriority, Fail(EPERM)).but(&[is(0, PRIO_PROCESS as i32)], Hold),
        Rule::new(SYS_ioprio_set, Fail(EPERM)).but(&[is(0, IOPRIO_WHO_PROCESS)], Hold),
    ];
    rules.extend(ON_A_PROCESS.iter().map(|call| Rule::new(*call, Hold).but(&[is(0, 0)], Allow)));
    rules.extend(each(&[SIGNALLING], unless_scoped(Hold)).chain(each(&[FORKING], forking)));
    rules
}

/// A datagram socket can send to any address with no `connect`, and a filter cannot see the address in a message. So a
/// confined program has none, unless it may reach every host. It gets stand-ins, from the warden.
fn sockets(profile: Profile) -> Vec<Rule> {
    let kind = |kind| masked(1, 0xf, kind);
    let (stream, datagram) = match profile {
        Profile::Pane => (Allow, Hold),
        Profile::Plugin => (Fail(EPERM), Fail(EPERM)),
        Profile::PluginWithNetwork => (Allow, Allow),
    };
    let mut socket = Rule::new(SYS_socket, Fail(EACCES));
    for family in [AF_INET, AF_INET6] {
        for (wanted, protocol, action) in [(SOCK_STREAM, IPPROTO_TCP, stream), (SOCK_DGRAM, IPPROTO_UDP, datagram)] {
            socket = socket.but(&[is(0, family), kind(wanted), is(2, 0)], action);
            socket = socket.but(&[is(0, family), kind(wanted), is(2, protocol)], action);
        }
        socket = socket.but(&[is(0, family), kind(SOCK_STREAM)], Fail(EPROTONOSUPPORT));
    }
    let with_unix = |rule: Rule| {
        rule.but(&[is(0, AF_UNIX), kind(SOCK_STREAM)], Allow).but(&[is(0, AF_UNIX), kind(SOCK_SEQPACKET)], Allow)
    };
    let from_stand_in = if profile == Profile::Pane { Hold } else { Allow };
    // This flag connects as it sends.
    let sending = |call, flags_at| Rule::new(call, Allow).but(&[has(flags_at, MSG_FASTOPEN)], Fail(EOPNOTSUPP));
    vec![
        sending(SYS_sendto, 3).but(&is_null(4), Allow).but(&[], from_stand_in),
        Rule::new(SYS_recvfrom, from_stand_in).but(&is_null(4), Allow),
        Rule::new(SYS_recvmsg, from_stand_in),
        sending(SYS_sendmsg, 2),
        sending(SYS_sendmmsg, 3),
        // Routing sockets list the computer's addresses. With no capability they change nothing.
        with_unix(socket).but(&[is(0, AF_NETLINK), is(2, NETLINK_ROUTE)], stream),
        with_unix(Rule::new(SYS_socketpair, Fail(EACCES))).but(&[is(0, AF_UNIX), kind(SOCK_DGRAM)], Hold),
        socket_options(profile),
    ]
}

fn socket_options(profile: Profile) -> Rule {
    const IP_LOCAL_PORT_RANGE: i32 = 51;
    // Whoever closes a lingering socket last has to wait, and a program could send one to the server.
    let mut rule = Rule::new(SYS_setsockopt, Allow).but(&[is(1, SOL_SOCKET), is(2, SO_LINGER)], Fail(0));
    if profile == Profile::PluginWithNetwork {
        return rule;
    }
    // Others at these levels route a connection through other hosts, or announce a multicast group.
    let of_v4 = [IP_TOS, IP_TTL, IP_MTU_DISCOVER, IP_BIND_ADDRESS_NO_PORT, IP_LOCAL_PORT_RANGE];
    let of_v6 = [IPV6_V6ONLY, IPV6_TCLASS, IPV6_UNICAST_HOPS, IPV6_MTU_DISCOVER];
    for (level, harmless, for_lookups) in
        [(IPPROTO_IP, &of_v4[..], IP_RECVERR), (IPPROTO_IPV6, &of_v6[..], IPV6_RECVERR)]
    {
        for option in harmless {
            rule = rule.but(&[is(1, level), is(2, *option)], Allow);
        }
        // The C library gives up on a look-up if it cannot set this.
        rule = rule.but(&[is(1, level), is(2, for_lookups)], Fail(0)).but(&[is(1, level)], Fail(ENOPROTOOPT));
    }
    rule
}

pub(super) fn filter(profile: Profile, landlock_abi: i64) -> Vec<sock_filter> {
    // A descriptor that only stands for a path gives nothing, as all that can be done with it is held in turn.
    let opening = |call, flags_at| Rule::new(call, Hold).but(&[has(flags_at, O_PATH)], Allow);
    // The kernel remembers which calls are always allowed, and runs the filter only for the rest. So those come first.
    let mut rules = vec![opening(SYS_openat, 2), ioctls()];
    rules.extend(own::OPENING.iter().map(|call| opening(*call, 1)));
    rules.extend(processes(profile, landlock_abi));
    rules.extend(sockets(profile));
    rules.extend(each(&[HELD, own::HELD], Hold));
    rules.extend(each(&[UNSUPPORTED], Fail(ENOTSUP)));
    rules.extend(each(&[ALLOWED, own::ALLOWED], Allow));
    assemble(ARCHITECTURE.unwrap_or_default(), &rules)
}
