//! One process, and what kind of program it is.

use crate::{ProcessId, SshArguments};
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
const SHELLS: &[&str] =
    &["sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "yash", "fish", "csh", "tcsh", "nu", "elvish", "busybox"];
const INTERPRETERS: &[&str] = &["python", "pypy", "node", "nodejs", "deno", "bun", "perl", "ruby", "php", "lua"];
/// Programs that run whichever command they are given.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "env", "nohup", "nice", "ionice", "chrt", "taskset", "timeout", "time", "stdbuf", "setsid", "setpriv", "prlimit",
    "flock", "xargs", "watch", "entr", "find", "strace", "ltrace", "hyperfine",
];
/// Programs whose output is text that someone else wrote.
#[rustfmt::skip]
const FILTERS: &[&str] = &[
    "cat", "bat", "tee", "head", "tail", "less", "more", "grep", "rg", "sed", "awk", "gawk", "mawk", "jq", "sort",
    "uniq", "cut", "tr", "wc", "dd", "base64", "echo", "printf", "yes", "sleep", "curl", "wget",
];
/// Interpreters' options whose value is the next argument, and so is not the script.
const VALUED_OPTIONS: &[&str] = &[
    "-W",
    "-X",
    "-o",
    "+o",
    "-O",
    "+O",
    "-r",
    "-C",
    "--require",
    "--import",
    "--loader",
    "--rcfile",
    "--init-file",
    "--init-command",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stdio {
    PaneTty,
    OtherTty,
    Elsewhere,
    /// We may not look: the process is another user's, or has asked not to be inspected.
    #[default]
    Unknown,
}

/// What the kernel tells of a process.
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
    /// The variable `PWD` as it started with it, if it is a shell or an interpreter.
    pub started_in: Option<PathBuf>,
    /// The file that a shell has open for its [`Self::relative_script`].
    pub open_script: Option<PathBuf>,
    pub input: Stdio,
    pub output: Stdio,
    /// Standard error. It is looked at only for a relay.
    pub errors: Stdio,
    /// It has other mounts or users than the terminal, as in a container, so its paths prove nothing.
    pub foreign: bool,
    /// It is a copy of its parent that has started no other program, as a subshell is.
    pub forked: bool,
    /// The variable `_`, in which most shells leave the path of the command that they start.
    pub launched_as: Option<String>,
}

/// Where a shell or an interpreter gets the code that it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Code {
    File(PathBuf),
    /// The option, and the code or module that follows it.
    Inline(String),
    /// A descriptor that it was given by name, as in `bash <(…)`.
    Descriptor,
    /// Standard input.
    Stream,
}

/// Whether `name` is one of `known`, perhaps with a version or variant after it (`python3.12`, `nc.openbsd`).
pub(crate) fn is_one_of(name: &str, known: &[&str]) -> bool {
    let bare = name.split(['.', ':']).next().unwrap_or(name);
    let unversioned = bare.trim_end_matches(|ch: char| ch.is_ascii_digit() || ch == '-');
    known.contains(&bare) || known.contains(&unversioned) || bare.starts_with("qemu-") && known.contains(&"qemu")
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `path` is a command's name, or its path.
pub(crate) fn names_shell(path: &str) -> bool {
    is_one_of(file_name(path), SHELLS)
}

pub(crate) fn names_wrapper(path: &str) -> bool {
    WRAPPERS.contains(&file_name(path))
}

/// Whether `arg` is one or more short options, of which one is `letter`.
pub(crate) fn has_short_option(arg: &str, letter: char) -> bool {
    arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letter)
}

/// Whether a program of this name is a relay. It is for choosing which processes to look at more closely.
pub fn names_relay(name: &str) -> bool {
    is_one_of(name, RELAYS)
}

impl Process {
    pub fn executable_name(&self) -> &str {
        self.executable.as_ref().and_then(|path| path.file_name()?.to_str()).unwrap_or(&self.name)
    }

    /// The name by which to know it. Some systems have one executable for all their small tools.
    fn tool_name(&self) -> &str {
        match self.executable_name() {
            "coreutils" => &self.name,
            name => name,
        }
    }

    pub(crate) fn is_named_relay(&self) -> bool {
        names_relay(self.executable_name()) || self.script().is_none() && names_relay(&self.name)
    }

    pub(crate) fn is_relay(&self) -> bool {
        self.foreign || self.is_named_relay()
    }

    pub(crate) fn is_on_pane(&self) -> bool {
        [self.input, self.output].contains(&Stdio::PaneTty)
    }

    /// Whether its output is the pane's terminal. ssh carries a remote command's errors too.
    pub fn prints_on_pane(&self) -> bool {
        let is_jump = || SshArguments::parse(self.args.get(1..).unwrap_or_default()).is_jump();
        self.output == Stdio::PaneTty || self.errors == Stdio::PaneTty && self.executable_name() == "ssh" && !is_jump()
    }

    pub fn is_postern(&self) -> bool {
        self.executable_name() == "postern"
    }

    pub fn is_shell(&self) -> bool {
        names_shell(self.executable_name())
    }

    /// A shell that takes its commands from its standard input, whatever that is.
    pub(crate) fn is_reading_shell(&self) -> bool {
        self.is_shell() && !self.forked && self.code() == Some(Code::Stream)
    }

    /// A shell that takes its commands from the pane's own terminal.
    pub fn is_interactive_shell(&self) -> bool {
        self.input == Stdio::PaneTty && self.is_reading_shell()
    }

    pub(crate) fn is_wrapper(&self) -> bool {
        names_wrapper(self.tool_name())
    }

    pub(crate) fn is_filter(&self) -> bool {
        FILTERS.contains(&self.tool_name())
    }

    /// Whether it does only what it is told this time, so that a grant to it would be a grant to anyone.
    pub(crate) fn is_transparent(&self) -> bool {
        match self.code() {
            Some(Code::File(_)) => false,
            Some(Code::Inline(_)) => self.is_shell(),
            Some(Code::Descriptor | Code::Stream) => true,
            None => self.is_postern() || self.is_wrapper() || self.is_filter(),
        }
    }

    /// `None` unless it is a shell or an interpreter.
    pub fn code(&self) -> Option<Code> {
        let code = self.code_as_given()?;
        let Code::File(given) = &code else { return Some(code) };
        let folder = self.folder.as_deref().unwrap_or(Path::new(""));
        let file = self.open_script.clone().unwrap_or_else(|| folder.join(given).components().collect());
        let is_descriptor = ["/dev/fd", "/dev/stdin", "/proc"].iter().any(|streams| file.starts_with(streams));
        Some(if is_descriptor { Code::Descriptor } else { Code::File(file) })
    }

    /// The script's path as it was given, if that depends on the folder that the process started in.
    pub fn relative_script(&self) -> Option<PathBuf> {
        match self.code_as_given()? {
            // A program that has given itself a title has blanked its arguments.
            Code::File(given) if given.is_relative() && !given.as_os_str().is_empty() => Some(given),
            _ => None,
        }
    }

    fn code_as_given(&self) -> Option<Code> {
        let is_shell = self.is_shell();
        if !is_shell && !is_one_of(self.executable_name(), INTERPRETERS) {
            return None;
        }
        let mut args = self.args.iter().skip(1);
        while let Some(arg) = args.next() {
            let is_inline = if is_shell {
                has_short_option(arg, 'c') || arg == "--command"
            } else {
                matches!(arg.as_str(), "-c" | "-e" | "-m" | "-p" | "--eval")
            };
            let is_option = arg.starts_with('-') || is_shell && arg.starts_with('+');
            let is_verb = arg == "run" && matches!(self.executable_name(), "deno" | "bun");
            if is_inline {
                return Some(Code::Inline(format!("{arg} {}", args.next().map_or("", String::as_str))));
            } else if arg == "-" || is_shell && has_short_option(arg, 's') {
                break;
            } else if VALUED_OPTIONS.contains(&arg.as_str()) && (is_shell || arg != "-O") {
                args.next();
            } else if !is_option && !is_verb {
                return Some(Code::File(arg.into()));
            }
        }
        Some(Code::Stream)
    }

    /// The script file that it runs, if it is a shell or an interpreter.
    pub fn script(&self) -> Option<PathBuf> {
        if let Some(Code::File(file)) = self.code() { Some(file) } else { None }
    }

    pub(crate) fn is_shell_command(&self) -> bool {
        self.is_shell() && matches!(self.code(), Some(Code::Inline(_)))
    }

    /// A relay that only forwards connections, and so prints nothing that another host chose.
    pub(crate) fn is_tunnel(&self) -> bool {
        if self.executable_name() != "ssh" {
            return self.args.iter().any(|arg| arg == "port-forward");
        }
        // A control master that has gone to the background renames itself.
        if self.args.first().is_some_and(|title| title.starts_with("ssh: ")) {
            return true;
        }
        SshArguments::parse(self.args.get(1..).unwrap_or_default()).runs_nothing()
    }
}
