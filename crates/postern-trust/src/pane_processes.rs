//! Telling from a pane's processes whose words its output is.

use crate::{Actor, Process, ProcessId, Stdio};
use std::collections::HashSet;

/// What stands between the pane and whoever writes to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Relay {
    #[default]
    None,
    Ssh(ProcessId),
    /// Any other relay, several at once, or a failure to find out.
    Other {
        process: ProcessId,
        name: String,
    },
}

/// The live processes of a pane, parents before children.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PaneProcesses {
    /// The program that the pane was opened with.
    pub root: i32,
    pub foreground_group: i32,
    pub all: Vec<Process>,
    /// False if any part of the tree could not be read.
    pub complete: bool,
}

impl PaneProcesses {
    pub fn foreground(&self) -> impl Iterator<Item = &Process> {
        self.all.iter().filter(|process| process.group == self.foreground_group)
    }

    /// The process that stands for the foreground group: its first, looking through `sh -c`.
    pub fn leader(&self) -> Option<&Process> {
        let mut leader = self.foreground().next()?;
        for process in self.foreground() {
            if leader.is_shell_command() && process.parent == leader.id.pid {
                leader = process;
            }
        }
        Some(leader)
    }

    /// Whether an interactive shell has the terminal to itself.
    pub fn is_at_prompt(&self) -> bool {
        self.foreground().count() == 1 && self.foreground().all(Process::is_interactive_shell)
    }

    /// Whether a command has the terminal. Helpers that a shell keeps in its own group, such as a prompt's, are none.
    pub fn has_job_in_front(&self) -> bool {
        !self.foreground().any(|process| process.id.pid == self.foreground_group && process.is_reading_shell())
    }

    /// The process, and then its ancestors in the pane.
    fn lineage<'a>(&'a self, process: &'a Process) -> Vec<&'a Process> {
        let mut lineage = vec![process];
        for other in self.all.iter().rev() {
            if other.id.pid == lineage[lineage.len() - 1].parent {
                lineage.push(other);
            }
        }
        lineage
    }

    /// Who wrote what the pane has just printed, if no relay did.
    pub fn writer(&self) -> Actor<'_> {
        // A program answers for the processes that it starts, so only the topmost ones are candidates.
        let mut answered_for = HashSet::new();
        let mut candidates = Vec::new();
        for process in self.foreground() {
            if answered_for.contains(&process.parent) {
                answered_for.insert(process.id.pid);
            } else if process.is_postern() || !process.is_transparent() {
                answered_for.insert(process.id.pid);
                candidates.push(process);
            }
        }
        let runs_code = |process: &&Process| process.code().is_some() && !process.is_interactive_shell();
        match candidates[..] {
            [] => match self.foreground().filter(runs_code).find(|process| !process.forked) {
                Some(process) => Actor::behind(&self.lineage(process), self.root),
                None => Actor::Nobody,
            },
            [first, ..] if candidates.len() == 1 || candidates.iter().all(|process| process.is_postern()) => {
                Actor::behind(&self.lineage(first), self.root)
            }
            // Any stage of a pipeline can write to the terminal.
            [first, ..] => Actor::Pipeline(first),
        }
    }

    /// The foreground group, and all that descends from it.
    fn foreground_family(&self) -> Vec<&Process> {
        let mut pids = HashSet::new();
        let mut family = Vec::new();
        for process in &self.all {
            if process.group == self.foreground_group || pids.contains(&process.parent) {
                pids.insert(process.id.pid);
                family.push(process);
            }
        }
        family
    }

    /// A relay counts if it is in the foreground group or descends from it, and has the pane's tty as input or output.
    pub fn relay(&self) -> Relay {
        let leader = self.leader();
        let leader_id = leader.map(|leader| leader.id);
        let at_prompt = self.is_at_prompt();
        let mut relays = Vec::new();
        for process in self.foreground_family() {
            let in_front = process.group == self.foreground_group;
            let streams = [process.input, process.output];
            // One on a tty of its own has a wrapper that copies its output to the pane, and so may the head of a pipeline.
            let reaches_pane = streams != [Stdio::Elsewhere; 2] || Some(process.id) == leader_id;
            // A relay's forks come and go, and are the same relay. A second ssh leads somewhere else.
            let forked_it = |parent: &Process| {
                parent.id.pid == process.parent && parent.is_relay() && parent.executable == process.executable
            };
            let is_fork = || process.executable_name() != "ssh" && !relays.is_empty() && self.all.iter().any(forked_it);
            // A shell with a job in the background has it as a child, but not in the foreground.
            let is_background_job = !in_front && at_prompt;
            let counts = process.is_relay() && reaches_pane && !is_background_job && !is_fork();
            if counts || in_front && streams.contains(&Stdio::Unknown) {
                relays.push(process);
            }
        }
        match relays[..] {
            [] if self.complete && leader.and_then(Process::command).is_some() => Relay::None,
            [] => {
                let process = leader_id.unwrap_or(ProcessId { pid: self.foreground_group, started: 0 });
                Relay::Other { process, name: "a program that Postern cannot inspect".into() }
            }
            [only] if self.complete && only.executable_name() == "ssh" && only.is_on_pane() => Relay::Ssh(only.id),
            // The innermost stands for them all: when it ends, someone else is speaking.
            [.., innermost] => {
                let names: Vec<&str> = relays.iter().take(4).map(|relay| relay.executable_name()).collect();
                Relay::Other { process: innermost.id, name: names.join(", ") }
            }
        }
    }

    /// Relays that print to the pane from the background, as `ssh -f HOST COMMAND` does. Tunnels print nothing.
    pub fn background_relays(&self) -> Vec<&Process> {
        let prints = |process: &&Process| {
            process.group != self.foreground_group && process.is_named_relay() && self.may_print(process)
        };
        let mut relays: Vec<&Process> = self.all.iter().filter(prints).collect();
        if !relays.is_empty() && !self.is_at_prompt() {
            let in_front = self.foreground_family();
            relays.retain(|relay| in_front.iter().all(|process| process.id != relay.id));
        }
        relays
    }

    /// Whether what a background relay carries can reach the pane, directly or through another process of its job.
    fn may_print(&self, relay: &Process) -> bool {
        let mut job = self.lineage(relay);
        job.retain(|process| process.group != self.foreground_group && !process.is_interactive_shell());
        // A tunnel's proxy command is part of the tunnel.
        if job.iter().any(|process| process.is_named_relay() && process.is_tunnel()) {
            return false;
        }
        // A relay answers for what it starts, such as the copies of itself that come and go.
        if job.iter().skip(1).any(|ancestor| ancestor.is_named_relay()) {
            return !relay.forked && relay.prints_on_pane();
        }
        let passes_it_on = |other: &Process| {
            other.output == Stdio::PaneTty
                && !other.is_interactive_shell()
                && job.iter().any(|process| process.group == other.group)
        };
        relay.prints_on_pane() || self.all.iter().any(passes_it_on)
    }

    /// Whether what is typed in the pane goes to a relay.
    pub fn relay_has_input(&self) -> bool {
        self.foreground().any(|process| process.is_relay() && process.input != Stdio::Elsewhere)
    }

    /// Whether the foreground group is one line of descent, as against a pipeline, any part of which may read the tty.
    pub fn is_single_chain(&self) -> bool {
        let members: Vec<&Process> = self.foreground().collect();
        members.windows(2).all(|pair| pair[1].parent == pair[0].id.pid)
    }
}
