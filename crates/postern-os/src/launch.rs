//! Starting a pane's program without waiting for it.
//!
//! Entering a folder or loading a program takes for ever on a mount that has stopped answering. So the child does
//! both, after it has let go of all our descriptors, and tells how it went on a pipe that its exec closes.

use crate::children;
use crate::descriptors::{self, Close};
use crate::pty::Pty;
use crate::sandbox::CHANNEL;
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// Where the child keeps the pipe.
const REPORTS: i32 = 3;
/// A report is the kind of step that failed, and the error's number.
const REPORT_BYTES: usize = 2;
const SETUP: u8 = 0;
const FOLDER: u8 = 1;
const COMMAND: u8 = 2;

/// The first of the commands that starts is run, in the first of the folders that can be entered.
pub struct Launch {
    pub commands: Vec<Vec<OsString>>,
    pub folders: Vec<PathBuf>,
    /// All of it but `PWD`, which is set to the folder.
    pub environment: BTreeMap<OsString, OsString>,
    /// `None` keeps ours.
    pub umask: Option<u32>,
    /// With this, the program is our own binary, as a warden. It leaves the terminal for its own child to take.
    pub channel: Option<OwnedFd>,
}

/// Why each step that failed did so. A program runs unless setting up, every folder or every command failed.
#[derive(Debug, Default)]
pub struct Failures {
    pub setup: Option<io::Error>,
    pub folders: Vec<io::Error>,
    pub commands: Vec<io::Error>,
}

/// Becomes readable when there is news of the start.
pub struct Startup {
    pipe: PipeReader,
    reports: Vec<u8>,
}

/// A list of C strings that ends with a null pointer.
struct CList {
    _strings: Vec<CString>,
    pointers: Vec<*const c_char>,
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| io::Error::other("an argument or a path has a NUL byte in it"))
}

impl CList {
    fn new(texts: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Self> {
        let strings: Vec<CString> = texts.into_iter().map(c_string).collect::<io::Result<_>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { _strings: strings, pointers })
    }
}

impl Launch {
    /// A `PWD` with `..` in it is not valid, and a shell works one out where there is none.
    fn environment_in(&self, folder: &Path) -> io::Result<CList> {
        let mut environment = self.environment.clone();
        environment.remove(OsStr::new("PWD"));
        if !folder.components().any(|part| part == Component::ParentDir) {
            environment.insert("PWD".into(), folder.components().collect::<PathBuf>().into());
        }
        CList::new(environment.into_iter().map(|(name, value)| [name, value].join(OsStr::new("="))))
    }

    /// No command may be empty.
    pub fn start(&self, cols: u16, rows: u16) -> io::Result<(Pty, Startup)> {
        let commands: Vec<CList> = self.commands.iter().map(CList::new).collect::<io::Result<_>>()?;
        let mut folders = Vec::new();
        for folder in &self.folders {
            folders.push((c_string(folder)?, self.environment_in(folder)?));
        }
        let (mut pty, slave) = Pty::open(cols, rows)?;
        descriptors::check_may_last(&pty)?;
        let (pipe, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        pty.has_warden = self.channel.is_some();
        let channel = self.channel.as_ref().map(AsRawFd::as_raw_fd);
        // SAFETY: the child runs only `become_program`, which keeps to what is allowed after a fork.
        pty.pid = match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error()),
            0 => unsafe {
                become_program(slave.as_raw_fd(), writer.as_raw_fd(), channel, self.umask, &folders, &commands)
            },
            pid => pid,
        };
        Ok((pty, Startup { pipe, reports: Vec::new() }))
    }
}

fn report(pipe: i32, step: u8, error: io::Error) {
    let bytes: [u8; REPORT_BYTES] = [step, error.raw_os_error().unwrap_or(libc::EIO) as u8];
    // SAFETY: the pointer and the length are those of `bytes`.
    unsafe { libc::write(pipe, bytes.as_ptr().cast(), bytes.len()) };
}

/// # Safety
///
/// For the child of a fork. It allocates nothing and takes no lock.
unsafe fn become_program(
    terminal: i32,
    pipe: i32,
    channel: Option<i32>,
    umask: Option<u32>,
    folders: &[(CString, CList)],
    commands: &[CList],
) -> ! {
    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    // SAFETY: every pointer is to a string or list that the parent made, and no other thread exists here.
    unsafe {
        let has_terminal = (0..3).all(|standard| libc::dup2(terminal, standard) >= 0);
        if !has_terminal || libc::dup2(pipe, REPORTS) < 0 || libc::fcntl(REPORTS, libc::F_SETFD, libc::FD_CLOEXEC) < 0 {
            report(pipe, SETUP, io::Error::last_os_error());
            libc::_exit(127);
        }
        let has_channel = channel.is_some_and(|channel| libc::dup2(channel, CHANNEL) >= 0);
        let take_terminal =
            || if channel.is_some() { Ok(()) } else { rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()) };
        let prepared = descriptors::close_from(if has_channel { CHANNEL + 1 } else { REPORTS + 1 }, Close::Now)
            .and_then(|()| children::leave_our_state())
            .and_then(|()| Ok(take_terminal()?));
        if let Err(error) = prepared {
            report(REPORTS, SETUP, error);
            libc::_exit(127);
        }
        if let Some(umask) = umask {
            libc::umask(umask);
        }
        for (folder, environment) in folders {
            if libc::chdir(folder.as_ptr()) != 0 {
                report(REPORTS, FOLDER, io::Error::last_os_error());
                continue;
            }
            // `execvp` searches the `PATH` of this environment.
            environ = environment.pointers.as_ptr();
            for command in commands {
                libc::execvp(
                    if has_channel { c"/proc/self/exe".as_ptr() } else { command.pointers[0] },
                    command.pointers.as_ptr(),
                );
                report(REPORTS, COMMAND, io::Error::last_os_error());
            }
            break;
        }
        libc::_exit(127)
    }
}

impl Startup {
    /// `None` until the program has started, or the child has given up.
    pub fn outcome(&mut self) -> Option<Failures> {
        if self.pipe.read_to_end(&mut self.reports).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            return None;
        }
        let mut failures = Failures::default();
        for report in self.reports.chunks_exact(REPORT_BYTES) {
            let error = io::Error::from_raw_os_error(report[1].into());
            match report[0] {
                FOLDER => failures.folders.push(error),
                COMMAND => failures.commands.push(error),
                _ => failures.setup = Some(error),
            }
        }
        Some(failures)
    }
}

impl AsFd for Startup {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}
