//! Following a process's parents.

use super::inspect::{self, Stat};
use postern_trust::{Process, ProcessId};

const ANCESTOR_LIMIT: usize = 1000;

pub enum Lineage {
    /// It does not descend from this process.
    Outside(ProcessId),
    /// It descends from a daemon that runs commands for many agents, any of which may be in a pane.
    OfSharedDaemon(ProcessId),
    Descendant(Descent),
    Unknown,
}

/// A process, then its ancestors up to one of our children.
pub struct Descent(Vec<Stat>);

impl Descent {
    pub fn process(&self) -> ProcessId {
        self.0[0].id
    }

    /// The session of the topmost, which for a pane is the number of its first program.
    pub fn session(&self) -> i32 {
        self.0[self.0.len() - 1].session
    }

    /// For a confined process: the same without the warden at its top, which acts for nobody.
    pub fn below_warden(mut self, warden: i32) -> Option<Self> {
        let top = self.0.pop()?;
        (top.id.pid == warden && !self.0.is_empty()).then_some(self)
    }

    /// `tty` is the path of the pane's terminal. `None` if one of them ends meanwhile.
    pub fn describe(&self, tty: &str) -> Option<Vec<Process>> {
        self.0.iter().map(|stat| stat.describe(tty)).collect()
    }
}

/// The process and its ancestors, up to a child of `top` or of the first process. `None` after any doubt, as when
/// one of them ends meanwhile.
fn ancestors(pid: i32, top: i32) -> Option<Vec<Stat>> {
    let mut chain = vec![Stat::of(pid)?];
    while chain.len() < ANCESTOR_LIMIT {
        let last = &chain[chain.len() - 1];
        if last.parent == top || last.parent <= 1 {
            return Some(chain);
        }
        match Stat::of(last.parent) {
            Some(parent) if parent.id.started <= last.id.started => chain.push(parent),
            // `/proc` may hide other users' processes, such as the sshd above a login.
            None if is_another_users(last.parent) => return Some(chain),
            _ => return None,
        }
    }
    None
}

fn is_another_users(pid: i32) -> bool {
    rustix::process::Pid::from_raw(pid)
        .is_some_and(|pid| rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::PERM))
}

fn has_argument(process: &Stat, wanted: &str) -> bool {
    inspect::strings(process.id.pid, "cmdline", 4096).unwrap_or_default().iter().skip(1).any(|arg| arg == wanted)
}

/// Plain `codex` leaves one of these running, and every later Codex has it run its commands.
fn is_shared_daemon(process: &Stat) -> bool {
    process.name.starts_with("codex")
        && has_argument(process, "app-server")
        && (has_argument(process, "--managed-daemon") || has_argument(process, "--listen"))
}

/// How a process stands to this one.
pub fn lineage(pid: i32) -> Lineage {
    let own = std::process::id() as i32;
    let Some(chain) = ancestors(pid, own) else { return Lineage::Unknown };
    if chain.iter().any(is_shared_daemon) {
        Lineage::OfSharedDaemon(chain[0].id)
    } else if chain[chain.len() - 1].parent == own {
        Lineage::Descendant(Descent(chain))
    } else {
        Lineage::Outside(chain[0].id)
    }
}

/// The nearest Postern server or shared daemon that this process descends from. Its environment says which server is
/// meant, where an agent has emptied ours.
pub fn nearest_server() -> Option<i32> {
    let chain = ancestors(std::os::unix::process::parent_id() as i32, 0)?;
    let is_server = |process: &&Stat| process.name == "postern" && has_argument(process, "server");
    chain.iter().find(|process| is_server(process) || is_shared_daemon(process)).map(|process| process.id.pid)
}
