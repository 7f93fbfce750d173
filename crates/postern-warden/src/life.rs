//! Starting the confined program, and ending all that is left of it.

use crate::files::Files;
use crate::link::Link;
use crate::lookup::{Node, real_path};
use crate::net::Net;
use crate::plan::{Plan, Prepared};
use crate::serve::Warden;
use postern_confine::orders::{Orders, Report, Subject};
use postern_confine::places;
use postern_os::sandbox::{self, Listener, Mark, Sandbox};
use postern_os::signals::{self, Signals};
use postern_os::{children, socket};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Between a hang-up and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);
/// As shells report a command that cannot be run.
const NOT_STARTED: i32 = 127;

/// The whole life of a warden. It ends as its program ended, once nothing confined is left.
pub fn run() -> io::Result<std::convert::Infallible> {
    let channel = sandbox::become_warden()?;
    signals::ignore_stray();
    let (ended, told_to_end) = (Signals::catch(&[signals::SIGCHLD])?, Signals::catch(&[signals::SIGTERM])?);
    let terminal = rustix::stdio::stdin().try_clone_to_owned()?;
    take_pipes(&channel)?;
    let link = Link::new(channel.try_clone()?);
    let mut from_server = BufReader::new(channel);
    let mut line = Vec::new();
    from_server.read_until(b'\n', &mut line)?;
    let orders: Orders = serde_json::from_slice(&line)?;
    let folder_problem = std::env::set_current_dir(&orders.folder).err().map(|error| error.to_string());
    if let Some(problem) = folder_problem.clone().filter(|_| !enter_project(&orders)) {
        give_up(&link, Report::BadFolder(problem));
    }
    let prepared = Plan::prepare(&orders).and_then(|prepared| Ok((Net::new()?, prepared)));
    let (net, Prepared { plan, start, turns }) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => give_up(&link, Report::NotStarted(format!("it cannot be confined: {error}"))),
    };
    if let Some(confinement) = &start.confinement {
        link.report(&Report::Confined(confinement.clone()));
    }
    let warden = Warden::new(plan, link, Files::new(turns), net);
    let terminal = Some(terminal).filter(|_| matches!(orders.subject, Subject::Pane(_)));
    let mut failure = io::Error::other("there is no command");
    let started = start.commands.iter().find_map(|command| {
        start_program(&warden, terminal.as_ref(), command, &start.environment).map_err(|error| failure = error).ok()
    });
    let Some(program) = started else {
        drop(start);
        give_up(&warden.link, Report::NotStarted(failure.to_string()));
    };
    warden.note_started();
    drop(terminal);
    // The program's streams end when it closes them.
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)
        .and(rustix::stdio::dup2_stdout(&nothing))
        .and(rustix::stdio::dup2_stderr(&nothing))?;
    std::env::set_current_dir("/")?;
    warden.link.report(&Report::Started(folder_problem));
    let status = watch(&warden, program, &mut from_server, &ended, &told_to_end);
    end_all(&ended);
    drop(start);
    match status.and_then(|status| status.code()) {
        Some(code) => std::process::exit(code),
        None => signals::die_of(status.and_then(|status| status.signal()).unwrap_or(libc::SIGKILL)),
    }
}

fn enter_project(orders: &Orders) -> bool {
    let Subject::Pane(pane) = &orders.subject else { return false };
    let project = pane.confinement.project.as_ref().filter(|_| pane.may_start_in_project);
    project.is_some_and(|project| std::env::set_current_dir(project).is_ok())
}

fn give_up(link: &Link, report: Report) -> ! {
    link.report(&report);
    std::process::exit(NOT_STARTED)
}

/// Puts the pipes that the server sends in the place of the standard streams, which the program will inherit.
fn take_pipes(channel: &UnixStream) -> io::Result<()> {
    use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
    for replace in [dup2_stdin::<OwnedFd>, dup2_stdout, dup2_stderr] {
        let mut pipe = None;
        socket::receive(channel, &mut [0], &mut pipe)?;
        pipe.map(replace).transpose()?;
    }
    Ok(())
}

fn start_program(
    warden: &Arc<Warden>,
    terminal: Option<&OwnedFd>,
    words: &[OsString],
    environment: &[(OsString, OsString)],
) -> io::Result<i32> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(environment.iter().cloned());
    if let Some(terminal) = terminal {
        warden.files.add_own(Node::of(rustix::fs::open(
            real_path(terminal)?,
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
        )?)?);
    }
    let terminal = terminal.map(OwnedFd::try_clone).transpose()?;
    let (to_warden, from_child) = UnixStream::pair()?;
    let plan = &warden.plan;
    Sandbox::new(plan.profile(), plan.kernel_paths(), &places::DEVICES)?.apply_to(&mut command, terminal, to_warden);
    // The exec itself is held, so its listener is served before the start is known to have worked.
    let server = warden.clone();
    std::thread::Builder::new().name("calls".into()).spawn(move || {
        let mut listener = None;
        let _ = socket::receive(&from_child, &mut [0], &mut listener);
        if let Some(listener) = listener {
            server.serve(Listener::new(listener));
        }
    })?;
    match command.spawn() {
        Ok(child) => Ok(child.id() as i32),
        Err(error) if error.raw_os_error() == Some(libc::EBUSY) => Err(io::Error::other(
            "it cannot be confined: a container or sandbox around Postern already has seccomp's one listener",
        )),
        Err(error) => Err(error),
    }
}

/// Until the program ends, or with `None` until the server wants it ended.
fn watch(
    warden: &Warden,
    program: i32,
    server: &mut BufReader<UnixStream>,
    ended: &Signals,
    told_to_end: &Signals,
) -> Option<ExitStatus> {
    loop {
        ended.take();
        while let Some((pid, status)) = children::reap() {
            if pid == program && status.stopped_signal().is_none() {
                return Some(status);
            }
        }
        if told_to_end.take() {
            Mark::of_this_warden().signal_all(libc::SIGTERM);
        }
        if server.buffer().is_empty() {
            let sources = [server.get_ref().as_fd(), ended.as_fd(), told_to_end.as_fd()];
            let mut polled = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            if poll(&mut polled, None).is_err() || polled[0].revents().is_empty() {
                continue;
            }
        }
        let mut line = Vec::new();
        server.read_until(b'\n', &mut line).ok()?;
        warden.link.set_rights(serde_json::from_slice(&line).ok()?);
        let rights = warden.link.rights();
        // A program that hides a revoked connection from us does not get to keep it.
        if !warden.net.end_revoked(&warden.plan.policy_under(&rights), &rights) {
            Mark::of_this_warden().signal_all(libc::SIGKILL);
            return None;
        }
    }
}

/// Orphans become our children, so when we have none, nothing confined is left.
fn end_all(ended: &Signals) {
    let mark = Mark::of_this_warden();
    let began = Instant::now();
    mark.signal_all(libc::SIGHUP);
    mark.signal_all(libc::SIGCONT);
    loop {
        ended.take();
        while children::reap().is_some() {}
        if !children::has_any() {
            return;
        }
        if began.elapsed() >= GRACE {
            mark.signal_all(libc::SIGKILL);
        }
        let _ = poll(&mut [PollFd::new(ended, PollFlags::IN)], Some(&Timespec { tv_sec: 0, tv_nsec: 20_000_000 }));
    }
}
