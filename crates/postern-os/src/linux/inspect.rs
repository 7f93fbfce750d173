//! Reading processes from `/proc`.

use postern_trust::{Process, ProcessId, Stdio, names_relay};
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// How much of a command line is kept.
const ARGUMENT_BYTES: u64 = 16 << 10;
/// Bits of the kernel's flags for a process.
const EXITING: u64 = 0x4;
const FORKED_WITHOUT_EXEC: u64 = 0x40;

/// The fields of `/proc/PID/stat` that change only when the process becomes another program or joins another group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    pub id: ProcessId,
    pub name: String,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// Where its environment ends, which every exec moves.
    image: u64,
    forked: bool,
}

impl Stat {
    /// `None` for a process that has ended or is ending.
    pub fn of(pid: i32) -> Option<Self> {
        Self::read(&fs::File::open(format!("/proc/{pid}/stat")).ok()?)
    }

    pub fn read(file: &fs::File) -> Option<Self> {
        let mut buffer = [0; 1024];
        let count = rustix::io::pread(file, &mut buffer, 0).ok()?;
        let text = String::from_utf8_lossy(&buffer[..count]);
        // The name may hold spaces and brackets; nothing after it does.
        let ((pid, _), (head, rest)) = (text.split_once(' ')?, text.rsplit_once(") ")?);
        let mut fields = rest.split(' ');
        let mut skip = |count: usize| fields.nth(count)?.parse::<u64>().ok();
        let (parent, group, session) = (skip(1)? as i32, skip(0)? as i32, skip(0)? as i32);
        let (flags, threads, started, image) = (skip(2)?, skip(10)?, skip(1)?, skip(28)?);
        let (id, name) = (ProcessId { pid: pid.parse().ok()?, started }, head.split_once('(')?.1.to_owned());
        // A process lives on in its other threads after its first has exited.
        let forked = flags & FORKED_WITHOUT_EXEC != 0;
        (flags & EXITING == 0 || threads > 1).then_some(Self { id, name, parent, group, session, image, forked })
    }

    /// `tty` is the path of the pane's terminal. `None` if the process ends meanwhile.
    pub fn describe(&self, tty: &str) -> Option<Process> {
        let link = |name: &str| fs::read_link(format!("/proc/{}/{name}", self.id.pid));
        let stream = |name| match link(name) {
            Ok(path) if path == Path::new(tty) || path == Path::new("/dev/tty") => Stdio::PaneTty,
            Ok(path) if path.starts_with("/dev/pts") => Stdio::OtherTty,
            Ok(path) if name == "fd/1" && path == Path::new("/dev/null") && has_moved_output(self.id.pid, tty) => {
                Stdio::PaneTty
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Stdio::Unknown,
            Ok(_) | Err(_) => Stdio::Elsewhere,
        };
        let executable =
            link("exe").ok().map(|path| match path.to_str().and_then(|path| path.strip_suffix(" (deleted)")) {
                // An upgrade has replaced the file.
                Some(replaced) => replaced.into(),
                None => path,
            });
        let args = strings(self.id.pid, "cmdline", ARGUMENT_BYTES).unwrap_or_default();
        let mut process = Process {
            id: self.id,
            parent: self.parent,
            group: self.group,
            name: self.name.clone(),
            args: args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect(),
            folder: link("cwd").ok(),
            input: stream("fd/0"),
            output: stream("fd/1"),
            errors: if names_relay(&self.name) { stream("fd/2") } else { Stdio::Unknown },
            foreign: namespaces(&self.id.pid.to_string()).is_some_and(|theirs| Some(theirs) != *OUR_NAMESPACES),
            forked: self.forked,
            launched_as: None,
            started_in: None,
            open_script: None,
            executable,
        };
        if process.is_shell() || process.is_postern() {
            process.launched_as = variable(self.id.pid, "_").map(|path| path.to_string_lossy().into_owned());
        }
        if process.code().is_some() {
            process.started_in = variable(self.id.pid, "PWD").map(PathBuf::from);
        }
        if process.is_shell() {
            process.open_script = process.relative_script().and_then(|script| open_file_named_as(self.id.pid, &script));
        }
        // One that is ending looks like this too.
        let odd = process.executable.is_none()
            || process.foreign
            || [process.input, process.output].contains(&Stdio::Unknown);
        (!odd || Self::of(self.id.pid).is_some()).then_some(process)
    }
}

/// The file that the process has open under the last part of this path, if there is just one.
fn open_file_named_as(pid: i32, path: &Path) -> Option<PathBuf> {
    let mut files = open_files(pid);
    files.retain(|file| file.is_absolute() && file.file_name() == path.file_name());
    files.dedup();
    if files.len() == 1 { files.pop() } else { None }
}

/// Once connected, ssh writes through copies of its output and error streams, and points the first at `/dev/null`.
/// So its output is the terminal if it holds that more often than its error stream and one copy account for.
fn has_moved_output(pid: i32, tty: &str) -> bool {
    let is_tty =
        |number: i32| fs::read_link(format!("/proc/{pid}/fd/{number}")).is_ok_and(|path| path == Path::new(tty));
    (3..32).filter(|number| is_tty(*number)).count() > usize::from(is_tty(0)) + usize::from(is_tty(2))
}

/// Whether the process is in a user or PID namespace that is neither ours nor the system's first, as in a container.
pub fn is_contained(pid: i32) -> bool {
    [("user", "user:[4026531837]"), ("pid", "pid:[4026531836]")].into_iter().any(|(kind, first)| {
        let namespace = |process: &str| fs::read_link(format!("/proc/{process}/ns/{kind}")).ok();
        namespace(&pid.to_string())
            .is_some_and(|theirs| theirs != Path::new(first) && Some(theirs) != namespace("self"))
    })
}

static OUR_NAMESPACES: LazyLock<Option<[PathBuf; 2]>> = LazyLock::new(|| namespaces("self"));

fn namespaces(process: &str) -> Option<[PathBuf; 2]> {
    let namespace = |kind| fs::read_link(format!("/proc/{process}/ns/{kind}")).ok();
    Some([namespace("mnt")?, namespace("user").unwrap_or_default()])
}

pub(super) fn strings(pid: i32, file: &str, limit: u64) -> Option<Vec<OsString>> {
    let mut bytes = Vec::with_capacity(1024);
    fs::File::open(format!("/proc/{pid}/{file}")).ok()?.take(limit).read_to_end(&mut bytes).ok()?;
    Some(
        bytes
            .strip_suffix(&[0])
            .unwrap_or(&bytes)
            .split(|byte| *byte == 0)
            .map(|text| OsString::from_vec(text.to_vec()))
            .collect(),
    )
}

/// The environment that the process started with.
pub fn environment(pid: i32) -> Option<Vec<(OsString, OsString)>> {
    let split = |entry: OsString| {
        let mut name = entry.into_vec();
        let value = name.split_off(name.iter().position(|byte| *byte == b'=')?)[1..].to_vec();
        Some((OsString::from_vec(name), OsString::from_vec(value)))
    };
    Some(strings(pid, "environ", u64::MAX)?.into_iter().filter_map(split).collect())
}

pub fn is_alive(process: ProcessId) -> bool {
    Stat::of(process.pid).is_some_and(|stat| stat.id == process)
}

/// A variable of the environment that the process started with.
pub fn variable(pid: i32, name: &str) -> Option<OsString> {
    environment(pid)?.into_iter().find(|(known, _)| known == name).map(|(_, value)| value)
}

/// The permissions that the process leaves out of the files that it creates.
pub fn umask(pid: i32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
}

/// The oldest Postern server that has this file open, though it may since have been deleted, with its folders.
pub fn server_holding(file: &Path) -> Option<i32> {
    // The kernel names an open file by its real path.
    let real = file.ancestors().find_map(|top| Some(top.canonicalize().ok()?.join(file.strip_prefix(top).ok()?)))?;
    let real: PathBuf = real.components().collect();
    let mut deleted = real.clone();
    deleted.as_mut_os_string().push(" (deleted)");
    let own_name = Stat::of(std::process::id() as i32)?.name;
    let holds_it = |process: &Stat| {
        let pid = process.id.pid;
        process.name == own_name
            && strings(pid, "cmdline", 4096).is_some_and(|args| args.get(1).is_some_and(|arg| arg == "server"))
            && namespaces(&pid.to_string()) == *OUR_NAMESPACES
            && open_files(pid).iter().any(|open| *open == real || *open == deleted)
    };
    let pids = fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter_map(Stat::of).filter(holds_it).min_by_key(|process| process.id.started).map(|process| process.id.pid)
}

pub fn working_folder(pid: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok().filter(|folder| !folder.to_string_lossy().ends_with(" (deleted)"))
}

pub fn open_files(pid: i32) -> Vec<PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| fs::read_link(entry.path()).ok()).collect()
}

/// When the process started, on the wall clock.
pub fn start_time(process: ProcessId) -> Option<std::time::SystemTime> {
    let uptime: f64 = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
    // `/proc` counts in hundredths of a second on every architecture that Rust targets.
    let age = std::time::Duration::try_from_secs_f64(uptime - process.started as f64 / 100.0).unwrap_or_default();
    std::time::SystemTime::now().checked_sub(age)
}

/// The children of all of a process's threads. One that has just ended has none.
pub fn children(pid: i32) -> io::Result<Vec<i32>> {
    let mut children = Vec::new();
    for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
        match fs::read_to_string(thread.path().join("children")) {
            Ok(list) => children.extend(list.split(' ').filter_map(|child| child.parse::<i32>().ok())),
            Err(error) if thread.path().exists() && error.raw_os_error() != Some(libc::ESRCH) => return Err(error),
            Err(_) => {}
        }
    }
    Ok(children)
}

/// Whether the kernel lists processes' children, without which no program counts as local.
pub fn can_list_children() -> bool {
    Path::new("/proc/thread-self/children").exists()
}

pub(crate) struct Invocation {
    pub args: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub folder: PathBuf,
}

pub(crate) fn invocation(ProcessId { pid, .. }: ProcessId) -> Option<Invocation> {
    Some(Invocation {
        args: strings(pid, "cmdline", u64::MAX)?,
        environment: environment(pid)?,
        folder: working_folder(pid)?,
    })
}

/// Whether the process runs this very file, as our user, with our view of the system and no more confinement.
/// Landlock cannot be seen, but needs `NoNewPrivs`, which can.
pub(crate) fn is_our_equal(process: ProcessId, program: &Path) -> bool {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    let standing = |process: &str| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let fields = ["Uid:", "Gid:", "NoNewPrivs:", "Seccomp:", "Seccomp_filters:"];
        let status: String = status.lines().filter(|line| fields.iter().any(|field| line.starts_with(field))).collect();
        let network = fs::read_link(format!("/proc/{process}/ns/net")).ok();
        let label = fs::read(format!("/proc/{process}/attr/current")).ok();
        Some((status, namespaces(process)?, network, label, identity(format!("/proc/{process}/root").as_ref())?))
    };
    let executable = identity(format!("/proc/{}/exe", process.pid).as_ref());
    executable.is_some_and(|executable| Some(executable) == identity(program))
        && standing(&process.pid.to_string()).is_some_and(|theirs| Some(theirs) == standing("self"))
        && is_alive(process)
}

/// Opens anew a pipe that the process holds, to read or else to write. Any other kind of file is refused.
pub fn open_pipe(pid: i32, number: u16, is_for_reading: bool) -> io::Result<std::os::fd::OwnedFd> {
    use rustix::fs::{Mode, OFlags, open};
    let held = open(format!("/proc/{pid}/fd/{number}"), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let ours = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&held));
    if !fs::read_link(&ours)?.as_os_str().as_encoded_bytes().starts_with(b"pipe:") {
        return Err(io::Error::other("a redirected stream is not a pipe"));
    }
    Ok(open(ours, if is_for_reading { OFlags::RDONLY } else { OFlags::WRONLY } | OFlags::CLOEXEC, Mode::empty())?)
}

/// Whether the process may be in a sandbox that we are not in. Landlock and seccomp both need `NoNewPrivs`.
pub fn may_be_sandboxed(pid: i32) -> bool {
    let standing = |process: &str| {
        let status = fs::read(format!("/proc/{process}/status")).ok()?;
        let is_of_sandbox = |line: &&str| line.starts_with("NoNewPrivs:") || line.starts_with("Seccomp");
        Some(String::from_utf8_lossy(&status).lines().filter(is_of_sandbox).collect::<String>())
    };
    standing(&pid.to_string()).is_none_or(|theirs| Some(theirs) != standing("self"))
}

/// Whether the process has been stopped, by a signal or a debugger.
pub fn is_stopped(pid: i32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with(['T', 't']))
}

/// The far ends of the process's TCP connections.
pub(crate) fn tcp_peers(pid: i32) -> Vec<SocketAddr> {
    const ESTABLISHED: &str = "01";
    let own = open_files(pid);
    let mut peers = Vec::new();
    for table in ["tcp", "tcp6"] {
        for line in fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default().lines() {
            if let [_, _, peer, ESTABLISHED, _, _, _, _, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
                && own.contains(&format!("socket:[{inode}]").into())
            {
                peers.extend(socket_address(peer));
            }
        }
    }
    peers
}

/// Each TCP socket on this computer that listens, with its inode.
pub fn tcp_listeners() -> io::Result<Vec<(SocketAddr, u64)>> {
    const LISTENING: &str = "0A";
    let mut listeners = Vec::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        let file = match fs::File::open(table) {
            Err(error) if error.kind() == ErrorKind::NotFound && table.ends_with('6') => continue,
            opened => opened?,
        };
        for line in io::BufRead::lines(io::BufReader::new(file)).skip(1) {
            // The kernel lists them before all others.
            let line = line?;
            let [_, own, _, LISTENING, _, _, _, _, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                break;
            };
            listeners.extend(socket_address(own).zip(inode.parse().ok()));
        }
    }
    Ok(listeners)
}

/// The kernel prints an address as 32-bit words in the processor's own byte order.
fn socket_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..words.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(words.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(v4) => IpAddr::from(v4),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some(SocketAddr::new(address, u16::from_str_radix(port, 16).ok()?))
}
