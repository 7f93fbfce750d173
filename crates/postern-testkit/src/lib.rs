//! What the tests and the benchmark share: a host on simulated time, a second emulator, and a stand-in for the user.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

pub mod inband;
pub mod oracle;
pub mod output;
mod puppet;
mod screen;
pub mod sim;
mod sshd;
pub mod user;
mod world;

pub use puppet::Puppet;
pub use screen::Screen;
pub use sshd::Sshd;
pub use world::World;

use std::time::{Duration, Instant};

/// How long a test waits for something that should happen.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Waits for a state that announces itself by no event, such as a file's content.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "gave up waiting: {what}"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process has ended.
pub fn is_gone(pid: i32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

pub fn signal(pid: i32, signal: rustix::process::Signal) {
    let _ = rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), signal);
}

/// For a check that holds only between two of the product's timeouts. A run that a slow machine made too long gives
/// `None`, and is played again.
#[track_caller]
pub fn on_a_quick_run(run: impl FnMut() -> Option<()>) {
    assert!(std::iter::repeat_with(run).take(20).any(|ran| ran.is_some()), "no run was quick enough to tell");
}

pub fn within(limit: Duration, since: Instant) -> Option<()> {
    (since.elapsed() < limit).then_some(())
}
