//! The processes of one pane, found from the pane's own program so that other processes on the machine cost nothing.
//!
//! Every in-band call asks for them, so they are kept. They cannot have changed while the foreground group is the
//! same, nothing on the machine has forked, and none of them has ended or become another program.

use super::descriptors::{self, Room};
use super::inspect::{self, Stat};
use crate::pty::Pty;
use postern_trust::{PaneProcesses, Process, Stdio, names_relay};
use std::fs::File;
use std::rc::Rc;
use std::sync::LazyLock;

/// A larger tree is not read to its end, and so counts as unidentified.
const PROCESS_LIMIT: usize = 4096;
/// A larger tree is read afresh each time, rather than hold a descriptor for each process.
const WATCH_LIMIT: usize = 16;

#[derive(Default)]
pub struct PaneTree {
    processes: Rc<PaneProcesses>,
    stats: Vec<Stat>,
    /// Each process's `stat` file, if the tree is fit to keep.
    files: Option<Vec<File>>,
    group: Option<i32>,
    newest_pid: Option<u32>,
}

fn newest_pid() -> Option<u32> {
    static LOAD: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/loadavg").ok());
    let mut buffer = [0; 128];
    let count = rustix::io::pread(LOAD.as_ref()?, &mut buffer, 0).ok()?;
    str::from_utf8(&buffer[..count]).ok()?.trim_end().rsplit(' ').next()?.parse().ok()
}

impl PaneTree {
    /// The same `Rc` comes back while nothing has changed. `is_own_child` tells the children that we started from
    /// the orphans that we adopted.
    pub fn processes(&mut self, pty: &Pty, is_own_child: impl Fn(i32) -> bool) -> Rc<PaneProcesses> {
        let (group, newest) = (pty.foreground_group(), newest_pid());
        let no_fork = newest.is_some() && newest == self.newest_pid;
        let unchanged = |files: &Vec<File>| {
            files.iter().zip(&self.stats).all(|(file, stat)| Stat::read(file).as_ref() == Some(stat))
        };
        if !(no_fork && group == self.group && self.files.as_ref().is_some_and(unchanged)) {
            (self.group, self.newest_pid) = (group, newest);
            self.scan(pty, is_own_child);
            // A process has its number a moment before it is listed, so only a second scan with that number is kept.
            let keep = no_fork && self.processes.complete && self.stats.len() <= WATCH_LIMIT;
            let open = |stat: &Stat| {
                let file = File::open(format!("/proc/{}/stat", stat.id.pid)).ok()?;
                (descriptors::room_at(&file) == Room::Plenty).then_some(file)
            };
            self.files = keep.then(|| self.stats.iter().map(open).collect()).flatten();
        }
        self.processes.clone()
    }

    fn scan(&mut self, pty: &Pty, is_own_child: impl Fn(i32) -> bool) {
        let root = pty.session();
        let adopted = inspect::children(if pty.has_warden { pty.pid } else { std::process::id() as i32 });
        let mut complete = adopted.is_ok() && self.group.is_some();
        let orphans = adopted.unwrap_or_default().into_iter().filter(|pid| *pid != root && !is_own_child(*pid));
        // `ssh -f` leaves the session, and still prints to its terminal.
        let is_detached_relay = |stat: &Stat| {
            names_relay(&stat.name) && stat.describe(&pty.name).is_some_and(|relay| relay.prints_on_pane())
        };
        let orphans = orphans.filter_map(Stat::of).filter(|stat| stat.session == root || is_detached_relay(stat));
        let mut found: Vec<Stat> = Stat::of(root).into_iter().chain(orphans).collect();
        let mut next = 0;
        while next < found.len() && found.len() < PROCESS_LIMIT {
            let children = inspect::children(found[next].id.pid);
            complete &= children.is_ok();
            found.extend(children.unwrap_or_default().into_iter().filter_map(Stat::of));
            next += 1;
        }
        // A runner may have been seen before it moved to its folder, as `make -C` does.
        let is_settled = |process: &Process| process.input != Stdio::Unknown && !process.is_runner();
        let known = self.stats.iter().zip(&self.processes.all).filter(|(_, process)| is_settled(process));
        let known: std::collections::HashMap<i32, _> = known.map(|entry| (entry.0.id.pid, entry)).collect();
        let describe = |stat: &Stat| match known.get(&stat.id.pid) {
            Some((before, process)) if *before == stat => Some((*process).clone()),
            _ => stat.describe(&pty.name),
        };
        complete &= next == found.len();
        let (stats, all): (Vec<_>, Vec<_>) =
            found.into_iter().filter_map(|stat| describe(&stat).map(|process| (stat, process))).unzip();
        // Between a job's end and the shell taking the terminal back, the foreground group is empty.
        let group = self.group.filter(|group| all.iter().any(|process| process.group == *group));
        let processes = PaneProcesses { root, foreground_group: group.unwrap_or(root), all, complete };
        self.stats = stats;
        if processes != *self.processes {
            self.processes = Rc::new(processes);
        }
    }
}
