//! Calls that are about processes. Their targets are plain numbers, which no other thread can change.

use crate::caller::Caller;
use crate::serve::Outcome;
use postern_os::sandbox::{Address, Mark, Reply};
use rustix::io::Errno;
use rustix::process::{Pid, getpgid, test_kill_process, test_kill_process_group};

/// How many processes a plugin may have, and how many threads in all.
const PROCESS_LIMIT: usize = 64;
const THREAD_LIMIT: usize = 512;
/// Shells that do not ask for a call to be started again after `SIGCHLD`, and do not do so themselves.
const INTERRUPTED_SHELLS: [&str; 4] = ["dash", "zsh", "busybox", "mksh"];

/// As for `kill`, a negative number is a group. No group has both a confined process and an outsider in it.
pub(crate) fn reach(target: i32) -> Outcome {
    let mark = Mark::of_this_warden();
    let Some(number) = Pid::from_raw(target.saturating_abs()) else { return Ok(Reply::Proceed) };
    let is_in_group = |pid: &i32| getpgid(Pid::from_raw(*pid)) == Ok(number);
    let (is_own, exists) = match target {
        -1 => (false, Ok(())),
        ..0 => (mark.processes().iter().any(is_in_group), test_kill_process_group(number)),
        _ => (mark.is_on(target), test_kill_process(number)),
    };
    if is_own { Ok(Reply::Proceed) } else { Err(exists.err().unwrap_or(Errno::PERM).into()) }
}

/// Only a plugin's forks are held.
pub(crate) fn fork() -> Outcome {
    let processes = Mark::of_this_warden().processes();
    let threads = |pid: &i32| std::fs::read_dir(format!("/proc/{pid}/task")).map_or(0, Iterator::count);
    let has_room = processes.len() < PROCESS_LIMIT && processes.iter().map(threads).sum::<usize>() < THREAD_LIMIT;
    if has_room { Ok(Reply::Proceed) } else { Err(Errno::AGAIN.into()) }
}

/// A signal interrupts a held call until the warden has taken it up, even a call that never fails so otherwise. A shell's
/// children end at any moment, so a shell that would take that for an error is made to ask for `SA_RESTART`.
pub(crate) fn handle_children(caller: &Caller<'_>, action: Address) -> Outcome {
    let executable = caller.executable();
    let name = executable.file_name().unwrap_or_default().to_string_lossy();
    if INTERRUPTED_SHELLS.iter().any(|shell| name.split('-').next() == Some(shell)) {
        // The kernel's `sigaction` has the handler, and then the flags.
        let flags_at = Address(action.0.wrapping_add(8));
        caller.write(flags_at, &(caller.word(flags_at)? | libc::SA_RESTART as u64).to_ne_bytes())?;
    }
    Ok(Reply::Proceed)
}
