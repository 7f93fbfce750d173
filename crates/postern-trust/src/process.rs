//! Telling from a pane's processes whose words its output is.

use crate::ProcessId;
use std::path::{Path, PathBuf};

/// Programs that carry another terminal's or host's output. No such list is complete, which is why a local grant
/// also records its program.
#[rustfmt::skip]
const RELAYS: &[&str] = &[
    "ssh", "mosh", "mosh-client", "et", "dbclient", "plink", "tsh", "telnet", "rlogin", "rsh", "nc", "ncat", "netcat",
    "socat", "websocat", "tmux", "tmate", "screen", "zellij", "herdr", "dtach", "abduco", "shpool", "script",
    "asciinema", "expect", "docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc", "crictl", "ctr", "lxc",
    "lxc-attach", "incus", "machinectl", "systemd-nspawn", "systemd-run", "nsenter", "chroot", "unshare", "bwrap",
    "firejail", "virsh", "qemu", "multipass", "adb", "session-manager-plugin", "minicom", "picocom", "tio", "sudo",
    "su", "doas", "runuser", "pkexec", "run0",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "fish", "busybox"];
const INTERPRETERS: &[&str] = &["python", "pypy", "node", "nodejs", "deno", "bun", "perl", "ruby", "php", "lua"];
/// Interpreters' options whose value is the next argument, and so is not the script.
const VALUED_OPTIONS: &[&str] = &["-W", "-X", "-o", "-O", "-r", "--require", "--import", "--loader", "--rcfile"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stdio {
    PaneTty,
    OtherTty,
    Elsewhere,
    /// We may not look: the process is another user's, or has asked not to be inspected.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub id: ProcessId,
    pub parent: i32,
    pub group: i32,
    /// The kernel's short name for it.
    pub name: String,
    pub executable: Option<PathBuf>,
    pub args: Vec<String>,
    pub folder: Option<PathBuf>,
    pub input: Stdio,
    pub output: Stdio,
    /// It has other mounts or users than the terminal, as in a container, so its paths prove nothing.
    pub foreign: bool,
}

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

/// The live processes that descend from a pane, parents before children.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PaneProcesses {
    pub foreground_group: i32,
    pub all: Vec<Process>,
    /// False if any part of the tree could not be read.
    pub complete: bool,
}

/// Whether `name` is one of `known`, perhaps with a version or variant after it (`python3.12`, `nc.openbsd`).
fn is_one_of(name: &str, known: &[&str]) -> bool {
    let bare = name.split(['.', ':']).next().unwrap_or(name);
    let unversioned = bare.trim_end_matches(|ch: char| ch.is_ascii_digit() || ch == '-');
    known.contains(&bare) || known.contains(&unversioned) || bare.starts_with("qemu-") && known.contains(&"qemu")
}

impl Process {
    pub fn executable_name(&self) -> &str {
        self.executable.as_ref().and_then(|path| path.file_name()?.to_str()).unwrap_or(&self.name)
    }

    fn is_relay(&self) -> bool {
        self.foreign
            || is_one_of(self.executable_name(), RELAYS)
            || self.script().is_none() && is_one_of(&self.name, RELAYS)
    }

    fn is_on_pane(&self) -> bool {
        [self.input, self.output].contains(&Stdio::PaneTty)
    }

    pub fn is_shell(&self) -> bool {
        is_one_of(self.executable_name(), SHELLS)
    }

    /// For an interpreter: the script's path, or the option and code given in its place.
    pub fn script(&self) -> Option<String> {
        if !self.is_shell() && !is_one_of(self.executable_name(), INTERPRETERS) {
            return None;
        }
        let mut args = self.args.iter().skip(1);
        while let Some(arg) = args.next() {
            let inline = match self.is_shell() {
                true => arg.starts_with('-') && !arg.starts_with("--") && arg.contains('c'),
                false => matches!(arg.as_str(), "-c" | "-e" | "-m" | "-p" | "--eval"),
            };
            if inline {
                return Some(format!("{arg} {}", args.next()?));
            } else if VALUED_OPTIONS.contains(&arg.as_str()) {
                args.next();
            } else if !arg.starts_with('-') && (arg != "run" || !matches!(self.executable_name(), "deno" | "bun")) {
                let path: PathBuf = self.folder.as_deref().unwrap_or(Path::new("")).join(arg).components().collect();
                return Some(path.to_string_lossy().into_owned());
            }
        }
        None
    }

    fn is_shell_command(&self) -> bool {
        self.is_shell() && self.script().is_some_and(|script| script.starts_with('-'))
    }

    fn program(&self) -> Option<String> {
        let executable = self.executable.as_ref().filter(|_| !self.foreign)?.to_string_lossy().into_owned();
        Some(self.script().into_iter().fold(executable, |program, script| format!("{program} {script}")))
    }
}

/// The program that a grant to `process` is recorded for. `postern` itself acts for its nearest ancestor that is not
/// `sh -c`. `family` holds the ancestors.
pub fn program_behind(process: &Process, family: &[Process]) -> Option<String> {
    let mut actor = process;
    let is_postern = |process: &Process| process.executable_name() == "postern";
    if is_postern(process) {
        for _ in family {
            match family.iter().find(|other| other.id.pid == actor.parent) {
                Some(parent) if is_postern(actor) || actor.is_shell_command() => actor = parent,
                _ => break,
            }
        }
    }
    actor.program()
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

    pub fn program(&self) -> Option<String> {
        program_behind(self.leader()?, &self.all)
    }

    /// A relay counts if it is in the foreground group or descends from it, and has the pane's tty as input or output.
    pub fn relay(&self) -> Relay {
        let (mut family, mut relays) = (std::collections::HashSet::new(), Vec::new());
        let leader = self.leader().map(|leader| leader.id);
        for process in &self.all {
            let in_front = process.group == self.foreground_group;
            if !in_front && !family.contains(&process.parent) {
                continue;
            }
            family.insert(process.id.pid);
            let streams = [process.input, process.output];
            // One on a tty of its own has a wrapper that copies its output to the pane, and so may the head of a pipeline.
            let reaches_pane = streams != [Stdio::Elsewhere; 2] || Some(process.id) == leader;
            // A relay's forks come and go, and are the same relay. A second ssh leads somewhere else.
            let forked_it = |parent: &Process| {
                parent.id.pid == process.parent && parent.is_relay() && parent.executable == process.executable
            };
            let is_fork = || process.executable_name() != "ssh" && !relays.is_empty() && self.all.iter().any(forked_it);
            if process.is_relay() && reaches_pane && !is_fork() || in_front && streams.contains(&Stdio::Unknown) {
                relays.push(process);
            }
        }
        match relays[..] {
            [] if self.complete && self.program().is_some() => Relay::None,
            [] => {
                let process = leader.unwrap_or(ProcessId { pid: self.foreground_group, started: 0 });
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
