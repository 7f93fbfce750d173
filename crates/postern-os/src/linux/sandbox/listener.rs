//! Receiving held calls, reaching into their callers, and answering.

use super::{Address, Request};
use libc::{c_void, iovec, seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

pub struct Listener(OwnedFd);

/// A thread that waits in a system call.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    id: u64,
    pub thread: i32,
    /// `None` for a call that the filter should not have held.
    pub request: Option<Request>,
    registers: (i32, [u64; 6]),
}

impl Call {
    /// Reads the memory of whichever thread now has the caller's number. [`Listener::read`] makes sure of that.
    pub fn peek(&self, address: Address, buffer: &mut [u8]) -> Result<usize> {
        let ours = iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let theirs = iovec { iov_base: address.0 as *mut c_void, iov_len: buffer.len() };
        // SAFETY: in this process, the call writes only in `buffer`.
        Ok(checked(unsafe { libc::process_vm_readv(self.thread, &ours, 1, &theirs, 1, 0) } as i64)? as usize)
    }

    /// Whether the same thread makes the same call with the same arguments.
    pub fn repeats(&self, earlier: &Self) -> bool {
        self.thread == earlier.thread && self.registers == earlier.registers
    }
}

pub enum Reply {
    Value(i64),
    Error(Errno),
    /// The call returns a new descriptor for this. Of the flags, only `CLOEXEC` counts.
    Descriptor(OwnedFd, OFlags),
    /// The kernel runs the call, with whatever its arguments point to by then. So this is only for a call that is safe
    /// whatever they are.
    Proceed,
}

fn checked(result: impl Into<i64>) -> Result<i64> {
    let result = result.into();
    if result >= 0 {
        Ok(result)
    } else {
        Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO))
    }
}

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        Self(descriptor)
    }

    /// From Linux 6.6, the caller and we can take turns on one processor. That is quicker for one busy caller, but it
    /// would draw several onto the same processor.
    pub fn share_processor(&self, is_shared: bool) {
        const SYNC_WAKE_UP: libc::c_ulong = 1;
        // SAFETY: the request takes a number.
        unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                if is_shared { SYNC_WAKE_UP } else { 0 },
            )
        };
    }

    /// # Safety
    ///
    /// `argument` is of the type that the request is defined with.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<i64> {
        // SAFETY: the caller vouches for the type, and the value is live.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) })
    }

    /// Waits for one. It fails if the caller gave up just then, or no process is left.
    pub fn receive(&self) -> Result<Call> {
        // SAFETY: all zeroes is a valid `seccomp_notif`, and the kernel insists on it.
        let mut held: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request takes a `seccomp_notif`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut held) }?;
        let request = Request::decode(held.data.nr.into(), held.data.args);
        Ok(Call { id: held.id, thread: held.pid as i32, request, registers: (held.data.nr, held.data.args) })
    }

    /// While this holds, the caller's number has not passed to another process.
    pub fn is_waiting(&self, call: &Call) -> bool {
        // SAFETY: the request takes the call's id.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id }) }.is_ok()
    }

    /// Returns how many bytes there were before the end of the caller's memory.
    pub fn read(&self, call: &Call, address: Address, buffer: &mut [u8]) -> Result<usize> {
        let count = call.peek(address, buffer)?;
        if self.is_waiting(call) { Ok(count) } else { Err(Errno::SRCH) }
    }

    pub fn write(&self, call: &Call, address: Address, bytes: &[u8]) -> Result<()> {
        // The open file stays with the process that had the number then, so the check cannot be overtaken.
        let flags = OFlags::WRONLY | OFlags::CLOEXEC;
        let memory = rustix::fs::open(format!("/proc/{}/mem", call.thread), flags, rustix::fs::Mode::empty())?;
        if !self.is_waiting(call) {
            return Err(Errno::SRCH);
        }
        if rustix::io::pwrite(memory, bytes, address.0) == Ok(bytes.len()) { Ok(()) } else { Err(Errno::FAULT) }
    }

    fn add(
        &self,
        call: &Call,
        descriptor: BorrowedFd<'_>,
        flags: OFlags,
        how: libc::c_ulong,
        number: i32,
    ) -> Result<i64> {
        let mut addition = seccomp_notif_addfd {
            id: call.id,
            flags: how as u32,
            srcfd: descriptor.as_raw_fd() as u32,
            newfd: number as u32,
            newfd_flags: (flags & OFlags::CLOEXEC).bits(),
        };
        // SAFETY: the request takes a `seccomp_notif_addfd`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }
    }

    /// Gives the caller a copy of a descriptor, under this number or else its lowest free one.
    pub fn give(&self, call: &Call, descriptor: impl AsFd, flags: OFlags, number: Option<i32>) -> Result<i32> {
        let how = if number.is_some() { libc::SECCOMP_ADDFD_FLAG_SETFD } else { 0 };
        Ok(self.add(call, descriptor.as_fd(), flags, how, number.unwrap_or(0))? as i32)
    }

    /// Gives the reply back if the caller is no longer waiting for it.
    pub fn answer(&self, call: &Call, reply: Reply) -> Option<Reply> {
        let mut answer = seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match reply {
            Reply::Value(value) => answer.val = value,
            Reply::Error(error) => answer.error = -error.raw_os_error(),
            Reply::Proceed => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Reply::Descriptor(descriptor, flags) => {
                match self.add(call, descriptor.as_fd(), flags, libc::SECCOMP_ADDFD_FLAG_SEND, 0) {
                    Ok(_) => return None,
                    Err(Errno::NOENT | Errno::SRCH | Errno::INPROGRESS) => {
                        return Some(Reply::Descriptor(descriptor, flags));
                    }
                    Err(error) => return self.answer(call, Reply::Error(error)),
                }
            }
        }
        // SAFETY: the request takes a `seccomp_notif_resp`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) }.err().map(|_| reply)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Opens the terminal that belongs to a pseudo-terminal's master.
pub fn open_peer(master: impl AsFd, flags: OFlags) -> Result<OwnedFd> {
    // SAFETY: the request takes flags, and returns a new descriptor.
    unsafe {
        let peer = checked(libc::ioctl(master.as_fd().as_raw_fd(), libc::TIOCGPTPEER, flags.bits()))?;
        Ok(OwnedFd::from_raw_fd(peer as i32))
    }
}

/// From now on only this computer can connect to the socket. It takes a capability to undo that.
pub fn set_loopback_only(socket: impl AsFd) -> Result<()> {
    const LOOPBACK: libc::c_int = 1;
    let socket = socket.as_fd().as_raw_fd();
    let mut interface: libc::c_int = 0;
    let mut length = size_of_val(&interface) as libc::socklen_t;
    // SAFETY: the option is an int, and both calls are given one, with its size.
    unsafe {
        checked(libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_BINDTOIFINDEX,
            (&raw mut interface).cast(),
            &mut length,
        ))?;
        if interface != LOOPBACK {
            interface = LOOPBACK;
            checked(libc::setsockopt(
                socket,
                libc::SOL_SOCKET,
                libc::SO_BINDTOIFINDEX,
                (&raw const interface).cast(),
                length,
            ))?;
        }
    }
    Ok(())
}
