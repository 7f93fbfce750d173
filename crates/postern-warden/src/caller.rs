//! The thread that made a call: its memory, its descriptors and its folder.

use crate::lock;
use postern_os::sandbox::{Address, Call, Listener};
use postern_os::signals::Ticker;
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};
use std::cell::RefCell;
use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const PATH_BYTES: usize = libc::PATH_MAX as usize;
/// Most paths are shorter, and are read in one step.
const USUAL_PATH_BYTES: usize = 256;
/// How many threads' facts are kept, and for how long. It is far less than their numbers take to come round again.
const THREAD_LIMIT: usize = 64;
const FRESH_FOR: Duration = Duration::from_millis(50);

/// How often a caller is looked at while the warden is blocked on its behalf.
const LOOK_EVERY: Duration = Duration::from_millis(25);
/// The kernel's own code for a call that a signal has interrupted. It starts the call again if the handler asks for that.
const RESTART_IF_ASKED: i32 = 512;

/// What takes too long to find out for each call.
struct Facts {
    process: i32,
    umask: u32,
    handle: OwnedFd,
    found_at: Instant,
}

#[derive(Default)]
pub(crate) struct Threads(Mutex<HashMap<i32, Arc<Facts>>>);

impl Threads {
    /// For when a thread's facts are about to change.
    pub fn forget(&self) {
        lock(&self.0).clear();
    }
}

pub(crate) struct Caller<'a> {
    listener: &'a Listener,
    threads: &'a Threads,
    call: Call,
    paths_read: RefCell<Vec<(Address, Vec<u8>)>>,
}

impl<'a> Caller<'a> {
    pub fn new(listener: &'a Listener, threads: &'a Threads, call: Call) -> Self {
        Self { listener, threads, call, paths_read: RefCell::default() }
    }

    pub fn thread(&self) -> i32 {
        self.call.thread
    }

    pub fn is_waiting(&self) -> bool {
        self.listener.is_waiting(&self.call)
    }

    fn facts(&self) -> Result<Arc<Facts>> {
        let mut known = lock(&self.threads.0);
        if let Some(facts) = known.get(&self.thread()).filter(|facts| facts.found_at.elapsed() < FRESH_FOR) {
            return Ok(facts.clone());
        }
        let mut status = [0; 512];
        let file = rustix::fs::open(format!("/proc/{}/status", self.thread()), OFlags::CLOEXEC, Mode::empty())?;
        let count = rustix::io::read(file, &mut status)?;
        let status = String::from_utf8_lossy(&status[..count]);
        let field = |name: &str, radix| {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            value.and_then(|value| u32::from_str_radix(value.trim(), radix).ok()).ok_or(Errno::SRCH)
        };
        let process = field("Tgid:", 10)? as i32;
        let open = |number, flags| process::pidfd_open(Pid::from_raw(number).ok_or(Errno::SRCH)?, flags);
        // From Linux 6.9 a thread has a handle of its own, which works after its process's first thread has ended.
        let handle = open(self.thread(), PidfdFlags::from_bits_retain(libc::PIDFD_THREAD))
            .or_else(|_| open(process, PidfdFlags::empty()))?;
        if !self.is_waiting() {
            return Err(Errno::SRCH);
        }
        if known.len() >= THREAD_LIMIT {
            known.clear();
        }
        let facts = Arc::new(Facts { process, umask: field("Umask:", 8)?, handle, found_at: Instant::now() });
        known.insert(self.thread(), facts.clone());
        Ok(facts)
    }

    /// Does something that may block, for as long as the caller would have waited in it.
    pub fn patiently<T>(&self, act: impl Fn() -> Result<T>) -> Result<T> {
        let _ticking = Ticker::start(LOOK_EVERY).or(Err(Errno::AGAIN))?;
        loop {
            match act() {
                Err(Errno::INTR) if !self.is_waiting() => return Err(Errno::INTR),
                Err(Errno::INTR) if self.has_signal() => return Err(Errno::from_raw_os_error(RESTART_IF_ASKED)),
                Err(Errno::INTR) => {}
                done => return done,
            }
        }
    }

    /// Whether the thread will run a handler as soon as it is answered. A process's signal goes to its first thread.
    fn has_signal(&self) -> bool {
        let status = std::fs::read(format!("/proc/{}/status", self.thread())).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let set = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            value.and_then(|value| u64::from_str_radix(value.trim(), 16).ok()).unwrap_or(0)
        };
        let of_process = if self.process() == Ok(self.thread()) { set("ShdPnd:") } else { 0 };
        (set("SigPnd:") | of_process) & !set("SigBlk:") != 0
    }

    pub fn process(&self) -> Result<i32> {
        Ok(self.facts()?.process)
    }

    pub fn umask(&self) -> Result<Mode> {
        Ok(Mode::from_raw_mode(self.facts()?.umask))
    }

    pub fn executable(&self) -> PathBuf {
        std::fs::read_link(format!("/proc/{}/exe", self.thread())).unwrap_or_default()
    }

    /// A copy of one of its descriptors. What is done to the copy is done to the same open file.
    pub fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        process::pidfd_getfd(&self.facts()?.handle, number, PidfdGetfdFlags::empty())
    }

    /// The same, where `AT_FDCWD` is its current folder.
    pub fn folder(&self, number: i32) -> Result<OwnedFd> {
        if number != libc::AT_FDCWD {
            return self.descriptor(number);
        }
        rustix::fs::open(format!("/proc/{}/cwd", self.thread()), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
    }

    /// Where that folder is, as a hint: it may have changed by the time that it is used.
    pub fn folder_path(&self, number: i32) -> Option<PathBuf> {
        if number == libc::AT_FDCWD {
            return std::fs::read_link(format!("/proc/{}/cwd", self.thread())).ok();
        }
        crate::lookup::real_path(&self.descriptor(number).ok()?).ok()
    }

    pub fn bytes(&self, address: Address, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        if self.listener.read(&self.call, address, &mut bytes)? == count { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    /// A number of eight bytes.
    pub fn word(&self, address: Address) -> Result<u64> {
        Ok(u64::from_ne_bytes(self.bytes(address, 8)?.try_into().or(Err(Errno::FAULT))?))
    }

    pub fn path(&self, address: Address) -> Result<Vec<u8>> {
        for size in [USUAL_PATH_BYTES, PATH_BYTES] {
            let mut bytes = vec![0; size];
            let count = self.listener.read(&self.call, address, &mut bytes)?;
            if let Some(end) = bytes[..count].iter().position(|byte| *byte == 0) {
                bytes.truncate(end);
                self.paths_read.borrow_mut().push((address, bytes.clone()));
                return Ok(bytes);
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The same, more quickly, where nothing is done with it. It is empty for a long path, and may be another process's.
    pub fn path_as_hint(&self, address: Address) -> Vec<u8> {
        let mut bytes = [0; USUAL_PATH_BYTES];
        let count = self.call.peek(address, &mut bytes).unwrap_or(0);
        std::ffi::CStr::from_bytes_until_nul(&bytes[..count]).unwrap_or_default().to_bytes().into()
    }

    pub fn take_paths_read(&self) -> Vec<(Address, Vec<u8>)> {
        self.paths_read.take()
    }

    pub fn write(&self, address: Address, bytes: &[u8]) -> Result<()> {
        self.listener.write(&self.call, address, bytes)
    }

    pub fn give(&self, descriptor: &OwnedFd, flags: OFlags, number: Option<i32>) -> Result<i32> {
        self.listener.give(&self.call, descriptor, flags, number)
    }

    /// Has its exec run a stand-in for this program. That answers the call.
    pub fn redirect_execution(&self, program: &OwnedFd, path_argument: usize) -> Result<()> {
        postern_os::sandbox::redirect_execution(self.listener, &self.call, program, path_argument)
    }
}
