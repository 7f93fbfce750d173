//! The user's terminal.

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::termios::{self, OptionalActions, Termios};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};

/// Opens the controlling terminal anew. The descriptor has flags of its own, so making it non-blocking does not
/// touch the shell's.
pub fn open_controlling() -> io::Result<File> {
    Ok(rustix::fs::open("/dev/tty", OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// Opens the terminal that is standard input anew. After `su` it may belong to another user, and then only the
/// controlling terminal's own name opens it.
pub fn open_input() -> io::Result<File> {
    let name = termios::ttyname(io::stdin(), Vec::new())?;
    let opened = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty());
    opened.map(File::from).or_else(|_| open_controlling())
}

/// The device behind a descriptor of `/dev/tty`, which is one file for all terminals and so no good for a lock.
/// `None` unless it is a pseudo-terminal that we may open.
pub fn open_device(controlling: &File) -> Option<File> {
    const PTY_MAJOR: u32 = 136;
    let mut device: libc::c_uint = 0;
    // SAFETY: the request writes one unsigned int.
    let known = unsafe { libc::ioctl(controlling.as_raw_fd(), libc::TIOCGDEV, &mut device) } == 0;
    let (major, minor) = (rustix::fs::major(device.into()), rustix::fs::minor(device.into()));
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
    (known && major == PTY_MAJOR)
        .then(|| rustix::fs::open(format!("/dev/pts/{minor}"), flags, Mode::empty()).ok())?
        .map(File::from)
}

/// Columns and rows; 80×24 for a terminal that does not know its size.
pub fn size(tty: impl AsFd) -> (u16, u16) {
    let size = termios::tcgetwinsize(tty).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
    size.map_or((80, 24), |size| (size.ws_col, size.ws_row))
}

/// Writes to a non-blocking terminal, which refuses when it is full and also while another program is writing to it.
pub fn write_patiently(tty: impl AsFd, mut bytes: &[u8], patience: Duration, still_wanted: impl Fn() -> bool) {
    let started = Instant::now();
    while let Some(left) = patience.checked_sub(started.elapsed()).filter(|_| !bytes.is_empty() && still_wanted()) {
        match rustix::io::write(&tty, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::AGAIN | Errno::INTR) => {
                _ = poll(&mut [PollFd::new(&tty, PollFlags::OUT)], left.try_into().ok().as_ref())
            }
            Err(_) => return,
        }
    }
}

/// A terminal's modes, to be put back later.
pub struct SavedModes(Termios);

impl SavedModes {
    pub fn of(tty: impl AsFd) -> io::Result<Self> {
        Ok(Self(termios::tcgetattr(tty)?))
    }

    /// With `keep_signals`, Ctrl-C and the like still act.
    pub fn make_raw(&self, tty: impl AsFd, keep_signals: bool) -> io::Result<()> {
        let mut raw = self.0.clone();
        raw.make_raw();
        if keep_signals {
            // Were Ctrl-C to empty the queues, it would cut messages short, and a read after a poll could block for good.
            raw.local_modes |= termios::LocalModes::ISIG | termios::LocalModes::NOFLSH;
            raw.output_modes = self.0.output_modes;
            // Being suspended would leave the shell a raw terminal.
            raw.special_codes[termios::SpecialCodeIndex::VSUSP] = 0;
        }
        Ok(termios::tcsetattr(tty, OptionalActions::Now, &raw)?)
    }

    pub fn restore(&self, tty: impl AsFd) {
        // A terminal that has hung up has no modes left to restore.
        let _ = termios::tcsetattr(tty, OptionalActions::Now, &self.0);
    }

    /// Restores the modes unless a shell has taken the terminal back and set its own. No shell turns off signals.
    pub fn restore_if_raw(&self, tty: impl AsFd) {
        if termios::tcgetattr(&tty).is_ok_and(|modes| !modes.local_modes.contains(termios::LocalModes::ISIG)) {
            self.restore(tty);
        }
    }
}
