//! Starting, watching and ending processes.

use super::descriptors::{self, Close};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// The most that a helper program may print.
const OUTPUT_LIMIT: usize = 1 << 20;

/// The limit on descriptors before we raised it. Programs that use `select` need it back.
static INHERITED_FILE_LIMIT: OnceLock<Rlimit> = OnceLock::new();

/// Makes this process the parent of its descendants' orphans, so that none can leave its tree, and lets it open as
/// many files as it may. Call it before starting any thread.
pub fn become_server() -> io::Result<()> {
    let limit = *INHERITED_FILE_LIMIT.get_or_init(|| process::getrlimit(Resource::Nofile));
    process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` only sets a number. One arena keeps worker threads from each holding on to freed memory.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
    Ok(process::set_child_subreaper(Some(process::getpid()))?)
}

/// Gives freed memory back to the kernel.
pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` may be called at any time.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// The program starts in a session of its own, with default signals and no descriptor but the standard three.
pub fn start_clean(command: &mut Command) {
    // SAFETY: the closure makes only system calls that are safe after a fork, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            descriptors::close_from(3, Close::OnExec)?;
            leave_our_state()
        })
    };
}

/// In a child that is about to exec: a session of its own, and none of our signal settings or limits.
pub(crate) fn leave_our_state() -> io::Result<()> {
    process::setsid()?;
    crate::signals::reset_all();
    if let Some(limit) = INHERITED_FILE_LIMIT.get() {
        process::setrlimit(Resource::Nofile, *limit)?;
    }
    Ok(())
}

/// The program is killed when the thread that started it ends, however that happens.
pub fn end_with_parent(command: &mut Command) {
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

/// A child that has ended. Children of other threads are left for those threads to wait for.
pub fn reap() -> Option<(i32, ExitStatus)> {
    let options = WaitOptions::NOHANG | WaitOptions::from_bits_retain(libc::__WNOTHREAD as u32);
    let (pid, status) = process::wait(options).ok()??;
    Some((pid.as_raw_pid(), ExitStatus::from_raw(status.as_raw())))
}

/// Whether this process has a child, be it only one that has yet to be reaped.
pub fn has_any() -> bool {
    use process::WaitIdOptions as Options;
    let options = Options::EXITED | Options::NOHANG | Options::NOWAIT | Options::from_bits_retain(libc::__WALL as u32);
    process::waitid(process::WaitId::All, options).err() != Some(rustix::io::Errno::CHILD)
}

/// With `force` it is SIGKILL, otherwise SIGTERM. A group that has already gone is no error.
pub fn end_group(group: i32, force: bool) {
    if let Some(group) = Pid::from_raw(group).filter(|group| !group.is_init()) {
        let _ = process::kill_process_group(group, if force { Signal::KILL } else { Signal::TERM });
    }
}

/// For a child of ours that has not been reaped, so that its number is still its own.
pub fn kill(pid: i32) {
    crate::signals::send(pid, libc::SIGKILL);
}

/// Kills our adopted children that carry this entry in their environment, with their groups: those that a plugin
/// with full access started in sessions of their own. The sessions in `spared` are left alone.
/// Returns how many there were.
pub fn kill_orphans_marked(name: &str, value: &str, spared: &[i32]) -> usize {
    let adopted = super::inspect::children(std::process::id() as i32).unwrap_or_default();
    let marked =
        adopted.into_iter().filter(|pid| super::inspect::variable(*pid, name).is_some_and(|found| found == value));
    marked
        .filter_map(super::inspect::Stat::of)
        .filter(|stat| !spared.contains(&stat.session))
        .map(|stat| end_group(stat.group, true))
        .count()
}

/// A descriptor that becomes readable when the process ends.
pub fn watch(pid: i32) -> io::Result<OwnedFd> {
    Ok(process::pidfd_open(Pid::from_raw(pid).ok_or(io::ErrorKind::InvalidInput)?, process::PidfdFlags::NONBLOCK)?)
}

/// What a helper program prints, whatever its exit status. Past the timeout it is killed with all that it started.
pub fn output_within(mut command: Command, timeout: Duration) -> io::Result<String> {
    start_clean(&mut command);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (deadline, mut output) = (Instant::now() + timeout, Vec::new());
    let mut pipe = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let finished = loop {
        let left = deadline.saturating_duration_since(Instant::now()).try_into().ok();
        let mut buffer = [0; 8192];
        match poll(&mut [PollFd::new(&pipe, PollFlags::IN)], left.as_ref()) {
            Err(rustix::io::Errno::INTR) => {}
            Ok(1) if output.len() < OUTPUT_LIMIT => match pipe.read(&mut buffer) {
                Ok(count @ 1..) => output.extend_from_slice(&buffer[..count]),
                ended => break ended.is_ok(),
            },
            _ => break false,
        }
    };
    end_group(child.id() as i32, true);
    child.wait()?;
    if finished { Ok(String::from_utf8_lossy(&output).into_owned()) } else { Err(io::ErrorKind::TimedOut.into()) }
}
