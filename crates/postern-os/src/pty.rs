//! A pseudo-terminal with a program on it.

use rustix::fs::{Mode, OFlags};
use rustix::pty::OpenptFlags;
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, Winsize};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The master side, which never blocks. Dropping it hangs up on the program.
pub struct Pty {
    master: OwnedFd,
    /// The path of the program's side.
    pub name: String,
    /// The program, which leads its own session; or for a confined one, its warden.
    pub pid: i32,
    pub(crate) has_warden: bool,
}

impl Pty {
    /// With no program on it yet. Returns the program's side too.
    pub(crate) fn open(cols: u16, rows: u16) -> io::Result<(Self, OwnedFd)> {
        let master = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        rustix::pty::grantpt(&master)?;
        rustix::pty::unlockpt(&master)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let name = rustix::pty::ptsname(&master, Vec::new())?.to_string_lossy().into_owned();
        let pty = Self { master, name, pid: 0, has_warden: false };
        let slave = pty.open_slave()?;
        let mut modes = termios::tcgetattr(&slave)?;
        modes.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
        pty.resize(cols, rows);
        Ok((pty, slave))
    }

    /// Waits until the program has started. [`crate::launch`] does not.
    pub fn spawn(mut command: Command, cols: u16, rows: u16) -> io::Result<Self> {
        let (mut pty, slave) = Self::open(cols, rows)?;
        command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave);
        crate::children::start_clean(&mut command);
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe { command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)) };
        pty.pid = command.spawn()?.id() as i32;
        Ok(pty)
    }

    fn open_slave(&self) -> io::Result<OwnedFd> {
        Ok(rustix::fs::open(&self.name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?)
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        // This fails only for a descriptor that is not a terminal.
        let _ = termios::tcsetwinsize(&self.master, Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 });
    }

    pub fn foreground_group(&self) -> Option<i32> {
        termios::tcgetpgrp(&self.master).ok().map(|group| group.as_raw_pid())
    }

    /// The program that the terminal belongs to.
    pub(crate) fn session(&self) -> i32 {
        let of_confined = || termios::tcgetsid(&self.master).map_or(0, |leader| leader.as_raw_pid());
        if self.has_warden { of_confined() } else { self.pid }
    }

    /// Takes away what has been typed and not read, even part of a line.
    pub fn take_unread_input(&self) -> io::Result<Vec<u8>> {
        let slave = self.open_slave()?;
        let usual = termios::tcgetattr(&slave)?;
        let mut unedited = usual.clone();
        unedited.local_modes -= LocalModes::ICANON;
        rustix::io::ioctl_fionbio(&slave, true)?;
        termios::tcsetattr(&slave, OptionalActions::Now, &unedited)?;
        let mut typed = Vec::new();
        // It ends in an error, when there is no more.
        let _ = io::Read::read_to_end(&mut std::fs::File::from(slave.try_clone()?), &mut typed);
        termios::tcsetattr(&slave, OptionalActions::Now, &usual)?;
        Ok(typed)
    }

    /// True when it cannot be told, as that is the careful answer.
    pub fn is_in_line_mode(&self) -> bool {
        termios::tcgetattr(&self.master).map_or(true, |modes| modes.local_modes.contains(LocalModes::ICANON))
    }

    pub fn has_unread_input(&self) -> bool {
        self.open_slave().and_then(|slave| Ok(rustix::io::ioctl_fionread(slave)?)).map_or(true, |unread| unread > 0)
    }
}

impl AsFd for Pty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.master.as_fd()
    }
}
