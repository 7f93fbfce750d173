//! A held system call, in a form that is the same on every processor. Nothing here has been read from the caller's memory.

use super::syscalls::{FORKING, ON_A_PROCESS, SIGNALLING};
use libc::*;
use rustix::fs::{AtFlags, OFlags, RenameFlags};

/// A place in the caller's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u64);

/// A path, and the descriptor of the folder that it starts in if it is relative.
#[derive(Clone, Copy, Debug)]
pub struct PathAt {
    pub folder: i32,
    pub path: Address,
}

/// A file that exists already.
#[derive(Clone, Copy, Debug)]
pub enum File {
    Descriptor(i32),
    /// The flags say whether a last link is followed, and whether an empty path means the folder's descriptor.
    Path(PathAt, AtFlags),
}

#[derive(Clone, Copy, Debug)]
pub enum Request {
    Open {
        at: PathAt,
        flags: OFlags,
        mode: u32,
    },
    /// `path_argument` counts from 0.
    Execute {
        file: File,
        path_argument: usize,
    },
    MakeFolder {
        at: PathAt,
        mode: u32,
    },
    MakeNode {
        at: PathAt,
        mode: u32,
    },
    MakeSymlink {
        at: PathAt,
        target: Address,
    },
    Remove {
        at: PathAt,
        flags: AtFlags,
    },
    Rename {
        from: PathAt,
        to: PathAt,
        flags: RenameFlags,
    },
    Link {
        from: File,
        to: PathAt,
    },
    Truncate {
        file: File,
        length: u64,
    },
    SetMode {
        file: File,
        mode: u32,
    },
    SetOwner {
        file: File,
        user: u32,
        group: u32,
    },
    SetTimes {
        file: File,
        times: Address,
    },
    Watch {
        inotify: i32,
        path: PathAt,
        mask: u32,
    },
    SetUmask,
    /// The terminal that belongs to this master.
    OpenPeer {
        master: i32,
        flags: OFlags,
    },
    Fork,
    /// `sigaction` for `SIGCHLD`.
    HandleChildren {
        action: Address,
    },
    /// A signal, or a change of limits or scheduling. As for `kill`, a negative number is a group and 0 is the caller.
    ReachProcess(i32),
    /// `flags` are those that may be added to a socket's type.
    MakeDatagramSocket {
        flags: i32,
    },
    MakeDatagramPair {
        flags: i32,
        descriptors: Address,
    },
    Bind {
        socket: i32,
        address: Address,
        length: u32,
    },
    Connect {
        socket: i32,
        address: Address,
        length: u32,
    },
    Listen {
        socket: i32,
        backlog: i32,
    },
    SendTo {
        socket: i32,
        address: Address,
        length: u32,
    },
    ReceiveFrom {
        socket: i32,
        address: Address,
        length: Address,
    },
    ReceiveMessage {
        socket: i32,
        header: Address,
    },
}

impl Request {
    #[rustfmt::skip]
    #[allow(non_upper_case_globals)]
    pub(super) fn decode(call: c_long, arguments: [u64; 6]) -> Option<Self> {
        use Request::*;
        let int = |index: usize| arguments[index] as i32;
        let word = |index: usize| arguments[index] as u32;
        let address = |index: usize| Address(arguments[index]);
        let at = |index: usize| PathAt { folder: int(index), path: address(index + 1) };
        let here = |index: usize| PathAt { folder: AT_FDCWD, path: address(index) };
        let at_flags = |index: usize| AtFlags::from_bits_retain(word(index));
        let open_flags = |index: usize| OFlags::from_bits_retain(word(index));
        let followed = |path: PathAt| File::Path(path, AtFlags::empty());
        let unfollowed = |path: PathAt| File::Path(path, AtFlags::SYMLINK_NOFOLLOW);
        Some(match call {
            SYS_openat => Open { at: at(0), flags: open_flags(2), mode: word(3) },
            SYS_execve => Execute { file: followed(here(0)), path_argument: 0 },
            SYS_execveat => Execute { file: File::Path(at(0), at_flags(4)), path_argument: 1 },
            SYS_mkdirat => MakeFolder { at: at(0), mode: word(2) },
            SYS_mknodat => MakeNode { at: at(0), mode: word(2) },
            SYS_symlinkat => MakeSymlink { at: at(1), target: address(0) },
            SYS_unlinkat => Remove { at: at(0), flags: at_flags(2) },
            SYS_renameat => Rename { from: at(0), to: at(2), flags: RenameFlags::empty() },
            SYS_renameat2 => Rename { from: at(0), to: at(2), flags: RenameFlags::from_bits_retain(word(4)) },
            SYS_linkat if int(4) & AT_SYMLINK_FOLLOW != 0 => Link { from: File::Path(at(0), at_flags(4)), to: at(2) },
            SYS_linkat => Link { from: File::Path(at(0), at_flags(4) | AtFlags::SYMLINK_NOFOLLOW), to: at(2) },
            SYS_truncate => Truncate { file: followed(here(0)), length: arguments[1] },
            SYS_fchmod => SetMode { file: File::Descriptor(int(0)), mode: word(1) },
            SYS_fchmodat => SetMode { file: followed(at(0)), mode: word(2) },
            SYS_fchown => SetOwner { file: File::Descriptor(int(0)), user: word(1), group: word(2) },
            SYS_fchownat => SetOwner { file: File::Path(at(0), at_flags(4)), user: word(2), group: word(3) },
            SYS_utimensat if arguments[1] == 0 => SetTimes { file: File::Descriptor(int(0)), times: address(2) },
            SYS_utimensat => SetTimes { file: File::Path(at(0), at_flags(3)), times: address(2) },
            SYS_inotify_add_watch => Watch { inotify: int(0), path: here(1), mask: word(2) },
            SYS_umask => SetUmask,
            SYS_ioctl => OpenPeer { master: int(0), flags: open_flags(2) },
            SYS_rt_sigaction => HandleChildren { action: address(1) },
            SYS_kill | SYS_prlimit64 => ReachProcess(int(0)),
            SYS_setpriority | SYS_ioprio_set => ReachProcess(int(1)),
            SYS_fcntl => ReachProcess(int(2)),
            _ if ON_A_PROCESS.contains(&call) || SIGNALLING.contains(&call) => ReachProcess(int(0)),
            _ if call == SYS_clone || FORKING.contains(&call) => Fork,
            SYS_socket => MakeDatagramSocket { flags: int(1) },
            SYS_socketpair => MakeDatagramPair { flags: int(1), descriptors: address(3) },
            SYS_bind => Bind { socket: int(0), address: address(1), length: word(2) },
            SYS_connect => Connect { socket: int(0), address: address(1), length: word(2) },
            SYS_listen => Listen { socket: int(0), backlog: int(1) },
            SYS_sendto => SendTo { socket: int(0), address: address(4), length: word(5) },
            SYS_recvfrom => ReceiveFrom { socket: int(0), address: address(4), length: address(5) },
            SYS_recvmsg => ReceiveMessage { socket: int(0), header: address(1) },
            #[cfg(target_arch = "x86_64")]
            older => match older {
                SYS_open => Open { at: here(0), flags: open_flags(1), mode: word(2) },
                SYS_creat => Open { at: here(0), flags: OFlags::CREATE | OFlags::WRONLY | OFlags::TRUNC, mode: word(1) },
                SYS_mkdir => MakeFolder { at: here(0), mode: word(1) },
                SYS_mknod => MakeNode { at: here(0), mode: word(1) },
                SYS_symlink => MakeSymlink { at: here(1), target: address(0) },
                SYS_unlink => Remove { at: here(0), flags: AtFlags::empty() },
                SYS_rmdir => Remove { at: here(0), flags: AtFlags::REMOVEDIR },
                SYS_rename => Rename { from: here(0), to: here(1), flags: RenameFlags::empty() },
                SYS_link => Link { from: unfollowed(here(0)), to: here(1) },
                SYS_chmod => SetMode { file: followed(here(0)), mode: word(1) },
                SYS_chown => SetOwner { file: followed(here(0)), user: word(1), group: word(2) },
                SYS_lchown => SetOwner { file: unfollowed(here(0)), user: word(1), group: word(2) },
                _ => return None,
            },
            #[cfg(not(target_arch = "x86_64"))]
            _ => return { let _ = unfollowed; None },
        })
    }
}
