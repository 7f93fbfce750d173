//! Unix sockets in a private folder, their peers, and descriptors passed over them.

use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

/// A socket's address holds only 107 bytes, so it is reached through its folder's descriptor.
fn through_folder<T>(folder: &Path, name: &str, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(folder)?;
    open(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).into())
}

/// Replaces any socket that an earlier server left. The listener never blocks.
pub fn listen(folder: &Path, name: &str) -> io::Result<UnixListener> {
    let _ = std::fs::remove_file(folder.join(name));
    let listener = through_folder(folder, name, UnixListener::bind)?;
    listener.set_nonblocking(true).map(|()| listener)
}

/// Refuses a server that is another user's.
pub fn connect(folder: &Path, name: &str) -> io::Result<UnixStream> {
    let stream = through_folder(folder, name, UnixStream::connect)?;
    peer(&stream).map(|_| stream)
}

/// The process at the other end, which is 0 if it is in a PID namespace that we cannot see. Another user is an error.
pub fn peer(stream: &UnixStream) -> io::Result<i32> {
    let mut credentials = libc::ucred { pid: 0, uid: u32::MAX, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    // SAFETY: the pointers are to live values, and `length` is the size of the first. rustix's own call cannot
    // return a pid of 0.
    let status = unsafe {
        libc::getsockopt(
            stream.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut credentials).cast(),
            &mut length,
        )
    };
    match status {
        0 if credentials.uid == crate::user::id() => Ok(credentials.pid),
        0 => Err(io::Error::new(io::ErrorKind::PermissionDenied, "the socket's other end is another user's")),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Sends the descriptor with the first of the bytes. Returns how many were sent.
pub fn send_with_descriptor(stream: &UnixStream, bytes: &[u8], descriptor: BorrowedFd<'_>) -> io::Result<usize> {
    let (mut space, descriptors) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [descriptor]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    Ok(net::sendmsg(stream, &[IoSlice::new(bytes)], &mut control, net::SendFlags::NOSIGNAL)?)
}

/// Reads bytes, and keeps a descriptor if one came with them.
pub fn receive(stream: &UnixStream, buffer: &mut [u8], descriptor: &mut Option<OwnedFd>) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = net::recvmsg(stream, &mut [IoSliceMut::new(buffer)], &mut control, net::RecvFlags::CMSG_CLOEXEC)?;
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(descriptors) = message {
            *descriptor = descriptors.last();
        }
    }
    Ok(received.bytes)
}
