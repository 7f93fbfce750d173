//! Signals as something to poll.

pub use libc::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGWINCH};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

/// The signals that ask a program to end.
pub const ENDING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// Every signal that ends or stops a program by default, and is no fault of its own code.
fn stray() -> impl Iterator<Item = i32> {
    use libc::{SIGALRM, SIGIO, SIGPIPE, SIGPROF, SIGPWR, SIGTTIN, SIGTTOU, SIGUSR2, SIGVTALRM, SIGXCPU, SIGXFSZ};
    let ending =
        [SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGVTALRM, SIGPROF, SIGIO, SIGPWR, SIGXCPU, SIGXFSZ];
    ending.into_iter().chain([libc::SIGSTKFLT, SIGTSTP, SIGTTIN, SIGTTOU]).chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
}

/// From now on only SIGINT, SIGTERM and SIGKILL end this process. A signal can still be caught afterwards.
pub fn ignore_stray() {
    for signal in stray() {
        // SAFETY: this sets no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// Gives every signal its default action, and blocks none. It is safe between fork and exec.
pub(crate) fn reset_all() {
    // SAFETY: this sets no handler, and all zeroes is the empty set.
    unsafe {
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
    }
}

/// Ends this process as that signal would, so that its parent learns how a program of its own ended.
pub fn die_of(signal: i32) -> ! {
    let no_core = rustix::process::Rlimit { current: Some(0), maximum: Some(0) };
    let _ = rustix::process::setrlimit(rustix::process::Resource::Core, no_core);
    reset_all();
    send(std::process::id() as i32, signal);
    std::process::exit(128 + signal)
}

/// To one process. One that has gone is no error.
pub fn send(pid: i32, signal: i32) {
    if pid > 0 {
        // SAFETY: `kill` touches no memory.
        unsafe { libc::kill(pid, signal) };
    }
}

/// While this lives, whatever call its thread blocks in fails with `EINTR` at each tick.
pub struct Ticker(libc::timer_t);

impl Ticker {
    pub fn start(interval: std::time::Duration) -> io::Result<Self> {
        extern "C" fn do_nothing(_: i32) {}
        let interval = libc::timespec { tv_sec: interval.as_secs() as _, tv_nsec: interval.subsec_nanos().into() };
        // SAFETY: all zeroes is valid for both structures, the handler touches nothing, and each pointer is to a live value.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = do_nothing as extern "C" fn(i32) as usize;
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_signo = libc::SIGALRM;
            event.sigev_notify_thread_id = libc::gettid();
            let mut timer = std::ptr::null_mut();
            if libc::sigaction(libc::SIGALRM, &action, std::ptr::null_mut()) != 0
                || libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) != 0
            {
                return Err(io::Error::last_os_error());
            }
            libc::timer_settime(
                timer,
                0,
                &libc::itimerspec { it_interval: interval, it_value: interval },
                std::ptr::null_mut(),
            );
            Ok(Self(timer))
        }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        // SAFETY: the timer is ours, and is deleted once.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// Becomes readable when one of its signals arrives.
pub struct Signals(UnixStream);

impl Signals {
    pub fn catch(signals: &[i32]) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        for signal in signals {
            signal_hook::low_level::pipe::register(*signal, writer.try_clone()?)?;
        }
        Ok(Self(reader))
    }

    /// Whether any arrived since the last call.
    pub fn take(&self) -> bool {
        std::iter::repeat_with(|| (&self.0).read(&mut [0; 256])).take_while(|read| matches!(read, Ok(1..))).count() > 0
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
